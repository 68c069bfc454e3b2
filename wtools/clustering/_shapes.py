"""Silhouettes: from a mask to a measure on its outline or its area, and k-means on those."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import numpy as np
from contourpy import contour_generator
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from wtools._arrays import as_array
from wtools._messages import check_choice, check_count, progress_bar, warn_unused
from wtools._migrations import FORMER_SHAPE_OPTIONS
from wtools.clustering._estimator import KMeansBase
from wtools.clustering._lloyd import Run
from wtools.clustering._poses import Centre, PixelTables, PoseSpace, QuantileTables
from wtools.clustering._spaces import MeasureSpace
from wtools.transport import Measure, items_of, names_of, variance

MAX_POINTS = 8000
MIN_CONTOUR = 0.03  # A contour shorter than this share of the longest is dropped as noise.
SMOOTHING = 0.08  # In radii. Normals are derivatives, so pixel edges would make them noisy.
NORMALS, STRETCH = 0.7, 1.5
BLURS = {"filled": 0.05, "outline": 0.1, "normals": 0.16}  # The baseline's blur, in radii.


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

    The :math:`n` points :math:`x_i` are (row, column). By default they are centred on their mean
    :math:`\bar x`, and divided by their radius :math:`r`:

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
    _check_weight("normals", normals)
    warn_unused("A filled shape", normals=bool(normals) and not outline)
    samples = _along_outline(shape, n_points) if outline else _over_area(shape, n_points)
    flat = Measure(samples[:, :2])
    radius = np.sqrt(variance(flat)) or 1.0
    points = (flat.points - flat.mean) / radius
    if outline and normals:
        points = np.hstack([points, normals * samples[:, 2:]])
    if not ignore_size:
        points *= radius
    if not ignore_position:
        points[:, :2] += flat.mean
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


def _check_weight(name: str, weight: float) -> None:
    if not 0 <= weight < np.inf:
        raise ValueError(f"{name} must be 0 or a positive weight, got {weight!r}")


@dataclass(eq=False, repr=False)
class ShapeKMeans(KMeansBase):
    r"""K-means for silhouettes, by sliced W2 and an elastic term. `X` lists masks of any sizes.

    Each mask becomes a `shape_measure`. With :math:`d` the distance of `shape_distances`, which
    aligns each shape :math:`\mu_i` with its centre :math:`\nu_{c_i}`, Lloyd's algorithm lowers

    .. math:: J = \sum_i d^2(\mu_i, \nu_{c_i}).

    Parameters and attributes that are not listed here are those of `WassersteinKMeans`.

    Parameters
    ----------
    method : {"sliced", "euclidean"}
        "euclidean" is the baseline: the same shapes, poses and search, compared pixel by pixel.
        With any positive `normals`, each pixel has 16 channels for the outline's direction.
    outline : bool
        Compare outlines, or else filled shapes. Outlines let thin parts count, which helps with
        limbs and hinders with serifs.
    normals : float
        The weight of the outline's outward normal, relative to its position. At 1 the two have
        equal variance; at 0 only position counts. Filled shapes have no normals.
    stretch : float
        With normals, the weight of the elastic term in `shape_distances`: the distance between
        the square roots of the quantile functions' slopes. At 0 the distance is sliced W2.
    ignore_position, ignore_size : bool
        Whether a translated or a scaled copy is the same shape.
    ignore_rotation, ignore_mirror : bool
        Whether a rotated copy, or one flipped left to right, is the same shape. Shapes rotate
        about their centres of mass, in steps of 1/64 of a turn.
    n_points : int, optional
        As in `shape_measure`.

    Attributes
    ----------
    cluster_centers_ : list of Measure
        Points (row, column): each cluster's nearest member, deformed towards the cluster's mean
        table. `labels_`, `inertia_`, `predict`, `transform` and `score` use the mean tables.
    center_normals_ : list of arrays of shape (n_points, 2), or None
        The normals at those points.

    Examples
    --------
    >>> import wtools as wt
    >>> import numpy as np
    >>> bar, square = np.ones((8, 40), bool), np.ones((20, 20), bool)
    >>> model = wt.ShapeKMeans(2, init=[bar, square], n_points=64).fit([bar, square, bar.T])
    >>> model.labels_.tolist(), model.predict([np.ones((50, 12), bool)]).tolist()
    ([0, 1, 0], [0])

    References
    ----------
    Lloyd (1982). Least squares quantization in PCM.

    Ward (1963). Hierarchical grouping to optimize an objective function.

    Hartigan (1975). Clustering Algorithms.

    Rabin et al. (2011). Wasserstein barycenter and its application to texture mixing.

    Srivastava et al. (2011). Shape analysis of elastic curves in Euclidean spaces.
    """

    n_clusters: int = 8
    _: KW_ONLY
    method: Literal["sliced", "euclidean"] = "sliced"
    outline: bool = True
    normals: float = NORMALS
    stretch: float = STRETCH
    ignore_position: bool = True
    ignore_size: bool = True
    ignore_rotation: bool = True
    ignore_mirror: bool = True
    n_points: int | None = None
    init: str | Sequence[ArrayLike] = "ward"
    n_init: int | Literal["auto"] = 10
    max_iter: int = 100
    tol: float = 1e-3
    algorithm: Literal["lloyd", "hartigan"] = "hartigan"
    n_jobs: int | None = None
    progress: bool = True
    random_state: int | np.random.RandomState | None = None

    _kind = "shapes"
    _tables: list | None = field(default=None, init=False)  # Each cluster's mean table.

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(FORMER_SHAPE_OPTIONS | state)

    def _read(self, X: Any) -> list[Measure]:
        check_choice("method", self.method, "sliced", "euclidean")
        _check_weight("stretch", self.stretch)
        _check_weight("normals", self.normals)
        if self.method == "euclidean" and not (self.ignore_position and self.ignore_size):
            raise ValueError(
                'method="euclidean" centres and scales every shape; to let position or size count, '
                "give the pixels to scikit-learn's KMeans"
            )
        warn_unused("A filled shape", normals=not self.outline and self.normals not in (0, NORMALS))
        has_stretch = self.method == "sliced" and self.outline and self.normals
        unused = not has_stretch and self.stretch not in (0, STRETCH)
        warn_unused("Without both transport and normals, the fit", stretch=unused)
        return self._read_more(X)

    def _read_more(self, X: Any, dim: int | None = None) -> list[Measure]:
        items = items_of(X)
        named = zip(names_of(X) or range(len(items)), items, strict=True)
        masks = [checked_mask(mask, f"mask {name!r}") for name, mask in named]
        if not masks:
            raise ValueError("the list of masks is empty")
        return [
            shape_measure(
                mask,
                outline=self.outline,
                normals=self.normals if self.outline else 0,
                n_points=self.n_points,
                ignore_position=self.ignore_position,
                ignore_size=self.ignore_size,
            )
            for mask in progress_bar(masks, "tracing", self.progress)
        ]

    def _space(self, measures: list[Measure], visitors: list[Measure]) -> MeasureSpace:
        dim = measures[0].dim  # 4 with normals.
        kind: QuantileTables | PixelTables
        if self.method != "euclidean":
            kind = QuantileTables(dim, self.stretch if dim == 4 else 0)
        elif self.outline:
            kind = PixelTables(BLURS["normals" if dim == 4 else "outline"], is_filled=False)
        else:
            kind = PixelTables(BLURS["filled"], is_filled=True)
        return PoseSpace(measures, kind, self.ignore_rotation, self.ignore_mirror, self.progress)

    def _keep_centres(self, centres: list[Measure], run: Run) -> None:
        self._tables = [centre.table for centre in run.centres]
        self._means = [centre.mean for centre in run.centres]
        self.cluster_centers_ = [Measure(centre.points[:, :2]) for centre in centres]
        self.center_normals_ = [c.points[:, 2:] for c in centres] if centres[0].dim == 4 else None

    def _centres_in(self, space: MeasureSpace) -> list:
        if self._tables:
            return list(map(Centre, self._tables, self._means))
        # An old pickle has no tables, and predicts from its centres.
        points = [centre.points for centre in self.cluster_centers_]
        if self.center_normals_ is not None:
            points = list(map(np.hstack, zip(points, self.center_normals_, strict=True)))
        return [space.centre(Measure(each)) for each in points]


def cluster_shapes(
    masks: Iterable[ArrayLike] | Mapping[str, ArrayLike], n_clusters: int, **options: Any
) -> ShapeKMeans:
    """Group silhouettes by shape, whatever their position, size, rotation and reflection.

    `masks` is a list of 2-D boolean arrays, or the dictionary that `read_shapes` returns. The
    result is a fitted `ShapeKMeans`, whose docstring has the objective and the `options`, such as
    ``random_state=0`` or ``ignore_rotation=False``.

    Examples
    --------
    >>> import wtools as wt
    >>> import numpy as np
    >>> bar, square = np.ones((8, 40), bool), np.ones((20, 20), bool)
    >>> fit = wt.cluster_shapes([bar, bar.T, square], 2, n_points=64, random_state=0)
    >>> (fit.labels_ == fit.labels_[0]).tolist()
    [True, True, False]

    References
    ----------
    Long. Wasserstein barycenter applied to k-means clustering.

    Rabin et al. (2011). Wasserstein barycenter and its application to texture mixing.

    Srivastava et al. (2011). Shape analysis of elastic curves in Euclidean spaces.
    """
    return ShapeKMeans(n_clusters, **options).fit(masks)


def shape_distances(
    masks: Iterable[ArrayLike] | Mapping[str, ArrayLike], **options: Any
) -> np.ndarray:
    r"""The matrix of distances that `cluster_shapes` uses, given the same `masks` and `options`.

    Let :math:`p_\theta` and :math:`q_\theta` be the quantile functions of two shapes' projections
    on the direction :math:`\theta`, after the second is rotated or reflected by :math:`g`. With
    :math:`w` for `stretch`, and shapes scaled to a radius of 1,

    .. math::

        d^2 = \min_g \frac{1}{L} \sum_\theta \int_0^1 (p_\theta - q_\theta)^2
        + w^2 \Big(\sqrt{p'_\theta} - \sqrt{q'_\theta}\Big)^2 \, du.

    The first term is the squared sliced Wasserstein distance, over :math:`L` directions. The
    second is the elastic (square-root velocity) term, which is used only with normals. Both are
    approximated from bins of equal mass: 24 of them, or 16 without the elastic term.

    Examples
    --------
    >>> import wtools as wt
    >>> import numpy as np
    >>> bar, square = np.ones((8, 40), bool), np.ones((20, 20), bool)
    >>> wt.shape_distances([bar, bar.T, square])[0].round(1).tolist()
    [0.0, 0.0, 0.9]

    References
    ----------
    Rabin et al. (2011). Wasserstein barycenter and its application to texture mixing.

    Srivastava et al. (2011). Shape analysis of elastic curves in Euclidean spaces.
    """
    model = ShapeKMeans(**options)
    return model._distances(model._read(masks))
