"""Barycenters that are exactly optimal: on a line, of two measures, and by linear programs."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from wtools.transport._distance import exact_transport
from wtools.transport._measure import Measure
from wtools.transport._solvers import solve_capped

MAX_LP_VARIABLES = 2_000_000
_ROUNDING = 1e-13  # Smaller masses are rounding error, left where two CDFs tie.


def gathered(measures: Sequence[Measure], weights: np.ndarray) -> list[Measure]:
    """The measures, each moved to their common mean.

    They have the same barycenter. The objective loses a constant, which could swamp the rest.
    """
    middle = weights @ np.array([m.mean for m in measures])
    return [Measure(m.points + (middle - m.mean), m.weights) for m in measures]


def on_line(measures: Sequence[Measure], weights: np.ndarray) -> Measure:
    """Average the quantile functions, each a first value followed by jumps."""
    first, levels, jumps = 0.0, [], []
    for measure, weight in zip(measures, weights, strict=True):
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


def by_interpolation(measures: Sequence[Measure], weights: np.ndarray) -> Measure:
    """Displacement interpolation towards each measure in turn.

    This is the barycenter of two measures, and a good first guess at that of more.
    """
    centre = measures[0]
    for measure, fraction in zip(measures[1:], (weights / weights.cumsum())[1:], strict=True):
        plan = exact_transport(centre, measure)[1]
        i, j = plan.nonzero()
        points = (1 - fraction) * centre.points[i] + fraction * measure.points[j]
        centre = without_dust(points, plan[i, j])
    return centre


def by_enumeration(measures: Sequence[Measure], weights: np.ndarray) -> Measure:
    """Solve for the mass of every way to pick one point from each measure (multi-marginal LP)."""
    measures = gathered(measures, weights)
    picks = np.indices([len(m) for m in measures]).reshape(len(measures), -1)
    chosen = np.array([m.points[pick] for m, pick in zip(measures, picks, strict=True)])
    means = np.tensordot(weights, chosen, axes=1)
    costs = weights @ ((chosen - means) ** 2).sum(axis=2)
    margins = sparse.vstack(
        [sparse.coo_array((np.ones(len(pick)), (pick, np.arange(len(pick))))) for pick in picks]
    )
    masses = _solve(costs, margins, np.concatenate([m.weights for m in measures]))
    return without_dust(means, masses)


def on_support(measures: Sequence[Measure], weights: np.ndarray, support: np.ndarray) -> np.ndarray:
    """The best masses for `support`: one plan a measure, all with these masses as a marginal.

    POT's version needs every measure to lie on the support too.
    """
    n, measures = len(support), gathered(measures, weights)
    if len(measures) == 1:
        nearest = cdist(measures[0].points, support, "sqeuclidean").argmin(axis=1)
        return np.bincount(nearest, measures[0].weights, minlength=n)
    costs = cdist(np.vstack([m.points for m in measures]), support, "sqeuclidean")
    costs -= costs.min(axis=1, keepdims=True)
    costs *= weights.repeat([len(m) for m in measures])[:, None]
    sent = [sparse.kron(sparse.eye_array(len(m)), np.ones((1, n)), "csr") for m in measures]
    received = [sparse.kron(np.ones((1, len(m))), sparse.eye_array(n), "csr") for m in measures]
    shared = -sparse.vstack([sparse.eye_array(n)] * len(measures))
    constraints = sparse.block_array(
        [[sparse.block_diag(sent), None], [sparse.block_diag(received), shared]]
    )
    totals = np.concatenate([*(m.weights for m in measures), np.zeros(n * len(measures))])
    return _solve(np.append(costs, np.zeros(n)), constraints, totals)[-n:]


def check_lp_size(measures: Sequence[Measure], n_support: int) -> None:
    """Refuse a program that `on_support` would take too long over."""
    n_variables = n_support * sum(map(len, measures))
    if len(measures) > 1 and n_variables > MAX_LP_VARIABLES:
        raise ValueError(
            f"finding exact masses needs a linear program with {n_variables:,} variables (the "
            f'limit is {MAX_LP_VARIABLES:,}); use fewer points, equal masses or method="debiased"'
        )


def without_dust(points: np.ndarray, masses: np.ndarray) -> Measure:
    """The measure on those points that hold mass."""
    held = masses > _ROUNDING
    return Measure(points[held], masses[held])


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
