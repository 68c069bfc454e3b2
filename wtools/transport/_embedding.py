"""Distributions on a line as rows of quantiles, in which W2 is the Euclidean distance."""

import re
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array

from wtools._messages import check_count, short
from wtools.transport._inputs import as_measures, interval_ends, items_of, names_of, on_a_line
from wtools.transport._measure import Measure
from wtools.transport._sliced import quantile_table


@dataclass(eq=False, repr=False)
class QuantileEmbedding(TransformerMixin, BaseEstimator):
    r"""Turn distributions on a line into rows whose Euclidean distance is their W2 distance.

    With :math:`Q` a quantile function and :math:`B` for `n_quantiles`, a row's entry :math:`k` is

    .. math:: \sqrt{B} \int_{k/B}^{(k+1)/B} Q(u) \, du,

    which is its `quantile_table` over :math:`\sqrt{B}`. The distance between rows never exceeds W2,
    tends to it as :math:`B` grows, and equals it for samples whose sizes divide :math:`B`.

    On the rows, ``PCA`` is Wasserstein PCA, and ``LinearRegression`` is Fréchet regression, once
    `inverse_transform` has projected the results. Do not scale the columns first, or the distance
    is no longer W2.

    `X` is a list, dictionary or Series of `Measure` or of samples, or a table with a sample in
    each row. Rows are histograms if `bins` is given, or if a table's headings are intervals.

    Parameters
    ----------
    n_quantiles : int
    bins : array, optional
        The positions or edges of histograms' bins, as for `WassersteinKMeans`.
    bounds : (low, high)
        Limits for the points that `inverse_transform` gives, such as ``(0, None)`` for ages.

    References
    ----------
    Bigot et al. (2017). Geodesic PCA in the Wasserstein space by convex PCA.

    Petersen and Müller (2019). Fréchet regression for random objects with Euclidean predictors.

    The manual's page :doc:`/docs/distributions`.

    Examples
    --------
    >>> import wtools as wt
    >>> embedding = wt.QuantileEmbedding(4)
    >>> rows = embedding.fit_transform([[0, 2], [10, 10, 14, 18]])
    >>> embedding.inverse_transform([rows.mean(axis=0)])[0].points.ravel()  # Their barycenter.
    array([ 5.,  5.,  8., 10.])
    """

    n_quantiles: int = 100
    _: KW_ONLY
    bins: ArrayLike | None = None
    bounds: tuple[float | None, float | None] = (None, None)

    _intervals: Any = field(default=None, init=False)  # The headings in `fit`, if they were such.

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the options, and keep any intervals that head `X`; `y` is ignored."""
        check_count("n_quantiles", self.n_quantiles)
        self._limits()
        self._intervals = X.columns if interval_ends(getattr(X, "columns", ())) else None
        return self

    def transform(self, X: Any) -> np.ndarray:
        """A row for each distribution, of shape (n, n_quantiles)."""
        tables = [quantile_table(each, [[1]], self.n_quantiles) for each in self._measures(X)]
        return np.vstack(tables) / np.sqrt(self.n_quantiles)

    def inverse_transform(self, X: ArrayLike) -> list[Measure]:
        """For each row, the nearest distribution of `n_quantiles` equal masses within `bounds`.

        A row that falls anywhere is no quantile function, and isotonic regression projects it.
        """
        rows, limits = check_array(X, dtype=float), self._limits()
        if rows.shape[1] != self.n_quantiles:
            raise ValueError(f"the rows have {rows.shape[1]} entries, not {self.n_quantiles}")
        quantiles = rows * np.sqrt(self.n_quantiles)
        return [Measure(isotonic_regression(row).x.clip(*limits)) for row in quantiles]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The level at the middle of each column, as in "q0.005"."""
        levels = (np.arange(self.n_quantiles) + 0.5) / self.n_quantiles
        return np.array([f"q{level:g}" for level in levels], object)

    def _limits(self) -> np.ndarray:
        limits = np.array(self.bounds, float)  # None becomes NaN.
        if limits.shape != (2,) or limits[0] > limits[1]:
            raise ValueError(f"bounds must be (low, high), with None for no limit: {self.bounds}")
        return np.where(np.isnan(limits), [-np.inf, np.inf], limits)

    def _measures(self, X: Any) -> list[Measure]:
        names, headings = names_of(X), getattr(X, "columns", ())
        bins = self.bins
        if bins is None:
            bins = headings if interval_ends(headings) else self._intervals
        items: list = items_of(X) if bins is None else as_measures(X, bins)
        if len(headings) == 1 and bins is None and not all(np.isscalar(row[0]) for row in items):
            items = [row[0] for row in items]  # As a ColumnTransformer hands on one column.
        if not items:
            raise ValueError("X holds no distributions")
        called = (f"X[{short(repr(name))}]" for name in names or range(len(items)))
        measures = list(map(on_a_line, items, called))
        if not isinstance(items[0], Measure) and _look_like_histograms(measures, headings):
            raise ValueError(
                "the rows of X look like histograms. If they are, give their positions or edges as "
                "bins=; if they are samples, give a wt.Measure of each"
            )
        return measures


def _look_like_histograms(samples: list[Measure], headings: Iterable) -> bool:
    """Whether the headings are bands, or all rows are shares or percentages."""
    if any(re.match(r"\D*\d+ ?(-|–|to) ?\d+\D*$", str(heading)) for heading in headings):
        return True
    if len(samples) < 2 or len({len(sample) for sample in samples}) > 1 or len(samples[0]) < 3:
        return False
    sums = [sample.points.sum() for sample in samples]
    return np.allclose(sums, 1, rtol=0.02) or np.allclose(sums, 100, rtol=0.02)
