"""What a network sees of an image, and the networks that we build."""

import numpy as np
import pytest
import torch
from torch import nn

import wtools as wt

BRIEF = {"epochs": 2, "members": 1, "calibration": 0, "device": "cpu", "progress": False}


def watched(spy, images, **settings):
    """A model that has trained on these images, and the batches that it trained on."""
    data = wt.GradedImages.from_arrays(
        images, np.arange(len(images)) % 2, split=["train"] * (len(images) - 2) + ["val"] * 2
    )
    options = BRIEF | {"epochs": 1, "batch_size": 64, "learning_rate": 0.1} | settings
    model = wt.train(data, "ce", backbone=spy, frozen=False, **options)
    batches = [batch for is_training, batch in spy.seen if is_training]
    spy.seen.clear()
    return model, batches


def copies(image, n=64):
    """Two other images follow, for validation."""
    return np.stack([*[image] * n, image // 2, image // 3]).astype(np.uint8)


pytestmark = pytest.mark.filterwarnings("ignore:images:UserWarning")


def test_local_contrast_removes_the_tint_and_keeps_a_spot(spy):
    pixels = np.tile(np.uint8([[200, 90, 40], [90, 120, 30]])[:, None, None], (1, 60, 60, 1))
    pixels[:, :10], pixels[:, 40, 30] = 0, pixels[:, 40, 30] + 20
    model, _ = watched(spy, copies(pixels[0], 4), contrast="local", augment="none")
    model.predict(pixels)
    ((_, (first, second)),) = spy.seen
    assert torch.allclose(first, second, atol=1e-4)
    assert torch.allclose(first[:, :25], torch.tensor(0.5), atol=1e-4)
    assert (first[:, 40, 30] > 0.75).all()


@pytest.mark.parametrize(("augment", "n_views"), [("none", 1), ("mirror", 2), ("turns", 8)])
def test_a_prediction_is_averaged_over_distinct_views(spy, augment, n_views):
    image = np.arange(64).reshape(8, 8)
    model, _ = watched(spy, copies(image, 4), augment=augment)
    model.predict(image.astype(np.uint8))
    views = torch.cat([batch for _, batch in spy.seen])
    assert len(views) == len(views.unique(dim=0)) == n_views


def test_jitter_keeps_an_image_upright_and_in_range(spy):
    image = np.zeros((32, 32))
    image[:16] = 255
    _, (moved,) = watched(spy, copies(image), augment="jitter")
    assert moved[:, :, :11].min() > 0.75 and moved[:, :, 21:].max() < 0.25
    assert moved.min() == 0 and moved.max() == 1 and len(moved.unique(dim=0)) == 64


def test_what_is_turned_into_view_repeats_the_border(spy, monkeypatch):
    ramp = np.abs(np.arange(9) - 4)
    images = copies(30 * np.add.outer(ramp, ramp), 4)  # All eight views of it are the same.
    grid = 3 * torch.rand(4, 9, 9, 2, generator=torch.Generator().manual_seed(0)) - 1.5
    monkeypatch.setattr(nn.functional, "affine_grid", lambda *_, **__: grid)
    _, (moved,) = watched(spy, images, augment="affine")
    whole = torch.tensor(images[:4, None] / 255, dtype=torch.float32)
    border = nn.functional.grid_sample(whole, grid, "bilinear", "border", False)
    assert torch.allclose(moved, border, atol=1e-5)


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["fundus", "ultrasound"])
def test_the_papers_recipe_and_networks(shades, kind):
    data = wt.GradedImages.from_arrays(shades.pixels(8)[:10], shades.grades[:10], kind=kind)
    recipe = wt.Recipe.preset("paper", data)
    assert (recipe.size, recipe.batch_size, recipe.schedule) == (256, 128, "plateau")
    assert (recipe.learning_rate, recipe.weight_decay) == (1e-3, 1e-4)
    model = wt.train(data, "w2-smooth", preset="paper", **BRIEF | {"epochs": 1})
    assert np.isfinite(model.history["val_loss"]).all()
    assert model.networks[0](torch.rand(2, 3, 256, 256)).shape == (2, 3)
    layers = [type(layer).__name__ for layer in model.networks[0].modules()]
    if kind == "fundus":
        assert layers.count("ResidualBlock") == 11
    else:
        assert (layers.count("Conv2d"), layers.count("Linear")) == (6, 2)
