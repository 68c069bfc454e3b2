"""Files of 16-bit colour, of which Pillow decodes only the top 8 bits."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags


def deep_colour(path: Path, header: Any) -> np.ndarray | None:
    """RGB or RGBA samples, or None for any other file. `header` is opened by Pillow, not loaded."""
    if header.mode not in ("RGB", "RGBA"):
        return None
    if header.format == "PPM" and header.tile[0][3][-1] == 65535:  # Pillow scales other depths.
        codec, _, start, _ = header.tile[0]
        body = path.read_bytes()[start:]
        samples = np.frombuffer(body, ">u2") if codec == "ppm" else np.array(body.split(), "u2")
        return samples[: header.height * header.width * 3].reshape(header.height, header.width, 3)
    if header.format == "PNG" and ";16" in header.tile[0][3]:
        from imagecodecs import png_decode

        samples = png_decode(path.read_bytes())
        return samples[..., [0, 0, 0, 1]] if samples.shape[2] == 2 else samples
    if header.format == "TIFF" and 16 in header.tag_v2[ExifTags.Base.BitsPerSample]:
        from imagecodecs import tiff_decode

        samples = tiff_decode(path.read_bytes())
        if header.tag_v2.get(ExifTags.Base.PlanarConfiguration) == 2:
            samples = np.moveaxis(samples, 0, -1)
        # Colours that are multiplied by their alpha are on black already.
        is_flat = header.tag_v2.get(ExifTags.Base.ExtraSamples) == (1,)
        return samples[..., : 3 if is_flat else len(header.mode)]
    return None
