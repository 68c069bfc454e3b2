"""Entropic barycenters on a fixed support, by iterative Bregman projections.

The iteration is that of Benamou et al. (2015), on images with the convolutions of Solomon et al.
(2015), and debiased as in Janati et al. (2020).
"""

import warnings
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from wtools.transport._barycenter_exact import gathered
from wtools.transport._distance import check_size, variance
from wtools.transport._measure import Measure
from wtools.transport._scaling import Gibbs, LogMap, annealing, log_of, scale


def on_pixels(
    images: np.ndarray, weights: np.ndarray, reg: float, debias: bool, max_iter: int, tol: float
) -> np.ndarray:
    """The barycenter of images (n, rows, columns) that each sum to 1, as one image."""

    def blurs(reg: float) -> tuple[LogMap, LogMap, LogMap]:
        # A Gaussian blur is one along the rows and then one along the columns.
        down, across = (
            Gibbs(np.subtract.outer(np.arange(side), np.arange(side)) ** 2.0, reg)
            for side in images.shape[1:]
        )

        def blur(logs: np.ndarray) -> np.ndarray:
            return down(across(logs).swapaxes(-1, -2)).swapaxes(-1, -2)

        return blur, blur, blur

    span = float(np.square(images.shape[1:]).sum())
    return _project(images, images.shape[1:], weights, blurs, span, reg, debias, max_iter, tol)


def on_points(
    measures: Sequence[Measure],
    weights: np.ndarray,
    support: np.ndarray,
    reg: float,
    debias: bool,
    max_iter: int,
    tol: float,
) -> np.ndarray:
    """The masses that the barycenter puts on `support`."""
    # Measures that are near each other stay put, since they may share their points.
    if variance(Measure([m.mean for m in measures])) > 100 * max(map(variance, measures)):
        measures = gathered(measures, weights)
    points, where = np.unique(np.vstack([m.points for m in measures]), axis=0, return_inverse=True)
    check_size(max(len(points), len(support), len(measures)), max(len(support), len(measures)))
    owners = np.repeat(np.arange(len(measures)), [len(m) for m in measures])
    masses = np.zeros((len(measures), len(points)))
    np.add.at(masses, (owners, where.ravel()), np.concatenate([m.weights for m in measures]))
    cost = cdist(points, support, "sqeuclidean")
    own_cost = cdist(support, support, "sqeuclidean")

    def blurs(reg: float) -> tuple[LogMap, LogMap, LogMap]:
        return Gibbs(cost, reg), Gibbs(cost.T, reg), Gibbs(own_cost, reg)

    return _project(masses, (len(support),), weights, blurs, cost.max(), reg, debias, max_iter, tol)


def _project(
    masses: np.ndarray,
    shape: tuple[int, ...],
    weights: np.ndarray,
    blurs: Callable[[float], tuple[LogMap, LogMap, LogMap]],
    span: float,
    reg: float,
    debias: bool,
    max_iter: int,
    tol: float,
) -> np.ndarray:
    """Alternately match each plan's first marginal to its measure, and equalise the second ones.

    Each stage of the regularisation starts from the potentials of the last.
    """
    log_masses = log_of(masses)
    scalings, own_scaling = np.zeros((len(masses), *shape)), np.zeros(shape)

    def arrive(to_support: LogMap, from_support: LogMap, scalings: np.ndarray) -> np.ndarray:
        return to_support(log_masses - from_support(scalings))

    def centre(within_support: LogMap, arrived: np.ndarray) -> np.ndarray:
        log_centre = np.tensordot(weights, arrived, axes=1) + own_scaling
        if debias:
            own_scaling[:] = (own_scaling + log_centre - within_support(own_scaling)) / 2
        return log_centre

    for blur in annealing(span, reg):
        to_support, from_support, within_support = blurs(blur)
        end = scale(
            scalings,
            partial(arrive, to_support, from_support),
            partial(centre, within_support),
            max_iter=max_iter if blur == reg else min(max_iter, 50),
            tol=tol if blur == reg else max(tol, 1e-2),
            momentum=True,
            weights=weights,
        )
        # Potentials are reg times the scalings. The debiasing term is nearly log(centre).
        scalings = 2 * (end.wanted - end.arrived) - own_scaling
    if not end.error <= tol:
        warnings.warn(
            f"the entropic barycenter did not converge in {max_iter} iterations: its plans "
            f"disagree on {end.error:.1e} of the mass (tol={tol:g}); raise max_iter or reg",
            RuntimeWarning,
            stacklevel=5,
        )
    return np.exp(end.wanted - end.wanted.max())
