"""How often a 95% interval holds the truth. The studies are simulated.

For a difference in QWK, two graders see each case's grade through Gaussian noise, of which they
share a part. Each seed scales a grader's noise by chance, as a lucky or unlucky training does. The
truth is the expected difference over all cases and seeds. The peer is a percentile bootstrap of
cases and seeds.

For one grader's scores, there are two grades, whose Gaussian readings lie some way apart. For its
calibration, the log-odds that it states are Gaussian, and the true ones are a line in them.
"""

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import norm

import wtools as wt
from benchmarks._harness import Row
from wtools.grading._bootstrap import RESAMPLES, over_seeds, resampled
from wtools.ordinal import kappa

SHARES, NOISES = np.array([0.4, 0.2, 0.2, 0.14, 0.06]), np.array([0.8, 0.85])
GRADES, STUDIES = np.arange(5), 2000


def true_difference(seed_spread: float) -> float:
    """From the exact confusion matrices, averaged over the seeds' luck by quadrature."""
    luck, weights = np.polynomial.hermite_e.hermegauss(31)
    noise = (NOISES[:, None] * np.exp(seed_spread * luck))[..., None, None]
    cuts = np.r_[-np.inf, GRADES[:-1] + 0.5, np.inf] - GRADES[:, None]
    joint = SHARES[:, None] * np.diff(norm.cdf(cuts / noise))
    chance, costs = SHARES[:, None] * joint.sum(-2, keepdims=True), (GRADES[:, None] - GRADES) ** 2
    first, second = 1 - (joint * costs).sum((-2, -1)) / (chance * costs).sum((-2, -1))
    return np.average(first - second, weights=weights)


def coverage(n_seeds: int, n_cases: int, seed_spread: float, studies: int) -> np.ndarray:
    """The shares of the studies in which our interval, and the peer's, hold the truth."""
    rng, cases, truth = np.random.default_rng(0), np.arange(n_cases), true_difference(seed_spread)
    # Cases are exchangeable, so every study can use the same resamples.
    counts, held = resampled(cases, RESAMPLES, rng).astype(float), []
    for _ in range(studies):
        grades = rng.choice(GRADES, n_cases, p=SHARES)
        shared, own, of_run = (rng.normal(size=(*s, n_cases)) for s in [(), (2, 1), (2, n_seeds)])
        luck = np.exp(seed_spread * rng.normal(size=(2, n_seeds, 1)))
        errors = 0.8 * shared + 0.18**0.5 * (own + of_run)  # Of variance 1.
        read = np.rint(grades + NOISES[:, None, None] * luck * errors).clip(0, 4)
        kappas = kappa(grades[:, None], read.reshape(-1, n_cases).T, counts).T
        values = kappas[:n_seeds] - kappas[n_seeds:]
        drawn = np.take_along_axis(values, rng.integers(n_seeds, size=values.shape), 0).mean(0)
        intervals = over_seeds(values)[1:], np.quantile(drawn[1:], [0.025, 0.975])
        held.append([low <= truth <= high for low, high in intervals])
    return np.mean(held, axis=0)


def two_grades(positives: int, negatives: int, separation: float, studies: int) -> pd.Series:
    """The share of the studies in which `evaluate` holds each true score. NaN if it gives none."""
    rng, grades = np.random.default_rng(0), np.repeat([0, 1], [negatives, positives])
    truth = pd.Series(
        {
            "tnr_0": norm.cdf(separation - norm.ppf(0.95)),
            "accuracy": norm.cdf(separation / 2),
            "auc": norm.cdf(separation / 2**0.5),
        }
    )
    held = []
    for _ in range(studies):
        risk = expit(rng.normal(separation * (grades - 0.5)))
        table = wt.evaluate(grades, np.c_[1 - risk, risk], resamples=400).loc[truth.index]
        held.append(truth.between(table["low"], table["high"]).where(table["low"].notna()))
    return pd.DataFrame(held, dtype=float).mean()


def calibration(n_cases: int, level: float, slope: float, studies: int) -> pd.Series:
    """As `two_grades`, where the true log-odds are ``level + slope * stated``."""
    rng, grid = np.random.default_rng(0), norm.ppf((np.arange(10**5) + 0.5) / 10**5, -1, 1.5)
    ratio = expit(level + slope * grid).mean() / expit(grid).mean()
    truth, held = pd.Series({"oe_0": ratio, "slope_0": slope}), []
    for _ in range(studies):
        stated = rng.normal(-1, 1.5, n_cases)
        grades, risk = 1 * (rng.random(n_cases) < expit(level + slope * stated)), expit(stated)
        table = wt.evaluate(grades, np.c_[1 - risk, risk], grades=[0, 1], resamples=400)
        table = table.loc[truth.index]
        held.append(truth.between(table["low"], table["high"]).where(table["low"].notna()))
    return pd.DataFrame(held, dtype=float).mean()


def scores_row(what: str, shares: pd.Series) -> Row:
    said = shares.map("{:.1%}".format, na_action="ignore").fillna("no interval")
    return Row(
        what,
        ", ".join(f"`{score}` {share}" for score, share in said.items()),
        "",
        f"each within ± {1.96 * np.sqrt(0.95 * 0.05 / (STUDIES // 2)):.1%}",
        "at least 93%",
        shares.min() >= 0.93,
    )


def run() -> list[Row]:
    rows = []
    for n_seeds in (2, 3, 5):
        for n_cases, spread in ((100, 0.0), (400, 0.05), (1600, 0.25)):
            ours, peer = coverage(n_seeds, n_cases, spread, STUDIES)
            error = 1.96 * np.sqrt(ours * (1 - ours) / STUDIES)
            rows.append(
                Row(
                    f"{n_seeds} seeds, {n_cases:,} cases; seeds vary the noise by {spread:.0%}",
                    f"{ours:.1%} ± {error:.1%}",
                    f"percentile bootstrap: {peer:.1%}",
                    f"{100 * (ours - peer):+.1f} points",
                    "at least 93%",
                    ours >= 0.93,
                )
            )
    for positives, negatives in ((10, 10), (24, 100), (75, 100), (150, 100)):
        for separation in (1.5, 3, 4.5):
            shares = two_grades(positives, negatives, separation, STUDIES // 2)
            what = f"{positives} positives and {negatives} negatives, {separation} SD apart"
            rows.append(scores_row(what, shares))
    for n_cases, level, slope in (
        (60, 0, 1),
        (200, -2, 0.5),
        (200, 0, 2),
        (1000, -4, 1),
        (1000, 1, 0.5),
        (100, 6, 1),
    ):
        what = f"{n_cases:,} cases, whose true log-odds are {level} + {slope} × those stated"
        rows.append(scores_row(what, calibration(n_cases, level, slope, STUDIES // 2)))
    return rows
