"""Clustering silhouettes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from wtools._messages import check_choice, warn_unused
from wtools.clustering._estimator import KMeansBase
from wtools.clustering._lloyd import MeasureSpace, progress_bar
from wtools.clustering._outline import checked_mask, shape_measure
from wtools.clustering._pose_space import Centre, PoseSpace
from wtools.clustering._pose_tables import PixelTables, QuantileTables
from wtools.transport import Measure, items_of, names_of

NORMALS, STRETCH = 0.7, 1.5
BLURS = {"filled": 0.05, "outline": 0.1, "normals": 0.16}  # The baseline's blur, in radii.


class ShapeKMeans(KMeansBase):
    r"""Sliced Wasserstein k-means for silhouettes. `X` is a list of masks, of any sizes.

    Each mask becomes a `shape_measure`. With :math:`d` the distance of `shape_distances`, which
    aligns each shape :math:`\mu_i` with its centre :math:`\nu_{c_i}`, Lloyd's algorithm lowers

    .. math:: J = \sum_i d^2(\mu_i, \nu_{c_i}).

    Parameters and attributes that are not listed here are those of `WassersteinKMeans`.

    Parameters
    ----------
    n_clusters : int
        The number of clusters.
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

    # Defaults for old pickles, which lack these attributes.
    method: str = "sliced"
    stretch: float = 0.0
    _tables: list[np.ndarray] | None = None
    _means: list[np.ndarray]

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        method: Literal["sliced", "euclidean"] = "sliced",
        outline: bool = True,
        normals: float = NORMALS,
        stretch: float = STRETCH,
        ignore_position: bool = True,
        ignore_size: bool = True,
        ignore_rotation: bool = True,
        ignore_mirror: bool = True,
        n_points: int | None = None,
        init: str | Sequence[ArrayLike] = "ward",
        n_init: int | Literal["auto"] = 10,
        max_iter: int = 100,
        tol: float = 1e-3,
        algorithm: Literal["lloyd", "hartigan"] = "hartigan",
        n_jobs: int | None = None,
        progress: bool = True,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.outline = outline
        self.normals = normals
        self.stretch = stretch
        self.ignore_position = ignore_position
        self.ignore_size = ignore_size
        self.ignore_rotation = ignore_rotation
        self.ignore_mirror = ignore_mirror
        self.n_points = n_points
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.algorithm = algorithm
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state

    def _measures(self, X: Any, dim: int | None = None) -> list[Measure]:
        items = items_of(X)
        named = zip(names_of(X) or range(len(items)), items, strict=True)
        masks = [checked_mask(mask, f"mask {name!r}") for name, mask in named]
        if not masks:
            raise ValueError("the list of masks is empty")
        if dim is None:
            self._check_shape_options()
        return [
            shape_measure(
                mask,
                outline=self.outline,
                normals=self.normals if self.outline else min(self.normals, 0),
                n_points=self.n_points,
                ignore_position=self.ignore_position,
                ignore_size=self.ignore_size,
            )
            for mask in progress_bar(masks, "tracing", self.progress)
        ]

    def _check_shape_options(self) -> None:
        check_choice("method", self.method, "sliced", "euclidean")
        if not 0 <= self.stretch < np.inf:
            raise ValueError(f"stretch must be 0 or a positive weight, got {self.stretch!r}")
        if self.method == "euclidean" and not (self.ignore_position and self.ignore_size):
            raise ValueError(
                'method="euclidean" centres and scales every shape; to let position or size count, '
                "give the pixels to scikit-learn's KMeans"
            )
        warn_unused("A filled shape", normals=not self.outline and self.normals not in (0, NORMALS))
        has_stretch = self.method == "sliced" and self.outline and self.normals
        unused = not has_stretch and self.stretch not in (0, STRETCH)
        warn_unused("Without both transport and normals, the fit", stretch=unused)

    def _space(
        self, measures: list[Measure], centres: list[Measure], fitting: bool
    ) -> MeasureSpace:
        dim = measures[0].dim
        kind: QuantileTables | PixelTables = QuantileTables(dim, self.stretch if dim == 4 else 0)
        if self.method == "euclidean":
            blur = BLURS["normals" if dim == 4 else "outline" if self.outline else "filled"]
            kind = PixelTables(blur, is_filled=not self.outline)
        return PoseSpace(measures, kind, self.ignore_rotation, self.ignore_mirror, self.progress)

    def _with_centres(self, measures: list[Measure]) -> tuple[MeasureSpace, list]:
        space, centres = super()._with_centres(measures)
        return space, list(map(Centre, self._tables, self._means)) if self._tables else centres

    def _keep_centres(self, centres: list[Measure], own: list[Centre]) -> None:
        self._tables, self._means = [each.table for each in own], [each.mean for each in own]
        self.cluster_centers_ = [Measure(centre.points[:, :2]) for centre in centres]
        self.center_normals_ = [c.points[:, 2:] for c in centres] if centres[0].dim == 4 else None

    def _centres(self) -> list[Measure]:
        if self.center_normals_ is None:
            return self.cluster_centers_
        pairs = zip(self.cluster_centers_, self.center_normals_, strict=True)
        return [Measure(np.hstack([centre.points, normals])) for centre, normals in pairs]


def cluster_shapes(
    masks: Iterable[ArrayLike] | Mapping[str, ArrayLike], n_clusters: int, **options: Any
) -> ShapeKMeans:
    """Group silhouettes by shape, whatever their position, size, rotation and reflection.

    This fits a `ShapeKMeans`, which gives the objective.

    Parameters
    ----------
    masks : list of 2-D boolean arrays, or the dictionary that `read_shapes` returns
    n_clusters : int
        The number of clusters.
    **options
        Those of `ShapeKMeans`, such as ``random_state=0`` or ``ignore_rotation=False``.

    Returns
    -------
    ShapeKMeans
        Fitted, with `labels_`, `cluster_centers_`, and a `predict` that takes new masks.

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
    r"""The distances between silhouettes that `cluster_shapes` uses with the same `options`.

    Let :math:`p_\theta` and :math:`q_\theta` be the quantile functions of two shapes' projections
    on the direction :math:`\theta`, after the second is rotated or reflected by :math:`g`. With
    :math:`w` for `stretch`, and shapes scaled to a radius of 1,

    .. math::

        d^2 = \min_g \frac{1}{L} \sum_\theta \int_0^1 (p_\theta - q_\theta)^2
        + w^2 \Big(\sqrt{p'_\theta} - \sqrt{q'_\theta}\Big)^2 \, du.

    The first term is the squared sliced Wasserstein distance, over :math:`L` directions. The
    second is the elastic (square-root velocity) term, which is used only with normals. Both are
    approximated from bins of equal mass: 24 of them, or 16 without the elastic term.

    Parameters
    ----------
    masks : list of 2-D boolean arrays, or the dictionary that `read_shapes` returns
    **options
        Those of `ShapeKMeans`, such as ``stretch=0`` or ``ignore_rotation=False``.

    Returns
    -------
    array of shape (n, n)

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
    return model._distances(model._measures(masks))
