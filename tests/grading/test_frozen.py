"""Frozen features: their cache, and their precision."""

import importlib.metadata
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import wtools as wt

OPTIONS = {"size": 8, "members": 1, "epochs": 5, "device": "cpu", "progress": False}


pytestmark = pytest.mark.usefixtures("backbones")


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def features_of(data, **changes):
    """The features that training used: the one table that it leaves in the cache."""
    for table in Path("cache").glob("features/*/table-*.npy"):
        table.unlink()
    wt.train(data, "ce", **OPTIONS | {"backbone": "dinov2", "contrast": "local"} | changes)
    (table,) = Path("cache").glob("features/*/table-*.npy")
    return np.load(table)


@pytest.mark.slow
def test_features_are_computed_once_and_again_if_damaged(shades, tmp_path, monkeypatch):
    from transformers import Dinov2Model

    def probabilities():
        return wt.train(shades, "ce", backbone="dinov2", **OPTIONS).predict_proba(shades)

    expected, entries = probabilities(), files_in(tmp_path / "cache")
    assert len(entries) == len(shades) + 1
    for path, whole in entries.items():
        path.write_bytes(whole[:130] + bytes(len(whole) - 130))
    np.testing.assert_array_equal(probabilities(), expected)
    assert files_in(tmp_path / "cache") == entries
    calls, forward = [], Dinov2Model.forward
    monkeypatch.setattr(Dinov2Model, "forward", lambda *a, **k: calls.append(1) or forward(*a, **k))
    np.testing.assert_array_equal(probabilities(), expected)
    assert len(calls) == 2  # The probe, in training and again in grading.


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{"backbone": "dinov2"}, {"preset": "quick"}])
def test_predicting_leaves_nothing_behind(shades, tmp_path, settings):
    model = wt.train(shades, "ce", **OPTIONS | settings)
    new = np.random.default_rng(1).integers(0, 256, (2, 20, 20, 3), np.uint8)
    Image.fromarray(new[0]).save("new.png")
    before = files_in(tmp_path)
    for images in (new, "new.png", wt.GradedImages.from_arrays(new, [0, 1])):
        model.predict(images)
    assert files_in(tmp_path) == before


@pytest.mark.slow
def test_features_are_shared_only_if_all_that_makes_them_is_the_same(shades, monkeypatch):
    def n_folders(**changes):
        features_of(shades, **{"backbone": "vit"} | changes)
        return len(list(Path("cache").glob("features/*")))

    assert [n_folders(), n_folders()] == [1, 1]  # Though its pooler was drawn anew.
    assert [n_folders(backbone="dinov2"), n_folders(contrast="none")] == [2, 3]
    tuned = wt.train(shades, "ce", backbone="vit", frozen=False, **OPTIONS).networks[0]
    monkeypatch.setattr(type(tuned.backbone), "final_norm", True)
    assert n_folders() == 4
    monkeypatch.setattr("wtools.grading.inputs._frozen.FEATURES_VERSION", -1)
    assert n_folders() == 5
    monkeypatch.setattr(importlib.metadata, "version", lambda name: "99")
    assert n_folders() == 6


@pytest.mark.slow
def test_each_crop_has_features_of_its_own(shades):
    options = OPTIONS | {"backbone": "dinov2", "size": 16}
    whole, part = (wt.train(shades, "ce", crop=crop, **options) for crop in (None, (8, 8)))
    assert not torch.equal(*(model.networks[0].backbone.mean for model in (whole, part)))


@pytest.mark.slow
@pytest.mark.parametrize("bfloat16", [False, True])
def test_on_a_cpu_an_images_features_depend_on_no_other_image(shades, set_bfloat16, bfloat16):
    set_bfloat16(True)
    whole, some = features_of(shades, bfloat16=bfloat16), np.arange(59, 0, -4)
    np.testing.assert_array_equal(features_of(shades.subset(some), bfloat16=bfloat16), whole[some])
    shutil.rmtree("cache")
    np.testing.assert_array_equal(features_of(shades.subset(some), bfloat16=bfloat16), whole[some])


@pytest.mark.slow
def test_bfloat16_is_used_only_if_native_and_allowed_and_has_its_own_cache(
    shades, set_bfloat16, monkeypatch
):
    cache = Path("cache")
    set_bfloat16(False)
    exact = features_of(shades, bfloat16=True)
    entries = files_in(cache)
    set_bfloat16(True)
    np.testing.assert_array_equal(features_of(shades), exact)
    with monkeypatch.context() as patch:
        patch.setattr(torch.backends.mkldnn, "enabled", False)
        np.testing.assert_array_equal(features_of(shades, bfloat16=True), exact)
    assert files_in(cache) == entries
    rounded = features_of(shades, bfloat16=True)
    assert 1e-4 < np.abs(rounded - exact).mean() < 2**-6
    shutil.rmtree(cache)
    np.testing.assert_array_equal(features_of(shades, bfloat16=True), rounded)
    np.testing.assert_array_equal(features_of(shades), exact)


def test_a_users_module_keeps_float32(shades, set_bfloat16):
    set_bfloat16(True)
    own = nn.Conv2d(3, 4, 8)
    exact = features_of(shades, backbone=own)
    np.testing.assert_array_equal(features_of(shades, backbone=own, bfloat16=True), exact)


@pytest.mark.slow
@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("changes", [{}, {"bfloat16": True}, {"bfloat16": True, "frozen": False}])
def test_a_model_grades_alike_with_and_without_bfloat16(shades, set_bfloat16, native, changes):
    set_bfloat16(native)
    wt.train(shades, "ce", backbone="dinov2", **OPTIONS | changes).save("model.npz")
    model = wt.load_model("model.npz")
    assert model.settings["recipe"]["bfloat16"] == (native and bool(changes))
    as_trained = model.predict_proba(shades, device="cpu")
    shutil.rmtree("cache", ignore_errors=True)  # Fine-tuning makes none.
    set_bfloat16(not native)
    np.testing.assert_array_equal(model.predict_proba(shades, device="cpu"), as_trained)


@pytest.mark.slow
@pytest.mark.parametrize("stored", [{}, {"bfloat16": False}, {"bfloat16": True}])
def test_a_model_of_format_3_keeps_its_precision(shades, set_bfloat16, rewrite, stored):
    model = wt.train(shades, "ce", backbone="dinov2", **OPTIONS)
    exact = model.predict_proba(shades, device="cpu")
    del model.settings["recipe"]["bfloat16"]
    model.settings["recipe"] |= stored
    model.save("model.npz")
    rewrite("model.npz", lambda settings, arrays: settings.update(format_version=3))
    set_bfloat16(True)
    found = wt.load_model("model.npz").predict_proba(shades, device="cpu")
    assert np.array_equal(found, exact) != any(stored.values())


def test_a_comparison_records_the_precision_used_and_reuses_no_run_of_another(shades, set_bfloat16):
    predictions = []
    for native in (False, True):
        set_bfloat16(native)
        options = OPTIONS | {"backbone": "dinov2", "bfloat16": True}
        found = wt.compare(shades, ["ce"], seeds=1, folds=2, **options)
        assert found.settings["recipe"]["bfloat16"] is native
        predictions.append(found.predictions()["p0"])
    assert not predictions[0].equals(predictions[1])


def test_validation_images_set_neither_the_features_scale_nor_the_class_weights(shades):
    def probabilities(images, grades):
        split = np.repeat(["train", "val"], [48, 12])
        data = wt.GradedImages.from_arrays(images, grades, patients=shades.patients, split=split)
        options = OPTIONS | {"backbone": "dinov2", "early_stopping": False, "weight_decay": 0}
        return wt.train(data, wt.method("ce", class_weights=1), **options).predict_proba(shades)

    images, grades = shades.pixels(8).copy(), shades.grades.copy()
    expected = probabilities(images, grades)
    images[48:], grades[48:] = 255 - images[48:], 0
    np.testing.assert_array_equal(probabilities(images, grades), expected)
