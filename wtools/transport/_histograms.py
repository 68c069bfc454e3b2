"""The checks that every function of two histograms shares."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wtools._arrays import as_array, precision_of
from wtools.transport._labelled import in_grade_order

# One plan over this many grades takes 200 MB.
MAX_PLAN_GRADES = 5000


def sum_tolerance(eps: float) -> float:
    """How far from 1 a sum may be: room for five printed decimals, or for the type's rounding."""
    return max(1e-4, 2 * eps)


def checked_histograms(values: ArrayLike, name: str) -> np.ndarray:
    """Return float64 histograms along the last axis, with the rounding in their sums removed."""
    return _normalised(in_grade_order(**{name: values})[0], name)


def _normalised(values: ArrayLike, name: str) -> np.ndarray:
    given = as_array(values)
    if given.ndim == 0 or given.shape[-1] == 0:
        raise ValueError(f"{name} must be a histogram of shape (..., N), got shape {given.shape}")
    array = given.astype(float)
    for fault, where in (
        ("a NaN", np.isnan(array)),
        ("an infinite entry", np.isinf(array)),
        ("a negative entry", array < 0),
    ):
        if where.any():
            index = np.argwhere(where)[0].tolist()
            raise ValueError(f"{name} has {fault}: {name}{index} = {array[tuple(index)]:g}")
    totals = array.sum(-1, keepdims=True)
    off = np.abs(totals - 1) > sum_tolerance(precision_of(values))
    if off.any():
        row = np.argwhere(off)[0, :-1].tolist() or ""
        raise ValueError(f"{name}{row} sums to {totals[off][0]:.6g}, not 1; divide it by its sum")
    return array / totals


def checked_pair(s: ArrayLike, t: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Check both histograms and broadcast them to one shape."""
    s, t = in_grade_order(s=_flat(s), t=_flat(t))
    s, t = _normalised(s, "s"), _normalised(t, "t")
    if s.shape[-1] != t.shape[-1]:
        raise ValueError(f"s has {s.shape[-1]} grades and t has {t.shape[-1]}")
    try:
        shape = np.broadcast_shapes(s.shape, t.shape)
    except ValueError:
        raise ValueError(f"batches of shapes {s.shape} and {t.shape} do not pair up") from None
    return np.broadcast_to(s, shape), np.broadcast_to(t, shape)


def _flat(values: Any) -> Any:
    """A column that sums to 1 is one histogram, and not a batch of histograms of one grade."""
    array = as_array(values)
    if array.shape[1:] != (1,) or np.isclose(array, 1).all():
        return values
    if hasattr(values, "columns") and hasattr(values, "iloc"):
        return values.iloc[:, 0]
    return values.reshape(-1) if hasattr(values, "reshape") else array[:, 0]


def check_plan_size(n: int) -> None:
    """Refuse an (n, n) matrix that is too large, before it is allocated."""
    if n > MAX_PLAN_GRADES:
        raise ValueError(
            f"{n} grades need a {n} x {n} matrix, and the limit is {MAX_PLAN_GRADES}; merge "
            "grades, or use transport_cost with a linear, asymmetric, convex or step cost, which "
            "needs none"
        )
