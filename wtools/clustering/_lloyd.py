"""Lloyd's (1982) algorithm. A `Space` gives it distances and centres, for measures or sites."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform

from wtools._messages import tqdm
from wtools.transport import Measure

if TYPE_CHECKING:
    from wtools.clustering._flat_spaces import VectorSpace

MAX_WARD = 2000


class Space(ABC):
    """Items, a distance and a rule for updating centres. Each space has its own type of centre."""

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

    def assign(self, centres: list, history: Iterable[float] = ()) -> "Run":
        """Assign each item to its nearest centre. An empty cluster takes the costliest item."""
        centres, refilled = list(centres), {}
        for attempts_left in reversed(range(len(centres))):
            costs = self.shortlist(centres)
            labels, least = costs.argmin(axis=1), costs.min(axis=1)
            sizes = np.bincount(labels, minlength=len(centres))
            if sizes.all() or not least.any() or not attempts_left:
                break
            empty, worst = int(sizes.argmin()), int(least.argmax())
            centres[empty], refilled[empty] = self.seed(worst), worst
        return Run(centres, labels, [*history, float(least.sum())], refilled)


class MeasureSpace(Space):
    """A space whose items are measures, and whose centres represent measures."""

    measures: list[Measure]
    approximates = False  # If so, `measure` changes the centre, and items are assigned again.

    def __len__(self) -> int:
        return len(self.measures)

    @abstractmethod
    def centre(self, measure: Measure) -> Any:
        """The centre that represents `measure`."""

    @abstractmethod
    def measure(self, centre: Any) -> Measure:
        """The measure to report for a centre."""

    def start(self, measure: Measure) -> Any:
        """Like `centre`, for an initial centre that will be updated."""
        return self.centre(measure)

    def seed(self, index: int) -> Any:
        return self.start(self.measures[index])

    def sketch(self) -> "VectorSpace | None":
        """A low-dimensional approximation of the items, if restarts would be slow without it."""
        return None


@dataclass(frozen=True)
class Run:
    """Centres, each measure's nearest one, and the objective after every assignment so far."""

    centres: list
    labels: np.ndarray
    history: list[float]
    refilled: dict[int, int] = field(default_factory=dict)  # cluster -> the measure that it took

    @property
    def objective(self) -> float:
        return self.history[-1]


def progress_bar(steps: Iterable, what: str, show: bool, total: int | None = None) -> Iterable:
    """A bar that appears only once the work has taken two seconds."""
    return tqdm(steps, desc=what, total=total, delay=2, leave=False) if show else steps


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
    within = (costs * (groups[:, None] == groups)).sum(axis=1)
    medoids = [np.where(groups == group, within, np.inf).argmin() for group in range(k)]
    centres = [space.seed(index) for index in sample[medoids]]
    labels = space.shortlist(centres).argmin(axis=1)
    labels[sample] = groups
    return space.update(centres, labels)


def lloyd(
    space: Space,
    centres: list,
    *,
    max_iter: int,
    tol: float,
    hartigan: bool = False,
    progress: bool = False,
) -> Run:
    """Alternate updates and assignments until the objective falls by less than `tol` of itself."""

    def step(run: Run, labels: np.ndarray) -> Run:
        following = space.assign(space.update(run.centres, labels), run.history)
        return following if following.objective < run.objective else run

    run = space.assign(centres)
    for _ in progress_bar(range(max_iter), "k-means steps", progress):
        enough = (1 - tol) * run.objective
        following = step(run, run.labels)
        if hartigan and following.objective >= enough:
            moved = step(run, _single_moves(space.costs(run.centres), run.labels))
            following = min(following, moved, key=lambda option: option.objective)
        run = following
        if run.objective >= enough:
            break
    return run


def _single_moves(costs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Hartigan's (1975) rule: move an item if that lowers the objective once both means update.

    An item pulls its own cluster's mean towards itself, so in a small cluster Lloyd's algorithm
    can miss such a move.
    Each cluster takes part in one move at most, so that the gains add up.
    """
    rows, sizes = np.arange(len(labels)), np.bincount(labels, minlength=costs.shape[1])
    leaving = costs[rows, labels] * (sizes / np.maximum(sizes - 1, 1) * (sizes > 1))[labels]
    gains = leaving[:, None] - costs * sizes / (sizes + 1)
    gains[rows, labels] = 0
    moved = labels.copy()
    while gains.max() > 0:
        index, target = np.unravel_index(gains.argmax(), gains.shape)
        touched = [labels[index], target]
        gains[np.isin(labels, touched)] = gains[:, touched] = 0
        moved[index] = target
    return moved
