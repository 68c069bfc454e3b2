"""The pieces of ``make gpu``. Each gives rows of its table, and runs small on a CPU."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

import wtools as wt
from benchmarks._harness import Row
from benchmarks.losses import TARGETS, loss_row
from benchmarks.training_step import EXACT, step_row
from tests.cuda_double import CudaDouble
from tools.gpu.pack import BACKBONE, unpacked

ROOT = Path(__file__).parents[2]
METHODS = [*map(wt.method, ["ce", "huber-smooth", "sb", "w2-smooth", "w2-repaired", "recommended"])]
KNEES = {"preset": "laptop", "size": 168, "crop": (64, 160), "epochs": 6}
SMALL = {"size": 32, "epochs": 2, "batch_size": 16, "seeds": 2, "folds": 2}


class Job(NamedTuple):
    device: str
    small: bool
    folder: Path  # It holds the unpacked pack, as "pack", and the runs.


def tests(job: Job) -> list[Row]:
    """With no GPU they run on the double, as in every run of the suite, so a few will do."""
    files = ["tests/test_cuda_guards.py", "tests/ordinal/test_cuda.py"]
    files += [] if job.small else ["tests/grading"]
    command = [sys.executable, "-m", "pytest", "-q", "-o", "addopts=--import-mode=importlib"]
    command += ["-k", "cuda and not the_double", *files]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    where = "the GPU" if job.device == "cuda" else "the test double"
    return [Row(f"CUDA tests, on {where}", done.stdout.splitlines()[-1], "", "passed")]


def agreement(job: Job) -> list[Row]:
    """Under torch's default settings, which let a GPU round convolutions to three digits."""
    with nullcontext() if job.device == "cuda" else CudaDouble().installed():
        where = torch.cuda.get_device_name()
        gaps = {"Every method's loss and gradient, relative": (_loss_gap(job), 1e-3)}
        for preset in "quick", "paper":
            losses, probabilities = _training_gaps(job, preset)
            gaps[f"`{preset}`: a first epoch's loss from one seed, relative"] = losses, 0.05
            gaps[f"`{preset}`: probabilities from the same weights"] = probabilities, 0.01
    if missed := {what: pair for what, pair in gaps.items() if not pair[0] <= pair[1]}:
        raise SystemExit(f"CUDA and the CPU disagree, as (gap, limit): {missed}")
    return [
        Row(what, f"{where}: within {gap:.1g}", "the CPU", "they agree", f"{limit:g}", True)
        for what, (gap, limit) in gaps.items()
    ]


def _loss_gap(job: Job) -> float:
    random, gaps = torch.Generator().manual_seed(0), []
    for method in map(wt.method, wt.method_names()):
        for batch, n in [(16, 5)] if job.small else [(128, 5), (128, 30)]:
            width = {"regression": (), "multi-task": (n - 1,), "corn": (n - 1,)}
            outputs = torch.randn(batch, *width.get(method.head, (n,)), generator=random)
            grades, found = torch.randint(n, (batch,), generator=random), []
            for device in "cuda", "cpu":
                sent = outputs.to(device, copy=True).requires_grad_()
                value = method.loss(sent, grades.to(device))
                found.append(
                    [each.detach().cpu() for each in (value, *torch.autograd.grad(value, sent))]
                )
            gaps += [
                ((a - b).abs().sum() / b.abs().sum()).item() for a, b in zip(*found, strict=True)
            ]
    return float(np.max(gaps))


def _training_gaps(job: Job, preset: str) -> tuple[float, float]:
    """Mirror images are drawn on the CPU, so both devices see the same."""
    data = wt.datasets.synthetic_retinas(60 if job.small else 400, 32)
    options = {"preset": preset, "size": 32 if job.small else 64, "augment": "mirror", "epochs": 1}
    models = [
        wt.train(data, "w2-repaired", device=d, progress=False, **options) for d in ("cuda", "cpu")
    ]
    ours, cpus = (model.history["loss"][0] for model in models)
    here, there = (models[0].predict_proba(data, device=each) for each in ("cuda", "cpu"))
    return abs(ours / cpus - 1), float(np.abs(here - there).max())


def losses(job: Job) -> list[Row]:
    return [loss_row(*size, job.device) for size in list(TARGETS)[: 1 if job.small else None]]


def steps(job: Job) -> list[Row]:
    if job.small:
        return [step_row("small", EXACT, 3, job.device)]
    return [step_row("small", EXACT, 200, job.device), step_row("paper", EXACT, 30, job.device)]


def training(name: str, method: wt.Method, job: Job) -> list[Row]:
    """Three seeds, beside cross-entropy's, which an earlier piece has left in the folder."""
    if not (job.folder / "pack" / name).is_dir():
        raise SystemExit(
            f"No pack with {name} was found. Run `make gpu-pack`, with that set at hand."
        )
    data, options = unpacked(job.folder / "pack", name), _options(name, job)
    methods = list({each.name: each for each in (METHODS[0], method)}.values())
    runs, rows = wt.compare(data, methods, folder=job.folder / name, **options), []
    for rule in "mode", "tuned":
        table = runs.reread(reading=rule, temperature=False).table()
        own = table.loc[method.name]
        what = f"{name}: {data.name}, `{options['preset']}`, `{method.name}`, rule `{rule}`"
        qwk = "QWK {qwk:.3f} [{qwk_low:.3f}, {qwk_high:.3f}]".format(**own)
        gain = "{qwk_diff:+.3f} [{qwk_diff_low:+.3f}, {qwk_diff_high:+.3f}]".format(**own)
        peer = f"cross-entropy: {table.loc['ce', 'qwk']:.3f}"
        rows.append(Row(what, qwk, peer, gain) if len(methods) > 1 else Row(what, qwk, "", ""))
    return rows


def _options(name: str, job: Job) -> dict[str, Any]:
    options: dict[str, Any] = {"preset": "paper"}
    if name == "knees":
        options = KNEES | {"backbone": job.folder / "pack" / BACKBONE}
    if job.small:
        options = options | SMALL | {"crop": (24, 32)}
    return options | {"device": job.device, "progress": False, "save": False}


def pieces(small: bool) -> dict[str, Callable[[Job], list[Row]]]:
    """In order: the quick ones, then each set's cross-entropy, and then the other methods."""
    found: dict[str, Any] = {each.__name__: each for each in (tests, agreement, losses, steps)}
    for method in METHODS[: 2 if small else None]:
        for name in "retinopathy", "birads", "knees":
            found[f"{name}-{method.name}"] = partial(training, name, method)
    return found
