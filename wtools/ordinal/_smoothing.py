"""Label smoothing: targets that allow for a rater's mistakes."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np

from wtools._messages import check_choice
from wtools.transport import distances, positive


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
        peak = np.exp(-distances(n_grades) / self.tau)
        if self.reading == "literal":
            peak = np.exp(peak)
        peak /= peak.sum(1, keepdims=True)
        kept = max(1 - self.xi - self.eta, 0)
        return kept * np.eye(n_grades) + self.xi * peak + self.eta / n_grades
