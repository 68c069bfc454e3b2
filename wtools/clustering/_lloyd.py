"""Lloyd's (1982) algorithm, and its starts. A `Space` gives it a distance and a centre rule.

Nothing here knows of measures. `VectorSpace`, which is ordinary k-means, is the simplest space.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import cdist, squareform

from wtools._messages import progress_bar

MAX_WARD = 2000


@dataclass(frozen=True)
class Run:
    """Centres, each item's nearest one, and the objective now and after each earlier step."""

    centres: list
    labels: np.ndarray
    objective: float
    earlier: tuple[float, ...] = ()

    def __lt__(self, other: "Run") -> bool:
        return self.objective < other.objective


class Space(ABC):
    """Items, a distance (`costs`) and a centre rule (`update`). Each has its own type of centre.

    Override `shortlist` and `seeding_costs` only to save time, where each distance is slow.
    """

    @abstractmethod
    def __len__(self) -> int:
        """The number of items."""

    @abstractmethod
    def seed(self, index: int) -> Any:
        """A centre equal to one of the items."""

    @abstractmethod
    def costs(self, centres: list) -> np.ndarray:
        """Squared distances from every item to every centre, of shape (n, k)."""

    @abstractmethod
    def update(self, centres: list, labels: np.ndarray) -> list:
        """New centres that do not raise the objective. An empty cluster keeps its centre."""

    def shortlist(self, centres: list) -> np.ndarray:
        """Like `costs`, but only each row's least entry need be exact."""
        return self.costs(centres)

    def seeding_costs(self, indices: Iterable[int]) -> np.ndarray:
        """Squared distances to the given items, which k-means++ samples by; may be approximate."""
        return self.costs([self.seed(index) for index in indices])

    def assign(self, centres: list) -> Run:
        """Assign each item to its nearest centre. An empty cluster takes the costliest item."""
        centres, n_refills = list(centres), 0
        while True:
            costs = self.shortlist(centres)
            labels, least = costs.argmin(axis=1), costs.min(axis=1)
            sizes = np.bincount(labels, minlength=len(centres))
            if sizes.all() or not least.any() or n_refills == len(centres) - 1:
                return Run(centres, labels, float(least.sum()))
            centres[sizes.argmin()] = self.seed(int(least.argmax()))
            n_refills += 1


@dataclass(frozen=True)
class Lloyd:
    """Alternate updates and assignments until the objective falls by less than `tol` of itself."""

    max_iter: int
    tol: float
    hartigan: bool = False
    progress: bool = False

    def run(self, space: Space, centres: list) -> Run:
        def step(run: Run, labels: np.ndarray) -> Run:
            following = space.assign(space.update(run.centres, labels))
            return min(run, replace(following, earlier=(*run.earlier, run.objective)))

        run = space.assign(centres)
        for _ in progress_bar(range(self.max_iter), "k-means steps", self.progress):
            enough = (1 - self.tol) * run.objective
            following = step(run, run.labels)
            if self.hartigan and following.objective >= enough:
                moved = step(run, _single_moves(space.costs(run.centres), run.labels))
                following = min(following, moved)
            run = following
            if run.objective >= enough:
                break
        return run


def _single_moves(costs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Hartigan's (1975) rule: move an item if that lowers the objective once both means update.

    An item pulls its own cluster's mean towards itself, so in a small cluster Lloyd's algorithm
    can miss such a move. Each cluster takes part in one move at most, so that the gains add up.
    """
    rows, sizes = np.arange(len(labels)), np.bincount(labels, minlength=costs.shape[1])
    pulls = np.divide(sizes, sizes - 1, out=np.zeros(len(sizes)), where=sizes > 1)
    leaving = costs[rows, labels] * pulls[labels]
    gains = leaving[:, None] - costs * sizes / (sizes + 1)
    gains[rows, labels] = 0
    moved = labels.copy()
    while gains.max() > 0:
        index, target = np.unravel_index(gains.argmax(), gains.shape)
        touched = [labels[index], target]
        gains[np.isin(labels, touched)] = gains[:, touched] = 0
        moved[index] = target
    return moved


def plus_plus(
    space: Space,
    k: int,
    rng: np.random.Generator,
    weights: np.ndarray | None = None,
    closest: np.ndarray | None = None,
) -> list[int]:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007): the indices of `k` initial centres.

    Each step samples a few items by squared distance, and keeps the one that helps most.
    `closest` holds each item's cost to the nearest of some centres that are there already.
    """
    n, chosen = len(space), []
    if closest is None:
        chosen = [int(rng.integers(n) if weights is None else rng.choice(n, p=weights))]
        closest = space.seeding_costs(chosen)[:, 0]
    weights = np.ones(n) if weights is None else weights
    while len(chosen) < k:
        odds = weights * closest
        drawn = rng.choice(n, 2 + int(np.log(k)), p=odds / odds.sum() if odds.any() else None)
        outcomes = np.minimum(closest[:, None], space.seeding_costs(drawn))
        best = (weights @ outcomes).argmin()
        chosen.append(int(drawn[best]))
        closest = outcomes[:, best]
    return chosen


def ward(space: Space, k: int) -> list:
    """The centres of Ward's (1963) hierarchical clusters, of `MAX_WARD` items at most.

    With many small clusters, k-means++ tends to miss one, which merging from below avoids.
    """
    n = len(space)
    sample = np.linspace(0, n - 1, min(n, max(MAX_WARD, k)), dtype=int)
    costs = np.array([space.seeding_costs([index])[sample, 0] for index in sample])
    groups = np.zeros(len(sample), int)
    if k > 1:
        tree = linkage(squareform(np.sqrt(costs + costs.T), checks=False), "ward")
        groups = cut_tree(tree, k)[:, 0]
    within = np.where(groups[:, None] == groups, costs, 0).sum(axis=1)
    medoids = [np.where(groups == group, within, np.inf).argmin() for group in range(k)]
    centres = [space.seed(index) for index in sample[medoids]]
    labels = space.shortlist(centres).argmin(axis=1)
    labels[sample] = groups
    return space.update(centres, labels)


class VectorSpace(Space):
    """Ordinary k-means on `rows`, one for each item."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = rows
        is_dense = isinstance(rows, np.ndarray)
        self.norms = np.einsum("ij,ij->i", rows, rows) if is_dense else (rows * rows).sum(axis=1)

    def __len__(self) -> int:
        return len(self.norms)

    def seed(self, index: int) -> np.ndarray:
        return _dense(self.rows[[index]])[0]

    def costs(self, centres: list) -> np.ndarray:
        stacked = np.array(centres)
        products = (stacked @ self.rows.T).T  # BLAS is faster with the few centres on the left.
        norms = np.square(stacked).sum(axis=1)
        gaps = squared_gaps(self.norms, products, norms)
        if isinstance(self.rows, np.ndarray):
            # A gap that is small beside the norms has lost its digits, and is found directly.
            for j in np.flatnonzero(gaps.min(axis=0) < 1e-7 * norms):
                near = np.flatnonzero(gaps[:, j] < 1e-7 * norms[j])
                direct = cdist(self.rows[near], stacked[[j]], "sqeuclidean")[:, 0]
                gaps[near, j] = np.where(direct > 1e-26 * norms[j], direct, 0)
        return gaps

    def update(self, centres: list, labels: np.ndarray) -> list:
        means = _dense(sharing(labels, len(centres)) @ self.rows)
        sizes = np.bincount(labels, minlength=len(centres))
        return [means[j] if sizes[j] else centre for j, centre in enumerate(centres)]


def squared_gaps(norms: np.ndarray, products: np.ndarray, centre_norms: np.ndarray) -> np.ndarray:
    """|x|² - 2 x.c + |c|², with what is only rounding error set to zero."""
    # One row for each centre, because NumPy is faster when the long axis is last.
    scale = centre_norms.reshape(-1, 1) + norms
    gaps = scale - 2 * products.T
    gaps[gaps <= 1e-13 * scale] = 0
    return gaps.T


def sharing(labels: np.ndarray, k: int) -> sparse.csc_array:
    """The matrix that takes the mean row of each cluster."""
    n, sizes = len(labels), np.bincount(labels, minlength=k)
    return sparse.csc_array((1 / sizes[labels], labels, np.arange(n + 1)), (k, n))


def _dense(rows: np.ndarray | sparse.sparray) -> np.ndarray:
    return rows if isinstance(rows, np.ndarray) else rows.toarray()


def split_and_merge(space: VectorSpace, run: Run, lloyd: Lloyd) -> Run:
    """Merge the two nearest clusters and split another, for as long as the objective falls.

    Lloyd's algorithm does not move a centre from a group that has two to a distant one with none.
    """
    while len(run.centres) > 2 and np.bincount(run.labels, minlength=len(run.centres)).all():
        sizes, centres = np.bincount(run.labels), np.array(space.update(run.centres, run.labels))
        merging = cdist(centres, centres, "sqeuclidean") / (1 / sizes[:, None] + 1 / sizes)
        np.fill_diagonal(merging, np.inf)
        pair = list(np.unravel_index(merging.argmin(), merging.shape))
        halves = {
            j: _halves(space.rows[run.labels == j]) for j in range(len(sizes)) if j not in pair
        }
        split = max(halves, key=lambda j: halves[j][0])
        centres[pair[0]] = np.average(centres[pair], axis=0, weights=sizes[pair])
        centres[[pair[1], split]] = halves[split][1]
        trial = lloyd.run(space, list(centres))
        if trial.objective >= (1 - 1e-4) * run.objective:
            break
        run = trial
    return run


def _halves(rows: np.ndarray) -> tuple[float, np.ndarray]:
    """The gain from a split across the first principal axis, and the means of the two parts."""
    offsets = rows - rows.mean(axis=0)
    side = offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -1] > 0
    if side.all() or not side.any():
        return 0.0, rows[[0, 0]]
    means = np.array([rows[side].mean(axis=0), rows[~side].mean(axis=0)])
    return len(rows) * side.var() * np.square(means[0] - means[1]).sum(), means
