"""Two measures on a line or in the plane: their barycenter, and their projections."""

import numpy as np

from wtools import plots
from wtools._drawing import COLOURS, Grid, are_pixels, upright
from wtools.explore._explorer import Explorer, Numbers, log_slider, new_figure, slider, switch
from wtools.transport import (
    Measure,
    barycenter,
    checked_measures,
    distance,
    exact_transport,
    quantile_table,
    variance,
)

_TITLES = "Centroid: average the masses", "Barycenter: average the positions"
_SHADES = COLOURS["contrast"], COLOURS["plan"]
_WEIGHT = "weight of the second"

_STEP = 2.0  # Degrees.
_LEVELS = (np.arange(100) + 0.5) / 100


def barycenter_weights(a: Measure | None = None, b: Measure | None = None) -> Explorer:
    """Shift the weight from one measure to another, and compare centroid and exact barycenter.

    The centroid is the mixture of the two. Their barycenter is the displacement interpolation.
    The measures lie on a line or in the plane, where one of over 1,000 points is first moved to a
    coarse grid.
    """
    if a is None and b is None:
        x = np.linspace(0, 10, 2001)
        a, b = (Measure(x, np.exp(-(((x - m) / s) ** 2) / 2)) for m, s in ((2, 0.4), (7, 0.8)))
    a, b = _drawable(a, b)
    return _on_line(a, b) if a.dim == 1 else _in_plane(*_as_clouds(a, b))


def _on_line(a: Measure, b: Measure) -> Explorer:
    grid = _grid([a, b], 100)
    x = grid.corner[0] + grid.step * np.arange(grid.shape[0])
    highest = max(grid.masses(m.points, m.weights).max() for m in (a, b))
    with new_figure([1, 1], sharey=True) as (figure, *axes):
        shown = []
        for ax, title, shade in zip(axes, _TITLES, _SHADES, strict=True):
            plots.density(ax, a, x, color=COLOURS["prediction"], lw=1, label="first")
            plots.density(ax, b, x, color=COLOURS["target"], lw=1, ls="--", label="second")
            shown.append(plots.density(ax, a, x, color=shade, fill=True, alpha=0.6, lw=0))
            ax.set_title(title)
        axes[0].set_ylim(0, 1.2 * highest / grid.step)
        axes[0].legend(loc="upper right", ncols=2)

    def update(weight: float) -> Numbers:
        centres = _centroid(a, b, weight), barycenter([a, b], [1 - weight, weight])
        for stairs, centre in zip(shown, centres, strict=True):
            stairs.set_data(grid.masses(centre.points, centre.weights) / grid.step)
        return _numbers(*centres, distance(centres[1], a), distance(centres[1], b))

    alt = "Two measures on a line. Their centroid keeps both; their barycenter lies between them."
    controls = {"weight": slider(_WEIGHT, 0.5, 0, 1, 0.01)}
    return Explorer(figure, controls, update, shown, alt=alt)


def _in_plane(a: Measure, b: Measure) -> Explorer:
    plan = exact_transport(a, b).plan
    i, j = plan.nonzero()
    masses, moves = plan[i, j], b.points[j] - a.points[i]
    length = np.sqrt(masses @ (moves**2).sum(axis=1))
    ink = min(6000, 60 * max(len(a), len(b)))
    with new_figure([1, 1], width=7, height=3.2) as (figure, *axes):
        shown = []
        for ax, title, shade in zip(axes, _TITLES, _SHADES, strict=True):
            shown.append(plots.cloud(ax, _centroid(a, b, 0.5), image=False, color=shade))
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

    The measures lie in the plane. They are moved to a grid at most 40 cells wide, and the
    regularisation is in squared cells.
    """
    if a is None and b is None:
        y, x = np.abs(np.indices((32, 32)) - 15.5)
        ring, cross = abs(np.hypot(x, y) - 11) < 2, (np.minimum(x, y) < 2) & (x + y < 15)
        a, b = Measure.from_image(ring), Measure.from_image(cross)
    pair = _drawable(a, b)
    if pair[0].dim != 2:
        raise ValueError("barycenter_blur draws 2-D measures; on a line use barycenter_weights")
    as_image = all(are_pixels(m.points) for m in pair)
    if not as_image:
        pair = [Measure(m.points[:, ::-1] * [-1, 1], m.weights) for m in pair]
    grid = _grid(pair, 40, smallest_step=1.0 if as_image else 0.0)
    images = [grid.masses(m.points, m.weights) for m in pair]
    measures = [Measure.from_image(image) for image in images]
    with new_figure([1, 1, 1, 1], height=2.4) as (figure, *axes):
        shown = []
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
            shape=images[0].shape,
            reg=reg,
            tol=1e-3 if debias else 1e-2,  # Sharp edges are the last thing to converge.
        )
        shown[1].set_data((1 - weight) * images[0] + weight * images[1])
        shown[2].set_data(centre.weights.reshape(grid.shape))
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


def slicing(a: Measure | None = None, b: Measure | None = None) -> Explorer:
    """Turn the direction of projection, and watch the distance between the projected measures.

    The measures lie in the plane, and are coarsened as in `barycenter_weights`.
    """
    if a is None and b is None:
        bar = np.random.default_rng(0).normal(size=(100, 2)) * [1, 0.2] @ [[1, 1], [-1, 1]]
        a, b = Measure(bar - bar.mean(axis=0)), Measure((bar - bar.mean(axis=0)) * [-1, 1])
    a, b = _drawable(a, b)
    if a.dim != 2:
        raise ValueError("slicing needs 2-D measures: a line has only one direction")
    a, b = _as_clouds(a, b)
    middle = (a.mean + b.mean) / 2
    reach = 1.05 * max(np.linalg.norm(m.points - middle, axis=1).max() for m in (a, b)) or 1.0
    angles = np.arange(0, 180 + _STEP, _STEP)

    def gap(angle: float) -> float:
        return distance(a, b, method="sliced", directions=[_direction(angle)])

    gaps = np.array([gap(angle) for angle in angles])
    sliced, exact = np.sqrt(np.mean(gaps[:-1] ** 2)), distance(a, b)

    with new_figure([1, 1, 1], width=8.6) as (figure, plane, quantiles, profile):
        curves = []
        for measure, role, marker, line in ((a, "prediction", "o", "-"), (b, "target", "s", "--")):
            ink = min(1200, 40 * len(measure))
            plots.cloud(plane, measure, image=False, ink=ink, color=COLOURS[role], marker=marker)
            curves += quantiles.plot(_LEVELS, _LEVELS, line, color=COLOURS[role])
        (axis,) = plane.plot([], [], color="black", lw=1.2, marker="o", ms=4, markevery=[1])
        x_limits, y_limits = middle[:, None] + [-reach, reach]
        plane.set(xlim=x_limits, ylim=y_limits, title="The direction")
        quantiles.set(ylim=(-reach, reach), title="Quantile functions")
        quantiles.set(xlabel="quantile level", ylabel="position along the direction")
        profile.plot(angles, gaps, color=COLOURS["plan"])
        profile.axhline(exact, color=COLOURS["neutral"], lw=1, label="exact")
        profile.axhline(sliced, color=COLOURS["neutral"], lw=1, ls=":", label="sliced")
        profile.set(xticks=[0, 45, 90, 135, 180], ylim=(0, 1.3 * exact or 1))
        profile.set(xlabel="angle (degrees)", title="Projected distance")
        profile.legend(loc="upper center", ncols=2, columnspacing=1)
        (dot,) = profile.plot([], [], "o", color="black")

    def update(angle: float) -> Numbers:
        direction, projected = _direction(angle), gap(angle)
        axis.set_data((middle + 0.95 * reach * np.outer([-1, 1], direction)).T)
        for curve, measure in zip(curves, (a, b), strict=True):
            curve.set_ydata(quantile_table(measure, direction[None], 100)[0] - direction @ middle)
        dot.set_data([angle], [projected])
        return {"along this direction": projected, "sliced": sliced, "exact": exact}

    alt = "Two clouds, the quantile functions of their projections, and the distance by angle."
    controls = {"angle": slider("angle (degrees)", 30, 0, 180, _STEP)}
    return Explorer(figure, controls, update, [axis, *curves, dot], alt=alt)


def _direction(degrees: float) -> np.ndarray:
    return np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def _drawable(a: Measure | None, b: Measure | None) -> list[Measure]:
    if a is None or b is None:
        raise ValueError("give both measures, or neither")
    if checked_measures([a, b])[0].dim > 2:
        raise ValueError(f"only 1-D and 2-D measures can be drawn, got {a.dim}-D")
    return [a, b]


def _as_clouds(a: Measure, b: Measure) -> tuple[Measure, Measure]:
    """Both upright, with few enough points to draw quickly."""
    image = are_pixels(a.points) and are_pixels(b.points)
    a, b = (Measure(upright(m.points, image), m.weights) for m in (a, b))
    return _coarse(a), _coarse(b)


def _coarse(measure: Measure) -> Measure:
    if len(measure) <= 1000:
        return measure
    grid = _grid([measure], 32)
    nodes = Measure.from_image(grid.masses(measure.points, measure.weights))
    return Measure(grid.corner + grid.step * nodes.points, nodes.weights)


def _grid(measures: list[Measure], side: int, smallest_step: float = 0) -> Grid:
    """At most `side` nodes wide, with a margin of two cells round the measures."""
    points = np.vstack([m.points for m in measures])
    extent = np.ptp(points, axis=0)
    step = max(extent.max() / (side - 5), smallest_step) or 1.0
    shape = tuple(int(n) + 5 for n in np.round(extent / step))
    return Grid(points.min(axis=0) - 2 * step, step, shape)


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
