"""Reading a user's graded images: a table and a folder, or a folder for each grade."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from wtools._cells import Missing, codes_in, heading_key
from wtools._messages import check_choice, some, warn_unused
from wtools._scale import Grades, number_of, spelling
from wtools.readers._graded import GradedImages, ImageFile, inspect_files
from wtools.readers._image_names import (
    IMAGE_SUFFIXES,
    FileIndex,
    by_pattern,
    by_side,
    companions,
    images_in,
    mask_words,
    named_as_masks,
)
from wtools.readers._images import Intensity
from wtools.readers._labels import SPLIT_NAMES, warn_of_audit
from wtools.readers._preparation import KINDS
from wtools.readers._roles import USUAL, Roles, hoped_for
from wtools.readers._rows import GradedRows, check_raters
from wtools.readers._table import Headings, Table, TableOptions
from wtools.readers._totals import Totals

# With no table to say what is expected, such a file must be reported and not passed over.
_UNREAD_SUFFIXES = {".avif", ".cr2", ".dng", ".heic", ".heif", ".j2k", ".jp2", ".jxl", ".nef"}


def read_graded_images(
    table: str | PathLike | None,
    folder: str | PathLike | None = None,
    *,
    image: str | None = None,
    grade: str | Sequence[str] | None = None,
    patient: str | bool | None = None,
    split: str | bool | None = None,
    grades: Grades | None = None,
    kind: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    skip_bad: bool = False,
    patient_pattern: str | None = None,
    keep_masks: bool = False,
    intensity: tuple[float, float] | None = None,
    raters: Sequence[str] | None = None,
    rater: str | None = None,
    missing: Missing = None,
) -> GradedImages:
    r"""Read images and their grades, and check them all before any training.

    The tables of EyePACS, APTOS, IDRiD, BrEaST and BUS-BRA need no options. Whatever is guessed
    is listed in ``audit()``, and `UnusableRows` reports all missing and unreadable images at once.

    Parameters
    ----------
    table : path
        CSV, TSV or xlsx, with a row for each image. Or, with no table, a folder that holds a
        folder for each grade, perhaps inside ``train``, ``val`` and ``test``.
    folder : path, optional
        Where the images are, at any depth. By default, the table's folder.
    image, grade, patient, split : str, optional
        As in `read_graded_table`. The usual headings of images are image, file name and path; else
        image id; else id and name. Here a case is a patient too, and names with a side, like
        ``10_left`` and ``P3_R``, also give the patient.
    grades : sequence, optional
        The scale, lowest first; an inner list merges grades. Needed for words. By default,
        whole numbers and the like of ``4a`` or ``1_mild`` run from the lowest found to the highest.
    kind : {"fundus", "ultrasound", "plain"}, optional
        See `GradedImages`. By default ``"plain"``, unless the table is one of those named above.
    skip_bad, raters, rater, encoding, sheet, missing
        As in `read_graded_table`.
    patient_pattern : str, optional
        A regular expression whose first group is the patient in an image's name or path.
    keep_masks : bool
        Use even those images that seem to be segmentation masks.
    intensity : (low, high), optional
        For images of more than 8 bits, the samples that stand for black and white. By default,
        a DICOM file's tags say, and other files share the fewest bits that hold the whole set.

    References
    ----------
    The manual's page :doc:`/docs/own-data`.

    Examples
    --------
    >>> import wtools as wt
    >>> import pandas as pd
    >>> from PIL import Image
    >>> names = ["7_left.png", "7_right.png", "8_left.png"]
    >>> for shade, name in enumerate(names):
    ...     Image.new("RGB", (16, 16), (100 + shade, 50, 20)).save(name)
    >>> pd.DataFrame({"image": names, "grade": [0, 1, 2]}).to_csv("labels.csv", index=False)
    >>> data = wt.read_graded_images("labels.csv", patient_pattern=r"(\d+)_")
    >>> data.grades.tolist(), data.patients.tolist()
    ([0, 1, 2], ['7', '7', '8'])
    """
    source = table or folder
    if source is None:
        raise ValueError("give a table of grades, or a folder with a folder for each grade")
    source = Path(source).expanduser()
    check_raters(raters, rater)
    check_choice("kind", kind or "plain", *KINDS)
    named: dict[str, Headings] = {"image": image, "grade": grade, "patient": patient}
    named |= {"split": split, "raters": raters, "rater": rater}
    if patient_pattern is not None:
        if patient is not None:
            raise ValueError(
                "give patient= (--patient) or patient_pattern= (--patient-pattern), not both"
            )
        named["patient"] = False
    # What follows from headings that the user wrote is listed in the audit, and not warned of.
    routine, evident_kind = [], "plain"
    if table is None or (source.is_dir() and folder is None):
        root, rows = source, _rows_of_folders(source, codes_in(missing), split is not False)
        given = {role: bool(heading) for role, heading in named.items()}
        given |= {"sheet": bool(sheet), "encoding": encoding != "utf-8"}
        warn_unused("With no table to find them in, the reader", **given)
    else:
        root = Path(folder).expanduser() if folder else source.parent
        options = TableOptions(encoding, sheet, missing=missing)
        roles = Roles(Table(source, hoped_for(named, USUAL), options).load(), named)
        rows = _rows_of_table(roles)
        routine, evident_kind = roles.choices, _evident_kind(roles.table, rows.cases["image"])
    if patient_pattern is not None:
        rows.set_patients(by_pattern(rows.cases["image"], patient_pattern))
    data = assemble(
        rows,
        root,
        grades,
        skip_bad=skip_bad,
        keep_masks=keep_masks,
        guess_patients=patient is not False,
        intensity=intensity,
    )
    data = replace(data, kind=kind or evident_kind, name=source.resolve().stem)
    audit = data.audit()
    if data.patients is None:  # Training warns of that. Such a set is fine to look at or to grade.
        audit = replace(audit, unknown_patients=())
    if audit or audit.decisions:
        warn_of_audit(source.name, data, rows.n_rows, by_rater="rater" in rows.cases)
    if kind is None and evident_kind != "plain":
        routine.append(
            f"By the table's headings, all {len(data):,} images are of the kind {evident_kind!r}. "
            "To overrule this, give kind= (--kind)."
        )
    if patient is False:
        routine.append("As you asked, patients were ignored, so no split was checked for them.")
    return replace(data, _skipped=replace(data._skipped, decisions=(*audit.decisions, *routine)))


def lists_images(path: str | Path, *, encoding: str = "utf-8", sheet: str | None = None) -> bool:
    """Whether a table is one for `read_graded_images`, and not for `read_graded_table`.

    It is if it has a heading such as "image", or ids that name images in its folder. `encoding`
    and `sheet` are as in `read_graded_table`.

    References
    ----------
    The manual's page :doc:`/docs/own-data`.

    Examples
    --------
    >>> import wtools as wt
    >>> import pandas as pd
    >>> pd.DataFrame({"File name": ["7.png"], "Grade": [2]}).to_csv("labels.csv", index=False)
    >>> wt.lists_images("labels.csv")
    True
    """
    path = Path(path).expanduser()
    table = Table(path, hoped_for({}, USUAL), TableOptions(encoding, sheet))
    *plain, vague = (tier.split() for tier in USUAL["image"])
    keys = list(map(heading_key, table.headings))
    if any(key in tier for key in keys for tier in plain):
        return True
    ids = next(table.parts())[:20].loc[:, [key in vague for key in keys]].to_numpy().ravel()
    return bool(len(ids)) and any(map(FileIndex(path.parent).matches, filter(None, ids)))


def _rows_of_table(roles: Roles) -> GradedRows:
    table = roles.table
    roles.guess("image", USUAL["image"], is_needed=True)
    if "raters" not in roles:
        roles.guess("grade", USUAL["grade"], is_needed=True)
    roles.guess("patient", USUAL["patient"])
    roles.guess("split", USUAL["split"])
    cells = Totals(table, table.headings, roles.of("grade", "raters"), may_average=True).others()
    rows = GradedRows.of(roles, cells)
    rows.decisions += table.notes
    return rows


def _evident_kind(table: Table, images: pd.Series) -> str:
    keys = set(map(heading_key, table.headings))
    is_eyepacs = "level" in keys and images.str.contains(r"(?i)\d_(?:left|right)").any()
    if is_eyepacs or keys & {"retinopathygrade", "drgrade"} or keys >= {"idcode", "diagnosis"}:
        return "fundus"
    # BI-RADS alone could be mammograms.
    return "ultrasound" if "birads" in keys and keys & {"echogenicity", "bbox"} else "plain"


def _rows_of_folders(folder: Path, missing: list[str] | None, wants_split: bool) -> GradedRows:
    paths, remark = images_in(folder, IMAGE_SUFFIXES | _UNREAD_SUFFIXES)
    files = [path.relative_to(folder) for path in paths]
    outermost = {file.parts[0].lower() for file in files if len(file.parts) > 1}
    if not outermost:
        raise ValueError(f"{folder} has no folder of images for each grade; give a table too")
    roles = ["split", "grade"] if outermost <= set(SPLIT_NAMES) else ["grade"]
    places = [file.parent.as_posix() for file in files]
    cells = pd.DataFrame({"image": [file.as_posix() for file in files]}, places, dtype=object)
    for depth, role in enumerate(roles):
        cells[role] = [file.parts[depth] if depth < len(file.parts) - 1 else "" for file in files]
    if not wants_split:
        cells = cells[["image", "grade"]]
    rows = GradedRows(cells, "folder {}".format, folder.resolve().name, missing)
    if remark:
        rows.decisions.append(f"The reader {remark}.")
    return rows


@dataclass
class _Row:
    """An image as it is listed, and what is found out about it."""

    image: str
    grade: str
    split: str
    where: str
    path: Path | None = None
    why_missing: str = ""
    is_mask: bool = False


def assemble(
    rows: GradedRows,
    folder: Path,
    grades: Grades | None,
    *,
    skip_bad: bool = False,
    keep_masks: bool = False,
    guess_patients: bool = False,
    intensity: Any = None,
) -> GradedImages:
    """Match the rows to files and grades. Raises `UnusableRows` with everything that is wrong."""
    cells = rows.cases.reindex(columns=["image", "grade", "split"], fill_value="")
    listed = [_Row(r.image, r.grade, r.split, rows.where(r.Index)) for r in cells.itertuples()]
    _find_files(listed, FileIndex(folder), keep_masks)
    if "rater" in rows.cases:
        rows.join(row.path or row.image for row in listed)
    cases = {k: listed[k] for k in rows.cases.index}
    rows.faults["missing"] = {k: row.why_missing for k, row in cases.items() if not row.path}
    scans = {k: row.path for k, row in cases.items() if row.path and not row.is_mask}
    rows.rank(grades, skip_bad, silent=[k for k in cases if k not in scans])

    scans = {k: path for k, path in scans.items() if k not in rows.left_out}
    files: dict[int, ImageFile] = {}
    for k, file in zip(scans, inspect_files(folder, list(scans.values())), strict=True):
        if isinstance(file, str):
            rows.faults["unreadable"][k] = f": {file}"
        else:
            files[k] = file
    if not keep_masks:
        _leave_out_masks(rows, cases, files)

    kept = rows.kept()
    labels, doubts = rows.labels(kept), list[str]()
    if guess_patients and "patient" not in rows.cases and len(kept):
        labels["patients"], decisions, doubts = by_side(_own_names([cases[k] for k in kept]))
        rows.decisions += decisions
    scale = Intensity.of((files[k].extent for k in kept), intensity)
    n_deep = sum(bool(files[k].extent and not files[k].is_tagged) for k in kept)
    if n_deep and scale and not scale.given:
        rows.decisions.append(
            f"{n_deep:,} images have more than 8 bits, and share one scale, from {scale.low:g} "
            f"(black) to {scale.high:g} (white). To choose another, give intensity= (--intensity)."
        )
    data = GradedImages(
        _images=np.array([files[k] for k in kept], dtype=object),
        names=np.array([cases[k].image for k in kept], dtype=object),
        **labels,
        _skipped=rows.audit(unknown_patients=tuple(doubts)),
        _intensity=scale,
        _patients_waived=not guess_patients and "patient" not in rows.cases,
    )
    rows.check(skip_bad, data.audit if len(kept) else rows.audit)
    return data


def _find_files(rows: list[_Row], index: FileIndex, keep_masks: bool) -> None:
    matches = [index.matches(row.image) for row in rows]
    n_words = {path: mask_words(index.name(path)) for found in matches for path in found}
    usual = min(n_words.values(), default=0)
    for row, found in zip(rows, matches, strict=True):
        if not keep_masks:
            scans = [path for path in found if n_words[path] <= usual + mask_words(row.image)]
            if found and not scans:
                row.why_missing = f": there is only its mask, {index.name(found[0])}"
            found = scans
        row.path = _own_file(row, found, index)
    if keep_masks:
        return
    stand_ins = index.stand_ins([(row.image, row.path) for row in rows if row.path])
    for row, is_named in zip(rows, named_as_masks(_own_names(rows)), strict=True):
        row.is_mask = is_named
        if row.path and row.path in stand_ins:
            row.why_missing = f": {index.name(row.path)} lies among the other rows' masks or copies"
            row.path = None


def _own_file(row: _Row, found: list[Path], index: FileIndex) -> Path | None:
    """Of files with one name, the one in the folder of the row's split, and then of its grade."""

    def folders(path: Path) -> list[str]:
        return index.name(path).lower().split("/")[:-1]

    if len(found) > 1 and row.split:
        found = [p for p in found if row.split in map(SPLIT_NAMES.get, folders(p))] or found
    if len(found) > 1:
        found = [p for p in found if any(_is_grade(f, row.grade) for f in folders(p))] or found
    if len(found) > 1:
        raise ValueError(
            f"{row.where}: {row.image!r} could be {' or '.join(map(index.name, found[:3]))}; "
            "put more of the path in the table, or give the one folder that holds these images"
        )
    return found[0] if found else None


def _is_grade(folder: str, grade: str) -> bool:
    return bool(grade) and spelling(grade) in (spelling(folder), number_of(folder))


def _own_names(rows: list[_Row]) -> list[str]:
    """The names without any folders of splits and grades, which tell nothing else."""
    paths = [PurePosixPath(row.image.replace("\\", "/")).parts or ("",) for row in rows]
    cuts = [
        next((k + 1 for k, folder in enumerate(path[:-1]) if _is_grade(folder, row.grade)), 0)
        for row, path in zip(rows, paths, strict=True)
    ]
    if np.count_nonzero(cuts) < 0.9 * len(rows):  # The folder P1 may hold a 1 by chance.
        cuts = [0] * len(rows)
    return [
        "/".join([*(f for f in path[cut:-1] if f.lower() not in SPLIT_NAMES), path[-1]])
        for path, cut in zip(paths, cuts, strict=True)
    ]


def _leave_out_masks(rows: GradedRows, cases: dict[int, _Row], files: dict[int, ImageFile]) -> None:
    """Those that are named as masks, and those that look like one and are named after a scan."""
    is_companion = companions(
        [file.path.name for file in files.values()],
        [(cases[k].grade, cases[k].split) for k in files],
        [file.few_shades for file in files.values()],
    )
    found = set(compress(files, is_companion))
    if masks := [k for k, row in cases.items() if row.is_mask or k in found]:
        rows.left_out = rows.left_out.union(masks)
        rows.decisions.append(
            f"{len(masks):,} of {len(cases):,} images were taken for masks, and left out: "
            f"{some(cases[k].image for k in masks)}. To keep them, give keep_masks=True "
            "(--keep-masks)."
        )
