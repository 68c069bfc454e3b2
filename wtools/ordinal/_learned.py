"""A ground metric and a smoothing that come from the data."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from torch import Tensor, nn

from wtools._arrays import as_vector
from wtools._messages import check_count
from wtools.ordinal._loss_base import HistogramLoss, _rows
from wtools.ordinal._metrics import SMALLEST_PROBABILITY
from wtools.ordinal._smoothing import Smoothing
from wtools.transport import Cost, checked_histograms, positive

NARROWEST_PEAK = 0.25  # At a smaller tau, p is nearly one-hot and xi cannot be estimated.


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
            self._measure(_rows(logits), target)
        return loss

    @torch.no_grad()
    def _measure(self, logits: Tensor, target: Tensor) -> None:
        grades = torch.arange(self.n_grades, device=logits.device)
        if target.is_floating_point():
            shares = _rows(target)
        else:
            shares = (target.reshape(-1, 1) == grades) & (grades != self.ignore_index)
        scores = (logits * (grades - (self.n_grades - 1) / 2)).sum(1, keepdim=True)
        usable = scores.isfinite()  # One overflow must not spoil the means for ever.
        shares = (shares * usable).to(scores)
        kept = torch.exp(-shares.sum() / self.memory).to(self.counts)
        self.counts.mul_(kept).add_(shares.sum(0).to(self.counts))
        self.score_sums.mul_(kept).add_((shares * scores.where(usable, 0)).sum(0).to(self.counts))

    def _to_histograms(self, z: Tensor, t: Tensor) -> Tensor:
        """The monotone coupling's cost, integrated over the merged steps of both CDFs."""
        s, n = z.softmax(1), z.shape[1]
        if n != self.n_grades:
            raise ValueError(f"this loss was made for {self.n_grades} grades, but got {n} logits")
        positions = nn.functional.pad(self._gaps().to(s).cumsum(0), (1, 0))
        cuts, order = torch.cat([s[:, :-1].cumsum(1), t[:, :-1].cumsum(1)], 1).sort(stable=True)
        of_s = order[:, :-1] < n - 1
        trips = positions[of_s.cumsum(1)] - positions[(~of_s).cumsum(1)]
        return (cuts.diff(dim=1) * trips.abs() ** self.power).sum(1)


def fit_smoothing(
    reference: ArrayLike, labels: ArrayLike, n_grades: int, *, tau: float | None = None
) -> Smoothing:
    r"""The maximum-likelihood `Smoothing`, if `labels` are noisy copies of `reference`.

    With :math:`r_{ny}` the probability that case :math:`n` has the true grade :math:`y`,
    :math:`l_n` its label, and :math:`M` the smoothing's table, it maximises

    .. math:: \sum_n \log \sum_y r_{ny} \, M_{y, l_n}(\xi, \eta, \tau).

    One label an image cannot tell noise from a hard image, so a second opinion is needed. With
    adjudicated grades, the fit estimates the label noise. With a model's grades of images that it
    did not train on, it counts the model's mistakes too. The table is better determined than the
    three parameters: ``xi`` and ``eta`` trade against each other, above all with under four grades.

    Parameters
    ----------
    reference : array of shape (n,) or (n, n_grades)
        Each image's trusted grade, or the probabilities of its true grade.
    labels : array of shape (n,)
        The noisy grades.
    n_grades : int
    tau : float, optional
        A fixed width. By default it is fitted, between 0.25 and `n_grades`.

    References
    ----------
    Liu et al. (2019). Unimodal-uniform constrained Wasserstein training for medical diagnosis.
    Section 3.2 has the noise model.

    The manual's page :doc:`/docs/learning-the-metric`.

    Examples
    --------
    >>> import wtools as wt
    >>> import numpy as np
    >>> counts = (2000 * wt.Smoothing(xi=0.3, eta=0.1).table(5)).round().astype(int)
    >>> truth, labels = np.indices((5, 5)).reshape(2, -1).repeat(counts.ravel(), axis=1)
    >>> fitted = wt.fit_smoothing(truth, labels, 5, tau=1.0)
    >>> round(fitted.xi, 2), round(fitted.eta, 2)
    (0.3, 0.1)
    """
    given, soft = checked_grades(labels, n_grades, "labels"), as_vector(reference).ndim == 2
    if soft:
        trusted = checked_histograms(reference, "reference")
    else:
        trusted = checked_grades(reference, n_grades, "reference")
    if trusted.shape not in (given.shape, (len(given), n_grades)):
        raise ValueError(
            f"reference must have a grade or {n_grades} probabilities for each of the "
            f"{len(given)} labels, got the shape {trusted.shape}"
        )
    if tau is not None:
        positive("tau", tau)

    def smoothing(point: np.ndarray) -> Smoothing:
        noise, near, log_tau = point.tolist()
        return Smoothing(noise * near, noise * (1 - near), tau or float(np.exp(log_tau)))

    def log_loss(point: np.ndarray) -> float:
        table = smoothing(point).table(n_grades)
        chances = (trusted * table.T[given]).sum(1) if soft else table[trusted, given]
        return -np.log(chances + SMALLEST_PROBABILITY).mean()

    bounds = [(0, 1), (0, 1), (np.log(NARROWEST_PEAK), np.log(n_grades))]
    fits = [
        minimize(log_loss, [0.5, 0.5, width], method="SLSQP", bounds=bounds, tol=1e-12)
        for width in np.linspace(*bounds[2], 3)
    ]
    return smoothing(min(fits, key=lambda fit: fit.fun).x)


def checked_grades(grades: ArrayLike, n_grades: int, name: str) -> np.ndarray:
    values = as_vector(grades)
    if values.ndim != 1 or not len(values):
        raise ValueError(f"{name} must hold one grade an image, got the shape {values.shape}")
    if len(odd := values[~np.isin(values, range(n_grades))]):
        raise ValueError(f"{name} holds {odd[0]}; grades are integers from 0 to {n_grades - 1}")
    return values.astype(int)
