"""What a loss asks for: its surface over all predictions, and the reward that makes it proper."""

import itertools
from collections.abc import Callable

import numpy as np
import torch
from matplotlib.tri import Triangulation
from numpy.typing import ArrayLike
from scipy.special import softmax

from wtools._drawing import COLOURS, MASS
from wtools.explore._explorer import Explorer, ListedSlider, Numbers, choice, new_figure, slider
from wtools.explore._histograms import cost_menu, one_histogram, one_pair, paired_bars, set_heights
from wtools.ordinal import CramerLoss, EnergyLoss, WassersteinLoss
from wtools.transport import CostLike, Power

_CORNERS = np.array([[0, 0], [0.5, 0.75**0.5], [1, 0]])
_FLOOR = 1e-4  # In place of a mass of 0, whose logit is not finite.
_MAX_GRADES = 8  # Of the energy score, whose search tries every subset of them.


def loss_surface(
    s: ArrayLike = (0.7, 0.2, 0.1), t: ArrayLike = (0.1, 0.2, 0.7), cost: CostLike | None = None
) -> Explorer:
    """Map a loss over the simplex of all predictions, and read its gradient at one of them.

    Arrows show which way a small step of gradient descent on the logits moves a prediction. The
    arguments are those of `transport_plan`, over three grades. A softmax is never 0, so a zero in
    `s` is raised to 0.0001 at most, and the explorer says so.
    """
    s, t = one_pair(s, t)
    if len(t) != 3:
        raise ValueError(f"the triangle holds three grades, got {len(t)}; merge neighbouring ones")
    costs, first = cost_menu(cost, ["linear", "squared", "step"])
    losses: dict[str, Callable[..., torch.Tensor]] = {
        **{name: WassersteinLoss(f, reduction="none") for name, f in costs.items()},
        "Cramér": CramerLoss(reduction="none"),
        "cross-entropy": torch.nn.CrossEntropyLoss(reduction="none"),
    }

    @torch.enable_grad()
    def evaluate(loss: str, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits = torch.tensor(np.log(predictions), requires_grad=True)
        values = losses[loss](logits, torch.tensor(t).expand_as(logits))
        return values.detach().numpy(), torch.autograd.grad(values.sum(), logits)[0].numpy()

    # Arrows avoid round numbers, where the loss has kinks and is not differentiable.
    fine, coarse = _lattice(50, 0.15), _lattice(7, np.array([0.53, 0.61, 0.57]))
    mesh = Triangulation(*(fine @ _CORNERS).T)
    with new_figure([2, 1], height=3.4) as (figure, left, right):
        maps, steepest = {}, 1e-9
        for name in losses:
            values, gradients = evaluate(name, fine)
            steepest = max(steepest, np.abs(gradients).max())
            heights = (values - values.min()) / (np.ptp(values) or 1)
            bands = left.tricontourf(mesh, heights, np.linspace(0, 1, 11), cmap=MASS)
            maps[name] = bands, _descent(coarse, evaluate(name, coarse)[1])
        key = figure.colorbar(maps["cross-entropy"][0], shrink=0.8)  # All have the same levels.
        key.set_ticks([0, 1], labels=["lowest", "highest"])
        arrows = left.quiver(*(coarse @ _CORNERS).T, 1, 1, pivot="mid", scale=26, width=0.004)
        (star,) = left.plot(*t @ _CORNERS, "*", c=COLOURS["target"], ms=16, mec="k", label="target")
        (dot,) = left.plot([], [], "o", c=COLOURS["prediction"], ms=9, mec="w", label="prediction")
        left.fill(*_CORNERS.T, fill=False, color=COLOURS["neutral"], lw=0.8)
        for k, (x, y) in enumerate(_CORNERS):
            left.text(x, y + (0.06 if y else -0.09), f"all on grade {k}", ha="center", va="center")
        left.set(xlim=(-0.17, 1.17), ylim=(-0.13, 0.98), aspect="equal")
        left.set_title("The loss of every prediction")
        left.legend(loc="upper left", bbox_to_anchor=(-0.05, 0.9))
        left.set_axis_off()
        bars = right.bar(range(3), 0, color=COLOURS["prediction"])
        right.axhline(0, color="k", lw=0.8)
        right.set(xticks=range(3), xlabel="grade", ylim=(-1.1 * steepest, 1.1 * steepest))
        right.set_title("Gradient in the logits")

    floor = min(_FLOOR, s[s > 0].min())
    z = np.log(s.clip(floor))
    z -= (z.max() + z.min()) / 2

    def update(loss: str, **logits: float) -> Numbers:
        prediction = softmax(list(logits.values()))
        (value,), (gradient,) = evaluate(loss, prediction[None])
        for name, (bands, _) in maps.items():
            bands.set_visible(name == loss)
        arrows.set_UVC(*maps[loss][1].T)
        dot.set_data(*(prediction @ _CORNERS)[:, None])
        set_heights(bars, gradient)
        shown = {"prediction": ", ".join(f"{mass:.3f}" for mass in prediction), "loss": value}
        shown |= {f"gradient in logit {k}": gradient[k] for k in range(3)}
        if not s.all() and list(logits.values()) == z.tolist():
            shown["a softmax is never 0, so zeros are raised to"] = floor
        return shown

    controls = {f"logit_{k}": slider(f"logit of grade {k}", z[k], -5, 5, 0.05) for k in range(3)}
    controls["loss"] = choice("loss", list(losses), index=first)
    moving = [*(bands for bands, _ in maps.values()), arrows, star, dot, *bars]
    alt = "A loss over the simplex of predictions, with directions of descent, and one gradient."
    return Explorer(figure, controls, update, moving, alt=alt)


def _lattice(steps: int, margin: float | np.ndarray) -> np.ndarray:
    """Evenly spaced predictions, `margin` steps clear of the triangle's sides."""
    points = np.array([(i, j - i, steps - j) for j in range(steps + 1) for i in range(j + 1)])
    return (points + margin) / (points + margin).sum(1, keepdims=True)


def _descent(s: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """The direction on the page in which each prediction moves under gradient descent."""
    motion = -s * (gradients - (s * gradients).sum(1, keepdims=True)) @ _CORNERS
    return motion / np.linalg.norm(motion, axis=1, keepdims=True).clip(1e-12)


def energy_score(q: ArrayLike = (0.4, 0.05, 0.35, 0.15, 0.05)) -> Explorer:
    """Reward a prediction's spread, and see when the loss becomes a proper scoring rule.

    The loss is ``s @ C @ q - reward * s @ C @ s / 2`` for the cost ``d ** p``. A reward of 0 is
    `WassersteinLoss`, and 1 is `EnergyLoss`. `q` is the distribution of the label, over 2 to 8
    grades.
    """
    q = one_histogram(q, "q")
    if len(q) > _MAX_GRADES:
        raise ValueError(f"q must have at most {_MAX_GRADES} grades, got {len(q)}")
    powers, rewards = [k / 10 for k in range(1, 26)], [k / 20 for k in range(31)]

    def eigenvalue(power: float) -> float:
        return EnergyLoss(Power(power)).eigenvalue(len(q))

    with new_figure([3, 2]) as (figure, left, right):
        names = "best $s$", "labels $q$"
        bars, _ = paired_bars(left, q, "A minimiser of the expected loss", labels=names)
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
