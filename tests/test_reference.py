"""Every top-level name has an example and a reference, and every doctest in the package runs."""

import ast
import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest

import wtools as wt

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

ROOT = Path(__file__).parents[1]
NAMES = sorted(set(wt.__all__) - {"check", "datasets", "explore", "plots"})
MODULES = sorted(
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in (ROOT / "wtools").rglob("*.py")
    if ">>> " in path.read_text(encoding="utf-8")
)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch, cache):
    monkeypatch.chdir(tmp_path)


def sections(name):
    """The docstring's own sections by heading: an inherited docstring does not count."""
    parts = re.split(
        r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(getattr(wt, name).__doc__), flags=re.M
    )
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def run(test):
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(test, out=report.append).failed, "".join(report)


@pytest.mark.parametrize("namespace", [wt, wt.datasets, wt.explore, wt.plots, wt.check])
def test_every_public_function_and_class_has_a_docstring_of_its_own(namespace):
    for name in namespace.__all__:
        if callable(thing := getattr(namespace, name)):
            # Read from the source, since a dataclass makes one up.
            definition = ast.parse(inspect.getsource(thing)).body[0]
            assert ast.get_docstring(definition), name


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_cites_a_publication_or_a_page_of_the_manual(name):
    references = sections(name).get("References", "")
    pages = re.findall(r":doc:`/(docs/[\w-]+)`", references)
    assert pages or re.search(r"\(\d{4}\)\. \w|^Long\b", references, re.M)
    assert all((ROOT / f"{page}.md").is_file() for page in pages)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_a_public_names_example_runs_by_itself(name):
    text = sections(name).get("Examples", "")
    test = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    assert test.examples and test.examples[0].source == "import wtools as wt\n"
    assert any(example.want for example in test.examples), "the example shows no result"
    assert not any(example.options.get(doctest.SKIP) for example in test.examples)
    run(test)


@pytest.mark.parametrize("module", MODULES)
def test_every_other_example_runs(module):
    public = {getattr(wt, name).__doc__ for name in NAMES}
    for test in doctest.DocTestFinder().find(importlib.import_module(module)):
        if test.docstring not in public:
            run(test)
