"""The rules of docs/contributing.md on who may import what."""

import ast
import graphlib
import runpy
import subprocess
import sys
import tomllib
from itertools import chain
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "transport": set(),
    "ordinal": {"transport"},
    "clustering": {"transport"},
    "sites": {"transport", "clustering"},
    "readers": {"transport"},
    "datasets": {"transport", "readers"},
    "grading": {"transport", "ordinal", "readers"},
    "course": {"readers"},
}
for upper in ("plots", "explore", "cli"):
    MAY_IMPORT[upper] = set(MAY_IMPORT)
DISTRIBUTIONS = {"PIL": "pillow", "sklearn": "scikit-learn", "ot": "pot", "yaml": "pyyaml"}


def files_in(*folders):
    return sorted(chain(*((ROOT / folder).rglob("*.py") for folder in folders)))


def imports_of(path):
    """Dotted names, those in functions and under TYPE_CHECKING too."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = ".".join(path.relative_to(ROOT).parts[: -node.level])
            yield from (".".join(filter(None, [start, node.module, a.name])) for a in node.names)


def file_of(name):
    """The package's file that defines a name, through any ``__init__.pyi`` that offers it."""
    path = ROOT
    for part in name.split("."):
        if (path / f"{part}.py").exists():
            return path / f"{part}.py"
        if not (path / part).is_dir():
            stub = path / "__init__.pyi"
            offered = (
                [n for n in imports_of(stub) if n.endswith(f".{part}")] if stub.exists() else []
            )
            return file_of(offered[0]) if offered else path / "__init__.py"
        path /= part
    return path / "__init__.py"


def own_imports(path):
    return [name for name in imports_of(path) if name.startswith("wtools.")]


def test_imports_point_one_way_and_keep_out_of_other_folders_files():
    for path in set(files_in("wtools")) - {ROOT / "wtools" / "__main__.py"}:
        own = path.relative_to(ROOT / "wtools").parts[0]
        for name in own_imports(path):
            _, folder, inner, *_ = [*name.split("."), ""]
            if folder in MAY_IMPORT and folder != own:
                assert folder in MAY_IMPORT.get(own, ()), f"{path}: {name}"
                assert not inner.startswith("_"), f"{path}: {name}"


@pytest.mark.slow
def test_no_files_import_each_other_in_a_circle():
    graph = {path: set(map(file_of, own_imports(path))) - {path} for path in files_in("wtools")}
    assert ROOT / "wtools/transport/_costs.py" in graph[ROOT / "wtools/ordinal/_losses.py"]
    graphlib.TopologicalSorter(graph).prepare()  # Its error names the circle.


def test_tests_import_no_private_name():
    found = [
        f"{path.relative_to(ROOT)}: {name}"
        for path in files_in("tests")
        for name in own_imports(path)
        if "._" in name
    ]
    assert found == []


def libraries_in(*folders):
    ours = {"wtools", "tests", "tools", "benchmarks", "data", *sys.stdlib_module_names}
    ours |= {path.stem for path in (ROOT / "data").glob("*/_*.py")}  # What the scripts share.
    names = {name.partition(".")[0] for path in files_in(*folders) for name in imports_of(path)}
    return {DISTRIBUTIONS.get(name, name.lower()) for name in names - ours}


@pytest.mark.slow
def test_the_dependencies_are_what_the_package_imports():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    groups = project["optional-dependencies"] | {"always": project["dependencies"]}
    declared = {key: {each.partition(">")[0] for each in group} for key, group in groups.items()}
    for_users = declared["always"] | declared["pretrained"] | declared["dicom"]
    assert declared["always"] <= libraries_in("wtools")
    assert libraries_in("wtools", "notebooks") <= for_users
    assert libraries_in("tests", "tools", "benchmarks", "data") <= set().union(*declared.values())


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, wtools; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "ipywidgets", "matplotlib", "ot", "numpy", "pandas"} & set(loaded)


@pytest.mark.parametrize(
    "script",
    [*sorted(ROOT.glob("data/*/[a-z]*.py")), *sorted(ROOT.glob("benchmarks/[a-z]*.py"))],
    ids=lambda path: f"{path.parent.name}/{path.name}",
)
def test_a_long_script_still_finds_what_it_imports(script, monkeypatch):
    """CI has no time to run them, and some use private names."""
    monkeypatch.syspath_prepend(script.parent)
    runpy.run_path(str(script))


@pytest.mark.slow
def test_no_text_file_is_read_in_the_systems_encoding():
    """On Windows that is not UTF-8."""
    for path in files_in("wtools", "tools", "tests"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            name = getattr(getattr(node, "func", None), "attr", "")
            if name in ("read_text", "write_text") and not node.keywords:
                assert len(node.args) > (name == "write_text"), f"{path}, line {node.lineno}"
