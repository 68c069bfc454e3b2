"""Ground costs: the cost of moving a unit of mass from one grade to another."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from wtools._arrays import as_array
from wtools.transport._inputs import check_plan_size, checked_histograms, positive

Shape = Literal["linear", "convex", "step", "concave", "asymmetric", "general"]

# Rounding error in a cost's second differences, as a share of its largest value.
_ROUNDING = 8 * np.finfo(float).eps
# Expected costs that differ by less than this share of their size are tied.
_TIE = 1e-12


class Cost:
    """A ground cost: any function of the distance between two grades, or a free matrix.

    .. math:: C_{ij} = f(|i - j|)

    Parameters
    ----------
    f : callable or array of shape (N, N)
        A function with ``f(0) = 0`` and no negative value, or a matrix whose entry (i, j) is the
        cost of a move from grade i of the prediction to grade j of the target.

    References
    ----------
    Liu et al. (2019). Unimodal-uniform constrained Wasserstein training for medical diagnosis.
    Section 3.

    Examples
    --------
    >>> import wtools as wt
    >>> cost = wt.Cost(lambda d: d**0.5)
    >>> cost.shape(5)
    'concave'
    >>> round(float(wt.transport_cost([0.5, 0.5, 0], [0, 0.5, 0.5], cost)), 3)
    0.707
    """

    def __init__(self, f: Callable[[float], Any] | ArrayLike) -> None:
        self._definition = f if callable(f) else _checked_matrix(f)

    def __call__(self, distance: ArrayLike) -> np.ndarray:
        """Evaluate the cost at each distance."""
        if not callable(self._definition):
            raise TypeError("a free matrix is no function of distance; use .matrix(n)")
        return np.vectorize(self._definition, otypes=[float])(as_array(distance, float))[()]

    def matrix(self, n: int) -> np.ndarray:
        """The (n, n) matrix of costs between n grades."""
        if callable(self._definition):
            return self._profile(n)[distances(n)]
        if len(self._definition) != n:
            size = len(self._definition)
            raise ValueError(f"the cost matrix is {size} x {size}, but there are {n} grades")
        return self._definition.copy()

    def shape(self, n: int) -> Shape:
        """How the cost grows over n grades, which decides the exact method.

        One of ``"linear"``, ``"convex"``, ``"step"``, ``"concave"`` and ``"general"``. It is
        read from the values, so a matrix or a function that happens to be convex counts as such.
        An `Asymmetric` cost has a shape of its own, ``"asymmetric"``.
        """
        f = self._profile(n)
        if not callable(self._definition):
            of_distance_alone = np.array_equal(self._definition, f[distances(n)])
            if not of_distance_alone or f[0] != 0 or f.min() < 0:
                return "general"
        # A huge cost at a long distance must not hide the bends at short ones.
        sizes = np.minimum(f.max() / 1e6, np.maximum.accumulate(f)[2:])
        bend, rounding = np.diff(f, 2), _ROUNDING * 1e6 * sizes
        if (np.abs(bend) <= rounding).all():
            return "linear"
        if (bend >= -rounding).all():
            return "convex"
        if (f[1:] == f[1]).all():
            return "step"
        return "concave" if (bend <= rounding).all() else "general"

    def best_grade(self, probabilities: ArrayLike) -> np.ndarray:
        """The Bayes decision, the grade of least expected cost: ``argmin_i sum_j C[i, j] p[j]``.

        It is the median for `Linear`, the mode for `Step`, the grade nearest the mean for
        ``Power(2)``, and a quantile for `Asymmetric`. A tie goes to the lowest grade.
        The `probabilities` of the grades have the shape (..., N), and the result (...).

        Examples
        --------
        >>> import wtools as wt
        >>> costs = wt.Step(), wt.Linear(), wt.Asymmetric(3, 1)
        >>> [int(cost.best_grade([0.4, 0.3, 0.3])) for cost in costs]
        [0, 1, 2]
        """
        p = checked_histograms(probabilities, "probabilities")
        check_plan_size(p.shape[-1])
        prices = self.matrix(p.shape[-1]).T
        expected, rounding = p @ prices, _TIE * (p @ np.abs(prices))
        return (expected - rounding <= (expected + rounding).min(-1, keepdims=True)).argmax(-1)

    def _profile(self, n: int) -> np.ndarray:
        """The costs f(0), ..., f(n - 1)."""
        if not callable(self._definition):
            return self.matrix(n)[0]
        f = self(np.arange(n))
        valid = np.isfinite(f) & (f >= 0)
        if not valid.all():
            d = valid.argmin()
            raise ValueError(f"a ground cost must be finite and not negative, but f({d}) = {f[d]}")
        if f[0] != 0:
            raise ValueError(f"staying in place must be free, but f(0) = {f[0]:g}")
        return f

    def __repr__(self) -> str:
        if callable(self._definition):
            return f"Cost({getattr(self._definition, '__name__', self._definition)})"
        return f"Cost({self._definition.tolist()})"


class _Formula(Cost):
    """A named cost. It defines `_evaluate`, and equals any other that has the same `repr`."""

    def __init__(self) -> None:
        super().__init__(self.__call__)

    def __call__(self, distance: ArrayLike) -> np.ndarray:
        return self._evaluate(np.abs(as_array(distance, float)))[()]

    def _evaluate(self, d: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and repr(other) == repr(self)

    def __hash__(self) -> int:
        return hash(repr(self))


class Linear(_Formula):
    r"""The ground cost :math:`f(d) = d`, which gives the 1-Wasserstein distance.

    The transport cost is the area between the cumulative distribution functions (CDFs) :math:`S`
    and :math:`T` of the two histograms:

    .. math:: W(s, t) = \sum_k |S_k - T_k|

    References
    ----------
    Liu et al. (2019). Unimodal-uniform constrained Wasserstein training for medical diagnosis.
    Equations 2 and 5.

    Examples
    --------
    >>> import wtools as wt
    >>> round(float(wt.transport_cost([0.7, 0.2, 0.1], [0.1, 0.2, 0.7], wt.Linear())), 3)
    1.2
    """

    def _evaluate(self, d: np.ndarray) -> np.ndarray:
        return d


class Power(_Formula):
    r"""A power of the distance as the ground cost: convex for `p` above 1, and concave below.

    .. math:: f(d) = d^p, \qquad p > 0

    For :math:`p \ge 1`, the transport cost is :math:`W_p^p`, the p-Wasserstein distance to the
    power :math:`p`.

    References
    ----------
    Villani (2003). Topics in Optimal Transportation.

    Liu et al. (2019). Unimodal-uniform constrained Wasserstein training for medical diagnosis.
    Section 3.3.1.

    Examples
    --------
    >>> import wtools as wt
    >>> wt.Power(2)([0, 1, 2, 3])
    array([0., 1., 4., 9.])
    >>> wt.Power(2).shape(5), wt.Power(0.5).shape(5)
    ('convex', 'concave')
    """

    def __init__(self, p: float = 2.0) -> None:
        super().__init__()
        self.p = positive("p", p)

    def _evaluate(self, d: np.ndarray) -> np.ndarray:
        return d**self.p

    def __repr__(self) -> str:
        return f"Power({self.p!r})"


class Huber(_Formula):
    r"""A convex ground cost that is quadratic up to the distance `delta`, and linear beyond it.

    .. math::

        f(d) = \begin{cases} d^2 & d \le \delta \\ \delta (2 d - \delta) & d > \delta \end{cases}

    This is twice Huber's loss, as in Liu et al., who write :math:`\tau` for :math:`\delta`.

    References
    ----------
    Huber (1964). Robust estimation of a location parameter.

    Liu et al. (2019). Unimodal-uniform constrained Wasserstein training for medical diagnosis.
    Equation 6.

    Examples
    --------
    >>> import wtools as wt
    >>> wt.Huber(delta=2)([0, 1, 2, 3, 4])
    array([ 0.,  1.,  4.,  8., 12.])
    """

    def __init__(self, delta: float = 1.0) -> None:
        super().__init__()
        self.delta = positive("delta", delta)

    def _evaluate(self, d: np.ndarray) -> np.ndarray:
        return np.where(d <= self.delta, d**2, self.delta * (2 * d - self.delta))

    def __repr__(self) -> str:
        return f"Huber(delta={self.delta!r})"


class Step(_Formula):
    r"""The ground cost that is 1 for any move, however far.

    The transport cost is the total variation distance:

    .. math:: W(s, t) = \frac{1}{2} \sum_k |s_k - t_k|

    References
    ----------
    Liu et al. (2019). Unimodal-uniform constrained Wasserstein training for medical diagnosis.
    Equation 7.

    Examples
    --------
    >>> import wtools as wt
    >>> near, far = [0, 1, 0], [0, 0, 1]
    >>> wt.transport_cost([1, 0, 0], [near, far], wt.Step())
    array([1., 1.])
    """

    def _evaluate(self, d: np.ndarray) -> np.ndarray:
        return (d > 0).astype(float)


class Asymmetric(_Formula):
    r"""A linear ground cost that treats under-grading and over-grading differently.

    Each grade by which the prediction :math:`i` is below the truth :math:`j` costs `under`, and
    each by which it is above costs `over`:

    .. math:: C_{ij} = \mathrm{under} \, (j - i)_+ + \mathrm{over} \, (i - j)_+,

    which up to a factor is the pinball loss of quantile regression. Order matters: the prediction
    is the first histogram, and indexes the rows of `matrix`. With the CDFs :math:`S` of the
    prediction and :math:`T` of the truth, the transport cost is

    .. math:: \sum_k \mathrm{under} \, (S_k - T_k)_+ + \mathrm{over} \, (T_k - S_k)_+.

    References
    ----------
    Koenker and Bassett (1978). Regression quantiles.

    Examples
    --------
    >>> import wtools as wt
    >>> wt.Asymmetric(under=3, over=1).matrix(3)
    array([[0., 3., 6.],
           [1., 0., 3.],
           [2., 1., 0.]])
    """

    def __init__(self, under: float = 3.0, over: float = 1.0) -> None:
        super().__init__()
        self.under, self.over = positive("under", under), positive("over", over)

    @property
    def quantile(self) -> float:
        """``under / (under + over)``: the Bayes decision is this quantile of a prediction."""
        return self.under / (self.under + self.over)

    def matrix(self, n: int) -> np.ndarray:
        """The (n, n) matrix of costs, with a row for each predicted grade."""
        return np.triu(distances(n)) * self.under + np.tril(distances(n)) * self.over

    def shape(self, n: int) -> Shape:
        """Always ``"asymmetric"``."""
        return "asymmetric"

    def _evaluate(self, d: np.ndarray) -> np.ndarray:
        raise TypeError(
            f"{self!r} is no function of distance, since direction matters; "
            "pass it as the cost itself, or use .matrix(n)"
        )

    def __repr__(self) -> str:
        return f"Asymmetric(under={self.under!r}, over={self.over!r})"


CostLike = Cost | Callable[[float], Any] | ArrayLike


def as_cost(cost: CostLike) -> Cost:
    """Wrap a bare function or matrix."""
    if isinstance(cost, type):
        raise TypeError(f"cost must be an instance: write {cost.__name__}(), with the brackets")
    return cost if isinstance(cost, Cost) else Cost(cost)


def distances(n: int) -> np.ndarray:
    """The (n, n) matrix of |i - j|."""
    return np.abs(np.subtract.outer(np.arange(n), np.arange(n)))


def _checked_matrix(matrix: ArrayLike) -> np.ndarray:
    # Inside torch.compile an array appears to have `detach`, so `as_array` takes it for a tensor.
    array = np.asarray(matrix) if isinstance(matrix, np.ndarray) else as_array(matrix)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"cost must be a Cost such as Power(2), a function or a matrix: {matrix!r}")
    if array.ndim != 2 or array.shape[0] != array.shape[1] or not array.size:
        raise ValueError(f"a cost matrix must be square, got shape {array.shape}")
    if not np.isfinite(array).all():
        i, j = np.argwhere(~np.isfinite(array))[0]
        raise ValueError(f"the cost matrix has {array[i, j]} in row {i}, column {j}")
    return array.astype(float)
