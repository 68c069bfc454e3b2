import pickle
import tracemalloc
from itertools import combinations, product

import numpy as np
import ot
import pandas as pd
import pytest
from scipy import stats

import wtools as wt

pytestmark = pytest.mark.filterwarnings("error")


def by_pot(a, b, p):
    return ot.wasserstein_1d(np.array(a, float), np.array(b, float), p=p) ** (1 / p)


@pytest.mark.parametrize(
    ("a", "b", "w1", "pvalue", "split"),
    [
        ([1, 2, 3, 4], [5, 6, 7, 8], 4, 2 / 70, (16, 0, 0)),
        ([4, 4.5, 5, 5, 5.5, 6], [0, 1, 2, 8, 9, 10], 3.5, 46 / 924, (0, 11.812871, 0.603796)),
        ([0, 0, 1, 1, 1], [1, 2, 2, 2], 1.15, 4 / 126, (1.3225, 0.003236, 0.124264)),
        ([3, 3], [3, 3, 3], 0, 1, (0, 0, 0)),
    ],
)
@pytest.mark.parametrize(("origin", "unit"), [(0, 1), (1e6 + 0.1, 0.1), (0, 1e-20)])
def test_reference_values_at_any_origin_and_unit(a, b, w1, pvalue, split, origin, unit):
    a, b = (origin + unit * np.array(each) for each in (a, b))
    for result in wt.two_sample(a, b), wt.two_sample(b, a):
        assert result.is_exact and result.pvalue == pytest.approx(pvalue, rel=1e-12)
        assert result.distance / unit == pytest.approx(w1)
        parts = np.array([result.location, result.spread, result.shape]) / unit**2
        assert parts == pytest.approx(split, abs=1e-6)


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("seed", range(6))
def test_small_samples_agree_with_scipy_and_pot(seed, p):
    rng = np.random.default_rng(seed)
    a, b = (rng.gamma(2, size=n).round(seed % 3) for n in rng.integers(2, 6, 2))
    theirs = stats.permutation_test((a, b), lambda a, b: by_pot(a, b, p), alternative="greater")
    ours = wt.two_sample(a, b, p=p)
    assert (ours.distance, ours.pvalue) == pytest.approx((theirs.statistic, theirs.pvalue))
    assert ours.chance == pytest.approx(theirs.null_distribution.mean())
    assert ours.location + ours.spread + ours.shape == pytest.approx(by_pot(a, b, 2) ** 2)
    assert (ours.location, ours.spread) == pytest.approx(
        ((a.mean() - b.mean()) ** 2, (a.std() - b.std()) ** 2)
    )


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("copies", [1, 30], ids=["observations are dealt", "counts are drawn"])
def test_drawn_splits_come_near_to_the_hypergeometric_law(copies, p):
    n, m, k = 16 + copies, 12 + copies, 9 + copies
    ones = k // 2 + 4
    a, b = np.arange(n) < ones, np.arange(m) < k - ones
    gaps = np.abs(np.arange(k + 1) / n - np.arange(k + 1)[::-1] / m)
    exact = stats.hypergeom.pmf(np.arange(k + 1), n + m, k, n) @ (gaps >= gaps[ones] - 1e-12)
    result = wt.two_sample(a, b, p=p, n_permutations=19_999)
    assert not result.is_exact and 0.01 < exact < 0.5
    assert result.pvalue == pytest.approx(exact, abs=4 * (exact / 20_000) ** 0.5)


@pytest.mark.parametrize("seed", range(4))
def test_ties_that_rounding_breaks_are_still_hits(seed):
    a, b = np.random.default_rng(seed).integers(9, size=(2, 7))
    assert wt.two_sample(1e6 + a / 10, 1e6 + b / 10).pvalue == wt.two_sample(a, b).pvalue


def test_a_drawn_pvalue_counts_the_observed_split_and_follows_its_seed():
    assert wt.two_sample(range(30), range(100, 130), n_permutations=99).pvalue == 0.01
    a, b = np.random.default_rng(0).normal(size=(2, 30))
    first, again, other = (wt.two_sample(a, b, random_state=seed).pvalue for seed in (1, 1, 2))
    assert first == again == wt.two_sample(a[::-1], b, random_state=1).pvalue != other


def test_an_outlier_in_each_group_does_not_swamp_the_distance():
    a, b = np.random.default_rng(0).normal(size=(2, 100_000)).round(5)
    result = wt.two_sample(np.r_[a, 1e12], np.r_[b, 1e12], p=2, n_permutations=1)
    assert result.distance == pytest.approx(np.linalg.norm(np.sort(a) - np.sort(b)) / 100_001**0.5)


def test_large_samples_have_the_chance_distance_of_a_brownian_bridge():
    a, b = np.random.default_rng(0).random((2, 60_000))
    result = wt.two_sample(a, b, n_permutations=199)
    assert result.chance == pytest.approx(np.sqrt(2 / 60_000 * np.pi / 32), rel=0.1)


def test_whole_weights_are_counts():
    counted = wt.two_sample(wt.Measure([0, 1, 7], [2, 3, 0]), wt.Measure([2, 1, 2], [1, 1, 2]))
    assert str(counted) == str(wt.two_sample([0, 0, 1, 1, 1], [1, 2, 2, 2]))
    more = wt.two_sample(wt.Measure([0, 1], [2e7, 3e7]), wt.Measure([1, 2], [1e7, 3e7]))
    assert (more.distance, more.pvalue, more.sizes) == (pytest.approx(1.15), 1e-4, (5e7, 4e7))


def test_grades_may_be_words():
    scale = pd.CategoricalDtype(["none", "mild", "severe"], ordered=True)
    a, b = pd.Series(["none"] * 2 + ["mild"] * 3, dtype=scale), ["mild"] + ["severe"] * 3
    assert wt.two_sample(a, pd.Categorical(b, dtype=scale)).pvalue == pytest.approx(4 / 126)
    with pytest.raises(ValueError, match="grades differ"):
        wt.two_sample(a, pd.Categorical(b, ordered=True))


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize(("n_pairs", "n_a", "n_b"), [(0, 4, 3), (6, 0, 0), (3, 3, 2), (4, 0, 2)])
def test_whole_patients_are_permuted_and_pairs_swapped(n_pairs, n_a, n_b, p):
    rng = np.random.default_rng(1)
    blocks = [rng.normal(rng.normal(), size=2 + k % 2).round(1) for k in range(12)]
    pairs = list(zip(blocks[:n_pairs], blocks[n_pairs:], strict=False))
    singles, found = blocks[2 * n_pairs :][: n_a + n_b], []
    for hand in combinations(range(n_a + n_b), n_a):
        for sides in product((0, 1), repeat=n_pairs):
            groups = [{}, {}]
            for k, block in enumerate(singles):
                groups[k not in hand][f"single {k}"] = block
            for k, (pair, side) in enumerate(zip(pairs, sides, strict=True)):
                groups[side][f"pair {k}"], groups[1 - side][f"pair {k}"] = pair
            values = [np.concatenate(list(group.values())) for group in groups]
            ids = [[name for name in group for _ in group[name]] for group in groups]
            found.append((by_pot(*values, p), values, ids))
    observed, values, ids = found[0]
    result = wt.two_sample(*values, patients=ids, p=p)
    assert result.pvalue == pytest.approx(np.mean([w >= observed - 1e-9 for w, *_ in found]))
    assert result.chance == pytest.approx(np.mean([w for w, *_ in found]))
    assert (result.n_pairs, result.n_patients) == (n_pairs, (n_pairs + n_a, n_pairs + n_b))


@pytest.mark.slow
def test_drawn_splits_of_patients_come_near_to_all_of_them():
    rng = np.random.default_rng(0)
    ids = np.arange(14).repeat(2), np.arange(5, 18).repeat(2)
    a, b = rng.normal(size=(28, 40)), rng.normal(0.05, size=(26, 40))
    samples, patients = (a.ravel(), b.ravel()), [each.repeat(40) for each in ids]
    drawn, exact = (
        wt.two_sample(*samples, patients=patients, n_permutations=n) for n in (9999, 2**9 * 126)
    )
    assert (drawn.is_exact, exact.is_exact) == (False, True) and 0.02 < exact.pvalue < 0.9
    assert drawn.pvalue == pytest.approx(exact.pvalue, abs=0.02)
    assert drawn.chance == pytest.approx(exact.chance, rel=0.02)


def test_an_id_is_one_patient_however_it_is_spelt():
    result = wt.two_sample([1, 2, 3], [7, 8, 9], patients=([1, 2, "p"], ["1", 2.0, " P"]))
    assert result.n_pairs == 3 and result.pvalue == 0.25


def test_the_paired_test_is_blind_to_changes_that_leave_the_patients_in_order():
    before, ids = np.arange(10.0), np.arange(10)
    assert wt.two_sample(before, before + 0.5, patients=(ids, ids)).pvalue == 1
    assert stats.wilcoxon(before, before + 0.5).pvalue < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_the_level_holds_if_patients_have_many_more_rows_in_one_group(seed):
    """For each seed too, since most users leave it alone."""
    rng, ids = np.random.default_rng(0), (np.arange(20), np.arange(20, 40).repeat(10))
    results = [
        wt.two_sample(
            rng.normal(size=20),
            rng.normal(size=200),
            patients=ids,
            n_permutations=199,
            random_state=seed,
        )
        for _ in range(200)
    ]
    assert sum(each.pvalue <= 0.05 for each in results) <= stats.binom.ppf(0.999, 200, 0.05)
    assert results[0].sizes == (20, 200) and "on 40 values" in str(results[0])


def test_one_patient_with_few_rows_does_not_cost_all_the_others_theirs():
    ids = np.arange(20).repeat(10), np.arange(20, 40).repeat([20] * 19 + [1])
    result = wt.two_sample(range(200), range(381), patients=ids, n_permutations=9)
    assert result.n_tested == 2 * (19 * 10 + 1) and np.isnan(result.chance)


def test_the_shift_is_a_difference_of_quantiles_in_one_band():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=300), rng.normal(1, 2, 400)
    result, levels = wt.two_sample(a, b, n_permutations=9), [0.9, 0.1 + 0.2, 0.5]
    table = result.shift(levels)
    assert (table.index.name, list(table.index)) == ("level", levels)
    quantiles = [np.quantile(x, [0.9, 0.3, 0.5], method="inverted_cdf") for x in (a, b)]
    assert list(table["shift"]) == pytest.approx(quantiles[1] - quantiles[0])
    np.testing.assert_array_equal(table, result.shift().loc[[0.9, 0.3, 0.5]])
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(result)).shift(levels), table)
    ends = result.shift([0.001, 0.555, 0.999])
    assert np.isinf(ends[["low", "high"]]).any(axis=1).tolist() == [True, False, True]
    for levels, cause in ([10, 50], "between 0 and 1"), (np.zeros(2001), "at most 2,000"):
        with pytest.raises(ValueError, match=cause):
            result.shift(levels)


@pytest.mark.parametrize("copies", [None, 1, 4])
def test_the_bands_width_is_that_of_normal_theory_for_the_patients(copies):
    """A Brownian bridge, scaled, stays within 3.1 of its standard errors at 99 percentiles."""
    n = 1500
    a = stats.norm.ppf((np.arange(n) + 0.5) / n).repeat(copies or 1)
    ids = np.arange(n).repeat(copies or 1)
    result = wt.two_sample(a, a + 1, patients=copies and (ids, ids + n), n_permutations=1)
    band = result.shift(np.arange(20, 81) / 100)
    errors = np.sqrt(2 * band.index * (1 - band.index) / n) / stats.norm.pdf(
        stats.norm.ppf(band.index)
    )
    assert np.mean((band["high"] - 1) / errors) == pytest.approx(3.1, abs=0.2)
    assert np.mean((1 - band["low"]) / errors) == pytest.approx(3.1, abs=0.2)


def test_few_patients_leave_the_band_as_open_as_few_observations_do():
    a, b = np.random.default_rng(0).normal(size=(2, 12))
    ids = np.arange(12).repeat(30)
    rows = wt.two_sample(a, b, n_permutations=1)
    patients = wt.two_sample(a[ids], b[ids], patients=(ids, ids + 12), n_permutations=1)
    bounded = [np.isfinite(each.shift()).all(axis=1).sum() for each in (rows, patients)]
    assert 20 < bounded[0] < 60 and bounded[1] == pytest.approx(bounded[0], abs=8)


def test_pairs_narrow_the_band():
    a, ids = np.random.default_rng(0).normal(size=300), np.arange(300)
    paired, apart = (
        wt.two_sample(a, a + 1, patients=(ids, ids + k), n_permutations=1).shift([0.5]).iloc[0]
        for k in (0, 300)
    )
    assert apart.low < paired.low <= 1 <= paired.high < apart.high
    assert paired.high - paired.low < (apart.high - apart.low) / 3


def test_ties_do_not_narrow_the_band():
    """The share of 0s is 2.3 standard errors from a half, and other levels are not in doubt."""
    a = wt.Measure([0, 1], [500_000 + 1150, 500_000 - 1150])
    band = wt.two_sample(a, wt.Measure([0], [10**6]), n_permutations=1).shift([0.49, 0.5, 0.51])
    assert band.to_numpy().tolist() == [[0, 0, 0], [0, -1, 0], [-1, -1, -1]]


def test_counts_in_bands_are_spread():
    table = pd.DataFrame({"age": ["0-9", "10-19"], "a": [50, 50], "b": [49, 51]})
    a, b = wt.read_distributions(table, None, "age", weights=["a", "b"]).values()
    result = wt.two_sample(a, b, p=2)
    assert (result.distance, result.pvalue) == pytest.approx((0.2 / 3**0.5, 1), abs=1e-5)
    assert result.sizes == (100, 100) and "chance" not in str(result)
    assert result.shift([0.49])["shift"].item() == pytest.approx(0.2)
    assert result.shift([0.2, 0.8])[["low", "high"]].to_numpy().tolist() == [[-10, 10]] * 2
    table["age"] = ["0-4", "5-19"]
    for other in [3, 12], wt.read_distributions(table, None, "age", weights=["a", "b"])["a"]:
        with pytest.raises(ValueError, match="not counted in the same bands"):
            wt.two_sample(a, other)


def test_the_sentence():
    a, b = np.add([4, 4.5, 5, 5, 5.5, 6], 7000), np.add([0, 1, 2, 8, 9, 10], 7000.5)
    assert str(wt.two_sample(a, b, names=("placebo", "drug"))) == (
        "The 1-Wasserstein distance between placebo (n = 6) and drug (n = 6) was 3.50, where "
        "chance alone gives 2.00 (exact permutation test, p = 0.052); of the squared 2-Wasserstein "
        "distance, 2% was location (means 7,005.00 and 7,005.50), 93% spread (standard deviations "
        "0.65 and 4.08) and 5% shape."
    )
    assert "(means 0.000 and 0.000)" in str(wt.two_sample([-1, 1], [0.3, -0.1, -0.2]))
    assert str(wt.two_sample([1], [1])).endswith("was 0.00 (exact permutation test, p = 1.000).")


def test_memory_does_not_grow_with_the_permutations():
    a, b = np.random.default_rng(0).normal(size=(2, 100))
    peaks = []
    for n in 1000, 1000, 50_000:
        tracemalloc.start()
        wt.two_sample(a, b, n_permutations=n)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]


@pytest.mark.parametrize(
    ("a", "options", "cause"),
    [
        ([], {}, "a is empty"),
        ([], {"names": ("drug", "placebo")}, "drug is empty"),
        ([1, np.nan, None], {}, "a has 2 NaN or infinite values, the first at position 1"),
        (pd.Series([1, None], dtype="Int64"), {}, "NaN"),
        (np.ma.array([1, 2], mask=[0, 1]), {}, "NaN"),
        (np.eye(2), {}, "several coordinates"),
        (wt.Measure(np.eye(2)), {}, "2 coordinates"),
        (["mild", "none"], {}, "numbers, or grades as an ordered categorical"),
        (pd.to_timedelta([1, None], "D"), {}, "must hold numbers"),
        (wt.Measure([0, 1], [1.5, 2.5]), {}, "fractional weights, such as 1.5"),
        (wt.Measure([0, 1], [0.5, 0.5]), {}, "fractional weights"),
        (wt.Measure([0, 1], [1e9, 1]), {}, "at most 999,999,999"),
        ([1, 2], {"patients": ([7, 7], [1, 2, 3])}, "a has too few patients"),
        ([1, 2], {"patients": ([7], [1, 2, 3])}, "a has 2 values, and 1 ids"),
        ([1, 2], {"patients": [1, 2]}, "a pair of lists"),
        ([1, 2], {"patients": True}, "a pair of lists"),
        ([1, 2], {"patients": ([7, None], [1, 2, 3])}, "1 missing ids"),
        ([1, 2], {"p": 3}, "p must be"),
        ([1, 2], {"n_permutations": 0}, "n_permutations must be"),
        ([1, 2], {"names": "ab"}, "names must be a pair"),
    ],
)
def test_bad_input_names_its_cause(a, options, cause):
    with pytest.raises(ValueError, match=cause):
        wt.two_sample(a, [1, 2, 3], **options)
