"""Decoding an image, DICOM too, and the scale on which its samples become bytes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from wtools._arrays import as_array

MAX_PIXELS = 80_000_000
# Naming the formats keeps Pillow from handing PostScript to an interpreter.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
_MAY_BE_EMPTY = (
    "RescaleSlope",
    "RescaleIntercept",
    "WindowCenter",
    "WindowWidth",
    "VOILUTFunction",
)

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
        if scale and scale.floats and 1 < highest < 16:
            return replace(scale, high=highest)
        return scale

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


class UnreadableImage(ValueError):
    """A file that cannot be decoded, or is too large to decode."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)
        self.path, self.reason = path, reason

    def __str__(self) -> str:
        return f"cannot read the image {self.path}: {self.reason}"


def open_picture(path: Path, *, at_least: int | None = None, by_tags: bool = True) -> Picture:
    """Decode a file, upright. A JPEG may be reduced to `at_least` a side."""
    with path.open("rb") as file:
        try:
            if is_dicom(path):
                picture = _read_dicom(path, by_tags=by_tags)
            else:
                with Image.open(file, formats=_FORMATS) as stored:
                    _check_pixels(*stored.size)
                    if at_least:
                        stored.draft(None, (at_least, at_least))
                    picture = _decoded(path, stored)
            picture.extent()  # It refuses NaN.
            return picture
        except UnidentifiedImageError as error:
            raise UnreadableImage(path, "it is empty, or not in a known image format") from error
        except Image.DecompressionBombError as error:
            raise UnreadableImage(path, f"it has over {MAX_PIXELS:,} pixels; reduce it") from error
        except (MemoryError, ImportError):  # No fault of the file's.
            raise
        except Exception as error:  # Each decoder fails on a damaged file in a way of its own.
            raise UnreadableImage(path, " ".join(str(error).split())) from error


def picture_of(image: Image.Image) -> Picture:
    if image.mode.startswith(("I", "F")):
        # Pillow would clip deep samples at 255, and not invert a TIFF in which 0 is white.
        tags = getattr(image, "tag_v2", {})
        inverted = tags.get(ExifTags.Base.PhotometricInterpretation) == 0
        return Picture(np.asarray(image), inverted=inverted)
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode == "L" else "RGB"
    return Picture(np.asarray(image if image.mode == mode else image.convert(mode)))


def _decoded(path: Path, image: Image.Image) -> Picture:
    deep = _deep_colour(path, image)
    # Pillow turns a TIFF upright as it loads it, and then drops the tag.
    turned_by = _orientation(image) if image.format == "TIFF" else 1
    image.load()
    picture, orientation = picture_of(image), _orientation(image)
    picture = replace(picture, samples=_upright(picture.samples, orientation))
    if deep is None:
        return picture
    deep = _upright(_upright(deep, turned_by), orientation)
    return replace(Picture.from_array(deep), former=picture)


def _deep_colour(path: Path, header: Any) -> np.ndarray | None:
    """The samples of 16-bit colour, of which Pillow decodes only the top 8 bits; else None.

    `header` is opened by Pillow, and not yet loaded.
    """
    if header.mode not in ("RGB", "RGBA"):
        return None
    if header.format == "PPM" and header.tile[0][3][-1] == 65535:  # Pillow scales other depths.
        codec, _, start, _ = header.tile[0]
        body = path.read_bytes()[start:]
        samples = np.frombuffer(body, ">u2") if codec == "ppm" else np.array(body.split(), "u2")
        return samples[: header.height * header.width * 3].reshape(header.height, header.width, 3)
    if header.format == "PNG" and ";16" in header.tile[0][3]:
        from imagecodecs import png_decode

        samples = png_decode(path.read_bytes())
        return samples[..., [0, 0, 0, 1]] if samples.shape[2] == 2 else samples
    if header.format == "TIFF" and 16 in header.tag_v2[ExifTags.Base.BitsPerSample]:
        from imagecodecs import tiff_decode

        samples = tiff_decode(path.read_bytes())
        if header.tag_v2.get(ExifTags.Base.PlanarConfiguration) == 2:
            samples = np.moveaxis(samples, 0, -1)
        # Colours that are multiplied by their alpha are on black already.
        is_flat = header.tag_v2.get(ExifTags.Base.ExtraSamples) == (1,)
        return samples[..., : 3 if is_flat else len(header.mode)]
    return None


def _orientation(image: Image.Image) -> int:
    try:
        return image.getexif().get(ExifTags.Base.Orientation, 1)
    except SyntaxError:  # A block that is not EXIF at all, which viewers ignore too.
        return 1


def _upright(samples: np.ndarray, orientation: int) -> np.ndarray:
    """EXIF's eight orientations: a transposition or none, and then a flip of each axis or none."""
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        samples = samples[::-1]
    return samples[:, ::-1] if orientation in (2, 3, 6, 7) else samples


def _check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ValueError(f"{width} x {height} is over {MAX_PIXELS:,} pixels; reduce it")


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def _read_dicom(path: Path, *, by_tags: bool) -> Picture:
    """On the scale that its own tags give (DICOM PS3.3, C.11).

    Without `by_tags`, the samples come with no scale, as models of format 1 take them.
    """
    try:
        import pydicom
        from pydicom import pixels
    except ImportError as error:
        raise ImportError("DICOM needs pydicom: pip install pydicom") from error
    scan = pydicom.dcmread(path, defer_size="1 MB")
    _check_pixels(scan.Columns, scan.Rows)
    if (frames := int(scan.get("NumberOfFrames") or 1)) > 1:
        raise ValueError(f"it has {frames} frames; export the one that was graded")
    _drop_unusable_tags(scan)
    values, colours = scan.pixel_array, scan.PhotometricInterpretation
    inverted = colours == "MONOCHROME1"
    if colours == "PALETTE COLOR":
        values = pixels.apply_color_lut(values, scan)
        return Picture(values, (0, np.iinfo(values.dtype).max) if by_tags else None)
    if values.ndim == 2:
        values = pixels.apply_modality_lut(values, scan)
    if not by_tags:
        values = pixels.apply_voi_lut(values, scan) if values.ndim == 2 else values
        return Picture(values, inverted=inverted)
    if values.ndim == 2 and scan.get("VOILUTSequence"):
        span = 0, 2 ** scan.VOILUTSequence[0].LUTDescriptor[2] - 1
        values = pixels.apply_voi(np.rint(values).astype(np.int64), scan)
        return Picture(to_bytes(values, span), inverted=inverted)
    if values.ndim == 2 and "WindowWidth" in scan:
        # pydicom maps a window onto the stored range, so it is shown the tags of an 8-bit image.
        window = scan[0x00281050:0x00281057]
        for name in ("RescaleSlope", "RescaleIntercept"):
            window.pop(name, None)
        window.BitsStored, window.PixelRepresentation = 8, 0
        window.PhotometricInterpretation = colours
        return Picture(to_bytes(pixels.apply_windowing(values, window), (0, 255)), None, inverted)
    tagged = _stored_span(scan)
    if tagged == (0, 255):
        return Picture(to_bytes(values, (0, 255)), inverted=inverted)
    picture = Picture(values, tagged, inverted)
    if tagged and tagged[1] - tagged[0] == 65535:
        # As in a PNG, 16 bits say how samples are stored, and not how many of them are used.
        whole = values.astype(np.int32 if tagged[0] else np.uint16)
        return Picture(whole, inverted=inverted, former=picture)
    return picture


def _drop_unusable_tags(scan: Any) -> None:
    """A tag may be present and empty, which means that its value is not known."""
    for name in _MAY_BE_EMPTY:
        if name in scan and scan[name].is_empty:
            del scan[name]
    if "RescaleSlope" in scan or "RescaleIntercept" in scan:
        scan.RescaleSlope = scan.get("RescaleSlope") or 1
        scan.RescaleIntercept = scan.get("RescaleIntercept", 0)
    if "WindowCenter" not in scan or not np.ravel(scan.get("WindowWidth", 0))[0]:
        scan.pop("WindowCenter", None)
        scan.pop("WindowWidth", None)


def _stored_span(scan: Any) -> Span | None:
    """What the lowest and highest samples that could be stored become. Floats have no such."""
    if scan.get("ModalityLUTSequence"):
        return 0, 2 ** scan.ModalityLUTSequence[0].LUTDescriptor[2] - 1
    if "PixelData" not in scan:
        return None
    ends = np.array([0, 2**scan.BitsStored - 1])
    if scan.PixelRepresentation:
        ends -= 2 ** (scan.BitsStored - 1)
    if scan.SamplesPerPixel == 1:
        ends = ends * float(scan.get("RescaleSlope", 1)) + float(scan.get("RescaleIntercept", 0))
    return float(ends.min()), float(ends.max())
