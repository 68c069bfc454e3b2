"""What is learned of a table's columns from the training rows alone.

The `Encoding` turns columns into a network's inputs. `UnitCheck` tells whether a new table's
columns are those of training: in the same units, and not empty.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler

from wtools._messages import short, some, warn
from wtools.readers import GradedFeatures, kinds_of

MAX_CATEGORIES = 30
CLIP = 3.0  # Standard deviations.
MISSING = ""  # The category of an empty cell.

FEWEST_IN_TRAINING = 10  # Values other than 0, to know a column's usual size.
FEWEST_ODD = 3  # Values. Fewer may be one extreme patient's,
FAR = 30  # unless they are so many times beyond training's range.
FEWEST_EMPTY = 5  # Rows. Fewer may be the visits of one patient who lacks the value.
UNLIKELY = 1e-4  # The chance of so many gaps, at training's rate.


def _extent_of(values: np.ndarray) -> dict[str, Any]:
    """A column's range, and the absolute values (0 aside) that are not odd, since units multiply.

    They are rounded, as an exact extreme is one patient's value.
    """
    step = 10 ** np.floor(np.log10(np.ptp(values)))
    ends = np.floor(values.min() / step) * step, np.ceil(values.max() / step) * step
    extent = {"range": [float(f"{end:.15g}") for end in ends], "sizes": None}
    if np.count_nonzero(values) >= FEWEST_IN_TRAINING:
        small, large = np.quantile(np.abs(values[values != 0]), [0.05, 0.95])
        # The wider a column's spread, the further another population's may lie.
        margin = np.clip((large / small) ** 2, 2, 10)
        extent["sizes"] = [float(f"{size:.2g}") for size in (small / margin, large * margin)]
    return extent


@dataclass(frozen=True)
class Encoding:
    """What scikit-learn's transformers learned, as plain values that JSON can hold.

    A number is standardised and, if it `clips`, softly clipped, so that an outlier cannot sway the
    network. A missing one becomes the median, and a column of its own says so. Text is one-hot.
    A model is shared, so a category or a numeric column that one patient alone has is not learned.
    """

    kinds: dict[str, str]
    has_headings: bool
    medians: list[float]
    means: list[float]
    scales: list[float]  # 0 for a column that never varied.
    with_gaps: list[int]  # The indices of the numeric columns with missing values.
    categories: dict[str, list[str]]
    complete: list[str]  # The columns of text in which every category that training saw is kept.
    clips: bool
    gap_shares: dict[str, float]  # Of each column, the share that was missing.
    extents: dict[str, dict[str, Any]]  # Of the numeric columns that varied.

    @classmethod
    def fit(
        cls, data: GradedFeatures, rows: np.ndarray, weights: np.ndarray | None, *, clips: bool
    ) -> "Encoding":
        features, patients = data.features.iloc[rows], data.patients
        kinds, weights = kinds_of(features), None if weights is None else weights[rows]
        counts = np.ones(len(features)) if weights is None else weights
        owners = np.arange(len(features)) if patients is None else pd.factorize(patients[rows])[0]

        def is_shared(cases: np.ndarray) -> bool:
            if not cases.any():
                return False
            # With no patients, a row of weight 2 stands for two.
            return bool(np.ptp(owners[cases]) or (patients is None and counts[cases].sum() >= 2))

        numeric = numeric_headings(kinds)
        numbers = features[numeric].to_numpy(float)
        medians, varies, extents = np.zeros(len(numeric)), np.zeros(len(numeric), bool), {}
        for place, column in enumerate(numbers.T):
            known = ~np.isnan(column)
            if is_shared(known) and np.ptp(values := column[known]):
                varies[place], medians[place] = True, _rounded_median(values)
                extents[numeric[place]] = _extent_of(values)
        means, scales = np.zeros((2, len(numeric)))
        if varies.any():
            filled = np.where(np.isnan(numbers), medians, numbers)[:, varies]
            scaler = StandardScaler().fit(filled, sample_weight=weights)
            means[varies], scales[varies] = scaler.mean_, scaler.scale_
        categories, complete = {}, []
        for heading in (heading for heading, kind in kinds.items() if kind == "text"):
            codes, words = pd.factorize(_text(features[heading]), sort=True)
            commonest = np.argsort(-np.bincount(codes, counts), kind="stable")[:MAX_CATEGORIES]
            categories[heading] = sorted(words[k] for k in commonest if is_shared(codes == k))
            if len(categories[heading]) == len(words):
                complete.append(heading)
        with_gaps = np.flatnonzero(np.isnan(numbers).any(axis=0)).tolist()
        return cls(
            kinds=kinds,
            has_headings=data.has_headings,
            medians=medians.tolist(),
            means=means.tolist(),
            scales=scales.tolist(),
            with_gaps=with_gaps,
            categories=categories,
            complete=complete,
            clips=clips,
            gap_shares=features.isna().mean().to_dict(),
            extents=extents,
        )

    @property
    def width(self) -> int:
        """The number of columns of `inputs`."""
        n_categories = sum(map(len, self.categories.values()))
        return max(1, len(self.means) + len(self.with_gaps) + n_categories)

    @property
    def ranges(self) -> dict[str, tuple[float, ...]]:
        """Of the numeric columns that count. Formats 1 to 3 stored only their means and spreads."""
        columns = zip(numeric_headings(self.kinds), self.means, self.scales, strict=True)
        likely = {heading: (mean - 4 * sd, mean + 4 * sd) for heading, mean, sd in columns if sd}
        return likely | {heading: tuple(each["range"]) for heading, each in self.extents.items()}

    def inputs(self, features: pd.DataFrame) -> np.ndarray:
        numbers = features[numeric_headings(self.kinds)].to_numpy(float)
        gaps, scales = np.isnan(numbers), np.where(self.scales, self.scales, np.inf)
        standard = (np.where(gaps, self.medians, numbers) - self.means) / scales
        if self.clips:
            standard /= np.hypot(1, standard / CLIP)
        parts = [standard, gaps[:, self.with_gaps]]
        for heading, known in self.categories.items():
            places = pd.Index(known, dtype=object).get_indexer(_text(features[heading]))
            parts.append(places[:, None] == np.arange(len(known)))
        inputs = np.hstack(parts, dtype=float)
        return inputs if inputs.shape[1] else np.zeros((len(features), 1))

    def warn_of_unseen(self, features: pd.DataFrame) -> None:
        for heading in self.complete:
            if unseen := set(_text(features[heading])) - {MISSING, *self.categories[heading]}:
                warn(
                    f"The column {heading!r} holds {some(map(repr, sorted(unseen)))}, which "
                    f"training never saw, and which counts as none of "
                    f"{some(map(repr, filter(None, self.categories[heading])))}."
                )


class UnitCheck:
    """Counts over all the parts of a table, so that the verdict does not depend on its cuts."""

    def __init__(self, encoding: Encoding) -> None:
        gap_shares, extents = encoding.gap_shares, encoding.extents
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


def _rounded_median(values: np.ndarray) -> float:
    """An exact median is one patient's value."""
    median = np.median(values)
    spread = np.abs(values - median).mean()
    return round(float(median), 3 - int(np.floor(np.log10(spread))))


def numeric_headings(kinds: dict[str, str]) -> list[str]:
    return [heading for heading, kind in kinds.items() if kind == "number"]


def _text(column: pd.Series) -> np.ndarray:
    return column.to_numpy(object, na_value=MISSING)
