"""Reading tables as people save them. Every cell comes back as text."""

import bz2
import csv
import gzip
import io
import lzma
import re
import unicodedata
import zipfile
import zlib
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from wtools._messages import warn_unused

Rows = dict[int, list[str]]  # By line number, without the empty ones.
Line = tuple[int, list[str]]

_COMPRESSED: dict[str, Callable] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# A spreadsheet quotes a comment and pads it with delimiters. "#,name" is a header.
_COMMENT = re.compile(r'\ufeff?(\s*$|"?#(?!"?[,;\t|]\s*[^,;|\s]))')


def plain_name(name: str) -> str:
    """A heading without case, spaces or punctuation: ``" Image_Name"`` gives ``"imagename"``."""
    return "".join(filter(str.isalnum, name.casefold()))


def is_total(cell: str) -> bool:
    return plain_name(cell) in ("total", "totals", "grandtotal", "subtotal", "sum")


def is_blank(cell: str) -> bool:
    """Whether a cell is empty, or holds what people and programs write for an unknown value."""
    return bool(re.fullmatch(r"(?i)|-|\?|n/?a|nan|null|#n/a|#[a-z/0]+[!?]", cell))


@dataclass(frozen=True)
class Table:
    """A file whose header has been found. Its rows are read anew each time they are asked for."""

    name: str
    header: list[str]
    header_line: int  # 0 if the file has none.
    lines: Callable[[], Iterable[Line]]
    delimiter: str | None  # None for a workbook.

    @property
    def headings(self) -> list[str]:
        return [name or f"column {number}" for number, name in enumerate(self.header, 1)]

    def parts(self, size: int | None = None) -> Iterator[pd.DataFrame]:
        """The rows below the header, `size` at a time, indexed by line number."""
        body = self._body()
        if not (rows := dict(islice(body, size))):
            raise ValueError(f"{self.name} has no rows below its header on line {self.header_line}")
        while rows:
            yield pd.DataFrame(list(rows.values()), list(rows), self.headings, dtype=object)
            rows = dict(islice(body, size))

    def whole(self) -> pd.DataFrame:
        """All the rows, without the columns that have neither a heading nor a value."""
        table = next(self.parts())
        is_used = [bool(name) or any(table.iloc[:, k]) for k, name in enumerate(self.header)]
        return table.loc[:, is_used]

    def _body(self) -> Iterator[Line]:
        width = len(self.header)
        for line, row in self.lines():
            # A repeated header marks where two exports were joined.
            if line <= self.header_line or (self.header_line and row == self.header):
                continue
            if any(row[width:]):
                raise ValueError(
                    f"{self.name}, line {line}: {len(row)} cells under {width} headings; "
                    "put quotes round any cell that holds the delimiter"
                )
            yield line, row[:width] + [""] * (width - len(row))


def read_table(
    path: str | Path,
    headings: Collection[str],
    *,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read delimited text or a workbook into stripped strings, indexed by line number.

    `headings` are those that the caller hopes for. The delimiter, the sheet and the header row
    are the ones that show the most of them. Empty rows and unnamed empty columns are left out.
    """
    return open_table(path, headings, encoding=encoding, sheet=sheet).whole()


def open_table(
    path: str | Path,
    headings: Collection[str],
    *,
    encoding: str = "utf-8",
    sheet: str | None = None,
    may_lack_corner: bool = False,
) -> Table:
    """Find the header as `read_table` does. Of a text file, only the start is read.

    With `may_lack_corner`, the header's first cell may be empty, as that of a matrix is.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"there is no table {path}")
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise ValueError(f"{path.name}: save this spreadsheet as .xlsx or .csv")
    hoped = {plain_name(heading) for heading in headings}
    lines: Callable[[], Iterable[Line]]
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        delimiter, lines = None, _read_workbook(path, hoped, sheet).items
    else:
        warn_unused(f"{path.name} is not a workbook, so the reader", sheet=sheet is not None)
        delimiter, n_comments = _find_layout(path, hoped, encoding)
        lines = partial(_read_text, path, encoding, delimiter, n_comments)
    if not (start := dict(islice(lines(), 200))):
        raise ValueError(f"{path.name} is empty")
    cornered = {line: [row[0] or "?", *row[1:]] for line, row in start.items()}
    header_line = _find_header(cornered if may_lack_corner else start, hoped)[1]
    return Table(path.name, start[header_line], header_line, lines, delimiter)


def _visible(text: str) -> str:
    if text.isascii() and "\0" not in text:
        return text
    return unicodedata.normalize("NFC", re.sub("[\ufeff\u200b\0]", "", text))


def _tidy(numbered: Iterable[tuple[int, Iterable[object]]]) -> Rows:
    def text(cell: object) -> str:
        if isinstance(cell, float) and cell.is_integer():
            cell = int(cell)
        return "" if cell is None else _visible(str(cell)).strip()

    rows = {line: [text(cell) for cell in row] for line, row in numbered}
    return {line: row for line, row in rows.items() if any(row)}


@contextmanager
def _opened(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with ExitStack() as stack:
            suffix = path.suffix.lower()
            if suffix == ".zip":
                file = _only_file(stack.enter_context(zipfile.ZipFile(path))).open(
                    encoding=encoding
                )
            else:
                file = _COMPRESSED.get(suffix, open)(path, "rt", encoding=encoding)
            yield stack.enter_context(file)
    except (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, OSError) as error:
        if getattr(error, "errno", None):  # The system's own, and not a decompressor's.
            raise
        raise ValueError(
            f"{path.name} is damaged, or is not compressed as its ending says ({error})"
        ) from error
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"{path.name} cannot be read as {encoding}; save it as UTF-8, or give encoding= "
            "(--encoding), such as cp1252 (Excel on Windows) or utf-16"
        ) from error


def _only_file(archive: zipfile.ZipFile) -> zipfile.Path:
    names = [name for name in archive.namelist() if not re.search(r"^__MACOSX|(^|/)\.|/$", name)]
    if len(names) != 1:
        raise ValueError(f"{archive.filename} holds {len(names)} files; unpack it, and give one")
    return zipfile.Path(archive, names[0])


def _without_comments(text: Iterable[str], n_comments: int) -> Iterator[str]:
    """They become empty lines, which keeps the numbers of the rest."""
    return chain(repeat("\n", n_comments), islice(text, n_comments, None))


def _split(
    name: str, text: Iterable[str], delimiter: str, *, strict: bool = False
) -> Iterator[Line]:
    reader = csv.reader(
        map(_visible, text), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{name}, line {line}: is a quote left open? ({error})") from None


def _find_layout(path: Path, hoped: set[str], encoding: str) -> tuple[str, int]:
    """The delimiter, and how many leading lines are comments. The last may be the header."""
    # Only the start: under a wrong delimiter, a stray quote could overrun csv's limit on a cell.
    with _opened(path, encoding) as file:
        # If every line starts with a hash, they are names such as #12.
        n_comments = next((n for n, line in enumerate(file) if not _COMMENT.match(line)), 0)
    with _opened(path, encoding) as file:
        start = "".join(islice(file, max(n_comments - 1, 0), n_comments)) + file.read(100_000)

    def merit(mark: str, n_skipped: int) -> tuple[tuple[int, bool], int]:
        """The header's score, and how many rows are as long as it is."""
        rows = dict(_split(path.name, _without_comments(io.StringIO(start), n_skipped), mark))
        found, line = _find_header(rows, hoped)
        return found, sum(len(row) == len(rows[line]) for row in rows.values())

    marks, n_skipped = [mark for mark in ",;\t|" if mark in start] or [","], min(n_comments, 1)
    mark = max(marks, key=lambda mark: merit(mark, n_skipped))
    return mark, n_comments - (merit(mark, 0)[0] > merit(mark, n_skipped)[0])


def _read_text(path: Path, encoding: str, delimiter: str, n_comments: int) -> Iterator[Line]:
    are_quotes_closed = False
    with _opened(path, encoding) as file:
        for line, row in _split(path.name, _without_comments(file, n_comments), delimiter):
            # A quote left open would swallow the rows below it into one cell.
            if not are_quotes_closed and "\n" in "".join(row):
                with _opened(path, encoding) as again:
                    text = _without_comments(again, n_comments)
                    deque(_split(path.name, text, delimiter, strict=True), maxlen=0)
                are_quotes_closed = True
            yield line, row


def _read_workbook(path: Path, hoped: set[str], sheet: str | None) -> Rows:
    import openpyxl

    try:
        book = openpyxl.load_workbook(path, data_only=True)
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise ValueError(f"{path.name} is not an Excel workbook, or is damaged") from error
    pages = {}
    for page in book.worksheets:
        if page.title == sheet or (sheet is None and page.sheet_state == "visible"):
            # `values` would run to the last cell with any formatting, perhaps a million rows down.
            filled = [place for place, cell in page._cells.items() if cell.value is not None]
            height, width = np.max([(1, 1), *filled], axis=0).tolist()
            cells = list(map(list, page.iter_rows(1, height, 1, width, values_only=True)))
            for merged in page.merged_cells.ranges:  # One patient's cell beside both their rows.
                for row in (
                    cells[merged.min_row : merged.max_row] if merged.min_col <= width else ()
                ):
                    row[merged.min_col - 1] = cells[merged.min_row - 1][merged.min_col - 1]
            pages[page.title] = _tidy(enumerate(cells, 1))
    if not pages:
        raise ValueError(f"{path.name} has no sheet {sheet!r}, only {', '.join(book.sheetnames)}")
    merits = {title: _find_header(rows, hoped)[0] for title, rows in pages.items()}
    best = [title for title in pages if merits[title] == max(merits.values())]
    if len(best) > 1 and merits[best[0]][0]:
        raise ValueError(
            f"{path.name} has such a table on each of the sheets {', '.join(best)}; "
            "join them, or choose one with sheet= (--sheet)"
        )
    return pages[best[0]]


def _find_header(rows: Rows, hoped: set[str]) -> tuple[tuple[int, bool], int]:
    """How good the best header row is, and its line. A title above it is narrower."""
    if not rows:
        return (-1, False), 0
    widths = {line: sum(map(bool, row)) for line, row in rows.items()}
    usual = Counter(widths.values()).most_common(1)[0][0]
    merits = {
        line: (len(hoped & set(map(plain_name, rows[line]))), widths[line] >= max(usual, 2))
        for line in list(rows)[:50]
    }
    line = max(merits, key=merits.__getitem__)
    return merits[line], line


def find_column(table: pd.DataFrame, names: Iterable[str]) -> pd.Series | None:
    """The column under the first of `names` that the table has, in any case or spacing."""
    for name in names:
        found = [heading for heading in table if plain_name(heading) == plain_name(name)]
        if len(found) > 1 and found.count(name) != 1:
            raise ValueError(f"{len(found)} columns are headed {name!r}; rename all but one")
        if found:
            return table[name if name in found else found[0]]
    return None


def parse_number(text: str, *, decimal: str | None = None) -> float | None:
    """The number in a cell, or None if it holds none.

    With no `decimal`, a point or a comma is the decimal mark. With one, the other mark may group
    thousands, so that ``"47,439"`` is 47439 when `decimal` is ``"."``. Spaces always may.
    """
    text = text.replace("\u2212", "-")
    grouping = {None: "", ".": ",", ",": "."}[decimal] + r"\s'\u2019"
    if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}([{grouping}]\d{{3}})+([.,]\d+)?", text):
        text = re.sub(rf"[{grouping}](?=\d{{3}}(?!\d))", "", text)
    if not re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", text):
        return None
    return float(text.replace(",", "."))
