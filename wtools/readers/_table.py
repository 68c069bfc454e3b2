"""The one table under every reader: its headings, its cells with their lines, and their values."""

import dataclasses
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from functools import cached_property
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from wtools._cells import Missing, category, codes_in, heading_key, is_missing, number, refuse_codes
from wtools._files import is_workbook, unguarded
from wtools._messages import as_option, short, some, warn_unused
from wtools.readers._header import find_header, n_header_rows
from wtools.readers._numbers import DOUBTFUL, kind_of, marks_shown, plain_numbers, value_of
from wtools.readers._table_files import FOOTNOTE, TextFile, Workbook, as_text

# The value of each cell that is no number, for every column or by heading.
Replace = Mapping[Any, Any] | None
OR_MISSING = "if it stands for unknown, give it as missing= (--missing)"


@dataclass(frozen=True)
class TableOptions:
    """How a table is read. Every reader takes these, and `read_graded_table` documents them."""

    encoding: str = "utf-8"
    sheet: str | None = None
    decimal: str | None = None
    missing: Missing = None
    replace: Replace = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal= (--decimal) must be '.' or ',', not {self.decimal!r}")
        if not isinstance(self.replace, Mapping | None):
            raise ValueError(
                f"replace= takes a dict, such as {{'<0.5': 0.25}}, not {self.replace!r}"
            )

    @property
    def headings(self) -> list[Any]:
        """The columns for which `missing` or `replace` has something of their own."""
        named = [*self.missing] if isinstance(self.missing, Mapping) else []
        return named + [key for key, v in (self.replace or {}).items() if isinstance(v, Mapping)]

    def renamed(self, headings: Mapping[str, str]) -> Self:
        """The same options for a table in which these columns have other headings."""
        new = {heading_key(name): heading for name, heading in headings.items()}
        missing = self.missing
        if isinstance(missing, Mapping):
            missing = {new.get(heading_key(key), key): codes for key, codes in missing.items()}
        replace = {
            new.get(heading_key(key), key) if isinstance(value, Mapping) else key: value
            for key, value in (self.replace or {}).items()
        }
        return dataclasses.replace(self, missing=missing, replace=replace)

    def codes(self, heading: str) -> list[str] | None:
        """A column's codes for unknown; None if `missing` says nothing of it."""
        return codes_in(self.missing, heading)

    def explained(self, heading: str) -> dict[str, float]:
        """The values that `missing` and `replace` give to a column's cells, by spelling."""
        given: dict[Any, Any] = dict.fromkeys(self.codes(heading) or ())
        for cell, value in (self.replace or {}).items():
            if not isinstance(value, Mapping):
                given[cell] = value
            elif heading_key(cell) == heading_key(heading):
                given |= value
        explained = {}
        for cell, value in given.items():
            if (found := value_of(as_text(value, None))) is None:
                raise ValueError(f"replace= (--replace) gives {cell!r} no number, but {value!r}")
            explained[cell_key(cell)] = found
        return explained


def open_table(
    path: str | PathLike,
    expected: Iterable[str] = (),
    *,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> "Table":
    """Look at a table as the readers see it, before any cell is interpreted.

    Parameters
    ----------
    path : path
        Only its first lines are read, until you ask for the cells.
    expected : list of str, optional
        Headings that it may have, by which the delimiter, the sheet and the header row are found.
    encoding, sheet
        As in `read_graded_table`.

    Returns
    -------
    Table
        ``headings`` lists its columns, and ``listing`` does so in a sentence. ``find(name)`` is its
        own spelling of a heading, or None. ``cells`` is a DataFrame of text, indexed by line.

    References
    ----------
    The manual's page :doc:`/docs/own-data`.

    Examples
    --------
    >>> import wtools as wt
    >>> with open("waits.csv", "w", encoding="utf-8") as file:
    ...     print("Waits in May", "Clinic;Wait time", "007;1,5", sep="\\n", file=file)
    >>> table = wt.open_table("waits.csv")
    >>> table.find("wait_time"), table.cells.loc[3].tolist()
    ('Wait time', ['007', '1,5'])
    """
    return Table(path, expected, TableOptions(encoding, sheet))


class Table:
    """A file or a DataFrame. Its rows come in frames of cells that are indexed by line.

    Parameters
    ----------
    hoped : headings
        The delimiter, the sheet and the header row are those that show the most of these.
    is_features : bool
        Whether a DataFrame is an ``X``, every row of which is a case.
    is_new : bool
        Whether the options may be a training table's, and name columns that this one lacks.

    Attributes
    ----------
    notes : list of str
        What was decided for the user.
    """

    def __init__(
        self,
        source: str | PathLike | pd.DataFrame,
        hoped: Iterable[object] = (),
        options: TableOptions | None = None,
        *,
        is_features: bool = False,
        is_new: bool = False,
    ) -> None:
        self.options = options = options or TableOptions()
        self.notes: list[str] = []
        self._marks: dict[str, set[str]] = defaultdict(set)  # The decimal marks seen, by column.
        self._doubts: dict[str, tuple[Any, str]] = {}  # Each column's first ambiguous cell.
        self._has_seen_all = False
        self.file: TextFile | Workbook | None = None
        if isinstance(source, pd.DataFrame):
            is_given = {"encoding": options.encoding != "utf-8", "sheet": options.sheet is not None}
            warn_unused("Given a DataFrame, the reader", **is_given)
            self.name = "X" if is_features else "the table"
            self.unit, self.headings = "row", list(map(str, source))
            self._frame = source.set_axis(pd.Index(self.headings, dtype=object), axis=1)
            if not is_features:
                start = self._frame.head(50).astype(object).where(pd.notna, None)
                rows = [[as_text(cell, None) for cell in row] for row in start.to_numpy()]
                self._frame = self._frame.iloc[self._passed_over(list(start.index), rows) :]
        else:
            keys = set(map(heading_key, hoped))
            self.file = _opened(path := Path(source).expanduser(), keys, options)
            self.name, self.unit = path.name, "line"
            # A header may lack its first cell, as that of a matrix does.
            start = {line: [row[0] or "?", *row[1:]] for line, row in self.file.start.items()}
            self.start_at(find_header(start, keys)[1])
        if not is_new:
            self.check_headings(options)

    def check_headings(self, options: TableOptions) -> None:
        """Raise if these options name a column that the table lacks."""
        if unknown := [name for name in options.headings if self.find(name) is None]:
            raise ValueError(f"missing= or replace= names {unknown[0]!r}, but {self.listing}")

    def start_at(self, line: int, headings: list[str] | None = None) -> None:
        """Take a file's `line` for the header; or, with `headings`, for the first case."""
        assert self.file
        vars(self).pop("_by_key", None)
        header, below = self.file.start[line], [k for k in self.file.start if k > line]
        self._header, self._header_line = None if headings else header, line
        self.headings = headings or [name or f"column {k}" for k, name in enumerate(header, 1)]
        if headings:
            self._first = line
        else:
            n_more = self._passed_over(below, [self.file.start[k] for k in below[:50]])
            self._first = below[n_more] if n_more < len(below) else 0

    def _passed_over(self, lines: Sequence[Any], rows: list[list[str]]) -> int:
        explained = {word for heading in self.headings for word in self.options.explained(heading)}
        if explained:  # A cell that the user has explained is a case's.
            rows = [["0" if cell_key(cell) in explained else cell for cell in r] for r in rows]
        count = n_header_rows(rows)
        self.notes = [
            f"{self.unit.title()} {line} was taken for more of the header, and passed over: "
            f"{some(short(cell) for cell in row if cell)}."
            for line, row in zip(lines[:count], rows, strict=False)
        ]
        return count

    def where(self, line: object) -> str:
        """A row's place, for a message."""
        return f"{self.name}, {self.unit} {short(line)}"

    @property
    def listing(self) -> str:
        """The headings, for a message."""
        return f"{self.name} has the columns {some(map(repr, self.headings), 60)}"

    def refuse(self, cells: pd.Series, why: str) -> None:
        """Raise for the first of a column's faulty `cells`, if there are any."""
        if len(cells):
            cell = short(cells.iloc[0])
            found = f"holds {cell!r}, which" if cell else "is empty, so it"
            raise ValueError(f"{self.where(cells.index[0])}: {cells.name!r} {found} {why}")

    def warn(self) -> None:
        """Give the notes as warnings, to the caller of the reader."""
        for note in self.notes:
            warnings.warn(f"{self.name}: {note}", stacklevel=3)

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        by_key = defaultdict(list)
        for heading in self.headings:
            by_key[heading_key(heading)].append(heading)
        return by_key

    def find(self, *names: object) -> str | None:
        """The table's heading for the first of `names` that it has, in any case and spacing."""
        for name in map(str, names):
            found = self._by_key.get(heading_key(name), [])
            if len(found) > 1 and found.count(name) != 1:
                raise ValueError(
                    f"{self.name}: several columns are headed {name!r}; rename all but one"
                )
            if found:
                return name if name in found else found[0]
        return None

    def parts(self) -> Iterator[pd.DataFrame]:
        """The rows, a megabyte of text at a time, so that a long file is never held whole."""
        if "cells" in vars(self) or self.file is None:
            yield self.cells
            return
        is_empty = True
        for part in self.file.blocks(self._first, len(self.headings)) if self._first else ():
            if self._header:  # It comes again where two exports were joined.
                again = part[part[0].to_numpy() == self._header[0]]
                part = part.drop(again.index[(again == self._header).all(axis=1)])
            part = part.drop(self._footnotes(part))
            if len(part):
                is_empty = False
                yield part.set_axis(pd.Index(self.headings, dtype=object), axis=1)
        if is_empty:
            raise ValueError(
                f"{self.name} has no rows below its header on line {self._header_line}"
            )

    def _footnotes(self, part: pd.DataFrame) -> list[int]:
        """The lines that hold a sentence and nothing else."""
        alone = part[part.iloc[:, -1].to_numpy() == ""]
        alone = alone[0][~alone.iloc[:, 1:].to_numpy().any(axis=1)]
        lines = [line for line, cell in alone.items() if FOOTNOTE.search(cell)]
        note = f"Footnotes were passed over: line {some(lines)}."
        if lines and note not in self.notes:
            self.notes.append(note)
        return lines

    @cached_property
    def cells(self) -> pd.DataFrame:
        """All the rows. Columns with neither a heading nor a value leave `headings`."""
        if self.file is None:
            return self._frame
        cells = pd.concat(self.parts())
        header = self._header or self.headings
        cells = cells.loc[:, [bool(name) or any(cells.iloc[:, k]) for k, name in enumerate(header)]]
        self.headings = list(cells)
        return cells

    def text(self, part: pd.DataFrame, heading: str) -> np.ndarray:
        """A column as stripped strings, as a file's already are."""
        values = part[heading].to_numpy(object)
        if self.file:
            return values
        is_empty = pd.isna(values)
        for kind in set(map(type, values[~is_empty])):
            if issubclass(kind, str | Real | np.bool_ | pd.Interval) or kind.__name__ == "Decimal":
                continue
            row = next(row for row, value in enumerate(values) if type(value) is kind)
            found = f"{self.where(part.index[row])}: {heading!r} holds {short(repr(values[row]))}"
            if issubclass(kind, date | time | timedelta | np.datetime64 | pd.Period):
                raise ValueError(
                    f"{found}, and dates and times are not values; make it a number, such as an "
                    "age or the days since a visit, or drop the column"
                )
            if issubclass(kind, complex):
                raise ValueError(f"{found}. Complex data not supported.")
            raise TypeError(f"{found}, but each value of the argument must be a string or a number")
        return np.array(
            [as_text(v, self.options.decimal) for v in np.where(is_empty, "", values)], object
        )

    def names(self, part: pd.DataFrame, heading: str) -> np.ndarray:
        """Names stay text, even "NA" and "99", unless `missing` lists them under this heading."""
        codes = self.options.codes(heading) if isinstance(self.options.missing, Mapping) else None
        cells = self.text(part, heading)
        if codes or "'" in "".join(cells):
            return np.array(["" if c in (codes or ()) else unguarded(c) for c in cells], object)
        return cells

    def row_names(self, part: pd.DataFrame, ids: Any) -> np.ndarray:
        """Each row's id, or else its line or its label in the DataFrame."""
        names = np.full(len(part), "", object) if ids is None else np.array(ids, object)
        prefix, is_empty = "line " if self.file else "", names == ""
        names[is_empty] = [f"{prefix}{line}" for line in part.index[is_empty]]
        return names

    def kind(self, part: pd.DataFrame, heading: str) -> str:
        """What a column holds: "number", "date", "text" or "empty"."""
        if part[heading].dtype.kind in "biuf":
            return "number"
        if isinstance(part[heading].dtype, pd.CategoricalDtype):
            return "text"
        return kind_of(self.text(part, heading), self.options.explained(heading))

    def categories(self, part: pd.DataFrame, heading: str) -> np.ndarray:
        """A column of answers, each in one spelling, and None where there is none."""
        codes = {
            category(w) for w, value in self.options.explained(heading).items() if np.isnan(value)
        }
        places, distinct = pd.factorize(self.text(part, heading))
        return np.array([None if w in codes else w for w in map(category, distinct)], object)[
            places
        ]

    def numbers(
        self, part: pd.DataFrame, headings: Sequence[str], way_out: str = "", *, finite: bool = True
    ) -> np.ndarray:
        """Columns as floats, with NaN where there is no value. Any other text is an error."""
        own = part[list(headings)]
        is_numeric = np.array([dtype.kind in "biuf" for dtype in own.dtypes], bool)
        block = np.empty(own.shape, order="F")
        # In one piece, since thousands of columns are slow one by one.
        block[:, is_numeric] = own.loc[:, is_numeric].to_numpy(float, na_value=np.nan)
        for k in np.flatnonzero(~is_numeric).tolist():
            block[:, k] = self._parsed(part, headings[k], headings, way_out)
        for k, heading in enumerate(
            headings if self.options.replace or self.options.missing is not None else ()
        ):
            given = block[:, k].copy()
            for word, value in self.options.explained(heading).items():
                block[given == number(word), k] = value
        for k in np.flatnonzero(finite & np.isinf(block).any(axis=0)).tolist():
            self.refuse(own.iloc[np.isinf(block[:, k]), k], "is infinity; give a value, or none")
        return block

    def _parsed(
        self, part: pd.DataFrame, heading: str, peers: Sequence[str], way_out: str
    ) -> np.ndarray:
        cells = self.text(part, heading)
        text = "\n".join(cells)
        mark = self.options.decimal or self._mark(part, heading, text, peers)
        explained = self.options.explained(heading)
        plain = plain_numbers(cells, text, mark)
        if plain is not None and (not explained or np.isfinite(plain).all()):
            return plain
        places, distinct = pd.factorize(cells)
        values = [value_of(cell, mark) for cell in distinct]
        for k, cell in enumerate(distinct):
            if not np.isfinite(np.float64(values[k])) and cell_key(cell) in explained:
                values[k] = explained[cell_key(cell)]
            if values[k] is not None:
                continue
            if value_of(cell) is not None:
                why = f"contradicts the decimal mark {mark!r}; correct it, or decimal= (--decimal)"
                self.refuse(part[heading][places == k], why)
            found = f"{self.where(part.index[(places == k).argmax()])}: {heading!r}"
            cell = short(cell)
            raise ValueError(
                f"{found} is a column of numbers, but holds {cell!r}. Give it a value with "
                f"replace={{{cell!r}: ...}} ({as_option('--replace', cell, '=...')}), or if "
                f"there is none, missing=[{cell!r}] ({as_option('--missing', cell)}){way_out}"
            )
        return np.array(values, float)[places]

    def _mark(
        self, part: pd.DataFrame, heading: str, text: str, peers: Sequence[str]
    ) -> str | None:
        """The mark that the column's other cells show, or else its peers'. Only 1.234 needs it."""
        marks = self._marks[heading]
        marks |= marks_shown(text)
        if heading not in self._doubts and (doubt := DOUBTFUL.search(text)):
            line = part.index[(self.text(part, heading) == doubt[0]).argmax()]
            self._doubts[heading] = line, doubt[0]
        if heading not in self._doubts:
            return None
        if not marks and not self._has_seen_all:
            self._has_seen_all = True
            for each in self.parts():
                for peer in (peer for peer in peers if each[peer].dtype.kind not in "biuf"):
                    self._marks[peer] |= marks_shown("\n".join(self.text(each, peer)))
        marks = marks or set().union(*self._marks.values())
        if not marks and "," not in text and getattr(self.file, "delimiter", None) in (",", None):
            return "."
        if len(marks) != 1:
            line, cell = self._doubts[heading]
            raise ValueError(
                f"{self.where(line)}: {cell!r} in {heading!r} may have a decimal mark or one "
                "between thousands; give the file's decimal mark as decimal= (--decimal)"
            )
        return min(marks)

    def refuse_codes(
        self, heading: str, values: np.ndarray, usual: tuple[float, ...] | None = None
    ) -> None:
        """Raise if a column holds a code for unknown, unless the user says that it has none."""
        if self.options.codes(heading) != []:
            given = list(self.options.explained(heading).values())
            refuse_codes(values[~np.isin(values, given)], f"{self.name}: {heading!r}", usual=usual)

    def degrees(self, part: pd.DataFrame, heading: str, kind: str) -> np.ndarray:
        """Latitudes or longitudes, signed or followed by their hemisphere."""
        sides, limit = ("NS", 90) if kind == "latitude" else ("EW", 360)
        cells, explained = self.text(part, heading), self.options.explained(heading)
        # No coordinate has thousands, so even 40.889 shows the decimal mark.
        self._marks[heading] = set(".,") & set(text := "\n".join(cells))

        def parse(cell: str) -> float:
            if is_missing(cell) or (explained and cell_key(cell) in explained):
                return explained.get(cell_key(cell), np.nan)
            if (value := number(re.sub(rf"\s*°?\s*[{sides}]?$", "", cell.upper()))) is None:
                return np.inf
            return -abs(value) if cell.upper().endswith(sides[1]) else value

        values = None if explained else plain_numbers(cells, text, None)
        if values is None:
            values = np.array(list(map(parse, cells)), float)
        for is_faulty, advice in (
            (np.isinf(values), "write decimal degrees"),
            (abs(values) > limit, "see if lat and lon are swapped"),
        ):
            why = f"is not a {kind} (±{limit}); {advice}, or {OR_MISSING}"
            self.refuse(part[heading][is_faulty], why)
        return values - 360 * np.round(values / 360)


def _opened(path: Path, hoped: set[str], options: TableOptions) -> TextFile | Workbook:
    if not path.is_file():
        raise FileNotFoundError(f"there is no table {path}")
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise ValueError(f"{path.name}: save this spreadsheet as .xlsx or .csv")
    file: TextFile | Workbook
    if is_workbook(path):
        file = Workbook(path, hoped, options.sheet, options.decimal)
    else:
        warn_unused(
            f"{path.name} is not a workbook, so the reader", sheet=options.sheet is not None
        )
        file = TextFile(path, hoped, options.encoding)
    if not file.start:
        raise ValueError(f"{path.name} is empty")
    return file


def cell_key(cell: object) -> str:
    return category(cell) or str(cell).strip().casefold()
