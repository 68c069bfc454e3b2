"""The images that a model is asked to grade, in whatever form they come."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from wtools._arrays import as_array
from wtools._messages import some
from wtools.grading._stored_preparations import FirstPreparation
from wtools.readers import (
    GradedFeatures,
    GradedImages,
    Picture,
    Preparation,
    Source,
    image_files,
    named_as_masks,
    picture_of,
)


def prepared(
    images: Any, preparation: Preparation, size: int
) -> tuple[list[str], Iterator[np.ndarray]]:
    """Each image's name, and its square. They are made as they are needed, and never stored."""
    if isinstance(images, GradedFeatures | pd.DataFrame):
        raise ValueError("This model grades images, and was given a table.")
    if isinstance(images, GradedImages):
        names = images.names.tolist()
        # A set's own scale counts if the model has none, or if the user chose it.
        if (own := images._intensity) and (own.given or not preparation.intensity):
            preparation = replace(preparation, intensity=own)
        squares = images._squares(preparation, size)
    else:
        sources = _sources(images)
        names = [str(each if isinstance(each, Path) else row) for row, each in enumerate(sources)]
        if isinstance(preparation, FirstPreparation):
            preparation = preparation.scaled_to(sources)
        squares = preparation.squares(sources, names, size)
    if not names:
        raise ValueError("There are no images to grade.")
    return names, squares


def _sources(images: Any) -> list[Source]:
    if isinstance(images, str | PathLike) and (folder := Path(images).expanduser()).is_dir():
        images = image_files(folder)
        names = [path.relative_to(folder).as_posix() for path in images]
        is_mask = named_as_masks(names)
        if masks := list(compress(names, is_mask)):
            images = list(compress(images, np.logical_not(is_mask)))
            warnings.warn(
                f"{len(masks)} of {len(names)} files are named as masks ({some(masks)}), and are "
                "left out; to grade them, give a list of files",
                stacklevel=8,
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
    if isinstance(image, str | PathLike):
        return Path(image).expanduser()
    return picture_of(image) if isinstance(image, Image.Image) else Picture.from_array(image)
