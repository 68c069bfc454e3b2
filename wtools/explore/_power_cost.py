"""Where the monotone coupling stops being optimal."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from wtools import plots
from wtools.explore._controls import ListedSlider
from wtools.explore._explorer import Explorer, Numbers, new_figure
from wtools.explore._scale import one_pair
from wtools.plots import COLOURS
from wtools.plots._histograms import set_flows
from wtools.transport import Linear, Power, transport_plan


def power_cost(
    s: ArrayLike = (0.4, 0.3, 0.2, 0.1, 0.0), t: ArrayLike = (0.0, 0.4, 0.3, 0.2, 0.1)
) -> Explorer:
    """Move the exponent p of the cost ``d ** p``, and see when the monotone plan is optimal.

    Parameters
    ----------
    s, t : arrays of shape (N,)
        The prediction and the target.
    """
    s, t = one_pair(s, t)
    monotone = transport_plan(s, t, Linear())
    powers = [k / 20 for k in range(1, 41)]

    @cache
    def solve(power: float) -> tuple[np.ndarray, list[float]]:
        """An optimal plan, and the costs of the monotone plan and of that one."""
        optimal, matrix = transport_plan(s, t, Power(power)), Power(power).matrix(len(s))
        return optimal, [(plan * matrix).sum() for plan in (monotone, optimal)]

    with new_figure() as figure:
        left, right = figure.subplots(1, 2, width_ratios=[3, 2])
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
            "mass that moves": round(1 - plan.trace(), 12) + 0.0,
        }

    controls = {"power": ListedSlider("exponent p of the cost", powers, 29)}
    alt = "An optimal plan, and its cost beside that of the monotone plan for each exponent."
    return Explorer(figure, controls, update, [flows, dots], alt=alt)
