"""Two samples on a line: how far apart they are, in what way, and whether by chance."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import is_list_like, is_number
from scipy import sparse

from wtools._arrays import as_array, as_vector
from wtools._messages import check_count
from wtools._scale import one_spelling
from wtools.transport._inputs import on_a_line, sample_values
from wtools.transport._line import monotone_pieces
from wtools.transport._measure import Histogram, Measure, are_apart, quantile_steps, variance
from wtools.transport._permutation import Pool, is_lopsided, permutation_test, thinned
from wtools.transport._shift import shift_band

MAX_OBSERVATIONS = 999_999_999  # NumPy's limit for hypergeometric draws. It fits in 32 bits.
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
    _check_one_scale(a, b)
    pool = _pooled([_counted(a, names[0]), _counted(b, names[1])], patients, names)
    measures = [
        given if isinstance(given, Histogram) else Measure(pool.values[own > 0], own[own > 0])
        for given, own in zip((a, b), pool.counts, strict=True)
    ]
    rng = np.random.default_rng(random_state)
    band = partial(shift_band, measures, pool, seed=int(rng.integers(2**63)), progress=progress)
    tested = thinned(pool, rng) if is_lopsided(pool) else pool
    test = permutation_test(tested, p, n_permutations, rng, progress)
    is_in = pool.sizes > 0
    return TwoSample(
        **_distance_and_split(measures[0], measures[1], p),
        p=p,
        pvalue=test.pvalue,
        is_exact=test.is_exact,
        chance=test.chance
        if (tested.counts == pool.counts).all() and not isinstance(a, Histogram)
        else np.nan,
        names=tuple(map(str, names)),
        measures=tuple(measures),
        sizes=tuple(pool.counts.sum(axis=1).tolist()),
        n_patients=None if patients is None else tuple(is_in.sum(axis=1).tolist()),
        n_pairs=0 if patients is None else int(is_in.all(axis=0).sum()),
        n_tested=int(tested.counts.sum()),
        _band=band,
    )


@dataclass(frozen=True, eq=False, repr=False)
class TwoSample:
    """What `two_sample` finds, and documents."""

    p: int
    distance: float
    pvalue: float
    is_exact: bool
    chance: float
    location: float
    spread: float
    shape: float
    names: tuple[str, ...]
    measures: tuple[Measure, ...]
    sizes: tuple[int, ...]
    n_patients: tuple[int, ...] | None
    n_pairs: int
    n_tested: int
    _band: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

    def shift(self, levels: ArrayLike = PERCENTILES) -> pd.DataFrame:
        """Each quantile of `b` less that of `a`, as ``shift``, with ``low`` and ``high``.

        With 95% confidence, the band holds at every percentile and every level given, all at once.
        An end is infinite where too few observations lie beyond the level to bound it.
        """
        asked = as_array(levels, float).ravel()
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
            words += f", on {self.n_tested:,} values drawn to even out the values a patient"
        return words

    def __repr__(self) -> str:
        counts = [f"n = {n:,}" for n in self.sizes]
        for group, n in enumerate(self.n_patients or ()):
            counts[group] += f" in {n:,} patients"
        chance = (
            "" if np.isnan(self.chance) else f", where chance alone gives {_figure(self.chance)}"
        )
        pvalue = "p < 0.001" if self.pvalue < 0.001 else f"p = {self.pvalue:.3f}"
        opening = (
            f"The {self.p}-Wasserstein distance between {self.names[0]} ({counts[0]}) and "
            f"{self.names[1]} ({counts[1]}) was {_figure(self.distance)}{chance} "
            f"({self.test}, {pvalue})"
        )
        if not (whole := self.location + self.spread + self.shape):
            return f"{opening}."
        means = _figures(*(measure.mean[0] for measure in self.measures))
        deviations = _figures(*(variance(measure) ** 0.5 for measure in self.measures))
        return (
            f"{opening}; of the squared 2-Wasserstein distance, {self.location / whole:.0%} was "
            f"location (means {means}), {self.spread / whole:.0%} spread (standard deviations "
            f"{deviations}) and {self.shape / whole:.0%} shape."
        )


def _figure(value: float, digits: int = 3) -> str:
    return np.format_float_positional(value + 0.0, digits, fractional=False, trim="-")


def _figures(a: float, b: float) -> str:
    """Two numbers, with enough digits to show their difference."""
    more = 0 if np.isclose(a, b, 1e-12, 0) else np.log10(max(abs(a), abs(b)) / abs(a - b))
    return " and ".join(_figure(value, max(3, 2 + int(more))) for value in (a, b))


def _distance_and_split(a: Measure, b: Measure, p: int) -> dict[str, Any]:
    ((x,), (S,)), ((y,), (T,)) = (quantile_steps(m.points.T, m.weights) for m in (a, b))
    i, j, masses = monotone_pieces(S, T)
    x, y = x[i] - x[0], y[j] - x[0]  # Far from the origin, a mean loses digits.
    distance, moved = (masses @ np.abs(y - x) ** p) ** (1 / p), masses @ (y - x)
    x, y = x - masses @ x, y - masses @ y
    sd_x, sd_y = np.sqrt(masses @ x**2), np.sqrt(masses @ y**2)
    shape = masses @ (x * sd_y - y * sd_x) ** 2 / (sd_x * sd_y) if min(len(a), len(b)) > 1 else 0
    found = {"distance": distance, "location": moved**2, "spread": (sd_x - sd_y) ** 2}
    return {name: float(value) for name, value in (found | {"shape": shape}).items()}


def _check_one_scale(a: Any, b: Any) -> None:
    """A test would find the difference in how two groups were recorded."""
    bins = [each.bins for each in (a, b) if isinstance(each, Histogram)]
    if len(bins) == 1 or (bins and not are_apart(np.vstack(bins))):
        raise ValueError("the groups are not counted in the same bands; merge bands until they are")
    grades = [list(getattr(getattr(each, "dtype", None), "categories", ())) for each in (a, b)]
    if grades[0] != grades[1] and not all(map(is_number, grades[0] + grades[1])):
        raise ValueError(f"the groups' grades differ: {grades[0]} and {grades[1]}; give one scale")


def _counted(sample: Any, name: str) -> tuple[np.ndarray, np.ndarray | None]:
    """A group's values and, if it has weights, how often each was observed."""
    if not isinstance(sample, Measure):
        return sample_values(sample, name), None
    rows = on_a_line(sample, name).observed
    counts = rows.weights * rows.total
    if not (is_whole := np.isclose(counts, counts.round(), 1e-12, 0)).all():
        raise ValueError(
            f"{name} has fractional weights, such as {counts[is_whole.argmin()]:.6g}, and no "
            "permutation fits those. Give counts of observations, or use wt.distance"
        )
    return rows.points[:, 0], counts.round()


def _pooled(groups: list[tuple], patients: Any, names: tuple[str, str]) -> Pool:
    if sum(len(x) if n is None else n.sum() for x, n in groups) > MAX_OBSERVATIONS:
        raise ValueError(f"the test takes at most {MAX_OBSERVATIONS:,} observations")
    if patients is None:  # Counting first spares a search for each observation.
        groups = [np.unique(x, return_counts=True) if n is None else (x, n) for x, n in groups]
    values = np.union1d(groups[0][0], groups[1][0])
    owners = [np.zeros(len(x), int) for x, _ in groups]
    if patients is not None:
        owners = _numbered(patients, [len(x) for x, _ in groups], names)
    shape, tables = (max(map(np.max, owners)) + 1, len(values)), []
    for (x, n), own, name in zip(groups, owners, names, strict=True):
        entries = np.ones(len(x)) if n is None else n, (own, values.searchsorted(x))
        tables.append(sparse.csr_array(entries, shape, np.int64))
        if patients is not None and np.count_nonzero(tables[-1].sum(axis=1)) < 2:
            raise ValueError(f"{name} has too few patients: one, and a test needs two or more")
    counts = np.array([table.sum(axis=0) for table in tables])
    if patients is None:
        return Pool(values, counts, None)
    is_seen = (tables[0] + tables[1]).sum(axis=1) > 0
    return Pool(values, counts, [table[is_seen] for table in tables])


def _numbered(patients: Any, lengths: list[int], names: tuple[str, str]) -> list[np.ndarray]:
    """Each observation's patient, as a number that the groups share."""
    if not is_list_like(patients) or list(map(is_list_like, patients)) != [True, True]:
        raise ValueError("patients must be a pair of lists: (ids of a, ids of b)")
    for own, n, name in zip(patients, lengths, names, strict=True):
        if len(own) != n:
            raise ValueError(f"{name} has {n:,} values, and {len(own):,} ids in patients")
    ids = one_spelling(np.concatenate([as_vector(own, object) for own in patients]))
    if n_blank := (ids == "").sum():
        raise ValueError(
            f"patients has {n_blank:,} missing ids; fill them, or leave those rows out"
        )
    return np.split(pd.factorize(ids, sort=True)[0], lengths[:1])
