"""Counts of cases by place, from a Johns Hopkins daily report or a plain table."""

import warnings
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from wtools._cells import Missing
from wtools._geography import warn_of_strays
from wtools._messages import check_choice, some, warn_unused
from wtools.readers._case_changes import on_date, once_each, subtract
from wtools.readers._case_rows import HEADINGS, case_rows
from wtools.readers._roles import hoped_for
from wtools.readers._table import Replace, Table, TableOptions


def read_cases(
    path: str | Path,
    state: str | None = None,
    *,
    since: str | Path | None = None,
    columns: dict[str, str] | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    date: str | None = None,
    repeats: Literal["sum", "last"] | None = None,
    falls: Literal["moved", "corrected"] | None = None,
    missing: Missing = None,
    replace: Replace = None,
) -> pd.DataFrame:
    """Read the number of cases at each place, for `place_sites`.

    Parameters
    ----------
    path : str or Path
        A JHU daily report, or any table (CSV, TSV, xlsx) of place,
        latitude, longitude and count. A row of totals is skipped.
    state : str, optional
        A name or a postal code. A JHU report of counties needs one; ``"US"`` takes all its
        states, and adds a state column. Outside the US, give a province or a country.
    since : str or Path, optional
        An earlier file, which is subtracted to leave the new cases. A count that fell gives 0.
    columns : dict, optional
        Your headings for any of "place", "lat", "lon", "cases", "state" and "date", if they are
        not recognised: ``{"cases": "Deaths"}``.
    date : str, optional
        For running totals with a row for each place and date: the date to read, or ``"last"``.
        A `since` file with dates is then read at its last one.
    repeats : {"sum", "last"}, optional
        For places with several rows: add them up, or take each one's last row.
    falls : {"moved", "corrected"}, optional
        For places that were split, merged or renamed between the two files: whether the cases
        that one lost moved to others, and so are not new, or never existed.
    decimal, encoding, sheet, missing, replace
        As in `read_graded_table`, for both files. The coordinates show the decimal mark.

    Returns
    -------
    DataFrame with the columns place, lat, lon and cases
        ``attrs["unplaced"]`` lists the rows left out, as dicts of place, cases and reason, and
        ``attrs["falls"]`` the counts that fell, as dicts of place and cases. A ``UserWarning``
        sums up each of the two. ``attrs["state"]`` is the state's name, or None, and
        ``attrs["columns"]`` has the heading that was read for each role.

    References
    ----------
    The manual's page :doc:`/docs/own-data`.

    Examples
    --------
    >>> import wtools as wt
    >>> import pandas as pd
    >>> towns = {"place": ["Hill", "Port"], "lat": [43.1, 42.6], "lon": [-76.2, -75.5]}
    >>> pd.DataFrame(towns | {"cases": [10, 4]}).to_csv("monday.csv", index=False)
    >>> pd.DataFrame(towns | {"cases": [25, 7]}).to_csv("friday.csv", index=False)
    >>> wt.read_cases("friday.csv", since="monday.csv")
      place   lat   lon  cases
    0  Hill  43.1 -76.2     15
    1  Port  42.6 -75.5      3
    """
    check_choice("repeats", repeats or "sum", "sum", "last")
    check_choice("falls", falls or "moved", "moved", "corrected")
    if unknown := set(columns or {}) - set(HEADINGS):
        raise ValueError(f"columns may name {list(HEADINGS)}, not {sorted(unknown)}")
    warn_unused("With no earlier file, the reader", falls=falls is not None and since is None)
    hoped = hoped_for(columns or {}, HEADINGS)
    guesses: list[str] = []

    def read(file: str | Path, day: str | None) -> pd.DataFrame:
        table = Table(file, hoped, TableOptions(encoding, sheet, decimal, missing, replace))
        rows = case_rows(table, state, columns or {})
        try:
            if day is not None and (file is path or "date" in rows):
                rows = on_date(rows, str(day))
            rows = once_each(rows, table.cells, repeats, table.notes)
        except ValueError as error:
            raise ValueError(f"{table.name}: {error}") from None
        guesses.extend(f"{table.name}: {note}" for note in table.notes)
        return rows

    rows = read(path, date)
    fallen: list[dict] = []
    attrs = {"state": rows.attrs["state"], "columns": rows.attrs["columns"]}
    if since is not None:
        rows, fallen = subtract(rows, read(since, date and "last"), falls, guesses)
    for guess in guesses:
        warnings.warn(guess, stacklevel=2)
    placed = rows.reason == ""
    if not placed.any():
        raise ValueError(f"{Path(path).name}: no row has both coordinates and a count")
    unplaced = rows.loc[~placed & (rows.cases != 0), ["place", "cases", "reason"]]
    if len(unplaced):
        examples = [
            f"{row.place} ({row.reason})"
            if np.isnan(row.cases)
            else f"{row.place} ({row.cases:,.10g}, {row.reason})"
            for row in unplaced.sort_values("cases", ascending=False).itertuples()
        ]
        lost = unplaced.cases.sum()
        _warn(f"could not place {lost:,.10g} cases" if lost else "left rows out", examples)
    if fallen:
        total = sum(fall["cases"] for fall in fallen)
        examples = [f"{fall['place']} (by {fall['cases']:,.10g})" for fall in fallen]
        effect = "were taken off the rises" if falls == "moved" else "are not taken off the rises"
        _warn(f"counts fell by {total:,.10g} in all, give no new cases, and {effect}", examples)
    kept = ["place", "lat", "lon", "cases", *["state"] * (attrs["state"] == "US")]
    cases = rows.loc[placed, kept].reset_index(drop=True)
    warn_of_strays(list(cases.place), *[cases[["lat", "lon"]].to_numpy()] * 2)
    if not (cases.cases % 1).any():
        cases = cases.astype({"cases": "int64"})
    cases.attrs = attrs | {"unplaced": unplaced.to_dict("records"), "falls": fallen}
    return cases


def _warn(summary: str, examples: list[str]) -> None:
    warnings.warn(f"{summary}: {some(examples, 5, '; ')}", stacklevel=3)
