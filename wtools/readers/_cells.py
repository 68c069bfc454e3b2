"""What a feature's cells mean: numbers, categories or nothing. Training and prediction share it."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from wtools.readers._tables import is_blank, parse_number

Cells = Sequence[str]
Place = Callable[[int], str]  # Where the row at a position is, for a message.

_TRUTHS = {"true": 1.0, "false": 0.0}
_INFINITIES = {"inf", "infinity", "∞"}
# Under either decimal mark, 1.234 and 1,234 are numbers, and a thousand times apart.
_DOUBTFUL = re.compile(r"^[+\-−]?[1-9]\d{0,2}[.,]\d{3}$", re.MULTILINE)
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
_MANY_VALUES = 12  # More distinct values than a column of bands or doses has.


def is_unknown(cell: str) -> bool:
    """Whether a cell among numbers says that there is none."""
    return is_blank(cell) or cell.casefold() in ("none", "missing", "<na>", ".", "--", "–", "—")


def number_in(cell: str, decimal: str | None = None) -> float | None:
    """A cell's number, NaN if it is unknown, or None if the cell is text."""
    for mark in [decimal] if decimal else ".,":
        if (number := parse_number(cell, decimal=mark)) is not None:
            return number
    if is_unknown(cell):
        return np.nan
    word = cell.casefold()
    return np.inf if word.lstrip("+-") in _INFINITIES else _TRUTHS.get(word)


def category(value: Any) -> str | None:
    """One spelling for " Male" and "male", and for 1, "1.0" and True; None for an unknown value.

    "none" and "-" are answers, as to "pain?" or beside "+". No rule looks at the other cells,
    so a value means the same in every file.
    """
    text = " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split())
    if text != "-" and (is_blank(text) or text == "<na>"):
        return None
    if text.isdecimal():  # A float would round a long code.
        return text.lstrip("0") or "0"
    number = _TRUTHS.get(text, parse_number(text))
    return text if number is None else f"{number + 0.0:.15g}"


def kind_of(cells: Cells) -> str:
    """A column is of numbers if most filled cells are, so that stray text in it is an error."""
    if _plain_numbers(cells, ".") is not None:
        return "number"
    counts = Counter(cells)
    filled = [cell for cell in counts if not is_unknown(cell)]
    numeric = sum(counts[cell] for cell in filled if number_in(cell) is not None)
    measured = sum(bool(_WITH_UNIT.fullmatch(cell)) for cell in filled)
    if not filled:
        return "text" if any(map(category, counts)) else "number"
    is_measure = measured > max(_MANY_VALUES, 0.9 * len(filled))
    return "number" if is_measure or 2 * numeric > sum(map(counts.__getitem__, filled)) else "text"


def _plain_numbers(cells: Cells, decimal: str) -> np.ndarray | None:
    """The usual column, read at C's speed, or None if any cell needs a closer look."""
    text = "\n".join(cells)
    if "_" in text or (decimal == "," and "." in text):
        return None
    if decimal == ",":
        cells = [cell.replace(",", ".") for cell in cells]
    try:
        return np.array([cell if cell and cell != "NA" else "nan" for cell in cells], float)
    except ValueError:
        return None


class NumberReader:
    """Reads a table's columns of numbers, whole or in parts, to the same values.

    The decimal mark matters only for the like of 1.234. It is the one that the column's other
    cells show, or else the other columns'.

    Parameters
    ----------
    whole : callable
        Gives all the table's columns of numbers, in parts. It is called once at most, when the
        cells seen so far leave a doubt.
    way_out : str
        How to have a column with stray text taken as text.
    decimal : {".", ","}, optional
        The mark, if the user gave it.
    point_is_usual : bool
        Whether 1.234 has a decimal point unless a cell shows otherwise, as between commas.
    """

    def __init__(
        self,
        whole: Callable[[], Iterable[Mapping[str, Cells]]],
        way_out: str,
        decimal: str | None = None,
        *,
        point_is_usual: bool = False,
    ) -> None:
        if decimal not in (None, ".", ","):
            raise ValueError(f"decimal= (--decimal) must be '.' or ',', not {decimal!r}")
        self._whole, self._way_out, self._decimal = whole, way_out, decimal
        self._point_is_usual = point_is_usual
        self._marks: dict[str, set[str]] = defaultdict(set)
        self._doubts: dict[str, tuple[str, str]] = {}  # Each column's first ambiguous cell.
        self._has_seen_all = False

    def read(self, heading: str, cells: Cells, place: Place) -> np.ndarray:
        mark = self._decimal or self._mark(heading, cells, place)
        numbers = _plain_numbers(cells, mark or ".")
        if numbers is None:
            known = {cell: number_in(cell, mark) for cell in dict.fromkeys(cells)}
            if strays := [cell for cell, number in known.items() if number is None]:
                raise ValueError(
                    f"{place(cells.index(strays[0]))}: {heading!r} is a column of numbers, but "
                    f"holds {strays[0]!r}; write a plain number or leave it empty{self._way_out}"
                )
            numbers = np.array([known[cell] for cell in cells], float)
        check_finite(heading, numbers, place)
        return numbers

    def _look(self, heading: str, text: str) -> None:
        marks = self._marks[heading]
        for mark, other in (".,", ",."):
            may_show = mark in text or (other in text and _TWO_GROUPS[other].search(text))
            if mark not in marks and may_show and _SHOWS_MARK[mark].search(text):
                marks.add(mark)

    def _mark(self, heading: str, cells: Cells, place: Place) -> str | None:
        text = "\n".join(cells)
        self._look(heading, text)
        if heading not in self._doubts and (doubt := _DOUBTFUL.search(text)):
            self._doubts[heading] = place(text.count("\n", 0, doubt.start())), doubt[0]
        marks = self._marks[heading]
        if heading not in self._doubts:
            return min(marks) if len(marks) == 1 else None
        if not marks and not self._has_seen_all:
            self._has_seen_all = True
            for part in self._whole():
                for name, column in part.items():
                    self._look(name, "\n".join(column))
        where, cell = self._doubts[heading]
        marks = marks or set().union(*self._marks.values())
        if not marks and self._point_is_usual and "," not in text:
            return "."
        if len(marks) != 1:
            raise ValueError(
                f"{where}: {cell!r} in {heading!r} may have a decimal mark or one between "
                "thousands; give the file's decimal mark as decimal= (--decimal)"
            )
        return min(marks)


def check_finite(heading: str, numbers: np.ndarray, place: Place) -> None:
    if (infinite := np.isinf(numbers)).any():
        raise ValueError(
            f"{place(int(infinite.argmax()))}: {heading!r} is infinity; give it a finite value, "
            "or leave it empty"
        )
