"""The United Nations' ages of every country's people, and a stand-in."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd

from wtools._messages import check_choice, warn
from wtools.datasets._downloads import DataNotFound, find_files
from wtools.transport import Histogram

URL = (
    "https://raw.githubusercontent.com/PPgp/wpp2019/d0c446dbf61f5fa23d3e7fb89253ff7616ef71ca/data/"
)
FILES = [
    f"{name}.txt" for name in ("UNlocations", "e0F", "e0M", "mxF", "mxM", "popF", "popM", "tfr")
]
CHECKSUM = "72f3d8627e0695f12ac84a116a7378d8"
SEXES = {"both": "FM", "female": "F", "male": "M"}
YEARS = np.arange(1950, 2021, 5)
PERIODS = [f"{end - 5}-{end}" for end in YEARS.clip(1955)]
# The edges of the published bands. The last, 100+, takes its neighbour's width.
AGES = np.arange(0, 106, 5)
AGES_AT_DEATH = np.insert(AGES, 1, 1)

population_folder = partial(find_files, "population", FILES, URL, CHECKSUM)


def population(sex: str = "both", *, stand_in: bool = True) -> pd.DataFrame:
    """The ages of 201 countries' people in every fifth year from 1950 to 2020.

    From World Population Prospects (United Nations, 2019; CC BY 3.0 IGO), by way of the ``wpp2019``
    package. Regions, which are sums of countries, are left out.

    Parameters
    ----------
    sex : {"both", "female", "male"}
    stand_in : bool
        If the tables cannot be had, warn and give **invented** countries, "Synthetic 1" and so on.
        With False, raise `DataNotFound`.

    Returns
    -------
    DataFrame indexed by country and year
        - ages: a `Measure`, in years, spread within five-year bands.
        - ages_at_death: a `Measure`, for a cohort with the period's death rates, taken as constant
          within each band. Deaths past 100 lie between 100 and 105.
        - fertility, in children a woman, and life_expectancy, in years.
        - source: a credit for figures, which says "synthetic" for the stand-in.

        Rates are those of the five years up to the year, and for 1950 of the five after. For both
        sexes, the ages at death and the life expectancy are plain means of women's and men's.
    """
    check_choice("sex", sex, *SEXES)
    try:
        folder = population_folder()
    except DataNotFound as error:
        if not stand_in:
            raise
        warn(f"{error}. These are synthetic countries, which say nothing of the real ones.")
        return _synthetic()
    tables = {
        file[:-4]: pd.read_csv(folder / file, sep="\t", index_col="country_code") for file in FILES
    }
    countries = tables["UNlocations"].query("location_type == 4").index
    names = tables["popF"].query("age == '0-4'")["name"].filter(countries).sort_values()

    def read(name: str, columns: list[str]) -> np.ndarray:
        """A row for each country and year, and a column for each age."""
        values = tables[name].loc[names.index, columns].to_numpy()
        by_country = values.reshape(len(names), -1, len(YEARS))
        return by_country.transpose(0, 2, 1).reshape(len(names) * len(YEARS), -1)

    people = np.sum([read(f"pop{each}", list(map(str, YEARS))) for each in SEXES[sex]], axis=0)
    deaths = np.mean([_deaths(read(f"mx{each}", PERIODS)) for each in SEXES[sex]], axis=0)
    lives = np.mean([read(f"e0{each}", PERIODS) for each in SEXES[sex]], axis=0)
    rates = {"fertility": read("tfr", PERIODS)[:, 0], "life_expectancy": lives[:, 0]}
    return _table(names, people, deaths).assign(**rates, source="United Nations, 2019")


def _deaths(rates: np.ndarray) -> np.ndarray:
    """The share of a cohort that dies in each band."""
    alive = np.exp(-(rates * np.diff(AGES_AT_DEATH)).cumsum(axis=1))
    return -np.diff(alive[:, :-1], prepend=1, append=0)


def _table(names: Iterable[str], people: np.ndarray, deaths: np.ndarray) -> pd.DataFrame:
    def measures(counts: np.ndarray, edges: np.ndarray) -> list[Histogram]:
        return list(map(partial(Histogram, np.c_[edges[:-1], edges[1:]].astype(float)), counts))

    columns = {"ages": measures(people, AGES), "ages_at_death": measures(deaths, AGES_AT_DEATH)}
    index = pd.MultiIndex.from_product([names, YEARS], names=["country", "year"])
    return pd.DataFrame(columns, index)


def _synthetic(n_countries: int = 200) -> pd.DataFrame:
    """Stable populations, whose birth and death rates fall at a time of each country's own."""
    rng, ages = np.random.default_rng(0), (AGES_AT_DEATH[:-1] + AGES_AT_DEATH[1:]) / 2
    turns = rng.normal(1985, 25, (n_countries, 1)) + rng.normal(0, 8, (2, n_countries, 1))
    births, ills = (1 / (1 + np.exp((YEARS - turns) / 12))).reshape(2, -1, 1)
    young, old = 0.25 * np.exp(-ages) + 0.005, np.exp(ages / 10 - 11)
    deaths = _deaths((0.02 + ills) * young + (1 + 2 * ills) * old)
    alive = deaths[:, ::-1].cumsum(axis=1)[:, -2::-1]
    born = np.exp((0.003 - 0.035 * births) * ages[1:]) * rng.lognormal(0, 0.04, alive.shape)
    table = _table([f"Synthetic {n + 1}" for n in range(n_countries)], born * alive, deaths)
    rates = {"fertility": 1.5 + 5 * births[:, 0], "life_expectancy": deaths @ ages}
    return table.assign(**rates, source="synthetic")
