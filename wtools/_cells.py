"""What a cell means, wherever it comes from: a heading, a number, nothing, or a code for it."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from wtools._messages import short

# Codes for unknown, for every column or by heading. An empty list says that there are none.
Missing = Iterable[Any] | Mapping[str, Any] | float | None

TRUTHS = {"true": 1.0, "false": 0.0}
_BLANK = re.compile(r"|\?|#?n/a|na|<na>|nan|null")
_NO_NUMBER = re.compile(r"none|unknown|missing|not available|not applicable|--|[.\-–—]")
_INFINITIES = {"inf", "infinity", "∞"}
_SPREADSHEET_ERROR = re.compile(r"#[a-z/0]+[!?]")
# With the kin that surveys use, such as 98 for "refused".
_RUN = re.compile(r"-?(8+(\.8+)?|9+(\.9+)?|9+[678]|777+)")


def heading_key(heading: object) -> str:
    """A heading without case, spaces or punctuation. Signs stay, since CD4+ is not CD4-."""
    text = unicodedata.normalize("NFKC", str(heading)).casefold()
    return "".join(re.findall(r"[^\W_]|[+%<>]|(?<=\w)-(?!\w)", text))


def is_missing(cell: object) -> bool:
    """Whether a cell where a number or an id belongs says that there is none."""
    text = str(cell).strip().casefold()
    return bool(_BLANK.fullmatch(text) or _NO_NUMBER.fullmatch(text))


def number(text: str, decimal: str | None = None) -> float | None:
    """The number in a cell, or None if it holds none.

    With no `decimal`, a point or a comma is the decimal mark. With one, the other mark can only
    group thousands, so that ``"47,439"`` is 47439 when `decimal` is ``"."``. Spaces always can.
    """
    text = text.replace("\u2212", "-")
    grouping = {None: "", ".": ",", ",": "."}[decimal] + r"\s'\u2019"
    mark = f"[{decimal or '.,'}]"
    if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}([{grouping}]\d{{3}})+({mark}\d+)?", text):
        text = re.sub(f"[{grouping}]", "", text)
    if not re.fullmatch(rf"[+-]?(\d+({mark}\d*)?|{mark}\d+)([eE][+-]?\d+)?", text):
        return None
    return float(text.replace(",", "."))


def value_of(cell: str, decimal: str | None = None) -> float | None:
    """A cell's number, NaN if it says that there is none, or None if the cell is text."""
    for mark in decimal or ".,":
        if (found := number(cell, mark)) is not None:
            return found
    if is_missing(cell):
        return np.nan
    word = cell.casefold()
    return np.inf if word.lstrip("+-") in _INFINITIES else TRUTHS.get(word)


def category(value: object) -> str | None:
    """One spelling for " Male" and "male", and for 1, "1.0" and True; None for a blank.

    Among words, "none", "unknown" and "-" are answers. Models store these spellings.
    """
    text = " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split())
    if _BLANK.fullmatch(text) or _SPREADSHEET_ERROR.fullmatch(text):
        return None
    if text.isdecimal():  # A float would round a long code.
        return text.lstrip("0") or "0"
    found = TRUTHS.get(text, number(text))
    return text if found is None else f"{found + 0.0:.15g}"


def cell_key(cell: object) -> str:
    """The spelling by which ``missing=`` and ``replace=`` know a cell, even a blank such as NA."""
    return category(cell) or str(cell).strip().casefold()


def as_text(cell: object, decimal: str | None) -> str:
    """A cell that may be a number already, written with the table's decimal mark."""
    if isinstance(cell, float | np.floating):
        return str(int(cell)) if cell.is_integer() else str(cell).replace(".", decimal or ".")
    return "" if cell is None else str(cell).strip()


def codes_in(missing: Missing, heading: object = None) -> list[str] | None:
    """What `missing` lists for a column, as text; None if it says nothing of that column."""
    if isinstance(missing, Mapping):
        by_key = {heading_key(name): codes for name, codes in missing.items()}
        missing = by_key.get(heading_key(heading))
    if missing is None:
        return None
    if isinstance(missing, str) or not isinstance(missing, Iterable):
        missing = [missing]
    return [str(code).strip() for code in missing]


def refuse_codes(
    values: np.ndarray,
    what: str,
    *,
    usual: tuple[float, ...] | None = None,
    is_scale: bool = False,
) -> None:
    """Raise if `values` hold a code for unknown: a run of 8s or 9s, or a negative, far outside.

    They are judged by the other values, or else by the `usual` range of their column.
    """
    values = values[np.isfinite(values)]
    if usual is not None:
        beyond = np.unique(values[(values < usual[0]) | (values > usual[1])]).tolist()
        found = [code for code in beyond if _is_far_from_range(code, *usual)]
    elif len(values) and (is_run(values.max()) or values.min() < 0):
        found = _far_codes(*np.unique(values, return_counts=True), is_scale)
    else:
        return
    if not found:
        return
    is_code = np.isin(values, found)
    low, high = usual or (values[~is_code].min(), values[~is_code].max())
    codes = [f"{code:.15g}" for code in found]
    raise ValueError(
        f"{short(what, 200)} holds {' and '.join(codes)} in {is_code.sum():,} of {len(values):,} "
        f"cells, far outside the other values ({low:g} to {high:g}). If that is a code for "
        f"unknown, give missing=[{', '.join(codes)}] (--missing={','.join(codes)}); if it is "
        'real, missing=[] (--missing "")'
    )


def is_run(value: float) -> bool:
    return bool(_RUN.fullmatch(f"{value:.15g}"))


def _is_far(value: float, low: float, high: float, ratio: float = 1.5) -> bool:
    gap = max(value - high, low - value)
    return gap > 2 * (high - low) and abs(value) > ratio * max(-low, high)


def _is_far_from_range(value: float, low: float, high: float) -> bool:
    if value == -1:
        return low > 0 and 10 * low > high - low
    return is_run(value) and (value < 0 <= low or _is_far(value, low, high))


def _far_codes(distinct: np.ndarray, counts: np.ndarray, is_scale: bool) -> list[float]:
    """Set the suspects at both ends aside, then take back each that lies near the rest."""
    has_few_negatives = (distinct < 0).sum() <= 3

    def is_suspect(value: float) -> bool:
        is_negative = value < -9 or (value < 0 and value % 1 == 0)
        return is_run(value) or bool(has_few_negatives and is_negative)

    start, stop = 0, len(distinct)
    while stop - 1 > start and distinct[stop - 1] > 0 and is_suspect(distinct[stop - 1]):
        stop -= 1
    while start < stop - 1 and distinct[start] < 0 and is_suspect(distinct[start]):
        start += 1

    def is_code(place: int) -> bool:
        value, rest = distinct[place], distinct[start:stop]
        if is_scale:
            return max(value - rest[-1], rest[0] - value) >= max(3, np.ptp(rest) / 2)
        return _is_code(value, counts[place], rest, counts[start:stop])

    while stop < len(distinct) and not is_code(stop):
        stop += 1
    while start > 0 and not is_code(start - 1):
        start -= 1
    return [*distinct[:start].tolist(), *distinct[stop:].tolist()]


def _is_code(value: float, count: int, rest: np.ndarray, counts: np.ndarray) -> bool:
    """Whether a suspect, seen `count` times, is far from the `rest` of a column of measurements."""
    low, high, n = rest[0], rest[-1], counts.sum()
    gap = max(value - high, low - value)
    nearest, n_at_end = (rest[-5:], counts[-1]) if value > high else (rest[:5], counts[0])
    # A short list of answers ends sharply, as the tail of a count does not.
    is_list = len(rest) > 1 and (np.diff(rest) == 1).all() and n_at_end >= max(5, n / 50)
    if value in (8, 9):
        return bool(is_list and gap >= 3)
    if n < (3 if is_run(value) else 10):
        return False
    if value < 0 <= low and value % 1 == 0:
        # A value that repeats, or that is a usual code, needs less of a gap.
        margin = 1 if count >= 3 else 2 if value == -1 or is_run(value) else 4
        is_alone = len(rest) > 2 and gap > margin * np.ptp(nearest)
        if is_alone or (is_list and gap >= 2) or (value <= -88 and is_run(value)):
            return True
    is_spike = count >= 3 and len(rest) >= 10 and gap > max((high - low) / 2, 2 * np.ptp(nearest))
    if is_spike and is_run(value):
        return True
    top = np.log(rest[rest > 0][-6:])
    if value > 0 and count < 3 and len(top) > 1:
        # A heavy tail, by Hill's (1975) estimate of it, leaves room for a lone extreme.
        return _is_far(value, low, high, np.exp(4 * (top[1:] - top[0]).mean()).clip(1.5, 10))
    return _is_far(value, low, high) and (len(rest) > 1 or is_run(value))
