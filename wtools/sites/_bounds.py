"""Lower bounds on a choice among candidates: a Lagrangian relaxation, and the integer program."""

import time
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize, sparse

from wtools.sites._problem import CLOSED, Choice, Problem

MAX_FLOWS = 25_000  # Beyond this many, milp seldom gets past the root relaxation.
ROUTES_PER_FLOW = 20  # Routes that share flows may be this many times as many.


@dataclass(frozen=True)
class Relaxation:
    """The Lagrangian relaxation (Cornuéjols et al., 1977) at given multipliers.

    A place need not be served exactly once, and pays its fee each time that it is. The problem then
    separates by candidate.
    """

    problem: Problem
    fees: np.ndarray
    losses: np.ndarray  # Sizes by candidates: the costs of a site there, less the fees it takes.
    sites: np.ndarray
    shortfall: np.ndarray  # For each place, 1 less the times that it is served: a subgradient.

    @cached_property
    def bound(self) -> float:
        problem = self.problem
        return float(problem.demand @ self.fees + self.losses[problem.sizes, self.sites].sum())

    def routes_within(self, value: float) -> np.ndarray:
        """Which routes could be in a choice that costs no more than `value`."""
        problem, n_fixed = self.problem, len(self.problem.fixed)
        routes = np.isfinite(problem.costs)
        if not problem.is_one_size or len(self.sites) == n_fixed:
            return routes
        # Forcing a candidate open, or a place onto it, raises the bound by at least this.
        forced = (self.losses[0] - self.losses[0, self.sites[n_fixed:]].max()).clip(0)
        forced[problem.fixed] = 0
        if problem.room is None:
            forced = forced + problem.demand[:, None] * (problem.fined - self.fees[:, None]).clip(0)
        return routes & (self.bound + forced <= value * (1 + CLOSED))


def relax(problem: Problem, known: Choice, deadline: float) -> tuple[Relaxation, np.ndarray]:
    """The best relaxation that the volume algorithm (Barahona and Anbil, 2000) finds.

    Also returns the sites that its last steps opened most often, which are a good start for swaps.
    """
    demand, most = problem.demand, problem.fined.max(axis=1)
    by_candidate = np.ascontiguousarray(problem.fined.T)
    fees = (problem.fined[:, known.sites] + known.routes.prices).min(axis=1)
    best = last = _relaxed(problem, by_candidate, np.minimum(fees, most))
    direction, opened, pace, stalled = best.shortfall, np.zeros_like(best.losses), 0.3, 0
    while True:
        opened *= 0.97
        opened[problem.sizes, last.sites] += 1
        is_over = pace < 1e-3 or not best.shortfall.any() or time.monotonic() > deadline
        if is_over or problem.is_settled(known.value, best.bound):
            return best, _least_losses(problem, -opened)
        direction = 0.9 * direction + 0.1 * last.shortfall
        # A remote place's fee may be a thousand times a city's, and so must its steps be.
        step = direction * (best.fees + 0.3 * demand @ best.fees + CLOSED * known.value)
        step[best.fees == np.where(step > 0, most, 0)] = 0
        length = pace * (known.value - best.bound) / (demand @ (step * direction) or 1)
        last = _relaxed(problem, by_candidate, (best.fees + length * step).clip(0, most))
        stalled = 0 if last.bound > best.bound + 1e-6 * known.value else stalled + 1
        if stalled == 10:
            pace, stalled = pace * 0.66, 0
        if last.bound > best.bound:
            best = last
            if not stalled and demand @ (last.shortfall * direction) >= 0:
                pace = min(1.1 * pace, 2)


def _relaxed(problem: Problem, by_candidate: np.ndarray, fees: np.ndarray) -> Relaxation:
    """Only the routes that cost less than the fee count, and they are few."""
    (m, n), used = by_candidate.shape, np.flatnonzero(by_candidate < fees)
    j, i = np.divmod(used, n)
    margins = by_candidate.ravel()[used] - fees[i]
    taken = problem.demand[i][None]
    if problem.room is not None:  # A continuous knapsack: a site fills with the lowest margins.
        order = margins.argsort()
        order = order[j.astype(np.min_scalar_type(m))[order].argsort(kind="stable")]  # By radix.
        i, margins, amounts = i[order], margins[order], taken[0, order]
        ahead = np.append(0, amounts.cumsum())
        ahead = ahead[:-1] - ahead[j.searchsorted(np.arange(m))][j]
        taken = (problem.room[:, j] - ahead).clip(0, amounts)
    losses = np.array([np.bincount(j, each * margins, m) for each in taken], float)
    sites, sizes = _least_losses(problem, losses), np.full(m, -1)
    sizes[sites] = problem.sizes
    (to_open,) = np.nonzero(sizes[j] >= 0)
    served = np.bincount(i[to_open], taken[sizes[j[to_open]], to_open], n)
    return Relaxation(problem, fees, losses, sites, 1 - served / problem.demand)


def _least_losses(problem: Problem, losses: np.ndarray) -> np.ndarray:
    if not problem.is_one_size:
        return problem.cheapest(losses[problem.sizes])
    closed = losses[0].copy()
    closed[problem.fixed] = np.inf
    return np.append(problem.fixed, closed.argsort())[: len(problem.sizes)]


def solve(
    problem: Problem, routes: np.ndarray, seconds: float, scale: float = 0, most: int = MAX_FLOWS
) -> tuple[np.ndarray | None, float]:
    """The best sites that `milp` finds using only these `routes`, and its lower bound.

    The bound is infinite if the program is infeasible. `scale` is the rough size of the optimum; at
    0, any feasible choice will do. The program is that of ReVelle and Swain (1970), with fewer
    flows: for costs of 0 and 1, what is left is that of Church and ReVelle (1974). With more than
    `most` flows it is not tried.
    """
    (n, m), counts = routes.shape, np.bincount(problem.sizes)
    # A place with a route to every candidate has one flow to anywhere, at its highest cost.
    highest = problem.costs.max(axis=1)
    routes, (anywhere,) = routes & (problem.costs < highest[:, None]), np.nonzero(highest < np.inf)
    if seconds <= 0 or routes.sum() > ROUTES_PER_FLOW * most:
        return None, -np.inf
    i, j = np.nonzero(routes)
    costs = problem.costs[i, j] if scale else np.zeros(len(i))
    # With no capacities, a place's routes of equal cost share one flow.
    kinds = np.unique(costs, return_inverse=True)[1] if problem.room is None else j
    _, firsts, flow_of = np.unique(kinds * n + i, return_index=True, return_inverse=True)
    if len(firsts) > most:
        return None, -np.inf
    sources = np.append(i[firsts], anywhere)
    # The variables are the flows, and then whether each size of site is open at each candidate.
    variables = sparse.eye_array(len(sources) + len(counts) * m, format="csr")
    flows, sites = variables[: len(sources)], variables[len(sources) :]
    opened = sparse.hstack([sparse.eye_array(m)] * len(counts), "csr")
    by_size = sparse.kron(sparse.eye_array(len(counts)), np.ones((1, m)))
    leaving = sparse.csr_array(
        (np.ones(len(sources)), (sources, range(len(sources)))), (n, len(sources))
    )
    ends = sparse.csr_array((np.ones(len(i)), (flow_of, j)), (len(firsts), m))
    rows = [(by_size @ sites, counts, counts), (opened @ sites, 0, 1), (leaving @ flows, 1, 1)]
    rows.append((flows[: len(firsts)] - ends @ opened @ sites, -np.inf, 0))
    if problem.room is not None:
        loads = sparse.csr_array((n * problem.demand[i], (j, flow_of)), (m, len(sources)))
        room = n * opened * problem.room.ravel()
        rows.append((loads @ flows - room @ sites, -np.inf, 0))
        rows.append((np.ones((1, m)) @ room @ sites, n, np.inf))
    is_fixed = np.zeros((len(counts), m))
    is_fixed[problem.sizes[: len(problem.fixed)], problem.fixed] = 1
    unit = scale / 1e4  # Rescaled, because the tolerances of HiGHS are absolute.
    prices = (
        problem.demand[sources] * np.append(costs[firsts], highest[anywhere]) / (unit or np.inf)
    )
    result = optimize.milp(
        # Capping a huge price keeps the others' precision, and the bound stays a bound.
        np.append(np.minimum(prices, 1e10), np.zeros_like(is_fixed)),
        integrality=np.append(np.zeros(len(sources)), np.ones_like(is_fixed)),
        bounds=optimize.Bounds(np.append(np.zeros(len(sources)), is_fixed), 1),
        constraints=[optimize.LinearConstraint(*row) for row in rows],
        options={"time_limit": seconds, "mip_rel_gap": 1e-7},
    )
    if result.x is None:
        return None, np.inf if result.status == 2 else -np.inf
    chosen = result.x[len(sources) :].reshape(len(counts), m)
    return problem.cheapest(-chosen[problem.sizes]), result.mip_dual_bound * unit
