"""Placing sites among cases: a free-support barycenter on the sphere."""

import warnings
from dataclasses import dataclass
from numbers import Integral
from operator import itemgetter
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from tqdm.auto import tqdm

from wtools._arrays import as_vector
from wtools._geography import EARTH_RADIUS_KM, unit_vectors, warn_of_strays
from wtools._messages import some
from wtools.transport import Measure

MAX_SITES = 5000
MAX_PAIRS = 20_000_000


@dataclass(frozen=True, eq=False, repr=False)
class SitePlan:
    """Where the sites are, and who goes to which. Journeys are great circles.

    Attributes
    ----------
    sites : DataFrame
        Each site's lat, lon and share of all the cases. Existing sites come first.
    shares : DataFrame
        The share of each place (rows) that is sent to each site (columns). Rows sum to 1; a
        place with no cases is given to its nearest site.
    journeys : DataFrame
        A row for each route that is used: place, lat, lon, site, share (of the place), cases, km.
    n_existing : int
        How many of the sites were held fixed.
    """

    sites: pd.DataFrame
    shares: pd.DataFrame
    journeys: pd.DataFrame
    n_existing: int

    @property
    def mean_km(self) -> float:
        """The mean journey of a case."""
        return float(np.average(self.journeys.km, weights=self.journeys.cases))

    @property
    def rms_km(self) -> float:
        """The root mean square journey: the W2 distance, which `place_sites` minimises."""
        return float(np.average(self.journeys.km**2, weights=self.journeys.cases) ** 0.5)

    @property
    def worst_km(self) -> float:
        """The longest journey that any case makes."""
        return float(self.journeys.km.max())

    def __repr__(self) -> str:
        return (
            f"SitePlan({len(self.sites)} sites; journeys: mean {self.mean_km:.1f} km, "
            f"root mean square {self.rms_km:.1f} km, worst {self.worst_km:.1f} km)"
        )


def place_sites(
    cases: pd.DataFrame,
    n_sites: int,
    *,
    capacity: Literal["equal", "free"] | ArrayLike = "equal",
    existing: pd.DataFrame | ArrayLike | None = None,
    n_init: int = 32,
    random_state: int | np.random.Generator | None = None,
    progress: bool = False,
) -> SitePlan:
    """Place sites so that the mean squared journey of a case, in kilometres, is least.

    The search alternates between the best plan for the sites and the best sites for the plan.
    The plan is exact; the sites are the best of `n_init` local optima.

    Parameters
    ----------
    cases : DataFrame
        With the columns lat, lon and cases, and optionally place, as `read_cases` gives.
    n_sites : int
        The number of sites **including** the existing ones.
    capacity : "equal", "free" or array of shape (n_sites,)
        Each site takes an equal share of the cases; or whoever is nearest, which is weighted
        k-means; or a share in proportion to its capacity, existing sites first.
    existing : DataFrame with lat and lon, or array of shape (n, 2), optional
        Sites that must stay where they are. Give all `n_sites` to score a placement.
    n_init : int
    random_state : int, Generator or None
    progress : bool
        Show a bar over the restarts.
    """
    places = _unit_vectors(cases, "cases")
    counts = _checked_counts(cases)
    fixed = np.empty((0, 3)) if existing is None else _unit_vectors(existing, "existing")
    _check_sizes(n_sites, n_init, len(places), len(fixed))
    capacities = _checked_capacities(capacity, n_sites)
    if not isinstance(capacity, str):
        _warn_if_meant_as_limits(as_vector(capacity, float), counts.sum())
    degrees = _lat_lon(cases, "cases")
    warn_of_strays(list(cases.get("place", cases.index)), degrees, degrees)
    if existing is not None:
        names = [f"existing site {number}" for number in range(len(fixed))]
        warn_of_strays(names, _lat_lon(existing, "existing"), degrees)
    demand = Measure(places[counts > 0], counts[counts > 0])
    n_distinct = len(np.unique(demand.points, axis=0))
    if capacities is None and n_sites - len(fixed) > n_distinct:
        raise ValueError(
            f"only {n_distinct} places have cases, so with free capacity {n_sites - len(fixed)} "
            'new sites are too many; ask for fewer, or use capacity="equal" (--capacity equal)'
        )

    rng = np.random.default_rng(random_state)
    restarts = tqdm(range(n_init if n_sites > len(fixed) else 1), "Restarts", disable=not progress)
    starts = (_seed(demand, fixed, n_sites, capacities, run % 2 == 0, rng) for run in restarts)
    runs = (_improve(demand, start, len(fixed), capacities) for start in starts)
    best = min(runs, key=itemgetter(0))
    if capacities is not None and len(set(capacities[len(fixed) :])) > 1:
        # Moving never finds that a large site and a small one should change places.
        for _ in range(8 * n_init):
            pair, swapped = rng.choice(range(len(fixed), n_sites), 2, replace=False), best[1].copy()
            swapped[pair] = swapped[pair[::-1]]
            best = min(best, _improve(demand, swapped, len(fixed), capacities), key=itemgetter(0))
    return _describe(cases, counts, places, *best[1:], existing)


def _seed(
    demand: Measure,
    fixed: np.ndarray,
    n_sites: int,
    capacities: np.ndarray | None,
    spread_out: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """Start by greedy k-means++ or, since full sites crowd into cities, where the cases are."""
    sites = list(fixed)
    costs = (_angles(demand.points, fixed) ** 2).min(axis=1, initial=np.pi**2)
    while len(sites) < n_sites:
        odds = demand.weights * costs
        greedy = (spread_out or capacities is None) and odds.any()
        n_trials = 3 if greedy and sites else 1
        drawn = rng.choice(len(demand), n_trials, p=odds / odds.sum() if greedy else demand.weights)
        outcomes = np.minimum(costs, _angles(demand.points[drawn], demand.points) ** 2)
        best = (outcomes @ demand.weights).argmin()
        sites.append(demand.points[drawn[best]])
        costs = outcomes[best]
    return np.vstack([fixed, rng.permutation(np.array(sites)[len(fixed) :])])


def _improve(
    demand: Measure, sites: np.ndarray, n_fixed: int, capacities: np.ndarray | None
) -> tuple[float, np.ndarray, np.ndarray]:
    """The objective, the sites and their plan, once neither step lowers the objective."""
    best = np.inf, sites, np.empty(0)
    for _ in range(300):
        angles = _angles(demand.points, sites)
        plan = _best_plan(angles**2, demand.weights, capacities)
        objective = float(np.vdot(plan, angles**2))
        if objective >= best[0] * (1 - 1e-9):
            break
        best = objective, sites, plan
        # Average the journeys in the plane that touches the sphere at the site, and go there.
        pulls = (plan / np.maximum(np.sinc(angles / np.pi), 1e-9)).T @ demand.points
        pulls -= sites * (pulls * sites).sum(axis=1, keepdims=True)
        steps = pulls / np.maximum(plan.sum(axis=0), 1e-300)[:, None]
        lengths = np.linalg.norm(steps, axis=1, keepdims=True)
        moved = np.cos(lengths) * sites + np.sinc(lengths / np.pi) * steps
        moved /= np.linalg.norm(moved, axis=1, keepdims=True)
        sites = np.vstack([sites[:n_fixed], moved[n_fixed:]])
    return best


def _best_plan(costs: np.ndarray, demand: np.ndarray, capacities: np.ndarray | None) -> np.ndarray:
    if capacities is None:
        return demand[:, None] * (costs.argmin(axis=1)[:, None] == np.arange(costs.shape[1]))
    import ot

    # The problems are small and many, so POT's checks and its unused dual are a real cost.
    bare = {"center_dual": False, "check_marginals": False, "numItermax": 10**9}
    return ot.emd(demand.copy(), capacities.copy(), costs / (costs.max() or 1), **bare)


def _describe(
    cases: pd.DataFrame,
    counts: np.ndarray,
    places: np.ndarray,
    sites: np.ndarray,
    plan: np.ndarray,
    existing: pd.DataFrame | ArrayLike | None,
) -> SitePlan:
    x, y, z = sites.T
    degrees = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]).T
    given = np.empty((0, 2)) if existing is None else _lat_lon(existing, "existing")
    degrees[: len(given)] = given  # To the last digit.
    km = EARTH_RADIUS_KM * _angles(places, sites)
    shares = _best_plan(km, np.ones(len(places)), None)
    shares[counts > 0] = plan / plan.sum(axis=1, keepdims=True)
    shares[shares < 1e-9] = 0  # What rounding left of a tie must not pass for the worst journey.
    names = pd.Index(cases.get("place", cases.index), name="place")
    numbers = pd.RangeIndex(len(sites), name="site")
    i, j = np.nonzero(shares * counts[:, None])
    lat, lon = _lat_lon(cases, "cases")[i].T
    journeys = {"place": names[i], "lat": lat, "lon": lon, "site": j, "share": shares[i, j]}
    journeys |= {"cases": shares[i, j] * counts[i], "km": km[i, j]}
    table = pd.DataFrame(degrees, numbers, ["lat", "lon"]).assign(share=plan.sum(axis=0))
    return SitePlan(table, pd.DataFrame(shares, names, numbers), pd.DataFrame(journeys), len(given))


def _angles(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """From the chord, which keeps its precision over metres where a dot product does not."""
    return 2 * np.arcsin(np.minimum(cdist(a, b) / 2, 1))


def _lat_lon(table: pd.DataFrame | ArrayLike, name: str) -> np.ndarray:
    if isinstance(table, pd.DataFrame):
        if not {"lat", "lon"} <= set(table):
            raise ValueError(f"{name} needs the columns lat and lon, and has {list(table)}")
        table = table[["lat", "lon"]].to_numpy(dtype=float, na_value=np.nan)
    degrees = np.atleast_2d(np.asarray(table, dtype=float))
    if degrees.size and degrees.shape[1:] != (2,):
        raise ValueError(f"{name} must be (lat, lon) pairs, got shape {degrees.shape}")
    degrees = degrees.reshape(-1, 2)
    for row in np.flatnonzero(~(np.abs(degrees) <= [90, 360]).all(axis=1)):
        raise ValueError(
            f"row {row} of {name} has lat, lon = {degrees[row].tolist()}; give degrees, not NaN, "
            "and check that the two are not swapped"
        )
    return degrees


def _unit_vectors(table: pd.DataFrame | ArrayLike, name: str) -> np.ndarray:
    return unit_vectors(_lat_lon(table, name))


def _checked_counts(cases: pd.DataFrame) -> np.ndarray:
    if not isinstance(cases, pd.DataFrame) or "cases" not in cases:
        raise ValueError("cases must be a DataFrame of lat, lon and cases, as read_cases gives")
    counts = cases["cases"].to_numpy(dtype=float, na_value=np.nan)
    for row in np.flatnonzero(~np.isfinite(counts) | (counts < 0)):
        raise ValueError(f"row {row} has {counts[row]:g} cases; a count must be 0 or more")
    if not counts.any():
        raise ValueError("there are no cases to serve; choose another date or region")
    return counts


def _check_sizes(n_sites: int, n_init: int, n_places: int, n_fixed: int) -> None:
    for name, count in {"n_sites": n_sites, "n_init": n_init}.items():
        if not isinstance(count, Integral) or count < 1:
            raise ValueError(f"{name} must be a whole number, at least 1, got {count!r}")
    if n_sites < n_fixed:
        raise ValueError(
            f"n_sites= (-n) counts the {n_fixed} existing sites too; to add {n_sites}, "
            f"ask for {n_fixed + n_sites}"
        )
    if n_sites > MAX_SITES or n_places * n_sites > MAX_PAIRS:
        raise ValueError(
            f"{n_sites:,} sites for {n_places:,} places is too large (the limits are {MAX_SITES:,} "
            f"sites and {MAX_PAIRS:,} pairs); merge nearby places, or take one region at a time"
        )


def _checked_capacities(capacity: str | ArrayLike, n_sites: int) -> np.ndarray | None:
    """Each site's share, or None if shares are free."""
    if isinstance(capacity, str):
        if capacity not in ("equal", "free"):
            raise ValueError(f'capacity must be "equal", "free" or numbers, got {capacity!r}')
        return np.full(n_sites, 1 / n_sites) if capacity == "equal" else None
    sizes = as_vector(capacity, float)
    if sizes.shape != (n_sites,):
        raise ValueError(f"got {sizes.size} capacities for {n_sites} sites; give one each")
    if not (np.isfinite(sizes) & (sizes > 0)).all():
        raise ValueError(f"capacities must be positive and finite, got {sizes.tolist()}")
    return sizes / sizes.sum()


def _warn_if_meant_as_limits(sizes: np.ndarray, n_cases: float) -> None:
    """Small numbers, such as 2, 1, 1, are plainly proportions."""
    if sizes.max() >= 10 and not np.isclose(sizes.sum(), n_cases):
        loads = sizes / sizes.sum() * n_cases
        warnings.warn(
            f"capacities are proportions, not limits: they add up to {sizes.sum():,.10g} for "
            f"{n_cases:,.10g} cases, so the sites take {some(f'{load:,.0f}' for load in loads)}. "
            "To mean just that, give shares that add up to 1.",
            stacklevel=3,
        )
