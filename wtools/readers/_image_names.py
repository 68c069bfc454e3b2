"""What an image's name tells: which file it is, whether that is a mask, and whom it shows."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from operator import attrgetter
from pathlib import Path, PurePosixPath

import numpy as np

from wtools._files import OUTPUT_MARK
from wtools._messages import some, warn
from wtools._scale import one_spelling
from wtools.readers._images import is_dicom
from wtools.readers._labels import unknown_patients

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".dcm", ".dicom", ".gif", ".jfif", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm"}
    | {".ppm", ".tif", ".tiff", ".webp"}
)
_NO_IMAGES = frozenset(
    {".csv", ".db", ".docx", ".html", ".ini", ".ipynb", ".json", ".log", ".md", ".npz", ".py"}
    | {".private", ".tex", ".tsv", ".txt", ".xls", ".xlsm", ".xlsx", ".xml", ".yaml", ".yml"}
)
_INDEXES = ("DICOMDIR", "LICENSE", "README")
# A word for a side of the body, set off from the rest by anything but letters, or by its capital.
_SIDE = re.compile(
    r"(?i:(?<![a-z])(?:left|right)(?![a-z])"
    r"|(?<![a-z])(?:[lr][et]?|o[ds])(?![a-z\d])|(?<![a-z\d])[lr](?=\d))"
    r"|(?:Left|Right)(?![a-z])"
)
_WAY_OUT = (
    "name their column with patient= (--patient), pick them out of the names with "
    "patient_pattern= (--patient-pattern), or say that there are none with patient=False "
    "(--no-patient)"
)


def _visible_files(folder: Path) -> list[Path]:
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
    """The `images_in` a folder, with a warning of what was passed over."""
    files, remark = images_in(folder)
    if remark:
        warn(remark)
    return files


def images_in(folder: Path, suffixes: Container[str] = IMAGE_SUFFIXES) -> tuple[list[Path], str]:
    """The images, and a remark on any other files but the tables, notes and indexes among them."""
    images, others = [], []
    for path in _visible_files(folder):
        suffix = path.suffix.lower()
        # Scanners often give a DICOM file no extension.
        if suffix in suffixes or (path.name != "DICOMDIR" and path.is_file() and is_dicom(path)):
            images.append(path)
        elif suffix not in _NO_IMAGES and path.name not in _INDEXES:
            others.append(path.relative_to(folder).as_posix())
    remark = (
        f"passed over {len(others)} file(s) in a format that is not read: {some(others)}; "
        "convert any images among them to PNG or JPEG"
    )
    return images, remark if others else ""


def without_suffix(name: str) -> str:
    """A name without an image's extension. Other dots stay, as in ``scan.2020``."""
    suffix = PurePosixPath(name).suffix
    return name.removesuffix(suffix) if suffix.lower() in IMAGE_SUFFIXES else name


def _loose(name: str) -> str:
    return without_suffix(name).casefold()


def _unpadded(name: str) -> str:
    """Spreadsheets turn the id 007 into 7, or 7.0."""
    number = re.fullmatch(r"0*(\d+)([.,]0+)?", _loose(name))
    return number[1] if number else _loose(name)


class FileIndex:
    """The files under a folder, by every ending of their paths."""

    _SPELLINGS = (str, without_suffix, _loose, _unpadded)  # The first that matches wins.

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._files: dict[tuple[Callable, str], list[Path]] = defaultdict(list)
        for path in _visible_files(folder):
            parts = path.relative_to(folder).parts
            for start in range(len(parts)):
                ending = unicodedata.normalize("NFC", "/".join(parts[start:]))
                for spell in self._SPELLINGS:
                    self._files[spell, spell(ending)].append(path)

    def name(self, path: Path) -> str:
        return "/".join(path.parts[len(self.folder.parts) :])

    def stand_ins(self, found: list[tuple[str, Path]]) -> set[Path]:
        """Of the files `found` for names, those that stand in for a missing one.

        Masks and thumbnails lie in a folder, or have an extension, full of files named like
        the images in use. A name that does not spell out such a file does not mean it.
        """
        used = {path for _, path in found}
        spare = {p for name, _ in found for p in self._files.get((_loose, _loose(name)), ())} - used
        place = attrgetter("parent", "suffix")
        n_spare, n_used = Counter(map(place, spare)), Counter(map(place, used))
        return {
            path
            for name, path in found
            if n_spare[place(path)] >= max(n_used[place(path)], len(used) / 4)
            and not name.replace("\\", "/").endswith(self.name(path))
        }

    def matches(self, name: str) -> list[Path]:
        """The files that `name` could mean. Leading folders may be another computer's."""
        parts = PurePosixPath(name.replace("\\", "/")).parts
        for start in range(len(parts)):
            ending = parts[start:]
            for spell in self._SPELLINGS:
                found = self._files.get((spell, spell("/".join(ending))), [])
                whole = [f for f in found if len(f.relative_to(self.folder).parts) == len(ending)]
                # test/1.png is never train/1.png: once a folder is cut off, the rest must be exact.
                if chosen := whole if whole or start else found:
                    return chosen
        return []


def mask_words(name: str) -> int:
    """How often a path says "mask". In a folder of "images and masks", every path says it once."""
    return len(re.findall(r"(?i:mask|segmentation)s?(?![a-z])", name))


def named_as_masks(names: Sequence[str]) -> list[bool]:
    counts = list(map(mask_words, names))
    usual = min(counts, default=0)
    return [count > usual for count in counts]


def companions(
    names: Sequence[str], groups: Sequence[Hashable], few_shades: Sequence[bool]
) -> list[bool]:
    """Which images have few shades, and a name that begins or ends with a scan's in their group."""
    words = [tuple(re.findall(r"[^\W_]+", PurePosixPath(n).stem.casefold())) for n in names]
    rows = list(zip(words, groups, few_shades, strict=True))
    scans = {(group, name) for name, group, few in rows if not few}
    return [
        few and any({(group, name[: k + 1]), (group, name[k:])} & scans for k in range(len(name)))
        for name, group, few in rows
    ]


def by_pattern(names: Iterable[str], pattern: str) -> list[str]:
    """The pattern's first group, or its whole match, in each file's name, or else in its path."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise ValueError(
            f"patient_pattern= (--patient-pattern) is not a regular expression: {error}"
        ) from None
    paths = [PurePosixPath(name.replace("\\", "/")) for name in names]
    matches = [compiled.search(path.name) or compiled.search(str(path)) for path in paths]
    return [(match[min(compiled.groups, 1)] or "") if match else "" for match in matches]


def by_side(names: list[str]) -> tuple[np.ndarray | None, list[str], list[str]]:
    """Each image's patient, or None for all; and the audit's decisions and doubts.

    Names that differ only from a side of the body onwards are one patient's.
    """
    split = [_split_at_side(name) for name in names]
    ids = one_spelling([patient for patient, _, _ in split]).tolist()
    sided = [row for row, patient in enumerate(ids) if patient]
    n_patients = len({ids[row] for row in sided})
    has_pair = len({(ids[row], split[row][1]) for row in sided}) > n_patients
    if not has_pair and 2 * len(sided) <= len(names):
        return None, [], [unknown_patients(len(names), _WAY_OUT)]

    decisions = [
        f"Patients were read from the names of {len(sided):,} images, by the side of the body: "
        f"{names[sided[0]]} shows {ids[sided[0]]!r}, one of {n_patients:,} patients. "
        f"To overrule this, {_WAY_OUT}."
    ]
    odd = [f"{names[row]} to {ids[row]!r}" for row in sided if split[row][2]]
    if 0 < 2 * len(odd) < len(sided):
        decisions.append(f"Names unlike the others were given to patients too: {some(odd)}.")
    doubts = [
        f"{name} names no side as the others do, so it stands alone; rename it"
        for name, patient in zip(names, ids, strict=True)
        if not patient
    ]
    if not has_pair:
        doubts.append(
            f"no patient has both sides, so the names may number images and not people; {_WAY_OUT}"
        )
    elif 2 * sum(len(re.findall(r"\d+", patient)) > 1 for patient in ids) > len(sided):
        doubts.append(
            f"names such as {names[sided[0]]} hold several numbers, so one patient's visits may "
            f"count as several patients; {_WAY_OUT}"
        )
    patients = [patient or name for patient, name in zip(ids, names, strict=True)]
    return np.array(patients, object), decisions, doubts


def _split_at_side(name: str) -> tuple[str, str, str]:
    """The patient, the side and the rest. The patient is empty if no side is named."""
    path = PurePosixPath(without_suffix(name.replace("\\", "/")))
    matches = list(_SIDE.finditer(path.name))
    if not matches:
        return "", "", ""
    # In R12_L, the R is part of the patient's id.
    side = max(matches, key=lambda match: (len(match[0]) > 3, match.start()))
    before = path.name[: side.start()].strip(" _-.")
    after = path.name[side.end() :].strip(" _-.")
    if not re.search(r"\d", before):
        if numbered := re.match(r"\D*\d+", after):  # As in knee_left_012.
            before, after = f"{before} {numbered[0]}".strip(), after[numbered.end() :]
        elif not before:
            before, after = after, ""
    # Folders of grades and splits are cut off beforehand, so this one is a patient's: P01/left.
    if re.search(r"\d", path.parent.name) and not re.search(r"\d\d", before):
        before = path.parent.name
    return before or path.parent.name, side[0].casefold(), after
