"""What a planner asks for, checked: places, candidates, existing sites, loads and costs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wtools._arrays import as_array, as_vector
from wtools._cells import Missing, codes_in, is_run, number
from wtools._geography import EARTH_RADIUS_KM, angles, unit_vectors
from wtools._messages import check_count, some, warn
from wtools.sites._objectives import Objective

MAX_SITES = 5000
MAX_PAIRS = 20_000_000
SAME_SPOT_KM = 0.002
# Routers write the largest 32-bit integer for no route, some of them in tenths.
ROUTER_CODES = np.array([2**31, 2**32, 2**31 / 10, 2**32 / 10])


@dataclass(frozen=True)
class Request:
    """A facility location problem. Tables have the columns name, lat and lon."""

    places: pd.DataFrame  # With their cases.
    n_sites: int
    objective: Objective
    spots: pd.DataFrame  # The candidates, if there are any, and the existing sites.
    existing: np.ndarray  # The rows of `spots` that are the first sites.
    shares: np.ndarray | None  # Of the cases, for each site. None if they are free.
    loads: np.ndarray | None  # The most cases at each candidate, or with none, at each site.
    costs: np.ndarray | None  # Places by spots, infinite with no route. None for kilometres.

    @cached_property
    def served(self) -> pd.DataFrame:
        """The places that have cases, which alone bear on the sites."""
        return self.places[self.places["cases"] > 0]

    @cached_property
    def n_cases(self) -> float:
        return self.places["cases"].sum()

    @cached_property
    def demand(self) -> np.ndarray:
        """Each served place's share of the cases."""
        return self.served["cases"].to_numpy() / self.n_cases

    def check_room(self, loads: np.ndarray, n_in_order: int) -> None:
        """Check that the cases fit. `loads` has the first sites' limits, then falling ones."""
        if loads.sum() < self.n_cases * (1 - 1e-12):
            raise ValueError(
                f"{len(loads)} sites can hold {loads.sum():,.10g} cases at most under max_load, "
                f"and there are {self.n_cases:,.10g}; ask for more sites, or raise max_load= "
                "(--max-load)"
            )
        if self.shares is None:
            return
        first, rest = np.split(self.shares * self.n_cases, [n_in_order])
        needs = np.append(first, np.sort(rest)[::-1])
        if (site := _first(needs > loads * (1 + 1e-12))) is not None:
            raise ValueError(
                f"capacity= gives a site {needs[site]:,.10g} cases, and max_load lets it hold "
                f"{loads[site]:,.10g}; leave out capacity= (--capacity) to make the shares free"
            )


@dataclass(frozen=True)
class Effort:
    """How hard to search."""

    n_init: int
    seconds: float
    rng: np.random.Generator
    progress: bool


def checked_places(cases: pd.DataFrame, *, needs_position: bool) -> pd.DataFrame:
    places = _located(cases, "cases", needs_position=needs_position)
    if not isinstance(cases, pd.DataFrame) or "cases" not in cases:
        raise ValueError("cases must be a DataFrame of lat, lon and cases, as read_cases gives")
    counts = cases["cases"].to_numpy(dtype=float, na_value=np.nan)
    if (row := _first(~np.isfinite(counts) | (counts < 0))) is not None:
        raise ValueError(f"row {row} has {counts[row]:g} cases; a count must be 0 or more")
    if not counts.any():
        raise ValueError("there are no cases to serve; choose another date or region")
    return places.assign(cases=counts)


def _located(table: Any, name: str, *, needs_position: bool) -> pd.DataFrame:
    """The name, lat and lon of each row. With a matrix of costs, positions are optional."""
    is_frame = isinstance(table, pd.DataFrame)
    if is_frame and not needs_position and not {"lat", "lon"} & set(table):
        degrees = np.full((len(table), 2), np.nan)
    else:
        degrees = _lat_lon(table, name)
    rows = pd.DataFrame(degrees, table.index if is_frame else None, ["lat", "lon"])
    usual = ["place"] if name == "cases" else ["name", "site", "candidate", "clinic", "place"]
    headings = [heading for heading in usual if is_frame and heading in table]
    names = table[headings[0]] if headings else rows.index.to_flat_index()
    return rows.assign(name=np.asarray(names))


def _lat_lon(table: pd.DataFrame | ArrayLike, name: str) -> np.ndarray:
    if isinstance(table, pd.DataFrame):
        if not {"lat", "lon"} <= set(table):
            raise ValueError(f"{name} needs the columns lat and lon, and has {list(table)}")
        table = table[["lat", "lon"]].to_numpy(dtype=float, na_value=np.nan)
    degrees = np.atleast_2d(np.asarray(table, dtype=float))
    if degrees.size and degrees.shape[1:] != (2,):
        raise ValueError(f"{name} must be (lat, lon) pairs, got shape {degrees.shape}")
    degrees = degrees.reshape(-1, 2)
    if (row := _first(~(np.abs(degrees) <= [90, 360]).all(axis=1))) is not None:
        raise ValueError(
            f"row {row} of {name} has lat, lon = {degrees[row].tolist()}; give degrees, not NaN, "
            "and check that the two are not swapped"
        )
    return degrees


def vectors_of(table: pd.DataFrame) -> np.ndarray:
    return unit_vectors(table[["lat", "lon"]].to_numpy())


def km_between(a: pd.DataFrame, b: pd.DataFrame) -> np.ndarray:
    return EARTH_RADIUS_KM * angles(vectors_of(a), vectors_of(b))


def checked_candidates(candidates: Any, cost: Any, places: pd.DataFrame) -> pd.DataFrame:
    """Those given, or else the columns of `cost`, each with its row number."""
    if candidates is None:
        spots = _candidates_of(cost, places)
    else:
        spots = _located(candidates, "candidates", needs_position=cost is None)
    return spots[["lat", "lon", "name"]].assign(candidate=np.arange(len(spots)))


def _candidates_of(cost: Any, places: pd.DataFrame) -> pd.DataFrame:
    """Candidates from the columns of `cost`, each at the place of the same name, if any."""
    if np.ndim(cost) != 2:
        raise ValueError(f"cost must be a matrix of places by candidates, got {np.shape(cost)}")
    width = np.shape(cost)[1]
    names = cost.columns if isinstance(cost, pd.DataFrame) else pd.RangeIndex(width)
    if _is_numbering(names):
        unplaced = pd.DataFrame({"lat": np.nan, "lon": np.nan, "name": names})
        return places if width == len(places) else unplaced
    spots = places.set_index(places["name"].map(str))[["lat", "lon"]]
    spots = spots[~spots.index.duplicated(keep=False)]
    return spots.reindex(names.map(str)).set_axis(names).assign(name=names)


def existing_alone(existing: Any) -> tuple[pd.DataFrame, np.ndarray]:
    """With no candidates: the existing sites, and their rows."""
    spots = _located([] if existing is None else existing, "existing", needs_position=True)
    rows = np.arange(len(spots))
    return spots.assign(name=[f"existing site {row}" for row in rows]), rows


def with_existing(
    existing: Any, spots: pd.DataFrame, needs_candidate: bool
) -> tuple[pd.DataFrame, np.ndarray]:
    """The candidates with any other existing sites appended, and each existing site's row."""
    if existing is None:
        return spots, np.empty(0, int)
    listed = [existing] if isinstance(existing, str) else existing
    if isinstance(listed, pd.DataFrame) or not any(isinstance(each, str) for each in listed):
        sites = _located(listed, "existing", needs_position=False)
    else:  # Names, perhaps among positions.
        singles = [pd.DataFrame({"name": [x]}) if isinstance(x, str) else x for x in listed]
        sites = pd.concat([_located(each, "existing", needs_position=False) for each in singles])
    apart = km_between(sites, spots)
    is_namesake = _keys(sites["name"]).to_numpy()[:, None] == _keys(spots["name"]).to_numpy()
    # Match by position. The name breaks ties, and decides where a position is unknown.
    is_there = (apart < SAME_SPOT_KM) | (np.isnan(apart) & is_namesake)
    fits = np.select([(apart < SAME_SPOT_KM) & is_namesake, is_there], [2, 1])
    rows: list[int] = []
    others: list[dict] = []
    for (_, site), fit in zip(sites.iterrows(), fits, strict=True):
        if fit.any():
            rows.append(fit.argmax())
            fits[:, rows[-1]] = 0
        elif needs_candidate or np.isnan(site["lat"]):
            where = (
                site["name"] if np.isnan(site["lat"]) else f"at {site['lat']:g}, {site['lon']:g}"
            )
            raise ValueError(
                f"the existing site {where} is not among the candidates ({some(spots['name'])}), "
                "or is given twice; add it to them, with its costs and its limit if they have such"
            )
        else:
            rows.append(len(spots) + len(others))
            is_named = isinstance(site["name"], str)
            others.append({**site, "name": site["name"] if is_named else f"existing {len(rows)}"})
    return pd.concat([spots, pd.DataFrame(others)]) if others else spots, np.array(rows, int)


def check_sizes(n_sites: int, n_places: int, n_existing: int, n_candidates: int | None) -> None:
    check_count("n_sites", n_sites)
    if n_sites < n_existing:
        raise ValueError(
            f"n_sites= (-n) counts the {n_existing} existing sites too; to add {n_sites}, "
            f"ask for {n_existing + n_sites}"
        )
    if n_candidates is not None and n_sites > n_candidates:
        raise ValueError(
            f"cannot choose {n_sites} sites from {n_candidates} candidates; each holds one at most"
        )
    if n_sites > MAX_SITES or n_places * (n_candidates or n_sites) > MAX_PAIRS:
        among = f" among {n_candidates:,} candidates" if n_candidates else ""
        raise ValueError(
            f"{n_sites:,} sites{among} for {n_places:,} places is too large (the limits are "
            f"{MAX_SITES:,} sites and {MAX_PAIRS:,} pairs); merge nearby places, or take one "
            "region at a time"
        )


def checked_shares(capacity: Any, n_sites: int, n_cases: float) -> np.ndarray | None:
    """Each site's share, or None if shares are free."""
    if capacity is None or isinstance(capacity, str):
        if capacity not in (None, "equal", "free"):
            raise ValueError(f'capacity must be "equal", "free" or numbers, got {capacity!r}')
        return np.full(n_sites, 1 / n_sites) if capacity == "equal" else None
    sizes = as_vector(capacity, float)
    if sizes.shape != (n_sites,):
        raise ValueError(f"got {sizes.size} capacities for {n_sites} sites; give one each")
    if not (np.isfinite(sizes) & (sizes > 0)).all():
        raise ValueError(f"capacities must be positive and finite, got {sizes.tolist()}")
    # Small numbers, such as 2, 1, 1, are clearly proportions, and need no warning.
    if sizes.max() >= 10 and not np.isclose(sizes.sum(), n_cases):
        loads = sizes / sizes.sum() * n_cases
        warn(
            f"capacities are proportions, not limits: they add up to {sizes.sum():,.10g} for "
            f"{n_cases:,.10g} cases, so the sites take {some(f'{load:,.0f}' for load in loads)}. "
            "To mean just that, give shares that add up to 1; for limits, give max_load=.",
        )
    return sizes / sizes.sum()


def checked_loads(max_load: Any, table: pd.DataFrame, kind: str) -> np.ndarray | None:
    """The most cases that each row of `table` may take."""
    if max_load is None:
        return None
    if isinstance(max_load, pd.Series) and kind == "candidate":
        max_load = max_load.iloc[_positions(max_load.index, table, "max_load", "limit", kind)]
    loads = as_vector(max_load, float)
    if loads.ndim and loads.shape != (len(table),):
        raise ValueError(
            f"max_load has {loads.size} limits for {len(table)} {kind}s; give one each, or just one"
        )
    loads = np.broadcast_to(loads, len(table))
    if (row := _first(~(loads >= 0))) is not None:
        raise ValueError(
            f"max_load is {loads[row]:g} for the {kind} {table['name'].iloc[row]}; give a number "
            "of cases, or infinity for no limit"
        )
    return loads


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
    idle = _keys(places["name"][_lacking(cost.index, places) & (places["cases"] == 0).to_numpy()])
    unreached = _keys(spots["name"][_lacking(cost.columns, spots)])
    rows = _positions(cost.index.append(idle), places, "cost", "row", "place")
    columns = _positions(cost.columns.append(unreached), spots, "cost", "column", "candidate")
    if len(unreached):
        warn(f"cost has no route to the candidates {some(unreached)}")
    padding = (0, len(idle)), (0, len(unreached))
    return np.pad(matrix, padding, constant_values=np.nan)[rows][:, columns]


def _lacking(labels: pd.Index, table: pd.DataFrame) -> np.ndarray:
    """The rows of `table` that `labels` leave out. None, if a label could be a misspelling."""
    given, names = _keys(labels), _keys(table["name"])
    if _is_numbering(labels) or not given.isin(names).all():
        return np.zeros(len(table), bool)
    return ~names.isin(given)


def _is_numbering(labels: pd.Index) -> bool:
    return list(labels) == list(range(len(labels)))


def _keys(names: Iterable) -> pd.Index:
    return pd.Index([str(name).strip() for name in names], dtype=object)


def _positions(labels: pd.Index, table: pd.DataFrame, source: str, axis: str, kind: str) -> Any:
    """Where each row of `table` is among `labels`: by its name, by its index, or else in order."""
    given, names = _keys(labels), _keys(table["name"])
    if given.equals(names):
        return slice(None)
    for keys in names, table.index.map(str):
        may_match = keys is names or len(keys) == len(given)  # An index may be mere row numbers.
        if may_match and given.is_unique and keys.is_unique and keys.isin(given).all():
            if len(spare := given.difference(keys)):
                warn(f"{len(spare):,} {axis}s of {source} name no {kind}: {some(spare)}")
            return given.get_indexer(keys)
    if _is_numbering(labels):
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


def _first(is_bad: np.ndarray) -> int | None:
    return int(is_bad.argmax()) if is_bad.any() else None
