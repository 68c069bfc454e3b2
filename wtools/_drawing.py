"""What the plots and the explorers both draw with: colours, a scale's parts, and points."""

from itertools import product
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from PIL import Image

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

CELL = 64  # Pixels along the side of a thumbnail.
FILL = 0.88  # The share of its cell that a shape takes.


def set_flows(drawn: PolyCollection, plan: np.ndarray) -> None:
    """Redraw the bands, and the marginals at their ends, for `plan`."""
    grades = np.arange(len(plan))
    s, t = plan.sum(1), plan.sum(0)
    width = 0.9 / max(s.max(), t.max())
    tops = grades[:, None] + width * (plan.cumsum(1) - plan - s[:, None] / 2)
    bottoms = grades + width * (plan.cumsum(0) - plan - t / 2)
    height = np.linspace(1, 0, 16)
    ease = (1 + np.cos(np.pi * height)) / 2
    shapes, colours = [], []
    for i, j in np.argwhere(plan > 1e-4):
        left = tops[i, j] + ease * (bottoms[i, j] - tops[i, j])
        right = left + width * plan[i, j]
        shapes.append(np.c_[np.r_[left, right[::-1]], np.r_[height, height[::-1]]])
        colours.append("#BBBBBB99" if i == j else COLOURS["plan"] + "99")
    for masses, base, role in ((s, 1.0, "prediction"), (t, -0.08, "target")):
        for grade in np.flatnonzero(masses > 1e-4):
            sides = grade + width * masses[grade] / 2 * np.array([-1, 1, 1, -1])
            shapes.append(np.c_[sides, base + np.array([0, 0, 0.08, 0.08])])
            colours.append(COLOURS[role])
    drawn.set_verts(shapes)
    drawn.set_facecolor(colours)


def grade_axis(ax: Axes) -> None:
    """Label the x axis with whole grades."""
    ax.xaxis.set_major_locator(MaxNLocator(10, integer=True))
    ax.set_xlabel("grade")


def cell_label(value: float) -> str:
    """A matrix entry in few characters; nothing for what rounds to zero."""
    if abs(value) < 0.005:
        return ""
    return f"{value:.0f}" if value == round(value) else f"{value:.2f}"


def thumbnail(image: ArrayLike) -> np.ndarray:
    """What is not zero in `image`, centred in a square of `CELL` pixels, with values up to 1."""
    pixels = np.asarray(image, dtype=np.float32)
    picture = Image.fromarray(pixels / (pixels.max() or 1))
    picture = picture.crop(picture.getbbox())
    side = round(max(picture.size) / FILL)
    left, top = (picture.width - side) // 2, (picture.height - side) // 2
    square = picture.crop((left, top, left + side, top + side))
    return np.asarray(square.resize((CELL, CELL), Image.Resampling.BOX))


def in_unit_cell(points: np.ndarray) -> np.ndarray:
    """The points, scaled and moved to fill a cell of side 1 about the origin."""
    low, high = points.min(axis=0), points.max(axis=0)
    return FILL * (points - (low + high) / 2) / ((high - low).max() or 1)


def are_pixels(points: np.ndarray) -> bool:
    """Whether the points look like those of `Measure.from_image`."""
    count, dim = points.shape
    return dim == 2 and count >= 20 and points.min() >= 0 and not (points % 1).any()


def upright(points: np.ndarray, image: bool) -> np.ndarray:
    """The points as (x, y), with y pointing up."""
    return points[:, ::-1] * [1, -1] if image else points


class Grid(NamedTuple):
    """Nodes that lie `step` apart, from `corner`."""

    corner: np.ndarray
    step: float
    shape: tuple[int, ...]

    def masses(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Linear binning: split each weight among the nodes round it, which keeps the mean."""
        positions = (points - self.corner) / self.step
        below = np.floor(positions)
        masses = np.zeros(self.shape)
        for offset in product((0, 1), repeat=points.shape[1]):
            nodes = below + offset
            shares = weights * np.prod(1 - np.abs(positions - nodes), axis=1)
            inside = ((nodes >= 0) & (nodes < self.shape)).all(axis=1)
            np.add.at(masses, tuple(nodes[inside].astype(int).T), shares[inside])
        return masses
