"""Many small heads as one batch, beside the same heads one at a time. The tables are synthetic.

Both sides are the whole of what `compare` does to train: encoding, tuning and making the models.
"""

import time
from unittest.mock import patch

import numpy as np

import wtools as wt
from benchmarks._harness import Row, duration
from benchmarks.tables import table
from wtools.grading import _stack
from wtools.grading._feed import Setup
from wtools.grading._fit import fit_models
from wtools.grading._recipe import candidates
from wtools.grading._splits import Plan, deal

METHODS, SEEDS = ("ce", "w1", "w2-smooth", "cramer"), 2


def train(setup: Setup, plans: list[Plan], stacked: bool) -> tuple[float, np.ndarray]:
    """Seconds, and every model's probabilities for its training rows."""
    models, start = [], time.perf_counter()
    methods = [wt.method(name) for name in METHODS]
    # With no memory for a stack, each head trains by itself.
    with patch.object(_stack, "BYTES_AT_ONCE", _stack.BYTES_AT_ONCE if stacked else 0):
        fit_models(setup, methods, plans, lambda *run: models.append(run[2]))
    seconds = time.perf_counter() - start
    return seconds, np.array([model.predict_proba(setup.data) for model in models])


def row(what: str, n_rows: int, n_columns: int, **changes: object) -> Row:
    data, rows = wt.GradedFeatures(*table(n_rows, n_columns)), np.arange(n_rows)
    setup = Setup.prepare(data, wt.Recipe.preset("table", data, **changes))
    plans = [Plan(deal(rows, data.grades, rows, 5, seed), seed, rows[:0]) for seed in range(SEEDS)]
    train(setup, plans[:1], True)  # Warms up.
    (ours, together), (peer, alone) = train(setup, plans, True), train(setup, plans, False)
    counts = len(METHODS), len(candidates(setup.recipe)), 5, SEEDS
    gap = np.abs(together - alone).max()
    return Row(
        "{} heads ({} methods × {} settings × {} folds × {} seeds), {}".format(
            np.prod(counts), *counts, what
        ),
        duration(ours),
        f"one at a time: {duration(peer)}",
        f"{peer / ours:.1f}× faster; probabilities within {gap:.0e}",
        "at least 10×, within 1e-6",
        peer / ours >= 10 and gap < 1e-6,
    )


def run() -> list[Row]:
    linear = {"hidden": 0, "epochs": 25, "learning_rate": 0.01}
    return [
        row("one hidden layer, 100 rows of 10 columns", 100, 10),
        row("one hidden layer, 400 rows of 10 columns", 400, 10),
        row("linear, 1,000 rows of 384 features", 1000, 384, **linear),
    ]
