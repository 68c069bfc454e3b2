"""Bands as statistics offices write them, such as 0-4, 5 to 9, <1 and 100+, and their edges."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wtools._cells import as_text, cell_key, is_missing
from wtools._messages import some
from wtools.readers._layout import MAY_BE_TOTAL
from wtools.readers._table import OR_MISSING, NotANumber, Table, TableOptions

MAX_BANDS = 10_000
HEAVY = 0.1  # With more of a group than this in an open band, the guess at its width matters.

_DIGITS = r"(?:\d+(?:[.,]\d+|[\s'’]\d{3}(?!\d))*|(?<!\.)\.\d+)(?:e[+-]\d+)?"
_MINUS = r"(?<!\w)-"
_LOW = "(?<![a-z])(under|less|below|fewer|lower|younger)"
_HIGH = "(?<![a-z])(over|more|above|greater|higher|older)"
# With a # for the number, the first that fits. Eurostat writes Y_LT5 and Y_GE85.
_OPEN = {
    "at most": rf"≤|<=|_le#|up to|#.*{_LOW}",
    "below": rf"(<|_lt|-inf|{_LOW}).*#",
    "at least": rf"≥|>=|_ge#|at least|#.*(\+|-$|\bup|plus|inf|{_HIGH})",
    "above": rf"(>|_gt|{_HIGH}).*#",
}


class _Band(NamedTuple):
    label: str
    kind: str
    first: float  # The numbers in the label, which may be one and the same.
    last: float

    def ends(self, step: float, unit: float) -> tuple[float, float]:
        """`step` is what a band holds beyond its last number: a `unit` in 0-4, 5-9, or nothing."""
        low = {"at most": -np.inf, "below": -np.inf, "above": self.first + step}
        beyond = {"at least": np.inf, "above": np.inf, "below": 0, "single": unit}
        high = self.last + beyond.get(self.kind, step)
        return round(low.get(self.kind, self.first), 9), round(high, 9)


class OptionsWithBands(TableOptions):
    """Options whose `replace` may also give a cell a band, which is no business of the table's."""

    def given(self, heading: str) -> dict[Any, Any]:
        return {c: v for c, v in super().given(heading).items() if len(_form(str(v))[1]) != 2}


class Bands:
    """A column of bands. If it is one of numbers with a stray cell, that `error` is raised again.

    Mostly lone numbers, such as ages from 0 to 100+, are bands only if they have `weights`.
    """

    def __init__(self, table: Table, error: NotANumber, weights: list[str]) -> None:
        self.table, self.heading = table, error.heading
        cells = self._distinct(error)
        given = {cell_key(c): v for c, v in TableOptions.given(table.options, self.heading).items()}
        texts = cells.map(lambda c: as_text(given.get(cell_key(c), c), table.options.decimal))
        is_total = texts.map(lambda text: bool(MAY_BE_TOTAL.search(text)) and not _form(text)[1])
        is_band = ~(is_total | texts.map(is_missing)).to_numpy(bool)
        self.totals, cells = cells[is_total].tolist(), cells[is_band]
        forms = list(map(_form, texts[is_band]))
        words = Counter(word for form, _ in forms for word in _words(form))
        kinds = [_kind(form, len(numbers), words) for form, numbers in forms]
        self._stray = error if kinds.count("single") > kinds.count("closed") else None
        has_bands = {"closed", *_OPEN} & set(kinds) if weights else "closed" in kinds
        if not has_bands or (self._stray and ("" in kinds or not weights)):
            raise error
        table.refuse(
            cells[[not kind for kind in kinds]],
            "is no band, such as 0-4, 5 to 9, <1 or 100+. If a spreadsheet made a date of one, "
            f"give its band with replace= (--replace); {OR_MISSING}",
        )
        ends = {self.heading: [numbers[end] for _, numbers in forms for end in (0, -1)]}
        written = pd.DataFrame(ends, cells.index.repeat(2), dtype=object)
        firsts, lasts = table.parsed(written, self.heading, weights).reshape(-1, 2).T
        table.refuse(cells[firsts > lasts], "is a band that ends below its start")
        self.bands = list(map(_Band, cells, kinds, firsts.tolist(), lasts.tolist()))
        try:
            self._shared: np.ndarray | None = self._edges(range(len(self.bands)), "")
        except ValueError:  # Each group may have bands of its own.
            self._shared = None
        self._guesses: set[str] = set()
        self._incomplete: list[object] = []

    def _distinct(self, error: NotANumber) -> pd.Series:
        """Each different cell, by its first line."""
        found = pd.Series([], dtype=object, name=self.heading)
        for part in self.table.parts():
            cells = pd.Series(self.table.text(part, self.heading), part.index, object, self.heading)
            if len(found := pd.concat([found, cells]).drop_duplicates()) > MAX_BANDS:
                raise error
        return found

    def codes(self, part: pd.DataFrame) -> np.ndarray:
        """Each row's place among `bands`, or NaN."""
        labels = pd.Index([band.label for band in self.bands], dtype=object)
        places = labels.get_indexer(self.table.text(part, self.heading))
        return np.where(places < 0, np.nan, places)

    def edges(self, codes: np.ndarray, weights: np.ndarray | None, group: object) -> np.ndarray:
        """The (low, high) of each row of a group. What is doubtful is kept for `doubts`."""
        distinct, places = np.unique(codes.astype(int), return_inverse=True)
        masses, shared = np.bincount(places, weights), self._shared
        own = self._edges(distinct, f" for {group!r}") if shared is None else shared[distinct]
        for code, (low, high), mass in zip(distinct, own, masses, strict=True):
            band = self.bands[code]
            may_start_at_0 = band.kind in ("at most", "below") and low > 0 and mass > 0
            if may_start_at_0 or (band.kind in _OPEN and mass > HEAVY * masses.sum()):
                self._guesses.add(f"{band.label!r} as {low:g} to {high:g}")
        if weights is not None and shared is not None and set(own[:, 0]) != set(shared[:, 0]):
            self._incomplete.append(group)
        return own[places]

    def doubts(self) -> Iterator[str]:
        if self.totals:
            yield f"Totals are no cases: {some(map(repr, self.totals))} in {self.heading!r}."
        if self._stray:
            cause = next(band.label for band in self.bands if band.kind != "single")
            yield (
                f"{self.heading!r} holds {cause!r}, and was read as bands, so each lone number "
                "stands for all up to the next. For points, give it a number with replace= "
                "(--replace)"
            )
        if self._guesses:
            yield (
                "an open band takes its neighbour's width, so this reads "
                f"{some(sorted(self._guesses))}. If it is wider, give both its ends, as in "
                "replace={'65+': '65-99'} (--replace 65+=65-99)"
            )
        if self._incomplete:
            yield f"a band with no row was read as empty, in {some(self._incomplete)}"

    def _edges(self, codes: Iterable[int], whose: str) -> np.ndarray:
        bands = [self.bands[code] for code in codes]
        numbers = np.array([(band.first, band.last) for band in bands])
        unit = 10.0 ** -next((d for d in range(9) if (numbers.round(d) == numbers).all()), 9)
        # Either all are like 0-4 and 5-9, or all are like 0-5 and 5-10.
        ends, faults = min((_joined(bands, s, unit) for s in (unit, 0)), key=lambda x: len(x[1]))
        ordered = sorted(set(ends))
        if not faults and not np.isfinite(ordered).all(axis=1).any():
            faults = [f"{some(repr(band.label) for band in bands)} are open, and have no width"]
        if faults:
            where = f"{self.table.name}: in {self.heading!r}{whose}"
            raise self._stray or ValueError(f"{where}, the bands {some(faults, 2, '; ')}")
        edges = np.array(ends)
        if np.isinf(ordered[0][0]):  # It takes its neighbour's width, but "<1" starts at 0.
            high, after = ordered[1]
            edges[edges == -np.inf] = max(2 * high - after, 0) if high > 0 else 2 * high - after
        if np.isinf(ordered[-1][1]):
            before, low = ordered[-2]
            edges[edges == np.inf] = 2 * low - before
        return edges


def _joined(bands: list[_Band], step: float, unit: float) -> tuple[list[tuple], list[str]]:
    """Each band's ends, and the faults between neighbours."""
    ends = [band.ends(step, unit) for band in bands]
    highs = {high for _, high in ends}
    for k, band in enumerate(bands):
        if band.kind == "above" and band.first in highs:  # People write ">65" after "60-64".
            ends[k] = band.first, np.inf
    named = sorted({pair: band.label for pair, band in zip(ends, bands, strict=True)}.items())
    return ends, [
        f"{lower!r} and {upper!r} {'overlap' if high > low else 'leave a gap'}"
        for ((_, high), lower), ((low, _), upper) in pairwise(named)
        if high != low
    ]


def _form(label: str) -> tuple[str, list[str]]:
    """A label with a # for each number, and those numbers."""
    text = re.sub("[\u2010-\u2015\u2212~]", "-", label.casefold())
    text = re.sub(r"^([\[(][^,;]*)[,;]([^,;]*[\])\[])$", r"\1 to \2", text)  # As in (0,5].
    # Only a band that starts below 0 can end there. Elsewhere a dash means "to".
    pattern = f"(?:{_MINUS})?{_DIGITS}" if re.match(rf"\D*{_MINUS}\d", text) else _DIGITS
    return re.sub(pattern, "#", text), re.findall(pattern, text)


def _words(form: str) -> set[str]:
    return {word.rstrip("s") for word in re.findall(r"[^\W\d]+|[^\w\s#]", form)}


def _kind(form: str, n_numbers: int, words: Counter[str]) -> str:
    """Empty for no band. A lone number may have only words that others have, such as "years"."""
    if n_numbers != 1:
        return "closed" if n_numbers == 2 and re.search(r"#.*(-|\.\.|[^\W\d]).*#", form) else ""
    for kind, pattern in _OPEN.items():
        if re.search(pattern, form):
            return kind
    return "single" if all(words[word] > 1 for word in _words(form)) else ""
