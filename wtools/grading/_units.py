"""Whether a new table's columns are those of training: in the same units, and not empty."""

from collections import Counter
from collections.abc import Mapping
from typing import TypedDict

import numpy as np
import pandas as pd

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
        self.n_rows = 0
        self.counts: Counter[tuple[str, str]] = Counter()
        self.ranges = dict.fromkeys(extents, (np.inf, -np.inf))

    def add(self, features: pd.DataFrame) -> None:
        self.n_rows += len(features)
        self.counts.update({(name, "known"): n for name, n in features.count().items()})
        for heading, extent in self.extents.items():
            values, (low, high) = features[heading].to_numpy(float), self.ranges[heading]
            values = values[~np.isnan(values)]
            self.ranges[heading] = values.min(initial=low), values.max(initial=high)
            if extent["sizes"]:
                sizes, (least, most) = np.abs(values[values != 0]), extent["sizes"]
                self.counts[heading, "not 0"] += len(sizes)
                self.counts[heading, "odd"] += int(((sizes < least) | (sizes > most)).sum())

    def finish(self) -> None:
        """Raise an error that names every column that is empty, or mostly of an odd size."""
        faults = []
        for heading, gap_share in self.gap_shares.items():
            then = "had values"
            if heading in self.extents:
                then = "ran from about {:g} to {:g}".format(*self.extents[heading]["range"])
            if self._is_empty(heading, gap_share):
                faults.append(
                    f"The column {heading!r} {then} in training, and is empty in all "
                    f"{self.n_rows:,} new rows. Fill it in, or train a model without it."
                )
            elif self._is_in_other_units(heading):
                now = "{:g} to {:g}".format(*self.ranges[heading])
                faults.append(
                    f"The column {heading!r} {then} in training, and now runs from {now}. Convert "
                    "it to the units of training; if they are the same, train on such cases."
                )
        if faults:
            raise ValueError("\n".join(faults))

    def _is_empty(self, heading: str, gap_share: float) -> bool:
        if self.counts[heading, "known"] or self.n_rows < FEWEST_EMPTY:
            return False
        return gap_share**self.n_rows < UNLIKELY

    def _is_in_other_units(self, heading: str) -> bool:
        if 2 * (n_odd := self.counts[heading, "odd"]) <= self.counts[heading, "not 0"]:
            return False
        (low, high), (first, last) = self.ranges[heading], self.extents[heading]["range"]
        if n_odd < FEWEST_ODD:
            return max(-low, high) > FAR * max(-first, last) or 0 < high < first / FAR
        # Partial dependence, for one, sets a column to one value within its range.
        return not (low == high and first <= low <= last)
