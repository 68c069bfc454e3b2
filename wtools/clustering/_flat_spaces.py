"""Spaces in which a measure is a vector, of weights or of quantiles, and a centre is a mean."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from wtools.clustering._lloyd import MeasureSpace, Run, Space, lloyd, progress_bar
from wtools.transport import Measure, bin_means, fit_measure, quantile_steps, without_dust

MANY_TABLES = 2000  # From this many measures, restarts run on the tables' principal components.
KEPT_VARIANCE = 0.999  # The share of the variance that those components hold.
MANY_STEPS = 100_000  # From this many points on a line, restarts run on quantile tables.
SKETCH_BINS = 128  # The number of quantiles in those tables.


def squared_gaps(norms: np.ndarray, products: np.ndarray, centre_norms: np.ndarray) -> np.ndarray:
    """|x|² - 2 x.c + |c|², with what is only rounding error set to zero."""
    # One row for each centre, because NumPy is faster when the long axis is last.
    scale = centre_norms.reshape(-1, 1) + norms
    gaps = scale - 2 * products.T
    gaps *= gaps > 1e-13 * scale
    return np.abs(gaps, out=gaps).T


def sharing(labels: np.ndarray, k: int) -> sparse.csc_array:
    """The matrix that takes the mean row of each cluster."""
    n, sizes = len(labels), np.bincount(labels, minlength=k)
    return sparse.csc_array((1 / sizes[labels], labels, np.arange(n + 1)), (k, n))


def split_atoms(measure: Measure, n_points: int) -> Measure:
    """The same measure with no atom above 1 / n_points, so that a centre's mass can spread."""
    copies = np.ceil(measure.weights * n_points * (1 - 1e-9)).astype(int)
    weights = measure.weights / np.maximum(copies, 1)
    return Measure(measure.points.repeat(copies, axis=0), weights.repeat(copies))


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
        return [
            mean if size else old for mean, size, old in zip(means, sizes, centres, strict=True)
        ]


def split_and_merge(space: VectorSpace, run: Run, **options: Any) -> Run:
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
        trial = lloyd(space, list(centres), **options)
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


def _dense(rows: np.ndarray | sparse.sparray) -> np.ndarray:
    return rows if isinstance(rows, np.ndarray) else rows.toarray()


class WeightSpace(VectorSpace, MeasureSpace):
    """The Euclidean baseline: compare the weights point by point, as pixels are compared.

    `visitors` are the other measures that will serve as centres; their points need columns too.
    """

    def __init__(self, measures: list[Measure], visitors: Sequence[Measure]) -> None:
        self.measures = measures
        everyone = [*measures, *visitors]
        points = np.concatenate([measure.points for measure in everyone])
        self.support, columns = np.unique(points, axis=0, return_inverse=True)
        owners = np.repeat(np.arange(len(everyone)), [len(measure) for measure in everyone])
        weights = np.concatenate([measure.weights for measure in everyone])
        self.all_rows = sparse.csr_array((weights, (owners, columns.ravel())))
        self.everyone = everyone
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

    approximates = True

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
        picked = np.append(
            np.linspace(0, len(self) - 1, 500, dtype=int), self.norms.argsort()[-50:]
        )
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
        return fit_measure(table, self.directions, split_atoms(start, self.shape[1]), max_iter=30)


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
