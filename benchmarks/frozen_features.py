"""Frozen features into an empty cache, beside a plain batched loop over transformers.

Both start from a loaded DINOv2-small, whose weights are random so that no download is needed. The
loop returns the pooled output alone, and stores nothing. It needs the ``pretrained`` extra.
"""

import os
import shutil
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch

from benchmarks._harness import Row, duration
from wtools.grading._backbones import Pretrained
from wtools.grading._network import Architecture, has_native_bfloat16
from wtools.grading.inputs._frozen import Features

N_IMAGES, SIZE, BATCH, ROUNDS = 32, 224, 32, 6
CPU = torch.device("cpu")


def run() -> list[Row]:
    if find_spec("transformers") is None:
        return []
    from transformers import Dinov2Config, Dinov2Model

    with tempfile.TemporaryDirectory() as folder:
        os.environ["WTOOLS_CACHE"] = str(Path(folder, "cache"))
        torch.manual_seed(0)
        config = Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
        Dinov2Model(config).save_pretrained(folder)
        return _rows(Pretrained(folder))


def _rows(backbone: Pretrained) -> list[Row]:
    pixels = np.random.default_rng(0).integers(0, 256, (N_IMAGES, SIZE, SIZE, 3), np.uint8)
    ours = {"float32": Features(backbone, Architecture(), CPU)}
    if has_native_bfloat16(CPU):
        ours["bfloat16"] = Features(backbone, Architecture(bfloat16=True), CPU)

    @torch.inference_mode()
    def plain() -> None:
        for batch in torch.from_numpy(pixels).split(BATCH):
            images = (batch.permute(0, 3, 1, 2) / 255 - backbone.mean) / backbone.spread
            backbone.model(images).pooler_output.numpy()

    def seconds(name: str) -> np.ndarray:
        """By the clock and in CPU time, which other programs disturb less."""
        if name in ours:
            shutil.rmtree(ours[name].folder, ignore_errors=True)
        start = np.array([time.perf_counter(), time.process_time()])
        if name in ours:
            ours[name].table(pixels, progress=False)
        else:
            plain()
        return np.array([time.perf_counter(), time.process_time()]) - start

    # They take turns, so that drift favours none. Each one's fastest round counts.
    names = ["plain", *ours]
    rounds = [[seconds(name) for name in names] for _ in range(ROUNDS)]
    times = dict(zip(names, np.min(rounds, axis=0) / N_IMAGES, strict=True))
    return [_row(name, times[name], times["plain"]) for name in ours]


def _row(precision: str, mine: np.ndarray, theirs: np.ndarray) -> Row:
    (ratio, cpu_ratio), target = theirs / mine, {"float32": 1, "bfloat16": 2}[precision]
    return Row(
        f"Frozen DINOv2-small features of an image of {SIZE} px, {precision}, "
        f"{torch.get_num_threads()} thread(s)",
        duration(mine[0]),
        f"transformers, float32, in batches of {BATCH}: {duration(theirs[0])}",
        f"{ratio:.2f}× as fast ({cpu_ratio:.2f}× in CPU time)",
        f"at least {target}×",
        bool(ratio >= target),
    )
