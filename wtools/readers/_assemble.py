"""From rows of names and labels to a graded set, with one report of all that is wrong."""

from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from wtools._messages import short, some
from wtools._scale import Grades, number_of, spelling
from wtools.readers._file_index import FileIndex, inspect_files
from wtools.readers._graded import GradedImages, ImageFile
from wtools.readers._labels import SPLIT_NAMES
from wtools.readers._masks import companions, mask_words, named_as_masks
from wtools.readers._patients import by_side
from wtools.readers._picture import Intensity
from wtools.readers._preparation import check_kind
from wtools.readers._rows import GradedRows


@dataclass
class _Row:
    image: str
    where: str
    grade: str | None
    split: str | None
    path: Path | None = None
    file: ImageFile | None = None
    is_mask: bool = False
    faults: dict[str, str] = field(default_factory=dict)  # By the audit's names, with any reason.


def assemble(
    table: pd.DataFrame,
    folder: Path,
    grades: Grades | None,
    kind: str,
    *,
    skip_bad: bool = False,
    keep_masks: bool = False,
    guess_patients: bool = False,
    intensity: Any = None,
) -> GradedImages:
    """Match the rows to files and grades. Raises `UnusableRows` with everything that is wrong.

    `table` is as `GradedRows` takes it, with an "image" column, and says where in its index.
    """
    check_kind(kind)
    graded = GradedRows(table, table.index.__getitem__)
    known = graded.cases.reindex(columns=["image", "grade", "split"], fill_value="").to_numpy()
    rows = [_Row(r[0], at, r[1] or None, r[2]) for at, r in zip(table.index, known, strict=True)]
    _find_files(rows, folder, keep_masks)
    if "rater" in table:
        graded.join(row.path or row.image for row in rows)
    cases = {k: rows[k] for k in graded.cases.index}
    graded.rank(grades, skip_bad, silent=[k for k, r in cases.items() if r.is_mask or not r.path])
    _inspect([row for k, row in cases.items() if k not in graded.left_out], folder, keep_masks)
    for k, row in cases.items():
        for fault, reason in row.faults.items():
            graded.faults[fault][k] = reason
    if masks := [k for k, row in cases.items() if row.is_mask]:
        graded.left_out = graded.left_out.union(masks)
        graded.decisions.append(
            f"{len(masks):,} of {len(cases):,} images were taken for masks, and left out: "
            f"{some(rows[k].image for k in masks)}. To keep them, give keep_masks=True "
            "(--keep-masks)."
        )
    kept = [rows[k] for k in graded.kept()]
    files, labels = [row.file for row in kept if row.file], graded.labels(graded.kept())
    doubts: list[str] = []
    if guess_patients and "patient" not in table and kept:
        patients, decisions, doubts = by_side(_own_names(kept))
        labels["patients"] = patients and np.array(patients, object)
        graded.decisions += decisions
    samples = Intensity.of((file.extent for file in files), intensity)
    graded.decisions += _scale_decisions(files, samples)

    def name(k: int) -> str:
        return f"{short(' '.join(rows[k].image.split()), 200) or 'no name'} ({rows[k].where})"

    data = GradedImages(
        _images=np.array(files, dtype=object),
        names=np.array([row.image for row in kept], dtype=object),
        **labels,
        kind=kind,
        _skipped=graded.audit(name, unknown_patients=tuple(doubts)),
        _intensity=samples,
        _patients_waived=not guess_patients and "patient" not in table,
    )
    graded.check(skip_bad, name, data.audit if kept else lambda: data._skipped)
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
    scans = [row for row in rows if row.path and not row.is_mask]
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
