"""The lessons as files: finding them, and copying them for a learner."""

import os
import re
from collections.abc import Callable
from pathlib import Path

import jupytext
from nbformat import NotebookNode

from wtools._files import atomic_path, course_folder

FIRST_LESSON = "00_tour.ipynb"
_SOLUTION = re.compile(rb'"tags":\s*\[[^]]*"solution"')  # Found even in a notebook that is damaged.


def notebook_folder() -> Path:
    """Where the course's own notebooks are."""
    return course_folder() / "notebooks"


def sources() -> list[Path]:
    """The ``.py`` side of every lesson and template, the glossary and the bibliography."""
    folder = notebook_folder()
    return sorted(folder.glob("*.py")) + sorted(folder.glob("templates/*.py"))


def has_tag(cell: NotebookNode, tag: str) -> bool:
    """Whether the cell carries the tag."""
    return tag in cell.metadata.get("tags", ())


def stored(source: Path) -> NotebookNode:
    """The executed notebook that lies beside `source`."""
    return jupytext.read(source.with_suffix(".ipynb"))


def copy_course(
    destination: Path, *, student: bool = False, read: Callable[[Path], NotebookNode] = stored
) -> tuple[list[Path], list[Path]]:
    """Copy each notebook that `destination` lacks, and return those written and those kept.

    The copies are unpaired, so a learner has one file a lesson and nothing can overwrite it.
    """
    copies = {
        source: destination / source.with_suffix(".ipynb").relative_to(notebook_folder())
        for source in sources()
    }
    kept = [copy for copy in copies.values() if os.path.lexists(copy)]
    if student and any(copy.is_file() and _SOLUTION.search(copy.read_bytes()) for copy in kept):
        raise ValueError(
            f"{destination} holds lessons with their solutions, and none is ever overwritten; "
            "give another folder for the student's copy"
        )
    written = []
    for source, copy in copies.items():
        if copy in kept:
            continue
        notebook = read(source)
        notebook.metadata.pop("jupytext", None)
        if student:
            notebook.cells = [cell for cell in notebook.cells if not has_tag(cell, "solution")]
        with atomic_path(copy) as partial:
            jupytext.write(notebook, partial)
        written.append(copy)
    return written, kept
