"""Forest plots of a comparison's scores."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from wtools.plots._style import COLOURS

LABELS = {
    "accuracy": "accuracy",
    "qwk": "QWK",
    "mae": "MAE",
    "auc": "AUC",
    "nll": "log-loss",
    "ece": "calibration error",
}


def intervals(
    ax: Axes, table: pd.DataFrame, score: str = "qwk", *, published: pd.Series | None = None
) -> None:
    """Draw one score for each method as a dot, with its 95% confidence interval as a line.

    Parameters
    ----------
    ax : Axes
    table : DataFrame
        Indexed by method, as `Comparison.table` gives it.
    score : str
        A column such as "qwk", or "qwk_diff" for the paired difference from the baseline.
    published : Series, optional
        Other values by method, drawn as hollow diamonds.
    """
    places, name = np.arange(len(table)), score.removesuffix("_diff")
    label = LABELS.get(name, name.replace("tnr_", "TNR at cut "))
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
    ax.set_yticks(places, list(table.index), parse_math=False)
    ax.set_xlabel(label, parse_math=False)
    ax.set_ylim(len(table) - 0.4, -0.6)
    ax.grid(axis="y", alpha=0.25)
