"""A shape as a table of (angle, offset, entry), in which a rotation shifts the first axis."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from wtools.transport import Measure, bin_means, fit_measure

N_ANGLES = 64
N_TWISTS = 4
STIFFNESS = 0.25  # In radii: the width of the kernel that smooths a centre's deformation.
REACH = 2.4  # An image extends this many radii from the centre of mass.
N_FACINGS = 16
SHARPNESS = 48  # A normal at an angle a to a channel has the weight cos(a / 2) ** (2 * SHARPNESS).


def ring_directions(dim: int) -> np.ndarray:
    """Directions of shape (angle, offset, dim), such that a rotation only shifts the first axis.

    With normals, a direction projects the position along one angle, and the normal along that
    angle plus an offset.
    """
    angles = 2 * np.pi * np.arange(N_ANGLES)[:, None] / N_ANGLES
    if dim == 2:
        return np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    angles, twisted = np.broadcast_arrays(
        angles, angles + 2 * np.pi * np.arange(N_TWISTS) / N_TWISTS
    )
    parts = [np.cos(angles), np.sin(angles), np.cos(twisted), np.sin(twisted)]
    return np.stack(parts, axis=-1) / np.sqrt(2)


class QuantileTables:
    """The quantiles of a shape's projections and, with `stretch`, the roots of their slopes.

    The squared distance between quantiles is sliced W2, squared. That between the roots of their
    slopes is the elastic term (Srivastava et al., 2011): the integral of (1 - sqrt(T'))² for the
    monotone map T. Opposite directions give one projection reversed, so only the upper half of
    each direction's quantiles is kept.
    """

    def __init__(self, dim: int, stretch: float) -> None:
        self.directions = ring_directions(dim)[: N_ANGLES // 2].reshape(-1, dim)
        self.stretch, self.half = stretch, 12 if stretch else 8

    def table(self, shape: Measure) -> np.ndarray:
        quantiles = bin_means(self.directions @ shape.points.T, shape.weights, 2 * self.half)
        quantiles = quantiles.reshape(N_ANGLES // 2, -1, 2 * self.half)
        quantiles = np.vstack([quantiles, -quantiles[..., ::-1]])
        upper = quantiles[..., self.half :]
        if not self.stretch:
            return upper
        slopes = np.diff(quantiles[..., self.half - 1 :]).clip(0) * 2 * self.half
        # The radius makes each root a length, and the factor undoes the doubled number of entries.
        roots = self.stretch * np.sqrt(_radius(shape) * slopes)
        return np.sqrt(2) * np.concatenate([upper, roots], axis=2)

    def bend(self, shape: Measure, table: np.ndarray) -> Measure:
        """Deform a shape smoothly, until its quantiles are nearest to those of `table`."""
        upper, lower = np.split(table[..., : self.half] / (np.sqrt(2) if self.stretch else 1), 2)
        whole = np.concatenate([-lower[..., ::-1], upper], axis=2).reshape(-1, 2 * self.half)
        places, reach = shape.points[:, :2], (STIFFNESS * _radius(shape)) ** 2 or 1
        neighbours = softmax(-cdist(places, places, "sqeuclidean") / (2 * reach), axis=1)
        return fit_measure(
            whole,
            self.directions,
            shape,
            max_iter=15,
            # Neighbours move together, or the points would no longer form an outline.
            constrain=lambda moves: np.hstack([neighbours @ moves[:, :2], moves[:, 2:]]),
        )


@dataclass(frozen=True)
class PixelTables:
    """The Euclidean baseline: a blurred image of a shape of radius 1, on a polar grid.

    Normals give it a channel for each way in which the outline may face, as in a histogram of
    oriented gradients (Dalal and Triggs, 2005).
    """

    blur: float
    is_filled: bool

    def table(self, shape: Measure) -> np.ndarray:
        radii, around = np.arange(self.blur / 2, REACH, self.blur), ring_directions(2)
        pixels = (around * radii[:, None]).reshape(-1, 2)
        gaps = cdist(pixels, shape.points[:, :2], "sqeuclidean") / (2 * self.blur**2)
        ink = np.exp(-gaps, out=np.zeros(gaps.shape), where=gaps < 20)
        channels = np.ones((N_ANGLES, 1, len(shape)))
        if shape.dim == 4:
            normals = shape.points[:, 2:] / np.linalg.norm(shape.points[0, 2:])
            facing = ((1 + around[:, 0] @ normals.T) / 2) ** SHARPNESS
            twists = np.arange(0, N_ANGLES, N_ANGLES // N_FACINGS)
            channels = facing[(np.arange(N_ANGLES)[:, None] + twists) % N_ANGLES]
        # A pixel's area grows with its radius.
        image = channels @ ink.reshape(N_ANGLES, len(radii), -1).mT * np.sqrt(radii)
        energy = np.mean(image**2) or 1.0
        # Filled shapes get equal brightness whatever their area, and outlines get equal norm.
        return image / (energy / len(shape) if self.is_filled else np.sqrt(energy))

    def bend(self, shape: Measure, table: np.ndarray) -> Measure:
        """A mean image is not an outline, so the nearest member represents it."""
        return shape


def _radius(shape: Measure) -> float:
    return np.sqrt(shape.points[:, :2].var(axis=0).sum())
