"""Synthetic inputs. "$a^$" is in their names because matplotlib chokes on it."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw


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


@pytest.fixture
def shapes(tmp_path):
    (folder := tmp_path / "$a^$").mkdir()
    for number in range(3):
        disc, bar = Image.new("L", (48, 48), 255), Image.new("L", (48, 48))
        ImageDraw.Draw(disc).circle((24, 24), 12 + 3 * number, fill=0)
        ImageDraw.Draw(bar).rectangle((4, 20, 43, 24 + number), fill=255)
        disc.save(folder / f"=disc_{number}.png")
        bar.rotate(90 * number).save(folder / f"bar{number}.GIF")
    return folder


@pytest.fixture
def towns(tmp_path):
    """The name of a table with awkward places, one of which has no coordinates."""
    rows = "=1+1;50,0;8,0;30\n<b>$a^$_</b>;50,2;8,0;10\nFar;52,0;13,0;40\nLost;;;7\n"
    (tmp_path / "$a^$.csv").write_text("Place;Lat;Lon;Cases\n" + rows, "utf-8")
    return "$a^$.csv"


@pytest.fixture
def written():
    """The names of a folder's results."""
    return lambda folder: {path.name for path in Path(folder).glob("[!.]*")}
