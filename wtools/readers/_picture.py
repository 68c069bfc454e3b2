"""A decoded image, and the scale on which its samples become bytes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image

from wtools._arrays import as_array

Span = tuple[float, float]  # The samples that stand for black and for white.


@dataclass(frozen=True)
class Intensity:
    """One scale for all of a set's samples that are not bytes."""

    low: float
    high: float
    floats: bool = False  # Whether it was found on floats, and not on whole numbers.
    given: bool = False  # By the user, who may overrule a file's tags.

    @classmethod
    def of(cls, extents: Iterable["Intensity | None"], given: Any = None) -> "Intensity | None":
        """The scale of a set, from each image's `Picture.extent`, unless one is `given`."""
        if given is not None:
            span = as_array(given, float)
            if span.shape != (2,) or not -np.inf < span[0] < span[1] < np.inf:
                raise ValueError(
                    "intensity= (--intensity) takes the samples that stand for black and for "
                    f"white, the lower first, such as 0 and 4095; got {given!r}"
                )
            return cls(float(span[0]), float(span[1]), given=True)
        deep = [extent for extent in extents if extent]
        scale, highest = cls.by_depth(deep), max((each.high for each in deep), default=0)
        # Floats that overshoot 1, as resampling leaves them, would be black on a scale to 255.
        return (
            replace(scale, high=highest) if scale and scale.floats and 1 < highest < 16 else scale
        )

    @classmethod
    def by_depth(cls, extents: Iterable["Intensity | None"]) -> "Intensity | None":
        """The fewest bits that hold every sample, or else from the least to the greatest."""
        deep = [extent for extent in extents if extent]
        if not deep:
            return None
        low, high = min(each.low for each in deep), max(each.high for each in deep)
        floats = all(each.floats for each in deep)
        # Scanners store 10 or 12 bits in 16, and would come out black if divided by 65535.
        tops = (1, 255) if floats else (1, 255, 1023, 4095, 65535)
        if low >= 0 and high <= tops[-1]:
            low, high = 0, next(top for top in tops if high <= top)
        return cls(low, high, floats)

    def suits(self, extent: "Intensity") -> bool:
        """Floats from 0 to 1 and counts of a scanner are in different units."""
        if self.given:
            return True
        if self.high - self.low <= 1:
            return extent.high <= self.high + 1 and (extent.floats or not self.floats)
        return self.floats or not (extent.floats and extent.low >= 0 and extent.high <= 1)


@dataclass(frozen=True, eq=False)
class Picture:
    """Samples of shape (height, width), or (height, width, 3 or 4), as they were stored."""

    samples: np.ndarray
    tagged: Span | None = None  # What the file's own tags say.
    inverted: bool = False
    alpha: np.ndarray | None = None  # Of deep colour, as bytes. It has no part in the scale.
    former: "Picture | None" = None  # What models of format 1 to 3 see, if it differs.

    @classmethod
    def from_array(cls, image: Any) -> "Picture":
        samples = as_array(image)
        if samples.shape[2:] == (1,):
            samples = samples[..., 0]
        if samples.ndim < 2 or samples.shape[2:] not in ((), (3,), (4,)) or not samples.size:
            raise ValueError(
                "an image must have the shape (height, width) or (height, width, 3), "
                f"not {samples.shape}; move any channels to the last axis"
            )
        if samples.shape[2:] == (4,) and (scale := Intensity.of([cls(samples[..., 3]).extent()])):
            alpha = to_bytes(samples[..., 3], (0, scale.high))
            return cls(samples[..., :3], alpha=alpha, former=cls(samples))
        return cls(samples)

    def extent(self) -> Intensity | None:
        """The range that the samples need. None for bytes, which need no scale."""
        if self.tagged:
            return Intensity(*self.tagged)
        if self.samples.dtype == np.uint8:
            return None
        low, high = float(self.samples.min()), float(self.samples.max())
        if not np.isfinite([low, high]).all():
            raise ValueError("some pixels are NaN or infinite")
        return Intensity(low, high, self.samples.dtype.kind == "f")

    def shades(self, span: Span | None = None) -> Image.Image:
        """As 8-bit RGB or RGBA. With no `span`, a deep image is scaled by itself alone."""
        shades = self.samples
        if span is None and (own := Intensity.by_depth([self.extent()])):
            span = self.tagged or (own.low, own.high)
        if span is not None:
            shades = to_bytes(shades, span)
        if self.alpha is not None:
            shades = np.dstack([shades, self.alpha])
        image = Image.fromarray(255 - shades if self.inverted else shades)
        return image.convert("RGB") if image.mode == "L" else image


def to_bytes(samples: np.ndarray, span: Span) -> np.ndarray:
    """Scale `span` to 0..255, and clip what lies beyond it."""
    low, high = span
    scaled = (samples.astype(np.float32) - low) * (255 / (high - low or 1))
    return np.rint(scaled).clip(0, 255).astype(np.uint8)


def on_black(image: Image.Image) -> Image.Image:
    """An image as RGB, with black behind whatever is transparent."""
    if image.mode == "RGB":
        return image
    flat = Image.new("RGB", image.size)
    flat.paste(image, mask=image)
    return flat
