"""Images with grades on an ordered scale, and what is remembered of their files."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple, dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from wtools._arrays import as_array
from wtools._cache import cached_array, digest, file_digest, sole_writer
from wtools._cells import Missing
from wtools._files import atomic_path, cache_folder
from wtools._messages import check_choice, check_count
from wtools.readers._images import Intensity, Picture, UnreadableImage, on_black, open_picture
from wtools.readers._labels import Audit, Labels, case_fields, grade_fields, unknown_patients
from wtools.readers._preparation import KINDS, MAX_SIZE, Preparation, Source, map_images

PIXELS_VERSION = 2  # Raise it when `Preparation` changes, so that no old cache is used.
FEW_SHADES = 8


def pixel_digest(pixels: np.ndarray) -> str:
    return hashlib.sha256(str(pixels.shape).encode() + pixels.tobytes()).hexdigest()[:32]


@dataclass(frozen=True)
class ImageFile:
    """A file that decoded, with digests of its bytes and of its pixels at that moment."""

    path: Path
    byte_digest: str
    pixel_digest: str
    extent: Intensity | None = None
    is_tagged: bool = False
    few_shades: bool = False  # A sign of a segmentation mask.
    former_digest: str = ""  # Of `Picture.former`, if its pixels are others.


def inspect_files(folder: Path, paths: list[Path]) -> list[ImageFile | str]:
    """Each file with its digests, or why it is unreadable. The same bytes are decoded once."""
    key = digest(PIXELS_VERSION, [each.name for each in fields(ImageFile)], str(folder.resolve()))
    record = cache_folder() / "checked" / f"{key}.json"
    known, new = _read_record(record), {}

    def inspect(path: Path) -> ImageFile | str:
        try:
            byte_digest = file_digest(path)
            if not (facts := known.get(byte_digest)):
                facts = new[byte_digest] = _facts(open_picture(path, at_least=512))
        except UnreadableImage as error:
            return error.reason
        except OSError as error:
            return str(error.strerror)
        pixels, extent, *flags = facts
        extent = Intensity(*extent) if extent else None
        return ImageFile(path.absolute(), byte_digest, pixels, extent, *flags)

    files = list(map_images(inspect, paths, "Checking"))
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


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GradedImages(Labels):
    """Images, each with a grade on an ordered scale.

    Get one from `read_graded_images`, from a loader in ``wtools.datasets``, or from
    `from_arrays`.

    Attributes
    ----------
    grades : ndarray of int64
        From 0, the lowest grade.
    grade_names : tuple of str
        The whole scale in order, with any grade that no image has.
    names, patients, split, votes, name, synthetic
        As the parameters of `GradedFeatures`, for each image.
    kind : {"fundus", "ultrasound", "plain"}
        Fundus photographs are cropped to the retina, but for squares of at most 64 pixels.
        Ultrasound scans are made grey.

    References
    ----------
    The manual's page :doc:`/docs/own-data`.

    Examples
    --------
    >>> import wtools as wt
    >>> import numpy as np
    >>> images = np.random.default_rng(0).random((4, 16, 16))
    >>> data = wt.GradedImages.from_arrays(images, [0, 1, 1, 0], grade_names=["none", "mild"])
    >>> len(data), data.grade_names
    (4, ('none', 'mild'))
    >>> data.pixels(8).shape
    (4, 8, 8, 3)
    """

    unit: ClassVar[str] = "image"

    _images: np.ndarray  # uint8 (n, height, width, 3), or n ImageFile objects.
    kind: str = "plain"
    name: str = "images"
    _intensity: Intensity | None = None
    _samples: np.ndarray | None = None  # Arrays that were not bytes, for a model's own scale.

    def __post_init__(self) -> None:
        check_choice("kind", self.kind, *KINDS)
        self._check_labels(len(self._images))

    @classmethod
    def from_arrays(
        cls,
        images: ArrayLike,
        grades: ArrayLike | None = None,
        *,
        grade_names: Sequence[str] | None = None,
        names: ArrayLike | None = None,
        patients: ArrayLike | None = None,
        split: ArrayLike | None = None,
        votes: ArrayLike | None = None,
        kind: str = "plain",
        name: str = "images",
        synthetic: bool = False,
        intensity: tuple[float, float] | None = None,
        missing: Missing = None,
    ) -> "GradedImages":
        """A set from images in memory, which are prepared just as files of them would be.

        Parameters
        ----------
        images : array, (n, height, width) or (n, height, width, 3)
            Bytes, floats from 0 to 1, or deeper samples, which are scaled to bytes together.
        grades, grade_names, names, patients, split, votes, name, synthetic, missing
            As in `GradedFeatures`.
        kind, intensity
            As in `read_graded_images`.
        """
        samples = as_array(images)
        if samples.ndim == 3:
            samples = samples[..., None]
        if samples.ndim != 4 or samples.shape[-1] not in (1, 3, 4) or not samples.size:
            raise ValueError(
                "images must have the shape (n, height, width) or (n, height, width, 3), "
                f"not {as_array(images).shape}"
            )
        deep = Picture(samples[..., :3]).extent()
        scale = Intensity.of([deep], intensity)
        span = (scale.low, scale.high) if deep and scale else None
        pixels = np.empty((*samples.shape[:3], 3), np.uint8)
        for row, image in enumerate(samples):
            pixels[row] = np.asarray(on_black(Picture.from_array(image).shades(span)))
        names = range(len(pixels)) if names is None else names
        data = cls(
            _images=pixels,
            _samples=samples.copy() if deep else None,
            _intensity=scale,
            **grade_fields(grades, grade_names, votes, missing),
            **case_fields(cls.unit, names, patients, split),
            kind=kind,
            name=name,
            synthetic=synthetic,
        )
        return data if data.grades.min() >= 0 else data.subset(data.grades >= 0)

    @property
    def native_size(self) -> int | None:
        """The longer side of images held in memory; None for files."""
        return max(self._images.shape[1:3]) if self._images.ndim == 4 else None

    def _inputs_at(self, rows: np.ndarray) -> dict[str, Any]:
        samples = None if self._samples is None else self._samples[rows]
        return {"_images": self._images[rows], "_samples": samples}

    @property
    def row_hashes(self) -> np.ndarray:
        """The `image_hashes`."""
        return self.image_hashes

    @property
    def former_hashes(self) -> list[str] | None:
        """Those of the files that an earlier release decoded to other pixels."""
        return None if self.native_size else [file.former_digest for file in self._images]

    @cached_property
    def image_hashes(self) -> np.ndarray:
        """A digest of each image's pixels, the same for identical images."""
        if self.native_size:
            return np.array([pixel_digest(image) for image in self._images], dtype=str)
        return np.array([file.pixel_digest for file in self._images], dtype=str)

    @cached_property
    def _content(self) -> str:
        """Part of a run's key, so it changes only for the files that are decoded otherwise."""
        files = [] if self.native_size else [f.byte_digest + f.former_digest for f in self._images]
        return digest(PIXELS_VERSION, asdict(self._preparation), files or list(self.image_hashes))

    @property
    def _preparation(self) -> Preparation:
        return Preparation(self.kind, self._intensity)

    def _identity(self) -> tuple[str, ...]:
        return self._content, self.kind

    def pixels(self, size: int) -> np.ndarray:
        """The images as read-only uint8 of the shape ``(n, size, size, 3)``.

        Each keeps its proportions, and is padded with black. They are decoded and resized once,
        into a file in the cache; the array maps that file, so it may be larger than memory.
        """
        check_count("size", size, 1, MAX_SIZE)
        shape = (len(self), int(size), int(size), 3)
        if self._images.shape == shape and self._preparation.keeps(size, size):
            view = self._images.view()
            view.flags.writeable = False
            return view
        return cached_array(
            f"{self._content}-{size}", shape, lambda: self._squares(self._preparation, size)
        )

    def _squares(self, preparation: Preparation, size: int) -> Iterator[np.ndarray]:
        sources: list[Source]
        if self.native_size:
            arrays = self._images if self._samples is None else self._samples
            sources = [Picture.from_array(image) for image in arrays]
        else:
            sources = [file.path for file in self._images]
        for row, square in enumerate(preparation.squares(sources, self.names.tolist(), size)):
            file = self._images[row]
            if not self.native_size and file_digest(file.path) != file.byte_digest:
                raise ValueError(f"{file.path} has changed since it was read; read the set again")
            yield square

    def audit(self) -> Audit:
        """Report skipped rows, empty grades, identical images, leaks, and what was guessed."""
        unknown = self._skipped.unknown_patients
        if self.patients is None and not (unknown or self.synthetic or self._patients_waived):
            unknown = (unknown_patients(len(self), "give them as patients="),)
        return replace(super().audit(), unknown_patients=unknown)
