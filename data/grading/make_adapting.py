"""Write adapting.csv: what a model's guarantees achieve in another population, once it is adapted.

One model is trained on the white wines. Each split adapts it on some of the reds, drawn at random,
and scores the others, beside the model as it was. The rules are those of ``make_guarantees.py``,
and the positive cases are the wines above the whites' median grade. With few cases, a draw may lack
a grade, or the positives that the referral needs: it is refused, and "splits" counts the others.

Reusing the cases that fitted the recalibration could do most harm where they are fewest. So the
synthetic rows take just the least number that is allowed, and are scored on about 4,000 others.
"""

import warnings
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

SPLITS = 1000


def tried(model: wt.Model, cut: int, test: wt.GradedFeatures) -> Split:
    rule = model.referral(model.grade_names[cut], SENSITIVITY, CONFIDENCE)
    table = model.grade(test, referral=rule, coverage=COVERAGE)
    truth, read = model.scale.ranks(test.labels), model.scale.ranks(table["grade"])
    intervals = np.column_stack([model.scale.ranks(table[end]) for end in ("low", "high")])
    expected = table.to_numpy()[:, cut - len(model.grade_names) :].sum()
    return scored(rule, table["refer"].to_numpy(), intervals, truth, patients_of(test)) | {
        "qwk": wt.qwk(truth, read, grades=range(len(model.grade_names))),
        "oe": np.sum(truth >= cut) / expected,
    }


def splits(
    model: wt.Model, cut: int, there: wt.GradedFeatures, n_given: int, *, adapts: bool = True
) -> Iterator[Split]:
    rng = np.random.default_rng(0)
    for _ in range(SPLITS):
        given = drawn(patients_of(there), n_given, rng)
        try:
            local = model.adapt(there.subset(given)) if adapts else model
            yield tried(local, cut, there.subset(~given))
        except ValueError as error:
            if "needs" not in str(error):
                raise


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)  # No red has the top grade.
    white, red = (wt.datasets.ordinal_table(f"winequality-{each}") for each in ("white", "red"))
    model, cut, half = wt.train(white, progress=False), cut_of(white), len(red) // 2
    runs = {
        ("red wines, not adapted", half): splits(model, cut, red, half, adapts=False),
        ("red wines", half): splits(model, cut, red, half),
        ("red wines", 300): splits(model, cut, red, 300),
    }
    visits = synthetic_visits(5000, np.random.default_rng(0))
    here, visits = (visits.subset((patients_of(visits) < 1000) == side) for side in (True, False))
    # There, the same visits are graded more harshly.
    there = visits.with_grades(np.minimum(visits.grades + (visits.features.iloc[:, 2] > 0), 4))
    firsts = there.subset(np.unique(there.patients, return_index=True)[1])
    model = wt.train(here, progress=False)
    runs["synthetic visits", 50] = splits(model, 1, there, 50)
    runs["synthetic patients", 50] = splits(model, 1, firsts, 50)
    rows = {}
    for key, each in runs.items():
        rows[key] = summary(each)
        print(key, pd.Series(rows[key]).round(4).to_dict(), flush=True)
    write("adapting", pd.DataFrame.from_dict(rows, orient="index").rename_axis(["data", "given"]))
