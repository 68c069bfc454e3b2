"""How a table's columns become a network's inputs. It is learned from training rows alone."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from wtools._messages import some
from wtools.readers import kinds_of

MAX_CATEGORIES = 30
CLIP = 3.0  # Standard deviations.
MISSING = ""  # The category of an empty cell.


@dataclass(frozen=True)
class Encoding:
    """What scikit-learn's transformers learned, as plain values that JSON can hold.

    A number is standardised and softly clipped, so that an outlier cannot sway the network. A
    missing one becomes the median, and a column of its own says so. Text is one-hot.
    """

    kinds: dict[str, str]
    has_headings: bool
    medians: list[float]
    means: list[float]
    scales: list[float]  # 0 for a column that never varied.
    with_gaps: list[int]  # The indices of the numeric columns with missing values.
    categories: dict[str, list[str]]
    complete: list[str]  # The columns of text in which every category that training saw is kept.

    @classmethod
    def fit(cls, features: pd.DataFrame, has_headings: bool) -> "Encoding":
        kinds = kinds_of(features)
        numbers = _numbers(features, kinds)
        medians = means = scales = np.empty(0)
        if numbers.size:
            imputer = SimpleImputer(strategy="median", keep_empty_features=True)
            filled = imputer.fit_transform(numbers)
            scaler = StandardScaler().fit(filled)
            medians, means = imputer.statistics_, scaler.mean_
            scales = np.where(np.ptp(filled, axis=0) > 0, scaler.scale_, 0)
        categories, complete = {}, []
        for heading in (heading for heading, kind in kinds.items() if kind == "text"):
            values, counts = np.unique(_text(features[heading]), return_counts=True)
            commonest = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
            categories[heading] = sorted(values[commonest[counts[commonest] > 1]].tolist())
            complete += [heading] * (len(categories[heading]) == len(values))
        with_gaps = np.flatnonzero(np.isnan(numbers).any(axis=0)).tolist()
        learned = medians.tolist(), means.tolist(), scales.tolist()
        return cls(kinds, has_headings, *learned, with_gaps, categories, complete)

    def inputs(self, features: pd.DataFrame) -> np.ndarray:
        numbers, scales = _numbers(features, self.kinds), np.array(self.scales)
        gaps = np.isnan(numbers)
        standard = (np.where(gaps, self.medians, numbers) - self.means) / np.where(
            scales > 0, scales, np.inf
        )
        parts = [standard / np.hypot(1, standard / CLIP), gaps[:, self.with_gaps]]
        for heading, known in self.categories.items():
            if known:
                encoder = OneHotEncoder(
                    categories=[known], handle_unknown="ignore", sparse_output=False
                )
                parts.append(encoder.fit_transform(_text(features[heading])[:, None]))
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


def _numbers(features: pd.DataFrame, kinds: dict[str, str]) -> np.ndarray:
    return features[[heading for heading, kind in kinds.items() if kind == "number"]].to_numpy(
        float
    )


def _text(column: pd.Series) -> np.ndarray:
    return column.to_numpy(object, na_value=MISSING)
