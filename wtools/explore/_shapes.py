"""What a distance between shapes notices, and what it overlooks."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from wtools.clustering import checked_mask, progress_bar, shape_distances
from wtools.datasets import synthetic_shapes
from wtools.explore._controls import choice, slider
from wtools.explore._explorer import Explorer, Numbers, new_figure
from wtools.plots import COLOURS
from wtools.plots._clusters import CELL, thumbnail
from wtools.transport import Measure, items_of

_AS_IS = dict.fromkeys(
    ["ignore_position", "ignore_size", "ignore_rotation", "ignore_mirror"], False
)
_STAGES: dict[str, dict] = {
    "filled, as they are": {"outline": False} | _AS_IS,
    "centred and scaled": {"outline": False, "ignore_rotation": False, "ignore_mirror": False},
    "best rotation and mirror": {"outline": False},
    "outlines": {"normals": 0},
    "outlines with normals": {},
}


def moving_shape(mask: ArrayLike | None = None) -> Explorer:
    """Slide a copy of a shape away, and compare the pixel distance with the Wasserstein distance.

    Parameters
    ----------
    mask : 2-D boolean array, optional
        By default a synthetic horse. It is shown, and measured, at 64 pixels across.
    """
    title = "A shape and its copy" if mask is not None else "A synthetic shape and its copy"
    mask = synthetic_shapes(2, 1, occlusion=0, rotate=False).masks[1] if mask is None else mask
    still = np.pad(thumbnail(checked_mask(mask)), ((0, 0), (0, 2 * CELL))).astype(float)
    shifts = np.arange(2 * CELL + 1)
    pixel = np.array([np.linalg.norm(np.roll(still, shift, axis=1) - still) for shift in shifts])
    # Between a measure and its translate, W2 is the distance between their means.
    mean = Measure.from_image(still).mean
    means = [Measure.from_image(np.roll(still, shift, axis=1)).mean for shift in shifts]
    moved = np.linalg.norm(means - mean, axis=1)
    with new_figure(8, 3.6) as figure:
        axes = figure.subplot_mosaic("AA;BC", height_ratios=[1, 1.1])
        axes["A"].imshow(still, cmap="Greys", vmax=2)
        ink = np.dstack([np.broadcast_to([0, 0.45, 0.7], (CELL, CELL, 3)), 0.7 * still[:, :CELL]])
        copy = axes["A"].imshow(ink, interpolation="nearest")
        axes["A"].set(xlim=(-0.5, 3 * CELL), xticks=[], yticks=[], title=title)
        axes["A"].set_axis_off()
        markers = []
        for key, values, name in ("B", pixel, "Pixel by pixel"), ("C", moved, "Wasserstein, $W_2$"):
            axes[key].plot(shifts, values, color=COLOURS["neutral"])
            axes[key].set(xlabel="shift, in pixels", ylabel="distance", title=name)
            markers += axes[key].plot([], [], "o", ms=8, color=COLOURS["prediction"])

    def update(shift: int) -> Numbers:
        copy.set_extent((shift - 0.5, shift + CELL - 0.5, CELL - 0.5, -0.5))
        for marker, values in zip(markers, (pixel, moved), strict=True):
            marker.set_data([shift], [values[shift]])
        return {"pixel distance": pixel[shift], "Wasserstein distance": float(moved[shift])}

    controls = {"shift": slider("shift, in pixels", 10, 0, 2 * CELL, 1)}
    alt = "A shape and a shifted copy. The pixel distance levels off, while W2 keeps growing."
    return Explorer(figure, controls, update, [copy, *markers], alt=alt)


def shape_neighbours(
    masks: Iterable | None = None, labels: ArrayLike | None = None, *, name: str = ""
) -> Explorer:
    """Pick a shape and a way to compare shapes, and see its ten nearest neighbours.

    Parameters
    ----------
    masks : list or dictionary of 2-D boolean arrays, optional
        By default, synthetic shapes.
    labels : array of shape (len(masks),), optional
        True classes. A neighbour from another class gets a cross.
    name : str
        The shapes' name, for the title.
    """
    if masks is None:
        shapes = synthetic_shapes(6, 8)
        masks, labels, name = shapes.masks, shapes.labels, shapes.name
    masks = items_of(masks)
    classes = np.zeros(len(masks)) if labels is None else np.asarray(labels)
    if len(masks) < 2 or classes.shape != (len(masks),):
        raise ValueError(
            f"need two or more masks and one label each, got {len(masks)} and {classes.size}"
        )
    stages = progress_bar(_STAGES.values(), "distances", True)
    distances = np.array([shape_distances(masks, **options) for options in stages])
    n_shown = min(10, len(masks) - 1)
    nearest = (distances - np.eye(len(masks))).argsort(axis=2)[..., : n_shown + 1]
    thumbnails = np.array([thumbnail(mask) for mask in masks])
    with new_figure(8, 1.6) as figure:
        ax = figure.subplots()
        box = (-0.5, n_shown + 0.5, 0, 1)
        strip = ax.imshow(
            [[0]], cmap="Greys", vmin=0, vmax=1.2, extent=box, interpolation="nearest"
        )
        (crosses,) = ax.plot([], [], "X", ms=9, color=COLOURS["target"])
        ax.set_xticks(range(n_shown + 1), ["shape", *map(str, range(1, n_shown + 1))])
        ax.set(xlim=box[:2], ylim=(-0.25, 1), yticks=[])
        ax.set_title(f"Nearest neighbours{name and ': '}{name}", parse_math=False)
        ax.spines[:].set_visible(False)

    def update(shape: int, stage: int) -> Numbers:
        row = nearest[stage, shape]
        strip.set_data(np.hstack(thumbnails[row]))
        wrong = np.flatnonzero(classes[row] != classes[shape])
        crosses.set_data(wrong, np.full(len(wrong), -0.12))
        numbers = {"distance to the nearest": distances[stage, shape, row[1]]}
        if labels is not None:
            numbers["neighbours from another class (crosses)"] = len(wrong)
            wrong_overall = classes[nearest[stage]] != classes[:, None]
            numbers["the same, averaged over all shapes"] = wrong_overall.sum(axis=1).mean()
        return numbers

    controls = {
        "shape": slider("shape", 0, 0, len(masks) - 1, 1),
        "stage": choice("compare", {stage: index for index, stage in enumerate(_STAGES)}),
    }
    alt = "One shape and its nearest neighbours, with a cross under each from another class."
    return Explorer(figure, controls, update, [strip, crosses], alt=alt)
