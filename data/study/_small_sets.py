"""RetinaMNIST, IDRiD and BrEaST, which also fill the tables of ``data/grading``."""

import pandas as pd
from _judging import draws_of, judge, store
from _plan import CLAIMS, HERE, LIU, OURS, SHARED, SINKHORN, frozen_grid

import wtools as wt
from wtools.grading._bootstrap import over_seeds

GRADING = HERE.parent / "grading"
QUICK = SHARED | {"preset": "quick", "learning_rate": (3e-3, 1e-2), "weight_decay": (1e-4, 3e-3)}
WEIGHTED = wt.method("ce", class_weights=0.25, name="ce, weights")
GAIN = ["qwk_diff", "qwk_diff_low", "qwk_diff_high"]


def small_set(name: str) -> None:
    data = getattr(wt.datasets, name)()
    methods = [*LIU, *OURS, "cramer-weighted", WEIGHTED]
    if name != "breast_usg":  # Table 2 has no Sinkhorn rows.
        methods[9:9] = ["w1-sinkhorn", *SINKHORN.values(), "huber-sinkhorn"]
    size = round(0.8 * len(data)) if data.split is None else sum(data.split != "test")
    options = QUICK if name == "retinamnist" else frozen_grid(size)
    runs = wt.compare(data, methods, seeds=5 if name == "idrid" else 3, **options)
    draws = draws_of(runs)
    judge(data.name, size, draws)
    store(GRADING / f"{name}.csv", runs.table().reset_index())

    unadjusted = [
        (reading, *claim[:3], *over_seeds(draws[ours] - draws[claim.baseline, reading, "qwk"]))
        for reading in ("mode", "median")
        for claim in CLAIMS
        if (ours := (claim.method, reading, "qwk")) in draws
        and (claim.baseline, *ours[1:]) in draws
    ]
    columns = ["reading", "claim", "method", "baseline", *GAIN]
    store(GRADING / "claims.csv", pd.DataFrame(unadjusted, columns=columns), data=name)

    steps = wt.compare(data, ["ce", WEIGHTED, "recommended"], seeds=len(draws[ours]), **options)
    blocks = {
        reading: steps.reread(reading=reading, temperature=True).table(baseline=WEIGHTED.name)
        for reading in ("mode", "median", "thresholds", "tuned")
    }
    ablation = pd.concat(blocks, names=["reading"])
    ablation = ablation.filter(regex="^(accuracy|qwk|mae|auc|nll|grades|baseline)")
    store(GRADING / "ablation.csv", ablation.reset_index(), data=name)
