"""Scores of any predictions, with confidence intervals from a bootstrap over patients."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wtools._arrays import as_vector
from wtools.grading._bootstrap import RESAMPLES
from wtools.grading._predictions import NO_INTERVAL, Draws, Predictions
from wtools.grading._scale import ordered_labels, ranks_on
from wtools.ordinal import (
    Reader,
    Reading,
    Referral,
    as_reading,
    checked_predictions,
    patient_numbers,
)
from wtools.transport import in_grade_order


def evaluate(
    y_true: ArrayLike,
    probabilities: ArrayLike,
    patients: ArrayLike | None = None,
    *,
    grades: Sequence[Any] | None = None,
    reading: Reading = "mode",
    votes: ArrayLike | None = None,
    resamples: int = RESAMPLES,
) -> pd.DataFrame:
    r"""Score predictions from any source, with 95% bootstrap confidence intervals.

    Beside accuracy, `qwk`, `mae`, `tnr_at_tpr` and the AUC, there are the log loss and the ranked
    probability score. For probabilities :math:`s` with the CDF :math:`S`, and the true grade
    :math:`y`, they are the means over cases of

    .. math::

        \mathrm{nll} = -\log s_y, \qquad
        \mathrm{rps} = \frac{1}{N - 1} \sum_{k=0}^{N-2} (S_k - [y \le k])^2.

    ``ece`` is the expected calibration error of the likeliest grade, over ten equal bins.

    Parameters
    ----------
    y_true : array_like of shape (n,)
        Ranks from 0; or an ordered categorical; or labels that `grades` orders.
    probabilities : array_like of shape (n, N), or (n,)
        Each grade's probability, lowest grade first; or else the predicted grades.
    patients : array_like of shape (n,), optional
        The bootstrap then draws whole patients.
    grades : sequence, optional
        The whole scale, lowest first, such as a classifier's ``classes_``.
    reading : str, Cost, float or callable
        The decision rule: "mode", "median", "mean", a cost, a quantile or a function.
    votes : array_like of shape (n, N), optional
        Counts of raters, which add their agreement with each other and with the predictions.
    resamples : int

    Returns
    -------
    DataFrame
        Indexed by score, as in `Comparison.table`, with the columns ``value``, ``low`` and
        ``high``. A score that is undefined is NaN, and ``attrs["notes"]`` says why. Predicted
        grades give only the scores that need no probabilities.

    References
    ----------
    Efron (1979). Bootstrap methods: another look at the jackknife.

    Cohen (1968). Weighted kappa: nominal scale agreement with provision for scaled disagreement or
    partial credit.

    Epstein (1969). A scoring system for probability forecasts of ranked categories.

    Examples
    --------
    >>> import wtools as wt
    >>> scores = wt.evaluate([0, 1, 2, 2] * 25, [0, 1, 1, 2] * 25)
    >>> scores["value"].round(2).to_dict()
    {'accuracy': 0.75, 'qwk': 0.8, 'mae': 0.25}
    >>> scores.loc["accuracy", ["low", "high"]].round(1).tolist()
    [0.7, 0.8]
    """
    given = as_vector(probabilities)
    n_cases = len(as_vector(y_true))
    if given.ndim not in (1, 2) or len(given) != n_cases or not n_cases:
        raise ValueError(
            f"y_true has {n_cases} grades, so the predictions must have the shape ({n_cases}, N) "
            f"or ({n_cases},), and not be empty; got {given.shape}."
        )
    if reading in ("thresholds", "tuned"):
        raise ValueError(f"reading={reading!r} would be fitted to the very grades that it scores.")
    if grades is None and (as_vector(y_true).dtype.kind not in "biuf" or _is_ordered(y_true)):
        grades = list(ordered_labels(y_true, None, "y_true")[1])
    if grades is None:
        (votes,) = in_grade_order(votes=votes)
    elif given.ndim == 2 and isinstance(probabilities, pd.DataFrame):
        probabilities = given  # `grades` says which grade each column is, whatever its label.
    if given.ndim == 2:
        predictions = checked_predictions(probabilities, "probabilities")
        if grades is not None and len(grades) != predictions.shape[1]:
            raise ValueError(
                f"probabilities has {predictions.shape[1]} columns for {len(grades)} grades. Give "
                "the grade of each column, lowest first, as grades=."
            )
        n_grades = predictions.shape[1]
        truth = ranks_on(y_true, grades, "y_true", n_grades)
        predicted = Reader(as_reading(reading), 1.0, np.zeros(n_grades - 1)).grades(predictions)
    else:
        predictions, truth = None, ranks_on(y_true, grades, "y_true")
        predicted = ranks_on(probabilities, grades, "The predicted grades")
        n_grades = max(truth.max(), predicted.max()) + 1 if grades is None else len(grades)
    counts = None if votes is None else as_vector(votes, float)
    if counts is not None:
        is_wide_enough = counts.ndim == 2 and counts.shape[1] >= n_grades
        if not is_wide_enough or len(counts) != n_cases or not (counts.sum(axis=1) > 0).all():
            raise ValueError(f"votes must count raters of each case, in a ({n_cases}, N) array.")
    groups = patient_numbers(patients, n_cases)
    names = list(map(str, range(n_grades) if grades is None else grades))
    return score_table(truth, predicted, predictions, names, groups, counts, None, resamples)


def _is_ordered(values: ArrayLike) -> bool:
    return bool(getattr(getattr(values, "dtype", None), "ordered", False))


def score_table(
    truth: np.ndarray,
    predicted: np.ndarray,
    predictions: np.ndarray | None,
    grade_names: Sequence[str],
    groups: np.ndarray,
    votes: np.ndarray | None,
    referral: Referral | None,
    resamples: int = RESAMPLES,
) -> pd.DataFrame:
    """The table of `evaluate`, from ranks. It leaves out the scores that `predictions` lack."""
    outputs = predicted.astype(float) if predictions is None else predictions
    cases = np.arange(len(truth)), truth, predicted, outputs, groups
    draws = Draws([[Predictions(grade_names, *cases, votes, referral)]], groups, resamples)
    lacking: tuple[str, ...] = () if outputs.ndim == 2 else ("auc", "nll", "rps", "ece")
    if predictions is None:
        lacking += ("tnr",)
    rows = {score: draws.interval(score) for score in draws.values if not score.startswith(lacking)}
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["value", "low", "high"])
    notes = draws.reasons[0] | dict.fromkeys(draws.unbounded, NO_INTERVAL)
    table.attrs["notes"] = {score: notes[score] for score in rows if score in notes}
    return table.rename_axis("score")
