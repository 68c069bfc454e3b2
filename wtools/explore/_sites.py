"""Placing testing sites."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.artist import Artist
from numpy.typing import ArrayLike

from wtools._geography import state_name
from wtools.datasets import synthetic_report
from wtools.explore._controls import choice, slider
from wtools.explore._explorer import Explorer, Numbers, new_figure
from wtools.plots._maps import site_map
from wtools.readers import read_cases
from wtools.sites import place_sites

_RULES = {"free: go to the nearest": "free", "equal shares": "equal", "one site takes half": "half"}


def sites(
    cases: pd.DataFrame | Mapping[str, pd.DataFrame] | None = None,
    *,
    state: str = "New York",
    title: str = "",
) -> Explorer:
    """Choose a state, a date, a number of sites and a capacity rule, and see the best placement.

    Parameters
    ----------
    cases : DataFrame, or a mapping of date to DataFrame
        From `read_cases`. Tables with a state column, as ``state="US"`` gives, get a menu of
        states. The default is synthetic.
    state : str
        The first choice in that menu, if it is there.
    title : str
        The data's name.
    """
    if cases is None:
        dates = {"1 April 2020": "04-01-2020", "1 June 2020": "06-01-2020"}
        cases = {label: read_cases(synthetic_report(date), "US") for label, date in dates.items()}
        title = "Synthetic counts"
    tables = {"": cases} if isinstance(cases, pd.DataFrame) else dict(cases)
    if not tables:
        raise ValueError("cases is empty; give at least one table from read_cases")
    states = sorted({name for table in tables.values() for name in table.get("state", ())})
    first_date = next(iter(tables))
    with new_figure(6.4, 4.6) as figure:
        ax = figure.subplots()
        ax.set_title(title, parse_math=False)
    drawn: list[Artist] = []

    def update(n_sites: int, rule: str, state: str = "", date: str = first_date) -> Numbers:
        table = tables[date][tables[date].state == state] if state else tables[date]
        table = table[table.cases > 0]
        left_out = _left_out(tables[date], state, table.cases.sum())
        while drawn:
            drawn.pop().remove()
        if table.empty:
            return {"cases": 0, "sites": "none are needed", **left_out}
        if state:
            table.attrs = {"state": state}
        capacity: str | ArrayLike = rule
        if rule == "half":
            capacity = [1] + [1 / max(n_sites - 1, 1)] * (n_sites - 1)
        elif rule == "free":
            n_sites = min(n_sites, len(table.drop_duplicates(["lat", "lon"])))
        plan = place_sites(table, n_sites, capacity=capacity, n_init=6, random_state=0)
        drawn.extend(site_map(ax, table, plan, legend=ax.get_legend() is None, labels=False))
        return {
            "cases": int(table.cases.sum()),
            "sites": n_sites,
            "mean journey (km)": round(plan.mean_km, 1),
            "root mean square (km)": round(plan.rms_km, 1),
            "worst journey (km)": round(plan.worst_km, 1),
            "busiest site's share": plan.sites.share.max(),
            **left_out,
        }

    controls = {}
    if states:
        first = states.index(state_name(state)) if state_name(state) in states else 0
        controls["state"] = choice("state", states, index=first)
    if len(tables) > 1:
        controls["date"] = choice("date", list(tables))
    controls["n_sites"] = slider("number of sites", 7, 1, 50, 1)
    controls["rule"] = choice("capacity", _RULES)
    alt = "A map with a disc for each place's cases, the sites, and a line for each journey."
    return Explorer(figure, controls, update, drawn.copy, alt=alt, slow=True)


def _left_out(table: pd.DataFrame, state: str, placed: float) -> dict[str, str]:
    """A note on the cases that `read_cases` could not place, if there are any."""
    # Only a table of all states ends each place's name with its state.
    ending = f", {state}" if state and table.attrs.get("state") == "US" else ""
    lost = sum(
        row["cases"]
        for row in table.attrs.get("unplaced", ())
        if "coordinates" in row["reason"] and row["cases"] > 0 and row["place"].endswith(ending)
    )
    note = f"{lost:,.10g} of {lost + placed:,.10g} cases"
    return {"left out, with no usable coordinates": note} if lost else {}
