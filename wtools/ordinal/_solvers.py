"""Transport costs between the rows of two (batch, N) tensors, with exact gradients.

First the monotone plan, then the same as a compiled loop, then the linear program, and last the
entropic plan. `f` holds the cost of each distance.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wtools.transport import network_simplex, warn_not_converged

_SHRINK = 0.25  # A row's regularisation falls by this factor until it reaches `reg`...
_SETTLED = 0.5  # ...each time that its Newton step is shorter than this.
_DAMPING = 0.4  # Times each column's error; no entry of a Newton step exceeds 1 / _DAMPING.
_RIDGE = 1e-13  # Keeps the Hessian invertible where the plan falls into separate blocks.


def convex_cost(s: Tensor, t: Tensor, f: Tensor) -> Tensor:
    """The monotone plan's cost on any device, with no wait for the host."""
    masses, is_of_s = monotone_plan(s, t)
    return (masses * f[torch.where(is_of_s, 1, -1).cumsum(1).abs()]).sum(1)


def monotone_plan(s: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
    """The mass between the merged steps of both CDFs, and whether the step before it is of `s`.

    One sort, where two searches would do in exact arithmetic: a parallel cumulative sum need not
    be monotone in its last bit, and the searches could then disagree about the plan.
    """
    cuts, order = torch.cat([s[:, :-1].cumsum(1), t[:, :-1].cumsum(1)], 1).sort(dim=1, stable=True)
    return cuts.diff(dim=1), order[:, :-1] < s.shape[1] - 1


def _cost_and_gradient(
    logits: np.ndarray, targets: np.ndarray, chosen: np.ndarray, f: np.ndarray, factor: float
) -> tuple[np.ndarray, np.ndarray]:
    """The cost of ``softmax(logits[row])`` against ``targets[chosen[row]]``, times `factor`."""
    shifted, merge = _compiled_loops()
    masses = shifted(logits)
    np.exp(masses, out=masses)  # NumPy's exponential is vectorised, and Numba's is not.
    return merge(masses, targets, chosen, f, factor), masses


@cache
def _compiled_loops() -> tuple[Callable, Callable]:
    import numba  # Late: it is slow to import, and only a CPU needs it.

    shifted = numba.njit(_shifted, cache=True, nogil=True)
    fastmath = {"reassoc", "contract"}
    merge = numba.njit(_merge, cache=True, nogil=True, error_model="numpy", fastmath=fastmath)
    return shifted, merge


def _shifted(logits: np.ndarray) -> np.ndarray:
    shifted = np.empty_like(logits)
    for row in range(len(logits)):
        largest = logits[row, 0]
        for i in range(logits.shape[1]):
            largest = max(largest, logits[row, i])
        for i in range(logits.shape[1]):
            shifted[row, i] = logits[row, i] - largest
    return shifted


def _merge(
    s: np.ndarray, t: np.ndarray, chosen: np.ndarray, f: np.ndarray, factor: float
) -> np.ndarray:
    """Return each row's cost, and overwrite the unnormalised `s` with the gradient.

    Sums run in float64 over renormalised rows: in float32, a surplus of 1e-7 would be carried to
    the far end of the scale and charged the highest cost.
    """
    rows, n = s.shape
    values, u = np.empty(rows, s.dtype), np.empty(n)
    price = np.concatenate((f[:0:-1], f, f[:1]))  # By i - j, with one entry of padding.
    for row in range(rows):
        k = np.uintp(chosen[row])  # Unsigned indices spare Numba's check for negative ones.
        s_total = t_total = 0.0
        for i in range(n):
            s_total += s[row, i]
            t_total += t[k, i]
        to_s_units = s_total / t_total
        j, t_cut = 0, t[k, 0] * to_s_units
        s_cut = moved = value = potential = mean = 0.0
        for i in range(n):
            s_cut += s[row, i]
            while t_cut < s_cut and j < n - 1:
                value += (t_cut - moved) * price[np.uintp(n - 1 + i - j)]
                moved = t_cut
                j += 1
                t_cut += t[k, np.uintp(j)] * to_s_units
            here = price[np.uintp(n - 1 + i - j)]
            value += (s_cut - moved) * here
            moved = s_cut
            u[i] = potential
            mean += potential * s[row, i]
            potential += price[np.uintp(n + i - j)] - here
        scale = 1 / s_total
        values[row] = value * scale * factor
        for i in range(n):
            s[row, i] *= factor * scale * (u[i] - mean * scale)
    return values


class CompiledConvexCost(torch.autograd.Function):
    """`convex_cost` of ``softmax(logits)`` and constant ``targets[chosen]``, fast on the CPU.

    It can take the mean itself, because on a small batch one more autograd node costs as much as
    all of the arithmetic.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor, constants: tuple[Tensor, ...], mean: bool) -> Tensor:
        targets, chosen, f = (x.numpy() for x in constants)
        ctx.constants, ctx.factor = constants, 1 / len(chosen) if mean else 1.0
        values, ctx.gradient = _cost_and_gradient(logits.numpy(), targets, chosen, f, ctx.factor)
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
    z, t, rows, prices = (x.contiguous().numpy(force=True) for x in (logits, targets, chosen, f))
    values, gradient = _cost_and_gradient(z, t, rows, prices, 1.0)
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


def entropic_cost(
    s: Tensor, t: Tensor, matrix: Tensor, reg: float, max_iter: int, tol: float
) -> Tensor:
    """Return <plan, matrix> for each row, computed in float64.

    The plan is ``s[i] * softmax_j(h[j] - matrix[i, j] / reg)``, so its row sums are right for
    any `h`, and the solver looks for the `h` that makes its column sums `t`.
    """
    s, t = (x.to(matrix.device).double() for x in _OnceDifferentiable.apply(s, t))
    s, t = s / s.sum(1, keepdim=True), t / t.sum(1, keepdim=True)
    with torch.no_grad():
        h = _solve(s.nan_to_num(), t, matrix, reg, max_iter, tol)
        shares = (h[:, None] - matrix / reg).softmax(2)
    # Implicit differentiation: a Newton step of length zero has the derivative of the solution.
    residual = t - (s[:, :, None] * shares).sum(1)
    h = h + _newton_step(s.detach().nan_to_num(), shares, residual - residual.detach(), _RIDGE)
    return (s[:, :, None] * (h[:, None] - matrix / reg).softmax(2) * matrix).sum((1, 2))


def _solve(s: Tensor, t: Tensor, matrix: Tensor, reg: float, max_iter: int, tol: float) -> Tensor:
    """Follow each Sinkhorn step by a damped Newton step, while lowering the regularisation.

    Sinkhorn's steps alone need thousands of iterations when a prediction is near its target.
    """
    log_s, log_t = (x.clamp_min(1e-300).log() for x in (s, t))
    alive = s.sum(1, keepdim=True) > 0
    current = torch.full_like(s[:, :1], reg).maximum(_SHRINK * (matrix.max() - matrix.min()))
    h = log_t
    for left in reversed(range(max_iter)):
        if not left:  # End at `reg` whatever happens, so that the error reported is that plan's.
            h, current = log_t + (h - log_t) * (current / reg), torch.full_like(current, reg)
        log_kernel = -matrix / current[:, :, None]
        log_plan = log_s[:, :, None] + (h[:, None] + log_kernel).log_softmax(2)
        h = h + log_t - log_plan.logsumexp(1)
        shares = (h[:, None] + log_kernel).softmax(2)
        residual = (t - (s[:, :, None] * shares).sum(1)) * alive
        errors = residual.abs().sum(1, keepdim=True)
        step = _newton_step(s, shares, residual, _DAMPING * residual.abs() + _RIDGE)
        h = h + step
        if not ((errors > tol) | (current > reg)).any():
            return h
        settled = (step.amax(1, True) - step.amin(1, True) < _SETTLED) | (errors <= tol)
        lower = (_SHRINK * current).clamp_min(reg).where(settled, current)
        h, current = log_t + (h - log_t) * (current / lower), lower
    warn_not_converged(max_iter, float(errors.max()), reg)
    return h


def _newton_step(s: Tensor, shares: Tensor, residual: Tensor, damping: Tensor | float) -> Tensor:
    """Solve with the Jacobian of the column sums in `h`: a graph Laplacian on the grades."""
    links = (s[:, :, None] * shares).mT @ shares
    links.diagonal(dim1=1, dim2=2).zero_()
    laplacian = torch.diag_embed(links.sum(2) + damping) - links
    return torch.linalg.solve_ex(laplacian, residual[:, :, None]).result[:, :, 0]


class _Unchanged(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(*tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(each.clone() for each in tensors)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, ...], output: Any) -> None:
        ctx.save_for_backward(*inputs)


class _OnceDifferentiable(_Unchanged):
    """Refuses a second derivative. torch's ``once_differentiable`` would return a partial one."""

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, ...]:
        if not torch.is_grad_enabled():
            return gradients
        return _NotDifferentiable.apply(*gradients, *ctx.saved_tensors)[: len(gradients)]


class _NotDifferentiable(_Unchanged):
    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> None:
        raise NotImplementedError(
            "SinkhornLoss has no second derivative; use WassersteinLoss or CramerLoss, which have"
        )
