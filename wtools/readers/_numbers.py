"""Columns of cells as numbers: which columns are such, and what their decimal mark is."""

import re
from collections import Counter
from collections.abc import Container

import numpy as np

from wtools._cells import TRUTHS, category, is_missing, number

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
_INFINITIES = {"inf", "infinity", "∞"}
_WITH_UNIT = re.compile(r"[(<>≤≥~$€£]?\s*[+\-−]?\d[\d.,]*\s*(?:[-)%°$€£]|[^\W\d][^\d\s]{0,7})?")
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/. ])(\d\d?|[^\W\d]{3,9})\3\d{2,4})([ T].*)?"
    r"|\d{4}-W?[0-5]\d|[^\W\d]{3,9}\.? \d\d?,? \d{4}"
)
_MANY_VALUES = 12  # More distinct values than a column of bands or doses has.


def marks_shown(text: str) -> set[str]:
    """The decimal marks that the cells of `text`, one to a line, leave no doubt of."""
    return {
        mark
        for mark, other in (".,", ",.")
        if (mark in text or (other in text and _TWO_GROUPS[other].search(text)))
        and _SHOWS_MARK[mark].search(text)
    }


def value_of(cell: str, decimal: str | None = None) -> float | None:
    """A cell's number, NaN if it says that there is none, or None if the cell is text."""
    for mark in decimal or ".,":
        if (found := number(cell, mark)) is not None:
            return found
    if is_missing(cell):
        return np.nan
    word = cell.casefold()
    return np.inf if word.lstrip("+-") in _INFINITIES else TRUTHS.get(word)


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
