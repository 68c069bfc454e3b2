"""New cases' features, a part at a time, read to the same values as a training table's."""

from collections.abc import Collection, Iterator, Mapping
from itertools import compress
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from wtools._cells import heading_key
from wtools._messages import some
from wtools.readers._features import Kinds, as_frame, features_of, headings_for
from wtools.readers._numbers import value_of
from wtools.readers._roles import Roles, listed
from wtools.readers._suspects import is_id_heading
from wtools.readers._table import Table
from wtools.readers._totals import Totals

CELLS_AT_ONCE = 200_000


def feature_chunks(
    source: Any,
    kinds: Kinds,
    *,
    has_headings: bool = True,
    categories: Collection[str] | None = (),
    ranges: Mapping[str, tuple[float, float]] | None = None,
    case: str | None = None,
    **reading: Any,
) -> Iterator[tuple[np.ndarray, pd.DataFrame, np.ndarray]]:
    """Names, the training table's columns, and which rows are cases: not totals or footnotes.

    Parameters
    ----------
    source : path, DataFrame or array; or a Series or a dict for one case
        Delimited text is never held whole. A workbook is.
    kinds : mapping
        ``"number"`` or ``"text"`` for each heading of the training table.
    has_headings : bool
        Whether the training table had headings. If it had none, columns go by position.
    categories : collection of str
        The training table's words, which never name a total. With None, every row is a case.
    ranges : mapping, optional
        The training table's, by which a code for unknown is told.
    case : str, optional
        The column of names. By default, one headed as an id or a patient, or else the line.
    **reading
        The options of `Table`.
    """
    if isinstance(source, str | PathLike):
        hoped = [*(kinds if has_headings else []), *listed(case)]
        table = Table(source, hoped, is_new=True, **reading)
        if not has_headings and case is None:
            _allow_no_header(table, kinds)
    else:
        frame, is_headed = as_frame(_as_rows(source, kinds))
        table = Table(frame, is_features=True, is_new=True, **reading)
        has_headings &= is_headed
    headings, named_by = _columns(table, kinds, has_headings, case)
    own = dict(zip(kinds, headings, strict=True))
    summed = [own[name] for name in kinds if kinds[name] == "number"]
    totals = Totals(table, table.headings, summed, may_average=True, categories=categories or ())
    size = max(CELLS_AT_ONCE // len(kinds), 64)
    ranges = ranges or {}
    lows, highs = np.reshape(list(ranges.values()), (-1, 2)).T
    blank: list[object] = []
    for whole in table.parts():
        for part in (whole.iloc[start : start + size] for start in range(0, len(whole), size)):
            is_case = np.ones(len(part), bool) if categories is None else ~totals.among(part)
            features = features_of(table, part if is_case.all() else part[is_case], kinds, headings)
            values = features[list(ranges)].to_numpy(float)
            for name in compress(ranges, ((values < lows) | (values > highs)).any(axis=0)):
                table.refuse_codes(own[name], features[name].to_numpy(), ranges[name])
            if not is_case.all():  # A total keeps its place, so that answers line up with the file.
                features = features.set_axis(np.flatnonzero(is_case)).reindex(range(len(part)))
            if categories is not None and len(kinds) > 1:  # Nor is a footnote a case.
                is_blank = is_case & features.isna().all(axis=1).to_numpy()
                blank, is_case = blank + part.index[is_blank].tolist(), is_case & ~is_blank
            yield (
                case_names(table, part, named_by and table.names(part, named_by)),
                features,
                is_case,
            )
    if blank:
        table.notes.append(f"Rows with no value are no cases: {table.unit} {some(blank)}.")
    table.warn()


def case_names(table: Table, part: pd.DataFrame, ids: Any) -> np.ndarray:
    """Each row's id, or else its line or its label in the DataFrame."""
    names = np.full(len(part), "", object) if ids is None else np.array(ids, object)
    prefix, is_empty = "line " if table.file else "", names == ""
    names[is_empty] = [f"{prefix}{line}" for line in part.index[is_empty]]
    return names


def _as_rows(X: Any, kinds: Kinds) -> Any:
    """One case may come as a Series, or as a dict of plain values."""
    if isinstance(X, Mapping) and not any(map(pd.api.types.is_list_like, X.values())):
        return pd.DataFrame([dict(X)])
    if isinstance(X, pd.Series):
        has_features = set(map(heading_key, kinds)) <= set(map(heading_key, X.index))
        if len(kinds) > 1 or (has_features and X.index.dtype.kind == "O"):
            return pd.DataFrame([X]).infer_objects()
    return X


def _columns(
    table: Table, kinds: Kinds, by_name: bool, case: str | None
) -> tuple[list[str], str | None]:
    """The headings of the features, and of the cases' names."""
    ids = Roles(table, {"case": case}).of("case")
    if not ids and (by_name or len(table.headings) > len(kinds)):
        ids = [name for name in table.headings if is_id_heading(name) and name not in kinds]
        # An unnamed index column, as pandas writes, is the last choice.
        ids.sort(key=lambda name: heading_key(name) in ("column1", "unnamed0"))
    named_by = table.find(*ids[:1])
    if by_name or set(kinds) <= set(table.headings):
        return headings_for(kinds, table), named_by
    headings = [heading for heading in table.headings if heading != named_by]
    if len(set(headings)) != len(kinds):
        raise ValueError(
            f"{table.name} has {len(set(headings))} features, but the training table had "
            f"{len(kinds)}; without headings in both, columns are matched by their position"
        )
    return headings, named_by


def _allow_no_header(table: Table, kinds: Kinds) -> None:
    """For a model of unnamed columns, a first row that is of numbers is a case like the rest."""
    assert table.file
    line, first = next(iter(table.file.start.items()))
    if set(kinds) <= set(first) and all(cell in kinds or not cell.isdecimal() for cell in first):
        table.start_at(line)
        if len(first) == len(kinds):
            table.notes.append(f"Line {line} was taken for the headings.")
    elif any(value_of(cell) is not None for cell in first if cell):
        table.start_at(line, [f"at {k + 1}" for k in range(len(first))])
