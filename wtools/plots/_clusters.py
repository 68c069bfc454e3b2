"""Clusters of shapes and of distributions, their centres, and the choice of their number."""

from collections.abc import Iterable, Sequence
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from wtools._drawing import CELL, COLOURS, PALETTE, Grid, are_pixels, in_unit_cell, thumbnail
from wtools.transport import Measure, as_measures, bins_of, items_of

_MAP_COLOURS = [*PALETTE, "#5E3C99", "#8C510A"]
_LEVELS = (np.arange(400) + 0.5) / 400
_MAX_DOTS = 3000
_MAX_CLUSTERS, _MAX_SHAPES = 40, 20  # In a whole figure.
_HINTS = {
    "inertia": "look for an elbow",
    "silhouette": "higher is better",
    "stability": "1 is best",
}


def shape_clusters(
    ax: Axes,
    masks: Iterable,
    labels: ArrayLike,
    centres: Sequence[Measure] | None = None,
    *,
    max_members: int = 20,
) -> None:
    """Draw a row for each cluster: its centre, if given, and then its first `max_members`."""
    masks, labels = items_of(masks), np.asarray(labels)
    if labels.shape != (len(masks),):
        raise ValueError(f"got {labels.size} labels for {len(masks)} masks")
    names = np.unique(labels) if centres is None else np.arange(len(centres))
    groups = [np.flatnonzero(labels == name) for name in names]
    width = min(max(map(len, groups)), max_members)
    sheet = np.zeros((len(groups), CELL, width, CELL))
    for row, group in enumerate(groups):
        for column, index in enumerate(group[:width]):
            sheet[row, :, column] = thumbnail(masks[index])
    _paint(ax, sheet.reshape(len(groups) * CELL, -1), (0, width, len(groups), 0), "#333333")
    for row, centre in enumerate(centres or []):
        _draw_centre(ax, centre, (-0.75, row + 0.5))
    _frame(ax, (-1.3 if centres else 0, width), (len(groups), 0))
    if centres:
        ax.axvline(-0.12, color=COLOURS["neutral"], lw=0.8)
        ax.set_xticks([-0.75, width / 2], ["centre", "members"])
    rows = [f"{name} (n = {len(group)})" for name, group in zip(names, groups, strict=True)]
    ax.set_yticks(np.arange(len(groups)) + 0.5, rows, parse_math=False)


def shape_centres(ax: Axes, centres: Sequence[Measure]) -> None:
    """Draw measures whose points are (row, column) side by side, each filling its cell."""
    for column, centre in enumerate(centres):
        _draw_centre(ax, centre, (column + 0.5, 0.5))
    _frame(ax, (0, len(centres)), (1, 0))


def shape_map(
    ax: Axes,
    masks: Iterable,
    positions: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    size: float = 0.05,
) -> None:
    """Draw each mask at its position (x, y), `size` of the map wide.

    Shapes with one label share a colour, and the label is written beside them.
    """
    masks, places = items_of(masks), np.asarray(positions, dtype=float)
    labels = np.zeros(len(masks), int) if labels is None else np.asarray(labels)
    if places.shape != (len(masks), 2) or labels.shape != (len(masks),):
        raise ValueError(f"{len(masks)} masks need as many labels and positions (x, y)")
    half = size * (np.ptp(places, axis=0).max() or 1) / 2
    names, groups = np.unique(labels, return_inverse=True)
    for mask, (x, y), group in zip(masks, places, groups, strict=True):
        box = (x - half, x + half, y - half, y + half)
        _paint(ax, thumbnail(mask), box, _MAP_COLOURS[group % len(_MAP_COLOURS)])
    if len(names) > 1:
        badge = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": "grey", "alpha": 0.85}
        for group, name in enumerate(names):
            x, y = np.median(places[groups == group], axis=0) + half
            ax.text(x, y, str(name), ha="center", va="center", bbox=badge, parse_math=False)
    low, high = places.min(axis=0) - half, places.max(axis=0) + half
    _frame(ax, (low[0], high[0]), (low[1], high[1]))


def _draw_centre(ax: Axes, centre: Measure, place: tuple[float, float]) -> None:
    if centre.dim != 2:
        raise ValueError(f"only 2-D centres can be drawn as shapes, got {centre.dim}-D")
    (x, y), colour = place, COLOURS["prediction"]
    if are_pixels(centre.points):
        shape = tuple(np.ptp(centre.points, axis=0).astype(int) + 1)
        image = Grid(centre.points.min(axis=0), 1, shape).masses(centre.points, centre.weights)
        _paint(ax, thumbnail(image), (x - 0.5, x + 0.5, y + 0.5, y - 0.5), colour)
        return
    dots = in_unit_cell(centre.points)[:, ::-1] + place
    widths = 0.04 * np.sqrt(centre.weights * len(centre))
    style = {"offset_transform": ax.transData, "facecolors": colour, "linewidths": 0}
    ax.add_collection(EllipseCollection(widths, widths, 0, units="xy", offsets=dots, **style))


def _paint(ax: Axes, ink: np.ndarray, box: tuple[float, float, float, float], colour: str) -> None:
    rgb = np.broadcast_to(to_rgb(colour), (*ink.shape, 3))
    ax.imshow(np.dstack([rgb, ink.clip(0, 1)]), extent=box)


def _frame(ax: Axes, xlim: tuple[float, float], ylim: tuple[float, float]) -> None:
    ax.set(xlim=xlim, ylim=ylim, aspect="equal", xticks=[], yticks=[])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def choice_of_k(axes: Sequence[Axes], table: pd.DataFrame) -> None:
    """Draw the table of `choose_k` on three axes, and mark the k with the best silhouette."""
    if len(axes) != 3:
        raise ValueError(f"choice_of_k draws on three axes, got {len(axes)}")
    table = table.sort_index()
    for ax, (name, hint) in zip(axes, _HINTS.items(), strict=True):
        if table["silhouette"].notna().any():
            ax.axvline(table["silhouette"].idxmax(), color=COLOURS["neutral"], lw=1, ls=":")
        ax.plot(table.index, table[name], "o-", ms=4, color=COLOURS["prediction"], clip_on=False)
        ax.set(title=f"{name.capitalize()}: {hint}", xlabel="number of clusters k")
        ax.set_ylim(np.fmin(table[name].min(), 0), None if name == "inertia" else 1)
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
    if bins is None and bins_of(items):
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
            curves = [np.column_stack([m.quantile(_LEVELS), _LEVELS]) for m in members]
            ax.add_collection(
                LineCollection(curves, colors=grey, lw=0.6, alpha=0.6, label="members")
            )
            ax.plot(centre.quantile(_LEVELS), _LEVELS, color=blue, label="centre")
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
    xs, ys = [ax.get_xlim() for ax in used], [ax.get_ylim() for ax in used]
    for ax in used:
        ax.set(xlim=(np.min(xs), np.max(xs)), ylim=(np.min(ys), np.max(ys)))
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


def clustered_distributions(
    figure: Figure,
    measures: Iterable[Measure],
    labels: ArrayLike,
    centres: Sequence[Measure],
    *,
    name: str,
    values: Sequence[str] = (),
) -> None:
    """Draw `distribution_clusters` for up to 40 clusters, four to a row, under a set's `name`."""
    shown = centres[:_MAX_CLUSTERS]
    n_rows = ceil(len(shown) / 4)
    n_columns = ceil(len(shown) / n_rows)
    figure.set_size_inches(max(6, 0.6 + 2.6 * n_columns), 0.7 + 2.4 * n_rows)
    axes = figure.subplots(n_rows, n_columns, sharey=True, squeeze=False)
    distribution_clusters(axes, measures, labels, shown, values=values)
    figure.suptitle(f"{name}\n{_counted(centres)}")


def clustered_shapes(
    figure: Figure,
    masks: Iterable[np.ndarray],
    members: pd.DataFrame,
    centres: Sequence[Measure],
    *,
    name: str,
) -> None:
    """Draw `shape_clusters` for up to 40 clusters with their 20 nearest members each.

    `members` has each mask's ``cluster``, and its ``distance`` from that cluster's centre.
    """
    listed, shown = list(masks), centres[:_MAX_CLUSTERS]
    drawn = members.reset_index(drop=True).sort_values("distance", kind="stable")
    drawn = drawn[drawn["cluster"] < _MAX_CLUSTERS]
    largest = drawn["cluster"].value_counts().max()
    figure.set_size_inches(max(6, 2.5 + 0.5 * min(largest, _MAX_SHAPES)), 1.2 + 0.5 * len(shown))
    nearest = [listed[row] for row in drawn.index]
    shape_clusters(figure.subplots(), nearest, drawn["cluster"], shown, max_members=_MAX_SHAPES)
    order = f"the {_MAX_SHAPES} nearest" if largest > _MAX_SHAPES else "nearest first"
    figure.suptitle(f"{name}\n{_counted(centres)}, with their members, {order}")


def _counted(centres: Sequence[Measure]) -> str:
    first = f" (the first {_MAX_CLUSTERS})" if len(centres) > _MAX_CLUSTERS else ""
    return f"{len(centres)} clusters{first}"
