"""The table's columns, for a simulated grader whose true scores are known."""

import numpy as np
import pytest

from data.grading.make_centring import centring, study, truth


@pytest.mark.slow
def test_each_column_centres_on_the_truth_where_the_mean_of_folds_does_not():
    found = centring(400, 120, truth(200_000), resamples=1)
    pooled, by_fold = (found[each] - found["truth"] for each in ("pooled", "mean_of_folds"))
    allowed = 3 * found["standard_error"]
    # What is left shrinks with the set: the lowest few positives place a threshold, and chance
    # only adds to a calibration error.
    allowed[["tnr_3", "ece"]] += [0.01, 0.002]
    assert (pooled.abs() < allowed).all()
    assert (by_fold > allowed)[["tnr_3", "ece"]].all()


@pytest.mark.slow
@pytest.mark.parametrize("sharpness", [1, 2])
def test_a_calibration_error_lies_inside_an_interval_that_covers(sharpness):
    """At a sharpness of 1 the grader is calibrated, and every estimate is too high."""
    rng, true = np.random.default_rng(0), truth(200_000, sharpness)["ece"]
    rows = [study(200, rng, sharpness).table(resamples=200).iloc[0] for _ in range(30)]
    assert all(0 <= row["ece_low"] < row["ece"] < row["ece_high"] for row in rows)
    assert sum(row["ece_low"] <= true <= row["ece_high"] for row in rows) >= 27
