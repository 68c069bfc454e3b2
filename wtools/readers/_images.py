"""Finding image files, and decoding one."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from joblib import cpu_count
from PIL import ExifTags, Image, UnidentifiedImageError

from wtools._files import OUTPUT_MARK
from wtools._messages import some, tqdm
from wtools.readers._deep_colour import deep_colour
from wtools.readers._dicom import is_dicom, read_dicom
from wtools.readers._picture import Picture

MAX_PIXELS = 80_000_000
MAX_SIZE = 4096
IMAGE_SUFFIXES = frozenset(
    {".bmp", ".dcm", ".dicom", ".gif", ".jfif", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm"}
    | {".ppm", ".tif", ".tiff", ".webp"}
)
_NO_IMAGES = frozenset(
    {".csv", ".db", ".docx", ".html", ".ini", ".ipynb", ".json", ".log", ".md", ".npz", ".py"}
    | {".private", ".tex", ".tsv", ".txt", ".xls", ".xlsm", ".xlsx", ".xml", ".yaml", ".yml"}
)
_INDEXES = ("DICOMDIR", "LICENSE", "README")
# Naming the formats keeps Pillow from handing PostScript to an interpreter.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP")

Result = TypeVar("Result")


class UnreadableImage(ValueError):
    """A file that cannot be decoded, or is too large to decode."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)
        self.path, self.reason = path, reason

    def __str__(self) -> str:
        return f"cannot read the image {self.path}: {self.reason}"


def visible_files(folder: Path) -> list[Path]:
    """The files at any depth of `folder`, sorted, without what systems and editors hide there."""
    if not folder.is_dir():
        raise FileNotFoundError(f"there is no folder {folder}")
    files: list[Path] = []
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:  # A link that leads back.
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith((".", "__MACOSX"))
            and not Path(parent, name, OUTPUT_MARK).exists()
        )
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(files)


def image_files(folder: Path) -> list[Path]:
    """Those of `visible_files` that are images. A warning names any other that could be one."""
    files = {path: is_image(path) for path in visible_files(folder)}
    if remark := passed_over([path for path in files if not files[path]], folder):
        warnings.warn(remark, stacklevel=3)
    return [path for path in files if files[path]]


def is_image(path: Path) -> bool:
    """By its extension or, since scanners often give none, by the mark of DICOM."""
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return True
    return path.name != "DICOMDIR" and path.is_file() and is_dicom(path)


def passed_over(unread: list[Path], folder: Path) -> str:
    """Names any but the tables, notes and indexes that lie among images. Empty if none is left."""
    paths = [p for p in unread if p.suffix.lower() not in _NO_IMAGES and p.name not in _INDEXES]
    if not paths:
        return ""
    return (
        f"passed over {len(paths)} file(s) in a format that is not read: "
        f"{some(path.relative_to(folder).as_posix() for path in paths)}; "
        "convert any images among them to PNG or JPEG"
    )


def open_picture(path: Path, *, at_least: int | None = None, by_tags: bool = True) -> Picture:
    """Decode a file, upright. A JPEG may be reduced to `at_least` a side."""
    with path.open("rb") as file:
        try:
            if is_dicom(path):
                picture = read_dicom(path, _check_pixels, by_tags=by_tags)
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
        except MemoryError:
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
    deep = deep_colour(path, image)
    # Pillow turns a TIFF upright as it loads it, and then drops the tag.
    turned_by = _orientation(image) if image.format == "TIFF" else 1
    image.load()
    picture, orientation = picture_of(image), _orientation(image)
    picture = replace(picture, samples=_upright(picture.samples, orientation))
    if deep is None:
        return picture
    deep = _upright(_upright(deep, turned_by), orientation)
    return replace(Picture.from_array(deep), former=picture)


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


def check_size(size: int) -> None:
    if not isinstance(size, int | np.integer) or not 1 <= size <= MAX_SIZE:
        raise ValueError(f"size must be a whole number from 1 to {MAX_SIZE}, not {size!r}")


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
