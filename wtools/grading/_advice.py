"""When to suggest fine-tuning on a CPU, and how long it would take."""

import timeit

import numpy as np
import torch

from wtools.grading._features import has_native_bfloat16
from wtools.grading._loop import choose_device
from wtools.grading._networks import layout, precision
from wtools.grading._recipe import Recipe
from wtools.grading._setup import Graded

ENOUGH_IMAGES = 2000
TIMED_IMAGES = 8


def fine_tuning_advice(data: Graded, device: str | None) -> str:
    """Advice to fine-tune, if a large set would get frozen features on a CPU by default."""
    if len(data) < ENOUGH_IMAGES or not Recipe.preset("auto", data).frozen:
        return ""
    if choose_device(device, here=False).type != "cpu":
        return ""
    recipe = Recipe.preset("laptop", data)
    n_images = len(data) if data.split is None else np.sum(data.split != "test")
    minutes = n_images * recipe.epochs * _seconds_an_image(recipe.size) / 60
    return (
        f"With {len(data):,} images, fine-tuning a network may grade much better than frozen "
        f'features do. Try --preset laptop (preset="laptop"): about {minutes:.0f} minutes a run on '
        "this CPU, or less with --crop."
    )


def _seconds_an_image(size: int) -> float:
    """Time a training step of ResNet-18, with random weights to avoid a download."""
    from transformers import ResNetConfig, ResNetModel

    cpu = torch.device("cpu")
    config = ResNetConfig(layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512])
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        network: torch.nn.Module = ResNetModel(config)
        network.to(memory_format=layout(cpu))  # type: ignore[call-overload]
        images = torch.randn(TIMED_IMAGES, 3, size, size).contiguous(memory_format=layout(cpu))

        def step() -> None:
            with precision(cpu, has_native_bfloat16(cpu)):
                maps = network(images).last_hidden_state
            maps.backward(torch.ones_like(maps))

        return min(timeit.repeat(step, number=1, repeat=3)) / TIMED_IMAGES
