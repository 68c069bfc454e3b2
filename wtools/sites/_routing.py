"""The transport plan from places to sites, once the sites are known."""

from dataclasses import dataclass

import numpy as np

from wtools.transport import exact_plan

POWERS = {"rms": 2, "mean": 1, "worst": 1}  # Each objective's cost is the journey to this power.
ROUNDING = 1e-12  # A flow below this share of the cases is rounding error.


@dataclass(frozen=True)
class Routes:
    """Flows from places to sites, as shares of all the cases."""

    plan: np.ndarray
    cost: float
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
        if (spare := room.sum() - demand.sum()) > ROUNDING:
            priced, sent = np.vstack([priced, prices]), np.append(demand, spare)
        elif spare < -ROUNDING:
            priced, taken = np.c_[priced, np.full(len(demand), penalty)], np.append(room, -spare)
        flows, _, potentials = exact_plan(sent, taken, priced)
        plan, potentials = flows[: len(demand), : len(room)], potentials[: len(room)]
        prices = potentials.max() - potentials
    plan = np.where(is_open & (plan > ROUNDING * demand[:, None]), plan, 0)
    unserved = (missing := demand - plan.sum(axis=1))[missing > 1e-9 * demand + 1e-15].sum()
    return Routes(plan, float(plan[plan > 0] @ costs[plan > 0]), float(unserved), prices)


def route_worst(costs: np.ndarray, demand: np.ndarray, room: np.ndarray | None) -> Routes:
    """Bottleneck transport: of the plans whose longest journey is shortest, the cheapest."""
    best = route(costs, demand, room)
    if best.unserved:
        return best
    radii = np.unique(costs[(costs >= costs.min(axis=1).max()) & (costs < longest(costs, best))])
    while len(radii):
        radius = radii[len(radii) // 2]
        trial = route(np.where(costs <= radius, costs, np.inf), demand, room)
        best = best if trial.unserved else trial
        radii = radii[radii > radius] if trial.unserved else radii[radii < longest(costs, best)]
    return best


def longest(costs: np.ndarray, routes: Routes) -> float:
    return float(costs[routes.plan > 0].max(initial=0))
