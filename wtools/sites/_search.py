"""The search among candidates: swaps for a good choice, and bounds to say how good it is."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np

from wtools._messages import tqdm
from wtools.sites._bounds import MAX_FLOWS, relax, solve
from wtools.sites._objectives import ROUNDING, Objective, gap_between
from wtools.sites._problem import CLOSED, Choice, Problem

FEW_FLOWS = 1000  # So small a program is solved sooner than it is bounded.
GOOD_ENOUGH = 0.02  # The gap below which a search need not run on.
LONGER = (2, 4, 8)  # Each further round's time and restarts, as multiples of the first's.

Found = tuple[Choice, float]  # With a lower bound on the optimum.


@dataclass(frozen=True)
class Effort:
    """How hard to search."""

    n_init: int
    seconds: float
    rng: np.random.Generator
    progress: bool | None
    runs_on: bool  # Past `seconds`, while the gap is wide.
    tick: Callable[[], object] = lambda: None  # It moves the bar on.

    def times(self, factor: int) -> "Effort":
        return replace(self, n_init=self.n_init * factor, seconds=self.seconds * factor)


def search(problem: Problem, objective: Objective, effort: Effort) -> Found:
    """The best choice found, and a bound on the figure that the plan reports.

    Given a goal, the choice is of the fewest sites that meet it, and the bound is on their number.
    """
    if problem.room is not None:
        import_module("ot")  # It takes seconds, which must not count against the time limit.
    start = time.monotonic()
    if problem.goal is not None:
        improve, found = _fewest, _all_open(problem)
    else:
        improve = _least_total if objective.is_total else _least_worst
        found = _feasible(problem, start + effort.seconds / 3), 0.0
    if found[0].routes.unserved or (problem.goal is not None and found[0].value > problem.goal):
        return found

    def figures(choice: Choice, bound: float) -> tuple[float, float]:
        if problem.goal is not None:
            return len(choice.sites), bound
        cost = choice.value if objective.is_total else problem.worst(choice)
        return objective.figure(cost + problem.offset), objective.figure(bound + problem.offset)

    found = improve(problem, *found, effort, start)
    if not effort.runs_on or gap_between(*figures(*found)) < GOOD_ENOUGH:
        return found[0], figures(*found)[1]
    words = "{desc}: {bar} {n:.0f} of at most {total:.0f} s"
    most = effort.seconds * (1 + sum(LONGER))
    with tqdm(total=most, bar_format=words, leave=False, disable=effort.progress is False) as bar:
        effort = replace(
            effort, tick=lambda: bar.update(min(time.monotonic() - start, most) - bar.n)
        )
        for factor in LONGER:
            if (gap := gap_between(*figures(*found))) >= GOOD_ENOUGH:
                bar.set_description_str(f"The gap is {gap:.1%}, so the search runs on")
                found = improve(problem, *found, effort.times(factor), time.monotonic())
    return found[0], figures(*found)[1]


def _least_total(
    problem: Problem, best: Choice, bound: float, effort: Effort, start: float
) -> Found:
    """The p-median problem: a bound, then restarts, and `milp` for any gap that is left."""
    seconds, end = effort.seconds, start + effort.seconds
    every, few = np.isfinite(problem.costs), FEW_FLOWS * (5 if problem.must_cost_nothing else 1)
    best, bound = _exactly(problem, every, (best, bound), start + seconds / 3, few)
    if problem.is_settled(best.value, bound):
        return best, bound
    relaxation, sites = relax(problem, best, start + seconds * 2 / 3)
    bound = max(bound, relaxation.bound)
    for _ in range(1 + effort.n_init):
        if problem.is_settled(best.value, bound) or time.monotonic() > end - seconds / 4:
            break
        best = min(best, _swap_search(problem, sites, end))
        sites = _shaken(problem, best, effort.rng)
        effort.tick()
    return _exactly(problem, relaxation.routes_within(best.value), (best, bound), end, MAX_FLOWS)


def _exactly(problem: Problem, routes: np.ndarray, found: Found, end: float, most: int) -> Found:
    """Try `milp` on the `routes` that a better choice could use."""
    (best, bound), seconds = found, end - time.monotonic()
    if not problem.is_settled(best.value, bound):
        if problem.must_cost_nothing:  # Then any feasible choice will do, which is quicker to tell.
            sites, proved = solve(problem.within(0), problem.costs == 0, seconds, 0, most)
            bound = max(bound, 2 * ROUNDING) if proved == np.inf else bound
        else:
            routes[:, best.sites] |= best.routes.plan > 0
            sites, proved = solve(problem, routes, seconds, best.value, most)
        if sites is not None:
            best, bound = min(best, problem.choice(sites)), max(bound, proved)
    return best, best.value if bound >= best.value * (1 - 2 * CLOSED) else bound


def _towards_goal(problem: Problem, sites: np.ndarray, effort: Effort, end: float) -> Found:
    """One step of a bisection, in a third of the time that is left."""
    now = time.monotonic()
    first = _swap_search(problem, sites, max(now + (end - now) / 9, now + effort.seconds / 50))
    effort.tick()
    return _least_total(problem, first, 0, replace(effort, seconds=(end - now) / 3), now)


def _fewest(problem: Problem, best: Choice, bound: float, effort: Effort, start: float) -> Found:
    """Double the number of sites until they meet the goal, and bisect. Then lower their cost."""
    assert problem.goal is not None
    end, low = start + effort.seconds, int(bound)
    while low < len(best.sites):
        n_sites = min(2 * low, (low + len(best.sites)) // 2)
        fewer = problem.with_sites(n_sites)
        trial, proved = _towards_goal(fewer, fewer.greedy(), effort, end)
        if trial.value <= problem.goal:
            best = trial
        else:
            low = n_sites + 1
            bound = low if proved > problem.goal else bound
    problem, now = replace(problem.with_sites(len(best.sites)), goal=None), time.monotonic()
    rest = replace(effort, seconds=max(end - now, effort.seconds / 4))
    return _least_total(problem, best, 0, rest, now)[0], bound


def _all_open(problem: Problem) -> Found:
    """Every candidate, and the fewest sites that could hold the cases."""
    n_fixed, n_candidates = len(problem.fixed), problem.costs.shape[1]
    room = np.ones(n_candidates) if problem.room is None else problem.room[0]
    others = np.setdiff1d(np.arange(n_candidates), problem.fixed)
    sites = np.append(problem.fixed, others[np.argsort(-room[others])])
    n_needed = room[sites].cumsum().searchsorted(1 - ROUNDING) + 1
    return problem.with_sites(n_candidates).choice(sites), max(n_fixed, int(n_needed))


def _least_worst(
    problem: Problem, best: Choice, bound: float, effort: Effort, start: float
) -> Found:
    """The p-centre problem: bisect on the radius within which every place can be served.

    Within the radius that is found, swaps then lower the mean cost.
    """
    end, extra = start + effort.seconds, effort.seconds / 4
    every, radius = np.unique(problem.costs), problem.worst(best)
    bound = max(bound, problem.costs.min(axis=1).max())
    radii = every[(every >= bound) & (every < radius)]
    while len(radii):
        tried = radii[len(radii) // 2]
        covering = replace(problem, costs=1.0 * (problem.costs > tried), goal=ROUNDING)
        if problem.room is None:  # A village must be reached as much as a city.
            covering = replace(
                covering, demand=np.full(len(problem.demand), 1 / len(problem.demand))
            )
        trial, proved = _towards_goal(covering, best.sites, effort, end)
        if proved > ROUNDING:
            bound = every[every > tried][0]
        if (reached := problem.worst(trial)) > tried or trial.value > ROUNDING:
            radii = radii[radii > tried]
        else:
            best, radius = problem.choice(trial.sites), reached
            radii = radii[radii < radius]
    return _swap_search(problem.within(radius), best.sites, time.monotonic() + extra), bound


def shortest_at_no_cost(
    problem: Problem, choice: Choice, lengths: np.ndarray, effort: Effort
) -> Choice:
    """The p-median problem for `lengths`, on routes that cost no place more than it pays now."""
    paid = problem.costs[:, choice.sites].max(axis=1, where=choice.routes.plan > 0, initial=0)
    kept = replace(problem, costs=np.where(problem.costs <= paid[:, None], lengths, np.inf))
    now, brief = time.monotonic(), replace(effort, seconds=effort.seconds / 2)
    first = _swap_search(kept, choice.sites, now + brief.seconds / 4)
    found = problem.choice(_least_total(kept, first, 0, brief, now)[0].sites)
    return found if found.value <= choice.value + ROUNDING else choice  # A split place may lose.


def shortest_among_ties(
    problem: Problem, choice: Choice, lengths: np.ndarray, effort: Effort
) -> tuple[Problem, Choice]:
    """Add a trace of each route's length to its cost, enough only to break ties, and swap."""
    if not (mean := np.vdot(choice.routes.plan, lengths[:, choice.sites])):
        return problem, choice
    is_priced = np.isfinite(problem.costs) & (problem.costs > 0)
    size = choice.routes.cost or problem.costs.min(where=is_priced, initial=1)
    nudged = replace(problem, costs=problem.costs + 1e-9 * size * lengths / mean)
    return nudged, _swap_search(nudged, choice.sites, time.monotonic() + effort.seconds / 4)


def _swap_search(problem: Problem, sites: np.ndarray, deadline: float) -> Choice:
    """Swap one site at a time, while the cost falls (Teitz and Bart, 1968)."""
    best = problem.choice(sites)
    while not problem.is_settled(best.value) and time.monotonic() < deadline:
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
        sites, proved = solve(problem, np.isfinite(problem.costs), seconds)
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
