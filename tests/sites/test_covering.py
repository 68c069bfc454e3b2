"""Coverage, against trying every choice, and against a fine grid where sites may stand anywhere."""

import json
from itertools import combinations, count

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import OptimizeResult

import wtools as wt
from tests.sites.test_candidates import by_lp, km, region

KM_PER_DEGREE = 6371.0088 * np.pi / 180


def cover(cases, n_sites=None, **options):
    return wt.place_sites(cases, n_sites, objective="coverage", random_state=0, **options)


def on_equator(lon, cases):
    return pd.DataFrame({"place": list("ABCDEF"[: len(lon)]), "lat": 0, "lon": lon, "cases": cases})


def most_covered(cases, is_inside, n_sites, n_fixed=0, room=1):
    demand, others = cases.cases / cases.cases.sum(), range(n_fixed, is_inside.shape[1])
    choices = ([*range(n_fixed), *new] for new in combinations(others, n_sites - n_fixed))
    if room == 1:
        return max(demand @ is_inside[:, sites].any(axis=1) for sites in choices)
    outside = 1.0 - is_inside
    return 1 - min(by_lp(outside[:, sites], demand, [room] * n_sites, "mean") for sites in choices)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*no route to their site")
@pytest.mark.parametrize("room", [1, 0.35])
@pytest.mark.parametrize("has_costs", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_choice_covers_the_most_and_a_share_takes_the_fewest(seed, has_costs, room):
    cases, clinics, minutes = region(seed, 14, 7)
    minutes[minutes > 70] = np.inf
    lengths, within = (minutes, 25) if has_costs else (km(cases, clinics), 70)
    n_fixed = seed % 2
    options = {"candidates": clinics, "existing": clinics[:n_fixed], "within": within}
    options |= {"cost": minutes if has_costs else None, "max_load": room * cases.cases.sum()}
    best = {n: most_covered(cases, lengths <= within, n, n_fixed, room) for n in (3, 4, 5)}
    plan = cover(cases, 3, **options)
    assert (plan.value, plan.covered(), plan.bound, plan.gap) == pytest.approx([best[3]] * 3 + [0])
    assert plan.sites.share.max() <= room + 1e-9
    assert plan.sites.share.sum() == pytest.approx(1)
    for share in best[4], best[3] + 1e-6:
        if share <= best[5] and best[4] > best[3] + 1e-6:
            fewest = cover(cases, share=share, **options)
            assert (len(fewest.sites), fewest.value, fewest.bound, fewest.gap) == (4, 4, 4, 0)
            assert fewest.covered() == pytest.approx(best[4])


@pytest.mark.parametrize("seed", range(4))
def test_sites_anywhere_cover_as_much_as_the_best_of_a_fine_grid(seed):
    cases = region(seed, 10)[0]
    lat, lon = np.meshgrid(np.linspace(47, 53, 300), np.linspace(6.5, 13.5, 300))
    grid = pd.DataFrame({"lat": lat.ravel(), "lon": lon.ravel()})
    # A grid point is within 1.5 km of any other, so the optimum lies between these two.
    low, high = (
        most_covered(cases, np.unique(km(cases, grid) <= within, axis=1), 2)
        for within in (60, 61.5)
    )
    plan = cover(cases, 2, within=60)
    assert low - 1e-9 <= plan.value <= high + 1e-9 and plan.gap == 0
    is_inside = km(cases, plan.sites).min(axis=1) <= 60 + 1e-6
    assert plan.value == pytest.approx(np.average(is_inside, weights=cases.cases))


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 1, 0], [1, 0, 2]])
@pytest.mark.parametrize("middle", [(0, 0), (60, 179.9), (-89, 5)])
def test_one_site_finds_the_small_region_that_three_circles_share(order, middle):
    lat, lon = np.radians(middle)
    turns, arc = np.array([0.3, 2.5, 4.4])[order], 29.99 / 6371.0088
    sines = np.sin(lat) * np.cos(arc) + np.cos(lat) * np.sin(arc) * np.cos(turns)
    east = np.arctan2(np.sin(turns) * np.sin(arc) * np.cos(lat), np.cos(arc) - np.sin(lat) * sines)
    towns = pd.DataFrame(np.degrees(np.c_[np.arcsin(sines), lon + east]), columns=["lat", "lon"])
    assert len(cover(towns.assign(cases=1), share=1, within=30).sites) == 1
    assert len(cover(towns.assign(cases=1), share=1, within=29.98).sites) == 2


def test_a_journey_of_just_the_radius_is_inside():
    towns = on_equator([0, 2, 9], [1, 1, 1])
    plan = cover(towns, 1, within=KM_PER_DEGREE)
    assert plan.value == pytest.approx(2 / 3) and plan.sites.lon[0] == pytest.approx(1, abs=1e-4)
    assert cover(towns, 1, cost=[[30], [30.01], [0]], within=30).outside().place.tolist() == ["B"]


def test_ties_go_to_the_shorter_journeys():
    towns = on_equator([0, 0.2, 3], [10, 30, 1])
    for order in [0, 1, 2], [2, 1, 0], [1, 0, 2]:
        assert cover(towns, 1, candidates=towns.iloc[order], within=30).sites.name[0] == "B"
    minutes = pd.DataFrame([[5, 9, 1], [20, 5, 25], [70, 60, 50]], list("ABC"), list("xyz"))
    assert cover(towns, 1, cost=minutes, within=30).sites.name[0] == "y"
    assert cover(towns, 1, within=30).sites.lon[0] == pytest.approx(0.2, abs=1e-3)
    # The larger town pulls the site as far as keeps the smaller one inside.
    pulled = cover(on_equator([0, 0.4], [1, 9]), 1, within=30)
    assert pulled.value == 1 and 29 < pulled.worst_km < 29.9
    # Those outside go to their nearest site.
    plan = cover(on_equator([0, 5, 1, 4], [9, 9, 1, 1]), 2, within=30)
    assert plan.outside().name.tolist() == ["A", "B"]


def test_a_place_with_no_route_is_outside_and_no_error():
    towns, minutes = on_equator([0, 1, 2], [5, 4, 1]), [[1, np.nan], [np.nan, 2], [np.nan] * 2]
    with pytest.warns(UserWarning, match="1 cases, in C, have no route"):
        plan = cover(towns, share=0.9, cost=minutes, candidates=towns[:2], within=30)
    assert plan.covered() == pytest.approx(0.9)
    assert plan.outside()[["place", "name", "cost"]].to_numpy().tolist() == [["C", "B", np.inf]]
    with pytest.raises(
        ValueError, match=r"only 90\.0% .* as none is that near to C;.* at most 0\.9$"
    ):
        cover(towns, share=0.91, cost=minutes, candidates=towns[:2], within=30)
    with pytest.raises(ValueError, match=r"max_load turns away 20\.0%, and none is that near to C"):
        cover(towns, share=0.8, cost=minutes, candidates=towns[:2], within=30, max_load=[3, 9])


def test_several_sites_share_a_city_that_is_too_large_for_one():
    towns = on_equator([0, 3], [250, 50])
    plan = cover(towns, share=1, within=30, max_load=100)
    assert sorted(plan.sites.name) == ["A", "A (2)", "A (3)", "B"] and plan.gap == 0
    assert cover(towns, 3, within=30, capacity="equal").value == pytest.approx(250 / 300)
    assert cover(towns, 2, within=30, capacity=[1, 5]).sites.name.tolist() == ["B", "A"]
    assert cover(towns, 9, within=30, max_load=100).value == 1
    # A low share still takes enough sites to hold everyone.
    assert len(cover(towns, share=0.1, within=30, max_load=100).sites) == 3


def test_existing_sites_that_are_enough_get_no_more():
    plan = cover(on_equator([0, 3], [9, 1]), share=0.9, within=30, existing=[(0, 0.1), (5, 5)])
    assert plan.sites.name.tolist() == ["existing 1", "existing 2"] and plan.gap == 0


def test_any_plan_says_what_it_covers():
    plan = wt.place_sites(
        on_equator([0, 1], [75, 25]), 2, existing=[(0, 0), (0, 1)], capacity="equal"
    )
    assert [plan.covered(radius) for radius in (1, 112)] == pytest.approx([0.75, 1])
    assert plan.outside(1).cases.tolist() == pytest.approx([25])
    with pytest.raises(ValueError, match="needs within="):
        plan.covered()


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"n_sites": 5}, {"share": 0.8}])
def test_without_milp_the_bound_still_holds(options, monkeypatch):
    for seed in range(4):
        cases, clinics, _ = region(seed, 60, 40)
        options |= {"candidates": clinics, "within": 50, "time_limit": 20}
        best = cover(cases, **options)
        with monkeypatch.context() as patch:
            patch.setattr("scipy.optimize.milp", lambda *_, **__: OptimizeResult(x=None, status=1))
            found = cover(cases, **options)
        low, high = sorted([found.value, found.bound])
        assert best.gap == 0 and low - 1e-9 <= best.value <= high + 1e-9 and low > 0.85 * high


@pytest.mark.parametrize(("time_limit", "is_closed"), [(None, True), (10, False)])
def test_by_default_a_wide_gap_makes_the_search_run_on(time_limit, is_closed, monkeypatch, capsys):
    cases, clinics, minutes = region(3, 30, 16)
    ticks = count()  # The first round finds its time gone, and then the clock stops.
    monkeypatch.setattr("time.monotonic", lambda: 100.0 * min(next(ticks), 1))
    plan = wt.place_sites(cases, 4, candidates=clinics, cost=minutes, time_limit=time_limit)
    assert plan.gap == 0 if is_closed else plan.gap > 0.02
    assert ("the search runs on" in capsys.readouterr().err) == is_closed


def test_too_many_crossings_are_sampled_and_give_no_bound(monkeypatch):
    cases = region(0, 40)[0]
    best = cover(cases, 3, within=60)
    monkeypatch.setattr("wtools.sites._covering.MAX_PAIRS", 40 * 90)
    found = cover(cases, 3, within=60)
    assert found.gap is None and cover(cases, 3, within=60, candidates=cases).value <= found.value
    assert found.value <= best.value + 1e-9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_sites": 2}, "needs within="),
        ({"n_sites": 2, "within": -1}, "needs within=.* got -1"),
        ({"n_sites": 2, "within": np.nan}, "needs within="),
        ({"within": 30}, "give n_sites="),
        ({"n_sites": 2, "within": 30, "share": 0.9}, "not both"),
        ({"within": 30, "share": 90}, "such as 0.9, got 90"),
        ({"within": 30, "share": 0.9, "capacity": "equal"}, "number of sites is not known"),
        ({"within": 30, "share": 0.9, "max_load": [5, 5]}, "number of sites is not known"),
        ({"n_sites": 2, "within": 30, "objective": "rms"}, 'need objective="coverage"'),
    ],
)
def test_a_wrong_request_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        wt.place_sites(on_equator([0, 1], [1, 1]), **{"objective": "coverage"} | options)


def test_too_many_places_are_refused_at_once():
    with pytest.raises(ValueError, match=r"5,000 places is too large.* give candidates="):
        cover(region(0, 5000)[0], share=0.9, within=30)


@pytest.mark.parametrize("has_candidates", [False, True])
@pytest.mark.parametrize("form", [dict, pd.DataFrame])
def test_every_output_has_the_sites_names(form, has_candidates, tmp_path):
    towns, existing = on_equator([0, 1, 5], [5, 4, 1]), {"St Mary's": (0, 0), "Mercy": (0, 1.1)}
    if form is pd.DataFrame:
        existing = pd.DataFrame({"name": list(existing), "lat": 0, "lon": [0, 1.1]})
    plan = wt.place_sites(towns, 3, existing=existing, candidates=towns if has_candidates else None)
    plan.to_geojson(tmp_path / "plan.geojson")
    features = json.loads((tmp_path / "plan.geojson").read_text("utf-8"))["features"]
    names = ["St Mary's", "Mercy", "C"]
    assert [each["properties"]["name"] for each in features] == 2 * names
    assert [list(each.name) for each in (plan.sites, plan.journeys, plan.assignments)] == 3 * [
        names
    ]


def test_an_existing_sites_name_does_not_hide_its_candidates_costs():
    towns = on_equator([0, 1], [5, 4])
    minutes = pd.DataFrame([[9, 1], [2, 7]], list("AB"), list("BA"))
    plan = wt.place_sites(towns, 1, candidates=towns, cost=minutes, existing={"Mercy": (0, 1)})
    assert plan.sites.name.tolist() == ["Mercy"] and plan.journeys.cost.tolist() == [9, 2]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_when_all_are_covered_the_mean_journey_is_the_least_that_allows_it(seed):
    cases = region(seed, 30)[0].assign(cases=lambda towns: towns.cases**3)
    plan, lengths = cover(cases, share=1, candidates=cases, within=110), km(cases, cases)
    choices = np.array(list(combinations(range(30), len(plan.sites))))
    nearest = lengths[:, choices].min(axis=2)
    means = np.average(nearest[:, nearest.max(axis=0) <= 110], axis=0, weights=cases.cases)
    assert plan.mean_km == pytest.approx(means.min())
    assert cover(cases, len(plan.sites), within=110).mean_km <= plan.mean_km + 1e-6


def test_covering_nobody_has_no_gap_and_a_number_can_be_a_name():
    for seed in range(20):
        cases = region(seed)[0]
        plan = cover(cases, 1, candidates=[(45, 10), (45, 11)], existing={101: (45, 10)}, within=1)
        assert (plan.value, plan.gap, plan.sites.name[0]) == (0, 0, "101")


def test_a_search_with_no_time_claims_no_fewest_that_it_has_not_proved():
    # The greedy choice takes the middle first, and then needs both ends.
    is_inside = np.array([[1, 0, 0], [1, 1, 0], [1, 1, 0], [0, 1, 1], [0, 1, 1], [0, 0, 1]])
    options = {"cost": 50 - 40 * is_inside, "within": 30, "share": 1}
    cases = pd.DataFrame({"cases": np.ones(6)})
    hurried = cover(cases, time_limit=1e-9, **options)
    assert hurried.bound <= cover(cases, **options).value == 2 < hurried.value


def test_the_site_that_covers_most_is_passed_over_if_the_rest_would_have_no_room():
    cases, minutes = pd.DataFrame({"cases": [6, 4]}), [[1, 50], [50, 1]]
    plan = cover(cases, 1, cost=minutes, within=30, max_load=[6, 10])
    assert (plan.value, plan.gap) == (pytest.approx(0.4), 0)


@pytest.mark.parametrize("objective", ["mean", "coverage"])
def test_the_integer_program_alone_finds_the_best_among_many_equal_costs(objective, monkeypatch):
    monkeypatch.setattr("wtools.sites._search._swap_search", lambda p, sites, _: p.choice(sites))
    choices = np.array(list(combinations(range(12), 3)))
    for seed in range(10):
        cases, _, minutes = region(seed, 25, 12)
        minutes, within = minutes.round(-1), 20 if objective == "coverage" else None
        plan = wt.place_sites(cases, 3, cost=minutes, objective=objective, within=within)
        nearest = minutes[:, choices].min(axis=2)
        means = np.average(nearest > 20 if within else nearest, axis=0, weights=cases.cases)
        assert plan.value == pytest.approx(1 - means.min() if within else means.min())
