"""The problem of choosing among candidates: what a choice costs, and which others to try."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import optimize, sparse

from wtools.sites._objectives import ROUNDING, Routes, route, route_worst

CLOSED = 1e-7  # A relative optimality gap below this counts as 0.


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
    offset: float = 0.0  # The cost that no choice avoids.
    goal: float | None = None  # If given, the question is only whether a choice costs this or less.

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

    @property
    def must_cost_nothing(self) -> bool:
        return self.goal is not None and self.goal < 2 * ROUNDING

    def less_unavoidable(self) -> "Problem":
        """With each place's least cost set aside, or it could swamp the rest."""
        least = self.costs.min(axis=1)
        return replace(self, costs=self.costs - least[:, None], offset=float(self.demand @ least))

    def with_sites(self, n_sites: int) -> "Problem":
        return replace(self, sizes=np.zeros(n_sites, int))

    def is_settled(self, value: float, bound: float = 0) -> bool:
        """Whether a choice of this value, and this lower bound, leave nothing to search for."""
        if self.goal is not None and not bound <= self.goal < value:
            return True
        return bound >= value * (1 - CLOSED)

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
        totals = self.demand @ np.minimum(closest[:, None], self.fined)
        while len(sites) < len(self.sizes):
            totals[sites] = np.inf
            sites.append(totals.argmin())
            helped = np.flatnonzero(self.fined[:, sites[-1]] < closest)
            rows, nearer = self.fined[helped], self.fined[helped, sites[-1], None]
            totals -= self.demand[helped] @ (rows.clip(nearer, closest[helped, None]) - nearer)
            closest[helped] = nearer[:, 0]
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
