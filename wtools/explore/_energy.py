"""From the expected cost of a prediction to the energy score."""

import itertools

import numpy as np
from numpy.typing import ArrayLike

from wtools import plots
from wtools.explore._controls import ListedSlider
from wtools.explore._explorer import Explorer, Numbers, new_figure
from wtools.explore._scale import one_pair, set_heights
from wtools.ordinal import EnergyLoss
from wtools.plots import COLOURS
from wtools.transport import Power

MAX_GRADES = 8  # The search tries every subset of them.


def energy_score(q: ArrayLike = (0.4, 0.05, 0.35, 0.15, 0.05)) -> Explorer:
    """Reward a prediction's spread, and see when the loss becomes a proper scoring rule.

    The loss is ``s @ C @ q - reward * s @ C @ s / 2`` for the cost ``d ** p``. A reward of 0 is
    `WassersteinLoss`, and 1 is `EnergyLoss`.

    Parameters
    ----------
    q : array of shape (N,)
        The distribution of the label, over 2 to 8 grades.
    """
    q = one_pair(q, q)[0]
    if len(q) > MAX_GRADES:
        raise ValueError(f"q must have at most {MAX_GRADES} grades, got {len(q)}")
    powers, rewards = [k / 10 for k in range(1, 26)], [k / 20 for k in range(31)]

    def eigenvalue(power: float) -> float:
        return EnergyLoss(Power(power)).eigenvalue(len(q))

    with new_figure() as figure:
        left, right = figure.subplots(1, 2, width_ratios=[3, 2])
        bars, _ = plots.histograms(left, q, q, labels=("best $s$", "labels $q$"))
        left.set(ylim=(0, 1.2), yticks=[0, 0.5, 1], title="A minimiser of the expected loss")
        left.legend(ncols=2, loc="upper center")
        right.plot(powers, list(map(eigenvalue, powers)), color=COLOURS["plan"])
        right.axhline(0, color=COLOURS["neutral"], lw=0.8)
        right.set(xlabel="exponent $p$", ylabel="largest eigenvalue", title="Proper unless above 0")
        (dot,) = right.plot([], [], "ko")

    def update(reward: float, power: float) -> Numbers:
        matrix = Power(power).matrix(len(q))
        best, least = _minimum(matrix @ q, reward * matrix)
        set_heights(bars, best)
        largest = eigenvalue(power)
        dot.set_data([power], [largest])
        return {
            "its mean loss": least,
            "mean loss of q itself": (1 - reward / 2) * q @ matrix @ q,
            "largest eigenvalue": largest,
        }

    controls = {
        "reward": ListedSlider("reward for spread", rewards, 0),
        "power": ListedSlider("exponent p of the cost", powers, 9),
    }
    alt = "The best prediction beside the label distribution, and each exponent's top eigenvalue."
    return Explorer(figure, controls, update, [*bars, dot], alt=alt)


def _minimum(costs: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, float]:
    """Minimise ``s @ costs - s @ spread @ s / 2`` over the simplex.

    The function need not be convex, so the stationary point of every face is tried.
    """
    n, best, least = len(costs), costs, np.inf
    for size in range(1, n + 1):
        for support in map(list, itertools.combinations(range(n), size)):
            system = np.ones((size + 1, size + 1))
            system[:-1, :-1], system[-1, -1] = spread[support][:, support], 0
            masses = np.linalg.lstsq(system, np.append(costs[support], 1), rcond=None)[0][:-1]
            if masses.min() > 0:
                s = np.bincount(support, masses / masses.sum(), n)
                if (loss := s @ costs - s @ spread @ s / 2) < least - 1e-12:
                    best, least = s, loss
    return best, least
