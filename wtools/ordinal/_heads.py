"""Heads, which turn features into outputs, and the losses of the baselines that go with them.

What follows each linear layer broadcasts over leading axes, so that many heads train as one.
A loss's target is a grade, or a histogram of raters' votes, whose loss is the mean over the raters.
"""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from wtools.ordinal._loss_base import HistogramLoss, target_table
from wtools.ordinal._smoothing import Smoothing

Loss = Callable[[Tensor, Tensor], Tensor]
# Each row's loss and weight. A batch's loss is the sum of losses over the sum of weights.
RowLoss = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]


class Head(nn.Module):
    r"""The last layer of a network. This one is the softmax head: one logit for each grade.

    .. math:: z = A h + b, \qquad s_k = \frac{e^{z_k}}{\sum_j e^{z_j}}

    Calling it on features :math:`h` gives the outputs :math:`z` that the loss takes, and `predict`
    gives :math:`s`. Subclass it for another head, and give the class to `Method`.

    Parameters
    ----------
    n_features, n_grades : int
        The width of the backbone's features, and the length of the scale.

    References
    ----------
    The manual's page :doc:`/docs/grading`.

    Examples
    --------
    >>> import wtools as wt
    >>> import torch
    >>> head = wt.Head(n_features=8, n_grades=3)
    >>> logits = head(torch.zeros(2, 8))
    >>> logits.shape
    torch.Size([2, 3])
    >>> [round(total, 3) for total in head.predict(logits).sum(dim=1).tolist()]
    [1.0, 1.0]
    """

    def __init__(self, n_features: int, n_grades: int) -> None:
        super().__init__()
        self.n_grades = n_grades
        self.linear = nn.Linear(n_features, self.n_outputs())

    def n_outputs(self) -> int:
        """The width of the linear layer."""
        return self.n_grades

    def forward(self, features: Tensor) -> Tensor:
        """The outputs for a batch of features."""
        return self.linear(features)

    def predict(self, outputs: Tensor) -> Tensor:
        """Probabilities of shape (n, n_grades), or else one score an image in units of grades."""
        return outputs.softmax(dim=1)


class RegressionHead(Head):
    """One number, which starts at the middle of the scale."""

    def n_outputs(self) -> int:
        return 1

    def forward(self, features: Tensor) -> Tensor:
        return self.linear(features)[..., 0] + (self.n_grades - 1) / 2

    def predict(self, outputs: Tensor) -> Tensor:
        return outputs


class PoissonHead(Head):
    """A Poisson log-pmf, divided by a learned temperature, as logits (Beckham and Pal, 2017)."""

    def __init__(self, n_features: int, n_grades: int) -> None:
        super().__init__(n_features, n_grades)
        self.log_temperature = nn.Parameter(torch.zeros(()))

    def n_outputs(self) -> int:
        return 1

    def forward(self, features: Tensor) -> Tensor:
        rate = functional.softplus(self.linear(features) + (self.n_grades - 1) / 2) + 1e-6
        grades = torch.arange(self.n_grades, device=rate.device, dtype=rate.dtype)
        log_pmf = grades * rate.log() - rate - torch.lgamma(grades + 1)
        return log_pmf / self.log_temperature.exp()


class MultiTaskHead(Head):
    """Independent logits for ``y > k``."""

    def n_outputs(self) -> int:
        return self.n_grades - 1

    def predict(self, outputs: Tensor) -> Tensor:
        # Independent answers can rise with k, which would make a probability negative.
        # Sorting repairs them, and leaves consistent answers as they are.
        return _differences(outputs.sigmoid().sort(dim=1, descending=True).values)


class CornHead(MultiTaskHead):
    """Logits for ``y > k`` given ``y >= k``: CORN (Shi et al., 2023)."""

    def predict(self, outputs: Tensor) -> Tensor:
        return _differences(outputs.sigmoid().cumprod(dim=1))


class StickBreakingHead(Head):
    """Each grade takes a share of what lower grades left. The outputs are log-probabilities."""

    def n_outputs(self) -> int:
        return self.n_grades - 1

    def forward(self, features: Tensor) -> Tensor:
        shares = self.linear(features)
        taken, left = functional.logsigmoid(shares), functional.logsigmoid(-shares).cumsum(dim=-1)
        return functional.pad(taken, (0, 1)) + functional.pad(left, (1, 0))


class CumulativeLinkHead(Head):
    """Proportional odds (McCullagh, 1980): ``P(y <= k) = sigmoid(cut_k - score)``.

    The outputs are log-probabilities. The cuts start where they give the grades equal shares.
    """

    def __init__(self, n_features: int, n_grades: int) -> None:
        super().__init__(n_features, n_grades)
        self.log_gaps = nn.Parameter((torch.arange(1, n_grades) / n_grades).logit().diff().log())

    def n_outputs(self) -> int:
        return 1

    def forward(self, features: Tensor) -> Tensor:
        return self._log_probabilities(self.linear(features))

    def _log_probabilities(self, score: Tensor) -> Tensor:
        gaps = self.log_gaps.exp()
        cuts = functional.pad(gaps.cumsum(dim=-1), (1, 0)) - gaps.sum(dim=-1, keepdim=True) / 2
        margins = cuts - score
        # sigmoid(b) - sigmoid(a) = sigmoid(b) sigmoid(-a) (1 - exp(a - b)) avoids cancellation.
        at_most = functional.logsigmoid(margins)
        return (
            functional.pad(at_most, (0, 1))
            + functional.pad(at_most - margins, (1, 0))
            + functional.pad((-torch.expm1(-gaps)).log(), (1, 1))
        )


class RelaxedLinkHead(CumulativeLinkHead):
    """The cumulative link's log-probabilities, plus a free logit for each grade.

    The free logits are damped, so weight decay prefers the link until the labels contradict it.
    Partial proportional odds (Peterson and Harrell, 1990) relax the link to the same end.
    """

    DAMPING = 0.4

    def n_outputs(self) -> int:
        return 1 + self.n_grades

    def forward(self, features: Tensor) -> Tensor:
        units = self.linear(features)
        return self._log_probabilities(units[..., :1]) + self.DAMPING * units[..., 1:]


HEADS: dict[str, type[Head]] = {
    "softmax": Head,
    "regression": RegressionHead,
    "poisson": PoissonHead,
    "multi-task": MultiTaskHead,
    "stick-breaking": StickBreakingHead,
    "corn": CornHead,
    "cumulative-link": CumulativeLinkHead,
    "relaxed-link": RelaxedLinkHead,
}


def _differences(above: Tensor) -> Tensor:
    """The probabilities of the grades, from those of ``y > k``."""
    return functional.pad(above, (1, 0), value=1.0) - functional.pad(above, (0, 1))


def _above(targets: Tensor, outputs: Tensor) -> Tensor:
    """The share of the target above each cut."""
    if targets.is_floating_point():
        return targets.flip(1).cumsum(1).flip(1)[:, 1:]
    cuts = torch.arange(outputs.shape[1], device=outputs.device)
    return (targets.reshape(-1, 1) > cuts).to(outputs.dtype)


def _mean(losses: Tensor, counts: Tensor) -> Tensor:
    return losses.sum() / counts.sum()


def squared_error(outputs: Tensor, grades: Tensor, reduce: Callable = _mean) -> Any:
    if grades.is_floating_point() and grades.numel() > len(grades):
        errors = outputs[:, None] - torch.arange(grades.shape[1], device=outputs.device)
        return reduce(*_once((grades * errors.square()).sum(1)))
    return reduce(*_once((outputs - grades.flatten()).square()))


def multi_task_loss(outputs: Tensor, grades: Tensor, reduce: Callable = _mean) -> Any:
    above = _above(grades, outputs)
    losses = functional.binary_cross_entropy_with_logits(outputs, above, reduction="none")
    return reduce(*_once(losses.mean(1)))


def corn_loss(outputs: Tensor, grades: Tensor, reduce: Callable = _mean) -> Any:
    """Binary cross-entropy of ``y > k``, over the cases with ``y >= k``."""
    above = _above(grades, outputs)
    reached = functional.pad(above[:, :-1], (1, 0), value=1.0)
    losses = above * -outputs + reached * functional.softplus(outputs)
    return reduce(losses.sum(1), reached.sum(1))


def _once(losses: Tensor) -> tuple[Tensor, Tensor]:
    return losses, torch.ones_like(losses)


class SmoothedCrossEntropy(nn.Module):
    """Cross-entropy against the smoothed target."""

    reduction = "mean"

    def __init__(self, smoothing: Smoothing) -> None:
        super().__init__()
        self.smoothing = smoothing

    def forward(self, logits: Tensor, grades: Tensor) -> Tensor:
        table = target_table(self.smoothing, logits)
        targets = grades @ table if grades.is_floating_point() else table[grades.flatten()]
        return functional.cross_entropy(logits, targets, reduction=self.reduction)

    def extra_repr(self) -> str:
        return repr(self.smoothing)


def by_row(loss: Loss) -> RowLoss | None:
    """`loss` row by row, or None unless it is known to be stateless and separable over rows."""
    for known in squared_error, multi_task_loss, corn_loss:
        if loss is known:
            return partial(known, reduce=lambda losses, counts: (losses, counts))
    if not isinstance(loss, nn.Module):
        return None
    is_ours = isinstance(loss, HistogramLoss | SmoothedCrossEntropy)
    is_known = type(loss) is nn.CrossEntropyLoss or (is_ours and "wtools." in type(loss).__module__)
    if not is_known or loss.state_dict() or loss.reduction != "mean":
        return None
    if getattr(loss, "ignore_index", -1) >= 0:
        return None
    unreduced: Any = copy.deepcopy(loss)
    unreduced.reduction = "none"
    return lambda outputs, targets: _once(unreduced(outputs, targets))
