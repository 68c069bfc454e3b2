"""The spaces of measures: a distance and a centre rule for each method of `WassersteinKMeans`.

In the first three a measure is a vector, of weights or of quantiles, and a centre is a mean. In the
last two every distance is a transport problem, so the aim is to solve few of them.
"""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from wtools._messages import progress_bar
from wtools.clustering._lloyd import Run, Space, VectorSpace, sharing, squared_gaps
from wtools.transport import (
    Measure,
    bin_means,
    check_size,
    dual_bound,
    entropic_transport,
    exact_transport,
    fit_measure,
    quantile_steps,
    slicing_directions,
    variance,
    without_dust,
)

MANY_TABLES = 2000  # From this many measures, restarts run on the tables' principal components.
KEPT_VARIANCE = 0.999  # The share of the variance that those components hold.
MANY_STEPS = 100_000  # From this many points on a line, restarts run on quantile tables.
SKETCH_BINS = 128  # The number of quantiles in those tables.
MAX_CENTRE_STEPS = 20
CENTRE_TOL = 2e-3  # An update stops once a step gains less than this share of the cluster's cost.


class MeasureSpace(Space):
    """A space of measures. It turns a measure into a `centre`, and a centre into a `measure`."""

    measures: list[Measure]
    n_init = 10  # The number of restarts for "auto".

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

    def finish(self, run: Run) -> tuple[Run, list[Measure]]:
        """The run to report, and its centres as measures."""
        return run, [self.measure(centre) for centre in run.centres]

    def sketch(self) -> VectorSpace | None:
        """A low-dimensional approximation of the items, if restarts would be slow without it."""
        return None


class WeightSpace(VectorSpace, MeasureSpace):
    """The Euclidean baseline: compare the weights point by point, as pixels are compared.

    `visitors` are the other measures that will serve as centres; their points need columns too.
    """

    def __init__(self, measures: list[Measure], visitors: Sequence[Measure]) -> None:
        everyone = [*measures, *visitors]
        self.measures, self.everyone = measures, everyone
        points = np.concatenate([measure.points for measure in everyone])
        self.support, columns = np.unique(points, axis=0, return_inverse=True)
        owners = np.repeat(np.arange(len(everyone)), [len(measure) for measure in everyone])
        weights = np.concatenate([measure.weights for measure in everyone])
        self.all_rows = sparse.csr_array((weights, (owners, columns.ravel())))
        super().__init__(self.all_rows[: len(measures)])

    def centre(self, measure: Measure) -> np.ndarray:
        return self.all_rows[[self.everyone.index(measure)]].toarray()[0]

    def measure(self, centre: np.ndarray) -> Measure:
        return Measure(self.support[centre > 0], centre[centre > 0])


class TableSpace(VectorSpace, MeasureSpace):
    """Sliced W2: each measure is embedded once, as its quantile table.

    A mean table need not be that of any measure. The measure that is reported is fitted to it,
    starting from the nearest member, or from one of `visitors` (given centres) if that is nearer.
    """

    def __init__(
        self,
        measures: list[Measure],
        visitors: Sequence[Measure],
        directions: np.ndarray,
        n_quantiles: int,
        progress: bool = False,
    ) -> None:
        self.measures, self.visitors, self.directions = measures, visitors, directions
        self.shape = (len(directions), n_quantiles)
        self.scale = np.sqrt(len(directions) * n_quantiles)
        self.origin = measures[0].mean  # Far from the origin, |x|² - 2 x.c + |c|² loses digits.
        rows = np.empty((len(measures), len(directions) * n_quantiles))
        for index, measure in enumerate(progress_bar(measures, "slicing", progress)):
            rows[index] = self.centre(measure)
        super().__init__(rows)

    def sketch(self) -> VectorSpace | None:
        """Neighbouring entries of a table are nearly equal, so a few components suffice."""
        if len(self) < MANY_TABLES:
            return None
        # The rows of largest norm are added, or the sample could miss a rare kind of measure.
        spaced = np.linspace(0, len(self) - 1, 500, dtype=int)
        picked = np.append(spaced, self.norms.argsort()[-50:])
        middle = self.rows[picked].mean(axis=0)
        sample = self.rows[picked] - middle
        variances, mixes = (part[..., ::-1] for part in np.linalg.eigh(sample @ sample.T))
        if not variances[0] > 0:
            return None
        rank = variances.cumsum().searchsorted(KEPT_VARIANCE * variances.sum()) + 1
        axes = sample.T @ (mixes[:, :rank] / np.sqrt(variances[:rank]))
        return VectorSpace(self.rows @ axes - middle @ axes)

    def centre(self, measure: Measure) -> np.ndarray:
        projections = self.directions @ (measure.points - self.origin).T
        return bin_means(projections, measure.weights, self.shape[1]).ravel() / self.scale

    def measure(self, centre: np.ndarray) -> Measure:
        nearest = self.measures[self.costs([centre]).argmin()]
        start = min([nearest, *self.visitors], key=lambda m: np.sum((self.centre(m) - centre) ** 2))
        if np.sum((self.centre(start) - centre) ** 2) <= 1e-24 * (centre @ centre):
            return start
        table = centre.reshape(self.shape) * self.scale + (self.directions @ self.origin)[:, None]
        return fit_measure(table, self.directions, _split_atoms(start, self.shape[1]), max_iter=30)

    def finish(self, run: Run) -> tuple[Run, list[Measure]]:
        """A fitted measure's table is not quite the mean table, so the items are assigned again."""
        measures = [self.measure(centre) for centre in run.centres]
        tables = [self.centre(measure) for measure in measures]
        final = self.assign(tables)
        for cluster, table in enumerate(final.centres):
            if table is not tables[cluster]:  # The cluster was empty, and took an item.
                measures[cluster] = self.measure(table)
        return final, measures


Steps = tuple[np.ndarray, np.ndarray]  # A quantile function's jumps, and the levels where they are.


class LineSpace(MeasureSpace):
    """Exact W2 on a line, where the vector is the quantile function itself.

    Each is stored as a sparse row of its jumps, with a column for every level at which any jumps.
    Rows are centred, and their means kept apart, so that measures far from the rest lose no digits.
    """

    def __init__(self, measures: list[Measure]) -> None:
        self.measures = measures
        self.origin = measures[0].mean[0]
        means, steps = zip(*(_centred(*self.centre(m)) for m in measures), strict=True)
        self.means = np.array(means)
        self.norms = np.array([_norm(*each) for each in steps])
        bounds = np.cumsum([0, *(len(jumps) for jumps, _ in steps)])
        jumps, levels = (np.concatenate(part) for part in zip(*steps, strict=True))
        del steps  # They may hold tens of millions of numbers.
        self.levels = np.unique(levels)
        self.jumps = sparse.csr_array((jumps, self.levels.searchsorted(levels), bounds))

    def centre(self, measure: Measure) -> Steps:
        (values,), (ends,) = quantile_steps(measure.points.T - self.origin, measure.weights)
        jumps, levels = np.diff(values, prepend=0), np.append(0, ends[:-1])
        is_kept = (jumps != 0) | (levels == 0)
        return jumps[is_kept], levels[is_kept]

    def costs(self, centres: list[Steps]) -> np.ndarray:
        """Each inner product is the sum of one function's jumps times the other's tail integral."""
        means, centred = zip(*(_centred(*centre) for centre in centres), strict=True)
        products = []
        for jumps, levels in centred:
            edges = np.append(levels, 1)
            beyond = np.append((jumps.cumsum() * np.diff(edges))[::-1].cumsum()[::-1], 0)
            products.append(self.jumps @ np.interp(self.levels, edges, beyond))
        norms = np.array([_norm(*centre) for centre in centred])
        shifts = np.square(self.means[:, None] - means)
        shifts[shifts < 1e-26 * (np.square(means) + norms)] = 0  # Rounding error.
        return shifts + squared_gaps(self.norms, np.array(products).T, norms)

    def update(self, centres: list[Steps], labels: np.ndarray) -> list[Steps]:
        updated, means = list(centres), sharing(labels, len(centres)).tocsr() @ self.jumps
        means.sort_indices()
        for cluster in np.unique(labels):
            own = slice(*means.indptr[cluster : cluster + 2])
            updated[cluster] = (
                np.append(self.means[labels == cluster].mean(), means.data[own]),
                np.append(0, self.levels[means.indices[own]]),
            )
        return updated

    def measure(self, centre: Steps) -> Measure:
        return without_dust(centre[0].cumsum() + self.origin, np.diff(centre[1], append=1))

    def sketch(self) -> VectorSpace | None:
        if self.jumps.nnz < MANY_STEPS:
            return None
        tables = [
            bin_means(m.points.T - self.origin, m.weights, SKETCH_BINS) for m in self.measures
        ]
        return VectorSpace(np.vstack(tables))


def _centred(jumps: np.ndarray, levels: np.ndarray) -> tuple[float, Steps]:
    """A quantile function's mean, and the function less its mean. The first level must be 0."""
    first = levels.searchsorted(0, "right")
    rise = jumps[first:] @ (1 - levels[first:])
    steps = np.append(-rise, jumps[first:]), levels[first - 1 :]
    return jumps[:first].sum() + rise, steps


def _norm(jumps: np.ndarray, levels: np.ndarray) -> float:
    return float(jumps.cumsum() ** 2 @ (np.append(levels[1:], 1) - levels))


@dataclass
class Centre:
    """A measure, with its cached transport results. Dictionaries are keyed by member."""

    measure: Measure
    bounds: np.ndarray  # Squared distances where `targets` has the member, lower bounds elsewhere.
    targets: dict[int, np.ndarray] = field(default_factory=dict)  # Barycentric projections.
    potentials: dict[int, np.ndarray] = field(default_factory=dict)  # Kept across updates.
    settled_for: frozenset[int] = frozenset()  # Members for which a further update gains nothing.
    own_plan: tuple[float, np.ndarray] | None = None


class ExactSpace(MeasureSpace):
    """Exact W2 with free-support barycenters (Cuturi and Doucet, 2014).

    Lower bounds avoid most of the solves. `visitors` are measures that will serve as centres.
    """

    n_init = 3

    def __init__(self, measures: list[Measure], visitors: list[Measure]) -> None:
        self.measures = measures
        self.n_points = int(np.median([len(measure) for measure in measures]))
        largest = max(map(len, measures))
        check_size(largest, max(map(len, visitors), default=largest))
        self.tables = TableSpace(measures, [], slicing_directions(measures[0].dim, 32), 32)

    def centre(self, measure: Measure) -> Centre:
        return Centre(without_dust(measure.points, measure.weights), self._first_bounds(measure))

    def start(self, measure: Measure) -> Centre:
        return self.centre(_split_atoms(measure, self.n_points))

    def seeding_costs(self, indices: Iterable[int]) -> np.ndarray:
        return self.tables.seeding_costs(indices)

    def costs(self, centres: list[Centre]) -> np.ndarray:
        return np.array([[self._cost(c, i) for c in centres] for i in range(len(self.measures))])

    def shortlist(self, centres: list[Centre]) -> np.ndarray:
        for index in range(len(self.measures)):
            solved = (centre.bounds[index] for centre in centres if index in centre.targets)
            best = min(solved, default=np.inf)
            for centre in sorted(centres, key=lambda centre: centre.bounds[index]):
                if index not in centre.targets and not self._is_beyond(centre, index, best):
                    best = min(best, self._cost(centre, index))
        return np.column_stack([centre.bounds for centre in centres])

    def update(self, centres: list[Centre], labels: np.ndarray) -> list[Centre]:
        return [
            self._improve(centre, np.flatnonzero(labels == cluster).tolist())
            for cluster, centre in enumerate(centres)
        ]

    def measure(self, centre: Centre) -> Measure:
        return centre.measure

    def _improve(self, centre: Centre, members: list[int]) -> Centre:
        """Move each point to the mean of where the plans send it, while the cost falls."""
        if not members or centre.settled_for == set(members):
            return centre
        cost = sum(self._cost(centre, index) for index in members)
        for _ in range(MAX_CENTRE_STEPS):
            points = np.mean([centre.targets[index] for index in members], axis=0)
            moved = self.centre(Measure(points, centre.measure.weights))
            moved.potentials = dict(centre.potentials)
            moved_cost = sum(self._cost(moved, index) for index in members)
            gain = cost - moved_cost
            if gain > 0:
                centre, cost = moved, moved_cost
            if gain <= CENTRE_TOL * cost:
                centre.settled_for = frozenset(members)
                break
        return centre

    def _cost(self, centre: Centre, index: int) -> float:
        if index not in centre.targets:
            cost, centre.targets[index] = self._solve(centre, index)
            # A cost this small is rounding error in the coordinates of identical measures.
            rounding = 1e-13 * variance(self.measures[index]) + 1e-26 * self.tables.norms[index]
            centre.bounds[index] = cost if cost > rounding else 0
        return centre.bounds[index]

    def _solve(self, centre: Centre, index: int) -> tuple[float, np.ndarray]:
        member = self.measures[index]
        guess = centre.potentials.get(index, np.zeros(len(member)))
        transport = exact_transport(centre.measure, member, guess)
        centre.potentials[index] = transport.potential
        return transport.cost, transport.destinations

    def _first_bounds(self, measure: Measure) -> np.ndarray:
        """W2² >= dim * SW2², and tables of bin means only lower the right-hand side."""
        return measure.dim * self.tables.costs([self.tables.centre(measure)])[:, 0]

    def _is_beyond(self, centre: Centre, index: int, best: float) -> bool:
        """Whether a lower bound exceeds `best`. The last centre's potential gives a close one."""
        if centre.bounds[index] <= best * (1 + 1e-9) and index in centre.potentials:
            dual = dual_bound(centre.measure, self.measures[index], centre.potentials[index])
            centre.bounds[index] = max(centre.bounds[index], dual)
        return centre.bounds[index] > best * (1 + 1e-9)


class SinkhornSpace(ExactSpace):
    """The Sinkhorn divergence (Feydy et al., 2019), with centres updated by gradient descent."""

    def __init__(self, measures: list[Measure], visitors: list[Measure], reg: float) -> None:
        largest = max(map(len, measures + visitors))
        check_size(largest, largest)  # Each measure is also sent to itself.
        super().__init__(measures, visitors)
        self.reg = reg
        self.means = np.array([measure.mean for measure in measures])
        self.own_costs = [entropic_transport(m, m, reg).cost for m in measures]

    def _solve(self, centre: Centre, index: int) -> tuple[float, np.ndarray]:
        a, b = centre.measure, self.measures[index]
        if centre.own_plan is None:
            own = entropic_transport(a, a, self.reg)
            centre.own_plan = own.cost, own.destinations - a.points
        own_cost, shrinkage = centre.own_plan
        transport = entropic_transport(a, b, self.reg, tol=1e-3)
        divergence = transport.cost - (own_cost + self.own_costs[index]) / 2
        return divergence, transport.destinations - shrinkage

    def _first_bounds(self, measure: Measure) -> np.ndarray:
        return np.square(self.means - measure.mean).sum(axis=1)


def _split_atoms(measure: Measure, n_points: int) -> Measure:
    """The same measure with no atom above 1 / n_points, so that a centre's mass can spread."""
    copies = np.ceil(measure.weights * n_points * (1 - 1e-9)).astype(int)
    weights = measure.weights / np.maximum(copies, 1)
    return Measure(measure.points.repeat(copies, axis=0), weights.repeat(copies))
