"""Write tables.csv: `OrdinalClassifier()` beside four rivals, on 15 tables at two sizes.

Each table gives up 30% of its rows, and at most 1,000, as its test set. Training sets are drawn
from the rest. Every rival gets the classifier's encoding of the columns and folds dealt alike, is
tuned on those folds by the ranked probability score, and averages its five fits. All are read by
the median. The script resumes from its own table, and then prints the summary.
"""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from _long_runs import write
from scipy import optimize, special, stats
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import wtools as wt
from wtools.datasets._tables import ORDINAL_CHECKSUMS
from wtools.grading._splits import deal
from wtools.grading.inputs._encoding import Encoding

SIZES, DRAWS = (100, 400), 3
NATURAL = ("affairs", "auto_riskness", "skill", "winequality-red", "winequality-white")
OURS, KEYS = "OrdinalClassifier", ["model", "table", "size", "draw"]
PENALTIES = (0.01, 0.1, 0.3, 1, 3, 10, 100)

# From training inputs, their grades and new inputs: each setting's probabilities of seen grades.
Rival = Callable[[np.ndarray, np.ndarray, np.ndarray], Iterator[np.ndarray]]


def logistic(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> Iterator[np.ndarray]:
    for penalty in PENALTIES:
        yield LogisticRegression(C=1 / penalty, max_iter=2000).fit(X, y).predict_proba(new)


def forest(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> Iterator[np.ndarray]:
    for leaf, share in itertools.product((1, 3, 8), ("sqrt", 0.6)):
        trees = RandomForestClassifier(60, min_samples_leaf=leaf, max_features=share)
        yield trees.set_params(random_state=int(y[:20].sum())).fit(X, y).predict_proba(new)


def boosting(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> Iterator[np.ndarray]:
    for depth, rounds in ((1, 160), (4, 80)):
        trees = HistGradientBoostingClassifier(
            max_iter=rounds, max_depth=depth, min_samples_leaf=5, l2_regularization=1
        )
        for done, probabilities in enumerate(trees.fit(X, y).staged_predict_proba(new), 1):
            if done in (5, 10, 20, 40, 80, 160):
                yield probabilities


def proportional_odds(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> Iterator[np.ndarray]:
    """McCullagh's model with a ridge penalty, solved to convergence."""
    ranks, width = np.unique(y, return_inverse=True)[1], X.shape[1]

    def cumulative(theta: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        cuts = np.r_[-np.inf, np.cumsum(theta[width:]), np.inf]
        return special.expit(cuts - (inputs @ theta[:width])[:, None])

    def loss(theta: np.ndarray, penalty: float) -> tuple[float, np.ndarray]:
        below, above = np.take_along_axis(cumulative(theta, X), ranks[:, None] + [0, 1], 1).T
        chance, slopes = above - below + 1e-12, theta[:width]
        low, high = (side * (1 - side) / chance for side in (below, above))
        by_cut = np.bincount(ranks, low)[1:] - np.bincount(ranks, high)[:-1]
        gradient = np.r_[X.T @ (high - low) + penalty * slopes, np.cumsum(by_cut[::-1])[::-1]]
        return penalty * slopes @ slopes / 2 - np.log(chance).sum(), gradient

    cuts = special.logit(np.cumsum(np.bincount(ranks))[:-1] / len(ranks))
    theta = np.r_[np.zeros(width), np.diff(cuts, prepend=0)]
    bounds = [(None, None)] * (width + 1) + [(1e-6, None)] * (len(cuts) - 1)
    for penalty in PENALTIES[::-1]:
        theta = optimize.minimize(loss, theta, (penalty,), jac=True, bounds=bounds).x
        yield np.diff(cumulative(theta, new))


def on_scale(probabilities: np.ndarray, seen: np.ndarray, n_grades: int) -> np.ndarray:
    return probabilities @ np.eye(n_grades)[seen]


def ranked_probability_score(probabilities: np.ndarray, grades: np.ndarray) -> np.ndarray:
    steps = np.arange(probabilities.shape[-1] - 1) >= grades[:, None]
    return ((probabilities.cumsum(-1)[..., :-1] - steps) ** 2).mean(axis=(-1, -2))


def tuned(rival: Rival, train: wt.GradedFeatures, test: wt.GradedFeatures, draw: int) -> np.ndarray:
    y, rows = train.grades, np.arange(len(train))
    encoding = Encoding.fit(train, rows, None, clips=True)
    X, new = encoding.inputs(train.features), encoding.inputs(test.features)
    seed = int(np.random.RandomState(draw).randint(2**31))  # As the classifier draws its own.
    scores, predictions = [], []
    for fit, held in deal(rows, np.unique(y, return_inverse=True)[1], rows, 5, seed):
        tried = np.array(list(rival(X[fit], y[fit], np.vstack([X[held], new]))))
        tried = on_scale(tried, np.unique(y[fit]), train.n_grades)
        scores.append(ranked_probability_score(tried[:, : len(held)], y[held]))
        predictions.append(tried[:, len(held) :])
    return np.mean(predictions, axis=0)[np.argmin(np.sum(scores, axis=0))]


def ours(train: wt.GradedFeatures, test: wt.GradedFeatures, draw: int) -> np.ndarray:
    grader = wt.OrdinalClassifier(random_state=draw).fit(train.features, train.grades)
    return on_scale(grader.predict_proba(test.features), grader.classes_, train.n_grades)


MODELS = {
    "proportional odds": partial(tuned, proportional_odds),
    "logistic regression": partial(tuned, logistic),
    "random forest": partial(tuned, forest),
    "gradient boosting": partial(tuned, boosting),
    OURS: ours,
}


def parts(table: str, size: int, draw: int) -> tuple[wt.GradedFeatures, wt.GradedFeatures]:
    """A small table gives all the training rows that it has."""
    data = wt.datasets.ordinal_table(table)
    order = np.random.default_rng(0).permutation(len(data))
    test, pool = np.split(order, [min(1000, round(0.3 * len(data)))])
    return data.subset(np.random.default_rng([1, draw]).permutation(pool)[:size]), data.subset(test)


def scores_of(probabilities: np.ndarray, grades: np.ndarray) -> dict[str, float]:
    medians = (probabilities.cumsum(axis=1) < 0.5).sum(axis=1)
    rps = float(ranked_probability_score(probabilities, grades))
    return {"mae": np.abs(medians - grades).mean(), "rps": rps}


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    """Means, and each rival's excess over ours with a 95% t interval. The table is the unit."""
    means = runs.groupby(["size", "table", "model"])[["mae", "rps"]].mean().unstack()
    rows = {}
    for size, score, model in itertools.product(SIZES, ("mae", "rps"), MODELS):
        every = means.loc[size, score]
        natural = every.index.isin(NATURAL)
        for scales, each in {"all": every, "natural": every[natural]}.items():
            excess = each[model] - each[OURS]
            margin = stats.t.ppf(0.975, len(excess) - 1) * excess.sem()
            found = each[model].mean(), excess.mean(), margin, (excess > 0).sum()
            rows[scales, size, score, model] = found
    columns = ["mean", "excess", "margin", "tables won"]
    return pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows), columns).sort_index()


if __name__ == "__main__":
    stored = Path(__file__).with_name("tables.csv")
    runs = pd.read_csv(stored).set_index(KEYS).to_dict("index") if stored.exists() else {}
    for key in itertools.product(MODELS, ORDINAL_CHECKSUMS, SIZES, range(DRAWS)):
        if key not in runs:
            train, test = parts(*key[1:])
            probabilities = MODELS[key[0]](train, test, key[3])
            runs[key] = {"rows": len(train)} | scores_of(probabilities, test.grades)
            write("tables", pd.DataFrame.from_dict(runs, orient="index").rename_axis(KEYS))
    print(summary(pd.read_csv(stored)).round(4).to_string())
