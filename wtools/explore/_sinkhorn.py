"""Entropic regularisation: its bias, and the iterations that it saves."""

import warnings
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wtools import transport
from wtools.explore._controls import ListedSlider
from wtools.explore._explorer import Explorer, Numbers, new_figure
from wtools.explore._scale import MovingPlan, one_pair
from wtools.plots import COLOURS
from wtools.transport import CostLike, Power, as_cost

_MAX_ITER = 2000


def sinkhorn(
    s: ArrayLike = (0.7, 0.2, 0.1), t: ArrayLike = (0.1, 0.2, 0.7), cost: CostLike | None = None
) -> Explorer:
    """Move the regularisation, and see the plan's blur, its cost and the iterations that it took.

    A plan gets up to 2,000 iterations. The regularisation runs from a thousandth of the cost's
    range to ten times that range.

    Parameters
    ----------
    s, t : arrays of shape (N,)
        The prediction and the target.
    cost : Cost, function of the distance, or matrix; squared if left out
    """
    s, t = one_pair(s, t)
    matrix = (Power(2) if cost is None else as_cost(cost)).matrix(len(s))
    regs = [float(f"{reg:.2g}") for reg in (np.ptp(matrix) or 1) * np.geomspace(1e-3, 10, 25)]

    @cache
    def solve(reg: float) -> Any:
        with warnings.catch_warnings():  # The numbers under the picture say so instead.
            warnings.simplefilter("ignore", RuntimeWarning)
            return transport.sinkhorn(s, t, matrix, reg, max_iter=_MAX_ITER, tol=1e-7)

    exact = float(transport.solve_lp(s, t, matrix).value)
    with new_figure(width=8.6) as figure:
        left, middle, right = figure.subplots(1, 3)
        table = MovingPlan(left, len(s))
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
