"""What the explorers of an ordered scale share: checks, the menu of costs, and bars that move."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from wtools import plots, transport
from wtools._arrays import as_array
from wtools.transport import Cost, CostLike, Huber, Linear, Power, Step, as_cost

_MAX_GRADES = 256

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
    if not 2 <= n <= _MAX_GRADES:
        raise ValueError(f"an explorer shows 2 to {_MAX_GRADES} grades, got {n}")


def one_histogram(values: ArrayLike, name: str) -> np.ndarray:
    is_column = as_array(values).shape[1:] == (1,)
    histogram = transport.checked_histograms(np.squeeze(values) if is_column else values, name)
    if histogram.ndim != 1 or len(histogram) < 2:
        raise ValueError(
            f"{name} must be one histogram over two or more grades, got {histogram.shape}"
        )
    return histogram


def one_pair(s: ArrayLike, t: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Two checked histograms, and no batch of them."""
    s, t = transport.checked_pair(s, t)
    if s.ndim != 1:
        raise ValueError(f"s and t must each be one histogram, got a batch of shape {s.shape}")
    check_grades(len(s))
    return s, t


def paired_bars(ax: Axes, start: np.ndarray, title: str, **options: Any) -> list[BarContainer]:
    """`plots.histograms`, with room under the legend for bars of any height."""
    bars = plots.histograms(ax, start, start, **options)
    ax.set(ylim=(0, 1.2), yticks=[0, 0.5, 1], title=title)
    ax.legend(ncols=2, loc="upper center")
    return bars


def set_heights(bars: Iterable[Rectangle], heights: ArrayLike) -> None:
    for bar, height in zip(bars, np.asarray(heights, float), strict=True):
        bar.set_height(height)
