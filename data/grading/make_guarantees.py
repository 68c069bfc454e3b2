"""Write guarantees.csv: what referral and conformal intervals achieve, over repeated splits.

Every rule asks for a coverage of 0.9, and a sensitivity of 0.9 with 95% confidence. Positive cases
are those above the table's median grade. There are two designs:

- "train": each split calls `train` on new rows, then `referral` and `grade` on the model's own
  calibration cases. This measures the product as it is used.
- "calibrate": one model is kept, and each split draws new calibration cases from the rows that it
  never saw. This is cheap, so the simulation's error is small.

Both score the rows that are left. An error is the half-width of a 95% interval over the splits.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from _long_runs import write
from scipy import stats

import wtools as wt

COVERAGE, SENSITIVITY, CONFIDENCE = 0.9, 0.9, 0.95
TABLES = ["winequality-white", "skill", "californiahousing"]
# In patients. In a real table, each row is its own.
N_GIVEN, N_CALIBRATION = 1000, 300
TRAININGS, CALIBRATIONS = 40, 1000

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


def trainings(data: wt.GradedFeatures, n_splits: int) -> Iterator[Split]:
    rng, patients = np.random.default_rng(0), patients_of(data)
    for seed in range(n_splits):
        given = drawn(patients, N_GIVEN, rng)
        share, test = N_CALIBRATION / N_GIVEN, data.subset(~given)
        model = wt.train(data.subset(given), calibration=share, seed=seed, progress=False)
        rule = model.referral(data.grade_names[cut_of(data)], SENSITIVITY, CONFIDENCE)
        table = model.grade(test, referral=rule, coverage=COVERAGE)
        intervals = np.column_stack([model.scale.ranks(table[end]) for end in ("low", "high")])
        yield scored(rule, table["refer"].to_numpy(), intervals, test.grades, patients[~given])


def calibrations(
    data: wt.GradedFeatures,
    n_splits: int,
    *,
    name_patients: bool = True,
    outside: wt.GradedFeatures | None = None,
) -> Iterator[Split]:
    rng = np.random.default_rng(0)
    given = drawn(patients_of(data), N_GIVEN - N_CALIBRATION, rng)
    model, rest = wt.train(data.subset(given), calibration=0, progress=False), data.subset(~given)
    probabilities, grades, patients = model.predict_proba(rest), rest.grades, patients_of(rest)
    elsewhere = outside and (model.predict_proba(outside), outside.grades, patients_of(outside))
    for _ in range(n_splits):
        seen = drawn(patients, N_CALIBRATION, rng)
        new, *truth = elsewhere or (probabilities[~seen], grades[~seen], patients[~seen])
        cases, ids = (probabilities[seen], grades[seen]), patients[seen] if name_patients else None
        asked, scale = (cut_of(data), SENSITIVITY, CONFIDENCE), range(data.n_grades)
        rule = wt.Referral.fit(*cases, *asked, patients=ids, grade_names=scale)
        intervals = wt.conformal_intervals(*cases, new, COVERAGE, patients=ids, grades=scale)
        yield scored(rule, rule.refers(new), intervals, *truth)


def summary(splits: Iterator[Split]) -> dict[str, float]:
    table = pd.DataFrame(splits)
    errors = table[["coverage", "sensitivity"]].sem() * stats.t.ppf(0.975, len(table) - 1)
    low, high = stats.binomtest(int(table["kept"].sum()), len(table)).proportion_ci()
    row = {"splits": len(table), **table.mean(), **errors.add_suffix("_error")}
    return row | {"kept_low": low, "kept_high": high}


if __name__ == "__main__":
    sets = {name: wt.datasets.ordinal_table(name) for name in TABLES}
    sets["synthetic visits"] = synthetic_visits(5000, np.random.default_rng(0))
    runs = {(name, "calibrate"): calibrations(data, CALIBRATIONS) for name, data in sets.items()}
    runs["synthetic visits, patients not named", "calibrate"] = calibrations(
        sets["synthetic visits"], CALIBRATIONS, name_patients=False
    )
    runs["winequality-white, scored on red", "calibrate"] = calibrations(
        sets["winequality-white"],
        CALIBRATIONS,
        outside=wt.datasets.ordinal_table("winequality-red"),
    )
    runs |= {(name, "train"): trainings(data, TRAININGS) for name, data in sets.items()}
    rows = {}
    for key, splits in runs.items():
        rows[key] = summary(splits)
        print(
            key, {column: round(float(value), 4) for column, value in rows[key].items()}, flush=True
        )
    write(
        "guarantees", pd.DataFrame.from_dict(rows, orient="index").rename_axis(["data", "design"])
    )
