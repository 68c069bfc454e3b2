"""Barycenters that are exactly optimal: on a line, of two measures, and by linear programs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from wtools.transport._distance import exact_transport
from wtools.transport._measure import Measure, without_dust
from wtools.transport._solvers import solve_capped

MAX_LP_VARIABLES = 2_000_000


@dataclass(frozen=True)
class Mixture:
    """The measures to average, and their weights, which are positive and sum to 1."""

    measures: list[Measure]
    weights: np.ndarray

    def __iter__(self) -> Iterator[tuple[Measure, float]]:
        return zip(self.measures, self.weights, strict=True)

    @property
    def sizes(self) -> list[int]:
        return [len(measure) for measure in self.measures]

    @property
    def points(self) -> np.ndarray:
        return np.vstack([measure.points for measure in self.measures])

    @property
    def masses(self) -> np.ndarray:
        """Each point's mass within its own measure."""
        return np.concatenate([measure.weights for measure in self.measures])

    @property
    def mean(self) -> np.ndarray:
        """The barycenter has this mean too."""
        return self.weights @ np.array([measure.mean for measure in self.measures])

    def gathered(self) -> "Mixture":
        """The measures, each moved to their common mean.

        They have the same barycenter. The objective loses a constant, which could swamp the rest.
        """
        middle = self.mean
        moved = [Measure(m.points + (middle - m.mean), m.weights) for m in self.measures]
        return Mixture(moved, self.weights)


def on_line(mixture: Mixture) -> Measure:
    """Average the quantile functions, each a first value followed by jumps."""
    first, levels, jumps = 0.0, [], []
    for measure, weight in mixture:
        order = measure.points[:, 0].argsort()
        positions = measure.points[order, 0]
        first += weight * positions[0]
        levels.append(measure.weights[order].cumsum()[:-1])
        jumps.append(weight * np.diff(positions))
    all_levels = np.concatenate(levels)
    order = all_levels.argsort()
    masses = np.diff(all_levels[order], prepend=0, append=1)
    points = first + np.append(0, np.concatenate(jumps)[order].cumsum())
    return without_dust(points, masses)


def by_interpolation(mixture: Mixture) -> Measure:
    """Displacement interpolation towards each measure in turn.

    This is the barycenter of two measures, and a good first guess at that of more.
    """
    centre, fractions = mixture.measures[0], mixture.weights / mixture.weights.cumsum()
    for measure, fraction in zip(mixture.measures[1:], fractions[1:], strict=True):
        plan = exact_transport(centre, measure).plan
        i, j = plan.nonzero()
        points = (1 - fraction) * centre.points[i] + fraction * measure.points[j]
        centre = without_dust(points, plan[i, j])
    return centre


def by_enumeration(mixture: Mixture) -> Measure:
    """Solve for the mass of every way to pick one point from each measure (multi-marginal LP)."""
    mixture = mixture.gathered()
    picks = np.indices(mixture.sizes).reshape(len(mixture.sizes), -1)
    chosen = np.array([m.points[pick] for m, pick in zip(mixture.measures, picks, strict=True)])
    means = np.tensordot(mixture.weights, chosen, axes=1)
    costs = mixture.weights @ ((chosen - means) ** 2).sum(axis=2)
    margins = sparse.vstack(
        [sparse.coo_array((np.ones(len(pick)), (pick, np.arange(len(pick))))) for pick in picks]
    )
    return without_dust(means, _solve(costs, margins, mixture.masses))


def on_support(mixture: Mixture, support: np.ndarray) -> np.ndarray:
    """The best masses for `support`: one plan a measure, all with these masses as a marginal.

    POT's version needs every measure to lie on the support too.
    """
    mixture, n, sizes = mixture.gathered(), len(support), mixture.sizes
    costs = cdist(mixture.points, support, "sqeuclidean")
    if len(sizes) == 1:
        return np.bincount(costs.argmin(axis=1), mixture.masses, minlength=n)
    costs -= costs.min(axis=1, keepdims=True)
    costs *= mixture.weights.repeat(sizes)[:, None]
    sent = [sparse.kron(sparse.eye_array(size), np.ones((1, n)), "csr") for size in sizes]
    received = [sparse.kron(np.ones((1, size)), sparse.eye_array(n), "csr") for size in sizes]
    shared = -sparse.vstack([sparse.eye_array(n)] * len(sizes))
    constraints = sparse.block_array(
        [[sparse.block_diag(sent), None], [sparse.block_diag(received), shared]]
    )
    totals = np.append(mixture.masses, np.zeros(n * len(sizes)))
    return _solve(np.append(costs, np.zeros(n)), constraints, totals)[-n:]


def check_lp_size(mixture: Mixture, n_support: int) -> None:
    """Refuse a program that `on_support` would take too long over."""
    n_variables = n_support * sum(mixture.sizes)
    if len(mixture.measures) > 1 and n_variables > MAX_LP_VARIABLES:
        raise ValueError(
            f"finding exact masses needs a linear program with {n_variables:,} variables (the "
            f'limit is {MAX_LP_VARIABLES:,}); use fewer points, equal masses or method="debiased"'
        )


def _solve(costs: np.ndarray, constraints: sparse.sparray, totals: np.ndarray) -> np.ndarray:
    from scipy.optimize import linprog

    def solve(prices: np.ndarray) -> tuple[np.ndarray]:
        # HiGHS has absolute tolerances, so it is given costs and masses well above them.
        scale = 1e4
        prices = scale * prices / (prices.max() or 1)
        result = linprog(prices, A_eq=constraints, b_eq=scale * totals)
        if not result.success:
            raise RuntimeError(f"the linear program failed: {result.message}")
        return (np.maximum(result.x, 0) / scale,)

    first = solve(costs)
    return (solve_capped(solve, costs, first[0], costs.max()) or first)[0]
