"""Write centring.csv: the columns of ``Comparison.table`` for a grader whose true scores are known.

All is simulated. An image of grade y gives the reading y + N(0, 0.8²), and the grader states the
exact posterior, sharpened so that it is too sure of itself. The truth is its score on four million
images, by scikit-learn where it has that score. Each study has five folds and one seed.
"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn import metrics

import wtools as wt
from wtools.grading._runs import Run

SHARES = np.array([0.45, 0.25, 0.15, 0.09, 0.06])
NOISE, SHARPNESS, FOLDS = 0.8, 2.0, 5


def draw(n: int, rng: np.random.Generator, sharpness: float) -> tuple[np.ndarray, np.ndarray]:
    grades = rng.choice(len(SHARES), n, p=SHARES)
    readings = grades + rng.normal(0, NOISE, n)
    evidence = -0.5 * ((readings[:, None] - np.arange(len(SHARES))) / NOISE) ** 2
    return grades, softmax(sharpness * (np.log(SHARES) + evidence), axis=1)


def truth(n: int = 4_000_000, sharpness: float = SHARPNESS) -> pd.Series:
    grades, chances = draw(n, np.random.default_rng(1), sharpness)
    predicted, scores = chances.argmax(axis=1), {}
    for cut in range(len(SHARES) - 1):
        above = chances[:, cut + 1 :].sum(axis=1)
        scores[f"tnr_{cut}"] = np.mean(
            above[grades <= cut] < np.quantile(above[grades > cut], 0.05)
        )
    scores["accuracy"] = metrics.accuracy_score(grades, predicted)
    scores["qwk"] = metrics.cohen_kappa_score(grades, predicted, weights="quadratic")
    scores["mae"] = metrics.mean_absolute_error(grades, predicted)
    scores["auc"] = metrics.roc_auc_score(grades, chances, multi_class="ovr")
    scores["nll"] = metrics.log_loss(grades, chances)
    excess = pd.Series(chances.max(axis=1) - (predicted == grades))
    scores["ece"] = excess.groupby(chances.max(axis=1).clip(max=0.99) // 0.1).sum().abs().sum() / n
    return pd.Series(scores)


def study(n: int, rng: np.random.Generator, sharpness: float = SHARPNESS) -> wt.Comparison:
    """What `wt.compare` would return, had it trained this grader."""
    grades, chances = draw(n, rng, sharpness)
    folds = [np.argsort(grades, kind="stable")[fold::FOLDS] for fold in range(FOLDS)]
    runs = [Run("ce", 0, k, Path(), *[rows, chances[rows]] * 2) for k, rows in enumerate(folds)]
    settings = {"data": "simulated", "grade_names": list("01234"), "bootstrap": "images"}
    settings["methods"] = {"ce": {"reading": "mode", "temperature": False}}
    images = {"names": np.arange(n).astype(str), "grades": grades, "groups": np.arange(n)}
    return wt.Comparison(settings, images, runs, {})


def by_fold(comparison: wt.Comparison) -> pd.Series:
    """The mean of the folds' own scores, with no refusal of a cut for its few positives."""
    means = comparison.scores().mean(numeric_only=True)
    for cut in range(len(SHARES) - 1):
        above = [f"p{grade}" for grade in range(cut + 1, len(SHARES))]
        with warnings.catch_warnings(action="ignore"):
            tnrs = [
                wt.tnr_at_tpr(rows["grade"] > cut, rows[above].sum(axis=1))
                for _, rows in comparison.predictions().groupby("fold")
            ]
        means[f"tnr_{cut}"] = np.nanmean(tnrs)
    return means


def centring(n: int, n_studies: int, true: pd.Series, resamples: int = 400) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    studies = [study(n, rng) for _ in range(n_studies)]
    tables = pd.concat(each.table(resamples=resamples) for each in studies)
    low, high = (tables[true.index + end].set_axis(true.index, axis=1) for end in ("_low", "_high"))
    columns = {
        "truth": true,
        "pooled": tables[true.index].mean(),
        "standard_error": tables[true.index].sem(),
        "mean_of_folds": pd.DataFrame(map(by_fold, studies))[true.index].mean(),
        "defined": low.notna().mean(),
        "coverage": ((low <= true) & (true <= high)).sum() / low.notna().sum(),
    }
    return pd.DataFrame(columns).rename_axis("score")


if __name__ == "__main__":
    true = truth()
    table = pd.concat({n: centring(n, 400, true) for n in (400, 2000)}, names=["images"])
    table.to_csv(Path(__file__).with_name("centring.csv"), float_format="%.4f")
