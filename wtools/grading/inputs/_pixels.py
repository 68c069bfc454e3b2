"""Pixels: the whole network trains, on augmented images."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import torch
from torch import Tensor

from wtools._archive import under
from wtools.grading._backbones import Backbone, UserBackbone, check_probe, outside_backbone
from wtools.grading._network import (
    ImageNetwork,
    Network,
    layout,
    load_arrays,
    own_backbone,
    state_arrays,
)
from wtools.grading._views import N_VIEWS, augment, prepare, view
from wtools.grading.inputs._images import Images
from wtools.ordinal import Head
from wtools.readers import GradedImages

FINE_TUNED = "backbone.model."  # In a network, the weights of a backbone from outside.


class Pixels(Images):
    @staticmethod
    def suits(backbone: object, frozen: bool) -> bool:
        return not frozen

    def prepare(self, data: GradedImages) -> Self:
        inputs = super().prepare(data)
        if self.is_pretrained:
            inputs = inputs.with_backbone(self.load_backbone())
        inputs.transform(data)  # It fills the cache.
        return inputs

    def network(self, head: type[Head], n_grades: int) -> Network:
        architecture = self.architecture
        if self.is_pretrained:
            backbone: torch.nn.Module = outside_backbone(architecture).eval()
            with torch.no_grad():
                width = backbone(torch.zeros(1, 3, *architecture.sides)).shape[1]
        else:
            backbone, width = own_backbone(architecture)
        network = ImageNetwork(backbone, width, 0, head, n_grades)
        network.crop, network.in_bfloat16 = architecture.crop, bool(architecture.bfloat16)
        return network

    def start(self, network: Network, array: np.ndarray, rows: np.ndarray) -> None:
        if not isinstance(network.backbone, UserBackbone):  # It may need contiguous input.
            network.to(memory_format=layout(self.device()))  # type: ignore[call-overload]

    def batch(self, rows: Tensor) -> Tensor:
        return prepare(rows, self.architecture.contrast)

    def augmented(self, batch: Tensor) -> Tensor:
        return augment(batch, self.architecture.augment)

    def views(self, batch: Tensor) -> Iterator[Tensor]:
        yield batch
        for number in range(1, N_VIEWS[self.architecture.augment]):
            yield view(batch, number)

    def stored(self, network: Network, member: int) -> dict[str, np.ndarray]:
        """A backbone from outside has its weights under a checkpoint's names, and a probe."""
        arrays, backbone = super().stored(network, member), network.backbone
        if not isinstance(backbone, Backbone):
            return arrays
        prefix = f"network/{member}/{FINE_TUNED}"
        arrays = {name: array for name, array in arrays.items() if not name.startswith(prefix)}
        arrays |= {prefix + name: array for name, array in backbone.checkpoint().items()}
        return arrays | {f"probe/{member}": backbone.probe(self.architecture.size)}

    def restore(self, network: Network, member: int, arrays: dict[str, np.ndarray]) -> None:
        weights, backbone = under(f"network/{member}/", arrays), network.backbone
        if isinstance(backbone, Backbone):
            backbone.restore(under(FINE_TUNED, weights))
            if f"probe/{member}" in arrays:
                check_probe(backbone, arrays[f"probe/{member}"], self.settings)
            weights = {name: w for name, w in weights.items() if not name.startswith(FINE_TUNED)}
            weights |= state_arrays(backbone.model, FINE_TUNED)
        load_arrays(network, weights)
