"""Rows of features with grades on an ordered scale."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wtools._cache import digest
from wtools.readers._audit import Audit
from wtools.readers._features import as_frame, kinds_of, normalised
from wtools.readers._labels import Labels, label_fields
from wtools.readers._suspects import giveaways, id_columns
from wtools.readers._tables import plain_name


@dataclass(frozen=True, eq=False, repr=False, init=False)
class GradedFeatures(Labels):
    """A table of features, each row with a grade on an ordered scale.

    Make one from what is in memory, or read a file with `read_graded_table`.

    Parameters
    ----------
    X : DataFrame, array, tensor or list, (n, features)
        Numbers and text, with any missing values. Make numeric codes a categorical.
    grades : array, (n,), optional
        Whole numbers from 0; or an ordered categorical; or words that `grade_names` orders.
        By default the median of `votes`, and the lower of the middle two.
    patients : array, (n,), optional
        Each row's patient. A patient's rows always share a fold.
    split : array of str, (n,), optional
        ``"train"``, ``"val"`` or ``"test"`` for each row.
    votes : array of int, (n, N), optional
        How many raters gave each row each grade.
    grade_names : sequence of str, optional
        The whole scale, lowest first. By default it runs from 0 to the highest grade.
    names : array, (n,), optional
        A name for each row. By default, the DataFrame's index or the row's number.
    name : str
        The set's name, for titles.
    synthetic : bool
        Whether the rows were generated.

    Attributes
    ----------
    features : DataFrame
        Columns of float64, with NaN where a value is missing, and of text, with None.
    has_headings : bool
        Whether `X` named its columns. If not, they are ``"0"``, ``"1"`` and so on.

    References
    ----------
    The manual's page :doc:`/docs/own-data`.

    Examples
    --------
    >>> import wtools as wt
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [61, 47, None], "sex": ["F", " f", "M"]})
    >>> data = wt.GradedFeatures(X, ["mild", "none", "mild"], grade_names=["none", "mild"])
    >>> data
    <table: 3 rows; by grade, none: 1, mild: 2>
    >>> data.features["sex"].tolist()
    ['f', 'f', 'm']
    """

    unit: ClassVar[str] = "row"
    kind: ClassVar[str] = "table"

    X: pd.DataFrame  # Fields bear the arguments' names, so that `dataclasses.replace` works.
    _has_headings: bool = True
    _roles: Mapping[str, list[str]] | None = None  # A file's other columns, by their roles.

    def __init__(
        self,
        X: Any,
        grades: ArrayLike | None = None,
        patients: ArrayLike | None = None,
        split: ArrayLike | None = None,
        votes: ArrayLike | None = None,
        *,
        grade_names: Sequence[str] | None = None,
        names: ArrayLike | None = None,
        name: str = "table",
        synthetic: bool = False,
        _skipped: Audit | None = None,
        _patients_waived: bool = False,
        _has_headings: bool | None = None,
        _roles: Mapping[str, list[str]] | None = None,
    ) -> None:
        frame, has_headings = as_frame(X)
        if not len(frame) and _has_headings is None:  # A subset may be empty.
            raise ValueError(f"X has no rows (shape={frame.shape})")
        names = [str(name) for name in frame.index] if names is None else names
        vars(self).update(
            label_fields(self.unit, grades, grade_names, names, patients, split, votes),
            X=normalised(frame),
            name=name,
            synthetic=synthetic,
            _skipped=Audit() if _skipped is None else _skipped,
            _patients_waived=_patients_waived,
            _has_headings=has_headings if _has_headings is None else _has_headings,
            _roles=_roles,
        )
        self._check_labels(len(frame))

    @property
    def features(self) -> pd.DataFrame:
        """The columns of numbers and of text."""
        return self.X

    @property
    def has_headings(self) -> bool:
        """Whether the columns came with names."""
        return self._has_headings

    def audit(self) -> Audit:
        """Report skipped rows, identical rows, leaks, ids, and columns that give the grade away."""
        return replace(super().audit(), **self._suspects)

    @cached_property
    def _suspects(self) -> dict[str, Any]:
        way_out = "drop it from X" if self._roles is None else "drop it with ignore= (--ignore)"
        return {
            "id_columns": tuple(f"{case}; {way_out}" for case in id_columns(self.X)),
            "giveaways": tuple(
                f"{case}; unless it is known before the grade is, {way_out}"
                for case in giveaways(self.X, self.grades)
            ),
        }

    def _inputs_at(self, rows: np.ndarray) -> dict[str, Any]:
        return {"X": self.X.iloc[rows]}

    def _identity(self) -> tuple[str, ...]:
        return digest(kinds_of(self.X), self.has_headings, self.row_hashes.tolist()), self.kind

    @cached_property
    def row_hashes(self) -> np.ndarray:
        """A digest of each row's features, whatever the order of the columns."""
        kinds = kinds_of(self.X)
        order = sorted(kinds, key=lambda heading: (plain_name(heading), heading))
        numbers = self.X[[h for h in order if kinds[h] == "number"]].to_numpy(float)
        text = self.X[[h for h in order if kinds[h] == "text"]].to_numpy(object).tolist()
        hashes = []
        for start in range(0, len(self), 1024):
            part = numbers[start : start + 1024]
            part = np.where(np.isnan(part), np.nan, part + 0.0)  # Equal values get equal bytes.
            hashes += [
                hashlib.sha256(row.tobytes() + repr(words).encode()).hexdigest()[:32]
                for row, words in zip(part, text[start : start + 1024], strict=True)
            ]
        return np.array(hashes, dtype=str)

    @cached_property
    def twins(self) -> np.ndarray:
        """A label for each row, shared by identical rows that chance cannot explain.

        In a table of a few coarse columns, different people often have the same row.
        """
        _, first, group = np.unique(self.row_hashes, return_index=True, return_inverse=True)
        if len(first) == len(self):
            return self.row_hashes
        repeated = np.flatnonzero(np.bincount(group) > 1)
        is_chance = _surprise(self.X.iloc[first], repeated) < np.log(len(self) ** 2)
        labels = self.row_hashes.astype(object)
        for row in np.flatnonzero(np.isin(group, repeated[is_chance])):
            labels[row] += f"-{row}"
        return labels.astype(str)


def _surprise(distinct: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    """For each of `rows`, minus the log of the chance that someone else has all its values."""
    surprises = []
    for _, column in distinct.items():
        codes = pd.factorize(column.to_numpy(), use_na_sentinel=False)[0]
        others = np.bincount(codes)[codes[rows]] - 1
        surprises.append(-np.log((others + 0.1) / (len(codes) - 0.9)))
    # Columns are correlated, so all but the row's rarest value are down-weighted.
    weights = np.arange(len(surprises), 0, -1) ** -0.5
    return weights @ np.sort(surprises, axis=0)
