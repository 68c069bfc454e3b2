"""The knees, on frozen features and fine-tuned."""

from _judging import draws_of, joined, judge
from _plan import LIU, OURS, SHARED, SINKHORN, frozen_grid

import wtools as wt

SEEDS = {200: 10, 1000: 5, 5778: 3}
FINE_TUNED = SHARED | {"preset": "laptop", "size": 104, "crop": (48, 96), "epochs": 3}
FINE_TUNED |= {"bfloat16": False}


def knees() -> None:
    data = wt.datasets.knees()
    data = data.subset(data.split != "val")
    for size, seeds in SEEDS.items():
        methods = [*LIU, *OURS, "cramer-weighted", *(SINKHORN.values() if size == 1000 else ())]
        runs = wt.compare(data, methods, seeds=seeds, train_size=size, **frozen_grid(size))
        judge("knees", size, draws_of(runs))


def finetuned() -> None:
    data, found = wt.datasets.knees(), []

    def run(method: str, rate: float, seeds: int) -> wt.Comparison:
        return wt.compare(data, [method], seeds=seeds, learning_rate=rate, **FINE_TUNED)

    for method in ("ce", "huber-smooth", "energy", "cumulative-link"):
        agreement = {
            rate: run(method, rate, 1).model(method).history["val_qwk"].iloc[-1]
            for rate in (3e-4, 1e-3)
        }
        found.append(draws_of(run(method, max(agreement, key=agreement.get), 3)))
    judge("knees, fine-tuned", 5778, joined(found))
