"""The two general solvers: the linear program, and Sinkhorn's iteration in the log domain.

They share no code with the closed forms, so that each can check the other. POT's Sinkhorn solvers
are not used because they need one support for all the measures, rescale each axis of an image to
[0, 1], and start at the final regularisation, where they stall if it is small.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wtools._messages import warn
from wtools.transport._costs import CostLike, as_cost
from wtools.transport._inputs import check_iteration, check_plan_size, checked_pair

DUST = 1e-14  # A flow below this share of the mass is rounding error in the marginals.
# Stands for log 0, so that differences of logarithms are never inf - inf.
_LOG_ZERO = -1e30
# Factors are clipped below at exp(-340), so that a product of two is not subnormal. The clipping is
# negligible in a sum above exp(-300), and smaller sums are recomputed by log-sum-exp.
_LOG_CUT, _SMALLEST_TRUSTED = -340.0, np.exp(-300.0)

LogMap = Callable[[np.ndarray], np.ndarray]
PlanAndPotentials = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Solution:
    """What a solver found. Batched input puts the batch's shape in front of every array."""

    value: np.ndarray
    plan: np.ndarray = field(repr=False)
    u: np.ndarray = field(repr=False)
    v: np.ndarray = field(repr=False)


@dataclass(frozen=True)
class SinkhornSolution(Solution):
    """A solution, and how near the iteration came to both marginals."""

    converged: bool
    marginal_error: float
    n_iter: int


def solve_lp(s: ArrayLike, t: ArrayLike, cost: CostLike) -> Solution:
    r"""Solve the Kantorovich problem by POT's network simplex, using no closed form.

    .. math::

        \min_P \sum_{i,j} P_{ij} C_{ij}
        = \max_{u_i + v_j \le C_{ij}} \Big( \sum_i u_i s_i + \sum_j v_j t_j \Big)

    The minimum is over couplings: matrices :math:`P \ge 0` with row sums `s` and column sums `t`.
    The arguments are those of `transport_cost`.

    Returns
    -------
    Solution
        ``value`` (no root taken), ``plan`` (rows for `s`, columns for `t`), and the dual
        potentials ``u`` and ``v``, with ``u[i] + v[j] <= C[i, j]`` and ``u @ s + v @ t == value``.

    References
    ----------
    Kantorovich (1942). On the translocation of masses.

    Bonneel et al. (2011). Displacement interpolation using Lagrangian mass transport.

    Examples
    --------
    >>> import wtools as wt
    >>> s, t = [0.7, 0.2, 0.1], [0.1, 0.2, 0.7]
    >>> found = wt.solve_lp(s, t, wt.Power(2))
    >>> round(float(found.value), 3), round(float(found.u @ s + found.v @ t), 3)  # Primal and dual.
    (2.0, 2.0)
    """
    s, t = checked_pair(s, t)
    check_plan_size(s.shape[-1])
    return network_simplex(s, t, as_cost(cost).matrix(s.shape[-1]))


def network_simplex(s: np.ndarray, t: np.ndarray, matrix: np.ndarray) -> Solution:
    """`solve_lp` on histograms that are already checked."""
    plan = np.zeros(s.shape + s.shape[-1:])
    u, v = np.empty(s.shape), np.empty(s.shape)
    for k in np.ndindex(s.shape[:-1]):
        held, wanted = s[k] > 0, t[k] > 0
        block = np.ix_(held, wanted)
        plan[k][block], potential, _ = exact_plan(s[k][held], t[k][wanted], matrix[block])
        # The c-transform gives a grade with no mass the highest feasible potential.
        v[k] = (matrix[held] - potential[:, None]).min(0)
        u[k] = (matrix - v[k]).min(1)
    return Solution((plan * matrix).sum((-2, -1)), plan, u, v)


def exact_plan(s: np.ndarray, t: np.ndarray, costs: np.ndarray) -> PlanAndPotentials:
    """An optimal plan between masses of equal totals, and the potentials of rows and columns."""
    plan, u, v = _simplex(s, t, costs)
    # Taking a constant off a row or a column changes no optimal plan.
    by_row = costs.min(axis=1)
    excess = costs - by_row[:, None]
    by_column = excess.min(axis=0)
    excess -= by_column
    better = solve_capped(partial(_simplex, s, t), excess, plan, costs.max() - by_row.min())
    if better is None:
        return plan, u, v
    plan, u, v = better
    return plan, u + by_row, v + by_column


def solve_capped(
    solve: Callable[[np.ndarray], tuple], costs: np.ndarray, flows: np.ndarray, span: float
) -> tuple | None:
    """Solve again with huge costs capped, or return None if no cost is huge.

    A solver's precision is relative to the `span` of the costs that it was given, so a huge one
    swamps the rest. Flows that are optimal under a cap, and use no capped cost, are optimal
    without it. `costs` are not negative, and `solve` returns the flows first.
    """
    better, dust = None, DUST * flows.sum()
    while True:
        dearest = costs[flows > dust].max() or costs.min(where=costs > 0, initial=span)
        cap = 2 * costs.size**0.5 * float(dearest)  # More than any rerouting of a plan can save.
        if not cap < span / 1000:
            return better
        trial, is_capped = solve(np.minimum(costs, cap)), costs > cap
        if (trial[0][is_capped] > dust).any():
            return better
        better, flows, span = trial, trial[0], cap
        flows[is_capped] = 0


def _simplex(s: np.ndarray, t: np.ndarray, costs: np.ndarray) -> PlanAndPotentials:
    import ot  # Imported late: it imports torch, and closed forms and slicing need neither.

    # The solver's tolerances are absolute, and it needs costs that are not negative.
    lowest = costs.min()
    span = costs.max() - lowest or 1.0
    s, t, scaled = s.copy(), t.copy(), (costs - lowest) / span
    # Most problems here are small and many, so POT's checks and centring are skipped for speed.
    plan, log = ot.emd(
        s, t, scaled, numItermax=10**9, log=True, center_dual=False, check_marginals=False
    )
    if log["warning"]:
        raise RuntimeError(f"the linear program was not solved: {log['warning']}")
    middle = t @ log["v"] / t.sum()
    return plan, span * (log["u"] + middle) + lowest, span * (log["v"] - middle)


def sinkhorn(
    s: ArrayLike,
    t: ArrayLike,
    cost: CostLike,
    reg: float = 0.1,
    *,
    max_iter: int = 10_000,
    tol: float = 1e-9,
) -> SinkhornSolution:
    r"""Find the entropically regularised coupling by Sinkhorn's iteration, in the log domain.

    Among couplings :math:`P` of `s` and `t`, with `reg` as :math:`\varepsilon`, it minimises

    .. math:: \sum_{i,j} P_{ij} C_{ij} + \varepsilon \sum_{i,j} P_{ij} \log P_{ij}.

    Parameters
    ----------
    s, t, cost
        As for `transport_cost`.
    reg : float
        The weight of the entropy, in the cost's units.
    max_iter : int
        Stop after this many iterations, with a ``RuntimeWarning``.
    tol : float
        Stop once the plan's column sums are this near to `t`, in total.

    Returns
    -------
    SinkhornSolution
        ``value`` is the plan's cost, with no entropy term and no debiasing. Also ``plan``,
        equal to ``exp((u[i] + v[j] - C[i, j]) / reg)``, ``converged``, ``marginal_error`` (the
        batch's worst) and ``n_iter``.

    References
    ----------
    Sinkhorn and Knopp (1967). Concerning nonnegative matrices and doubly stochastic matrices.

    Cuturi (2013). Sinkhorn distances: lightspeed computation of optimal transport.

    Examples
    --------
    >>> import wtools as wt
    >>> s, t = [0.7, 0.2, 0.1], [0.1, 0.2, 0.7]  # The exact cost is 2.
    >>> [round(float(wt.sinkhorn(s, t, wt.Power(2), reg).value), 2) for reg in (10, 1, 0.1)]
    [2.25, 2.03, 2.0]
    """
    s, t = checked_pair(s, t)
    check_plan_size(s.shape[-1])
    matrix = as_cost(cost).matrix(s.shape[-1])
    check_iteration(reg, max_iter, tol)
    log_s, log_t = log_of(s), log_of(t)
    to_columns, to_rows = Gibbs(matrix, reg), Gibbs(matrix.T, reg)
    stop = Stop(max_iter, tol)
    end = rescale(log_t, lambda v: to_columns(log_s - to_rows(v)), lambda _: log_t, stop)
    if end.error > tol:
        warn_not_converged(end.n_iter, end.error, reg)
    log_u = np.where(s > 0, log_s - to_rows(end.scalings), -np.inf)
    log_v = np.where(t > 0, end.scalings, -np.inf)
    plan = np.exp(log_u[..., None] - matrix / reg + log_v[..., None, :])
    value, u, v = (plan * matrix).sum((-2, -1)), reg * log_u, reg * log_v
    return SinkhornSolution(value, plan, u, v, end.error <= tol, end.error, end.n_iter)


def warn_not_converged(n_iter: int, error: float, reg: float) -> None:
    """Say that an entropic solver stopped short, and by how much."""
    warn(
        f"Sinkhorn did not converge in {n_iter} iterations at reg={reg:g}: the marginal error is "
        f"{error:.2g}. Raise max_iter or reg.",
        RuntimeWarning,
    )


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
    """The stages on the way to `reg`: they fall by `factor` from the scale of the largest cost."""
    n_stages = int(np.log(max(span / 20 / reg, 1)) / np.log(factor))
    return reg * factor ** np.arange(n_stages, 0, -1)


class Stop(NamedTuple):
    """When an iteration ends: after so many steps, or once its error is this small."""

    max_iter: int
    tol: float


class Scaled(NamedTuple):
    """Where Sinkhorn's iteration stopped. All arrays are logarithms."""

    scalings: np.ndarray
    arrived: np.ndarray
    wanted: np.ndarray
    error: float
    n_iter: int


def rescale(
    scalings: np.ndarray,
    arrive: LogMap,
    want: LogMap,
    stop: Stop,
    *,
    momentum: bool = False,
    weights: np.ndarray | None = None,
) -> Scaled:
    """Sinkhorn's iteration: rescale rows and columns in turn until the marginals are right.

    Given the columns' `scalings`, `arrive` rescales the rows and returns the column sums before
    those factors. Given these sums, `want` returns the right ones: a target, or a barycenter.
    The error is a plan's total excess and shortfall: the worst one, or for the plans of a
    barycenter, the mean by `weights`. Nesterov's `momentum` is restarted whenever it points
    downhill on the dual objective.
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
        if error <= stop.tol or n_iter >= stop.max_iter:
            return Scaled(scalings, arrived, wanted, float(error), n_iter)
        scalings = wanted - arrived
        if momentum:
            step, previous = scalings - previous, scalings
            if weights is not None:
                # The dual constrains the scalings' weighted mean, so the step must not change it.
                step -= np.tensordot(weights, step, axes=1)
            streak = 0 if np.vdot(excess, step) > 0 else streak + 1
            scalings = scalings + streak / (streak + 3) * step
