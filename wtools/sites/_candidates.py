"""The p-median problem: a choice's cost, its swap neighbourhood and the integer program."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, linear_sum_assignment, milp

from wtools.sites._routing import ROUNDING, Routes, route

MAX_MILP_PAIRS = 25_000  # Beyond this many routes, milp seldom gets past the root relaxation.


@dataclass(frozen=True, order=True)
class Choice:
    """A candidate for each site. The value includes a large penalty for unserved cases."""

    value: float
    sites: np.ndarray = field(compare=False)
    routes: Routes = field(compare=False)


@dataclass(frozen=True)
class Problem:
    """The p-median problem (Hakimi, 1965), with capacities and with sites that are open already.

    Attributes
    ----------
    costs : array of shape (places, candidates)
        Infinite where there is no route.
    demand : array
        Each place's share of the cases.
    fixed : array
        The candidates of the first sites.
    sizes : array
        For each site, its row of `room`. Sites with equal shares have the same size.
    room : array of shape (sizes, candidates), or None
        The capacity of a site of each size at each candidate, as a share of the cases.
    """

    costs: np.ndarray
    demand: np.ndarray
    fixed: np.ndarray
    sizes: np.ndarray
    room: np.ndarray | None

    @cached_property
    def fine(self) -> float:
        """The penalty for an unserved case, which is more than any choice could save."""
        highest = self.costs.max(where=np.isfinite(self.costs), initial=0) or 1.0
        return 10 * highest / self.demand.min()

    @cached_property
    def fined(self) -> np.ndarray:
        return np.minimum(self.costs, self.fine)

    def within(self, radius: float) -> "Problem":
        return replace(self, costs=np.where(self.costs <= radius, self.costs, np.inf))

    def room_of(self, sites: np.ndarray) -> np.ndarray | None:
        return None if self.room is None else self.room[self.sizes, sites]

    def choice(self, sites: np.ndarray) -> Choice:
        routes = route(self.costs[:, sites], self.demand, self.room_of(sites))
        return Choice(routes.cost + self.fine * routes.unserved, sites, routes)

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
        return np.append(self.fixed, linear_sum_assignment(prices)[1])

    def neighbours(self, choice: Choice) -> Iterator[np.ndarray]:
        """Other choices to try, the most promising first."""
        sites, first = choice.sites, len(self.fixed)
        changes = self._swap_changes(choice)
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
            near = (
                serving.argsort(axis=1)[:, :3] + changes.shape[1] * np.arange(len(sites))[:, None]
            )
            swaps = [*near.T.ravel(), *changes.argsort(axis=None)[: 3 * len(sites)]]
        for site, candidate in (divmod(swap, changes.shape[1]) for swap in dict.fromkeys(swaps)):
            if np.isfinite(changes[site, candidate]):
                yield np.where(np.arange(len(sites)) == site, candidate, sites)
        for a, b in combinations(range(first, len(sites)), 2) if self.sizes.any() else ():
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
        i, j = np.nonzero(pairs & (not is_cover))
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
        result = milp(
            # Capping a huge price keeps the others' precision, and the bound stays a bound.
            np.append(np.minimum(prices, 1e10), 0 * is_fixed),
            integrality=np.append(np.zeros(len(i)), np.ones_like(is_fixed)),
            bounds=Bounds(np.append(np.zeros(len(i)), is_fixed), 1),
            constraints=[LinearConstraint(*row) for row in rows],
            options={"time_limit": seconds, "mip_rel_gap": 1e-7},
        )
        if result.x is None:
            return None, np.inf if result.status == 2 else -np.inf
        chosen = result.x[len(i) :].reshape(len(counts), m)
        return self.cheapest(-chosen[self.sizes]), result.mip_dual_bound * unit
