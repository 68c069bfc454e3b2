"""Backbones from outside: a Hugging Face model, or the user's own module.

Both take images centred as ``4 * (image - 0.5)``. A stored model only names its backbone, and
recognises it by a probe: its features for a fixed pattern.
"""

import copy
import hashlib
import importlib.metadata
import inspect
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wtools._archive import under
from wtools._files import writing_to
from wtools._messages import some, warn
from wtools.grading._network import (
    OWN_BACKBONES,
    Architecture,
    centre,
    load_arrays,
    on_cpu,
    state_arrays,
)

PROBE_TOLERANCE = 1e-3  # Of features whose spread is 1. Rounding moves them by about 1e-5.
# Before transformers 4.57.2, some models' last hidden state had passed their final layer norm.
FINAL_NORM = re.compile(r"(vision_model\.)?(layernorm|norm|post_layernorm)\.weight")
FINE_TUNED = "backbone.model."  # In a network, the weights of a backbone from outside.


class Pretrained(nn.Module):
    """A Hugging Face vision model, whose stored weights load under any later transformers."""

    mean: Tensor
    spread: Tensor
    untrained: frozenset[str] = frozenset()  # Weights that the checkpoint lacks, such as a pooler.
    final_norm = False  # Whether the last layer's tokens pass that norm, as before 4.57.2.

    def __init__(self, name: str) -> None:
        super().__init__()
        try:
            self.model, self.untrained = _load(name)
        except ImportError as error:
            raise ImportError(
                f"The backbone {name!r} needs: pip install transformers ({error})"
            ) from error
        except (OSError, ValueError) as error:
            raise OSError(
                f"Cannot load the backbone {name!r}. Give one of {OWN_BACKBONES}, a folder with "
                f"config.json and safetensors weights, or a hub name while online. ({error})"
            ) from error
        resizable = "interpolate_pos_encoding" in inspect.signature(self.model.forward).parameters
        self.options = {"interpolate_pos_encoding": True} if resizable else {}
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.register_buffer("spread", torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))
        if needed := sorted(each for each in self.untrained if "pooler" not in each):
            warn(
                f"The backbone {name!r} has no weights for {some(needed)}, so they are random. "
                "If its features depend on them, a stored model will refuse to grade."
            )

    def layers(self, centred: Tensor) -> list[Tensor]:
        """The tokens (n, places, width) of each layer. A feature map's places count as tokens."""
        images = (centred / 4 + 0.5 - self.mean) / self.spread
        outputs = self.model(images, output_hidden_states=True, **self.options)
        layers = list(outputs.hidden_states)
        if self.final_norm:
            layers[-1] = outputs.last_hidden_state
        return [each.flatten(2).transpose(1, 2) if each.ndim == 4 else each for each in layers]

    def forward(self, centred: Tensor) -> Tensor:
        return _normalised(self.layers(centred)[-1]).mean(dim=1)

    def statistics(self, centred: Tensor) -> Tensor:
        """Features for a linear head. A small lesion moves a maximum, and hardly moves a mean."""
        layers = self.layers(centred)
        depths = sorted({round((len(layers) - 1) * share) for share in (0.5, 0.75, 1)})
        parts = []
        for tokens in (_normalised(layers[depth]) for depth in depths):
            mean = tokens.mean(1)
            spread = (tokens - mean[:, None]).square().mean(1).sqrt()  # On a CPU, `std` is slower.
            parts += [tokens[:, 0], mean, tokens.amax(1), spread]
        return torch.cat(parts, dim=1)

    def digest(self) -> str:
        """A hash of the weights, since those under a hub name or in a folder can change."""
        hashed = hashlib.sha256()
        for name, tensor in self.model.state_dict().items():
            if name not in self.untrained:
                hashed.update(tensor.contiguous().numpy())
        return hashed.hexdigest()[:32]

    @torch.no_grad()
    def probe(self, size: int) -> np.ndarray:
        """The features of a fixed pattern, by which to recognise this backbone on the CPU."""
        return self.eval().statistics(_probe_pattern(size))[0].numpy()

    def behaves_as(self, probe: np.ndarray, size: int) -> bool:
        """Whether it gives a stored `probe`. It is left with the `final_norm` that does."""
        for final_norm in (False, True):
            self.final_norm = final_norm
            found = self.probe(size)
            if found.shape == probe.shape and np.allclose(found, probe, 0, PROBE_TOLERANCE):
                return True
        return False

    def checkpoint(self) -> dict[str, np.ndarray]:
        """The weights under their names in a checkpoint, which every later transformers reads."""
        from safetensors.numpy import load

        with tempfile.TemporaryDirectory() as folder, _quietly(), writing_to(Path(folder)):
            self.model.save_pretrained(folder, max_shard_size="1000GB")
            return load(Path(folder, "model.safetensors").read_bytes())

    def restore(self, stored: dict[str, np.ndarray]) -> None:
        """Take fine-tuned weights, under the names of a checkpoint or of any `state_dict`."""
        base = self.model.state_dict()
        weights = {name: torch.from_numpy(array).contiguous() for name, array in stored.items()}
        if weights.keys() != base.keys():
            weights = self._converted(weights) or _paired_in_order(weights, base)
        # Only a layer that the features pass through can have been trained.
        norms = filter(FINAL_NORM.fullmatch, base)
        self.final_norm = any(not torch.equal(weights[name], base[name]) for name in norms)
        self.model.load_state_dict(weights)

    def _converted(self, weights: dict[str, Tensor]) -> dict[str, Tensor] | None:
        from safetensors.torch import save_file

        with tempfile.TemporaryDirectory() as folder, writing_to(Path(folder)):
            self.model.config.save_pretrained(folder)
            save_file(weights, Path(folder, "model.safetensors"), {"format": "pt"})
            model, missing = _load(folder)
            # Copies, since the weights may map a file that Windows then cannot delete.
            converted = {name: tensor.clone() for name, tensor in model.state_dict().items()}
            del model
        return None if missing - self.untrained else converted


class UserBackbone(nn.Module):
    """A copy of the user's module."""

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
        return self.eval()(centre(_probe_pattern(size), self.sides))[0].numpy()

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


Backbone = Pretrained | UserBackbone


def outside_backbone(architecture: Architecture) -> Backbone:
    if isinstance(architecture.backbone, nn.Module):
        return UserBackbone(architecture.backbone, architecture.sides)
    return Pretrained(architecture.backbone)


def network_arrays(network: nn.Module, member: int, size: int) -> dict[str, np.ndarray]:
    """For a model's file. A Hugging Face model's weights get their names in a checkpoint."""
    network = on_cpu(network)
    arrays, backbone = state_arrays(network, f"network/{member}/"), network.backbone
    if isinstance(backbone, Pretrained):
        prefix = f"network/{member}/{FINE_TUNED}"
        arrays = {name: array for name, array in arrays.items() if not name.startswith(prefix)}
        arrays |= {prefix + name: array for name, array in backbone.checkpoint().items()}
    if isinstance(backbone, Backbone):
        arrays[f"probe/{member}"] = backbone.probe(size)
    return arrays


def restore_network(
    network: nn.Module, member: int, arrays: dict[str, np.ndarray], settings: dict[str, Any]
) -> None:
    weights, backbone = under(f"network/{member}/", arrays), network.backbone
    if isinstance(backbone, Pretrained):
        backbone.restore(under(FINE_TUNED, weights))
        weights = {name: w for name, w in weights.items() if not name.startswith(FINE_TUNED)}
        weights |= state_arrays(backbone.model, FINE_TUNED)
    load_arrays(network, weights)
    if isinstance(backbone, Backbone) and f"probe/{member}" in arrays:
        check_probe(backbone, arrays[f"probe/{member}"], settings)


def check_probe(backbone: Backbone, probe: np.ndarray, settings: dict[str, Any]) -> None:
    """Refuse a backbone that does not behave as it did for the model with these `settings`."""
    if backbone.behaves_as(probe, settings["recipe"]["size"]):
        return
    way_out = "Give the module with the same code and weights,"
    if isinstance(backbone, Pretrained):
        then, now = settings["versions"].get("transformers"), library_version()
        way_out = "Restore its earlier files,"
        if then != now:
            way_out += f" install the transformers that trained it ({then}, not {now}),"
    raise ValueError(
        f"The features that {settings['recipe']['backbone']} gives have changed since this "
        f"training. {way_out} or train again."
    )


def _probe_pattern(size: int) -> Tensor:
    pattern = 2 * np.sin(np.arange(3.0 * size * size) ** 1.5 / size).reshape(1, 3, size, size)
    return torch.from_numpy(pattern).float()


def library_version() -> str:
    return importlib.metadata.version("transformers")


def _load(name: str) -> tuple[Any, frozenset[str]]:
    """The model, and the names of the weights that were not found."""
    from transformers import AutoModel

    with _quietly():
        model, report = AutoModel.from_pretrained(
            name,
            use_safetensors=True,
            trust_remote_code=False,
            use_kernels=False,  # On a GPU, it would fetch code from the hub.
            dtype=torch.float32,
            output_loading_info=True,
        )
    return model, frozenset(report["missing_keys"])


@contextmanager
def _quietly() -> Iterator[None]:
    """Without transformers' report on unused weights, which would advise training a pooler."""
    from transformers.utils import logging

    level = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(level)


def _paired_in_order(stored: dict[str, Tensor], base: dict[str, Tensor]) -> dict[str, Tensor]:
    """For names that this transformers cannot convert, as those of a later one.

    Fine-tuning moves a weight only a little, so each matrix must be nearest to the one it replaces.
    """
    if [each.shape for each in stored.values()] == [each.shape for each in base.values()]:
        paired = dict(zip(base, stored.values(), strict=True))
        renamed = [name for name in base if name not in stored and base[name].ndim > 1]

        def nearest(weight: Tensor) -> str:
            alike = [name for name in renamed if base[name].shape == weight.shape]
            return min(alike, key=lambda name: float(torch.dist(weight, base[name])))

        if all(nearest(paired[name]) == name for name in renamed):
            return paired
    raise ValueError(
        f"The model's weights do not fit its backbone under transformers {library_version()}. "
        "Check that the backbone is the same. If so, load and save the model under the "
        "transformers that trained it, which makes a file that later ones read."
    )


def _normalised(tokens: Tensor) -> Tensor:
    return nn.functional.layer_norm(tokens.float(), tokens.shape[-1:])
