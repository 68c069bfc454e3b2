"""Each kind of input stands behind one interface, so a fourth needs no change elsewhere."""

import dataclasses
import hashlib

import numpy as np
import pandas as pd
import pytest
from torch import nn

import wtools as wt
from wtools.grading.inputs import KINDS, Inputs, Network
from wtools.readers import Labels

QUICK = {"preset": "quick", "epochs": 1, "progress": False}


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GradedSignals(Labels):
    unit, kind = "signal", "signal"

    samples: np.ndarray  # (signals, 1, times)

    @property
    def row_hashes(self):
        return np.array([hashlib.sha256(row.tobytes()).hexdigest() for row in self.samples])

    def _identity(self):
        return tuple(self.row_hashes)

    def _inputs_at(self, rows):
        return {"samples": self.samples[rows]}


class Signals(Inputs):
    """The fourth kind: signals in time, scaled by the spread of training's."""

    takes, called = GradedSignals, "signals"

    @staticmethod
    def suits(backbone, frozen):
        return backbone == "filters"

    @staticmethod
    def preset(name, data, changes):
        return {"backbone": "filters", "epochs": 20, "batch_size": 16, "learning_rate": 0.05}

    def fit(self, data, rows, weights=None):
        return self.with_settings(preparation={"spread": float(data.samples[rows].std())})

    def transform(self, cases):
        samples = cases.samples if isinstance(cases, GradedSignals) else np.asarray(cases)
        return (samples / self.settings["preparation"]["spread"]).astype(np.float32)

    def parts(self, cases, options, *, every_row):
        array = self.transform(cases)
        yield list(map(str, range(len(array)))), array, np.ones(len(array), bool)

    def network(self, head, n_grades):
        filters = nn.Sequential(
            nn.Conv1d(1, 4, 3), nn.ReLU(), nn.AdaptiveAvgPool1d(1), nn.Flatten()
        )
        return Network(filters, 4, 0, head, n_grades)


def signals(seed):
    """Synthetic noise that is louder the higher its grade."""
    grades, rng = np.arange(90) % 3, np.random.default_rng(seed)
    samples = 500 * (1 + grades[:, None, None]) * rng.normal(size=(90, 1, 100))
    names = np.arange(90).astype(str)
    return GradedSignals(samples=samples, grades=grades, grade_names=("a", "b", "c"), names=names)


@pytest.fixture
def fourth_kind():
    KINDS.insert(0, Signals)
    yield
    KINDS.remove(Signals)


def test_a_fourth_kind_trains_saves_loads_and_predicts(fourth_kind, tmp_path):
    known, new = signals(0), signals(1)
    model = wt.train(known, calibration=0.3, progress=False)
    model.save(tmp_path / "model.npz")
    loaded = wt.load_model(tmp_path / "model.npz")
    assert (loaded.predict(new.samples) == new.labels).mean() > 0.8
    pd.testing.assert_frame_equal(loaded.grade(new, coverage=0.8), model.grade(new, coverage=0.8))
    assert loaded.evaluate(new).loc["qwk", "low"] > 0.7


def test_a_fourth_kind_is_compared_and_fitted_on_the_training_part(fourth_kind, tmp_path):
    known, options = signals(0), {"seeds": 1, "folds": 2, "folder": tmp_path, "progress": False}
    comparison = wt.compare(known, ["cumulative-link"], test=signals(1), **options)
    assert (comparison.table(resamples=20)[["qwk", "test_qwk"]] > 0.7).all(axis=None)
    scored = comparison.predictions().query("fold == 0")["image"]
    learned = comparison.model("cumulative-link").settings["preparation"]
    assert learned["spread"] == pytest.approx(np.delete(known.samples, scored, axis=0).std())


def test_a_fourth_kind_is_not_mistaken_for_another(fourth_kind, shades):
    with pytest.raises(ValueError, match="takes signals, and images holds images"):
        wt.train(shades, backbone="filters")
    with pytest.raises(ValueError, match=r'takes images, and data holds signals.*"filters"'):
        wt.train(signals(0), backbone="small")
    with pytest.raises(ValueError, match="training set is images, but data holds signals"):
        wt.compare(shades, test=signals(0))


def test_inputs_of_the_other_kind_are_refused(graded, shades, tmp_path):
    of_rows, of_images = wt.train(graded(), **QUICK), wt.train(shades, **QUICK)
    for cases in (shades, tmp_path, [tmp_path / "a.png", tmp_path / "b.png"]):
        with pytest.raises(ValueError, match="rows of a table"):
            of_rows.predict(cases)
    for cases in (graded(), graded().features, "visits.csv"):
        with pytest.raises(ValueError, match="grades images"):
            of_images.predict(cases)
    with pytest.raises(ValueError, match="is for images"):
        wt.train(graded(), preset="frozen")
    with pytest.raises(ValueError, match="takes images"):
        wt.train(graded(), backbone="resnet")
    with pytest.raises(ValueError, match="is for tables"):
        wt.train(shades, preset="table")
    with pytest.raises(TypeError, match="read_graded_table"):
        wt.train(graded().features)
