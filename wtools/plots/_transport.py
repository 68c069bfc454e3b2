"""Histograms on an ordered scale, plans between them, and measures on a line or in the plane."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.container import BarContainer
from matplotlib.image import AxesImage
from matplotlib.patches import StepPatch
from numpy.typing import ArrayLike

from wtools._drawing import (
    COLOURS,
    MASS,
    Grid,
    are_pixels,
    cell_label,
    grade_axis,
    set_flows,
    upright,
)
from wtools.transport import Measure, in_grade_order

_MAX_LABELLED = 10  # Beyond this many grades, numbers no longer fit in a matrix's cells.


def histograms(
    ax: Axes,
    s: ArrayLike,
    t: ArrayLike | None = None,
    *,
    labels: tuple[str, str] = ("prediction $s$", "target $t$"),
) -> list[BarContainer]:
    """Draw one histogram as bars, or two side by side with a legend."""
    s, t = in_grade_order(s=s, t=t)
    heights = np.asarray(s)
    grades = np.arange(len(heights))
    grade_axis(ax)
    ax.set_ylabel("mass")
    if t is None:
        return [ax.bar(grades, heights, 0.8, color=COLOURS["prediction"], label=labels[0])]
    left = grades - 0.2
    bars = [
        ax.bar(left, heights, 0.4, color=COLOURS["prediction"], label=labels[0]),
        ax.bar(left + 0.4, np.asarray(t), 0.4, color=COLOURS["target"], label=labels[1]),
    ]
    ax.legend()
    return bars


def cumulative_gap(ax: Axes, s: ArrayLike, t: ArrayLike) -> None:
    """Draw both cumulative distribution functions (CDFs), and shade the area between them."""
    upper, lower = (np.cumsum(np.asarray(h)) for h in in_grade_order(s=s, t=t))
    edges = np.append(np.arange(len(upper)), len(upper) - 0.6)
    ax.stairs(upper, edges, baseline=lower, fill=True, color=COLOURS["plan"], alpha=0.3, lw=0)
    ax.stairs(upper, edges, baseline=None, color=COLOURS["prediction"], lw=2, label="$S$")
    ax.stairs(lower, edges, baseline=None, color=COLOURS["target"], lw=2, ls="--", label="$T$")
    grade_axis(ax)
    ax.set(ylabel="CDF", ylim=(-0.02, 1.05))
    ax.legend(loc="lower right")


def matrix(
    ax: Axes,
    values: ArrayLike,
    *,
    rows: str = "from grade $i$",
    columns: str = "to grade $j$",
    vmax: float | None = None,
) -> AxesImage:
    """Draw a matrix over the grades, such as a cost or a confusion matrix, with its numbers."""
    values = np.asarray(values, dtype=float)
    image = ax.imshow(values, cmap=MASS, vmin=min(0, values.min()), vmax=vmax)
    if max(values.shape) <= _MAX_LABELLED:
        ax.set(xticks=range(values.shape[1]), yticks=range(values.shape[0]))
        for (i, j), value in np.ndenumerate(values):
            ax.text(j, i, cell_label(value), ha="center", va="center", fontsize=8.5)
    ax.set(xlabel=columns, ylabel=rows)
    ax.spines[:].set(visible=True, color="#BBBBBB")
    return image


def plan(ax: Axes, plan: ArrayLike, *, vmax: float | None = None) -> AxesImage:
    """Draw a plan as a matrix between its marginals: rows sum to the left, columns to the top."""
    plan = np.asarray(plan, dtype=float)
    image = matrix(ax, plan, vmax=vmax)
    n = len(plan)
    margin, room = -0.5 - 0.02 * n, 0.22 * n
    s, t = plan.sum(1), plan.sum(0)
    scale = room / (vmax or max(s.max(), t.max()))
    ax.barh(range(n), -scale * s, left=margin, color=COLOURS["prediction"])
    ax.bar(range(n), -scale * t, bottom=margin, color=COLOURS["target"])
    ax.pcolor([-0.5, n - 0.5], [-0.5, n - 0.5], [[0]], facecolor="none", edgecolor="#BBBBBB", lw=1)
    near, far = margin - 0.25 * room, margin - 0.75 * room
    ax.text(far, near, "$s$", color=COLOURS["prediction"], ha="center", va="center")
    ax.text(near, far, "$t$", color=COLOURS["target"], ha="center", va="center")
    ax.set(xlim=(margin - room, n - 0.45), ylim=(n - 0.45, margin - room))
    for axis in ax.xaxis, ax.yaxis:  # No ticks beside the marginals' bars.
        axis.set_ticks([k for k in axis.get_ticklocs() if k in range(n)])
    ax.spines[:].set_visible(False)
    return image


def flows(ax: Axes, plan: ArrayLike) -> PolyCollection:
    """Draw a plan as a Sankey diagram: a band for each entry, as wide as its mass."""
    plan = np.asarray(plan, dtype=float)
    drawn = PolyCollection([], edgecolor="white", linewidth=0.5)
    set_flows(drawn, plan)
    ax.add_collection(drawn)
    ax.set(xlim=(-0.6, len(plan) - 0.4), ylim=(-0.12, 1.12), yticks=[0, 1])
    ax.set_yticklabels(["to $t$", "from $s$"])
    ax.spines["left"].set_visible(False)
    ax.tick_params(left=False)
    grade_axis(ax)
    return drawn


def density(ax: Axes, measure: Measure, grid: ArrayLike, **style: Any) -> StepPatch:
    """Draw a 1-D measure as mass per unit length, on evenly spaced `grid` positions.

    `style` goes to matplotlib's ``stairs``.
    """
    grid = np.asarray(grid, dtype=float)
    if measure.dim != 1:
        raise ValueError(f"density draws 1-D measures, got {measure.dim}-D; use cloud")
    step = grid[1] - grid[0]
    heights = Grid(grid[:1], step, grid.shape).masses(measure.points, measure.weights) / step
    ax.set(xlabel="position", ylabel="density")
    style = {"linewidth": 2} | normalize_kwargs(style, StepPatch)
    return ax.stairs(heights, np.append(grid, grid[-1] + step) - step / 2, **style)


def cloud(
    ax: Axes, measure: Measure, *, image: bool | None = None, ink: float = 2000, **style: Any
) -> PathCollection:
    """Draw a 2-D measure as dots whose areas are its masses.

    `image` says whether the points are (row, column) and not (x, y); by default, whether they look
    like pixels. `ink` is the dots' total area, in square points. `style` goes to ``scatter``.
    """
    if measure.dim != 2:
        raise ValueError(f"cloud draws 2-D measures, got {measure.dim}-D")
    x, y = upright(measure.points, are_pixels(measure.points) if image is None else image).T
    ax.set_aspect("equal")
    style = {"linewidth": 0} | normalize_kwargs(style, PathCollection)
    return ax.scatter(x, y, ink * measure.weights, **style)
