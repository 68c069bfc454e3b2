"""The barycenter of two measures beside their centroid."""

import numpy as np

from wtools.explore._controls import log_slider, slider, switch
from wtools.explore._explorer import Explorer, Numbers, new_figure
from wtools.plots import COLOURS
from wtools.plots._measures import cloud, density, is_image, on_grid, upright
from wtools.transport import (
    Measure,
    barycenter,
    checked_measures,
    distance,
    exact_transport,
    variance,
)

_TITLES = "Centroid: average the masses", "Barycenter: average the positions"
_SHADES = COLOURS["contrast"], COLOURS["plan"]
_WEIGHT = "weight of the second"


def barycenter_weights(a: Measure | None = None, b: Measure | None = None) -> Explorer:
    """Shift the weight from one measure to another, and compare centroid and exact barycenter.

    The centroid is the mixture of the two. Their barycenter is the displacement interpolation.

    Parameters
    ----------
    a, b : Measure
        On a line or in the plane; two bumps by default. In the plane, a measure of over 1,000
        points is first moved to a coarse grid.
    """
    if a is None and b is None:
        x = np.linspace(0, 10, 2001)
        a, b = (Measure(x, np.exp(-(((x - m) / s) ** 2) / 2)) for m, s in ((2, 0.4), (7, 0.8)))
    first, second = checked_pair(a, b)
    return _on_line(first, second) if first.dim == 1 else _in_plane(first, second)


def _on_line(a: Measure, b: Measure) -> Explorer:
    corner, step, shape = _grid([a, b], 100)
    grid = corner[0] + step * np.arange(shape[0])
    with new_figure() as figure:
        axes, shown = figure.subplots(1, 2, sharey=True), []
        for ax, title, shade in zip(axes, _TITLES, _SHADES, strict=True):
            density(ax, a, grid, color=COLOURS["prediction"], lw=1, label="first")
            density(ax, b, grid, color=COLOURS["target"], lw=1, ls="--", label="second")
            shown.append(density(ax, a, grid, color=shade, fill=True, alpha=0.6, lw=0))
            ax.set_title(title)
        axes[0].set_ylim(0, 1.2 * max(on_grid(m, corner, step, shape).max() for m in (a, b)) / step)
        axes[0].legend(loc="upper right", ncols=2)

    def update(weight: float) -> Numbers:
        centres = _centroid(a, b, weight), barycenter([a, b], [1 - weight, weight])
        for stairs, centre in zip(shown, centres, strict=True):
            stairs.set_data(on_grid(centre, corner, step, shape) / step)
        return _numbers(*centres, distance(centres[1], a), distance(centres[1], b))

    alt = "Two measures on a line. Their centroid keeps both; their barycenter lies between them."
    controls = {"weight": slider(_WEIGHT, 0.5, 0, 1, 0.01)}
    return Explorer(figure, controls, update, shown, alt=alt)


def _in_plane(a: Measure, b: Measure) -> Explorer:
    image = is_image(a) and is_image(b)
    a, b = (coarse(Measure(upright(m.points, image), m.weights)) for m in (a, b))
    plan = exact_transport(a, b)[1]
    i, j = plan.nonzero()
    masses, moves = plan[i, j], b.points[j] - a.points[i]
    length = np.sqrt(masses @ (moves**2).sum(axis=1))
    ink = min(6000, 60 * max(len(a), len(b)))
    with new_figure(7, 3.2) as figure:
        axes, shown = figure.subplots(1, 2), []
        for ax, title, shade in zip(axes, _TITLES, _SHADES, strict=True):
            shown.append(cloud(ax, _centroid(a, b, 0.5), image=False, color=shade))
            ax.set(title=title, xticks=[], yticks=[])
            ax.spines[:].set_visible(False)
            ax.margins(0.08)

    def update(weight: float) -> Numbers:
        centres = _centroid(a, b, weight), Measure(a.points[i] + weight * moves, masses)
        for dots, centre in zip(shown, centres, strict=True):
            dots.set(offsets=centre.points, sizes=ink * centre.weights)
        return _numbers(*centres, weight * length, (1 - weight) * length)

    alt = "The centroid overlays two shapes; the barycenter is their displacement interpolation."
    controls = {"weight": slider(_WEIGHT, 0.5, 0, 1, 0.01)}
    return Explorer(figure, controls, update, shown, alt=alt)


def barycenter_blur(a: Measure | None = None, b: Measure | None = None) -> Explorer:
    """Change the regularisation of an entropic barycenter, with and without debiasing.

    Parameters
    ----------
    a, b : Measure
        In the plane; a ring and a cross by default. They are moved to a grid at most 40 cells
        wide, and the regularisation is in squared cells.
    """
    if a is None and b is None:
        y, x = np.abs(np.indices((32, 32)) - 15.5)
        ring, cross = abs(np.hypot(x, y) - 11) < 2, (np.minimum(x, y) < 2) & (x + y < 15)
        a, b = Measure.from_image(ring), Measure.from_image(cross)
    pair = checked_pair(a, b)
    if pair[0].dim != 2:
        raise ValueError("barycenter_blur draws 2-D measures; on a line use barycenter_weights")
    as_image = all(map(is_image, pair))
    if not as_image:
        pair = [Measure(m.points[:, ::-1] * [-1, 1], m.weights) for m in pair]
    corner, step, (rows, columns) = _grid(pair, 40, smallest_step=float(as_image))
    images = [on_grid(m, corner, step, (rows, columns)) for m in pair]
    measures = [Measure.from_image(image) for image in images]
    with new_figure(8, 2.4) as figure:
        axes, shown = figure.subplots(1, 4), []
        titles = "First", "Centroid", "Barycenter", "Second"
        for ax, title, k in zip(axes, titles, (0, 0, 0, 1), strict=True):
            shown.append(ax.imshow(images[k], vmin=0, vmax=np.max(images)))
            ax.set_title(title)
            ax.set_axis_off()

    def update(weight: float, reg: float, debias: bool) -> Numbers:
        centre = barycenter(
            measures,
            [1 - weight, weight],
            method="debiased" if debias else "entropic",
            shape=(rows, columns),
            reg=reg,
            tol=1e-3 if debias else 1e-2,  # Sharp edges are the last thing to converge.
        )
        shown[1].set_data((1 - weight) * images[0] + weight * images[1])
        shown[2].set_data(centre.weights.reshape(rows, columns))
        return {
            "blur before debiasing (cells)": np.sqrt(reg / 2),
            "spread of the barycenter (cells)": np.sqrt(variance(centre)),
            "its brightest cell, against the inputs'": centre.weights.max() / np.max(images),
        }

    controls = {
        "weight": slider(_WEIGHT, 0.5, 0, 1, 0.05),
        "reg": log_slider("regularisation", 10**0.5, 10**-0.5, 10**1.5),
        "debias": switch("debias"),
    }
    alt = "Two images, their centroid, and their barycenter, which regularisation blurs."
    return Explorer(figure, controls, update, shown[1:3], alt=alt, slow=True)


def checked_pair(a: Measure | None, b: Measure | None) -> list[Measure]:
    """Two measures that can be drawn."""
    if a is None or b is None:
        raise ValueError("give both measures, or neither")
    if checked_measures([a, b])[0].dim > 2:
        raise ValueError(f"only 1-D and 2-D measures can be drawn, got {a.dim}-D")
    return [a, b]


def coarse(measure: Measure) -> Measure:
    """The measure, on a grid of at most 32 x 32 if it has too many points to draw quickly."""
    if len(measure) <= 1000:
        return measure
    corner, step, shape = _grid([measure], 32)
    nodes = Measure.from_image(on_grid(measure, corner, step, shape))
    return Measure(corner + step * nodes.points, nodes.weights)


def _grid(
    measures: list[Measure], side: int, smallest_step: float = 0
) -> tuple[np.ndarray, float, tuple[int, ...]]:
    """The corner, step and shape of a grid that leaves a margin of two cells round the measures."""
    points = np.vstack([m.points for m in measures])
    extent = np.ptp(points, axis=0)
    step = max(extent.max() / (side - 5), smallest_step) or 1.0
    return points.min(axis=0) - 2 * step, step, tuple(int(n) + 5 for n in np.round(extent / step))


def _centroid(a: Measure, b: Measure, weight: float) -> Measure:
    masses = np.append((1 - weight) * a.weights, weight * b.weights)
    return Measure(np.vstack([a.points, b.points]), masses)


def _numbers(centroid: Measure, centre: Measure, to_first: float, to_second: float) -> Numbers:
    rounding = 1e-6 * (to_first + to_second)  # The root of a cost magnifies its rounding error.
    return {
        "spread of the centroid": np.sqrt(variance(centroid)),
        "spread of the barycenter": np.sqrt(variance(centre)),
        "its distance to the first": to_first if to_first > rounding else 0,
        "to the second": to_second if to_second > rounding else 0,
    }
