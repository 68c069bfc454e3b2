"""A long table's rows as numbers, each with its group."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from wtools._cells import category, number
from wtools._messages import some
from wtools._scale import one_spelling
from wtools.readers._bands import Bands
from wtools.readers._layout import MAY_BE_TOTAL
from wtools.readers._roles import Roles
from wtools.readers._table import OR_MISSING, NotANumber, Table
from wtools.readers._totals import Totals

# Beside a total or a mean, these are no names or initials.
_STATISTIC = re.compile(
    r"(?i)n|count|median|sd|sem?|std.*|st(andard|\.)? ?dev.*|min(imum)?|max(imum)?"
)
# Curly quotes and dashes, back to what was typed before a word processor changed them.
_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


class Grouped(NamedTuple):
    """The rows that are no totals."""

    members: dict[tuple, np.ndarray]  # Each group's rows, with the groups in natural order.
    has_group: np.ndarray
    numbers: np.ndarray  # The values and then the weights. A band is its code.
    bands: dict[str, Bands]
    patients: np.ndarray | None


def grouped(roles: Roles, bands: dict[str, Bands], *, on_a_line: bool) -> Grouped:
    """Values that will lie `on_a_line` may prove to be bands, and the reading then starts again."""
    table, by, numeric = roles.table, roles.of("by"), roles.of("values", "weights")
    plain = [heading for heading in numeric if heading not in bands]
    totals = Totals(table, by, plain, may_average=True)
    codes: dict[tuple, int] = {}
    groups, rows, patients = [], [], []
    for part in table.parts():  # A long table's text is never held whole.
        for heading, column in bands.items():
            part = part[~part[heading].isin(column.totals)]
        part = part[~totals.among(part)]
        try:
            numbers = table.numbers(part, plain)
        except NotANumber as error:
            if not on_a_line or error.heading in roles.of("weights"):
                raise
            found = Bands(table, error, roles.of("weights"))
            return grouped(roles, bands | {error.heading: found}, on_a_line=True)
        for k, heading in enumerate(numeric):
            if heading in bands:
                numbers = np.insert(numbers, k, bands[heading].codes(part), axis=1)
            elif heading in roles.of("weights"):
                why = f"is a negative weight; correct it, or {OR_MISSING}"
                table.refuse(part[heading][numbers[:, k] < 0], why)
        groups.append(_groups(table, part, by, codes))
        rows.append(numbers)
        patients += [table.names(part, heading) for heading in roles.of("patient")]
    owners = np.concatenate(groups)
    ids = _ids(table, np.concatenate(patients)) if patients else None
    return Grouped(_members(table, list(codes), owners), owners >= 0, np.vstack(rows), bands, ids)


def _ids(table: Table, cells: np.ndarray) -> np.ndarray:
    """Empty where there is no patient, as in the rows that sum up each group."""
    ids = one_spelling(cells)
    words = [name for name in pd.unique(ids) if not re.search(r"\d", name)]
    if summaries := [name for name in words if MAY_BE_TOTAL.search(name)]:
        summaries += filter(_STATISTIC.fullmatch, words)
        table.notes.append(
            f"{some(map(repr, summaries), 8)} were taken for summaries, not patients"
        )
        ids[pd.Index(ids).isin(summaries)] = ""
    return ids


def _members(table: Table, names: list[tuple], owners: np.ndarray) -> dict[tuple, np.ndarray]:
    first: dict[tuple, int] = {}  # Each name's first spelling.
    same = [first.setdefault(tuple(map(_spelling, cells)), k) for k, cells in enumerate(names)]
    if joined := ["/".join(map(str, cells)) for k, cells in enumerate(names) if same[k] != k]:
        table.notes.append(f"these names were joined to those spelt alike: {some(joined)}")
        owners = np.array([*same, -1])[owners]
    ends = np.bincount(owners + 1, minlength=len(names) + 1).cumsum()
    members = np.split(owners.argsort(kind="stable"), ends)[1:]
    return {names[k]: members[k] for k in sorted(first.values(), key=lambda k: _natural(names[k]))}


def _groups(table: Table, part: pd.DataFrame, by: list[str], codes: dict[tuple, int]) -> np.ndarray:
    """Each row's code, or -1 if it names no group. New groups are added to `codes`."""
    if not by:
        return np.full(len(part), codes.setdefault((), 0))
    within = part.groupby(by, sort=False, dropna=False, observed=True).ngroup().to_numpy()
    firsts = part[by].iloc[np.unique(within, return_index=True)[1]]
    columns = []
    for heading, cells in firsts.items():  # A DataFrame's numbers and dates stay what they are.
        names = table.names(cells.map(str, na_action="ignore").astype(object).to_frame(), heading)
        columns.append(
            [n if isinstance(c, str) or not n else c for c, n in zip(cells, names, strict=True)]
        )
    own = [
        -1 if "" in cells else codes.setdefault(cells, len(codes))
        for cells in zip(*columns, strict=True)
    ]
    return np.array(own, np.int32)[within]


def _spelling(name: object) -> object:
    """Case and spacing do not matter, but in a name of few letters, as in the genotype Aa."""
    if not isinstance(name, str) or len(set(filter(str.isalpha, name.casefold()))) < 3:
        return name
    return category(name.translate(_TYPED)) or name


def _natural(cells: tuple) -> list:
    """Numbers by their size, and "ward 2" before "ward 10"."""

    def key(text: str) -> tuple:
        if (value := number(text)) is not None:
            return 0, value, text
        pieces = re.split(r"([0-9]+)", text.casefold())
        return 1, [int(piece) if odd % 2 else piece for odd, piece in enumerate(pieces)], text

    return [key(str(cell)) for cell in cells]
