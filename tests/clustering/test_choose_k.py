import pytest
from sklearn.metrics import silhouette_score

import wtools as wt


@pytest.mark.slow
@pytest.mark.parametrize("dim", [1, 2])
def test_the_scores_point_to_the_true_number(dim, samples):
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


def test_the_silhouette_is_in_the_estimators_distance(samples):
    measures, options = list(samples(dim=2).values())[:6], {"method": "sinkhorn", "reg": 9}
    table = wt.choose_k(measures, [3], n_resamples=1, n_init=1, random_state=0, **options)
    distances = wt.pairwise_distances(measures, **options)
    expected = silhouette_score(distances, [0, 1, 2] * 2, metric="precomputed")
    assert table.silhouette[3] == pytest.approx(expected)


def test_bad_input_names_its_cause(samples):
    with pytest.raises(ValueError, match="ks must list"):
        wt.choose_k(samples(), 3)
    with pytest.raises(ValueError, match="leave out init="):
        wt.choose_k(samples(), [1], init=[wt.Measure([0])])
    with pytest.raises(TypeError, match="got one Measure"):
        wt.choose_k(wt.Measure([0, 1]))
