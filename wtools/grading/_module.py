"""A user's own module as a backbone."""

import copy
import hashlib

import numpy as np
import torch
from torch import Tensor, nn

from wtools.grading._pretrained import PROBE_TOLERANCE, probe_pattern
from wtools.grading._views import centre


class UserBackbone(nn.Module):
    """A copy of the module, which takes images centred as ``4 * (image - 0.5)``."""

    final_norm = False

    def __init__(self, module: nn.Module, sides: tuple[int, int]) -> None:
        super().__init__()
        self.model, self.sides = copy.deepcopy(module).cpu().float(), sides
        try:
            self.probe(max(sides))
        except (RuntimeError, TypeError, AssertionError) as error:
            raise ValueError(
                f"The backbone {type(module).__name__} fails on images of the shape "
                f"(n, 3, {sides[0]}, {sides[1]}): {error}. If it needs another side, set size=."
            ) from error

    def forward(self, centred: Tensor) -> Tensor:
        features = self.model((centred / 4 + 0.5).contiguous())
        if not isinstance(features, Tensor):
            raise ValueError(f"A backbone must return a tensor, not a {type(features).__name__}.")
        if features.ndim < 2 or features.shape[:2].numel() != features.numel():
            raise ValueError(
                f"A backbone must return the shape (n, features), not {tuple(features.shape)}. "
                "End it with nn.AdaptiveAvgPool2d(1) or nn.Flatten()."
            )
        return features.flatten(1).float()

    def statistics(self, centred: Tensor) -> Tensor:
        return self(centred)

    @torch.no_grad()
    def probe(self, size: int) -> np.ndarray:
        return self.cpu().eval()(centre(probe_pattern(size), self.sides))[0].numpy()

    def behaves_as(self, probe: np.ndarray, size: int) -> bool:
        found, tolerance = self.probe(size), PROBE_TOLERANCE * np.abs(probe).max()
        return found.shape == probe.shape and np.allclose(found, probe, 0, tolerance)

    def digest(self) -> str:
        """A hash of its layers, its weights, which of them are trainable, and its output."""
        learns = [weight.requires_grad for weight in self.model.parameters()]
        layers = [(type(each).__name__, each.extra_repr()) for each in self.model.modules()]
        hashed = hashlib.sha256(
            f"{layers}{learns}".encode() + self.probe(max(self.sides)).tobytes()
        )
        for tensor in self.model.state_dict().values():
            hashed.update(tensor.contiguous().numpy())
        return hashed.hexdigest()[:32]
