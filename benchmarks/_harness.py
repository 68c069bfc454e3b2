"""What every benchmark shares: the table's rows, the machine's name, and a fair clock."""

import importlib
import os
import platform
import re
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

LIBRARIES = ("numpy", "torch", "POT", "numba", "scikit-learn", "matplotlib")
HEADINGS = "| What | wtools | Peer | Result |\n|---|---|---|---|"


@dataclass(frozen=True)
class Row:
    """One measurement beside its peer from the same run.

    `ours` and `peer` are text with units, such as ``duration(0.0012)``; `peer` also names the
    peer. `result` is the comparison, such as "4.1× faster". A missed `target` is printed, to
    catch a slowdown; the page holds only what was measured.
    """

    what: str
    ours: str
    peer: str
    result: str
    target: str = ""
    met: bool | None = None


def table_line(row: Row) -> str:
    return f"| {' | '.join([row.what, row.ours, row.peer, row.result])} |"


def machine() -> str:
    import torch

    processor, cpuinfo = platform.processor(), Path("/proc/cpuinfo")
    if cpuinfo.exists() and (named := re.search(r"model name\s*: (.*)", cpuinfo.read_text())):
        processor = named[1]
    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    return (
        f"Hardware: {processor}, {os.cpu_count()} cores, {gpu}, {platform.system()}. "
        f"Python {platform.python_version()}, {versions}."
    )


def measure(topic: str) -> list[Row]:
    """Here, because a spawned process cannot import from a package's ``__main__``."""
    return importlib.import_module(f"benchmarks.{topic}").run()


def timed(call: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return call(*arguments, **options), time.perf_counter() - start


def best_time(call: Callable[[], object], *, repeat: int = 5, number: int = 1) -> float:
    """Seconds a call in the fastest of `repeat` batches of `number` calls, after one warm-up."""
    call()
    return min(timeit.repeat(call, repeat=repeat, number=number)) / number


def duration(seconds: float) -> str:
    """Three significant figures, in a unit that suits them."""
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size * 0.9995:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"
