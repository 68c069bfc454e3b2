"""Decisions with a guarantee, fixed on calibration cases: whom to refer, and intervals of grades.

A prediction is a row of probabilities, or the one output of a regression.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, betaincinv

from wtools._arrays import as_vector
from wtools._cells import Missing
from wtools._messages import warn
from wtools._scale import Grades, Scale
from wtools.ordinal._metrics import cut_scores
from wtools.ordinal._on_scale import asking_for_grade_names, new_predictions, predictions_on_scale
from wtools.ordinal._reading import nearest_grade

# A float32 network's output varies slightly with the batch, so scores this close count as tied.
ROUNDING = 1e-6
# Keeps rounding from asking for one case more: 0.07 * 100 is above 7.
SLACK = 1e-9
# Above -log(p) for every positive float p.
IMPOSSIBLE = 750.0


@dataclass(frozen=True, repr=False)
class Referral:
    r"""A threshold for referring cases of a grade or above, with a guaranteed sensitivity.

    The score is the probability of the grade `at_least` or above, or a regression's output. With
    the threshold at the :math:`k`-th lowest score of :math:`n` positive cases, the share of new
    positives missed is :math:`B \sim \mathrm{Beta}(k, n - k + 1)`, or less if scores tie. `fit`
    takes the largest :math:`k` for which

    .. math:: \Pr(B \le 1 - \mathrm{sensitivity}) \ge \mathrm{confidence}.

    The probabilities need not be calibrated, but new positives must be drawn as these were.

    Attributes
    ----------
    grade_name : str
        The lowest grade that is positive.
    at_least : int
        Its column among the probabilities: its rank from 0.
    grade_names : tuple of str
        The scale.
    threshold : float
        A case is referred if its score is at or above this.
    sensitivity, confidence : float
        What was asked for.
    guaranteed_sensitivity : float
        What holds with that confidence: at least what was asked for.
    observed_sensitivity, observed_specificity : float
        On all the calibration cases. The specificity is None if none was negative.
    n_positives, n_negatives : int
        The positive cases that fixed the threshold, and the negative cases.
    one_per_patient : bool
        Whether some patients had several positive cases, of which one each was used.
    n_grades : int or None
        The number of probabilities in a prediction, or None for a regression.

    References
    ----------
    Tong et al. (2018). Neyman-Pearson classification algorithms and NP receiver operating
    characteristics.

    Examples
    --------
    >>> import wtools as wt
    >>> import numpy as np
    >>> risk = np.arange(1, 101) / 100
    >>> rule = wt.Referral.fit(np.c_[1 - risk, risk], np.ones(100), at_least=1)
    >>> rule.threshold, round(rule.guaranteed_sensitivity, 3)
    (0.02, 0.953)
    >>> rule.refers([[0.99, 0.01], [0.98, 0.02]])
    array([False,  True])
    """

    at_least: int
    grade_name: str
    threshold: float
    sensitivity: float
    confidence: float
    guaranteed_sensitivity: float
    observed_sensitivity: float
    observed_specificity: float | None
    n_positives: int
    n_negatives: int
    one_per_patient: bool
    n_grades: int | None
    grade_names: tuple[str, ...] = field(default=(), compare=False)
    _model: str | None = field(default=None, compare=False)  # Tells which `Model` made it, if any.

    @classmethod
    def fit(
        cls,
        probabilities: ArrayLike,
        grades: ArrayLike,
        at_least: Any,
        sensitivity: float = 0.95,
        confidence: float = 0.95,
        *,
        patients: ArrayLike | None = None,
        grade_names: Grades | None = None,
        missing: Missing = None,
    ) -> "Referral":
        """Fix the threshold on cases that neither training nor tuning has seen.

        Parameters
        ----------
        probabilities : array_like of shape (n, N), or (n,) for a regression's outputs
            A DataFrame's columns are matched by their headings.
        grades : array_like of shape (n,)
            The true grades.
        at_least : grade
            The lowest grade to refer, spelt as `grades` are.
        sensitivity, confidence : float
            The share of positives to refer, and the chance that the threshold achieves it.
        patients : array_like of shape (n,), optional
            One patient's cases are not independent, so one positive case of each is drawn, by a
            fixed seed. The guarantee is then for a positive case drawn from a new patient.
        grade_names : sequence, optional
            The whole scale, lowest first, as ``grades`` in `evaluate`. If it is text, the true
            grades may be ranks from 0, and then so is a number for `at_least`.
        missing : list, optional
            Codes for an unknown grade, whose cases are left out.

        Raises
        ------
        ValueError
            If the positives are too few. It says how many are needed.
        """
        with asking_for_grade_names():
            cases = predictions_on_scale(
                grades, probabilities, grade_names, missing, name="grades", at_least=at_least
            )
        rank, people = cases.cut(at_least), cases.patients(patients)
        scores = referral_scores(cases.predictions, cases.truth, people, rank)
        shape = cases.predictions.shape[1:]
        return cls._of_scores(scores, rank, cases.scale.names, shape, sensitivity, confidence)

    @classmethod
    def _of_scores(
        cls,
        scores: Sequence[np.ndarray],
        at_least: int,
        names: tuple[str, ...],
        shape: Sequence[int],
        sensitivity: float,
        confidence: float,
    ) -> "Referral":
        """From `referral_scores`, the lowest rank to refer, the scale and a prediction's shape."""
        _check_share(sensitivity, "sensitivity")
        _check_share(confidence, "confidence")
        (one_each, positives, negatives), name = scores, names[at_least]
        n, one_per_patient = len(one_each), len(one_each) < len(positives)
        ranks = np.arange(1, n + 1)
        k = int((betainc(ranks, n + 1 - ranks, 1 - sensitivity) >= confidence - SLACK).sum())
        if k == 0:
            unit = "patients with a case" if one_per_patient else "cases"
            raise ValueError(_too_few(n, f"{unit} of grade {name}", sensitivity, confidence))
        threshold = float(np.sort(one_each)[k - 1])
        spared = ~_reaches(negatives, threshold)
        return cls(
            at_least=int(at_least),
            grade_name=name,
            threshold=threshold,
            sensitivity=float(sensitivity),
            confidence=float(confidence),
            guaranteed_sensitivity=float(max(sensitivity, _lower_bound(n, k, confidence))),
            observed_sensitivity=float(_reaches(positives, threshold).mean()),
            observed_specificity=float(spared.mean()) if len(negatives) else None,
            n_positives=n,
            n_negatives=len(negatives),
            one_per_patient=one_per_patient,
            n_grades=shape[0] if shape else None,
            grade_names=names,
        )

    def refers(self, probabilities: ArrayLike) -> np.ndarray:
        """Whether to refer each case. One at the threshold, to six digits, is referred."""
        scale = Scale.named(self.grade_names or map(str, range(self.n_grades or 0)))
        with asking_for_grade_names():
            source = "the threshold was fixed on"
            new = new_predictions(scale, probabilities, bool(self.n_grades), source)
        return _reaches(cut_scores(new, self.at_least - 1), self.threshold)

    def __repr__(self) -> str:
        score = f"P(grade >= {self.grade_name})" if self.n_grades else "the regression's output"
        each = ", one for each patient," if self.one_per_patient else ""
        specificity = self.observed_specificity
        return (
            f"Refer a case if {score} is at least {self.threshold:.4g}.\n"
            f"With {_percent(self.confidence)} confidence this refers at least "
            f"{_percent(_floored(self.guaranteed_sensitivity, self.sensitivity))} of the cases of "
            f"grade {self.grade_name} or above,\nif new ones are drawn as the "
            f"{self.n_positives:,}{each} that fixed the threshold were.\n"
            f"On the calibration cases: sensitivity {self.observed_sensitivity:.1%}, "
            + (
                "and no negative to give a specificity."
                if specificity is None
                else f"specificity {specificity:.1%} (negatives: {self.n_negatives:,})."
            )
        )


def referral_scores(
    predictions: np.ndarray, ranks: np.ndarray, patients: np.ndarray, at_least: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The scores of a random positive case of each patient, of all positives, and of negatives."""
    scores, positive = cut_scores(predictions, at_least - 1), ranks >= at_least
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(positive))
    one_each = shuffled[np.unique(patients[shuffled], return_index=True)[1]]
    return scores[one_each], scores[positive], scores[~positive]


def _reaches(scores: np.ndarray, threshold: float) -> np.ndarray:
    return scores >= threshold - ROUNDING * abs(threshold)


def _lower_bound(n: int, k: int, confidence: float) -> float:
    """The sensitivity that the k-th lowest of n positives' scores has, with this confidence."""
    return float(betaincinv(n + 1 - k, k, 1 - confidence))


def _too_few(n: int, positives: str, sensitivity: float, confidence: float) -> str:
    needed = math.ceil(math.log(1 - confidence + SLACK) / math.log(sensitivity))
    message = (
        f"a sensitivity of {sensitivity:g} with {_percent(confidence)} confidence needs "
        f"{needed:,} {positives} or above, and the calibration cases have {n:,}"
    )
    if n == 0:
        return message
    possible = _floored(_lower_bound(n, 1, confidence))
    return f"{message}; add more, or ask for a sensitivity of at most {possible:g}"


def _floored(share: float, at_least: float = 0) -> float:
    """Three decimals, rounded down so that what is printed is still guaranteed."""
    return max(at_least, math.floor(share * 1000) / 1000)


def _percent(share: float) -> str:
    return f"{100 * share:g}%"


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
        calibration_grades,
        calibration_probabilities,
        grades,
        missing,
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
        seen_read = cases.ranks(around[0], "around")
        new_read = scale.ranks(around[1], "around", or_ranks=cases.takes_ranks)
    else:
        raise ValueError("around must be a pair: the grades read for calibration and for new cases")
    scores = entry_scores(seen, seen_read, len(scale))[np.arange(len(seen)), cases.truth]
    people = cases.patients(patients)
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
    _check_share(coverage, "coverage")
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
    warn(
        f"Every interval is the whole scale: a coverage of {coverage:g} needs {needed:,} "
        f"calibration {unit}, and there are {n_patients:,}."
    )
    return math.inf


def _check_share(value: float, name: str) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must be above 0 and below 1, such as 0.95, got {value!r}")
