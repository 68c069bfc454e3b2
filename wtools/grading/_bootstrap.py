"""Confidence intervals over cases and seeds. Everywhere, resample 0 is the sample itself."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import stats

RESAMPLES = 1000
COUNTS_AT_ONCE = 2**21
FEW = 20  # With fewer events than this, a bootstrap's interval is too short.


def resampled(patients: np.ndarray, resamples: int, random: np.random.Generator) -> np.ndarray:
    """The cluster bootstrap: how often each case is drawn, when whole patients are resampled."""
    present, places = np.unique(patients, return_inverse=True)
    counts = np.ones((resamples + 1, len(patients)), np.uint8)
    for resample in counts[1:]:
        drawn = random.integers(len(present), size=len(present))
        resample[:] = np.bincount(drawn, minlength=len(present))[places]
    return counts


def resampled_in_parts(patients: np.ndarray, resamples: int) -> Iterator[np.ndarray]:
    """How often each distinct one of the cases' `patients` is drawn, the same at every call.

    The resamples come in parts, whose size is bounded. The sample leads each part.
    """
    if resamples < 1:
        raise ValueError(f"resamples must be at least 1, got {resamples}.")
    random, step = np.random.default_rng(0), max(1, COUNTS_AT_ONCE // len(patients))
    for done in range(0, resamples, step):
        yield resampled(np.unique(patients), min(step, resamples - done), random)


def poisson_limit(distances: np.ndarray, mistake: float) -> float:
    """An upper limit on a score's distance from the end of its range, if few mistakes make it up.

    A bootstrap draws no mistake that the sample lacks, so it calls a perfect score certain. This
    is the gamma limit for a sum of rare events (Fay and Feuer, 1997), which allows for one more
    `mistake`. With many events it is NaN.
    """
    draws = _mean_of_seeds(distances)
    if np.isnan(draws[0]):
        return np.nan
    mean, variance = draws[0] + mistake, np.nanvar(draws) + mistake**2
    events = mean**2 / variance
    return stats.gamma.ppf(0.975, events, scale=variance / mean) if events <= FEW + 1 else np.nan


def over_seeds(
    values: np.ndarray,
    level: float = 0.95,
    *,
    symmetric: bool = False,
    holding: Sequence[float] = (),
) -> tuple[float, float, float]:
    """The mean of (seeds, resamples), and its interval. What is undefined is left out.

    A bootstrap of three seeds is far too narrow. So cases get the bootstrap, seeds get Student's t,
    and the two half-widths add in quadrature (the method of Zou and Donner, 2008).

    The interval of the cases is widened to hold the limits in `holding`. A `symmetric` one is
    centred on the estimate, which percentiles could miss if resampling biases it.
    """
    draws = _mean_of_seeds(values)
    shifts = draws[1:][~np.isnan(draws[1:])] - draws[0]
    if np.isnan(shifts).all():
        return draws[0], np.nan, np.nan
    if symmetric:
        ends = np.quantile(np.abs(shifts), 0.95) * np.array([-1, 1])
    else:
        ends = np.quantile(shifts, [0.025, 0.975])
    ends = np.r_[0, ends, np.subtract(holding, draws[0])]
    # Extreme percentiles are too noisy, so other levels are scaled by normal quantiles.
    stretch = stats.norm.ppf((1 + level) / 2) / stats.norm.ppf(0.975)
    of_cases = stretch * np.array([-np.nanmin(ends), np.nanmax(ends)])
    by_seed, of_seeds = values[~np.isnan(values[:, 0]), 0], 0.0
    if (n := len(by_seed)) > 1:
        of_seeds = stats.t.ppf((1 + level) / 2, n - 1) * by_seed.std(ddof=1) / n**0.5
    below, above = np.hypot(of_cases, of_seeds)
    return draws[0], draws[0] - below, draws[0] + above


def _mean_of_seeds(values: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0)
