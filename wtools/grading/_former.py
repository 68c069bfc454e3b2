"""The migrations that need torch or images: what keeps earlier models answering as they did."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL import Image
from torch import Tensor

from wtools._messages import warn
from wtools.grading._backbones import Pretrained
from wtools.grading._network import ImageNetwork
from wtools.readers import Intensity, Picture, Preparation, Source, on_black, open_picture

# Before transformers 4.57.2, the last hidden state of these had passed their final layer norm.
HAD_FINAL_NORM = (
    "deit",
    "dinov3_vit",
    "ijepa",
    "siglip_vision_model",
    "vit",
    "vit_mae",
    "vit_msn",
    "yolos",
)


class Network(ImageNetwork):
    """What a pickle of a release holds, in which one class took images and rows of features."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"grade_weights": None} | state)
        if not hasattr(self, "hidden"):
            self.hidden = None

    def features(self, inputs: Tensor) -> Tensor:
        return self.backbone(inputs) if inputs.ndim == 2 else super().features(inputs)


def check_digest(backbone: Pretrained, settings: dict[str, Any]) -> None:
    """Format 1 has no probe, only a digest that depends on the order of the weights."""
    name, is_same = settings["recipe"]["backbone"], backbone.digest() == settings["backbone_digest"]
    if not is_same and _has_lasting_digest(backbone):
        raise ValueError(
            f"The weights of {name} have changed since this training. "
            "Restore the earlier ones, or train again."
        )
    cause = "its weights have changed"
    if backbone.model.config.model_type in HAD_FINAL_NORM:
        cause += ", or if it was trained under transformers 4.57.1 or earlier"
    elif is_same:
        return
    warn(
        f"This model, of format 1, cannot check that {name} gives the features that it was "
        f"trained on. They differ if {cause}. Train it again to be sure."
    )


def _has_lasting_digest(backbone: Pretrained) -> bool:
    """Whether it survives versions of transformers that reorder the weights."""
    config = backbone.model.config
    if backbone.untrained:  # Format 1 hashed these random weights too.
        return False
    if config.model_type == "dinov2":  # Renamed, but in the same order.
        return not config.use_swiglu_ffn
    return backbone.checkpoint().keys() == backbone.model.state_dict().keys()


def restored_preparation(settings: dict[str, Any]) -> Preparation:
    if (stored := settings.get("preparation")) is None:
        return FirstPreparation(settings["kind"])
    kind = Preparation if stored.get("full_depth") else SecondPreparation
    return kind(stored["kind"], stored["intensity"] and Intensity(**stored["intensity"]))


class SecondPreparation(Preparation):
    """Of formats 2 and 3, which saw each `Picture.former`."""

    def image(self, source: Source, size: int) -> tuple[Image.Image, str]:
        picture = open_picture(source) if isinstance(source, Path) else source
        image, doubt = super().image(picture.former or picture, size)
        if picture.former and not super().fills_16_bits(picture):
            doubt = (
                "use few of their 16 bits, and this model, of an earlier wtools, does not brighten "
                "them; train it again, or convert them to 8 bits"
            )
        return image, doubt

    def fills_16_bits(self, picture: Picture) -> bool:
        return True


class FirstPreparation(Preparation):
    """Of format 1: each file on its own scale, arrays scaled together, and no array cropped."""

    def scaled_to(self, sources: Sequence[Source]) -> Preparation:
        arrays = (each.former or each for each in sources if isinstance(each, Picture))
        return replace(self, intensity=Intensity.by_depth(each.extent() for each in arrays))

    def image(self, source: Source, size: int) -> tuple[Image.Image, str]:
        if isinstance(source, Path):
            picture = open_picture(source, at_least=max(size, 512), by_tags=False)
            picture = picture.former or picture
            doubt = (
                "are not 8-bit, and this model, of format 1, scales each by its own brightest "
                "sample, as in its training; train it again to get one scale for all"
            )
            return self.as_kind(on_black(picture.shades())), doubt if picture.extent() else ""
        source = source.former or source
        scale = self.intensity if source.extent() else None
        image = on_black(source.shades((scale.low, scale.high) if scale else None))
        as_file = image if self.keeps(*image.size) else self.as_kind(image).convert("RGB")
        doubt = (
            f"are arrays, which this model, of format 1, does not prepare as it does {self.kind} "
            "files; give it what it was trained on, files or arrays, or train it again"
        )
        return image, doubt if as_file.tobytes() != image.tobytes() else ""
