"""What is minimised. An objective gives the best plan for some sites, and sites for a plan."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls

from wtools._geography import angles
from wtools.transport import exact_plan

ROUNDING = 1e-12  # A flow below this share of the cases is rounding error.


@dataclass(frozen=True)
class Routes:
    """Flows from places to sites, as shares of all the cases."""

    plan: np.ndarray
    cost: float  # The mean cost of a journey or, from `route_worst`, the largest.
    unserved: float  # The share that finds no route, or no capacity.
    prices: np.ndarray  # The dual variables of the sites' capacities.


def route(costs: np.ndarray, demand: np.ndarray, room: np.ndarray | None) -> Routes:
    """The cheapest plan in which no site exceeds its capacity, `room`.

    An infinite cost means no route. Fixed shares are capacities that add up to 1.
    """
    plan, prices = np.zeros(costs.shape), np.zeros(costs.shape[1])
    plan[np.arange(len(costs)), costs.argmin(axis=1)] = demand
    is_open = np.isfinite(costs)
    if room is not None and (plan.sum(axis=0) > room + ROUNDING).any():
        # More than any rerouting through the sites costs, so missing routes are a last resort.
        penalty = 2 * (len(room) + 1) * costs.max(where=is_open, initial=0) or 1.0
        priced, sent, taken = np.where(is_open, costs, penalty), demand, room
        # To make the totals equal, a dummy place fills spare room, or a dummy site takes the rest.
        if (spare := room.sum() - demand.sum()) > ROUNDING:
            priced, sent = np.vstack([priced, np.zeros(len(room))]), np.append(demand, spare)
        elif spare < -ROUNDING:
            priced, taken = np.c_[priced, np.full(len(demand), penalty)], np.append(room, -spare)
        flows, _, potentials = exact_plan(sent, taken, priced)
        plan, potentials = flows[: len(demand), : len(room)], potentials[: len(room)]
        prices = potentials.max() - potentials
    plan = np.where(is_open & (plan > ROUNDING * demand[:, None]), plan, 0)
    missing = demand - plan.sum(axis=1)
    unserved = missing[missing > 1e-9 * demand + 1e-15].sum()
    return Routes(plan, float(plan[plan > 0] @ costs[plan > 0]), float(unserved), prices)


def route_worst(costs: np.ndarray, demand: np.ndarray, room: np.ndarray | None) -> Routes:
    """Bottleneck transport: of the plans whose longest journey is shortest, the cheapest."""

    def within(radius: float) -> Routes:
        routes = route(np.where(costs <= radius, costs, np.inf), demand, room)
        return replace(routes, cost=float(costs[routes.plan > 0].max(initial=0)))

    best = within(np.inf)
    radii = np.unique(costs[(costs >= costs.min(axis=1).max()) & (costs < best.cost)])
    while len(radii):
        radius = radii[len(radii) // 2]
        trial = within(radius)
        if trial.unserved:
            radii = radii[radii > radius]
        else:
            best, radii = trial, radii[radii < trial.cost]
    return best


def _towards_means(places: np.ndarray, plan: np.ndarray, sites: np.ndarray) -> np.ndarray:
    return _step(places, plan, sites, angles(places, sites))


def _towards_medians(places: np.ndarray, plan: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """Weiszfeld's (1937) steps, which weight each journey by the inverse of its length."""
    for _ in range(10):
        arcs = angles(places, sites)
        is_at_site = arcs < 1e-12
        anchor = plan.sum(axis=0, where=is_at_site)
        sites = _step(places, plan / np.where(is_at_site, np.inf, arcs), sites, arcs, anchor)
    return sites


def _step(
    places: np.ndarray,
    weights: np.ndarray,
    sites: np.ndarray,
    arcs: np.ndarray,
    anchor: np.ndarray | float = 0.0,
) -> np.ndarray:
    """Move each site to the weighted mean of the places, taken in its tangent plane.

    The `anchor`, which is the cases at the site itself, shortens the step (Vardi and Zhang, 2000).
    """
    pulls = (weights / np.maximum(np.sinc(arcs / np.pi), 1e-9)).T @ places
    pulls -= sites * (pulls * sites).sum(axis=1, keepdims=True)
    freed = (1 - anchor / np.maximum(np.linalg.norm(pulls, axis=1), 1e-300)).clip(0)
    steps = pulls * (freed / np.maximum(weights.sum(axis=0), 1e-300))[:, None]
    lengths = np.linalg.norm(steps, axis=1, keepdims=True)
    return on_sphere(np.cos(lengths) * sites + np.sinc(lengths / np.pi) * steps)


def to_cap_centres(places: np.ndarray, plan: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """The centre of the smallest cap round each site's places: their hull's least-norm point."""
    moved = sites.copy()
    for site in np.flatnonzero(plan.any(axis=0)):
        points = places[plan[:, site] > 0]
        nearest = nnls(np.vstack([points.T, np.ones(len(points))]), [0, 0, 0, 1])[0] @ points
        if np.linalg.norm(nearest) > 1e-9:
            moved[site] = on_sphere(nearest)
    return moved


def on_sphere(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@dataclass(frozen=True)
class Objective:
    """All that the two searches know of an objective."""

    name: str
    power: int  # A journey costs its length to this power.
    is_total: bool  # The costs add up over the cases, or else the largest counts.
    # Given the places as unit vectors, a plan and the sites, it returns better sites.
    move: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
    within: float | None = None  # With this radius, a journey costs 0 inside it and 1 outside.

    def priced(self, lengths: np.ndarray) -> np.ndarray:
        if self.within is None:
            return lengths**self.power
        return is_outside(lengths, self.within).astype(float)

    def figure(self, cost: float) -> float:
        """What a plan of this cost reports: a length, or the share of the cases that is inside."""
        if self.within is None:
            return float(cost ** (1 / self.power))
        return float(1 - cost) if cost < 1 - ROUNDING else 0.0


def is_outside(lengths: np.ndarray, radius: float) -> np.ndarray:
    """A journey of just the radius, to within rounding, is inside."""
    return lengths > radius * (1 + 1e-9)


def gap_between(value: float, bound: float) -> float:
    """The optimality gap, whether the value was minimised or maximised."""
    low, high = sorted([value, bound])
    return 1 - low / high if low < high * (1 - 1e-9) else 0.0


OBJECTIVES = {
    "rms": Objective("rms", 2, is_total=True, move=_towards_means),
    "mean": Objective("mean", 1, is_total=True, move=_towards_medians),
    "worst": Objective("worst", 1, is_total=False, move=to_cap_centres),
    "coverage": Objective("coverage", 1, is_total=True, move=_towards_medians),
}
