"""Histograms on an ordered scale, and couplings (transport plans) between them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.container import BarContainer
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from wtools.plots._style import COLOURS, MASS
from wtools.transport import in_grade_order

_MAX_LABELLED = 10  # Beyond this many grades, numbers no longer fit in a matrix's cells.


def histograms(
    ax: Axes,
    s: ArrayLike,
    t: ArrayLike | None = None,
    *,
    labels: tuple[str, str] = ("prediction $s$", "target $t$"),
) -> list[BarContainer]:
    """Draw one histogram as bars, or two side by side with a legend."""
    given = [np.asarray(h) for h in in_grade_order(s=s, t=t) if h is not None]
    width = 0.8 / len(given)
    grades = np.arange(len(given[0])) - width * (len(given) - 1) / 2
    bars = [
        ax.bar(grades + k * width, h, width, color=COLOURS[role], label=label)
        for k, (h, role, label) in enumerate(
            zip(given, ("prediction", "target"), labels, strict=False)
        )
    ]
    grade_axis(ax)
    ax.set_ylabel("mass")
    if t is not None:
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
    for name, role in (("$s$", "prediction"), ("$t$", "target")):
        near, far = margin - 0.25 * room, margin - 0.75 * room
        x, y = (far, near) if name == "$s$" else (near, far)
        ax.text(x, y, name, color=COLOURS[role], ha="center", va="center")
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


def set_flows(drawn: PolyCollection, plan: np.ndarray) -> None:
    """Redraw the bands, and the marginals at their ends, for `plan`."""
    grades = np.arange(len(plan))
    s, t = plan.sum(1), plan.sum(0)
    width = 0.9 / max(s.max(), t.max())
    tops = grades[:, None] + width * (plan.cumsum(1) - plan - s[:, None] / 2)
    bottoms = grades + width * (plan.cumsum(0) - plan - t / 2)
    height = np.linspace(1, 0, 16)
    ease = (1 + np.cos(np.pi * height)) / 2
    shapes, colours = [], []
    for i, j in np.argwhere(plan > 1e-4):
        left = tops[i, j] + ease * (bottoms[i, j] - tops[i, j])
        right = left + width * plan[i, j]
        shapes.append(np.c_[np.r_[left, right[::-1]], np.r_[height, height[::-1]]])
        colours.append("#BBBBBB99" if i == j else COLOURS["plan"] + "99")
    for masses, base, role in ((s, 1.0, "prediction"), (t, -0.08, "target")):
        for grade in np.flatnonzero(masses > 1e-4):
            sides = grade + width * masses[grade] / 2 * np.array([-1, 1, 1, -1])
            shapes.append(np.c_[sides, base + np.array([0, 0, 0.08, 0.08])])
            colours.append(COLOURS[role])
    drawn.set_verts(shapes)
    drawn.set_facecolor(colours)


def grade_axis(ax: Axes) -> None:
    """Label the x axis with whole grades."""
    ax.xaxis.set_major_locator(MaxNLocator(10, integer=True))
    ax.set_xlabel("grade")


def cell_label(value: float) -> str:
    """A matrix entry in few characters; nothing for what rounds to zero."""
    if abs(value) < 0.005:
        return ""
    return f"{value:.0f}" if value == round(value) else f"{value:.2f}"
