"""A whole training step with an exact loss, beside the same with cross-entropy and with POT."""

import time

import numpy as np
import torch

import wtools as wt
from benchmarks._harness import Row, duration
from benchmarks.losses import pot_loss
from wtools.grading._feed import Setup
from wtools.grading._loop import Lane, Trainer

TARGET = 1.05
EXACT = ("w1", "w2", "huber", "w1-smooth", "w2-smooth", "huber-smooth")


def step_row(preset: str, names: tuple[str, ...], rounds: int, device: str, **changes: int) -> Row:
    data = wt.datasets.synthetic_retinas(128)
    recipe = wt.Recipe.preset(preset, data, **changes)
    setup, rows = Setup.prepare(data, recipe, device), np.arange(recipe.batch_size)
    feed, rate, warm = setup.feed(rows), np.array([1e-5]), np.array([False])
    grades = torch.from_numpy(data.grades[rows]).to(device)
    trainer = Trainer(setup, wt.method("ce"), Lane(feed, rows, rows, seed=0, member=0))
    # "mc" is cross-entropy again: its ratio shows the noise.
    losses = {name: wt.method(name).loss for name in ("ce", "mc", *names)}
    losses["pot"] = pot_loss(grades, data.n_grades)
    seconds: dict[str, list[float]] = {name: [] for name in losses}
    # One network takes the losses in a new order each round, so that memory layout, drift and
    # whatever recurs every few steps favour none of them.
    rng = np.random.default_rng(0)
    for _ in range(rounds):
        for name in rng.permutation(list(losses)).tolist():
            trainer.loss = losses[name]
            start = time.perf_counter()
            trainer.step((feed.read(rows), grades), rate, warm)
            if device == "cuda":
                torch.cuda.synchronize()
            seconds[name].append(time.perf_counter() - start)
    ratios = {name: np.median(np.divide(seconds[name], seconds["ce"])) for name in losses}
    slowest = max(names, key=lambda name: ratios[name])
    which = f"slowest of {len(names)} exact losses, {slowest}" if len(names) > 1 else slowest
    return Row(
        f"Training step, {recipe.backbone} network, {recipe.batch_size} images of "
        f"{recipe.size} px: {which}",
        duration(float(np.median(seconds[slowest]))),
        f"cross-entropy, {duration(float(np.median(seconds['ce'])))}; "
        f"POT's loss, {ratios['pot']:.3f}× that",
        f"{ratios[slowest]:.3f}× the time (cross-entropy against itself: {ratios['mc']:.3f}×)",
        f"at most {TARGET}×",
        bool(ratios[slowest] <= TARGET),
    )


def run() -> list[Row]:
    return [
        step_row("small", EXACT, 400, "cpu"),
        step_row("paper", ("w2-smooth",), 60, "cpu", batch_size=8),
    ]
