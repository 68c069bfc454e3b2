"""Everything about training that is the same for every method."""

import copy
import dataclasses
import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import nn

from wtools._messages import check_choice, check_count
from wtools.grading._network import OWN_BACKBONES, Architecture
from wtools.grading.inputs import inputs_for, kind_for, kind_of
from wtools.readers import Labels

PRESETS = ("auto", "quick", "small", "frozen", "laptop", "finetune", "paper", "table")
MODULE = "module:"  # What is stored of a user's backbone is this and the name of its class.


@dataclass(frozen=True, kw_only=True)
class Recipe(Architecture):
    """The backbone and training settings, which a comparison gives to every method alike.

    Start from `Recipe.preset`. Each parameter is also a keyword of `train` and `compare`.

    Parameters
    ----------
    backbone : str or torch.nn.Module
        "small" (two residual blocks), "resnet" (11 blocks), "alexnet" (six convolutions and two
        dense layers), a Hugging Face model's name or folder, or "none" for a table. A module maps
        images (n, 3, size, size), with values from 0 to 1, to (n, features). It is copied.
    frozen : bool
        Train only the head, on a pretrained backbone's cached features.
    bfloat16 : bool
        On a CPU or CUDA GPU with instructions for bfloat16, use it in training, for a Hugging Face
        backbone's frozen features or the steps that fine-tune it. A stored recipe says whether it
        was done. The model grades in float32.
    hidden : int
        The width of a tanh layer before the head, on a table or frozen features. With 0 the model
        is linear; on a table, without early stopping, a likelihood is then fitted to convergence.
    size : int
        The side of the square images, in pixels.
    crop : (height, width), optional
        The network sees only so many pixels from the centre of that square.
    contrast : {"none", "local", "both"}
        "local" subtracts the local mean colour. "both" gives the network both images.
    augment : {"none", "mirror", "jitter", "turns", "affine"}
        "mirror" swaps left and right. "jitter" also tilts, shifts, zooms and shades a little.
        "turns" mirrors and turns by right angles. "affine" also turns by any angle and zooms.
        Predictions are averaged over the mirror images and right angles used in training.
        Frozen features are not augmented.
    epochs, batch_size : int
    learning_rate : float or tuple of float
        Adam's, at its highest.
    weight_decay : float or tuple of float
        An L2 penalty on weight matrices. Of several rates and decays, each method gets its best
        pair on the validation cases.
    tune_by : {"loss", "qwk"}
        What makes a pair the best: the method's own loss, which suits the probabilities of a proper
        scoring rule, or the QWK of the rounded mean, which judges every method alike.
    schedule : {"cosine", "plateau", "constant"}
        "plateau" divides the rate by ten when the validation loss or QWK stops improving.
    early_stopping : bool
        Keep the epoch with the lowest validation loss, not the last.
    members : int
        The number of networks averaged. Each holds out another inner fold for validation.

    References
    ----------
    The manual's page :doc:`/docs/grading`.

    Examples
    --------
    >>> import wtools as wt
    >>> recipe = wt.Recipe.preset("table", wt.datasets.synthetic_table(200), epochs=50)
    >>> recipe.backbone, recipe.members, recipe.epochs
    ('none', 5, 50)
    """

    epochs: int = 20
    batch_size: int = 64
    learning_rate: float | tuple[float, ...] = 3e-3
    weight_decay: float | tuple[float, ...] = 1e-4
    tune_by: str = "loss"
    schedule: str = "cosine"
    early_stopping: bool = False
    members: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("learning_rate", "weight_decay"):
            if np.ndim(getattr(self, name)):
                object.__setattr__(self, name, _several(getattr(self, name)))
        check_choice("tune_by", self.tune_by, "loss", "qwk")
        check_choice("schedule", self.schedule, "cosine", "plateau", "constant")
        check_count("epochs", self.epochs)
        check_count("batch_size", self.batch_size, 2)
        check_count("members", self.members)
        if not min(_several(self.learning_rate), default=0) > 0:
            raise ValueError(f"learning_rate must be above 0, got {self.learning_rate}.")
        if not min(_several(self.weight_decay), default=-1) >= 0:
            raise ValueError(f"weight_decay must be 0 or more, got {self.weight_decay}.")
        inputs = inputs_for(self)
        if self.frozen and not inputs.is_pretrained:
            raise ValueError(f"Only a pretrained backbone can be frozen, not {self.backbone!r}.")
        if self.contrast == "both" and self.backbone not in OWN_BACKBONES:
            raise ValueError('A pretrained backbone takes one image: use contrast="local".')
        if self.bfloat16 and not inputs.is_pretrained:
            raise ValueError("bfloat16 is for a pretrained backbone: set bfloat16=False.")
        if self.hidden and not inputs.are_features:
            raise ValueError("hidden is for a table or a frozen backbone.")

    @classmethod
    def preset(cls, name: "str | Recipe", data: Labels, **changes: Any) -> "Recipe":
        """A recipe suited to the size and kind of `data`.

        Parameters
        ----------
        name : str or Recipe
            "small": an ensemble of small networks. "quick": one, briefly. "frozen": linear heads
            on DINOv2-small. "laptop": ResNet-18, fine-tuned, for a CPU and thousands of images.
            "finetune": all of DINOv2-small, for a GPU. "paper": after section 4 of Liu et al.,
            with our choices where it gives no detail, for a GPU.
            "table": an ensemble of networks with one hidden layer.
            "auto": "table" for a table, "small" for images of at most 64 pixels, and "frozen" for
            larger ones or for a backbone that you name.
        data : GradedImages or GradedFeatures
        **changes
            Any parameter of `Recipe`.
        """
        defaults = {field.name: field.default for field in dataclasses.fields(cls)}
        if unknown := sorted(changes.keys() - defaults.keys()):
            raise TypeError(f"Unknown setting {unknown[0]!r}. A recipe has {list(defaults)}.")
        if isinstance(name, Recipe):
            settings = vars(name)
        elif name in PRESETS:
            settings = kind_for(data).preset(name, data, changes)
        else:
            raise ValueError(f"preset must be one of {PRESETS} or a wt.Recipe, got {name!r}.")
        settings = defaults | settings | changes
        kind = kind_of(settings["backbone"], settings["frozen"])
        if not isinstance(data, kind.takes):
            fitting = defaults | kind_for(data).preset("quick", data, {})
            raise ValueError(
                f"This backbone takes {kind.called}, and {data.name} holds {data.unit}s: use "
                f'another, such as backbone="{fitting["backbone"]}".'
            )
        return cls(**settings)

    @staticmethod
    def advice(data: Labels, device: str | None = None) -> str:
        """A sentence on a preset that may grade `data` better than the default, or else "".

        For thousands of large images on a CPU, it times a few steps of "laptop".
        """
        return kind_for(data).advice(data, device)


def _several(values: float | tuple[float, ...]) -> tuple[float, ...]:
    return tuple(np.ravel(values).tolist())


def candidates(recipe: Recipe) -> list[tuple[float, float]]:
    """The pairs of a learning rate and a weight decay that tuning chooses among."""
    return list(itertools.product(_several(recipe.learning_rate), _several(recipe.weight_decay)))


def stored_recipe(recipe: Recipe) -> dict[str, Any]:
    """The recipe as JSON. A module is only named."""
    settings = {field.name: getattr(recipe, field.name) for field in dataclasses.fields(recipe)}
    if isinstance(recipe.backbone, nn.Module):
        settings["backbone"] = MODULE + type(recipe.backbone).__name__
    return settings


def own_module(recipe: Recipe) -> nn.Module | None:
    """A copy of the user's backbone, which a model keeps beside its stored recipe."""
    return None if isinstance(recipe.backbone, str) else copy.deepcopy(recipe.backbone)
