"""The rows that a model is asked to grade, in whatever form they come."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from wtools._cells import codes_in
from wtools._messages import some, warn_unused
from wtools.grading._encoding import Encoding
from wtools.grading._units import UnitCheck
from wtools.readers import GradedFeatures, GradedImages, feature_chunks, kinds_of

Part = tuple[list[str], np.ndarray, np.ndarray]  # Names, a row for each, and which are cases.


def encoded(rows: Any, encoding: Encoding, /, **options: Any) -> Iterator[Part]:
    """A network's inputs, a few thousand rows at a time. `options` go to `feature_chunks`."""
    if isinstance(rows, GradedImages):
        raise ValueError(f"This model grades the rows of a table, and {rows.name} holds images.")
    if isinstance(rows, GradedFeatures):  # Its cells were read and checked already.
        given = {name: name in options for name in ("case", "encoding", "sheet", "decimal")}
        warn_unused("Given a GradedFeatures, the model", **given)
        rows, options = rows._every_column().set_axis(rows.names), {"categories": None}
    else:
        words = {word for known in encoding.categories.values() for word in known}
        options = {"categories": words, "ranges": encoding.ranges} | options
    units = UnitCheck(encoding.gap_shares, encoding.extents)
    parts = feature_chunks(rows, encoding.kinds, has_headings=encoding.has_headings, **options)
    for names, features, is_case in parts:
        units.add(features[is_case])
        encoding.warn_of_unseen(features[is_case])
        yield names.tolist(), encoding.inputs(features), is_case
    if not units.n_rows:
        raise ValueError(f"No case has a value in any of the columns {some(encoding.kinds, 10)}.")
    units.finish()


def columns_as_trained(data: GradedFeatures, encoding: Encoding) -> pd.DataFrame:
    if list(kinds_of(data.features).items()) == list(encoding.kinds.items()):
        return data.features
    options: dict[str, Any] = {"has_headings": encoding.has_headings, "categories": None}
    parts = feature_chunks(data._every_column(), encoding.kinds, **options)
    return pd.concat([features for _, features, _ in parts], ignore_index=True)


def with_trainings(given: dict[str, Any], trained: dict[str, Any]) -> dict[str, Any]:
    """A table's options, under which a cell that training explained still means what it did."""
    replace, codes = trained.get("replace") or {}, trained.get("missing")
    if "missing" in given and codes is not None:
        if isinstance(codes, Mapping):
            emptied = {each: dict.fromkeys(codes_in(codes, each) or ()) for each in codes}
            replace = _joined(emptied, replace)
        else:
            replace = dict.fromkeys(codes_in(codes) or ()) | replace
    return trained | given | {"replace": _joined(replace, given.get("replace", {}))}


def _joined(first: Any, second: Any) -> Any:
    """Two mappings, and those within them, as one. Otherwise the second prevails."""
    if not isinstance(first, Mapping) or not isinstance(second, Mapping):
        return second
    return {**first} | {key: _joined(first.get(key), value) for key, value in second.items()}
