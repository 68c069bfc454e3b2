"""What an analyst needs round the fit: names, bins, a choice of k, a file, and large data."""

import datetime
import json
import zipfile
from pathlib import Path

import numpy as np
import ot
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score

import wtools as wt
from wtools.clustering import _flat_spaces
from wtools.clustering._lloyd import lloyd

KINDS = np.arange(18) % 3


def samples(seed=0, dim=1):
    """Weighted samples of unequal sizes, of three kinds."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(20, 40, len(KINDS))
    return {
        f"clinic {i}": wt.Measure(rng.normal(6 * kind, 1, (n, dim)).round(1), rng.random(n))
        for i, (kind, n) in enumerate(zip(KINDS, sizes, strict=True))
    }


def by_pot(a, b):
    return ot.emd2(a.weights.copy(), b.weights.copy(), ot.dist(a.points, b.points)) ** 0.5


@pytest.mark.parametrize("many_steps", [10**9, 0])
def test_on_a_line_the_fit_is_exact_with_a_sketch_or_without(many_steps, monkeypatch):
    monkeypatch.setattr(_flat_spaces, "MANY_STEPS", many_steps)
    measures = samples()
    fit = wt.WassersteinKMeans(3, random_state=0).fit(measures)
    assert fit.names_ == list(measures) and fit.n_features_in_ == 1
    assert adjusted_rand_score(KINDS, fit.labels_) == 1
    exact = [[by_pot(m, centre) for centre in fit.cluster_centers_] for m in measures.values()]
    np.testing.assert_allclose(fit.transform(measures), exact, rtol=1e-8)
    for cluster, centre in enumerate(fit.cluster_centers_):
        members = [m for m, j in zip(measures.values(), fit.labels_, strict=True) if j == cluster]
        assert wt.distance(centre, wt.barycenter(members)) < 1e-6
    assert fit.fit(list(measures.values())).names_ is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "bins",
    [[0, 1, 10], [-0.5, 0.5, 1.5, 18.5], pd.IntervalIndex.from_breaks([-0.5, 0.5, 1.5, 18.5])],
)
def test_bins_give_counts_their_positions(bins):
    counts = pd.DataFrame([[4, 0, 0], [0, 7, 0], [0, 0, 2]], list("abc"), ["0", "1", "10"])
    fit = wt.WassersteinKMeans(2, bins=bins, random_state=0).fit(counts)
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
        wt.WassersteinKMeans(2, bins=[0, 1]).fit(samples())


@pytest.mark.parametrize("dim", [1, 2])
def test_choose_k(dim):
    measures = samples(dim=dim)
    table = wt.choose_k(measures, [1, 2, 3, 6, 18], n_resamples=3, n_init=3, random_state=0)
    assert list(table) == ["inertia", "silhouette", "stability"] and table.index.name == "k"
    assert table.silhouette.idxmax() == 3 and table.stability[3] == 1 > table.stability[6]
    assert table.loc[[1, 18], ["silhouette", "stability"]].isna().all(axis=None)
    fit = wt.WassersteinKMeans(6, n_init=3, random_state=0).fit(measures)
    distances = wt.pairwise_distances(measures.values(), method="sliced")
    expected = silhouette_score(distances, fit.labels_, metric="precomputed")
    assert table.inertia[6] == pytest.approx(fit.inertia_)
    assert table.silhouette[6] == pytest.approx(expected, abs=1e-9 if dim == 1 else 0.02)
    with pytest.raises(ValueError, match="19 clusters of 18"):
        wt.choose_k(measures, [19])


def fits():
    day = datetime.date(2020, 4, 1)
    names = [("a", 1), np.int64(7), 2.5, day, pd.Timestamp(day), "007", *range(20, 32)]
    plane = dict(zip(names, samples(dim=2).values(), strict=True))
    counts = pd.DataFrame(np.eye(4) + 1, columns=list("wxyz"))
    masks = wt.datasets.synthetic_shapes(2, 3).masks
    return {
        "line": (wt.WassersteinKMeans(3, random_state=np.random.RandomState(0)), samples()),
        "sliced": (wt.WassersteinKMeans(3, random_state=0), plane),
        "sinkhorn": (
            wt.WassersteinKMeans(2, method="sinkhorn", init=[plane[7], plane[2.5]], max_iter=1),
            plane,
        ),
        "bins": (wt.WassersteinKMeans(2, bins=pd.Index([0, 1, 5, 9]), random_state=0), counts),
        "shapes": (wt.ShapeKMeans(2, n_init=2, random_state=0), masks),
    }


@pytest.mark.parametrize("kind", list(fits()))
def test_a_saved_fit_opens_whole(kind, tmp_path):
    model, X = fits()[kind]
    model.fit(X).save(tmp_path / "fit.npz")
    again = wt.load_clustering(tmp_path / "fit.npz")
    assert type(again) is type(model) and vars(again).keys() == vars(model).keys()
    assert (again.names_, again.inertia_) == (model.names_, model.inertia_)
    np.testing.assert_allclose(again.transform(X), model.transform(X), rtol=1e-9)
    np.testing.assert_array_equal(clone(again).fit(X).labels_, clone(model).fit(X).labels_)
    with zipfile.ZipFile(tmp_path / "fit.npz") as archive:
        assert json.loads(archive.read("settings.json"))["format_version"] == 2


@pytest.mark.parametrize("kind", ["line", "shapes"])
def test_files_of_format_1_keep_their_answers(kind):
    fit, X = (
        wt.load_clustering(Path(__file__).with_name("stored") / f"{kind}-1.npz"),
        fits()[kind][1],
    )
    np.testing.assert_array_equal(fit.predict(X), fit.labels_)
    assert fit.score(X) == pytest.approx(-fit.inertia_, rel=1e-6)


def test_another_file_is_refused(tmp_path):
    (tmp_path / "fit.npz").write_bytes(b"PK")
    with pytest.raises(ValueError, match="damaged, or is not a wtools clustering"):
        wt.load_clustering(tmp_path / "fit.npz")


def test_restarts_on_principal_components_do_as_well_as_scikit_learn(monkeypatch):
    monkeypatch.setattr(_flat_spaces, "MANY_TABLES", 0)
    rng = np.random.default_rng(0)
    stretches = rng.normal(size=(6, 2, 2))
    measures = [wt.Measure(rng.normal(size=(40, 2)) @ stretches[i % 6]) for i in range(300)]
    tables = [wt.quantile_table(m, wt.slicing_directions(2, 32)).ravel() / 32 for m in measures]
    fit = wt.WassersteinKMeans(6, random_state=0).fit(measures)
    assert fit.history_[-1] == pytest.approx(
        KMeans(6, n_init=10, random_state=0).fit(tables).inertia_, rel=0.005
    )
    assert np.array_equal(fit.predict(measures), fit.labels_)


def test_a_centre_is_carried_from_a_group_with_two_to_a_group_with_none():
    space = _flat_spaces.VectorSpace(np.array([[0], [1], [100], [101], [110], [111.0]]))
    stuck = lloyd(space, [space.seed(i) for i in (0, 1, 2)], max_iter=9, tol=0)
    assert stuck.objective == pytest.approx(101)
    assert _flat_spaces.split_and_merge(space, stuck, max_iter=9, tol=0).objective == pytest.approx(
        1.5
    )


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
