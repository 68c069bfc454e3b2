"""Features that should not be: ids, and columns that give the grade away."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import gammaln

from wtools._cells import heading_key
from wtools._scale import one_spelling

_ID_WORDS = {"id", "uid", "uuid", "guid", "mrn", "identifier", "accession"}
_NUMBERED = "(id|no|nr|num|number|code|key)"
_PERSON = re.compile(
    rf"(patient|subject|participant|person)({_NUMBERED}|name)?|mrn|(p|pt|u?subj)id"
)
_RECORD = re.compile(rf"(case|record|sample|study|row|serial){_NUMBERED}|[ug]?u?id|identifier")
_VAGUE = ("case", "name", "index", "row", "unnamed0", "column1")  # The last two had no heading.
_SURE = 0.95  # The value of `_lambda` at which a column is reported.
RECODED = "is the grade under another name"
_FEW = 12  # As many values as a list of sites or arms may have.


def is_id_heading(heading: str) -> bool:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).casefold())
    return not _ID_WORDS.isdisjoint(words) or _is_sure(heading) or heading_key(heading) in _VAGUE


def _is_sure(heading: str) -> bool:
    return any(pattern.fullmatch(heading_key(heading)) for pattern in (_PERSON, _RECORD))


def is_headed_id(heading: str, cells: pd.Series, n_cases: int) -> bool:
    """Whether a heading says id, over values that are no measure and no short list."""
    if not is_id_heading(heading):
        return False
    distinct = "\n".join(map(str, values := cells[cells != ""].dropna().unique()))
    if re.search(r"(?m)^[-+]?\d*[.,]\d*[1-9]\d*$", distinct):
        return False
    return len(values) > (1 if _is_sure(heading) else _FEW) or len(values) >= n_cases > 2


def id_columns(
    features: pd.DataFrame, grades: np.ndarray, patients: np.ndarray | None
) -> Iterator[tuple[str, str]]:
    """Each column that seems to name rows or people, with a sentence."""
    for heading, column in features.items():
        values = column.dropna().to_numpy()
        if values.dtype != object and (values != np.floor(values)).any():
            continue
        own = grades[column.notna().to_numpy()]
        if is_headed_id(heading, column, len(values)) or _is_id(heading, values, own, patients):
            yield heading, f"has {column.nunique():,} different values in {len(values):,} rows"


def _is_id(
    heading: str, values: np.ndarray, grades: np.ndarray, patients: np.ndarray | None
) -> bool:
    codes, distinct = pd.factorize(values, sort=values.dtype != object)
    n, n_distinct = len(values), len(distinct)
    tie, means = 0.0, np.bincount(codes, grades) / np.bincount(codes)
    if 2 < n_distinct <= n / 2 and np.ptp(grades) > 0:
        # The intraclass correlation: a patient's rows tend to have one grade.
        tie = 1 - np.square(grades - means[codes]).sum() / (n - n_distinct) / grades.var(ddof=1)
    is_in_runs = np.count_nonzero(np.diff(codes)) < n_distinct
    is_tied = tie > 0.9 or (is_in_runs and tie > 0.3)
    if tie == 1 and is_id_heading(heading):
        return True
    if values.dtype == object:
        forms = {re.sub(r"\d+", "0", value) for value in distinct[:1000]}
        is_numbered = len(forms) == 1 and n_distinct > 30
        most = _FEW if is_tied and patients is None else max(20, n / 4)
        return is_numbered or n_distinct == n >= 8 or n_distinct > most
    if is_tied and n_distinct > _FEW and patients is None:
        # Neighbouring values of a measurement have like grades, and neighbouring ids do not.
        return bool(np.diff(means).var() > means.var()) and _is_serial(distinct, is_rising=False)
    return n_distinct == n >= 8 and _is_serial(distinct, is_rising=bool(np.diff(values).min() > 0))


def _is_serial(distinct: np.ndarray, *, is_rising: bool) -> bool:
    """Whether whole numbers nearly fill their range, only rise, or are long codes."""
    if np.ptp(distinct) < 1.25 * len(distinct):
        return True
    is_code = distinct.min() >= 1e5 and np.ptp(np.floor(np.log10(distinct))) == 0
    is_round = not (distinct % 10).any()  # As counts of platelets and prices are.
    return len(distinct) >= 30 and bool(is_code or is_rising) and not is_round


def patients_among(ids: pd.DataFrame) -> tuple[str, np.ndarray | None]:
    """The id that repeats, and each row's patient. One that names a person comes first."""
    repeating = {}
    for heading, column in ids.items():
        patients = one_spelling(column)
        counts = pd.Series(patients[patients != ""]).value_counts()
        # Free text repeats too, but then one remark is common.
        if counts.max() > 1 and (is_id_heading(heading) or counts.max() <= len(ids) / 8):
            is_person = bool(_PERSON.fullmatch(heading_key(heading)))
            merit = is_person, _is_sure(heading), len(counts) > _FEW, -len(counts)
            repeating[heading] = merit, patients
    if not repeating:
        return "", None
    heading = max(repeating, key=lambda heading: repeating[heading][0])
    patients = repeating[heading][1]
    patients[patients == ""] = [f"no id, row {row}" for row in np.flatnonzero(patients == "")]
    return heading, patients


def patients_from(heading: str, ids: np.ndarray) -> str:
    return (
        f"{heading!r} was taken for the patients' id, and not for a feature: it names "
        f"{len(set(ids) - {''}):,} patients. To overrule this, give patient= (--patient), or "
        "patient=False (--no-patient); for a DataFrame, patients=."
    )


def giveaways(features: pd.DataFrame, grades: np.ndarray) -> Iterator[tuple[str, str]]:
    """Each column that determines the grade, or that the grade determines, with a sentence."""
    for heading, column in features.items():
        values = column.to_numpy()
        is_number = values.dtype != object
        codes = pd.factorize(values, sort=is_number)[0] + 1  # 0 is a missing value.
        shape = (codes.max(initial=0) + 1, grades.max(initial=0) + 1)
        counts = np.bincount(codes * shape[1] + grades, minlength=shape[0] * shape[1])
        if reason := _tells(counts.reshape(shape), is_number, features.shape[1]):
            yield heading, reason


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
            is_one_to_one = len(table) == np.count_nonzero(totals) and right >= 0.99 * n
            return RECODED if is_one_to_one else f"alone gives the grade of {right:,} of {n:,} rows"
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
