"""Rows of features with grades on an ordered scale."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wtools._archive import as_json
from wtools._arrays import as_array
from wtools._cache import digest
from wtools._cells import Missing
from wtools._messages import some
from wtools.readers._labels import Audit, Labels, case_fields, grade_fields, warn_of_audit
from wtools.readers._suspects import RECODED, giveaways, id_columns, patients_among, patients_from
from wtools.readers._table import Replace, Table, TableOptions

Kinds = Mapping[str, str]  # "number" or "text", by heading.

# In a frame's `attrs`: its columns of text, so that codes stay text when it comes back to us.
TEXT = "wtools.text"


@dataclass(frozen=True, eq=False, repr=False, init=False)
class GradedFeatures(Labels):
    """A table of features, each row with a grade on an ordered scale.

    Make one from what is in memory, or read a file with `read_graded_table`.

    Parameters
    ----------
    X : DataFrame, array, tensor or list, (n, features)
        Numbers and text, with any missing values. Make numeric codes a categorical.
    grades : array, (n,), optional
        Whole numbers; or an ordered categorical; or labels that `grade_names` orders, or ranks.
        By default the median of `votes`, and the lower of the middle two.
    patients : array, (n,), optional
        Each row's patient, whose rows always share a fold. By default, a column of ids that repeat;
        with False, none.
    split : array of str, (n,), optional
        ``"train"``, ``"val"`` or ``"test"`` for each row.
    votes : array of int, (n, N), optional
        How many raters gave each row each grade.
    grade_names : sequence of str, optional
        The whole scale, lowest first. By default it runs from the lowest grade to the highest.
    names : array, (n,), optional
        A name for each row. By default, the DataFrame's index or the row's number.
    name : str
        The set's name, for titles.
    synthetic : bool
        Whether the rows were generated.
    keep, missing, replace : optional
        As in `read_graded_table`.

    Attributes
    ----------
    features : DataFrame
        Columns of float64, with NaN where a value is missing, and of text, with None. Ids, and
        the grade under another name, are not among them.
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
    _aside: pd.DataFrame | None = None  # Columns that are no features, though a model's may be.
    _options: str = "{}"  # As JSON.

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
        keep: str | Sequence[str] | None = None,
        missing: Missing = None,
        replace: Replace = None,
        **fields: Any,
    ) -> None:
        if unknown := [key for key in fields if not key.startswith("_")]:
            raise TypeError(f"GradedFeatures got an unexpected keyword argument {unknown[0]!r}")
        vars(self).update(name=name, synthetic=synthetic)  # A frozen class has no other way.
        if fields:  # From `read_graded_table` or `dataclasses.replace`, and so read already.
            vars(self).update(fields, X=X.reset_index(drop=True), names=names, patients=patients)
            vars(self).update(grades=grades, grade_names=grade_names, votes=votes, split=split)
            self._check_labels(len(X))
            return
        frame, has_headings = as_frame(X)
        table = Table(frame, (), TableOptions(missing=missing, replace=replace), is_features=True)
        names = frame.index if names is None else names
        vars(self).update(
            **grade_fields(grades, grade_names, votes, missing),
            **case_fields(self.unit, names, None if patients is False else patients, split),
            X=_features_in_memory(table),
            _skipped=Audit(),
            _patients_waived=patients is False,
            _has_headings=has_headings,
            _options=stored(table.options),
        )
        self._check_labels(len(frame))
        graded = self.subset(self.grades >= 0) if self.grades.min() < 0 else self
        vars(self).update(vars(graded._screened(table.named("keep", keep))))
        if self._aside is not None:
            warn_of_audit(name, self, len(frame))

    def _screened(self, keep: Sequence[str]) -> "GradedFeatures":
        """Without ids and the grade under another name. An id that repeats is the patient."""
        doubted = self.X.drop(columns=list(keep))
        ids = dict(id_columns(doubted, self.grades, self.patients))
        leaks = dict(giveaways(doubted, self.grades))
        copies = [heading for heading in leaks if leaks[heading] == RECODED]
        # Without a heading, 0, 1, 2, ... may well be a measurement, unless each comes again.
        sure = [h for h in ids if self.has_headings or not self.X[h].is_unique]
        dropped = [heading for heading in self.X if heading in sure or heading in copies]
        if len(dropped) == self.X.shape[1]:
            dropped = []

        def told(heading: str, why: str) -> str:
            if heading in dropped:
                return f"{heading!r} {why}, so it was left out. To use it, give keep= (--keep)"
            return f"{heading!r} {why}; unless it is known beforehand, leave it out (--ignore)"

        audit = replace(
            self._skipped,
            id_columns=tuple(told(h, ids[h]) for h in ids if h not in copies),
            giveaways=tuple(told(h, leaks[h]) for h in leaks if h in copies or h not in ids),
        )
        aside = pd.concat([self._aside, self.X[dropped]], axis=1)
        patients = self.patients
        if patients is None and not self._patients_waived:
            heading, patients = patients_among(aside.drop(columns=copies, errors="ignore"))
            if patients is not None:
                decision = patients_from(heading, patients)
                audit = replace(audit, decisions=(*audit.decisions, decision))
        X, aside = self.X.drop(columns=dropped), aside if aside.shape[1] else None
        return replace(self, X=X, _aside=aside, patients=patients, _skipped=audit)

    @property
    def read_with(self) -> dict[str, Any]:
        """The `missing` and `replace` by which new rows mean what these do."""
        return json.loads(self._options)

    @property
    def features(self) -> pd.DataFrame:
        """The columns of numbers and of text."""
        return self.X

    @property
    def kinds(self) -> dict[str, str]:
        """Whether each feature is a ``"number"`` or ``"text"``."""
        return kinds_of(self.X)

    @property
    def has_headings(self) -> bool:
        """Whether the columns came with names."""
        return self._has_headings

    def _every_column(self) -> pd.DataFrame:
        """With those that were left out, which another table's model may use."""
        every = pd.concat([self.X, self._aside], axis=1)
        every = every.loc[:, ~every.columns.duplicated()]
        return every if self.has_headings else every.rename(columns=int).sort_index(axis=1)

    def _inputs_at(self, rows: np.ndarray) -> dict[str, Any]:
        aside = None if self._aside is None else self._aside.iloc[rows].reset_index(drop=True)
        return {"X": self.X.iloc[rows], "_aside": aside}

    def _identity(self) -> tuple[str, ...]:
        return digest(self.kinds, self.has_headings, self.row_hashes.tolist()), self.kind

    @cached_property
    def row_hashes(self) -> np.ndarray:
        """A digest of each row's features, whatever the order of the columns."""
        kinds = self.kinds
        order = sorted(kinds, key=lambda name: (re.sub(r"[\W_]", "", name.casefold()), name))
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


def as_frame(X: Any) -> tuple[pd.DataFrame, bool]:
    """`X` as a DataFrame with str headings, and whether they are its own."""
    if hasattr(X, "toarray"):
        raise TypeError("sparse input is not supported; give X.toarray()")
    if isinstance(X, pd.Series):
        X = X.to_frame()
    elif isinstance(X, dict) or (isinstance(X, list) and X and isinstance(X[0], dict)):
        X = pd.DataFrame(X)
    elif not isinstance(X, pd.DataFrame):
        X = pd.DataFrame(rows := _matrix(X), dtype=rows.dtype, copy=False)
    if not X.shape[1]:
        raise ValueError(f"X has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    if not len(X):
        raise ValueError(f"X has no rows (shape={X.shape})")
    frame = X.set_axis(pd.Index(list(map(str, X.columns)), dtype=object), axis=1)
    return frame, list(X.columns) != list(range(X.shape[1]))


def _matrix(X: Any) -> np.ndarray:
    if isinstance(X, str) or hasattr(X, "__fspath__"):
        raise TypeError(f"X must be an array or a DataFrame; read {X} with read_graded_table")
    if isinstance(X, list | tuple):
        widths = [len(row) if hasattr(row, "__len__") else 1 for row in X]
        if len(set(widths)) > 1 and not isinstance(X[0], str):
            row = next(row for row, width in enumerate(widths) if width != widths[0])
            raise ValueError(f"row {row} of X has {widths[row]} values, but row 0 has {widths[0]}")
    rows = as_array(X)
    if rows.ndim != 2:
        raise ValueError(
            f"X must have a row for each case and a column for each feature, not the shape "
            f"{rows.shape}. Reshape your data, as by X.reshape(len(X), -1)."
        )
    return rows.astype(str).astype(object) if rows.dtype.kind in "SUT" else rows


def _features_in_memory(table: Table) -> pd.DataFrame:
    cells = table.cells
    table.find(*cells.columns[cells.columns.duplicated()])  # It refuses twins.
    kinds = dict.fromkeys(cells, "number")
    for heading, dtype in cells.dtypes.items():
        if heading in cells.attrs.get(TEXT, ()) or (
            dtype.kind not in "biuf" and table.kind(cells, heading) in ("text", "date")
        ):
            kinds[heading] = "text"
    way_out = ', or make the column text with .astype("category")'
    return checked(table, features_of(table, cells, kinds, way_out=way_out))


def features_of(
    table: Table,
    part: pd.DataFrame,
    kinds: Kinds,
    headings: Sequence[str] | None = None,
    way_out: str = "",
) -> pd.DataFrame:
    """Columns of float64 and of categories. `headings` are the table's own for those of `kinds`."""
    own = dict(zip(kinds, headings or kinds, strict=True))
    numeric = [name for name in kinds if kinds[name] == "number"]
    block = table.numbers(part, [own[name] for name in numeric], way_out)
    features = pd.DataFrame(block, columns=pd.Index(numeric, dtype=object), copy=False)
    if text := tuple(name for name in kinds if kinds[name] == "text"):
        # Left to itself, pandas 3 would give text its own string type.
        words = pd.DataFrame(
            {name: table.categories(part, own[name]) for name in text}, dtype=object
        )
        features = pd.concat([features, words], axis=1)[list(kinds)]
        features.columns = features.columns.astype(object)
        features.attrs[TEXT] = text
    return features


def kinds_of(features: pd.DataFrame) -> dict[str, str]:
    return {h: "number" if dtype.kind == "f" else "text" for h, dtype in features.dtypes.items()}


def headings_for(kinds: Kinds, table: Table) -> list[str]:
    """A new table's heading for each feature of a training table."""
    found = {name: table.find(name) for name in kinds}
    # One column cannot be both "Age" and "age".
    lacking = [name for name, own in found.items() if own is None or (own != name and own in kinds)]
    if lacking:
        columns = "columns" if len(lacking) > 1 else "column"
        raise ValueError(
            f"{table.name} lacks the {columns} {some(map(repr, lacking), 20)} of the training "
            f"table; it has {some(map(repr, table.headings), 20)}"
        )
    return list(map(str, found.values()))


def checked(table: Table, features: pd.DataFrame) -> pd.DataFrame:
    """The features, if none holds a code for unknown."""
    for heading, column in features.items():
        if column.dtype.kind == "f":
            table.refuse_codes(heading, column.to_numpy())
    return features


def stored(options: TableOptions) -> str:
    """The options that new rows are read with too, as JSON."""

    def plain(option: Any) -> Any:
        if isinstance(option, Mapping):
            return {str(key): plain(value) for key, value in option.items()}
        return list(option) if pd.api.types.is_list_like(option) else option

    return as_json({"missing": plain(options.missing), "replace": plain(options.replace or {})})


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
