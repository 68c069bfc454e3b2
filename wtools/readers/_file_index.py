"""Finding the file that a table's row means, and checking that it decodes."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import astuple, fields
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from wtools._cache import digest, file_digest, sole_writer
from wtools._files import atomic_path, cache_folder
from wtools.readers import _images
from wtools.readers._graded import PIXELS_VERSION, ImageFile, pixel_digest
from wtools.readers._masks import FEW_SHADES
from wtools.readers._picture import Intensity, Picture, on_black


def without_suffix(name: str) -> str:
    """A name without an image's extension. Other dots stay, as in ``scan.2020``."""
    suffix = PurePosixPath(name).suffix
    return name.removesuffix(suffix) if suffix.lower() in _images.IMAGE_SUFFIXES else name


def _loose(name: str) -> str:
    return without_suffix(name).casefold()


def _unpadded(name: str) -> str:
    """Spreadsheets turn the id 007 into 7, or 7.0."""
    number = re.fullmatch(r"0*(\d+)([.,]0+)?", _loose(name))
    return number[1] if number else _loose(name)


class FileIndex:
    """The files under a folder, by every ending of their paths."""

    # The strictest match wins.
    _SPELLINGS: tuple[Callable[[str], str], ...] = (str, without_suffix, _loose, _unpadded)

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._files: dict[tuple[int, str], list[Path]] = defaultdict(list)
        for path in _images.visible_files(folder):
            parts = path.relative_to(folder).parts
            for start in range(len(parts)):
                ending = unicodedata.normalize("NFC", "/".join(parts[start:]))
                for strictness, spell in enumerate(self._SPELLINGS):
                    self._files[strictness, spell(ending)].append(path)

    def name(self, path: Path) -> str:
        return "/".join(path.parts[len(self.folder.parts) :])

    def stand_ins(self, found: list[tuple[str, Path]]) -> set[Path]:
        """Of the files `found` for names, those that stand in for a missing one.

        Masks and thumbnails lie in a folder, or have an extension, full of files named like
        the images in use. A name that does not spell out such a file does not mean it.
        """
        used = {path for _, path in found}
        spare = {p for name, _ in found for p in self._files.get((2, _loose(name)), ())} - used
        spare_by_place, used_by_place = (
            Counter((path.parent, path.suffix) for path in paths) for paths in (spare, used)
        )
        return {
            path
            for name, path in found
            if spare_by_place[path.parent, path.suffix] >= used_by_place[path.parent, path.suffix]
            and not name.replace("\\", "/").endswith(self.name(path))
            and spare_by_place[path.parent, path.suffix] >= len(used) / 4
        }

    def matches(self, name: str) -> list[Path]:
        """The files that `name` could mean. Leading folders may be another computer's."""
        parts = PurePosixPath(name.replace("\\", "/")).parts
        for start in range(len(parts)):
            ending = parts[start:]
            for strictness, spell in enumerate(self._SPELLINGS):
                found = self._files.get((strictness, spell("/".join(ending))), [])
                whole = [f for f in found if len(f.relative_to(self.folder).parts) == len(ending)]
                # test/1.png is never train/1.png: once a folder is cut off, the rest must be exact.
                if chosen := whole if whole or start else found:
                    return chosen
        return []


def inspect_files(folder: Path, paths: list[Path]) -> list[ImageFile | str]:
    """Each file with its digests, or why it is unreadable. The same bytes are decoded once."""
    key = digest(PIXELS_VERSION, [each.name for each in fields(ImageFile)], str(folder.resolve()))
    record = cache_folder() / "checked" / f"{key}.json"
    known, new = _read_record(record), {}

    def inspect(path: Path) -> ImageFile | str:
        try:
            byte_digest = file_digest(path)
            if not (facts := known.get(byte_digest)):
                facts = new[byte_digest] = _facts(_images.open_picture(path, at_least=512))
        except _images.UnreadableImage as error:
            return error.reason
        except OSError as error:
            return str(error.strerror)
        pixels, extent, *flags = facts
        return ImageFile(
            path.absolute(), byte_digest, pixels, extent and Intensity(*extent), *flags
        )

    files = list(_images.map_images(inspect, paths, "Checking"))
    if new:
        with sole_writer(record.parent), atomic_path(record) as partial:
            entries = known | new
            partial.write_text(json.dumps([digest(entries), entries]), encoding="utf-8")
    return files


def _facts(picture: Picture) -> list[Any]:
    """The last five fields of an `ImageFile`, as JSON holds them."""
    extent, image = picture.extent(), on_black(picture.shades())
    pixels = pixel_digest(picture.samples if extent else np.asarray(image))
    few_shades = image.getcolors(FEW_SHADES) is not None
    former = _facts(picture.former)[0] if picture.former and not picture.former.tagged else ""
    return [pixels, extent and astuple(extent), bool(picture.tagged), few_shades, former]


def _read_record(path: Path) -> dict[str, list[Any]]:
    """A record that is damaged counts as empty, and is made again."""
    try:
        checksum, entries = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError, TypeError):
        return {}
    return entries if checksum == digest(entries) else {}
