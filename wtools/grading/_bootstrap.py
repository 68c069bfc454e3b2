"""Confidence intervals over cases and seeds. Everywhere, resample 0 is the sample itself."""

import numpy as np
from scipy import stats

RESAMPLES = 1000


def resampled(
    groups: np.ndarray, rows: np.ndarray, resamples: int, random: np.random.Generator
) -> np.ndarray:
    """The cluster bootstrap: how often each item is drawn, when whole groups are resampled."""
    present, group = np.unique(groups[rows], return_inverse=True)
    counts = np.ones((resamples + 1, len(groups)), np.uint8)
    for resample in counts[1:]:
        drawn = random.integers(len(present), size=len(present))
        resample[rows] = np.bincount(drawn, minlength=len(present))[group]
    return counts


def interval(
    name: str, draws: np.ndarray, levels: tuple[float, float] = (0.025, 0.975)
) -> dict[str, float]:
    defined = draws[1:][~np.isnan(draws[1:])]
    low, high = np.quantile(defined, levels) if len(defined) else (np.nan, np.nan)
    return {f"{name}_low": low, f"{name}_high": high}


def symmetric_interval(name: str, draws: np.ndarray) -> dict[str, float]:
    """Centred on the estimate, which a percentile interval could miss if resampling biases it."""
    radius = interval("", np.abs(draws - draws[0]), (0, 0.95))["_high"]
    return {f"{name}_low": draws[0] - radius, f"{name}_high": draws[0] + radius}


def t_radius(values: np.ndarray, level: float = 0.95) -> float:
    """Half the width of Student's interval for the mean. It is 0 for a single value."""
    if len(values) < 2:
        return 0.0
    return stats.t.ppf((1 + level) / 2, len(values) - 1) * values.std(ddof=1) / len(values) ** 0.5


def over_seeds(
    values: np.ndarray, level: float = 0.95, *, symmetric: bool = False
) -> tuple[float, float, float]:
    """The mean of (seeds, resamples), and its interval. What is undefined is left out.

    A bootstrap of three seeds is far too narrow. So cases get the bootstrap, seeds get Student's t,
    and the two half-widths add in quadrature (the method of Zou and Donner, 2008).
    """
    with np.errstate(invalid="ignore"):
        draws = np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0)
    low, high = (symmetric_interval if symmetric else interval)("", draws).values()
    # Extreme percentiles are too noisy, so other levels are scaled by normal quantiles.
    stretch = stats.norm.ppf((1 + level) / 2) / stats.norm.ppf(0.975)
    of_cases = stretch * np.maximum([draws[0] - low, high - draws[0]], 0)
    below, above = np.hypot(of_cases, t_radius(values[~np.isnan(values[:, 0]), 0], level))
    return draws[0], draws[0] - below, draws[0] + above
