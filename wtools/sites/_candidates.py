"""Choosing among candidates: from a request to a problem, and from its answer to a plan."""

from dataclasses import replace

import numpy as np

from wtools._messages import some, warn
from wtools.sites._objectives import ROUNDING
from wtools.sites._plan import SitePlan, described
from wtools.sites._problem import Choice, Problem
from wtools.sites._request import Request, km_between
from wtools.sites._search import Effort, search, shortest_among_ties, shortest_at_no_cost

FEW_OUTSIDE = 0.01  # With less of the cases left to cover, ties abound, and swaps miss the best.
NO_ROUTE = (
    "empty, infinite, a router's code for no route, or else far above the other costs (if that "
    'one is real, give missing=[], or --missing "")'
)


def choose_among(request: Request, effort: Effort) -> SitePlan:
    km = km_between(request.served, request.spots)
    own = None if request.costs is None else request.costs[request.places["cases"].to_numpy() > 0]
    problem = _problem_of(request, km if own is None else own)
    # Equal costs are told apart by distance, and a route of unknown length is the longest.
    lengths = np.nan_to_num(km, nan=np.nanmax(km, initial=0))
    if own is not None and request.objective.within is not None:
        last_resort = 10 * (own.max(where=own < np.inf, initial=0) + 1)
        lengths = np.where(own < np.inf, own, last_resort + lengths)
    choice, bound = best_choice(request, problem, lengths, effort)
    sites = request.spots.iloc[choice.sites][["lat", "lon", "candidate", "called"]]
    sites = sites.rename(columns={"called": "name"})
    sites["candidate"] = sites["candidate"].astype("Int64" if sites["candidate"].hasnans else int)
    costs = None if request.costs is None else request.costs[:, choice.sites]
    plan = described(request, sites, choice.routes.plan, costs, bound)
    if costs is not None and len(cut_off := plan.journeys[np.isinf(plan.journeys["cost"])]):
        warn(
            f"{cut_off['cases'].sum():,.6g} cases, in {some(cut_off['place'].unique(), 5)}, have "
            "no route to their site. They count as outside, and their journeys' cost is infinite."
        )
    return plan


def best_choice(
    request: Request, problem: Problem, lengths: np.ndarray, effort: Effort
) -> tuple[Choice, float]:
    """The sites, new ones of one size in order, and the bound. Ties go to the shorter `lengths`."""
    objective = request.objective
    if request.share is not None:
        problem = replace(problem, goal=1 - request.share - problem.offset + ROUNDING)
    choice, bound = search(problem, objective, effort)
    if choice.routes.unserved:
        raise ValueError(_why_unserved(request, problem, choice))
    if problem.goal is not None:
        if choice.value > problem.goal:
            raise ValueError(_why_short(request, problem, choice, lengths))
        problem = replace(problem.with_sites(len(choice.sites)), goal=None)
    if objective.within is not None and choice.value < FEW_OUTSIDE:
        choice = shortest_at_no_cost(problem, choice, lengths, effort)
    if not objective.is_total:
        problem = problem.within(problem.worst(choice))
    if request.costs is not None or objective.within is not None:
        problem, choice = shortest_among_ties(problem, choice, lengths, effort)
    chosen = choice.sites.copy()
    if problem.is_one_size:
        chosen[len(problem.fixed) :].sort()
    return problem.choice(chosen), bound


def _problem_of(request: Request, journeys: np.ndarray) -> Problem:
    costs = request.objective.priced(journeys)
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
    problem = Problem(costs, request.demand, fixed, sizes, None if (room == 1).all() else room)
    return problem.less_unavoidable() if request.objective.is_total else problem


def _why_unserved(request: Request, problem: Problem, choice: Choice) -> str:
    left = request.served["name"][choice.routes.plan.sum(axis=1) < request.demand * (1 - 1e-9)]
    limits = "" if problem.room is None else " within the sites' shares or max_load"
    verdict = "there is" if choice.value == np.inf else "time_limit= ran out with"
    return (
        f"{verdict} no choice of {request.n_sites} sites that reaches every place{limits}: the "
        f"best found leaves {choice.routes.unserved * request.n_cases:,.6g} cases unserved, in "
        f"{some(left, 5)}; ask for more sites, or add routes where the cost is {NO_ROUTE}"
    )


def _why_short(request: Request, problem: Problem, choice: Choice, lengths: np.ndarray) -> str:
    most = np.floor(1000 * (1 - problem.offset - choice.value + ROUNDING)) / 1000
    is_far = request.objective.priced(lengths.min(axis=1)) > 0
    causes = [f"max_load turns away {choice.value:.1%}"] if choice.value > ROUNDING else []
    if is_far.any():
        causes.append(f"none is that near to {some(request.served['name'][is_far], 5)}")
    lower = f", or ask for a share of at most {most:g}" if most else ""
    return (
        f"even with every candidate open, only {most:.1%} of the cases are within "
        f"{request.objective.within:g}, as {', and '.join(causes)}; add candidates or widen the "
        f"radius{lower}"
    )
