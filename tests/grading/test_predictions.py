"""Scores of predictions: their intervals where cases are few, and memory where they are many."""

import dataclasses
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logit
from scipy.stats import binom, binomtest
from sklearn import metrics

import wtools as wt
from benchmarks.coverage import two_grades
from data.grading.make_centring import study


def peak_megabytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def risks(positives, negatives=50):
    grades = np.repeat([0, 1], [negatives, positives])
    risk = 1 / (1 + np.exp(-np.random.default_rng(0).normal(2 * grades - 1)))
    return grades, np.c_[1 - risk, risk]


def test_evaluate_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth, probabilities = rng.integers(4, size=300), rng.dirichlet(np.ones(4), 300)
    mode, table = probabilities.argmax(axis=1), wt.evaluate(truth, probabilities)
    briers = [
        metrics.brier_score_loss(truth <= k, probabilities[:, : k + 1].sum(1)) for k in range(3)
    ]
    expected = {
        "qwk": metrics.cohen_kappa_score(truth, mode, weights="quadratic"),
        "mae": metrics.mean_absolute_error(truth, mode),
        "auc": metrics.roc_auc_score(truth, probabilities, multi_class="ovr"),
        "nll": metrics.log_loss(truth, probabilities),
        "rps": np.mean(briers),
    }
    assert table["value"][list(expected)].to_dict() == pytest.approx(expected)
    assert list(table) == ["value", "low", "high"]
    assert ((table["low"] <= table["value"]) & (table["value"] <= table["high"])).all()
    words = np.array(["d", "c", "b", "a"])
    by_name = wt.evaluate(words[truth], words[mode], grades=words)
    pd.testing.assert_frame_equal(by_name, table.loc[["accuracy", "qwk", "mae"]])
    ordered = pd.Categorical(words[truth], words, ordered=True)
    pd.testing.assert_frame_equal(wt.evaluate(ordered, probabilities), table)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 2, 3], np.eye(3)), "3 columns.*4 grades.*grades="),
        (([0, 1], np.eye(3)), "one grade for each prediction"),
        (([0, 1], [[2, 1], [1, 3]]), "sum"),
        (([0, 1], [0.2, 0.9]), "the grade '0.2'"),
        (([0, np.nan], [0, 1]), "row 1"),
        ((["low", "high"], np.eye(2)), "order of the grades is unknown"),
        (([0, 1], [0, 1], ["a"]), "patients"),
        (([], []), "y_true is empty"),
    ],
)
def test_evaluate_names_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        wt.evaluate(*arguments)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resamples": 0}, "resamples must be at least 1"),
        ({"reading": "tuned"}, "fitted to the very grades"),
        ({"reading": lambda shares: np.full(len(shares), 2)}, r"a grade in 0\.\.1"),
        ({"votes": [[1, 0], [0, 0]]}, "votes must count raters"),
        ({"missing": [0, 1]}, "no case is left"),
    ],
)
def test_evaluate_names_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        wt.evaluate([0, 1], np.eye(2), **options)


def test_grades_of_another_rule_are_scored_beside_the_probabilities():
    grades, chances = risks(80)
    words, cautious = np.array(["well", "ill"]), wt.Asymmetric(3, 1)
    truth, given = np.where(np.arange(130) < 5, "?", words[grades]), cautious.best_grade(chances)
    options = {"grades": list(words), "missing": ["?"], "resamples": 50}
    table = wt.evaluate(truth, chances, predicted=words[given], **options)
    pd.testing.assert_frame_equal(table, wt.evaluate(truth, chances, reading=cautious, **options))
    assert not table.equals(wt.evaluate(truth, chances, **options))
    with pytest.raises(ValueError, match="predicted must hold one grade for each of 130"):
        wt.evaluate(grades, chances, predicted=given[1:])
    with pytest.warns(UserWarning, match="ignores reading="):
        wt.evaluate(grades, chances, predicted=given, reading="mean", resamples=1)
    with pytest.warns(UserWarning, match="ignores predicted="):
        wt.evaluate(grades, given, predicted=given, resamples=1)


def test_a_models_predictions_stand_beside_the_truth(graded):
    model, new = wt.train(graded(600), preset="quick", progress=False), graded(60, seed=1)
    rule = model.referral("mild", 0.8)
    found = model.predictions(new, referral=rule)
    table, expected = found.table(), model.grade(new, referral=rule)
    assert table.pop("grade").tolist() == new.labels.tolist() and found.unit == "patients"
    pd.testing.assert_frame_equal(table, expected.rename(columns={"grade": "predicted"}))
    accuracy = found.scores(resamples=10).loc["accuracy", "value"]
    assert accuracy == np.mean(model.predict(new) == new.labels)


@pytest.mark.parametrize(("positives", "rows_each"), [(24, 1), (71, 1), (24, 5)])
def test_a_tnr_of_few_positive_patients_has_a_value_and_no_interval(positives, rows_each):
    grades, chances = risks(positives)
    rows = np.arange(len(grades)).repeat(rows_each)
    table = wt.evaluate(grades[rows], chances[rows], rows, resamples=50)
    assert table.loc["tnr_0"].isna().tolist() == [False, True, True]
    assert table.attrs["notes"] == {"tnr_0": "a 95% interval takes 72 positive patients"}


def test_with_72_positives_a_tnr_reaches_down_to_the_lowest_of_them():
    grades, chances = risks(72)
    lowest = wt.tnr_at_tpr(grades, chances[:, 1], tpr=1)
    assert wt.evaluate(grades, chances).loc["tnr_0", "low"] <= lowest + 1e-12


def test_a_comparison_gives_neither_interval_nor_verdict_for_such_a_tnr():
    comparison = study(400, np.random.default_rng(0)).reread(reading="median", suffix="-median")
    row = comparison.table(resamples=50).loc["ce-median"]
    assert row[["tnr_3_low", "tnr_3_high", "tnr_3_diff_low"]].isna().all()
    assert row[["tnr_3", "tnr_3_diff", "tnr_1_low", "tnr_1_diff_low"]].notna().all()
    assert "tnr_3 without an interval" in row["notes"]
    verdicts = comparison.verdicts(primary="tnr_3", margins={"tnr_3": 0.02}, resamples=50)
    assert verdicts["low"].isna().all() and set(verdicts["verdict"]) == {"cannot be told"}


@pytest.mark.slow
def test_intervals_cover_a_grader_that_is_nearly_perfect():
    assert (two_grades(75, 20, separation=4.5, studies=100) >= 0.93).all()


def test_an_accuracy_is_covered_whatever_it_is():
    """Exactly, by summing over the number of mistakes."""
    truth, mistakes = np.arange(30) % 2, np.arange(31)
    ends = [wt.evaluate(truth, truth ^ (np.arange(30) < k)).loc["accuracy"] for k in mistakes]
    _, low, high = np.transpose(ends)
    for accuracy in np.linspace(0.005, 0.995, 100):
        assert (
            binom.pmf(mistakes, 30, 1 - accuracy) @ ((low <= accuracy) & (accuracy <= high)) > 0.93
        )


def test_a_perfect_sample_is_not_called_certain():
    truth = np.arange(30) % 3
    table = wt.evaluate(truth, 0.1 + 0.7 * np.eye(3)[truth])
    exact = binomtest(30, 30).proportion_ci().low
    assert table.loc["accuracy", "low"] == pytest.approx(exact, abs=0.01)
    assert (table.loc[["qwk", "auc"], "low"] < 0.95).all() and table.loc["mae", "high"] > 0.1


def test_a_referral_that_misses_nobody_is_not_called_certain(graded):
    model = wt.train(graded(600), preset="quick", progress=False)
    everyone = wt.Referral.fit([[1, 0, 0]] * 60, [2] * 60, at_least=2, grade_names=range(3))
    new = graded(60, seed=1)
    table = model.evaluate(new, referral=everyone)
    exact = binomtest(n := len(set(new.patients[new.grades == 2])), n).proportion_ci().low
    assert table.loc["sensitivity", "value"] == 1 and table.loc["specificity", "value"] == 0
    assert table.loc["sensitivity", "low"] == pytest.approx(exact, abs=0.05)
    assert table.loc["specificity", "high"] > 0.05


@pytest.mark.slow
def test_copies_of_a_patients_row_change_no_interval():
    """So many rows are resampled in several parts, and the few in one."""
    random, rows = np.random.default_rng(0), np.arange(80).repeat(100)
    truth, chances = random.integers(3, size=80), random.dirichlet(np.ones(3), 80)
    ids, scores = np.arange(80), ["accuracy", "qwk", "mae", "auc", "nll", "rps", "ece"]
    once = wt.evaluate(truth, chances, ids, resamples=600).loc[scores]
    by_patient = wt.evaluate(truth[rows], chances[rows], rows, resamples=600).loc[scores]
    np.testing.assert_allclose(by_patient, once, rtol=1e-9)
    by_row = wt.evaluate(truth[rows], chances[rows], resamples=100).loc[scores]
    assert ((by_row["high"] - by_row["low"]) < (once["high"] - once["low"]) / 2).all()


@pytest.mark.slow
def test_a_tables_memory_does_not_grow_with_the_resamples():
    comparison = study(20_000, np.random.default_rng(0))
    few, many = (peak_megabytes(lambda n=n: comparison.table(resamples=n)) for n in (110, 440))
    assert many < 1.5 * few


def test_one_long_id_takes_only_its_own_memory():
    truth, ids = np.arange(2000) % 3, ["x" * 100_000, *map(str, range(1999))]
    assert peak_megabytes(lambda: wt.evaluate(truth, truth, ids, resamples=5)) < 50


def test_one_long_name_takes_only_its_own_memory_in_a_comparison(tmp_path):
    names, rng = ["x" * 100_000, *map(str, range(499))], np.random.default_rng(0)
    data = wt.GradedFeatures(rng.random((500, 2)), np.arange(500) % 3, names, names=names)
    small = {"preset": "quick", "epochs": 1, "seeds": 1, "folds": 2, "progress": False}

    def compare_and_load(data):
        wt.compare(data, ["ce"], test=data.subset([0, 1]), folder=tmp_path, **small)
        return wt.load_comparison(tmp_path).predictions().sort_values("image")["name"].tolist()

    with pytest.warns(UserWarning, match="shares with the training set"):
        assert compare_and_load(data) == names
        assert peak_megabytes(lambda: compare_and_load(data)) < 50  # At one width, they take 200.


def test_each_cut_has_observed_over_expected_and_a_calibration_slope():
    rng = np.random.default_rng(0)
    latent = rng.normal(size=3000)
    truth = np.digitize(latent + rng.logistic(size=3000), [-1, 1])
    above = expit(2 * latent[:, None] - [0, 2])  # Twice as extreme as the truth, and too low.
    probabilities = -np.diff(above, axis=1, prepend=1, append=0)
    table = wt.evaluate(truth + 1, probabilities)
    for cut in range(2):
        positive, odds = truth > cut, logit(above[:, cut])
        design = np.c_[odds, np.ones(3000)]

        def log_loss(x, design=design, positive=positive):
            return np.sum(np.logaddexp(0, design @ x) - positive * (design @ x))

        best = minimize(log_loss, [1, 0], method="Nelder-Mead", tol=1e-10).x
        variances = expit(design @ best) * expit(-design @ best)
        error = np.linalg.inv(design.T * variances @ design)[0, 0] ** 0.5
        slope, low, high = table.loc[f"slope_{cut}"]
        assert slope == pytest.approx(best[0], abs=1e-6) and low < 0.5 < high
        assert (high - low) / 2 == pytest.approx(1.96 * error, rel=0.15)
        ratio = positive.sum() / above[:, cut].sum()
        assert table.at[f"oe_{cut}", "value"] == pytest.approx(ratio)
        assert 1 < table.at[f"oe_{cut}", "low"] < ratio < table.at[f"oe_{cut}", "high"]
    assert table.attrs["cuts"]["slope_1"] == "slope (>= 3)"
    # Ten copies of each patient tell no more than one.
    copies = wt.evaluate(truth.repeat(10), probabilities.repeat(10, 0), np.arange(3000).repeat(10))
    for score in "oe_1", "slope_1":
        assert np.ptp(copies.loc[score]) == pytest.approx(np.ptp(table.loc[score]), rel=0.15)


@pytest.mark.parametrize(
    ("positives", "risk", "why"),
    [
        (9, [0.2, 0.6] * 20, "10 cases"),
        (20, np.arange(40) / 40, "overlap"),
        (20, [0.5] * 40, "the same probability"),
    ],
)
def test_a_slope_that_cannot_be_had_says_why(positives, risk, why):
    grades = np.repeat([0, 1], [40 - positives, positives])
    table = wt.evaluate(grades, np.c_[1 - np.array(risk), risk])
    assert table.loc["slope_0"].isna().all() and why in table.attrs["notes"]["slope_0"]


def test_with_no_event_observed_over_expected_has_poissons_limit():
    table = wt.evaluate([0] * 100, [[0.98, 0.02]] * 100, grades=[0, 1])
    assert table.loc["oe_0"].tolist() == pytest.approx([0, 0, -np.log(0.025) / 2])
    table = wt.evaluate([1] * 100, [[0.02, 0.98]] * 100, grades=[0, 1])
    assert table.loc["oe_0"].tolist() == pytest.approx(np.r_[100, 100 + np.log(0.025), 100] / 98)


def test_a_referral_rule_has_predictive_values():
    data, new = (wt.datasets.synthetic_table(600, seed=seed) for seed in (0, 1))
    model = wt.train(data, preset="quick", progress=False)
    rule = model.referral(2, 0.9)
    table, referred = model.evaluate(new, referral=rule), model.grade(new, referral=rule)["refer"]
    for score, label in ("ppv", True), ("npv", False):
        value = metrics.precision_score(new.grades >= 2, referred, pos_label=label)
        n = np.sum(referred == label)
        exact = binomtest(round(value * n), n).proportion_ci()
        assert table.at[score, "value"] == pytest.approx(value)
        assert table.loc[score, ["low", "high"]].tolist() == pytest.approx(exact, abs=0.02)
    everyone = model.evaluate(new, referral=dataclasses.replace(rule, threshold=0))
    assert everyone.attrs["notes"]["npv"] == "there is no unreferred case"
