"""The exact losses and costs, beside POT's."""

from collections.abc import Callable
from functools import partial

import numpy as np
import ot
import torch
from torch import Tensor

import wtools as wt
from benchmarks._harness import Row, best_time, duration

# (batch, grades) and the speed-up that each must reach.
TARGETS = {(128, 5): 3, (4096, 5): 3, (4096, 100): 8, (128, 1000): 8}


def run() -> list[Row]:
    rows = [loss_row(*size, "cpu") for size in TARGETS]
    return [*rows, _huber_row(1000, 5), _huber_row(200, 100)]


def pot_loss(grades: Tensor, n: int) -> Callable[[Tensor, Tensor], Tensor]:
    """`w2-smooth` for these grades. POT gets its targets ready-made, and a sorted support."""
    targets = torch.tensor(wt.Smoothing().table(n)).float().to(grades.device)[grades].T
    support = torch.arange(n).to(targets)[:, None].expand(n, len(grades))

    def loss(logits: Tensor, _: Tensor) -> Tensor:
        s = logits.softmax(1).T
        return ot.wasserstein_1d(support, support, s, targets, p=2, require_sort=False).mean()

    return loss


def loss_row(batch: int, n: int, device: str) -> Row:
    torch.manual_seed(0)
    logits = torch.randn(batch, n, device=device, requires_grad=True)
    grades = torch.randint(n, (batch,), device=device)
    ours, pot = wt.method("w2-smooth").loss, pot_loss(grades, n)

    def seconds(loss: Callable[[Tensor, Tensor], Tensor]) -> float:
        def step() -> None:
            torch.autograd.grad(loss(logits, grades), logits)
            if device == "cuda":
                torch.cuda.synchronize()

        return best_time(step, repeat=2, number=max(3, 20_000 // (batch * n)))

    torch.testing.assert_close(ours(logits, grades), pot(logits, grades), rtol=1e-3, atol=0)
    # They take turns, so that a slow spell of the machine falls on all three.
    rivals = ours, pot, torch.nn.functional.cross_entropy
    mine, theirs, plain = np.min([list(map(seconds, rivals)) for _ in range(10)], axis=0).tolist()
    target = TARGETS[batch, n]
    return Row(
        f"Smoothed d² loss, forward and backward, batch {batch}, N = {n}, {device}",
        duration(mine),
        f"POT `wasserstein_1d`: {duration(theirs)}; cross-entropy: {duration(plain)}",
        f"{theirs / mine:.1f}× faster than POT",
        f"at least {target}×",
        theirs / mine >= target,
    )


def _huber_row(count: int, n: int) -> Row:
    s, t = np.random.default_rng(0).dirichlet(np.ones(n), (2, count))
    matrix = wt.Huber().matrix(n)

    def pot() -> list[float]:
        return [ot.emd2(a, b, matrix) for a, b in zip(s, t, strict=True)]

    ours = partial(wt.transport_cost, s, t, wt.Huber())
    np.testing.assert_allclose(ours(), pot(), atol=1e-9 * matrix.max())
    mine, theirs = best_time(ours), best_time(pot)
    return Row(
        f"Exact Huber cost, {count} pairs, N = {n}",
        duration(mine),
        f"POT `emd2`: {duration(theirs)}",
        f"{theirs / mine:.0f}× faster",
    )
