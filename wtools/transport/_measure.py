"""Measures, which are weighted point clouds, and their quantile functions."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from wtools._arrays import as_array, as_vector
from wtools._messages import some

# The levels at which every histogram is cut into slices.
_CUTS, _SLICE = np.linspace(0, 1, 201, retstep=True)


class Measure:
    r"""A discrete probability measure: weights :math:`w_i` that sum to 1, on points :math:`x_i`.

    .. math:: \mu = \sum_i w_i \, \delta_{x_i}

    Parameters
    ----------
    points : array of shape (n, dim), or (n,) for points on a line
        Kept as `points`, a read-only array of shape (n, dim).
    weights : array of shape (n,), optional
        Non-negative masses or counts; equal if left out. Kept as `weights`, divided by their sum,
        which is kept as `total`.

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

    __slots__ = ("points", "total", "weights")

    def __init__(self, points: ArrayLike, weights: ArrayLike | None = None) -> None:
        self.points = _checked_points(points)
        masses = _checked_weights(weights, len(self.points))
        self.total = float(masses.sum())
        self.weights = masses / self.total
        self.points.flags.writeable = self.weights.flags.writeable = False

    def __setstate__(self, state: tuple[None, dict]) -> None:
        for name, value in ({"total": 1.0} | state[1]).items():  # Earlier pickles have no total.
            setattr(self, name, value)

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

    @property
    def observed(self) -> "Measure":
        """Itself; but if its mass was spread within bins or bands, the counts at their middles."""
        return self

    def quantile(self, levels: ArrayLike) -> np.ndarray:
        """On a line, the least point that has at least each share of the mass at or below it.

        >>> import wtools as wt
        >>> wt.Measure([10, 20, 60], weights=[2, 1, 1]).quantile([0.5, 0.6, 1])
        array([10., 20., 60.])
        """
        if self.dim != 1:
            raise ValueError(f"only a measure on a line has quantiles, and this is {self.dim}-D")
        shares = as_array(levels, float)
        if not ((shares >= 0) & (shares <= 1)).all():
            raise ValueError(f"levels must lie between 0 and 1, got {some(shares.ravel())}")
        return self._quantile(shares)

    def _quantile(self, levels: np.ndarray) -> np.ndarray:
        held = with_mass(self)
        (values,), (ends,) = quantile_steps(held.points.T, held.weights)
        return values[ends.searchsorted(levels - 1e-12)]

    def cdf(self, values: ArrayLike) -> np.ndarray:
        """On a line, the share of the mass at or below each value.

        >>> import wtools as wt
        >>> wt.Measure([10, 20, 60], weights=[2, 1, 1]).cdf([5, 10, 59])
        array([0.  , 0.5 , 0.75])
        """
        if self.dim != 1:
            raise ValueError(f"only a measure on a line has a CDF, and this is {self.dim}-D")
        if np.isnan(values := as_array(values, float)).any():
            raise ValueError("values holds NaN")
        return self._cdf(values)

    def _cdf(self, values: np.ndarray) -> np.ndarray:
        (points,), (ends,) = quantile_steps(self.points.T, self.weights)
        return np.append(0, ends)[points.searchsorted(values, "right")]

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"Measure({len(self)} points in {self.dim}-D)"


class Histogram(Measure):
    """A measure on a line that spreads each weight evenly over its bin, a row (low, high).

    Its quantiles and CDF are exact. Its points are the means of slices of at most 0.5% of the mass.
    They are cut at the bins' edges, and at levels that all histograms share, so that points pair up
    with points. At fixed places in each bin, they would make a little mass go a long way.
    """

    __slots__ = ("_ends", "_observed", "bins")

    def __init__(self, bins: np.ndarray, weights: ArrayLike | None = None) -> None:
        self._observed = rows = Measure(bins.mean(axis=1), weights)
        _, firsts, places = np.unique(rows.points[:, 0], return_index=True, return_inverse=True)
        masses = np.bincount(places, rows.weights)
        self.bins, ends = bins[firsts[masses > 0]], masses[masses > 0].cumsum()
        self._ends = np.append(0, ends / ends[-1])
        # Where the mass is thin, a slice would be wide, so it is cut at even steps too.
        steps = np.linspace(self.bins[0, 0], self.bins[-1, 1], 101)
        levels = self._cdf(steps)
        cuts = np.unique(np.r_[_CUTS, self._ends, levels[1:][np.diff(levels) < _SLICE]])
        super().__init__(self._quantile((cuts[:-1] + cuts[1:]) / 2), np.diff(cuts))

    @property
    def observed(self) -> Measure:
        return self._observed

    def bins_at(self, levels: np.ndarray) -> np.ndarray:
        """The lower and the upper edges of the bins in which these quantiles lie."""
        return self.bins.T[:, self._places(levels)]

    def _cdf(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self.bins.ravel(), self._ends.repeat(2)[1:-1])

    def _places(self, levels: np.ndarray) -> np.ndarray:
        return self._ends[1:].searchsorted(levels - 1e-12)

    def _quantile(self, levels: np.ndarray) -> np.ndarray:
        places = self._places(levels)
        start, end = self._ends[places], self._ends[places + 1]
        low, high = self.bins[places, 0], self.bins[places, 1]
        return low + (high - low) * np.minimum((levels - start) / (end - start), 1)


def are_apart(bins: np.ndarray) -> bool:
    """Whether no two different bins overlap by more than rounding."""
    lows, highs = np.unique(bins, axis=0).T
    return bool((highs[:-1] - lows[1:] <= 1e-9 * (highs - lows)[1:]).all())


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
        return np.ones(n_points)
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
    return array


def variance(measure: Measure) -> float:
    """The mean squared distance from the centre of mass."""
    return float(measure.weights @ ((measure.points - measure.mean) ** 2).sum(axis=1))


def with_mass(measure: Measure) -> Measure:
    """The measure without its points of zero weight. Far ones reduce a solver's precision."""
    held = measure.weights > 0
    return measure if held.all() else Measure(measure.points[held], measure.weights[held])


def without_dust(points: np.ndarray, masses: np.ndarray) -> Measure:
    """The measure on those points whose mass is more than the rounding error where CDFs tie."""
    held = masses > 1e-13
    return Measure(points[held], masses[held])


def quantile_steps(projections: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's quantile function: the heights of its steps, and the levels where they end."""
    values, masses = sorted_masses(projections, weights)
    if masses.ndim == 1:  # Unlike cumsum, division gives equal levels in different measures.
        ends = np.arange(1, len(masses) + 1) / len(masses)
    else:
        ends = masses.cumsum(axis=1)
        ends /= ends[:, -1:]
    return values, np.broadcast_to(ends, values.shape)


def sorted_masses(projections: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row in order, and its masses. Equal masses are one row for all, which is faster."""
    if are_equal(weights):
        return np.sort(projections, axis=1), weights
    order = projections.argsort(axis=1)
    return np.take_along_axis(projections, order, axis=1), weights[order]


def are_equal(weights: np.ndarray) -> bool:
    return weights.min() == weights.max()
