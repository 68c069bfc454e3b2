"""The one table under every reader: its headings, its cells with their lines, and their values."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from wtools._cells import (
    Missing,
    as_text,
    category,
    cell_key,
    codes_in,
    heading_key,
    is_missing,
    number,
    refuse_codes,
    value_of,
)
from wtools._files import is_workbook, unguarded
from wtools._messages import as_option, short, some, warn, warn_unused
from wtools.readers import _layout
from wtools.readers._table_files import TextFile, Workbook

# The value of each cell that is no number, for every column or by heading.
Replace = Mapping[Any, Any] | None
Headings = Any  # One or several. False: there is no such column. None: look for one.
OR_MISSING = "if it stands for unknown, give it as missing= (--missing)"


class NotANumber(ValueError):
    """The column `heading` holds text."""

    heading: str


def listed(headings: Headings) -> list:
    if isinstance(headings, bool | None):
        return []
    return list(headings) if pd.api.types.is_list_like(headings) else [headings]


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

    def given(self, heading: str) -> dict[Any, Any]:
        """What `missing` and `replace` put in the place of a column's cells."""
        given: dict[Any, Any] = dict.fromkeys(self.codes(heading) or ())
        for cell, value in (self.replace or {}).items():
            if not isinstance(value, Mapping):
                given[cell] = value
            elif heading_key(cell) == heading_key(heading):
                given |= value
        return given

    def explained(self, heading: str) -> dict[str, float]:
        """The values that those cells get, by spelling."""
        explained = {}
        for cell, value in self.given(heading).items():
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

    The delimiter, the sheet and the header are those that show the most `expected` headings.
    `encoding` and `sheet` are as in `read_graded_table`. The table has ``headings``, and
    ``find(name)`` gives its own spelling of one, or None. Only its first lines are read until you
    ask for ``cells``, a DataFrame of text that is indexed by line.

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

    The delimiter, the sheet and the header are those that show the most `hoped` headings. Every
    row of a DataFrame that `is_features` is a case. A table that `is_new` may be read with a
    training table's options, which name columns that it lacks.
    """

    def __init__(
        self,
        source: str | PathLike | pd.DataFrame,
        hoped: Iterable[object],
        options: TableOptions,
        *,
        is_features: bool = False,
        is_new: bool = False,
    ) -> None:
        self.options = options
        self.notes: list[str] = []  # What was decided for the user.
        self._marks: dict[str, set[str]] = defaultdict(set)  # The decimal marks seen, by column.
        self._doubts: dict[str, tuple[Any, str]] = {}  # Each column's first ambiguous cell.
        self._has_seen_all = False
        self._cells: pd.DataFrame | None = None
        self.file: TextFile | Workbook | None = None
        if isinstance(source, pd.DataFrame):
            self._take_frame(source, is_features)
        else:
            self._open_file(Path(source).expanduser(), set(map(heading_key, hoped)))
        if not is_new:
            self.check_headings(options)

    def _take_frame(self, frame: pd.DataFrame, is_features: bool) -> None:
        encoding, sheet = self.options.encoding != "utf-8", self.options.sheet is not None
        warn_unused("Given a DataFrame, the reader", encoding=encoding, sheet=sheet)
        self.name = "X" if is_features else "the table"
        self.unit = "row"
        self._set_headings(map(str, frame))
        self._cells = frame.set_axis(pd.Index(self.headings, dtype=object), axis=1)
        if not is_features:
            start = self._cells.head(50).astype(object).where(pd.notna, None)
            rows = [[as_text(cell, None) for cell in row] for row in start.to_numpy()]
            self._cells = self._cells.iloc[self._passed_over(list(start.index), rows) :]

    def _open_file(self, path: Path, hoped: set[str]) -> None:
        self.name, self.unit, sheet = path.name, "line", self.options.sheet
        if not path.is_file():
            raise FileNotFoundError(f"there is no table {path}")
        if path.suffix.lower() in (".xls", ".ods", ".numbers"):
            raise ValueError(f"{path.name}: save this spreadsheet as .xlsx or .csv")
        if is_workbook(path):
            self.file = Workbook(path, hoped, sheet, self.options.decimal)
        else:
            warn_unused(f"{path.name} is not a workbook, so the reader", sheet=sheet is not None)
            self.file = TextFile(path, hoped, self.options.encoding)
        if not self.file.start:
            raise ValueError(f"{path.name} is empty")
        # A header may lack its first cell, as that of a matrix does.
        start = {line: [row[0] or "?", *row[1:]] for line, row in self.file.start.items()}
        self.start_at(_layout.find_header(start, hoped)[1])

    def check_headings(self, options: TableOptions) -> None:
        """Raise if these options name a column that the table lacks."""
        if unknown := [name for name in options.headings if self.find(name) is None]:
            raise ValueError(f"missing= or replace= names {unknown[0]!r}, but {self.listing}")

    def start_at(self, line: int, headings: list[str] | None = None) -> None:
        """Take a file's `line` for the header; or, with `headings`, for the first case."""
        assert self.file
        header, below = self.file.start[line], [k for k in self.file.start if k > line]
        self._header, self._header_line = None if headings else header, line
        self._set_headings(headings or (name or f"column {k}" for k, name in enumerate(header, 1)))
        if headings:
            self._first = line
        else:
            n_more = self._passed_over(below, [self.file.start[k] for k in below[:50]])
            self._first = below[n_more] if n_more < len(below) else 0

    def _passed_over(self, lines: Sequence[Any], rows: list[list[str]]) -> int:
        explained = {word for heading in self.headings for word in self.options.explained(heading)}
        if explained:  # A cell that the user has explained is a case's.
            rows = [["0" if cell_key(cell) in explained else cell for cell in r] for r in rows]
        count = _layout.n_header_rows(rows)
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
        """Give the notes as warnings."""
        for note in self.notes:
            warn(f"{self.name}: {note}")

    def _set_headings(self, headings: Iterable[str]) -> None:
        self.headings = list(headings)
        self._by_key: dict[str, list[str]] = defaultdict(list)
        for heading in self.headings:
            self._by_key[heading_key(heading)].append(heading)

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

    def named(self, role: str, names: Headings) -> list[str]:
        """The table's heading for each column that the user named for a role."""
        found = []
        for name in listed(names):
            if (heading := self.find(name)) is None:
                raise ValueError(f"there is no {role} column {name!r}: {self.listing}")
            found.append(heading)
        return found

    def parts(self) -> Iterator[pd.DataFrame]:
        """The rows, a megabyte of text at a time, so that a long file is never held whole."""
        if self._cells is not None or self.file is None:
            yield self.cells
            return
        is_empty = True
        blocks = self.file.blocks(self._first, len(self.headings)) if self._first else ()
        for part in blocks:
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
        lines = [line for line, cell in alone.items() if _layout.FOOTNOTE.search(cell)]
        note = f"Footnotes were passed over: line {some(lines)}."
        if lines and note not in self.notes:
            self.notes.append(note)
        return lines

    def load(self) -> Self:
        """Read and hold all the rows. Columns with neither heading nor value leave `headings`."""
        if self._cells is None:
            cells, header = pd.concat(self.parts()), self._header or self.headings
            is_used = [bool(name) or any(cells.iloc[:, k]) for k, name in enumerate(header)]
            self._cells = cells.loc[:, is_used]
            self._set_headings(self._cells)
        return self

    @property
    def cells(self) -> pd.DataFrame:
        """All the rows."""
        return self.load()._cells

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
        decimal = self.options.decimal
        return np.array([as_text(v, decimal) for v in np.where(is_empty, "", values)], object)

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
        if isinstance(part[heading].dtype, pd.CategoricalDtype):
            return "text"
        return _layout.kind_of(self.text(part, heading), self.options.explained(heading))

    def categories(self, part: pd.DataFrame, heading: str) -> np.ndarray:
        """A column of answers, each in one spelling, and None where there is none."""
        explained = self.options.explained(heading)
        codes = {category(word) for word, value in explained.items() if np.isnan(value)}
        places, distinct = pd.factorize(self.text(part, heading))
        answers = [None if word in codes else word for word in map(category, distinct)]
        return np.array(answers, object)[places]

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
            block[:, k] = self.parsed(part, headings[k], headings, way_out)
        if self.options.replace or self.options.missing is not None:
            for k, heading in enumerate(headings):
                given = block[:, k].copy()
                for word, value in self.options.explained(heading).items():
                    block[given == number(word), k] = value
        if finite:
            for k in np.flatnonzero(np.isinf(block).any(axis=0)).tolist():
                infinite = own.iloc[np.isinf(block[:, k]), k]
                self.refuse(infinite, "is infinity; give a value, or none")
        return block

    def parsed(
        self, part: pd.DataFrame, heading: str, peers: Sequence[str], way_out: str = ""
    ) -> np.ndarray:
        """A column of text as floats. Its `peers` may show the decimal mark."""
        cells = self.text(part, heading)
        text = "\n".join(cells)
        mark = self.options.decimal or self._mark(part, heading, text, peers)
        explained = self.options.explained(heading)
        plain = _layout.plain_numbers(cells, text, mark)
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
            error = NotANumber(
                f"{found} is a column of numbers, but holds {cell!r}. Give it a value with "
                f"replace={{{cell!r}: ...}} ({as_option('--replace', cell, '=...')}), or if "
                f"there is none, missing=[{cell!r}] ({as_option('--missing', cell)}){way_out}"
            )
            error.heading = heading
            raise error
        return np.array(values, float)[places]

    def _mark(
        self, part: pd.DataFrame, heading: str, text: str, peers: Sequence[str]
    ) -> str | None:
        """The mark that the column's other cells show, or else its peers'. Only 1.234 needs it."""
        marks = self._marks[heading]
        marks |= _layout.marks_shown(text)
        if heading not in self._doubts and (doubt := _layout.DOUBTFUL.search(text)):
            line = part.index[(self.text(part, heading) == doubt[0]).argmax()]
            self._doubts[heading] = line, doubt[0]
        if heading not in self._doubts:
            return None
        if not marks and not self._has_seen_all:
            self._has_seen_all = True
            for each in self.parts():
                for peer in (peer for peer in peers if each[peer].dtype.kind not in "biuf"):
                    self._marks[peer] |= _layout.marks_shown("\n".join(self.text(each, peer)))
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

        values = None if explained else _layout.plain_numbers(cells, text, None)
        if values is None:
            values = np.array(list(map(parse, cells)), float)
        column, why = part[heading], f"is not a {kind} (±{limit})"
        self.refuse(column[np.isinf(values)], f"{why}; write decimal degrees, or {OR_MISSING}")
        swapped = f"{why}; see if lat and lon are swapped, or {OR_MISSING}"
        self.refuse(column[abs(values) > limit], swapped)
        return values - 360 * np.round(values / 360)
