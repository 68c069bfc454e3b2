"""Backbones, and the network that joins one to a head."""

from collections.abc import Iterable
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn

from wtools.grading._module import UserBackbone
from wtools.grading._pretrained import Pretrained
from wtools.grading._recipe import Recipe, on_features, sides_of
from wtools.grading._views import centre
from wtools.ordinal import Head


def layout(device: torch.device) -> torch.memory_format:
    """Channels last is faster, but on MPS it has given batch normalisation wrong gradients."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def precision(device: torch.device, bfloat16: bool) -> torch.autocast:
    """For training's steps: mixed precision on CUDA always, and on a CPU if asked."""
    if device.type == "cuda":
        return torch.autocast("cuda")
    return torch.autocast("cpu", torch.bfloat16, enabled=bfloat16)


class Normalisation(nn.BatchNorm2d):
    """Starts its running statistics from the first batches, so that a short run can be scored."""

    batches = 0

    def forward(self, maps: Tensor) -> Tensor:
        if self.training:
            self.batches += 1
            self.momentum = max(0.1, 2 / (self.batches + 1))
        return super().forward(maps)


def _convolution(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), Normalisation(outputs)
    )


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.branch = nn.Sequential(
            _convolution(inputs, outputs, stride), nn.ReLU(True), _convolution(outputs, outputs)
        )
        self.shortcut = nn.Identity() if stride == 1 else _convolution(inputs, outputs, 2, 1)

    def forward(self, maps: Tensor) -> Tensor:
        return (self.branch(maps) + self.shortcut(maps)).relu_()


class MeanAndPeak(nn.Module):
    """Pools each map twice: the mean finds what is widespread, and the maximum a single lesion."""

    def forward(self, maps: Tensor) -> Tensor:
        return torch.cat([maps.mean(dim=(2, 3)), 0.3 * maps.amax(dim=(2, 3))], dim=1)


def _residual(stem: Iterable[nn.Module], widths: list[int]) -> nn.Module:
    """A block that changes the width also halves the maps."""
    blocks = map(ResidualBlock, widths, widths[1:])
    return nn.Sequential(*stem, *blocks, MeanAndPeak())


def _alexnet(channels: int, height: int, breadth: int) -> nn.Module:
    """Six convolutions and a dense layer. The head is the second dense layer."""
    layers: list[nn.Module] = []
    for width, kernel in ((32, 7), (64, 5), (128, 3), (192, 3), (192, 3), (128, 3)):
        layers += [_convolution(channels, width, 2, kernel), nn.ReLU(True)]
        channels, height, breadth = width, (height + 1) // 2, (breadth + 1) // 2
    dense = [nn.Dropout(), nn.Linear(channels * height * breadth, 512), nn.ReLU(True), nn.Dropout()]
    return nn.Sequential(*layers, nn.Flatten(), *dense)


class Standardise(nn.Module):
    """Centres frozen features, and scales them so that one learning rate suits any width."""

    mean: Tensor
    scale: Tensor

    def __init__(self, n_features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(n_features))
        self.register_buffer("scale", torch.ones(n_features))

    def fit(self, features: Tensor) -> None:
        self.mean = features.mean(dim=0)
        variance = (features - self.mean).square().mean(dim=0)
        self.scale = 32 / len(self.mean) / (variance + 1e-3 * variance.mean() + 1e-12).sqrt()

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean).mul_(self.scale)


def outside_backbone(recipe: Recipe) -> Pretrained | UserBackbone:
    """A pretrained backbone, or the user's own module."""
    if isinstance(recipe.backbone, nn.Module):
        return UserBackbone(recipe.backbone, sides_of(recipe))
    return Pretrained(recipe.backbone)


class Network(nn.Module):
    """A backbone and a head. On a table or frozen features, it takes `n_features` of them."""

    crop: tuple[int, int] | None = None
    in_bfloat16 = False
    grade_weights: np.ndarray | None = None  # Those that it was trained with.

    def __init__(self, recipe: Recipe, head: type[Head], n_grades: int, n_features: int) -> None:
        super().__init__()
        self.crop, self.in_bfloat16 = recipe.crop, bool(recipe.bfloat16)
        channels = 6 if recipe.contrast == "both" else 3
        self.backbone: nn.Module
        stem: list[nn.Module]
        if recipe.frozen:
            self.backbone = Standardise(n_features)
        elif on_features(recipe):
            self.backbone = nn.Identity()
        elif recipe.backbone == "small":
            stem = [nn.Conv2d(channels, 16, 3, padding=1, bias=False), nn.MaxPool2d(2)]
            stem += [Normalisation(16), nn.ReLU(True)]
            self.backbone, n_features = _residual(stem, [16, 16, 32]), 64
        elif recipe.backbone == "resnet":
            stem = [_convolution(channels, 32, 2, 7), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)]
            widths = [32, 32, 32, 64, 64, 64, 128, 128, 128, 256, 256, 256]
            self.backbone, n_features = _residual(stem, widths), 512
        elif recipe.backbone == "alexnet":
            self.backbone, n_features = _alexnet(channels, *sides_of(recipe)), 512
        else:
            self.backbone = outside_backbone(recipe).eval()
            with torch.no_grad():
                n_features = self.backbone(torch.zeros(1, 3, *sides_of(recipe))).shape[1]
        if recipe.hidden:
            self.hidden, n_features = nn.Linear(n_features, recipe.hidden), recipe.hidden
        self.head = head(n_features, n_grades)
        if recipe.backbone == "none":
            self.double()  # In float32, a row's rounding would depend on its batch.

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.ndim == 2:
            features = self.backbone(inputs)
            return self.head(self.hidden(features).tanh() if hasattr(self, "hidden") else features)
        centred = 4 * (centre(inputs, self.crop) - 0.5)
        centred = centred.contiguous(memory_format=layout(inputs.device))
        # Grading is in float32, so that a model grades alike on every processor.
        with precision(inputs.device, self.in_bfloat16) if self.training else nullcontext():
            features = self.backbone(centred)
        return self.head(features.float())
