"""A user's matrix of costs: its codes for no route, and matching it to the places by name."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from wtools._arrays import as_array
from wtools._cells import Missing, codes_in, is_run, number
from wtools._messages import some, warn

# Routers write the largest 32-bit integer for no route, some of them in tenths.
ROUTER_CODES = np.array([2**31, 2**32, 2**31 / 10, 2**32 / 10])


def checked_costs(
    cost: Any, places: pd.DataFrame, spots: pd.DataFrame, missing: Missing
) -> np.ndarray:
    """The matrix in the order of the two tables, with infinity where there is no route."""
    shape = len(places), len(spots)
    try:
        is_frame = isinstance(cost, pd.DataFrame)
        matrix = cost.to_numpy(float, na_value=np.nan) if is_frame else as_array(cost, float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"cost must hold numbers alone, with the places' names as its index ({error})"
        ) from None
    is_turned = matrix.shape == shape[::-1] != shape
    if is_frame and (not is_turned or _lacking(cost.columns, spots).any()):
        matrix, is_turned = _by_name(matrix, cost, places, spots), False
    if matrix.shape != shape:
        advice = "; transpose it" if is_turned else ""
        raise ValueError(
            f"cost has the shape {matrix.shape}, and needs {shape}: a row for each place and a "
            f"column for each candidate{advice}"
        )
    if missing is None and is_frame:
        missing = cost.attrs.get("missing")  # What `read_costs` was told.
    is_closed = _is_no_route(matrix, missing)
    if (is_negative := (matrix < 0) & ~is_closed).any():
        i, j = np.argwhere(is_negative)[0]
        raise ValueError(
            f"the cost from {places['name'].iloc[i]} to {spots['name'].iloc[j]} is negative, "
            f"{matrix[i, j]:g}; if that is a code for no route, give missing=[{matrix[i, j]:g}]"
        )
    return np.where(is_closed, np.inf, matrix)


def _is_no_route(costs: np.ndarray, missing: Missing) -> np.ndarray:
    """Which costs mean no route: a router's codes, those listed, and codes far above the rest."""
    is_code = ~(np.abs(costs) < 3.4e38)  # The largest 32-bit float, and NaN.
    for code in ROUTER_CODES:
        is_code |= np.abs(costs - code) < 1e-7 * code
    listed = codes_in(missing, "cost")
    if listed == []:
        return is_code
    is_code |= np.isin(costs, [code for code in map(number, listed or ()) if code is not None])
    sizes = np.unique(costs[~is_code & (costs > 0)])
    return is_code | (costs >= _lowest_code(sizes))


def _lowest_code(sizes: np.ndarray) -> float:
    """Walk down the distinct costs while each looks like a code, to the last leap in their size."""
    n_small = sizes.searchsorted(1e6)
    leaps = np.flatnonzero(sizes[n_small:] >= 3 * np.append(0, sizes)[n_small:-1]) + n_small
    lowest = np.inf
    for place in [*leaps[::-1], *range(n_small)[::-1]]:
        cost, below = sizes[place], sizes[place - 1] if place else 0
        is_round = cost > 3e4 and (_is_power(cost, 10.0) or _is_power(cost + 1, 2.0))
        if cost >= 888 and is_run(cost):
            is_far = cost >= 3 * below
        elif is_round or cost >= 1e6:
            is_far = cost >= (50 if is_round else 1000) * below > 0
        else:
            break
        if is_far:
            lowest = cost
    return lowest


def _is_power(value: float, base: float) -> bool:
    return value == base ** round(np.emath.logn(base, value))


def _by_name(
    matrix: np.ndarray, cost: pd.DataFrame, places: pd.DataFrame, spots: pd.DataFrame
) -> np.ndarray:
    """A list of routes has no column for a candidate that none reaches, nor a row for a place."""
    is_idle = _lacking(cost.index, places) & (places["cases"] == 0).to_numpy()
    idle = name_keys(places["name"][is_idle])
    unreached = name_keys(spots["name"][_lacking(cost.columns, spots)])
    rows = matching_order(cost.index.append(idle), places, "cost", "row", "place")
    columns = matching_order(cost.columns.append(unreached), spots, "cost", "column", "candidate")
    if len(unreached):
        warn(f"cost has no route to the candidates {some(unreached)}")
    padding = (0, len(idle)), (0, len(unreached))
    return np.pad(matrix, padding, constant_values=np.nan)[rows][:, columns]


def _lacking(labels: pd.Index, table: pd.DataFrame) -> np.ndarray:
    """The rows of `table` that `labels` leave out; no row, if a label could be a misspelling."""
    given, names = name_keys(labels), name_keys(table["name"])
    if is_numbering(labels) or not given.isin(names).all():
        return np.zeros(len(table), bool)
    return ~names.isin(given)


def is_numbering(labels: pd.Index) -> bool:
    return list(labels) == list(range(len(labels)))


def name_keys(names: Iterable) -> pd.Index:
    return pd.Index([str(name).strip() for name in names], dtype=object)


def matching_order(labels: pd.Index, table: pd.DataFrame, source: str, axis: str, kind: str) -> Any:
    """Where each row of `table` is among `labels`: by its name, by its index, or else in order."""
    given, names = name_keys(labels), name_keys(table["name"])
    if given.equals(names):
        return slice(None)
    for keys in names, table.index.map(str):
        may_match = keys is names or len(keys) == len(given)  # An index may be mere row numbers.
        if may_match and given.is_unique and keys.is_unique and keys.isin(given).all():
            if len(spare := given.difference(keys)):
                warn(f"{len(spare):,} {axis}s of {source} name no {kind}: {some(spare)}")
            return given.get_indexer(keys)
    if is_numbering(labels):
        return slice(None)
    if not len(missing := names.difference(given, sort=False)):
        twice = names[names.duplicated()].union(given[given.duplicated()]).unique()
        raise ValueError(
            f"the names {some(twice)} come more than once, so the {axis}s of {source} cannot be "
            f"matched to {kind}s; rename them, or give both in one order"
        )
    spare = given.difference(names, sort=False)
    message = f"{source} has no {axis} for the {kind} names {some(missing, 5)}"
    if len(spare):
        message += f"; it has other names, such as {some(spare)}"
    if len(given) < len(names):
        message += f"; its shape is wrong, with {len(given):,} {axis}s for {len(names):,} {kind}s"
    raise ValueError(message)
