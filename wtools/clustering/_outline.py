"""From a silhouette to a measure on its outline or its area."""

import numpy as np
from contourpy import contour_generator
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from wtools._arrays import as_array
from wtools._messages import check_count, warn_unused
from wtools.transport import Measure, variance

MAX_POINTS = 8000
MIN_CONTOUR = 0.03  # A contour shorter than this share of the longest is dropped as noise.
SMOOTHING = 0.08  # In radii. Normals are derivatives, so pixel edges would make them noisy.


def shape_measure(
    mask: ArrayLike,
    *,
    outline: bool = True,
    normals: float = 0.0,
    n_points: int | None = None,
    ignore_position: bool = True,
    ignore_size: bool = True,
) -> Measure:
    r"""Spread points of equal weight evenly along a silhouette's outline, or over its area.

    By default the :math:`n` points :math:`x_i` are centred on their mean :math:`\bar x`, and
    divided by their radius :math:`r`:

    .. math::

        \mu = \frac{1}{n} \sum_i \delta_{(x_i - \bar x) / r}, \qquad
        r^2 = \frac{1}{n} \sum_i |x_i - \bar x|^2.

    Parameters
    ----------
    mask : 2-D array
        True, or not zero, on the shape. Holes and separate parts count, but an outline
        leaves out contours under 3% as long as the longest.
    outline : bool
        The outline, or else the filled shape.
    normals : float
        If positive, each point of the outline gains two coordinates: the outward normal, with a
        length of `normals` times the radius (the root mean square distance from the centre).
    n_points : int, optional
        By default 256 on an outline and 1,024 on an area.
    ignore_position, ignore_size : bool
        Move the centre of mass to the origin; scale about it to a radius of 1.

    Returns
    -------
    Measure
        Its first two coordinates are (row, column).

    Examples
    --------
    >>> import wtools as wt
    >>> import numpy as np
    >>> square = wt.shape_measure(np.ones((20, 20), bool), n_points=64)
    >>> square.points.shape, round(float(square.points.var(axis=0).sum()), 3)
    ((64, 2), 1.0)
    >>> wt.shape_measure(np.ones((20, 20), bool), n_points=64, normals=0.7).points.shape
    (64, 4)

    References
    ----------
    Long. Wasserstein barycenter applied to k-means clustering.
    """
    shape = checked_mask(mask)
    n_points = (256 if outline else 1024) if n_points is None else n_points
    check_count("n_points", n_points, 2, MAX_POINTS)
    if not 0 <= normals < np.inf:
        raise ValueError(f"normals must be 0 or a positive weight, got {normals!r}")
    warn_unused("A filled shape", normals=bool(normals) and not outline)
    samples = _along_outline(shape, n_points) if outline else _over_area(shape, n_points)
    flat = Measure(samples[:, :2])
    radius = np.sqrt(variance(flat)) or 1.0
    points = (flat.points - flat.mean) / radius
    if outline and normals:
        points = np.hstack([points, normals * samples[:, 2:]])
    points *= 1 if ignore_size else radius
    points[:, :2] += 0 if ignore_position else flat.mean
    return Measure(points)


def checked_mask(mask: ArrayLike, name: str = "the mask") -> np.ndarray:
    """The mask as a 2-D boolean array, which must not be empty."""
    array = as_array(mask)
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must be a 2-D array of True and False, got {type(mask).__name__} of shape "
            f"{array.shape}; give a list of masks, such as list(wt.read_shapes(folder).values())"
        )
    if array.dtype.kind != "b":
        if not np.isfinite(array).all():
            raise ValueError(f"{name} has NaN or infinite pixels; replace them with 0")
        if not np.isin(array, (0, array.max(initial=0))).all():
            raise ValueError(
                f"{name} has grey levels; threshold it, as in image > 127, "
                "or let wt.read_shapes read the files"
            )
    if not array.any():
        raise ValueError(f"{name} is empty: no pixel is set, so there is no shape; leave it out")
    return array.astype(bool)


def _along_outline(mask: np.ndarray, n_points: int) -> np.ndarray:
    """Rows of (row, column, outward normal), at equal steps along all the contours."""
    rows, columns = np.nonzero(mask)
    box = mask[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    sigma = max(SMOOTHING * np.sqrt(rows.var() + columns.var()), 0.7)
    # Just under a half, so that pixels which touch at a corner are joined.
    lines = contour_generator(z=np.pad(box, 1), name="serial").lines(0.499)
    contours = [np.asarray(line) for line in lines]
    shortest = MIN_CONTOUR * max(map(len, contours))
    contours = [contour for contour in contours if len(contour) >= shortest]
    # Smoothing along the curve keeps thin parts, and the cap keeps small loops from vanishing.
    curves = [
        gaussian_filter1d(contour[:-1, ::-1], min(sigma, len(contour) / 16), axis=0, mode="wrap")
        for contour in contours
    ]
    starts = np.concatenate(curves) + np.array([rows.min(), columns.min()]) - 1
    steps = np.concatenate([np.roll(curve, -1, axis=0) - curve for curve in curves])
    lengths = np.linalg.norm(steps, axis=1)
    ends = lengths.cumsum()
    marks = (np.arange(n_points) + 0.5) / n_points * ends[-1]
    on = ends.searchsorted(marks)
    tangents = steps[on] / lengths[on, None]
    points = starts[on] + steps[on] - (ends[on] - marks)[:, None] * tangents
    return np.column_stack([points, -tangents[:, 1], tangents[:, 0]])


def _over_area(mask: np.ndarray, n_points: int) -> np.ndarray:
    """Cut the shape into bands, and those into near-square cells of equal area."""
    pixels = np.argwhere(mask)
    bands = (pixels[:, 0] - pixels[0, 0]) // max(np.sqrt(len(pixels) / n_points), 1)
    snake = np.lexsort((np.where(bands % 2, -pixels[:, 1], pixels[:, 1]), bands))
    picks = (np.arange(15 * n_points) + 0.5) / (15 * n_points) * len(pixels)
    # A median stays on the shape where a cell spans a gap.
    return np.median(pixels[snake[picks.astype(int)]].reshape(n_points, 15, 2), axis=1)
