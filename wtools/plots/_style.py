"""The one look of the course's figures."""

from typing import Any

import matplotlib as mpl
from cycler import cycler
from matplotlib.colors import LinearSegmentedColormap

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
PALETTE = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999"]

#: The colour of each role: "prediction", "target", "plan", "contrast" and "neutral".
COLOURS = {
    "prediction": PALETTE[0],
    "target": PALETTE[1],
    "plan": PALETTE[2],
    "contrast": PALETTE[3],
    "neutral": "#666666",
}
MASS = LinearSegmentedColormap.from_list("mass", ["white", "#55C2A5"])

STYLE: dict[Any, Any] = {
    # An opaque white page reads the same in JupyterLab's light and dark themes.
    "figure.facecolor": "white",
    "savefig.facecolor": "white",
    "axes.facecolor": "white",
    "figure.figsize": (7.0, 3.0),
    "figure.dpi": 100,
    "figure.constrained_layout.use": True,
    "font.size": 10,
    "axes.titlesize": 10.5,
    "figure.titlesize": 11.5,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.linewidth": 2,
    "image.cmap": "cividis",
}


def use_style() -> None:
    """Give every later matplotlib figure the course's look."""
    mpl.rcParams.update(STYLE)
