"""The rows that a model is asked to grade, in whatever form they come."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from wtools.grading._encoding import Encoding
from wtools.readers import GradedFeatures, GradedImages, feature_chunks, kinds_of


def row_chunks(
    rows: Any, encoding: Encoding, **reading: Any
) -> Iterator[tuple[np.ndarray, pd.DataFrame, np.ndarray]]:
    """Names, the training table's columns, and which rows are cases, a few thousand at a time."""
    if isinstance(rows, GradedImages):
        raise ValueError(f"This model grades the rows of a table, and {rows.name} holds images.")
    words: set[str] | None = {word for known in encoding.categories.values() for word in known}
    if isinstance(rows, GradedFeatures):  # It was read and checked already.
        rows, words = rows._every_column().set_axis(rows.names), None
        reading["ranges"] = None
    yield from feature_chunks(
        rows, encoding.kinds, has_headings=encoding.has_headings, categories=words, **reading
    )


def columns_as_trained(data: GradedFeatures, encoding: Encoding) -> pd.DataFrame:
    if list(kinds_of(data.features).items()) == list(encoding.kinds.items()):
        return data.features
    return pd.concat([frame for _, frame, _ in row_chunks(data, encoding)], ignore_index=True)
