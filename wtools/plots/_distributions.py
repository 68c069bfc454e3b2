"""Clusters of distributions, and the choice of their number."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from wtools.plots._style import COLOURS
from wtools.transport import Measure, are_histograms, as_measures, items_of, quantiles

_LEVELS = (np.arange(400) + 0.5) / 400
_MAX_DOTS = 3000


def choice_of_k(axes: Sequence[Axes], table: pd.DataFrame) -> None:
    """Draw the table of `choose_k` on three axes, and mark the k with the best silhouette."""
    if len(axes) != 3:
        raise ValueError(f"choice_of_k draws on three axes, got {len(axes)}")
    table = table.sort_index()
    titles = {"inertia": "look for an elbow", "silhouette": "higher is better"}
    for ax, (name, hint) in zip(axes, (titles | {"stability": "1 is best"}).items(), strict=True):
        if table["silhouette"].notna().any():
            ax.axvline(table["silhouette"].idxmax(), color=COLOURS["neutral"], lw=1, ls=":")
        ax.plot(table.index, table[name], "o-", ms=4, color=COLOURS["prediction"], clip_on=False)
        ax.set(title=f"{name.capitalize()}: {hint}", xlabel="number of clusters k")
        ax.set_ylim(
            min(table[name].min(), 0) if table[name].notna().any() else 0,
            None if name == "inertia" else 1,
        )
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))


def distribution_clusters(
    axes: Iterable[Axes],
    measures: Iterable,
    labels: ArrayLike,
    centres: Sequence[Measure],
    *,
    bins: ArrayLike | None = None,
    values: Sequence[str] = (),
    max_members: int = 50,
) -> None:
    """Draw each centre among its members, a cluster to each of `axes`, all at one scale.

    Measures on a line are drawn as cumulative distribution functions, and others as dots in their
    first two coordinates, whose names are `values`. Of a large cluster, `max_members` are drawn,
    evenly spread through its list. `measures` and `bins` are what the fit was given.
    """
    items = items_of(measures)
    listed = as_measures(measures if hasattr(measures, "columns") else items, bins)
    if bins is None and are_histograms(items):
        _check_within_bins(listed[0].points, centres)
    labels, panels = np.asarray(labels), list(np.ravel(np.array(axes, object)))
    if labels.shape != (len(listed),) or len(panels) < len(centres):
        raise ValueError(
            f"{len(listed)} measures and {len(centres)} centres need as many labels and axes, "
            f"got {labels.size} and {len(panels)}"
        )
    is_line, grey, blue = listed[0].dim == 1, "#999999", COLOURS["prediction"]
    names = [*values, "value" if is_line else "x", "y"]
    for cluster, (ax, centre) in enumerate(zip(panels, centres, strict=False)):
        group = np.flatnonzero(labels == cluster)
        picks = np.linspace(0, len(group) - 1, min(len(group), max_members), dtype=int)
        members = [listed[index] for index in group[picks]]
        if is_line:
            curves = [np.column_stack([quantiles(m, _LEVELS), _LEVELS]) for m in members]
            ax.add_collection(
                LineCollection(curves, colors=grey, lw=0.6, alpha=0.6, label="members")
            )
            ax.plot(quantiles(centre, _LEVELS), _LEVELS, color=blue, label="centre")
        else:
            dots = [_dots(member, _MAX_DOTS // len(members)) for member in members]
            x, y = np.vstack([np.empty((0, 2)), *dots]).T
            ax.scatter(x, y, 4, grey, alpha=0.5, lw=0, label="members")
            ax.scatter(*_dots(centre, 300).T, 10, blue, lw=0, label="centre")
        ax.set_title(f"Cluster {cluster} (n = {len(group):,})")
        ax.set_xlabel(names[0], parse_math=False)
        if ax.get_subplotspec() is None or ax.get_subplotspec().is_first_col():
            ax.set_ylabel("CDF" if is_line else names[1], parse_math=False)
    used = panels[: len(centres)]
    for limits, set_limits in (Axes.get_xlim, Axes.set_xlim), (Axes.get_ylim, Axes.set_ylim):
        ends = [limits(ax) for ax in used]
        for ax in used:
            set_limits(ax, np.min(ends), np.max(ends))
    used[0].legend(loc="best", markerscale=2, handlelength=1, frameon=True)
    for ax in panels[len(centres) :]:
        ax.set_axis_off()


def _check_within_bins(positions: np.ndarray, centres: Sequence[Measure]) -> None:
    """Centres outside the bins show that the fit had other positions for them."""
    points, slack = np.vstack([centre.points for centre in centres]), 1e-6 * np.ptp(positions)
    low, high = positions.min(), positions.max()
    if points.shape[1] > 1 or points.min() < low - slack or points.max() > high + slack:
        raise ValueError(
            f"the centres lie outside these histograms' bins, which run from {low:g} to {high:g}; "
            "give the bins= of the fit"
        )


def _dots(measure: Measure, most: int) -> np.ndarray:
    """Points drawn in proportion to their mass, so that dots of one size show the density."""
    count = max(min(len(measure), most), 1)
    picks = measure.weights.cumsum().searchsorted((np.arange(count) + 0.5) / count)
    return measure.points[picks, :2]
