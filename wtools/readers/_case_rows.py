"""One table of cases: which column is which, which rows are the state's, and their numbers."""

import difflib
from collections.abc import Mapping

import numpy as np
import pandas as pd

from wtools._cells import heading_key
from wtools._geography import state_name
from wtools._messages import some
from wtools.readers._numbers import DOUBTFUL
from wtools.readers._roles import Roles
from wtools.readers._table import OR_MISSING, Table
from wtools.readers._totals import Totals

HEADINGS = {
    "place": ("admin2", "place", "county", "city", "town", "name", "location", "district"),
    "lat": ("lat", "latitude"),
    "lon": ("lon", "long", "longitude", "lng"),
    "cases": ("cases", "confirmed", "count", "counts", "casecount", "confirmedcases", "n"),
    "state": ("provincestate", "state", "province"),
    "date": ("date", "day", "week", "month", "year", "period", "time"),
}
REPEAT = "repeats another row"
_WHOLE_COUNTRY = {"us", "usa", "unitedstates"}


def case_rows(table: Table, state: str | None, named: Mapping[str, str]) -> pd.DataFrame:
    """The state's rows, each with the reason, if any, why it cannot be used.

    ``key`` is the name by which a place is known again, or empty.
    """
    cells, roles = table.cells, _roles(table, named)
    columns = {role: roles[role] for role in HEADINGS if role in roles}
    country = table.find("Country_Region") if table.find("Province_State") else None
    is_report, is_named = country is not None, "place" in roles
    named_by = columns | ({"country": country} if country else {})
    if not is_named and not is_report and roles.free:
        named_by["place"] = roles.free[0]
        # Row numbers change between files, and a label that many points share is no name.
        n_points = len(cells[roles.of("lat", "lon")].drop_duplicates())
        is_word = table.kind(cells, roles.free[0]) != "number"
        is_named = is_word and cells[roles.free[0]].nunique() >= n_points
    if not is_report:  # JHU gives no totals, and no codes for unknown.
        labels = [named_by[role] for role in ("place", "state") if role in named_by]
        cells = cells[~Totals(table, labels, roles.of("cases")).among(cells)]
    text = pd.DataFrame({role: table.names(cells, h) for role, h in named_by.items()}, cells.index)
    if is_report:
        text, name = _in_report(text, state)
    else:
        text, name = _in_state(text.assign(place=text.get("place", "")), state)

    cells = cells.loc[text.index]
    rows = pd.DataFrame({"place": table.row_names(text, text.place).tolist()}, text.index)
    rows["lat"] = table.degrees(cells, roles["lat"], "latitude")
    rows["lon"] = table.degrees(cells, roles["lon"], "longitude")
    rows["cases"] = _counts(table, cells, roles["cases"])
    reasons = {
        "no count": rows.cases.isna(),
        "no state": text.state == "" if name and "country" not in text else False,
        "no coordinates": rows.lat.isna() | rows.lon.isna(),
        "coordinates 0, 0": (rows.lat == 0) & (rows.lon == 0),
        REPEAT: rows.duplicated() & is_report & (not _is_series(text)),
    }
    rows["reason"] = np.select(list(reasons.values()), list(reasons), "")
    rows["key"] = text.place.map(heading_key) if is_named or is_report else ""
    rows = rows.join(text.filter(["state", "date"]).astype(str))
    counts = rows.cases[rows.reason == ""]
    negative = cells[roles["cases"]][counts.index[counts < 0]]
    table.refuse(negative, f"is a negative count; correct it, or {OR_MISSING}")
    if not is_report:
        table.refuse_codes(roles["cases"], counts.to_numpy())
    if (counts > 0).sum() > 4:
        for place in rows.place[counts.index[2 * counts == rows.cases.sum()]]:
            table.notes.append(
                f"{place} has as many cases as all the other places together, and was read as a "
                "place; if it is their total, remove it or name it Total"
            )
    rows.attrs = {"state": name, "columns": columns}
    return rows


def _is_series(text: pd.DataFrame) -> bool:
    """Whether reports of several dates were joined."""
    return "date" in text and text.date[text.place.duplicated(keep=False)].nunique() > 1


def _roles(table: Table, named: Mapping[str, str]) -> Roles:
    if {"Province/State", "Confirmed"} <= set(table.headings) and not table.find(*HEADINGS["lat"]):
        raise ValueError(
            f"{table.name}: this early JHU report has no county rows and no coordinates; take one "
            "from 03-22-2020 on"
        )
    roles = Roles(table, named, "columns={{'{0}': ...}} (--columns {0}=...)")
    for role, tiers in HEADINGS.items():
        roles.guess(role, tiers, is_needed=role in ("lat", "lon", "cases"))
    kinds = {h: table.kind(table.cells, h) for h in roles.free if table.headings.count(h) == 1}
    if "date" not in roles and "date" in kinds.values():
        roles.columns["date"] = [next(heading for heading in kinds if kinds[heading] == "date")]
    if "cases" in named:
        return roles
    heading = roles["cases"]
    is_vague = heading_key(heading) in ("n", "count", "counts")
    rivals = [h for h in kinds if is_vague or heading_key(h) in HEADINGS["cases"][:-1]]
    rivals = [repr(heading) for heading in rivals if kinds[heading] == "number"]
    if is_vague and _numbers_the_rows(table.cells[heading], has_rivals=bool(rivals)):
        raise ValueError(
            f"{heading!r} seems to number the rows, so name the counts with "
            f"{roles.option('cases')}; {table.listing}"
        )
    if rivals:
        table.notes.append(
            f"the counts of all {len(table.cells):,} rows were read from {heading!r}, and not from "
            f"{some(rivals)}; to overrule or confirm this, give {roles.option('cases')}"
        )
    return roles


def _numbers_the_rows(cells: pd.Series, *, has_rivals: bool) -> bool:
    numbers = [int(cell) for cell in cells if cell.isdecimal()]
    if len(numbers) < max(len(cells) - 1, 2 if has_rivals else 3):
        return False
    ordered = sorted(numbers) if has_rivals else numbers
    is_run = ordered == list(range(ordered[0], ordered[0] + len(numbers)))
    is_rising = numbers == sorted(set(numbers)) and heading_key(str(cells.name)) == "n"
    return (is_run and (has_rivals or ordered[0] <= 1)) or (is_rising and has_rivals)


def _in_report(text: pd.DataFrame, state: str | None) -> tuple[pd.DataFrame, str | None]:
    """JHU gives counties for the US alone, and provinces or whole countries elsewhere."""
    has_counties = "place" in text
    county = text.place if has_counties else pd.Series("", text.index)
    in_us = text.country.map(heading_key).isin(_WHOLE_COUNTRY) | (county != "")
    region = text.state.where(text.state != "", text.country)
    text = text.assign(place=county.where(county != "", region))
    if state is None and (has_counties or not in_us.all()):
        raise ValueError(
            'a JHU report needs a state= (--state), such as "New York", or "US" for all its states'
        )
    if state is None or heading_key(state) in _WHOLE_COUNTRY:
        places = text.place + ", " + text.state if has_counties else text.place
        return text.assign(place=places)[in_us], "US"
    wanted = heading_key(state_name(state))
    is_state = (
        text.state.map({cell: heading_key(state_name(cell)) for cell in text.state.unique()})
        == wanted
    )
    with_country = (text.state + text.country).map(heading_key) == wanted
    if (is_state & in_us).any():
        return _in_state(text[in_us].drop(columns="country"), state)
    if len(countries := text.country[is_state].unique()) > 1:
        raise ValueError(f"{some(countries)} each have a {state}; write '{state}, {countries[0]}'")
    chosen = is_state | with_country | (text.country.map(heading_key) == wanted)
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
    if heading_key(state) in _WHOLE_COUNTRY:
        return text.assign(place=text.place + ", " + text.state), "US"
    names = {cell: state_name(cell) for cell in text.state.unique()}
    names.pop("", None)
    wanted = [cell for cell in names if heading_key(names[cell]) == heading_key(state_name(state))]
    if not wanted:
        raise ValueError(f"unknown state {state!r}: no row has it; {_nearest(state, list(names))}")
    return text[text.state.isin([*wanted, ""])], names[wanted[0]]


def _nearest(state: str, names: list[str]) -> str:
    known = sorted(set(names) - {""})
    near = difflib.get_close_matches(state.title(), known, n=2)
    return f"did you mean {' or '.join(near)}?" if near else f"it has {some(known, 60)}"


def _counts(table: Table, cells: pd.DataFrame, heading: str) -> np.ndarray:
    """Counts are seldom fractions, so 1.234 is taken for one only beside a sure one."""
    counts = table.numbers(cells, [heading])[:, 0]
    fractions = cells[heading][counts % 1 > 0]
    if table.options.decimal is None and all(map(DOUBTFUL.fullmatch, fractions)):
        table.refuse(fractions, "could be thousands or a fraction; give decimal= (--decimal)")
    return counts
