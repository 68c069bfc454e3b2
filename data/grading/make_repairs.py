"""Write repairs.csv: repairs for the collapse, judged with no test image.

Three seeds of three folds, on RetinaMNIST's training and validation images. Differences are from
plain cross-entropy, with the mode as its decision rule.
"""

import pandas as pd
from _long_runs import compare, write

import wtools as wt

TRAINED = [
    ("ce", "none", {}),
    ("ce", "class weights", {"class_weights": 1}),
    ("w2-smooth", "none", {}),
    ("w2-smooth", "warm start", {"warm_start": 0.5}),
    ("w2-smooth", "mixture", {"mixture": 0.5}),
    ("w2-smooth", "class weights", {"class_weights": 1}),
    ("w1-smooth", "mixture", {"mixture": 0.5}),
    ("cramer", "mixture", {"mixture": 0.5}),
]
READ = {
    "temperature": {"temperature": True},
    "median": {"temperature": True, "reading": "median"},
    "thresholds": {"temperature": True, "reading": "thresholds"},
    "tuned": {"temperature": True, "reading": "tuned"},
}


def repairs(data: wt.GradedImages, **options: object) -> pd.DataFrame:
    """A row for each loss, repair in training, and way of reading."""
    methods = [
        wt.method(loss, name=loss if repair == "none" else f"{loss}, {repair}", **changes)
        for loss, repair, changes in TRAINED
    ]
    comparison = compare(data.subset(data.split != "test"), methods, folds=3, **options)
    tables = {"mode": comparison.table()}
    for reading, rule in READ.items():
        tables[reading] = comparison.reread(suffix=f", {reading}", **rule).table()[len(methods) :]
    losses, names, _ = zip(*TRAINED, strict=True)
    table = pd.concat(t.assign(loss=losses, repair=names, reading=r) for r, t in tables.items())
    return table.set_index(["loss", "repair", "reading"], append=True)


if __name__ == "__main__":
    write("repairs", repairs(wt.datasets.retinamnist(), preset="quick"))
