"""From a file or an array to a network's square input, alike for training and prediction."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from joblib import cpu_count
from PIL import Image

from wtools._messages import some, tqdm, warn
from wtools.readers._images import Intensity, Picture, Span, UnreadableImage, on_black, open_picture

KINDS = ("fundus", "ultrasound", "plain")
LARGEST_THUMBNAIL = 64
MAX_SIZE = 4096

Source = Path | Picture
Result = TypeVar("Result")


@dataclass(frozen=True)
class Preparation:
    """Scale the samples, crop or make grey as the kind asks, and resize. A model stores it."""

    kind: str = "plain"
    intensity: Intensity | None = None

    def squares(
        self, sources: Sequence[Source], names: Sequence[str], size: int
    ) -> Iterator[np.ndarray]:
        """Each image as uint8 of shape (size, size, 3). One warning follows for each doubt."""
        doubts = defaultdict(list)

        def square(row: int) -> tuple[np.ndarray, str]:
            try:
                image, doubt = self.image(sources[row], size)
            except UnreadableImage:
                raise
            except ValueError as error:
                raise ValueError(f"the image {names[row]}: {error}") from None
            return _to_square(image, size), doubt

        done = map_images(square, range(len(sources)), f"Resizing to {size} px")
        for count, (name, (pixels, doubt)) in enumerate(zip(names, done, strict=True), 1):
            if doubt:
                doubts[doubt].append(name)
            if count == len(names):  # A caller that has its last image need not come back.
                for doubt, which in doubts.items():
                    warn(f"{len(which)} of {count} images ({some(which)}) {doubt}")
            yield pixels

    def stored(self) -> dict[str, Any]:
        return asdict(self) | {"full_depth": True}  # Which earlier models lack.

    def image(self, source: Source, size: int) -> tuple[Image.Image, str]:
        """Ready to be resized, with any doubt about it."""
        picture = open_picture(source) if isinstance(source, Path) else source
        span, doubt = self._span(picture)
        image = on_black(picture.shades(span))
        return image if self.keeps(*image.size) else self.as_kind(image), doubt

    def as_kind(self, image: Image.Image) -> Image.Image:
        if self.kind == "fundus":
            return _crop_fundus(image)
        # A tint tells which scanner was used, and nothing of the lesion.
        return image.convert("L") if self.kind == "ultrasound" else image

    def fills_16_bits(self, picture: Picture) -> bool:
        return bool(picture.samples.max() >= 2**12)

    def keeps(self, width: int, height: int) -> bool:
        """Whether the kind changes nothing. A square thumbnail has been cropped already."""
        is_thumbnail = width == height <= LARGEST_THUMBNAIL
        return self.kind == "plain" or (self.kind == "fundus" and is_thumbnail)

    def _span(self, picture: Picture) -> tuple[Span | None, str]:
        extent, scale = picture.extent(), self.intensity
        if extent is None or (picture.tagged and not (scale and scale.given)):
            return picture.tagged, ""
        if scale and scale.suits(extent):
            beyond = not scale.given and (extent.low < scale.low or extent.high > scale.high)
            doubt = (
                f"have samples beyond {scale.low:g} to {scale.high:g}, the scale of the training "
                "images, and were clipped to it; if they come from another kind of device, read "
                "them as a set with its own intensity="
            )
            return (scale.low, scale.high), doubt if beyond else ""
        # With no scale to follow, the type of the samples decides.
        way_out = "convert such images to 8 bits, or read them as a set with intensity="
        if picture.samples.dtype.str[1:] == "u2" and self.fills_16_bits(picture):
            return (0, 65535), (
                "have 16 bits, unlike the training images, and were read from 0 to 65535; "
                f"if they use fewer bits, {way_out}"
            )
        if extent.low < 0 or extent.high > 255:
            raise ValueError(
                f"its samples run from {extent.low:g} to {extent.high:g}, and the training "
                f"images give no scale for such; {way_out}"
            )
        return (0, 1 if picture.samples.dtype.kind in "fb" and extent.high < 2 else 255), ""


def map_images(work: Callable[[Any], Result], items: Sequence[Any], doing: str) -> Iterator[Result]:
    """`work` on each item in order, on a few threads, with only a few results held at a time."""
    with (
        ThreadPoolExecutor(min(8, cpu_count())) as pool,
        tqdm(total=len(items), desc=doing, unit="image", delay=5, leave=False) as bar,
    ):
        for start in range(0, len(items), 64):
            for result in pool.map(work, items[start : start + 64]):
                bar.update()
                yield result


def _crop_fundus(image: Image.Image) -> Image.Image:
    """Cut away the dark frame round the retina. An image with no lit disc is left whole."""
    brightness = np.asarray(image.convert("L"))
    sample = brightness[:: 1 + len(brightness) // 128, :: 1 + len(brightness) // 128]
    frame, retina = np.percentile(sample, [2, 90])
    lit = brightness > int(frame + 0.15 * (retina - frame))
    # A row has to cross some of the disc, so that a stamp in the frame does not count.
    rows, columns = (np.flatnonzero(lit.mean(axis) > 0.05) for axis in (1, 0))
    if frame > 40 or len(rows) < image.height / 4 or len(columns) < image.width / 4:
        return image
    return image.crop((int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1))


def _to_square(image: Image.Image, size: int) -> np.ndarray:
    """Resize so that the longer side is `size`, and centre on a black square."""
    width, height = (max(1, round(side * size / max(image.size))) for side in image.size)
    square = Image.new("RGB", (size, size))
    resized = image.resize((width, height), Image.Resampling.BICUBIC)
    square.paste(resized, ((size - width) // 2, (size - height) // 2))
    return np.asarray(square)
