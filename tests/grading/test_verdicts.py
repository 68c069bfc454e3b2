import numpy as np
import pytest
from scipy import stats

import wtools as wt
from benchmarks.coverage import coverage
from wtools.grading._bootstrap import over_seeds
from wtools.grading._reports import verdict

CASES = np.append(0, stats.norm.ppf((np.arange(2000) + 0.5) / 2000))  # A bootstrap of spread 1.


def test_without_the_luck_of_cases_the_interval_is_students():
    by_seed = np.array([0.3, 0.5, np.nan, 0.45])
    for level in (0.95, 0.99):
        theirs = stats.ttest_1samp(by_seed, 0, nan_policy="omit").confidence_interval(level)
        assert over_seeds(np.tile(by_seed[:, None], 50), level)[1:] == pytest.approx(theirs)


def test_without_the_luck_of_seeds_the_interval_is_the_bootstraps():
    for level in (0.95, 0.9999):
        found = over_seeds(np.tile(CASES, (3, 1)), level)[1:]
        assert found == pytest.approx(stats.norm.interval(level), rel=0.01)


def test_three_seeds_cover_where_their_bootstrap_does_not():
    ours, percentile = coverage(n_seeds=3, n_cases=400, seed_spread=0.25, studies=300)
    assert ours >= 0.93 and percentile < 0.85


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0.001, 0.01, "a gain"),
        (-0.1, -0.001, "a loss"),
        (-0.1, 0.019, "no gain beyond 0.02"),
        (0, 0, "no gain beyond 0.02"),
        (-0.001, 0.02, "cannot be told"),
        (np.nan, np.nan, "cannot be told"),
    ],
)
def test_the_four_verdicts(low, high, expected):
    assert verdict(low, high, 0.02) == expected


@pytest.fixture(scope="module")
def compared(graded):
    def run(**options):
        lowest = wt.method("ce", reading=lambda p: np.zeros(len(p), int), name="lowest")
        methods = ["ce", wt.method("ce", name="twin"), lowest]
        return wt.compare(graded(), methods, preset="quick", folds=2, progress=False, **options)

    return run


def test_a_comparison_gives_verdicts_that_agree_with_its_table(compared):
    comparison = compared()
    verdicts, table = comparison.verdicts(), comparison.table()
    assert set(verdicts.loc["lowest", "verdict"]) == {"a loss"}
    assert set(verdicts.loc["twin", "verdict"]) == {"no gain beyond 0.02"}
    assert set(comparison.verdicts(baseline="lowest")["verdict"]) == {"a gain"}
    assert verdicts.loc[("lowest", "qwk"), "low"] == table.loc["lowest", "qwk_diff_low"]
    assert verdicts.loc[("lowest", "mae"), "low"] < -table.loc["lowest", "mae_diff_high"]
    assert comparison.summary()["verdict"].tolist() == ["", "no gain beyond 0.02", "a loss"]


def test_only_the_primary_score_escapes_the_adjustment(compared):
    comparison, margins = compared(), {"qwk": 0.1, "mae": 0.1, "accuracy": 0.1}
    by_qwk, by_mae = (
        comparison.verdicts(primary=primary, margins=margins).loc["lowest"]
        for primary in ("qwk", "mae")
    )
    assert by_qwk["level"].tolist() == pytest.approx([0.95, 0.9875, 0.9875])
    assert by_mae["level"].tolist() == pytest.approx([0.9875, 0.95, 0.9875])
    assert np.sign(by_qwk["low"] - by_mae["low"]).tolist() == [1, -1, 0]
    table = comparison.table().loc["lowest"]
    assert by_qwk["gain"].tolist() == [table.qwk_diff, -table.mae_diff, table.accuracy_diff]


def test_one_seed_gives_no_verdict(compared):
    comparison = compared(seeds=1)
    assert set(comparison.verdicts()["verdict"]) == {"cannot be told"}
    summary = comparison.summary()
    assert not summary["verdict"].any() and "one seed" in summary.columns.name


def test_two_seeds_stay_within_what_a_score_can_be(compared):
    table = compared(seeds=2, train_size=12).table()
    assert table["accuracy_low"].min() == 0 and table["qwk_high"].max() == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"primary": "kappa"}, "no score 'kappa'"),
        ({"primary": "rps"}, "needs a margin"),
        ({"margins": {"qwk": 0}}, "positive number"),
        ({"baseline": "w9"}, "'w9' is not among"),
    ],
)
def test_bad_options_are_named(compared, options, message):
    with pytest.raises(ValueError, match=message):
        compared().verdicts(**options)
