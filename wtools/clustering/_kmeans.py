"""K-means for measures, as a scikit-learn estimator, and opening a saved fit."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from wtools._messages import check_choice, check_count, warn_unused
from wtools.clustering._estimator import KMeansBase
from wtools.clustering._saving import load_fit
from wtools.clustering._shapes import ShapeKMeans
from wtools.clustering._spaces import (
    ExactSpace,
    LineSpace,
    MeasureSpace,
    SinkhornSpace,
    TableSpace,
    WeightSpace,
)
from wtools.transport import (
    Measure,
    as_measures,
    bins_of,
    check_same_bins,
    default_reg,
    heading_positions,
    interval_ends,
    items_of,
    pairwise_distances,
    positive,
    slicing_directions,
    variance,
    with_mass,
)

MAX_TABLE_ENTRIES = 2_000_000_000  # 16 GB of tables.


@dataclass(eq=False, repr=False)
class WassersteinKMeans(KMeansBase):
    r"""K-means in which the items are measures, the distance is W2 and centres are barycenters.

    Lloyd's algorithm alternates between the labels :math:`c_i` and the centres :math:`\nu_j` to
    lower the objective, and may stop short of its minimum:

    .. math:: J = \sum_i W_2^2(\mu_i, \nu_{c_i}).

    The default method puts the sliced Wasserstein distance in the place of :math:`W_2`.

    `X` is a list of `Measure`, the dictionary that `read_distributions` returns, or an array of
    shape (n, N) whose rows are histograms. On a line the three transport methods are one, and
    exact.

    Parameters
    ----------
    n_clusters : int
    method : {"sliced", "exact", "sinkhorn", "euclidean"}
        "sliced" compares quantile tables (see `quantile_table`). It iterates on mean tables
        and fits a measure to each at the end. "exact" and "sinkhorn" use the `distance` of
        that name, and move the points of each centre. "euclidean" is the baseline: it compares
        and averages weights point by point, so it is for measures on a shared grid. Each has
        mass 1, so a small silhouette is a bright one; plain 0/1 pixels may be a stronger baseline.
    bins : array, optional
        The positions of histograms' N bins, of shape (N,) or (N, dim), or their N + 1 edges,
        between which the mass is spread. Rows may then be counts. By default each row must sum to
        1, and the bins are a DataFrame's headings if those are numbers or intervals, or else at
        0, ..., N - 1.
    init : "k-means++", "random", "ward", or `n_clusters` starting centres in the form of `X`
        k-means++ is the greedy form, and "random" is as on Long's slides. With "ward", one restart
        begins at the hierarchical clusters of up to 2,000 items, which helps when clusters are many
        and small, and the rest by k-means++. An empty cluster takes the measure that is furthest
        from its centre; with fewer distinct measures than clusters, `fit` warns.
    n_init : int or "auto"
        Restarts. "auto" is 3 where each distance is a transport problem, and 10 otherwise.
    max_iter : int
        The most updates in one restart. With 0, the centres are the starting ones.
    tol : float
        A restart ends when a step lowers the objective by less than this share of it.
    algorithm : {"lloyd", "hartigan"}
        When Lloyd's steps stall, "hartigan" also tries moving single measures between clusters.
    n_directions, n_quantiles : int
        The size of the tables, for "sliced".
    reg : float, optional
        For "sinkhorn", as in `distance`.
    n_jobs : int, optional
        Restarts run through joblib, so ``joblib.parallel_config`` can send them to a cluster.
    progress : bool
        Show a bar for work that lasts more than two seconds.
    random_state : int, RandomState or None
        The seed of the restarts.

    Attributes
    ----------
    cluster_centers_ : list of Measure
        `labels_`, `inertia_`, `predict`, `transform` and `score` all use these centres. On a line
        they are numbered by their mean, unless `init` gave them an order.
    labels_ : array of shape (n,)
    names_ : list or None
        The keys of a dictionary or the index of a DataFrame, in the order of `labels_`. They may be
        patients' ids, so a pickle leaves them out, and `save` writes them to a file of their own.
    n_features_in_ : int
        The number of bins of histograms, or else of the points' coordinates.
    feature_names_in_ : array of str
        The columns of a DataFrame, if they are text.
    inertia_ : float
        The sum of squared distances from each measure to its centre. For "sliced" they come from
        the binned tables, which can only lower a distance.
    history_ : array, one longer than `n_iter_`
        The winning restart's objective after each assignment; it never rises. For "sliced" it
        is that of the mean tables, and so usually ends below `inertia_`. For large data the
        restarts run on an approximation, and it covers only the final run on the whole data.
    n_iter_ : int
        The number of updates in `history_`.

    Examples
    --------
    >>> import wtools as wt
    >>> waits = {"a": wt.Measure([1, 3]), "b": wt.Measure([3, 5]), "c": wt.Measure([20, 30])}
    >>> fit = wt.WassersteinKMeans(2, init=[waits["a"], waits["c"]]).fit(waits)
    >>> dict(zip(fit.names_, fit.labels_.tolist()))
    {'a': 0, 'b': 0, 'c': 1}
    >>> fit.cluster_centers_[0].points.ravel().round(3).tolist(), round(fit.inertia_, 3)
    ([2.0, 4.0], 2.0)

    References
    ----------
    Lloyd (1982). Least squares quantization in PCM.

    Agueh and Carlier (2011). Barycenters in the Wasserstein space.

    Rabin et al. (2011). Wasserstein barycenter and its application to texture mixing.

    Cuturi and Doucet (2014). Fast computation of Wasserstein barycenters.

    Arthur and Vassilvitskii (2007). k-means++: the advantages of careful seeding.

    Long. Wasserstein barycenter applied to k-means clustering.
    """

    n_clusters: int = 8
    _: KW_ONLY
    method: Literal["sliced", "exact", "sinkhorn", "euclidean"] = "sliced"
    bins: ArrayLike | None = None
    init: str | Sequence[Measure] | np.ndarray = "k-means++"
    n_init: int | Literal["auto"] = "auto"
    max_iter: int = 100
    tol: float = 1e-4
    algorithm: Literal["lloyd", "hartigan"] = "lloyd"
    n_directions: int = 32
    n_quantiles: int = 32
    reg: float | None = None
    n_jobs: int | None = None
    progress: bool = True
    random_state: int | np.random.RandomState | None = None

    _kind = "measures"
    _bins: list | None = field(default=None, init=False)  # What fitted histograms call their bins.
    _positions: list | None = field(default=None, init=False)  # Headings: numbers or intervals.
    _spreads: bool = field(default=False, init=False)  # Stored fits of format 2 or less do not.
    _has_slices: bool = field(default=False, init=False)  # Some mass was spread within bins.

    def describe(self, levels: ArrayLike = (0.1, 0.25, 0.5, 0.75, 0.9)) -> pd.DataFrame:
        """For measures on a line: each cluster's ``size``, and a summary of its centre.

        That has its ``mean``, its ``spread``, which is the standard deviation, and its quantiles at
        the `levels`. A barycenter's mean and quantiles are the averages of its members'.

        >>> import wtools as wt
        >>> waits = [wt.Measure([20, 30]), wt.Measure([1, 3]), wt.Measure([3, 5])]
        >>> wt.WassersteinKMeans(2).fit(waits).describe([0.9]).round(3).reset_index()
           cluster  size  mean  spread   90%
        0        0     2   3.0     1.0   4.0
        1        1     1  25.0     5.0  30.0
        """
        check_is_fitted(self, "labels_")
        centres, levels = self.cluster_centers_, np.ravel(levels)
        if (dim := centres[0].dim) > 1:
            raise ValueError(f"describe is for measures on a line, and these are {dim}-D")
        rows = [[c.mean[0], variance(c) ** 0.5, *self._quantiles(c, levels)] for c in centres]
        table = pd.DataFrame(rows, columns=["mean", "spread", *(f"{100 * p:g}%" for p in levels)])
        table.insert(0, "size", np.bincount(self.labels_, minlength=len(centres)))
        return table.rename_axis("cluster")

    def _quantiles(self, centre: Measure, levels: np.ndarray) -> np.ndarray:
        """A percentile of spread mass is where two slices meet, halfway between their points."""
        below = centre.quantile(levels)
        if not self._has_slices:
            return below
        return (below + centre.quantile(np.minimum(levels + 1e-9, 1))) / 2

    def _read(self, X: Any) -> list[Measure]:
        X = X if hasattr(X, "columns") else items_of(X)  # A generator can be read only once.
        self._bins, self._positions = bins_of(X) or None, heading_positions(X)
        measures = as_measures(X, self.bins)
        self.n_features_in_ = len(self._bins) if self._bins else measures[0].dim
        if hasattr(X, "columns") and all(isinstance(heading, str) for heading in X.columns):
            self.feature_names_in_ = np.array(X.columns, object)
        self._check_method_options(self._method_for(measures))
        self._spreads = self.method != "euclidean"  # The baseline compares bin with bin.
        self._has_slices = self._spreads and any(each.observed is not each for each in measures)
        return self._as_compared(measures)

    def _read_more(self, X: Any, dim: int) -> list[Measure]:
        items, headings = items_of(X), heading_positions(X)
        if self._bins and (bins := bins_of(X if hasattr(X, "columns") else items)):
            check_same_bins(bins, self._bins, "the fit")
            headings = self._positions
        ends = None if self._spreads else interval_ends(self.bins)
        places = np.mean(ends, axis=1) if ends else self.bins  # Unspread intervals may overlap.
        return self._as_compared(as_measures(items, places, dim, headings))

    def _as_compared(self, measures: list[Measure]) -> list[Measure]:
        return [with_mass(each if self._spreads else each.observed) for each in measures]

    def _method_for(self, measures: list[Measure]) -> str:
        check_choice("method", self.method, "sliced", "exact", "sinkhorn", "euclidean")
        return "line" if measures[0].dim == 1 and self.method != "euclidean" else self.method

    def _check_method_options(self, used: str) -> None:
        if self.reg is not None:
            positive("reg", self.reg)
        check_count("n_quantiles", self.n_quantiles)
        check_count("n_directions", self.n_directions)
        user = f"method={self.method!r}"
        if used == "line" and self.method != "exact":
            user = "On a line transport is exact, so the fit"
        warn_unused(
            user,
            reg=self.reg is not None and used != "sinkhorn",
            n_directions=self.n_directions != type(self).n_directions and used != "sliced",
            n_quantiles=self.n_quantiles != type(self).n_quantiles and used != "sliced",
        )

    def _fit(self, measures: list[Measure]) -> Self:
        if self._method_for(measures) == "sinkhorn":
            self.reg_ = self.reg or default_reg(measures)
        return super()._fit(measures)

    def _space(self, measures: list[Measure], visitors: list[Measure]) -> MeasureSpace:
        match self._method_for(measures):
            case "euclidean":
                return WeightSpace(measures, visitors)
            case "line":
                return LineSpace(measures)
            case "exact":
                return ExactSpace(measures, visitors)
            case "sinkhorn":
                return SinkhornSpace(measures, visitors, self.reg_)
        directions = slicing_directions(measures[0].dim, self.n_directions)
        if (entries := len(measures) * len(directions) * self.n_quantiles) > MAX_TABLE_ENTRIES:
            raise ValueError(
                f"the tables would hold {entries:,} numbers (the limit is {MAX_TABLE_ENTRIES:,}); "
                "lower n_directions or n_quantiles, or fit a sample and predict the rest in parts"
            )
        return TableSpace(measures, visitors, directions, self.n_quantiles, self.progress)

    def _distances(self, measures: list[Measure]) -> np.ndarray:
        match self._method_for(measures):
            case "line" | "exact":
                return pairwise_distances(measures)
            case "sinkhorn":
                return pairwise_distances(measures, method="sinkhorn", reg=self.reg)
        return super()._distances(measures)


def load_clustering(path: str | PathLike) -> WassersteinKMeans | ShapeKMeans:
    """Open what the `save` of a `WassersteinKMeans` or a `ShapeKMeans` wrote.

    The file holds no pickle, so opening one runs no code. The fit has its names if the ``.private``
    file lies beside it. Those that are text, numbers, dates or tuples of those come back as they
    were, and any others as their text.

    Examples
    --------
    >>> import wtools as wt
    >>> short, long = wt.Measure([1, 3]), wt.Measure([20, 30])
    >>> wt.WassersteinKMeans(2, init=[short, long]).fit([short, long]).save("waits.npz")
    >>> wt.load_clustering("waits.npz").predict([wt.Measure([18, 25])]).tolist()
    [1]

    References
    ----------
    Lloyd (1982). Least squares quantization in PCM.
    """
    return load_fit(path, WassersteinKMeans, ShapeKMeans)
