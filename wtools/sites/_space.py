"""Sites anywhere on the sphere: alternating location and allocation (Cooper, 1964)."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np
from scipy.optimize import nnls
from sklearn.cluster import KMeans

from wtools._geography import angles
from wtools._messages import tqdm
from wtools.clustering import Run, Space, lloyd, plus_plus
from wtools.sites._routing import POWERS, longest, route, route_worst

SKETCH_PLACES = 20  # For each site. With many more places, restarts run on merged ones.


@dataclass(frozen=True)
class SiteSpace(Space):
    """The items are places and the centres are sites, as unit vectors. The labels are a plan."""

    places: np.ndarray
    demand: np.ndarray
    fixed: np.ndarray
    room: np.ndarray | None
    objective: str

    def __len__(self) -> int:
        return len(self.places)

    def seed(self, index: int) -> np.ndarray:
        return self.places[index]

    def costs(self, centres: list) -> np.ndarray:
        return angles(self.places, np.array(centres)) ** POWERS[self.objective]

    def assign(self, centres: list, history: Iterable[float] = ()) -> Run:
        costs, is_worst = self.costs(centres), self.objective == "worst"
        routes = (route_worst if is_worst else route)(costs, self.demand, self.room)
        value = longest(costs, routes) if is_worst else routes.cost
        return Run(centres, routes.plan, [*history, value])

    def update(self, centres: list, labels: np.ndarray) -> list:
        sites, plan = np.array(centres)[len(self.fixed) :], labels[:, len(self.fixed) :]
        if self.objective == "worst":
            moved = [
                _enclosing(self.places[flow > 0], site)
                for site, flow in zip(sites, plan.T, strict=True)
            ]
            return [*self.fixed, *moved]
        for _ in range(1 if self.objective == "rms" else 10):
            sites = self._step(sites, plan)
        return [*self.fixed, *sites]

    def _step(self, sites: np.ndarray, plan: np.ndarray) -> np.ndarray:
        """One step towards each site's Fréchet mean or median, taken in its tangent plane.

        For the median, each journey is weighted by the inverse of its length (Weiszfeld, 1937),
        and cases at the site itself shorten the step (Vardi and Zhang, 2000).
        """
        arcs, anchor = angles(self.places, sites), np.zeros(len(sites))
        if self.objective == "mean":
            anchor = (plan * (arcs < 1e-12)).sum(axis=0)
            plan = plan / np.where(arcs < 1e-12, np.inf, arcs)
        pulls = (plan / np.maximum(np.sinc(arcs / np.pi), 1e-9)).T @ self.places
        pulls -= sites * (pulls * sites).sum(axis=1, keepdims=True)
        freed = (1 - anchor / np.maximum(np.linalg.norm(pulls, axis=1), 1e-300)).clip(0)
        steps = pulls * (freed / np.maximum(plan.sum(axis=0), 1e-300))[:, None]
        lengths = np.linalg.norm(steps, axis=1, keepdims=True)
        return _unit(np.cos(lengths) * sites + np.sinc(lengths / np.pi) * steps)

    def settle(self, sites: Iterable[np.ndarray]) -> Run:
        return lloyd(self, list(sites), max_iter=300, tol=1e-9)

    def sketch(self, rng: np.random.Generator) -> "SiteSpace":
        """The space with nearby places merged, since solving for a plan is slow with many."""
        size = max(SKETCH_PLACES * len(() if self.room is None else self.room), 400)
        is_slow = self.room is not None and self.objective != "worst"
        if not is_slow or len(np.unique(self.places, axis=0)) < 2 * size:
            return self
        merging = KMeans(size, n_init=1, max_iter=5, random_state=rng.integers(2**31))
        groups = merging.fit_predict(self.places, sample_weight=self.demand)
        demand = np.bincount(groups, self.demand, size)
        return replace(
            self, places=_unit(merging.cluster_centers_[demand > 0]), demand=demand[demand > 0]
        )


def best_sites(
    space: SiteSpace, n_sites: int, n_init: int, rng: np.random.Generator, progress: bool
) -> Run:
    """The best of `n_init` runs from random starts."""
    n_fixed, by_objective = len(space.fixed), attrgetter("objective")
    if n_sites == n_fixed:
        return space.assign(list(space.fixed))
    rough = space.sketch(rng)
    restarts = tqdm(range(n_init), "Restarts", disable=not progress)
    runs = [rough.settle(_start(rough, n_sites, run % 2 == 0, rng)) for run in restarts]
    runs.sort(key=by_objective)
    if space.room is not None and len(set(space.room[n_fixed:])) > 1:
        # Local steps cannot exchange a large site and a small one, so exchanges are tried too.
        for _ in range(8 * n_init):
            pair = rng.choice(range(n_fixed, n_sites), 2, replace=False)
            sites = np.array(runs[0].centres)
            sites[pair] = sites[pair[::-1]]
            runs[0] = min(runs[0], rough.settle(sites), key=by_objective)
    if rough is space:
        return runs[0]
    return min((space.settle(run.centres) for run in runs[: 1 + n_init // 16]), key=by_objective)


def _start(space: SiteSpace, n_sites: int, spread_out: bool, rng: np.random.Generator) -> list:
    """Initial sites: by k-means++, or in proportion to the cases, which suits fixed capacities."""
    n_new = n_sites - len(space.fixed)
    if spread_out or space.room is None:
        closest = space.costs(list(space.fixed)).min(axis=1) if len(space.fixed) else None
        weights = None if space.objective == "worst" else space.demand
        chosen = rng.permutation(plus_plus(space, n_new, rng, weights, closest))
    else:
        chosen = rng.choice(len(space), n_new, p=space.demand)
    return [*space.fixed, *space.places[chosen]]


def _enclosing(points: np.ndarray, site: np.ndarray) -> np.ndarray:
    """The centre of the smallest spherical cap round `points`: their hull's least-norm point."""
    if not len(points):
        return site
    nearest = nnls(np.vstack([points.T, np.ones(len(points))]), [0, 0, 0, 1])[0] @ points
    return _unit(nearest) if np.linalg.norm(nearest) > 1e-9 else site


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
