import dataclasses
import json
import math
from fractions import Fraction

import numpy as np
import pytest
import torch
from scipy.stats import norm

import wtools as wt


def two_grades(risk):
    return np.column_stack([1 - np.asarray(risk), risk])


def cases(rng, n, n_grades=5, concentration=0.7):
    """Predictions of any shape, and grades drawn from them."""
    probabilities = rng.dirichlet(np.full(n_grades, concentration), n)
    return probabilities, (probabilities.cumsum(1)[:, :-1] < rng.random((n, 1))).sum(1)


def holds(intervals, grades):
    return (intervals[:, 0] <= grades) & (grades <= intervals[:, 1])


def chance_of_success(n, k, sensitivity):
    """That at least k of n positives fall in the share that may be missed, in exact fractions."""
    miss = 1 - Fraction(str(sensitivity))
    return 1 - sum(math.comb(n, j) * miss**j * (1 - miss) ** (n - j) for j in range(k))


@pytest.mark.parametrize(
    ("n", "sensitivity", "confidence"),
    [(59, 0.95, 0.95), (92, 0.95, 0.95), (93, 0.95, 0.95), (400, 0.8, 0.99), (2, 0.9, 0.19)],
)
def test_the_threshold_is_the_highest_score_that_keeps_the_promise(n, sensitivity, confidence):
    risk = np.random.default_rng(n).random(n)
    rule = wt.Referral.fit(two_grades(risk), np.ones(n), 1, sensitivity, confidence)
    k = 1 + np.abs(np.sort(risk) - rule.threshold).argmin()
    assert chance_of_success(n, k, sensitivity) >= Fraction(str(confidence))
    assert chance_of_success(n, k + 1, sensitivity) < Fraction(str(confidence))
    assert float(chance_of_success(n, k, rule.guaranteed_sensitivity)) == pytest.approx(confidence)
    assert rule.observed_sensitivity == pytest.approx((n - k + 1) / n)


def test_a_referral_reports_what_it_achieves_in_plain_values():
    probabilities, grades = cases(np.random.default_rng(0), 500)
    rule = wt.Referral.fit(probabilities, grades, np.int64(2), grade_names=list("abcde"))
    referred = probabilities[:, 2:].sum(1) >= rule.threshold - 1e-12
    assert np.array_equal(rule.refers(probabilities), referred)
    assert rule.observed_specificity == pytest.approx((~referred[grades < 2]).mean())
    assert (rule.n_positives, rule.n_negatives) == ((grades >= 2).sum(), (grades < 2).sum())
    assert wt.Referral(**json.loads(json.dumps(dataclasses.asdict(rule)))) == rule
    assert "P(grade >= c)" in str(rule)
    assert f"drawn as the {rule.n_positives} that" in str(rule)


def test_too_few_positives_are_counted_and_the_advice_works():
    probabilities, grades = two_grades(np.linspace(0, 1, 70)), np.arange(70) >= 12
    with pytest.raises(
        ValueError, match=r"needs 59 cases of grade True .* have 58.* at most 0.949$"
    ):
        wt.Referral.fit(probabilities, grades, 1)
    assert wt.Referral.fit(probabilities, grades, 1, 0.949).n_positives == 58
    with pytest.raises(ValueError, match=r"needs 59 patients with a case .* have 29;"):
        wt.Referral.fit(probabilities, grades, 1, patients=np.arange(70) // 2)
    with pytest.raises(ValueError, match=r"have 0$"):
        wt.Referral.fit(probabilities, np.zeros(70), 1)


def test_a_tie_is_referred_in_any_precision():
    for row in np.random.default_rng(0).dirichlet(np.ones(5), 50):
        rule = wt.Referral.fit([row] * 60, [4] * 60, 2, grade_names=range(5))
        assert rule.refers(torch.tensor(row[None], dtype=torch.float32)).all()
    rule = wt.Referral.fit(two_grades([1e-30] * 60), [1] * 60, 1)
    assert rule.refers(two_grades([0.99e-30, 1e-30])).tolist() == [False, True]


def test_a_regression_is_referred_by_its_output():
    rule = wt.Referral.fit(np.arange(60.0) - 3, [2] * 60, 2)
    assert rule.refers([-3.1, -3, 8]).tolist() == [False, True, True]
    assert "output is at least -3" in str(rule)


@pytest.mark.slow
def test_the_sensitivity_holds_for_correlated_cases_only_if_their_patients_are_named():
    rng, patients, repeats = np.random.default_rng(0), np.repeat(np.arange(60), 8), 400
    kept = np.zeros(2)
    for _ in range(repeats):
        outputs = 0.96 * rng.normal(size=60)[patients] + 0.28 * rng.normal(size=480)
        rules = [wt.Referral.fit(outputs, np.ones(480), 1, patients=p) for p in (patients, None)]
        kept += [norm.sf(rule.threshold) >= 0.95 for rule in rules]
    assert kept[0] / repeats == pytest.approx(1 - 0.95**60, abs=3 * (0.05 * 0.95 / repeats) ** 0.5)
    assert kept[1] / repeats < 0.85
    assert "60, one for each patient," in str(rules[0])


def test_a_patients_case_is_not_chosen_by_its_place():
    outputs, patients = np.tile([1.0, 0.0], 100), np.arange(200) // 2
    for listed in outputs, 1 - outputs:
        assert wt.Referral.fit(listed, np.ones(200), 1, patients=patients).threshold == 0


def best_interval(row, read, level):
    spans = [(low, high) for low in range(read + 1) for high in range(read, len(row))]
    # The longer interval wins a tie.
    return max(spans, key=lambda span: (row[span[0] : span[1] + 1] - level + 1e-12).sum())


def entry_level(row, read, grade):
    low, high = 0.0, 1.0
    for _ in range(45):
        middle = (low + high) / 2
        first, last = best_interval(row, read, middle)
        low, high = (middle, high) if first <= grade <= last else (low, middle)
    return low


@pytest.mark.parametrize(
    ("n_grades", "coverage", "rank"), [(2, 0.9, 23), (4, 0.8, 20), (7, 0.56, 14)]
)
def test_intervals_are_those_of_a_search_over_every_interval(n_grades, coverage, rank):
    rng = np.random.default_rng(n_grades)
    (seen, truth), (new, _) = cases(rng, 24, n_grades), cases(rng, 200, n_grades)
    around = rng.integers(n_grades, size=24), rng.integers(n_grades, size=200)
    level = sorted(map(entry_level, seen, around[0], truth), reverse=True)[rank - 1]
    expected = [best_interval(row, read, level) for row, read in zip(new, around[1], strict=True)]
    assert np.array_equal(
        wt.conformal_intervals(seen, truth, new, coverage, around=around), expected
    )


@pytest.mark.parametrize("regression", [False, True])
def test_a_case_left_out_is_covered_exactly_as_often_as_the_rank_says(regression):
    probabilities, grades = cases(np.random.default_rng(1), 50)
    predictions = probabilities @ np.arange(5) if regression else probabilities
    covered = 0
    for left in np.eye(50, dtype=bool):
        interval = wt.conformal_intervals(
            predictions[~left], grades[~left], predictions[left], 0.85, n_grades=5
        )
        covered += holds(interval, grades[left]).sum()
    assert covered == math.ceil(50 * 0.85)


def test_a_patient_counts_once_however_many_cases_they_have():
    rng = np.random.default_rng(2)
    (seen, truth), (new, _) = cases(rng, 39), cases(rng, 300)
    once = wt.conformal_intervals(seen, truth, new, 0.9)
    rows = rng.permutation(np.repeat(np.arange(39), np.where(seen.argmax(1) == truth, 20, 3)))
    named = wt.conformal_intervals(
        seen[rows], truth[rows], new, 0.9, patients=[f"p{r}" for r in rows]
    )
    assert np.array_equal(named, once)
    assert not np.array_equal(wt.conformal_intervals(seen[rows], truth[rows], new, 0.9), once)


def test_a_row_does_not_depend_on_the_others_and_intervals_nest():
    rng = np.random.default_rng(3)
    (seen, truth), (new, _) = cases(rng, 99, 12), cases(rng, 40, 12)
    narrow, wide = (wt.conformal_intervals(seen, truth, new, share) for share in (0.01, 0.9))
    alone = [wt.conformal_intervals(seen, truth, row[None], 0.9)[0] for row in new]
    assert np.array_equal(wide, alone)
    assert np.array_equal(narrow, new.argmax(1)[:, None].repeat(2, 1))
    assert holds(wide, narrow[:, 0]).all()
    assert wt.conformal_intervals(seen, truth, new[:0], 0.9).shape == (0, 2)


def test_certain_predictions_widen_one_grade_at_a_time():
    certain, truth = np.eye(7)[[3] * 20], [3] * 10 + [2, 4] * 5
    assert wt.conformal_intervals(
        certain, truth, np.eye(7)[[0, 4]], 0.9, grades=range(7)
    ).tolist() == [[0, 1], [3, 5]]


def test_a_regressions_interval_reaches_from_the_read_grade_past_the_output():
    seen, truth, new = [1.2] * 9, [2] * 9, [-7, 2.1, 2.5, 3.9]
    intervals = wt.conformal_intervals(seen, truth, new, 0.9, grades=range(5))
    assert intervals.tolist() == [[0, 0], [2, 2], [2, 3], [4, 4]]
    intervals = wt.conformal_intervals(
        seen, truth, new, 0.9, grades=range(5), around=([1] * 9, [1] * 4)
    )
    assert intervals.tolist() == [[0, 1], [1, 2], [1, 3], [1, 4]]


@pytest.mark.parametrize(("coverage", "needed"), [(0.5, 1), (0.8, 4), (0.9, 9), (0.95, 19)])
def test_too_few_calibration_cases_give_the_whole_scale(coverage, needed):
    seen, truth = np.tile([0.7, 0.2, 0.1], (needed, 1)), np.zeros(needed)
    assert wt.conformal_intervals(seen, truth, seen[:1], coverage).tolist() == [[0, 0]]
    with pytest.warns(UserWarning, match=f"needs {needed} calibration cases, .* {needed - 1}"):
        assert wt.conformal_intervals(seen[1:], truth[1:], seen[:1], coverage).tolist() == [[0, 2]]


GOOD = {"probabilities": [[0.5, 0.5]] * 60, "grades": [0] + [1] * 59, "at_least": 1}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"at_least": 0}, "at least the lowest grade, 0"),
        ({"at_least": 2}, "grade 2 is not on the scale 0, 1"),
        ({"at_least": "mild"}, "'mild' is not on the scale.*grade_names="),
        ({"sensitivity": 95}, "sensitivity must be above 0 and below 1"),
        ({"confidence": 1}, "confidence must be above 0 and below 1"),
        ({"grades": [0, 2] * 30}, "2 columns.*3 grades"),
        ({"grades": ["mild"] * 60}, "'mild'.*grade_names="),
        ({"grades": [1] * 5}, "one grade for each prediction"),
        ({"probabilities": [[2.0, 1.0]] * 60}, "sums to 3"),
        ({"probabilities": [np.nan] * 60}, r"probabilities\[0\] = nan"),
        ({"patients": [1, 2]}, "one id for each of 60"),
        ({"patients": [*range(59), None]}, "no id for case 59"),
        ({"grade_names": list("abc")}, "2 columns.*3 grades.*grade_names="),
    ],
)
def test_a_referral_names_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        wt.Referral.fit(**GOOD | change)


def test_a_referral_refuses_another_models_predictions():
    for other in [0.5, 0.5], [[0.2, 0.3, 0.5]]:
        with pytest.raises(ValueError, match="fixed on probabilities of 2 grades"):
            wt.Referral.fit(**GOOD).refers(other)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"coverage": 90}, "coverage must be above 0 and below 1"),
        ({"probabilities": [[0.2, 0.3, 0.5]]}, r"of 2 grades, but .* \(1, 3\)"),
        ({"n_grades": 3}, "n_grades is 3"),
        ({"calibration_probabilities": [0.5] * 60, "probabilities": [0.5]}, "need n_grades"),
        ({"around": [0, 1, 0]}, "around must be a pair"),
        ({"around": ([0] * 60, [2])}, "around holds 2"),
    ],
)
def test_intervals_name_bad_input(change, message):
    good = {
        "calibration_probabilities": GOOD["probabilities"],
        "calibration_grades": [0, 1] * 30,
        "probabilities": [[0.5, 0.5]],
        "coverage": 0.9,
    }
    with pytest.raises(ValueError, match=message):
        wt.conformal_intervals(**good | change)
