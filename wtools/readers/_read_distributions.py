"""A long table, as one measure for each group of its rows."""

from collections import Counter
from collections.abc import Hashable, Sequence
from os import PathLike
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wtools._cells import Missing, is_missing
from wtools._messages import some
from wtools.readers._bands import OptionsWithBands
from wtools.readers._grouped import Grouped, grouped
from wtools.readers._roles import Roles, hoped_for
from wtools.readers._suspects import is_headed_id, is_id_heading, patients_among
from wtools.readers._table import Replace, Table, listed
from wtools.transport import ByName, Histogram, Measure

TINY = 5  # A group with fewer rows is mostly noise.
UNLIKE = 5  # A column with a spread this many times another's has 25 times its weight.

Headings = Hashable | Sequence[Hashable]


def read_distributions(
    table: str | PathLike | pd.DataFrame,
    by: Headings | None,
    values: Headings,
    *,
    weights: Headings | None = None,
    separately: bool = False,
    patient: Hashable | bool = False,
    scales: ArrayLike | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    missing: Missing = None,
    replace: Replace = None,
) -> ByName:
    """Read a table with a row for each observation into a dict with a `Measure` for each group.

    A row with no group, a missing value, or no weight is left out, and a warning counts such rows.
    The groups are in natural order, with "ward 2" before "ward 10".

    Parameters
    ----------
    table : path or DataFrame
        CSV or other delimited text, which may be compressed, or xlsx.
    by : heading, or list of headings
        The groups. A file's names stay text, and several headings give tuples. None will do if
        the columns are the groups.
    values : heading, or list of headings
        The coordinates of each point. A lone one may hold bands, such as "0-4", "5 to 9", "<1" or
        "100+", and the mass is then spread within each.
    weights : heading, or list of headings, optional
        How much each row counts within its group. Several give a measure for each group and
        column, named ``(group, heading)``.
    separately : bool
        Give each of `values` its own measure on a line, named ``(group, heading)``.
    patient : heading or bool
        The column of ids; with True, one that repeats, if there is one. The result's
        ``patients[name]`` then has a measure's ids, for `two_sample`.
    scales : list of numbers, optional
        What to divide each of `values` by, so that one unit of each matters equally.
    decimal, encoding, sheet, missing, replace
        As in `read_graded_table`. `replace` may also give a band, as in ``{"<18": "0-17"}``.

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
    if not named["values"] or not (named["by"] or separately or len(named["weights"]) > 1):
        role = "by" if named["values"] else "values"
        raise ValueError(f"{role}= (--{role}) must name at least one column")
    divisors = _divisors(scales, len(named["values"]))
    if isinstance(table, pd.DataFrame):
        levels = [name for name in table.index.names if name in named["by"] and name not in table]
        table = table.reset_index(levels) if levels else table
    named["patient"] = listed(patient)
    options = OptionsWithBands(encoding, sheet, decimal, missing, replace)
    source = Table(table, hoped_for(named, {}), options)
    roles = Roles(source, named)
    taken = [roles.of("by", "values", "patient"), roles.of("weights")]
    if twice := [heading for each in taken for heading, n in Counter(each).items() if n > 1]:
        raise ValueError(f"{twice[0]!r} is named twice; a column has one role")
    if patient is True:
        _guess_patient(roles)
    series = _series(roles, separately)
    rows = grouped(roles, {}, on_a_line=len(series[0].places) == 1)
    measures = _measures(roles, rows, series, divisors)
    source.notes += [note for bands in rows.bands.values() for note in bands.doubts()]
    source.notes += _doubts(measures, roles, divisors)
    source.notes = list(dict.fromkeys(source.notes))  # A second reading says things again.
    source.warn()
    return measures


def _guess_patient(roles: Roles) -> None:
    table, ids = roles.table, {}
    if any(map(is_id_heading, roles.free)):
        table.load()  # Empty columns then leave its headings.
    for heading in filter(is_id_heading, roles.free):
        cells = pd.Series(table.names(table.cells, heading), dtype=object)
        if is_headed_id(heading, cells, len(cells)):
            ids[heading] = cells
    if heading := patients_among(pd.DataFrame(ids))[0]:
        roles.columns["patient"] = [heading]
        table.notes.append(
            f"{heading!r} repeats, and was taken for the patients' id. To overrule this, give "
            "patient= (--patient), or patient=False (--no-patient)"
        )


class _Series(NamedTuple):
    """The columns that make one measure of each group, by their places among the numbers."""

    name: tuple  # What it adds to a group's name.
    places: list[int]
    weight: int | None


def _series(roles: Roles, separately: bool) -> list[_Series]:
    values, weights = roles.named["values"], roles.named["weights"]
    points = [((name,), [k]) for k, name in enumerate(values)]
    masses = [((name,), k) for k, name in enumerate(weights, len(values))]
    return [
        _Series(first + second, places, weight)
        for first, places in (points if separately else [((), list(range(len(values))))])
        for second, weight in (masses if masses[1:] else [((), len(values) if weights else None)])
    ]


def _usable(roles: Roles, rows: Grouped, series: _Series, left_out: Counter[str]) -> np.ndarray:
    """Which rows count. The others are added to `left_out`, by their first fault."""
    numeric = roles.of("values", "weights")
    places = series.places + ([] if series.weight is None else [series.weight])
    faults = {f"no {' or '.join(roles.of('by'))}": ~rows.has_group}
    faults |= {f"no {numeric[k]}": np.isnan(rows.numbers[:, k]) for k in places}
    if rows.patients is not None:
        faults[f"no {roles['patient']}"] = rows.patients == ""
    if series.weight and numeric[places[0]] not in rows.bands:  # An empty band is still a band.
        faults["a weight of 0"] = rows.numbers[:, series.weight] == 0
    is_kept = np.ones(len(rows.numbers), bool)
    for reason, is_faulty in faults.items():
        left_out[reason] += int((is_faulty & is_kept).sum())
        is_kept &= ~is_faulty
    for k in places:
        if numeric[k] not in rows.bands:
            roles.table.refuse_codes(numeric[k], rows.numbers[is_kept, k])
    return is_kept


def _measures(roles: Roles, rows: Grouped, each: list[_Series], divisors: np.ndarray) -> ByName:
    table, measures, patients, emptied = roles.table, ByName(), {}, []
    left_out: Counter[str] = Counter()
    usable = [_usable(roles, rows, series, left_out) for series in each]
    for cells, members in rows.members.items():
        for series, is_usable in zip(each, usable, strict=True):
            name = parts if len(parts := cells + series.name) > 1 else parts[0]
            own, scales = members[is_usable[members]], divisors[series.places]
            points = rows.numbers[own[:, None], series.places]
            weights = None if series.weight is None else rows.numbers[own, series.weight]
            if not len(own) or (weights is not None and not weights.any()):
                emptied.append(name)
            elif bands := rows.bands.get(roles.columns["values"][series.places[0]]):
                measures[name] = Histogram(
                    bands.edges(points[:, 0], weights, name) / scales, weights
                )
            else:
                measures[name] = Measure(points / scales, weights)
            if rows.patients is not None:
                patients[name] = rows.patients[own]
    measures.patients = patients or None
    reasons = ", ".join(f"{n:,} with {why}" for why, n in left_out.items() if n)
    if not measures:
        raise ValueError(f"{table.name} has no row to use: {reasons or 'it holds no mass'}")
    whole = f"{len(rows.numbers) * len(each):,} {'values' if len(each) > 1 else 'rows'}"
    notes = [f"left out {left_out.total():,} of {whole}: {reasons}"] if reasons else []
    if emptied:
        notes.append(f"No row is left of {some(emptied)}")
    if notes:
        table.notes.append(". ".join(notes))
    return measures


def _divisors(scales: ArrayLike | None, dim: int) -> np.ndarray:
    divisors = np.ones(dim) if scales is None else np.atleast_1d(np.asarray(scales, float))
    if divisors.shape != (dim,) or not (np.isfinite(divisors) & (divisors > 0)).all():
        raise ValueError(
            f"scales= (--scales) must have a positive number for each of the {dim} value columns, "
            f"got {scales!r}"
        )
    return divisors


def _doubts(measures: dict[Any, Measure], roles: Roles, divisors: np.ndarray) -> list[str]:
    notes = []
    # One row with a weight may stand for thousands.
    tiny = [name for name, measure in measures.items() if len(measure.observed) < TINY]
    if tiny and "weights" not in roles:
        notes.append(
            f"{len(tiny):,} of {len(measures):,} groups have fewer than {TINY} rows, so their "
            f"distributions are mostly noise: {some(tiny)}"
        )
    first, *others = (measure.observed.points for measure in measures.values())
    if (
        others
        and roles.free
        and "weights" not in roles
        and all(np.array_equal(first, x) for x in others)
    ):
        notes.append(
            "every group has the same values; if a column counts them, give it as weights= "
            "(--weights)"
        )
    groups = {name: listed(name)[: len(roles.of("by"))] for name in measures}
    if unknown := [repr(name) for name, cells in groups.items() if any(map(is_missing, cells))]:
        notes.append(
            f"{some(unknown)} may stand for an unknown group, and was read as a name; "
            f"to leave it out, give missing={{{roles['by']!r}: [...]}} (--missing HEADING=...)"
        )
    if next(iter(measures.values())).dim > 1:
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
