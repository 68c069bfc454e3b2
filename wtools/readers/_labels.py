"""What every graded set has, whatever its inputs: grades, votes, patients and a split."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wtools._arrays import as_array, as_vector
from wtools._cache import digest
from wtools._messages import some
from wtools._scale import Scale
from wtools.readers._audit import Audit, shared_rows
from wtools.readers._grade_scale import MAX_GRADES, rank_grades
from wtools.transport import in_grade_order

SPLITS = ("train", "val", "test")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Labels:
    """The labels of a graded set. A subclass adds the inputs."""

    unit: ClassVar[str]  # What messages call one member of the set.

    grades: np.ndarray
    grade_names: tuple[str, ...]
    names: np.ndarray
    patients: np.ndarray | None = None
    split: np.ndarray | None = None
    votes: np.ndarray | None = None
    name: str = "data"
    synthetic: bool = False
    _skipped: Audit = field(default_factory=Audit)  # What the reader found, and decided.
    _patients_waived: bool = False  # The user, or the set's loader, knows that there are none.

    def _check_labels(self, n: int) -> None:
        for label in ("grades", "names", "patients", "split"):
            column = getattr(self, label)
            if column is not None and column.shape != (n,):
                raise ValueError(f"{n} {self.unit}s, but {label} has the shape {column.shape}")
        if self.n_grades > MAX_GRADES:
            raise ValueError(f"{self.n_grades} grades are over the limit of {MAX_GRADES}")
        if self.votes is not None and self.votes.shape != (n, self.n_grades):
            raise ValueError(
                f"{n} {self.unit}s on {self.n_grades} grades, but votes has the shape "
                f"{self.votes.shape}; it needs a column for each grade, that counts its raters"
            )
        if len(unknown := self.grades[self.grades >= self.n_grades]):
            raise ValueError(f"the grade {unknown[0]} is not among 0 to {self.n_grades - 1}")
        if self.split is not None and (odd := set(self.split.tolist()) - set(SPLITS)):
            raise ValueError(f"split must hold train, val or test, not {min(odd)!r}")

    def __len__(self) -> int:
        return len(self.grades)

    def __repr__(self) -> str:
        counts = np.bincount(self.grades, minlength=self.n_grades)
        scale = ", ".join(f"{name}: {n}" for name, n in zip(self.grade_names, counts, strict=True))
        votes = "" if self.votes is None else f", {self.votes.sum()} votes"
        return f"<{self.name}: {len(self)} {self.unit}s{votes}; by grade, {scale}>"

    @property
    def n_grades(self) -> int:
        """The length of the scale."""
        return len(self.grade_names)

    @property
    def scale(self) -> Scale:
        """The ordered grades."""
        return Scale.named(self.grade_names)

    @property
    def labels(self) -> np.ndarray:
        """Each case's grade as you spelt it, and as a model predicts it."""
        return self.scale.at(self.grades)

    @property
    def row_hashes(self) -> np.ndarray:
        """A digest of each row's inputs, the same for identical inputs in any set."""
        raise NotImplementedError

    @property
    def twins(self) -> np.ndarray:
        """A label for each row, shared by copies of one case, which must share a fold."""
        return self.row_hashes

    @property
    def fingerprint(self) -> str:
        """A digest of the inputs and the labels: of all that training depends on."""
        columns = [c if c is None else c.tolist() for c in (self.grades, self.patients, self.split)]
        if self.votes is not None:
            columns.append(self.votes.tolist())
        return digest(*self._identity(), self.n_grades, columns)

    def _identity(self) -> tuple[str, ...]:
        """The inputs' part of the fingerprint."""
        raise NotImplementedError

    def _inputs_at(self, rows: np.ndarray) -> dict[str, Any]:
        """The fields that hold inputs, cut down to `rows`."""
        raise NotImplementedError

    def subset(self, indices: Any) -> Self:
        """The rows at `indices` (positions, a mask or a slice), on the same scale."""
        rows = np.arange(len(self))[indices]
        columns = {k: getattr(self, k) for k in ("grades", "names", "patients", "split", "votes")}
        kept: dict[str, Any] = {k: v if v is None else v[rows] for k, v in columns.items()}
        return replace(self, **kept, **self._inputs_at(rows))

    def with_grades(self, grades: ArrayLike) -> Self:
        """The same inputs with other grades and no votes, as for a study of label noise."""
        return replace(self, grades=_whole_grades(grades), votes=None)

    def audit(self) -> Audit:
        """Report skipped rows, empty grades, identical inputs, leaks, and what was guessed."""
        labels = np.array(self.grade_names)[self.grades]
        split = np.full(len(self), "") if self.split is None else self.split
        twins = shared_rows(self.twins)
        present = set(labels.tolist())

        def listed(rows: list[int], column: np.ndarray) -> str:
            return ", ".join(f"{self.names[row]} ({column[row]})" for row in rows)

        return replace(
            self._skipped,
            _unit=self.unit,
            empty_grades=tuple(name for name in self.grade_names if name not in present),
            conflicts=tuple(listed(rows, labels) for rows in twins if len(set(labels[rows])) > 1),
            repeats=tuple(listed(rows, labels) for rows in twins if len(set(labels[rows])) == 1),
            leaked_images=tuple(listed(rows, split) for rows in twins if len(set(split[rows])) > 1),
            leaked_patients=()
            if self.patients is None
            else tuple(
                f"{self.patients[rows[0]]}: {listed(rows, split)}"
                for rows in shared_rows(self.patients)
                if len(set(split[rows])) > 1
            ),
        )


def label_fields(
    unit: str,
    grades: ArrayLike | None,
    grade_names: Sequence[str] | None,
    names: ArrayLike,
    patients: ArrayLike | None,
    split: ArrayLike | None,
    votes: ArrayLike | None,
) -> dict[str, Any]:
    """The fields of `Labels`, from labels as users hold them."""
    if grade_names is None:  # Otherwise they say which grade each column is.
        (votes,) = in_grade_order(votes=votes)
    counts = None if votes is None else _vote_counts(votes)
    if grades is not None:
        ranks, grade_names = _ranks(grades, grade_names)
    elif counts is not None:
        ranks = median_vote(counts)
    else:
        raise ValueError("give grades, or the raters' votes")
    n_grades = ranks.max(initial=0) + 1 if counts is None else counts.shape[1]
    if counts is not None and grade_names is None:
        n_grades = max(n_grades, ranks.max(initial=0) + 1)
    return {
        "grades": ranks,
        "grade_names": tuple(map(str, range(n_grades) if grade_names is None else grade_names)),
        "names": as_vector(names).astype(str),
        "patients": None if patients is None else _patient_names(patients, unit),
        "split": None if split is None else as_vector(split).astype(str),
        "votes": counts,
    }


def median_vote(votes: np.ndarray) -> np.ndarray:
    """Each row's median grade, and the lower of the middle two."""
    return (2 * votes.cumsum(axis=1) < votes.sum(axis=1, keepdims=True)).sum(axis=1, dtype=np.int64)


def _vote_counts(votes: ArrayLike) -> np.ndarray:
    counts = as_array(votes)
    if counts.ndim != 2 or counts.dtype.kind not in "biuf":
        raise ValueError(
            "votes must be numbers of raters, with a row for each case and a column for each "
            f"grade, not {counts.dtype} of the shape {counts.shape}"
        )
    if len(odd := counts[~np.isfinite(counts) | (counts != np.floor(counts)) | (counts < 0)]):
        raise ValueError(f"votes must count the raters who gave each grade, so cannot be {odd[0]}")
    if len(unrated := np.flatnonzero(~counts.any(axis=1))):
        raise ValueError(f"votes counts no rater in row {unrated[0]}; give it one, or leave it out")
    return counts.astype(np.int64)


def _ranks(grades: Any, names: Sequence[str] | None) -> tuple[np.ndarray, Sequence[str] | None]:
    """The grades as whole numbers from 0, and the scale's names where they are known."""
    if isinstance(grades, pd.DataFrame) and grades.shape[1] == 1:
        grades = grades.iloc[:, 0]
    values = as_vector(grades)
    if values.ndim == 1 and (empty := pd.isna(values)).any():
        raise ValueError(
            f"grades must be whole numbers or names, not {values[empty][0]} as in row "
            f"{empty.argmax()}; leave out the rows that have no grade"
        )
    if getattr(getattr(grades, "dtype", None), "ordered", False):
        ordered = pd.Categorical(grades)
        if names is None:
            return ordered.codes.astype(np.int64), list(ordered.categories)
        values = values.astype(str)
    elif values.dtype == object:
        values = np.array(values.tolist())
    if values.dtype.kind != "U" or names is None or values.ndim != 1:
        return _whole_grades(values), names
    ranks, _ = rank_grades(dict.fromkeys(values.tolist(), "grades"), list(names))
    if unknown := sorted(set(values.tolist()) - set(ranks)):
        raise ValueError(f"grade_names lacks {some(map(repr, unknown))}; it has {some(names, 20)}")
    return np.array([ranks[value] for value in values.tolist()], np.int64), names


def _patient_names(patients: ArrayLike, unit: str) -> np.ndarray:
    ids = as_vector(patients, object)
    if (unknown := pd.isna(ids)).any():  # As text, they would all be one patient called "nan".
        raise ValueError(
            f"patients is empty for {unknown.sum()} {unit}s, such as row {unknown.argmax()}; "
            "give each its patient, or an id of its own"
        )
    return as_vector(patients).astype(str)


def _whole_grades(grades: ArrayLike) -> np.ndarray:
    values = as_vector(grades)
    if values.dtype.kind not in "biuf":
        raise ValueError(
            "grades must be whole numbers from 0; for words, give their order, lowest first, as "
            "grade_names"
        )
    if len(odd := values[(values != np.floor(values)) | (values < 0) | (values >= MAX_GRADES)]):
        raise ValueError(f"grades must be whole numbers from 0 to {MAX_GRADES - 1}, not {odd[0]}")
    return values.astype(np.int64)
