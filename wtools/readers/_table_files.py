"""Files of tables as people save them: delimited text, perhaps compressed, and workbooks."""

import bz2
import csv
import gzip
import io
import lzma
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from wtools._cells import as_text
from wtools.readers._layout import FOOTNOTE, SAYS_TOTAL, Rows, find_header

CHARACTERS_AT_ONCE = 1_000_000
_COMPRESSED: dict[str, Callable] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# A spreadsheet quotes a comment and pads it with delimiters. "#,name" is a header.
_COMMENT = re.compile(r'\ufeff?(\s*$|"?#(?!"?[,;\t|]\s*[^,;|\s]))')
# pandas is to split the lines, and to interpret nothing.
_AS_WRITTEN: dict[str, Any] = {
    "dtype": object,
    "na_filter": False,
    "skip_blank_lines": False,
    "skipinitialspace": True,
    "low_memory": False,
}
_strip = np.frompyfunc(str.strip, 1, 1)


class TextFile:
    """Delimited text. Its delimiter is the one that shows the most of the `hoped` headings.

    pandas parses the body. It cannot say how many cells a line has, so the csv module looks at the
    first lines, and at those in which something is wrong.
    """

    def __init__(self, path: Path, hoped: set[str], encoding: str) -> None:
        self.path, self.encoding = path, encoding
        with self._opened() as file:
            # If every line starts with a hash, they are names such as #12.
            n_comments = next((n for n, line in enumerate(file) if not _COMMENT.match(line)), 0)
        with self._opened() as file:
            text = "".join(islice(file, max(n_comments - 1, 0), n_comments)) + file.read(100_000)

        def merit(mark: str, n_skipped: int) -> tuple[tuple[int, bool], int]:
            """The header's score, and how many rows are as long as it is."""
            rows = dict(self._split(islice(io.StringIO(text), n_skipped, None), mark))
            found, line = find_header(rows, hoped)
            return found, sum(len(row) == len(rows[line]) for row in rows.values())

        marks, n_skipped = [mark for mark in ",;\t|" if mark in text] or [","], min(n_comments, 1)
        self.delimiter = max(marks, key=lambda mark: merit(mark, n_skipped))
        if merit(self.delimiter, 0)[0] > merit(self.delimiter, n_skipped)[0]:
            n_comments -= 1  # The last comment is the header.
        with self._opened() as file:
            lines = chain(repeat("\n", n_comments), islice(file, n_comments, None))
            self.start: Rows = dict(islice(self._split(lines, self.delimiter), 200))

    def blocks(self, first: int, width: int) -> Iterator[pd.DataFrame]:
        """The rows from the line `first` on, as stripped text, indexed by line."""
        line, text, may_be_cut = first, "", False
        with self._opened() as file:
            next(islice(file, first - 1, first - 1), None)
            while more := file.read(max(CHARACTERS_AT_ONCE, len(text))) + file.readline():
                text += _visible(more).removesuffix("\n") + "\n"
                if (block := self._parsed(text, line, width)) is None:
                    continue
                if len(block):
                    may_be_cut = block.iloc[-1, -1] == ""
                    yield block
                line, text = line + text.count("\n"), ""
        self._check(text, line, width)
        if may_be_cut:
            self._check_end(first, width)

    def _parsed(self, text: str, line: int, width: int) -> pd.DataFrame | None:
        """None if `text` ends inside a quoted cell."""

        def parse(n_columns: int) -> np.ndarray:
            # pandas does not count the cells of the first line, so a line of our own leads.
            data = io.BytesIO(f"{self.delimiter * (n_columns - 1)}\n{text}".encode())
            cells = pd.read_csv(data, sep=self.delimiter, names=range(n_columns), **_AS_WRITTEN)
            return cells.to_numpy()[1:, :width]

        try:
            try:
                cells = parse(width)
            except pd.errors.ParserError:  # Spare cells do no harm if they are empty.
                cells = parse(self._check(text, line, width, strict=False))
        except pd.errors.ParserError:
            return None
        lines = np.arange(line, line + len(cells))
        if len(cells) < text.count("\n"):  # A quote left open would swallow the rows below it.
            self._check(text, line, width)
            lines[1:] += np.cumsum(["".join(row).count("\n") for row in cells[:-1]], dtype=int)
        if not text.isascii() or " " in text or "\t" in text or '"' in text:
            cells = np.asarray(_strip(cells))
        is_filled = cells[:, 0] != ""
        is_filled[~is_filled] = (cells[~is_filled] != "").any(axis=1)
        return pd.DataFrame(cells[is_filled], lines[is_filled], dtype=object, copy=False)

    def _check(self, text: str, first: int, width: int, *, strict: bool = True) -> int:
        """Refuse an open quote, or a value beyond the headings. Returns the most cells in a row."""
        for line, row in self._split(io.StringIO(text), self.delimiter, first, strict=strict):
            if any(row[width:]):
                raise ValueError(
                    f"{self.path.name}, line {line}: {len(row)} cells under {width} headings; "
                    "put quotes round any cell that holds the delimiter"
                )
        return max(width, *(row.count(self.delimiter) + 1 for row in text.split("\n")))

    def _check_end(self, first: int, width: int) -> None:
        """Some programs leave out every row's last empty cells. A lone short row was cut off."""
        with self._opened() as file:
            rows = self._split(islice(file, first - 1, None), self.delimiter, first)
            line, row = next(((line, row) for line, row in rows if len(row) < width), (0, []))
            is_cut = line > first and next(rows, None) is None
        is_footnote = len(row) == 1 and FOOTNOTE.search(row[0])
        if is_cut and not is_footnote and not SAYS_TOTAL.search(row[0]):
            raise ValueError(
                f"{self.path.name}, line {line}: the last row has {len(row)} of {width} cells, so "
                "the file may have been cut off; copy it again, or complete or delete that row"
            )

    def _split(
        self, text: Iterable[str], delimiter: str, first: int = 1, *, strict: bool = False
    ) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(
            map(_visible, text), delimiter=delimiter, skipinitialspace=True, strict=strict
        )
        line = first
        try:
            for row in reader:
                if any(cells := [cell.strip() for cell in row]):
                    yield line, cells
                line = first + reader.line_num
        except csv.Error as error:
            raise ValueError(
                f"{self.path.name}, line {line}: is a quote left open? ({error})"
            ) from None

    @contextmanager
    def _opened(self) -> Iterator[TextIO]:
        path, suffix = self.path, self.path.suffix.lower()
        try:
            with ExitStack() as stack:
                if suffix == ".zip":
                    only = _only_file(stack.enter_context(zipfile.ZipFile(path)))
                    file = only.open(encoding=self.encoding)
                else:
                    file = _COMPRESSED.get(suffix, open)(path, "rt", encoding=self.encoding)
                yield stack.enter_context(file)
        except (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, OSError) as error:
            if getattr(error, "errno", None):  # The system's own, and not a decompressor's.
                raise
            raise ValueError(
                f"{path.name} is damaged, or is not compressed as its ending says ({error})"
            ) from error
        except (UnicodeError, LookupError) as error:
            raise ValueError(
                f"{path.name} cannot be read as {self.encoding}; save it as UTF-8, or give "
                "encoding= (--encoding), such as cp1252 (Excel on Windows) or utf-16"
            ) from error


class Workbook:
    """The sheet that shows the most of the `hoped` headings, with its numbers as text."""

    delimiter = None

    def __init__(self, path: Path, hoped: set[str], sheet: str | None, decimal: str | None) -> None:
        import openpyxl

        try:
            book = openpyxl.load_workbook(path, data_only=True)
        except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
            raise ValueError(f"{path.name} is not an Excel workbook, or is damaged") from error
        pages = {
            page.title: _rows_of(page, decimal)
            for page in book.worksheets
            if page.title == sheet or (sheet is None and page.sheet_state == "visible")
        }
        if not pages:
            raise ValueError(
                f"{path.name} has no sheet {sheet!r}, only {', '.join(book.sheetnames)}"
            )
        merits = {title: find_header(rows, hoped)[0] for title, rows in pages.items()}
        best = [title for title in pages if merits[title] == max(merits.values())]
        if len(best) > 1 and merits[best[0]][0]:
            raise ValueError(
                f"{path.name} has such a table on each of the sheets {', '.join(best)}; "
                "join them, or choose one with sheet= (--sheet)"
            )
        self._rows = pages[best[0]]
        self.start: Rows = dict(islice(self._rows.items(), 200))

    def blocks(self, first: int, width: int) -> Iterator[pd.DataFrame]:
        """As `TextFile.blocks`."""
        rows = {line: row for line, row in self._rows.items() if line >= first}
        yield pd.DataFrame(list(rows.values()), list(rows), range(width), dtype=object)


def _rows_of(page: Any, decimal: str | None) -> Rows:
    # `values` would run to the last cell with any formatting, perhaps a million rows down.
    filled = [place for place, cell in page._cells.items() if cell.value is not None]
    height, width = np.max([(1, 1), *filled], axis=0).tolist()
    cells = list(map(list, page.iter_rows(1, height, 1, width, values_only=True)))
    for merged in page.merged_cells.ranges:  # One patient's cell beside both their rows.
        if (column := merged.min_col - 1) < width:
            for row in cells[merged.min_row : merged.max_row]:
                row[column] = cells[merged.min_row - 1][column]
    rows = ([_visible(as_text(cell, decimal)).strip() for cell in row] for row in cells)
    return {line: row for line, row in enumerate(rows, 1) if any(row)}


def _visible(text: str) -> str:
    if text.isascii() and "\0" not in text:
        return text
    return unicodedata.normalize("NFC", re.sub("[\ufeff\u200b\0]", "", text))


def _only_file(archive: zipfile.ZipFile) -> zipfile.Path:
    names = [name for name in archive.namelist() if not re.search(r"^__MACOSX|(^|/)\.|/$", name)]
    if len(names) != 1:
        raise ValueError(f"{archive.filename} holds {len(names)} files; unpack it, and give one")
    return zipfile.Path(archive, names[0])
