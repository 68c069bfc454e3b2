"""ROC curves, reliability diagrams, confusion matrices, and scores over seeds."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.stats import binom
from sklearn.calibration import calibration_curve

import wtools as wt


def cases(n, n_grades):
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet(np.full(n_grades, 0.5), n)
    return (probabilities.cumsum(1)[:, :-1] < rng.random((n, 1))).sum(1), probabilities


def drawn(plot, *arguments, **options):
    ax = Figure(layout="constrained").subplots()
    plot(ax, *arguments, **options)
    ax.figure.savefig(io.BytesIO())
    return ax, [text.get_text() for text in ax.get_legend().get_texts()]


def test_an_area_is_the_share_of_pairs_in_the_right_order():
    grades, probabilities = cases(200, 4)
    ax, labels = drawn(wt.plots.roc, grades, probabilities)
    for cut in 1, 2, 3:
        scores = probabilities[:, cut:].sum(1)
        pairs = np.mean(scores[grades >= cut, None] > scores[grades < cut])
        alarms, hits = ax.lines[cut - 1].get_data()
        assert np.trapezoid(hits, alarms) == pytest.approx(pairs)
        assert labels[cut - 1] == f"≥ {cut}: AUC {pairs:.3f}"
    assert drawn(wt.plots.roc, grades, probabilities, at_least=2)[1] == labels[1:2]


def test_the_star_is_where_the_rule_stands():
    grades, probabilities = cases(400, 3)
    rule = wt.Referral.fit(probabilities, grades, 2)
    ax, labels = drawn(wt.plots.roc, grades, probabilities, referral=rule)
    expected = 1 - rule.observed_specificity, rule.observed_sensitivity
    assert ax.lines[2].get_xydata()[0] == pytest.approx(expected)
    assert labels[-1] == "referral of ≥ 2"


def test_a_cut_with_no_case_on_one_side_says_so():
    _, labels = drawn(wt.plots.roc, [1, 2, 1], [0.5, 1.5, 1.5], grade_names=list("abcd"))
    assert labels == ["≥ b: no case below", "≥ c: AUC 0.750", "≥ d: no case this high"]


@pytest.mark.parametrize("rarity", [1, 8])
def test_bins_of_equal_counts_are_scikit_learns(rarity):
    grades, probabilities = cases(2000, 4)
    risk = probabilities[:, 2:].sum(1) ** rarity
    ax, labels = drawn(wt.plots.reliability, 1 * (grades >= 2), np.column_stack([1 - risk, risk]))
    observed, predicted = calibration_curve(grades >= 2, risk, n_bins=10, strategy="quantile")
    assert ax.lines[0].get_xydata() == pytest.approx(np.column_stack([predicted, observed]))
    assert labels == ["≥ 1"]


def test_few_cases_get_few_bins_and_equal_risks_share_one():
    risk = np.repeat([0.05, 0.25, 1.0], [10, 50, 3])
    grades = np.repeat([0, 1, 0, 1], [45, 15, 2, 1])
    ax, _ = drawn(wt.plots.reliability, grades, np.column_stack([1 - risk, risk]))
    expected = [[0.05, 0], [0.25, 15 / 50], [1, 1 / 3]]
    assert ax.lines[0].get_xydata() == pytest.approx(np.array(expected))
    low, high = ax.collections[0].get_segments()[2][:, 1]
    assert [binom.sf(0, 3, low), binom.cdf(1, 3, high)] == pytest.approx([0.025, 0.025])
    risk = np.linspace(0, 0.01, 63)
    ax, _ = drawn(wt.plots.reliability, grades, np.column_stack([1 - risk, risk]))
    assert ax.lines[0].get_xdata() == pytest.approx(risk.reshape(3, 21).mean(axis=1))


@pytest.mark.slow
@pytest.mark.parametrize("plot", [wt.plots.roc, wt.plots.reliability])
@pytest.mark.parametrize("n_grades", [2, 12])
def test_any_scale_is_drawn_with_its_own_names_and_a_marker_for_each_cut(plot, n_grades):
    grades, probabilities = cases(100, n_grades)
    names = [rf"${k}_\to$" for k in range(n_grades)]
    ax, labels = drawn(plot, np.where(grades == 5, 4, grades), probabilities, grade_names=names)
    assert [label.split(":")[0] for label in labels] == [f"≥ {name}" for name in names[1:]]
    assert len({line.get_marker() for line in ax.lines[:-1]}) == n_grades - 1


@pytest.mark.parametrize(
    ("plot", "arguments", "options", "message"),
    [
        (wt.plots.roc, ([0, 1], [[0.5, 0.5]]), {}, "one grade for each prediction"),
        (wt.plots.roc, ([2], [[0.5, 0.5]]), {}, "1 to 2, or 2 to 3.*grade_names="),
        (wt.plots.roc, (["mild"], [0.5]), {}, "'mild'.*grade_names="),
        (wt.plots.roc, ([np.inf], [0.5]), {}, "'inf'"),
        (wt.plots.roc, ([0], [np.nan]), {}, "finite"),
        (wt.plots.roc, ([0], [[0.5, 0.5]]), {"grade_names": ["a"]}, "2 columns.*1 grades"),
        (wt.plots.reliability, ([0], [0.5]), {}, "needs probabilities"),
        (
            wt.plots.reliability,
            ([0], [[0.5, 0.5]]),
            {"at_least": 0},
            "at least the lowest grade, 0",
        ),
    ],
)
def test_bad_input_is_named(plot, arguments, options, message):
    with pytest.raises(ValueError, match=message):
        drawn(plot, *arguments, **options)


def test_confusion_keeps_absent_grades_and_has_the_truth_in_rows():
    counts = wt.plots.confusion(Figure().subplots(), [0, 0, 3], [0, 3, 3], 4)
    assert counts.tolist() == [[1, 0, 0, 1], [0] * 4, [0] * 4, [0, 0, 0, 1]]


def test_spread_and_trend_draw_the_means():
    runs = pd.DataFrame({"method": list("bbaa"), "noise": 0.5, "qwk": [0.1, 0.3, 0.5, 0.9]})
    left, right = Figure().subplots(1, 2)
    wt.plots.spread(left, runs)
    assert [label.get_text() for label in left.get_yticklabels()] == ["b", "a"]
    assert [bar.get_segments()[0][0, 0] for bar in left.collections] == pytest.approx([0.2, 0.7])
    wt.plots.trend(right, runs, "noise")
    assert [line[0].get_ydata()[0] for line in right.containers] == pytest.approx([0.2, 0.7])


def test_a_grade_beyond_the_confusion_matrix_is_named():
    with pytest.raises(ValueError, match="more than the 3"):
        wt.plots.confusion(Figure().subplots(), [0, 1], [0, 7], 3)
