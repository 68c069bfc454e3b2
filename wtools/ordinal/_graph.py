"""A loss's tables inside ``torch.compile``, which must not trace the NumPy behind them.

A graph can hold a name but no Python object. So each table gets a name while the compiler traces,
and an operator looks it up when the graph runs. This file loads the compiler, so import it late.
"""

import inspect
import math
import operator
from collections.abc import Hashable
from typing import Any

import torch
from torch import Tensor

from wtools.ordinal._on_device import SOURCES, Build, kept_result, kept_tensor
from wtools.ordinal._smoothing import Smoothing
from wtools.transport import Asymmetric, Huber, Linear, Power, Step

_RECIPES: dict[str, tuple[Build, Hashable]] = {}
_PARAMETERS: dict[type, tuple[str, ...]] = {
    kind: tuple(inspect.signature(kind).parameters)
    for kind in (Smoothing, Linear, Power, Huber, Step, Asymmetric)
}


def table(
    build: Build, source: Hashable, n: int, device: torch.device, dtype: torch.dtype
) -> Tensor:
    return _table(_name(build, source), operator.index(n), device, dtype)


def word(build: Build, source: Hashable, n: int) -> str:
    return _word(_name(build, source), operator.index(n))


def _name(build: Build, source: Hashable) -> str:
    """By value where possible, so that equal losses share a graph: torch keeps only a few."""
    if source is None:
        return _name_value(build, type(None), ())
    if type(source) in _PARAMETERS:
        found = [(key, getattr(source, key)) for key in _PARAMETERS[type(source)]]
        if all(type(value) in (int, float, str) for _, value in found):
            # ldexp(x, 0) is x, and makes the compiler fix a number that it would leave as a symbol.
            fixed = tuple((k, v if type(v) is str else math.ldexp(v, 0)) for k, v in found)
            return _name_value(build, type(source), fixed)
    return _name_object(build, id(source))


@torch.compiler.assume_constant_result
def _name_value(build: Build, kind: type, parameters: tuple[tuple[str, Any], ...]) -> str:
    source = kind(**dict(parameters))
    name = f"{build.__qualname__} of {source!r}"
    _RECIPES[name] = build, source
    return name


@torch.compiler.assume_constant_result
def _name_object(build: Build, identity: int) -> str:
    name = f"{build.__qualname__} of object {identity}"
    _RECIPES[name] = build, SOURCES[identity]
    return name


@torch.compiler.assume_constant_result
def _word(name: str, n: int) -> str:
    return kept_result(*_RECIPES[name], n)


# An operator, since torch cannot compile two tensors from one function with a constant result.
@torch.library.custom_op("wtools::table", mutates_args=())
def _table(name: str, n: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    return kept_tensor(*_RECIPES[name], n, device, dtype).clone()  # A graph may reuse its memory.


@_table.register_fake
def _(name: str, n: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    build, source = _RECIPES[name]
    return torch.empty(build(source, n).shape, device=device, dtype=dtype)
