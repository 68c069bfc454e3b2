"""Features that should not be: ids, and columns that give the grade away."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import gammaln

from wtools.readers._tables import plain_name

_ID_WORDS = {"id", "uid", "uuid", "guid", "mrn", "identifier", "accession"}
_ID_HEADING = re.compile(
    r"(patient|subject|participant|person|case|record|sample|study|row|serial)(id|no|nr|num|number)"
    r"|case|name|index|row|unnamed0"
)
_SURE = 0.95  # The value of `_lambda` at which a column is reported.


def is_id_heading(heading: str) -> bool:
    if heading == "column 1":  # It has no heading, as pandas and R write their row names.
        return True
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).casefold())
    return bool(_ID_WORDS.intersection(words) or _ID_HEADING.fullmatch(plain_name(heading)))


def id_columns(features: pd.DataFrame) -> Iterator[str]:
    """A sentence for each column that seems to name rows or people."""
    for heading, column in features.items():
        values = column.dropna().to_numpy()
        is_text = values.dtype == object
        if not is_text and (values != np.floor(values)).any():
            continue
        n, distinct = len(values), len(pd.unique(values))
        is_unique = distinct == n >= 8
        is_headed = is_id_heading(str(heading)) and (distinct > 12 or distinct == n > 2)
        if is_text:
            is_id = is_unique or distinct > max(20, n / 4)
        else:
            is_id = is_unique and _is_serial(values)
        if is_headed or is_id:
            yield f"{heading!r} has {distinct:,} different values in {n:,} rows"


def _is_serial(numbers: np.ndarray) -> bool:
    """Whether distinct whole numbers nearly fill their range, only rise, or are long codes."""
    if np.ptp(numbers) < 1.25 * len(numbers):
        return True
    is_code = numbers.min() >= 1e5 and np.ptp(np.floor(np.log10(numbers))) == 0
    return len(numbers) >= 30 and bool(is_code or (np.diff(numbers) > 0).all())


def giveaways(features: pd.DataFrame, grades: np.ndarray) -> Iterator[str]:
    """A sentence for each column that determines the grade, or that the grade determines."""
    for heading, column in features.items():
        values = column.to_numpy()
        is_number = values.dtype != object
        codes = pd.factorize(values, sort=is_number)[0] + 1  # 0 is a missing value.
        shape = (codes.max(initial=0) + 1, grades.max(initial=0) + 1)
        counts = np.bincount(codes * shape[1] + grades, minlength=shape[0] * shape[1])
        if reason := _tells(counts.reshape(shape), is_number, features.shape[1]):
            yield f"{heading!r} {reason}"


def _tells(counts: np.ndarray, is_number: bool, n_columns: int) -> str | None:
    """From the rows counted by value and grade, with the missing values first."""
    for table in (counts, counts[1:]) if counts[0].any() else (counts[1:],):
        totals, n = table.sum(axis=0), table.sum()
        # Among few rows and many columns, one may sort the grades by chance.
        if gammaln(n + 1) - gammaln(totals + 1).sum() < np.log(1000 * n_columns):
            continue
        right = table.max(axis=1).sum() if len(table) <= min(n / 3, 4 * len(totals)) else 0
        if is_number and len(table) < len(counts):
            right = max(right, _right_by_thresholds(table), _right_by_thresholds(table[::-1]))
        if _lambda(right, totals) >= _SURE:
            return f"alone gives the grade of {right:,} of {n:,} rows"
    # A column such as "referred" follows from the grade, though it shows only one cut of the scale.
    is_filled = np.stack([counts[0], counts[1:].sum(axis=0)])
    for table, subject in ((counts, "follows from"), (is_filled, "is filled or empty by")):
        totals, right = table.sum(axis=1), table.max(axis=0).sum()
        if totals.sum() - totals.max() >= 20 and _lambda(right, totals) >= 0.99:
            return f"{subject} the grade in {right:,} of {totals.sum():,} rows"
    return None


def _lambda(right: int, totals: np.ndarray) -> float:
    """Goodman and Kruskal's (1954) lambda: the share removed of the errors of guessing the mode."""
    return (right - totals.max()) / (totals.sum() - totals.max())


def _right_by_thresholds(counts: np.ndarray) -> int:
    """The most rows that any rule gets right whose grade never falls as the value rises."""
    below = np.vstack([np.zeros_like(counts[0]), counts.cumsum(axis=0)])
    best = below[:, 0]  # For each number of lowest values, with the grades so far.
    for own in below.T[1:]:
        best = own + np.maximum.accumulate(best - own)
    return int(best[-1])
