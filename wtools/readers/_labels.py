"""What every graded set has, whatever its inputs: grades, votes, patients, split and audit."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wtools._arrays import as_array, as_vector
from wtools._cache import digest
from wtools._cells import Missing, codes_in
from wtools._messages import short, warn
from wtools._scale import Scale, is_unknown, one_spelling
from wtools.transport import in_grade_order

SPLITS = ("train", "val", "test")
SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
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

    Each attribute is a tuple with a sentence for each case found. The report is true if there is
    any but the ``decisions``, which say what the reader guessed and how to overrule it.
    """

    missing: tuple[str, ...] = _finding("Missing {unit}s")
    unreadable: tuple[str, ...] = _finding("Unreadable {unit}s")
    ungraded: tuple[str, ...] = _finding("Rows with an empty grade")
    no_patient: tuple[str, ...] = _finding("Rows with an empty patient")
    no_split: tuple[str, ...] = _finding("Rows with an empty split")
    empty_grades: tuple[str, ...] = _finding("Grades with no {unit}")
    conflicts: tuple[str, ...] = _finding("Identical {unit}s with different grades")
    repeats: tuple[str, ...] = _finding("Identical {unit}s with the same grade")
    leaked_patients: tuple[str, ...] = _finding("Patients on both sides of the split")
    leaked_images: tuple[str, ...] = _finding("Identical {unit}s on both sides of the split")
    off_scale: tuple[str, ...] = _finding("Rows with a grade that is not on the scale")
    incomplete: tuple[str, ...] = _finding("Rows of BI-RADS 0 (incomplete), left out")
    unknown_patients: tuple[str, ...] = _finding("Patients that cannot be told")
    id_columns: tuple[str, ...] = _finding("Columns that seem to be ids")
    giveaways: tuple[str, ...] = _finding("Columns that give the grade away")
    decisions: tuple[str, ...] = _finding(_DECIDED)
    _unit: str = field(default="image", compare=False)

    def _findings(self) -> dict[str, tuple[str, ...]]:
        every = {
            kind.metadata["title"].format(unit=self._unit): getattr(self, kind.name)
            for kind in fields(self)
            if kind.metadata
        }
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


def _shared_rows(keys: np.ndarray) -> list[list[int]]:
    """The rows of each key that occurs more than once."""
    rows = defaultdict(list)
    for row in np.flatnonzero(pd.Index(keys, dtype=object).duplicated(keep=False)).tolist():
        rows[keys[row]].append(row)
    return list(rows.values())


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
    def former_hashes(self) -> list[str] | None:
        """The `row_hashes` that an earlier release gave, and its models hold, if they differ."""
        return None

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
        """The same inputs with other `grades`, from 0, and no votes, as for a study of noise."""
        ranks = Scale.listed(range(self.n_grades)).ranks(grades, "grades")
        return replace(self, grades=ranks, votes=None)

    def audit(self) -> Audit:
        """Report skipped rows, empty grades, identical inputs, leaks, and what was guessed."""
        labels = np.array(self.grade_names, object)[self.grades]
        split = np.full(len(self), "") if self.split is None else self.split
        twins = _shared_rows(self.twins)
        present = set(labels.tolist())

        def listed(rows: list[int], column: np.ndarray) -> str:
            return ", ".join(f"{short(self.names[row])} ({column[row]})" for row in rows)

        leaked = []
        if self.patients is not None and self.split is not None:
            for rows in _shared_rows(self.patients):
                if len(set(split[rows])) > 1:
                    leaked.append(f"{short(self.patients[rows[0]])}: {listed(rows, split)}")
        return replace(
            self._skipped,
            _unit=self.unit,
            empty_grades=tuple(name for name in self.grade_names if name not in present),
            conflicts=tuple(listed(rows, labels) for rows in twins if len(set(labels[rows])) > 1),
            repeats=tuple(listed(rows, labels) for rows in twins if len(set(labels[rows])) == 1),
            leaked_images=tuple(listed(rows, split) for rows in twins if len(set(split[rows])) > 1),
            leaked_patients=tuple(leaked),
        )


def warn_of_audit(source: str, data: Labels, n_rows: int, *, by_rater: bool = False) -> None:
    count = data.votes.sum() if by_rater and data.votes is not None else len(data)
    warn(f"{source}: {count} of {n_rows} rows are in use.\n{data.audit()}", AuditWarning)


def grade_fields(
    grades: ArrayLike | None,
    grade_names: Sequence[str] | None,
    votes: ArrayLike | None,
    missing: Missing,
) -> dict[str, Any]:
    """Those fields of `Labels`, from what users hold in memory. A code in `missing` ranks -1."""
    if grade_names is None:  # Otherwise they say which grade each column is.
        (votes,) = in_grade_order(votes=votes)
    counts = None if votes is None else _vote_counts(votes)
    if grades is not None:
        codes = codes_in(missing, getattr(grades, "name", None))
        scale = Scale.of(grades, grade_names, name="grades", missing=codes, probabilities=votes)
        ranks = _ranks(scale, grades, codes, or_ranks=grade_names is not None)
    elif counts is not None:
        scale = Scale.of([], grade_names, probabilities=votes) or Scale.of(range(counts.shape[1]))
    else:
        raise ValueError("give grades, or the raters' votes")
    if counts is not None:
        counts = scale.in_order(votes).astype(np.int64) if hasattr(votes, "columns") else counts
        ranks = median_vote(counts) if grades is None else ranks
    return {"grades": ranks, "grade_names": scale.names, "votes": counts}


def case_fields(
    unit: str, names: ArrayLike, patients: ArrayLike | None, split: ArrayLike | None
) -> dict[str, Any]:
    """As `grade_fields`, for the labels that are no grades."""
    if patients is not None:
        patients = one_spelling(patients)
        if (unknown := patients == "").any():  # As text, they would all be one patient, "nan".
            raise ValueError(
                f"patients is empty for {unknown.sum()} {unit}s, such as row {unknown.argmax()}; "
                "give each its patient, or an id of its own"
            )
    if split is not None:
        split = split_names(split, "row {}".format).astype(str)
    names = np.array(list(map(str, as_vector(names, object))), object)
    return {"names": names, "patients": patients, "split": split}


def _ranks(scale: Scale, grades: Any, codes: list[str] | None, *, or_ranks: bool) -> np.ndarray:
    is_code = is_unknown(grades, codes) & ~is_unknown(grades)
    if not is_code.any():
        return scale.ranks(grades, "grades", or_ranks=or_ranks)
    ranks = np.full(len(is_code), -1)
    ranks[~is_code] = scale.ranks(as_vector(grades)[~is_code], "grades", or_ranks=or_ranks)
    warn(f"{is_code.sum():,} cases are left out, as missing= names their grade")
    return ranks


def split_names(cells: Any, where: Callable[[int], str], way_out: str = "") -> np.ndarray:
    """Each of `cells` as "train", "val" or "test", unless it is empty."""
    places, distinct = pd.factorize(as_vector(cells, object), use_na_sentinel=False)
    names = [SPLIT_NAMES.get(str(cell).lower(), None if cell else "") for cell in distinct]
    if None in names:
        raise ValueError(
            f"{where((places == names.index(None)).argmax())}: the split must be train, val or "
            f"test, not {short(distinct[names.index(None)])!r}{way_out}"
        )
    return np.array(names, object)[places]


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
