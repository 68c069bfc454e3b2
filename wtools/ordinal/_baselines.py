"""The losses of the baseline methods, and every stateless loss taken row by row.

A target is a grade, or a histogram of raters' votes, whose loss is the mean over those raters.
"""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from wtools.ordinal._loss_base import HistogramLoss
from wtools.ordinal._smoothing import Smoothing

Loss = Callable[[Tensor, Tensor], Tensor]
# Each row's loss and weight. A batch's loss is the sum of losses over the sum of weights.
RowLoss = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]


def _above(targets: Tensor, outputs: Tensor) -> Tensor:
    """The share of the target above each cut."""
    if targets.is_floating_point():
        return targets.flip(1).cumsum(1).flip(1)[:, 1:]
    cuts = torch.arange(outputs.shape[1], device=outputs.device)
    return (targets.reshape(-1, 1) > cuts).to(outputs.dtype)


def _squared_errors(outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    if targets.is_floating_point() and targets.numel() > len(targets):
        errors = outputs[:, None] - torch.arange(targets.shape[1], device=outputs.device)
        return _once((targets * errors.square()).sum(1))
    return _once((outputs - targets.flatten()).square())


def _multi_task_losses(outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    above = _above(targets, outputs)
    losses = functional.binary_cross_entropy_with_logits(outputs, above, reduction="none")
    return _once(losses.mean(1))


def _corn_losses(outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    above = _above(targets, outputs)
    reached = functional.pad(above[:, :-1], (1, 0), value=1.0)
    return (above * -outputs + reached * functional.softplus(outputs)).sum(1), reached.sum(1)


def _once(losses: Tensor) -> tuple[Tensor, Tensor]:
    return losses, torch.ones_like(losses)


def _mean(losses: Tensor, counts: Tensor) -> Tensor:
    return losses.sum() / counts.sum()


def squared_error(outputs: Tensor, grades: Tensor) -> Tensor:
    return _mean(*_squared_errors(outputs, grades))


def multi_task_loss(outputs: Tensor, grades: Tensor) -> Tensor:
    return _mean(*_multi_task_losses(outputs, grades))


def corn_loss(outputs: Tensor, grades: Tensor) -> Tensor:
    """Binary cross-entropy of ``y > k``, over the cases with ``y >= k``."""
    return _mean(*_corn_losses(outputs, grades))


class SmoothedCrossEntropy(nn.Module):
    """Cross-entropy against the smoothed target."""

    reduction = "mean"

    def __init__(self, smoothing: Smoothing) -> None:
        super().__init__()
        self.smoothing = smoothing
        self._table = torch.empty(0)

    def forward(self, logits: Tensor, grades: Tensor) -> Tensor:
        if len(self._table) != logits.shape[1]:
            self._table = torch.tensor(self.smoothing.table(logits.shape[1]))
        table = self._table = self._table.to(logits)
        targets = grades @ table if grades.is_floating_point() else table[grades.flatten()]
        return functional.cross_entropy(logits, targets, reduction=self.reduction)

    def extra_repr(self) -> str:
        return repr(self.smoothing)


_BY_ROW: list[tuple[Loss, RowLoss]] = [
    (squared_error, _squared_errors),
    (multi_task_loss, _multi_task_losses),
    (corn_loss, _corn_losses),
]


def by_row(loss: Loss) -> RowLoss | None:
    """`loss` row by row, or None unless it is known to be stateless and separable over rows."""
    if not isinstance(loss, nn.Module):
        return next((rows for whole, rows in _BY_ROW if loss is whole), None)
    is_ours = isinstance(loss, HistogramLoss | SmoothedCrossEntropy)
    is_known = type(loss) is nn.CrossEntropyLoss or (is_ours and "wtools." in type(loss).__module__)
    if not is_known or loss.state_dict() or loss.reduction != "mean":
        return None
    if getattr(loss, "ignore_index", -1) >= 0:
        return None
    unreduced: Any = copy.deepcopy(loss)
    unreduced.reduction = "none"
    return lambda outputs, targets: _once(unreduced(outputs, targets))
