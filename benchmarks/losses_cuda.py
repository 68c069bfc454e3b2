"""`losses` and `training_step` on a GPU. A topic of its own, so that a CPU's run keeps it."""

import torch

from benchmarks._harness import Row
from benchmarks.losses import TARGETS, loss_row
from benchmarks.training_step import EXACT, step_row


def run() -> list[Row]:
    if not torch.cuda.is_available():
        return []
    steps = [step_row("small", EXACT, 200, "cuda"), step_row("paper", EXACT, 30, "cuda")]
    return [*(loss_row(*size, "cuda") for size in TARGETS), *steps]
