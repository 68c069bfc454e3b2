"""Test, time and train on a GPU, and write one table. The same command resumes.

It needs no network. Each piece is a process of its own, which is stopped before ten minutes.
"""

import argparse
import dataclasses
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import torch

from benchmarks._harness import HEADINGS, Row, machine, table_line
from tools.gpu.pack import PACK, pack
from tools.gpu.pieces import ROOT, Job, pieces
from wtools._files import write_text

PIECE_SECONDS = 570
OFFLINE = dict.fromkeys(["WTOOLS_OFFLINE", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_PROGRESS_BARS"], "1")
SMALL = "**No GPU was used.** These are small runs on synthetic images, which only try the command."


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.gpu", description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu runs small")
    parser.add_argument("--pack", type=Path, default=PACK, help="what `make gpu-pack` wrote")
    parser.add_argument("--folder", type=Path, default=ROOT / "build" / "gpu", help="for results")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="stop after so many")
    parser.add_argument("--piece", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.device == "cuda" and not torch.cuda.is_available():
        parser.exit(1, "torch finds no CUDA GPU. To try the command small: make gpu DEVICE=cpu\n")
    # A folder for each card, so that no table mixes two.
    card = torch.cuda.get_device_name() if given.device == "cuda" else "cpu"
    folder = given.folder.absolute() / re.sub(r"\W+", "-", card).lower()
    job = Job(given.device, given.device == "cpu", folder)
    if given.piece:
        rows = pieces(job.small)[given.piece](job)
        write_text(_stored(job, given.piece), json.dumps(list(map(dataclasses.asdict, rows))))
        return
    _unpack(job, given.pack)
    sys.exit(_run(job, time.monotonic() + 60 * given.minutes))


def _run(job: Job, deadline: float) -> int:
    """Run the pieces that have no result yet. One that fails does not hold up the others."""
    hidden = {"CUDA_VISIBLE_DEVICES": ""} if job.device == "cpu" else {}
    environment = os.environ | OFFLINE | hidden | {"WTOOLS_CACHE": str(job.folder / "cache")}
    command = [sys.executable, "-m", "tools.gpu", "--device", job.device]
    command += ["--folder", str(job.folder.parent), "--piece"]
    failures: dict[str, str] = {}
    for name in pieces(job.small):
        seconds = min(PIECE_SECONDS, deadline - time.monotonic())
        if _stored(job, name).exists() or seconds <= 0:
            continue
        print(f"Running {name}.", flush=True)
        try:
            subprocess.run([*command, name], cwd=ROOT, env=environment, timeout=seconds, check=True)
        except subprocess.CalledProcessError:
            failures[name] = "**failed**"
        except subprocess.TimeoutExpired:
            print(f"Stopped {name}. Its finished runs are kept.", flush=True)
        _write_table(job, failures)
    left = _write_table(job, failures)
    print(f"Wrote {job.folder / 'table.md'}.")
    if failures:
        print(f"Failed, as told above: {', '.join(failures)}.")
    if left:
        print(f"{left} piece(s) are left. The same command goes on with them.")
    return int(bool(failures or (left and time.monotonic() < deadline)))


def _unpack(job: Job, packed: Path) -> None:
    if job.small and not (packed := job.folder / "pack.zip").exists():
        pack(packed, small=True)
    if packed.exists():
        shutil.unpack_archive(packed, job.folder / "pack", "zip")


def _write_table(job: Job, failures: dict[str, str]) -> int:
    """Returns the number of pieces with no result."""
    rows, left = [], 0
    for name in pieces(job.small):
        if (path := _stored(job, name)).exists():
            rows += [Row(**row) for row in json.loads(path.read_text("utf-8"))]
        else:
            rows.append(Row(name, "", "", failures.get(name, "not finished")))
            left += 1
    for number, row in enumerate(rows):
        if row.target and not job.small:
            result = (
                f"{row.result} ({'meets' if row.met else '**misses**'} its target, {row.target})"
            )
            rows[number] = dataclasses.replace(row, result=result)
    lines = "\n".join([HEADINGS, *map(table_line, rows)])
    parts = ["# make gpu", *[SMALL] * job.small, machine(), lines]
    write_text(job.folder / "table.md", "\n\n".join(parts) + "\n")
    return left


def _stored(job: Job, name: str) -> Path:
    return job.folder / "pieces" / f"{name}.json"


if __name__ == "__main__":
    main()
