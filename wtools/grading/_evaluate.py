"""Scores of any predictions, with confidence intervals from a bootstrap over patients."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wtools._arrays import as_vector
from wtools._cells import Missing
from wtools._scale import Grades
from wtools.grading._bootstrap import RESAMPLES
from wtools.grading._predictions import NO_INTERVAL, Draws, Predictions
from wtools.ordinal import (
    Reader,
    Reading,
    Referral,
    as_reading,
    gradings_on_scale,
    patient_numbers,
    predictions_on_scale,
)


def evaluate(
    y_true: ArrayLike,
    probabilities: ArrayLike,
    patients: ArrayLike | None = None,
    *,
    grades: Grades | None = None,
    missing: Missing = None,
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
        Whole numbers, an ordered categorical, or any labels that `grades` orders.
    probabilities : array_like of shape (n, N), or (n,)
        Each grade's probability, or else the predicted grades. A DataFrame's columns are matched
        by their headings, and an array's run from the lowest grade up.
    patients : array_like of shape (n,), optional
        The bootstrap then draws whole patients.
    grades : sequence, optional
        The whole scale, lowest first, such as a classifier's ``grades_``. By default whole numbers
        run from the lowest to the highest, so that 1, 3 and 5 lie on a scale of five.
    missing : list, optional
        Codes for an unknown grade, such as ``[99]``, whose cases are left out. With ``[]``, such
        values are real.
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
    if reading in ("thresholds", "tuned"):
        raise ValueError(f"reading={reading!r} would be fitted to the very grades that it scores.")
    if not as_vector(y_true).size:
        raise ValueError("y_true is empty.")
    if as_vector(probabilities).ndim == 1:
        cases = gradings_on_scale(y_true, probabilities, grades, missing, votes=votes)
        predicted, predictions = cases.predictions, None
    else:
        cases = predictions_on_scale(y_true, probabilities, grades, missing, name="y_true")
        reader = Reader(as_reading(reading), 1.0, np.zeros(len(cases.scale) - 1))
        predicted, predictions = reader.grades(cases.predictions), cases.predictions
    scale, kept, counts = cases.scale, cases.kept, None
    if votes is not None:
        counts = as_vector(votes, float)
        if counts.ndim != 2 or len(counts) != len(kept) or not (counts[kept].sum(axis=1) > 0).all():
            raise ValueError(f"votes must count raters of each case, in a ({len(kept)}, N) array.")
        counts = scale.in_order(votes)[kept]
    groups = patient_numbers(patients, len(kept))[kept]
    found = cases.truth, predicted, predictions, scale.names
    return score_table(*found, groups, counts, None, resamples)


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
