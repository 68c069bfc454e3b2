"""A long table, as one measure for each group of its rows."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wtools._messages import some, warn_unused
from wtools.readers._cells import NumberReader, Place, category, check_finite
from wtools.readers._tables import find_column, is_total, open_table, parse_number
from wtools.transport import Measure

TINY = 5  # A group with fewer rows is mostly noise.
UNLIKE = 5  # A column with a spread this many times another's has 25 times its weight.
_CELLS_AT_ONCE = 100_000
# Curly quotes and dashes, back to what was typed before a word processor changed them.
_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")

Headings = Hashable | Sequence[Hashable]


def read_distributions(
    table: str | PathLike | pd.DataFrame,
    by: Headings,
    values: Headings,
    *,
    weights: Hashable | None = None,
    scales: ArrayLike | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> dict[Any, Measure]:
    """Read a table with a row for each observation into a distribution for each group.

    A row with no group, a missing value, or no weight is left out, and a warning counts such rows.

    Parameters
    ----------
    table : path or DataFrame
        CSV or other delimited text, which may be compressed, or xlsx.
    by : heading, or list of headings
        The groups. A file's names stay text, and several headings give tuples.
    values : heading, or list of headings
        The coordinates of each point.
    weights : heading, optional
        How much each row counts within its group.
    scales : list of numbers, optional
        What to divide each of `values` by, so that one unit of each matters equally.
    decimal, encoding, sheet
        As in `read_graded_table`.

    Returns
    -------
    dict
        A `Measure` for each name, in natural order, for `WassersteinKMeans` and `choose_k`.

    References
    ----------
    The manual's page :doc:`/docs/own-data`.

    Examples
    --------
    >>> import wtools as wt
    >>> import pandas as pd
    >>> visits = pd.DataFrame({"clinic": ["north", "south"] * 5, "wait": range(10)})
    >>> waits = wt.read_distributions(visits, by="clinic", values="wait")
    >>> {name: round(float(measure.mean[0]), 3) for name, measure in waits.items()}
    {'north': 4.0, 'south': 5.0}
    """
    named = {"by": _listed(by), "values": _listed(values), "weights": _listed(weights)}
    divisors = _checked_scales(scales, named)
    source = _source(table, named, encoding, sheet)
    found = _find_columns(source.name, source.headings, named)
    numeric = found["values"] + found["weights"]
    reader = NumberReader(
        lambda: ({h: _texts(part[h]) for h in numeric} for part in source.parts()),
        "",
        decimal,
        point_is_usual=source.point_is_usual,
    )
    groups = _Groups(found)
    for part in source.parts():
        place = partial(source.place, part)
        groups.add(
            part, np.column_stack([_numbers(part[h], reader, place) for h in numeric]), place
        )
    measures, notes = groups.measures(divisors)
    if not measures:
        raise ValueError(f"{source.name} has no row to use: {'; '.join(notes) or 'it is empty'}")
    for note in notes + _doubts(measures, found, divisors):
        warnings.warn(f"{source.name}: {note}", stacklevel=2)
    return measures


@dataclass(frozen=True)
class _Source:
    """A file or a DataFrame, read a part at a time."""

    name: str
    unit: str
    headings: list
    parts: Callable[[], Iterable[pd.DataFrame]]
    point_is_usual: bool = True

    def place(self, part: pd.DataFrame, row: int) -> str:
        return f"{self.name}, {self.unit} {part.index[row]}"


def _source(table: Any, named: dict[str, list], encoding: str, sheet: str | None) -> _Source:
    if isinstance(table, pd.DataFrame):
        warn_unused(
            "Given a DataFrame, the reader",
            stacklevel=3,
            encoding=encoding != "utf-8",
            sheet=sheet is not None,
        )
        levels = [name for name in table.index.names if name in named["by"] and name not in table]
        frame = table.reset_index(levels) if levels else table
        return _Source("the table", "row", list(frame), lambda: [frame])
    hoped = [str(heading) for listed in named.values() for heading in listed]
    file = open_table(Path(table), hoped, encoding=encoding, sheet=sheet)
    parts = partial(file.parts, max(_CELLS_AT_ONCE // len(file.header), 64))
    return _Source(file.name, "line", file.headings, parts, file.delimiter in (",", None))


class _Groups:
    """The rows read so far, as numbers alone, so that a long table's text is never held."""

    def __init__(self, found: dict[str, list]) -> None:
        self.found = found
        self.codes: dict[Any, int] = {}
        self.owners: list[np.ndarray] = []
        self.rows: list[np.ndarray] = []
        self.left_out: Counter[str] = Counter()
        self.n_rows = 0

    def add(self, part: pd.DataFrame, numbers: np.ndarray, place: Place) -> None:
        by, weights = self.found["by"], self.found["weights"]
        within = part.groupby(by, sort=False, dropna=False, observed=True).ngroup().to_numpy()
        firsts = part[by].iloc[np.unique(within, return_index=True)[1]]
        names = firsts.itertuples(index=False, name=None)
        owners = np.array(list(map(self._code, names)), np.int32)[within]
        faults = {f"no {' or '.join(map(str, by))}": owners < 0}
        for heading, column in zip(self.found["values"] + weights, numbers.T, strict=True):
            faults[f"no {heading}"] = np.isnan(column)
        if weights:
            for row in np.flatnonzero(numbers[:, -1] < 0).tolist():
                raise ValueError(
                    f"{place(row)}: the weight {numbers[row, -1]:g} is negative; correct it, or "
                    "leave it empty"
                )
            faults["a weight of 0"] = numbers[:, -1] == 0
        is_kept = np.ones(len(part), bool)
        for reason, is_faulty in faults.items():
            self.left_out[reason] += int((is_faulty & is_kept).sum())
            is_kept &= ~is_faulty
        self.n_rows += len(part)
        self.owners.append(owners[is_kept])
        self.rows.append(numbers[is_kept])

    def _code(self, cells: tuple) -> int:
        cells = tuple(cell.strip() if isinstance(cell, str) else cell for cell in cells)
        if any(pd.isna(cell) is True or cell == "" for cell in cells):
            return -1
        return self.codes.setdefault(cells, len(self.codes))

    def measures(self, divisors: np.ndarray) -> tuple[dict[Any, Measure], list[str]]:
        owners, rows = np.concatenate(self.owners), np.concatenate(self.rows)
        self.rows.clear()
        sizes = np.bincount(owners, minlength=len(self.codes))
        members = np.split(owners.argsort(kind="stable"), sizes.cumsum())
        measures, emptied, dim = {}, [], len(divisors)
        for cells in sorted(self.codes, key=_natural):
            name, own = cells if len(cells) > 1 else cells[0], rows[members[self.codes[cells]]]
            if not len(own):
                emptied.append(name)
            elif len(own) == 1 < sizes.max() and any(map(is_total, map(str, cells))):
                self.left_out["a total"] += 1
            else:
                weights = own[:, dim] if self.found["weights"] else None
                measures[name] = Measure(own[:, :dim] / divisors, weights)
        if not (reasons := [f"{n:,} with {why}" for why, n in self.left_out.items() if n]):
            return measures, []
        note = f"left out {self.left_out.total():,} of {self.n_rows:,} rows: {', '.join(reasons)}"
        return measures, [note + f". No row is left of {some(emptied)}" * bool(emptied)]


def _listed(headings: Any) -> list:
    if headings is None:
        return []
    return list(headings) if pd.api.types.is_list_like(headings) else [headings]


def _checked_scales(scales: ArrayLike | None, named: dict[str, list]) -> np.ndarray:
    for role in ("by", "values"):
        if not named[role]:
            raise ValueError(f"{role}= (--{role}) must name at least one column")
    if len(named["weights"]) > 1:
        raise ValueError(f"weights= (--weights) must name one column, got {named['weights']}")
    dim = len(named["values"])
    divisors = np.ones(dim) if scales is None else np.atleast_1d(np.asarray(scales, float))
    if divisors.shape != (dim,) or not (np.isfinite(divisors) & (divisors > 0)).all():
        raise ValueError(
            f"scales= (--scales) must have a positive number for each of the {dim} value columns, "
            f"got {scales!r}"
        )
    return divisors


def _find_columns(source: str, headings: list, named: dict[str, list]) -> dict[str, list]:
    blank = pd.DataFrame(columns=list(map(str, headings)))
    found: dict[str, list] = {role: [] for role in named}
    for role, names in named.items():
        for name in names:
            if (column := find_column(blank, [str(name)])) is None:
                raise ValueError(
                    f"there is no column {name!r} for {role}= (--{role}): {source} has the "
                    f"columns {some(map(repr, headings), 60)}"
                )
            found[role].append(headings[list(blank).index(column.name)])
    for heading, count in Counter(found["by"] + found["values"]).items():
        if count > 1:
            raise ValueError(
                f"{heading!r} is named twice; a column is a group or one of the values"
            )
    return found


def _texts(column: pd.Series) -> list[str]:
    if pd.api.types.infer_dtype(column, skipna=False) == "string" and column.dtype == object:
        return column.tolist()
    return ["" if pd.isna(cell) else str(cell).strip() for cell in column]


def _numbers(column: pd.Series, reader: NumberReader, place: Place) -> np.ndarray:
    if column.dtype.kind in "mM":
        raise ValueError(
            f"{column.name!r} holds times; make them numbers first, as in "
            "(end - start).dt.total_seconds()"
        )
    if column.dtype.kind not in "biuf":
        return reader.read(str(column.name), _texts(column), place)
    numbers = column.to_numpy(float, na_value=np.nan)
    check_finite(str(column.name), numbers, place)
    return numbers


def _natural(cells: tuple) -> list:
    """Numbers by their size, and "ward 2" before "ward 10"."""

    def key(text: str) -> tuple:
        if (number := parse_number(text)) is not None:
            return 0, number, text
        pieces = re.split(r"([0-9]+)", text.casefold())
        return 1, [int(piece) if odd % 2 else piece for odd, piece in enumerate(pieces)], text

    return [key(str(cell)) for cell in cells]


def _doubts(
    measures: dict[Any, Measure], found: dict[str, list], divisors: np.ndarray
) -> list[str]:
    notes = []
    # One row with a weight may stand for thousands.
    if not found["weights"] and (tiny := [name for name, m in measures.items() if len(m) < TINY]):
        notes.append(
            f"{len(tiny):,} of {len(measures):,} groups have fewer than {TINY} rows, so their "
            f"distributions are mostly noise: {some(tiny)}"
        )
    spellings = defaultdict(list)
    for name in measures:
        cells = name if isinstance(name, tuple) else [name]
        spellings[tuple(category(str(cell).translate(_TYPED)) for cell in cells)].append(name)
    if alike := [" and ".join(map(repr, names)) for names in spellings.values() if len(names) > 1]:
        notes.append(f"these names are spelt nearly alike, and were kept apart: {some(alike)}")
    if unknown := [repr(names[0]) for key, names in spellings.items() if None in key]:
        notes.append(f"{some(unknown)} may stand for an unknown group, and was read as a name")
    if len(divisors) > 1:
        means = np.array([measure.mean for measure in measures.values()])
        within = [m.weights @ (m.points - m.mean) ** 2 for m in measures.values()]
        spreads = np.sqrt(np.mean(within, axis=0) + means.var(axis=0))
        varies = spreads > 1e-12 * np.abs(means).max(axis=0)
        if spreads.max() > UNLIKE * spreads.min(where=varies, initial=np.inf):
            advice = ",".join(f"{each:.3g}" for each in np.where(varies, spreads, 1) * divisors)
            narrow = found["values"][np.where(varies, spreads, np.inf).argmin()]
            wide = found["values"][spreads.argmax()]
            notes.append(
                f"the value columns are on very different scales: {wide!r} will decide the "
                f"distances, and {narrow!r} will hardly count. To divide each by its "
                f"standard deviation, give scales=[{advice}] (--scales {advice})"
            )
    return notes
