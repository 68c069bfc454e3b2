"""The space of shapes, which are compared at their best rotation and reflection.

A shape is a table of (angle, offset, entry), in which a rotation only shifts the first axis.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy import fft
from scipy.spatial.distance import cdist
from scipy.special import softmax

from wtools._messages import progress_bar
from wtools.clustering._lloyd import squared_gaps
from wtools.clustering._spaces import MeasureSpace
from wtools.transport import Measure, bin_means, fit_measure

N_ANGLES = 64
N_TWISTS = 4
STIFFNESS = 0.25  # In radii: the width of the kernel that smooths a centre's deformation.
REACH = 2.4  # An image extends this many radii from the centre of mass.
N_FACINGS = 16
SHARPNESS = 48  # A normal at an angle a to a channel has the weight cos(a / 2) ** (2 * SHARPNESS).
MAX_KEPT_SEEDS = 2000  # Up to this many shapes, restarts share the distances between them.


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


@dataclass
class Centre:
    """A centred shape's table, and its mean. Results are cached, as most centres do not move."""

    table: np.ndarray
    mean: np.ndarray
    # The members and poses of which it is the mean.
    recipe: np.ndarray = field(default_factory=lambda: np.empty(0))
    costs: np.ndarray = field(default_factory=lambda: np.empty(0))
    poses: np.ndarray = field(default_factory=lambda: np.empty(0))


class PoseSpace(MeasureSpace):
    """Tables of shape (angle, offset, entry), compared at every cyclic shift by one FFT.

    A pose is a rotation, with or without a reflection. `ring_directions` defines the offset.
    """

    def __init__(
        self,
        measures: list[Measure],
        kind: QuantileTables | PixelTables,
        rotate: bool,
        mirror: bool,
        progress: bool,
    ) -> None:
        self.measures, self.kind = measures, kind
        self.shifts, self.sides = N_ANGLES if rotate else 1, 2 if mirror else 1
        embedded = [self.centre(m) for m in progress_bar(measures, "slicing", progress)]
        self.tables = np.array([centre.table for centre in embedded])
        self.means = np.array([centre.mean for centre in embedded])
        self.spectra = np.ascontiguousarray(_spectra(self.tables))
        self.norms = np.square(self.tables).mean(axis=(1, 2, 3))
        self.seeds = embedded if len(measures) <= MAX_KEPT_SEEDS else []

    def centre(self, measure: Measure) -> Centre:
        table = self.kind.table(Measure(measure.points - measure.mean))
        # Rounding depends on memory layout, and old versions of Dask make arrays contiguous.
        return Centre(np.ascontiguousarray(table), measure.mean)

    def seed(self, index: int) -> Centre:
        return self.seeds[index] if self.seeds else Centre(self.tables[index], self.means[index])

    def costs(self, centres: list[Centre]) -> np.ndarray:
        for centre in centres:
            if not centre.costs.size:
                self._compare(centre)
        return np.column_stack([centre.costs for centre in centres])

    def update(self, centres: list[Centre], labels: np.ndarray) -> list[Centre]:
        return [
            self._mean(centre, np.flatnonzero(labels == cluster))
            for cluster, centre in enumerate(centres)
        ]

    def measure(self, centre: Centre) -> Measure:
        """Deform the nearest member towards the mean table, rotated to that member's pose."""
        nearest = centre.costs.argmin()
        flip, shift = divmod(centre.poses[nearest], self.shifts)
        table = np.roll(_mirrored(centre.table) if flip else centre.table, shift, axis=0)
        start = self.measures[nearest]
        fitted = self.kind.bend(Measure(start.points - start.mean), table)
        return Measure(fitted.points + centre.mean)

    def _compare(self, centre: Centre) -> None:
        """Find every member's best pose against `centre`, and its cost there."""
        sides = np.array([centre.table, _mirrored(centre.table)][: self.sides])
        cross = self.spectra @ _spectra(sides).conj().transpose(0, 2, 1)
        overlaps = fft.irfft(cross.transpose(1, 2, 0))[..., : self.shifts]
        overlaps = overlaps.reshape(len(self.tables), -1)
        centre.poses = overlaps.argmax(axis=1)
        products = overlaps.max(axis=1, keepdims=True) / centre.table.size
        offsets = np.square(self.means - centre.mean).mean(axis=1)
        gaps = squared_gaps(self.norms, products, np.mean(centre.table**2, keepdims=True))[:, 0]
        centre.costs = gaps + np.where(offsets > 1e-24, offsets, 0)

    def _mean(self, centre: Centre, members: np.ndarray) -> Centre:
        """Align each member with the old centre, and average."""
        recipe = np.array([members, centre.poses[members]])
        if not len(members) or np.array_equal(recipe, centre.recipe):
            return centre
        flips, shifts = np.divmod(recipe[1], self.shifts)
        turned = self.tables[members[:, None], (np.arange(N_ANGLES) + shifts[:, None]) % N_ANGLES]
        total = turned[flips == 0].sum(axis=0) + _mirrored(turned[flips == 1].sum(axis=0))
        return Centre(total / len(members), self.means[members].mean(axis=0), recipe)


def _spectra(tables: np.ndarray) -> np.ndarray:
    """Fourier coefficients along the angles: (frequency, table, entry)."""
    return fft.rfft(tables.reshape(len(tables), N_ANGLES, -1).transpose(1, 0, 2), axis=0)


def _mirrored(table: np.ndarray) -> np.ndarray:
    """Flipping left and right negates every angle and every offset."""
    return table[-np.arange(N_ANGLES)][:, -np.arange(table.shape[1])]
