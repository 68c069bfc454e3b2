"""What one function takes as many measures, all take; and what a fit keeps."""

import pickle
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.utils.validation import check_is_fitted

import wtools as wt

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

ROWS = np.random.default_rng(0).dirichlet(np.ones(3), 6)
NAMES, SPOTS = [5, 3, 1, 0, 2, 4], [0, 1, 10]
MEASURES = [wt.Measure(SPOTS, row) for row in ROWS]
FORMS = {
    "dictionary": (lambda: dict(zip(NAMES, MEASURES, strict=True)), {}),
    "generator": (lambda: (measure for measure in MEASURES), {}),
    "series": (lambda: pd.Series(MEASURES, NAMES), {}),
    "headings": (lambda: pd.DataFrame(ROWS, NAMES, SPOTS), {}),
    "headings as text": (lambda: pd.DataFrame(ROWS, NAMES, ["0", "1", "10"]), {}),
    "counts": (lambda: pd.DataFrame(50 * ROWS, NAMES, list("abc")), {"bins": SPOTS}),
    "rows": (lambda: iter(ROWS), {"bins": SPOTS}),
}


def model(**options):
    return wt.WassersteinKMeans(2, n_init=2, random_state=0, **options)


def drawn(X, fit, **options):
    axes = Figure().subplots(1, 2)
    wt.plots.distribution_clusters(axes, X, fit.labels_, fit.cluster_centers_, **options)
    return np.concatenate([ax.collections[0].get_segments() for ax in axes])


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_every_function_takes_every_form(form):
    make, options = FORMS[form]
    fit = model().fit(MEASURES)
    for call in (
        lambda X, **given: wt.pairwise_distances(X, **given),
        lambda X, **given: wt.barycenter(X, **given).points,
        lambda X, **given: model(**given).fit_transform(X),
        lambda X, **given: model(**given).fit_predict(X),
        lambda X, **given: wt.choose_k(X, [2], n_resamples=1, random_state=0, **given),
        lambda X, **given: drawn(X, fit, **given),
    ):
        np.testing.assert_allclose(call(make(), **options), call(MEASURES), atol=1e-9)
    np.testing.assert_allclose(
        wt.pairwise_distances(make(), make(), **options), wt.pairwise_distances(MEASURES), atol=1e-9
    )
    assert model(**options).fit(make()).score(make()) == pytest.approx(-fit.inertia_)


@pytest.mark.parametrize("names", [[9, 1, 2, 30, 4, 5], list("abcdef")])
@pytest.mark.parametrize("by", ["clinic", ["clinic", "year"]])
def test_what_read_distributions_gives_goes_everywhere(names, by):
    waits = {"clinic": np.repeat(names, 5), "year": 2020, "wait": np.arange(30.0) % 7}
    named = wt.read_distributions(pd.DataFrame(waits), by=by, values="wait")
    listed = list(named.values())
    np.testing.assert_allclose(wt.pairwise_distances(named), wt.pairwise_distances(listed))
    np.testing.assert_allclose(wt.barycenter(named).points, wt.barycenter(listed).points)
    expected = cross_val_score(model(), listed, cv=3)
    np.testing.assert_allclose(cross_val_score(model(), named, cv=3), expected)
    search = GridSearchCV(model(), {"n_clusters": [1, 2]}, cv=3).fit(named)
    assert search.best_estimator_.names_ == list(named)
    assert [list(part) for part in train_test_split(named, shuffle=False, test_size=2)] == [
        list(named)[:4],
        list(named)[4:],
    ]


def test_scikit_learn_splits_what_read_shapes_gives(tmp_path):
    for number, mask in enumerate(wt.datasets.synthetic_shapes(2, 2).masks):
        Image.fromarray(mask).save(tmp_path / f"{number}.png")
    named, shapes = wt.read_shapes(tmp_path), wt.ShapeKMeans(1, n_init=1, n_points=32)
    expected = cross_val_score(shapes, list(named.values()), cv=2)
    np.testing.assert_allclose(cross_val_score(shapes, named, cv=2), expected)


def test_a_fit_keeps_the_positions_of_its_headings(tmp_path):
    fit = model().fit(FORMS["headings"][0]())
    fit.save(tmp_path / "fit.npz")
    for each in fit, wt.load_clustering(tmp_path / "fit.npz"), pickle.loads(pickle.dumps(fit)):
        np.testing.assert_allclose(each.transform(ROWS), fit.transform(MEASURES))


def test_rows_beside_a_table_lie_at_its_headings():
    table = FORMS["headings"][0]()
    for pair in (table, ROWS), (ROWS, table):
        np.testing.assert_allclose(wt.pairwise_distances(*pair), wt.pairwise_distances(MEASURES))


def test_a_stored_fit_that_read_its_columns_by_position_still_does():
    table, fit = FORMS["headings"][0](), model().fit(ROWS)
    fit._bins = [0.0, 1.0, 10.0]
    del fit._positions  # Such a fit has the headings, and no positions.
    assert fit.score(table) == pytest.approx(-fit.inertia_)


@pytest.mark.filterwarnings("error")
def test_bins_give_counts_their_positions():
    counts = pd.DataFrame([[4, 0, 0], [0, 7, 0], [0, 0, 2]], list("abc"), ["0", "1", "10"])
    fit = wt.WassersteinKMeans(2, bins=SPOTS, random_state=0).fit(counts)
    assert sorted(centre.mean[0] for centre in fit.cluster_centers_) == pytest.approx([0.5, 10])
    assert (fit.n_features_in_, list(fit.feature_names_in_)) == (3, ["0", "1", "10"])
    distances = clone(fit).set_output(transform="pandas").fit_transform(counts)
    assert list(distances.index) == fit.names_ == list("abc")
    assert sorted(distances.loc["a"]) == pytest.approx([0.5, 10])


def test_bins_that_do_not_fit():
    with pytest.raises(ValueError, match="bins has 2 entries, and the histograms have 3"):
        wt.WassersteinKMeans(2, bins=[0, 1]).fit(np.eye(3))
    with pytest.raises(ValueError, match=r"X\[1\] is no histogram"):
        wt.WassersteinKMeans(2, bins=[0, 1]).fit([[1, 2], [0, 0]])
    with pytest.warns(UserWarning, match="ignores bins="):
        wt.WassersteinKMeans(2, bins=[0, 1]).fit(MEASURES)


def test_what_cannot_be_matched_is_refused():
    table = pd.DataFrame(ROWS, columns=list("abc"))
    with pytest.raises(ValueError, match="give the bins= of the fit"):
        drawn(table, model(bins=SPOTS).fit(table))
    with pytest.raises(ValueError, match="open-ended"):
        model().fit(table.set_axis(pd.IntervalIndex.from_breaks([0, 1, 2, np.inf]), axis=1))
    with pytest.raises(ValueError, match="same order"):
        wt.pairwise_distances(table, table[list("cba")])
    with pytest.raises(ValueError, match="no entry for the measures 3"):
        wt.barycenter(FORMS["dictionary"][0](), {5: 1})


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_a_barycenters_weights_are_matched_by_name(kind):
    centre = wt.barycenter(FORMS["dictionary"][0](), kind({name: name for name in range(6)}))
    np.testing.assert_allclose(centre.mean, wt.barycenter(MEASURES, NAMES).mean)


def test_masks_come_in_the_same_forms():
    masks = wt.datasets.synthetic_shapes(2, 2).masks
    named = dict(zip("abcd", masks, strict=True))
    shapes = wt.ShapeKMeans(2, n_init=1, n_points=32, random_state=0)
    expected = shapes.fit_transform(masks)
    for X in named, iter(masks), pd.Series(named):
        np.testing.assert_allclose(shapes.fit_transform(X), expected)
    first, second = Figure().subplots(1, 2)
    wt.plots.shape_clusters(first, named, shapes.labels_)
    wt.plots.shape_map(second, named, expected)
    assert len(second.images) == 4 and first.images[0].get_array()[..., 3].any()


@pytest.mark.parametrize("was_fitted", [False, True])
@pytest.mark.parametrize("failure", [{"n_clusters": 99}, {"tol": -1}, {"method": "other"}])
@pytest.mark.parametrize("kind", ["measures", "shapes"])
def test_a_fit_that_fails_leaves_nothing_fitted(kind, failure, was_fitted):
    estimator, X = model(), FORMS["headings as text"][0]()
    if kind == "shapes":
        estimator, X = wt.ShapeKMeans(2, n_init=1, n_points=32), [np.ones((4, 9)), np.ones((9, 9))]
    if was_fitted:
        estimator.fit(X)
    with pytest.raises(ValueError):
        estimator.set_params(**failure).fit(X)
    with pytest.raises(NotFittedError):
        check_is_fitted(estimator)
    assert vars(estimator).keys() == estimator.get_params().keys()


@pytest.mark.parametrize(("dim", "method"), [(1, "exact"), (2, "sliced"), (2, "exact")])
def test_a_pickle_holds_the_centres_and_no_member(dim, method):
    points = np.random.default_rng(0).normal(size=(20, 8, dim))
    points[10:] += 9
    stored = pickle.dumps(model(method=method).fit(map(wt.Measure, points)))
    assert not any(value.tobytes() in stored for value in points.ravel())


@pytest.mark.parametrize("kind", ["measures", "table", "shapes"])
def test_a_pickle_holds_no_name(kind):
    ids = [f"MRN-{n}" for n in NAMES]
    fit, X = model(), dict(zip(ids, MEASURES, strict=True))
    if kind == "table":
        X = pd.DataFrame(ROWS, ids)
    elif kind == "shapes":
        fit = wt.ShapeKMeans(2, n_init=1, n_points=32)
        X = dict(zip(ids, wt.datasets.synthetic_shapes(2, 3).masks, strict=True))
    stored = pickle.dumps(fit.fit(X))
    assert b"MRN" not in stored and pickle.loads(stored).names_ is None
    np.testing.assert_array_equal(pickle.loads(stored).transform(X), fit.transform(X))
    assert fit.names_ == deepcopy(fit).names_ == ids


def test_names_and_given_starts_stay_in_the_private_file(tmp_path):
    points = np.random.default_rng(0).normal(size=(12, 5)) + np.tile([[0], [9]], (6, 1))
    named = {f"MRN-{n}": wt.Measure(row) for n, row in enumerate(points)}
    fit = wt.WassersteinKMeans(2, init=dict(list(named.items())[:2]))
    assert list(pickle.loads(pickle.dumps(fit)).init) == ["MRN-0", "MRN-1"]  # Yet to be fitted.
    path, private = tmp_path / "fit.npz", tmp_path / "fit.npz.private"
    fit.fit(named).save(path)
    for shared in path.read_bytes(), pickle.dumps(fit):
        assert b"MRN" not in shared and not any(x.tobytes() in shared for x in points.ravel())
    whole = wt.load_clustering(path)
    assert (whole.names_, list(whole.init)) == (list(named), ["MRN-0", "MRN-1"])
    model().fit(list(named.values())).save(tmp_path / "other.npz")
    private.rename(tmp_path / "other.npz.private")
    assert wt.load_clustering(tmp_path / "other.npz").names_ is None
    assert wt.load_clustering(path).names_ is None
    np.testing.assert_array_equal(wt.load_clustering(path).predict(named), fit.labels_)
