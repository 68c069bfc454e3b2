"""The epoch loop: losses, draws, schedules and stopping, and reading ahead."""

import dataclasses
import multiprocessing
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

import wtools as wt

QUICK = {"preset": "quick", "epochs": 2, "progress": False}


FULL = {"preset": "quick", "epochs": 12, "batch_size": 16, "learning_rate": 0.01, "progress": False}


class Anchored(torch.nn.Module):
    """Cross-entropy with one parameter that wants to reach 1, and one that nothing pulls."""

    def __init__(self):
        super().__init__()
        self.pulled = torch.nn.Parameter(torch.zeros(()))
        self.idle = torch.nn.Parameter(torch.ones(2, 2))

    def forward(self, logits, grades):
        own = (self.pulled - 1) ** 2 + 0 * self.idle.sum()
        return torch.nn.functional.cross_entropy(logits, grades) + own


def contradicted(shades):
    """The better a model fits these training images, the worse it does on validation."""
    grades = np.where(np.arange(60) < 48, shades.grades, (shades.grades + 1) % 3)
    split = np.repeat(["train", "val"], [48, 12])
    return dataclasses.replace(shades.with_grades(grades), split=split)


def test_training_leaves_the_users_random_numbers_alone(shades):
    before = torch.get_rng_state()
    wt.train(shades, "ce", **QUICK)
    assert torch.equal(before, torch.get_rng_state())


def test_a_loss_trains_its_own_parameters_without_decay(shades, tmp_path):
    method = wt.Method("anchored", Anchored())
    wt.train(shades, method, weight_decay=1, **QUICK).save(tmp_path / "model.npz")
    (loss,) = wt.load_model(tmp_path / "model.npz", method=method).losses
    assert loss.pulled > 0 and (loss.idle == 1).all()
    assert method.loss.pulled == 0


def test_a_warm_start_is_cross_entropy_at_first(shades):
    plain = wt.train(shades, "ce", **QUICK).history["loss"]
    warmed = wt.train(shades, wt.method("w2", warm_start=0.5), **QUICK).history["loss"]
    assert warmed[0] == plain[0] and warmed[1] != plain[1]


def test_a_mixture_mixes(shades):
    first = [
        wt.train(shades, wt.method("w2", mixture=share), **QUICK).history["loss"][0]
        for share in (0, 0.25, 1)
    ]
    assert first[1] == pytest.approx(0.75 * first[0] + 0.25 * first[2])


def test_class_weights_balance_an_epoch(shades):
    seen = []

    def watching(logits, grades):
        if torch.is_grad_enabled():
            seen.append(grades)
        return torch.nn.functional.cross_entropy(logits, grades)

    skewed = shades.with_grades(np.repeat([0, 1, 2], [40, 10, 10]))
    wt.train(skewed, wt.Method("watching", watching, class_weights=1), **QUICK)
    assert seen[-1].bincount().tolist() == [16, 16, 16]


@pytest.mark.slow
def test_weight_decay_is_chosen_on_validation_images(shades):
    model = wt.train(shades, "ce", weight_decay=(1e4, 1e-4, 1e3), **FULL)
    assert model.settings["weight_decay"] == 1e-4
    misled = wt.train(contradicted(shades), "ce", weight_decay=(1e-4, 1e4), **FULL)
    assert misled.settings["weight_decay"] == 1e4


def test_early_stopping_goes_back_to_the_best_validation_epoch(shades):
    data = contradicted(shades)
    model = wt.train(data, "ce", **FULL | {"early_stopping": True, "augment": "none"})
    losses = model.history["val_loss"]
    kept = -np.log(model.predict_proba(data)[range(48, 60), data.grades[48:]]).mean()
    assert kept == pytest.approx(losses.min(), abs=1e-5) and losses.iloc[-1] > kept + 0.1


def test_early_stopping_keeps_the_best_epoch_though_qwk_is_undefined(shades):
    grades = np.where(np.arange(60) < 54, shades.grades == 2, 0)
    split = np.repeat(["train", "val"], [54, 6])
    images = np.concatenate([shades.pixels(8)[:54], shades.pixels(8)[:18:3] // 2])
    data = wt.GradedImages.from_arrays(images, grades, split=split)
    options = FULL | {"early_stopping": True, "schedule": "plateau", "augment": "none"}
    model = wt.train(data, "ce", **options)
    assert model.history["val_qwk"].isna().any()
    kept = -np.log(model.predict_proba(images[54:])[:, 0]).mean()
    assert kept == pytest.approx(model.history["val_loss"].min(), abs=1e-5)


def test_one_grade_and_nan_are_named(shades):
    with pytest.raises(ValueError, match="only one grade, 'middle'"):
        wt.train(shades.with_grades(np.ones(60, int)), **QUICK)
    with pytest.raises(FloatingPointError, match=r"'broken' turned NaN .* epoch 1"):
        wt.train(shades, wt.Method("broken", lambda z, y: z.sum() * np.nan), **QUICK)


class Stubborn(wt.Head):
    def predict(self, outputs):
        return torch.eye(outputs.shape[1])[[0] * len(outputs)]


@pytest.mark.parametrize(
    ("loss_step", "has_qwk", "factor"), [(0, False, 0.1), (-1, True, 0.1), (-1, False, 1)]
)
def test_the_rate_falls_when_either_score_stalls(loss_step, has_qwk, factor):
    """The head always answers 0: the QWK stands still, or is undefined if all are 0."""
    calls = []

    def scripted(logits, grades):
        calls.append(1)
        return 0 * logits.sum() + loss_step * len(calls)

    grades, split = [0, 1] * 4 + [0, int(has_qwk)], ["train"] * 8 + ["val"] * 2
    data = wt.GradedFeatures(np.sqrt(np.arange(10.0))[:, None], grades, split=split, synthetic=True)
    options = QUICK | {"epochs": 7, "schedule": "plateau", "learning_rate": 1}
    history = wt.train(data, wt.Method("scripted", scripted, head=Stubborn), **options).history
    assert history["learning_rate"].tolist() == [1] * 6 + [factor]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="readers are forked")
@pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*use of fork")
@pytest.mark.parametrize("is_daemon", [False, True])
def test_reading_ahead_changes_no_number(shades, monkeypatch, is_daemon):
    """As on a GPU with many images. A daemon, such as a worker of Dask's, reads for itself."""
    options = QUICK | {"batch_size": 8, "size": 12, "device": "cpu"}
    expected, readers = wt.train(shades, "ce", **options), []
    monkeypatch.setattr("wtools.grading._feed.reads_ahead", lambda device: True)
    monkeypatch.setattr("wtools.grading._feed.WORTH_READING_AHEAD", 10_000)
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", is_daemon)
    loader, iterate = torch.utils.data.DataLoader, torch.utils.data.DataLoader.__iter__
    monkeypatch.setattr(loader, "__iter__", lambda s: readers.append(s.num_workers) or iterate(s))
    pd.testing.assert_frame_equal(
        wt.train(shades, "ce", **options).history, expected.history, check_exact=True
    )
    assert readers and any(readers) != is_daemon


def test_the_weights_of_a_loss_are_of_a_type_that_mps_has():
    assert wt.WassersteinLoss(weight=np.ones(3)).weight.dtype == torch.float32


@pytest.mark.slow
def test_training_needs_no_teaching_or_solver_library():
    script = """
import sys
sys.modules.update(dict.fromkeys(["ot", "matplotlib", "IPython", "ipywidgets", "transformers"]))
sys.modules.update(dict.fromkeys(["jupyterlab", "jupytext", "ipykernel", "nbformat"]))
import wtools as wt
data = wt.datasets.synthetic_retinas(60, size=8)
wt.compare(data, ["w2-smooth", "w1-sinkhorn"], preset="quick", epochs=1, seeds=1).table()
rows = data.grades[:, None] + 0.5 * (data.grades[::-1, None] % 2)
wt.OrdinalClassifier().fit(rows, data.grades).predict_interval(rows, 0.5)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
