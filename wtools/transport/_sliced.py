"""Slicing: the quantiles of a measure's projections, and fitting a measure to such a table."""

from collections.abc import Callable
from functools import lru_cache
from math import ceil

import numpy as np
from numpy.typing import ArrayLike

from wtools._arrays import as_array
from wtools._messages import check_count
from wtools.transport._measure import Measure, are_equal, quantile_steps, sorted_masses, with_mass

MAX_PROJECTED = 4_000_000  # The most projected points held in memory at once.
_MAX_BINNING_ENTRIES = 16_384  # Up to this size, one matrix product is the fastest way to bin.


def slicing_directions(
    dim: int, n_directions: int = 64, *, random_state: int | np.random.Generator | None = 0
) -> np.ndarray:
    r"""Unit vectors on which to project measures, for the sliced Wasserstein distance.

    The :math:`L` directions in :math:`D` dimensions satisfy

    .. math:: \frac{1}{L} \sum_l \theta_l \theta_l^\top = \frac{I}{D},

    from which :math:`D \cdot SW_2^2 \le W_2^2` follows. A line has one direction. In the plane they
    are evenly spaced over half a turn, since opposite directions give the same distance. Above that
    they are random orthonormal bases, seeded by `random_state`, so `n_directions` is rounded up to
    a multiple of `dim`. The result has a row for each direction.

    References
    ----------
    Rabin et al. (2011). Wasserstein barycenter and its application to texture mixing.

    Bonneel et al. (2015). Sliced and Radon Wasserstein barycenters of measures.

    Examples
    --------
    >>> import wtools as wt
    >>> directions = wt.slicing_directions(2, 4)
    >>> directions.round(2)
    array([[ 1.  ,  0.  ],
           [ 0.71,  0.71],
           [ 0.  ,  1.  ],
           [-0.71,  0.71]])
    """
    check_count("n_directions", n_directions, min(dim, 2))
    if dim == 1:
        return np.ones((1, 1))
    if dim == 2:
        angles = np.pi * np.arange(n_directions) / n_directions
        return np.column_stack([np.cos(angles), np.sin(angles)])
    n_bases = ceil(n_directions / dim)
    gaussians = np.random.default_rng(random_state).normal(size=(n_bases, dim, dim))
    return np.linalg.qr(gaussians).Q.transpose(0, 2, 1).reshape(-1, dim)


def quantile_table(measure: Measure, directions: ArrayLike, n_quantiles: int = 32) -> np.ndarray:
    r"""Project a measure on each direction, cut it into bins of equal mass and take their means.

    With :math:`Q_l` the quantile function of the projection on row :math:`l` of `directions`, and
    :math:`B` for the number of bins, `n_quantiles`, the table's entry (l, b) is

    .. math:: B \int_{b/B}^{(b+1)/B} Q_l(u) \, du.

    The mean squared difference of two tables never exceeds the squared sliced distance. It
    equals it when both measures have `n_quantiles` points of equal weight.

    References
    ----------
    Bonneel et al. (2015). Sliced and Radon Wasserstein barycenters of measures.

    Examples
    --------
    >>> import wtools as wt
    >>> cloud = wt.Measure([[0, 8], [1, 6], [2, 4], [3, 2]])
    >>> wt.quantile_table(cloud, [[1, 0], [0, 1]], n_quantiles=2)
    array([[0.5, 2.5],
           [3. , 7. ]])
    """
    check_count("n_quantiles", n_quantiles)
    units, measure = unit_directions(directions, measure.dim), with_mass(measure)
    return bin_means(units @ measure.points.T, measure.weights, n_quantiles)


def unit_directions(directions: ArrayLike, dim: int) -> np.ndarray:
    """Check a user's directions and scale each to length 1."""
    array = np.atleast_2d(as_array(directions, float))
    if array.ndim != 2 or array.shape[1] != dim or not len(array):
        raise ValueError(f"directions must have shape (n_directions, {dim}), got {array.shape}")
    lengths = np.linalg.norm(array, axis=1, keepdims=True)
    if not (np.isfinite(lengths).all() and lengths.all()):
        raise ValueError("every direction must be finite and not zero")
    return array / lengths


def bin_means(projections: np.ndarray, weights: np.ndarray, n_bins: int) -> np.ndarray:
    """For each row of positions, the means of `n_bins` consecutive bins of equal mass."""
    if len(weights) * n_bins <= _MAX_BINNING_ENTRIES and are_equal(weights):
        return np.sort(projections, axis=1) @ _binning(len(weights), n_bins)
    return _rebin(*sorted_masses(projections, weights), np.full(n_bins, 1 / n_bins))


@lru_cache(256)
def _binning(n_points: int, n_bins: int) -> np.ndarray:
    """The share of each bin (columns) that each of some equal masses, in order, fills."""
    filled = np.arange(n_points + 1)[:, None] * n_bins / n_points - np.arange(n_bins)
    return np.diff(filled.clip(0, 1), axis=0)


def sliced_costs(rows: list[Measure], columns: list[Measure], directions: np.ndarray) -> np.ndarray:
    """Squared sliced distances, with no binning. With no `columns`, those among `rows`."""
    from wtools.transport._compiled import sweep_quantiles

    measures = rows + columns
    owners = np.repeat(np.arange(len(measures)), [len(measure) for measure in measures])
    by_rows = np.zeros((len(rows), len(columns or rows)))
    by_columns = np.zeros((len(columns), len(rows)))
    block = max(MAX_PROJECTED // len(owners), 1)
    for batch in np.split(directions, range(block, len(directions), block)):
        steps = [quantile_steps(batch @ measure.points.T, measure.weights) for measure in measures]
        values, ends = (np.ascontiguousarray(np.hstack(part)) for part in zip(*steps, strict=True))
        for each in zip(values, ends, ends.argsort(axis=1, kind="stable"), strict=True):
            sweep_quantiles(*each, owners, by_rows, by_columns)
    return (by_rows + (by_columns if columns else by_rows).T) / len(directions)


def fit_measure(
    table: np.ndarray,
    directions: np.ndarray,
    start: Measure,
    *,
    max_iter: int,
    tol: float = 1e-4,
    constrain: Callable[[np.ndarray], np.ndarray] = lambda moves: moves,
) -> Measure:
    """Move the points of `start`, keeping their weights, until its table is nearest to `table`.

    A mean of tables is in general the table of no measure; this finds a real one, never worse
    than `start`. `directions` must come from `slicing_directions`. `constrain` may alter each
    step's moves, one row a point.
    """
    points, weights = start.points, start.weights
    bins = np.full(table.shape[1], 1 / table.shape[1])
    best, best_error = points, np.inf
    for _ in range(max_iter + 1):
        projections = directions @ points.T
        order = projections.argsort(axis=1)
        masses = weights if are_equal(weights) else weights[order]
        residual = table - _rebin(np.take_along_axis(projections, order, axis=1), masses, bins)
        error = np.mean(residual**2)
        if error >= best_error * (1 - tol):
            break
        best, best_error = points, error
        np.put_along_axis(projections, order, _rebin(residual, bins, masses), axis=1)
        points = points + constrain(start.dim / len(directions) * projections.T @ directions)
    return Measure(best, weights)


def _rebin(values: np.ndarray, widths: np.ndarray, new_widths: np.ndarray) -> np.ndarray:
    """Average each row's step function on [0, 1] over new bins. 1-D widths must be all equal."""
    means = (values * widths).sum(axis=1, keepdims=True)
    pieces = (values - means) * widths
    if widths.ndim == new_widths.ndim == 1:
        marks = np.arange(len(new_widths) + 1) * len(widths) / len(new_widths)
        steps = np.minimum(marks.astype(int), len(widths) - 1)
        integral = pieces.cumsum(axis=1)[:, steps] - pieces[:, steps] * (steps + 1 - marks)
        return means + np.diff(integral) / new_widths
    # The rows are laid end to end, so that one interpolation of the integral serves them all.
    edges, new_edges = (
        np.append(0, steps.cumsum(axis=-1) + np.arange(len(values))[:, None])
        for steps in (widths, new_widths)
    )
    areas = np.diff(np.interp(new_edges, edges, np.append(0, pieces.cumsum())))
    areas = areas.reshape(len(values), -1)
    # Across a step too narrow to resolve, the area is all rounding error.
    return means + np.divide(areas, new_widths, out=np.zeros_like(areas), where=new_widths > 1e-12)
