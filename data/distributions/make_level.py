"""Write level.csv: how often `two_sample` rejects a true null, and how often its band holds.

All samples are synthetic. In each design both groups have one distribution, and a test at 5% should
reject at most 5% of the time. "patients_unnamed" is the same test without `patients`. For the band,
group b goes through another rising map, so that the true shift is known, and the band must hold it
at all 99 percentiles. "bounded" is the median number of those at which both its ends are finite.
"width" is its median width at the median, over that of an ideal interval for the median alone.

bootstrap.csv shows why there is no interval for the distance: how often the plain percentile
bootstrap covers it, for normal samples of 100 and 100.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats

import wtools as wt

N_TESTS, N_BANDS, N_PERMUTATIONS = 4000, 1000, 199
LEVELS = np.arange(1, 100) / 100
Map = Callable[[np.ndarray], np.ndarray]


def grades(*shares: float) -> Map:
    return lambda z: stats.norm.ppf(np.cumsum(shares)).searchsorted(z).astype(float)


def stretched(z: np.ndarray) -> np.ndarray:
    return 0.5 + 1.5 * z


# The grades' CDFs jump just beside percentiles, where a band is most easily wrong.
GRADES = grades(0.1001, 0.1998, 0.4002, 0.1998), grades(0.0499, 0.1502, 0.2998, 0.3002)


@dataclass(frozen=True)
class Design:
    """A value is a map of a standard normal score, part of which is the patient's own."""

    patients: tuple[int, int]
    maps: tuple[Map, Map] = (np.positive, stretched)
    rows: tuple[range, range] = (range(1, 2), range(1, 2))  # Of each patient, drawn evenly.
    correlation: float = 0.0  # Between two scores of one patient.
    n_pairs: int = 0

    def scores(self, rng: np.random.Generator) -> tuple[list[np.ndarray], tuple | None]:
        firsts = 0, self.patients[0] - self.n_pairs
        ids = tuple(
            np.repeat(first + np.arange(n), rng.choice(rows, n))
            for first, n, rows in zip(firsts, self.patients, self.rows, strict=True)
        )
        own = rng.normal(0, self.correlation**0.5, sum(self.patients))
        scores = [
            own[each] + rng.normal(0, (1 - self.correlation) ** 0.5, len(each)) for each in ids
        ]
        return scores, None if self.rows == Design.rows and not self.n_pairs else ids


SOME = range(1, 9), range(1, 9)
DESIGNS = {
    "continuous, 8 and 8": Design((8, 8)),
    "continuous, 50 and 50": Design((50, 50)),
    "continuous, 2,000 and 2,000": Design((2000, 2000)),
    "log-normal, 200 and 200": Design((200, 200), (np.exp, lambda z: np.exp(stretched(z)))),
    "unequal, 15 and 300": Design((15, 300)),
    "five grades, 30 and 60": Design((30, 60), GRADES),
    "five grades, 5,000 and 5,000": Design((5000, 5000), GRADES),
    "rounded, 500 and 500": Design((500, 500), (lambda z: (5 * z).round(),) * 2),
    "10 and 10 patients, 1 to 8 rows": Design((10, 10), rows=SOME, correlation=0.6),
    "8 and 8 patients, 50 rows": Design((8, 8), rows=(range(50, 51),) * 2, correlation=0.8),
    "60 and 150 patients, 1 to 8 rows": Design((60, 150), rows=SOME, correlation=0.6),
    "five grades, 200 and 200 patients": Design((200, 200), GRADES, SOME, 0.6),
    "300 pairs": Design((300, 300), correlation=0.9, n_pairs=300),
    "40 pairs, 10 and 20 alone, 1 to 8 rows": Design(
        (50, 60), rows=SOME, correlation=0.6, n_pairs=40
    ),
    "30 pairs, 1 row against 5": Design(
        (30, 30), rows=(range(1, 2), range(5, 6)), correlation=0.3, n_pairs=30
    ),
    "20 patients of 1 row, 20 of 10": Design((20, 20), rows=(range(1, 2), range(10, 11))),
    "40 patients of 1 to 3 rows, 8 of 4 to 16": Design(
        (40, 8), rows=(range(1, 4), range(4, 17)), correlation=0.6
    ),
    "8 patients of 1 to 8 rows, 30 of 3 to 10": Design(
        (8, 30), rows=(range(1, 9), range(3, 11)), correlation=0.1
    ),
}


def rejects(a: np.ndarray, b: np.ndarray, rng: np.random.Generator, **options: object) -> bool:
    return (
        wt.two_sample(a, b, n_permutations=N_PERMUTATIONS, random_state=rng, **options).pvalue
        <= 0.05
    )


def simulated(design: Design) -> dict[str, float]:
    rng, tests, bands = np.random.default_rng(0), [], []
    for _ in range(N_TESTS):
        scores, ids = design.scores(rng)
        a, b = map(design.maps[0], scores)
        found = {f"level_w{p}": rejects(a, b, rng, p=p, patients=ids) for p in (1, 2)}
        tests.append(found | ({"patients_unnamed": rejects(a, b, rng)} if ids else {}))
    true_a, true_b = (f(stats.norm.ppf(LEVELS)) for f in design.maps)
    for _ in range(N_BANDS):
        scores, ids = design.scores(rng)
        a, b = (f(z) for f, z in zip(design.maps, scores, strict=True))
        band = wt.two_sample(a, b, patients=ids, n_permutations=1, random_state=rng).shift(LEVELS)
        holds = (band["low"] <= true_b - true_a) & (true_b - true_a <= band["high"])
        width = band["high"] - band["low"]
        bands.append((holds.all(), np.isfinite(width).sum(), width[0.5], band["shift"][0.5]))
    holds, bounded, widths, medians = np.transpose(bands)
    pointwise = 2 * 1.96 * medians.std()
    row = pd.DataFrame(tests).mean().to_dict() | {
        "coverage": holds.mean(),
        "bounded": np.median(bounded),
    }
    return row | {"width": np.median(widths) / pointwise if len(set(medians)) > 99 else np.nan}


def bootstrapped(distance: float) -> dict[str, float]:
    rng, estimates, covered = np.random.default_rng(0), [], []
    for _ in range(N_BANDS):
        a, b = rng.normal(size=100), rng.normal(distance, size=100)
        estimates.append(stats.wasserstein_distance(a, b))
        a, b = (np.sort(rng.choice(each, (999, 100))) for each in (a, b))
        low, high = np.quantile(np.abs(a - b).mean(axis=1), [0.025, 0.975])
        covered.append(low <= distance <= high)
    return {"distance": distance, "estimate": np.mean(estimates), "coverage": np.mean(covered)}


if __name__ == "__main__":
    rows = Parallel(2, verbose=10)(map(delayed(simulated), DESIGNS.values()))
    tables = {
        "level": pd.DataFrame(rows, pd.Index(DESIGNS, name="design")).reset_index(),
        "bootstrap": pd.DataFrame(map(bootstrapped, (0, 0.1, 0.2, 0.5, 1))),
    }
    for name, table in tables.items():
        table.to_csv(Path(__file__).with_name(f"{name}.csv"), index=False, float_format="%.4f")
        print(table.round(3).to_string(index=False))
