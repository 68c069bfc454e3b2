"""Verdicts from the confidence interval of a gain over the baseline."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from wtools.grading._bootstrap import over_seeds
from wtools.grading._predictions import Draws

MARGINS = {"qwk": 0.02, "mae": 0.02, "accuracy": 0.02}
UNTOLD = "cannot be told"


def gains(score: str, values: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """Above 0 where `values` are the better."""
    is_error = score.startswith(("mae", "nll", "rps", "ece"))
    return baseline - values if is_error else values - baseline


def adjusted_level(n_intervals: int) -> float:
    """Bonferroni's, at which all the intervals hold together with 95% confidence.

    Holm's procedure finds more gains, but gives no interval to set against a margin.
    """
    return 1 - 0.05 / max(n_intervals, 1)


def verdict(low: float, high: float, margin: float) -> str:
    if low > 0:
        return "a gain"
    if high < 0:
        return "a loss"
    return f"no gain beyond {margin:g}" if high < margin else UNTOLD


def verdict_table(
    draws: Mapping[str, Draws], baseline: str, primary: str, margins: Mapping[str, float]
) -> pd.DataFrame:
    scores = {name: each.values for name, each in draws.items()}
    if unknown := [score for score in (primary, *margins) if score not in scores[baseline]]:
        raise ValueError(f"There is no score {unknown[0]!r}. Choose from {list(scores[baseline])}.")
    if primary not in margins:
        raise ValueError(f"The primary score needs a margin, as in margins={{{primary!r}: 0.02}}.")
    if not all(0 < margin < np.inf for margin in margins.values()):
        raise ValueError(f"Each margin must be a positive number, got {dict(margins)}.")
    methods, rows = [name for name in scores if name != baseline], []
    for name in methods:
        for score, margin in margins.items():
            level = adjusted_level(1 if score == primary else len(methods) * (len(margins) - 1))
            values = gains(score, scores[name][score], scores[baseline][score])
            gain, low, high = over_seeds(values, level, symmetric=score == "ece")
            if score in draws[name].unbounded:
                low = high = np.nan
            said = verdict(low, high, margin) if (~np.isnan(values[:, 0])).sum() > 1 else UNTOLD
            rows.append((name, score, baseline, gain, low, high, level, said))
    columns = ["method", "score", "baseline", "gain", "low", "high", "level", "verdict"]
    return pd.DataFrame(rows, columns=columns).set_index(columns[:2])
