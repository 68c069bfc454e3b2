"""What a cluster on a line is: its number, and its centre's mean, spread and quantiles."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import wtools as wt

LEVELS = [0.1, 0.25, 0.5, 0.75, 0.9]
SAMPLES = np.random.default_rng(0).normal(np.tile([20, 0, 30, 10], 3)[:, None], 2, (12, 40))
MEASURES = list(map(wt.Measure, SAMPLES))


@pytest.mark.parametrize("method", ["sliced", "euclidean"])
@pytest.mark.parametrize("seed", range(5))
def test_clusters_on_a_line_are_numbered_by_their_mean(seed, method):
    fit = wt.WassersteinKMeans(4, method=method, random_state=seed).fit(MEASURES)
    assert fit.describe()["mean"].is_monotonic_increasing
    assert fit.predict(MEASURES).tolist() == fit.labels_.tolist()
    assert method == "euclidean" or fit.labels_.tolist() == [2, 0, 3, 1] * 3


def test_given_centres_keep_their_order():
    assert (
        wt.WassersteinKMeans(4, init=MEASURES[:4]).fit(MEASURES).labels_.tolist()
        == [0, 1, 2, 3] * 3
    )


def test_a_centre_is_described_by_its_members_mean_order_statistics():
    table = wt.WassersteinKMeans(4, random_state=0).fit(MEASURES).describe()
    assert list(table) == ["size", "mean", "spread", "10%", "25%", "50%", "75%", "90%"]
    for cluster, first in enumerate([1, 3, 0, 2]):
        centre = np.sort(SAMPLES[first::4]).mean(axis=0)
        quantiles = np.quantile(centre, LEVELS, method="inverted_cdf")
        assert table.loc[cluster].tolist() == pytest.approx(
            [3, centre.mean(), centre.std(), *quantiles]
        )
    with pytest.raises(ValueError, match="on a line, and these are 2-D"):
        wt.WassersteinKMeans(1).fit([wt.Measure([[0, 0]])]).describe()


def test_the_quantiles_of_spread_bins_are_not_biased_by_their_slices(tmp_path):
    counts, edges = np.random.default_rng(0).integers(10, 99, (30, 10)), np.arange(0, 101, 10)
    wt.WassersteinKMeans(1, bins=edges).fit(counts).save(tmp_path / "fit.npz")
    exact = [stats.rv_histogram((row, edges), density=False).ppf(LEVELS) for row in counts]
    table = wt.load_clustering(tmp_path / "fit.npz").describe()
    assert table.iloc[0, 3:].tolist() == pytest.approx(np.mean(exact, axis=0), abs=0.03)


def test_a_measure_has_its_cdf(tmp_path):
    values = np.r_[-np.inf, SAMPLES[0], np.linspace(10, 30, 9), np.inf]
    assert MEASURES[0].cdf(values) == pytest.approx(stats.ecdf(SAMPLES[0]).cdf.evaluate(values))
    assert wt.Measure([3, 1, 1, 2], [1, 1, 2, 0]).cdf([[0, 1], [2, 3]]).tolist() == [
        [0, 0.75],
        [0.75, 1],
    ]
    (tmp_path / "t.csv").write_text("g,age,n\na,0-9,1\na,10-19,0\na,20-39,3\n", "utf-8")
    spread = wt.read_distributions(tmp_path / "t.csv", "g", "age", weights="n")["a"]
    assert spread.cdf([-1, 5, 15, 30, 99]) == pytest.approx([0, 0.125, 0.25, 0.625, 1])
    assert spread.cdf(spread.quantile(LEVELS)) == pytest.approx(LEVELS)
    for measure, value, message in (MEASURES[0], np.nan, "NaN"), (wt.Measure([[0, 0]]), 0, "2-D"):
        with pytest.raises(ValueError, match=message):
            measure.cdf(value)


@pytest.mark.slow
def test_the_command_describes_its_clusters_in_the_tables_own_units(wtools):
    rows = pd.DataFrame({"g": np.repeat(list("abcdefghijkl"), 40), "wait": SAMPLES.ravel()})
    rows.to_csv("t.csv", index=False)
    status, out, _ = wtools(
        "cluster", "t.csv", *["--by", "g", "--values", "wait", "-k", "4", "--scales", "5"]
    )
    assert status == 0 and "spread" in out
    table = pd.read_csv("wtools-cluster/clusters.csv").rename(columns={"groups": "size"})
    expected = wt.WassersteinKMeans(4, random_state=0).fit(MEASURES).describe()
    np.testing.assert_allclose(table[list(expected)], expected)
