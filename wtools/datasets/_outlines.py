"""US county outlines, and an invented daily report laid over them."""

from datetime import datetime
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from wtools._cells import heading_key
from wtools._files import atomic_path, cache_folder
from wtools._geography import state_name


def county_outlines(state: str) -> list[np.ndarray]:
    """The US Census outline of each county of a state, from the ``bokeh_sampledata`` package.

    `state` is a name or a postal code, or ``"US"`` for all. Each outline has rows of latitude and
    longitude, and a row of NaN separates a county's islands.
    """
    wanted = heading_key(state_name(state))
    everywhere = {home for _, home, _ in _counties()}
    homes = {home for home in everywhere if wanted in ("us", heading_key(home))}
    outlines = [outline.copy() for _, home, outline in _counties() if home in homes]
    if not outlines:
        raise ValueError(f'unknown state {state!r}; give a US state, such as "New York" or "NY"')
    return outlines


def synthetic_report(date: str = "04-01-2020") -> Path:
    """Write a stand-in for `jhu_report` to the cache: real counties with **invented** counts.

    Small counties, which are mostly cities, get the most cases, and counts grow with the date.
    As in the real reports, New York City is one row.
    """
    days = (datetime.strptime(date, "%m-%d-%Y") - datetime(2020, 3, 1)).days
    rng = np.random.default_rng(0)
    rows = []
    for county, state, outline in _counties():
        if state == "New York" and county in ("Bronx", "Kings", "Queens", "Richmond"):
            continue
        outline = outline[~np.isnan(outline[:, 0])]
        lat, lon = outline[:, 0], np.unwrap(outline[:, 1], period=360)
        rate = rng.lognormal(0, 0.8) / max(np.ptp(lat) * np.ptp(lon), 0.02) / 30
        if (county, state) == ("New York", "New York"):
            county, rate = "New York City", 10.0
        count = int(rate * max(days, 0) ** rng.uniform(1.8, 2.2))
        rows.append((county, state, "US", lat.mean(), (lon.mean() + 180) % 360 - 180, count))
    columns = ["Admin2", "Province_State", "Country_Region", "Lat", "Long_", "Confirmed"]
    report = pd.DataFrame(rows, columns=columns).drop_duplicates(columns[:2])
    path = cache_folder() / "synthetic" / f"synthetic-{date}.csv"
    with atomic_path(path) as partial:
        report.to_csv(partial, index=False, float_format="%.4f")
    return path


@cache
def _counties() -> list[tuple[str, str, np.ndarray]]:
    """Each county's name, state and outline."""
    from bokeh_sampledata import us_counties

    return [
        (
            county["name"],
            county["detailed_name"].rpartition(", ")[2],
            np.column_stack([county["lats"], county["lons"]]),
        )
        for county in us_counties.data.values()
    ]
