"""Scores of a grader.

Each private score takes `counts` of shape (resamples, cases), which says how often each case is
drawn, so that one formula serves both a plain score (a row of ones) and its bootstrap.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from wtools._arrays import as_vector
from wtools._cells import Missing
from wtools._messages import some, warn
from wtools._scale import Grades
from wtools.ordinal._on_scale import gradings_on_scale
from wtools.ordinal._smoothing import SMALLEST_PROBABILITY

CALIBRATION_BINS = 10
SENSITIVITY = 0.95
SLOPE_EVENTS = 10  # With fewer on either side of a cut, a calibration slope means little.
OF_PROBABILITIES = ("auc", "nll", "rps", "ece")
ONE_GRADE = "every true and predicted grade is the same, so no disagreement is expected by chance"


def qwk(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    n_classes: int | None = None,
    *,
    grades: Grades | None = None,
    missing: Missing = None,
) -> float:
    r"""Quadratic weighted kappa: 1 for perfect agreement and 0 for that of chance.

    .. math:: \kappa = 1 - \frac{\sum_{i,j} (i - j)^2 O_{ij}}{\sum_{i,j} (i - j)^2 E_{ij}}

    :math:`O` is the confusion matrix, and :math:`E` the outer product of its marginals divided by
    the number of cases. A grade that never occurs keeps its place on the scale.

    Parameters
    ----------
    y_true, y_pred : array_like of shape (n,)
    n_classes : int, optional
        The number of grades. A longer scale is an error.
    grades, missing : optional
        The scale, and the codes for unknown, as in `evaluate`.

    Returns
    -------
    float
        NaN, with a warning that gives the reason, when all grades in both arrays are the same.

    References
    ----------
    Cohen (1968). Weighted kappa: nominal scale agreement with provision for scaled disagreement or
    partial credit.

    Liu et al. (2019). Unimodal-uniform constrained Wasserstein training for medical diagnosis.
    Equation 8.

    Examples
    --------
    >>> import wtools as wt
    >>> truth = [0, 1, 2, 3, 4]
    >>> near, far = [1, 1, 2, 3, 4], [4, 1, 2, 3, 4]  # One mistake each.
    >>> round(wt.qwk(truth, near), 3), round(wt.qwk(truth, far), 3)
    (0.941, 0.2)
    """
    cases = gradings_on_scale(y_true, y_pred, grades, missing, n_grades=n_classes)
    value = kappa(cases.truth, cases.predictions, np.ones((1, len(cases.truth))))[0]
    return _undefined("QWK", ONE_GRADE) if np.isnan(value) else float(value)


def mae(
    y_true: ArrayLike, y_pred: ArrayLike, *, grades: Grades | None = None, missing: Missing = None
) -> float:
    r"""Mean absolute error, in grades.

    .. math:: \frac{1}{n} \sum_{i=1}^n |y_i - \hat y_i|

    The arguments are those of `qwk`.

    References
    ----------
    Liu et al. (2019). Unimodal-uniform constrained Wasserstein training for medical diagnosis.
    Section 4.1.

    Examples
    --------
    >>> import wtools as wt
    >>> wt.mae([0, 1, 2, 4], [0, 2, 2, 1])
    1.0
    """
    cases = gradings_on_scale(y_true, y_pred, grades, missing)
    return float(np.abs(cases.truth - cases.predictions).mean())


def tnr_at_tpr(is_positive: ArrayLike, scores: ArrayLike, tpr: float = 0.95) -> float:
    r"""The best specificity (TNR) among thresholds whose sensitivity (TPR) is at least `tpr`.

    .. math:: \max_c \, \{ \mathrm{TNR}(c) : \mathrm{TPR}(c) \ge \mathrm{tpr} \}

    Parameters
    ----------
    is_positive : array_like of bool, shape (n,)
        Which cases should be flagged, such as ``grades > 1``.
    scores : array_like of shape (n,)
        A case is flagged when its score is at or above the threshold.
    tpr : float
        The sensitivity required, above 0 and at most 1.

    Returns
    -------
    float
        NaN, with a warning that gives the reason, when there is no positive or no negative case.
        With fewer than ``1 / (1 - tpr)`` positive cases, none may be missed, so the threshold is
        the lowest one's score whatever `tpr` is. A warning says so.

    References
    ----------
    Ratner et al. (2018). Learning multiple non-mutually-exclusive tasks for improved classification
    of inherently ordered labels.

    Liu et al. (2019). Unimodal-uniform constrained Wasserstein training for medical diagnosis.
    Section 4.1.

    Examples
    --------
    >>> import wtools as wt
    >>> is_positive = [False, False, False, False, True, True]
    >>> wt.tnr_at_tpr(is_positive, [0.1, 0.2, 0.3, 0.7, 0.6, 0.9], tpr=1.0)
    0.75
    """
    positive, values = as_vector(is_positive), as_vector(scores, float)
    if positive.ndim != 1 or positive.shape != values.shape or not len(values):
        raise ValueError(
            "is_positive and scores must be one-dimensional, equally long and not empty, "
            f"got shapes {positive.shape} and {values.shape}."
        )
    if not np.isin(positive, (0, 1)).all():
        raise ValueError("is_positive must hold only true and false, such as `grades > 1`.")
    if np.isnan(values).any():
        raise ValueError("scores holds NaN.")
    if not 0 < tpr <= 1:
        raise ValueError(f"tpr must be above 0 and at most 1, got {tpr}.")
    positive = positive.astype(bool)
    if reason := _one_sided(positive):
        return _undefined("TNR", reason)
    if reason := _too_few(positive, tpr):
        warn(f"This TNR is that at the lowest positive case: {reason}.")
    return float(_specificity(positive, values, np.ones((1, len(values))), tpr)[0])


def all_scores(
    truth: np.ndarray,
    predicted: np.ndarray,
    predictions: np.ndarray | None,
    grade_names: Sequence[str],
    counts: np.ndarray,
) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """Every score under each row of `counts`, and the reasons for those that are undefined.

    `predictions` holds probabilities (n, n_grades), a regression's outputs (n,), or nothing.
    """
    scores, reasons, n_grades = {}, {}, len(grade_names)
    if predictions is not None:
        for cut in range(n_grades - 1):
            name, positive, above = f"tnr_{cut}", truth > cut, cut_scores(predictions, cut)
            reasons[name] = _one_sided(positive) or _too_few(positive, SENSITIVITY)
            scores[name] = np.full(len(counts), np.nan)
            if not reasons[name]:
                scores[name] = _specificity(positive, above, counts, SENSITIVITY)
    scores["accuracy"] = _mean(truth == predicted, counts)
    scores["qwk"], reasons["qwk"] = kappa(truth, predicted, counts), ONE_GRADE
    scores["mae"] = _mean(np.abs(truth - predicted), counts)
    if predictions is None or predictions.ndim == 1:
        for name in OF_PROBABILITIES:
            scores[name] = np.full(len(counts), np.nan)
            reasons[name] = "this head gives no probabilities"
    else:
        areas = [_area(truth == grade, predictions[:, grade], counts) for grade in range(n_grades)]
        scores["auc"] = np.mean(areas, axis=0)
        absent = [grade_names[grade] for grade in np.setdiff1d(range(n_grades), truth)]
        reasons["auc"] = f"no scored case has grade {some(absent)}"
        of_truth = predictions[np.arange(len(truth)), truth]
        scores["nll"] = _mean(-np.log(of_truth.clip(SMALLEST_PROBABILITY)), counts)
        gaps = predictions.cumsum(axis=1)[:, :-1] - (truth[:, None] <= np.arange(n_grades - 1))
        scores["rps"] = _mean(np.square(gaps).mean(axis=1), counts)
        scores["ece"] = np.abs(_overconfidence(truth, predictions, counts)).sum(axis=1)
    return scores, {name: why for name, why in reasons.items() if np.isnan(scores[name][0])}


def calibration_scores(
    truth: np.ndarray, probabilities: np.ndarray, counts: np.ndarray
) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """Observed over expected, and the calibration slope, at each cut: as `all_scores`."""
    ratios, slopes, reasons = {}, {}, {}
    for cut in range(probabilities.shape[1] - 1):
        positive, risks = truth > cut, cut_scores(probabilities, cut)
        ratios[f"oe_{cut}"] = _ratio(counts @ positive, counts @ risks)
        if not risks.any():
            reasons[f"oe_{cut}"] = "no positive case is expected"
        odds = logit(risks.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY))
        if reason := _why_no_slope(positive, odds):
            slopes[f"slope_{cut}"], reasons[f"slope_{cut}"] = np.full(len(counts), np.nan), reason
        else:
            slopes[f"slope_{cut}"] = _slope(positive, odds, counts)
    return ratios | slopes, reasons


def _why_no_slope(positive: np.ndarray, odds: np.ndarray) -> str:
    if min(positive.sum(), (~positive).sum()) < SLOPE_EVENTS:
        return f"a slope takes {SLOPE_EVENTS} cases on each side of the cut"
    if np.ptp(odds) < 1e-9:
        return "every case has the same probability"
    highs, lows = odds[positive], odds[~positive]
    if highs.min() >= lows.max() or lows.min() >= highs.max():
        return "the two sides' probabilities do not overlap, so no slope fits best"
    return ""


def _slope(positive: np.ndarray, odds: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Of the logistic regression on the log-odds. A resample's is one Newton step from it."""
    from sklearn.linear_model import LogisticRegression  # Slow to import, and a loss needs none.

    unit = odds.std()
    design = np.column_stack([(odds - odds.mean()) / unit, np.ones(len(odds))])
    fit = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10, fit_intercept=False)
    coefficients = fit.fit(design, positive).coef_[0]
    risks = expit(design @ coefficients)
    curvature = design.T @ (design * (risks * (1 - risks))[:, None])
    influence = (positive - risks) * (design @ np.linalg.inv(curvature)[0])
    return (coefficients[0] + counts @ influence) / unit


def cut_scores(predictions: np.ndarray, cut: int) -> np.ndarray:
    """The probability of a grade above the rank `cut`, or else a regression's output."""
    return predictions if predictions.ndim == 1 else predictions[:, cut + 1 :].sum(axis=1)


def rater_scores(
    votes: np.ndarray, predicted: np.ndarray, counts: np.ndarray
) -> dict[str, np.ndarray]:
    """QWK and MAE between two raters of a case, and between the grader and one of them.

    Both use the cases with two votes or more, and count each case once. The kappa between raters
    takes chance from their pooled grades, as Fleiss's does, since votes do not say who cast them.
    """
    raters = votes.sum(axis=1, keepdims=True)
    counts, shares = counts * (raters[:, 0] > 1), votes / raters
    scale = np.arange(votes.shape[1])
    distance = np.abs(scale[:, None] - scale)
    partners = {
        # Leaves out a rater's pairing with themselves, which is at distance 0.
        "between_raters": (shares, raters[:, 0] / (raters[:, 0] - 1).clip(1)),
        "with_raters": (np.eye(len(scale))[predicted], 1),
    }
    scores = {}
    for name, (other, correction) in partners.items():
        squared, absolute = (
            _mean(((shares @ distance**power) * other).sum(axis=1) * correction, counts)
            for power in (2, 1)
        )
        by_chance = (((counts @ shares) @ distance**2) * (counts @ other)).sum(axis=1)
        scores[f"qwk_{name}"] = 1 - _ratio(squared * counts.sum(axis=1) ** 2, by_chance)
        scores[f"mae_{name}"] = absolute
    return scores


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(top.shape, np.nan), where=bottom > 0)


def _mean(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return _ratio(counts @ values, counts.sum(axis=1))


def kappa(truth: np.ndarray, predicted: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """QWK from sums of whole numbers, so that an undefined one has a denominator of exactly 0."""
    total = counts.sum(axis=1)
    if predicted.ndim == 2:  # Each column is a grader.
        total = total[:, None]
    observed = total * (counts @ (truth - predicted) ** 2)
    squares = total * (counts @ (truth**2 + predicted**2))
    return 1 - _ratio(observed, squares - 2 * (counts @ truth) * (counts @ predicted))


def _roc_counts(
    positive: np.ndarray, scores: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """True and false positives as the threshold falls through each distinct score."""
    order = np.argsort(-scores, kind="stable")
    last_of_tie = np.append(scores[order][1:] != scores[order][:-1], True)
    ordered = counts[:, order]
    true = np.cumsum(ordered * positive[order], axis=1)[:, last_of_tie]
    return true, np.cumsum(ordered, axis=1)[:, last_of_tie] - true


def _specificity(
    positive: np.ndarray, scores: np.ndarray, counts: np.ndarray, tpr: float
) -> np.ndarray:
    true, false = _roc_counts(positive, scores, counts)
    # The slack stops rounding from asking for one case more: 0.07 * 100 is above 7.
    first = np.argmax(true >= tpr * true[:, -1:] * (1 - 1e-12), axis=1)
    negatives = np.where(true[:, -1] > 0, false[:, -1], 0)
    return 1 - _ratio(false[np.arange(len(false)), first], negatives)


def _area(positive: np.ndarray, scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    true, false = _roc_counts(positive, scores, counts)
    heights = true - np.diff(true, axis=1, prepend=0) / 2
    area = (heights * np.diff(false, axis=1, prepend=0)).sum(axis=1)
    return _ratio(area, true[:, -1] * false[:, -1])


def _overconfidence(truth: np.ndarray, probabilities: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each bin's part of the calibration error, with its sign: (resamples, bins)."""
    confidence = probabilities.max(axis=1)
    excess = confidence - (probabilities.argmax(axis=1) == truth)
    bins = np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    by_bin = counts @ (np.eye(CALIBRATION_BINS)[bins] * excess[:, None])
    return by_bin / counts.sum(axis=1, keepdims=True)


def calibration_noise(
    truth: np.ndarray, probabilities: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """A bound, by the triangle inequality, on how much resampling changes the calibration error."""
    by_bin = _overconfidence(truth, probabilities, counts)
    return np.abs(by_bin - by_bin[0]).sum(axis=1)


def _too_few(positive: np.ndarray, tpr: float) -> str:
    needed = math.ceil(1 / (1 - tpr) - 1e-9) if tpr < 1 else 0
    if positive.sum() >= needed:
        return ""
    return f"too few positive cases to place a {100 * tpr:g}% threshold, which takes {needed}"


def _one_sided(positive: np.ndarray) -> str:
    if not positive.any():
        return "there is no positive case"
    return "there is no negative case" if positive.all() else ""


def _undefined(name: str, reason: str) -> float:
    warn(f"{name} is undefined: {reason}.", RuntimeWarning)
    return float("nan")
