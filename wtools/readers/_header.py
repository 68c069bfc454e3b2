"""Finding a table's header, and the rows under it that go on with it."""

import re
from collections import Counter
from collections.abc import Sequence

from wtools._cells import heading_key, is_missing
from wtools.readers._numbers import value_of

Rows = dict[int, list[str]]  # By line number, without the empty ones.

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
    return n_words > could_be_name or ("-" in row and all(map(is_missing, row)))


def _shape(cell: str) -> str:
    return re.sub(r"[^\W_]+", "a", cell)
