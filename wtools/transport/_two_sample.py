"""Two samples on a line: how far apart they are, in what way, and whether by chance."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wtools._arrays import as_array
from wtools._messages import check_count, p_in_words
from wtools.transport._line import monotone_pieces
from wtools.transport._measure import Histogram, Measure, variance
from wtools.transport._permutation import Outcome, permutation_test
from wtools.transport._pool import Pool, exchangeable, pooled
from wtools.transport._shift import shift_band

MAX_LEVELS = 2000  # The band holds every draw at every level.
PERCENTILES = np.arange(1, 100) / 100


def two_sample(
    a: ArrayLike | Measure,
    b: ArrayLike | Measure,
    *,
    p: int = 1,
    patients: tuple[ArrayLike, ArrayLike] | None = None,
    names: tuple[str, str] = ("a", "b"),
    n_permutations: int = 9999,
    progress: bool = True,
    random_state: int | np.random.Generator | None = 0,
) -> "TwoSample":
    r"""Compare two samples of numbers by their Wasserstein distance, with a permutation test.

    With quantile functions :math:`Q`, means :math:`m`, standard deviations :math:`\sigma`, and
    :math:`\rho` the correlation of :math:`Q_a` and :math:`Q_b`,

    .. math::

        W_p^p &= \int_0^1 |Q_b(u) - Q_a(u)|^p \, du, \\
        W_2^2 &= (m_a - m_b)^2 + (\sigma_a - \sigma_b)^2 + 2 \sigma_a \sigma_b (1 - \rho).

    The three terms are location, spread and shape. The null hypothesis is that the groups have
    one distribution.

    Parameters
    ----------
    a, b : numbers, grades as an ordered categorical, or a `Measure` on a line
        A measure's weights must be whole numbers, which are counts.
    p : {1, 2}
        The order of the distance, and so of the test.
    patients : pair of arrays, optional
        An id for each observation of `a`, and for each of `b`. Whole patients are then permuted
        and resampled. One who is in both groups is paired: their two sets of values swap places.
        If patients have clearly more observations in one group, no such exchange is fair, so the
        test leaves some out at random.
    names : pair of str
        What the sentence and the plot call the groups.
    n_permutations : int
        How many splits are drawn. If there are no more than that, or few enough to list at once,
        all are counted and the p-value is exact.
    progress : bool
        Show a bar for work that lasts more than two seconds.
    random_state : int, Generator or None
        Seeds the permutations and the band.

    Returns
    -------
    TwoSample
        It prints as a sentence. ``shift(levels)`` gives the shift function with its band, which
        `plots.shift_function` draws. It has these attributes:

        - distance, pvalue, is_exact.
        - chance: the mean distance over the splits. Noise alone gives about this much, so a
          sample's distance overstates a small true one. NaN if the test used other data than the
          distance: the middles of bands, or some of each patient's observations.
        - location, spread, shape: the terms above, in squared units. Variances are divided by n.
        - sizes, n_patients, measures: for each group.
        - n_pairs: the patients who are in both. n_tested: the observations that the test used.

    References
    ----------
    Doksum (1974). Empirical probability plots and statistical inference for nonlinear models in the
    two-sample case.

    Irpino and Verde (2015). Basic statistics for distributional symbolic variables: a new
    metric-based approach.

    Schefzik et al. (2021). Fast identification of differential distributions in single-cell
    RNA-sequencing data with waddR.

    The manual's page :doc:`/docs/distributions`.

    Examples
    --------
    >>> import wtools as wt
    >>> result = wt.two_sample([4, 4.5, 5, 5, 5.5, 6], [0, 1, 2, 8, 9, 10])
    >>> round(result.distance, 3), round(result.pvalue * 924), round(result.spread, 3)
    (3.5, 46, 11.813)
    """
    check_count("p", p, 1, 2)
    check_count("n_permutations", n_permutations)
    if isinstance(names, str) or len(names) != 2:
        raise ValueError(f"names must be a pair, one for each group, got {names!r}")
    pool, rng = pooled(a, b, patients, names), np.random.default_rng(random_state)
    measures = [
        given if isinstance(given, Histogram) else Measure(pool.values[own > 0], own[own > 0])
        for given, own in zip((a, b), pool.counts, strict=True)
    ]
    band = partial(shift_band, measures, pool, seed=int(rng.integers(2**63)), progress=progress)
    test = permutation_test(exchangeable(pool, rng), p, n_permutations, rng, progress)
    return TwoSample(names, measures, pool, test, band)


class TwoSample:
    """What `two_sample` finds, and documents."""

    def __init__(
        self,
        names: tuple[str, str],
        measures: list[Measure],
        pool: Pool,
        test: Outcome,
        band: Callable,
    ) -> None:
        self.names, self.measures, self._band = tuple(map(str, names)), tuple(measures), band
        self.p, self.pvalue, self.chance, self.is_exact, self.n_tested = test
        self.distance, self.location, self.spread, self.shape = _compared(measures, self.p)
        self.sizes, is_in = tuple(pool.counts.sum(axis=1).tolist()), pool.sizes > 0
        self.n_patients = tuple(is_in.sum(axis=1).tolist()) if pool.by_patient else None
        self.n_pairs = int(is_in.all(axis=0).sum()) if pool.by_patient else 0
        if self.n_tested < sum(self.sizes) or isinstance(measures[0], Histogram):
            self.chance = np.nan

    def shift(self, levels: ArrayLike = PERCENTILES) -> pd.DataFrame:
        """Each quantile of `b` less that of `a`, as ``shift``, with ``low`` and ``high``.

        With 95% confidence, the band holds at every percentile and every level given, all at once.
        An end is infinite where too few observations lie beyond the level to bound it. It takes
        up to 2,000 `levels`.
        """
        asked = as_array(levels, float).ravel()
        check_count("the number of levels", len(asked), 1, MAX_LEVELS)
        a, b = (measure.quantile(asked) for measure in self.measures)
        grid = np.union1d(PERCENTILES, asked.round(12))
        low, high = self._usual_band if len(grid) == len(PERCENTILES) else self._band(grid)
        places = grid.searchsorted(asked.round(12))
        columns = {"shift": b - a, "low": low[places], "high": high[places]}
        return pd.DataFrame(columns, pd.Index(asked, name="level"))

    @cached_property
    def _usual_band(self) -> tuple[np.ndarray, np.ndarray]:
        return self._band(PERCENTILES)

    @property
    def test(self) -> str:
        """The test, in words."""
        words = "exact permutation test" if self.is_exact else "permutation test"
        if self.n_patients is None:
            return words
        if not self.n_pairs:
            words += " of patients"
        elif n_others := sum(self.n_patients) - 2 * self.n_pairs:
            words += f" of {self.n_pairs:,} paired and {n_others:,} unpaired patients"
        else:
            words = f"paired {words}"
        if self.n_tested < sum(self.sizes):
            words += f", on {self.n_tested:,} values drawn to balance the rows per patient"
        return words

    def __repr__(self) -> str:
        counts = [f"n = {n:,}" for n in self.sizes]
        for group, n in enumerate(self.n_patients or ()):
            counts[group] += f" in {n:,} patients"
        # All numbers in the data's units end at the distance's third figure.
        places = 2 - int(np.floor(np.log10(self.distance or 1)))

        def figures(*values: float) -> str:
            return " and ".join(f"{round(v, places):z,.{max(places, 0)}f}" for v in values)

        sentence = (
            f"The {self.p}-Wasserstein distance between {self.names[0]} ({counts[0]}) and "
            f"{self.names[1]} ({counts[1]}) was {figures(self.distance)}"
        )
        if self.chance > 0:
            sentence += f", where chance alone gives {figures(self.chance)}"
        sentence += f" ({self.test}, {p_in_words(self.pvalue)})"
        if whole := self.location + self.spread + self.shape:
            means = figures(*(measure.mean[0] for measure in self.measures))
            deviations = figures(*(variance(measure) ** 0.5 for measure in self.measures))
            sentence += (
                f"; of the squared 2-Wasserstein distance, {self.location / whole:.0%} was "
                f"location (means {means}), {self.spread / whole:.0%} spread (standard deviations "
                f"{deviations}) and {self.shape / whole:.0%} shape"
            )
        return f"{sentence}."


def _compared(measures: list[Measure], p: int) -> tuple[float, ...]:
    """The distance, location, spread and shape of two measures whose points are sorted."""
    (a, b), masses = measures, [each.weights * each.total for each in measures]
    if not isinstance(a, Histogram):  # Whole counts keep equal levels equal, across any gap.
        masses = list(map(np.round, masses))
    i, j, shares = monotone_pieces(*(each.cumsum() / each.sum() for each in masses))
    # Far from the origin, a mean loses digits.
    x, y = a.points[i, 0] - a.points[0], b.points[j, 0] - a.points[0]
    distance, moved = (shares @ np.abs(y - x) ** p) ** (1 / p), shares @ (y - x)
    x, y = x - shares @ x, y - shares @ y
    sd_x, sd_y = np.sqrt(shares @ x**2), np.sqrt(shares @ y**2)
    shape = shares @ (x * sd_y - y * sd_x) ** 2 / (sd_x * sd_y) if min(len(a), len(b)) > 1 else 0
    return tuple(map(float, (distance, moved**2, (sd_x - sd_y) ** 2, shape)))
