"""Presets, the checks of a recipe, and the advice to fine-tune."""

import dataclasses
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import wtools as wt
from wtools.cli import main


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "fast"}, "'fast'"),
        ({"epochs": 0}, "epochs"),
        ({"epoch": 3}, "Unknown setting 'epoch'"),
        ({"augment": "all"}, "augment"),
        ({"weight_decay": ()}, "weight_decay"),
        ({"backbone": "small", "frozen": True}, "pretrained"),
        ({"learning_rate": (0.1, 0)}, "learning_rate must be above 0"),
        ({"backbone": "a/name", "contrast": "both"}, "takes one image"),
        ({"hidden": 4}, "hidden is for a table"),
    ],
)
def test_bad_settings_are_named(shades, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        wt.train(shades, **settings)


@pytest.mark.slow
@pytest.mark.parametrize(("side", "backbone"), [(32, "small"), (100, "facebook/dinov2-small")])
def test_the_default_backbone_suits_the_size_of_files(tmp_path, side, backbone):
    pytest.importorskip("transformers")
    for grade in (0, 1):
        (tmp_path / str(grade)).mkdir()
        Image.new("L", (side, side), 50 * grade).save(tmp_path / str(grade) / "a.png")
    assert wt.Recipe.preset("auto", wt.read_graded_images(None, tmp_path)).backbone == backbone


@pytest.mark.parametrize("crop", [16, (16,), (4, 16), (16, 29), (0.5, 0.5), "16x16"])
def test_a_bad_crop_is_named(crop):
    with pytest.raises(ValueError, match=r"crop must be \(height, width\), in pixels from 8 to"):
        wt.Recipe(crop=crop)


def test_the_laptop_preset_takes_other_backbones(shades):
    frozen = wt.Recipe.preset("laptop", shades, frozen=True)
    assert frozen == wt.Recipe.preset("frozen", shades, backbone="microsoft/resnet-18")
    assert not wt.Recipe.preset("laptop", shades, backbone="resnet").bfloat16


def test_bfloat16_without_a_pretrained_backbone_is_refused(shades):
    with pytest.raises(ValueError, match="bfloat16 is for a pretrained"):
        wt.Recipe.preset("small", shades, bfloat16=True)


def test_frozen_false_trains_the_backbone_that_the_default_has(shades):
    pytest.importorskip("transformers")
    large = wt.GradedImages.from_arrays(np.zeros((2, 99, 99)), [0, 1])
    for data in (shades, large):
        default, trained = (wt.Recipe.preset("auto", data, **c) for c in ({}, {"frozen": False}))
        assert trained.backbone == default.backbone and not trained.frozen
    assert wt.Recipe.preset("frozen", large, frozen=False) == wt.Recipe.preset("finetune", large)
    with pytest.warns(UserWarning, match="ignores augment="):
        wt.Recipe.preset("frozen", large, augment="turns")


def test_the_frozen_presets_recipe_can_be_unfrozen(shades):
    recipe = wt.Recipe.preset("frozen", shades)
    unfrozen = wt.Recipe.preset(recipe, shades, frozen=False)
    assert unfrozen == dataclasses.replace(recipe, frozen=False) and not unfrozen.frozen


@pytest.mark.slow
def test_the_command_suggests_it_for_large_sets_alone(backbones, monkeypatch, capsys):
    for row in range(12):
        (folder := Path("scans", str(row % 2))).mkdir(parents=True, exist_ok=True)
        noise = np.random.default_rng(row).integers(256, size=(80, 80), dtype=np.uint8)
        Image.fromarray(noise).save(folder / f"{row}.png")

    def said(*options):
        main(["grade", str(folder.parent), "--check", "--device", "cpu", *options])
        return capsys.readouterr().out

    assert "laptop" not in said()
    monkeypatch.setattr("wtools.grading.inputs._images.ENOUGH_TO_FINE_TUNE", 12)
    assert "laptop" not in said("--preset", "frozen")
    assert "--preset laptop" in said()
    monkeypatch.setattr("timeit.repeat", lambda *_, **__: [40])  # Five seconds an image.
    assert "about 8 minutes a run" in said()  # Twelve images, for eight epochs.


def test_small_images_and_tables_get_no_advice(graded):
    thumbnails = wt.GradedImages.from_arrays(np.zeros((2000, 8, 8)), np.arange(2000) % 2)
    assert wt.Recipe.advice(thumbnails, "cpu") == wt.Recipe.advice(graded(2000), "cpu") == ""


def test_without_transformers_large_images_get_small_networks(shades, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.warns(UserWarning, match="pip install transformers"):
        assert wt.Recipe.preset("auto", shades, size=100).backbone == "small"


def test_an_empty_set_is_refused(shades, graded):
    with pytest.raises(ValueError, match="has no images"):
        wt.Recipe.preset("auto", shades.subset([]))
    with pytest.raises(ValueError, match="has no rows"):
        wt.train(graded().subset([]))
