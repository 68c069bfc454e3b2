"""The labels of a table's rows, from cells to ranks, whether the rows are images or features."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from wtools.readers._audit import Audit
from wtools.readers._grade_scale import Scale, is_birads, number_of, rank_grades
from wtools.readers._labels import Labels
from wtools.readers._patients import one_spelling
from wtools.readers._tables import is_blank

SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}


class UnusableRows(ValueError):
    """Some rows cannot be used. The first line says so, and the rest is the whole report."""

    def __init__(self, summary: str, audit: Audit) -> None:
        super().__init__(summary, audit)
        self.summary, self.audit = summary, audit

    def __str__(self) -> str:
        return f"{self.summary}\n{self.audit}"


@dataclass(kw_only=True)
class Row:
    """One case. A label is None if the table has no column for it."""

    where: str
    grade: str | None = None
    patient: str | None = None
    split: str | None = None
    rater: str | None = None
    ratings: list[tuple[str, str]] | None = None  # The filled cells, and where each is.
    rank: int | None = None
    votes: list[int] = field(default_factory=list)  # The ranks of the ratings.
    is_incomplete: bool = False
    faults: dict[str, str] = field(default_factory=dict)  # By the audit's names, with any reason.

    @property
    def has_say(self) -> bool:
        """Whether its grades count when the scale is inferred."""
        return not self.is_incomplete

    @property
    def spelt(self) -> list[tuple[str, str]]:
        """Its grade and its ratings, and where each is."""
        return ([] if self.grade is None else [(self.grade, self.where)]) + (self.ratings or [])

    def __str__(self) -> str:
        return self.where


AnyRow = TypeVar("AnyRow", bound=Row)


def rows_of(table: pd.DataFrame, kind: type[AnyRow]) -> list[AnyRow]:
    """From cells under their roles, indexed by where each row is."""
    if "patient" in table:
        table = table.assign(patient=one_spelling(table["patient"]))
    rows = []
    for where, cells in zip(table.index, table.to_dict("records"), strict=True):
        if "raters" in cells:
            cells["ratings"] = [(cell, where) for cell in cells.pop("raters") if not is_blank(cell)]
        row = kind(where=where, **cells)
        if row.split and row.split.lower() not in SPLIT_NAMES:
            raise ValueError(
                f"{row.where}: the split must be train, val or test, not {row.split!r}; "
                "correct it, or ignore the column with split=False (--no-split)"
            )
        row.split = row.split and SPLIT_NAMES[row.split.lower()]
        rows.append(row)
    return rows


def leave_out_birads_0(rows: Sequence[Row], scale: Scale | None, heading: str) -> list[str]:
    """Mark the rows that have no other grade, and drop such ratings from the rest."""
    cells = {cell for row in rows for cell, _ in row.spelt}
    if scale is not None or not is_birads(heading, cells):
        return []
    zeros = {cell for cell in cells if number_of(cell) == "0"}
    n_ratings = 0
    for row in rows:
        if row.ratings:
            kept = [rating for rating in row.ratings if rating[0] not in zeros]
            n_ratings += len(row.ratings) - len(kept)
            row.ratings, row.is_incomplete = kept, not kept
        if row.grade is not None:
            row.is_incomplete = row.grade in zeros
    count = sum(row.is_incomplete for row in rows)
    ratings = f"{n_ratings:,} ratings and " if n_ratings else ""
    return [
        f"BI-RADS 0 means 'incomplete', and is not the lowest grade, so {ratings}{count:,} of "
        f"{len(rows):,} rows were left out. To keep them, give the whole scale with grades= "
        "(--grades)."
    ] * bool(count or n_ratings)


def rank(rows: Sequence[Row], scale: Scale | None, skip_bad: bool) -> tuple[str, ...]:
    """Give each row its rank and votes, or its faults. Returns the names of the scale."""
    first_seen: dict[str, str] = {}
    for cell, where in (each for row in rows if row.has_say for each in row.spelt):
        first_seen.setdefault(cell, where)
    ranks, names = rank_grades(first_seen, scale)
    for row in rows:
        row.votes = sorted(ranks[cell] for cell, _ in row.ratings or [] if cell in ranks)
        if row.grade is not None:
            row.rank = ranks.get(row.grade)
        elif row.votes:
            row.rank = row.votes[(len(row.votes) - 1) // 2]
        unknown = [each for each in row.spelt if each[0] not in ranks and not is_blank(each[0])]
        if row.rank is None and not unknown:
            row.faults["ungraded"] = ""
        elif unknown and row.has_say:
            cell, where = unknown[0]
            fault = f": unknown grade {cell!r}; the grades given are {', '.join(names)}"
            if not skip_bad:  # Now, and not after every image has been decoded.
                raise ValueError(
                    f"{where}{fault}. Add it to grades= (--grades), or leave such rows out "
                    "with skip_bad=True (--skip-bad)"
                )
            row.faults["off_scale"] = fault
        if row.patient == "":
            row.faults["no_patient"] = ""
        if row.split == "":
            row.faults["no_split"] = ""
    return names


def doubt_of_zero(
    rows: Sequence[Row], scale: Scale | None, names: tuple[str, ...], unit: str
) -> list[str]:
    if scale is not None or names[:2] != ("0", "1") or any(1 in (r.rank, *r.votes) for r in rows):
        return []
    return [
        f"0 was taken for the lowest grade, though no {unit} has a 1. If it means 'not graded', "
        "as in BI-RADS, give the scale with grades= (--grades) and skip_bad=True (--skip-bad)."
    ]


def faults_of(rows: Sequence[Row]) -> dict[str, list[str]]:
    """The rows that cannot be used, under the audit's names."""
    faults = defaultdict(list)
    for row in rows:
        for fault, reason in row.faults.items():
            faults[fault].append(f"{row}{reason}")
    return faults


def labels_of(rows: Sequence[Row], grade_names: tuple[str, ...]) -> dict[str, Any]:
    """The fields of `Labels`, but for the names, from ranked rows."""
    labels: dict[str, Any] = {"grades": np.array([row.rank for row in rows], np.int64)}
    if rows and rows[0].patient is not None:
        labels["patients"] = np.array([row.patient for row in rows], str)
    if rows and rows[0].split is not None:
        labels["split"] = np.array([row.split for row in rows], str)
    if rows and rows[0].ratings is not None:
        # A reference grade with no rating beside it is its row's one vote.
        votes: list[Any] = [row.votes or [row.rank] for row in rows]
        labels["votes"] = np.array([np.bincount(v, minlength=len(grade_names)) for v in votes])
    return labels | {"grade_names": grade_names}


def rows_in_use(data: Labels, n_rows: int, *, by_rater: bool) -> str:
    count = data.votes.sum() if by_rater and data.votes is not None else len(data)
    return f"{count} of {n_rows} rows are in use"
