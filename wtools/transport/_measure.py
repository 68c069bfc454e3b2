"""Measures, which are weighted point clouds, and the forms in which many of them come."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from wtools._arrays import as_array, as_vector
from wtools._cells import number
from wtools._messages import some, warn_unused
from wtools.transport._histograms import checked_histograms, in_grade_order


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

    def quantile(self, levels: ArrayLike) -> np.ndarray:
        """On a line, the least point that has at least each share of the mass at or below it.

        >>> import wtools as wt
        >>> wt.Measure([10, 20, 60], weights=[2, 1, 1]).quantile([0.5, 0.6, 1])
        array([10., 20., 60.])
        """
        if self.dim != 1:
            raise ValueError(f"only a measure on a line has quantiles, and this is {self.dim}-D")
        shares, held = as_array(levels, float), with_mass(self)
        if not ((shares >= 0) & (shares <= 1)).all():
            raise ValueError(f"levels must lie between 0 and 1, got {some(shares.ravel())}")
        (values,), (ends,) = quantile_steps(held.points.T, held.weights)
        return values[ends.searchsorted(shares - 1e-12)]

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"Measure({len(self)} points in {self.dim}-D)"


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


class ByName(dict):
    """A dictionary that scikit-learn can split into folds, as it does an array of its values."""

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def __getitem__(self, key: Any) -> Any:
        if not (isinstance(key, tuple) and key and key[-1] is Ellipsis):
            return super().__getitem__(key)
        names = np.fromiter(self, object)[key]  # scikit-learn asks for X[rows, ...].
        return ByName({name: self[name] for name in names})


def items_of(X: Any) -> list:
    """The values of a dictionary, the rows of a table, or the items of anything else."""
    if isinstance(X, Measure):
        raise TypeError("expected a list of measures, got one Measure; write [measure]")
    if isinstance(X, Mapping):
        return list(X.values())
    return list(as_array(X) if hasattr(X, "columns") else X)


def names_of(X: Any) -> list | None:
    """The keys of a dictionary, or the index of a pandas object."""
    if isinstance(X, Mapping):
        return list(X)
    return list(X.index) if hasattr(X, "iloc") else None


def as_measures(
    X: Any, bins: ArrayLike | None = None, dim: int | None = None, headings: list | None = None
) -> list[Measure]:
    """Many measures in any form, as a list.

    Histograms lie at `bins`; or else at another table's `headings`, or at their own if those are
    numbers; or else at 0, 1, 2 and so on.
    """
    items = items_of(X)
    if are_histograms(items):
        items = _from_histograms(items, bins, headings or heading_positions(X))
    elif dim is None:
        warn_unused("For measures, which have positions, wtools", bins=bins is not None)
    return checked_measures(items, dim)


def checked_measures(measures: list, dim: int | None = None) -> list[Measure]:
    """A list of `Measure`: not empty, and all of one dimension (`dim`, if given)."""
    if not measures:
        raise ValueError("the list of measures is empty")
    for index, measure in enumerate(measures):
        if not isinstance(measure, Measure):
            raise TypeError(
                f"expected a Measure, got {type(measure).__name__}; wrap points in "
                "wt.Measure(points) and an image in wt.Measure.from_image(image)"
            )
        dim = dim or measure.dim
        if measure.dim != dim:
            raise ValueError(
                f"measures must share one dimension: measure {index} is {measure.dim}-D "
                f"where {dim}-D was expected"
            )
    return measures


def are_histograms(items: list) -> bool:
    return bool(items) and as_array(items[0]).ndim == 1


def heading_positions(X: Any) -> list[float] | None:
    """A table's headings, if each is a number or an interval from ``pd.cut``."""
    middles = [getattr(heading, "mid", heading) for heading in getattr(X, "columns", ())]
    found = [x if isinstance(x, float) else number(str(x).strip(), ".") for x in middles]
    positions = [float(x) for x in found if x is not None]
    return positions if found and len(positions) == len(found) else None


def bins_of(table: Any) -> list:
    """What a table of histograms calls its bins."""
    return heading_positions(table) or list(table.columns)


def check_same_bins(bins: list, first: list, whose: str) -> None:
    if len(bins) != len(first):
        raise ValueError(
            f"these histograms have {len(bins)} bins, and those of {whose} have {len(first)}; "
            "give the same bins, or give each row its positions as wt.Measure(positions, row)"
        )
    if bins != first and list(range(len(bins))) not in (bins, first):
        raise ValueError(
            f"these columns are {some(bins, 8)}, and those of {whose} are {some(first, 8)}; "
            "give the same columns, in the same order"
        )


def _from_histograms(rows: list, bins: ArrayLike | None, headings: list | None) -> list[Measure]:
    samples = "if each row is a sample of values, give [wt.Measure(row) for row in X]"
    if len(lengths := sorted({len(row) for row in rows})) > 1:
        raise ValueError(
            f"the rows of X have from {lengths[0]} to {lengths[-1]} entries, so they are not "
            f"histograms of one length; {samples}"
        )
    if bins is not None:
        positions, measures = _positions(bins, lengths[0]), []
        for index, row in enumerate(in_grade_order(X=rows)[0]):
            try:
                measures.append(Measure(positions, row))
            except ValueError as error:
                raise ValueError(f"X[{index}] is no histogram: {error}") from None
        return measures
    try:
        histograms = checked_histograms(rows, "X")
    except ValueError as error:
        raise ValueError(
            f"rows of X are read as histograms, but {samples}; if they are counts, give "
            f"their positions as bins=. As a histogram, {error}"
        ) from None
    if headings and not np.isfinite(headings).all():
        raise ValueError("a column's heading is open-ended or NaN; give the positions as bins=")
    return [Measure(headings or np.arange(len(row)), row) for row in histograms]


def _positions(bins: ArrayLike, n_bins: int) -> np.ndarray:
    try:
        positions = Measure(getattr(bins, "mid", bins)).points  # Intervals, from pd.cut.
    except (TypeError, ValueError) as error:
        raise ValueError(f"bins must be the bins' positions, as finite numbers: {error}") from None
    if positions.shape == (n_bins + 1, 1) and (np.diff(positions, axis=0) > 0).all():
        return (positions[1:] + positions[:-1]) / 2
    if len(positions) != n_bins:
        raise ValueError(
            f"bins has {len(positions)} entries, and the histograms have {n_bins} bins; give "
            f"{n_bins} positions, or {n_bins + 1} rising edges"
        )
    return positions
