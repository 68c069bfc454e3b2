"""Transport losses that take the arguments of ``torch.nn.CrossEntropyLoss``."""

import numpy as np
import scipy  # Its submodules are slow to import, and load on first use.
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from wtools._messages import check_count, warn
from wtools.ordinal import _solvers
from wtools.ordinal._loss_base import (
    CostLoss,
    HistogramLoss,
    as_rows,
    constant,
    cost_matrix,
    fact,
    product,
    target_table,
)
from wtools.ordinal._on_device import is_transformed, kept_result
from wtools.ordinal._smoothing import Smoothing
from wtools.transport import Asymmetric, Cost, CostLike, check_iteration, positive

SHORT_SCALE = 10  # Grades. `_hinges` saves kernels, but its columns grow as their square.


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
    ``torch.compile(fullgraph=True)``. Other costs solve one linear program a row on the host, with
    the Kantorovich potential as the gradient.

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
            return self._merged(z, target_table(self.smoothing, z), grades, mean=False)
        return super()._to_grades(z, grades)

    def _mean_to_grades(self, z: Tensor, grades: Tensor) -> Tensor:
        if self.smoothing is not None and self._can_merge(z):
            return self._merged(z, target_table(self.smoothing, z), grades, mean=True)
        return super()._mean_to_grades(z, grades)

    def _to_histograms(self, z: Tensor, t: Tensor) -> Tensor:
        if isinstance(self.cost, Asymmetric):  # The area between the CDFs, priced by its side.
            rising = (z.softmax(1) - t).cumsum(1)[:, :-1]
            return (self.cost.under * rising.relu() + self.cost.over * (-rising).relu()).sum(1)
        if self._can_merge(z) and not t.requires_grad:
            return self._merged(z, t, torch.arange(len(t), device=t.device), mean=False)
        shape = self._shape(z.shape[1])
        if shape in ("linear", "convex") and not z.is_cpu and z.shape[1] <= SHORT_SCALE:
            hinges = constant(_hinges, self.cost, z.shape[1], z.device, z.dtype)
            return product(torch.cat([z.softmax(1), t], 1), hinges).relu().sum(1)
        if shape == "linear":  # The area between the CDFs.
            return ((z.softmax(1) - t).cumsum(1)[:, :-1].abs() * self._prices(z)[1:2]).sum(1)
        if shape == "step":  # The total variation distance, times the cost of a move.
            return (z.softmax(1) - t).abs().sum(1) * (self._prices(z)[1] / 2)
        if shape == "convex" and z.is_cpu:
            # In float32, rounding error in the totals would be charged the highest cost.
            s, t = z.double().softmax(1), t.double()
            return _solvers.convex_cost(s, t / t.sum(1, keepdim=True), self._prices(s)).to(z.dtype)
        if shape == "convex":
            return _solvers.convex_cost(z.softmax(1), t, self._prices(z))
        if is_transformed():
            raise NotImplementedError(
                f"{self.cost!r} has no closed form for soft or smoothed targets, and torch.func "
                "cannot follow the linear program; use loss.backward(), integer grades without "
                "smoothing, or a linear, asymmetric, convex or step cost"
            )
        return _solvers.LinearProgramCost.apply(z.softmax(1), t, cost_matrix(self.cost, z.shape[1]))

    def _shape(self, n: int) -> str:
        return fact(_shape, self.cost, n)

    def _can_merge(self, z: Tensor) -> bool:
        is_plain = z.is_cpu and z.numel() > 0 and not is_transformed()
        return is_plain and self._shape(z.shape[1]) == "convex"

    def _merged(self, z: Tensor, targets: Tensor, chosen: Tensor, *, mean: bool) -> Tensor:
        constants = targets.contiguous(), chosen.contiguous(), self._prices(z)
        if torch.compiler.is_compiling():
            values, _ = _solvers.merge_operator(z.contiguous(), *constants)
            return values.mean() if mean else values
        return _solvers.CompiledConvexCost.apply(z.contiguous(), constants, mean)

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
    in float64 (on the host, for MPS), and synchronises with the device once an iteration. It adds
    Newton steps to Sinkhorn's, which reach the same plan in far fewer iterations.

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
        value = _solvers.entropic_cost(s, t, matrix, self.reg, self.max_iter, self.tol)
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


class EnergyLoss(CostLoss):
    """The energy score of ``s = softmax(logits)`` against the target `t`, for a cost matrix `C`.

    .. math:: s^T C t - s^T C s / 2 - t^T C t / 2 = -(s - t)^T C (s - t) / 2

    For a one-hot target the first term is `WassersteinLoss`, which is minimised by a point
    mass. The second term rewards spread, so that the best prediction is the true probabilities if
    the cost `is_proper`. If it is not, a call warns. The step cost gives half the Brier score, and
    the linear cost `CramerLoss`. Call it as `WassersteinLoss`.

    Parameters
    ----------
    cost : Cost, function of the distance, or symmetric matrix; linear if left out
    smoothing : Smoothing, optional
        The best prediction is then the true probabilities, smoothed.
    weight, reduction, ignore_index
        As for `WassersteinLoss`.

    References
    ----------
    Gneiting and Raftery (2007). Strictly proper scoring rules, prediction, and estimation. Section
    5.

    Examples
    --------
    >>> import wtools as wt
    >>> import torch
    >>> logits = torch.tensor([[0.5, 0.2, 0.1, 0.1, 0.1]]).log()
    >>> round(wt.EnergyLoss()(logits, torch.tensor([3])).item(), 2)
    1.39
    >>> wt.EnergyLoss(wt.Power(3)).is_proper(5)
    False
    """

    def _check_cost(self) -> None:
        if isinstance(self.cost, Asymmetric):
            _symmetric_matrix(self.cost, 2)
        elif not callable(self.cost._definition):
            _symmetric_matrix(self.cost, len(self.cost._definition))

    def eigenvalue(self, n_grades: int) -> float:
        """The largest ``v @ C @ v`` over unit vectors `v` that sum to 0. Rounding counts as 0."""
        check_count("n_grades", n_grades, 2)
        return kept_result(_eigenvalue, self.cost, n_grades)

    def is_proper(self, n_grades: int, *, strictly: bool = False) -> bool:
        """Whether no prediction has a lower expected loss than the true probabilities.

        It is so when `eigenvalue` is at most 0. With `strictly`, whether every other prediction
        has a higher one, which is so when `eigenvalue` is below 0.
        """
        return self.eigenvalue(n_grades) < 0 if strictly else self.eigenvalue(n_grades) <= 0

    def _to_histograms(self, z: Tensor, t: Tensor) -> Tensor:
        if torch.compiler.is_compiling():
            fact(_warn_if_improper, self.cost, z.shape[1])  # A graph cannot hold a warning.
        else:
            _warn_if_improper(self.cost, z.shape[1])
        matrix = constant(_symmetric_matrix, self.cost, z.shape[1], z.device, z.dtype)
        error = z.softmax(1) - t
        return (product(error, matrix) * error).sum(1) / -2


class LearnedMetricLoss(HistogramLoss):
    r"""The exact transport cost between grades whose spacing is learned.

    With gaps :math:`g_k` between neighbouring grades, the ground cost is

    .. math:: C_{ij} = |x_i - x_j|^p, \qquad x_i = \sum_{k < i} g_k.

    Minimising a transport loss over its own metric closes the gaps where mistakes are made. So
    the gaps are measured instead. In training mode, each call updates every grade's running mean
    of the score :math:`\sum_k (k - (N-1)/2) z_k` of the logits :math:`z`. The gaps are the steps
    between these means, scaled to average 1. If the grades' mean features lie on a line, and the
    logits are linear in the features, this recovers their spacing along it. Train with a
    ``mixture``: alone, the loss hardly penalises confusing grades that look alike.

    Call it as `WassersteinLoss`, and call ``eval()`` before validation, as for batch
    normalisation. `train` and `compare` do so, and keep the result in ``model.losses``.

    Parameters
    ----------
    n_grades : int
    power : float
        The exponent :math:`p`, at least 1.
    min_gap : float
        No gap is smaller, so the grades stay apart and in order. 1 keeps them evenly spaced.
    memory : float
        The running means follow about this many of the latest images.
    smoothing, weight, reduction, ignore_index
        As for `WassersteinLoss`.

    References
    ----------
    The manual's page :doc:`/docs/learning-the-metric`.

    Examples
    --------
    >>> import wtools as wt
    >>> import torch
    >>> features = torch.tensor([0.0, 1.0, 4.0])  # Grades 0 and 1 look alike.
    >>> logits = features[:, None] * torch.arange(3)
    >>> loss = wt.LearnedMetricLoss(3)
    >>> value = loss(logits, torch.arange(3))
    >>> loss.gaps.round(2)
    array([0.5, 1.5])
    >>> learned = wt.Method("learned", wt.LearnedMetricLoss(3), mixture=0.5)  # For `train`.
    """

    counts: Tensor
    score_sums: Tensor

    def __init__(
        self,
        n_grades: int,
        *,
        power: float = 2.0,
        min_gap: float = 0.1,
        memory: float = 2000,
        smoothing: Smoothing | None = None,
        weight: ArrayLike | Tensor | None = None,
        reduction: str = "mean",
        ignore_index: int = -100,
    ) -> None:
        super().__init__(
            smoothing=smoothing, weight=weight, reduction=reduction, ignore_index=ignore_index
        )
        check_count("n_grades", n_grades, 2)
        if not 1 <= power < np.inf:
            raise ValueError(f"power must be at least 1, for a convex cost; got {power}")
        if not 0 < min_gap <= 1:
            raise ValueError(f"min_gap must be above 0 and at most 1, got {min_gap}")
        positive("memory", memory)
        self.n_grades, self.power, self.min_gap, self.memory = n_grades, power, min_gap, memory
        self.register_buffer("counts", torch.zeros(n_grades))
        self.register_buffer("score_sums", torch.zeros(n_grades))

    def extra_repr(self) -> str:
        options = f"power={self.power}, min_gap={self.min_gap}, memory={self.memory}"
        return f"{self.n_grades}, {options}, {super().extra_repr()}"

    @property
    def gaps(self) -> np.ndarray:
        """The N - 1 gaps between neighbouring grades. Beside a grade never seen, the gap is 1."""
        return self._gaps().cpu().double().numpy()

    @property
    def cost(self) -> Cost:
        """The metric as it stands, as a fixed cost for any other loss or solver."""
        positions = np.append(0, self.gaps.cumsum())
        return Cost(np.abs(positions[:, None] - positions) ** self.power)

    def _gaps(self) -> Tensor:
        seen = self.counts > 1e-6
        known = seen[1:] & seen[:-1]
        steps = (self.score_sums / self.counts).diff().where(known, 0)
        excess = (steps * known.sum() / steps.sum() - self.min_gap).clamp(min=0).where(known, 0)
        gaps = self.min_gap + (1 - self.min_gap) * excess * known.sum() / excess.sum()
        # Means with no trend along the scale say nothing about the gaps.
        return gaps.where(known & gaps.isfinite().all(), 1)

    def _loss(self, logits: Tensor, target: Tensor) -> Tensor:
        loss = super()._loss(logits, target)
        if self.training:
            self._measure(as_rows(logits), target)
        return loss

    @torch.no_grad()
    def _measure(self, logits: Tensor, target: Tensor) -> None:
        grades = torch.arange(self.n_grades, device=logits.device)
        if target.is_floating_point():
            shares = as_rows(target)
        else:
            shares = (target.reshape(-1, 1) == grades) & (grades != self.ignore_index)
        scores = (logits * (grades - (self.n_grades - 1) / 2)).sum(1, keepdim=True)
        usable = scores.isfinite()  # One overflow must not spoil the means for ever.
        shares = (shares * usable).to(scores)
        kept = torch.exp(-shares.sum() / self.memory).to(self.counts)
        self.counts.mul_(kept).add_(shares.sum(0).to(self.counts))
        self.score_sums.mul_(kept).add_((shares * scores.where(usable, 0)).sum(0).to(self.counts))

    def _to_histograms(self, z: Tensor, t: Tensor) -> Tensor:
        s, n = z.softmax(1), z.shape[1]
        if n != self.n_grades:
            raise ValueError(f"this loss was made for {self.n_grades} grades, but got {n} logits")
        positions = nn.functional.pad(self._gaps().to(s).cumsum(0), (1, 0))
        masses, is_of_s = _solvers.monotone_plan(s, t)
        trips = positions[is_of_s.cumsum(1)] - positions[(~is_of_s).cumsum(1)]
        return (masses * trips.abs() ** self.power).sum(1)


def _shape(cost: Cost, n: int) -> str:
    return cost.shape(n)


def _prices_by_target(cost: Cost, n: int) -> np.ndarray:
    return cost_matrix(cost, n).T


def _hinges(cost: Cost, n: int) -> np.ndarray:
    """`H`, for which a convex cost's ``W(s, t)`` is the sum of the positive parts of ``[s, t] H``.

    The manual's page on losses derives it.
    """
    bends, cdfs = np.diff(cost._profile(n), 2, prepend=0), np.tri(n).T
    k, later = np.triu_indices(n - 1)
    s_ahead = np.vstack([cdfs[:, k], -cdfs[:, later]]) * bends[later - k].clip(0)
    return np.hstack([s_ahead, np.roll(s_ahead, n, axis=0)])


def _symmetric_matrix(cost: Cost, n: int) -> np.ndarray:
    matrix = cost_matrix(cost, n)
    if len(uneven := np.argwhere(~np.isclose(matrix, matrix.T, rtol=1e-9, atol=0))):
        i, j = uneven[0]
        raise ValueError(
            f"the energy score needs a symmetric cost, but {i} to {j} costs {matrix[i, j]:g} and "
            f"{j} to {i} costs {matrix[j, i]:g}; train with a symmetric one, and give this one as "
            "the method's reading="
        )
    return matrix


def _eigenvalue(cost: Cost, n: int) -> float:
    matrix = _symmetric_matrix(cost, n)
    basis = scipy.linalg.helmert(n)  # The rows are a basis of sum(v) = 0.
    largest = float(np.linalg.eigvalsh(basis @ matrix @ basis.T)[-1])
    return largest if abs(largest) > 8 * n * np.finfo(float).eps * np.abs(matrix).max() else 0.0


def _warn_if_improper(cost: Cost, n: int) -> str:
    if n > 1 and (largest := kept_result(_eigenvalue, cost, n)) > 0:
        warn(
            f"The energy score of {cost!r} on {n} grades is not proper (its eigenvalue is "
            f"{largest:+.3g}), so some wrong probabilities score better than the true ones. "
            "Linear(), Step() and Power(p) with p below 2 are strictly proper."
        )
    return ""
