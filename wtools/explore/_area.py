"""The linear cost as an area."""

import numpy as np
from numpy.typing import ArrayLike

from wtools import plots
from wtools.explore._controls import slider
from wtools.explore._explorer import Explorer, Numbers, new_figure
from wtools.explore._scale import set_heights
from wtools.transport import Linear, checked_histograms, solve_lp


def cumulative_area(t: ArrayLike = (0.0, 0.1, 0.2, 0.5, 0.2)) -> Explorer:
    """Slide a bump along the scale, and watch the area between its CDF and the CDF of `t`.

    Parameters
    ----------
    t : array of shape (N,)
        The target histogram.
    """
    target = checked_histograms(t, "t")
    if target.ndim != 1 or len(target) < 2:
        raise ValueError(f"t must be one histogram over two or more grades, got {target.shape}")
    grades = np.arange(len(target))
    with new_figure() as figure:
        left, right = figure.subplots(1, 2)
        bars, _ = plots.histograms(left, target, target)
        left.set(ylim=(0, 1.2), yticks=[0, 0.5, 1], title="Two histograms")
        left.legend(ncols=2, loc="upper center")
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
