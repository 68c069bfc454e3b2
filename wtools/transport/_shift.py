"""A simultaneous 95% confidence band for the difference of two quantile functions.

A true quantile lies between two neighbouring order statistics, whose rank is binomial. Drawing one
of the two in each group gives the mid-p form of the melded interval (Fay et al., 2015), which ties
do not harm. With patients, the rank comes from the Bayesian bootstrap (Rubin, 1981) of patients.
"""

from bisect import bisect
from collections.abc import Sequence

import numpy as np

from wtools._messages import progress_bar
from wtools.transport._measure import Histogram, Measure
from wtools.transport._pool import Pool

N_DRAWS = 5000
MAY_MISS = 0.05


def shift_band(
    measures: Sequence[Measure], pool: Pool, levels: np.ndarray, seed: int, progress: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The band's two ends at rising `levels`. One is infinite where the data cannot bound it."""
    rng, sizes = np.random.default_rng(seed), pool.counts.sum(axis=1)
    is_above = rng.random((2, N_DRAWS, 1)) < 0.5
    if pool.by_patient is None:
        steps = np.diff(levels, prepend=0, append=1)
        ranks = np.cumsum([rng.multinomial(n, steps, N_DRAWS)[:, :-1] for n in sizes], 2) + is_above
    else:
        ranks = _ranks_by_patient(pool, levels, is_above, rng, progress)
    shares = (ranks - 0.5) / sizes[:, None, None]
    beyond = np.select([shares < 0, shares > 1], [-np.inf, np.inf])
    least, most = np.stack(list(map(_limits, measures, shares.clip(0, 1))), axis=1) + beyond
    # The ranks set the band's width. Tied values would hide most of the levels at which it can err.
    depth = _depth(_both_ways(shares + beyond, shares + beyond))
    low, minus_high = np.split(np.sort(_both_ways(least, most), axis=0)[depth], 2)
    return low, 0 - minus_high


def _ranks_by_patient(
    pool: Pool, levels: np.ndarray, is_above: np.ndarray, rng: np.random.Generator, progress: bool
) -> np.ndarray:
    """By group, draw and level. One unseen patient lies above all the others, or below.

    With one observation a patient, that gives the binomial ranks. It also allows for few patients.
    """
    ranks, sizes = np.empty((2, N_DRAWS, len(levels))), pool.sizes.astype(float)
    # The unseen patient is as large as that of a typical observation.
    unseen = np.square(sizes).sum(axis=1) / sizes.sum(axis=1)
    tables = zip(pool.by_patient or (), pool.counts, strict=True)
    by_value = [table.T.tocsr()[counts > 0].astype(float) for table, counts in tables]
    ends = [np.append(0, counts[counts > 0].cumsum()) for counts in pool.counts]
    for draw in progress_bar(range(N_DRAWS), "resampling", progress):
        weights = rng.standard_exponential(sizes.shape[1])
        for group, beyond in enumerate(unseen * rng.standard_exponential(2)):
            below = np.append(0, (by_value[group] @ weights).cumsum())
            reach = levels * (below[-1] + beyond) - (0 if is_above[group, draw] else beyond)
            ranks[group, draw] = np.interp(reach, below, ends[group], 0, ends[group][-1] + 1)
    return np.ceil(ranks)


def _limits(measure: Measure, levels: np.ndarray) -> np.ndarray:
    """The least and the most that these quantiles can be. Bins leave them that open."""
    if isinstance(measure, Histogram):
        return measure.bins_at(levels)
    return np.stack([measure.quantile(levels)] * 2)


def _both_ways(least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Each draw's least b - a and a - b. If both lie beyond the data, either may be lower."""
    with np.errstate(invalid="ignore"):
        return np.fmax(np.hstack(least[::-1] - most), -np.inf)


def _depth(curves: np.ndarray) -> int:
    """The deepest place among the sorted `curves` that only 5% of new ones fall below anywhere.

    A curve that is below place k + 1 of all is below place k of the others.
    """
    floors = np.sort(curves, axis=0)[2 : int(N_DRAWS * MAY_MISS / 2)]
    return bisect(floors, MAY_MISS, key=lambda floor: (curves < floor).any(axis=1).mean())
