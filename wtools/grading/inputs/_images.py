"""What pixels and frozen features share: their presets, and how images become squares."""

import dataclasses
import importlib.util
import timeit
from collections.abc import Iterator, Mapping
from itertools import compress, islice
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch import Tensor, nn

from wtools._archive import key_of
from wtools._arrays import as_array
from wtools._cache import cached_array
from wtools._messages import some, warn, warn_unused
from wtools.grading._backbones import Backbone, Pretrained, library_version, outside_backbone
from wtools.grading._former import FirstPreparation, restored_preparation
from wtools.grading._network import (
    OWN_BACKBONES,
    choose_device,
    has_native_bfloat16,
    layout,
    precision,
)
from wtools.grading.inputs._base import Inputs, Part, head_settings, options_for, table_options
from wtools.readers import (
    LARGEST_THUMBNAIL,
    GradedFeatures,
    GradedImages,
    Picture,
    Source,
    image_files,
    named_as_masks,
    open_picture,
    picture_of,
    read_graded_images,
)

PRETRAINED, LIGHT = "facebook/dinov2-small", "microsoft/resnet-18"
IMAGES_AT_ONCE = 256
ENOUGH_TO_FINE_TUNE = 2000
TIMED_IMAGES = 8
BLACK = 0.06  # Darker pixels lie outside the camera's field.


class Images(Inputs[GradedImages]):
    """Images, scaled, cropped and resized as those of training were. Its arrays are their bytes."""

    takes, called = GradedImages, "images"

    @staticmethod
    def preset(name: str, data: GradedImages, changes: Mapping[str, Any]) -> dict[str, Any]:
        if name == "table":
            raise ValueError(f'The preset "table" is for tables, and {data.name} holds images.')
        if name == "auto":
            name = _default_preset(data, changes)
        presets, backbone = _presets(data), changes.get("backbone")
        settings = presets[name]
        # A learning rate that suits a linear head is far too high for fine-tuning.
        if name in ("laptop", "finetune") and changes.get("frozen"):
            name, settings = "frozen", presets["frozen"] | {"backbone": settings["backbone"]}
        elif name == "frozen" and not changes.get("frozen", True):
            name, settings = "finetune", presets["finetune"]
        if backbone in OWN_BACKBONES:
            settings["bfloat16"] = False
        elif isinstance(backbone, nn.Module):
            settings["contrast"] = "none"
            if (side := _side(data)) <= LARGEST_THUMBNAIL:
                settings["size"] = max(8, side)
            if name == "finetune":  # It may or may not be pretrained, so try a rate for each.
                settings["learning_rate"] = 1e-4, 1e-3
        if changes.get("frozen", name == "frozen"):
            is_augmented = changes.get("augment", "none") != "none"
            warn_unused("Training on frozen features", augment=is_augmented)
        return settings

    @staticmethod
    def advice(data: GradedImages, device: str | None) -> str:
        if len(data) < ENOUGH_TO_FINE_TUNE or _default_preset(data, {}) != "frozen":
            return ""
        if choose_device(device, here=False).type != "cpu":
            return ""
        laptop = _presets(data)["laptop"]
        n_images = len(data) if data.split is None else np.sum(data.split != "test")
        minutes = n_images * laptop["epochs"] * _seconds_an_image(laptop["size"]) / 60
        return (
            f"With {len(data):,} images, fine-tuning a network may grade much better than frozen "
            f'features do. Try --preset laptop (preset="laptop"): about {minutes:.0f} minutes a '
            "run on this CPU, or less with --crop."
        )

    @property
    def is_pretrained(self) -> bool:
        return self.architecture.backbone not in OWN_BACKBONES

    def load_backbone(self) -> Backbone:
        with torch.random.fork_rng(devices=[]):
            return outside_backbone(self.architecture)

    def with_backbone(self, backbone: Backbone) -> Self:
        """A copy that has noted the backbone's weights, and the precision that it gets here."""
        inputs = self.with_settings(backbone_digest=backbone.digest())
        if isinstance(backbone, Pretrained):
            inputs = inputs.with_settings(versions={"transformers": library_version()})
        is_rounded = takes_bfloat16(backbone, self.device(here=False))
        bfloat16 = bool(self.architecture.bfloat16 and is_rounded)
        architecture = dataclasses.replace(self.architecture, bfloat16=bfloat16)
        return dataclasses.replace(inputs, architecture=architecture)

    def prepare(self, data: GradedImages) -> Self:
        """Nothing is left for `fit`: the reader chose one scale for the whole set."""
        return self.with_settings(preparation=data._preparation.stored())

    def transform(self, data: GradedImages) -> np.ndarray:
        size, preparation = self.architecture.size, restored_preparation(self.settings)
        if preparation == data._preparation:
            return data.pixels(size)
        key = key_of(data._content, preparation.stored(), size)
        return cached_array(key, (len(data), size, size, 3), lambda: self._squares(data)[1])

    def parts(self, cases: Any, options: dict[str, Any], *, every_row: bool) -> Iterator[Part]:
        warn_unused("A grader of images", **dict.fromkeys(table_options(options), True))
        names, squares = self._squares(cases)
        if not names:
            raise ValueError("There are no images to grade.")
        # Being strict, it runs `squares` to its end, where that gives its warnings.
        named = zip(names, squares, strict=True)
        while part := list(islice(named, IMAGES_AT_ONCE)):
            pixels = np.stack([square for _, square in part])
            yield [name for name, _ in part], pixels, np.ones(len(part), bool)

    def read_graded(
        self, table: Path, folder: Path | None, options: dict[str, Any]
    ) -> GradedImages:
        options = options_for(read_graded_images, options) | {"kind": self.settings["kind"]}
        return read_graded_images(table, folder, **options)

    def _squares(self, images: Any) -> tuple[list[str], Iterator[np.ndarray]]:
        """Each image's name, and its square. They are made as they are needed, and never stored."""
        size, preparation = self.architecture.size, restored_preparation(self.settings)
        if isinstance(images, GradedImages):
            # A set's own scale counts if the model has none, or if the user chose it.
            if (own := images._intensity) and (own.given or not preparation.intensity):
                preparation = dataclasses.replace(preparation, intensity=own)
            return images.names.tolist(), images._squares(preparation, size)
        sources = _sources(images)
        names = [str(each if isinstance(each, Path) else row) for row, each in enumerate(sources)]
        if isinstance(preparation, FirstPreparation):
            preparation = preparation.scaled_to(sources)
        return names, preparation.squares(sources, names, size)


def as_images(pixels: Tensor, contrast: str) -> Tensor:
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


def takes_bfloat16(backbone: Backbone, device: torch.device) -> bool:
    """Never for a user's module, whose features may not tolerate the lower precision."""
    return isinstance(backbone, Pretrained) and has_native_bfloat16(device)


def _sources(images: Any) -> list[Source]:
    """The images that a model is asked to grade, in whatever form they come."""
    if isinstance(images, GradedFeatures | pd.DataFrame):
        raise ValueError("This model grades images, and was given a table.")
    if isinstance(images, str | PathLike) and (folder := Path(images).expanduser()).is_dir():
        images = image_files(folder)
        names = [path.relative_to(folder).as_posix() for path in images]
        is_mask = named_as_masks(names)
        if masks := list(compress(names, is_mask)):
            images = list(compress(images, np.logical_not(is_mask)))
            warn(
                f"{len(masks)} of {len(names)} files are named as masks ({some(masks)}), and are "
                "left out; to grade them, give a list of files"
            )
    elif isinstance(images, str | PathLike | Image.Image):
        images = [images]
    elif hasattr(images, "shape"):
        images = as_array(images)
        # No image is 1, 3 or 4 pixels wide, so such a last axis holds one image's channels.
        if images.ndim == 2 or (images.ndim == 3 and images.shape[-1] in (1, 3, 4)):
            images = images[:, 0] if images.dtype.kind in "OU" else [images]
    return [_source(each) for each in images]


def _source(image: Any) -> Source:
    if not isinstance(image, str | PathLike):
        return picture_of(image) if isinstance(image, Image.Image) else Picture.from_array(image)
    path = Path(image).expanduser()
    if {".csv", ".tsv", ".xlsx"} & set(map(str.lower, path.suffixes[-2:])):
        raise ValueError(f"This model grades images: give their folder, not {path}")
    return path


def _presets(data: GradedImages) -> dict[str, dict[str, Any]]:
    fundus = data.kind == "fundus"
    small = {
        "size": max(8, min(_side(data), LARGEST_THUMBNAIL)),
        "contrast": "both" if fundus else "none",
        "augment": "turns" if fundus else "mirror",
    }
    pretrained = {"backbone": PRETRAINED, "size": 448 if fundus else 224}
    return {
        "quick": dict(small, epochs=10),
        "small": dict(small, epochs=30, members=5),
        "frozen": dict(
            pretrained | head_settings(len(data), 60, (0.004, 0.02, 0.1, 0.5)),
            frozen=True,
            augment="none",
            learning_rate=(0.1, 0.3),
            tune_by="qwk",
            members=5,
        ),
        "laptop": {
            "backbone": LIGHT,
            "bfloat16": True,
            "size": 224,
            "augment": "affine" if fundus else "jitter",
            "epochs": 8,
            "batch_size": 32,
            "learning_rate": 8e-4,
            "weight_decay": 0.0,
        },
        "finetune": dict(
            pretrained,
            augment="affine" if fundus else "mirror",
            batch_size=16,
            learning_rate=3e-5,
            early_stopping=True,
        ),
        "paper": {
            "backbone": "resnet" if fundus else "alexnet",
            "size": 256,
            "contrast": "local" if fundus else "none",
            "augment": "affine" if fundus else "mirror",
            "epochs": 100,
            "batch_size": 128,
            "learning_rate": 1e-3,
            "schedule": "plateau",
            "early_stopping": True,
        },
    }


def _default_preset(data: GradedImages, changes: Mapping[str, Any]) -> str:
    if changes.get("backbone") in OWN_BACKBONES:
        return "small" if changes["backbone"] == "small" else "paper"
    if "backbone" in changes or changes.get("frozen"):
        return "frozen"
    if changes.get("size", _side(data)) <= LARGEST_THUMBNAIL:
        return "small"
    if importlib.util.find_spec("transformers") is None:
        warn(
            "Training small networks on thumbnails. For a pretrained backbone, which suits these "
            "images better, run: pip install transformers"
        )
        return "small"
    return "frozen"


def _side(data: GradedImages) -> int:
    """The longest side among the first few images."""
    if not len(data):
        raise ValueError(f"{data.name} has no images.")
    shapes = (open_picture(file.path).samples.shape[:2] for file in data._images[:3])
    return data.native_size or max(map(max, shapes))


def _seconds_an_image(size: int) -> float:
    """Time a training step of ResNet-18, with random weights to avoid a download."""
    from transformers import ResNetConfig, ResNetModel

    cpu = torch.device("cpu")
    config = ResNetConfig(layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512])
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        network: nn.Module = ResNetModel(config)
        network.to(memory_format=layout(cpu))  # type: ignore[call-overload]
        images = torch.randn(TIMED_IMAGES, 3, size, size).contiguous(memory_format=layout(cpu))

        def step() -> None:
            with precision(cpu, has_native_bfloat16(cpu)):
                maps = network(images).last_hidden_state
            maps.backward(torch.ones_like(maps))

        return min(timeit.repeat(step, number=1, repeat=3)) / TIMED_IMAGES
