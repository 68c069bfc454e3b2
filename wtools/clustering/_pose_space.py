"""Distances between shapes, at the best rotation and reflection."""

from dataclasses import dataclass, field

import numpy as np
from scipy import fft

from wtools.clustering._flat_spaces import squared_gaps
from wtools.clustering._lloyd import MeasureSpace, progress_bar
from wtools.clustering._pose_tables import N_ANGLES, PixelTables, QuantileTables
from wtools.transport import Measure

MAX_KEPT_SEEDS = 2000  # Up to this many shapes, restarts share the distances between them.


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
