"""A planner's files: the candidates for sites, and the cost of each journey."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from wtools._csv import unguarded
from wtools._messages import some
from wtools.readers._case_rows import HEADINGS, degrees
from wtools.readers._cells import NumberReader
from wtools.readers._tables import Table, find_column, is_total, open_table

_NAMES = ("name", "site name", "candidate", "site", "clinic", "facility", "place", "location", "id")
_COLUMNS = "columns= (--cost-columns)"
_ROUTES_HINT = f". If each row is one route, name its place, candidate and cost with {_COLUMNS}"
_NO_ROUTE = {"inf", "infinity", "∞"}


def read_candidates(
    path: str | Path,
    *,
    max_load: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read the places where a site could stand, for `place_sites`.

    Parameters
    ----------
    path : str or Path
        A table of latitude, longitude and name. With no usual heading, the first spare column
        holds the names.
    max_load : str, optional
        The heading of the most cases that each can take. An empty cell is no limit.
    decimal, encoding, sheet
        As in `read_cases`.

    Returns
    -------
    DataFrame with the columns name, lat, lon and, if it was asked for, max_load

    References
    ----------
    The manual's page :doc:`/docs/own-data`.

    Examples
    --------
    >>> import wtools as wt
    >>> import pandas as pd
    >>> clinics = {"Name": ["North", "South"], "Latitude": [43.1, 42.6], "Longitude": [-76, -75.5]}
    >>> pd.DataFrame(clinics).to_csv("clinics.csv", index=False)
    >>> wt.read_candidates("clinics.csv")
        name   lat   lon
    0  North  43.1 -76.0
    1  South  42.6 -75.5
    """
    wanted = {role: HEADINGS[role] for role in ("lat", "lon")}
    wanted |= {"max_load": (max_load,)} if max_load else {}
    file = open_table(path, [*_NAMES, *sum(wanted.values(), ())], encoding=encoding, sheet=sheet)
    table = file.whole()
    found = {role: _column(file, table, names) for role, names in wanted.items()}
    spare = table.drop(columns=[cells.name for cells in found.values()])
    named = find_column(spare, _NAMES)
    if named is None:
        named = spare.iloc[:, 0] if len(spare.columns) else pd.Series("", table.index)
    named = named[~named.map(is_total)]
    found = {role: cells[named.index] for role, cells in found.items()}
    labels = [unguarded(name) or f"line {line}" for line, name in named.items()]
    rows = pd.DataFrame({"name": labels}, named.index)
    try:
        rows["lat"] = degrees(found["lat"], "latitude", "NS", 90)
        rows["lon"] = degrees(found["lon"], "longitude", "EW", 360)
    except ValueError as error:
        raise ValueError(f"{file.name}, {error}") from None
    if max_load:
        # The coordinates show the file's decimal mark.
        loads = _numbers(file, pd.DataFrame(found), ["max_load"], decimal)
        rows["max_load"] = np.nan_to_num(loads[:, 0], nan=np.inf)
    for line in rows.index[rows[["lat", "lon"]].isna().any(axis=1)]:
        raise ValueError(f"{file.name}, line {line} has no coordinates; add them, or remove it")
    return rows.reset_index(drop=True)


def read_costs(
    path: str | Path,
    *,
    columns: Sequence[str] | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read the cost of each journey, such as minutes by road, for `place_sites`.

    Parameters
    ----------
    path : str or Path
        A matrix, with the places' names in its first column and the candidates' names as its
        headings; or three columns of place, candidate and cost. An empty cell or a missing pair
        means that there is no route.
    columns : three headings, optional
        Those of the place, the candidate and the cost, in a list of routes that has other columns
        or another order.
    decimal, encoding, sheet
        As in `read_cases`.

    Returns
    -------
    DataFrame with a row for each place and a column for each candidate

    References
    ----------
    The manual's page :doc:`/docs/own-data`.

    Examples
    --------
    >>> import wtools as wt
    >>> import pandas as pd
    >>> routes = [("Hill", "North", 12), ("Hill", "South", 40), ("Port", "South", 9)]
    >>> table = pd.DataFrame(routes, columns=["place", "candidate", "minutes"])
    >>> table.to_csv("routes.csv", index=False)
    >>> wt.read_costs("routes.csv").loc["Hill"].to_dict()
    {'North': 12.0, 'South': 40.0}
    """
    if columns is not None and (isinstance(columns, str) or len(set(columns)) != 3):
        raise ValueError(f"{_COLUMNS} must be three different headings, got {columns!r}")
    file = open_table(path, columns or [], encoding=encoding, sheet=sheet, may_lack_corner=True)
    table = file.whole()
    if columns:
        table = pd.concat([_column(file, table, [heading]) for heading in columns], axis=1)
    if table.shape[1] < 2:
        raise ValueError(f"{file.name} needs a column of places, and one for each candidate")
    table = table[~table.iloc[:, 0].map(is_total)]
    names = table.iloc[:, :2].map(unguarded).set_axis(["place", "candidate"], axis=1)
    is_long = bool(columns) or (table.shape[1] == 3 and names["place"].duplicated().any())
    names, headings = names.iloc[:, : 1 + is_long], list(table)[1 + is_long :]
    for kind in names:
        for line in names.index[names[kind] == ""]:
            raise ValueError(f"{file.name}, line {line} names no {kind}; name it, or remove it")
    hint = "" if columns else _ROUTES_HINT
    for line in names.index[names.duplicated()]:
        raise ValueError(
            f"{file.name}, line {line}: {' to '.join(names.loc[line])} comes again; keep one of "
            f"its rows{hint}"
        )
    if twice := [heading for heading in set(headings) if headings.count(heading) > 1]:
        raise ValueError(f"{file.name} has several columns headed {some(twice)}; keep one of each")
    cells = table[headings].map(lambda cell: "" if cell.casefold() in _NO_ROUTE else cell)
    try:
        costs = _numbers(file, cells, headings, decimal)
    except ValueError as error:
        raise ValueError(f"{error}{hint}") from None
    if is_long:
        return names.assign(cost=costs[:, 0]).pivot(index="place", columns="candidate")["cost"]
    return pd.DataFrame(costs, pd.Index(names["place"]), list(map(unguarded, headings)))


def _column(file: Table, table: pd.DataFrame, names: Sequence[str]) -> pd.Series:
    if (cells := find_column(table, names)) is None:
        raise ValueError(
            f"{file.name}: no column is headed {' or '.join(names)}, only {list(table)}"
        )
    return cells


def _numbers(
    file: Table, cells: pd.DataFrame, wanted: list[str], decimal: str | None
) -> np.ndarray:
    columns = {heading: cells[heading].tolist() for heading in cells}
    reader = NumberReader(
        lambda: [columns], "", decimal, point_is_usual=file.delimiter in (",", None)
    )

    def place(row: int) -> str:
        return f"{file.name}, line {cells.index[row]}"

    return np.column_stack([reader.read(heading, columns[heading], place) for heading in wanted])
