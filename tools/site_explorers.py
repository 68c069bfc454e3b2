"""Explorers that move with no server: wtools draws every state beforehand.

`docs/static/explorer.js` only looks up the picture and the numbers of the present state.
"""

import contextlib
import html
import io
import itertools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jupytext
import matplotlib.pyplot as plt
import numpy as np
from nbformat import NotebookNode
from PIL import Image

from tools.lessons import has_tag
from wtools.explore._explorer import Explorer, number_text

# The controls that move in each lesson's first explorer, with their values or how many to spread
# over their range. Every combination is drawn, so these are the ones that the lesson asks about.
Sweep = Mapping[str, int | Sequence[float]]
ALL = 1000
SWEEPS: dict[str, Sweep] = {
    "00": {"weight": 41},
    "01": {
        "prediction_0": (0, 0.3, 0.7),
        "prediction_1": (0, 0.2, 0.6),
        "target_0": (0, 0.1, 0.4, 0.7, 1),
        "target_2": (0, 0.1, 0.4, 0.7, 1),
    },
    "02": {"logit_0": 11, "logit_2": 3, "loss": ALL},
    "03": {
        "xi": (0, 0.15, 0.4, 0.7),
        "eta": (0, 0.05, 0.2),
        "tau": (0.1, 0.3, 1, 3, 10),
        "grade": ALL,
    },
    "04": {"centre": 41, "width": (0.2, 0.4, 0.8, 1.5, 3)},
    "05": {"prediction_0": 6, "prediction_4": (0, 0.1, 0.5, 1), "cost": ALL},
    "06": {"power": ALL},
    "07": {"reg": ALL},
    "10": {"rate": np.arange(0.5, 6.1, 0.5).tolist(), "temperature": (0.1, 0.3, 1, 2, 3, 5, 10)},
    "13": {"cost": ALL, "eta": 20},
    "14": {"cost": ALL, "tilt": 21},
    "15": {f"gap{k}": (0.02, 1, 3) for k in range(4)},
    "16": {"weight": 41},
    "17": {"angle": 37},
    "24": {"reward": 16, "power": 9},
    "25": {"cost": ALL, "eta": 20},
}


def explorer_cell(notebook: NotebookNode) -> NotebookNode:
    """The first cell that ends on an explorer."""
    code = (cell for cell in notebook.cells if cell.cell_type == "code")
    return next(cell for cell in code if "\nwt.explore." in f"\n{cell.source}")


def lesson_explorer(source: Path) -> Explorer:
    """Run the lesson as far as its first explorer, so that it has the lesson's own inputs."""
    notebook, names = jupytext.read(source), {}
    last = explorer_cell(notebook)
    before = notebook.cells[: notebook.cells.index(last)]
    code = [c.source for c in before if c.cell_type == "code" and not has_tag(c, "solution")]
    code.append(f"\n{last.source}".replace("\nwt.explore.", "\nexplorer = wt.explore."))
    plt.switch_backend("template")  # It draws nothing, and its `show` does not warn.
    with contextlib.redirect_stdout(io.StringIO()), plt.rc_context():
        exec("\n".join(code), names)
    plt.close("all")
    return names["explorer"]


def positions(control: Any, wanted: int | Sequence[float]) -> list[tuple[str, Any]]:
    """The labels and values that a control takes on the site. Its present value is among them."""
    if control.has_trait("options"):
        options = [o if isinstance(o, tuple) else (str(o), o) for o in control.options]
        spread = np.linspace(0, len(options) - 1, wanted).round().astype(int)
        return [options[k] for k in sorted({*spread, control.index})]
    if isinstance(wanted, int):
        spread = np.linspace(control.min, control.max, wanted).round(9)
        wanted = spread.astype(type(control.value)).tolist()
    others = {value for value in wanted if not np.isclose(value, control.value)}
    return [(f"{value:.4g}", value) for value in sorted({*others, control.value})]


def precompute(source: Path, pictures: Path, address: str, *, draft: bool = False) -> str:
    """Write every state's picture to the folder `pictures`, and return the explorer as HTML.

    The page finds that folder at `address`. A draft keeps two positions of each control.
    """
    explorer, sweep = lesson_explorer(source), SWEEPS[source.stem[:2]]
    grid, controls = {}, []
    for name, wanted in sweep.items():
        control = explorer.controls[name]
        options = positions(control, wanted)
        start = [value for _, value in options].index(control.value)
        if draft:
            options, start = [options[start], options[-1 if start < len(options) - 1 else 0]], 0
        grid[name] = [value for _, value in options]
        controls.append(
            {
                "name": name,
                "label": control.description,
                "slides": control.has_trait("continuous_update"),
                "options": [label for label, _ in options],
                "start": start,
            }
        )
    pictures.mkdir(parents=True)
    numbers = []
    for state, values in enumerate(itertools.product(*grid.values())):
        shown = explorer.set(**dict(zip(grid, values, strict=True)))
        numbers.append([(label, number_text(value)) for label, value in shown.items()])
        picture = Image.open(io.BytesIO(explorer.png))
        picture.save(pictures / f"{state}.webp", lossless=True, method=1, quality=10)
    states = {
        "pictures": address,
        "alt": explorer.alt,
        "controls": controls,
        "numbers": numbers,
        "partial": len(controls) < len(explorer.controls),
    }
    packed = json.dumps(states, separators=(",", ":"))
    return f'<div class="explorer" data-states="{html.escape(packed)}"></div>'
