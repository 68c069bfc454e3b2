"""The lessons as files: finding them, and copying them for a learner."""

import os
import re
from pathlib import Path

import jupytext
from nbformat import NotebookNode

from wtools._files import atomic_path, course_folder

FIRST_LESSON = "00_tour.ipynb"
_SOLUTION = re.compile(rb'"tags":\s*\[[^]]*"solution"')  # Found even in a notebook that is damaged.


def sources(notebooks: Path) -> list[Path]:
    """The ``.py`` side of every lesson and template, the glossary and the bibliography."""
    return sorted(notebooks.glob("*.py")) + sorted(notebooks.glob("templates/*.py"))


def copy_course(folder: str | Path, *, student: bool = False) -> tuple[list[Path], list[Path]]:
    """Copy the lessons and templates that `folder` lacks. None is ever overwritten.

    A `student`'s copy has no solutions. Returns the paths written, and those that were there.
    """
    folder, notebooks = Path(folder).expanduser(), course_folder() / "notebooks"
    names = [source.with_suffix(".ipynb").relative_to(notebooks) for source in sources(notebooks)]
    kept = [folder / name for name in names if os.path.lexists(folder / name)]
    if student and any(copy.is_file() and _SOLUTION.search(copy.read_bytes()) for copy in kept):
        raise ValueError(
            f"{folder} holds lessons with their solutions, and none is ever overwritten; "
            "give another folder for the student's copy"
        )
    lacking = [name for name in names if folder / name not in kept]
    for name in lacking:
        write_copy(jupytext.read(notebooks / name), folder / name, student=student)
    return [folder / name for name in lacking], kept


def write_copy(notebook: NotebookNode, path: Path, *, student: bool) -> None:
    """Unpaired, so a learner has one file a lesson and nothing can overwrite it."""
    notebook.metadata.pop("jupytext", None)
    if student:
        notebook.cells = [cell for cell in notebook.cells if not has_tag(cell, "solution")]
    with atomic_path(path) as partial:
        jupytext.write(notebook, partial)


def has_tag(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", ())
