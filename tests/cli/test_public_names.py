"""What a command can do, a Python user can do: the commands use public names only."""

import ast
import importlib
import re
from pathlib import Path

import pytest

import wtools as wt

FILES = sorted((Path(wt.__file__).parent / "cli").glob("*.py"))
PLUMBING = ("_archive", "_files", "_messages", "_migrations", "_output")
# argparse has no public name for its own types, nor for what it takes for a negative number.
OF_ARGPARSE = re.compile(r"argparse\._\w+|self\._negative_number_matcher")


def is_public(name):
    """Whether a dotted name in wtools is offered to users, or is the commands' or plumbing."""
    first, *rest = name.split(".")[1:] or [None]
    if first in (None, "cli"):
        return True
    if first in PLUMBING:
        return not any(part.startswith("_") for part in rest)
    if first in ("course", "datasets", "plots"):
        return not rest or rest[0] in importlib.import_module(f"wtools.{first}").__all__
    return first in wt.__all__


def private_uses(source):
    for node in ast.walk(ast.parse(source)):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import would not be checked"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Attribute):
            names = [re.sub(r"^wt\.", "wtools.", text := ast.unparse(node))]
            if re.match("_(?!_)", node.attr) and not OF_ARGPARSE.fullmatch(text):
                yield text
        elif isinstance(node, ast.keyword) and (node.arg or "").startswith("_"):
            yield node.arg
        ours = [name for name in names if re.fullmatch(r"wtools(\.\w+)*", name)]
        yield from (name for name in ours if not is_public(name))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_a_command_uses_no_private_name(file):
    assert list(private_uses(file.read_text("utf-8"))) == []


@pytest.mark.parametrize(
    "source",
    [
        "from wtools.grading import Graded",
        "from wtools import readers",
        "import wtools.plots._style",
        "from wtools._files import _CAUSES",
        "wt.transport.as_cost",
        "model._reader",
        "wt.compare(data, _saves=False)",
    ],
)
def test_a_private_name_would_be_found(source):
    assert list(private_uses(source))
