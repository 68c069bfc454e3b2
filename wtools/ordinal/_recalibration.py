"""Logistic recalibration (Cox, 1958) on an ordered scale: proportional odds on one score.

A prediction's score s is its mean log-odds over the cuts, and the new probability of the grade k or
above is expit(slope * s - cut_k). A regression's output becomes slope * output - cut. The slope is
never negative, so cases keep the order of their scores, whatever is fitted.

The coefficients are one array: the slope, and then the cuts.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from wtools.ordinal._smoothing import SMALLEST_PROBABILITY

PRIOR_CASES = 0.5  # Of each grade, placed as the model expects. They keep the fit finite.


def recalibrated(predictions: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    slope, cuts = coefficients[0], coefficients[1:]
    if predictions.ndim == 1:
        return slope * predictions - cuts
    edges = np.r_[-np.inf, cuts, np.inf]
    odds = slope * _scores(predictions)[:, None] - edges
    # This is the difference of two tails, in a form that keeps small probabilities.
    return expit(odds[:, :-1]) * expit(-odds[:, 1:]) * -np.expm1(-np.diff(edges))


def fit_recalibration(predictions: np.ndarray, grades: np.ndarray) -> np.ndarray:
    """By maximum likelihood, or for a regression by least squares."""
    scores = predictions if predictions.ndim == 1 else _scores(predictions)
    centre, unit = scores.mean(), max(scores.std(), 1e-9)
    scores = (scores - centre) / unit
    if predictions.ndim == 1:
        slope, cuts = max(np.mean(scores * grades), 0), -grades.mean(keepdims=True)
    else:
        prior = predictions.clip(SMALLEST_PROBABILITY)
        counts = np.eye(prior.shape[1])[grades] + PRIOR_CASES * prior / prior.sum(axis=0)
        slope, cuts = _proportional_odds(scores, counts / counts.sum())
    return np.append(slope / unit, cuts + slope * centre / unit)


def _scores(probabilities: np.ndarray) -> np.ndarray:
    """Under proportional odds, this is the latent score itself, up to a constant."""
    above, below = probabilities[:, :0:-1].cumsum(axis=1), probabilities[:, :-1].cumsum(axis=1)
    odds = above.clip(SMALLEST_PROBABILITY) / below.clip(SMALLEST_PROBABILITY)
    return np.log(odds).mean(axis=1)


def _proportional_odds(scores: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """`weights` is cases by grades. The unknowns are the slope, the first cut and the log gaps."""
    shares = weights.sum(axis=0)
    above, below, between = weights[:, 1:], weights[:, :-1], shares[1:-1]

    def cuts_of(unknowns: np.ndarray) -> np.ndarray:
        return np.append(unknowns[1], np.exp(unknowns[2:])).cumsum()

    def log_loss(unknowns: np.ndarray) -> tuple[float, np.ndarray]:
        gaps, odds = np.exp(unknowns[2:]), unknowns[0] * scores[:, None] - cuts_of(unknowns)
        fit = np.vdot(above, log_expit(odds)) + np.vdot(below, log_expit(-odds))
        errors = (above + below) * expit(odds) - above
        by_cut = -errors.sum(axis=0)[::-1].cumsum()[::-1]  # A gap moves all the later cuts.
        by_gap = gaps * (by_cut[1:] - between / np.expm1(gaps))
        gradient = np.r_[scores @ errors.sum(axis=1), by_cut[0], by_gap]
        return -fit - between @ np.log(-np.expm1(-gaps)), gradient

    cuts = np.log(shares.cumsum()[:-1] / shares[:0:-1].cumsum()[::-1])
    start = np.r_[0, cuts[0], np.log(np.diff(cuts))]
    bounds = [(0, np.inf), (-np.inf, np.inf), *[(-30, 6)] * len(between)]
    best = minimize(log_loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-13).x
    return best[0], cuts_of(best)
