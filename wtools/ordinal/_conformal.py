"""Prediction intervals with a guaranteed coverage, fixed on calibration cases."""

import math
import warnings

import numpy as np
from numpy.typing import ArrayLike

from wtools._arrays import as_vector
from wtools._cells import Missing
from wtools._scale import Grades
from wtools.ordinal._on_scale import new_predictions, predictions_on_scale
from wtools.ordinal._predictions import ROUNDING, SLACK, check_share, patient_numbers
from wtools.ordinal._reading import nearest_grade

# Above -log(p) for every positive float p.
IMPOSSIBLE = 750.0


def conformal_intervals(
    calibration_probabilities: ArrayLike,
    calibration_grades: ArrayLike,
    probabilities: ArrayLike,
    coverage: float,
    *,
    patients: ArrayLike | None = None,
    grades: Grades | None = None,
    missing: Missing = None,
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
        Their true grades.
    probabilities : array_like of shape (n, N), or (n,)
        For the new cases. In both, a DataFrame's columns are matched by their headings, and a
        regression's output counts grades from 0. No row's interval depends on another row.
    coverage : float
    patients : array_like of shape (m,), optional
        Each calibration case's patient. Patients then count equally, however many cases they have,
        and the guarantee is for a case drawn from a new patient (Lee et al., 2023).
    grades, missing : optional
        The scale, and the codes for unknown, as in `evaluate`.
    n_grades : int, optional
        A regression needs this, or `grades`.
    around : pair of array_like, of shapes (m,) and (n,), optional
        The grades predicted, by one rule, for the calibration cases and for the new ones. By
        default the likeliest grade, or the one nearest to a regression's output.

    Returns
    -------
    ndarray of shape (n, 2)
        The lowest and the highest grade, in your own labels.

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
    cases = predictions_on_scale(
        *(calibration_grades, calibration_probabilities, grades, missing),
        name="calibration_grades",
        n_grades=n_grades,
    )
    scale, seen, kept = cases.scale, cases.predictions, cases.kept
    if seen.ndim == 1 and ((grades is None and n_grades is None) or len(scale) < 2):
        raise ValueError("a regression's outputs need n_grades, of at least 2, or grades=")
    if n_grades not in (None, len(scale)):
        raise ValueError(f"n_grades is {n_grades}, but the scale has {len(scale)} grades")
    new = new_predictions(scale, probabilities, seen.ndim == 2, "calibration_probabilities holds")
    if around is None:
        seen_read, new_read = _likeliest(seen, len(scale)), _likeliest(new, len(scale))
    elif [np.shape(as_vector(each)) for each in around] == [(len(kept),), (len(new),)]:
        seen_read, new_read = (
            scale.ranks(each, "around", or_ranks=cases.takes_ranks) for each in around
        )
        seen_read = seen_read[kept]
    else:
        raise ValueError("around must be a pair: the grades read for calibration and for new cases")
    scores = entry_scores(seen, seen_read, len(scale))[np.arange(len(seen)), cases.truth]
    people = patient_numbers(patients, len(kept))[kept]
    weights = 1 / np.bincount(people)[people]
    ends = intervals_within(scores, weights, new, new_read, len(scale), coverage)
    return ends if scale.labels == tuple(range(len(scale))) else scale.at(ends)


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
    return predictions.argmax(1) if predictions.ndim == 2 else nearest_grade(predictions, n_grades)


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
