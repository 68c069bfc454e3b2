"""Entries of the user's cache, which processes share and which may be killed at any moment."""

import errno
import hashlib
import io
import json
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import DTypeLike

from wtools._files import PARTIAL, atomic_path, cache_folder, writing_to

_RESIDUE = 0x2144DF1C  # The CRC-32 of any bytes that end with their own CRC-32.
_QUICKLY_READ = 100_000_000  # A process checks a larger file once, and not for every run.


def digest(*parts: Any) -> str:
    """A name for what JSON can hold. `key_of` spaces it otherwise, and files hold both kinds."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Wait for other writers in `folder`, and clear away what a killed one left."""
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire()
    with lock:
        for leftover in folder.glob(f"{PARTIAL}*"):
            if leftover.is_dir():
                shutil.rmtree(leftover)
            else:
                leftover.unlink()
        yield


def cached_array(
    key: str, shape: tuple[int, ...], make_rows: Callable[[], Iterable[np.ndarray]]
) -> np.ndarray:
    """A read-only, memory-mapped uint8 array, which is filled from `make_rows` only once."""
    path, n_bytes = cache_folder() / "pixels" / key / "pixels.npy", int(np.prod(shape))
    if not is_sound(path):
        with sole_writer(path.parent):
            if not is_sound(path):
                if shutil.disk_usage(path.parent).free < n_bytes:
                    raise OSError(
                        errno.ENOSPC,
                        f"the resized images need {n_bytes / 1e9:.2g} GB, more than is free in "
                        f"{cache_folder()}; make room, or set WTOOLS_CACHE to a folder on a "
                        "larger disk",
                    )
                write_rows(path, shape, np.uint8, make_rows())
    return np.load(path, mmap_mode="r")


def write_rows(
    path: Path, shape: tuple[int, ...], dtype: DTypeLike, rows: Iterable[np.ndarray]
) -> None:
    """Write an ``.npy`` file, and after it the CRC-32 by which `is_sound` knows it."""
    header = io.BytesIO()
    layout = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, layout)
    # Plain writes: on a full disk they raise, where writing to a map would kill the process.
    with atomic_path(path) as partial, partial.open("wb") as file:
        checksum = 0
        for block in chain([header.getvalue()], (row.astype(dtype).tobytes() for row in rows)):
            file.write(block)
            checksum = zlib.crc32(block, checksum)
        file.write(checksum.to_bytes(4, "little"))


def is_sound(path: Path) -> bool:
    """Whether `write_rows` wrote this file, and nothing has damaged it since."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return False
    check = _checks_out if status.st_size < _QUICKLY_READ else _checked_once
    return check(path, status.st_size, status.st_mtime_ns)


def _checks_out(path: Path, size: int, modified: int) -> bool:
    """`modified` is only there to tell `_checked_once` that the file has changed."""
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum == _RESIDUE and size > 4


_checked_once = lru_cache(maxsize=16)(_checks_out)
