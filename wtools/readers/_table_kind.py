"""Whether a table lists images or holds features."""

from collections.abc import Sequence
from pathlib import Path

from wtools.readers._file_index import FileIndex
from wtools.readers._roles import USUAL, hoped_for
from wtools.readers._tables import open_table, plain_name


def table_headings(
    path: Path, encoding: str = "utf-8", sheet: str | None = None, hoped: Sequence[str] = ()
) -> list[str]:
    return open_table(path, hoped or hoped_for({}, USUAL), encoding=encoding, sheet=sheet).headings


def lists_images(path: Path, encoding: str = "utf-8", sheet: str | None = None) -> bool:
    """By a heading such as "image", or by ids that name images in the table's folder."""
    hoped = hoped_for(dict.fromkeys(USUAL), USUAL)
    start = next(open_table(path, hoped, encoding=encoding, sheet=sheet).parts(20))
    *plain, vague = (tier.split() for tier in USUAL["image"])
    if any(plain_name(heading) in tier for heading in start for tier in plain):
        return True
    ids = start.loc[:, [plain_name(heading) in vague for heading in start]].to_numpy().ravel()
    return bool(len(ids)) and any(map(FileIndex(path.parent).matches, filter(None, ids)))
