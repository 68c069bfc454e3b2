"""The numbers that the grading explorers and plots show."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import softmax
from scipy.stats import poisson
from sklearn.metrics import recall_score

import wtools as wt

CHANCES = [[0.8, 0.1, 0.1], [0.1, 0.2, 0.7], [0.6, 0.3, 0.1], [0.2, 0.2, 0.6], [0.9, 0.05, 0.05]]
GRADES = [0, 0, 1, 2, 2]


def test_threshold_by_hand():
    explorer = wt.explore.threshold(CHANCES, GRADES)
    assert explorer.set(cut=0, level=0.5) == {
        "sensitivity": pytest.approx(1 / 3),
        "specificity": 0.5,
        "missed": 2,
        "false alarms": 1,
        "worst misses": "4, 2",
        "worst false alarms": "1",
    }
    assert [text.get_text() for text in explorer.figure.axes[2].texts] == ["1", "1", "2", "1"]
    shown = explorer.set(level=0)
    assert (shown["sensitivity"], shown["worst false alarms"]) == (1, "1, 0")
    shown = explorer.set(cut=1, level=1)
    assert (shown["specificity"], shown["missed"], shown["worst false alarms"]) == (1, 2, "none")


def test_a_cut_with_nobody_above_it_says_so():
    shown = wt.explore.threshold(CHANCES, [0, 0, 1, 1, 1]).set(cut=1)
    assert shown["sensitivity"].startswith("undefined")


@pytest.mark.parametrize("method", ["ce", "rg"])
def test_threshold_of_a_trained_model(method):
    data = wt.datasets.synthetic_retinas(100, size=8)
    model = wt.train(data, method, preset="quick", epochs=3, progress=False)
    shown = wt.explore.threshold(model, data).set(cut=1, level=0.5)
    if method == "rg":
        flagged = model.scale.ranks(model.predict(data)) > 1
    else:
        flagged = model.predict_proba(data)[:, 2:].sum(1) >= 0.5
    assert shown["sensitivity"] == pytest.approx(recall_score(data.grades > 1, flagged))
    assert shown["specificity"] == pytest.approx(recall_score(data.grades <= 1, ~flagged))
    with pytest.raises(ValueError, match="5 grades, the data 2"):
        wt.explore.threshold(model, wt.GradedImages.from_arrays(np.zeros((2, 8, 8)), [0, 1]))


def test_users_text_stays_text():
    images = np.zeros((5, 8, 8))
    data = wt.GradedImages.from_arrays(images, GRADES, name=r"$\oops$", names=[*"abcd", "<b"])
    explorer = wt.explore.threshold(CHANCES, data)
    assert explorer.numbers["worst misses"] == "<b"
    assert "&lt;b" in explorer.children[-1].value


def test_poisson_head_is_a_tempered_poisson():
    t = np.array([0.5, 0, 0.5])
    explorer = wt.explore.poisson_head(t)
    for rate, temperature in (0.05, 0.1), (4, 10), (1.5, 1):
        s = softmax(poisson.logpmf(range(3), rate) / temperature)
        shown = explorer.set(rate=rate, temperature=temperature)
        assert shown["cross-entropy"] == pytest.approx(-t @ np.log(s))
        assert shown["that of a perfect match"] == pytest.approx(np.log(2))


def test_the_best_prediction_is_the_mode_the_median_or_the_rounded_mean():
    q = np.array([0.4, 0.15, 0, 0.1, 0.35])
    explorer = wt.explore.best_prediction(q)
    answers = [explorer.set(cost=cost)["best answer"] for cost in ("step", "linear", "squared")]
    assert answers == [0, 1, 2]
    honest = q @ wt.solve_lp(q, np.eye(5), wt.Power(2)).value
    assert explorer.numbers["mean cost of predicting q itself"] == pytest.approx(honest)
    assert [explorer.set(tilt=tilt)["best answer"] for tilt in (-2, 2)] == [0, 4]


@pytest.mark.parametrize(("cost", "limit"), [("squared", 0.25), ("linear", 0.625)])
def test_random_labels_pull_the_best_answer_to_the_middle(cost, limit):
    explorer = wt.explore.best_prediction([1, 0, 0, 0, 0])
    assert "tilt" not in explorer.controls
    assert explorer.set(cost=cost, eta=limit - 0.02)["best answer"] == 0
    assert explorer.set(eta=limit + 0.02)["best answer"] == 1
    assert explorer.set(cost="step", eta=0.95)["best answer"] == 0


def test_grade_gaps_prices_the_mistakes():
    counts = np.array([[5, 2, 1], [0, 6, 1], [1, 0, 4]])
    shown = wt.explore.grade_gaps(counts).set(gap0=3, gap1=1)
    x = np.array([0, 1.5, 2])
    assert shown["mean cost"] == pytest.approx((counts * abs(x[:, None] - x)).sum() / 20)
    assert shown["with even gaps"] == pytest.approx(7 / 20)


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


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wt.explore.threshold(CHANCES), "both"),
        (lambda: wt.explore.threshold(CHANCES, [0, 1]), "5 predictions for 2"),
        (lambda: wt.explore.threshold(CHANCES, [0, 1, 2, 3, 0]), "holds 3"),
        (lambda: wt.explore.threshold([[0.5, 0.4]], [0]), "probabilities"),
        (lambda: wt.explore.threshold([0.5, 0.5], [0]), "shape"),
        (lambda: wt.explore.threshold(CHANCES, wt.datasets.synthetic_retinas(5)), "3 grades"),
        (lambda: wt.explore.grade_gaps(np.ones((3, 4))), "square"),
        (lambda: wt.explore.grade_gaps(np.zeros((3, 3))), "all zero"),
        (lambda: wt.plots.confusion(Figure().subplots(), [0, 1], [0, 7], 3), "more than the 3"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_energy_explorer_runs_from_certainty_to_the_truth():
    q = np.array([0.4, 0.05, 0.35, 0.15, 0.05])
    explorer, tried = (
        wt.explore.energy_score(q),
        np.random.default_rng(0).dirichlet([0.3] * 5, 5000),
    )

    def best(**values):
        explorer.set(**values)
        return np.array([bar.get_height() for bar in explorer.figure.axes[0].containers[0]])

    assert best(reward=0, power=1).tolist() == [0, 0, 1, 0, 0]
    for power in (0.1, 1, 1.9):
        assert best(reward=1, power=power) == pytest.approx(q)
    for reward, power in (0.5, 1), (1, 2), (1, 2.5), (1.5, 0.5):
        s, cost = best(reward=reward, power=power), wt.Power(power).matrix(5)
        least = explorer.numbers["its mean loss"]
        assert least == pytest.approx(s @ cost @ (q - reward * s / 2))
        assert least <= (tried @ cost * (q - reward * tried / 2)).sum(axis=1).min() + 1e-12


def test_the_threshold_explorers_matrices_say_what_they_count():
    # The mode is grade 0, yet P(grade > 0) is 0.6: the two matrices rightly differ.
    explorer = wt.explore.threshold([[0.4, 0.3, 0.3]], [0])
    assert explorer.set(cut=0)["false alarms"] == 1
    grades, decisions = explorer.figure.axes[1:3]
    assert grades.images[0].get_array()[0].tolist() == [1, 0, 0]
    assert "by predicted grade" in grades.get_title()
    assert "by decision" in decisions.get_title()
