"""Writing files so that no reader ever sees half of one."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wtools._paths import cache_folder

_CAUSES = {
    errno.ENOSPC: "the disk is full; free some space",
    errno.EDQUOT: "your quota on the disk is full; free some space",
    errno.EFBIG: "the disk or your account allows no file so large; raise that limit",
    errno.EROFS: "the disk is read-only; mount it for writing",
    errno.EACCES: "you may not write there, or it is open in a program; see to that",
}


@contextmanager
def writing_to(destination: Path) -> Iterator[None]:
    """Add the cause and the remedy to the error of a refused write."""
    try:
        yield
    except OSError as error:
        if error.errno not in _CAUSES or error.strerror is None:  # None: it is explained already.
            raise
        in_cache = destination.absolute().is_relative_to(cache_folder().absolute())
        other = "set WTOOLS_CACHE to another folder" if in_cache else "choose another folder"
        explained = type(error)(
            f"cannot write {destination} ({error.strerror}): {_CAUSES[error.errno]}, or {other}"
        )
        explained.errno = error.errno
        raise explained from error


@contextmanager
def atomic_path(destination: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which becomes `destination` once the block succeeds.

    The path keeps the destination's suffix, from which NumPy and matplotlib take the format.
    """
    with writing_to(destination):
        destination.parent.mkdir(parents=True, exist_ok=True)
        partial = destination.with_name(f".partial-{uuid.uuid4().hex}{destination.suffix}")
        try:
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(destination)
        finally:
            partial.unlink(missing_ok=True)
