"""Features as users hold them in memory, made into columns of floats and columns of text."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from wtools._arrays import as_array
from wtools._messages import some
from wtools.readers._table import Table

Kinds = Mapping[str, str]  # "number" or "text", by heading.

# In a frame's `attrs`: its columns of text, so that codes stay text when it comes back to us.
TEXT = "wtools.text"


def as_frame(X: Any) -> tuple[pd.DataFrame, bool]:
    """`X` as a DataFrame with str headings, and whether they are its own."""
    if hasattr(X, "toarray"):
        raise TypeError("sparse input is not supported; give X.toarray()")
    if isinstance(X, pd.Series):
        X = X.to_frame()
    elif isinstance(X, dict) or (isinstance(X, list) and X and isinstance(X[0], dict)):
        X = pd.DataFrame(X)
    elif not isinstance(X, pd.DataFrame):
        X = pd.DataFrame(rows := _matrix(X), dtype=rows.dtype, copy=False)
    if not X.shape[1]:
        raise ValueError(f"X has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    if not len(X):
        raise ValueError(f"X has no rows (shape={X.shape})")
    frame = X.set_axis(pd.Index(list(map(str, X.columns)), dtype=object), axis=1)
    return frame, list(X.columns) != list(range(X.shape[1]))


def _matrix(X: Any) -> np.ndarray:
    if isinstance(X, str) or hasattr(X, "__fspath__"):
        raise TypeError(f"X must be an array or a DataFrame; read {X} with read_graded_table")
    if isinstance(X, list | tuple):
        widths = [len(row) if hasattr(row, "__len__") else 1 for row in X]
        if len(set(widths)) > 1 and not isinstance(X[0], str):
            row = next(row for row, width in enumerate(widths) if width != widths[0])
            raise ValueError(f"row {row} of X has {widths[row]} values, but row 0 has {widths[0]}")
    rows = as_array(X)
    if rows.ndim != 2:
        raise ValueError(
            f"X must have a row for each case and a column for each feature, not the shape "
            f"{rows.shape}. Reshape your data, as by X.reshape(len(X), -1)."
        )
    return rows.astype(str).astype(object) if rows.dtype.kind in "SUT" else rows


def features_of(
    table: Table,
    part: pd.DataFrame,
    kinds: Kinds,
    headings: Sequence[str] | None = None,
    way_out: str = "",
) -> pd.DataFrame:
    """Columns of float64 and of categories. `headings` are the table's own for those of `kinds`."""
    own = dict(zip(kinds, headings or kinds, strict=True))
    numeric = [name for name in kinds if kinds[name] == "number"]
    block = table.numbers(part, [own[name] for name in numeric], way_out)
    features = pd.DataFrame(block, columns=pd.Index(numeric, dtype=object), copy=False)
    if text := tuple(name for name in kinds if kinds[name] == "text"):
        # Left to itself, pandas 3 would give text its own string type.
        words = pd.DataFrame(
            {name: table.categories(part, own[name]) for name in text}, dtype=object
        )
        features = pd.concat([features, words], axis=1)[list(kinds)]
        features.columns = features.columns.astype(object)
        features.attrs[TEXT] = text
    return features


def kinds_of(features: pd.DataFrame) -> dict[str, str]:
    return {h: "number" if dtype.kind == "f" else "text" for h, dtype in features.dtypes.items()}


def headings_for(kinds: Kinds, table: Table) -> list[str]:
    """A new table's heading for each feature of a training table."""
    found = {name: table.find(name) for name in kinds}
    # One column cannot be both "Age" and "age".
    if lacking := [name for name, own in found.items() if own is None or name != own in kinds]:
        raise ValueError(
            f"{table.name} lacks the column{'s' * (len(lacking) > 1)} "
            f"{some(map(repr, lacking), 20)} of the training table; it has "
            f"{some(map(repr, table.headings), 20)}"
        )
    return list(map(str, found.values()))
