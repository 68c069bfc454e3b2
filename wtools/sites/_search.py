"""Choosing among candidates: a swap search, a Lagrangian bound, and `milp` to close the gap."""

from dataclasses import replace
from time import monotonic

import numpy as np

from wtools.sites._candidates import Choice, Problem
from wtools.sites._routing import ROUNDING, longest, route_worst

CLOSED = 1e-7  # A relative optimality gap below this counts as 0.


def least_total(
    problem: Problem, n_init: int, rng: np.random.Generator, seconds: float
) -> tuple[Choice, float]:
    """The p-median problem: the best choice found, and a lower bound on the optimum."""
    start = monotonic()
    best = _feasible(problem, start + seconds / 3)
    if best.routes.unserved:
        return best, 0.0
    best, bound, pairs = _relax(problem, best, start + seconds / 2)
    for _ in range(n_init):
        if bound >= best.value * (1 - CLOSED) or monotonic() > start + 2 * seconds / 3:
            break
        best = min(best, swap_search(problem, _shaken(problem, best, rng), start + seconds))
    if bound < best.value * (1 - CLOSED):
        pairs[:, best.sites] |= best.routes.plan > 0
        sites, proved = problem.solve(pairs, start + seconds - monotonic(), best.value)
        if sites is not None:
            best, bound = min(best, problem.choice(sites)), max(bound, proved)
    return best, best.value if bound >= best.value * (1 - 2 * CLOSED) else bound


def least_worst(problem: Problem, seconds: float) -> tuple[Choice, float]:
    """The p-centre problem: bisect on the radius within which every place can be served.

    Within the radius that is found, swaps then lower the mean cost.
    """

    def worst(choice: Choice) -> float:
        costs = problem.costs[:, choice.sites]
        return longest(costs, route_worst(costs, problem.demand, problem.room_of(choice.sites)))

    end = monotonic() + seconds
    best = _feasible(problem, end - 2 * seconds / 3)
    if best.routes.unserved:
        return best, 0.0
    every, radius = np.unique(problem.costs), worst(best)
    bound = problem.costs.min(axis=1).max()
    radii = every[(every >= bound) & (every < radius)]
    while len(radii):
        tried = radii[len(radii) // 2]
        nearer = problem.within(tried)
        trial = swap_search(nearer, best.sites, end + seconds / 4)
        if trial.routes.unserved:
            sites, proved = nearer.solve(np.isfinite(nearer.costs), (end - monotonic()) / 3)
            trial = trial if sites is None else nearer.choice(sites)
            bound = every[every > tried][0] if proved == np.inf else bound
        if not trial.routes.unserved:
            best, radius = trial, worst(trial)
        radii = radii[radii > tried] if trial.routes.unserved else radii[radii < radius]
    return swap_search(problem.within(radius), best.sites, monotonic() + seconds / 4), bound


def nearest_among_ties(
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
    return nudged, swap_search(nudged, choice.sites, monotonic() + seconds)


def swap_search(problem: Problem, sites: np.ndarray, deadline: float) -> Choice:
    """Swap one site at a time, while the cost falls (Teitz and Bart, 1968)."""
    best = problem.choice(sites)
    while monotonic() < deadline:
        trials = map(problem.choice, problem.neighbours(best))
        better = next((each for each in trials if each.value < best.value * (1 - ROUNDING)), None)
        if better is None:
            break
        best = better
    return best


def _feasible(problem: Problem, deadline: float) -> Choice:
    """A first choice. Its value is infinite if `milp` proves that none serves every case."""
    best = swap_search(problem, problem.greedy(), deadline)
    if best.routes.unserved:
        sites, proved = problem.solve(np.isfinite(problem.costs), max(deadline - monotonic(), 1))
        if sites is not None:
            return swap_search(problem, sites, deadline)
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
            best = min(best, swap_search(problem, sites, deadline))
        if is_solved or monotonic() > deadline:
            break
        fees = fees + pace * (best.value - value) / (demand @ shortfall**2) * shortfall

    pairs = np.isfinite(problem.costs)
    sites, losses, _ = _best_response(problem, top_fees)
    if not problem.sizes.any() and len(sites) > len(problem.fixed):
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
    else:  # A continuous knapsack: a site fills with the places of lowest reduced cost.
        order = margins.T.argsort(axis=1)
        ranked, amounts = np.take_along_axis(margins.T, order, axis=1), demand[order]
        ahead, amounts = amounts.cumsum(axis=1) - amounts, amounts * (ranked < 0)
        losses = np.array(
            [
                ((room[:, None] - ahead).clip(0, amounts) * ranked).sum(axis=1)
                for room in problem.room
            ]
        )
    if problem.sizes.any():
        sites = problem.cheapest(losses[problem.sizes])
    else:
        ranks = np.where(
            np.isin(np.arange(losses.size), problem.fixed), np.inf, losses[0]
        ).argsort()
        sites = np.append(problem.fixed, ranks[: len(problem.sizes) - len(problem.fixed)])
    if (room := problem.room_of(sites)) is None:
        return sites, losses, demand * (margins[:, sites] < 0).sum(axis=1)
    taken = (room[:, None] - ahead[sites]).clip(0, amounts[sites])
    return sites, losses, np.bincount(order[sites].ravel(), taken.ravel(), len(demand))
