"""From rows of names and labels to a graded set, with one report of all that is wrong."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from wtools._messages import some
from wtools.readers import _patients
from wtools.readers._audit import Audit
from wtools.readers._file_index import FileIndex, inspect_files
from wtools.readers._grade_scale import Scale, number_of, spelling
from wtools.readers._graded import GradedImages, ImageFile
from wtools.readers._masks import companions, mask_words, named_as_masks
from wtools.readers._picture import Intensity
from wtools.readers._preparation import check_kind
from wtools.readers._raters import join_raters
from wtools.readers._rows import (
    SPLIT_NAMES,
    Row,
    UnusableRows,
    doubt_of_zero,
    faults_of,
    labels_of,
    leave_out_birads_0,
    rank,
    rows_of,
)


@dataclass(kw_only=True)
class _Row(Row):
    image: str
    path: Path | None = None
    file: ImageFile | None = None
    is_mask: bool = False

    @property
    def has_say(self) -> bool:
        """A row with no image, such as a total, does not affect the scale."""
        return self.path is not None and not self.is_mask and not self.is_incomplete

    def __str__(self) -> str:
        return f"{' '.join(self.image.split()) or 'no name'} ({self.where})"


def assemble(
    table: pd.DataFrame,
    folder: Path,
    scale: Scale | None,
    kind: str,
    *,
    skip_bad: bool = False,
    keep_masks: bool = False,
    guess_patients: bool = False,
    intensity: Any = None,
) -> GradedImages:
    """Match the rows to files and grades. Raises `UnusableRows` with everything that is wrong.

    In ``table.attrs``, "scale" is the grades' heading and "decisions" lists any made so far.
    """
    check_kind(kind)
    decisions = list(table.attrs.get("decisions", ()))
    rows = rows_of(table, _Row)
    _find_files(rows, folder, keep_masks)
    if "rater" in table:
        cases = join_raters(rows, [row.path or row.image for row in rows], decisions)
        rows = [rows[case[0]] for case in cases]
    scans = [row for row in rows if not row.is_mask]
    decisions += leave_out_birads_0(scans, scale, table.attrs.get("scale", ""))
    grade_names = rank(rows, scale, skip_bad)
    _inspect(rows, folder, keep_masks)
    if masks := [row.image for row in rows if row.is_mask]:
        decisions.append(
            f"{len(masks):,} of {len(rows):,} images were taken for masks, and left out: "
            f"{some(masks)}. To keep them, give keep_masks=True (--keep-masks)."
        )
    wanted = [row for row in rows if not row.is_mask and not row.is_incomplete]
    kept = [row for row in wanted if not row.faults]
    files = [row.file for row in kept if row.file]

    patients = _patients.Patients(
        [str(row.patient) for row in kept] if "patient" in table else None
    )
    if guess_patients and "patient" not in table and kept:
        patients = _patients.by_side(_own_names(kept))
    samples = Intensity.of((file.extent for file in files), intensity)
    decisions += patients.decisions + _scale_decisions(files, samples)
    decisions += doubt_of_zero(wanted, scale, grade_names, "image")
    faults = faults_of(wanted)
    findings = faults | {"unknown_patients": patients.doubts, "decisions": decisions}
    findings["incomplete"] = [str(row) for row in rows if row.is_incomplete]
    listed: dict[str, Any] = {name: tuple(cases) for name, cases in findings.items()}
    labels = labels_of(kept, grade_names)
    labels["patients"] = None if patients.ids is None else np.array(patients.ids, dtype=str)
    data = GradedImages(
        _images=np.array(files, dtype=object),
        names=np.array([row.image for row in kept], dtype=str),
        **labels,
        kind=kind,
        _skipped=Audit(**listed),
        _intensity=samples,
        _patients_waived=not guess_patients and patients.ids is None,
    )
    if not kept or (faults and not skip_bad):
        first = next(iter(faults.values()))[0] if faults else rows[0]
        raise UnusableRows(
            f"{len(wanted) - len(kept) or len(rows)} of {len(rows)} rows cannot be used, such as "
            f"{first}; {_way_out(rows, folder)}",
            data.audit() if kept else data._skipped,
        )
    return data


def _find_files(rows: list[_Row], folder: Path, keep_masks: bool) -> None:
    index = FileIndex(folder)
    matches = [index.matches(row.image) for row in rows]
    usual = min((mask_words(index.name(path)) for found in matches for path in found), default=0)
    for row, found in zip(rows, matches, strict=True):
        if not keep_masks:
            allowed = usual + mask_words(row.image)
            scans = [path for path in found if mask_words(index.name(path)) <= allowed]
            if found and not scans:
                row.faults["missing"] = f": there is only its mask, {index.name(found[0])}"
            found = scans
        found = _in_own_folders(row, found, index)
        if len(found) > 1:
            raise ValueError(
                f"{row.where}: {row.image!r} could be {' or '.join(map(index.name, found[:3]))}; "
                "put more of the path in the table, or give the one folder that holds these images"
            )
        row.path = found[0] if found else None
    found_by_name = [(row.image, row.path) for row in rows if row.path]
    doubles = set() if keep_masks else index.stand_ins(found_by_name)
    for row in rows:
        if row.path and row.path in doubles:
            where = index.name(row.path)
            row.faults["missing"] = f": {where} lies among the other rows' masks or copies"
            row.path = None
        if row.path is None:
            row.faults.setdefault("missing", "")
    for row, is_named in zip(rows, named_as_masks(_own_names(rows)), strict=True):
        row.is_mask = is_named and not keep_masks


def _in_own_folders(row: _Row, found: list[Path], index: FileIndex) -> list[Path]:
    """Of files with one name, the one in the folder of the row's split, and then of its grade."""

    def folders(path: Path) -> list[str]:
        return index.name(path).lower().split("/")[:-1]

    if len(found) > 1 and row.split:
        found = [p for p in found if row.split in map(SPLIT_NAMES.get, folders(p))] or found
    if len(found) > 1:
        found = [p for p in found if any(_is_grade(f, row.grade) for f in folders(p))] or found
    return found


def _is_grade(folder: str, grade: str | None) -> bool:
    return grade is not None and spelling(grade) in (spelling(folder), number_of(folder))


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


def _inspect(rows: list[_Row], folder: Path, keep_masks: bool) -> None:
    scans = [row for row in rows if row.has_say]
    files = inspect_files(folder, [row.path for row in scans if row.path])
    for row, file in zip(scans, files, strict=True):
        if isinstance(file, str):
            row.faults["unreadable"] = f": {file}"
        else:
            row.file = file
    if not keep_masks:
        read = [(row, row.file) for row in scans if row.file]
        masks = companions(
            [file.path.name for _, file in read],
            [(row.grade, row.split) for row, _ in read],
            [file.few_shades for _, file in read],
        )
        for (row, _), is_mask in zip(read, masks, strict=True):
            row.is_mask = is_mask


def _scale_decisions(files: list[ImageFile], scale: Intensity | None) -> list[str]:
    count = sum(bool(file.extent and not file.is_tagged) for file in files)
    if scale is None or scale.given or not count:
        return []
    return [
        f"{count:,} images have more than 8 bits, and share one scale, from {scale.low:g} (black) "
        f"to {scale.high:g} (white). To choose another, give intensity= (--intensity)."
    ]


def _way_out(rows: list[_Row], folder: Path) -> str:
    def share(fault: str) -> float:
        return sum(fault in row.faults for row in rows) / len(rows)

    if not any(row.image for row in rows):
        return "the image column is empty, so name another with image= (--image)"
    if share("missing") == 1:
        return f"are the images in {folder}?"
    if share("no_patient") == 1:
        return "fill in the patients, or do without them by patient=False (--no-patient)"
    skip = "mend them, or leave them out with skip_bad=True (--skip-bad)"
    if share("ungraded") >= 1 / 3:
        return f"{skip}; if their grades are in another column, give both as grade= (--grade twice)"
    return skip
