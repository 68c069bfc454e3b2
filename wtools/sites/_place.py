"""Placing sites among cases: anywhere on the sphere, or among candidates."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wtools._cells import Missing
from wtools._geography import angles, degrees_of, unit_vectors, warn_of_strays
from wtools._messages import check_choice, some, warn_unused
from wtools.sites import _inputs as inputs
from wtools.sites._candidates import Choice, Problem
from wtools.sites._plan import SitePlan
from wtools.sites._routing import POWERS, longest, route, route_worst
from wtools.sites._search import least_total, least_worst, nearest_among_ties
from wtools.sites._space import SiteSpace, best_sites

TIME_LIMIT = 10.0
MAX_TRIED_PLACES = 1000  # Up to this many, the places serve as candidates for one more start.
NO_ROUTE = (
    "empty, infinite, a router's code for no route, or else far above the other costs (if that "
    'one is real, give missing=[], or --missing "")'
)


@dataclass(frozen=True)
class _Request:
    """What is asked, wherever the sites may stand."""

    places: pd.DataFrame
    n_sites: int
    n_fixed: int
    shares: np.ndarray | None
    objective: str
    n_init: int
    rng: np.random.Generator


def place_sites(
    cases: pd.DataFrame,
    n_sites: int,
    *,
    candidates: pd.DataFrame | ArrayLike | None = None,
    cost: pd.DataFrame | ArrayLike | None = None,
    missing: Missing = None,
    objective: Literal["rms", "mean", "worst"] = "rms",
    capacity: Literal["free", "equal"] | ArrayLike | None = None,
    max_load: float | ArrayLike | None = None,
    existing: pd.DataFrame | ArrayLike | None = None,
    n_init: int = 32,
    time_limit: float = TIME_LIMIT,
    random_state: int | np.random.Generator | None = None,
    progress: bool = False,
) -> SitePlan:
    r"""Place sites so that the journeys of the cases are short: the facility location problem.

    Place :math:`x_i` has the share :math:`a_i` of the cases, and site :math:`y_j` takes the share
    :math:`b_j`. Over the sites and the transport plan :math:`P \ge 0`, it seeks

    .. math::

        \min_{y, P} \sum_{i,j} P_{ij} \, c(x_i, y_j)^q, \qquad
        \sum_j P_{ij} = a_i, \quad \sum_i P_{ij} = b_j,

    where :math:`q` is 2 for "rms" and 1 for "mean"; "worst" takes the largest cost in use. Free
    capacity, the default, drops the last constraint, and `max_load` makes it an inequality.

    With no candidates, sites may stand anywhere, and are the best of `n_init` local searches. Among
    candidates, a swap search and SciPy's `milp` choose, and the result's `gap` says how far from
    the best they could be. Either way the plan for the sites is exact, and may split a place.

    Parameters
    ----------
    cases : DataFrame
        With the columns lat, lon and cases, and optionally place, as `read_cases` gives.
    n_sites : int
        The number of sites **including** the existing ones.
    candidates : DataFrame with lat, lon and optionally name, or array of shape (m, 2)
        Where a site can be built, one at most at each.
    cost : DataFrame or array of shape (places, candidates), optional
        Such as minutes by road; by default kilometres. A DataFrame is matched by its names. Among
        equal costs, the nearest site wins. There is no route where a cost is NaN, infinity, a
        router's code such as 2147483647, or a code such as 99999 or 1e9 far above the rest.
    missing : list of numbers, optional
        More codes for no route. An empty list says that only the routers' own are codes.
    objective : {"rms", "mean", "worst"}
        The root mean square journey (W2), the mean (W1; the p-median problem), or the longest
        (the p-centre problem).
    capacity : "free", "equal" or array of shape (n_sites,), optional
        By default, "free": everyone goes to the nearest site that has room. Or each site takes an
        equal share of the cases, as in Long's barycenter; or a share in proportion to its
        capacity, existing sites first.
    max_load : number or array, optional
        The most cases that a site may take: one number, or one for each candidate, or with no
        candidates one for each site.
    existing : DataFrame with lat and lon, array of shape (n, 2), or candidates' names, optional
        Sites that must stay where they are. Give all `n_sites` to score a placement. With `cost`,
        each must be one of the candidates.
    n_init : int
        The number of restarts.
    time_limit : float
        Roughly the most seconds to spend among candidates. A search that reaches it may end
        differently on another machine.
    random_state : int, Generator or None
        The seed of the restarts.
    progress : bool
        Show a bar over the restarts, where there are no candidates.

    Returns
    -------
    SitePlan

    Examples
    --------
    >>> import wtools as wt
    >>> import pandas as pd
    >>> towns = pd.DataFrame({"lat": 0, "lon": [0, 1, 3], "cases": [3, 1, 1]})
    >>> wt.place_sites(towns, 1, random_state=0).sites.lon.round(3).tolist()  # The mean.
    [0.8]
    >>> plan = wt.place_sites(towns, 1, candidates=towns, objective="mean")  # The median.
    >>> plan.sites.candidate.tolist(), plan.gap
    ([0], 0.0)

    References
    ----------
    Cooper (1964). Heuristic methods for location-allocation problems.

    Hakimi (1965). Optimum distribution of switching centers in a communication network and some
    related graph theoretic problems.

    Teitz and Bart (1968). Heuristic methods for estimating the generalized vertex median of a
    weighted graph.

    ReVelle and Swain (1970). Central facilities location.

    Cornuéjols et al. (1977). Location of bank accounts to optimize float.
    """
    check_choice("objective", objective, *POWERS)
    if not time_limit > 0:
        raise ValueError(f"time_limit must be a positive number of seconds, got {time_limit!r}")
    places = inputs.located(cases, "cases", needs_position=cost is None)
    places["cases"] = counts = inputs.checked_counts(cases)
    is_discrete = candidates is not None or cost is not None
    if is_discrete:
        if candidates is None:
            options = inputs.candidates_of(cost, places)
        else:
            options = inputs.located(candidates, "candidates", needs_position=cost is None)
        options = options[["lat", "lon", "name"]].assign(candidate=np.arange(len(options)))
        has_own_figures = cost is not None or np.ndim(max_load) > 0  # type: ignore[arg-type]
        options, fixed = inputs.with_existing(existing, options, has_own_figures)
    else:
        options = inputs.located(
            [] if existing is None else existing, "existing", needs_position=True
        )
        fixed = np.arange(len(options))
        options["name"] = [f"existing site {j}" for j in fixed]
    inputs.check_sizes(
        n_sites, n_init, len(places), len(fixed), len(options) if is_discrete else None
    )
    shares = inputs.checked_shares("free" if capacity is None else capacity, n_sites, counts.sum())
    degrees = places[["lat", "lon"]].dropna().to_numpy()
    if len(degrees):
        for table in places.dropna(subset="lat"), options.dropna(subset="lat"):
            warn_of_strays(list(table["name"]), table[["lat", "lon"]].to_numpy(), degrees)

    rng = np.random.default_rng(random_state)
    request = _Request(places, n_sites, len(fixed), shares, objective, n_init, rng)
    warn_unused("With no cost=, place_sites", missing=cost is None and missing is not None)
    if not is_discrete:
        warn_unused("With no candidates, place_sites", time_limit=time_limit != TIME_LIMIT)
        return _anywhere(request, options, max_load, progress)
    matrix = None if cost is None else inputs.checked_costs(cost, places, options, missing)
    loads = inputs.checked_loads(max_load, options, "candidate")
    return _among(request, options, matrix, fixed, loads, time_limit)


def _anywhere(request: _Request, existing: pd.DataFrame, max_load: Any, progress: bool) -> SitePlan:
    places, n_sites, shares = request.places, request.n_sites, request.shares
    served, total, n_fixed = places[places["cases"] > 0], places["cases"].sum(), request.n_fixed
    loads = inputs.checked_loads(max_load, pd.DataFrame({"name": range(n_sites)}), "site")
    inputs.check_room(loads, n_sites, shares, total)
    room = shares if shares is not None or max_load is None else np.minimum(loads / total, 1)
    points, fixed = (unit_vectors(t[["lat", "lon"]].to_numpy()) for t in (served, existing))
    if room is None and n_sites - n_fixed > (n_distinct := len(np.unique(points, axis=0))):
        raise ValueError(
            f"only {n_distinct} places have cases, so with free capacity {n_sites - n_fixed} "
            'new sites are too many; ask for fewer, or use capacity="equal" (--capacity equal)'
        )
    space = SiteSpace(points, served["cases"].to_numpy() / total, fixed, room, request.objective)
    best = best_sites(space, n_sites, request.n_init, request.rng, progress)
    is_affordable = room is None and len(points) <= MAX_TRIED_PLACES
    if request.objective != "rms" and n_sites > n_fixed and is_affordable:
        # These objectives have many local minima, and the best choice of places is a good start.
        spots = np.vstack([fixed, points])
        problem = Problem(
            angles(points, spots), space.demand, np.arange(n_fixed), np.zeros(n_sites, int), None
        )
        choice, _ = _search(request, problem, TIME_LIMIT)
        best = min(best, space.settle(spots[choice.sites]), key=lambda run: run.objective)
    sites = pd.DataFrame(degrees_of(np.array(best.centres)), columns=["lat", "lon"])
    sites.iloc[:n_fixed] = existing[["lat", "lon"]].to_numpy()  # Avoids rounding them.
    return _describe(request, sites, best.labels, None, None)


def _among(
    request: _Request,
    options: pd.DataFrame,
    matrix: np.ndarray | None,
    fixed: np.ndarray,
    loads: np.ndarray,
    time_limit: float,
) -> SitePlan:
    places, n_sites = request.places, request.n_sites
    shares, objective = request.shares, request.objective
    has_cases, total = places["cases"].to_numpy() > 0, places["cases"].sum()
    names, demand = places["name"][has_cases], places["cases"].to_numpy()[has_cases] / total
    costs = (inputs.km_between(places, options) if matrix is None else matrix)[has_cases]
    if (is_cut_off := np.isinf(costs).all(axis=1)).any():
        raise ValueError(
            f"no candidate reaches {some(names[is_cut_off], 5)}: every cost is {NO_ROUTE}; "
            "add a route, or leave the place out"
        )
    largest = np.sort(np.delete(loads, fixed))[::-1][: n_sites - len(fixed)]
    inputs.check_room(np.append(loads[fixed], largest), len(fixed), shares, total)
    levels, sizes = np.unique(np.ones(n_sites) if shares is None else shares, return_inverse=True)
    room = np.minimum(levels[:, None], loads / total * (1 + 1e-13))
    costs = costs ** POWERS[objective]
    # What a place must pay under any choice is set aside, so that it cannot swamp the rest.
    least = np.zeros(len(costs)) if objective == "worst" else costs.min(axis=1)
    problem = Problem(
        costs - least[:, None], demand, fixed, sizes, None if (room == 1).all() else room
    )
    choice, bound = _search(request, problem, time_limit)
    if choice.routes.unserved:
        left = names[choice.routes.plan.sum(axis=1) < demand * (1 - 1e-9)]
        limits = "" if problem.room is None else " within the sites' shares or max_load"
        verdict = (
            "there is no choice" if choice.value == np.inf else "time_limit= ran out with no choice"
        )
        raise ValueError(
            f"{verdict} of {n_sites} sites that reaches every place{limits}: the best found leaves "
            f"{choice.routes.unserved * total:,.6g} cases unserved, in {some(left, 5)}; ask for "
            f"more sites, or add routes where the cost is {NO_ROUTE}"
        )
    if objective == "worst":
        reach = problem.costs[:, choice.sites]
        routes = route_worst(reach, demand, problem.room_of(choice.sites))
        problem = problem.within(longest(reach, routes))
    if matrix is not None:
        km = inputs.km_between(places[has_cases], options)
        problem, choice = nearest_among_ties(problem, choice, km, time_limit / 10)
    chosen = np.append(
        fixed, choice.sites[len(fixed) :] if sizes.any() else np.sort(choice.sites[len(fixed) :])
    )
    plan = route(problem.costs[:, chosen], demand, problem.room_of(chosen)).plan
    sites = options.iloc[chosen][["lat", "lon", "candidate", "name"]].assign(
        cases=total * plan.sum(axis=0)
    )
    sites["candidate"] = sites["candidate"].astype("Int64" if sites["candidate"].hasnans else int)
    own = None if matrix is None else matrix[:, chosen]
    bound = float((bound + demand @ least) ** (1 / POWERS[objective]))
    return _describe(request, sites, plan, own, bound)


def _search(request: _Request, problem: Problem, seconds: float) -> tuple[Choice, float]:
    if problem.room is not None:
        import_module("ot")  # It takes seconds, which must not count against the time limit.
    if request.objective == "worst":
        return least_worst(problem, seconds)
    return least_total(problem, request.n_init, request.rng, seconds)


def _describe(
    request: _Request,
    sites: pd.DataFrame,
    plan: np.ndarray,
    costs: np.ndarray | None,
    bound: float | None,
) -> SitePlan:
    places = request.places
    counts, km = places["cases"].to_numpy(), inputs.km_between(places, sites)
    nearness = km
    if costs is not None:
        is_cheapest = np.isfinite(costs) & (costs == costs.min(axis=1, keepdims=True))
        nearness = np.where(is_cheapest, np.nan_to_num(km), np.inf)
    shares = route(nearness, np.ones(len(places)), None).plan
    shares[counts > 0] = plan / plan.sum(axis=1, keepdims=True)
    shares[shares < 1e-9] = 0  # Or rounding error could be reported as the worst journey.
    names, numbers = pd.Index(places["name"], name="place"), pd.RangeIndex(len(sites), name="site")
    i, j = np.nonzero(shares * counts[:, None])
    lat, lon = places[["lat", "lon"]].to_numpy()[i].T
    journeys = {"place": names[i], "lat": lat, "lon": lon, "site": j, "share": shares[i, j]}
    journeys |= {"cases": shares[i, j] * counts[i], "km": km[i, j]}
    journeys |= {} if costs is None else {"cost": costs[i, j]}
    sites = sites.set_axis(numbers)
    sites.insert(2, "share", plan.sum(axis=0))
    tables = sites, pd.DataFrame(shares, names, numbers), pd.DataFrame(journeys)
    return SitePlan(*tables, request.n_fixed, request.objective, bound)
