"""Placing sites, against haversine distances, SciPy's solvers and scikit-learn's k-means."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog, minimize
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import haversine_distances

import wtools as wt

KM_PER_DEGREE = 6371.0088 * np.pi / 180


def table(*rows):
    return pd.DataFrame(rows, columns=["lat", "lon", "cases"])


def scattered(lat=0.0, lon=0.0, spread=1.0, n=40):
    rng = np.random.default_rng(0)
    lats, lons = rng.normal([lat, lon], spread, (n, 2)).T
    return table(*zip(lats, (lons + 180) % 360 - 180, rng.integers(1, 100, n), strict=True))


def km(cases, sites):
    points = (
        np.radians(cases[["lat", "lon"]]),
        np.radians(np.atleast_2d(sites)[:, :2].astype(float)),
    )
    return 6371.0088 * haversine_distances(*points)


def test_two_towns_by_hand():
    towns = table((0, 0, 75), (0, 1, 25), (50, 50, 0))
    equal = wt.place_sites(towns, 2, capacity="equal", random_state=0)
    np.testing.assert_allclose(sorted(equal.sites.lon), [0, 0.5], atol=1e-9)
    np.testing.assert_allclose(sorted(equal.shares.iloc[0]), [1 / 3, 2 / 3])
    assert equal.mean_km == pytest.approx(KM_PER_DEGREE / 4)
    assert equal.worst_km == pytest.approx(KM_PER_DEGREE / 2)  # Nobody travels from the third.
    assert wt.place_sites(towns, 2, random_state=0).worst_km < 1e-6
    given = wt.place_sites(towns, 2, capacity=[100, 300], random_state=0)
    np.testing.assert_allclose(given.sites.iloc[:, :3], [[0, 1, 0.25], [0, 0, 0.75]], atol=1e-9)


@pytest.mark.parametrize("capacity", ["equal", [1, 2, 3, 4]])
def test_the_plan_is_optimal_and_the_figures_describe_it(capacity):
    cases = scattered(45, 10)
    plan = wt.place_sites(cases, 4, capacity=capacity, random_state=0)
    demand, distances = cases.cases.to_numpy() / cases.cases.sum(), km(cases, plan.sites)
    room = np.full(4, 0.25) if capacity == "equal" else np.divide(capacity, 10)
    flows = demand[:, None] * plan.shares.to_numpy()
    np.testing.assert_allclose([flows.sum(axis=0), plan.sites.share], [room, room])
    margins = np.vstack([np.kron(np.eye(40), np.ones(4)), np.kron(np.ones(40), np.eye(4))])
    best = linprog(distances.ravel() ** 2, A_eq=margins, b_eq=np.append(demand, room)).fun
    assert plan.rms_km == pytest.approx(best**0.5)
    assert plan.mean_km == pytest.approx(np.vdot(flows, distances))
    assert plan.worst_km == pytest.approx(distances[flows > 0].max())


@pytest.mark.slow
def test_each_capacity_finds_the_town_of_its_size():
    sizes = [1, 2, 4, 8, 16, 32]
    towns = table(*[(i, i * i, size) for i, size in enumerate(sizes)])
    for capacity in list(permutations(sizes))[::300]:
        assert wt.place_sites(towns, 6, capacity=capacity, random_state=0).worst_km < 1e-3


@pytest.mark.parametrize("capacity", ["equal", "free"])
def test_the_date_line_is_like_any_other_meridian(capacity):
    here, there = (
        wt.place_sites(scattered(60, lon, 3), 3, capacity=capacity, random_state=0)
        for lon in (0, 180)
    )
    assert there.rms_km == pytest.approx(here.rms_km)
    assert (there.sites.lon.abs() > 170).all()


def test_a_ring_round_the_pole_is_served_from_the_pole():
    plan = wt.place_sites(table(*[(-80, lon, 1) for lon in (0, 120, -120)]), 1, random_state=0)
    assert plan.sites.lat[0] == pytest.approx(-90, abs=1e-3)


def test_one_site_for_a_hemisphere_minimises_great_circle_cost():
    cases = scattered(10, 100, 25)
    best = minimize(lambda x: np.average(km(cases, x)[:, 0] ** 2, weights=cases.cases), [10, 100])
    assert wt.place_sites(cases, 1, random_state=0).rms_km == pytest.approx(best.fun**0.5)


def test_free_capacity_does_as_well_as_weighted_kmeans():
    cases = scattered(spread=0.1)
    kmeans = KMeans(5, n_init=50, random_state=0)
    kmeans.fit(KM_PER_DEGREE * cases[["lat", "lon"]], sample_weight=cases.cases / cases.cases.sum())
    plan = wt.place_sites(cases, 5, capacity="free", random_state=0)
    assert plan.rms_km == pytest.approx(kmeans.inertia_**0.5, rel=0.01)


@pytest.mark.parametrize("capacity", ["equal", "free", [1, 1, 2, 3]])
def test_existing_sites_stay(capacity):
    existing = [[0.3, 0.1], [40.0, 40.0]]
    plan = wt.place_sites(scattered(), 4, capacity=capacity, existing=existing, random_state=0)
    assert plan.sites[["lat", "lon"]][:2].to_numpy().tolist() == existing
    assert (plan.sites.share[1] == 0) == (capacity == "free")
    np.testing.assert_allclose(plan.shares.sum(axis=1), 1)


def test_a_seed_repeats_and_one_town_can_hold_many_sites():
    first, second = (wt.place_sites(scattered(), 9, n_init=2, random_state=5) for _ in range(2))
    pd.testing.assert_frame_equal(first.sites, second.sites)
    assert wt.place_sites(table((38.9, -77, 5)), 7, capacity="equal").worst_km < 1e-6


def test_new_yorks_real_sites(real_data):
    cases = wt.read_cases(real_data / "jhu" / "04-01-2020.csv", state="New York")
    existing = wt.datasets.results("sites/new_york")
    assert round(wt.place_sites(cases, 7, existing=existing).mean_km, 1) == 26.2
    assert round(wt.place_sites(cases, 7, existing=existing, capacity="equal").rms_km, 1) == 59.7
    assert wt.place_sites(cases, 7, capacity="equal", random_state=0).rms_km < 59


def test_by_default_new_yorkers_go_to_the_nearest_of_seven_distinct_sites(real_data):
    cases = wt.read_cases(real_data / "jhu" / "04-01-2020.csv", state="New York")
    plan = wt.place_sites(cases, 7, random_state=0)
    assert round(plan.mean_km, 1) == 5.2 and not plan.sites.duplicated(["lat", "lon"]).any()
    assert plan.journeys.set_index("place").km["Erie"] < 50


@pytest.mark.parametrize("options", [{}, {"candidates": scattered(n=9)}, {"objective": "worst"}])
def test_by_default_everyone_goes_to_the_nearest_site(options):
    cases = scattered()
    plan = wt.place_sites(cases, 4, random_state=0, **options)
    assert plan.journeys.site.tolist() == km(cases, plan.sites.iloc[:, :2]).argmin(axis=1).tolist()


@pytest.mark.parametrize(
    ("cases", "n_sites", "options", "message"),
    [
        (table((np.nan, 0, 1)), 1, {}, "row 0 of cases.*NaN"),
        (table((120, 40, 1)), 1, {}, "swapped"),
        (table((0, 0, -1)), 1, {}, "row 0 has -1 cases"),
        (table((0, 0, 0)), 1, {}, "no cases"),
        (table(), 1, {}, "no cases"),
        (pd.DataFrame({"x": [1]}), 1, {}, "columns lat and lon"),
        (table((0, 0, 1)), 0, {}, "at least 1"),
        (table((0, 0, 1)), 10**6, {}, "too large"),
        (table((0, 0, 1)), 2, {"capacity": "free"}, "only 1 places"),
        (table((0, 0, 1)), 2, {"capacity": "big"}, "capacity must be"),
        (table((0, 0, 1)), 2, {"capacity": [1]}, "1 capacities for 2"),
        (table((0, 0, 1)), 2, {"capacity": [1, 0]}, "positive"),
        (table((0, 0, 1)), 1, {"existing": [[0, 0], [1, 1]]}, "ask for 3"),
    ],
)
def test_bad_input_names_its_cause(cases, n_sites, options, message):
    with pytest.raises(ValueError, match=message):
        wt.place_sites(cases, n_sites, **options)
