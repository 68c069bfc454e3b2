"""Labels as scikit-learn's users hold them, and their order."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from wtools._arrays import as_vector
from wtools._messages import some

_NUMBER_WORDS = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
]


def ordered_labels(
    labels: Any, grades: Sequence[Any] | None, name: str
) -> tuple[np.ndarray, np.ndarray]:
    """Each label's rank, and the scale, lowest first. Words are never sorted alphabetically."""
    if isinstance(labels, pd.DataFrame) and labels.shape[1] == 1:
        labels = labels.iloc[:, 0]
    if grades is None and getattr(getattr(labels, "dtype", None), "ordered", False):
        grades = labels.dtype.categories.tolist()
    if grades is None:
        present = pd.unique(_present(labels, name))
        numbers = np.array(list(map(_number, present)))
        if np.isnan(numbers).any() or len(set(numbers)) < len(numbers):
            listed = some(map(repr, present.tolist()), 8)
            raise ValueError(
                f"The order of the grades in {name} cannot be known: {listed}. "
                "List them, lowest first, as grades=, or give an ordered categorical."
            )
        scale = present[np.argsort(numbers)]
    else:
        scale = pd.Index(list(grades)).to_numpy()
    return ranks_on(labels, scale, name), scale


def ranks_on(labels: Any, grades: Any, name: str, n_grades: int | None = None) -> np.ndarray:
    """Each label's place among `grades`. Without those, the labels must already be ranks."""
    values = _present(labels, name)
    if grades is None:
        if values.dtype.kind not in "biuf":
            raise ValueError(f"{name} must be ranks from 0, or labels that grades= orders.")
        is_rank = (values == np.floor(values)) & (values >= 0) & (values < (n_grades or np.inf))
        if not is_rank.all():
            to = f" to {n_grades - 1}" if n_grades else ""
            raise ValueError(
                f"{name} must be ranks from 0{to}, not {values[~is_rank][0]}. For other labels, "
                "list the scale, lowest first, as grades=."
            )
        return values.astype(np.int64)
    scale = pd.Index(list(grades))
    if scale.has_duplicates:
        raise ValueError(f"grades lists {scale[scale.duplicated()][0]!r} twice.")
    ranks = scale.get_indexer(values)
    if (ranks < 0).any():
        unknown = some(map(repr, pd.unique(values[ranks < 0]).tolist()))
        raise ValueError(f"{name} holds {unknown}, which is not among the grades {scale.tolist()}.")
    return ranks


def _present(labels: Any, name: str) -> np.ndarray:
    values = as_vector(labels)
    if values.ndim != 1:
        raise ValueError(f"{name} must have one grade for each case, not the shape {values.shape}.")
    if (missing := pd.isna(values)).any():
        raise ValueError(
            f"{name} has no grade (NaN) in row {missing.argmax()}. Leave out such rows."
        )
    return values


def is_spelt_out(scale: np.ndarray) -> bool:
    return any(str(label).strip().lower() in _NUMBER_WORDS for label in scale)


def _number(label: Any) -> float:
    if (word := str(label).strip().lower()) in _NUMBER_WORDS:
        return _NUMBER_WORDS.index(word)
    try:
        return float(label)
    except (TypeError, ValueError):
        return np.nan
