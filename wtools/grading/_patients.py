"""What a model keeps of patients: marks of those it trained on, and tallies of those held out.

Marks are digests, by which another set is checked for training cases. They stay at home. Those of
the cases that adapted a model are under ``local/``.

A tally has two rows: the distinct scores of the calibration cases, in order, and their counts. An
exact score would be a fingerprint of a patient's row, so scores are rounded, in the direction that
keeps each guarantee. Tallies can be shared.
"""

import hashlib
from collections.abc import Iterable, Mapping

import numpy as np
from scipy.special import expit, logit
from scipy.stats import binom

from wtools._archive import under
from wtools._messages import some, warn
from wtools.ordinal import Reader, entry_scores, referral_scores
from wtools.readers import Labels

STEP = 0.02  # In log-odds, log-probability, or grades for a regression.
REFERRAL_SCORES = ("one_each", "positives", "negatives")


def _short_digests(texts: Iterable[str]) -> np.ndarray:
    return np.frombuffer(b"".join(hashlib.sha256(t.encode()).digest()[:8] for t in texts), "<u8")


def marks_of(data: Labels) -> dict[str, np.ndarray]:
    """A digest of each row's inputs and patient, and whether another row equals it by chance."""
    marks = {"inputs": _short_digests(data.row_hashes), "by_chance": data.twins != data.row_hashes}
    return marks | ({} if data.patients is None else {"patients": _short_digests(data.patients)})


def shared_with(
    seen: Mapping[str, np.ndarray], other: Labels, source: str = "the training set"
) -> tuple[np.ndarray, str]:
    """Which rows of `other` have the patient or the inputs of a `seen` row, and that in words."""
    shared, findings, marks = np.zeros(len(other), bool), [], marks_of(other)
    if other.patients is not None and "patients" in seen:
        shared = np.isin(marks["patients"], seen["patients"])
        if people := sorted(set(other.patients[shared])):
            findings.append(
                f"{len(people)} of its {len(set(other.patients))} patients ({some(people)})"
            )
    if "inputs" in seen:
        same = np.isin(marks["inputs"], seen["inputs"])
        if other.former_hashes is not None:
            same |= np.isin(_short_digests(other.former_hashes), seen["inputs"])
        # In a table of a few coarse columns, different patients can have identical rows.
        if binom.sf(same.sum() - 1, len(same), seen["by_chance"].mean()) < 1e-3:
            findings.append(
                f"{same.sum()} of its {len(same)} {other.unit}s ({some(other.names[same])})"
            )
            shared |= same
    words = f"{other.name} shares with {source} {' and '.join(findings)}"
    return shared, words if findings else ""


def warn_of_shared(seen: Mapping[str, np.ndarray], other: Labels) -> str:
    local = shared_with(under("local/", seen), other, "the cases that adapted the model")[1]
    if words := "; ".join(filter(None, [shared_with(seen, other)[1], local])):
        warn(f"{words}, so its scores may flatter the model.")
    return words


def interval_scores(reader: Reader, raw: np.ndarray, truth: np.ndarray) -> np.ndarray:
    predictions = reader.calibrated(raw)
    scores = entry_scores(predictions, reader.grades(predictions), len(reader.thresholds) + 1)
    return scores[np.arange(len(truth)), truth]


def tallies_of(
    reader: Reader,
    raw: np.ndarray,
    cases: Mapping[str, np.ndarray],
    *,
    rounded: bool,
    held_out: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """Tallies for intervals, and for referral at each grade. `cases` has grades and groups.

    If they fitted the `reader`, then `held_out` has their `interval_scores` under other fits.
    """
    truth, patients = cases["grades"], np.unique(cases["groups"], return_inverse=True)[1]
    predictions, n_grades = reader.calibrated(raw), len(reader.thresholds) + 1
    scores = interval_scores(reader, raw, truth) if held_out is None else held_out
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
