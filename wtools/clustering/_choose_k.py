"""Choosing the number of clusters, by three scores that need no true classes."""

import warnings
from collections.abc import Iterable
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.utils import check_random_state

from wtools._messages import check_count, progress_bar
from wtools.clustering._estimator import KMeansBase
from wtools.clustering._kmeans import WassersteinKMeans

MAX_SCORED = 1000  # The silhouette score needs all pairs, and stability needs many fits.
RESAMPLED = 0.8


def choose_k(
    X: Any,
    ks: Iterable[int] = range(2, 9),
    *,
    estimator: KMeansBase | None = None,
    n_resamples: int = 10,
    random_state: int | np.random.RandomState | None = None,
    **options: Any,
) -> pd.DataFrame:
    r"""Fit k-means for each number of clusters, and score the fits without any true classes.

    With :math:`a_i` the mean distance from item :math:`i` to the rest of its cluster, and
    :math:`b_i` that to the nearest other cluster, the silhouette score is

    .. math:: \frac{1}{n} \sum_i \frac{b_i - a_i}{\max(a_i, b_i)}.

    Parameters
    ----------
    X : measures or histograms, as for `WassersteinKMeans.fit`
    ks : list of int
        The numbers of clusters to try.
    estimator : WassersteinKMeans or ShapeKMeans, optional
        Give ``ShapeKMeans()`` if `X` holds masks.
    n_resamples : int
        The number of fits to random subsets, for the stability.
    random_state : int, RandomState or None
        With a number, each row's fit is the one that the estimator gives with that seed.
    **options
        The estimator's options, such as ``bins=`` or ``method=``.

    Returns
    -------
    DataFrame indexed by k, for `plots.choice_of_k`
        - inertia: the objective. It falls with k whatever the data, so look for an elbow.
        - silhouette: the silhouette score, in the estimator's distance. NaN for k = 1.
        - stability: the mean adjusted Rand index between the fit's labels and those predicted
          by a fit to a random 80% of the items (after Ben-Hur et al., 2002). NaN for k = 1.

        Beyond 1,000 items, the last two are computed on a random 1,000.

    Examples
    --------
    >>> import wtools as wt
    >>> starts = [0, 1, 2, 20, 21, 22, 40, 41, 42]
    >>> measures = [wt.Measure([start, start + 1]) for start in starts]
    >>> scores = wt.choose_k(measures, [2, 3, 4], n_resamples=2, n_init=2, random_state=0)
    >>> int(scores.silhouette.idxmax()), round(float(scores.inertia[3]), 3)
    (3, 6.0)

    References
    ----------
    Rousseeuw (1987). Silhouettes: a graphical aid to the interpretation and validation of cluster
    analysis.

    Ben-Hur et al. (2002). A stability based method for discovering structure in clustered data.

    Hubert and Arabie (1985). Comparing partitions.
    """
    ks = list(dict.fromkeys(ks)) if isinstance(ks, Iterable) else []
    if not ks:
        raise ValueError("ks must list the numbers of clusters to try, such as range(2, 9)")
    for k in ks:
        check_count("each k", k, 1)
    check_count("n_resamples", n_resamples, 1)
    model = clone(WassersteinKMeans() if estimator is None else estimator).set_params(**options)
    if not isinstance(model.init, str):
        raise ValueError("given centres fix the number of clusters; leave out init=")
    if random_state is not None:
        model.set_params(random_state=random_state)
    shows_progress, model.progress = model.progress, False
    model._check_options()
    measures, rng = model._read(X), check_random_state(model.random_state)
    if max(ks) > len(measures):
        raise ValueError(
            f"cannot make {max(ks)} clusters of {len(measures)} items; lower the largest k"
        )
    chosen = np.sort(rng.permutation(len(measures))[: max(MAX_SCORED, 2 * max(ks))])
    scored = [measures[index] for index in chosen]
    orders = [rng.permutation(len(scored)) for _ in range(n_resamples)]
    distances, rows = model._distances(scored), []
    for k in progress_bar(ks, "choosing k", shows_progress):
        model.set_params(n_clusters=k)._fit(measures)
        inertia, labels = model.inertia_, model.labels_[chosen]
        silhouette = stability = np.nan
        if 1 < len(set(labels)) < len(scored):
            silhouette = silhouette_score(distances, labels, metric="precomputed")
            size = max(min(ceil(RESAMPLED * len(scored)), len(scored) - 1), k)
            with warnings.catch_warnings():  # A resample may hold too few distinct items.
                warnings.simplefilter("ignore", ConvergenceWarning)
                fits = (model._fit([scored[i] for i in order[:size]]) for order in orders)
                predicted = [fit._shortlist(scored).argmin(axis=1) for fit in fits]
            stability = np.mean([adjusted_rand_score(labels, each) for each in predicted])
        rows.append((inertia, silhouette, stability))
    return pd.DataFrame(rows, pd.Index(ks, name="k"), ["inertia", "silhouette", "stability"])
