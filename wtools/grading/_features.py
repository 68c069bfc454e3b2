"""The features of a frozen backbone, and their cache."""

import hashlib
from pathlib import Path

import numpy as np
import torch

from wtools._archive import key_of
from wtools._cache import is_sound, write_rows
from wtools._files import cache_folder
from wtools._messages import tqdm
from wtools.grading._module import UserBackbone
from wtools.grading._pretrained import Pretrained, library_version
from wtools.grading._views import centre, prepare

FEATURES_VERSION = 2  # Raise it when the features change, so that no old cache is used.
IMAGES_AT_ONCE = 32


def has_native_bfloat16(device: torch.device) -> bool:
    """Whether it is a CPU with instructions for bfloat16. Without them, bfloat16 is far slower."""
    onednn = torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled
    return device.type == "cpu" and bool(onednn) and torch.cpu._is_avx512_bf16_supported()


def takes_bfloat16(backbone: Pretrained | UserBackbone, device: torch.device) -> bool:
    """Never for a user's module, whose features may not tolerate the lower precision."""
    return isinstance(backbone, Pretrained) and has_native_bfloat16(device)


class Features:
    """Each image's row is cached by its pixels, so a stopped run or a subset repeats no work.

    `bfloat16` allows that precision, and the attribute says whether it is used.
    """

    def __init__(
        self,
        backbone: Pretrained | UserBackbone,
        contrast: str,
        device: torch.device,
        *,
        bfloat16: bool = False,
        crop: tuple[int, int] | None = None,
    ) -> None:
        self.backbone, self.contrast, self.device = backbone, contrast, device
        self.bfloat16, self.crop = bfloat16 and takes_bfloat16(backbone, device), crop
        library = library_version() if isinstance(backbone, Pretrained) else torch.__version__
        arithmetic = "cpu, bfloat16" if self.bfloat16 else device.type
        arithmetic += "" if device.type == "cpu" else ", float32"
        maker = library, backbone.digest(), backbone.final_norm, contrast, arithmetic, *(crop or ())
        self.folder = cache_folder().absolute() / "features" / key_of(FEATURES_VERSION, *maker)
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
        centred = [4 * (centre(prepare(b, self.contrast), self.crop) - 0.5) for b in batches]
        # One context for all batches, and not inference mode, so that weights are cast only once.
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, enabled=self.bfloat16):
            features = torch.cat([self.backbone.statistics(batch) for batch in centred])
        return dict(zip(rows, features.cpu().numpy(), strict=True))
