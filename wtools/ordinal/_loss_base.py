"""What a loss needs to stand in for cross-entropy: shapes, checks, weights and reductions."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from wtools._messages import check_choice
from wtools.ordinal._on_device import (
    SOURCES,
    Build,
    as_table,
    checked_labels,
    checked_soft_targets,
    is_transformed,
    kept_result,
    kept_tensor,
)
from wtools.ordinal._smoothing import Smoothing
from wtools.transport import Cost, CostLike, Linear, as_cost, check_plan_size


class HistogramLoss(nn.Module):
    """A loss between ``softmax(logits)`` and a target; subclasses score rows of logits `z`."""

    weight: Tensor | None

    def __init__(
        self,
        *,
        smoothing: Smoothing | None = None,
        weight: ArrayLike | Tensor | None = None,
        reduction: str = "mean",
        ignore_index: int = -100,
    ) -> None:
        super().__init__()
        check_choice("reduction", reduction, "mean", "sum", "none")
        if not isinstance(smoothing, Smoothing | None):
            raise TypeError(f"smoothing must be a Smoothing(...) or None, got {smoothing!r}")
        self.smoothing, self.reduction, self.ignore_index = smoothing, reduction, ignore_index
        self.register_buffer("weight", None if weight is None else _checked_weight(weight))

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if isinstance(value, Cost | Smoothing):
            SOURCES[id(value)] = value

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for value in state.values():
            if isinstance(value, Cost | Smoothing):
                SOURCES[id(value)] = value

    def extra_repr(self) -> str:
        return f"smoothing={self.smoothing}, reduction={self.reduction!r}"

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        """The loss of the logits `input` against grades or soft targets."""
        if torch.compiler.is_compiling() and not self._has_closed_form(input, target):
            # With fullgraph=True, torch's error quotes the next line, so its comment is the cause.
            return torch.compiler.disable(self._loss)(input, target)  # No closed form, so no graph.
        return self._loss(input, target)

    def _has_closed_form(self, logits: Tensor, target: Tensor) -> bool:
        return True

    def _loss(self, logits: Tensor, target: Tensor) -> Tensor:
        item_shape = self._checked_shape(logits, target)
        # Half precision ends at 65,504 and has three digits, so the loss is float32 at least.
        z = as_rows(logits if logits.element_size() >= 4 else logits.float())
        loss = (
            self._soft_loss(z, target)
            if target.is_floating_point()
            else self._grade_loss(z, target)
        )
        return loss.reshape(item_shape) if self.reduction == "none" else loss

    def _grade_loss(self, z: Tensor, target: Tensor) -> Tensor:
        grades = target.flatten() if target.dtype == torch.long else target.flatten().long()
        grades, kept = checked_labels(grades, z.shape[1], self.ignore_index)
        if kept is None and self.weight is None and self.reduction == "mean":
            return self._mean_to_grades(z, grades)
        losses, counts = self._to_grades(z, grades), z.new_ones(len(z)) if kept is None else kept
        if self.weight is not None:
            weights = self.weight.to(z)[grades]
            losses, counts = losses * weights, counts * weights
        return self._reduce(losses if kept is None else losses.where(kept, 0), counts.sum())

    def _soft_loss(self, z: Tensor, target: Tensor) -> Tensor:
        t = checked_soft_targets(as_rows(target), z.dtype)
        weights = 1 if self.weight is None else (t * self.weight.to(z)).sum(1)
        if self.smoothing is not None:
            t = product(t, target_table(self.smoothing, z))
        return self._reduce(self._to_histograms(z, t) * weights, len(t))

    def _reduce(self, losses: Tensor, count: Tensor | int) -> Tensor:
        if self.reduction == "none":
            return losses
        return losses.sum() / count if self.reduction == "mean" else losses.sum()

    def _mean_to_grades(self, z: Tensor, grades: Tensor) -> Tensor:
        return self._to_grades(z, grades).mean()

    def _to_grades(self, z: Tensor, grades: Tensor) -> Tensor:
        return self._to_histograms(z, target_table(self.smoothing, z).index_select(0, grades))

    def _to_histograms(self, z: Tensor, t: Tensor) -> Tensor:
        raise NotImplementedError

    def _checked_shape(self, logits: Tensor, target: Tensor) -> torch.Size:
        """Return the shape of the unreduced loss."""
        if not logits.is_floating_point() or logits.ndim == 0:
            raise ValueError(
                f"logits must be floating, with an axis of grades; got {logits.dtype} "
                f"of shape {tuple(logits.shape)}"
            )
        axis = min(1, logits.ndim - 1)
        item_shape, n = logits.shape[:axis] + logits.shape[axis + 1 :], logits.shape[axis]
        as_column = (*logits.shape[:axis], 1, *logits.shape[axis + 1 :])
        allowed = [logits.shape] if target.is_floating_point() else [item_shape, as_column]
        if target.shape not in allowed:
            raise ValueError(
                f"target must be integer grades of shape {tuple(item_shape)} or floating "
                f"histograms of shape {tuple(logits.shape)}; got {target.dtype} of shape "
                f"{tuple(target.shape)}"
            )
        if self.weight is not None and len(self.weight) != n:
            raise ValueError(f"weight has {len(self.weight)} entries for {n} grades")
        return item_shape


class CostLoss(HistogramLoss):
    """A loss with a ground cost."""

    def __init__(
        self,
        cost: CostLike | None = None,
        *,
        smoothing: Smoothing | None = None,
        weight: ArrayLike | Tensor | None = None,
        reduction: str = "mean",
        ignore_index: int = -100,
    ) -> None:
        super().__init__(
            smoothing=smoothing, weight=weight, reduction=reduction, ignore_index=ignore_index
        )
        self.cost = Linear() if cost is None else as_cost(cost)
        self._check_cost()

    def extra_repr(self) -> str:
        return f"{self.cost!r}, {super().extra_repr()}"

    def _check_cost(self) -> None:
        """Refuse a cost that this loss cannot use."""


def constant(
    build: Build, source: Hashable, n: int, device: torch.device, dtype: torch.dtype
) -> Tensor:
    """``build(source, n)`` as a tensor, made and sent to the device once."""
    if torch.compiler.is_compiling():
        from wtools.ordinal._graph import table  # Late: it loads the compiler.

        return table(build, source, n, device, dtype)
    if is_transformed():  # A tensor made under torch.func must not outlive the call.
        return as_table(kept_result(build, source, n), device, dtype)
    return kept_tensor(build, source, n, device, dtype)


def fact(build: Build, source: Hashable, n: int) -> str:
    """``build(source, n)``, a string that compiled code may branch on."""
    if torch.compiler.is_compiling():
        from wtools.ordinal._graph import word

        return word(build, source, n)
    return kept_result(build, source, n)


def product(rows: Tensor, matrix: Tensor) -> Tensor:
    """``rows @ matrix``, which autocast would round to half precision."""
    with torch.autocast("cpu" if rows.is_meta else rows.device.type, enabled=False):
        return rows @ matrix


def cost_matrix(cost: Cost, n: int) -> np.ndarray:
    check_plan_size(n)
    return cost.matrix(n)


def target_table(smoothing: Smoothing | None, z: Tensor) -> Tensor:
    """Each grade's target, for the logits `z`."""
    return constant(_target_table, smoothing, z.shape[1], z.device, z.dtype)


def _target_table(smoothing: Smoothing | None, n: int) -> np.ndarray:
    check_plan_size(n)
    return np.eye(n) if smoothing is None else smoothing.table(n)


def as_rows(values: Tensor) -> Tensor:
    """One row an item, with the grades along the columns."""
    if values.ndim == 2:
        return values
    return values[None] if values.ndim == 1 else values.movedim(1, -1).flatten(0, -2)


def _checked_weight(weight: ArrayLike | Tensor) -> Tensor:
    # NumPy's float64 could not follow the loss to MPS, which has no such type.
    tensor = torch.as_tensor(weight, dtype=None if isinstance(weight, Tensor) else torch.float32)
    tensor = tensor[:, 0] if tensor.shape[1:] == (1,) else tensor
    if tensor.ndim != 1 or not (tensor.isfinite() & (tensor >= 0)).all():
        raise ValueError(f"weight must be one non-negative number a grade, got {tensor.tolist()}")
    return tensor
