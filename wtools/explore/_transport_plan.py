"""An optimal transport plan between two histograms that the learner edits."""

import numpy as np
from numpy.typing import ArrayLike

from wtools import plots, transport
from wtools.explore._controls import choice, slider
from wtools.explore._explorer import Explorer, Numbers, new_figure
from wtools.explore._scale import MovingPlan, cost_menu, one_pair
from wtools.plots._histograms import set_flows
from wtools.transport import CostLike, solve_lp

_MAX_SLIDERS = 10  # For each histogram.


def transport_plan(
    s: ArrayLike = (0.7, 0.2, 0.1), t: ArrayLike = (0.1, 0.2, 0.7), cost: CostLike | None = None
) -> Explorer:
    """Edit both histograms, pick the cost, and see an optimal plan as a matrix and as flows.

    The sliders are weights, and each histogram is divided by its sum. Beyond ten grades, a
    slider sets the weight of a band of neighbouring grades.

    Parameters
    ----------
    s, t : arrays of shape (N,)
        The prediction and the target to start from.
    cost : Cost, function of the distance, or matrix; linear if left out
        The cost to start from. One of your own joins the menu.
    """
    given = dict(zip(("prediction", "target"), one_pair(s, t), strict=True))
    n = len(given["target"])
    costs, first = cost_menu(cost)
    bands = np.array_split(np.arange(n), min(n, _MAX_SLIDERS))
    with new_figure(height=3.3) as figure:
        left, right = figure.subplots(1, 2, width_ratios=[2, 3])
        table, flows = MovingPlan(left, n), plots.flows(right, np.eye(n) / n)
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
            "mass that moves": round(1 - plan.trace(), 12) + 0.0,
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
