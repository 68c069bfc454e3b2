import pickle

import numpy as np
import ot
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV

import wtools as wt

METHODS = ["sliced", "exact", "sinkhorn", "euclidean"]
KINDS = np.arange(12) % 3


def blobs(seed=0):
    """Weighted measures of unequal sizes on a grid, of three kinds."""
    rng = np.random.default_rng(seed)
    images = np.zeros((len(KINDS), 6, 6))
    for image, kind in zip(images, KINDS, strict=True):
        patch = image[[np.s_[:2, :], np.s_[:, :2], np.s_[3:, 3:]][kind]]
        patch += rng.uniform(1, 2, patch.shape) * (rng.random(patch.shape) < 0.9)
    return [wt.Measure.from_image(image) for image in images]


def clouds(seed, count=25, dim=2):
    """Measures with no clear groups, on which k-means takes several steps."""
    rng = np.random.default_rng(seed)
    return [
        wt.Measure(rng.normal(size=(n, dim)) @ rng.normal(size=(dim, dim)), rng.random(n) ** 3)
        for n in rng.integers(1, 20, count)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_it_is_a_scikit_learn_estimator(method):
    measures = blobs()
    model = wt.WassersteinKMeans(3, method=method, random_state=0)
    with pytest.raises(NotFittedError):
        model.predict(measures)
    distances = model.fit_transform(measures)
    assert adjusted_rand_score(KINDS, model.labels_) == 1
    assert all(isinstance(centre, wt.Measure) for centre in model.cluster_centers_)
    assert np.array_equal(distances.argmin(axis=1), model.labels_)
    assert np.sum(distances.min(axis=1) ** 2) == pytest.approx(model.inertia_)
    assert model.score(measures) == pytest.approx(-model.inertia_)
    assert (np.diff(model.history_) <= 0).all() and len(model.history_) == model.n_iter_ + 1
    assert clone(model).fit(measures).inertia_ == model.inertia_
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(blobs(1)), model.labels_)
    assert model.transform([wt.Measure([[50.5, 0]])]).min() > (1 if method == "euclidean" else 30)


def test_grid_search():
    search = GridSearchCV(wt.WassersteinKMeans(random_state=0), {"n_clusters": [1, 3]}, cv=2)
    assert search.fit(blobs()).best_params_ == {"n_clusters": 3}


@pytest.mark.parametrize("method", ["exact", "sinkhorn"])
def test_transform_is_the_distance_to_the_centres(method):
    measures = clouds(0, 8)
    model = wt.WassersteinKMeans(2, method=method, reg=0.5, n_init=1, random_state=0).fit(measures)
    expected = wt.pairwise_distances(measures, model.cluster_centers_, method=method, reg=0.5)
    assert model.transform(measures) == pytest.approx(expected, abs=1e-3)
    assert model.history_[-1] < 0.9 * model.history_[0]


@pytest.mark.parametrize("dim", [2, 5])
def test_sliced_labels_and_inertia_come_from_the_real_centres(dim):
    measures = clouds(1, dim=dim)
    model = wt.WassersteinKMeans(3, random_state=0).fit(measures)
    directions = wt.slicing_directions(dim, 32)
    tables, centres = (
        np.array([wt.quantile_table(m, directions) for m in group])
        for group in (measures, model.cluster_centers_)
    )
    costs = np.square(tables[:, None] - centres).mean(axis=(2, 3))
    assert np.array_equal(costs.argmin(axis=1), model.labels_)
    assert costs.min(axis=1).sum() == pytest.approx(model.inertia_)
    assert model.history_[-1] <= model.inertia_ < 1.15 * model.history_[-1]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_bounds_skip_solves_and_change_nothing(seed, monkeypatch):
    measures = clouds(seed, dim=2 + seed % 2)
    model = wt.WassersteinKMeans(5, method="exact", n_init=1, random_state=seed)
    for n_steps in 1, 2, 100:
        model.set_params(max_iter=n_steps).fit(measures)
        costs = wt.pairwise_distances(measures, model.cluster_centers_) ** 2
        assert np.array_equal(model.labels_, costs.argmin(axis=1))
        assert model.history_[-1] == pytest.approx(costs.min(axis=1).sum())
    solve, solves = ot.emd, []
    monkeypatch.setattr(ot, "emd", lambda *a, **k: solves.append(1) or solve(*a, **k))
    assert np.array_equal(model.predict(measures), model.labels_)
    assert 0 < len(solves) < 0.7 * costs.size


@pytest.mark.parametrize("n", [1, 2, 9, 40])
def test_equal_masses_are_matched_exactly_from_the_last_steps_potentials(n):
    points = np.random.default_rng(n).integers(4, size=(10, n, 2))
    fit = wt.WassersteinKMeans(2, method="exact", random_state=0).fit(map(wt.Measure, points))
    centres = [centre.points for centre in fit.cluster_centers_]
    costs = np.array([[ot.emd2([], [], ot.dist(a, b)) for b in centres] for a in points])
    assert fit.inertia_ == pytest.approx(costs.min(axis=1).sum(), abs=1e-9)
    assert fit.transform(map(wt.Measure, points)) ** 2 == pytest.approx(costs, abs=1e-9)


def test_the_euclidean_baseline_is_scikit_learns_kmeans():
    rows = np.random.default_rng(0).dirichlet(np.ones(6), 80)
    ours = wt.WassersteinKMeans(4, method="euclidean", init=rows[:4], tol=0).fit(rows)
    theirs = KMeans(4, init=rows[:4], tol=0).fit(rows)
    assert np.array_equal(ours.labels_, theirs.labels_)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)


def test_histograms_are_clustered_exactly():
    rng = np.random.default_rng(0)
    rows = rng.multinomial(20, rng.dirichlet(np.full(7, 0.4), 40)) / 20
    model = wt.WassersteinKMeans(4, tol=0, random_state=0).fit(pd.DataFrame(rows))
    # Twenty counts are twenty quantiles, on which this is ordinary k-means.
    quantiles = np.array([np.repeat(range(7), np.rint(20 * row).astype(int)) for row in rows])
    means = np.array([quantiles[model.labels_ == j].mean(axis=0) for j in range(4)])
    costs = np.square(quantiles[:, None] - means).mean(axis=2)
    assert model.transform(rows) ** 2 == pytest.approx(costs)
    for centre, mean in zip(model.cluster_centers_, means, strict=True):
        assert wt.distance(centre, wt.Measure(mean)) < 1e-6


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("plane", [False, True])
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_duplicates(method, plane, init):
    spikes = [wt.Measure([[x, 0.1]]) for x in (0, 0, 0, 4)] if plane else np.eye(5)[[0, 0, 0, 4]]
    model = wt.WassersteinKMeans(2, method=method, init=init, n_init=1, random_state=0).fit(spikes)
    assert sorted(np.bincount(model.labels_)) == [1, 3] and model.inertia_ == 0
    with pytest.warns(ConvergenceWarning, match="only 2 distinct"):
        model.set_params(n_clusters=3).fit(spikes)
    assert model.inertia_ == 0 and np.isfinite(model.transform(spikes)).all()
    with pytest.raises(ValueError, match="5 clusters of 4 measures"):
        model.set_params(n_clusters=5).fit(spikes)


@pytest.mark.parametrize("method", ["sliced", "exact", "sinkhorn"])
def test_a_copy_moved_by_a_hair(method):
    shape, other = blobs()[:2]
    measures = [shape, wt.Measure(shape.points + 1e-9, shape.weights), other]
    for seed in range(3):
        model = wt.WassersteinKMeans(2, method=method, n_init=1, random_state=seed).fit(measures)
        assert model.labels_[0] == model.labels_[1] != model.labels_[2]
        assert (model.transform(measures) >= 0).all()


@pytest.mark.parametrize("method", METHODS)
def test_an_empty_cluster_is_refilled(method):
    measures = blobs()
    model = wt.WassersteinKMeans(3, method=method, init=[measures[0]] * 3).fit(measures)
    assert adjusted_rand_score(KINDS, model.labels_) == 1


def test_a_cluster_that_is_empty_in_the_last_assignment_takes_a_member():
    """The two others are refilled first, and draw every measure away from the given centre."""
    measures, far = blobs(), [wt.Measure([[100, 100]])] * 3
    model = wt.WassersteinKMeans(3, init=far, max_iter=0).fit(measures)
    assert all(centre.points.max() < 6 for centre in model.cluster_centers_)
    assert adjusted_rand_score(KINDS, model.labels_) == 1
    assert np.array_equal(model.predict(measures), model.labels_)


@pytest.mark.parametrize("method", ["sliced", "exact"])
def test_a_centre_that_starts_as_one_point_can_spread(method):
    ring = wt.Measure(wt.slicing_directions(2, 8))
    model = wt.WassersteinKMeans(1, method=method, init=[wt.Measure([[0, 0]])]).fit([ring] * 3)
    assert model.inertia_ == pytest.approx(0, abs=1e-9)


def test_hartigan_leaves_an_optimum_where_lloyd_stays():
    points = [wt.Measure([x]) for x in (0, 2, 3.2)]
    start = [wt.Measure([1]), wt.Measure([3.2])]
    assert wt.WassersteinKMeans(2, init=start).fit(points).inertia_ == pytest.approx(2)
    model = wt.WassersteinKMeans(2, init=start, algorithm="hartigan").fit(points)
    assert model.inertia_ == pytest.approx(0.72)


def test_more_restarts_never_do_worse():
    model = wt.WassersteinKMeans(6, init="random", random_state=0)
    ends = [model.set_params(n_init=n).fit(clouds(0)).history_[-1] for n in (1, 3, 20)]
    assert ends[0] >= ends[1] >= ends[2] and ends[0] > ends[2]


def test_wards_start_finds_many_small_clusters():
    rng, kinds = np.random.default_rng(0), np.arange(120) % 40
    points = [wt.Measure([x]) for x in kinds + rng.normal(0, 0.06, 120)]
    scores = [
        adjusted_rand_score(
            kinds, wt.WassersteinKMeans(40, init=init, n_init=1, random_state=0).fit_predict(points)
        )
        for init in ("ward", "random")
    ]
    assert scores[0] == 1 > scores[1]


def test_far_from_the_origin():
    near = wt.WassersteinKMeans(3, random_state=0).fit(clouds(0))
    far = clone(near).fit([wt.Measure(m.points + 1e7, m.weights) for m in clouds(0)])
    assert far.history_ == pytest.approx(near.history_)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([], {}, "empty"),
        ([[0.5, 0.4], [0.5, 0.5]], {}, r"X\[0\] sums to 0.9"),
        ([[np.nan, 1], [0.5, 0.5]], {}, "NaN"),
        ([[1], [0.5, 0.5]], {}, "one length"),
        (np.ones((2, 3, 3)), {}, "from_image"),
        ([wt.Measure([0]), wt.Measure([[0, 0]])], {}, "one dimension"),
        ([wt.Measure(np.zeros((9000, 2)))] * 2, {"method": "exact"}, "too large.*sliced"),
        ([wt.Measure(np.zeros((9000, 2)))] * 2, {"method": "sinkhorn"}, "too large.*sliced"),
        (blobs(), {"n_quantiles": 10**8}, "limit"),
        (blobs(), {"method": "emd"}, "'emd'"),
        (blobs(), {"init": "best"}, "'best'"),
        (blobs(), {"init": blobs()[:3]}, "3 centres for 2"),
        (blobs(), {"n_init": 0}, "n_init"),
        (blobs(), {"n_clusters": 2.5}, "n_clusters"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        wt.WassersteinKMeans(**{"n_clusters": 2} | options).fit(data)
