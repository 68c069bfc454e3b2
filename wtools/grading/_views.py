"""What a network sees of an image: contrast normalisation and augmentation, on any device."""

import math

import torch
from torch import Tensor
from torch.nn import functional

N_VIEWS = {"none": 1, "mirror": 2, "jitter": 2, "turns": 8, "affine": 8}
BLACK = 0.06  # Darker pixels lie outside the camera's field.


def prepare(pixels: Tensor, contrast: str) -> Tensor:
    """Bytes of shape (n, size, size, 3) as channels-first images with values from 0 to 1."""
    images = pixels.permute(0, 3, 1, 2) / 255
    if contrast == "none":
        return images
    local = _local_contrast(images)
    return local if contrast == "local" else torch.cat([images, local], dim=1)


def _local_contrast(images: Tensor) -> Tensor:
    """Each pixel's difference from the mean colour near it, amplified, about mid-grey."""
    size = images.shape[-1]
    places = torch.arange(size, device=images.device)
    blur = torch.exp(-0.5 * ((places[:, None] - places) / max(1, size / 30)) ** 2)
    blur = torch.where(blur > 1e-6, blur, 0)  # Denormal numbers slow a CPU many times over.
    # Averaging over the field alone avoids a bright ring at its edge.
    field = (images.amax(dim=1, keepdim=True) > BLACK).to(images.dtype)
    mean = (blur @ (images * field) @ blur) / (blur @ field @ blur).clamp(min=1e-3)
    return (0.5 + 4 * field * (images - mean)).clamp(0, 1)


def centre(images: Tensor, crop: tuple[int, int] | None) -> Tensor:
    if crop is None:
        return images
    top, left = ((whole - part) // 2 for whole, part in zip(images.shape[2:], crop, strict=True))
    return images[..., top : top + crop[0], left : left + crop[1]]


def centred(images: Tensor, crop: tuple[int, int] | None) -> Tensor:
    """What every backbone takes: the `crop`, with values about 0."""
    return 4 * (centre(images, crop) - 0.5)


def view(images: Tensor, number: int) -> Tensor:
    """One of the square's eight symmetries: 0 is the identity and 1 the left-right mirror."""
    flipped = images.flip([axis for bit, axis in ((1, 3), (2, 2)) if number & bit])
    return flipped.transpose(2, 3) if number & 4 else flipped


def augment(images: Tensor, kind: str) -> Tensor:
    """A random view of each image. Batches are shuffled, so each part can share its symmetry."""
    if kind == "none":
        return images
    parts = images.chunk(8)
    numbers = torch.randint(N_VIEWS[kind], (len(parts),)).tolist()
    images = torch.cat([view(part, number) for part, number in zip(parts, numbers, strict=True)])
    if kind == "affine":
        angle, zoom = torch.rand(2, len(images), device=images.device)
        return _moved(images, angle * 2 * math.pi, 0.9 + 0.2 * zoom, 0 * angle, 0 * angle)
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
    return _sample_within(images, grid)


def _sample_within(images: Tensor, grid: Tensor) -> Tensor:
    """`grid_sample` with border padding, which MPS lacks in older versions of torch."""
    edge = 1 - 1 / images.shape[-1]  # The centre of the outermost pixel.
    return functional.grid_sample(images, grid.clamp(-edge, edge), align_corners=False)
