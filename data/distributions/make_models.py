"""Write models.csv: four ways to make a row of a distribution, on countries that were held out.

The data is each country's ages, and its ages at death, in 15 years. Five folds of countries each
get PCA, and regression on fertility and life expectancy. A year is also guessed as the mean of the
rows of two years either side of it. Every guess is projected back onto true distributions. Where
that or the row has settings, they are chosen by the error on the training countries.

There are two errors. W2, in years and from 200 quantiles, is what quantile rows are fitted to
lower. Total variation, the share of people in the wrong band, is nearer to what histograms are.
A "gap" is a way's error less that of quantiles, and its "margin" is half a 95% interval over
the countries.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import ot
import pandas as pd
from scipy import stats
from scipy.optimize import isotonic_regression
from scipy.special import softmax
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression

import wtools as wt

N_QUANTILES, N_FOLDS = 200, 5
EDGES = {"ages": np.arange(0, 106, 5), "ages_at_death": np.r_[0, 1, 5:106:5]}


class Described(NamedTuple):
    """Distributions, in the two forms in which they are scored."""

    rows: np.ndarray
    shares: np.ndarray


class Way(NamedTuple):
    rows: np.ndarray
    back: Callable[[np.ndarray], Described]


def ways(truth: Described, edges: np.ndarray) -> dict[str, list[Way]]:
    """Each way, under each of its settings."""
    embedding = wt.QuantileEmbedding(N_QUANTILES, bounds=(edges[0], edges[-1]))
    levels = np.r_[0, (np.arange(N_QUANTILES) + 0.5) / N_QUANTILES, 1]

    def from_quantiles(rows: np.ndarray) -> Described:
        measures = embedding.inverse_transform(rows)
        cdfs = [
            np.interp(edges[1:-1], np.r_[edges[0], m.points[:, 0], edges[-1]], levels)
            for m in measures
        ]
        return Described(embedding.transform(measures), np.diff(cdfs, prepend=0, append=1))

    def from_shares(shares: np.ndarray) -> Described:
        kept = shares.clip(0) / shares.clip(0).sum(axis=1, keepdims=True)
        return Described(wt.QuantileEmbedding(N_QUANTILES, bins=edges).transform(kept), kept)

    def from_cdfs(rising: Callable, rows: np.ndarray) -> Described:
        return from_shares(np.diff(np.clip(list(map(rising, rows)), 0, 1), prepend=0, append=1))

    def from_logs(added: float, rows: np.ndarray) -> Described:
        return from_shares(softmax(rows, axis=1) * (1 + added * rows.shape[1]) - added)

    logs = {
        added: np.log(truth.shares + added)
        for added in (1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 0.003, 0.01, 0.03, 0.1, 0.3, 1)
    }
    return {
        "quantiles": [Way(truth.rows, from_quantiles)],
        "histograms": [
            Way(truth.shares, from_shares),
            Way(truth.shares, lambda rows: from_shares(ot.utils.proj_simplex(rows.T).T)),
        ],
        "log-histograms": [
            Way(each - each.mean(axis=1, keepdims=True), partial(from_logs, added))
            for added, each in logs.items()
        ],
        "CDFs": [
            Way(truth.shares.cumsum(axis=1)[:, :-1], partial(from_cdfs, rising))
            for rising in (lambda row: isotonic_regression(row).x, np.sort)
        ],
    }


def tasks(world: pd.DataFrame) -> Iterator[tuple[str, np.ndarray, Callable]]:
    """Each task's cases, and what guesses all rows from them and from which are for training."""
    everywhere, years = np.ones(len(world), bool), world.index.get_level_values("year")
    rates = world[["fertility", "life_expectancy"]]

    def reduced(k: int, rows: np.ndarray, train: np.ndarray) -> np.ndarray:
        pca = PCA(k, svd_solver="full").fit(rows[train])
        return pca.inverse_transform(pca.transform(rows))

    def regressed(rows: np.ndarray, train: np.ndarray) -> np.ndarray:
        return LinearRegression().fit(rates[train], rows[train]).predict(rates)

    def between(steps: int, rows: np.ndarray, _: np.ndarray) -> np.ndarray:
        return (np.roll(rows, steps, axis=0) + np.roll(rows, -steps, axis=0)) / 2

    for k in (1, 2, 3):
        yield f"PCA, {k}", everywhere, partial(reduced, k)
    yield "regression", everywhere, regressed
    for span in (5, 10, 20):
        # The rates of 1950 are those of 1955, so that year is left out.
        inside = (years - span > years.min()) & (years + span <= years.max())
        yield f"between, {span}", inside, partial(between, span // 5)


def errors(way: Way, guess: np.ndarray, truth: Described, cases: np.ndarray) -> pd.DataFrame:
    found = way.back(guess[cases])
    w2 = np.linalg.norm(found.rows - truth.rows[cases], axis=1)
    variation = np.abs(found.shares - truth.shares[cases]).sum(axis=1) / 2
    return pd.DataFrame({"W2": w2, "total variation": variation}, cases)


def held_out(
    settings: list[Way], guess: Callable, truth: Described, cases: np.ndarray, folds: np.ndarray
) -> pd.DataFrame:
    parts = []
    for fold in range(N_FOLDS):
        guesses = [(way, guess(way.rows, folds != fold)) for way in settings]
        sample = np.flatnonzero(cases & (folds != fold))[
            ::7
        ]  # Seven is prime to the years' number.
        best = pd.DataFrame([errors(*each, truth, sample).mean() for each in guesses]).idxmin()
        test = np.flatnonzero(cases & (folds == fold))
        parts.append(
            pd.DataFrame({k: errors(*guesses[n], truth, test)[k] for k, n in best.items()})
        )
    return pd.concat(parts)


def compared(world: pd.DataFrame, column: str) -> Iterator[dict]:
    countries = pd.factorize(world.index.get_level_values("country"))[0]
    folds = np.random.default_rng(0).permutation(countries.max() + 1)[countries] % N_FOLDS
    shares = np.array([measure.observed.weights for measure in world[column]])
    truth = Described(wt.QuantileEmbedding(N_QUANTILES).transform(world[column]), shares)
    for task, cases, guess in tasks(world):
        means = {}
        for name, settings in ways(truth, EDGES[column]).items():
            found = held_out(settings, guess, truth, cases, folds)
            means[name] = own = found.groupby(countries[found.index]).mean()
            gaps = own - means["quantiles"]
            for score in own:
                margin = stats.t.ppf(0.975, len(gaps) - 1) * gaps[score].sem()
                row = {"data": column, "task": task, "score": score, "way": name}
                yield row | {
                    "error": own[score].mean(),
                    "gap": gaps[score].mean(),
                    "margin": margin,
                }


if __name__ == "__main__":
    world = wt.datasets.population(stand_in=False)
    table = pd.DataFrame(row for column in EDGES for row in compared(world, column))
    table.to_csv(Path(__file__).with_name("models.csv"), index=False, float_format="%.4f")
    print(
        table.pivot(index=["score", "data", "task"], columns="way", values="error")
        .round(3)
        .to_string()
    )
