"""Distances on a line, and clustering a long table. The data is generated."""

import contextlib
import sys
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

import wtools as wt
from benchmarks._growth import growth
from benchmarks._harness import Row, best_time, duration, timed
from wtools.cli import main

N_ROWS = 10_000_000


def distances_row(kind: str) -> Row:
    import ot

    rng, is_equal = np.random.default_rng(0), kind == "equal"
    sizes = np.full(120, 500) if is_equal else rng.integers(100, 1000, 120)
    measures = [
        wt.Measure(rng.gamma(2, size=n), None if is_equal else rng.random(n)) for n in sizes
    ]

    def by_pot() -> list[float]:
        return [
            ot.wasserstein_1d(a.points[:, 0], b.points[:, 0], a.weights, b.weights, p=2) ** 0.5
            for a, b in combinations(measures, 2)
        ]

    ours, (theirs, seconds) = best_time(lambda: wt.pairwise_distances(measures)), timed(by_pot)
    error = np.abs(squareform(wt.pairwise_distances(measures)) / theirs - 1).max()
    samples = "of 500 values" if is_equal else "of 100 to 1,000 weighted values"
    return Row(
        f"All distances among 120 samples {samples}",
        duration(ours),
        f"a loop over POT's `wasserstein_1d`: {duration(seconds)}",
        f"{seconds / ours:.0f}× faster, relative difference {error:.0e}",
        "at least 50×",
        bool(seconds / ours >= 50 and error < 1e-9),
    )


def write_table(path: Path, n: int) -> None:
    """Waits at n / 1,000 clinics of five kinds and unequal sizes, with the rows in no order."""
    rng, n_groups = np.random.default_rng(n), n // 1000
    clinic = rng.choice(n_groups, n, p=rng.dirichlet(np.full(n_groups, 10)))
    wait = rng.gamma(1 + clinic % 5, 30 / (1 + clinic % 5) ** 0.5).round(2)
    names = pd.Categorical.from_codes(clinic, [f"clinic {i}" for i in range(n_groups)])
    pd.DataFrame({"clinic": names, "wait": wait}).to_csv(path, index=False)


def cluster(root: Path, name: str) -> float:
    options = ["--by", "clinic", "--values", "wait", "-k", "5", "-qo", str(root / "out")]
    with contextlib.redirect_stdout(None):
        status, seconds = timed(main, ["cluster", str(root / f"{name}.csv"), *options])
    if status:
        raise RuntimeError("wtools cluster failed")
    return seconds


def run() -> list[Row]:
    rows = [distances_row("equal"), distances_row("weighted")]
    what = f"`wtools cluster` on {N_ROWS:,} rows in {N_ROWS // 1000:,} groups, k = 5"
    if sys.platform != "linux":
        return [*rows, Row(what, "not run", "", "needs Linux")]
    with tempfile.TemporaryDirectory() as scratch:
        for name, n in {"warm-up": 10_000, N_ROWS // 10: N_ROWS // 10, N_ROWS: N_ROWS}.items():
            write_table(Path(scratch, f"{name}.csv"), n)
        return rows + growth(what, cluster, Path(scratch), N_ROWS, "rows", most_gb=2)
