"""Pack the images and weights that ``make gpu`` trains on, for a machine with no network."""

import argparse
import io
import json
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from PIL import Image

import wtools as wt
from wtools._files import atomic_path

PACK = Path(__file__).parents[2] / "build" / "gpu-pack.zip"
LIMIT = 50_000_000  # Bytes.
BACKBONE = "backbone"  # The weights' folder in a pack.


class Set(NamedTuple):
    load: Callable[[], wt.GradedImages]
    size: int
    quality: int  # WebP's.
    margin: int = 0  # So many rows at the top and the bottom are left blank, and never seen.


SETS = {
    "retinopathy": Set(wt.datasets.idrid, 256, 90),
    "birads": Set(wt.datasets.breast_usg, 256, 85),
    "knees": Set(wt.datasets.knees, 168, 65, margin=32),
}
STAND_INS = {
    "retinopathy": Set(lambda: wt.datasets.synthetic_retinas(80, 32), 32, 90),
    "birads": Set(lambda: wt.datasets.synthetic_knees(100, 32, seed=1), 32, 85),
    "knees": Set(lambda: wt.datasets.synthetic_knees(200, 32), 32, 75, margin=4),
}


def pack(path: Path, *, small: bool = False) -> None:
    """A set that is not at hand is left out. A `small` pack is synthetic, with random weights."""
    with atomic_path(path) as partial:
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
            _add_weights(archive, small)
            for name, each in (STAND_INS if small else SETS).items():
                try:
                    _add_set(archive, name, each)
                except wt.datasets.DataNotFound as error:
                    print(f"Left out {name}: {error}")
        if (size := partial.stat().st_size) >= LIMIT:
            raise SystemExit(f"The pack would take {size:,} bytes, and must stay below {LIMIT:,}.")
    print(f"Packed {size / 1e6:.1f} MB in {path}.")


def unpacked(folder: Path, name: str) -> wt.GradedImages:
    """One set, from the `folder` in which a pack was unpacked."""
    about = json.loads((folder / name / "about.json").read_text("utf-8"))
    table = pd.read_csv(folder / name / "labels.csv")
    images = [Image.open(folder / name / f"{row}.webp").convert("RGB") for row in table.index]
    return wt.GradedImages.from_arrays(images, **table.to_dict("list"), **about)


def _add_set(archive: zipfile.ZipFile, name: str, each: Set) -> None:
    data = each.load()
    for row, pixels in enumerate(data.pixels(each.size)):
        image, file = Image.new("RGB", (each.size, each.size), "grey"), io.BytesIO()
        image.paste(
            Image.fromarray(pixels[each.margin : each.size - each.margin]), (0, each.margin)
        )
        image.save(file, "WEBP", quality=each.quality)
        archive.writestr(f"{name}/{row}.webp", file.getvalue())
    columns = {role: getattr(data, role) for role in ("grades", "patients", "split")}
    table = pd.DataFrame({role: values for role, values in columns.items() if values is not None})
    archive.writestr(f"{name}/labels.csv", table.to_csv(index=False))
    about = {key: getattr(data, key) for key in ("name", "kind", "grade_names", "synthetic")}
    archive.writestr(f"{name}/about.json", json.dumps(about))


def _add_weights(archive: zipfile.ZipFile, small: bool) -> None:
    from transformers import ResNetConfig, ResNetModel

    if small:
        sizes: dict[str, Any] = {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1]}
        network = ResNetModel(ResNetConfig(layer_type="basic", **sizes))
    else:
        network = ResNetModel.from_pretrained("microsoft/resnet-18", use_safetensors=True)
    with tempfile.TemporaryDirectory() as folder:
        network.half().save_pretrained(folder)  # In float32 they alone take 45 MB.
        for file in Path(folder).iterdir():
            archive.write(file, f"{BACKBONE}/{file.name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", type=Path, default=PACK)
    pack(parser.parse_args().path)
