"""Write power.csv: how often seven tests at 5% tell real groups apart, from small samples.

Each repeat draws n values from each of two real groups, with replacement. Every test gets the same
samples, and its p-value from 199 permutations, so ties cost none of them its level. A pilot picks
each pair's n, as that at which the tests' mean power is nearest to a half. The pairs were listed
before any was run. An error is the half-width of a 95% interval, for the difference from W1.

paired.csv is the same for countries that are seen twice, beside SciPy's usual paired tests.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats

import wtools as wt

N_REPEATS, N_PILOT, N_PERMUTATIONS = 2000, 100, 199
SIZES = (12, 20, 30, 50, 80, 130, 200, 320)  # Below 12, ours alone would count every split.


def pairs() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    red, white = (wt.datasets.ordinal_table(f"winequality-{each}") for each in ("red", "white"))
    yield "wines, red and white: quality", red.labels, white.labels
    for column in ("alcohol", "pH", "citric.acid", "residual.sugar"):
        yield f"wines, red and white: {column}", red.features[column], white.features[column]
    players = wt.datasets.ordinal_table("skill")
    for column in ("APM", "HoursPerWeek", "UniqueHotkeys"):
        leagues = (players.features[column][players.labels == league] for league in (4, 5))
        yield f"players, leagues 4 and 5: {column}", *leagues
    weather = wt.datasets.weather()
    for column in ("surftemp", "ozone", "cloudhigh"):
        months = (weather[column][weather["month"] == month] for month in (1, 7))
        yield f"weather, January and July: {column}", *months
    nodules = wt.datasets.lidc()
    for column in ("log_diameter", "elongation"):
        rated = (nodules.features[column][nodules.grades == grade] for grade in (1, 2))
        yield f"nodules, unlikely and indeterminate: {column}", *rated
    world = wt.datasets.population(stand_in=False)
    for column, years in ("fertility", (1960, 1980)), ("life_expectancy", (1990, 2010)):
        both = (world[column].xs(year, level="year") for year in years)
        yield f"countries, {years[0]} and {years[1]}: {column}", *both


def rivals(values: np.ndarray, is_a: np.ndarray) -> dict[str, np.ndarray]:
    """Each statistic for each row of `is_a`, which splits the sorted `values` into equal groups."""
    n, tied = len(values) // 2, np.unique(values, return_counts=True)[1]
    a, b = (np.broadcast_to(values, is_a.shape)[own].reshape(-1, n) for own in (is_a, ~is_a))
    below = is_a.cumsum(axis=1)[:, tied.cumsum() - 1]
    gaps = (2 * below - tied.cumsum()) / n  # Between the CDFs.
    # Scholz and Stephens's form for ties, which is SciPy's.
    middles, own = tied.cumsum() - tied / 2, below - np.diff(below, prepend=0) / 2
    spread = middles * (2 * n - middles) - n * tied / 2
    return {
        "t": np.abs(a.mean(1) - b.mean(1)) / np.sqrt((a.var(1) + b.var(1)) / (n - 1)),
        "Mann-Whitney": np.abs(is_a @ stats.rankdata(values) - n * (2 * n + 1) / 2),
        "Kolmogorov-Smirnov": np.abs(gaps).max(axis=1),
        "Anderson-Darling": (2 * n - 1) * (2 * own - middles) ** 2 @ (tied / spread),
        "energy": np.sqrt(2 * gaps[:, :-1] ** 2 @ np.diff(np.unique(values))),
    }


def check_rivals() -> None:
    """Ours order 50 splits of tied values as SciPy's statistics do."""
    rng = np.random.default_rng(0)
    values = np.sort(rng.poisson(6, 30)).astype(float)
    is_a = rng.permuted(np.tile(np.arange(30) < 15, (50, 1)), axis=1)
    theirs = {
        "t": lambda a, b: abs(stats.ttest_ind(a, b, equal_var=False).statistic),
        "Mann-Whitney": lambda a, b: abs(stats.mannwhitneyu(a, b).statistic - 15**2 / 2),
        "Kolmogorov-Smirnov": lambda a, b: stats.ks_2samp(a, b).statistic,
        "Anderson-Darling": lambda a, b: stats.anderson_ksamp([a, b]).statistic,
        "energy": stats.energy_distance,
    }
    for name, ours in rivals(values, is_a).items():
        with warnings.catch_warnings(action="ignore"):  # Of p-values, which are not used.
            expected = [theirs[name](values[row], values[~row]) for row in is_a]
        assert np.corrcoef(ours, expected)[0, 1] > 1 - 1e-9, name


def rejections(groups: list[np.ndarray], n: int, repeats: int, seed: int) -> pd.DataFrame:
    rng, rows = np.random.default_rng(seed), []
    for _ in range(repeats):
        a, b = (rng.choice(group, n) for group in groups)
        options = {"n_permutations": N_PERMUTATIONS, "random_state": rng}
        found = {f"W{p}": wt.two_sample(a, b, p=p, **options).pvalue for p in (1, 2)}
        order = np.argsort(pooled := np.r_[a, b])
        is_a = np.tile(order < n, (1 + N_PERMUTATIONS, 1))
        is_a[1:] = rng.permuted(is_a[1:], axis=1)
        for name, statistics in rivals(pooled[order], is_a).items():
            found[name] = np.mean(statistics >= statistics[0] * (1 - 1e-9))
        rows.append(found)
    return (pd.DataFrame(rows) <= 0.05).astype(float)


def powers(name: str, *given: np.ndarray) -> pd.DataFrame:
    groups = [np.asarray(group, float) for group in given]
    n = min(SIZES, key=lambda n: abs(rejections(groups, n, N_PILOT, 0).to_numpy().mean() - 0.5))
    found = rejections(groups, n, N_REPEATS, 1)
    errors = 1.96 * found.sub(found["W1"], axis=0).sem()
    return pd.DataFrame(
        {"pair": name, "n": n, "test": list(found), "power": found.mean(), "error": errors}
    )


def paired(column: str, years: tuple[int, int], n: int, world: pd.DataFrame) -> dict:
    rng, rows, ids = np.random.default_rng(1), [], np.arange(n)
    before, after = (world[column].xs(year, level="year").to_numpy() for year in years)
    for drawn in rng.integers(len(before), size=(N_REPEATS, n)):
        a, b = before[drawn], after[drawn]
        options = {"patients": (ids, ids), "n_permutations": N_PERMUTATIONS, "random_state": rng}
        tests = wt.two_sample(a, b, **options), stats.ttest_rel(a, b), stats.wilcoxon(a, b)
        rows.append([test.pvalue <= 0.05 for test in tests])
    found = dict(zip(["W1", "t", "Wilcoxon"], np.mean(rows, axis=0), strict=True))
    return {"pair": f"{column}, {years[0]} and {years[1]}", "n": n} | found


if __name__ == "__main__":
    check_rivals()
    world = wt.datasets.population(stand_in=False)
    twice = pd.DataFrame(
        paired(column, years, 20, world)
        for column in ("fertility", "life_expectancy")
        for years in ((2015, 2020), (2000, 2020))
    )
    twice.to_csv(Path(__file__).with_name("paired.csv"), index=False, float_format="%.4f")
    table = pd.concat(Parallel(2)(delayed(powers)(*pair) for pair in pairs()))
    table.to_csv(Path(__file__).with_name("power.csv"), index=False, float_format="%.4f")
    wide = table.pivot(index=["pair", "n"], columns="test", values="power")
    gains = wide.sub(wide["W1"], axis=0)
    error = stats.t.ppf(0.975, len(wide) - 1) * gains.sem()
    print(
        wide.to_string(),
        pd.DataFrame({"power": wide.mean(), "less W1": gains.mean(), "error": error}),
        sep="\n",
    )
