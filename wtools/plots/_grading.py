"""A grader's results: confusion, ROC curves and calibration, and the scores of a comparison."""

import itertools
from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.stats import beta, rankdata
from sklearn.metrics import auc, confusion_matrix, roc_curve

from wtools._arrays import as_vector
from wtools._cells import Missing
from wtools._drawing import COLOURS, PALETTE
from wtools._scale import Grades
from wtools.ordinal import (
    OnScale,
    Referral,
    asking_for_grade_names,
    cut_scores,
    gradings_on_scale,
    predictions_on_scale,
)
from wtools.plots._transport import matrix

_LETTERS_ACROSS = 24  # About as many as fit side by side under a matrix three inches wide.
_MARKERS = "os^Dv<>PXph"
_BINS, _FULL_BIN = 10, 20

_LABELS = {
    "accuracy": "accuracy",
    "qwk": "QWK",
    "mae": "MAE",
    "auc": "AUC",
    "nll": "log-loss",
    "ece": "calibration error",
}


def confusion(
    ax: Axes,
    y_true: ArrayLike,
    y_pred: ArrayLike,
    n_grades: int | None = None,
    *,
    grade_names: Grades | None = None,
    missing: Missing = None,
) -> np.ndarray:
    """Draw and return the confusion matrix. The colour is a cell's share of its row.

    `grade_names` and `missing` are the scale and the codes for unknown, as in `Referral.fit`.
    """
    with asking_for_grade_names():
        cases = gradings_on_scale(y_true, y_pred, grade_names, missing, n_grades=n_grades)
    names = cases.scale.names
    if n_grades not in (None, len(names)):
        raise ValueError(f"the scale has {len(names)} grades, not {n_grades}; give grade_names=")
    counts = confusion_matrix(cases.truth, cases.predictions, labels=np.arange(len(names)))
    image = matrix(ax, counts, rows="true grade", columns="predicted grade")
    image.set(data=counts / counts.sum(1, keepdims=True).clip(1), clim=(0, 1))
    if names != tuple(map(str, range(len(names)))):
        ticks = range(0, len(names), 1 + len(names) // 13)
        shown = [names[tick] for tick in ticks]
        ax.set_xticks(ticks, shown, parse_math=False)
        ax.set_yticks(ticks, shown, parse_math=False)
        if len(shown) * max(map(len, shown)) > _LETTERS_ACROSS:
            for label in ax.get_xticklabels():
                label.set(rotation=45, ha="right", va="center", rotation_mode="anchor")
    return counts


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

    `grades` are the true ones, and `probabilities` has the shape (n, N), or (n,) for a regression's
    outputs. `at_least` is the one k to draw. `grade_names` and `missing` are as in `confusion`. A
    star marks what the rule `referral` achieves on these cases.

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

    Cases are sorted by predicted probability into ten bins of equal counts, or fewer so that each
    has 20; equal probabilities share a bin. Each bin's frequency of positives is drawn against its
    mean prediction, so a calibrated grader follows the diagonal. The bars are exact
    (Clopper-Pearson) 95% confidence intervals, whose sample size is the number of a bin's patients.

    The arguments are those of `roc`, but a regression's outputs will not do. `patients` has each
    case's patient.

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
    people = cases.patients(patients)
    for cut in cuts:
        risks = cut_scores(cases.predictions, cut - 1)
        bins, look = _bins(risks), _look(cut)
        sizes, hits = np.bincount(bins), np.bincount(bins[truth >= cut], minlength=bins.max() + 1)
        predicted = np.bincount(bins, risks) / sizes
        ax.plot(predicted, hits / sizes, label=f"≥ {names[cut]}", **look)
        n_people = np.bincount(np.unique(np.c_[bins, people], axis=0)[:, 0])
        positives = hits / sizes * n_people  # Clopper and Pearson's counts need not be whole.
        low = np.nan_to_num(beta.ppf(0.025, positives, n_people - positives + 1), nan=0)
        high = np.nan_to_num(beta.ppf(0.975, positives + 1, n_people - positives), nan=1)
        ax.vlines(predicted, low, high, colors=look["color"], lw=1, alpha=len(cuts) ** -0.5)
    _frame(ax, "predicted probability", "observed frequency (95% CI)", "best")


def _cuts(
    grades: ArrayLike, predictions: ArrayLike, at_least: Any, scale: Grades | None, missing: Missing
) -> tuple[OnScale, Sequence[int]]:
    """The cases, and the lowest positive rank of each cut to draw."""
    with asking_for_grade_names():
        cases = predictions_on_scale(
            grades, predictions, scale, missing, name="grades", at_least=at_least
        )
    return cases, range(1, len(cases.scale)) if at_least is None else [cases.cut(at_least)]


def _bins(risks: np.ndarray) -> np.ndarray:
    """Each case's bin, from 0, by the rank of its risk. Equal risks share one."""
    n_bins = np.clip(len(risks) // _FULL_BIN, 1, _BINS)
    return np.unique((rankdata(risks) - 0.5) * n_bins // len(risks), return_inverse=True)[1]


def _look(cut: int) -> dict[str, Any]:
    colour, marker = PALETTE[(cut - 1) % len(PALETTE)], _MARKERS[(cut - 1) % len(_MARKERS)]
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


def intervals(
    ax: Axes, table: pd.DataFrame, score: str = "qwk", *, published: pd.Series | None = None
) -> None:
    """Draw one score for each method as a dot, with its 95% confidence interval as a line.

    `table` is from `Comparison.table`. `score` is a column such as "qwk", or "qwk_diff" for the
    paired difference from the baseline. `published` has other values by method, drawn as hollow
    diamonds.
    """
    places, name = np.arange(len(table)), score.removesuffix("_diff")
    label = _LABELS.get(name, name.replace("tnr_", "TNR at cut "))
    colour = COLOURS["prediction"]
    ax.hlines(places, table[f"{score}_low"], table[f"{score}_high"], colour, linewidth=1.5)
    ax.plot(
        table[score], places, "o", color=colour, markersize=5, label="ours, 95% confidence interval"
    )
    if published is not None:
        values = published.reindex(table.index)
        ax.plot(values, places, "D", color=COLOURS["target"], fillstyle="none", label="published")
    if name != score:
        ax.axvline(0, color=COLOURS["neutral"], linewidth=1, zorder=0)
        label += f" minus that of {table['baseline'].iloc[0]}"
    ax.set_xlabel(label, parse_math=False)
    _method_rows(ax, list(table.index))


def spread(ax: Axes, runs: pd.DataFrame, score: str = "qwk", *, by: str = "method") -> None:
    """Draw each row's `score` as a dot, on one line for each value of `by`, with a bar at the mean.

    `runs` is a table such as `Comparison.scores` gives.
    """
    groups = runs.groupby(by, sort=False)[score]
    for place, (_, values) in enumerate(groups):
        places = np.full(len(values), place)
        ax.plot(values, places, "o", color=COLOURS["prediction"], alpha=0.6, markersize=5)
        ax.vlines(values.mean(), place - 0.3, place + 0.3, "black", linewidth=1.5)
    ax.set_xlabel(_LABELS.get(score, score))
    _method_rows(ax, [str(name) for name, _ in groups])


def trend(ax: Axes, runs: pd.DataFrame, x: str, score: str = "qwk", *, by: str = "method") -> None:
    """Draw the mean `score` against column `x`, with bars of one standard deviation either way.

    Each value of `by` gets a labelled line.
    """
    groups = runs.groupby(by, sort=False)
    for (name, rows), marker in zip(groups, itertools.cycle("os^Dv*")):
        scores = rows.groupby(x)[score].agg(["mean", "std"]).fillna(0)
        points = scores.index, scores["mean"], scores["std"]
        ax.errorbar(*points, marker=marker, ms=5, lw=1.5, elinewidth=0.8, capsize=2, label=name)
    ax.set(xlabel=x, ylabel=_LABELS.get(score, score))


def _method_rows(ax: Axes, names: list) -> None:
    """Name a line for each, from the top down."""
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.grid(axis="y", alpha=0.25)


def compared_scores(figure: Figure, table: pd.DataFrame, name: str) -> None:
    """Draw QWK, its difference from the baseline's, and MAE, from `Comparison.table` of a set."""
    figure.set_size_inches(10, 1.4 + 0.3 * len(table))
    axes = figure.subplots(1, 3, sharey=True)
    for ax, score in zip(axes, ["qwk", "qwk_diff", "mae"], strict=True):
        intervals(ax, table, score)
    figure.suptitle(f"{name}: means and 95% intervals")


def compared_confusions(figure: Figure, comparison: Any) -> None:
    """Draw a confusion matrix for each method of a `Comparison`, four to a row."""
    methods = list(comparison.settings["methods"])
    n_columns = min(len(methods), 4)
    n_rows = ceil(len(methods) / n_columns)
    figure.set_size_inches(3.6 * n_columns + 0.4, 3.6 * n_rows + 0.3)
    for place, method in enumerate(methods, 1):
        ax, rows = figure.add_subplot(n_rows, n_columns, place), comparison.predictions(method)
        confusion(ax, rows["grade"], rows["predicted"], grade_names=comparison.scale.labels)
        ax.set_title(method)
    figure.suptitle(f"{comparison.settings['data']}\ncounts, summed over seeds")
