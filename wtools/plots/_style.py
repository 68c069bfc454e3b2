"""The one look of the course's figures."""

from typing import Any

import matplotlib as mpl
from matplotlib.rcsetup import cycler

from wtools._drawing import COLOURS as COLOURS
from wtools._drawing import PALETTE

_STYLE: dict[Any, Any] = {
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
    mpl.rcParams.update(_STYLE)
