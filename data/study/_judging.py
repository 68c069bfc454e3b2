"""From comparisons to the study's tables of scores and of claims."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from _plan import CLAIMS, HERE, Claim

import wtools as wt
from wtools._cache import sole_writer
from wtools._files import atomic_path, cache_folder
from wtools.grading._bootstrap import RESAMPLES, over_seeds
from wtools.grading._reports import ERRORS, adjusted_level, verdict
from wtools.ordinal import READINGS

# By method, reading and score: a row for each seed or table, and a column for each resample.
Draws = dict[tuple[str, str, str], np.ndarray]

PRIMARY, RPS_MARGIN = ("tuned", "qwk"), 0.002
OTHERS = [("mode", "qwk"), ("median", "qwk"), ("tuned", "rps")]
OTHERS += [(rule, score) for score in ("mae", "accuracy") for rule in ("tuned", "mode", "median")]
SPECIFICITIES = [("mode", f"tnr_{cut}") for cut in range(3)]


def read_by(comparison: wt.Comparison, reading: str, temperature: bool = True) -> wt.Comparison:
    return comparison.reread(reading=reading, temperature=temperature and reading == "tuned")


def draws_of(
    comparison: wt.Comparison, resamples: int = RESAMPLES, temperature: bool = True
) -> Draws:
    """Every method under every reading. What no reading changes is taken under the mode."""
    found = {}
    for reading in READINGS:
        for method, draws in read_by(comparison, reading, temperature)._draws(resamples).items():
            scores = list(draws.values) if reading == "mode" else ["mae", "accuracy", "qwk"]
            if reading == "tuned" and not np.isnan(draws.values["rps"]).all():
                scores.insert(2, "rps")
            found |= {(method, reading, score): draws.values[score] for score in scores}
    return found


def joined(parts: Iterable[Draws]) -> Draws:
    """More seeds, more tables or more methods."""
    rows: dict[tuple[str, str, str], list[np.ndarray]] = {}
    for part in parts:
        for key, values in part.items():
            rows.setdefault(key, []).append(values)
    return {key: np.vstack(values) for key, values in rows.items()}


def as_one_unit(draws: Draws) -> Draws:
    """A table's mean over seeds. Its two columns are equal, since tables alone are the sample."""
    return {key: np.full((1, 2), values[:, 0].mean()) for key, values in draws.items()}


def claims_of(
    draws: Draws,
    claims: list[Claim],
    others: list[tuple[str, str]],
    primaries: Sequence[tuple[str, str]] = (PRIMARY,),
) -> pd.DataFrame:
    rows = []
    for claim in claims:
        for reading, score in [*primaries, *others]:
            pair = [draws.get((name, reading, score)) for name in (claim.method, claim.baseline)]
            if any(values is None for values in pair):
                continue
            level = adjusted_level(len(primaries if (reading, score) in primaries else others))
            margin = RPS_MARGIN if score == "rps" else claim.margin
            gains = pair[1] - pair[0] if score.startswith(ERRORS) else pair[0] - pair[1]
            gain, low, high = over_seeds(gains, level)
            rows.append(
                claim._asdict()
                | {"margin": margin, "reading": reading, "score": score, "units": len(pair[0])}
                | {"gain": gain, "low": low, "high": high, "verdict": verdict(low, high, margin)}
            )
    return pd.DataFrame(rows)


def scores_of(draws: Draws, baseline: str) -> pd.DataFrame:
    """Means, and QWK's 95% intervals. These are not adjusted, and get no verdict."""
    rows: dict[tuple[str, str], dict[str, float]] = {}
    for (method, reading, score), values in draws.items():
        row = rows.setdefault((method, reading), {})
        if score == "qwk":
            found = *over_seeds(values), *over_seeds(values - draws[baseline, reading, score])
            ends = "", "_low", "_high", "_diff", "_diff_low", "_diff_high"
            row |= {score + end: value for end, value in zip(ends, found, strict=True)}
        elif score in ("mae", "accuracy", "rps", "nll"):
            row[score] = values[:, 0].mean()
    table = pd.DataFrame.from_dict(rows, orient="index").assign(baseline=baseline)
    return table.rename_axis(["method", "reading"]).reset_index()


def judge(
    data: str,
    size: int,
    draws: Draws,
    claims: list[Claim] = CLAIMS,
    others: list[tuple[str, str]] = OTHERS + SPECIFICITIES,
    baseline: str = "ce",
) -> None:
    store(HERE / "claims.csv", claims_of(draws, claims, others), data=data, size=size)
    store(HERE / "scores.csv", scores_of(draws, baseline), data=data, size=size)
    print(f"Judged {data} at {size}.", flush=True)


def store(path: Path, table: pd.DataFrame, digits: str = "%.4f", **block: object) -> None:
    """Replace the rows of one `block`, and keep those of the others. Parts may run at once."""
    table = table.assign(**block)[[*block, *table]]
    with sole_writer(cache_folder() / "study"):
        if block and path.exists():
            stored = pd.read_csv(path)
            others = stored[(stored[list(block)] != pd.Series(block)).any(axis=1)]
            table = pd.concat([table, others]).sort_values(list(block), kind="stable")
        with atomic_path(path) as partial:
            table.to_csv(partial, index=False, float_format=digits)
