"""Discrimination (ROC curves) and calibration (reliability diagrams) at each cut of a scale."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy.stats import binomtest
from sklearn.metrics import auc, roc_curve

from wtools._arrays import as_vector
from wtools.ordinal import Referral, checked_grades
from wtools.teaching.plots._style import COLOURS, PALETTE
from wtools.transport import checked_histograms

MARKERS = "os^Dv<>PXph"
BINS, FULL_BIN = 10, 20


def roc(
    ax: Axes,
    grades: ArrayLike,
    probabilities: ArrayLike,
    *,
    at_least: int | None = None,
    grade_names: Sequence[str] | None = None,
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
        The true grades, as ranks from 0.
    probabilities : array_like of shape (n, N), or (n,) for a regression's outputs
    at_least : int, optional
        The one k to draw, as a rank from 0.
    grade_names : sequence of str, optional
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
    truth, scores, names = _cuts(grades, probabilities, grade_names)
    for cut in _chosen(at_least, len(names)):
        positive, label = truth >= cut, f"≥ {names[cut]}"
        if positive.all() or not positive.any():
            side = "below" if positive.any() else "this high"
            ax.plot([], [], " ", label=f"{label}: no case {side}")
            continue
        fpr, tpr, _ = roc_curve(positive, scores[:, cut], drop_intermediate=False)
        # Markers tell curves apart, and are staggered since those often run close together.
        marked = np.searchsorted(fpr + tpr, 0.5 * (np.arange(3) + cut / len(names)) + 0.25)
        label += f": AUC {auc(fpr, tpr):.3f}"
        markevery = marked.tolist() if at_least is None else []
        ax.plot(fpr, tpr, markevery=markevery, label=label, **_look(cut))
    if referral is not None:
        referred, positive = referral.refers(probabilities), truth >= referral.at_least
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
    at_least: int | None = None,
    grade_names: Sequence[str] | None = None,
) -> None:
    r"""Draw a reliability diagram of :math:`P(\mathrm{grade} \ge k)`, for each cut or for one.

    Cases are sorted by predicted probability into ten bins of equal width, and a bin with under 20
    cases joins the next. Each bin's frequency of positives is drawn against its mean prediction, so
    a calibrated grader follows the diagonal. The bars are exact (Clopper-Pearson) 95% confidence
    intervals for independent cases. With several cases for each patient they are too short.

    Parameters
    ----------
    ax : Axes
    grades : array_like of shape (n,)
        The true grades, as ranks from 0.
    probabilities : array_like of shape (n, N)
    at_least : int, optional
        The one k to draw, as a rank from 0.
    grade_names : sequence of str, optional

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
    truth, scores, names = _cuts(grades, probabilities, grade_names)
    cuts = _chosen(at_least, len(names))
    for cut in cuts:
        bins, look = _bins(scores[:, cut]), _look(cut)
        sizes, hits = np.bincount(bins), np.bincount(bins[truth >= cut], minlength=bins.max() + 1)
        predicted = np.bincount(bins, scores[:, cut]) / sizes
        ax.plot(predicted, hits / sizes, label=f"≥ {names[cut]}", **look)
        bars = [binomtest(k, n).proportion_ci() for k, n in zip(hits, sizes, strict=True)]
        low, high = np.transpose(bars)
        ax.vlines(predicted, low, high, colors=look["color"], lw=1, alpha=len(cuts) ** -0.5)
    _frame(ax, "predicted probability", "observed frequency (95% CI)", "best")


def _cuts(
    grades: ArrayLike, probabilities: ArrayLike, grade_names: Sequence[str] | None
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The true grades, each case's score for "at least k" in column k, and the grades' names."""
    given = as_vector(probabilities, float)
    if given.ndim == 2:
        scores = checked_histograms(probabilities, "probabilities")[:, ::-1].cumsum(1)[:, ::-1]
    elif given.ndim == 1 and np.isfinite(given).all():
        n_grades = _n_grades(grades) if grade_names is None else len(grade_names)
        scores = np.broadcast_to(given[:, None], (len(given), n_grades))
    else:
        raise ValueError("probabilities must have the shape (n, N), or be n finite outputs")
    n, n_grades = scores.shape
    names = [str(name) for name in (range(n_grades) if grade_names is None else grade_names)]
    if len(names) != n_grades:
        raise ValueError(f"there are {len(names)} grade_names for {n_grades} grades")
    truth = checked_grades(grades, n_grades, "grades")
    if len(truth) != n:
        raise ValueError(f"there are {n} predictions for {len(truth)} grades")
    return truth, scores, names


def _chosen(at_least: int | None, n_grades: int) -> Sequence[int]:
    cuts = range(1, n_grades)
    if at_least is None:
        return cuts
    if not isinstance(at_least, Integral) or at_least not in cuts:
        raise ValueError(f"at_least must be a rank from 1 to {n_grades - 1}, got {at_least!r}")
    return [at_least]


def _n_grades(grades: ArrayLike) -> int:
    """The length of the scale, where only the true grades tell it."""
    ranks = as_vector(grades)
    if ranks.dtype.kind not in "biuf" or not np.isfinite(ranks).all():
        raise ValueError("grades must be ranks from 0, with none missing")
    return int(ranks.max(initial=1)) + 1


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
