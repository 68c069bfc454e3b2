"""What is declared, what is locked, and how `make` installs it."""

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

ROOT = Path(__file__).parents[1]
CONDA_NAMES = {
    "pytorch": "torch",
    "matplotlib-base": "matplotlib",
    "playwright-python": "playwright",
}
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = [group for name, group in PROJECT["optional-dependencies"].items() if name != "peers"]
DECLARED = list(chain(PROJECT["dependencies"], *EXTRAS))
FOR_CONDA = yaml.safe_load((ROOT / "environment.yml").read_text("utf-8"))["dependencies"]
needs_make = pytest.mark.skipif(not shutil.which("make") or os.name != "posix", reason="needs make")


def test_conda_and_pip_install_the_same_packages():
    by_conda = {
        re.sub(r"^[\w-]+", lambda name: CONDA_NAMES.get(name[0], name[0]), requirement)
        for requirement in FOR_CONDA
        if not re.match(r"pip$|python=", requirement)
    }
    assert by_conda == set(DECLARED)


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
    declared = [re.sub(r"^python=(.*)", r"python==\1.*", each) for each in FOR_CONDA]
    assert_pinned(declared, locked("conda.yml"))


@pytest.mark.parametrize("python", ["3.11.0", "3.12.0", "3.13.0", "3.14.0"])
@pytest.mark.parametrize("platform", ["linux", "darwin", "win32"])
def test_the_pip_lock_pins_all_that_is_declared(python, platform):
    system = {"python_full_version": python, "sys_platform": platform}
    pins = [pin for pin in locked("pip.txt") if not pin.marker or pin.marker.evaluate(system)]
    assert_pinned(DECLARED, pins)


def test_the_package_installs_beside_any_newer_version():
    assert {bound.operator for each in DECLARED for bound in Requirement(each).specifier} == {">="}


@pytest.mark.parametrize("file", ["conda.yml", "pip.txt"])
def test_a_lock_names_no_index_and_no_local_build(file):
    assert not re.findall(r"[/@+]|--|::", (ROOT / "locks" / file).read_text("utf-8"))


def test_the_install_lines_and_the_citation_have_the_packages_version():
    version = PROJECT["version"]
    wheels = re.findall(r"wtools-(\S+?)-py3", (ROOT / "docs" / "install.md").read_text("utf-8"))
    assert set(wheels) == {version}
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))["version"] == version


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    for name in ("Makefile", "pyproject.toml", "environment.yml"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "locks", tmp_path / "locks")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@needs_make
@pytest.mark.parametrize(
    ("tools", "called"),
    [
        ("micromamba conda", "micromamba create"),
        ("mamba conda", "mamba env"),
        ("conda", "conda env"),
    ],
)
@pytest.mark.parametrize(
    ("flags", "file"), [([], "locks/conda.yml"), (["LOCKED="], "environment.yml")]
)
def test_make_installs_once_with_the_best_tool_present(checkout, tools, called, flags, file):
    (programs := checkout / "programs").mkdir()
    for name in ("make", "rm", "touch", "mkdir", "true"):
        (programs / name).symlink_to(shutil.which(name))
    for tool in tools.split():
        (programs / tool).write_text(f"#!/bin/sh\nmkdir .conda; echo {tool} $@ >> calls", "utf-8")
        (programs / tool).chmod(0o755)
    for _ in range(2):
        subprocess.run(
            ["make", "install", "PY=true", *flags], env={"PATH": str(programs)}, check=True
        )
    (call,) = Path("calls").read_text("utf-8").splitlines()
    assert call.startswith(called) and call.endswith(f"--file {file}")


@pytest.mark.slow
@needs_make
def test_a_python_that_is_too_old_spoils_nothing_for_a_newer_one(checkout):
    (checkout / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 9)", "utf-8")
    make = ["make", "install", "CONDA=", "PY=true"]  # `true` stands in for pip.
    old = f"PYTHON=PYTHONPATH=. {shlex.quote(sys.executable)}"
    failed = subprocess.run([*make, old], capture_output=True, text=True)
    assert failed.returncode and "needs Python 3.11" in failed.stderr
    (stale := checkout / ".venv/bin/python").parent.mkdir(parents=True)
    stale.symlink_to(shutil.which("false"))  # As an earlier attempt left it.
    make.append(f"PYTHON={shlex.quote(sys.executable)}")
    failed = subprocess.run([*make, "PY=false"], capture_output=True, text=True)
    assert failed.returncode and "try: make install LOCKED=" in failed.stderr
    assert not (checkout / ".venv/.installed").exists()
    subprocess.run(make, check=True)
    subprocess.run([stale, "-c", "pass"], check=True)
