"""The energy score: the expected cost, with a term for spread that can make it a proper score."""

import warnings

import numpy as np
import torch
from scipy.linalg import helmert
from torch import Tensor

from wtools._messages import check_count
from wtools.ordinal._constants import constant, fact, kept_result
from wtools.ordinal._loss_base import CostLoss, cost_matrix
from wtools.transport import Asymmetric, Cost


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
        with torch.autocast("cpu" if z.is_meta else z.device.type, enabled=False):
            return (error @ matrix * error).sum(1) / -2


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
    basis, matrix = helmert(n), _symmetric_matrix(cost, n)  # The rows are a basis of sum(v) = 0.
    largest = float(np.linalg.eigvalsh(basis @ matrix @ basis.T)[-1])
    return largest if abs(largest) > 8 * n * np.finfo(float).eps * np.abs(matrix).max() else 0.0


def _warn_if_improper(cost: Cost, n: int) -> str:
    if n > 1 and (largest := kept_result(_eigenvalue, cost, n)) > 0:
        warnings.warn(
            f"The energy score of {cost!r} on {n} grades is not proper (its eigenvalue is "
            f"{largest:+.3g}), so some wrong probabilities score better than the true ones. "
            "Linear(), Step() and Power(p) with p below 2 are strictly proper.",
            stacklevel=2,
        )
    return ""
