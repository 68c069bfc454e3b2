"""Running a student's cells under a time limit, and collecting the answers. This is no sandbox."""

import asyncio
import json
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbclient.util import run_sync
from nbformat.v4 import new_code_cell, new_notebook

from wtools.teaching._problem_set import Copy, Part, literal

_PROBE = "__import__('importlib').import_module('wtools.teaching._probe')"
_MOST_KERNELS = 5


def arguments_of(part: Part) -> list[str] | None:
    """The hidden inputs as text, so that each call gets arrays of its own."""
    if part.cases is None:
        return None
    return [f"({', '.join(map(literal, case))},)" for case in part.cases]


def collect(copy: Copy, cells: Mapping[str, str], seconds: float) -> dict[str, list | str]:
    """For each part its values, and for each cell or part that failed, the reason.

    A step may take a quarter of the time. One that overruns, or kills the kernel, is left out of
    a fresh run, so that it costs only the points that depend on it.
    """
    parts = {label: part for label, part in copy.parts.items() if part.name}
    found: dict[str, list | str] = dict.fromkeys(parts, "not reached before the run was given up")
    steps, left = [*cells, *parts], seconds
    for _ in range(_MOST_KERNELS):
        with _kernel(copy.given) as (execute, report):
            for step in steps:
                start, allowed = time.monotonic(), min(seconds / 4, left)
                error = execute(
                    cells[step] if step in cells else _ask(parts[step], report), allowed
                )
                left -= time.monotonic() - start
                if error:
                    found[step] = _in_words(error, allowed)
                elif step in parts:
                    found[step] = json.loads(report.read_bytes())
                if left <= 0:
                    return found
                if isinstance(error, CellTimeoutError | DeadKernelError):
                    steps.remove(step)
                    break
            else:
                break
    return found


def _ask(part: Part, report: Path) -> str:
    arguments = f"{part.name!r}, {arguments_of(part)}, {str(report)!r}"
    return f"{_PROBE}.report(get_ipython().user_ns, {arguments})"


def _in_words(error: Exception, allowed: float) -> str:
    if isinstance(error, CellTimeoutError):
        return f"stopped at the time limit, after {allowed:.3g} s"
    if not isinstance(error, CellExecutionError):
        return "the kernel died"
    if error.ename == "StdinNotImplementedError":
        return "waits for input()"
    return " ".join(f"{error.ename}: {error.evalue}".split())[:120]


@contextmanager
def _kernel(given: str) -> Iterator[tuple[Callable[[str, float], Exception | None], Path]]:
    """A kernel in an empty folder: a function that runs code there, and a path for its reports."""
    client = NotebookClient(new_notebook(cells=[new_code_cell()]), kernel_name="python3")
    manager: Any = client.create_kernel_manager()
    manager.kernel_spec_manager.kernel_dirs = []  # This Python, whatever else is called python3.

    @run_sync
    async def execute(code: str, seconds: Any) -> Exception | None:
        client.timeout_func = lambda _: seconds  # `timeout` takes only whole seconds.
        # A time-out or a Ctrl-C leaves nbclient's tasks to fail later, which asyncio would print.
        asyncio.get_running_loop().set_exception_handler(lambda *_: None)
        try:
            await client.async_execute_cell(new_code_cell(code), 0)
        except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
            return error
        return None

    with tempfile.TemporaryDirectory(prefix="wtools-mark-", ignore_cleanup_errors=True) as scratch:
        try:
            client.start_new_kernel(cwd=scratch, stdout=DEVNULL, stderr=DEVNULL)
            client.start_new_kernel_client()
            # With the given numbers in place, it does no harm to delete or move their cells.
            if error := execute(f"{_PROBE}.prepare(globals())\n{given}", 120):
                raise OSError(f"a kernel could not be set up: {_in_words(error, 120)}")
            yield execute, Path(scratch, ".report.json")
        finally:
            if client.kc:
                client.kc.stop_channels()
            # This kills the process group. nbclient would leave that of a dead kernel running.
            run_sync(manager.shutdown_kernel)(now=True)
