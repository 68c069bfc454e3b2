"""RetinaMNIST, IDRiD and BrEaST, which also fill the tables of ``data/grading``."""

from _judging import draws_of, judge, store
from _plan import HERE, LIU, OURS, SHARED, SINKHORN, frozen_grid

import wtools as wt

GRADING = HERE.parent / "grading"
QUICK = SHARED | {"preset": "quick", "learning_rate": (3e-3, 1e-2), "weight_decay": (1e-4, 3e-3)}
WEIGHTED = wt.method("ce", class_weights=0.25, name="ce, weights")


def small_set(name: str) -> None:
    data = getattr(wt.datasets, name)()
    methods = [*LIU, *OURS, "cramer-weighted", WEIGHTED]
    if name != "breast_usg":  # Table 2 has no Sinkhorn rows.
        methods[9:9] = ["w1-sinkhorn", *SINKHORN.values(), "huber-sinkhorn"]
    size = round(0.8 * len(data)) if data.split is None else sum(data.split != "test")
    options = QUICK if name == "retinamnist" else frozen_grid(size)
    runs = wt.compare(data, methods, seeds=5 if name == "idrid" else 3, **options)
    judge(data.name, size, draws_of(runs))
    store(GRADING / f"{name}.csv", runs.table().reset_index())
