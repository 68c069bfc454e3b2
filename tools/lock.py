"""Renew the two files in ``locks/``. `make lock` runs this, with micromamba and uv.

They hold versions and no builds, so that they serve every platform. pip gets conda's version of a
package wherever it can, so that both routes run the same code.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
HEADER = "# Written by `make lock`.\n"
PIP_NAMES = {"pytorch": "torch", "matplotlib-base": "matplotlib", "playwright-python": "playwright"}


def conda_versions(environment: Path, scratch: str) -> dict[str, str]:
    """Of what is declared, and of every Python package. C libraries differ between platforms."""
    command = ["micromamba", "create", "--dry-run", "--json", "--platform", "linux-64"]
    command += ["--prefix", f"{scratch}/env", "--file", str(environment)]
    machine = {"CONDA_OVERRIDE_CUDA": "", "CONDA_OVERRIDE_GLIBC": "2.28"}
    solution = json.loads(subprocess.check_output(command, env=os.environ | machine))
    declared = re.findall(r"- ([\w-]+)", environment.read_text("utf-8"))
    return {
        package["name"]: package["version"]
        for package in sorted(solution["actions"]["LINK"], key=lambda package: package["name"])
        if package["name"] in declared
        or any(re.match(r"python\b(?![-_])", needed) for needed in package["depends"])
    }


def pip_constraints(preferred: dict[str, str], scratch: str) -> str:
    """For every platform and every supported Python. uv keeps the versions that it finds."""
    file = Path(scratch, "pip.txt")
    lines = [f"{PIP_NAMES.get(name, name)}=={version}\n" for name, version in preferred.items()]
    file.write_text("".join(lines), "utf-8")
    command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "--all-extras"]
    command += ["--universal", "--python-version", "3.11", "--no-header", "--no-annotate"]
    command += ["--only-binary", ":all:"]
    subprocess.run([*command, "--quiet", "--output-file", file], cwd=ROOT, check=True)
    return file.read_text("utf-8")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        versions = conda_versions(ROOT / "environment.yml", scratch)
        constraints = pip_constraints(versions, scratch)
    start = "name: wtools\nchannels:\n  - conda-forge\n  - nodefaults\ndependencies:\n"
    pins = "".join(f"  - {name}=={version}\n" for name, version in versions.items())
    (ROOT / "locks" / "conda.yml").write_text(HEADER + start + pins, "utf-8")
    (ROOT / "locks" / "pip.txt").write_text(HEADER + constraints, "utf-8")


if __name__ == "__main__":
    main()
