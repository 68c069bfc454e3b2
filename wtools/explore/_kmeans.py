"""Lloyd's algorithm for k-means, one step at a time."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from wtools.clustering import WassersteinKMeans, progress_bar, shape_measure
from wtools.datasets import synthetic_shapes
from wtools.explore._controls import choice, slider
from wtools.explore._explorer import Explorer, Numbers, new_figure
from wtools.plots._clusters import in_unit_cell
from wtools.plots._measures import is_image, upright
from wtools.plots._style import PALETTE
from wtools.transport import Measure

MAX_STEPS = 20
MAX_DOTS = 200  # Of each measure, in the picture only.
MAX_SHOWN = 120


def kmeans_steps(
    measures: Iterable | None = None,
    n_clusters: int = 3,
    *,
    method: Any = "sliced",
    image: bool | None = None,
) -> Explorer:
    """Step through Lloyd's algorithm from three starts, and watch the clusters and objective.

    Parameters
    ----------
    measures : list or dictionary of Measure, or rows of histograms, optional
        By default, the outlines of 24 synthetic shapes. All are clustered and the first 120
        drawn: on a line as CDFs, and otherwise by their first two coordinates.
    n_clusters : int
    method : str
        As in `WassersteinKMeans`. Every step is computed ahead.
    image : bool, optional
        Read the points as (row, column) and not as (x, y). By default, if they look like pixels.
    """
    title = "Members"
    if measures is None:
        masks = synthetic_shapes(3, 8, deformation=1.5, occlusion=0, rotate=False).masks
        shuffled = np.random.default_rng(0).permutation(len(masks))
        measures = [shape_measure(masks[index], n_points=120) for index in shuffled]
        image, title = True, "Synthetic shapes"
    model = WassersteinKMeans(n_clusters, method=method, n_init=1, progress=False)
    listed = model._measures(measures)
    image = is_image(listed[0]) if image is None else image
    starts = {
        "random, first try": ("random", 0),
        "random, second try": ("random", 1),
        "k-means++": ("k-means++", 0),
    }
    runs = [
        _steps(model, listed, *start) for start in progress_bar(starts.values(), "starts", True)
    ]
    span = np.concatenate([measure.points[:, 0] for measure in listed])
    grid = np.linspace(span.min(), span.max(), 80)

    def dots(measure: Measure) -> np.ndarray:
        if measure.dim == 1:
            heights = (grid[:, None] >= measure.points.T) @ measure.weights
            return 0.8 * (np.column_stack([np.linspace(0, 1, len(grid)), heights]) - 0.5)
        levels = (np.arange(MAX_DOTS) + 0.5) / MAX_DOTS
        picks = np.unique(measure.weights.cumsum()[:-1].searchsorted(levels))
        return in_unit_cell(upright(measure.points[picks, :2], image))

    glyphs = [0.85 * dots(measure) for measure in listed[:MAX_SHOWN]]
    cells, centre_cells = _cells(len(glyphs), 1.5), _cells(n_clusters, 0.4)
    longest = max(map(len, runs)) - 1
    with new_figure(9, 3.4) as figure:
        left, middle, right = figure.subplots(1, 3, width_ratios=[3, 1.5, 2])
        for ax, places, name in (left, cells, title), (middle, centre_cells, "Centres"):
            (x0, y0), (x1, y1) = places.min(axis=0) - 0.6, places.max(axis=0) + 0.6
            ax.set(xlim=(x0, x1), ylim=(y0, y1), aspect="equal", title=name)
            ax.set_axis_off()
        members, badges, centres = [], [], []
        for cluster, place in enumerate(centre_cells):
            look = {"color": PALETTE[cluster % 8], "ls": "", "mew": 0}
            badge = look | {"marker": "os^Dv*P"[cluster % 7], "ms": 6}
            members += left.plot([], [], marker="o", ms=1.6, **look)
            badges += left.plot([], [], **badge)
            centres += middle.plot([], [], marker="o", ms=2.4, **look)
            middle.plot(*(place + np.array([-0.45, 0.42])), **badge)
        (curve,) = right.plot([], [], "o-", color="black")
        top = max(run[0][2] for run in runs) or 1
        right.set(xlim=(-0.3, max(longest, 1) + 0.3), ylim=(0, 1.08 * top), xlabel="step")
        right.set_title("Objective")
        right.xaxis.set_major_locator(MaxNLocator(integer=True))

    def update(step: int, start: int) -> Numbers:
        so_far = runs[start][: step + 1]
        labels, measures, objective = so_far[-1]
        for cluster, centre in enumerate(measures):
            own = np.flatnonzero(labels[:MAX_SHOWN] == cluster)
            members[cluster].set_data(
                np.vstack([np.empty((0, 2)), *(glyphs[i] + cells[i] for i in own)]).T
            )
            badges[cluster].set_data((cells[own] + [-0.42, 0.38]).T)
            centres[cluster].set_data((dots(centre) + centre_cells[cluster]).T)
        curve.set_data(range(len(so_far)), [state[2] for state in so_far])
        return {
            "objective": objective,
            "members that changed cluster": int(np.sum(labels != so_far[-2:][0][0])),
            "steps taken": f"{len(so_far) - 1} of {len(runs[start]) - 1}",
        }

    controls = {
        "step": slider("step", 0, 0, max(longest, 1), 1),
        "start": choice("start", {name: index for index, name in enumerate(starts)}),
    }
    alt = (
        "Measures marked by cluster, the clusters' centres, and an objective that falls each step."
    )
    return Explorer(figure, controls, update, [*members, *badges, *centres, curve], alt=alt)


def _steps(
    model: WassersteinKMeans, measures: list[Measure], init: str, seed: int
) -> list[tuple[np.ndarray, list[Measure], float]]:
    """Labels, centres and objective at the start and after each step, until labels settle."""
    model.set_params(init=init, random_state=seed, max_iter=0).fit(measures)
    states = [(model.labels_, model.cluster_centers_, model.inertia_)]
    for _ in range(MAX_STEPS):
        model.set_params(init=model.cluster_centers_, max_iter=1).fit(measures)
        states.append((model.labels_, model.cluster_centers_, model.inertia_))
        if np.array_equal(model.labels_, states[-2][0]):
            break
    return states


def _cells(count: int, aspect: float) -> np.ndarray:
    """The (x, y) of `count` cells in reading order, on a grid about `aspect` wide for 1 high."""
    rows, columns = np.divmod(np.arange(count), max(round(np.sqrt(count * aspect)), 1))
    return np.column_stack([columns, -rows]).astype(float)
