"""The slides of the 90-minute plan: ``docs/slides.md`` is an outline that quotes the lessons.

A ``##`` heading starts a slide, and any Markdown may follow. A line such as ``@04 text some words``
stands for the one part of lesson 4 that has those words:

- ``text``: that paragraph, with any displayed formula that ends it;
- ``output``: the output of the cell whose code or alternative text has them;
- ``code``: that cell's code and output.
"""

import copy
import re
from collections.abc import Mapping
from typing import Any

import nbformat
from nbformat import NotebookNode
from sphinx.application import Sphinx

QUOTATION = re.compile(r"^@(\d\d) (text|output|code) (.+)\n", re.MULTILINE)


def deck(outline: str, lessons: Mapping[str, NotebookNode]) -> NotebookNode:
    """The outline as a notebook. `lessons` maps a number, such as "04", to its notebook."""
    cells, end = [], 0
    for line in QUOTATION.finditer(outline):
        number, kind, words = line.groups()
        found = _parts(lessons[number], kind, words)
        if len(found) != 1:
            raise SystemExit(
                f"docs/slides.md: {len(found)} parts of lesson {number} match {line[0].strip()!r}. "
                "Quote words that stand in just one."
            )
        cells += [nbformat.v4.new_markdown_cell(outline[end : line.start()]), *found]
        end = line.end()
    cells.append(nbformat.v4.new_markdown_cell(outline[end:]))
    for k, cell in enumerate(cells):
        cell.id = f"cell-{k}"
    return nbformat.v4.new_notebook(cells=cells, metadata=next(iter(lessons.values())).metadata)


def _parts(lesson: NotebookNode, kind: str, words: str) -> list[NotebookNode]:
    def has_words(text: str) -> bool:
        return words in " ".join(text.split())

    if kind == "text":
        prose = "\n\n".join(cell.source for cell in lesson.cells if cell.cell_type == "markdown")
        # Links are relative to the lessons' folder, and the slides lie above it.
        prose = re.sub(r"\]\((?=[\w/]+\.ipynb)", "](notebooks/", prose)
        paragraphs = re.split(r"\n\n(?!\$\$)", prose)  # A displayed formula ends its sentence.
        return [nbformat.v4.new_markdown_cell(text) for text in paragraphs if has_words(text)]
    code = [copy.deepcopy(cell) for cell in lesson.cells if cell.cell_type == "code"]
    found = [cell for cell in code if has_words(f"{cell.source} {cell.metadata.get('alt', '')}")]
    for cell in found:
        cell.metadata.tags = ["remove-input"] if kind == "output" else []
    return found


def setup(app: Sphinx) -> dict[str, bool]:
    """As a Sphinx extension, give the slides a page without the theme's menus."""

    def template(_app: Sphinx, page: str, *_context: Any) -> str | None:
        return "slides.html" if page == "slides" else None

    app.connect("html-page-context", template)
    return {"parallel_read_safe": True}
