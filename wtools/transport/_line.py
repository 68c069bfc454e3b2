"""Exact transport between histograms on a line, by the cheapest method that the cost allows."""

import numpy as np
from numpy.typing import ArrayLike

from wtools.transport._costs import Asymmetric, CostLike, as_cost
from wtools.transport._inputs import check_plan_size, checked_pair
from wtools.transport._solvers import network_simplex


def transport_cost(s: ArrayLike, t: ArrayLike, cost: CostLike) -> np.ndarray:
    r"""The exact cost of moving histogram `s` onto `t`. No root is taken.

    .. math:: W(s, t) = \min_P \sum_{i,j} P_{ij} C_{ij}

    The minimum is over couplings: matrices :math:`P \ge 0` with row sums `s` and column sums `t`.
    Linear, asymmetric, convex and step costs have closed forms, and so has any cost when either
    histogram is one-hot. The rest go to the linear program.

    Entry k of a histogram is the mass of the k-th grade, lowest first. The result of pandas'
    ``value_counts(normalize=True)`` is first sorted by grade, here and in every solver. If grades
    are missing from it, or the two histograms' grades differ, the error says how to fill them in.
    Words have an order only in an ordered categorical, and are otherwise read by position.

    Parameters
    ----------
    s, t : arrays of shape (..., N)
        The prediction and the truth: histograms that sum to 1. Their leading axes broadcast, to
        the shape of the result.
    cost : Cost, function of the distance, or matrix

    References
    ----------
    Kantorovich (1942). On the translocation of masses.

    Liu et al. (2019). Unimodal-uniform constrained Wasserstein training for medical diagnosis.
    Equations 1, 3, 5 and 7.

    Examples
    --------
    >>> import wtools as wt
    >>> s, t = [0.7, 0.2, 0.1], [0.1, 0.2, 0.7]
    >>> [round(float(wt.transport_cost(s, t, f)), 3) for f in (wt.Step(), wt.Linear(), wt.Power(2))]
    [0.6, 1.2, 2.0]
    """
    (s, t), cost = checked_pair(s, t), as_cost(cost)
    n = s.shape[-1]
    if isinstance(cost, Asymmetric):
        rising = np.cumsum(s - t, -1)[..., :-1]
        return np.maximum(cost.under * rising, -cost.over * rising).sum(-1) + 0.0  # Not -0.0.
    shape, f = cost.shape(n), cost._profile(n)
    if shape == "linear":
        return np.abs(np.cumsum(s - t, -1)[..., :-1]) @ np.diff(f)
    if shape == "convex":
        i, j, masses = monotone_pieces(s.cumsum(-1), t.cumsum(-1))
        return (masses * f[np.abs(i - j)]).sum(-1)
    if shape == "step":
        return f[1] / 2 * np.abs(s - t).sum(-1)
    check_plan_size(n)
    matrix = cost.matrix(n)
    value = np.asarray(((s @ matrix) * t).sum(-1))
    for k in map(tuple, np.argwhere(_has_many_plans(s, t))):
        value[k] = network_simplex(s[k], t[k], matrix).value
    return value[()]


def transport_plan(s: ArrayLike, t: ArrayLike, cost: CostLike) -> np.ndarray:
    r"""An optimal coupling: entry (i, j) is the mass moved from grade i of `s` to grade j of `t`.

    For a linear, asymmetric or convex cost it is the monotone coupling, even where others are
    optimal too. With the CDFs :math:`S` and :math:`T`, and :math:`S_{-1} = T_{-1} = 0`, that is

    .. math:: P_{ij} = \big( \min(S_i, T_j) - \max(S_{i-1}, T_{j-1}) \big)_+.

    The arguments are those of `transport_cost`, and the result has the shape (..., N, N).

    References
    ----------
    Villani (2003). Topics in Optimal Transportation.

    Examples
    --------
    >>> import wtools as wt
    >>> wt.transport_plan([0.7, 0.2, 0.1], [0.1, 0.2, 0.7], wt.Power(2)).round(3)
    array([[0.1, 0.2, 0.4],
           [0. , 0. , 0.2],
           [0. , 0. , 0.1]])
    """
    (s, t), cost = checked_pair(s, t), as_cost(cost)
    n = s.shape[-1]
    check_plan_size(n)
    shape = cost.shape(n)
    if shape in ("linear", "asymmetric", "convex"):
        return _monotone_plan(s, t)
    if shape == "step":
        return _stay_in_place_plan(s, t)
    plan = s[..., :, None] * t[..., None, :]
    many = _has_many_plans(s, t)
    if many.any():
        plan[many] = network_simplex(s[many], t[many], cost.matrix(n)).plan
    return plan


def _has_many_plans(s: np.ndarray, t: np.ndarray) -> np.ndarray:
    """Where either histogram is one-hot, their outer product is the only plan."""
    return (np.count_nonzero(s, axis=-1) > 1) & (np.count_nonzero(t, axis=-1) > 1)


def monotone_pieces(S: np.ndarray, T: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The monotone coupling of two CDFs as a list of moves: from i, to j, and their masses.

    Each move is a range of levels on which both quantile functions are constant.
    """
    cuts = np.concatenate([np.zeros_like(S[..., :1]), S[..., :-1], T[..., :-1]], -1)
    order = cuts.argsort(-1, kind="stable")
    j = (order >= S.shape[-1]).cumsum(-1)
    starts = np.take_along_axis(cuts, order, -1)
    ends = np.concatenate([starts[..., 1:], np.ones_like(S[..., :1])], -1)
    return np.arange(cuts.shape[-1]) - j, j, _mass_between(starts, ends)


def _monotone_plan(s: np.ndarray, t: np.ndarray) -> np.ndarray:
    """The monotone coupling: entry (i, j) is the overlap of [S[i-1], S[i]] and [T[j-1], T[j]]."""
    s_cuts = np.insert(s.cumsum(-1), 0, 0, axis=-1)[..., :, None]
    t_cuts = np.insert(t.cumsum(-1), 0, 0, axis=-1)[..., None, :]
    ends = np.minimum(s_cuts[..., 1:, :], t_cuts[..., 1:])
    starts = np.maximum(s_cuts[..., :-1, :], t_cuts[..., :-1])
    return _mass_between(starts, ends)


def _mass_between(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Levels that differ only by rounding are equal, or a huge cost would magnify the error."""
    return np.where(starts < ends * (1 - 2e-15), ends - starts, 0)


def _stay_in_place_plan(s: np.ndarray, t: np.ndarray) -> np.ndarray:
    """Keep the common mass where it is, and share each surplus among the shortfalls."""
    common = np.minimum(s, t)
    surplus, shortfall = s - common, t - common
    total = shortfall.sum(-1, keepdims=True)
    shares = shortfall / np.where(total > 0, total, 1)
    return common[..., None] * np.eye(s.shape[-1]) + surplus[..., :, None] * shares[..., None, :]
