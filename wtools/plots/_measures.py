"""Measures on a line and in the plane."""

from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.collections import PathCollection
from matplotlib.patches import StepPatch
from numpy.typing import ArrayLike

from wtools.transport import Measure


def density(ax: Axes, measure: Measure, grid: ArrayLike, **style: Any) -> StepPatch:
    """Draw a 1-D measure as mass per unit length, on evenly spaced `grid` positions.

    `style` goes to matplotlib's ``stairs``.
    """
    grid = np.asarray(grid, dtype=float)
    if measure.dim != 1:
        raise ValueError(f"density draws 1-D measures, got {measure.dim}-D; use cloud")
    step = grid[1] - grid[0]
    heights = on_grid(measure, grid[:1], step, (len(grid),)) / step
    ax.set(xlabel="position", ylabel="density")
    style = {"linewidth": 2} | normalize_kwargs(style, StepPatch)
    return ax.stairs(heights, np.append(grid, grid[-1] + step) - step / 2, **style)


def cloud(
    ax: Axes, measure: Measure, *, image: bool | None = None, ink: float = 2000, **style: Any
) -> PathCollection:
    """Draw a 2-D measure as dots whose areas are its masses.

    Parameters
    ----------
    ax : Axes
    measure : Measure
    image : bool, optional
        Read the points as (row, column) and not as (x, y). By default, if they look like pixels.
    ink : float
        The dots' total area, in square points.
    **style
        For matplotlib's ``scatter``.
    """
    if measure.dim != 2:
        raise ValueError(f"cloud draws 2-D measures, got {measure.dim}-D")
    x, y = upright(measure.points, is_image(measure) if image is None else image).T
    ax.set_aspect("equal")
    style = {"linewidth": 0} | normalize_kwargs(style, PathCollection)
    return ax.scatter(x, y, ink * measure.weights, **style)


def is_image(measure: Measure) -> bool:
    """Whether the points look like those of `Measure.from_image`."""
    points = measure.points
    return measure.dim == 2 and len(points) >= 20 and points.min() >= 0 and not (points % 1).any()


def upright(points: np.ndarray, image: bool) -> np.ndarray:
    """The points as (x, y), with y pointing up."""
    return points[:, ::-1] * [1, -1] if image else points


def on_grid(
    measure: Measure, corner: np.ndarray, step: float, shape: tuple[int, ...]
) -> np.ndarray:
    """Linear binning: split each point's mass among the nodes round it, which keeps the mean."""
    positions = (measure.points - corner) / step
    below = np.floor(positions)
    masses = np.zeros(shape)
    for offset in product((0, 1), repeat=measure.dim):
        nodes = below + offset
        shares = measure.weights * np.prod(1 - np.abs(positions - nodes), axis=1)
        inside = ((nodes >= 0) & (nodes < shape)).all(axis=1)
        np.add.at(masses, tuple(nodes[inside].astype(int).T), shares[inside])
    return masses
