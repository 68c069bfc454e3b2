"""Rows of cases that repeat or move. None of them may add a case that does not exist."""

import warnings

import numpy as np
import pandas as pd

from wtools._cells import number
from wtools._messages import some, warn
from wtools.readers._roles import Roles
from wtools.readers._table import Table

REPEAT = "repeats another row"
SAME_PLACE = 0.25  # Degrees by which a place's coordinates may be revised.
FEW_CASES, SMALL_SHARE = 10, 0.002  # Counts are corrected by less than this all the time.


def on_date(rows: pd.DataFrame, date: str, table: Table) -> pd.DataFrame:
    """The rows of one date. A place with no row then is listed, with its count unknown."""
    if "date" not in rows:
        raise ValueError(
            f"{table.name}: there is no date column; name it with columns={{'date': ...}} "
            "(--columns date=...)"
        )
    days = rows.date.str.replace(r"[ T]\d\d?:\d\d.*", "", regex=True)
    known = [day for day in days.unique() if day]
    wanted = _last(known) if date == "last" else date.removesuffix(" 00:00:00")
    if wanted is None:
        raise ValueError(
            f"{table.name}: cannot tell which of {some(known, 8)} is the last; write it out as "
            "date= (--date)"
        )
    if wanted not in known:
        raise ValueError(f"{table.name}: no row has the date {date!r}; there are {some(known, 8)}")
    chosen, places = days == wanted, _places(rows)
    absent = ~places.isin(places[chosen]) & ~places.duplicated()
    rows = rows.copy()
    rows.loc[absent, "reason"], rows.loc[absent, "cases"] = f"no row for {wanted}", np.nan
    return rows[chosen | absent]


def _last(days: list[str]) -> str | None:
    """None if that depends on whether the day or the month comes first."""
    if all(number(day) is not None for day in days):
        return max(days, key=lambda day: number(day) or 0)
    if all(day[:4].isdecimal() and len(day) == len(days[0]) for day in days):
        return max(days)
    lasts = set()
    for day_first in (False, True):
        with warnings.catch_warnings(action="ignore"):  # pandas warns when it infers a format.
            dates = pd.to_datetime(pd.Series(days), dayfirst=day_first, errors="coerce")
        if dates.notna().all():
            lasts.add(days[int(dates.argmax())])
    return lasts.pop() if len(lasts) == 1 else None


def once_each(rows: pd.DataFrame, roles: Roles, repeats: str | None) -> pd.DataFrame:
    """One usable row for each place. Rows are added up only if they cannot be running totals."""
    rows, table = rows.copy(), roles.table
    if repeats is None:
        is_copy = table.cells.loc[rows.index].duplicated() & (rows.reason == "")
        rows.loc[is_copy, "reason"] = REPEAT
        if is_copy.any():
            table.notes.append(
                f"{is_copy.sum():,} rows are copies of others, and count once; "
                'to add them up, give repeats="sum" (--repeats sum)'
            )
    usable = rows[rows.reason == ""]
    places = _places(usable)
    twice = usable[places.duplicated(keep=False)]
    if twice.empty:
        return rows
    by_place = twice.groupby(places)
    which = f"{by_place.ngroups:,} places have several rows ({some(twice.place.unique())})"
    if repeats is None:
        if "date" in twice and (by_place.date.nunique() > 1).any():
            raise ValueError(
                f"{table.name}: {which}, with different dates in the column {roles['date']!r}; if "
                'these are running totals, choose a date with date= (--date), such as "last"; if '
                'they are new cases to be added up, give repeats="sum" (--repeats sum)'
            )
        steps = by_place.cases.diff().dropna()
        if (steps >= 0).all() or (steps <= 0).all():
            raise ValueError(
                f"{table.name}: {which}, which could be running totals or the same cases twice; "
                'give repeats="sum" (--repeats sum) to add them up, or "last" to keep the last row'
            )
        table.notes.append(
            f'{which}, which were added up; to confirm this, give repeats="sum" (--repeats sum), '
            'or "last" to keep only the last row'
        )
    if repeats != "last":
        rows.loc[twice.index, "cases"] = by_place.cases.transform("sum")
    return rows.drop(usable.index[places.duplicated(keep="last")])


def _places(rows: pd.DataFrame) -> pd.Series:
    """A number for each row, shared by rows of one name nearby, or unnamed rows at one position."""
    known: dict[object, list[tuple[float, float, int]]] = {}
    numbers = []
    for place, row in enumerate(rows.fillna({"lat": 0, "lon": 0}).itertuples()):
        lat, lon = row.lat, row.lon
        name = row.key or (round(lat, 4), round(lon, 4))
        namesakes = known.setdefault((name, getattr(row, "state", "")), [])
        near = (n for y, x, n in namesakes if max(abs(y - lat), abs(x - lon)) < SAME_PLACE)
        numbers.append(next(near, place))
        if numbers[-1] == place:
            namesakes.append((lat, lon, place))
    return pd.Series(numbers, rows.index, dtype=int)


def subtract(
    rows: pd.DataFrame, earlier: pd.DataFrame, falls: str | None
) -> tuple[pd.DataFrame, list[dict]]:
    """The rows with their new cases, and the falls, largest first."""
    now, then = (_counted(table) for table in (rows, earlier))
    rows = rows[(rows.reason == REPEAT) | rows.index.isin(now.index)].copy()
    pairs = _pairs(now, then)
    if not pairs and falls is None:
        raise ValueError(
            "the two files have no place in common, by name or by coordinates, so nothing can be "
            "subtracted; check that they cover the same region"
        )
    before = pd.Series({line: then.cases[old] for line, old in pairs.items()}, dtype=float)
    before = before.reindex(now.index, fill_value=0)
    new = (now.cases - before).clip(lower=0)
    gone = then.drop(list(pairs.values()))
    lost = pd.concat([now.assign(left=now.cases, cases=before - now.cases), gone.assign(left=0)])
    lost = lost[lost.cases > 0].sort_values("cases", ascending=False, kind="stable")
    appeared = (before == 0) & (new > 0)
    if falls is None:
        _refuse_if_moved(lost, new, now.place[appeared], new[appeared].sum())
    elif falls == "moved" and new.sum() and len(lost):
        takers = appeared if new[appeared].sum() >= lost.cases.sum() else new > 0
        new[takers] *= max(0, 1 - lost.cases.sum() / new[takers].sum())
        warn(
            f"the {lost.cases.sum():,.10g} cases that moved were taken off {takers.sum():,} "
            "places, in proportion to their rises, so only the sum of those is known well"
        )
    rows.loc[new.index, "cases"] = new.round(9) if falls == "moved" else new
    rows.loc[rows.cases.isna() & (rows.reason == ""), "reason"] = "no earlier count"
    return rows, lost[["place", "cases"]].to_dict("records")


def _counted(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that hold cases. Those of one name and no position cannot be told apart."""
    rows = rows[rows.reason != REPEAT].copy()
    nowhere = rows[rows.reason.isin(["no coordinates", "coordinates 0, 0"])]
    names = _places(nowhere.assign(lat=0.0, lon=0.0))
    rows.loc[nowhere.index, "cases"] = nowhere.cases.groupby(names).transform("sum")
    return rows.drop(nowhere.index[names.duplicated()])


def _pairs(now: pd.DataFrame, then: pd.DataFrame) -> dict[int, int]:
    """The earlier line of each later one. Coordinates get revised, so a unique name comes first."""
    both_have_states = "state" in now and "state" in then

    def keys(rows: pd.DataFrame, by_name: bool, decimals: int | None) -> pd.Series:
        key = rows.key if by_name else pd.Series("", rows.index)
        if by_name and both_have_states:
            key = key + "|" + rows.state
        if decimals is not None:
            spot = rows[["lat", "lon"]].fillna(0).round(decimals) + 0.0  # No minus on a zero.
            key = key + "|" + spot.lat.astype(str) + "|" + spot.lon.astype(str)
        known = rows.key != "" if by_name else (rows.key == "") | (rows.reason == "")
        return key[known].drop_duplicates(keep=False)

    pairs: dict[int, int] = {}
    for way in ((True, None), (True, 2), (True, 0), (False, 4), (False, 2)):
        later, old = keys(now.drop(list(pairs)), *way), keys(then.drop(list(pairs.values())), *way)
        lines = dict(zip(old, old.index, strict=True))
        pairs |= {line: lines[key] for line, key in later.items() if key in lines}
    return pairs


def _refuse_if_moved(
    lost: pd.DataFrame, new: pd.Series, appeared: pd.Series, gained: float
) -> None:
    """Cases may have moved if a place has emptied, or if one fell as another appeared."""

    def doubtful(rows: pd.DataFrame) -> float:
        emptied = rows.cases[rows.left == 0].sum()
        return min(new.sum(), emptied + min(rows.cases.sum() - emptied, gained))

    # Unassigned cases are routinely moved to places later, so only a large fall is refused.
    few = max(FEW_CASES, SMALL_SHARE * new.sum())
    if doubtful(lost[lost.reason == ""]) >= few or doubtful(lost) > new.sum() / 3:
        losers = some(f"{row.place} lost {row.cases:,.10g}" for row in lost.itertuples())
        gainers = f", while {some(appeared)} had no cases before" if len(appeared) else ""
        raise ValueError(
            f"places may have been split, merged or renamed between the two files: {losers}"
            f"{gainers}. The total changed by {new.sum() - lost.cases.sum():+,.10g}, but the rises "
            f'add up to {new.sum():,.10g}. If the lost cases moved, give falls="moved" (--falls '
            'moved) to take them off the rises; if they never existed, give "corrected".'
        )
