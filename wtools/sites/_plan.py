"""The result of placing sites."""

import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wtools._files import write_text
from wtools.sites._objectives import route
from wtools.sites._request import Request, km_between


@dataclass(frozen=True, eq=False, repr=False)
class SitePlan:
    r"""The result of `place_sites`: where the sites are, and who goes to which.

    With :math:`P_{ij}` the share of all the cases that go from place :math:`i` to site :math:`j`,
    and :math:`c_{ij}` the length of that journey, in kilometres along a great circle by default,

    .. math::

        \mathrm{mean} = \sum_{i,j} P_{ij} c_{ij}, \qquad
        \mathrm{rms}^2 = \sum_{i,j} P_{ij} c_{ij}^2, \qquad
        \mathrm{worst} = \max_{P_{ij} > 0} c_{ij}.

    Attributes
    ----------
    sites : DataFrame
        Each site's lat, lon and share of all the cases. Existing sites come first. Among
        candidates, also its row number there (candidate), its name, and its load (cases).
    shares : DataFrame
        The share of each place (rows) that is sent to each site (columns). Rows sum to 1; a
        place with no cases is given to its nearest site, if any has a route.
    journeys : DataFrame
        A row for each route that is used: place, lat, lon, site, share (of the place), cases, km
        and, if costs were given, cost.
    n_existing : int
        How many of the sites were held fixed.
    objective : {"rms", "mean", "worst"}
        Which of the three was minimised.
    bound : float or None
        Among candidates, a lower bound on the `value` of every choice.

    Examples
    --------
    >>> import wtools as wt
    >>> import pandas as pd
    >>> towns = pd.DataFrame({"place": ["A", "B"], "lat": 0, "lon": [0, 1], "cases": [75, 25]})
    >>> plan = wt.place_sites(towns, 2, existing=towns, capacity="equal")
    >>> plan.shares.round(2).to_numpy().tolist()
    [[0.67, 0.33], [0.0, 1.0]]
    >>> round(plan.mean_km, 1), round(plan.rms_km, 1), round(plan.worst_km, 1)
    (27.8, 55.6, 111.2)

    References
    ----------
    Hakimi (1964). Optimum locations of switching centers and the absolute centers and medians of a
    graph.
    """

    sites: pd.DataFrame
    shares: pd.DataFrame
    journeys: pd.DataFrame
    n_existing: int
    objective: str = "rms"
    bound: float | None = None

    @property
    def mean_km(self) -> float:
        """The mean journey of a case."""
        return self._summary("km")["mean"]

    @property
    def rms_km(self) -> float:
        """The root mean square journey: the W2 distance."""
        return self._summary("km")["rms"]

    @property
    def worst_km(self) -> float:
        """The longest journey that any case makes."""
        return self._summary("km")["worst"]

    @property
    def costs(self) -> dict[str, float]:
        """The "mean", "rms" and "worst" journey, in the units of `cost=`, or else in km."""
        return self._summary("cost" if "cost" in self.journeys else "km")

    @property
    def value(self) -> float:
        """The one of `costs` that was minimised."""
        return self.costs[self.objective]

    @property
    def gap(self) -> float | None:
        """The optimality gap, ``1 - bound / value``. A gap of 0 proves the choice optimal."""
        if self.bound is None:
            return None
        return 1 - self.bound / self.value if self.bound < self.value * (1 - 1e-9) else 0.0

    @property
    def assignments(self) -> pd.DataFrame:
        """Which place goes to which site, and what share of it; places with no cases too."""
        i, j = np.nonzero(self.shares.to_numpy())
        named = {"name": self.sites["name"].to_numpy()[j]} if "name" in self.sites else {}
        table = {"place": self.shares.index[i], "site": j, **named}
        return pd.DataFrame(table | {"share": self.shares.to_numpy()[i, j]})

    def to_geojson(self, path: str | PathLike) -> None:
        """Write each site as a point and each journey as a line, with its row as properties."""
        if self.journeys["km"].isna().any():
            raise ValueError("GeoJSON needs the columns lat and lon for the places and the sites")
        spots = _positions(self.sites)
        sites = [{"type": "Point", "coordinates": spot} for spot in spots]
        ends = zip(_positions(self.journeys), self.journeys["site"], strict=True)
        lines = [_line(start, spots[site]) for start, site in ends]
        features = [
            *_features("site", self.sites.reset_index(), sites),
            *_features("journey", self.journeys, lines),
        ]
        text = json.dumps({"type": "FeatureCollection", "features": features}, allow_nan=False)
        write_text(Path(path).expanduser(), text + "\n")

    def _summary(self, column: str) -> dict[str, float]:
        lengths, cases = self.journeys[column], self.journeys["cases"]
        mean, square = (float(np.average(lengths**power, weights=cases)) for power in (1, 2))
        return {"mean": mean, "rms": square**0.5, "worst": float(lengths.max())}

    def __repr__(self) -> str:
        kind, unit = ("costs", "") if "cost" in self.journeys else ("journeys", " km")
        mean, rms, worst = (f"{each:.1f}{unit}" for each in self.costs.values())
        gap = "" if self.gap is None else f"; gap {self.gap:.2%}"
        return (
            f"SitePlan({len(self.sites)} sites; {kind}: mean {mean}, root mean square {rms}, "
            f"worst {worst}{gap})"
        )


def described(
    request: Request,
    sites: pd.DataFrame,
    plan: np.ndarray,
    costs: np.ndarray | None = None,
    bound: float | None = None,
) -> SitePlan:
    """The result, given the served places' `plan`. One with no cases goes to its nearest site."""
    places = request.places
    counts, km = places["cases"].to_numpy(), km_between(places, sites)
    nearness = km
    if costs is not None:
        is_cheapest = np.isfinite(costs) & (costs == costs.min(axis=1, keepdims=True))
        nearness = np.where(is_cheapest, np.nan_to_num(km), np.inf)
    shares = route(nearness, np.ones(len(places)), None).plan
    shares[counts > 0] = plan / plan.sum(axis=1, keepdims=True)
    shares[shares < 1e-9] = 0  # Or rounding error could be reported as the worst journey.
    names, numbers = pd.Index(places["name"], name="place"), pd.RangeIndex(len(sites), name="site")
    i, j = np.nonzero(shares * counts[:, None])
    lat, lon = places[["lat", "lon"]].to_numpy()[i].T
    journeys = pd.DataFrame({"place": names[i], "lat": lat, "lon": lon, "site": j})
    journeys = journeys.assign(share=shares[i, j], cases=shares[i, j] * counts[i], km=km[i, j])
    if costs is not None:
        journeys["cost"] = costs[i, j]
    sites = sites.set_axis(numbers)
    sites.insert(2, "share", plan.sum(axis=0))
    by_place, n_existing = pd.DataFrame(shares, names, numbers), len(request.existing)
    return SitePlan(sites, by_place, journeys, n_existing, request.objective.name, bound)


def _positions(table: pd.DataFrame) -> list[list[float]]:
    """Longitude first, and within 180 degrees of Greenwich, as GeoJSON requires."""
    lon = table["lon"] - 360 * (table["lon"] / 360).round()
    return np.column_stack([lon, table["lat"]]).tolist()


def _line(start: list[float], end: list[float]) -> dict[str, Any]:
    """Cut at the antimeridian, or a map would draw it the long way round."""
    if abs(end[0] - start[0]) <= 180:
        return {"type": "LineString", "coordinates": [start, end]}
    edge = 180.0 if start[0] > 0 else -180.0
    along = (edge - start[0]) / (end[0] + 2 * edge - start[0] or 1)
    lat = start[1] + along * (end[1] - start[1])
    return {"type": "MultiLineString", "coordinates": [[start, [edge, lat]], [[-edge, lat], end]]}


def _features(kind: str, table: pd.DataFrame, shapes: list[dict]) -> list[dict]:
    text = table.drop(columns=["lat", "lon"]).to_json(
        orient="records", double_precision=15, default_handler=str
    )
    return [
        {"type": "Feature", "geometry": shape, "properties": {"kind": kind} | row}
        for row, shape in zip(json.loads(text), shapes, strict=True)
    ]
