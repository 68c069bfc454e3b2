"""Prediction intervals with a guaranteed coverage, fixed on calibration cases."""

import math
import warnings

import numpy as np
from numpy.typing import ArrayLike

from wtools.ordinal._predictions import (
    ROUNDING,
    SLACK,
    check_same_kind,
    check_share,
    checked_predictions,
    checked_ranks,
    kind,
    n_columns,
    patient_numbers,
)

# Above -log(p) for every positive float p.
IMPOSSIBLE = 750.0


def conformal_intervals(
    calibration_probabilities: ArrayLike,
    calibration_grades: ArrayLike,
    probabilities: ArrayLike,
    coverage: float,
    *,
    patients: ArrayLike | None = None,
    n_grades: int | None = None,
    around: tuple[ArrayLike, ArrayLike] | None = None,
) -> np.ndarray:
    r"""Prediction intervals of grades with a guaranteed coverage, by split conformal prediction.

    Among the intervals that hold its predicted grade, a case with the probabilities :math:`s` gets
    the one that maximises

    .. math:: \sum_{j=\mathrm{low}}^{\mathrm{high}} (s_j - \lambda).

    These grow as :math:`\lambda` falls, and have no gaps. For a unimodal prediction, the interval
    is the grades with :math:`s_j \ge \lambda`. A calibration case's nonconformity score is the
    :math:`-\log \lambda` at which its true grade enters. Of :math:`m` such scores, the
    :math:`\lceil (m + 1)\,\mathrm{coverage} \rceil`-th lowest fixes :math:`\lambda`. For a
    regression the score is the distance from the output to the grade.

    The coverage is marginal: an average over calibration sets and over new cases drawn as they
    were, which does not hold for each grade. It exceeds `coverage` if the predicted grade alone is
    right more often.

    Parameters
    ----------
    calibration_probabilities : array_like of shape (m, N), or (m,) for a regression's outputs
        For cases that neither training nor tuning has seen. With too few for `coverage`, every
        interval is the whole scale, and a warning says how many are needed.
    calibration_grades : array_like of shape (m,)
        Their true grades, as ranks from 0.
    probabilities : array_like of shape (n, N), or (n,)
        For the new cases. No row's interval depends on another row.
    coverage : float
    patients : array_like of shape (m,), optional
        Each calibration case's patient. Patients then count equally, however many cases they have,
        and the guarantee is for a case drawn from a new patient (Lee et al., 2023).
    n_grades : int, optional
        Needed for a regression.
    around : pair of array_like, of shapes (m,) and (n,), optional
        The grades predicted, by one rule, for the calibration cases and for the new ones. By
        default the likeliest grade, or the one nearest to a regression's output.

    Returns
    -------
    ndarray of int, shape (n, 2)
        The lowest and the highest grade.

    References
    ----------
    Lu et al. (2022). Improving trustworthiness of AI disease severity rating in medical imaging
    with ordinal conformal prediction sets.

    Sadinle et al. (2019). Least ambiguous set-valued classifiers with bounded error levels.

    Lee et al. (2023). Distribution-free inference with hierarchical data.

    Examples
    --------
    >>> import wtools as wt
    >>> seen, truth = [[0.7, 0.2, 0.1]] * 10, [0] * 7 + [1] * 2 + [2]
    >>> wt.conformal_intervals(seen, truth, [[0.9, 0.1, 0.0], [0.1, 0.3, 0.6]], 0.8)
    array([[0, 0],
           [1, 2]])
    """
    seen = checked_predictions(calibration_probabilities, "calibration_probabilities")
    new = checked_predictions(probabilities, "probabilities")
    columns = n_columns(seen)
    check_same_kind(new, columns, "calibration_probabilities holds")
    n_grades = columns if n_grades is None else n_grades
    if n_grades is None or n_grades < 2:
        raise ValueError(f"a regression's outputs need n_grades, of at least 2, got {n_grades}")
    if columns not in (None, n_grades):
        raise ValueError(f"n_grades is {n_grades}, but the predictions are {kind(columns)}")
    truth = checked_ranks(calibration_grades, "calibration_grades", len(seen), n_grades)
    if around is None:
        around = _likeliest(seen, n_grades), _likeliest(new, n_grades)
    if len(around) != 2:
        raise ValueError("around must be a pair: the grades read for calibration and for new cases")
    seen_read = checked_ranks(around[0], "around[0]", len(seen), n_grades)
    new_read = checked_ranks(around[1], "around[1]", len(new), n_grades)
    scores = entry_scores(seen, seen_read, n_grades)[np.arange(len(seen)), truth]
    people = patient_numbers(patients, len(seen))
    weights = 1 / np.bincount(people)[people]
    return intervals_within(scores, weights, new, new_read, n_grades, coverage)


def intervals_within(
    scores: np.ndarray,
    weights: np.ndarray,
    predictions: np.ndarray,
    read: np.ndarray,
    n_grades: int,
    coverage: float,
) -> np.ndarray:
    """The ranks of the ends, from calibration scores whose weights sum to 1 for each patient."""
    check_share(coverage, "coverage")
    limit = _conformal_quantile(scores, weights, coverage)
    inside = entry_scores(predictions, read, n_grades) <= limit + ROUNDING
    return np.column_stack([inside.argmax(axis=1), n_grades - 1 - inside[:, ::-1].argmax(axis=1)])


def _likeliest(predictions: np.ndarray, n_grades: int) -> np.ndarray:
    if predictions.ndim == 1:
        return np.floor(predictions + 0.5).clip(0, n_grades - 1)
    return predictions.argmax(axis=1)


def entry_scores(predictions: np.ndarray, read: np.ndarray, n_grades: int) -> np.ndarray:
    """Each grade's nonconformity score: 0 at the predicted grade, and rising away from it."""
    steps = np.arange(n_grades) - read[:, None]
    if predictions.ndim == 1:
        return (np.sign(steps) * (np.arange(n_grades) - predictions[:, None])).clip(0)
    above = _levels_above(predictions, read)
    below = _levels_above(predictions[:, ::-1], n_grades - 1 - read)[:, ::-1]
    levels = np.minimum(above, below)
    # Grades with no probability enter last, the nearest first, and not all at once.
    return -np.log(levels, out=-IMPOSSIBLE - np.abs(steps), where=levels > 0)


def _levels_above(probabilities: np.ndarray, read: np.ndarray) -> np.ndarray:
    """The largest lambda at which each grade above the predicted one is included; 1 for the rest.

    An unlikely grade on the way to a likely one shares its probability with it. This is the
    falling sequence nearest to the probabilities, by the min-max formula of isotonic regression.
    """
    levels = np.ones_like(probabilities)
    for first in range(1, probabilities.shape[1]):
        rows = read < first
        totals = probabilities[rows, first:].cumsum(axis=1)
        means = totals / np.arange(1, totals.shape[1] + 1)
        best = np.maximum.accumulate(means[:, ::-1], axis=1)[:, ::-1]
        levels[rows, first:] = np.minimum(levels[rows, first:], best)
    return levels


def _conformal_quantile(scores: np.ndarray, weights: np.ndarray, coverage: float) -> float:
    """The lowest score with (n + 1) * coverage of the n patients at or below it."""
    n_patients, order = round(weights.sum()), np.argsort(scores)
    reached = np.cumsum(weights[order]) >= (n_patients + 1) * coverage - SLACK
    if reached.any():
        return float(scores[order[reached.argmax()]])
    needed = max(1, math.ceil((coverage - SLACK) / (1 - coverage)))
    unit = "patients" if (weights % 1).any() else "cases"
    warnings.warn(
        f"Every interval is the whole scale: a coverage of {coverage:g} needs {needed:,} "
        f"calibration {unit}, and there are {n_patients:,}.",
        stacklevel=4,
    )
    return math.inf
