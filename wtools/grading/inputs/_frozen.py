"""Frozen features: a pretrained backbone sees each image once, and only the head trains."""

import dataclasses
import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from wtools._archive import key_of
from wtools._cache import is_sound, write_rows
from wtools._files import cache_folder
from wtools._messages import tqdm
from wtools.grading._backbones import Backbone, Pretrained, check_probe, library_version
from wtools.grading._former import check_digest
from wtools.grading._network import Architecture, Network, Standardise, centred, precision
from wtools.grading.inputs._base import Part
from wtools.grading.inputs._images import Images, as_images, takes_bfloat16
from wtools.ordinal import Head
from wtools.readers import GradedImages

FEATURES_VERSION = 2  # Raise it when the features change, so that no old cache is used.
IMAGES_AT_ONCE = 32
ENOUGH_TO_STANDARDISE = 4096


@dataclass(frozen=True)
class FrozenFeatures(Images):
    are_features = True

    # Each set's file of features, by its fingerprint, so that no run loads the backbone again.
    tables: dict[str, Path] = field(default_factory=dict)

    @staticmethod
    def suits(backbone: object, frozen: bool) -> bool:
        return frozen

    def prepare(self, data: GradedImages) -> Self:
        backbone = self.load_backbone()
        inputs = super().prepare(data).with_backbone(backbone)
        probe = backbone.probe(self.architecture.size)
        inputs = dataclasses.replace(inputs, arrays={"probe/frozen": probe})
        return inputs.with_settings(n_features=inputs.transform(data, backbone).shape[1])

    def transform(self, data: GradedImages, backbone: Backbone | None = None) -> np.ndarray:
        if (key := data.fingerprint) not in self.tables:
            backbone = self.load_backbone() if backbone is None else backbone
            features = Features(backbone, self.architecture, self.device())
            self.tables[key] = features.table(super().transform(data), self.progress)
        return np.load(self.tables[key], mmap_mode="r")

    def parts(self, cases: Any, options: dict[str, Any], *, every_row: bool) -> Iterator[Part]:
        backbone = self.load_backbone()  # It is not stored, so it must be shown to be the same.
        if "probe/frozen" in self.arrays:
            check_probe(backbone, self.arrays["probe/frozen"], self.settings)
        elif isinstance(backbone, Pretrained):
            check_digest(backbone, self.settings)
        bfloat16 = self.settings["grades_in_bfloat16"]
        architecture = dataclasses.replace(self.architecture, bfloat16=bfloat16)
        features = Features(backbone, architecture, self.device())
        for names, pixels, is_case in super().parts(cases, options, every_row=every_row):
            yield names, features.of(pixels), is_case

    def network(self, head: type[Head], n_grades: int) -> Network:
        width = self.settings["n_features"]
        return Network(Standardise(width), width, self.architecture.hidden, head, n_grades)

    def start(self, network: Network, array: np.ndarray, rows: np.ndarray) -> None:
        sample = array[rows[:: math.ceil(len(rows) / ENOUGH_TO_STANDARDISE)]]
        assert isinstance(network.backbone, Standardise)
        network.backbone.fit(torch.from_numpy(sample).to(self.device()))


class Features:
    """Each image's row is cached by its pixels, so a stopped run or a subset repeats no work."""

    def __init__(
        self, backbone: Backbone, architecture: Architecture, device: torch.device
    ) -> None:
        self.backbone, self.device = backbone, device
        self.contrast, self.crop = architecture.contrast, architecture.crop
        self.bfloat16 = bool(architecture.bfloat16) and takes_bfloat16(backbone, device)
        library = library_version() if isinstance(backbone, Pretrained) else torch.__version__
        arithmetic = f"{device.type}, bfloat16" if self.bfloat16 else device.type
        maker = library, backbone.digest(), backbone.final_norm, self.contrast, arithmetic
        key = key_of(FEATURES_VERSION, *maker, *(self.crop or ()))
        self.folder = cache_folder().absolute() / "features" / key
        # A CPU gains nothing from batches, and alone an image's features depend on no other image.
        self.batch_size = 1 if device.type == "cpu" else IMAGES_AT_ONCE
        backbone.to(device).eval()

    def table(self, pixels: np.ndarray, progress: bool) -> Path:
        """The file of all these images' features, for training."""
        files = [self._file(image) for image in pixels]
        table = self.folder / f"table-{key_of([file.name for file in files])}.npy"
        if not is_sound(table):
            starts = range(0, len(files), IMAGES_AT_ONCE)
            for start in tqdm(starts, "Features", leave=False, disable=not progress):
                for row, values in self._missing(pixels[start : start + IMAGES_AT_ONCE]).items():
                    write_rows(files[start + row], values.shape, np.float32, [values])
            shape = len(files), len(np.load(files[0]))
            write_rows(table, shape, np.float32, map(np.load, files))
        return table

    def of(self, pixels: np.ndarray) -> np.ndarray:
        """The features of new images. They are not cached, so no patient data is left on disk."""
        rows = []
        for part in np.split(pixels, range(IMAGES_AT_ONCE, len(pixels), IMAGES_AT_ONCE)):
            new = self._missing(part)
            rows += [new[k] if k in new else np.load(self._file(part[k])) for k in range(len(part))]
        return np.stack(rows)

    def _file(self, image: np.ndarray) -> Path:
        return self.folder / f"{hashlib.sha256(image.tobytes()).hexdigest()[:32]}.npy"

    def _missing(self, pixels: np.ndarray) -> dict[int, np.ndarray]:
        """The features of those images that the cache lacks, by row."""
        rows = [row for row, image in enumerate(pixels) if not is_sound(self._file(image))]
        if not rows:
            return {}
        batches = torch.from_numpy(pixels[rows]).to(self.device).split(self.batch_size)
        images = [centred(as_images(batch, self.contrast), self.crop) for batch in batches]
        # One context for all batches, and not inference mode, so that weights are cast only once.
        with torch.no_grad(), precision(self.device, self.bfloat16):
            features = torch.cat([self.backbone.statistics(batch) for batch in images])
        return dict(zip(rows, features.cpu().numpy(), strict=True))
