"""The inputs of a data set as a network takes them: pixels, frozen features or encoded columns."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from wtools._archive import key_of
from wtools._cache import cached_array
from wtools.grading._encoding import Encoding
from wtools.grading._features import Features, takes_bfloat16
from wtools.grading._loop import Feed, choose_device
from wtools.grading._networks import outside_backbone
from wtools.grading._new_images import prepared
from wtools.grading._new_rows import columns_as_trained
from wtools.grading._recipe import OWN_BACKBONES, Recipe
from wtools.readers import GradedFeatures, GradedImages, Preparation

Graded = GradedImages | GradedFeatures


def device_for(recipe: Recipe, device: str | None, *, here: bool = True) -> torch.device:
    """A table's networks are too small to gain from a GPU, so they get one only if asked."""
    return choose_device(device or ("cpu" if recipe.backbone == "none" else None), here=here)


@dataclass(frozen=True)
class Setup:
    """What all runs on one data set share. With images, it is cheap to send to a worker."""

    data: Graded
    recipe: Recipe
    backbone_digest: str | None = None
    features: Path | None = None
    probe: np.ndarray | None = None  # Of a frozen backbone.
    preparation: Preparation | None = None  # Of the training images, if these are others.
    weights: np.ndarray | None = None  # Of each row, above 0.

    @classmethod
    def prepare(
        cls,
        data: Graded,
        recipe: Recipe,
        device: str | None,
        progress: bool,
        preparation: Preparation | None = None,
    ) -> "Setup":
        """Fill the caches, once, before any run needs them."""
        setup = cls(data, recipe, preparation=preparation)
        if isinstance(data, GradedFeatures):
            return setup
        with torch.random.fork_rng(devices=[]):
            backbone = None if recipe.backbone in OWN_BACKBONES else outside_backbone(recipe)
        pixels = setup._pixels(data)
        if backbone is None:
            return setup
        is_rounded = takes_bfloat16(backbone, choose_device(device, here=False))
        recipe = dataclasses.replace(recipe, bfloat16=bool(recipe.bfloat16 and is_rounded))
        setup = dataclasses.replace(setup, recipe=recipe, backbone_digest=backbone.digest())
        if not recipe.frozen:
            return setup
        probe = backbone.probe(recipe.size)
        options: dict[str, Any] = {"bfloat16": recipe.bfloat16, "crop": recipe.crop}
        features = Features(backbone, recipe.contrast, choose_device(device), **options)
        return dataclasses.replace(setup, features=features.table(pixels, progress), probe=probe)

    @property
    def row_weights(self) -> np.ndarray:
        """Each row's weight. Their mean is 1."""
        if self.weights is None:
            return np.ones(len(self.data))
        return self.weights / self.weights.mean()

    def learn(self, rows: np.ndarray) -> Any:
        """How inputs are prepared by a model that trains on `rows`, as the model stores it."""
        if isinstance(self.data, GradedImages):
            return self.data._preparation.stored()
        encoding = Encoding.fit(
            self.data.features.iloc[rows],
            self.data.has_headings,
            patients=None if self.data.patients is None else self.data.patients[rows],
            weights=None if self.weights is None else self.weights[rows],
            clips=bool(self.recipe.hidden),
        )
        return vars(encoding)

    def feed(self, device: str | None, learned: Any) -> Feed:
        if isinstance(self.data, GradedFeatures):
            encoding = Encoding(**learned)
            array = encoding.inputs(columns_as_trained(self.data, encoding))
        elif self.features is None:
            array = self._pixels(self.data)
        else:
            array = np.load(self.features, mmap_mode="r")
        return Feed(array, self.recipe, device_for(self.recipe, device))

    def width(self) -> int:
        """About how many features a row has, if the inputs are features."""
        if isinstance(self.data, GradedFeatures):
            return self.data.features.shape[1]
        return 0 if self.features is None else np.load(self.features, mmap_mode="r").shape[1]

    def _pixels(self, images: GradedImages) -> np.ndarray:
        size, preparation = self.recipe.size, self.preparation
        if preparation is None or preparation == images._preparation:
            return images.pixels(size)
        return cached_array(
            key_of(images._content, preparation.stored(), size),
            (len(images), size, size, 3),
            lambda: prepared(images, preparation, size)[1],
        )
