"""Tuning, learning curves, crops, and fine-tuning on a CPU."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import wtools as wt
from tools.pin_release import write_backbones
from wtools.cli import main
from wtools.grading import _advice, _features, _views
from wtools.ordinal import HEADS

BRIEF = {"epochs": 2, "members": 1, "calibration": 0, "device": "cpu", "progress": False}


@pytest.fixture
def backbones(tmp_path, monkeypatch, cache):
    pytest.importorskip("transformers")
    monkeypatch.chdir(tmp_path)
    write_backbones()


def test_tuning_takes_the_best_by_the_score_that_is_named(graded):
    data, decays = graded(120), (1e-5, 0.003, 0.1, 3.0)
    options = {"calibration": 0, "epochs": 60, "progress": False}
    last = [
        wt.train(data, "ce", weight_decay=decay, **options).history.query("epoch == 60").mean()
        for decay in decays
    ]
    best = {
        "loss": decays[np.argmin([each["val_loss"] for each in last])],
        "qwk": decays[np.argmax([each["val_qwk"] for each in last])],
    }
    assert best["loss"] != best["qwk"]
    for score, decay in best.items():
        model = wt.train(data, "ce", weight_decay=decays, tune_by=score, **options)
        assert model.settings["weight_decay"] == decay


def test_a_learning_curve_draws_nested_sets_of_whole_patients(graded):
    data = graded(200, split=np.repeat(["train", "val", "test"], [120, 30, 50]))

    def used(size):
        comparison = wt.compare(data, ["ce"], train_size=size, seeds=2, epochs=1, progress=False)
        assert all(run.rows.tolist() == list(range(150, 200)) for run in comparison._runs)
        assert comparison.settings["recipe"]["weight_decay"][1] == pytest.approx(1 / size)
        return [set(run.validation_rows) for run in comparison._runs]

    (few, other_few), (more, _) = used(41), used(100)
    assert (len(few), len(more)) == (40, 100) and few < more and few != other_few
    assert max(more) < 150 and {row ^ 1 for row in few} == few
    for size, message in (151, "only 150 cases"), (0.5, "whole number"), (-3, "whole number"):
        with pytest.raises(ValueError, match=message):
            used(size)


@pytest.mark.parametrize(
    "settings",
    [
        {"backbone": "small", "augment": "turns"},
        {"backbone": "alexnet"},
        {"backbone": "dinov2"},
        {"backbone": "dinov2", "preset": "laptop"},
        {"backbone": torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * 8 * 12, 4))},
    ],
    ids=["small", "alexnet", "frozen", "laptop", "module"],
)
def test_a_stored_model_sees_only_its_crop(backbones, shades, settings):
    model = wt.train(shades, "ce", size=16, crop=[8, 12], **BRIEF | settings)
    model.save("model.npz")
    module = None if isinstance(settings["backbone"], str) else settings["backbone"]
    loaded, images = wt.load_model("model.npz", backbone=module), shades.pixels(16)[:4]
    outside, inside = images.copy(), images.copy()
    outside[:, :2] = outside[:, -2:] = outside[:, :, :2] = outside[:, :, -2:] = 0
    if settings["backbone"] != "small":  # Whose turned views see the crop turned.
        outside[:, :4] = outside[:, -4:] = 0
    inside[:, 4, 2] = 255
    np.testing.assert_allclose(loaded.predict_proba(outside), model.predict_proba(images), 0, 1e-6)
    assert np.abs(loaded.predict_proba(inside) - loaded.predict_proba(images)).max() > 0


def test_each_crop_has_features_of_its_own(backbones, shades):
    options = BRIEF | {"backbone": "dinov2", "size": 16}
    whole, part = (wt.train(shades, "ce", crop=crop, **options) for crop in (None, (8, 8)))
    assert not torch.equal(*(model.networks[0].backbone.mean for model in (whole, part)))


@pytest.mark.parametrize("crop", [16, (16,), (4, 16), (16, 29), (0.5, 0.5), "16x16"])
def test_a_bad_crop_is_named(crop):
    with pytest.raises(ValueError, match=r"crop must be \(height, width\), in pixels from 8 to"):
        wt.Recipe(crop=crop)


def test_jitter_keeps_an_image_upright_and_in_range():
    torch.manual_seed(0)
    images = torch.zeros(64, 3, 32, 32)
    images[:, :, :16] = 1
    moved = _views.augment(images, "jitter")
    assert moved[:, :, :11].min() > 0.75 and moved[:, :, 21:].max() < 0.25
    assert moved.min() == 0 and moved.max() == 1 and len(moved.unique(dim=0)) == 64
    assert images[:, :, :16].min() == 1


@pytest.mark.parametrize("native", [True, False])
def test_only_training_steps_take_bfloat16(backbones, shades, monkeypatch, native):
    monkeypatch.setattr(_features, "has_native_bfloat16", lambda device: native)
    model = wt.train(shades, "ce", preset="laptop", backbone="dinov2", size=8, **BRIEF)
    assert model.settings["recipe"]["bfloat16"] is native
    network, seen = model.networks[0], []
    network.backbone.register_forward_hook(lambda *_: seen.append(torch.is_autocast_enabled("cpu")))
    for training in (True, False):
        network.train(training)(torch.rand(2, 3, 8, 8))
    assert seen == [native, False]


def test_the_laptop_preset_takes_other_backbones(shades):
    frozen = wt.Recipe.preset("laptop", shades, frozen=True)
    assert frozen == wt.Recipe.preset("frozen", shades, backbone="microsoft/resnet-18")
    assert not wt.Recipe.preset("laptop", shades, backbone="resnet").bfloat16


def test_the_command_suggests_it_for_large_sets_alone(backbones, monkeypatch, capsys):

    for row in range(12):
        (folder := Path("scans", str(row % 2))).mkdir(parents=True, exist_ok=True)
        noise = np.random.default_rng(row).integers(256, size=(80, 80), dtype=np.uint8)
        Image.fromarray(noise).save(folder / f"{row}.png")

    def said(*options):
        main(["grade", str(folder.parent), "--check", "--device", "cpu", *options])
        return capsys.readouterr().out

    assert "laptop" not in said()
    monkeypatch.setattr(_advice, "ENOUGH_IMAGES", 12)
    assert "laptop" not in said("--preset", "frozen")
    assert "--preset laptop" in said()
    monkeypatch.setattr(_advice, "_seconds_an_image", lambda size: 5)
    assert "about 8 minutes a run" in said()  # Twelve images, for eight epochs.


def test_the_relaxed_link_is_the_link_until_its_free_logits_learn():
    torch.manual_seed(0)
    link, relaxed = HEADS["cumulative-link"](3, 4), HEADS["relaxed-link"](3, 4)
    features, two_peaks = torch.randn(5, 3), torch.tensor([0.45, 0.05, 0.05, 0.45])
    with torch.no_grad():
        for name in ("weight", "bias"):
            getattr(relaxed.linear, name).zero_()[:1] = getattr(link.linear, name)
        torch.testing.assert_close(relaxed(features), link(features))
        relaxed.linear.bias[1:] = (two_peaks.log() - link(features)[0]) / relaxed.DAMPING
        torch.testing.assert_close(relaxed.predict(relaxed(features))[0], two_peaks)


@pytest.mark.parametrize("loss", ["energy", "w1", "huber-smooth"])
def test_the_link_learns_under_other_losses(graded, loss):
    model = wt.train(graded(), f"cumulative-link-{loss}", preset="quick", progress=False)
    assert model.networks[0].head.linear.out_features == 1
    assert wt.qwk(graded(seed=1).grades, model.scale.ranks(model.predict(graded(seed=1)))) > 0.75
