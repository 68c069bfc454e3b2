import pytest
from sklearn.metrics import silhouette_score

import wtools as wt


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
