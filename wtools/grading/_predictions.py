"""Predictions with their truth, patients and seed: the one source of scores and intervals."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from wtools._arrays import as_vector
from wtools._cells import Missing
from wtools._messages import warn_unused
from wtools._scale import Grades, Scale
from wtools.grading._bootstrap import FEW, RESAMPLES, over_seeds, poisson_limit, resampled_in_parts
from wtools.ordinal import (
    OF_PROBABILITIES,
    SENSITIVITY,
    OnScale,
    Reader,
    Reading,
    Referral,
    all_scores,
    as_reading,
    calibration_noise,
    calibration_scores,
    cut_scores,
    gradings_on_scale,
    predictions_on_scale,
    rater_scores,
)
from wtools.readers import Labels

# With fewer, all can lie above the true threshold more than 2.5% of the time.
POSITIVES_NEEDED = int(np.ceil(np.log(0.025) / np.log(SENSITIVITY)))
NO_INTERVAL = f"a 95% interval takes {POSITIVES_NEEDED} positive patients"
NOISE = "calibration noise"
# Each is the share of some cases on which a referral rule is right.
OF_REFERRAL = {
    "sensitivity": "positive",
    "specificity": "negative",
    "ppv": "referred",
    "npv": "unreferred",
}
# Any other score is a share.
RANGES = {"qwk": (-1, 1), "slope": (-np.inf, np.inf)} | dict.fromkeys(
    ("mae", "nll", "oe"), (0, np.inf)
)
Interval = tuple[float, float, float]  # A value, and the ends of its confidence interval.


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """One grader's answers for a graded set, from `Model.predictions`. Grades are ranks from 0."""

    scale: Scale
    truth: np.ndarray
    predicted: np.ndarray
    outputs: np.ndarray | None  # Probabilities (n, N), a regression's outputs (n,), or nothing.
    patients: np.ndarray  # Numbers. The bootstrap draws the cases with one number together.
    _: KW_ONLY
    unit: str = "cases"  # What those numbers stand for.
    names: np.ndarray | None = None
    votes: np.ndarray | None = None
    referral: Referral | None = None  # It adds `OF_REFERRAL` to the scores.
    seed: int = 0

    def __repr__(self) -> str:
        return f"<Predictions for {len(self.truth):,} cases: see .scores() and .table()>"

    def scores(self, resamples: int = RESAMPLES) -> pd.DataFrame:
        """The scores with their 95% confidence intervals, as `wtools.evaluate` gives them."""
        draws = Draws([self], resamples, by_cut=True)
        lacking = OF_PROBABILITIES if self.outputs is None or self.outputs.ndim == 1 else ()
        rows = {score: draws.interval(score) for score in draws.values if score not in lacking}
        table = pd.DataFrame.from_dict(rows, orient="index", columns=["value", "low", "high"])
        notes = draws.reasons[0] | dict.fromkeys(draws.unbounded, NO_INTERVAL)
        table.attrs["notes"] = {score: notes[score] for score in rows if score in notes}
        of_cuts = (score for score in rows if score.startswith(("tnr_", "oe_", "slope_")))
        table.attrs["cuts"] = {
            score: f"{score.partition('_')[0]} (>= {self.scale.names[_cut(score) + 1]})"
            for score in of_cuts
        }
        return table.rename_axis("score")

    def table(self) -> pd.DataFrame:
        """Each case's ``name``, true ``grade`` and ``predicted`` grade, in your own labels.

        Then come ``refer``, if there is a `referral`, and the outputs, headed as in `Model.grade`.
        """
        columns = {} if self.names is None else {"name": self.names}
        columns |= {"grade": self.scale.at(self.truth), "predicted": self.scale.at(self.predicted)}
        if self.outputs is not None:
            if self.referral is not None:
                columns["refer"] = self.referral.refers(self.outputs)
            columns |= columns_of(self.outputs, self.scale.headings)
        return pd.DataFrame(columns)

    def _scores_under(
        self, counts: np.ndarray, by_cut: bool = False
    ) -> tuple[dict[str, np.ndarray], dict[str, str]]:
        """Each score under each row of `counts`, and the reasons for those that are undefined."""
        scores, reasons = all_scores(
            self.truth, self.predicted, self.outputs, self.scale.names, counts
        )
        if self.votes is not None:
            has_pairs = self.votes.sum(axis=1).max() > 1
            why = "every vote is the same" if has_pairs else "no case has two raters"
            of_raters = rater_scores(self.votes, self.predicted, counts)
            scores |= of_raters
            reasons |= {name: why for name, values in of_raters.items() if np.isnan(values[0])}
        if by_cut and self.outputs is not None and self.outputs.ndim == 2:
            of_cuts, why_not = calibration_scores(self.truth, self.outputs, counts)
            scores, reasons = scores | of_cuts, reasons | why_not
        if sides := self._sides:
            positive, _, referred, _ = sides.values()
            is_right = referred == positive
            for name, side in sides.items():
                with np.errstate(invalid="ignore"):
                    scores[name] = counts @ (side & is_right) / (counts @ side)
                if not side.any():
                    reasons[name] = f"there is no {OF_REFERRAL[name]} case"
        return scores, reasons

    @cached_property
    def _sides(self) -> dict[str, np.ndarray]:
        """The cases that each score of a referral rule is about."""
        if self.referral is None or self.outputs is None:
            return {}
        positive = self.truth >= self.referral.at_least
        referred = self.referral.refers(self.outputs)
        return dict(zip(OF_REFERRAL, [positive, ~positive, referred, ~referred], strict=True))

    def _mistake(self, score: str) -> float:
        """About how far one more patient who is misjudged would move a perfect score."""
        if score.startswith("tnr_"):
            return 1 / self._n_patients(self.truth <= _cut(score))
        if score in self._sides:
            return 1 / self._n_patients(self._sides[score])
        if score == "auc":
            n_grades = len(self.scale)
            return 1 / (n_grades * min(self._n_patients(self.truth == k) for k in range(n_grades)))
        share = 1 / self._n_patients(slice(None))
        if score.startswith("qwk") and self.truth.var() > 0:
            return share / (2 * self.truth.var())
        return share * self._ceiling(score) if score.startswith("oe_") else share

    def _ceiling(self, score: str) -> float:
        """What observed over expected would be if every case were positive."""
        assert self.outputs is not None
        return 1 / (cut_scores(self.outputs, _cut(score)).mean() or np.nan)

    def _lowest_tnr(self, cut: int) -> float:
        """The TNR at the threshold's lower confidence limit, an order statistic of the positives.

        The bootstrap misses it where few positives lie below the threshold. Elsewhere it is NaN.
        """
        assert self.outputs is not None
        positive, scores = self.truth > cut, cut_scores(self.outputs, cut)
        n = self._n_patients(positive)
        place = stats.binom.ppf(0.025, n, 1 - SENSITIVITY)
        if not 0 < place < FEW or positive.all():
            return np.nan
        threshold = np.sort(scores[positive])[int((place - 1) / n * positive.sum())]
        return np.mean(scores[~positive] < threshold)

    def _n_patients(self, cases: np.ndarray | slice) -> int:
        return max(1, len(np.unique(self.patients[cases])))


class Draws:
    """A method's scores under the bootstrap of patients, which is alike for all methods on a set.

    All of `predictions` are for the same cases, and the scores of those with one seed are averaged.
    `values` has each score as an array (seeds, resamples); `reasons` says for each seed why one is
    undefined; and those in `unbounded` have too few cases for an interval. `by_cut` adds each cut's
    calibration, which has no better and worse by which to compare methods.
    """

    def __init__(
        self, predictions: Sequence[Predictions], resamples: int, *, by_cut: bool = False
    ) -> None:
        seeds = sorted({each.seed for each in predictions})
        self.seeds = [[each for each in predictions if each.seed == seed] for seed in seeds]
        self._cases = cases = self.seeds[0][0]
        parts: list[np.ndarray] = []
        for counts in resampled_in_parts(cases.patients, resamples):
            by_seed = (_averaged(seed, counts, by_cut) for seed in self.seeds)
            tables, self.reasons = zip(*by_seed, strict=True)
            drawn = np.stack(tables)
            parts.append(drawn[:, 1:] if parts else drawn)
        self.values = dict(zip(tables[0], np.hstack(parts).transpose(2, 0, 1), strict=True))
        self._noise = self.values.pop(NOISE).mean(axis=0)
        self.unbounded = [
            score
            for score, values in self.values.items()
            if score.startswith("tnr_")
            and not np.isnan(values[:, 0]).all()
            and cases._n_patients(cases.truth > _cut(score)) < POSITIVES_NEEDED
        ]

    def interval(self, score: str) -> Interval:
        """Of the mean over seeds, at 95%."""
        values = self.values[score]
        least, most = RANGES.get(score.partition("_")[0], (0, 1))
        if score == "ece":
            value, low, high = over_seeds(values, symmetric=True)
            # Sampling noise biases the estimate upwards.
            low = min(low, value - np.quantile(self._noise[1:], 0.975))
        else:
            mistake = self._cases._mistake(score)
            limits = []
            if least == 0:
                limits.append(poisson_limit(values, mistake))
            if most == 1:
                limits.append(1 - poisson_limit(1 - values, mistake))
            if score.startswith("oe_"):
                top = self._cases._ceiling(score)
                limits.append(top - poisson_limit(top - values, mistake))
            if score.startswith("tnr_"):
                lowest = [each._lowest_tnr(_cut(score)) for seed in self.seeds for each in seed]
                limits.append(float(np.mean(lowest)))
            value, low, high = over_seeds(values, holding=limits)
        if score in self.unbounded:
            return value, np.nan, np.nan
        return value, *np.clip([low, high], least, most)

    def difference(self, other: "Draws", score: str, level: float = 0.95) -> Interval:
        """This score less the `other`'s, paired."""
        differences = self.values[score] - other.values[score]
        value, low, high = over_seeds(differences, level, symmetric=score == "ece")
        return (value, np.nan, np.nan) if score in self.unbounded else (value, low, high)


def _averaged(
    seed: list[Predictions], counts: np.ndarray, by_cut: bool
) -> tuple[pd.DataFrame, dict[str, str]]:
    """A column for each score, under `counts` of how often each patient is drawn."""
    tables = []
    reasons: dict[str, str] = {}
    for each in seed:
        drawn = counts[:, np.unique(each.patients, return_inverse=True)[1]].astype(float)
        scores, why = each._scores_under(drawn, by_cut)
        scores[NOISE] = np.full(len(counts), np.nan)
        if each.outputs is not None and each.outputs.ndim == 2:
            scores[NOISE] = calibration_noise(each.truth, each.outputs, drawn)
        tables.append(pd.DataFrame(scores))
        reasons |= why
    return sum(tables[1:], tables[0]) / len(tables), reasons


def _cut(score: str) -> int:
    return int(score.partition("_")[2])


def resampled_unit(data: Labels) -> str:
    return f"{data.unit}s" if data.patients is None else "patients"


def columns_of(outputs: np.ndarray, headings: Sequence[str] | None = None) -> dict[str, Any]:
    if outputs.ndim == 1:
        return {"output": outputs}
    headings = headings or [f"p{rank}" for rank in range(outputs.shape[1])]
    return dict(zip(headings, outputs.T, strict=True))


def evaluate(
    y_true: ArrayLike,
    probabilities: ArrayLike,
    patients: ArrayLike | None = None,
    *,
    grades: Grades | None = None,
    missing: Missing = None,
    reading: Reading = "mode",
    predicted: ArrayLike | None = None,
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

    ``ece`` is the expected calibration error of the likeliest grade, over ten equal bins. For the
    question whether the grade is above the rank :math:`k`, with the risk :math:`r = 1 - S_k`,
    ``oe_k`` is observed over expected, and ``slope_k`` is the calibration slope :math:`b` of a
    logistic regression. Both are 1 for calibrated risks.

    .. math::

        \mathrm{oe} = \frac{\sum [y > k]}{\sum r}, \qquad
        \mathrm{logit}\, \Pr(y > k) = a + b \mathrm{logit}\, r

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
    predicted : array_like of shape (n,), optional
        The grades that were given beside the probabilities, in place of those of `reading`.
    votes : array_like of shape (n, N), optional
        Counts of raters, which add their agreement with each other and with the predictions.
    resamples : int

    Returns
    -------
    DataFrame
        Indexed by score, as in `Comparison.table`, with the columns ``value``, ``low`` and
        ``high``. A score that is undefined is NaN, and ``attrs["notes"]`` says why. Predicted
        grades give only the scores that need no probabilities. ``attrs["cuts"]`` renames those of
        a cut by your own grades, as in ``oe (>= severe)``.

    Notes
    -----
    Headings may be such as ``mild``, ``p(2)`` or ``prob_2``; ``p0``, ``p1``, ... count from the
    lowest grade. Numbers beside a scale that is text, as ``data.grades`` are beside
    ``data.grade_names``, are ranks from 0. Where a guess could be wrong, an error says what to
    give: for numbers that fit the scale in two ways, an array whose columns seem sorted as
    scikit-learn's are, ranks beside labels, or a code such as 99 that is not in `missing`.

    References
    ----------
    Efron (1979). Bootstrap methods: another look at the jackknife.

    Cohen (1968). Weighted kappa: nominal scale agreement with provision for scaled disagreement or
    partial credit.

    Cox (1958). Two further applications of a model for binary regression.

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
        warn_unused("Given grades and no probabilities, evaluate", predicted=predicted is not None)
        cases = gradings_on_scale(y_true, probabilities, grades, missing, votes=votes)
        outputs, ranks = None, cases.predictions
    else:
        cases = predictions_on_scale(y_true, probabilities, grades, missing, name="y_true")
        outputs = cases.predictions
        if predicted is None:
            ranks = Reader(as_reading(reading), 1.0, np.zeros(len(cases.scale) - 1)).grades(outputs)
        else:
            warn_unused("Given predicted=, evaluate", reading=reading != "mode")
            ranks = cases.ranks(predicted, "predicted")
    counts = None if votes is None else _checked_votes(votes, cases)
    found = Predictions(
        cases.scale, cases.truth, ranks, outputs, cases.patients(patients), votes=counts
    )
    return found.scores(resamples)


def _checked_votes(votes: ArrayLike, cases: OnScale) -> np.ndarray:
    counts, kept = as_vector(votes, float), cases.kept
    if counts.ndim != 2 or len(counts) != len(kept) or not (counts[kept].sum(axis=1) > 0).all():
        raise ValueError(f"votes must count raters of each case, in a ({len(kept)}, N) array.")
    return cases.scale.in_order(votes)[kept]
