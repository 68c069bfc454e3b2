"""Finding data: in ``WTOOLS_DATA``, then in the cache, and last by a checked download."""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Mapping
from contextvars import ContextVar
from pathlib import Path

import pooch
from pooch.hashes import hash_matches

from wtools._cache import digest, file_digest, sole_writer
from wtools._files import PARTIAL, atomic_path, cache_folder
from wtools._messages import tqdm

RETRIES = 1  # pooch waits a second before it, also where there is no network.
MAY_DOWNLOAD = ContextVar("may_download", default=True)  # False while `fetch` only looks.


class DataNotFound(FileNotFoundError):
    """A data set is not here and could not be downloaded. The message says where to put it."""


class GetByHand(DataNotFound):
    """A data set is not here, and its publisher offers no address to download it from."""


def _own_copy(name: str) -> Path | None:
    folder = os.environ.get("WTOOLS_DATA")
    return Path(folder).expanduser() / name if folder else None


def _places(name: str) -> list[Path]:
    return [path for path in (_own_copy(name), cache_folder() / name) if path]


def _advice(name: str, url: str, cause: str) -> str:
    places = " or ".join(map(str, _places(name)))
    return (
        f"{name} is not in WTOOLS_DATA, nor whole in the cache, and {cause}. "
        f"Get it from {url} and put it at {places}"
    )


def _check_online(name: str, url: str) -> None:
    if os.environ.get("WTOOLS_OFFLINE", "") not in ("", "0"):
        raise DataNotFound(_advice(name, url, "WTOOLS_OFFLINE is set"))
    if not MAY_DOWNLOAD.get():
        raise DataNotFound(_advice(name, url, "no download was tried"))


def _download(
    name: str, url: str, target: Path, checksum: str | None = None, *, progress: bool = True
) -> None:
    # The folder's name tells the next writer to clear away what a killed download left.
    with (
        atomic_path(target) as partial,
        tempfile.TemporaryDirectory(prefix=PARTIAL, dir=target.parent) as staging,
        # pooch sets the total, but takes a bar with none for no bar.
        tqdm(total=1, desc=name, unit="B", unit_scale=True, disable=not progress) as bar,
    ):
        download = pooch.HTTPDownloader(
            progressbar=progress and bar, chunk_size=1 << 16, timeout=30
        )
        source = pooch.create(
            staging, "", registry={"file": checksum}, urls={"file": url}, retry_if_failed=RETRIES
        )
        log = pooch.get_logger()  # It would announce the hidden folder.
        was_disabled, log.disabled = log.disabled, True
        try:
            # A copy, since pooch's own file is readable by its owner alone.
            shutil.copyfile(source.fetch("file", downloader=download), partial)
        except OSError as error:
            if not hasattr(error, "response"):  # The network's errors have one, and the disk's not.
                raise
            cause = getattr(error.response, "status_code", type(error).__name__)
            raise DataNotFound(_advice(name, url, f"the download failed ({cause})")) from error
        except ValueError as error:
            raise DataNotFound(_advice(name, url, "the download failed its checksum")) from error
        finally:
            log.disabled = was_disabled


def find_file(name: str, url: str, checksum: str | None) -> Path:
    """The file `name`. A copy in ``WTOOLS_DATA`` is the user's own, and is taken as it is."""
    own, cached = _own_copy(name), cache_folder() / name
    if own and own.is_file():
        return own
    if cached.is_file() and hash_matches(cached, checksum):
        return cached
    _check_online(name, url)
    with sole_writer(cached.parent):
        if not (cached.is_file() and hash_matches(cached, checksum)):
            _download(name, url, cached, checksum)
    return cached


def find_files(name: str, files: list[str], url: str, checksum: str) -> Path:
    """The folder `name`, with `files` from under `url`. One `checksum` covers them all."""

    def is_complete(folder: Path) -> bool:
        return all((folder / file).is_file() for file in files)

    def is_sound(folder: Path) -> bool:
        return is_complete(folder) and checksum == digest([file_digest(folder / f) for f in files])

    own, cached = _own_copy(name), cache_folder() / name
    if own and is_complete(own):
        return own
    if is_sound(cached):
        return cached
    _check_online(name, url)
    with sole_writer(cached):
        if not is_sound(cached):
            for file in tqdm(files, desc=name, unit="file", delay=1, leave=False):
                _download(f"{name}/{file}", url + file, cached / file, progress=False)
            if not is_sound(cached):
                raise DataNotFound(_advice(name, url, "the download failed its checksum"))
    return cached


def find_folder(
    name: str,
    url: str,
    *,
    archive: str = "",
    checksum: str | None = None,
    within: Mapping[str, str] = {},
) -> Path:
    """The folder `name`, unpacked into the cache from a zip file beside it if need be.

    With a `checksum`, `url` is the zip file's address. Without, it is a page for the user.
    `within` has the folder's path in larger zip files, which the user may also have unpacked.
    """
    unpacked = [f"{Path(larger).parent}/{inner}" for larger, inner in within.items()]
    for folder in (place for each in (name, *unpacked) for place in _places(each)):
        if folder.is_dir() and any(folder.iterdir()):
            return folder
    archive = archive or f"{name}.zip"
    if checksum:
        packed, inner = find_file(archive, url, checksum), ""
    elif found := [
        (path, inner)
        for each, inner in {archive: "", **within}.items()
        for path in _places(each)
        if path.is_file()
    ]:
        packed, inner = found[0]
    else:
        raise GetByHand(_advice(name, url, "must be downloaded by hand"))
    cached = cache_folder() / name
    with sole_writer(cached.parent):
        if not (cached.is_dir() and any(cached.iterdir())):
            with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=cached.parent) as staging:
                partial = Path(staging, "new")
                partial.mkdir()
                _unpack(packed, partial, inner or cached.name, alone=bool(inner))
                if cached.exists():
                    cached.rmdir()
                partial.rename(cached)
    return cached


def _unpack(packed: Path, folder: Path, wrapper: str, *, alone: bool) -> None:
    """Unpack into `folder`, leaving off the path `wrapper`. If `alone`, only what lies under it."""
    try:
        with zipfile.ZipFile(packed) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            if alone:
                members = [each for each in members if each.filename.startswith(f"{wrapper}/")]
                if not members:
                    raise ValueError(f"{packed} has no folder {wrapper}; download it again")
            if sum(member.file_size for member in members) > shutil.disk_usage(folder).free:
                raise OSError(f"there is no room to unpack {packed} in {cache_folder()}")
            for member in members:
                member.filename = member.filename.removeprefix(f"{wrapper}/")
                if not (folder / member.filename).resolve().is_relative_to(folder.resolve()):
                    raise ValueError(f"{packed} would write outside the cache: {member.filename}")
                archive.extract(member, folder)
    except zipfile.BadZipFile as error:
        raise ValueError(f"{packed} is damaged ({error}); download it again") from error
