"""Confusion matrices, and the spread of scores over seeds."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn.metrics import confusion_matrix

from wtools._cells import Missing
from wtools._scale import Grades
from wtools.ordinal import asking_for_grade_names, gradings_on_scale
from wtools.plots._comparison import LABELS
from wtools.plots._histograms import matrix
from wtools.plots._style import COLOURS

_LETTERS_ACROSS = 24  # About as many as fit side by side under a matrix three inches wide.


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
        _name_grades(ax, names)
    return counts


def _name_grades(ax: Axes, grade_names: Sequence[str]) -> None:
    ticks = range(0, len(grade_names), 1 + len(grade_names) // 13)
    names = [str(grade_names[tick]) for tick in ticks]
    ax.set_xticks(ticks, names, parse_math=False)
    ax.set_yticks(ticks, names, parse_math=False)
    if len(names) * max(map(len, names)) > _LETTERS_ACROSS:
        for label in ax.get_xticklabels():
            label.set(rotation=45, ha="right", va="center", rotation_mode="anchor")


def spread(ax: Axes, runs: pd.DataFrame, score: str = "qwk", *, by: str = "method") -> None:
    """Draw each row's `score` as a dot, on one line for each value of `by`, with a bar at the mean.

    `runs` is a table such as `Comparison.scores` gives.
    """
    groups = runs.groupby(by, sort=False)[score]
    for place, (_, values) in enumerate(groups):
        places = np.full(len(values), place)
        ax.plot(values, places, "o", color=COLOURS["prediction"], alpha=0.6, markersize=5)
        ax.vlines(values.mean(), place - 0.3, place + 0.3, "black", linewidth=1.5)
    ax.set_yticks(range(len(groups)), [str(name) for name, _ in groups], parse_math=False)
    ax.set(xlabel=LABELS.get(score, score), ylim=(len(groups) - 0.4, -0.6))
    ax.grid(axis="y", alpha=0.25)


def trend(ax: Axes, runs: pd.DataFrame, x: str, score: str = "qwk", *, by: str = "method") -> None:
    """Draw the mean `score` against column `x`, with bars of one standard deviation either way.

    Each value of `by` gets a labelled line.
    """
    groups = runs.groupby(by, sort=False)
    for (name, rows), marker in zip(groups, itertools.cycle("os^Dv*")):
        scores = rows.groupby(x)[score].agg(["mean", "std"]).fillna(0)
        points = scores.index, scores["mean"], scores["std"]
        ax.errorbar(*points, marker=marker, ms=5, lw=1.5, elinewidth=0.8, capsize=2, label=name)
    ax.set(xlabel=x, ylabel=LABELS.get(score, score))
