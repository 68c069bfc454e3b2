"""Two point clouds, projected on one direction at a time."""

import numpy as np

from wtools.explore._barycenter import checked_pair, coarse
from wtools.explore._controls import slider
from wtools.explore._explorer import Explorer, Numbers, new_figure
from wtools.plots import COLOURS
from wtools.plots._measures import cloud, is_image, upright
from wtools.transport import Measure, distance, quantile_table

_STEP = 2.0  # Degrees.
_LEVELS = (np.arange(100) + 0.5) / 100


def slicing(a: Measure | None = None, b: Measure | None = None) -> Explorer:
    """Turn the direction of projection, and watch the distance between the projected measures.

    Parameters
    ----------
    a, b : Measure
        In the plane; two crossed bars by default. A measure of over 1,000 points is first moved
        to a coarse grid.
    """
    if a is None and b is None:
        bar = np.random.default_rng(0).normal(size=(100, 2)) * [1, 0.2] @ [[1, 1], [-1, 1]]
        a, b = Measure(bar - bar.mean(axis=0)), Measure((bar - bar.mean(axis=0)) * [-1, 1])
    pair = checked_pair(a, b)
    if pair[0].dim != 2:
        raise ValueError("slicing needs 2-D measures: a line has only one direction")
    image = all(map(is_image, pair))
    a, b = (coarse(Measure(upright(m.points, image), m.weights)) for m in pair)
    middle = (a.mean + b.mean) / 2
    reach = 1.05 * max(np.linalg.norm(m.points - middle, axis=1).max() for m in (a, b)) or 1.0
    angles = np.arange(0, 180 + _STEP, _STEP)

    def gap(angle: float) -> float:
        return distance(a, b, method="sliced", directions=[_direction(angle)])

    gaps = np.array([gap(angle) for angle in angles])
    sliced, exact = np.sqrt(np.mean(gaps[:-1] ** 2)), distance(a, b)

    with new_figure(8.6, 3) as figure:
        plane, quantiles, profile = figure.subplots(1, 3)
        curves = []
        for measure, role, marker, line in ((a, "prediction", "o", "-"), (b, "target", "s", "--")):
            ink = min(1200, 40 * len(measure))
            cloud(plane, measure, image=False, ink=ink, color=COLOURS[role], marker=marker)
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
