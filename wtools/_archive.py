"""The stored format: a zip of NumPy arrays and one JSON document. Nothing in it is code."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from wtools._files import atomic_path
from wtools._migrations import FORMAT_VERSIONS, migrated

SETTINGS = "settings.json"
# zipfile takes a damaged flag for encryption, and a damaged offset fails to seek.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, RuntimeError, OSError, EOFError),
    *(KeyError, TypeError, ValueError),
)


def as_json(value: Any) -> str:
    return json.dumps(value, indent=1, default=lambda number: number.tolist())


def key_of(*parts: Any) -> str:
    return hashlib.sha256(as_json(parts).encode()).hexdigest()[:32]


def write_archive(
    path: str | PathLike, kind: str, settings: dict[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    with atomic_path(Path(path).expanduser()) as partial, zipfile.ZipFile(partial, "w") as archive:
        header = {"format": f"wtools-{kind}", "format_version": FORMAT_VERSIONS[kind]}
        shapes = {name: array.shape for name, array in arrays.items()}
        archive.writestr(SETTINGS, as_json(settings | header | {"arrays": shapes}))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)


def read_archive(
    path: str | PathLike, kind: str, prefix: str = ""
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The settings, in the newest format, and those arrays whose names start with `prefix`."""
    with Path(path).expanduser().open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                settings = json.loads(archive.read(SETTINGS))
                found = settings["format"], settings["format_version"]
                is_known = found[0] == f"wtools-{kind}" and 1 <= found[1] <= FORMAT_VERSIONS[kind]
                arrays = _arrays(archive, settings, prefix) if is_known else {}
        except _DAMAGE as error:
            raise ValueError(
                f"{path} is damaged, or is not a wtools {kind}: {error}. Restore it from a copy, "
                "or repeat the call or command that made it."
            ) from error
    if found[0] != f"wtools-{kind}":
        raise ValueError(f"{path} holds a {found[0]}, not a wtools-{kind}.")
    if not is_known:
        raise ValueError(
            f"{path} has format version {found[1]}, and this wtools reads up to version "
            f"{FORMAT_VERSIONS[kind]}. Upgrade wtools."
        )
    return migrated(kind, found[1], settings), arrays


def _arrays(
    archive: zipfile.ZipFile, settings: dict[str, Any], prefix: str
) -> dict[str, np.ndarray]:
    # Reading an entry whole checks its CRC before NumPy sees it.
    arrays = {
        name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
        for name in archive.namelist()
        if name != SETTINGS and name.startswith(prefix)
    }
    if settings["format_version"] > 1 and "arrays" not in settings:
        raise ValueError(
            f"it lacks the list of arrays of format version {settings['format_version']}"
        )
    for name, shape in settings.pop("arrays", {}).items():
        if name.startswith(prefix) and (name not in arrays or list(arrays[name].shape) != shape):
            raise ValueError(f"the array {name} is missing, or has another shape")
    return arrays


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays in one folder of an archive, by their names within it."""
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}
