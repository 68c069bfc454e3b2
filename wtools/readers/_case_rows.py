"""One table of cases: which column is which, which rows are the state's, and their numbers."""

import difflib
import re

import numpy as np
import pandas as pd

from wtools._geography import state_name
from wtools._messages import some
from wtools.readers._tables import find_column, is_blank, parse_number, plain_name

HEADINGS = {
    "place": ("Admin2", "place", "county", "city", "town", "name", "location", "district"),
    "lat": ("lat", "latitude"),
    "lon": ("lon", "long", "longitude", "lng"),
    "cases": ("cases", "confirmed", "count", "counts", "case count", "confirmed cases", "n"),
    "state": ("Province_State", "state", "province"),
    "date": ("date", "day", "week", "month", "year", "period", "time"),
}
REPEAT = "repeats another row"
_WHOLE_COUNTRY = {"us", "usa", "unitedstates"}
# In brackets after a heading, these change what its numbers mean.
_OTHER_UNITS = re.compile(
    r"(?i)\bper\b|rate|[%/]|000|\dk\b|thousand|million|\brad|\b[ws]\b|west|south"
)
_DATE = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}([ T].*)?|\d{4}-W?\d\d|\w+ \w+,? \d{4}")


def case_rows(
    table: pd.DataFrame,
    state: str | None,
    named: dict[str, str],
    decimal: str | None,
    notes: list[str],
) -> pd.DataFrame:
    """The state's rows, each with the reason, if any, why it cannot be used.

    ``key`` is the name by which a place is known again, or empty. Guesses are added to `notes`.
    """
    found = _columns(table, named, notes)
    text = pd.DataFrame(found)
    is_named = "place" in text
    country = find_column(table, ["Country_Region"])
    is_report = country is not None and find_column(table, ["Province_State"]) is not None
    if country is not None and is_report:
        text, name = _in_report(text.assign(country=country), state)
    else:
        if not is_named:
            used = {cells.name for cells in found.values()}
            spare = [table.iloc[:, k] for k, heading in enumerate(table) if heading not in used]
            text["place"] = spare[0] if spare else ""
            # Row numbers change between files, and a label that many points share is no name.
            n_points = len(text[["lat", "lon"]].drop_duplicates())
            is_named = not _is_numeric(text.place) and text.place.nunique() >= n_points
        text, name = _in_state(text, state)

    cases = _counts(text, decimal)
    is_total = text.place.map(plain_name).isin(["total", "totals", "grandtotal"])
    text, cases = text[~is_total], cases[~is_total]
    lat, lon = degrees(text.lat, "latitude", "NS", 90), degrees(text.lon, "longitude", "EW", 360)
    places = [place or f"line {line}" for line, place in text.place.items()]
    rows = pd.DataFrame({"place": places, "lat": lat, "lon": lon, "cases": cases}, text.index)
    reasons = {
        "no count": cases.isna(),
        "no state": text.state == "" if name and "country" not in text else False,
        "no coordinates": lat.isna() | lon.isna(),
        "coordinates 0, 0": (lat == 0) & (lon == 0),
        REPEAT: rows.duplicated() & is_report & (not _is_series(text)),
    }
    rows["reason"] = np.select(list(reasons.values()), list(reasons), "")
    rows["key"] = text.place.map(plain_name) if is_named or is_report else ""
    rows = rows.join(text.filter(["state", "date"]).astype(str))
    for line, count in cases[(cases < 0) & (rows.reason == "")].items():
        raise ValueError(f"line {line}: the count {count:g} is negative; correct it or remove it")
    if (cases > 0).sum() > 4:
        for place in rows.place[(2 * cases == cases.sum()) & (rows.reason == "")]:
            notes.append(
                f"{place} has as many cases as all the other places together, and was read as a "
                "place; if it is their total, remove it or name it Total"
            )
    rows.attrs = {"state": name, "columns": {role: str(c.name) for role, c in found.items()}}
    return rows


def _is_series(text: pd.DataFrame) -> bool:
    """Whether reports of several dates were joined."""
    return "date" in text and text.date[text.place.duplicated(keep=False)].nunique() > 1


def _columns(table: pd.DataFrame, named: dict[str, str], notes: list[str]) -> dict[str, pd.Series]:
    found = {}
    for role, usual in HEADINGS.items():
        names = (named[role],) if role in named else usual
        cells = find_column(table, names[:-1] if names[-1] == "n" != names[0] else names)
        if cells is None and role not in named:
            cells = _by_other_signs(table, role)
        if cells is not None:
            found[role] = cells
    used = {cells.name for cells in found.values()}
    numeric = [h for k, h in enumerate(table) if h not in used and _is_numeric(table.iloc[:, k])]
    if "cases" in found and "cases" not in named:
        cells = found["cases"]
        is_vague = plain_name(str(cells.name)) in ("n", "count", "counts")
        rivals = [h for h in numeric if is_vague or plain_name(h) in HEADINGS["cases"][:-1]]
        if is_vague and _numbers_the_rows(cells, has_rivals=bool(rivals)):
            raise ValueError(
                f"{cells.name!r} seems to number the rows, so the counts cannot be told among the "
                f"columns {list(table)}; {_name_it('cases')}"
            )
        if rivals:
            notes.append(
                f"the counts of all {len(table):,} rows were read from {cells.name!r}, and not "
                f"from {some(map(repr, rivals))}; to overrule or confirm this, {_name_it('cases')}"
            )
    for role in sorted({"lat", "lon", "cases", *named} - set(found)):
        wanted = " or ".join([named[role]] if role in named else HEADINGS[role][:3])
        if role == "lat" and "Province/State" in table and "Confirmed" in table:
            raise ValueError(
                "this early JHU report has no county rows and no coordinates; take one from "
                "03-22-2020 on"
            )
        raise ValueError(
            f"no column is headed {wanted}, only {list(table)}; rename yours, or {_name_it(role)}"
        )
    return found


def _name_it(role: str) -> str:
    return f"name its heading with columns={{'{role}': ...}} (--columns {role}=...)"


def _by_other_signs(table: pd.DataFrame, role: str) -> pd.Series | None:
    """A usual heading with a remark in brackets; a column of dates; a bare "n"."""
    usual, found = set(map(plain_name, HEADINGS[role])), []
    for heading in table:
        name, *remark = re.split(r"[(\[]", heading, maxsplit=1)
        if remark and plain_name(name) in usual and not _OTHER_UNITS.search(remark[0]):
            found.append(heading)
    if len(found) > 1:
        raise ValueError(f"{' and '.join(map(repr, found))} both fit; {_name_it(role)}")
    if not found and role == "date":
        for number in range(table.shape[1]):
            cells = table.iloc[:, number]
            if (cells != "").any() and all(map(_DATE.fullmatch, set(cells) - {""})):
                return cells
    return find_column(table, found or ["n"] * (role == "cases"))


def _is_numeric(cells: pd.Series) -> bool:
    filled = [cell for cell in set(cells) if not is_blank(cell)]
    return bool(filled) and all(parse_number(cell, decimal=".") is not None for cell in filled)


def _numbers_the_rows(cells: pd.Series, *, has_rivals: bool) -> bool:
    numbers = [int(cell) for cell in cells if cell.isdecimal()]
    if len(numbers) < max(len(cells) - 1, 2 if has_rivals else 3):
        return False
    ordered = sorted(numbers) if has_rivals else numbers
    is_run = ordered == list(range(ordered[0], ordered[0] + len(numbers)))
    is_rising = numbers == sorted(set(numbers)) and plain_name(str(cells.name)) == "n"
    return (is_run and (has_rivals or ordered[0] <= 1)) or (is_rising and has_rivals)


def _in_report(text: pd.DataFrame, state: str | None) -> tuple[pd.DataFrame, str | None]:
    """JHU gives counties for the US alone, and provinces or whole countries elsewhere."""
    has_counties = "place" in text
    county = text.place if has_counties else pd.Series("", text.index)
    in_us = text.country.map(plain_name).isin(_WHOLE_COUNTRY) | (county != "")
    region = text.state.where(text.state != "", text.country)
    text = text.assign(place=county.where(county != "", region))
    if state is None and (has_counties or not in_us.all()):
        raise ValueError(
            'a JHU report needs a state= (--state), such as "New York", or "US" for all its states'
        )
    if state is None or plain_name(state) in _WHOLE_COUNTRY:
        places = text.place + ", " + text.state if has_counties else text.place
        return text.assign(place=places)[in_us], "US"
    wanted = plain_name(state_name(state))
    is_state = (
        text.state.map({cell: plain_name(state_name(cell)) for cell in text.state.unique()})
        == wanted
    )
    with_country = (text.state + text.country).map(plain_name) == wanted
    if (is_state & in_us).any():
        return _in_state(text[in_us].drop(columns="country"), state)
    if len(countries := text.country[is_state].unique()) > 1:
        raise ValueError(f"{some(countries)} each have a {state}; write '{state}, {countries[0]}'")
    chosen = is_state | with_country | (text.country.map(plain_name) == wanted)
    if not chosen.any():
        hint = _nearest(state, [*text.state, *text.country])
        early = "; it has no county rows by state, which JHU gives from 03-22-2020 on"
        early *= not (has_counties or in_us.all())
        raise ValueError(f"unknown state {state!r}: no row has it{early}; {hint}")
    return text[chosen], state


def _in_state(text: pd.DataFrame, state: str | None) -> tuple[pd.DataFrame, str | None]:
    if state is None:
        return text, None
    if "state" not in text:
        raise ValueError(f"there is no state column in which to find {state!r}; give no state")
    if plain_name(state) in _WHOLE_COUNTRY:
        return text.assign(place=text.place + ", " + text.state), "US"
    names = {cell: state_name(cell) for cell in text.state.unique()}
    names.pop("", None)
    wanted = [cell for cell in names if plain_name(names[cell]) == plain_name(state_name(state))]
    if not wanted:
        raise ValueError(f"unknown state {state!r}: no row has it; {_nearest(state, list(names))}")
    return text[text.state.isin([*wanted, ""])], names[wanted[0]]


def _nearest(state: str, names: list[str]) -> str:
    known = sorted(set(names) - {""})
    near = difflib.get_close_matches(state.title(), known, n=2)
    return f"did you mean {' or '.join(near)}?" if near else f"it has {some(known, 60)}"


def _is_missing(cell: str) -> bool:
    return is_blank(cell) or plain_name(cell) in ("", "none", "unknown")


def degrees(cells: pd.Series, kind: str, hemispheres: str, limit: int) -> pd.Series:
    def parse(line: object, cell: str) -> float:
        if _is_missing(cell):
            return np.nan
        digits = re.sub(rf"\s*°?\s*[{hemispheres}]?$", "", cell.upper())
        value = parse_number(digits)
        if value is None or abs(value) > limit:
            way_out = "write decimal degrees" if value is None else "are lat and lon swapped?"
            raise ValueError(f"line {line}: {cell!r} is not a {kind} (±{limit}); {way_out}")
        value = -abs(value) if cell.upper().endswith(hemispheres[1]) else value
        return value - 360 * round(value / 360)

    return pd.Series([parse(*item) for item in cells.items()], cells.index, dtype=float)


def _counts(text: pd.DataFrame, decimal: str | None) -> pd.Series:
    """The counts. "1,234" is read as thousands only if the coordinates use the other mark."""
    coordinates = "".join(text.lat) + "".join(text.lon)
    marks = [mark for mark in ".," if mark in coordinates]
    mark = decimal or (marks[0] if len(marks) == 1 else None)
    doubtful = text.cases.str.fullmatch(rf"[1-9]\d{{0,2}}[{mark or '.,'}]\d{{3}}")
    surely_decimal = ~doubtful & text.cases.str.fullmatch(rf"\d*[{mark or '.,'}]\d+")
    if not decimal and not (mark and surely_decimal.any()):
        for line, cell in text.cases[doubtful].items():
            raise ValueError(
                f"line {line}: the count {cell!r} could be thousands or a fraction; remove the "
                "marks between thousands, or give the decimal mark as decimal= (--decimal)"
            )
    counts = pd.Series([parse_number(c, decimal=mark) for c in text.cases], text.index, dtype=float)
    for line, cell in text.cases[~np.isfinite(counts)].items():
        if not _is_missing(cell):
            raise ValueError(f"line {line}: the count {cell!r} is not a number; write one")
    return counts
