"""Tables that NumPy makes from a cost or a smoothing, worked out once."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor

from wtools.ordinal._target_checks import is_transformed

Build = Callable[[Any, int], Any]

# Every loss's cost and smoothing by `id`, which is how a compiled graph finds a user's own.
SOURCES: WeakValueDictionary[int, Hashable] = WeakValueDictionary()


def constant(
    build: Build, source: Hashable, n: int, device: torch.device, dtype: torch.dtype
) -> Tensor:
    """``build(source, n)`` as a tensor, made and sent to the device once."""
    if torch.compiler.is_compiling():
        from wtools.ordinal._graph_constants import table  # Late: it loads the compiler.

        return table(build, source, n, device, dtype)
    if is_transformed():  # A tensor made under torch.func must not outlive the call.
        return _as_tensor(kept_result(build, source, n), device, dtype)
    return kept_tensor(build, source, n, device, dtype)


def fact(build: Build, source: Hashable, n: int) -> str:
    """``build(source, n)``, a string that compiled code may branch on."""
    if torch.compiler.is_compiling():
        from wtools.ordinal._graph_constants import word

        return word(build, source, n)
    return kept_result(build, source, n)


@lru_cache(maxsize=64)
def kept_result(build: Build, source: Hashable, n: int) -> Any:
    return build(source, n)


@lru_cache(maxsize=64)
def kept_tensor(
    build: Build, source: Hashable, n: int, device: torch.device, dtype: torch.dtype
) -> Tensor:
    with torch.inference_mode(False):  # Autograd refuses a tensor cached in inference mode.
        return _as_tensor(build(source, n), device, dtype)


def _as_tensor(values: np.ndarray, device: torch.device, dtype: torch.dtype) -> Tensor:
    table = torch.tensor(np.ascontiguousarray(values), dtype=dtype, device="cpu")
    return table.to(device, non_blocking=device.type == "cuda")
