"""Sinkhorn's iteration in the log domain, for plans and for barycenters.

POT's versions are not used because they need one support for all the measures, rescale each axis
of an image to [0, 1], and start at the final regularisation, where they stall if it is small.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# Stands for log 0, so that differences of logarithms are never inf - inf.
_LOG_ZERO = -1e30
# Factors are clipped below at exp(-340), so that a product of two is not subnormal. The clipping is
# negligible in a sum above exp(-300), and smaller sums are recomputed by log-sum-exp.
_LOG_CUT, _SMALLEST_TRUSTED = -340.0, np.exp(-300.0)

LogMap = Callable[[np.ndarray], np.ndarray]


class Gibbs:
    """The map ``v -> log(exp(v) @ exp(-cost / reg))`` along the last axis, free of underflow."""

    def __init__(self, cost: np.ndarray, reg: float) -> None:
        self.lowest = cost.min() / reg  # A user's matrix may have negative costs.
        self.log_columns = np.ascontiguousarray(self.lowest - cost.T / reg)
        self.kernel = _cut_exp(self.log_columns.T)

    def __call__(self, logs: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray(logs).reshape(-1, logs.shape[-1])
        peaks = rows.max(axis=1, keepdims=True)
        sums = _cut_exp(rows - peaks) @ self.kernel
        result = np.log(sums) + peaks
        if (lost := sums < _SMALLEST_TRUSTED).any():
            from wtools.transport._compiled import redo_underflows

            redo_underflows(result, lost, rows, self.log_columns)
        return (result - self.lowest).reshape(*logs.shape[:-1], sums.shape[1])


def _cut_exp(logs: np.ndarray) -> np.ndarray:
    return np.exp(np.maximum(logs, _LOG_CUT))


def log_of(masses: np.ndarray) -> np.ndarray:
    return np.log(masses, out=np.full(masses.shape, _LOG_ZERO), where=masses > 0)


def annealing(span: float, reg: float, factor: float = 2) -> np.ndarray:
    """Regularisations that fall by `factor`, from the scale of the largest cost down to `reg`."""
    return reg * factor ** np.arange(int(np.log(max(span / 20 / reg, 1)) / np.log(factor)), -1, -1)


@dataclass(frozen=True)
class Scaled:
    """Where the iteration stopped. All arrays are logarithms."""

    scalings: np.ndarray
    arrived: np.ndarray
    wanted: np.ndarray
    error: float
    n_iter: int


def scale(
    scalings: np.ndarray,
    arrive: LogMap,
    want: LogMap,
    *,
    max_iter: int,
    tol: float,
    momentum: bool = False,
    weights: np.ndarray | None = None,
) -> Scaled:
    """Sinkhorn's iteration: rescale rows and columns in turn until the marginals are right.

    Parameters
    ----------
    scalings : array
        The logarithms of the columns' factors.
    arrive : callable
        Given those, it rescales the rows and returns the column sums before their factors.
    want : callable
        Given that, it returns the columns' sums that are wanted: a fixed target, or a barycenter.
    max_iter, tol
        The error is a plan's total excess and shortfall: the worst one, or the weighted mean.
    momentum : bool
        Use Nesterov's momentum, restarted whenever it points downhill on the dual objective.
    weights : array, optional
        For a barycenter, those of the plans along the first axis.
    """
    previous, streak, n_iter = scalings, 0, 0
    while True:
        arrived, n_iter = arrive(scalings), n_iter + 1
        wanted = want(arrived)
        excess = np.exp(arrived + scalings) - np.exp(wanted)
        if weights is None:
            error = np.abs(excess).sum(axis=-1).max(initial=0)
        else:
            excess = (excess.T * weights).T
            error = np.abs(excess).sum()
        if error <= tol or n_iter >= max_iter:
            return Scaled(scalings, arrived, wanted, float(error), n_iter)
        scalings = wanted - arrived
        if momentum:
            step, previous = scalings - previous, scalings
            if weights is not None:
                # The dual constrains the scalings' weighted mean, so the step must not change it.
                step -= np.tensordot(weights, step, axes=1)
            streak = 0 if np.vdot(excess, step) > 0 else streak + 1
            scalings = scalings + streak / (streak + 3) * step
