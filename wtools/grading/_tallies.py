"""What a model keeps of its calibration cases: how many had each score, and not who did.

A tally has two rows: the distinct scores, in order, and their counts. An exact score would be a
fingerprint of a patient's row, so scores are rounded, in the direction that keeps each guarantee.
"""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit, logit

from wtools.ordinal import entry_scores, referral_scores

STEP = 0.02  # In log-odds, log-probability, or grades for a regression.
REFERRAL_SCORES = ("one_each", "positives", "negatives")


def tallies_of(
    predictions: np.ndarray,
    read: np.ndarray,
    cases: Mapping[str, np.ndarray],
    n_grades: int,
    *,
    rounded: bool,
) -> dict[str, np.ndarray]:
    """Tallies for intervals, and for referral at each grade. `cases` has grades and groups."""
    truth, patients = cases["grades"], np.unique(cases["groups"], return_inverse=True)[1]
    scores = entry_scores(predictions, read, n_grades)[np.arange(len(truth)), truth]
    if rounded:
        scores = np.ceil(scores / STEP) * STEP
    tallies = {"intervals": _tally(scores, 1 / np.bincount(patients)[patients])}
    tallies["shape"] = np.array(predictions.shape[1:], int)  # Empty for a regression.
    for rank in range(1, n_grades):
        parts = referral_scores(predictions, truth, patients, rank)
        for name, scores in zip(REFERRAL_SCORES, parts, strict=True):
            if rounded:
                scores = _lowered(scores, are_risks=predictions.ndim == 2)
            tallies[f"{rank}/{name}"] = _tally(scores)
    return tallies


def scores_for_referral(tallies: Mapping[str, np.ndarray], rank: int) -> list[np.ndarray]:
    found = (tallies[f"{rank}/{name}"] for name in REFERRAL_SCORES)
    return [scores.repeat(counts.astype(int)) for scores, counts in found]


def _lowered(scores: np.ndarray, *, are_risks: bool) -> np.ndarray:
    if are_risks:
        return expit(_lowered(logit(scores.clip(0, 1)), are_risks=False))
    return np.floor(scores / STEP) * STEP


def _tally(scores: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    distinct, places = np.unique(scores, return_inverse=True)
    return np.stack([distinct, np.bincount(places, weights)])
