"""Transport between two histograms: the plan, its cost as an area, concave costs, and entropy."""

import warnings
from functools import cache
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike

from wtools import plots, transport
from wtools._drawing import COLOURS, cell_label, set_flows
from wtools.explore._explorer import Explorer, ListedSlider, Numbers, choice, new_figure, slider
from wtools.explore._histograms import cost_menu, one_histogram, one_pair, paired_bars, set_heights
from wtools.transport import CostLike, Linear, Power, as_cost, solve_lp

_MAX_SLIDERS = 10  # For each histogram.
_MAX_ITER = 2000


def transport_plan(
    s: ArrayLike = (0.7, 0.2, 0.1), t: ArrayLike = (0.1, 0.2, 0.7), cost: CostLike | None = None
) -> Explorer:
    """Edit both histograms, pick the cost, and see an optimal plan as a matrix and as flows.

    The sliders are weights, and each histogram is divided by its sum. Beyond ten grades, a slider
    sets the weight of a band of neighbouring grades. `s` is the prediction to start from, and `t`
    the target. `cost` is a `Cost`, a function of the distance or a matrix, and joins the menu; by
    default it is linear.
    """
    given = dict(zip(("prediction", "target"), one_pair(s, t), strict=True))
    n = len(given["target"])
    costs, first = cost_menu(cost)
    bands = np.array_split(np.arange(n), min(n, _MAX_SLIDERS))
    with new_figure([2, 3], height=3.3) as (figure, left, right):
        table, flows = _MovingPlan(left, n), plots.flows(right, np.eye(n) / n)
        left.set_title("An optimal plan, as a matrix")
        right.set_title("The same plan, as moving mass")

    def update(cost: str, **weights: float) -> Numbers:
        edited, notes = [], {}
        for role, histogram in given.items():
            masses = np.concatenate(
                [weights[f"{role}_{k}"] * _shares(histogram[band]) for k, band in enumerate(bands)]
            )
            if not masses.any():
                notes[f"the {role} has no mass"] = "showing equal masses"
            edited.append(_shares(masses))
        s, t = edited
        plan = transport.transport_plan(s, t, costs[cost])
        table.show(plan)
        set_flows(flows, plan)
        return {
            "cost of this plan": (plan * costs[cost].matrix(n)).sum(),
            "linear program": float(solve_lp(s, t, costs[cost]).value),
            "mass that moves": _moved_mass(plan),
        } | notes

    controls = {}
    for k, band in enumerate(bands):
        grades = f"grade {band[0]}" if len(band) == 1 else f"grades {band[0]} to {band[-1]}"
        for role, histogram in given.items():
            controls[f"{role}_{k}"] = slider(f"{role}, {grades}", histogram[band].sum(), 0, 1, 0.01)
    controls["cost"] = choice("ground cost", list(costs), index=first)
    alt = "An optimal plan, as a matrix between its two marginals and as flows of mass."
    return Explorer(figure, controls, update, [*table.artists, flows], alt=alt)


def _shares(masses: np.ndarray) -> np.ndarray:
    """Each entry's share of the total, and equal shares of nothing."""
    return masses / masses.sum() if masses.any() else np.full(len(masses), 1 / len(masses))


def _moved_mass(plan: np.ndarray) -> float:
    return round(1 - plan.trace(), 12) + 0.0  # Adding 0 turns -0 into 0.


def cumulative_area(t: ArrayLike = (0.0, 0.1, 0.2, 0.5, 0.2)) -> Explorer:
    """Slide a bump along the scale, and watch the area between its CDF and the CDF of `t`."""
    target = one_histogram(t, "t")
    grades = np.arange(len(target))
    with new_figure([1, 1]) as (figure, left, right):
        bars, _ = paired_bars(left, target, "Two histograms")
        plots.cumulative_gap(right, target, target)
        right.set_title("The area between their CDFs")
        gap, s_cdf, t_cdf = right.patches

    def update(centre: float, width: float) -> Numbers:
        exponent = -0.5 * ((grades - centre) / width) ** 2
        s = np.exp(exponent - np.logaddexp.reduce(exponent))
        set_heights(bars, s)
        for patch in gap, s_cdf:
            patch.set_data(s.cumsum())
        return {
            "shaded area": np.abs(np.cumsum(s - target)).sum(),
            "linear program": float(solve_lp(s, target, Linear()).value),
            "gap between the means": abs(grades @ (s - target)),
        }

    controls = {
        "centre": slider("centre of the prediction", 1.0, 0, len(target) - 1, 0.05),
        "width": slider("width of the prediction", 0.8, 0.2, len(target), 0.05),
    }
    alt = "A prediction beside a target, and the shaded area between their CDFs."
    return Explorer(figure, controls, update, [*bars, gap, s_cdf, t_cdf], alt=alt)


def power_cost(
    s: ArrayLike = (0.4, 0.3, 0.2, 0.1, 0.0), t: ArrayLike = (0.0, 0.4, 0.3, 0.2, 0.1)
) -> Explorer:
    """Move the exponent p of the cost ``d ** p``, and see when the monotone plan is optimal.

    The plan moves the histogram `s` onto `t`.
    """
    s, t = one_pair(s, t)
    monotone = transport.transport_plan(s, t, Linear())
    powers = [k / 20 for k in range(1, 41)]

    @cache
    def solve(power: float) -> tuple[np.ndarray, list[float]]:
        """An optimal plan, and the costs of the monotone plan and of that one."""
        cost = Power(power)
        optimal, matrix = transport.transport_plan(s, t, cost), cost.matrix(len(s))
        return optimal, [(plan * matrix).sum() for plan in (monotone, optimal)]

    with new_figure([3, 2]) as (figure, left, right):
        flows = plots.flows(left, monotone)
        left.set_title("An optimal plan")
        in_order, cheapest = np.transpose([solve(power)[1] for power in powers])
        right.plot(powers, cheapest, color=COLOURS["plan"], label="cheapest plan")
        right.plot(powers, in_order, "--", color=COLOURS["contrast"], label="monotone plan")
        right.axvline(1, color=COLOURS["neutral"], lw=0.8)
        right.set(xlabel="exponent $p$", ylabel="cost", title="concave  |  convex ")
        right.set(xlim=(-0.05, 2.05), ylim=(0, 1.15 * in_order.max() or 1))
        right.legend(loc="lower right", frameon=True, framealpha=1, edgecolor="none")
        (dots,) = right.plot([], [], "ko")

    def update(power: float) -> Numbers:
        plan, costs = solve(power)
        set_flows(flows, plan)
        dots.set_data([power, power], costs)
        return {
            "monotone plan": costs[0],
            "cheapest plan": costs[1],
            "mass that moves": _moved_mass(plan),
        }

    controls = {"power": ListedSlider("exponent p of the cost", powers, 29)}
    alt = "An optimal plan, and its cost beside that of the monotone plan for each exponent."
    return Explorer(figure, controls, update, [flows, dots], alt=alt)


def sinkhorn(
    s: ArrayLike = (0.7, 0.2, 0.1), t: ArrayLike = (0.1, 0.2, 0.7), cost: CostLike | None = None
) -> Explorer:
    """Move the regularisation, and see the plan's blur, its cost and the iterations that it took.

    A plan gets up to 2,000 iterations. The regularisation runs from a thousandth of the cost's
    range to ten times that range. The arguments take the forms that they do in `transport_plan`.
    The default cost is squared.
    """
    s, t = one_pair(s, t)
    matrix = (Power(2) if cost is None else as_cost(cost)).matrix(len(s))
    regs = [float(f"{reg:.2g}") for reg in (np.ptp(matrix) or 1) * np.geomspace(1e-3, 10, 25)]

    @cache
    def solve(reg: float) -> Any:
        # The numbers under the picture say whether it converged.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return transport.sinkhorn(s, t, matrix, reg, max_iter=_MAX_ITER, tol=1e-7)

    exact = float(solve_lp(s, t, matrix).value)
    with new_figure([1, 1, 1], width=8.6) as (figure, left, middle, right):
        table = _MovingPlan(left, len(s))
        left.set_title("The entropic plan")
        middle.plot(regs, [solve(reg).value for reg in regs], color=COLOURS["plan"])
        middle.axhline(exact, color=COLOURS["neutral"], ls="--", lw=1, label="exact cost")
        middle.legend(loc="upper left")
        middle.set(xscale="log", xlabel="regularisation ε", title="Its cost")
        right.plot(regs, [solve(reg).n_iter for reg in regs], color=COLOURS["plan"])
        right.set(xscale="log", yscale="log", xlabel="regularisation ε", title="Iterations")
        right.set_ylim(0.8, 1.3 * _MAX_ITER)
        dots = [ax.plot(regs[0], y, "ko")[0] for ax, y in ((middle, exact), (right, 1))]

    def update(reg: float) -> Numbers:
        one = solve(reg)
        table.show(one.plan)
        for dot, height in zip(dots, (one.value, one.n_iter), strict=True):
            dot.set_data([reg], [height])
        return {
            "cost of this plan": float(one.value),
            "exact cost": exact,
            "bias": round(float(one.value) - exact, 4) + 0.0,
            "iterations": one.n_iter,
            "converged": "yes" if one.converged else f"no, off by {one.marginal_error:.1g}",
        }

    controls = {"reg": ListedSlider("regularisation ε", regs, 14)}
    alt = "An entropic plan, beside curves of its cost and iterations against the regularisation."
    return Explorer(figure, controls, update, [*table.artists, *dots], alt=alt)


class _MovingPlan:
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
