"""The monotone plan's cost and its gradient in the logits, compiled for the CPU."""

import numba
import numpy as np


def cost_and_gradient(
    logits: np.ndarray, targets: np.ndarray, chosen: np.ndarray, f: np.ndarray, factor: float
) -> tuple[np.ndarray, np.ndarray]:
    """The cost of ``softmax(logits[row])`` against ``targets[chosen[row]]``, times `factor`."""
    masses = _shifted(logits)
    np.exp(masses, out=masses)  # NumPy's exponential is vectorised, and Numba's is not.
    return _merge(masses, targets, chosen, f, factor), masses


@numba.njit(cache=True, nogil=True)
def _shifted(logits: np.ndarray) -> np.ndarray:
    shifted = np.empty_like(logits)
    for row in range(len(logits)):
        largest = logits[row, 0]
        for i in range(logits.shape[1]):
            largest = max(largest, logits[row, i])
        for i in range(logits.shape[1]):
            shifted[row, i] = logits[row, i] - largest
    return shifted


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _merge(
    s: np.ndarray, t: np.ndarray, chosen: np.ndarray, f: np.ndarray, factor: float
) -> np.ndarray:
    """Return each row's cost, and overwrite the unnormalised `s` with the gradient.

    Sums run in float64 over renormalised rows: in float32, a surplus of 1e-7 would be carried to
    the far end of the scale and charged the highest cost.
    """
    rows, n = s.shape
    values, u = np.empty(rows, s.dtype), np.empty(n)
    price = np.concatenate((f[:0:-1], f, f[:1]))  # By i - j, with one entry of padding.
    for row in range(rows):
        k = np.uintp(chosen[row])  # Unsigned indices spare Numba's check for negative ones.
        s_total = t_total = 0.0
        for i in range(n):
            s_total += s[row, i]
            t_total += t[k, i]
        to_s_units = s_total / t_total
        j, t_cut = 0, t[k, 0] * to_s_units
        s_cut = moved = value = potential = mean = 0.0
        for i in range(n):
            s_cut += s[row, i]
            while t_cut < s_cut and j < n - 1:
                value += (t_cut - moved) * price[np.uintp(n - 1 + i - j)]
                moved = t_cut
                j += 1
                t_cut += t[k, np.uintp(j)] * to_s_units
            here = price[np.uintp(n - 1 + i - j)]
            value += (s_cut - moved) * here
            moved = s_cut
            u[i] = potential
            mean += potential * s[row, i]
            potential += price[np.uintp(n + i - j)] - here
        scale = 1 / s_total
        values[row] = value * scale * factor
        for i in range(n):
            s[row, i] *= factor * scale * (u[i] - mean * scale)
    return values
