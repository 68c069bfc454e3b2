"""Weighted point clouds."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from wtools._arrays import as_array, as_vector


class Measure:
    r"""A discrete probability measure: weights :math:`w_i` that sum to 1, on points :math:`x_i`.

    .. math:: \mu = \sum_i w_i \, \delta_{x_i}

    Parameters
    ----------
    points : array of shape (n, dim), or (n,) for points on a line
    weights : array of shape (n,), optional
        Non-negative masses or counts, which are divided by their sum. Equal if left out.

    Attributes
    ----------
    points : read-only array of shape (n, dim)
    weights : read-only array of shape (n,) that sums to 1

    References
    ----------
    Villani (2003). Topics in Optimal Transportation.

    Examples
    --------
    >>> import wtools as wt
    >>> waits = wt.Measure([10, 20, 60], weights=[2, 1, 1])
    >>> waits.weights, waits.mean
    (array([0.5 , 0.25, 0.25]), array([25.]))
    >>> wt.Measure.from_image([[0, 3], [1, 0]])
    Measure(2 points in 2-D)
    """

    __slots__ = ("points", "weights")

    def __init__(self, points: ArrayLike, weights: ArrayLike | None = None) -> None:
        self.points = _checked_points(points)
        self.weights = _checked_weights(weights, len(self.points))
        self.points.flags.writeable = self.weights.flags.writeable = False

    @classmethod
    def from_image(cls, image: ArrayLike) -> Self:
        """Put each pixel's brightness at its (row, column); black pixels carry no mass."""
        pixels = as_array(image, float)
        if pixels.ndim != 2:
            raise ValueError(
                f"image must be a 2-D array of brightness, got shape {pixels.shape}; "
                "convert a colour image to grey first"
            )
        if not np.isfinite(pixels).all():
            raise ValueError("image has NaN or infinite pixels")
        if (pixels < 0).any():
            raise ValueError(f"image has negative pixels, down to {pixels.min():g}")
        if not pixels.any():
            raise ValueError("image is empty: it is all black, so it has no mass to move")
        return cls(np.argwhere(pixels), pixels[pixels > 0])

    @property
    def dim(self) -> int:
        """The number of coordinates of each point."""
        return self.points.shape[1]

    @property
    def mean(self) -> np.ndarray:
        """The centre of mass, of shape (dim,)."""
        return self.weights @ self.points

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"Measure({len(self)} points in {self.dim}-D)"


def with_mass(measure: Measure) -> Measure:
    """The measure without its points of zero weight. Far ones reduce a solver's precision."""
    held = measure.weights > 0
    return measure if held.all() else Measure(measure.points[held], measure.weights[held])


def _checked_points(points: ArrayLike) -> np.ndarray:
    array = np.array(as_array(points, float), order="C")
    if array.ndim not in (1, 2) or array.size == 0:
        raise ValueError(f"points must have shape (n, dim) and not be empty, got {array.shape}")
    array = array.reshape(len(array), -1)
    if not np.isfinite(array).all():
        row = np.argwhere(~np.isfinite(array))[0, 0]
        raise ValueError(f"point {row} has a NaN or infinite coordinate: {array[row]}")
    return array


def _checked_weights(weights: ArrayLike | None, n_points: int) -> np.ndarray:
    if weights is None:
        return np.full(n_points, 1 / n_points)
    array = as_vector(weights, float)
    if array.ndim != 1:
        raise ValueError(f"weights must be a flat list, one a point, got shape {array.shape}")
    if len(array) != n_points:
        raise ValueError(f"got {len(array)} weights for {n_points} points")
    if not np.isfinite(array).all():
        raise ValueError(f"weight {np.argmin(np.isfinite(array))} is NaN or infinite")
    if array.min() < 0:
        raise ValueError(f"weight {array.argmin()} is negative: {array.min():g}")
    if not array.any():
        raise ValueError("weights are all zero, so there is no mass to move")
    return array / array.sum()
