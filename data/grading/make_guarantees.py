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
from _guarantees import (
    CONFIDENCE,
    COVERAGE,
    SENSITIVITY,
    Split,
    cut_of,
    drawn,
    patients_of,
    scored,
    summary,
    synthetic_visits,
)
from _long_runs import write

import wtools as wt

TABLES = ["winequality-white", "skill", "californiahousing"]
# In patients. In a real table, each row is its own.
N_GIVEN, N_CALIBRATION = 1000, 300
TRAININGS, CALIBRATIONS = 40, 1000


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
