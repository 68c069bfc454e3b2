"""Whether a new table's columns are those of training: in the same units, and not empty."""

from collections.abc import Iterator, Mapping
from typing import TypedDict

import numpy as np
import pandas as pd

from wtools._messages import short, some

FEWEST_IN_TRAINING = 10  # Values other than 0, to know a column's usual size.
FEWEST_ODD = 3  # Values. Fewer may be one extreme patient's,
FAR = 30  # unless they are so many times beyond training's range.
FEWEST_EMPTY = 5  # Rows. Fewer may be the visits of one patient who lacks the value.
UNLIKELY = 1e-4  # The chance of so many gaps, at training's rate.


class Extent(TypedDict):
    """Rounded outwards, since an exact extreme is one patient's value."""

    range: list[float]
    sizes: list[float] | None  # The absolute values, 0 aside, that are not odd.


def extent_of(values: np.ndarray) -> Extent:
    """Of a training column that varies. Units multiply, so oddness is a ratio of sizes."""
    step = 10 ** np.floor(np.log10(np.ptp(values)))
    ends = np.floor(values.min() / step) * step, np.ceil(values.max() / step) * step
    extent = Extent(range=[float(f"{end:.15g}") for end in ends], sizes=None)
    if np.count_nonzero(values) >= FEWEST_IN_TRAINING:
        small, large = np.quantile(np.abs(values[values != 0]), [0.05, 0.95])
        # The wider a column's spread, the further another population's may lie.
        margin = np.clip((large / small) ** 2, 2, 10)
        extent["sizes"] = [float(f"{size:.2g}") for size in (small / margin, large * margin)]
    return extent


class UnitCheck:
    """Counts over all the parts of a table, so that the verdict does not depend on its cuts."""

    def __init__(self, gap_shares: Mapping[str, float], extents: Mapping[str, Extent]) -> None:
        self.gap_shares, self.extents = gap_shares, extents
        self.n_rows, self.n_known = 0, np.zeros(len(gap_shares), int)
        sizes = [extent["sizes"] or (0, np.inf) for extent in extents.values()]
        self.least, self.most = np.reshape(sizes, (-1, 2)).T
        self.n_not_zero, self.n_odd = np.zeros((2, len(extents)), int)
        self.lows, self.highs = np.full(len(extents), np.inf), np.full(len(extents), -np.inf)

    def add(self, features: pd.DataFrame) -> None:
        self.n_rows += len(features)
        self.n_known += features[list(self.gap_shares)].count().to_numpy(int)
        values = features[list(self.extents)].to_numpy(float)
        self.lows = np.fmin(self.lows, np.fmin.reduce(values, initial=np.inf))
        self.highs = np.fmax(self.highs, np.fmax.reduce(values, initial=-np.inf))
        sizes = np.abs(values)
        self.n_not_zero += (sizes > 0).sum(axis=0)
        self.n_odd += ((sizes > 0) & (sizes < self.least) | (sizes > self.most)).sum(axis=0)

    def finish(self) -> None:
        """Raise an error that names the columns that are empty, or mostly of an odd size."""
        if faults := [*self._empty(), *self._in_other_units()]:
            raise ValueError(some(faults, 10, "\n"))

    def _empty(self) -> Iterator[str]:
        for (heading, gap_share), n in zip(self.gap_shares.items(), self.n_known, strict=True):
            if not n and self.n_rows >= FEWEST_EMPTY and gap_share**self.n_rows < UNLIKELY:
                yield (
                    f"{self._in_training(heading)}, and is empty in all {self.n_rows:,} new rows. "
                    "Fill it in, or train a model without it."
                )

    def _in_other_units(self) -> Iterator[str]:
        headings = list(self.extents)
        for place in np.flatnonzero(2 * self.n_odd > self.n_not_zero):
            low, high = self.lows[place], self.highs[place]
            first, last = self.extents[headings[place]]["range"]
            is_far = max(-low, high) > FAR * max(-first, last) or 0 < high < first / FAR
            is_held_fixed = first <= low == high <= last  # As for partial dependence.
            if is_far or (self.n_odd[place] >= FEWEST_ODD and not is_held_fixed):
                yield (
                    f"{self._in_training(headings[place])}, and now runs from {low:g} to {high:g}. "
                    "Convert it to training's units, or train on such cases."
                )

    def _in_training(self, heading: str) -> str:
        then = "had values"
        if heading in self.extents:
            then = "ran from about {:g} to {:g}".format(*self.extents[heading]["range"])
        return f"The column {short(heading, 40)!r} {then} in training"
