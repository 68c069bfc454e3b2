"""Coverage by sites that may stand anywhere, which is a choice among finitely many positions.

A site can slide until two of its places are on its circle, and lose none of them (Church, 1984). So
the places, and the points where their circles cross, are all the candidates that are needed.
"""

from dataclasses import replace

import numpy as np

from wtools._geography import EARTH_RADIUS_KM, angles
from wtools.sites._candidates import best_choice
from wtools.sites._objectives import is_outside, on_sphere, route, to_cap_centres
from wtools.sites._problem import Problem
from wtools.sites._request import MAX_PAIRS, Request, vectors_of
from wtools.sites._search import Effort

# Weighted means of three points: a grid on their triangle.
MIXES = np.array([(a, b, 12 - a - b) for a in range(13) for b in range(13 - a)]) / 12


def cover_anywhere(
    request: Request, room: np.ndarray | None, effort: Effort
) -> tuple[np.ndarray, np.ndarray, float | None]:
    """The sites as unit vectors, their plan, and a bound unless positions had to be left out."""
    assert request.objective.within is not None
    places, radius = vectors_of(request.served), request.objective.within / EARTH_RADIUS_KM
    distinct, most = np.unique(places, axis=0), MAX_PAIRS // len(places)
    spots = np.vstack([distinct, _crossings(distinct, radius, most, effort.rng)])[:most]
    levels, sizes = np.unique(
        np.ones(request.n_sites) if room is None else room, return_inverse=True
    )
    if room is not None:  # Several sites may then share one position.
        reached = request.demand @ ~is_outside(angles(places, spots), radius)
        copies = np.minimum(np.ceil(reached / levels[levels > 0][0]), len(room)).astype(int)
        copies[0] += max(len(room) - copies.sum(), 0) if request.share is None else 0
        spots = spots[np.arange(len(spots)).repeat(copies)[:most]]
    is_whole, spots = len(spots) < most, np.vstack([vectors_of(request.spots), spots])
    km = EARTH_RADIUS_KM * angles(places, spots)
    limits = None if room is None else levels[:, None].repeat(len(spots), axis=1)
    problem = Problem(request.objective.priced(km), request.demand, request.existing, sizes, limits)
    choice, bound = best_choice(
        request, problem, km, replace(effort, runs_on=effort.runs_on and is_whole)
    )
    sites, plan = spots[choice.sites], choice.routes.plan
    for _ in range(10):
        new = slice(len(request.existing), None)
        sites[new] = _nearer(request, places, plan[:, new], sites[new], radius)
        arcs = angles(places, sites)
        costs = is_outside(arcs, radius) + 1e-9 * arcs / (arcs.max() or 1)
        plan = route(costs, request.demand, None if room is None else room[: len(sites)]).plan
    return sites, plan, bound if is_whole else None


def _crossings(
    places: np.ndarray, radius: float, most: int, rng: np.random.Generator
) -> np.ndarray:
    """For at most so many pairs of places, one of the two points where their circles cross.

    One is enough. Round the edge of a region where discs overlap, some arc is followed by that of a
    later place, and their corner lies on the same side of the pair each time.
    """
    apart = angles(places, places)
    pairs = np.flatnonzero(np.triu(~is_outside(apart, 2 * radius), 1))
    if len(pairs) > most:
        pairs = rng.choice(pairs, most, replace=False)
    (a, b), half = places[list(np.divmod(pairs, len(places))),], apart.ravel()[pairs, None] / 2
    # The right triangle of a place, the midpoint and the crossing has the hypotenuse `radius`.
    along = np.sqrt((np.sin(radius) ** 2 - np.sin(half) ** 2).clip(0))
    return on_sphere(np.cos(radius) * on_sphere(a + b) + along * on_sphere(np.cross(a, b - a)))


def _nearer(
    request: Request, places: np.ndarray, plan: np.ndarray, sites: np.ndarray, radius: float
) -> np.ndarray:
    """Move each site towards the median of its cases, as far as keeps all that it covers."""
    covered = plan * ~is_outside(angles(places, sites), radius)
    centres = to_cap_centres(places, covered, sites)
    medians = request.objective.move(places, plan, sites)
    # A margin of 100 m, where there is room for it, lets coordinates be rounded to three decimals.
    moved, safe = sites.copy(), max(radius - 0.1 / EARTH_RADIUS_KM, 0.9 * radius)
    for site, corners in enumerate(zip(centres, medians, sites, strict=True)):
        own, trials = plan[:, site] > 0, on_sphere(MIXES @ corners)
        arcs = angles(places[own], trials)
        farthest = arcs[covered[own, site] > 0].max(axis=0, initial=0)
        is_safe = farthest <= max(safe, farthest.min())
        moved[site] = trials[np.where(is_safe, plan[own, site] @ arcs, np.inf).argmin()]
    return moved
