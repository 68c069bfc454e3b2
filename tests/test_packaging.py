import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from itertools import chain
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import wtools as wt

ROOT = Path(__file__).parents[2]
CONDA_NAMES = {
    "pytorch": "torch",
    "matplotlib-base": "matplotlib",
    "playwright-python": "playwright",
}
MAY_IMPORT = {
    "transport": set(),
    "ordinal": {"transport"},
    "clustering": {"transport"},
    "readers": {"transport"},
    "datasets": {"transport", "readers"},
    "grading": {"transport", "ordinal", "readers"},
}
MAY_IMPORT["sites"] = {"transport", "clustering"}
MAY_IMPORT["course"] = {"readers"}
MAY_IMPORT["plots"] = set(MAY_IMPORT)
MAY_IMPORT["explore"] = set(MAY_IMPORT)
MAY_IMPORT["cli"] = set(MAY_IMPORT)


def test_conda_and_pip_install_the_same_packages():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    by_pip = {"pip", "python=3.12"}.union(project["dependencies"], *extras.values())
    environment = yaml.safe_load((ROOT / "environment.yml").read_text("utf-8"))
    by_conda = {
        re.sub(r"^[\w-]+", lambda name: CONDA_NAMES.get(name[0], name[0]), requirement)
        for requirement in environment["dependencies"]
    }
    assert by_conda == by_pip
    assert environment["channels"] == ["conda-forge", "nodefaults"]
    assert f"[{','.join(extras)}]" in (ROOT / "Makefile").read_text("utf-8")


def locked(file):
    text = (ROOT / "locks" / file).read_text("utf-8")
    lines = yaml.safe_load(text)["dependencies"] if file == "conda.yml" else text.splitlines()[1:]
    return [Requirement(line) for line in lines]


def assert_pinned(declared, pins):
    versions = {}
    assert len({pin.name for pin in pins}) == len(pins)
    for pin in pins:
        (exact,) = pin.specifier
        assert exact.operator == "==", pin
        versions[canonicalize_name(pin.name)] = exact.version
    for needed in map(Requirement, declared):
        version = versions.get(canonicalize_name(needed.name))
        assert version and version in needed.specifier, f"{needed}: run make lock"


def test_the_conda_lock_pins_all_that_is_declared():
    declared = yaml.safe_load((ROOT / "environment.yml").read_text("utf-8"))["dependencies"]
    assert_pinned(
        [re.sub(r"^python=(.*)", r"python==\1.*", d) for d in declared], locked("conda.yml")
    )
    binder = yaml.safe_load((ROOT / ".binder/environment.yml").read_text("utf-8"))
    assert list(map(Requirement, binder["dependencies"])) == locked("conda.yml")
    assert binder["channels"] == ["conda-forge", "nodefaults"]


@pytest.mark.parametrize("python", ["3.11.0", "3.12.0", "3.13.0", "3.14.0"])
@pytest.mark.parametrize("platform", ["linux", "darwin", "win32"])
def test_the_pip_lock_pins_all_that_is_declared_and_the_bounds_stay_open(python, platform):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = list(chain(project["dependencies"], *project["optional-dependencies"].values()))
    assert {bound.operator for each in declared for bound in Requirement(each).specifier} == {">="}
    system = {"python_full_version": python, "sys_platform": platform}
    pins = [pin for pin in locked("pip.txt") if not pin.marker or pin.marker.evaluate(system)]
    assert_pinned(declared, pins)


@pytest.mark.parametrize("file", ["conda.yml", "pip.txt"])
def test_a_lock_names_no_index_and_no_local_build(file):
    assert not re.findall(r"[/@+]|--|::", (ROOT / "locks" / file).read_text("utf-8"))


def test_the_install_lines_and_the_citation_have_the_packages_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    wheels = re.findall(r"wtools-(\S+?)-py3", (ROOT / "docs" / "install.md").read_text("utf-8"))
    assert set(wheels) == {version}
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))["version"] == version


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize(
    ("tool", "command"),
    [("micromamba", '" create'), ("mamba", '" env create'), ("conda", '" env create'), ("", "")],
)
def test_make_installs_with_the_tool_that_is_present(tmp_path, tool, command):
    if tool:
        (tmp_path / tool).touch(mode=0o755)
    dry_run = [shutil.which("make"), "--dry-run", "--always-make", "install"]
    recipe, unlocked = (
        subprocess.check_output(dry_run + more, cwd=ROOT, env={"PATH": str(tmp_path)}, text=True)
        for more in ([], ["LOCKED="])
    )
    assert (f"{tmp_path / tool}{command}" if tool else "-m venv") in recipe
    assert ("--file locks/conda.yml" if tool else "--constraint locks/pip.txt") in recipe
    assert "locks/" not in unlocked and ("--file environment.yml" in unlocked) == bool(tool)


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, wtools; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "wtools" in loaded
    assert not {"torch", "ipywidgets", "matplotlib", "ot", "numpy", "pandas"} & set(loaded)


@pytest.mark.parametrize("namespace", [wt, wt.datasets, wt.explore, wt.plots, wt.check])
def test_every_public_name_loads_and_is_documented(namespace):
    for name in namespace.__all__:
        assert getattr(namespace, name).__doc__, name


def test_imports_point_one_way_and_keep_out_of_private_files():
    for path in set((ROOT / "wtools").glob("**/*.py")) - {ROOT / "wtools/__main__.py"}:
        own = path.relative_to(ROOT / "wtools").parts[0]
        for node in ast.walk(ast.parse(path.read_bytes())):
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            assert not getattr(node, "level", 0), f"{path}: a relative import"
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for name in (start + alias.name for alias in node.names):
                package, other, *rest = [*name.split("."), ""]
                if package == "wtools" and other in MAY_IMPORT and other != own:
                    assert other in MAY_IMPORT.get(own, ()), f"{path}: {name}"
                    private = ROOT.joinpath("wtools", other, f"{rest[0]}.py")
                    assert not private.exists() and len(rest) <= 2, f"{path}: {name}"


def test_all_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    for_users = [*project["dependencies"], *extras["pretrained"], *extras["dicom"]]
    others = {"PIL": "pillow", "sklearn": "scikit-learn", "ot": "pot", "yaml": "pyyaml"}
    ours = {"wtools", "tests", "tools", "benchmarks", "data", *sys.stdlib_module_names}
    ours |= {path.stem for path in (ROOT / "data").glob("*/_*.py")}  # What the scripts share.
    for folder in ("wtools", "notebooks", "tests", "tools", "benchmarks", "data"):
        more = [] if folder in ("wtools", "notebooks") else chain(*extras.values())
        declared = {re.match(r"[\w-]+", each)[0] for each in (*for_users, *more)}
        for path in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
                names += [node.module] if isinstance(node, ast.ImportFrom) else []
                for name in {name.partition(".")[0] for name in names} - ours:
                    assert others.get(name, name.lower()) in declared, f"{path}: {name}"


def test_no_text_file_is_read_in_the_systems_encoding():
    """On Windows that is not UTF-8."""
    for path in chain(*((ROOT / folder).rglob("*.py") for folder in ("wtools", "tools", "tests"))):
        for node in ast.walk(ast.parse(path.read_bytes())):
            name = getattr(getattr(node, "func", None), "attr", "")
            if name in ("read_text", "write_text") and not node.keywords:
                assert len(node.args) > (name == "write_text"), f"{path}, line {node.lineno}"


@pytest.mark.skipif(not shutil.which("make") or os.name != "posix", reason="needs make")
def test_a_python_that_is_too_old_spoils_nothing_for_a_newer_one(tmp_path):
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "locks", tmp_path / "locks")
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 9)", "utf-8")
    make = ["make", "install", "CONDA=", "PY=true"]  # `true` stands in for pip.
    old = f"PYTHON=PYTHONPATH=. {shlex.quote(sys.executable)}"
    failed = subprocess.run([*make, old], cwd=tmp_path, capture_output=True, text=True)
    assert failed.returncode and "needs Python 3.11" in failed.stderr
    (stale := tmp_path / ".venv/bin/python").parent.mkdir(parents=True)
    stale.symlink_to(shutil.which("false"))  # As an earlier attempt left it.
    make.append(f"PYTHON={shlex.quote(sys.executable)}")
    failed = subprocess.run([*make, "PY=false"], cwd=tmp_path, capture_output=True, text=True)
    assert failed.returncode and "try: make install LOCKED=" in failed.stderr
    assert not (tmp_path / ".venv/.installed").exists()
    subprocess.run(make, cwd=tmp_path, check=True)
    subprocess.run([stale, "-c", "pass"], check=True)
