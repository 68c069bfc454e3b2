"""Handing out a problem set: the class list, and a notebook for each student on it."""

import re
from collections.abc import Sequence
from pathlib import Path

import nbformat

from wtools._files import write_text
from wtools._output import Output
from wtools.course._problem_set import EVERYONE, Copy
from wtools.readers import open_table

# The first of these that a list has. "Student" often heads the names, so it comes late.
_HEADINGS = ("student id", "student number", "id number", "id", "username", "student", "email")


def read_class_list(
    path: str | Path,
    heading: str | None = None,
    *,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> list[str]:
    """The students' IDs in the list's order, as text: 007 is not 7.

    `path` is a CSV file or a workbook. The default `heading` is the first that it has of
    "student id", "student number", "id number", "id", "username", "student" and "email".
    """
    path = Path(path).expanduser()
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
        _check_id(student, where)
        # Windows and macOS take names that differ only in case for one file.
        first = lines.setdefault(student.lower(), line)
        if first != line:
            raise ValueError(f"{where}: the ID {student!r} is also on line {first}; keep one")
    return column.tolist()


def assign(
    source: str | Path,
    folder: str | Path,
    *,
    key: str,
    students: Sequence[str] = (),
    solutions: bool = False,
) -> tuple[list[Path], list[Path]]:
    """Write a problem set as one notebook for each student. None is ever overwritten.

    The numbers follow from the secret `key`, the name of the `source` and the student's ID. With no
    IDs, one notebook serves everyone. `solutions` puts worked solutions in place of the blanks.
    Returns the paths written, and those that were there.
    """
    folder = Path(folder).expanduser()
    new, kept = {}, []
    for student in checked_ids(students) or [EVERYONE]:
        copy = Copy(source, key, student)
        stem = copy.name if student == EVERYONE else f"{copy.name}-{student}"
        path = folder / (f"{stem}-solutions.ipynb" if solutions else f"{stem}.ipynb")
        if not path.exists():
            new[path] = copy.notebook(solutions=solutions)
        elif copy.stamp.encode() in path.read_bytes():
            kept.append(path)
        else:
            raise ValueError(
                f"{path} is there already, made with another --key or other numbers; "
                "give that key, or another --out"
            )
    with Output(folder, [path.name for path in new]) as output:
        for path, notebook in new.items():
            write_text(output / path.name, nbformat.writes(notebook) + "\n")
    return list(new), kept


def checked_ids(students: Sequence[str]) -> list[str]:
    ids = list(students)
    if isinstance(students, str) or not all(isinstance(each, str) for each in ids):
        raise TypeError("students must be a list of IDs, each of them text, as in ['007']")
    for student in ids:
        _check_id(student, "students= (--student)")
    return ids


def _check_id(student: str, where: str) -> None:
    """Every system must be able to have it in a file's name."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,79}", student):
        raise ValueError(
            f"{where}: the ID {student!r} cannot be part of a file's name; an ID starts with a "
            "letter or a digit, and has at most 80 of A-Z, a-z, 0-9 and . _ @ -"
        )
