"""Silhouettes, the clusters that they fall into, and the centres of those."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from matplotlib.colors import to_rgb
from numpy.typing import ArrayLike
from PIL import Image

from wtools.plots._measures import is_image, on_grid
from wtools.plots._style import COLOURS, PALETTE
from wtools.transport import Measure, items_of

CELL = 64  # Pixels along the side of a thumbnail.
FILL = 0.88  # The share of its cell that a shape takes.
MAP_COLOURS = [*PALETTE, "#5E3C99", "#8C510A"]


def shape_clusters(
    ax: Axes,
    masks: Iterable,
    labels: ArrayLike,
    centres: Sequence[Measure] | None = None,
    *,
    max_members: int = 20,
) -> None:
    """Draw a row for each cluster: its centre, if given, and then its first `max_members`."""
    masks, labels = items_of(masks), np.asarray(labels)
    if labels.shape != (len(masks),):
        raise ValueError(f"got {labels.size} labels for {len(masks)} masks")
    names = np.unique(labels) if centres is None else np.arange(len(centres))
    groups = [np.flatnonzero(labels == name) for name in names]
    width = min(max(map(len, groups)), max_members)
    sheet = np.zeros((len(groups), CELL, width, CELL))
    for row, group in enumerate(groups):
        for column, index in enumerate(group[:width]):
            sheet[row, :, column] = thumbnail(masks[index])
    _paint(ax, sheet.reshape(len(groups) * CELL, -1), (0, width, len(groups), 0), "#333333")
    for row, centre in enumerate(centres or []):
        _draw_centre(ax, centre, (-0.75, row + 0.5))
    if centres:
        ax.axvline(-0.12, color=COLOURS["neutral"], lw=0.8)
    _frame(ax, (-1.3 if centres else 0, width), (len(groups), 0))
    ax.set_xticks([-0.75, width / 2] if centres else [], ["centre", "members"] if centres else [])
    rows = [f"{name} (n = {len(group)})" for name, group in zip(names, groups, strict=True)]
    ax.set_yticks(np.arange(len(groups)) + 0.5, rows, parse_math=False)


def shape_centres(ax: Axes, centres: Sequence[Measure]) -> None:
    """Draw measures whose points are (row, column) side by side, each filling its cell."""
    for column, centre in enumerate(centres):
        _draw_centre(ax, centre, (column + 0.5, 0.5))
    _frame(ax, (0, len(centres)), (1, 0))


def shape_map(
    ax: Axes,
    masks: Iterable,
    positions: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    size: float = 0.05,
) -> None:
    """Draw each mask at its position (x, y), `size` of the map wide.

    Shapes with one label share a colour, and the label is written beside them.
    """
    masks, places = items_of(masks), np.asarray(positions, dtype=float)
    labels = np.zeros(len(masks), int) if labels is None else np.asarray(labels)
    if places.shape != (len(masks), 2) or labels.shape != (len(masks),):
        raise ValueError(f"{len(masks)} masks need as many labels and positions (x, y)")
    half = size * (np.ptp(places, axis=0).max() or 1) / 2
    names, groups = np.unique(labels, return_inverse=True)
    for mask, (x, y), group in zip(masks, places, groups, strict=True):
        box = (x - half, x + half, y - half, y + half)
        _paint(ax, thumbnail(mask), box, MAP_COLOURS[group % len(MAP_COLOURS)])
    for group, name in enumerate(names if len(names) > 1 else []):
        x, y = np.median(places[groups == group], axis=0) + half
        badge = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": "grey", "alpha": 0.85}
        ax.text(x, y, str(name), ha="center", va="center", bbox=badge, parse_math=False)
    low, high = places.min(axis=0) - half, places.max(axis=0) + half
    _frame(ax, (low[0], high[0]), (low[1], high[1]))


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


def _draw_centre(ax: Axes, centre: Measure, place: tuple[float, float]) -> None:
    if centre.dim != 2:
        raise ValueError(f"only 2-D centres can be drawn as shapes, got {centre.dim}-D")
    (x, y), colour = place, COLOURS["prediction"]
    if is_image(centre):
        corner = centre.points.min(axis=0)
        image = on_grid(centre, corner, 1, tuple(np.ptp(centre.points, axis=0).astype(int) + 1))
        _paint(ax, thumbnail(image), (x - 0.5, x + 0.5, y + 0.5, y - 0.5), colour)
        return
    dots = in_unit_cell(centre.points)[:, ::-1] + place
    widths = 0.04 * np.sqrt(centre.weights * len(centre))
    style = {"offset_transform": ax.transData, "facecolors": colour, "linewidths": 0}
    ax.add_collection(EllipseCollection(widths, widths, 0, units="xy", offsets=dots, **style))


def _paint(ax: Axes, ink: np.ndarray, box: tuple[float, float, float, float], colour: str) -> None:
    rgb = np.broadcast_to(to_rgb(colour), (*ink.shape, 3))
    ax.imshow(np.dstack([rgb, ink.clip(0, 1)]), extent=box)


def _frame(ax: Axes, xlim: tuple[float, float], ylim: tuple[float, float]) -> None:
    ax.set(xlim=xlim, ylim=ylim, aspect="equal", xticks=[], yticks=[])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
