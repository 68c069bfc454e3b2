"""Restarts on a sketch: from 100,000 points on a line, and from 2,000 sliced measures."""

import numpy as np
import ot
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import wtools as wt


def by_pot(a, b):
    return ot.wasserstein_1d(a.points[:, 0], b.points[:, 0], a.weights, b.weights, p=2) ** 0.5


@pytest.mark.parametrize("is_large", [False, True])
def test_on_a_line_the_fit_is_exact_with_a_sketch_or_without(is_large, samples):
    measures = samples()
    if is_large:
        noise = np.random.default_rng(0).normal(size=(18, 6000))
        measures = {i: wt.Measure(row + 6 * (i % 3)) for i, row in enumerate(noise)}
    fit = wt.WassersteinKMeans(3, random_state=0).fit(measures)
    assert fit.names_ == list(measures) and fit.n_features_in_ == 1
    assert adjusted_rand_score(np.arange(18) % 3, fit.labels_) == 1
    exact = [[by_pot(m, centre) for centre in fit.cluster_centers_] for m in measures.values()]
    np.testing.assert_allclose(fit.transform(measures), exact, rtol=1e-8)
    for cluster, centre in enumerate(fit.cluster_centers_):
        members = [m for m, j in zip(measures.values(), fit.labels_, strict=True) if j == cluster]
        assert wt.distance(centre, wt.barycenter(members)) < 1e-6
    assert fit.fit(list(measures.values())).names_ is None


@pytest.mark.slow
def test_restarts_on_principal_components_do_as_well_as_scikit_learn():
    rng = np.random.default_rng(0)
    stretches = rng.normal(size=(6, 2, 2))
    measures = [wt.Measure(rng.normal(size=(40, 2)) @ stretches[i % 6]) for i in range(2000)]
    tables = [wt.quantile_table(m, wt.slicing_directions(2, 32)).ravel() / 32 for m in measures]
    fit = wt.WassersteinKMeans(6, random_state=0).fit(measures)
    assert fit.history_[-1] == pytest.approx(
        KMeans(6, n_init=10, random_state=0).fit(tables).inertia_, rel=0.005
    )
    assert np.array_equal(fit.predict(measures), fit.labels_)


def test_a_centre_is_carried_from_a_group_with_two_to_a_group_with_none():
    groups = np.arange(2000) % 20
    points = np.c_[groups % 5, groups // 5] + np.random.default_rng(0).normal(0, 0.02, (2000, 2))
    model = wt.WassersteinKMeans(20, init="random", n_init=2, n_quantiles=1, random_state=0)
    measures = [wt.Measure([point]) for point in points]
    assert adjusted_rand_score(groups, model.fit_predict(measures)) == 1
    assert adjusted_rand_score(groups[1:], model.fit_predict(measures[1:])) < 0.95  # No sketch.


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_kinds", [1, 3])
def test_copies_have_no_variance_to_sketch_or_to_split(n_kinds):
    kinds = np.arange(2000) % n_kinds
    fit = wt.WassersteinKMeans(n_kinds, n_init=2, n_quantiles=1, random_state=0)
    fit.fit([wt.Measure([[kind, kind**2]]) for kind in kinds])
    assert adjusted_rand_score(kinds, fit.labels_) == 1 and fit.inertia_ == pytest.approx(0)
