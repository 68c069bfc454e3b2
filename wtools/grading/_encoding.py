"""How a table's columns become a network's inputs. It is learned from training rows alone."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler

from wtools._messages import some
from wtools.grading._units import Extent, extent_of
from wtools.readers import kinds_of

MAX_CATEGORIES = 30
CLIP = 3.0  # Standard deviations.
MISSING = ""  # The category of an empty cell.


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
    extents: dict[str, Extent]  # Of the numeric columns that varied.

    @classmethod
    def fit(
        cls,
        features: pd.DataFrame,
        has_headings: bool,
        *,
        patients: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        clips: bool = True,
    ) -> "Encoding":
        kinds = kinds_of(features)
        counts = np.ones(len(features)) if weights is None else weights
        owners = np.arange(len(features)) if patients is None else pd.factorize(patients)[0]

        def is_shared(rows: np.ndarray) -> bool:
            if not rows.any():
                return False
            # With no patients, a row of weight 2 stands for two.
            return bool(np.ptp(owners[rows]) or (patients is None and counts[rows].sum() >= 2))

        numeric = numeric_headings(kinds)
        numbers = features[numeric].to_numpy(float)
        medians, varies, extents = np.zeros(len(numeric)), np.zeros(len(numeric), bool), {}
        for place, column in enumerate(numbers.T):
            known = ~np.isnan(column)
            if is_shared(known) and np.ptp(values := column[known]):
                varies[place], medians[place] = True, _rounded_median(values)
                extents[numeric[place]] = extent_of(values)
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
        learned = medians.tolist(), means.tolist(), scales.tolist(), with_gaps, categories, complete
        gap_shares = features.isna().mean().to_dict()
        return cls(kinds, has_headings, *learned, clips, gap_shares, extents)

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
                warnings.warn(
                    f"The column {heading!r} holds {some(map(repr, sorted(unseen)))}, which "
                    f"training never saw, and which counts as none of "
                    f"{some(map(repr, filter(None, self.categories[heading])))}.",
                    stacklevel=2,
                )


def _rounded_median(values: np.ndarray) -> float:
    """An exact median is one patient's value."""
    median = np.median(values)
    spread = np.abs(values - median).mean()
    return round(float(median), 3 - int(np.floor(np.log10(spread))))


def numeric_headings(kinds: dict[str, str]) -> list[str]:
    return [heading for heading, kind in kinds.items() if kind == "number"]


def _text(column: pd.Series) -> np.ndarray:
    return column.to_numpy(object, na_value=MISSING)
