"""Fitting a model's calibration, decision rule and tallies to another population."""

from dataclasses import replace
from typing import Any

import numpy as np

from wtools._messages import some, warn
from wtools.grading._patients import interval_scores, scores_for_referral, tallies_of
from wtools.grading._splits import INNER_FOLDS, deal, groups_of
from wtools.ordinal import Reader, fit_recalibration, nearest_grade, weights_in
from wtools.readers import Labels

PER_GRADE = 10  # Patients. The recalibration has as many coefficients as there are grades.
RARE = 0.01  # A grade with less than this share may be absent.


def adapted(
    reader: Reader, method: dict[str, Any], outputs: np.ndarray, data: Labels
) -> tuple[Reader, dict[str, np.ndarray]]:
    """The new decision rule and tallies, from the networks' `outputs` for `data`.

    A recalibration keeps the cases' order, so it cannot change which a referral threshold lets
    through, and all the cases serve both. An interval does depend on the fit, so each case's score
    comes from a fit without its fold: cross-conformal prediction (Vovk, 2015).
    """
    grades, groups = data.grades, groups_of(data)
    tempered = replace(reader, recalibration=None).calibrated(outputs)
    was_tuned = method["reading"] == "tuned" and reader.reading in ("median", "thresholds")
    rule = "tuned" if was_tuned else reader.reading

    def fitted(rows: np.ndarray) -> Reader:
        truth = grades[rows]
        new = replace(reader, recalibration=fit_recalibration(tempered[rows], truth))
        weights = weights_in(method, np.bincount(truth, minlength=data.n_grades))
        read = Reader.fit(rule, False, new.calibrated(outputs[rows]), truth, data.n_grades, weights)
        thresholds = read.thresholds.round(3)  # An exact one could be a single patient's score.
        return replace(
            new, reading=read.reading, thresholds=thresholds, mode_weights=read.mode_weights
        )

    everyone, scores = np.arange(len(data)), np.empty(len(data))
    for rows, held in deal(everyone, grades, groups, INNER_FOLDS, seed=0):
        scores[held] = interval_scores(fitted(rows), outputs[held], grades[held])
    final = fitted(everyone)
    if final.recalibration is not None and not final.recalibration[0]:
        warn(
            f"The model's scores do not rise with the grades of {data.name}, so all get one answer."
        )
    cases = {"grades": grades, "groups": groups}
    return final, tallies_of(final, outputs, cases, rounded=True, held_out=scores)


def check_enough(data: Labels, predictions: np.ndarray, tallies: dict[str, np.ndarray]) -> None:
    """A grade may be absent if it is rare in the `predictions` for them, and in the `tallies`."""
    n_grades, n = data.n_grades, len(np.unique(groups_of(data)))
    if n < PER_GRADE * n_grades:
        unit = f"distinct {data.unit}s" if data.patients is None else "patients"
        raise ValueError(
            f"Adapting needs {PER_GRADE * n_grades} {unit}, {PER_GRADE} for each of the {n_grades} "
            f"grades, and {data.name} has {n}."
        )
    if predictions.ndim == 1:
        predictions = np.eye(n_grades)[nearest_grade(predictions, n_grades)]
    shares = predictions.mean(axis=0)
    if tallies:
        sides = (scores_for_referral(tallies, rank)[1:] for rank in range(1, n_grades))
        cdf = [len(below) / (len(above) + len(below)) for above, below in sides]
        shares = np.maximum(shares, np.diff(cdf, prepend=0, append=1))
    is_absent, names = np.bincount(data.grades, minlength=n_grades) == 0, np.array(data.grade_names)
    if (is_needed := is_absent & (shares >= RARE)).any():
        raise ValueError(
            f"Adapting needs at least 1 case of each grade, and {data.name} has none of the grade "
            f"{some(names[is_needed])}. Add some, or train with that grade merged into the next."
        )
    if is_absent.any():
        warn(
            f"{data.name} has no case of the rare grade {some(names[is_absent])}, which will "
            "hardly ever be predicted."
        )
