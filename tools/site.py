"""Build the course, the manual and the reference as a static site: ``python -m tools.site``.

It uses the stored outputs, and fails on any warning, which a broken link is.
"""

import argparse
import re
import shutil
import sys
import tempfile
from pathlib import Path

import nbformat
from sphinx.cmd.build import build_main

import wtools as wt
from wtools.teaching._course import has_tag, sources

ROOT = Path(__file__).parents[1]
NAMESPACES = {
    "wtools": "Functions and classes",
    "wtools.datasets": "Data sets",
    "wtools.explore": "Explorers",
    "wtools.plots": "Plots",
    "wtools.check": "Exercise checkers",
}
LESSON_GROUPS = {
    "The core course": "0*",
    "Grading in depth": "1[0-5]* 24* 25* 23*",
    "Clustering in depth": "1[6-9]* 2[0-2]*",
    "Templates": "templates/*",
}


def stage(folder: Path) -> None:
    """Lay the pages out as in the repository, so that the same relative links work in both."""
    shutil.copytree(ROOT / "docs", folder / "docs")
    shutil.copytree(ROOT / "data", folder / "data", ignore=shutil.ignore_patterns("__pycache__"))
    for source in sources():
        notebook = source.with_suffix(".ipynb")
        _stage_notebook(notebook, folder / notebook.relative_to(ROOT))
    (folder / "reference").mkdir()
    for namespace, title in NAMESPACES.items():
        page = folder / "reference" / f"{namespace}.rst"
        page.write_text(_reference(namespace, title), encoding="utf-8")
    groups = {
        name: [f"notebooks/{p}" for p in glob.split()] for name, glob in LESSON_GROUPS.items()
    }
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    manual = re.findall(r"\]\(([\w/-]+)\.md\)", readme.partition("## The manual")[2])
    groups["Manual"] = [*manual, "data/*/README"]
    groups["Reference"] = [f"reference/{namespace}" for namespace in NAMESPACES]
    contents = "".join(
        f"\n```{{toctree}}\n:caption: {name}\n:glob:\n:hidden:\n\n" + "\n".join(pages) + "\n```\n"
        for name, pages in groups.items()
    )
    (folder / "index.md").write_text(readme + contents, encoding="utf-8")


def _stage_notebook(original: Path, copy: Path) -> None:
    notebook = nbformat.read(original, as_version=4)
    for cell in notebook.cells:
        options = cell.metadata.setdefault("mystnb", {})
        if has_tag(cell, "solution"):
            cell.metadata.tags.append("hide-cell")
            options.update(code_prompt_show="Show the solution", code_prompt_hide="Hide it")
        if has_tag(cell, "exercise"):
            cell.outputs = []
        for output in cell.get("outputs", ()):
            if "image/png" in output.get("data", ()):
                options["image"] = {"alt": output.data["text/plain"]}
    copy.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, copy)


def _reference(namespace: str, title: str) -> str:
    module = wt if namespace == "wtools" else getattr(wt, namespace.removeprefix("wtools."))
    parts = [f"{title}\n{'=' * len(title)}\n\n.. currentmodule:: {namespace}\n"]
    for name in sorted(module.__all__, key=str.lower):
        member = getattr(module, name)
        if isinstance(member, type):
            # scikit-learn writes these methods itself, with links into its own manual.
            routing = ", ".join(
                key for key in vars(member) if re.fullmatch(r"set_\w+_request", key)
            )
            parts.append(f".. autoclass:: {name}\n   :members:\n   :exclude-members: {routing}\n")
        elif callable(member):
            parts.append(f".. autofunction:: {name}\n")
    # Sphinx imports by name, and these namespaces are attributes of the package, not its folders.
    sys.modules[namespace] = module
    return "\n".join(parts)


def build(destination: Path) -> int:
    """Write the site, and return Sphinx's exit status."""
    with tempfile.TemporaryDirectory() as scratch:
        pages = Path(scratch, "pages")
        stage(pages)
        settings = ["-c", str(ROOT / "docs"), "-d", str(Path(scratch, "doctrees"))]
        return build_main(["-W", "--keep-going", "-q", *settings, str(pages), str(destination)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "build" / "site")
    folder = parser.parse_args().folder
    status = build(folder)
    print(f"Open {folder / 'index.html'}")
    sys.exit(status)
