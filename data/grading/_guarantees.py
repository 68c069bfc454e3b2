"""What the two simulations of guarantees share: the targets, the data, and scoring a split."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

import wtools as wt

COVERAGE, SENSITIVITY, CONFIDENCE = 0.9, 0.9, 0.95

Split = dict[str, float]


def synthetic_visits(n_patients: int, rng: np.random.Generator) -> wt.GradedFeatures:
    """Two to eight rows a patient, much alike in their features and in their grades."""
    patients = np.repeat(np.arange(n_patients), rng.integers(2, 9, n_patients))
    traits = rng.normal(size=(n_patients, 4))[patients] + rng.normal(0, 0.2, (len(patients), 4))
    # The last trait is hidden, so a grader errs alike on all of a patient's rows.
    grades = np.digitize(traits @ [1, 0.7, 0.5, 0.8], [-0.8, 0.4, 1.3, 2.2])
    return wt.GradedFeatures(traits[:, :3], grades, patients, synthetic=True)


def patients_of(data: wt.GradedFeatures) -> np.ndarray:
    return np.arange(len(data)) if data.patients is None else pd.factorize(data.patients)[0]


def drawn(patients: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """Whether each row belongs to one of `n` patients drawn at random."""
    return np.isin(patients, rng.choice(np.unique(patients), n, replace=False))


def cut_of(data: wt.GradedFeatures) -> int:
    return int(np.median(data.grades)) + 1


def mean_by_patient(values: np.ndarray, patients: np.ndarray) -> float:
    return float(np.average(values, weights=1 / np.bincount(patients)[patients]))


def chance_to_keep(n_calibration: int, n_test: int) -> float:
    """That `n_test` new positives show the sensitivity, in theory. A finite test adds noise."""
    ranks = np.arange(1, n_calibration + 1)
    k = np.sum(stats.binom.sf(ranks - 1, n_calibration, 1 - SENSITIVITY) >= CONFIDENCE)
    may_miss = n_test - np.ceil(SENSITIVITY * n_test)
    return float(stats.betabinom.cdf(may_miss, n_test, k, n_calibration + 1 - k))


def scored(
    rule: wt.Referral,
    referred: np.ndarray,
    intervals: np.ndarray,
    grades: np.ndarray,
    patients: np.ndarray,
) -> Split:
    (low, high), positive = intervals.T, grades >= rule.at_least
    sensitivity = mean_by_patient(referred[positive], patients[positive])
    return {
        "positives": rule.n_positives,
        "coverage": mean_by_patient((low <= grades) & (grades <= high), patients),
        "width": mean_by_patient(high - low + 1, patients),
        "sensitivity": sensitivity,
        "specificity": mean_by_patient(~referred[~positive], patients[~positive]),
        "kept": sensitivity >= SENSITIVITY,
        "kept_in_theory": chance_to_keep(rule.n_positives, len(np.unique(patients[positive]))),
    }


def summary(splits: Iterator[Split]) -> dict[str, float]:
    table = pd.DataFrame(splits)
    errors = table[["coverage", "sensitivity"]].sem() * stats.t.ppf(0.975, len(table) - 1)
    low, high = stats.binomtest(int(table["kept"].sum()), len(table)).proportion_ci()
    row = {"splits": len(table), **table.mean(), **errors.add_suffix("_error")}
    return row | {"kept_low": low, "kept_high": high}
