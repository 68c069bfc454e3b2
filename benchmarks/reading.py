"""Each reader on a generated table of a million rows, beside ``pandas.read_csv(dtype=str)``.

Each time is the better of two, in a new and warmed process. pandas only splits the cells,
so the second peer is the last release, which is taken from the repository's history.
"""

import shutil
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import wtools as wt
from benchmarks._growth import measure
from benchmarks._harness import Row, duration, timed
from wtools.readers import read_predictions

N_ROWS = 1_000_000
RELEASE = "0f0b593"
READERS = {
    "read_graded_table": wt.read_graded_table,
    "read_distributions": partial(wt.read_distributions, by="clinic", values="wait"),
    "read_predictions": read_predictions,
    "read_costs": wt.read_costs,
}


def generated(reader: str, n: int) -> pd.DataFrame:
    rng, rows = np.random.default_rng(n), np.arange(n)
    grades = {"patient": rows // 2, "grade": rng.integers(0, 5, n)}
    if reader == "read_graded_table":
        numbers = {f"x{k}": rng.normal(50, 10, n).round(2) for k in range(8)}
        return pd.DataFrame(grades | numbers | {"ward": rng.choice(["east", "west"], n)})
    if reader == "read_predictions":
        shares = rng.dirichlet(np.ones(5), n).round(4).T
        return pd.DataFrame(grades | {f"p{k}": share for k, share in enumerate(shares)})
    minutes = rng.gamma(3, 10, n).round(2)
    if reader == "read_costs":
        return pd.DataFrame({"place": rows // 100, "candidate": rows % 100, "minutes": minutes})
    clinics = [f"clinic {k}" for k in rng.integers(0, n // 1000, n)]
    return pd.DataFrame({"clinic": clinics, "wait": minutes})


def read(reader: str, root: Path, name: str) -> float:
    warnings.simplefilter("ignore")
    call = READERS.get(reader, partial(pd.read_csv, dtype=str))
    return min(timed(call, root / f"{name}.csv")[1] for _ in range(2))


def rows_of(reader: str, root: Path) -> list[Row]:
    for name, n in {"warm-up": 2000, N_ROWS // 10: N_ROWS // 10, N_ROWS: N_ROWS}.items():
        (table := generated(reader, n)).to_csv(root / f"{name}.csv", index=False)
    ours, our_bytes = measure(partial(read, reader), root, N_ROWS)
    tenth, _ = measure(partial(read, reader), root, N_ROWS // 10)
    theirs, their_bytes = measure(partial(read, "pandas"), root, N_ROWS)
    sys.path.insert(0, str(root / "release"))  # A new process inherits the path.
    released, released_bytes = measure(partial(read, reader), root, N_ROWS)
    sys.path.pop(0)
    return [
        Row(
            f"`{reader}`, {N_ROWS:,} rows of {table.shape[1]} columns: time, peak private memory",
            f"{duration(ours)}, {our_bytes / 1e9:.2f} GB",
            f"`read_csv(dtype=str)`: {duration(theirs)}, {their_bytes / 1e9:.2f} GB; "
            f"{RELEASE}: {duration(released)}, {released_bytes / 1e9:.2f} GB",
            f"{ours / theirs:.1f}× and {ours / released:.2f}× their times; "
            f"{ours / tenth:.1f}× for 10× the rows",
            "3× pandas or the release's time, the release's memory, and 12× for 10× the rows",
            ours <= min(max(3 * theirs, released), 12 * tenth) and our_bytes <= released_bytes,
        )
    ]


def run() -> list[Row]:
    if sys.platform != "linux":
        return []
    with tempfile.TemporaryDirectory() as scratch:
        archive = ["git", "archive", "-o", f"{scratch}/release.zip", RELEASE, "wtools"]
        subprocess.run(archive, cwd=Path(__file__).parents[1], check=True)
        shutil.unpack_archive(f"{scratch}/release.zip", f"{scratch}/release")
        return [row for reader in READERS for row in rows_of(reader, Path(scratch))]
