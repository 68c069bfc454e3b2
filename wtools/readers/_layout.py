"""What a table's text shows of itself: its header, its columns' kinds and their decimal mark."""

import re
from collections import Counter
from collections.abc import Container, Sequence

import numpy as np

from wtools._cells import category, heading_key, is_missing, value_of

Rows = dict[int, list[str]]  # By line number, without the empty ones.

FOOTNOTE = re.compile(r"^[*†#]\D|: |\s\S+\s+\S+\s")
SAYS_TOTAL = re.compile(r"(?i)tota+l|gesamt|\b(sum|summ?[ae]|somme)\b")
MAY_BE_TOTAL = re.compile(SAYS_TOTAL.pattern + r"|\b((over)?all|mean|average|\w+wide)\b")
# Under either decimal mark, 1.234 and 1,234 are numbers, and a thousand times apart.
DOUBTFUL = re.compile(r"^[+\-−]?[1-9]\d{0,2}[.,]\d{3}$", re.MULTILINE)
_SHOWS_MARK = {
    mark: re.compile(
        rf"^[+\-−]?(?![1-9]\d{{0,2}}[.,]\d{{3}}$)"
        rf"(?:[\d{other} '’\xa0\u202f]*[{mark}]\d+(?:[eE][+-]?\d+)?"
        rf"|\d{{1,3}}(?:[{other}]\d{{3}})+)$",
        re.MULTILINE,
    )
    for mark, other in (".,", ",.")
}
_TWO_GROUPS = {mark: re.compile(rf"\{mark}\d\d\d\{mark}") for mark in ".,"}
_WITH_UNIT = re.compile(r"[(<>≤≥~$€£]?\s*[+\-−]?\d[\d.,]*\s*(?:[-)%°$€£]|[^\W\d][^\d\s]{0,7})?")
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/. ])(\d\d?|[^\W\d]{3,9})\3\d{2,4})([ T].*)?"
    r"|\d{4}-W?[0-5]\d|[^\W\d]{3,9}\.? \d\d?,? \d{4}"
)
_MANY_VALUES = 12  # More distinct values than a column of bands or doses has.
_MOST_HEADER_ROWS = 3


def find_header(rows: Rows, hoped: set[str]) -> tuple[tuple[int, bool], int]:
    """How good the best header row is, and its line. A title above it is narrower."""
    if not rows:
        return (-1, False), 0
    widths = {line: sum(map(bool, row)) for line, row in rows.items()}
    usual = Counter(widths.values()).most_common(1)[0][0]
    merits = {
        line: (len(hoped & set(map(heading_key, rows[line]))), widths[line] >= max(usual, 2))
        for line in list(rows)[:50]
    }
    line = max(merits, key=merits.__getitem__)
    return merits[line], line


def n_header_rows(rows: Sequence[Sequence[str]]) -> int:
    """How many of the `rows` under a header go on with it, as units and a survey's questions do."""
    for count, row in enumerate(rows[:_MOST_HEADER_ROWS], 1):
        if any(cell.startswith('{"ImportId"') for cell in row):  # Qualtrics' last header row.
            return count
    for count in range(min(_MOST_HEADER_ROWS, len(rows) - 1), 0, -1):
        columns = [[row[k] for row in rows[count:] if k < len(row)] for k in range(len(rows[0]))]
        if all(_is_unlike(row, columns) for row in rows[:count]):
            return count
    return 0


def _is_unlike(row: Sequence[str], columns: list[list[str]]) -> bool:
    """Whether a row has words over columns of numbers, and nothing that a case could have."""
    n_words, could_be_name = 0, False
    for cell, column in zip(row, columns, strict=False):
        if is_missing(cell):
            continue
        if cell in column or value_of(cell) is not None or cell[0] in "<>≤≥":
            return False
        filled = [each for each in column if not is_missing(each)]
        if 2 * sum(value_of(each) is not None for each in filled) > len(filled):
            n_words += 1
        elif len(set(filled)) == len(filled):
            could_be_name |= _shape(cell) in map(_shape, filled)
    # Beside a name, one word among numbers is a case's stray cell.
    fewest_words = 2 if could_be_name else 1
    return n_words >= fewest_words or ("-" in row and all(map(is_missing, row)))


def _shape(cell: str) -> str:
    return re.sub(r"[^\W_]+", "a", cell)


def marks_shown(text: str) -> set[str]:
    """The decimal marks that the cells of `text`, one to a line, leave no doubt of."""
    return {
        mark
        for mark, other in (".,", ",.")
        if (mark in text or (other in text and _TWO_GROUPS[other].search(text)))
        and _SHOWS_MARK[mark].search(text)
    }


def plain_numbers(cells: np.ndarray, text: str, decimal: str | None) -> np.ndarray | None:
    """The usual column, read at C's speed, or None if any cell needs a closer look."""
    if "_" in text or ("." in text and (decimal == "," or "," in text)):
        return None
    if "," in text and decimal != ".":
        cells = np.array([cell.replace(",", ".") for cell in cells], object)
    try:
        return np.where((cells == "") | (cells == "NA"), "nan", cells).astype(float)
    except ValueError:
        return None


def kind_of(cells: np.ndarray, explained: Container[str | None] = ()) -> str:
    """What most cells are, so that a stray one is an error: "number", "date", "text" or "empty".

    Cells that the user has `explained`, with ``missing=`` or ``replace=``, have no say.
    """
    sample = cells[:: 1 + len(cells) // 1000]
    plain = plain_numbers(sample, "\n".join(sample), None)
    if plain is not None and 2 * np.isnan(plain).sum() < len(plain):
        return "number"
    counts = Counter(cells)
    answers = {cell: word for cell in counts if (word := category(cell)) is not None}
    filled = [cell for cell in answers if not is_missing(cell) and answers[cell] not in explained]
    if not filled:
        return "text" if answers else "empty"
    numbers = {cell: v for cell in filled if (v := value_of(cell.lstrip("<>≤≥ "))) is not None}
    numeric = sum(counts[cell] for cell in numbers if cell[0] not in "<>≤≥")
    if 2 * numeric > sum(counts[cell] for cell in filled):
        return "number"
    # A laboratory may detect nothing in most samples.
    is_measured = len(numbers) > _MANY_VALUES or any(value % 1 for value in numbers.values())
    if numeric and is_measured and 3 * len(numbers) > 2 * len(filled):
        return "number"
    if 2 * sum(bool(_DATE.fullmatch(cell)) for cell in filled) > len(filled):
        return "date"
    measured = sum(bool(_WITH_UNIT.fullmatch(cell)) for cell in filled)
    return "number" if measured > max(_MANY_VALUES, 0.9 * len(filled)) else "text"
