"""Write precision.csv: what bfloat16 features do to the scores, judged with no test image.

Five folds and three seeds of untuned frozen heads, on IDRiD's training images and on BrEaST.
Differences are from the same method in float32. It needs a CPU with instructions for bfloat16.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from _long_runs import UNTUNED_HEADS, compare, write

import wtools as wt

METHODS = ["ce", "cramer-weighted"]
COLUMNS = [
    score + part
    for score in ("qwk", "mae", "nll")
    for part in ("", "_diff", "_diff_low", "_diff_high")
]


def paired(exact: wt.Comparison, rounded: wt.Comparison, method: str) -> pd.Series:
    """The two as methods of one comparison, so that they share its resamples."""
    both = {"float32": exact, "bfloat16": rounded}
    runs = [replace(run, method=name) for name in both for run in both[name]._runs_of(method)]
    methods = dict.fromkeys(both, exact.settings["methods"][method])
    joined = replace(exact, settings=exact.settings | {"methods": methods}, _runs=runs)
    return joined.table().loc["bfloat16", COLUMNS].astype(float)


def moved(data: wt.GradedImages, rounded: wt.Comparison, method: str) -> pd.Series:
    """How the first seed's models grade their scored images on a CPU without bfloat16."""
    changed, shifts = [], []
    for fold, scored in rounded.predictions(method, ranks=True).query("seed == 0").groupby("fold"):
        model = rounded.model(method, seed=0, fold=fold)
        model.settings["recipe"]["bfloat16"] = False
        found = model.grade(data.subset(scored["image"].to_numpy()), device="cpu")
        columns = [f"p{grade}" for grade in range(data.n_grades)]
        shifts += list(np.abs(found[columns].to_numpy() - scored[columns].to_numpy()).max(axis=1))
        changed += list(found["grade"] != np.array(data.grade_names)[scored["predicted"]])
    return pd.Series({"moved_grades": np.mean(changed), "moved_probability": max(shifts)})


if __name__ == "__main__":
    idrid, rows = wt.datasets.idrid(), {}
    for data in (wt.datasets.breast_usg(), idrid.subset(idrid.split != "test")):
        exact, rounded = (
            compare(data, METHODS, folds=5, bfloat16=b, **UNTUNED_HEADS) for b in (False, True)
        )
        if not rounded.settings["recipe"]["bfloat16"]:
            raise SystemExit("This CPU has no instructions for bfloat16.")
        for method in METHODS:
            parts = paired(exact, rounded, method), moved(data, rounded, method)
            rows[data.name, method] = pd.concat(parts)
    write("precision", pd.DataFrame(rows).T.rename_axis(["data", "method"]))
