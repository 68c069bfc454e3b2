"""Monthly weather over Central America, and a generated stand-in."""

from pathlib import Path

import numpy as np
import pandas as pd

from wtools.datasets._sources import find_file

URL = (
    "https://raw.githubusercontent.com/gagolews/teaching-data/"
    "0a4424b1215b4f979952c3ba9450baaa79471cd2/hadley/nasaweather_atmos.csv.gz"
)
CHECKSUM = "bfdd0915c1934bbf874f8357be9830ceacd79f0df792ee48a9009b732cf8182e"


def weather_file() -> Path:
    return find_file("weather/nasaweather_atmos.csv.gz", URL, CHECKSUM)


def weather() -> pd.DataFrame:
    """72 months at each of 24 x 24 places round Central America, from 1995 to 2000.

    The columns are lat, long, year, month, surftemp and temp (in kelvin), pressure, ozone, and
    cloudlow, cloudmid and cloudhigh (in per cent of the sky). From NASA's Langley Research Center,
    for the ASA Data Expo 2006, by way of Wickham's ``nasaweather``.
    """
    return pd.read_csv(weather_file(), comment="#")


def synthetic_weather(seed: int = 0) -> pd.DataFrame:
    """A stand-in for `weather`, with **invented** surftemp and cloudhigh on the same grid."""
    axes = (
        np.linspace(-21.2, 36.2, 24),
        np.linspace(-113.8, -56.2, 24),
        range(1995, 2001),
        range(1, 13),
    )
    table = pd.MultiIndex.from_product(axes, names=["lat", "long", "year", "month"]).to_frame(False)
    lat, east = table["lat"], (table["long"] + 114) / 58
    summer = -np.cos(table["month"] * np.pi / 6) * lat / 36
    warmth, storms = np.random.default_rng(seed).normal(size=(2, len(table)))
    table["surftemp"] = 301 - lat**2 / 90 + (4 + 8 * east) * summer + warmth
    table["cloudhigh"] = (25 * east * np.exp(-(lat**2) / 600 + 2 * summer + storms / 3)).clip(0, 90)
    return table
