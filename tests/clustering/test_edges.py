"""A bin with edges has its mass spread between them."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import KMeans

import wtools as wt

pytestmark = pytest.mark.filterwarnings("error")

EDGES = [-0.5, 0.5, 1.5, 18.5]
INTERVALS = pd.IntervalIndex.from_breaks(EDGES)
ROWS = np.random.default_rng(0).dirichlet(np.ones(3), 8)
FORMS = {
    "edges": (ROWS, {"bins": EDGES}),
    "counts": (pd.DataFrame(50 * ROWS, columns=list("abc")), {"bins": INTERVALS}),
    "list": (ROWS, {"bins": list(INTERVALS)}),
    "headings": (pd.DataFrame(ROWS, columns=INTERVALS), {}),
    "categories": (pd.DataFrame(ROWS[:, ::-1], columns=pd.CategoricalIndex(INTERVALS[::-1])), {}),
}


def quantiles(rows, edges, n=400_000):
    """Of densities that are constant in each bin, by inverting their CDFs on a fine grid."""
    levels = (np.arange(n) + 0.5) / n
    return np.array([np.interp(levels, np.r_[0, np.cumsum(row)], edges) for row in rows])


def test_a_little_mass_goes_a_little_way():
    distances = wt.pairwise_distances([[0.5, 0.5], [0.49, 0.51]], bins=[0, 10, 20])
    assert distances[0, 1] == pytest.approx(0.2 / 3**0.5, abs=1e-5)


def test_mass_that_crosses_an_empty_bin_goes_the_whole_way():
    rows, edges = [[0.501, 0, 0.499], [0.503, 0, 0.497]], [0, 1, 1000, 1001]
    distances = wt.pairwise_distances(rows, bins=edges)
    assert distances[0, 1] == pytest.approx(999 * 0.002**0.5, rel=1e-4)


@pytest.mark.parametrize("form", FORMS)
def test_every_function_spreads_every_form(form):
    (X, options), exact = FORMS[form], quantiles(ROWS, EDGES)
    expected = squareform(pdist(exact)) / exact.shape[1] ** 0.5
    np.testing.assert_allclose(wt.pairwise_distances(X, **options), expected, atol=2e-3)
    centre = wt.barycenter(X, **options)
    np.testing.assert_allclose(centre.quantile(0.3), exact[:, 120_000].mean(), atol=0.05)
    fit = wt.WassersteinKMeans(1, **options).fit(X)
    assert fit.inertia_ == pytest.approx(exact.var(axis=0).mean() * len(ROWS), rel=1e-3)
    rows = wt.QuantileEmbedding(**options).fit(X).transform(np.array(X))
    np.testing.assert_allclose(10 * rows, exact.reshape(8, 100, -1).mean(axis=2), atol=1e-5)


@pytest.mark.parametrize("form", ["edges", "counts", "list", "headings"])
def test_a_fit_spreads_new_rows_also_once_it_is_stored(form, tmp_path):
    X, options = FORMS[form]
    fit = wt.WassersteinKMeans(2, random_state=0, **options).fit(X)
    fit.save(tmp_path / "fit.npz")
    for each in fit, wt.load_clustering(tmp_path / "fit.npz"), pickle.loads(pickle.dumps(fit)):
        assert (each.score(ROWS), each.score(X)) == pytest.approx((-fit.inertia_,) * 2)


def test_the_euclidean_baseline_still_compares_bin_with_bin():
    fit = wt.WassersteinKMeans(2, method="euclidean", bins=EDGES, random_state=0).fit(ROWS)
    assert fit.inertia_ == pytest.approx(KMeans(2, n_init=10, random_state=0).fit(ROWS).inertia_)


def test_intervals_that_overlap_are_refused():
    with pytest.raises(ValueError, match=r"the bins overlap: \[0.0, 2.0\], \[1.0, 3.0\]"):
        wt.pairwise_distances(np.eye(2), bins=pd.IntervalIndex.from_tuples([(0, 2), (1, 3)]))


def test_an_earlier_fit_with_intervals_that_overlap_answers_also_when_saved_anew(tmp_path):
    fit = wt.WassersteinKMeans(2, bins=[1, 2], random_state=0).fit(np.eye(2))
    fit.bins = pd.IntervalIndex.from_tuples([(0, 2), (1, 3)])
    del fit._spreads  # Such a fit took intervals for their middles.
    fit.save(tmp_path / "fit.npz")
    for each in fit, wt.load_clustering(tmp_path / "fit.npz"):
        assert sorted(each.transform([[1, 0]])[0]) == pytest.approx([0, 1])


@pytest.mark.parametrize("name", ["format-1.npz", "format-1.pickle", "format-2.npz"])
def test_a_fit_that_was_stored_before_keeps_mass_at_the_middles(name, tmp_path):
    """Each was fitted to [1, 0] and [0, 1], with bins=[0, 10, 20], by the code of its format."""
    path = Path(__file__).parents[1] / "released" / "edges" / name
    fit = wt.load_clustering(path) if path.suffix == ".npz" else pickle.loads(path.read_bytes())
    assert fit.cluster_centers_[0].total == 1
    fit.save(tmp_path / "again.npz")
    for each in fit, wt.load_clustering(tmp_path / "again.npz"):
        assert sorted(each.transform([[1, 0]])[0]) == pytest.approx([0, 10])
        assert sorted(each.transform([[0.99, 0.01]])[0]) == pytest.approx([1, 99**0.5])
    nearest = fit.fit(np.eye(2)).transform([[0.99, 0.01]]).min()  # A new fit spreads the mass.
    assert nearest == pytest.approx(0.34**0.5, rel=1e-3)
