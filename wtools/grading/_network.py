"""A network: what it is made of, where it computes, and the backbones that we build ourselves."""

import copy
import os
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from wtools._messages import check_choice, check_count
from wtools.ordinal import Head

OWN_BACKBONES = ("small", "resnet", "alexnet")
N_VIEWS = {"none": 1, "mirror": 2, "jitter": 2, "turns": 8, "affine": 8}  # Of each augmentation.

Held = TypeVar("Held")


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """The half of a `Recipe` that says what the network is, and what it sees."""

    backbone: str | nn.Module = "small"
    frozen: bool = False
    bfloat16: bool | None = False
    hidden: int = 0
    size: int = 28
    crop: tuple[int, int] | None = None
    contrast: str = "none"
    augment: str = "mirror"

    def __post_init__(self) -> None:
        if isinstance(self.backbone, str | os.PathLike):
            object.__setattr__(self, "backbone", os.fspath(self.backbone))
        elif not isinstance(self.backbone, nn.Module):
            raise TypeError(
                f"backbone must be a name, a folder or an nn.Module: {self.backbone!r}."
            )
        check_choice("contrast", self.contrast, "none", "local", "both")
        check_choice("augment", self.augment, *N_VIEWS)
        check_count("size", self.size, 8)
        check_count("hidden", self.hidden, 0)
        if self.crop is not None:
            sides = tuple(np.ravel(self.crop).tolist())
            if len(sides) != 2 or any(side not in range(8, self.size + 1) for side in sides):
                raise ValueError(
                    f"crop must be (height, width), in pixels from 8 to size={self.size}; "
                    f"got {self.crop!r}."
                )
            object.__setattr__(self, "crop", tuple(map(int, sides)))

    @property
    def sides(self) -> tuple[int, int]:
        """The height and width of what the backbone sees."""
        return self.crop or (self.size, self.size)


class Network(nn.Module):
    """A backbone that gives `width` features, perhaps a tanh layer, and a head."""

    def __init__(
        self, backbone: nn.Module, width: int, hidden: int, head: type[Head], n_grades: int
    ) -> None:
        super().__init__()
        self.backbone = backbone
        self.hidden = nn.Linear(width, hidden) if hidden else None
        self.head = head(hidden or width, n_grades)
        self.grade_weights: np.ndarray | None = None  # Those that it was trained with.

    def features(self, inputs: Tensor) -> Tensor:
        return self.backbone(inputs)

    def forward(self, inputs: Tensor) -> Tensor:
        features = self.features(inputs)
        return self.head(features if self.hidden is None else self.hidden(features).tanh())


class ImageNetwork(Network):
    """It takes images with values from 0 to 1, and may train its backbone in bfloat16."""

    crop: tuple[int, int] | None = None
    in_bfloat16 = False

    def features(self, inputs: Tensor) -> Tensor:
        images = centred(inputs, self.crop).contiguous(memory_format=layout(inputs.device))
        # Grading is in float32, so that a model grades alike on every processor.
        with precision(inputs.device, self.in_bfloat16) if self.training else nullcontext():
            return self.backbone(images).float()


def centre(images: Tensor, crop: tuple[int, int] | None) -> Tensor:
    if crop is None:
        return images
    top, left = ((whole - part) // 2 for whole, part in zip(images.shape[2:], crop, strict=True))
    return images[..., top : top + crop[0], left : left + crop[1]]


def centred(images: Tensor, crop: tuple[int, int] | None) -> Tensor:
    """What every backbone takes: the `crop`, with values about 0."""
    return 4 * (centre(images, crop) - 0.5)


def state_arrays(module: object, prefix: str = "") -> dict[str, np.ndarray]:
    """A module's weights. A loss that is a plain function has none."""
    state = module.state_dict() if isinstance(module, nn.Module) else {}
    return {prefix + name: tensor.cpu().numpy() for name, tensor in state.items()}


def on_cpu(module: Held) -> Held:
    """The module itself if it is there, and else a copy, since ``cpu()`` moves it in place."""
    if isinstance(module, nn.Module) and not all(
        each.is_cpu for each in (*module.parameters(), *module.buffers())
    ):
        return copy.deepcopy(module).cpu()
    return module


def load_arrays(module: object, arrays: dict[str, np.ndarray]) -> None:
    if isinstance(module, nn.Module):
        module.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})


def choose_device(device: str | torch.device | None, *, here: bool = True) -> torch.device:
    """The device asked for, which must be `here` if that is true, or else the best present."""
    counts = {"cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0}
    counts |= {"mps": int(torch.backends.mps.is_available()), "cpu": 1}
    present = [name for name, count in counts.items() if count]
    if device is None:
        return torch.device(present[0])
    way_out = f"Set device= (--device) to {' or '.join(present)}, or omit it."
    try:
        chosen = torch.device(device)
    except RuntimeError:
        raise ValueError(f"There is no device called {device!r}. {way_out}") from None
    if here and chosen.type != "cpu":
        backend: Any = getattr(torch, chosen.type, None)
        others = backend.device_count() if hasattr(backend, "device_count") else 0
        found = counts.get(chosen.type, others)
        if (chosen.index or 0) >= found:
            none = "none: this machine has no such GPU, or this build of torch cannot use it"
            cause = f"only {found}, numbered from 0" if found else none
            raise ValueError(
                f"The device {str(chosen)!r} is a GPU, and torch finds {cause}. {way_out}"
            )
    return chosen


def layout(device: torch.device) -> torch.memory_format:
    """Channels last is faster, but on MPS it has given batch normalisation wrong gradients."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def precision(device: torch.device, bfloat16: bool) -> torch.autocast:
    """Never float16, which ends at 65,504. bfloat16 has the range of float32."""
    return torch.autocast("cuda" if device.type == "cuda" else "cpu", torch.bfloat16, bfloat16)


def has_native_bfloat16(device: torch.device) -> bool:
    """Whether it has instructions for bfloat16. Without them, bfloat16 is far slower."""
    if device.type == "cuda":
        return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    onednn = torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled
    return device.type == "cpu" and bool(onednn) and torch.cpu._is_avx512_bf16_supported()


def own_backbone(architecture: Architecture) -> tuple[nn.Module, int]:
    """One of `OWN_BACKBONES`, and the number of features that it gives."""
    channels = 6 if architecture.contrast == "both" else 3
    if architecture.backbone == "alexnet":
        return _alexnet(channels, *architecture.sides), 512
    if architecture.backbone == "resnet":
        stem = [_convolution(channels, 32, 2, 7), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)]
        return _residual(stem, [32, 32, 32, 64, 64, 64, 128, 128, 128, 256, 256, 256]), 512
    stem = [nn.Conv2d(channels, 16, 3, padding=1, bias=False), nn.MaxPool2d(2)]
    return _residual([*stem, Normalisation(16), nn.ReLU(True)], [16, 16, 32]), 64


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
