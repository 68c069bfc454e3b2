"""Predictions with their truth and patients: their scores, and intervals in bounded memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from wtools.grading._bootstrap import FEW, over_seeds, poisson_limit, resampled_in_parts
from wtools.ordinal import (
    SENSITIVITY,
    Referral,
    all_scores,
    calibration_noise,
    cut_scores,
    rater_scores,
)

# With fewer, all can lie above the true threshold more than 2.5% of the time.
POSITIVES_NEEDED = int(np.ceil(np.log(0.025) / np.log(SENSITIVITY)))
NO_INTERVAL = f"a 95% interval takes {POSITIVES_NEEDED} positive patients"
NOISE = "calibration noise"


@dataclass(frozen=True, eq=False)
class Predictions:
    """One grader's answers for some `rows` of a set. Grades are ranks."""

    grade_names: Sequence[str]
    rows: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray
    outputs: np.ndarray  # Probabilities, or one number for each case.
    patients: np.ndarray
    votes: np.ndarray | None = None
    referral: Referral | None = None

    def scores(self, counts: np.ndarray) -> tuple[dict[str, np.ndarray], dict[str, str]]:
        """Each score under each row of `counts`, and the reasons for those that are undefined."""
        scores, reasons = all_scores(
            self.truth, self.predicted, self.outputs, self.grade_names, counts
        )
        if self.votes is not None:
            has_pairs = self.votes.sum(axis=1).max() > 1
            why = "every vote is the same" if has_pairs else "no case has two raters"
            of_raters = rater_scores(self.votes, self.predicted, counts)
            scores |= of_raters
            reasons |= {name: why for name, values in of_raters.items() if np.isnan(values[0])}
        if self.referral is not None:
            positive = self.truth >= self.referral.at_least
            is_right = self.referral.refers(self.outputs) == positive
            sides = ("sensitivity", "positive", positive), ("specificity", "negative", ~positive)
            for name, kind, side in sides:
                with np.errstate(invalid="ignore"):
                    scores[name] = counts @ (side & is_right) / (counts @ side)
                if not side.any():
                    reasons[name] = f"there is no {kind} case"
        return scores, reasons

    def mistake(self, score: str) -> float:
        """About how far one more patient who is misjudged would move a perfect score."""
        if score.startswith("tnr_"):
            return 1 / self.n_patients(self.truth <= _cut(score))
        if self.referral is not None and score in ("sensitivity", "specificity"):
            positive = self.truth >= self.referral.at_least
            return 1 / self.n_patients(positive if score == "sensitivity" else ~positive)
        if score == "auc":
            n_grades = len(self.grade_names)
            return 1 / (n_grades * min(self.n_patients(self.truth == k) for k in range(n_grades)))
        share = 1 / self.n_patients(slice(None))
        if score.startswith("qwk") and self.truth.var() > 0:
            return share / (2 * self.truth.var())
        return share

    def lowest_tnr(self, cut: int) -> float:
        """The TNR at the threshold's lower confidence limit, an order statistic of the positives.

        The bootstrap misses it where few positives lie below the threshold. Elsewhere it is NaN.
        """
        positive, scores = self.truth > cut, cut_scores(self.outputs, cut)
        n = self.n_patients(positive)
        place = stats.binom.ppf(0.025, n, 1 - SENSITIVITY)
        if not 0 < place < FEW or positive.all():
            return np.nan
        threshold = np.sort(scores[positive])[int((place - 1) / n * positive.sum())]
        return np.mean(scores[~positive] < threshold)

    def n_patients(self, cases: np.ndarray | slice) -> int:
        return max(1, len(np.unique(self.patients[cases])))


class Draws:
    """A grader's scores under the bootstrap of patients, which is alike for all graders of a set.

    Each seed has a list of `Predictions`, whose scores are averaged.

    Attributes
    ----------
    values : dict
        Each score, as an array (seeds, resamples).
    reasons : list of dict
        For each seed, why a score is undefined.
    unbounded : list of str
        The scores that have a value, but too few cases for an interval.
    """

    def __init__(self, seeds: list[list[Predictions]], groups: np.ndarray, resamples: int) -> None:
        self._all = [each for seed in seeds for each in seed]
        scored = np.unique(np.concatenate([each.rows for each in self._all]))
        parts: list[np.ndarray] = []
        for counts in resampled_in_parts(groups, scored, resamples):
            tables, self.reasons = zip(*(_averaged(seed, counts) for seed in seeds), strict=True)
            drawn = np.stack(tables)
            parts.append(drawn[:, 1:] if parts else drawn)
        self.values = dict(zip(tables[0], np.hstack(parts).transpose(2, 0, 1), strict=True))
        self._noise = self.values.pop(NOISE).mean(axis=0)
        first = self._all[0]  # All of them hold the same cases.
        self.unbounded = [
            score
            for score, values in self.values.items()
            if score.startswith("tnr_")
            and not np.isnan(values[:, 0]).all()
            and first.n_patients(first.truth > _cut(score)) < POSITIVES_NEEDED
        ]

    def interval(self, score: str) -> tuple[float, float, float]:
        """The mean over seeds, and the ends of its 95% confidence interval."""
        values, (least, most) = self.values[score], _range(score)
        if score == "ece":
            value, low, high = over_seeds(values, symmetric=True)
            # Sampling noise biases the estimate upwards.
            low = min(low, value - np.quantile(self._noise[1:], 0.975))
        else:
            mistake = self._all[0].mistake(score)
            limits = []
            if least == 0:
                limits.append(poisson_limit(values, mistake))
            if most == 1:
                limits.append(1 - poisson_limit(1 - values, mistake))
            if score.startswith("tnr_"):
                lowest = [each.lowest_tnr(_cut(score)) for each in self._all]
                limits.append(float(np.mean(lowest)))
            value, low, high = over_seeds(values, holding=limits)
        if score in self.unbounded:
            return value, np.nan, np.nan
        return value, *np.clip([low, high], least, most)

    def difference(self, baseline: "Draws", score: str) -> tuple[float, float, float]:
        """The paired difference from a baseline, and the ends of its 95% confidence interval."""
        differences = self.values[score] - baseline.values[score]
        value, low, high = over_seeds(differences, symmetric=score == "ece")
        return (value, np.nan, np.nan) if score in self.unbounded else (value, low, high)


def _averaged(seed: list[Predictions], counts: np.ndarray) -> tuple[pd.DataFrame, dict[str, str]]:
    tables = []
    reasons: dict[str, str] = {}
    for each in seed:
        drawn = counts[:, each.rows].astype(float)
        scores, why = each.scores(drawn)
        has_probabilities = each.outputs.ndim == 2
        noise = calibration_noise(each.truth, each.outputs, drawn) if has_probabilities else np.nan
        tables.append(pd.DataFrame(scores | {NOISE: noise}))
        reasons |= why
    return sum(tables[1:], tables[0]) / len(tables), reasons


def _cut(score: str) -> int:
    return int(score.removeprefix("tnr_"))


def _range(score: str) -> tuple[float, float]:
    return -1 if score.startswith("qwk") else 0, np.inf if score.startswith(("mae", "nll")) else 1
