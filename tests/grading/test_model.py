"""A model saves and loads, runs no code from a file, and tells of no patient."""

import hashlib
import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import wtools as wt

QUICK = {"preset": "quick", "epochs": 2, "progress": False}


FULL = {"preset": "quick", "epochs": 12, "batch_size": 16, "learning_rate": 0.01, "progress": False}


DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.slow),
    pytest.param("mps", marks=pytest.mark.skipif(not torch.mps.is_available(), reason="no MPS")),
]


pytestmark = pytest.mark.filterwarnings("ignore::wtools.AuditWarning")


class Halved(wt.Head):
    def forward(self, features):
        return self.linear(features) / 2


@pytest.fixture(scope="module")
def saved(shades, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.npz"
    wt.train(shades, "ce", **QUICK).save(path)
    return path


@pytest.mark.parametrize("device", DEVICES)
def test_a_saved_model_grades_new_files(shades, tmp_path, request, device):
    if device == "cuda":
        request.getfixturevalue(device)
    model = wt.train(shades.subset(slice(48)), device=device, **FULL)
    new = shades.subset(slice(48, None))
    for number, image in enumerate(new.pixels(8)):
        Image.fromarray(image).save(tmp_path / f"{number:02}.png")
    model.save(tmp_path / "model.npz")
    loaded = wt.load_model(tmp_path / "model.npz")
    assert wt.mae(new.grades, new.scale.ranks(loaded.predict(tmp_path))) < 0.2
    assert loaded.predict_proba(new.pixels(8)) == pytest.approx(model.predict_proba(new), abs=1e-2)
    assert loaded.grade(tmp_path / "02.png")["grade"].tolist() == ["high"]
    assert loaded.history.equals(model.history)
    with pytest.raises(FileNotFoundError, match=r"absent\.png"):
        loaded.predict([tmp_path / "absent.png"])


def test_a_users_head_is_stored_by_name_and_version(shades, tmp_path):
    method, path = wt.method("ce", head=Halved, name="mine", version=3), tmp_path / "model.npz"
    model = wt.train(shades, method, **QUICK)
    model.save(path)
    with pytest.raises(ValueError, match="'mine', version 3"):
        wt.load_model(path)
    with pytest.raises(ValueError, match="version 4"):
        wt.load_model(path, method=wt.method(method, name="mine", version=4))
    again = wt.load_model(path, method=method).predict_proba(shades)
    assert again == pytest.approx(model.predict_proba(shades), abs=1e-6)


def test_loading_refuses_pickles(saved, tmp_path):
    marker, path = tmp_path / "ran", tmp_path / "model.npz"

    class Touches:
        def __reduce__(self):
            return open, (str(marker), "w")

    path.write_bytes(saved.read_bytes())
    with zipfile.ZipFile(path, "a") as archive, archive.open("extra.npy", "w") as entry:
        np.save(entry, np.array([Touches()]), allow_pickle=True)
    with pytest.raises(ValueError, match="not a wtools model"):
        wt.load_model(path)
    assert not marker.exists()


def test_damaged_and_newer_files_are_refused(saved, tmp_path):
    path = tmp_path / "model.npz"
    path.write_bytes(saved.read_bytes()[:2000])
    with pytest.raises(ValueError, match="damaged"):
        wt.load_model(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(
            "settings.json", json.dumps({"format": "wtools-model", "format_version": 99})
        )
    with pytest.raises(ValueError, match="format version 99"):
        wt.load_model(path)
    with pytest.raises(ValueError, match="not a wtools-comparison"):
        wt.load_comparison(saved)


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


@pytest.fixture(scope="module")
def cohort():
    """500 patients of two rows. One alone is from Ultima Thule, and one has a scan's score."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"marker": rng.normal(size=1000), "town": rng.choice(["a", "b"], 1000)})
    X.loc[10:11, "town"], X.loc[20, "scan"] = "ultima thule", 31.41592
    grades = np.digitize(X["marker"] + rng.normal(size=1000), [-0.5, 1])
    return wt.GradedFeatures(X, grades, patients=np.arange(1000) // 2 + 1, keep="scan")


def test_what_is_shared_tells_of_no_one_patient(cohort, tmp_path):
    model = wt.train(cohort, **QUICK | {"epochs": 60})
    model.save(tmp_path / "grader.npz")
    secrets = [hashlib.sha256(text.encode()).digest()[:8] for text in ("7", "8", "9", "10")]
    assert any(each in contents(tmp_path / "grader.npz.private") for each in secrets)
    secrets += [b"thule", b"31.41"]
    for value in [*cohort.features["marker"], *model.predict_proba(cohort)[:, 2]]:
        secrets += [np.float64(value).tobytes(), repr(float(value))[:12].encode()]
    for shared in (contents(tmp_path / "grader.npz"), pickle.dumps(model)):
        assert not [each for each in secrets if each in shared]
    with np.load(tmp_path / "grader.npz") as stored:
        assert not [name for name in stored if name.startswith(("seen", "run", "calibration"))]


@pytest.mark.slow
def test_only_its_own_second_file_finds_overlap(cohort, tmp_path, recwarn):
    path, model = tmp_path / "grader.npz", wt.train(cohort, **QUICK | {"epochs": 60})
    model.save(path)
    with pytest.warns(UserWarning, match="shares with the training set"):
        wt.load_model(path).evaluate(cohort.subset(slice(60)))
    (tmp_path / "grader.npz.private").rename(tmp_path / "other.npz.private")
    abroad = wt.load_model(path)
    assert abroad.referral(2, 0.8) == model.referral(2, 0.8)
    assert abroad.grade(cohort, coverage=0.9).equals(model.grade(cohort, coverage=0.9))
    pickle.loads(pickle.dumps(wt.train(cohort, seed=1, **QUICK | {"epochs": 60}))).save(
        tmp_path / "other.npz"
    )
    assert not wt.load_model(tmp_path / "other.npz").knows_training_set


def test_it_says_how_many_cases_it_held_out_and_which_columns_it_needs(graded, shades):
    model = wt.train(graded(), calibration=0.3, **QUICK)
    assert (model.n_calibration, model.columns) == (60, ("marker", "age", "smoker"))
    assert model.knows_training_set
    of_images = wt.train(shades, **QUICK)
    assert (of_images.n_calibration, of_images.columns) == (0, ())


def test_many_cases_come_in_parts(shades):
    model, images = wt.train(shades, **QUICK), np.tile(shades.pixels(8), (5, 1, 1, 1))
    parts = list(model.grade_in_parts(images))
    assert len(parts) > 1 and pd.concat(parts, ignore_index=True).equals(model.grade(images))


def test_it_reads_another_set_as_the_training_set_was_read(clinic, tmp_path):
    known, new, scale = clinic(), clinic(60, seed=1), ["none", "mild", "severe"]
    known.fillna(999).to_csv(tmp_path / "known.csv", index=False)
    data = wt.read_graded_table(tmp_path / "known.csv", grade="stage", grades=scale, missing=[999])
    model, new = wt.train(data, **QUICK), new[new["stage"] != "mild"]
    new.fillna(999).assign(ward=7).iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    with pytest.warns(UserWarning, match="ignores intensity="):
        read = model.read_graded(tmp_path / "new.csv", grade="stage", intensity=(0, 9))
    assert list(read.grade_names) == scale and read.labels.tolist() == new["stage"].tolist()
    assert tuple(read.features) == model.columns
    np.testing.assert_array_equal(read.features["age"], new["age"])


def test_weights_that_do_not_fit_are_refused(saved, rewrite, tmp_path):
    (path := tmp_path / "model.npz").write_bytes(saved.read_bytes())
    rewrite(path, lambda settings, arrays: arrays.pop("network/0/head.linear.bias"))
    with pytest.raises(ValueError, match="do not fit"):
        wt.load_model(path)


def test_what_a_model_cannot_answer_is_refused(saved, graded, tmp_path):
    with pytest.raises(ValueError, match="no images to grade"):
        wt.load_model(saved).predict([])
    model = wt.train(graded(), "rg", **QUICK)
    assert repr(model) == "<Model: rg on table>"
    with pytest.raises(ValueError, match="one number, not probabilities"):
        model.predict_proba(graded())
    with pytest.raises(ValueError, match="No case has a value"):
        model.predict(dict.fromkeys(model.columns, np.nan))
    with pytest.raises(ValueError, match="not for a table"):
        model.read_graded("new.csv", tmp_path)
