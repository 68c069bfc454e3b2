"""Discrimination (ROC curves) and calibration (reliability diagrams) at each cut of a scale."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy.stats import beta
from sklearn.metrics import auc, roc_curve

from wtools._arrays import as_vector
from wtools._cells import Missing
from wtools._scale import Grades
from wtools.ordinal import (
    OnScale,
    Referral,
    asking_for_grade_names,
    cut_scores,
    patient_numbers,
    predictions_on_scale,
)
from wtools.plots._style import COLOURS, PALETTE

MARKERS = "os^Dv<>PXph"
BINS, FULL_BIN = 10, 20


def roc(
    ax: Axes,
    grades: ArrayLike,
    probabilities: ArrayLike,
    *,
    at_least: Any = None,
    grade_names: Grades | None = None,
    missing: Missing = None,
    referral: Referral | None = None,
) -> None:
    r"""Draw the ROC curve of each question "is the grade at least k?", with its AUC in the legend.

    A curve is the sensitivity against one minus the specificity, as a threshold on
    :math:`P(\mathrm{grade} \ge k)` falls. The area under it (AUC) is the probability that a
    positive case outscores a negative one, with ties counted as half. A cut with no case on one
    side is listed, and has no curve.

    Parameters
    ----------
    ax : Axes
    grades : array_like of shape (n,)
        The true grades.
    probabilities : array_like of shape (n, N), or (n,) for a regression's outputs
    at_least : grade, optional
        The one k to draw.
    grade_names, missing : optional
        The scale, and the codes for unknown, as in `Referral.fit`.
    referral : Referral, optional
        A star marks what this rule achieves on these cases.

    References
    ----------
    J. A. Hanley and B. J. McNeil, "The meaning and use of the area under a receiver operating
    characteristic (ROC) curve", Radiology 143(1), 1982.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = Figure().subplots()
    >>> roc(ax, [0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9], grade_names=["mild", "severe"])
    >>> ax.get_legend().get_texts()[0].get_text()
    '≥ severe: AUC 0.750'
    """
    cases, cuts = _cuts(grades, probabilities, at_least, grade_names, missing)
    truth, names = cases.truth, cases.scale.names
    for cut in cuts:
        positive, label = truth >= cut, f"≥ {names[cut]}"
        if positive.all() or not positive.any():
            side = "below" if positive.any() else "this high"
            ax.plot([], [], " ", label=f"{label}: no case {side}")
            continue
        fpr, tpr, _ = roc_curve(
            positive, cut_scores(cases.predictions, cut - 1), drop_intermediate=False
        )
        # Markers tell curves apart, and are staggered since those often run close together.
        marked = np.searchsorted(fpr + tpr, 0.5 * (np.arange(3) + cut / len(names)) + 0.25)
        label += f": AUC {auc(fpr, tpr):.3f}"
        markevery = marked.tolist() if at_least is None else []
        ax.plot(fpr, tpr, markevery=markevery, label=label, **_look(cut))
    if referral is not None:
        # A regression's outputs do not show how many grades lie below the labels.
        named = None if referral.n_grades else cases.scale.rank(referral.grade_name)
        positive = truth >= (referral.at_least if named is None else named)
        referred = referral.refers(cases.predictions)
        if positive.any() and not positive.all():
            point = referred[~positive].mean(), referred[positive].mean()
            label = f"referral of ≥ {referral.grade_name}"
            ax.plot(*point, "k*", markersize=13, markeredgecolor="white", label=label)
    _frame(ax, "1 − specificity", "sensitivity", "lower right")


def reliability(
    ax: Axes,
    grades: ArrayLike,
    probabilities: ArrayLike,
    *,
    at_least: Any = None,
    grade_names: Grades | None = None,
    missing: Missing = None,
    patients: ArrayLike | None = None,
) -> None:
    r"""Draw a reliability diagram of :math:`P(\mathrm{grade} \ge k)`, for each cut or for one.

    Cases are sorted by predicted probability into ten bins of equal width, and a bin with under 20
    cases joins the next. Each bin's frequency of positives is drawn against its mean prediction, so
    a calibrated grader follows the diagonal. The bars are exact (Clopper-Pearson) 95% confidence
    intervals, whose sample size is the number of a bin's patients.

    Parameters
    ----------
    ax : Axes
    grades : array_like of shape (n,)
        The true grades.
    probabilities : array_like of shape (n, N)
    at_least : grade, optional
        The one k to draw.
    grade_names, missing : optional
        The scale, and the codes for unknown, as in `Referral.fit`.
    patients : array_like of shape (n,), optional
        Each case's patient.

    References
    ----------
    A. H. Murphy and R. L. Winkler, "Reliability of subjective probability forecasts of
    precipitation and temperature", Applied Statistics 26(1), 1977.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = Figure().subplots()
    >>> reliability(ax, [0, 0, 0, 1], [[0.1, 0.9]] * 4)
    >>> ax.lines[0].get_xydata()
    array([[0.9 , 0.25]])
    """
    if as_vector(probabilities).ndim == 1:
        raise ValueError("a reliability diagram needs probabilities (n, N), not one output a case")
    cases, cuts = _cuts(grades, probabilities, at_least, grade_names, missing)
    truth, names = cases.truth, cases.scale.names
    people = patient_numbers(patients, len(cases.kept))[cases.kept]
    for cut in cuts:
        risks = cut_scores(cases.predictions, cut - 1)
        bins, look = _bins(risks), _look(cut)
        sizes, hits = np.bincount(bins), np.bincount(bins[truth >= cut], minlength=bins.max() + 1)
        predicted = np.bincount(bins, risks) / sizes
        ax.plot(predicted, hits / sizes, label=f"≥ {names[cut]}", **look)
        n_people = np.bincount(np.unique(np.c_[bins, people], axis=0)[:, 0])
        low, high = _exact_interval(hits / sizes * n_people, n_people)
        ax.vlines(predicted, low, high, colors=look["color"], lw=1, alpha=len(cuts) ** -0.5)
    _frame(ax, "predicted probability", "observed frequency (95% CI)", "best")


def _cuts(
    grades: ArrayLike,
    probabilities: ArrayLike,
    at_least: Any,
    scale: Grades | None,
    missing: Missing,
) -> tuple[OnScale, Sequence[int]]:
    """The cases, and the lowest positive rank of each cut to draw."""
    with asking_for_grade_names():
        cases = predictions_on_scale(
            grades, probabilities, scale, missing, name="grades", at_least=at_least
        )
    return cases, range(1, len(cases.scale)) if at_least is None else [cases.cut(at_least)]


def _exact_interval(hits: np.ndarray, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Clopper and Pearson's, whose counts need not be whole."""
    low, high = beta.ppf(0.025, hits, n - hits + 1), beta.ppf(0.975, hits + 1, n - hits)
    return np.nan_to_num(low, nan=0), np.nan_to_num(high, nan=1)


def _bins(risks: np.ndarray) -> np.ndarray:
    """Each case's bin, from 0. The last may be small, so that a few high risks still show."""
    tenths = np.minimum(risks * BINS, BINS - 1).astype(int)
    bin_of_tenth, current, held = [], 0, 0
    for size in np.bincount(tenths).tolist():
        bin_of_tenth.append(current)
        held += size
        if held >= FULL_BIN:
            current, held = current + 1, 0
    return np.array(bin_of_tenth)[tenths]


def _look(cut: int) -> dict[str, Any]:
    colour, marker = PALETTE[(cut - 1) % len(PALETTE)], MARKERS[(cut - 1) % len(MARKERS)]
    return {"color": colour, "marker": marker, "markersize": 5, "linewidth": 1.4}


def _frame(ax: Axes, xlabel: str, ylabel: str, legend_place: Any) -> None:
    ax.plot([0, 1], [0, 1], ":", color=COLOURS["neutral"], linewidth=1, zorder=0)
    ax.set(xlabel=xlabel, ylabel=ylabel, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    if len(ax.get_legend_handles_labels()[1]) > 6:  # A long legend would cover the curves.
        legend = ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8)
    else:
        # A white background keeps the diagonal out of the text.
        legend = ax.legend(loc=legend_place, frameon=True, edgecolor="none", handlelength=1.4)
    for text in legend.get_texts():
        text.set_parse_math(False)
