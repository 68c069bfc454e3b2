"""The cost of the entropic plan between rows of two tensors, with its exact gradient."""

from typing import Any

import torch
from torch import Tensor

from wtools.transport import warn_not_converged

_SHRINK = 0.25  # A row's regularisation falls by this factor until it reaches `reg`...
_SETTLED = 0.5  # ...each time that its Newton step is shorter than this.
_DAMPING = 0.4  # Times each column's error; no entry of a Newton step exceeds 1 / _DAMPING.
_RIDGE = 1e-13  # Keeps the Hessian invertible where the plan falls into separate blocks.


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


def entropic_cost(
    s: Tensor, t: Tensor, matrix: Tensor, *, reg: float, max_iter: int, tol: float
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
