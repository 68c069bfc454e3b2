"""A class list: the students' IDs, as text."""

import re
from pathlib import Path

from wtools.readers import open_table

# The first of these that a list has. "Student" often heads the names, so it comes late.
_HEADINGS = ("student id", "student number", "id number", "id", "username", "student", "email")


def checked_id(student: str, where: str) -> str:
    """The ID, if every system can have it in a file's name."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,79}", student):
        raise ValueError(
            f"{where}: the ID {student!r} cannot be part of a file's name; an ID starts with a "
            "letter or a digit, and has at most 80 of A-Z, a-z, 0-9 and . _ @ -"
        )
    return student


def read_class_list(
    path: Path, heading: str | None = None, *, encoding: str = "utf-8", sheet: str | None = None
) -> list[str]:
    """The IDs in the list's order, from the column `heading` or one with a usual heading."""
    headings = [heading] if heading else _HEADINGS
    table = open_table(path, headings, encoding=encoding, sheet=sheet)
    if (found := table.find(*headings)) is None:
        raise ValueError(
            f"{path.name}: no column is headed {heading or 'id'!r}, only {table.headings}; "
            "give the IDs that heading, or name theirs with --id"
        )
    column = table.cells[found]
    lines: dict[str, int] = {}
    for line, student in column.items():
        where = table.where(line)
        if not student:
            raise ValueError(f"{where}: {column.name!r} is empty; fill it in, or delete the row")
        # Windows and macOS take names that differ only in case for one file.
        first = lines.setdefault(checked_id(student, where).lower(), line)
        if first != line:
            raise ValueError(f"{where}: the ID {student!r} is also on line {first}; keep one")
    return column.tolist()
