"""A loss and its gradient, over every prediction for three grades."""

from collections.abc import Callable

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.tri import Triangulation
from numpy.typing import ArrayLike
from scipy.special import softmax

from wtools.explore._controls import choice, slider
from wtools.explore._explorer import Explorer, Numbers, new_figure
from wtools.explore._scale import cost_menu, one_pair, set_heights
from wtools.ordinal import CramerLoss, WassersteinLoss
from wtools.plots._style import COLOURS, MASS
from wtools.transport import CostLike

_CORNERS = np.array([[0, 0], [0.5, 0.75**0.5], [1, 0]])
_FLOOR = 1e-4  # In place of a mass of 0, whose logit is not finite.


def loss_surface(
    s: ArrayLike = (0.7, 0.2, 0.1), t: ArrayLike = (0.1, 0.2, 0.7), cost: CostLike | None = None
) -> Explorer:
    """Map a loss over the simplex of all predictions, and read its gradient at one of them.

    Arrows show which way a small step of gradient descent on the logits moves a prediction.

    Parameters
    ----------
    s, t : arrays of shape (3,)
        The prediction to start from, and the target. A softmax is never 0, so a zero in `s` is
        raised to 0.0001 at most, and the explorer says so.
    cost : Cost, function of the distance, or matrix; linear if left out
        The cost to start from. One of your own joins the menu.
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
    with new_figure(height=3.4) as figure:
        left, right = figure.subplots(1, 2, width_ratios=[2, 1])
        maps, steepest = {}, 1e-9
        for name in losses:
            values, gradients = evaluate(name, fine)
            steepest = max(steepest, np.abs(gradients).max())
            heights = (values - values.min()) / (np.ptp(values) or 1)
            bands = left.tricontourf(mesh, heights, np.linspace(0, 1, 11), cmap=MASS)
            maps[name] = bands, _descent(coarse, evaluate(name, coarse)[1])
        figure.colorbar(bands, shrink=0.8).set_ticks([0, 1], labels=["lowest", "highest"])
        arrows = left.quiver(*(coarse @ _CORNERS).T, 1, 1, pivot="mid", scale=26, width=0.004)
        (star,) = left.plot(*t @ _CORNERS, "*", c=COLOURS["target"], ms=16, mec="k", label="target")
        (dot,) = left.plot([], [], "o", c=COLOURS["prediction"], ms=9, mec="w", label="prediction")
        _label_triangle(left)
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


def _label_triangle(ax: Axes) -> None:
    ax.fill(*_CORNERS.T, fill=False, color=COLOURS["neutral"], lw=0.8)
    for grade, (x, y) in enumerate(_CORNERS):
        ax.text(x, y + (0.06 if y else -0.09), f"all on grade {grade}", ha="center", va="center")
    ax.set(xlim=(-0.17, 1.17), ylim=(-0.13, 0.98), aspect="equal")
    ax.set_title("The loss of every prediction")
    ax.legend(loc="upper left", bbox_to_anchor=(-0.05, 0.9))
    ax.set_axis_off()
