"""The rows that a model is asked to grade, in whatever form they come."""

from collections.abc import Iterator, Mapping
from itertools import compress
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from wtools._cells import codes_in, heading_key
from wtools._messages import some, warn_unused
from wtools.grading._encoding import Encoding, numeric_headings
from wtools.grading._units import UnitCheck
from wtools.readers import (
    GradedFeatures,
    GradedImages,
    Roles,
    Table,
    TableOptions,
    Totals,
    as_frame,
    features_of,
    headings_for,
    is_id_heading,
    kinds_of,
    value_of,
)

CELLS_AT_ONCE = 200_000

Part = tuple[list[str], np.ndarray, np.ndarray]  # Names, a row for each, and which are cases.


def encoded(
    rows: Any,
    encoding: Encoding,
    trained: dict[str, Any],
    /,
    *,
    every_row: bool = False,
    case: str | None = None,
    **given: Any,
) -> Iterator[Part]:
    """A network's inputs, a part at a time. Totals and blank rows keep their places, as no cases.

    The options that are `given` add to those it was `trained` with. `every_row` makes all cases.
    """
    if isinstance(rows, GradedImages):
        raise ValueError(f"This model grades the rows of a table, and {rows.name} holds images.")
    ranges = encoding.ranges
    if isinstance(rows, GradedFeatures):  # Its cells were read and checked already.
        unused = dict.fromkeys(given, True)
        warn_unused("Given a GradedFeatures, the model", case=case is not None, **unused)
        rows, every_row, case = rows._every_column().set_axis(rows.names), True, None
        given, trained, ranges = {}, {}, {}
    table, own, named_by = _opened(rows, encoding, case, with_trainings(given, trained))
    table.check_headings(TableOptions(**given).renamed(own))
    table.options = table.options.renamed(own)
    words = {word for known in encoding.categories.values() for word in known}
    summed = [own[name] for name in numeric_headings(encoding.kinds)]
    totals = Totals(table, table.headings, summed, may_average=True, categories=words)
    units = UnitCheck(encoding.gap_shares, encoding.extents)
    size = max(CELLS_AT_ONCE // len(own), 64)
    lows, highs = np.reshape(list(ranges.values()), (-1, 2)).T
    blank: list[object] = []
    for whole in table.parts():
        for part in (whole.iloc[start : start + size] for start in range(0, len(whole), size)):
            is_case = np.ones(len(part), bool) if every_row else ~totals.among(part)
            features = features_of(table, part[is_case], encoding.kinds, list(own.values()))
            values = features[list(ranges)].to_numpy(float)
            for name in compress(ranges, ((values < lows) | (values > highs)).any(axis=0)):
                table.refuse_codes(own[name], features[name].to_numpy(), ranges[name])
            features = features.set_axis(np.flatnonzero(is_case)).reindex(range(len(part)))
            if not every_row and len(own) > 1:
                is_blank = is_case & features.isna().all(axis=1).to_numpy()
                blank, is_case = blank + part.index[is_blank].tolist(), is_case & ~is_blank
            units.add(features[is_case])
            encoding.warn_of_unseen(features[is_case])
            names = table.row_names(part, named_by and table.names(part, named_by))
            yield names.tolist(), encoding.inputs(features), is_case
    if blank:
        table.notes.append(f"Rows with no value are no cases: {table.unit} {some(blank)}.")
    table.warn()
    if not units.n_rows:
        raise ValueError(f"No case has a value in any of the columns {some(own, 10)}.")
    units.finish()


def columns_as_trained(data: GradedFeatures, encoding: Encoding) -> pd.DataFrame:
    if list(kinds_of(data.features).items()) == list(encoding.kinds.items()):
        return data.features
    table, own, _ = _opened(data._every_column(), encoding, None, {})
    return features_of(table, table.cells, encoding.kinds, list(own.values()))


def with_trainings(given: dict[str, Any], trained: dict[str, Any]) -> dict[str, Any]:
    """A table's options, under which a cell that training explained still means what it did."""
    replace, codes = trained.get("replace") or {}, trained.get("missing")
    if "missing" in given and codes is not None:
        if isinstance(codes, Mapping):
            emptied = {each: dict.fromkeys(codes_in(codes, each) or ()) for each in codes}
            replace = _joined(emptied, replace)
        else:
            replace = dict.fromkeys(codes_in(codes) or ()) | replace
    return trained | given | {"replace": _joined(replace, given.get("replace", {}))}


def _joined(first: Any, second: Any) -> Any:
    """Two mappings, and those within them, as one. Otherwise the second prevails."""
    if not isinstance(first, Mapping) or not isinstance(second, Mapping):
        return second
    return {**first} | {key: _joined(first.get(key), value) for key, value in second.items()}


def _opened(
    rows: Any, encoding: Encoding, case: str | None, reading: dict[str, Any]
) -> tuple[Table, dict[str, str], str | None]:
    """The table, its own heading for each column of training, and that of the cases' names."""
    kinds, by_name = encoding.kinds, encoding.has_headings
    options = TableOptions(**reading)
    if isinstance(rows, str | PathLike):
        table = Table(
            rows, [*(kinds if by_name else []), *filter(None, [case])], options, is_new=True
        )
        if not by_name and case is None:
            _allow_no_header(table, kinds)
    else:
        frame, is_headed = as_frame(as_rows(rows, kinds))
        table = Table(frame, (), options, is_features=True, is_new=True)
        by_name &= is_headed
    ids = Roles(table, {"case": case}).of("case")
    if not ids and (by_name or len(table.headings) > len(kinds)):
        ids = [name for name in table.headings if is_id_heading(name) and name not in kinds]
        # An unnamed index column, as pandas writes, is the last choice.
        ids.sort(key=lambda name: heading_key(name) in ("column1", "unnamed0"))
    named_by = table.find(*ids[:1])
    headings = [heading for heading in table.headings if heading != named_by]
    if by_name or set(kinds) <= set(table.headings):
        headings = headings_for(kinds, table)
    elif len(set(headings)) != len(kinds):
        raise ValueError(
            f"{table.name} has {len(set(headings))} features, but the training table had "
            f"{len(kinds)}; without headings in both, columns are matched by their position"
        )
    return table, dict(zip(kinds, headings, strict=True)), named_by


def as_rows(X: Any, kinds: Mapping[str, str]) -> Any:
    """One case may come as a Series, or as a dict of plain values."""
    if isinstance(X, Mapping) and not any(map(pd.api.types.is_list_like, X.values())):
        return pd.DataFrame([dict(X)])
    if isinstance(X, pd.Series):
        has_features = set(map(heading_key, kinds)) <= set(map(heading_key, X.index))
        if len(kinds) > 1 or (has_features and X.index.dtype.kind == "O"):
            return pd.DataFrame([X]).infer_objects()
    return X


def _allow_no_header(table: Table, kinds: Mapping[str, str]) -> None:
    """For a model of unnamed columns, a first row that is of numbers is a case like the rest."""
    assert table.file
    line, first = next(iter(table.file.start.items()))
    if set(kinds) <= set(first) and all(cell in kinds or not cell.isdecimal() for cell in first):
        table.start_at(line)
        if len(first) == len(kinds):
            table.notes.append(f"Line {line} was taken for the headings.")
    elif any(value_of(cell) is not None for cell in first if cell):
        table.start_at(line, [f"at {k + 1}" for k in range(len(first))])
