"""General solvers for two histograms. They share no code with the closed forms."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from wtools.transport._costs import CostLike, as_cost, positive
from wtools.transport._histograms import check_plan_size, checked_pair
from wtools.transport._scaling import Gibbs, log_of, scale

DUST = 1e-14  # A flow below this share of the mass is rounding error in the marginals.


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

    Parameters
    ----------
    s, t : arrays of shape (..., N)
        Histograms that sum to 1.
    cost : Cost, function of the distance, or matrix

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
    s, t, matrix = _problem(s, t, cost)
    return network_simplex(s, t, matrix)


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


def exact_plan(
    s: np.ndarray, t: np.ndarray, costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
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
    return better[0], better[1] + by_row, better[2] + by_column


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


def _simplex(
    s: np.ndarray, t: np.ndarray, costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    import ot  # Imported late: it imports torch, and closed forms and slicing need neither.

    # The solver's tolerances are absolute, and it needs costs that are not negative.
    lowest = costs.min()
    span = costs.max() - lowest or 1.0
    # Most problems here are small and many, so POT's checks and centring are skipped for speed.
    bare = {"center_dual": False, "check_marginals": False, "numItermax": 10**9}
    plan, log = ot.emd(s.copy(), t.copy(), (costs - lowest) / span, log=True, **bare)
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
    s, t : arrays of shape (..., N)
        Histograms that sum to 1.
    cost : Cost, function of the distance, or matrix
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
    s, t, matrix = _problem(s, t, cost)
    check_iteration(reg, max_iter, tol)
    log_s, log_t = log_of(s), log_of(t)
    to_columns, to_rows = Gibbs(matrix, reg), Gibbs(matrix.T, reg)
    end = scale(
        log_t, lambda v: to_columns(log_s - to_rows(v)), lambda _: log_t, max_iter=max_iter, tol=tol
    )
    if end.error > tol:
        warn_not_converged(end.n_iter, end.error, reg)
    log_u = np.where(s > 0, log_s - to_rows(end.scalings), -np.inf)
    log_v = np.where(t > 0, end.scalings, -np.inf)
    plan = np.exp(log_u[..., None] - matrix / reg + log_v[..., None, :])
    value, potentials = (plan * matrix).sum((-2, -1)), (reg * log_u, reg * log_v)
    return SinkhornSolution(value, plan, *potentials, end.error <= tol, end.error, end.n_iter)


def check_iteration(reg: float, max_iter: int, tol: float) -> None:
    """Check the settings of an entropic solver."""
    positive("reg", reg)
    positive("tol", tol)
    if max_iter < 1:
        raise ValueError(f"max_iter must be at least 1, got {max_iter}")


def warn_not_converged(n_iter: int, error: float, reg: float) -> None:
    """Say that an entropic solver stopped short, and by how much."""
    warnings.warn(
        f"Sinkhorn did not converge in {n_iter} iterations at reg={reg:g}: the marginal error is "
        f"{error:.2g}. Raise max_iter or reg.",
        RuntimeWarning,
        stacklevel=3,
    )


def _problem(
    s: ArrayLike, t: ArrayLike, cost: CostLike
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    s, t = checked_pair(s, t)
    check_plan_size(s.shape[-1])
    return s, t, as_cost(cost).matrix(s.shape[-1])
