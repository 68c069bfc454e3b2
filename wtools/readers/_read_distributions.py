"""A long table, as one measure for each group of its rows."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from os import PathLike
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wtools._cells import Missing, category, is_missing, number
from wtools._messages import some
from wtools.readers._roles import Roles, hoped_for
from wtools.readers._table import OR_MISSING, Replace, Table, TableOptions, listed
from wtools.readers._totals import Totals
from wtools.transport import ByName, Measure

TINY = 5  # A group with fewer rows is mostly noise.
UNLIKE = 5  # A column with a spread this many times another's has 25 times its weight.
# Curly quotes and dashes, back to what was typed before a word processor changed them.
_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")

Headings = Hashable | Sequence[Hashable]


def read_distributions(
    table: str | PathLike | pd.DataFrame,
    by: Headings,
    values: Headings,
    *,
    weights: Hashable | None = None,
    scales: ArrayLike | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    missing: Missing = None,
    replace: Replace = None,
) -> dict[Any, Measure]:
    """Read a table with a row for each observation into a dict with a `Measure` for each group.

    A row with no group, a missing value, or no weight is left out, and a warning counts such rows.
    The groups are in natural order, with "ward 2" before "ward 10".

    Parameters
    ----------
    table : path or DataFrame
        CSV or other delimited text, which may be compressed, or xlsx.
    by : heading, or list of headings
        The groups. A file's names stay text, and several headings give tuples.
    values : heading, or list of headings
        The coordinates of each point.
    weights : heading, optional
        How much each row counts within its group.
    scales : list of numbers, optional
        What to divide each of `values` by, so that one unit of each matters equally.
    decimal, encoding, sheet, missing, replace
        As in `read_graded_table`.

    References
    ----------
    The manual's page :doc:`/docs/own-data`.

    Examples
    --------
    >>> import wtools as wt
    >>> import pandas as pd
    >>> visits = pd.DataFrame({"clinic": ["north", "south"] * 5, "wait": range(10)})
    >>> waits = wt.read_distributions(visits, by="clinic", values="wait")
    >>> {name: round(float(measure.mean[0]), 3) for name, measure in waits.items()}
    {'north': 4.0, 'south': 5.0}
    """
    named = {"by": listed(by), "values": listed(values), "weights": listed(weights)}
    for role in ("by", "values"):
        if not named[role]:
            raise ValueError(f"{role}= (--{role}) must name at least one column")
    if len(named["weights"]) > 1:
        raise ValueError(f"weights= (--weights) must name one column, got {named['weights']}")
    divisors = _divisors(scales, len(named["values"]))
    if isinstance(table, pd.DataFrame):
        levels = [name for name in table.index.names if name in named["by"] and name not in table]
        table = table.reset_index(levels) if levels else table
    options = TableOptions(encoding, sheet, decimal, missing, replace)
    source = Table(table, hoped_for(named, {}), options)
    roles = Roles(source, named)
    if twice := [heading for heading, n in Counter(roles.of("by", "values")).items() if n > 1]:
        raise ValueError(f"{twice[0]!r} is named twice; a column is a group or one of the values")
    measures = _measures(roles, divisors)
    source.notes += _doubts(measures, roles, divisors)
    source.warn()
    return ByName(measures)


def _measures(roles: Roles, divisors: np.ndarray) -> dict[Any, Measure]:
    table, dim = roles.table, len(divisors)
    codes: dict[tuple, int] = {}
    owners, rows, left_out = _numbers(roles, codes)
    for heading, column in zip(roles.of("values", "weights"), rows.T, strict=True):
        table.refuse_codes(heading, column)
    first: dict[tuple, tuple] = {}  # Each name's first spelling.
    same = [codes[first.setdefault(tuple(map(_spelling, cells)), cells)] for cells in codes]
    if joined := ["/".join(map(str, cells)) for cells, k in codes.items() if same[k] != k]:
        table.notes.append(f"these names were joined to those spelt alike: {some(joined)}")
        owners = np.array(same)[owners]
    ends = np.bincount(owners, minlength=len(codes)).cumsum()
    members = np.split(owners.argsort(kind="stable"), ends)
    measures, emptied = {}, []
    for cells in sorted(first.values(), key=_natural):
        name, own = cells if len(cells) > 1 else cells[0], rows[members[codes[cells]]]
        if len(own):
            weights = own[:, dim] if "weights" in roles else None
            measures[name] = Measure(own[:, :dim] / divisors, weights)
        else:
            emptied.append(name)
    reasons = ", ".join(f"{n:,} with {why}" for why, n in left_out.items() if n)
    if not measures:
        raise ValueError(f"{table.name} has no row to use: {reasons or 'it is empty'}")
    if reasons:
        note = f"left out {left_out.total():,} of {left_out.total() + len(rows):,} rows: {reasons}"
        table.notes.append(f"{note}. No row is left of {some(emptied)}" if emptied else note)
    return measures


def _numbers(roles: Roles, codes: dict[tuple, int]) -> tuple[np.ndarray, np.ndarray, Counter[str]]:
    """Each usable row's group and numbers, and how many others were left out for each reason."""
    table, by, numeric = roles.table, roles.of("by"), roles.of("values", "weights")
    totals = Totals(table, by, numeric, may_average=True)
    left_out: Counter[str] = Counter()
    kept_owners, kept_rows = [], []
    for part in table.parts():  # A long table's text is never held whole.
        part = part[~totals.among(part)]
        owners, numbers = _groups(table, part, by, codes), table.numbers(part, numeric)
        faults = {f"no {' or '.join(by)}": owners < 0}
        faults |= {f"no {heading}": np.isnan(numbers[:, k]) for k, heading in enumerate(numeric)}
        if "weights" in roles:
            negative = part[roles["weights"]][numbers[:, -1] < 0]
            table.refuse(negative, f"is a negative weight; correct it, or {OR_MISSING}")
            faults["a weight of 0"] = numbers[:, -1] == 0
        is_kept = np.ones(len(part), bool)
        for reason, is_faulty in faults.items():
            left_out[reason] += int((is_faulty & is_kept).sum())
            is_kept &= ~is_faulty
        kept_owners.append(owners[is_kept])
        kept_rows.append(numbers[is_kept])
    return np.concatenate(kept_owners), np.concatenate(kept_rows), left_out


def _groups(table: Table, part: pd.DataFrame, by: list[str], codes: dict[tuple, int]) -> np.ndarray:
    """Each row's code, or -1 if it names no group. New groups are added to `codes`."""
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


def _divisors(scales: ArrayLike | None, dim: int) -> np.ndarray:
    divisors = np.ones(dim) if scales is None else np.atleast_1d(np.asarray(scales, float))
    if divisors.shape != (dim,) or not (np.isfinite(divisors) & (divisors > 0)).all():
        raise ValueError(
            f"scales= (--scales) must have a positive number for each of the {dim} value columns, "
            f"got {scales!r}"
        )
    return divisors


def _natural(cells: tuple) -> list:
    """Numbers by their size, and "ward 2" before "ward 10"."""

    def key(text: str) -> tuple:
        if (value := number(text)) is not None:
            return 0, value, text
        pieces = re.split(r"([0-9]+)", text.casefold())
        return 1, [int(piece) if odd % 2 else piece for odd, piece in enumerate(pieces)], text

    return [key(str(cell)) for cell in cells]


def _doubts(measures: dict[Any, Measure], roles: Roles, divisors: np.ndarray) -> list[str]:
    notes = []
    # One row with a weight may stand for thousands.
    if "weights" not in roles and (tiny := [name for name, m in measures.items() if len(m) < TINY]):
        notes.append(
            f"{len(tiny):,} of {len(measures):,} groups have fewer than {TINY} rows, so their "
            f"distributions are mostly noise: {some(tiny)}"
        )
    if unknown := [repr(name) for name in measures if any(map(is_missing, listed(name)))]:
        notes.append(
            f"{some(unknown)} may stand for an unknown group, and was read as a name; "
            f"to leave it out, give missing={{{roles['by']!r}: [...]}} (--missing HEADING=...)"
        )
    if len(divisors) > 1:
        means = np.array([measure.mean for measure in measures.values()])
        within = [m.weights @ (m.points - m.mean) ** 2 for m in measures.values()]
        spreads = np.sqrt(np.mean(within, axis=0) + means.var(axis=0))
        varies = spreads > 1e-12 * np.abs(means).max(axis=0)
        if spreads.max() > UNLIKE * spreads.min(where=varies, initial=np.inf):
            advice = ",".join(f"{each:.3g}" for each in np.where(varies, spreads, 1) * divisors)
            narrow = roles.of("values")[np.where(varies, spreads, np.inf).argmin()]
            wide = roles.of("values")[spreads.argmax()]
            notes.append(
                f"the value columns are on very different scales: {wide!r} will decide the "
                f"distances, and {narrow!r} will hardly count. To divide each by its "
                f"standard deviation, give scales=[{advice}] (--scales {advice})"
            )
    return notes
