"""Choosing among candidates: a swap search, a Lagrangian bound, and `milp` to close the gap."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from itertools import combinations

import numpy as np
from scipy import optimize, sparse

from wtools._messages import some
from wtools.sites._objectives import ROUNDING, Objective, Routes, route, route_worst
from wtools.sites._plan import SitePlan, described
from wtools.sites._request import Effort, Request, km_between

MAX_MILP_PAIRS = 25_000  # Beyond this many routes, milp seldom gets past the root relaxation.
CLOSED = 1e-7  # A relative optimality gap below this counts as 0.
NO_ROUTE = (
    "empty, infinite, a router's code for no route, or else far above the other costs (if that "
    'one is real, give missing=[], or --missing "")'
)


@dataclass(frozen=True, order=True)
class Choice:
    """A candidate for each site. The value includes a large penalty for unserved cases."""

    value: float
    sites: np.ndarray = field(compare=False)
    routes: Routes = field(compare=False)


@dataclass(frozen=True)
class Problem:
    """The p-median problem (Hakimi, 1965), with capacities and with sites that are open already."""

    costs: np.ndarray  # Places by candidates, infinite where there is no route.
    demand: np.ndarray  # Each place's share of the cases.
    fixed: np.ndarray  # The candidates of the first sites.
    sizes: np.ndarray  # For each site, its row of `room`. Sites with equal shares have one size.
    room: np.ndarray | None  # Sizes by candidates: the most that a site holds, as a share.

    @cached_property
    def fine(self) -> float:
        """The penalty for an unserved case, which is more than any choice could save."""
        highest = self.costs.max(where=np.isfinite(self.costs), initial=0) or 1.0
        return 10 * highest / self.demand.min()

    @cached_property
    def fined(self) -> np.ndarray:
        return np.minimum(self.costs, self.fine)

    @property
    def is_one_size(self) -> bool:
        return not self.sizes.any()

    def within(self, radius: float) -> "Problem":
        return replace(self, costs=np.where(self.costs <= radius, self.costs, np.inf))

    def room_of(self, sites: np.ndarray) -> np.ndarray | None:
        return None if self.room is None else self.room[self.sizes, sites]

    def choice(self, sites: np.ndarray) -> Choice:
        routes = route(self.costs[:, sites], self.demand, self.room_of(sites))
        return Choice(routes.cost + self.fine * routes.unserved, sites, routes)

    def worst(self, choice: Choice) -> float:
        """The longest journey, under the plan that makes it shortest."""
        sites = choice.sites
        return route_worst(self.costs[:, sites], self.demand, self.room_of(sites)).cost

    def greedy(self) -> np.ndarray:
        """Open the candidate that helps most, and repeat."""
        sites = self.fixed.tolist()
        closest = self.fined[:, sites].min(axis=1, initial=self.fine)
        while len(sites) < len(self.sizes):
            totals = self.demand @ np.minimum(closest[:, None], self.fined)
            totals[sites] = np.inf
            sites.append(totals.argmin())
            closest = np.minimum(closest, self.fined[:, sites[-1]])
        return np.array(sites)

    def cheapest(self, prices: np.ndarray) -> np.ndarray:
        """Assign the sites to distinct candidates, given each site's cost at each candidate."""
        prices = prices[len(self.fixed) :].copy()
        prices[:, self.fixed] = np.inf
        return np.append(self.fixed, optimize.linear_sum_assignment(prices)[1])

    def neighbours(self, choice: Choice) -> Iterator[np.ndarray]:
        """Other choices to try, the most promising first."""
        sites, changes = choice.sites, self._swap_changes(choice)
        if self.room is None:
            swaps = [changes.argmin()]
        else:
            # With capacities the changes are only estimates, so more are tried.
            plan = choice.routes.plan
            overflow = (plan.sum(axis=0)[:, None] - self.room[self.sizes] - ROUNDING).clip(0)
            serving = plan.T @ self.fined + self.fine * overflow
            if choice.routes.unserved:
                serving -= self.fine * self.room[self.sizes]
            yield self.cheapest(serving)
            serving[np.isinf(changes)] = np.inf
            near = serving.argsort(axis=1)[:, :3].T + changes.shape[1] * np.arange(len(sites))
            swaps = [*near.ravel(), *changes.argsort(axis=None)[: 3 * len(sites)]]
        for site, candidate in (divmod(swap, changes.shape[1]) for swap in dict.fromkeys(swaps)):
            if np.isfinite(changes[site, candidate]):
                yield np.where(np.arange(len(sites)) == site, candidate, sites)
        if self.is_one_size:
            return
        for a, b in combinations(range(len(self.fixed), len(sites)), 2):
            if self.sizes[a] != self.sizes[b]:
                exchanged = sites.copy()
                exchanged[[a, b]] = sites[[b, a]]
                yield exchanged

    def _swap_changes(self, choice: Choice) -> np.ndarray:
        """The change in cost for every swap of a site and a candidate (Whitaker, 1983)."""
        priced = self.fined[:, choice.sites] + choice.routes.prices
        nearest, n = priced.argmin(axis=1), len(priced)
        two = np.partition(np.c_[priced, np.full(n, np.inf)], 1, axis=1)
        first, second = two[:, :1], two[:, 1:2]
        gains = self.demand @ (first - np.minimum(self.fined, first))
        served = sparse.csr_array((self.demand, (nearest, np.arange(n))), priced.T.shape)
        changes = served @ (self.fined.clip(first, second) - first) - gains
        changes[: len(self.fixed)] = changes[:, choice.sites] = np.inf
        return changes

    def solve(
        self, pairs: np.ndarray, seconds: float, scale: float = 0
    ) -> tuple[np.ndarray | None, float]:
        """The best sites that `milp` finds using only the routes in `pairs`, and its lower bound.

        The bound is infinite if the program is infeasible. `scale` is the rough size of the
        optimum; at 0, any feasible choice will do. The program is from ReVelle and Swain (1970).
        """
        (n, m), counts = pairs.shape, np.bincount(self.sizes)
        is_cover = self.room is None and not scale  # A covering problem needs no flow variables.
        if seconds <= 0 or pairs.sum() > MAX_MILP_PAIRS * (20 if is_cover else 1):
            return None, -np.inf
        i, j = np.nonzero(np.zeros_like(pairs) if is_cover else pairs)
        # The variables are a flow for each route, and then whether each size of site is open.
        variables = sparse.eye_array(len(i) + len(counts) * m, format="csr")
        flows, sites = variables[: len(i)], variables[len(i) :]
        opened = sparse.hstack([sparse.eye_array(m)] * len(counts), "csr")
        by_size = sparse.kron(sparse.eye_array(len(counts)), np.ones((1, m)))
        rows = [(by_size @ sites, counts, counts), (opened @ sites, 0, 1)]
        each = np.arange(len(i))
        if is_cover:
            rows.append((sparse.csr_array(pairs) @ opened @ sites, 1, np.inf))
        else:
            leaving = sparse.csr_array((np.ones(len(i)), (i, each)), (n, len(i)))
            rows += [(leaving @ flows, 1, 1), (flows - opened[j] @ sites, -np.inf, 0)]
        if self.room is not None:
            loads = sparse.csr_array((n * self.demand[i], (j, each)), (m, len(i)))
            rows.append((loads @ flows - (n * opened * self.room.ravel()) @ sites, -np.inf, 0))
        is_fixed = np.zeros((len(counts), m))
        is_fixed[self.sizes[: len(self.fixed)], self.fixed] = 1
        unit = scale / 1e4  # Rescaled, because the tolerances of HiGHS are absolute.
        prices = self.demand[i] * self.costs[i, j] / unit if scale else np.zeros(len(i))
        result = optimize.milp(
            # Capping a huge price keeps the others' precision, and the bound stays a bound.
            np.append(np.minimum(prices, 1e10), np.zeros_like(is_fixed)),
            integrality=np.append(np.zeros(len(i)), np.ones_like(is_fixed)),
            bounds=optimize.Bounds(np.append(np.zeros(len(i)), is_fixed), 1),
            constraints=[optimize.LinearConstraint(*row) for row in rows],
            options={"time_limit": seconds, "mip_rel_gap": 1e-7},
        )
        if result.x is None:
            return None, np.inf if result.status == 2 else -np.inf
        chosen = result.x[len(i) :].reshape(len(counts), m)
        return self.cheapest(-chosen[self.sizes]), result.mip_dual_bound * unit


def choose_among(request: Request, effort: Effort) -> SitePlan:
    problem, least = _problem_of(request)
    choice, bound = search(problem, request.objective, effort)
    if choice.routes.unserved:
        raise ValueError(_why_unserved(request, problem, choice))
    if not request.objective.is_total:
        problem = problem.within(problem.worst(choice))
    if request.costs is not None:
        km = km_between(request.served, request.spots)
        problem, choice = _nearest_among_ties(problem, choice, km, effort.seconds / 10)
    chosen = choice.sites.copy()
    if problem.is_one_size:
        chosen[len(problem.fixed) :].sort()
    plan = problem.choice(chosen).routes.plan
    sites = request.spots.iloc[chosen][["lat", "lon", "candidate", "name"]]
    sites = sites.assign(cases=request.n_cases * plan.sum(axis=0))
    sites["candidate"] = sites["candidate"].astype("Int64" if sites["candidate"].hasnans else int)
    costs = None if request.costs is None else request.costs[:, chosen]
    bound = float((bound + request.demand @ least) ** (1 / request.objective.power))
    return described(request, sites, plan, costs, bound)


def _problem_of(request: Request) -> tuple[Problem, np.ndarray]:
    """The problem, and each place's least cost: that is set aside, or it could swamp the rest."""
    if request.costs is None:
        costs = km_between(request.served, request.spots)
    else:
        costs = request.costs[request.places["cases"].to_numpy() > 0]
    if (is_cut_off := np.isinf(costs).all(axis=1)).any():
        raise ValueError(
            f"no candidate reaches {some(request.served['name'][is_cut_off], 5)}: every cost is "
            f"{NO_ROUTE}; add a route, or leave the place out"
        )
    fixed, n_sites, shares = request.existing, request.n_sites, request.shares
    loads = np.full(len(request.spots), np.inf) if request.loads is None else request.loads
    largest = np.sort(np.delete(loads, fixed))[::-1][: n_sites - len(fixed)]
    request.check_room(np.append(loads[fixed], largest), len(fixed))
    levels, sizes = np.unique(np.ones(n_sites) if shares is None else shares, return_inverse=True)
    room = np.minimum(levels[:, None], loads / request.n_cases * (1 + 1e-13))
    costs = costs**request.objective.power
    least = costs.min(axis=1) if request.objective.is_total else np.zeros(len(costs))
    limits = None if (room == 1).all() else room
    return Problem(costs - least[:, None], request.demand, fixed, sizes, limits), least


def _why_unserved(request: Request, problem: Problem, choice: Choice) -> str:
    left = request.served["name"][choice.routes.plan.sum(axis=1) < request.demand * (1 - 1e-9)]
    limits = "" if problem.room is None else " within the sites' shares or max_load"
    verdict = "there is" if choice.value == np.inf else "time_limit= ran out with"
    return (
        f"{verdict} no choice of {request.n_sites} sites that reaches every place{limits}: the "
        f"best found leaves {choice.routes.unserved * request.n_cases:,.6g} cases unserved, in "
        f"{some(left, 5)}; ask for more sites, or add routes where the cost is {NO_ROUTE}"
    )


def search(problem: Problem, objective: Objective, effort: Effort) -> tuple[Choice, float]:
    """The best choice found, and a lower bound on the optimum."""
    if problem.room is not None:
        import_module("ot")  # It takes seconds, which must not count against the time limit.
    start = time.monotonic()
    first = _feasible(problem, start + effort.seconds / 3)
    if first.routes.unserved:
        return first, 0.0
    improve = _least_total if objective.is_total else _least_worst
    return improve(problem, first, effort, start)


def _least_total(
    problem: Problem, best: Choice, effort: Effort, start: float
) -> tuple[Choice, float]:
    """The p-median problem: a bound, then restarts, and `milp` for any gap that is left."""
    seconds, end = effort.seconds, start + effort.seconds
    best, bound, pairs = _relax(problem, best, start + seconds / 2)
    for _ in range(effort.n_init):
        if bound >= best.value * (1 - CLOSED) or time.monotonic() > end - seconds / 3:
            break
        best = min(best, _swap_search(problem, _shaken(problem, best, effort.rng), end))
    if bound < best.value * (1 - CLOSED):
        pairs[:, best.sites] |= best.routes.plan > 0
        sites, proved = problem.solve(pairs, end - time.monotonic(), best.value)
        if sites is not None:
            best, bound = min(best, problem.choice(sites)), max(bound, proved)
    return best, best.value if bound >= best.value * (1 - 2 * CLOSED) else bound


def _least_worst(
    problem: Problem, best: Choice, effort: Effort, start: float
) -> tuple[Choice, float]:
    """The p-centre problem: bisect on the radius within which every place can be served.

    Within the radius that is found, swaps then lower the mean cost.
    """
    end, extra = start + effort.seconds, effort.seconds / 4
    every, radius = np.unique(problem.costs), problem.worst(best)
    bound = problem.costs.min(axis=1).max()
    radii = every[(every >= bound) & (every < radius)]
    while len(radii):
        tried = radii[len(radii) // 2]
        nearer = problem.within(tried)
        trial = _swap_search(nearer, best.sites, end + extra)
        if trial.routes.unserved:
            sites, proved = nearer.solve(np.isfinite(nearer.costs), (end - time.monotonic()) / 3)
            if sites is not None:
                trial = nearer.choice(sites)
            if proved == np.inf:
                bound = every[every > tried][0]
        if trial.routes.unserved:
            radii = radii[radii > tried]
        else:
            best, radius = trial, problem.worst(trial)
            radii = radii[radii < radius]
    return _swap_search(problem.within(radius), best.sites, time.monotonic() + extra), bound


def _nearest_among_ties(
    problem: Problem, choice: Choice, km: np.ndarray, seconds: float
) -> tuple[Problem, Choice]:
    """Add a trace of the distance to each cost, too small to do more than break ties, and swap."""
    farthest = km.max(where=~np.isnan(km), initial=0)
    if not farthest:
        return problem, choice
    is_priced = np.isfinite(problem.costs) & (problem.costs > 0)
    size = choice.routes.cost or problem.costs.min(where=is_priced, initial=1)
    trace = 1e-9 * size * np.nan_to_num(km / farthest, nan=1)
    nudged = replace(problem, costs=problem.costs + trace)
    return nudged, _swap_search(nudged, choice.sites, time.monotonic() + seconds)


def _swap_search(problem: Problem, sites: np.ndarray, deadline: float) -> Choice:
    """Swap one site at a time, while the cost falls (Teitz and Bart, 1968)."""
    best = problem.choice(sites)
    while time.monotonic() < deadline:
        trials = map(problem.choice, problem.neighbours(best))
        better = next((each for each in trials if each.value < best.value * (1 - ROUNDING)), None)
        if better is None:
            break
        best = better
    return best


def _feasible(problem: Problem, deadline: float) -> Choice:
    """A first choice. Its value is infinite if `milp` proves that none serves every case."""
    best = _swap_search(problem, problem.greedy(), deadline)
    if best.routes.unserved:
        seconds = max(deadline - time.monotonic(), 1)
        sites, proved = problem.solve(np.isfinite(problem.costs), seconds)
        if sites is not None:
            return _swap_search(problem, sites, deadline)
        if proved == np.inf:
            return Choice(np.inf, best.sites, best.routes)
    return best


def _shaken(problem: Problem, choice: Choice, rng: np.random.Generator) -> np.ndarray:
    """The choice with a few sites moved at random, to escape a local minimum."""
    closed = np.setdiff1d(np.arange(problem.costs.shape[1]), choice.sites)
    movable, sites = np.arange(len(problem.fixed), len(choice.sites)), choice.sites.copy()
    count = min(len(closed), len(movable), int(rng.integers(2, 6)))
    sites[rng.choice(movable, count, replace=False)] = rng.choice(closed, count, replace=False)
    return sites


def _relax(problem: Problem, best: Choice, deadline: float) -> tuple[Choice, float, np.ndarray]:
    """The Lagrangian bound, by subgradient steps (Cornuéjols et al., 1977).

    The constraint that each place is served exactly once is relaxed, with the multipliers `fees`.
    The problem then separates by candidate, and its solutions are also good starts for swaps.
    Returns the best choice, the bound, and which routes could still be in a better choice.
    """
    costs, demand = problem.fined, problem.demand
    fees = top_fees = (best.routes.plan * costs[:, best.sites]).sum(axis=1) / demand
    bound, pace, stalled = -np.inf, 2.0, 0
    while pace > 2e-3 and bound < best.value * (1 - CLOSED):
        sites, losses, served = _best_response(problem, fees)
        value = demand @ fees + losses[problem.sizes, sites].sum()
        stalled = 0 if value > bound + 1e-6 * best.value else stalled + 1
        if value > bound:
            bound, top_fees = value, fees
        shortfall = 1 - served / demand
        is_solved = np.abs(shortfall).max() < 1e-9
        if stalled == 25 or is_solved:
            pace, stalled = pace / 2, 0
            best = min(best, _swap_search(problem, sites, deadline))
        if is_solved or time.monotonic() > deadline:
            break
        fees = fees + pace * (best.value - value) / (demand @ shortfall**2) * shortfall

    pairs = np.isfinite(problem.costs)
    sites, losses, _ = _best_response(problem, top_fees)
    if problem.is_one_size and len(sites) > len(problem.fixed):
        # Forcing a candidate open, or a place onto it, raises the bound by at least this.
        forced = (losses[0] - losses[0, sites[len(problem.fixed) :]].max()).clip(0)
        forced[problem.fixed] = 0
        if problem.room is None:
            forced = forced + demand[:, None] * (costs - top_fees[:, None]).clip(0)
        pairs &= bound + forced <= best.value * (1 + CLOSED)
    return best, max(bound, float(demand @ costs.min(axis=1))), pairs


def _best_response(problem: Problem, fees: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Solve the relaxation: open sites, each size's cost at each candidate, and demand served."""
    margins, demand = problem.fined - fees[:, None], problem.demand
    if problem.room is None:
        losses = (demand @ np.minimum(margins, 0))[None]
        sites = _least_losses(problem, losses)
        return sites, losses, demand * (margins[:, sites] < 0).sum(axis=1)
    # A continuous knapsack: a site fills with the places of lowest reduced cost.
    order = margins.T.argsort(axis=1)
    ranked, amounts = np.take_along_axis(margins.T, order, axis=1), demand[order]
    ahead, amounts = amounts.cumsum(axis=1) - amounts, np.where(ranked < 0, amounts, 0)
    fillings = ((room[:, None] - ahead).clip(0, amounts) for room in problem.room)
    losses = np.array([(filling * ranked).sum(axis=1) for filling in fillings])
    sites = _least_losses(problem, losses)
    taken = (problem.room[problem.sizes, sites, None] - ahead[sites]).clip(0, amounts[sites])
    return sites, losses, np.bincount(order[sites].ravel(), taken.ravel(), len(demand))


def _least_losses(problem: Problem, losses: np.ndarray) -> np.ndarray:
    if not problem.is_one_size:
        return problem.cheapest(losses[problem.sizes])
    closed = losses[0].copy()
    closed[problem.fixed] = np.inf
    return np.append(problem.fixed, closed.argsort())[: len(problem.sizes)]
