"""Scores of any predictions, with confidence intervals from a bootstrap over patients."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wtools._arrays import as_vector
from wtools.grading._bootstrap import RESAMPLES, interval, resampled, symmetric_interval
from wtools.grading._scale import ordered_labels, ranks_on
from wtools.ordinal import (
    Reader,
    Reading,
    Referral,
    all_scores,
    as_reading,
    calibration_noise,
    checked_predictions,
    patient_numbers,
    rater_scores,
)
from wtools.transport import in_grade_order

COUNTS_AT_ONCE = 2**22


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
    return score_table(truth, predicted, predictions, n_grades, groups, counts, None, resamples)


def _is_ordered(values: ArrayLike) -> bool:
    return bool(getattr(getattr(values, "dtype", None), "ordered", False))


def scores_of(
    truth: np.ndarray,
    predicted: np.ndarray,
    predictions: np.ndarray,
    n_grades: int,
    counts: np.ndarray,
    votes: np.ndarray | None,
) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """`all_scores`, and with votes the raters' too."""
    scores, reasons = all_scores(truth, predicted, predictions, n_grades, counts)
    if votes is not None:
        why = "every vote is the same" if votes.sum(axis=1).max() > 1 else "no case has two raters"
        of_raters = rater_scores(votes, predicted, counts)
        scores |= of_raters
        reasons |= {name: why for name, values in of_raters.items() if np.isnan(values[0])}
    return scores, reasons


def lowest_calibration_error(value: float, low: float, noise: np.ndarray) -> float:
    """The calibration error's lower limit, allowing for the upward bias of its estimate."""
    return max(0, min(low, value - np.quantile(noise[1:], 0.975)))


def score_table(
    truth: np.ndarray,
    predicted: np.ndarray,
    predictions: np.ndarray | None,
    n_grades: int,
    groups: np.ndarray,
    votes: np.ndarray | None,
    referral: Referral | None,
    resamples: int = RESAMPLES,
) -> pd.DataFrame:
    if resamples < 1:
        raise ValueError(f"resamples must be at least 1, got {resamples}.")
    counts = resampled(groups, np.arange(len(truth)), resamples, np.random.default_rng(0))
    outputs = predicted.astype(float) if predictions is None else predictions
    parts, step = [], max(1, COUNTS_AT_ONCE // len(truth))
    for part in np.split(counts, range(step, len(counts), step)):
        # The sample itself leads each part, since it decides which scores are defined.
        drawn = np.vstack([counts[:1], part]).astype(float)
        scores, reasons = scores_of(truth, predicted, outputs, n_grades, drawn, votes)
        if outputs.ndim == 2:
            scores["noise"] = calibration_noise(truth, outputs, drawn)
        if referral is not None:
            positive, referred = truth >= referral.at_least, referral.refers(outputs)
            for name, side in (("sensitivity", positive), ("specificity", ~positive)):
                with np.errstate(invalid="ignore"):
                    scores[name] = drawn @ (side & (referred == positive)) / (drawn @ side)
        parts.append(pd.DataFrame(scores)[1:])
    draws, rows = pd.concat(parts), {}
    for score in draws.columns.drop("noise", errors="ignore"):
        needs_probabilities = score in ("auc", "nll", "rps", "ece")
        if (outputs.ndim == 1 and needs_probabilities) or (predictions is None and "tnr" in score):
            continue
        values = draws[score].to_numpy()
        low, high = (symmetric_interval if score == "ece" else interval)(score, values).values()
        if score == "ece":
            low = lowest_calibration_error(values[0], low, draws["noise"].to_numpy())
        rows[score] = values[0], low, high
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["value", "low", "high"])
    table.attrs["notes"] = {score: why for score, why in reasons.items() if score in rows}
    return table.rename_axis("score")
