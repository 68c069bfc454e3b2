"""Write scores.csv, gaps.csv and smoothing.csv: ``python data/metric/make_metric.py``.

Three-fold cross-validation on RetinaMNIST, without its test split, and on BrEaST.
"""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import wtools as wt
from wtools.grading._bootstrap import RESAMPLES
from wtools.grading._predictions import Draws, Predictions

SEEDS, FOLDS = range(3), 3
SHARED = {"device": "cpu", "threads": 1, "progress": False}
FROZEN = SHARED | {"preset": "frozen", "members": 5, "epochs": 25, "learning_rate": 0.06}
FROZEN |= {"weight_decay": 1e-4, "schedule": "constant", "early_stopping": True}  # Not tuned.
FROZEN |= {"bfloat16": False}  # So that the tables do not depend on the kind of CPU.
THUMBNAILS = SHARED | {"preset": "quick", "members": 1, "epochs": 10, "size": 14}
# The other methods are held against "ce".
BASELINES = {"w2-learned": "w2", "w2-mixed-learned": "w2-mixed", "w2-fitted": "w2-smooth"}


def held_out(comparison: wt.Comparison) -> pd.DataFrame:
    return comparison.reread(reading="median").predictions(ranks=True)


def study(data: wt.GradedImages, run: dict) -> dict[str, pd.DataFrame]:
    """Every metric and smoothing is fitted without the fold on which it is scored."""
    learned = wt.Method("w2-learned", wt.LearnedMetricLoss(data.n_grades))
    mixed = wt.method("w2", mixture=0.5, name="w2-mixed")
    both = wt.method(learned, mixture=0.5, name="w2-mixed-learned")
    methods = ["ce", "w2", learned, mixed, both, "w2-smooth"]
    comparison = wt.compare(data, methods, seeds=SEEDS, folds=FOLDS, **run)
    predictions, gaps, smoothings = [held_out(comparison)], [], []
    for (seed, fold), rows in comparison.predictions("ce", ranks=True).groupby(["seed", "fold"]):
        where = {"seed": seed, "fold": fold}
        for name in learned.name, both.name:
            found = np.mean([loss.gaps for loss in comparison.model(name, **where).losses], axis=0)
            gaps += [{"method": name} | where | {"gate": k, "gap": g} for k, g in enumerate(found)]

        scored = np.isin(np.arange(len(data)), rows["image"])
        inner = held_out(wt.compare(data.subset(~scored), ["ce"], seeds=[seed], folds=2, **run))
        smoothing = wt.fit_smoothing(inner["predicted"], inner["grade"], data.n_grades)
        smoothings.append(where | {"xi": smoothing.xi, "eta": smoothing.eta, "tau": smoothing.tau})
        smoothings[-1]["changed"] = np.mean(inner["predicted"] != inner["grade"])

        fitted = wt.Method("w2-fitted", wt.WassersteinLoss(wt.Power(2), smoothing=smoothing))
        this_fold = dataclasses.replace(data, split=np.where(scored, "test", "train"))
        predictions.append(held_out(wt.compare(this_fold, [fitted], seeds=[seed], **run)))
    scores = scores_of(pd.concat(predictions), data)
    tables = {"scores": scores, "gaps": gaps, "smoothing": smoothings}
    return {
        name: pd.DataFrame({"data": data.name} | row for row in rows)
        for name, rows in tables.items()
    }


def scores_of(predictions: pd.DataFrame, data: wt.GradedImages) -> Iterator[dict]:
    """Means over seeds, with the interval of `wt.compare` for the gain in QWK."""
    images, draws = np.arange(len(data)), {}
    for method, rows in predictions.groupby("method", sort=False):
        read = rows.pivot(index="image", columns="seed", values="predicted")
        by_seed = [
            Predictions(data.scale, data.grades, read[seed].to_numpy(), None, images, seed=seed)
            for seed in SEEDS
        ]
        draws[method], baseline = Draws(by_seed, RESAMPLES), BASELINES.get(method, "ce")
        gain, low, high = draws[method].difference(draws[baseline], "qwk")
        chances = rows.filter(regex=r"^p\d").to_numpy()[np.arange(len(rows)), rows["grade"]]
        yield {
            "method": method,
            "qwk": draws[method].interval("qwk")[0],
            "mae": wt.mae(rows["grade"], rows["predicted"]),
            "nll": -np.log(chances.clip(1e-12)).mean(),
            "baseline": baseline,
            "qwk_diff": gain,
            "qwk_diff_low": low,
            "qwk_diff_high": high,
        }


def without_test(data: wt.GradedImages) -> wt.GradedImages:
    return data.subset(data.split != "test")


def main() -> None:
    studies = [
        study(without_test(wt.datasets.retinamnist()), THUMBNAILS),
        study(wt.datasets.breast_usg(), FROZEN),
    ]
    for name in studies[0]:
        table = pd.concat(each[name] for each in studies)
        table.round(4).to_csv(Path(__file__).with_name(f"{name}.csv"), index=False)


if __name__ == "__main__":
    main()
