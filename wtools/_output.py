"""Results, written whole or not at all, and never over a file that wtools did not write."""

import json
import os
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from os import PathLike
from pathlib import Path
from pprint import pformat
from typing import Any, Self

from filelock import FileLock, Timeout

from wtools._cache import file_digest
from wtools._files import (
    OUTPUT_MARK,
    PARTIAL,
    check_replaceable,
    copy_access,
    write_text,
    writing_to,
)


@dataclass
class Output:
    """A set of results: written to ``output / name``, they move into `folder` as the block ends.

    A hidden list holds each file's digest. A file is ours while some list in the folder has its
    name and digest, and the set's own files go when it is written again.

    `names` are the results, so that a refusal comes before the work. The last marks a whole set: it
    is the first to leave the folder, and the last to arrive.
    """

    folder: Path
    names: Sequence[str] = ()
    title: str | None = None  # Names the list. With none, no list is kept and no file is replaced.
    shares_folder: bool = False  # Claim only the last name, so that others may write beside it.
    overwrite: bool = False  # Replace files that are not ours too.
    inputs: Collection[Path] = ()  # Files that are never replaced or removed.
    unlisted: Collection[str] = ()  # The set's own files, where no list says so.

    def __post_init__(self) -> None:
        # Each claim has its own lock and staging folder, so none clears away another's work.
        claim = f"-{self.names[-1]}" if self.shares_folder else ""
        self._lock = self.folder / f".wtools-lock{claim}"
        self._staged = self.folder / f"{PARTIAL}results{claim}"
        self._aside = self._staged / f"{PARTIAL}aside"
        self._journal = self._staged / f"{PARTIAL}journal"
        self._list = f".wtools-{self.title}.json"

    def __truediv__(self, name: str) -> Path:
        return self._staged / name

    def __enter__(self) -> Self:
        with ExitStack() as stack, writing_to(self.folder):
            stack.enter_context(self._made_folder())
            stack.enter_context(self._claim())
            self._undo()  # Of a run that was killed.
            stack.callback(self._undo)
            self._displaced(self.names)
            self._staged.mkdir(0o700)  # The results may replace private files.
            self._leaving = stack.pop_all()
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        with self._leaving, writing_to(self.folder):
            if error_type is None:
                self._move_in()

    @contextmanager
    def _made_folder(self) -> Iterator[None]:
        """The folder, which stays only if something is written to it."""
        parents = (self.folder, *self.folder.parents)
        new = [folder for folder in parents if not folder.exists()]
        if not (nearest := parents[len(new)]).is_dir():
            raise ValueError(f"{nearest} is a file, where a folder is needed; give another --out")
        self.folder.mkdir(parents=True, exist_ok=True)
        mark = self.folder / OUTPUT_MARK
        is_marked = not self.shares_folder and self.title and not any(self.folder.glob("[!.]*"))
        if is_marked:
            mark.touch()
        try:
            yield
        finally:
            if is_marked and not any(self.folder.glob("[!.]*")):
                mark.unlink(missing_ok=True)
            with suppress(OSError):
                for folder in new:
                    folder.rmdir()

    @contextmanager
    def _claim(self) -> Iterator[None]:
        try:
            lock = FileLock(self._lock).acquire(timeout=0)
        except Timeout:
            where = self.folder / self.names[-1] if self.shares_folder else self.folder
            raise ValueError(f"another command is writing to {where}; give another --out") from None
        with lock:
            try:
                yield
            finally:
                with suppress(OSError):  # Windows removes it as it is released.
                    self._lock.unlink()

    def _displaced(self, names: Collection[str]) -> list[str]:
        """The files that `names` replace or outdate, in the order of their arrival."""
        earlier = {name: _digest(self.folder / name) for name in self.unlisted}
        earlier |= _listed(self.folder / self._list)
        own = [name for name in earlier if earlier[name] == _digest(self.folder / name)]
        taken = [name for name in names if os.path.lexists(self.folder / name)]
        displaced = [name for name in own if name not in taken] + taken
        for path in (self.folder / name for name in displaced):
            if path.exists() and any(each.exists() and path.samefile(each) for each in self.inputs):
                raise ValueError(f"a result would overwrite the input {path}; give another --out")
            check_replaceable(path)
        if taken and self.title is None:
            raise FileExistsError(
                f"{self.folder / taken[0]} is there already; move it, or give another --out"
            )
        foreign = [name for name in taken if name not in own and not self._is_in_a_list(name)]
        if foreign and not self.overwrite:
            raise FileExistsError(
                f"the results would replace {', '.join(str(self.folder / n) for n in foreign)}, "
                "which wtools does not know to be its own, unchanged. Give another --out, or "
                "--overwrite"
            )
        return displaced

    def _is_in_a_list(self, name: str) -> bool:
        digest = _digest(self.folder / name)
        lists = map(_listed, self.folder.glob(".wtools-*.json"))
        return any(listed.get(name) == digest for listed in lists)

    def _move_in(self) -> None:
        """All old files leave before a new one comes, so not even a kill leaves a mixture."""
        written = {path.name for path in self._staged.iterdir()}
        names = sorted(written - set(self.names)) + [n for n in self.names if n in written]
        old = self._displaced(names)  # Again, since the user may have been busy meanwhile.
        for name in set(names) & set(old):
            if not (self.folder / name).is_symlink():
                copy_access(self.folder / name, self / name)
        digests = {name: _digest(self / name) for name in names}
        if self.title is not None:
            write_text(self / self._list, json.dumps(digests, indent=1))
            digests = {self._list: _digest(self / self._list)} | digests
            if os.path.lexists(self.folder / self._list):
                old.insert(0, self._list)
        self._aside.mkdir()
        write_text(self._journal, json.dumps(digests))
        for name in reversed(old):
            if [name] == names:
                with suppress(OSError):  # Where links exist, a lone file is never absent.
                    (self._aside / name).hardlink_to(self.folder / name)
                    continue
            with writing_to(self.folder / name):
                (self.folder / name).replace(self._aside / name)
        for name in digests:
            (self / name).replace(self.folder / name)
        self._journal.unlink()

    def _undo(self) -> None:
        """Take back a move that did not end, and clear away the rest. It can be stopped too."""
        if moving := _listed(self._journal):
            for name in reversed(moving):
                if not (self / name).exists() and _digest(self.folder / name) == moving[name]:
                    (self.folder / name).replace(self / name)
            last = list(moving)[-1]
            for old in sorted(self._aside.iterdir(), key=lambda path: path.name == last):
                if not os.path.lexists(self.folder / old.name):
                    old.replace(self.folder / old.name)
            self._journal.unlink()
        if self._staged.exists():
            shutil.rmtree(self._staged)


def _digest(path: Path) -> str:
    """Empty for what we never write: a link, a folder or nothing."""
    return file_digest(path) if path.is_file() and not path.is_symlink() else ""


def _listed(path: Path) -> dict[str, str]:
    """A list that is damaged vouches for nothing, and none reaches outside its folder."""
    try:
        listed = json.loads(path.read_bytes()).items()
    except (OSError, ValueError, AttributeError):
        return {}
    return {name: digest for name, digest in listed if digest and Path(name).name == name}


@contextmanager
def new_study(folder: str | PathLike, settings: Mapping[str, Any]) -> Iterator[Output]:
    """Save a set of results in a new subfolder, ``study-1``, then ``study-2``: whole or not at all.

    Write each file to ``study / name``. When the block ends, they are in ``study.folder``, which
    the readers of images pass over, beside a ``settings.txt`` with the `settings` that made them.

    References
    ----------
    The manual's page :doc:`/docs/command-line`.

    Examples
    --------
    >>> import wtools as wt
    >>> import pandas as pd
    >>> with wt.new_study("results", {"k": 2}) as study:
    ...     wt.plots.save_table(pd.DataFrame({"size": [3, 1]}), study / "clusters.csv")
    >>> study.folder.name, sorted(path.name for path in study.folder.glob("[!.]*"))
    ('study-1', ['clusters.csv', 'settings.txt'])
    """
    studies = (Path(folder).expanduser() / f"study-{number}" for number in count(1))
    new = next(study for study in studies if not os.path.lexists(study))
    with Output(new, ["settings.txt"], "study") as study:
        yield study
        write_text(study / "settings.txt", pformat(dict(settings), sort_dicts=False))
