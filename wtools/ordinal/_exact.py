"""Exact transport costs between rows of two (batch, N) tensors, with exact gradients."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from wtools.transport import network_simplex


def linear_cost(s: Tensor, t: Tensor, f: Tensor) -> Tensor:
    """The area between the CDFs."""
    return ((s - t).cumsum(1)[:, :-1].abs() * f[1:2]).sum(1)


def asymmetric_cost(s: Tensor, t: Tensor, under: float, over: float) -> Tensor:
    """The same area, weighted by `under` where mass moves up and `over` where it moves down."""
    rising = (s - t).cumsum(1)[:, :-1]
    return (under * rising.relu() + over * (-rising).relu()).sum(1)


def step_cost(s: Tensor, t: Tensor, f: Tensor) -> Tensor:
    """The total variation distance, times the cost of a move."""
    return (s - t).abs().sum(1) * (f[1] / 2)


def convex_cost(s: Tensor, t: Tensor, f: Tensor) -> Tensor:
    """The monotone plan's cost on any device, with no wait for the host.

    One sort, where two searches would do in exact arithmetic: a parallel cumulative sum need not
    be monotone in its last bit, and the searches could then disagree about the plan.
    """
    cuts, order = torch.cat([s[:, :-1].cumsum(1), t[:, :-1].cumsum(1)], 1).sort(dim=1, stable=True)
    offset = torch.where(order < s.shape[1] - 1, 1, -1).cumsum(1)[:, :-1]
    return (cuts.diff(dim=1) * f[offset.abs()]).sum(1)


class CompiledConvexCost(torch.autograd.Function):
    """`convex_cost` of ``softmax(logits)`` and constant ``targets[chosen]``, fast on the CPU.

    It can take the mean itself, because on a small batch one more autograd node costs as much as
    all of the arithmetic.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor, constants: tuple[Tensor, ...], mean: bool) -> Tensor:
        from wtools.ordinal._merge import cost_and_gradient  # Late: only a CPU needs Numba.

        targets, chosen, f = (x.numpy() for x in constants)
        ctx.constants, ctx.factor = constants, 1 / len(chosen) if mean else 1.0
        values, ctx.gradient = cost_and_gradient(logits.numpy(), targets, chosen, f, ctx.factor)
        ctx.save_for_backward(logits)
        return torch.from_numpy(np.asarray(values.sum()) if mean else values)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        gradient = torch.from_numpy(ctx.gradient)
        if torch.is_grad_enabled():  # A second derivative is wanted, and needs a graph.
            gradient = ctx.factor * _gradient_with_graph(*ctx.saved_tensors, *ctx.constants)
        return gradient * (upstream[:, None] if upstream.ndim else upstream), None, None


@torch.library.custom_op("wtools::merge", mutates_args=())
def merge_operator(
    logits: Tensor, targets: Tensor, chosen: Tensor, f: Tensor
) -> tuple[Tensor, Tensor]:
    """The values and gradient of `CompiledConvexCost`, as a node that a graph can hold.

    Eager calls bypass it, because an operator's dispatch takes longer than a small batch.
    """
    from wtools.ordinal._merge import cost_and_gradient

    z, t, rows, prices = (x.contiguous().numpy(force=True) for x in (logits, targets, chosen, f))
    values, gradient = cost_and_gradient(z, t, rows, prices, 1.0)
    return torch.from_numpy(values), torch.from_numpy(gradient)


@merge_operator.register_fake
def _(logits: Tensor, *constants: Tensor) -> tuple[Tensor, Tensor]:
    return logits.new_empty(logits.shape[0]), logits.new_empty(logits.shape)


def _keep_for_backward(ctx: Any, inputs: tuple[Tensor, ...], output: tuple[Tensor, ...]) -> None:
    ctx.save_for_backward(output[1], *inputs)


def _merge_backward(ctx: Any, upstream: Tensor, _: Tensor) -> tuple[Tensor, None, None, None]:
    gradient, *inputs = ctx.saved_tensors
    if torch.is_grad_enabled():
        gradient = _gradient_with_graph(*inputs)
    return gradient * upstream[:, None], None, None, None


merge_operator.register_autograd(_merge_backward, setup_context=_keep_for_backward)


def _gradient_with_graph(logits: Tensor, targets: Tensor, chosen: Tensor, f: Tensor) -> Tensor:
    total = convex_cost(logits.softmax(1), targets[chosen], f).sum()
    return torch.autograd.grad(total, logits, create_graph=True)[0]


class LinearProgramCost(torch.autograd.Function):
    """One linear program a row, on the host. The gradients are its dual potentials."""

    @staticmethod
    def forward(ctx: Any, s: Tensor, t: Tensor, matrix: np.ndarray) -> Tensor:
        a, b = (x.numpy(force=True).astype(float) for x in (s, t))
        a, b = a / a.sum(1, keepdims=True), b / b.sum(1, keepdims=True)
        value, u, v = np.full(len(a), np.nan), np.full_like(a, np.nan), np.full_like(a, np.nan)
        finite = np.isfinite(a).all(1)  # NaN logits give a NaN loss, as in every other path.
        found = network_simplex(a[finite], b[finite], matrix)
        value[finite], u[finite], v[finite] = found.value, found.u, found.v
        ctx.save_for_backward(torch.from_numpy(u).to(s), torch.from_numpy(v).to(s))
        return torch.from_numpy(value).to(s)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        u, v = ctx.saved_tensors
        return upstream[:, None] * u, upstream[:, None] * v, None
