"""The user's own module as a backbone."""

import copy

import numpy as np
import pytest
import torch
from torch import nn

import wtools as wt

pytestmark = pytest.mark.usefixtures("cache")


class Own(nn.Module):
    def __init__(self, seed=0):
        super().__init__()
        torch.manual_seed(seed)
        self.layers = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Dropout(0.1))
        self.gain = 1

    def forward(self, images):
        assert images.min() >= 0 and images.max() <= 1
        return self.gain * self.layers(images).view(len(images), -1)[:, ::6].tanh()


@pytest.mark.slow
@pytest.mark.parametrize("frozen", [True, False])
def test_it_learns_saves_and_leaves_the_module_alone(shades, frozen, tmp_path):
    module = Own()
    before = copy.deepcopy(module.state_dict())
    model = wt.train(shades, "ce", backbone=module, frozen=frozen, epochs=25, progress=False)
    assert (model.predict(shades) == shades.labels).mean() > 0.75
    torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)
    assert module.training
    if not frozen:
        trained = model.networks[0].backbone.model.layers[0].weight
        assert not torch.allclose(trained, module.layers[0].weight)
    model.save(tmp_path / "own.npz")
    with pytest.raises(ValueError, match=r"module:Own.*backbone="):
        wt.load_model(tmp_path / "own.npz")
    loaded = wt.load_model(tmp_path / "own.npz", backbone=Own(seed=0 if frozen else 1))
    np.testing.assert_allclose(loaded.predict_proba(shades), model.predict_proba(shades), atol=1e-6)
    other = Own()
    other.gain = 2
    with pytest.raises(ValueError, match="have changed"):
        wt.load_model(tmp_path / "own.npz", backbone=other).predict(shades)


def test_other_weights_or_code_reuse_no_run(shades, tmp_path):
    edited = Own()
    edited.gain = -1
    options = {"seeds": 1, "folds": 2, "epochs": 1, "folder": tmp_path, "progress": False}
    for count, module in [(2, Own()), (2, Own()), (4, Own(seed=1)), (6, edited)]:
        comparison = wt.compare(shades, ["ce"], backbone=module, **options)
        assert len(list((tmp_path / "runs").glob("*.npz"))) == count
    stored = wt.load_comparison(tmp_path, backbone=edited).model("ce")
    np.testing.assert_array_equal(stored.predict(shades), comparison.model("ce").predict(shades))


def test_weights_that_need_no_gradient_stay(shades):
    module = Own()
    module.layers[0].requires_grad_(False)
    model = wt.train(shades, backbone=module, frozen=False, epochs=1, progress=False)
    assert torch.equal(model.networks[0].backbone.model.layers[0].weight, module.layers[0].weight)


@pytest.mark.parametrize(
    ("module", "error", "message"),
    [
        (nn.Conv2d(3, 4, 3), ValueError, r"\(n, features\), not \(1, 4, 6, 6\)"),
        (nn.Conv2d(1, 4, 3), ValueError, r"fails on images of the shape \(n, 3, 8, 8\)"),
        (nn.AdaptiveMaxPool2d(1, return_indices=True), ValueError, "not a tuple"),
        (Own, TypeError, "nn.Module"),
    ],
)
def test_an_unfit_module_is_explained(shades, module, error, message):
    with pytest.raises(error, match=message):
        wt.train(shades, backbone=module)


class Overflowing(nn.Module):
    def forward(self, images):
        means = images.mean(dim=(2, 3))
        return means / (means < 1)  # Infinite for a white image.


@pytest.mark.parametrize("frozen", [True, False])
@pytest.mark.parametrize("method", ["ce", "rg"])
def test_a_nan_is_never_a_grade(shades, method, frozen):
    options = {"backbone": Overflowing(), "frozen": frozen, "epochs": 1, "members": 1}
    model, new = wt.train(shades, method, progress=False, **options), shades.pixels(8)[:3].copy()
    assert len(model.predict(new)) == 3
    new[1] = 255
    for answer in model.predict, model.grade:
        with pytest.raises(ValueError, match="NaN or infinite for 1, so there is no grade"):
            answer(new)
