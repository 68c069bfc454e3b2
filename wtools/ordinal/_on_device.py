"""What keeps a loss from waiting for an accelerator: tables sent once, and checks made there.

Neither ``torch.compile`` nor ``torch.func`` lets Python read a tensor's values. Under them each
check of a target is an operator, which they call with the real tensor.
"""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor

from wtools.transport import checked_histograms, sum_tolerance

Build = Callable[[Any, int], Any]  # From a cost or a smoothing, and the number of grades.

# Every loss's cost and smoothing by `id`, which is how a compiled graph finds a user's own.
SOURCES: WeakValueDictionary[int, Hashable] = WeakValueDictionary()


def is_transformed() -> bool:
    """Whether this call is inside a transform of ``torch.func``."""
    return torch._C._are_functorch_transforms_active()


@lru_cache(maxsize=64)
def kept_result(build: Build, source: Hashable, n: int) -> Any:
    return build(source, n)


@lru_cache(maxsize=64)
def kept_tensor(
    build: Build, source: Hashable, n: int, device: torch.device, dtype: torch.dtype
) -> Tensor:
    with torch.inference_mode(False):  # Autograd refuses a tensor cached in inference mode.
        return as_table(build(source, n), device, dtype)


def as_table(values: np.ndarray, device: torch.device, dtype: torch.dtype) -> Tensor:
    table = torch.tensor(np.ascontiguousarray(values), dtype=dtype, device="cpu")
    return table.to(device, non_blocking=device.type == "cuda")


def checked_labels(grades: Tensor, n: int, ignore_index: int) -> tuple[Tensor, Tensor | None]:
    """Return the grades with ignored ones set to 0, and which are kept (None for all)."""
    if torch.compiler.is_compiling() or is_transformed():
        return _labels_operator(grades, n, ignore_index), grades != ignore_index
    return _checked_labels(grades, n, ignore_index)


def checked_soft_targets(t: Tensor, dtype: torch.dtype) -> Tensor:
    """Return rows of `dtype`, with the rounding in their sums removed."""
    tolerance = sum_tolerance(torch.finfo(t.dtype).eps)
    t = t.to(dtype)
    totals = t.sum(1, keepdim=True)
    if torch.compiler.is_compiling() or is_transformed():
        # The operator returns 0. A compiler would drop it if that were not used.
        return t / (totals + _soft_targets_operator(t.detach(), tolerance))
    _check_soft_targets(t, totals, tolerance)
    return t / totals


def _checked_labels(grades: Tensor, n: int, ignore_index: int) -> tuple[Tensor, Tensor | None]:
    if grades.is_cpu:
        values = grades.numpy()
        outside = values.view(np.uint64) >= n  # Unsigned, a negative label is huge.
        if not np.count_nonzero(outside) and not 0 <= ignore_index < n:
            return grades, None
        if len(bad := values[outside & (values != ignore_index)]):
            raise ValueError(f"label {bad[0]} is not one of the {n} grades 0 to {n - 1}")
    kept = grades != ignore_index
    grades = grades * kept
    _assert_on_device(grades.clamp(0, n - 1) == grades, f"a label is not between 0 and {n - 1}")
    return grades, kept


def _check_soft_targets(t: Tensor, totals: Tensor, tolerance: float) -> None:
    valid = (t >= 0) & ((totals - 1).abs() <= tolerance)
    if t.is_cpu and not valid.all():
        checked_histograms(t.numpy(force=True), "target")
    _assert_on_device(valid, "a soft target is negative or does not sum to 1")


def _assert_on_device(valid: Tensor, message: str) -> None:
    if valid.device.type != "mps":
        torch._assert_async(valid.all(), message)
    elif not valid.all():  # Older versions of torch have no assertion on MPS, so this one waits.
        raise ValueError(message)


@torch.library.custom_op("wtools::checked_labels", mutates_args=())
def _labels_operator(grades: Tensor, n: int, ignore_index: int) -> Tensor:
    return _checked_labels(grades, n, ignore_index)[0].clone(memory_format=torch.contiguous_format)


@_labels_operator.register_fake
def _(grades: Tensor, n: int, ignore_index: int) -> Tensor:
    return grades.new_empty(grades.shape)


@_labels_operator.register_vmap
def _(info: Any, axes: tuple, grades: Tensor, n: int, ignore_index: int) -> tuple[Tensor, int]:
    return _labels_operator(grades, n, ignore_index), axes[0]


@torch.library.custom_op("wtools::check_soft_targets", mutates_args=())
def _soft_targets_operator(t: Tensor, tolerance: float) -> Tensor:
    _check_soft_targets(t, t.sum(-1, keepdim=True), tolerance)
    return t.new_zeros(())


@_soft_targets_operator.register_fake
def _(t: Tensor, tolerance: float) -> Tensor:
    return t.new_empty(())


@_soft_targets_operator.register_vmap
def _(info: Any, axes: tuple, t: Tensor, tolerance: float) -> tuple[Tensor, None]:
    return _soft_targets_operator(t.movedim(axes[0], 0), tolerance), None
