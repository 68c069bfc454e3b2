from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from wtools.cli import main


@pytest.fixture
def wtools(tmp_path, monkeypatch, capsys):
    """Runs a command in `tmp_path`, and gives its exit status, output and error output."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def contents():
    """All that is in a folder, hidden or not. A subfolder counts by its name alone."""
    return lambda folder: {p.name: p.is_dir() or p.read_bytes() for p in Path(folder).iterdir()}


@pytest.fixture
def study(tmp_path):
    """Thirty images that brighten with their grade, and their table, with awkward names."""
    rng, lines = np.random.default_rng(0), ["Image;Patient;Grade"]
    (tmp_path / "scans").mkdir()
    for row in range(30):
        name, level = f"=a_{row}" if row < 2 else f"{row:03}", row // 2 % 3
        shades = rng.integers(0, 60, (8, 8), np.uint8) + 90 * level
        Image.fromarray(shades).save(tmp_path / "scans" / f"{name}.png")
        lines.append(f"{name};{row // 2};{['none', '$x^$', '2+'][level]}")
    (tmp_path / "$a^$.csv").write_text("\n".join(lines) + "\n", "utf-8")
    reading = ["grade", "$a^$.csv", "scans", "--grades", "none,$x^$,2+"]
    training = "--preset quick --epochs 2 --folds 2 --seeds 1 --methods ce,w2 --threads 1 -q"
    return reading + training.split()
