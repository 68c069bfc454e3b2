"""Pixels: the whole network trains, on augmented images."""

import math
from collections.abc import Iterator
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wtools.grading._backbones import UserBackbone, outside_backbone
from wtools.grading._network import N_VIEWS, ImageNetwork, Network, layout, own_backbone
from wtools.grading.inputs._images import Images, as_images
from wtools.ordinal import Head
from wtools.readers import GradedImages


class Pixels(Images):
    @staticmethod
    def suits(backbone: object, frozen: bool) -> bool:
        return not frozen

    def prepare(self, data: GradedImages) -> Self:
        inputs = super().prepare(data)
        if self.is_pretrained:
            inputs = inputs.with_backbone(self.load_backbone())
        inputs.transform(data)  # It fills the cache.
        return inputs

    def network(self, head: type[Head], n_grades: int) -> Network:
        architecture = self.architecture
        if self.is_pretrained:
            backbone: nn.Module = outside_backbone(architecture).eval()
            with torch.no_grad():
                width = backbone(torch.zeros(1, 3, *architecture.sides)).shape[1]
        else:
            backbone, width = own_backbone(architecture)
        network = ImageNetwork(backbone, width, 0, head, n_grades)
        network.crop, network.in_bfloat16 = architecture.crop, bool(architecture.bfloat16)
        return network

    def start(self, network: Network, array: np.ndarray, rows: np.ndarray) -> None:
        if not isinstance(network.backbone, UserBackbone):  # It may need contiguous input.
            network.to(memory_format=layout(self.device()))  # type: ignore[call-overload]

    def augmented(self, rows: Tensor) -> Tensor:
        return _augment(as_images(rows, self.architecture.contrast), self.architecture.augment)

    def views(self, rows: Tensor) -> Iterator[Tensor]:
        images = as_images(rows, self.architecture.contrast)
        yield images
        for number in range(1, N_VIEWS[self.architecture.augment]):
            yield _view(images, number)


def _view(images: Tensor, number: int) -> Tensor:
    """One of the square's eight symmetries: 0 is the identity and 1 the left-right mirror."""
    flipped = images.flip([axis for bit, axis in ((1, 3), (2, 2)) if number & bit])
    return flipped.transpose(2, 3) if number & 4 else flipped


def _augment(images: Tensor, kind: str) -> Tensor:
    """A random view of each image. Batches are shuffled, so each part can share its symmetry."""
    if kind == "none":
        return images
    parts = images.chunk(8)
    numbers = torch.randint(N_VIEWS[kind], (len(parts),)).tolist()
    images = torch.cat([_view(part, number) for part, number in zip(parts, numbers, strict=True)])
    if kind == "affine":
        angle, zoom = torch.rand(2, len(images), device=images.device)
        shift = torch.zeros_like(angle)
        return _moved(images, angle * 2 * math.pi, 0.9 + 0.2 * zoom, shift, shift)
    if kind == "jitter":
        angle, zoom, x, y, gain, light = 2 * torch.rand(6, len(images), device=images.device) - 1
        images = _moved(images, 0.12 * angle, 1 + 0.08 * zoom, 0.06 * x, 0.06 * y)
        gain, light = (each.view(-1, 1, 1, 1) for each in (1 + 0.2 * gain, 0.1 * light))
        return images.sub_(0.5).mul_(gain).add_(0.5 + light).clamp_(0, 1)
    return images


def _moved(images: Tensor, angle: Tensor, zoom: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Angles are in radians, and shifts in halves of the side."""
    cos, sin = zoom * angle.cos(), zoom * angle.sin()
    matrices = torch.stack([cos, -sin, x, sin, cos, y], dim=1).view(-1, 2, 3)
    grid = functional.affine_grid(matrices, list(images.shape), align_corners=False)
    # This is border padding, which MPS lacks in older versions of torch.
    edge = 1 - 1 / images.shape[-1]  # The centre of the outermost pixel.
    return functional.grid_sample(images, grid.clamp(-edge, edge), align_corners=False)
