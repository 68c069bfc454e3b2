"""Everything about training that is the same for every method."""

import dataclasses
import importlib.util
import itertools
import math
import os
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import nn

from wtools._messages import check_choice, check_count, warn_unused
from wtools.grading._views import N_VIEWS
from wtools.readers import LARGEST_THUMBNAIL, GradedImages, Labels, open_picture

OWN_BACKBONES = ("small", "resnet", "alexnet")
PRESETS = ("auto", "quick", "small", "frozen", "laptop", "finetune", "paper", "table")
PRETRAINED, LIGHT = "facebook/dinov2-small", "microsoft/resnet-18"
MODULE = "module:"  # What is stored of a user's backbone is this and the name of its class.


@dataclass(frozen=True, kw_only=True)
class Recipe:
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
        On a CPU with instructions for bfloat16, use it in training, for a pretrained backbone's
        frozen features or the steps that fine-tune it. A stored recipe says whether it was done.
        The model grades in float32.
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

    backbone: str | nn.Module = "small"
    frozen: bool = False
    bfloat16: bool | None = False
    hidden: int = 0
    size: int = 28
    crop: tuple[int, int] | None = None
    contrast: str = "none"
    augment: str = "mirror"
    epochs: int = 20
    batch_size: int = 64
    learning_rate: float | tuple[float, ...] = 3e-3
    weight_decay: float | tuple[float, ...] = 1e-4
    tune_by: str = "loss"
    schedule: str = "cosine"
    early_stopping: bool = False
    members: int = 1

    def __post_init__(self) -> None:
        if isinstance(self.backbone, str | os.PathLike):
            object.__setattr__(self, "backbone", os.fspath(self.backbone))
        elif not isinstance(self.backbone, nn.Module):
            raise TypeError(
                f"backbone must be a name, a folder or an nn.Module: {self.backbone!r}."
            )
        for name in ("learning_rate", "weight_decay"):
            if np.ndim(getattr(self, name)):
                object.__setattr__(self, name, _several(getattr(self, name)))
        check_choice("contrast", self.contrast, "none", "local", "both")
        check_choice("augment", self.augment, *N_VIEWS)
        check_choice("tune_by", self.tune_by, "loss", "qwk")
        check_choice("schedule", self.schedule, "cosine", "plateau", "constant")
        lowest = {"size": 8, "epochs": 1, "batch_size": 2, "members": 1, "hidden": 0}
        for name, least in lowest.items():
            check_count(name, getattr(self, name), least)
        if self.crop is not None:
            sides = tuple(np.ravel(self.crop).tolist())
            if len(sides) != 2 or any(side not in range(8, self.size + 1) for side in sides):
                raise ValueError(
                    f"crop must be (height, width), in pixels from 8 to size={self.size}; "
                    f"got {self.crop!r}."
                )
            object.__setattr__(self, "crop", tuple(map(int, sides)))
        if not min(_several(self.learning_rate), default=0) > 0:
            raise ValueError(f"learning_rate must be above 0, got {self.learning_rate}.")
        if not min(_several(self.weight_decay), default=-1) >= 0:
            raise ValueError(f"weight_decay must be 0 or more, got {self.weight_decay}.")
        if self.frozen and self.backbone in (*OWN_BACKBONES, "none"):
            raise ValueError(f"Only a pretrained backbone can be frozen, not {self.backbone!r}.")
        if self.contrast == "both" and self.backbone not in OWN_BACKBONES:
            raise ValueError('A pretrained backbone takes one image: use contrast="local".')
        if self.bfloat16 and self.backbone in (*OWN_BACKBONES, "none"):
            raise ValueError("bfloat16 is for a pretrained backbone: set bfloat16=False.")
        if self.hidden and not on_features(self):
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
        known = [field.name for field in dataclasses.fields(cls)]
        if unknown := sorted(changes.keys() - set(known)):
            raise TypeError(f"Unknown setting {unknown[0]!r}. A recipe has {known}.")
        if isinstance(name, Recipe):
            _check_fit(changes.get("backbone", name.backbone), data)
            return dataclasses.replace(name, **changes)
        if name not in PRESETS:
            raise ValueError(f"preset must be one of {PRESETS} or a wt.Recipe, got {name!r}.")
        if not isinstance(data, GradedImages):
            if name not in ("auto", "quick", "table"):
                raise ValueError(f'The preset {name!r} is for images. Use "table" or "quick".')
            of_images = ("size", "crop", "contrast", "augment")
            warn_unused("A table", **{setting: setting in changes for setting in of_images})
            _check_fit(changes.get("backbone", "none"), data)
            return cls(**_table_settings(name, len(data)) | changes)
        if name == "table":
            raise ValueError(f'The preset "table" is for tables, and {data.name} holds images.')
        if name == "auto":
            name = _choose(data, changes)
        # A learning rate that suits a linear head is far too high for fine-tuning.
        if name in ("laptop", "finetune") and changes.get("frozen"):
            name, changes = "frozen", {"backbone": _settings(name, data)["backbone"]} | changes
        elif name == "frozen" and not changes.get("frozen", True):
            name = "finetune"
        if name == "laptop" and changes.get("backbone") in OWN_BACKBONES:
            changes = {"bfloat16": False} | changes
        settings = _settings(name, data)
        if isinstance(changes.get("backbone"), nn.Module):
            settings |= _module_settings(name, data)
        _check_fit(changes.get("backbone"), data)
        recipe = cls(**settings | changes)
        if recipe.frozen:
            augmented = changes.get("augment", "none") != "none"
            warn_unused("Training on frozen features", augment=augmented)
        return recipe


def _several(values: float | tuple[float, ...]) -> tuple[float, ...]:
    return tuple(np.ravel(values).tolist())


def candidates(recipe: Recipe) -> list[tuple[float, float]]:
    """The pairs of a learning rate and a weight decay that tuning chooses among."""
    return list(itertools.product(_several(recipe.learning_rate), _several(recipe.weight_decay)))


def sides_of(recipe: Recipe) -> tuple[int, int]:
    """The height and width of what the backbone sees."""
    return recipe.crop or (recipe.size, recipe.size)


def on_features(recipe: Recipe) -> bool:
    """Whether the network takes rows of features, and not images."""
    return recipe.frozen or recipe.backbone == "none"


def stored_recipe(recipe: Recipe) -> dict[str, Any]:
    """The recipe as JSON. A module is only named."""
    settings = {field.name: getattr(recipe, field.name) for field in dataclasses.fields(recipe)}
    if isinstance(recipe.backbone, nn.Module):
        settings["backbone"] = MODULE + type(recipe.backbone).__name__
    return settings


def _check_fit(backbone: object, data: Labels) -> None:
    if isinstance(data, GradedImages) and backbone == "none":
        raise ValueError(f'backbone="none" is for tables, and {data.name} holds images.')
    if not isinstance(data, GradedImages) and backbone != "none":
        raise ValueError(
            f'A backbone takes images, and {data.name} is a table: use backbone="none".'
        )


def _n_batches(n_rows: int) -> int:
    return math.ceil(max(n_rows, 1) / 640)  # A member learns from four fifths of the rows.


def _head_settings(n_rows: int, most_epochs: int, priors: tuple[float, ...]) -> dict[str, Any]:
    # A fixed prior on the weights is a penalty that falls as one over the number of rows.
    decays = tuple(prior / max(n_rows, 1) for prior in priors)
    epochs = max(5, round(most_epochs / _n_batches(n_rows) ** 0.5))
    return {"batch_size": 512, "epochs": epochs, "weight_decay": decays}


def _table_settings(preset: str, n_rows: int) -> dict[str, Any]:
    settings = _head_settings(n_rows, 100, (0.3, 1, 3, 10, 30))
    settings |= {"backbone": "none", "hidden": 32, "augment": "none"}
    settings["learning_rate"] = 0.1 / _n_batches(n_rows) ** 0.25
    if preset == "quick":
        return settings | {"weight_decay": settings["weight_decay"][2]}
    return settings | {"members": 5}


def _module_settings(preset: str, data: GradedImages) -> dict[str, Any]:
    """A user's module may or may not be pretrained, so tuning tries a learning rate for each."""
    settings: dict[str, Any] = {"contrast": "none"}
    if (side := _side(data)) <= LARGEST_THUMBNAIL:
        settings["size"] = max(8, side)
    return settings | ({"learning_rate": (1e-4, 1e-3)} if preset == "finetune" else {})


def _side(data: GradedImages) -> int:
    """The longest side among the first few images."""
    if not len(data):
        raise ValueError(f"{data.name} has no images.")
    shapes = (open_picture(file.path).samples.shape[:2] for file in data._images[:3])
    return data.native_size or max(map(max, shapes))


def _choose(data: GradedImages, changes: dict[str, Any]) -> str:
    if changes.get("backbone") in OWN_BACKBONES:
        return "small" if changes["backbone"] == "small" else "paper"
    if "backbone" in changes or changes.get("frozen"):
        return "frozen"
    if changes.get("size", _side(data)) <= LARGEST_THUMBNAIL:
        return "small"
    if importlib.util.find_spec("transformers") is None:
        warnings.warn(
            "Training small networks on thumbnails. For a pretrained backbone, which suits these "
            "images better, run: pip install transformers",
            stacklevel=4,
        )
        return "small"
    return "frozen"


def _settings(preset: str, data: GradedImages) -> dict[str, Any]:
    fundus = data.kind == "fundus"
    small = {
        "size": max(8, min(_side(data), LARGEST_THUMBNAIL)),
        "contrast": "both" if fundus else "none",
        "augment": "turns" if fundus else "mirror",
    }
    pretrained = {
        "backbone": PRETRAINED,
        "size": 448 if fundus else 224,
    }
    large_scale = {"augment": "affine" if fundus else "mirror"}
    presets: dict[str, dict[str, Any]] = {
        "quick": small | {"epochs": 10},
        "small": small | {"members": 5, "epochs": 30},
        "frozen": pretrained
        | {"frozen": True, "augment": "none", "members": 5}
        | _head_settings(len(data), 60, (0.004, 0.02, 0.1, 0.5))
        | {"learning_rate": (0.1, 0.3), "tune_by": "qwk"},
        "laptop": {"backbone": LIGHT, "size": 224, "bfloat16": True, "epochs": 8, "batch_size": 32}
        | {"augment": "affine" if fundus else "jitter", "learning_rate": 8e-4, "weight_decay": 0.0},
        "finetune": pretrained
        | large_scale
        | {"batch_size": 16, "learning_rate": 3e-5, "early_stopping": True},
        "paper": large_scale
        | {"backbone": "resnet" if fundus else "alexnet", "size": 256, "epochs": 100}
        | {"contrast": "local" if fundus else "none", "batch_size": 128, "learning_rate": 1e-3}
        | {"schedule": "plateau", "early_stopping": True},
    }
    return presets[preset]
