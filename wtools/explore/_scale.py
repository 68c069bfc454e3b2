"""What the explorers of an ordered scale share: checks, the menu of costs, a plan that moves."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.patches import Rectangle
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike

from wtools import plots
from wtools.plots._histograms import cell_label
from wtools.transport import (
    Cost,
    CostLike,
    Huber,
    Linear,
    Power,
    Step,
    as_cost,
    checked_pair,
    in_grade_order,
)

MAX_GRADES = 256

COSTS: dict[str, Cost] = {
    "linear": Linear(),
    "squared": Power(2),
    "Huber": Huber(),
    "square root": Power(0.5),
    "step": Step(),
}


def cost_menu(cost: CostLike | None, names: Iterable[str] = COSTS) -> tuple[dict[str, Cost], int]:
    """The named costs and `cost`, by their labels, and the place of `cost` among them."""
    first = Linear() if cost is None else as_cost(cost)
    label = next((name for name, known in COSTS.items() if known == first), "your cost")
    costs = {name: COSTS[name] for name in names} | {label: first}
    return costs, list(costs).index(label)


def check_grades(n: int) -> None:
    """Refuse a scale that has nothing to show, or too much to follow a slider."""
    if not 2 <= n <= MAX_GRADES:
        raise ValueError(f"an explorer shows 2 to {MAX_GRADES} grades, got {n}")


def one_pair(s: ArrayLike, t: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Two checked histograms, and no batch of them."""
    s, t = checked_pair(s, t)
    if s.ndim != 1:
        raise ValueError(f"s and t must each be one histogram, got a batch of shape {s.shape}")
    check_grades(len(s))
    return s, t


def set_heights(bars: Iterable[Rectangle], heights: ArrayLike) -> None:
    for bar, height in zip(bars, np.asarray(heights, float), strict=True):
        bar.set_height(height)


def confusion_counts(counts: Any) -> np.ndarray:
    """A table of counts, with both axes in the order of the grades if pandas has labelled them."""
    if hasattr(counts, "columns"):
        for _ in counts.axes:
            counts = in_grade_order(counts=counts.astype(float))[0].T
    return np.atleast_2d(np.asarray(counts, dtype=float))


class MovingPlan:
    """`plots.plan`, drawn once and then reshaped. Its largest entry has the full colour."""

    def __init__(self, ax: Axes, n: int) -> None:
        self._image = plots.plan(ax, np.eye(n) / n)
        self._rows, self._columns = ax.containers
        self._room = self._rows[0].get_width()
        # Numbers are drawn as stored outlines, which is ten times faster than as text.
        cells = [text for text in ax.texts if not text.get_text().startswith("$")]
        self._n_labels = len(cells)
        self._labels = PathCollection([], [1], facecolor="k", linewidth=0, zorder=3)
        self._labels.set(offset_transform=ax.transData, transform=Affine2D())
        self._labels.set_offsets(np.reshape([cell.get_position() for cell in cells], (-1, 2)))
        for cell in cells:
            cell.remove()
        ax.add_collection(self._labels, autolim=False)
        self._size = min(9, 45 / n)
        self.artists: list[Artist] = [self._image, *ax.collections, *ax.patches]

    def show(self, plan: np.ndarray) -> None:
        self._image.set(data=plan, clim=(0, plan.max()))
        s, t = plan.sum(1), plan.sum(0)
        scale = self._room / max(s.max(), t.max())
        for row, column, sent, received in zip(self._rows, self._columns, s, t, strict=True):
            row.set_width(scale * sent)
            column.set_height(scale * received)
        labels = map(cell_label, plan.flat[: self._n_labels])
        self._labels.set_paths([_outline(label, self._size) for label in labels])


@cache
def _outline(text: str, size: float) -> Path:
    """The shape of `text` in points, centred on the origin."""
    if not text:
        return Path(np.zeros((1, 2)))
    path = TextPath((0, 0), text, size)
    points = np.asarray(path.vertices)
    return Path(points - points.max(0) / 2, path.codes)
