"""How time and memory grow with ten times the input. It needs Linux."""

import contextlib
import multiprocessing
import os
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, wait
from pathlib import Path

from benchmarks._harness import Row, duration
from wtools.cli import main


def predict(root: Path, cases: Path, *options: str) -> float:
    """Seconds for ``wtools predict``, without the imports, which would flatter the ratio."""
    start, out = time.perf_counter(), root / "predictions.csv"
    with contextlib.redirect_stdout(None):
        if main(["predict", str(root / "grader.npz"), str(cases), "-qo", str(out), *options]):
            raise RuntimeError("wtools predict failed")
    return time.perf_counter() - start


def private_bytes(pid: int) -> int:
    """Memory that the system cannot take back. Mapped pages of the cache's file are not such."""
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * sum(map(int, re.findall(r"(?:RssAnon|RssShmem|VmSwap):\s*(\d+)", status)))


def measure(work: Callable[[Path, str], float], root: Path, n: int) -> tuple[float, int]:
    """Seconds, and peak private memory sampled every 20 ms, in a new and warmed process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pid = pool.submit(os.getpid).result()
        pool.submit(work, root, "warm-up").result()
        job, peak = pool.submit(work, root, str(n)), 0
        while not wait([job], timeout=0.02).done:
            peak = max(peak, private_bytes(pid))
        return job.result(), peak


def growth(
    what: str,
    work: Callable[[Path, str], float],
    root: Path,
    n: int,
    unit: str,
    most_gb: float | None = None,
) -> list[Row]:
    """`work` takes the name of its input: "warm-up", or the number of cases.

    Memory should stay flat, unless the work must hold its input and so has a limit, `most_gb`.
    """
    tenth = round(n / 10)
    (short, low), (long, high) = (measure(work, root, count) for count in (tenth, n))
    return [
        Row(
            f"{what}: peak private memory",
            f"{high / 1e9:.2f} GB",
            f"{low / 1e9:.2f} GB, {tenth:,} {unit}",
            f"{high / low:.2f}× the memory",
            f"under {most_gb:g} GB" if most_gb else "flat: at most 1.5×, and under 4 GB",
            high < most_gb * 1e9 if most_gb else high < 4e9 and high / low <= 1.5,
        ),
        Row(
            "The same: time",
            duration(long),
            f"{duration(short)}, {tenth:,} {unit}",
            f"{long / short:.1f}× for 10× the {unit}",
            "linear: at most 12×",
            long / short <= 12,
        ),
    ]
