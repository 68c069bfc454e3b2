"""The one report on what is wrong with a graded set."""

from collections import defaultdict
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd

_DECIDED = "Decided for you"


class AuditWarning(UserWarning):
    """A reader's report on a graded set, which ``audit()`` gives again.

    References
    ----------
    The manual's page :doc:`/docs/own-data`.

    Examples
    --------
    >>> import wtools as wt
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=wt.AuditWarning):
    ...     data = wt.GradedFeatures({"id": ["a", "b", "c"], "age": [61, 47, 55]}, [0, 1, 1])
    >>> list(data.features)
    ['age']
    """


def _finding(title: str) -> Any:
    return field(default=(), metadata={"title": title})


@dataclass(frozen=True, repr=False)
class Audit:
    """What to know about a graded set before training on it. Print it, or call `table`.

    Each attribute is a tuple with one sentence for each case found, and the report is true if
    there is any.

    Attributes
    ----------
    missing, unreadable, ungraded, off_scale, no_patient, no_split
        Rows that cannot be used. A set that was read with ``skip_bad=True`` lacks them.
    incomplete
        Rows of BI-RADS 0, which the set lacks.
    unknown_patients
        Why images of one patient may lie on both sides of a split undetected.
    empty_grades
        Grades of the scale that no image or row has.
    conflicts, repeats
        Identical images or rows, with different grades and with the same.
    leaked_patients, leaked_images
        Patients and identical images or rows that are in more than one part of the split.
    id_columns, giveaways
        A table's columns that seem to name its rows, and those that follow from the grade.
    decisions
        What the reader guessed, and how to overrule it. These alone do not make the report true.
    """

    missing: tuple[str, ...] = _finding("Missing images")
    unreadable: tuple[str, ...] = _finding("Unreadable images")
    ungraded: tuple[str, ...] = _finding("Rows with an empty grade")
    no_patient: tuple[str, ...] = _finding("Rows with an empty patient")
    no_split: tuple[str, ...] = _finding("Rows with an empty split")
    empty_grades: tuple[str, ...] = _finding("Grades with no image")
    conflicts: tuple[str, ...] = _finding("Identical images with different grades")
    repeats: tuple[str, ...] = _finding("Identical images with the same grade")
    leaked_patients: tuple[str, ...] = _finding("Patients on both sides of the split")
    leaked_images: tuple[str, ...] = _finding("Identical images on both sides of the split")
    off_scale: tuple[str, ...] = _finding("Rows with a grade that is not on the scale")
    incomplete: tuple[str, ...] = _finding("Rows of BI-RADS 0 (incomplete), left out")
    unknown_patients: tuple[str, ...] = _finding("Patients that cannot be told")
    decisions: tuple[str, ...] = _finding(_DECIDED)
    id_columns: tuple[str, ...] = _finding("Columns that seem to be ids")
    giveaways: tuple[str, ...] = _finding("Columns that give the grade away")
    _unit: str = field(default="image", compare=False)

    def _findings(self) -> dict[str, tuple[str, ...]]:
        every = {
            kind.metadata["title"].replace("image", self._unit): getattr(self, kind.name)
            for kind in fields(self)
            if kind.metadata
        }
        every[_DECIDED] = every.pop(_DECIDED)  # Last, after the problems.
        return {title: cases for title, cases in every.items() if cases}

    def table(self) -> pd.DataFrame:
        """Every case, in the columns ``problem`` and ``case``. Printing shows 20 of each kind."""
        rows = [(title, case) for title, cases in self._findings().items() for case in cases]
        return pd.DataFrame(rows, columns=["problem", "case"])

    def __bool__(self) -> bool:
        return bool(self._findings().keys() - {_DECIDED})

    def __repr__(self) -> str:
        lines = [] if self else ["No problems found."]
        for title, cases in self._findings().items():
            lines += [f"{title}: {len(cases)}", *(f"  {case}" for case in cases[:20])]
            if len(cases) > 20:
                lines.append(f"  and {len(cases) - 20} more")
        return "\n".join(lines)


def unknown_patients(n_images: int, way_out: str) -> str:
    return (
        f"each of the {n_images:,} images counts as its own patient, so if one person has "
        f"several, no split is safe from leaks; {way_out}"
    )


def shared_rows(keys: np.ndarray) -> list[list[int]]:
    """The rows of each key that occurs more than once."""
    rows = defaultdict(list)
    for row in np.flatnonzero(pd.Index(keys, dtype=object).duplicated(keep=False)).tolist():
        rows[keys[row]].append(row)
    return list(rows.values())
