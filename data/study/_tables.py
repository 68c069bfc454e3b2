"""The 15 tables at three sizes."""

import dataclasses

import numpy as np
import pandas as pd
from _judging import OTHERS, Draws, as_one_unit, draws_of, joined, judge, store
from _plan import HERE, LIU, NATURAL, OURS, SINKHORN, table_grid

import wtools as wt
from wtools.datasets._tables import ORDINAL_CHECKSUMS

SIZES, SEEDS = (100, 400, 1600), 3
POOL = 6000  # Training sets are drawn from so many rows at most, which saves encoding the rest.


def divided(name: str) -> wt.GradedFeatures:
    data = wt.datasets.ordinal_table(name)
    n_test = min(1000, round(0.3 * len(data)))
    data = data.subset(np.random.default_rng(0).permutation(len(data))[: n_test + POOL])
    return dataclasses.replace(data, split=np.where(np.arange(len(data)) < n_test, "test", "train"))


def tables() -> None:
    sets = {name: divided(name) for name in ORDINAL_CHECKSUMS}
    rows = {name: np.sum(data.split == "train") for name, data in sets.items()}
    for size in SIZES:
        methods, found = [*LIU, *OURS, *[SINKHORN[1]] * (size == 100)], {}
        for name in (name for name in sets if rows[name] >= size):
            runs = wt.compare(sets[name], methods, seeds=SEEDS, train_size=size, **table_grid(size))
            found[name] = as_one_unit(draws_of(runs, resamples=1))
        groups = {
            "tables": found,
            "natural tables": [name for name in found if name in NATURAL],
            "binned tables": [name for name in found if name not in NATURAL],
            "large tables": [name for name in found if rows[name] >= max(SIZES)],
        }
        for group, names in groups.items():
            judge(group, size, joined(found[name] for name in names), others=OTHERS)
        store(HERE / "tables.csv", _by_table(found), size=size)


def _by_table(found: dict[str, Draws]) -> pd.DataFrame:
    return pd.DataFrame(
        {"table": name, "natural": name in NATURAL, "method": method}
        | {score: draws[method, "tuned", score][0, 0] for score in ("qwk", "mae")}
        | {"qwk_by_mode": draws[method, "mode", "qwk"][0, 0]}
        for name, draws in found.items()
        for method in dict.fromkeys(key[0] for key in draws)
    )
