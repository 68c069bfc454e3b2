"""Write sensitivity.csv: ``python data/noise/make_noise.py``.

Three-fold cross-validation on RetinaMNIST, without its test split, and on BrEaST.
"""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import wtools as wt

SEEDS = range(2)
SHARED = {"folds": 3, "device": "cpu", "threads": 1, "progress": False}
FROZEN = SHARED | {"preset": "frozen", "members": 5, "epochs": 25, "learning_rate": 0.06}
FROZEN |= {"weight_decay": 1e-4, "schedule": "constant", "early_stopping": True}  # Not tuned.
FROZEN |= {"bfloat16": False}  # So that the tables do not depend on the kind of CPU.
THUMBNAILS = SHARED | {"preset": "quick", "members": 1, "epochs": 10, "size": 14}
SWEEPS = {
    "xi": [0, 0.12, 0.15, 0.18, 0.4, 0.8],
    "eta": [0, 0.05, 0.2, 0.5],
    "tau": [0.3, 0.8, 1, 1.1, 3],
}


def scored(comparison: wt.Comparison, truth: np.ndarray) -> Iterator[dict]:
    """A row for each method and seed, with the folds pooled and the grade read as the median."""
    predictions = comparison.reread(reading="median").predictions(ranks=True)
    for (method, seed), rows in predictions.groupby(["method", "seed"], sort=False):
        grades = truth[rows["image"]]
        chances = rows.filter(regex=r"^p\d").to_numpy()[np.arange(len(rows)), grades]
        yield {
            "method": method,
            "seed": seed,
            "fold": "all",
            "qwk": wt.qwk(grades, rows["predicted"]),
            "mae": wt.mae(grades, rows["predicted"]),
            "nll": -np.log(chances.clip(1e-12)).mean(),
        }


def sensitivity(data: wt.GradedImages, run: dict) -> Iterator[dict]:
    """Move one of the paper's settings at a time, under the smoothed d² loss."""
    settings = [(name, value) for name, values in SWEEPS.items() for value in values]
    smoothings = [dataclasses.replace(wt.Smoothing(), **{name: float(v)}) for name, v in settings]
    methods = [
        wt.Method(repr(each), wt.WassersteinLoss(wt.Power(2), smoothing=each))
        for each in dict.fromkeys(smoothings)
    ]
    rows = list(scored(wt.compare(data, methods, seeds=SEEDS, **run), data.grades))
    for (name, value), smoothing in zip(settings, smoothings, strict=True):
        for row in rows:
            if row["method"] == repr(smoothing):
                setting = {"data": data.name, "parameter": name, "value": value}
                yield setting | row | {"method": "w2-smooth"}


def main() -> None:
    retinas = wt.datasets.retinamnist()
    sets = (retinas.subset(retinas.split != "test"), THUMBNAILS), (wt.datasets.breast_usg(), FROZEN)
    table = pd.DataFrame(row for data, run in sets for row in sensitivity(data, run))
    table.round(4).to_csv(Path(__file__).with_name("sensitivity.csv"), index=False)


if __name__ == "__main__":
    main()
