"""Where the monotone coupling stops being optimal."""

import numpy as np
from numpy.typing import ArrayLike

from wtools.teaching import plots
from wtools.teaching.explore._controls import choice
from wtools.teaching.explore._explorer import Explorer, Numbers, new_figure
from wtools.teaching.explore._scale import one_pair
from wtools.teaching.plots._histograms import set_flows
from wtools.teaching.plots._style import COLOURS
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
    plans = {p: transport_plan(s, t, Power(p)) for p in powers}
    costs = {
        p: [(plan * Power(p).matrix(len(s))).sum() for plan in (monotone, plans[p])] for p in powers
    }
    with new_figure() as figure:
        left, right = figure.subplots(1, 2, width_ratios=[3, 2])
        flows = plots.flows(left, monotone)
        left.set_title("An optimal plan")
        in_order, cheapest = np.transpose(list(costs.values()))
        right.plot(powers, cheapest, color=COLOURS["plan"], label="cheapest plan")
        right.plot(powers, in_order, "--", color=COLOURS["contrast"], label="monotone plan")
        right.axvline(1, color=COLOURS["neutral"], lw=0.8)
        right.set(xlabel="exponent $p$", ylabel="cost", title="concave  |  convex ")
        right.set(xlim=(-0.05, 2.05), ylim=(0, 1.15 * in_order.max() or 1))
        right.legend(loc="lower right", frameon=True, framealpha=1, edgecolor="none")
        (dots,) = right.plot([], [], "ko")

    def update(power: float) -> Numbers:
        set_flows(flows, plans[power])
        dots.set_data([power, power], costs[power])
        return {
            "monotone plan": costs[power][0],
            "cheapest plan": costs[power][1],
            "mass that moves": round(1 - plans[power].trace(), 12) + 0.0,
        }

    controls = {"power": choice("exponent p of the cost", powers, index=29, slide=True)}
    alt = "An optimal plan, and its cost beside that of the monotone plan for each exponent."
    return Explorer(figure, controls, update, [flows, dots], alt=alt)
