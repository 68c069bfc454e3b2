"""Rows of totals, which add up and are no cases."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from wtools._cells import as_text, category, cell_key, value_of
from wtools._messages import some
from wtools.readers._layout import MAY_BE_TOTAL, marks_shown
from wtools.readers._table import Table

_TOTAL = re.compile(r"(?i)\W*(grand|sub)?[ _-]?totals?\W*")
_NO_CHANCE = 50  # Smaller counts often add up by chance.


@dataclass
class Totals:
    """Finds the rows that add up the `summed` columns, and are called so or end the table.

    A row's name is its first filled cell in `named_by`. If one row of a name does not add up, that
    is an ordinary name, as the `categories` are. With `may_average`, a lone "Total" at either end
    may hold anything, such as means.
    """

    table: Table
    named_by: Sequence[str]
    summed: Sequence[str]
    may_average: bool = False
    categories: Collection[str | None] = ()

    def others(self) -> pd.DataFrame:
        """The whole table's cells, without its totals."""
        return self.table.cells[~self.among(self.table.cells)]

    def among(self, part: pd.DataFrame) -> np.ndarray:
        """Which rows of `part` are totals. If one may be, the whole table is read again."""
        is_suspect = self._suspects(part)[0]
        return part.index.isin(self._lines) & is_suspect if is_suspect.any() else is_suspect

    @cached_property
    def _lines(self) -> list[int]:
        # Between the suspects lie blocks of ordinary rows. Each has its count, and then its sums.
        suspects: list[tuple] = []
        blocks = [np.zeros(1 + len(self.summed))]
        for part in self.table.parts():
            (is_suspect, names), values = self._suspects(part), self._numbers(part)
            rows = np.flatnonzero(is_suspect)
            suspects += zip(part.index[rows], names[rows], values[rows], strict=True)
            counted = np.nan_to_num(np.c_[np.ones(len(part)), values]) * ~is_suspect[:, None]
            first, *others = (block.sum(axis=0) for block in np.split(counted, rows))
            blocks[-1:] = [blocks[-1] + first, *others]
        above, n_named = np.cumsum(blocks, axis=0), Counter(name for _, name, _ in suspects)
        ordinary = set()
        for k, (_, name, values) in enumerate(suspects):
            is_at_end = above[k, 0] in (0, above[-1, 0]) and above[-1, 0] > 0
            if self.may_average and is_at_end and n_named[name] == 1 and _TOTAL.fullmatch(name):
                continue
            groups = (blocks[k], blocks[k + 1], above[k], above[-1])
            if not any(_adds_up(name, values, group[0], group[1:]) for group in groups):
                ordinary.add(name)
        lines = [line for line, name, _ in suspects if name not in ordinary]
        if lines:
            self.table.notes.append(f"Totals are no cases: {self.table.unit} {some(lines)}.")
        return lines

    def _suspects(self, part: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The rows that are named like totals, or are large and at an end; and all names."""
        names, is_suspect = np.full(len(part), "", object), np.zeros(len(part), bool)
        for k, (heading, dtype) in enumerate(part.dtypes.items()):
            if dtype.kind == "O" and heading in self.named_by:
                is_empty = names == ""
                cells = part.iloc[:, k].to_numpy(object)[is_empty]
                names[is_empty] = cells if self.table.file else list(map(str, cells))
                if not is_empty.any():
                    break
        words = (n for n in set(names) if not n[-1:].isdecimal() and MAY_BE_TOTAL.search(n))
        if named := [name for name in words if category(name) not in self.categories]:
            is_suspect |= pd.Index(names).isin(named)
        if self.table.file is None:
            return is_suspect, names
        for end, rows in ((0, part[:8]), (-1, part[-8:])):
            values = self._numbers(rows)
            least = _NO_CHANCE if names[end] or not names.any() else 0
            outweighs = values[end] >= np.maximum(np.nansum(abs(values), 0) / 2.001, least)
            is_suspect[end] |= 2 * outweighs.sum() >= np.isfinite(values[end]).sum() > 0
        return is_suspect, names

    def _numbers(self, part: pd.DataFrame) -> np.ndarray:
        """With NaN for any text."""
        columns = []
        for heading in self.summed:
            places, distinct = pd.factorize(part[heading], use_na_sentinel=False)
            cells = [as_text(cell, self.table.options.decimal) for cell in distinct]
            mark = self.table.options.decimal or "".join(sorted(marks_shown("\n".join(cells))))
            values = np.array([value_of(cell, mark) for cell in cells], float)
            if given := self.table.options.explained(heading):
                values[:] = [given.get(cell_key(c), v) for c, v in zip(cells, values, strict=True)]
            columns.append(np.where(np.isinf(values), np.nan, values)[places])
        return np.reshape(columns, (len(self.summed), len(part))).T


def _adds_up(name: str, values: np.ndarray, n_rows: int, sums: np.ndarray) -> bool:
    """Whether at least half of a row's numbers are the `sums` of some other rows."""
    is_filled, is_named = np.nan_to_num(values) != 0, bool(MAY_BE_TOTAL.search(name))
    if re.fullmatch(r"(?i)\W*(mean|average)\W*", name) and n_rows:
        return 2 * np.isclose(values, sums / n_rows, rtol=0.02).sum() >= is_filled.sum() > 0
    fits = np.isclose(values, sums, rtol=1e-3 if is_named else 1e-9, atol=0)
    if _TOTAL.fullmatch(name):  # It may count rows that the table suppresses.
        fits |= (values > sums) & (sums > 0)
    elif not is_named:
        fits &= (n_rows >= 4) & ((values >= _NO_CHANCE) | (name == ""))
    return n_rows > 0 and 2 * fits[is_filled].sum() >= is_filled.sum() > 0
