"""A table's features, whole or a part at a time, read to the same values."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wtools.readers._cells import NumberReader, number_in
from wtools.readers._features import (
    Kinds,
    as_frame,
    categories,
    frame_of,
    normalised,
    positions_of,
)
from wtools.readers._roles import USUAL, Roles
from wtools.readers._suspects import is_id_heading
from wtools.readers._tables import Table, is_total, open_table, plain_name

_CELLS_AT_ONCE = 200_000


def read_features(
    table: Table,
    parts: Callable[[], Iterable[pd.DataFrame]],
    kinds: Kinds,
    decimal: str | None,
    way_out: str = "",
) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """What turns each of `parts`, cells under the headings of `kinds`, into features."""
    numeric = [heading for heading in kinds if kinds[heading] == "number"]
    numbers = NumberReader(
        lambda: ({heading: part[heading].tolist() for heading in numeric} for part in parts()),
        way_out,
        decimal,
        point_is_usual=table.delimiter in (",", None),
    )

    def read(part: pd.DataFrame) -> pd.DataFrame:
        def place(row: int) -> str:
            return f"{table.name}, line {part.index[row]}"

        columns = zip(kinds, part.to_numpy(object).T.tolist(), strict=True)
        return frame_of(
            {
                name: categories(cells)
                if kinds[name] == "text"
                else numbers.read(name, cells, place)
                for name, cells in columns
            }
        )

    return read


def feature_chunks(
    source: Any,
    kinds: Kinds,
    *,
    has_headings: bool = True,
    encoding: str = "utf-8",
    sheet: str | None = None,
    case: str | None = None,
    rows: int | None = None,
    decimal: str | None = None,
) -> Iterator[tuple[np.ndarray, pd.DataFrame]]:
    """New cases' names and features, a part at a time, with the training table's columns.

    Parameters
    ----------
    source : path, DataFrame or array
        Delimited text is never held whole. A workbook is.
    kinds : mapping
        ``"number"`` or ``"text"`` for each heading of the training table.
    has_headings : bool
        Whether the training table had headings. If it had none, columns go by position.
    case : str, optional
        The column of names. By default, one headed as an id or a patient, or else the line.
    rows : int, optional
        The length of a part. By default, the wider the table, the shorter.
    encoding, sheet, decimal
        As in `read_graded_table`.
    """
    if rows is not None and rows < 1:
        raise ValueError(f"rows must be at least 1, not {rows}")
    if not isinstance(source, str | PathLike):
        yield from _in_memory(source, kinds, has_headings, case, rows)
        return
    hoped = [*(kinds if has_headings else []), *([case] if case else [])]
    table = open_table(Path(source), hoped, encoding=encoding, sheet=sheet)
    if not has_headings and case is None:
        table = _with_any_header(table, kinds)
    positions, named_by = _columns(table.name, table.headings, kinds, has_headings, case)
    size = rows or max(_CELLS_AT_ONCE // len(table.header), 64)

    def own(part: pd.DataFrame) -> pd.DataFrame:
        return part.iloc[:, positions].set_axis(list(kinds), axis=1)

    read = read_features(table, lambda: map(own, table.parts(size)), kinds, decimal)
    n_empty, first_empty = 0, 0
    for part in table.parts(size):
        ids = [""] * len(part) if named_by is None else part.iloc[:, named_by]
        features = read(own(part))
        if len(empty := part.index[features.isna().all(axis=1).to_numpy()]):
            n_empty, first_empty = n_empty + len(empty), first_empty or empty[0]
        yield case_names(ids, part.index), features
    # Every row gets its answer, so that the answers line up with the file.
    if n_empty:
        warnings.warn(
            f"{table.name}: {n_empty:,} rows, the first on line {first_empty}, have no value for "
            "any feature, so their grades rest on nothing",
            stacklevel=2,
        )
    if is_total(word := next(filter(None, part.iloc[-1]))):
        warnings.warn(
            f"{table.name}, line {part.index[-1]} starts with {word!r}, but was read as a case",
            stacklevel=2,
        )


def case_names(ids: Iterable[str], lines: Iterable[int]) -> np.ndarray:
    return np.array([name or f"line {line}" for name, line in zip(ids, lines, strict=True)], str)


def _in_memory(
    X: Any, kinds: Kinds, has_headings: bool, case: str | None, rows: int | None
) -> Iterator[tuple[np.ndarray, pd.DataFrame]]:
    frame, is_headed = as_frame(X)
    if not len(frame):
        raise ValueError(f"X has no rows (shape={frame.shape})")
    positions, named_by = _columns("X", list(frame), kinds, has_headings and is_headed, case)
    ids = frame.index if named_by is None else frame.iloc[:, named_by]
    names = np.array([str(name) for name in ids], str)
    features = normalised(frame.iloc[:, positions].set_axis(list(kinds), axis=1), kinds)
    size = rows or max(_CELLS_AT_ONCE // len(kinds), 64)
    for start in range(0, len(frame), size):
        part = slice(start, start + size)
        yield names[part], features.iloc[part].reset_index(drop=True)


def _columns(
    source: str, headings: list[str], kinds: Kinds, by_name: bool, case: str | None
) -> tuple[list[int], int | None]:
    """The positions of the features, and of the cases' names."""
    if case is None:
        patients = [name for name in headings if plain_name(name) in USUAL["patient"][0].split()]
        ids = [name for name in headings if is_id_heading(name) and name not in patients]
        # An unnamed index column, as pandas writes, is the last choice.
        ids = sorted(ids + patients, key=lambda name: plain_name(name) in ("column1", "unnamed0"))
        has_spare = by_name or len(headings) > len(kinds)
        ids = [name for name in ids if has_spare and name not in kinds]
    else:
        ids = Roles(source, pd.DataFrame(columns=headings), {"case": case}).columns["case"]
    named_by = headings.index(ids[0]) if ids else None
    if by_name or set(kinds) <= set(headings):
        return positions_of(kinds, headings, source), named_by
    positions = [position for position in range(len(headings)) if position != named_by]
    if len(positions) != len(kinds):
        raise ValueError(
            f"{source} has {len(positions)} features, but the training table had {len(kinds)}; "
            "without headings in both, columns are matched by their position"
        )
    return positions, named_by


def _with_any_header(table: Table, kinds: Kinds) -> Table:
    """For a model of unnamed columns, a first row that is of numbers is a case like the rest."""
    line, first = next(iter(table.lines()))
    if set(kinds) <= set(first) and all(cell in kinds or not cell.isdecimal() for cell in first):
        if len(first) == len(kinds):
            warnings.warn(f"{table.name}, line {line} was taken for the headings", stacklevel=3)
        return replace(table, header=first, header_line=line)
    if any(number_in(cell) is not None for cell in first if cell):
        return replace(table, header=[f"at {k + 1}" for k in range(len(first))], header_line=0)
    return table
