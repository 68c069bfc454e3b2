"""A planner's files: the candidates for sites, and the cost of each journey."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from wtools._cells import Missing, heading_key
from wtools._files import unguarded
from wtools._messages import short, some
from wtools.readers._layout import MAY_BE_TOTAL
from wtools.readers._read_cases import HEADINGS
from wtools.readers._roles import Roles, hoped_for
from wtools.readers._table import Replace, Table, TableOptions
from wtools.readers._totals import Totals

_USUAL = {"lat": HEADINGS["lat"], "lon": HEADINGS["lon"]}
_NAMES = ("name", "site name", "candidate", "site", "clinic", "facility", "place", "location", "id")
_COLUMNS = "columns= (--cost-columns)"
_ROUTES_HINT = f". If each row is one route, name its place, candidate and cost with {_COLUMNS}"
# The headings of a list of routes say what its columns hold. Those of a matrix are names.
_OF_ROUTES = re.compile(
    r"(to|dest|destination|target|candidate|site|clinic|facility)(id|name|no)?"
    r"|(total|travel|drive|driving)?(cost|time|duration|distance|minutes|mins?|seconds|km|miles)+"
)


def read_candidates(
    path: str | Path,
    *,
    max_load: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    missing: Missing = None,
    replace: Replace = None,
) -> pd.DataFrame:
    """Read where sites could stand, as the columns name, lat, lon and any max_load.

    Parameters
    ----------
    path : str or Path
        A table of latitude, longitude and name. With no heading such as name, site, clinic or id,
        the first spare column holds the names.
    max_load : str, optional
        The heading of the most cases that each can take. An empty cell is no limit.
    decimal, encoding, sheet, missing, replace
        As in `read_graded_table`.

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
    named = {"max_load": max_load}
    options = TableOptions(encoding, sheet, decimal, missing, replace)
    table = Table(path, [*_NAMES, *hoped_for(named, _USUAL)], options).load()
    roles = Roles(table, named, "a heading such as {0}")
    for role, tiers in _USUAL.items():
        roles.guess(role, tiers, is_needed=True)
    named_by = table.find(*_NAMES) or next(iter(roles.free), None)
    spare = [h for h in [*roles.of("max_load"), *roles.free] if h != named_by]
    cells = Totals(table, [named_by or ""], list(dict.fromkeys(spare))).others()
    rows = pd.DataFrame({"name": table.row_names(cells, named_by and table.names(cells, named_by))})
    rows["lat"] = table.degrees(cells, roles["lat"], "latitude")
    rows["lon"] = table.degrees(cells, roles["lon"], "longitude")
    if max_load:
        loads = table.numbers(cells, roles.of("max_load"), finite=False)[:, 0]
        table.refuse_codes(roles["max_load"], loads)
        rows["max_load"] = np.where(np.isnan(loads), np.inf, loads)
    is_nowhere = rows[["lat", "lon"]].isna().any(axis=1)
    for line, name in zip(cells.index[is_nowhere], rows["name"][is_nowhere], strict=True):
        if not MAY_BE_TOTAL.search(name):
            raise ValueError(f"{table.where(line)} has no coordinates; add them, or remove it")
    table.warn()
    return rows[~is_nowhere].reset_index(drop=True).infer_objects()


def read_costs(
    path: str | Path,
    *,
    columns: Sequence[str] | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    missing: Missing = None,
    replace: Replace = None,
) -> pd.DataFrame:
    """Read each journey's cost, such as minutes, as a DataFrame of places by candidates.

    Parameters
    ----------
    path : str or Path
        A matrix, with the places' names in its first column and the candidates' names as its
        headings; or three columns of place, candidate and cost. An empty cell, ``inf`` or a
        missing pair means that there is no route.
    columns : three headings, optional
        Those of the place, the candidate and the cost, in a list of routes that has other columns
        or another order.
    decimal, encoding, sheet, missing, replace
        As in `read_graded_table`.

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
    options = TableOptions(encoding, sheet, decimal, missing, replace)
    table = Table(path, columns or [], options).load()
    keys, costed = _keys_and_costs(table, columns)
    is_list, hint = len(keys) == 2, "" if columns else _ROUTES_HINT
    cells = Totals(table, keys[:1], costed).others()
    names = pd.DataFrame(index=cells.index)
    for kind, key in zip(("place", "candidate"), keys, strict=False):
        names[kind] = table.names(cells, key)
        table.refuse(cells[key][names[kind] == ""], f"names no {kind}; name it, or remove it")
    if len(again := names[names.duplicated()]):
        raise ValueError(
            f"{table.where(again.index[0])}: {' to '.join(map(short, again.iloc[0]))} comes again; "
            f"keep one of its rows{hint}"
        )
    costs = table.numbers(cells, costed, hint, finite=False)
    costs[costs == np.inf] = np.nan
    heading = costed[0] if is_list else "the costs"
    try:
        table.refuse_codes(heading, costs.ravel())
    except ValueError as error:
        row = np.argwhere(costs == (np.nanmin if (costs < 0).any() else np.nanmax)(costs))[0, 0]
        raise ValueError(f"{error}. See the costs of {short(names['place'].iloc[row])}") from None
    table.warn()
    if is_list:
        matrix = names.assign(cost=costs[:, 0]).pivot(index="place", columns="candidate")["cost"]
    else:
        matrix = pd.DataFrame(costs, pd.Index(names["place"]), list(map(unguarded, costed)))
    if options.codes(heading) == []:
        matrix.attrs["missing"] = []  # So that `place_sites` takes them as real too.
    return matrix


def _keys_and_costs(table: Table, columns: Sequence[str] | None) -> tuple[list[str], list[str]]:
    """The headings of names and those of costs: two and one in a list, one and all in a matrix."""
    headings = table.named("route", columns or table.headings)
    if len(headings) < 2:
        raise ValueError(f"{table.name} needs a column of places, and one for each candidate")
    is_list = bool(columns) or any(_OF_ROUTES.fullmatch(heading_key(h)) for h in headings[1:])
    words = [heading for heading in headings if table.kind(table.cells, heading) == "text"]
    if not is_list and words and len(headings) > len(words) + 1:  # A matrix, perhaps with remarks.
        place = next((h for h in words if heading_key(h) in HEADINGS["place"]), headings[0])
        headings = [place, *(h for h in headings if h != place and h not in words)]
        if remarks := [heading for heading in words if heading != place]:
            table.notes.append(f"Columns of words are no candidates: {some(remarks)}.")
    if len(headings) == 3:
        is_list |= table.cells[headings[0]].duplicated().any() or headings[1] in words
    elif is_list:
        raise ValueError(f"{table.listing}, which are not the names of candidates{_ROUTES_HINT}")
    n_keys = 2 if is_list else 1
    return headings[:n_keys], headings[n_keys:]
