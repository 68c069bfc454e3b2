"""Where files are, and how one is written: whole or not at all, and with text that stays text."""

import errno
import os
import re
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

OUTPUT_MARK = ".wtools-output"  # Marks a folder of our figures, so that it is not read as data.
PARTIAL = ".partial-"  # Starts the name of a file or a folder that is still being written.
_CAUSES = {
    errno.ENOSPC: "the disk is full; free some space",
    errno.EDQUOT: "your quota on the disk is full; free some space",
    errno.EFBIG: "the disk or your account allows no file so large; raise that limit",
    errno.EROFS: "the disk is read-only; mount it for writing",
    errno.EACCES: "you may not write there, or it is open in a program; see to that",
}
# What a spreadsheet would run. A negative number, such as the grade -1, runs nothing.
_FORMULA = r"(?!-[1-9][0-9]*\Z)\s*[=+@-]"
_NEGATIVE_FRACTION = r"-[0-9]+\.[0-9]+"  # `unguarded` still meets these guarded, in older files.


def course_folder() -> Path:
    """The folder that holds ``notebooks/`` and ``data/``: in the wheel, or else the checkout."""
    package = Path(__file__).parent
    return package / "_course" if (package / "_course").is_dir() else package.parent


def cache_folder() -> Path:
    """``WTOOLS_CACHE`` if it is set, or else the system's cache folder for wtools."""
    import pooch  # Here, so that ``wtools --help`` does not wait for it.

    return Path(os.environ.get("WTOOLS_CACHE") or pooch.os_cache("wtools")).expanduser()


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
        shown = Path(*(part for part in destination.parts if not part.startswith(PARTIAL)))
        explained = type(error)(
            f"cannot write {shown} ({error.strerror}): {_CAUSES[error.errno]}, or {other}"
        )
        explained.errno = error.errno
        raise explained from error


def is_workbook(file: Path) -> bool:
    return file.suffix.lower() in (".xlsx", ".xlsm")


def followed(path: Path) -> Path:
    """The file that a write to `path` should change: a symbolic link stays a link."""
    return Path(os.path.realpath(path)) if path.is_symlink() else path


def private_path(path: str | os.PathLike) -> Path:
    """Where the model or the fit at `path` keeps what is about single patients."""
    return Path(f"{followed(Path(path).expanduser())}.private")


def check_replaceable(path: Path) -> None:
    """Refuse what a plain write would refuse, since a rename looks only at the folder's mode."""
    if not path.exists():
        return
    if not path.is_file():
        raise FileExistsError(f"{path} is a folder or a device; move it, or choose another name")
    # The mode counts by itself too, since root has access to everything.
    if not path.stat().st_mode & stat.S_IWUSR or not os.access(path, os.W_OK):
        raise PermissionError(f"{path} is read-only; make it writable, or choose another name")


def copy_access(old: Path, new: Path) -> None:
    """Give `new` the mode of the file that it replaces, and its owner and group if we may."""
    status = old.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)
    if new.stat().st_mode != status.st_mode:  # Disks that have no modes refuse any change.
        shutil.copymode(old, new)


@contextmanager
def atomic_path(destination: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which becomes `destination` once the block succeeds.

    The path keeps the destination's suffix, from which NumPy and matplotlib take the format.
    """
    with writing_to(destination):
        target = followed(destination)
        check_replaceable(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f"{PARTIAL}{uuid.uuid4().hex}{destination.suffix}")
        try:
            if target.exists():
                partial.touch(0o600)  # What replaces a private file is private from the start.
                copy_access(target, partial)
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """In UTF-8, with the line endings that `text` has. A name that is not Unicode gets a "?"."""
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="replace", newline="")


def csv_text(table: "pd.DataFrame", *, header: bool = True) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        if isinstance(cell, str) and not re.fullmatch(_NEGATIVE_FRACTION, cell):
            return f"'{cell}" if re.match(_FORMULA, cell) else cell
        return cell

    cells = table.apply(lambda column: column if column.dtype.kind in "biuf" else column.map(inert))
    # With this line ending, the writer quotes a cell that holds either of its characters.
    return cells.rename(columns=inert).to_csv(index=False, header=header, lineterminator="\r\n")


def unguarded(cell: str) -> str:
    """The text as it was before `csv_text` wrote it."""
    return cell[1:] if re.match(f"'{_FORMULA}", cell) else cell
