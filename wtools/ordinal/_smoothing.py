"""Label smoothing: targets that allow for a rater's mistakes, and their fit to real ones."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np
import scipy  # Its submodules are slow to import, and load on first use.
from numpy.typing import ArrayLike

from wtools._arrays import as_vector
from wtools._messages import check_choice
from wtools.transport import Linear, checked_histograms, positive

NARROWEST_PEAK = 0.25  # At a smaller tau, p is nearly one-hot and xi cannot be estimated.
SMALLEST_PROBABILITY = 1e-12  # Keeps the log-loss of a certain mistake finite.


@dataclass(frozen=True)
class Smoothing:
    r"""Liu et al.'s unimodal-uniform label smoothing.

    For the true grade :math:`y` of :math:`N`, the target is

    .. math::

        t_j = (1 - \xi - \eta) \, [j = y] + \xi \, p_j + \frac{\eta}{N}, \qquad
        p_j \propto e^{-|j - y| / \tau}.

    Parameters
    ----------
    xi : float
        The share of inlier noise: errors towards nearby grades, which follow the unimodal ``p``.
    eta : float
        The share of outlier noise: any grade, at random.
    tau : float
        The width of ``p``, in grades.
    reading : {"exponential", "literal"}
        The paper can be read in two ways. ``"exponential"`` is ``p = softmax(-d / tau)``, the
        normalised exponential of its Fig. 4; ``"literal"`` is ``p = softmax(exp(-d / tau))``.

    References
    ----------
    Liu et al. (2019). Unimodal-uniform constrained Wasserstein training for medical diagnosis.
    Section 3.2.

    Szegedy et al. (2016). Rethinking the Inception architecture for computer vision.

    Examples
    --------
    >>> import wtools as wt
    >>> wt.Smoothing().table(5)[2].round(3)
    array([0.02 , 0.038, 0.885, 0.038, 0.02 ])
    """

    xi: float = 0.15
    eta: float = 0.05
    tau: float = 1.0
    _: KW_ONLY
    reading: Literal["exponential", "literal"] = "exponential"

    def __post_init__(self) -> None:
        for name, share in (("xi", self.xi), ("eta", self.eta)):
            if not 0 <= share <= 1:
                raise ValueError(f"{name} must be between 0 and 1, got {share}")
        if self.xi + self.eta > 1 + 1e-12:
            raise ValueError(
                f"xi + eta must be at most 1, got {self.xi} + {self.eta} = {self.xi + self.eta:g}"
            )
        positive("tau", self.tau)
        check_choice("reading", self.reading, "exponential", "literal")

    def table(self, n_grades: int) -> np.ndarray:
        """The (N, N) table whose row y is the target for true grade y."""
        if n_grades < 1:
            raise ValueError(f"n_grades must be at least 1, got {n_grades}")
        peak = np.exp(-Linear().matrix(n_grades) / self.tau)
        if self.reading == "literal":
            peak = np.exp(peak)
        peak /= peak.sum(1, keepdims=True)
        kept = max(1 - self.xi - self.eta, 0)
        return kept * np.eye(n_grades) + self.xi * peak + self.eta / n_grades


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
    starts = [[0.5, 0.5, width] for width in np.linspace(*bounds[2], 3)]
    fits = [
        scipy.optimize.minimize(log_loss, start, method="SLSQP", bounds=bounds, tol=1e-12)
        for start in starts
    ]
    return smoothing(min(fits, key=lambda fit: fit.fun).x)


def checked_grades(grades: ArrayLike, n_grades: int, name: str) -> np.ndarray:
    values = as_vector(grades)
    if values.ndim != 1 or not len(values):
        raise ValueError(f"{name} must hold one grade an image, got the shape {values.shape}")
    if len(odd := values[~np.isin(values, range(n_grades))]):
        raise ValueError(f"{name} holds {odd[0]}; grades are integers from 0 to {n_grades - 1}")
    return values.astype(int)
