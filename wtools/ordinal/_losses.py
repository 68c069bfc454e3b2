"""Transport losses that take the arguments of ``torch.nn.CrossEntropyLoss``."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from wtools.ordinal import _exact
from wtools.ordinal._constants import constant, fact
from wtools.ordinal._entropic import entropic_cost
from wtools.ordinal._loss_base import CostLoss, HistogramLoss, cost_matrix
from wtools.ordinal._smoothing import Smoothing
from wtools.ordinal._target_checks import is_transformed
from wtools.transport import Asymmetric, Cost, CostLike, check_iteration

_CLOSED_FORMS = {
    "linear": _exact.linear_cost,
    "convex": _exact.convex_cost,
    "step": _exact.step_cost,
}


class WassersteinLoss(CostLoss):
    r"""The exact cost of moving ``s = softmax(logits)`` onto the target `t`. No root is taken.

    .. math:: W(s, t) = \min_P \sum_{i,j} P_{ij} C_{ij}

    The minimum is over couplings of `s` and `t`. For a one-hot target at grade :math:`y` it is the
    expected cost, :math:`\sum_i s_i C_{iy}`.

    Call it as ``loss(logits, target)``, in place of ``torch.nn.CrossEntropyLoss``. The logits
    have shape (N,), (batch, N) or (batch, N, ...). The target holds integer grades, or is a
    floating tensor of the logits' shape whose histograms sum to 1. Grades may be a column, of shape
    (batch, 1). Logits in half precision give a float32 loss.

    Integer grades without smoothing, and linear, asymmetric, convex and step costs, use closed
    forms that stay on the device, and work under ``torch.func`` and
    ``torch.compile(fullgraph=True)``. Other costs solve one linear program a row on the host.

    Parameters
    ----------
    cost : Cost, function of the distance, or matrix; linear if left out
    smoothing : Smoothing, optional
        Applied to grades and to soft targets alike.
    weight : array of shape (N,), optional
        A weight for each true grade. As in torch, the mean divides by the sum of the weights for
        integer grades, and by the count for soft targets.
    reduction : {"mean", "sum", "none"}
    ignore_index : int
        A grade that adds nothing to the loss or its gradient.

    References
    ----------
    Frogner et al. (2015). Learning with a Wasserstein loss.

    Liu et al. (2019). Unimodal-uniform constrained Wasserstein training for medical diagnosis.
    Section 3.

    Examples
    --------
    >>> import wtools as wt
    >>> import torch
    >>> logits = torch.tensor([[0.7, 0.2, 0.1]]).log()
    >>> loss = wt.WassersteinLoss(wt.Power(2))
    >>> round(loss(logits, torch.tensor([2])).item(), 3)  # 0.7 * 4 + 0.2 * 1
    3.0
    >>> round(wt.WassersteinLoss()(logits, torch.tensor([[0.1, 0.2, 0.7]])).item(), 3)
    1.2
    """

    def _has_closed_form(self, logits: Tensor, target: Tensor) -> bool:
        self._checked_shape(logits, target)
        n = logits.shape[min(1, logits.ndim - 1)]
        return self._is_one_hot(target) or self._shape(n) not in ("concave", "general")

    def _is_one_hot(self, target: Tensor) -> bool:
        return self.smoothing is None and not target.is_floating_point()

    def _to_grades(self, z: Tensor, grades: Tensor) -> Tensor:
        if self.smoothing is None:
            prices = constant(_prices_by_target, self.cost, z.shape[1], z.device, z.dtype)
            return (z.softmax(1) * prices.index_select(0, grades)).sum(1)
        if self._can_merge(z):
            return self._merged(z, self._targets(z), grades, mean=False)
        return super()._to_grades(z, grades)

    def _mean_to_grades(self, z: Tensor, grades: Tensor) -> Tensor:
        if self.smoothing is not None and self._can_merge(z):
            return self._merged(z, self._targets(z), grades, mean=True)
        return super()._mean_to_grades(z, grades)

    def _to_histograms(self, z: Tensor, t: Tensor) -> Tensor:
        if isinstance(self.cost, Asymmetric):
            return _exact.asymmetric_cost(z.softmax(1), t, self.cost.under, self.cost.over)
        if self._can_merge(z) and not t.requires_grad:
            return self._merged(z, t, torch.arange(len(t), device=t.device), mean=False)
        if closed_form := _CLOSED_FORMS.get(self._shape(z.shape[1])):
            if z.is_cpu and closed_form is _exact.convex_cost:
                # In float32, rounding error in the totals would be charged the highest cost.
                s, t = z.double().softmax(1), t.double()
                return closed_form(s, t / t.sum(1, keepdim=True), self._prices(s)).to(z.dtype)
            return closed_form(z.softmax(1), t, self._prices(z))
        if is_transformed():
            raise NotImplementedError(
                f"{self.cost!r} has no closed form for soft or smoothed targets, and torch.func "
                "cannot follow the linear program; use loss.backward(), integer grades without "
                "smoothing, or a linear, asymmetric, convex or step cost"
            )
        return _exact.LinearProgramCost.apply(z.softmax(1), t, cost_matrix(self.cost, z.shape[1]))

    def _shape(self, n: int) -> str:
        return fact(_shape, self.cost, n)

    def _can_merge(self, z: Tensor) -> bool:
        is_plain = z.is_cpu and z.numel() > 0 and not is_transformed()
        return is_plain and self._shape(z.shape[1]) == "convex"

    def _merged(self, z: Tensor, targets: Tensor, chosen: Tensor, *, mean: bool) -> Tensor:
        constants = targets.contiguous(), chosen.contiguous(), self._prices(z)
        if torch.compiler.is_compiling():
            values, _ = _exact.merge_operator(z.contiguous(), *constants)
            return values.mean() if mean else values
        return _exact.CompiledConvexCost.apply(z.contiguous(), constants, mean)

    def _prices(self, z: Tensor) -> Tensor:
        return constant(Cost._profile, self.cost, z.shape[1], z.device, z.dtype)


class SinkhornLoss(WassersteinLoss):
    r"""The cost of the entropically regularised coupling, with no entropy term and no debiasing.

    Over couplings :math:`P` of ``softmax(logits)`` and the target, with `reg` as
    :math:`\varepsilon`, the loss is

    .. math::

        \sum_{i,j} P^\varepsilon_{ij} C_{ij}, \qquad
        P^\varepsilon = \arg\min_P \sum_{i,j} P_{ij} (C_{ij} + \varepsilon \log P_{ij}).

    It stands for the approximate loss of Liu et al., who do not say whether theirs has the entropy
    term. The gradient is that of this value, and a second derivative is an error. The solver works
    in float64 (on the host, for MPS), and synchronises with the device once an iteration.

    Parameters
    ----------
    cost, smoothing, weight, reduction, ignore_index
        As for `WassersteinLoss`.
    reg : float
        The weight of the entropy, in the cost's units.
    max_iter : int
        Stop after this many iterations, with a ``RuntimeWarning`` that gives the marginal error.
    tol : float
        Stop once every plan's column sums are this near to the target, in total.

    References
    ----------
    Cuturi (2013). Sinkhorn distances: lightspeed computation of optimal transport.

    Frogner et al. (2015). Learning with a Wasserstein loss.

    Examples
    --------
    >>> import wtools as wt
    >>> import torch
    >>> s = torch.tensor([[0.7, 0.2, 0.1]])
    >>> round(wt.SinkhornLoss(wt.Linear(), reg=1.0)(s.log(), s).item(), 2)  # The exact cost is 0.
    0.31
    """

    def __init__(
        self,
        cost: CostLike | None = None,
        reg: float = 0.1,
        *,
        max_iter: int = 500,
        tol: float = 1e-9,
        smoothing: Smoothing | None = None,
        weight: ArrayLike | Tensor | None = None,
        reduction: str = "mean",
        ignore_index: int = -100,
    ) -> None:
        super().__init__(
            cost, smoothing=smoothing, weight=weight, reduction=reduction, ignore_index=ignore_index
        )
        check_iteration(reg, max_iter, tol)
        self.reg, self.max_iter, self.tol = reg, max_iter, tol

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, reg={self.reg}, max_iter={self.max_iter}, tol={self.tol}"

    def _has_closed_form(self, logits: Tensor, target: Tensor) -> bool:
        return self._is_one_hot(target)

    def _can_merge(self, z: Tensor) -> bool:
        return False

    def _to_histograms(self, z: Tensor, t: Tensor) -> Tensor:
        s = z.softmax(1)
        device = torch.device("cpu") if s.device.type == "mps" else s.device
        matrix = constant(cost_matrix, self.cost, s.shape[1], device, torch.float64)
        value = entropic_cost(s, t, matrix, reg=self.reg, max_iter=self.max_iter, tol=self.tol)
        return value.to(s.dtype).to(s.device)


class CramerLoss(HistogramLoss):
    r"""Cramér's distance between the CDFs `S` of ``softmax(logits)`` and `T` of the target.

    .. math:: \sum_k (S_k - T_k)^2

    For a one-hot target it is the ranked probability score, a strictly proper scoring rule. Other
    libraries call it "EMD loss", but it is not a transport cost. It takes the options of
    `WassersteinLoss`, except `cost`.

    References
    ----------
    Epstein (1969). A scoring system for probability forecasts of ranked categories.

    Hou et al. (2016). Squared earth mover's distance-based loss for training deep neural networks.

    Examples
    --------
    >>> import wtools as wt
    >>> import torch
    >>> logits, grade = torch.tensor([[0.7, 0.2, 0.1]]).log(), torch.tensor([2])
    >>> round(wt.CramerLoss()(logits, grade).item(), 3)  # 0.7**2 + 0.9**2
    1.3
    """

    def _to_histograms(self, z: Tensor, t: Tensor) -> Tensor:
        return (z.softmax(1) - t).cumsum(1)[:, :-1].square().sum(1)


def _shape(cost: Cost, n: int) -> str:
    return cost.shape(n)


def _prices_by_target(cost: Cost, n: int) -> np.ndarray:
    return cost_matrix(cost, n).T
