"""Sites among candidates, against trying every choice with SciPy's linear program."""

import json
import subprocess
import sys
from itertools import chain, combinations, permutations, repeat

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import OptimizeResult, linprog, milp, minimize
from sklearn.metrics.pairwise import haversine_distances

import wtools as wt

OBJECTIVES = ["rms", "mean", "worst"]


def region(seed, n=9, m=6):
    rng = np.random.default_rng(seed)
    cases = pd.DataFrame(rng.normal([50, 10], 1, (n, 2)), columns=["lat", "lon"])
    cases = cases.assign(place=[f"town {i}" for i in range(n)], cases=rng.integers(1, 60, n))
    clinics = pd.DataFrame(rng.normal([50, 10], 1, (m, 2)), columns=["lat", "lon"])
    return cases, clinics.assign(name=[f"clinic {j}" for j in range(m)]), rng.uniform(1, 90, (n, m))


def km(a, b):
    return 6371.0088 * haversine_distances(*(np.radians(t[["lat", "lon"]]) for t in (a, b)))


def by_lp(costs, demand, room, objective):
    """The value of one choice, or infinity if it cannot serve everyone."""
    n, p = costs.shape

    def solve(prices, is_open):
        columns = np.kron(np.ones(n), np.eye(p))
        rows, bounds = np.kron(np.eye(n), np.ones(p)), [(0, int(ok)) for ok in is_open.ravel()]
        result = linprog(np.where(is_open, prices, 0).ravel(), columns, room, rows, demand, bounds)
        return result.fun if result.success else np.inf

    if objective != "worst":
        power = {"rms": 2, "mean": 1}[objective]
        return solve(costs**power, np.isfinite(costs)) ** (1 / power)
    radii = np.unique(costs[np.isfinite(costs) & (costs >= costs.min(axis=1).max())])
    return next((radius for radius in radii if solve(costs, costs <= radius) < np.inf), np.inf)


@pytest.mark.slow
@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("rule", ["free", "equal", "shares", "one limit", "own limits"])
@pytest.mark.parametrize("seed", range(2))
def test_the_choice_is_the_best_of_all(objective, rule, seed):
    cases, clinics, minutes = region(seed, m=5 if rule == "shares" else 6)
    minutes[minutes > 75] = np.inf
    total, m, n_fixed = cases.cases.sum(), len(clinics), seed
    loads = total * np.linspace(0.2, 0.6, m)
    options, room = {
        "free": ({}, lambda sites: np.ones(3)),
        "equal": ({"capacity": "equal"}, lambda sites: np.full(3, 1 / 3)),
        "shares": ({"capacity": [1, 5, 2]}, lambda sites: np.array([1, 5, 2]) / 8),
        "one limit": ({"max_load": 0.36 * total}, lambda sites: np.full(3, 0.36)),
        "own limits": ({"max_load": loads}, lambda sites: loads[sites] / total),
    }[rule]
    options |= {"existing": clinics[:n_fixed], "objective": objective, "random_state": 0}
    plan = wt.place_sites(cases, 3, candidates=clinics, cost=minutes, **options)

    demand, every = cases.cases / total, permutations if rule == "shares" else combinations
    choices = [[*range(n_fixed), *rest] for rest in every(range(n_fixed, m), 3 - n_fixed)]
    best = min(by_lp(minutes[:, sites], demand, room(sites), objective) for sites in choices)
    assert (plan.value, plan.bound, plan.gap) == pytest.approx((best, best, 0))
    chosen = plan.sites.candidate.to_numpy()
    assert list(chosen[:n_fixed]) == [0] * n_fixed and len(set(chosen)) == 3
    assert plan.sites.name.tolist() == clinics.name[chosen].tolist()
    flows = demand.to_numpy()[:, None] * plan.shares.to_numpy()
    assert flows.sum() == pytest.approx(1) and (flows.sum(axis=0) <= room(chosen) + 1e-9).all()
    assert plan.costs["mean"] == pytest.approx(flows[flows > 0] @ minutes[:, chosen][flows > 0])
    assert plan.mean_km == pytest.approx(np.vdot(flows, km(cases, plan.sites)))


@pytest.mark.slow
@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("options", [{}, {"capacity": "equal"}])
def test_without_milp_the_gap_is_honest(objective, options, monkeypatch):
    cases, clinics, minutes = region(3, 30, 16)
    options = options | {"candidates": clinics, "cost": minutes, "objective": objective}
    best = wt.place_sites(cases, 4, random_state=0, **options)
    monkeypatch.setattr("scipy.optimize.milp", lambda *_, **__: OptimizeResult(x=None, status=1))
    found = wt.place_sites(cases, 4, random_state=0, **options)
    assert best.gap == 0 and found.bound <= best.value * (1 + 1e-9)
    assert found.gap == pytest.approx(1 - found.bound / found.value)
    assert found.value <= best.value * (1.15 if objective == "worst" else 1.01)
    assert found.bound > (0.3 if objective == "worst" else 0.85) * best.value


@pytest.mark.slow
@pytest.mark.parametrize("most", [None, 0.4])
def test_milp_mends_a_search_that_had_no_time(most, monkeypatch):
    """What the bound rules out must never include the best choice."""
    n_variables = []

    def counted(prices, **options):
        n_variables.append(len(prices))
        return milp(prices, **options)

    monkeypatch.setattr("scipy.optimize.milp", counted)
    for seed in [*range(8), 53, 83, 93, 100]:  # In the last four, the best choice barely survives.
        cases, clinics, minutes = region(seed, 15, 9)
        n_fixed, demand = seed % 2, cases.cases / cases.cases.sum()
        options = {"existing": clinics[:n_fixed], "max_load": most and most * cases.cases.sum()}
        # Too late for any swap, but in time for 20 steps on the bound, and for milp.
        clock = chain([0], repeat(400, 20), repeat(700))
        with monkeypatch.context() as patch:
            patch.setattr("time.monotonic", clock.__next__)
            plan = wt.place_sites(
                cases,
                3,
                candidates=clinics,
                cost=minutes,
                objective="mean",
                time_limit=1000,
                **options,
            )
        choices = [[*range(n_fixed), *new] for new in combinations(range(n_fixed, 9), 3 - n_fixed)]
        best = min(by_lp(minutes[:, sites], demand, [most or 1] * 3, "mean") for sites in choices)
        assert (plan.value, plan.gap) == pytest.approx((best, 0))
    assert min(n_variables) < minutes.size, "the bound ruled out no route"


def test_a_table_of_costs_is_matched_by_its_names():
    cases, clinics, minutes = region(0)
    named = pd.DataFrame(minutes, cases.place, clinics.name).iloc[::-1, ::-1]
    loads = pd.Series([60, 70, 80, 90, 100, 200], clinics.name)
    plans = [
        wt.place_sites(cases, 3, candidates=clinics, cost=cost, max_load=most, existing=fixed)
        for cost, most, fixed in [
            (minutes, loads.to_numpy(), clinics[4:5]),
            (named, loads[::-1], "clinic 4"),
        ]
    ]
    pd.testing.assert_frame_equal(*(plan.journeys for plan in plans))
    bare = wt.place_sites(
        cases[["place", "cases"]], 3, cost=named, max_load=loads, existing="clinic 4"
    )
    assert bare.value == pytest.approx(plans[0].value) and bare.sites.lat.isna().all()
    with pytest.warns(UserWarning, match="1 rows of cost name no place: town 0"):
        wt.place_sites(cases[1:], 3, candidates=clinics, cost=named)


def test_kilometres_are_the_default_and_an_existing_site_need_be_no_candidate():
    cases, clinics, _ = region(1)
    options = {"capacity": "free", "existing": [[50.5, 10.5], "clinic 2"]}
    plan = wt.place_sites(cases, 3, candidates=clinics, objective="mean", **options)
    assert plan.sites.name[:2].tolist() == ["existing 1", "clinic 2"]
    assert plan.sites.candidate.isna().tolist() == [True, False, False]
    kept = km(cases, plan.sites[:2]).min(axis=1, keepdims=True)
    assert plan.mean_km == pytest.approx(
        (cases.cases @ np.minimum(kept, km(cases, clinics))).min() / cases.cases.sum()
    )


def test_a_tiny_place_is_served_and_one_with_no_cases_needs_no_route():
    cases = pd.DataFrame({"place": list("abcd"), "cases": [1e9, 1e9, 1, 0]})
    minutes = np.array([[0, 50, 60], [50, 0, 70], [np.nan, np.nan, 5], [np.nan] * 3])
    plan = wt.place_sites(cases, 2, cost=minutes, capacity="free")
    assert 2 in plan.sites.candidate.tolist()
    assert plan.assignments.place.tolist() == ["a", "b", "c"]


@pytest.mark.slow
@pytest.mark.parametrize("objective", ["mean", "worst"])
def test_one_site_anywhere_is_the_geometric_median_or_the_smallest_circle(objective):
    cases = region(2, 30)[0]

    def value(site):
        journeys = km(cases, pd.DataFrame([site], columns=["lat", "lon"]))[:, 0]
        return journeys.max() if objective == "worst" else np.average(journeys, weights=cases.cases)

    best = minimize(value, [50, 10], method="Nelder-Mead", options={"xatol": 1e-7, "fatol": 1e-7})
    plan = wt.place_sites(cases, 1, objective=objective, n_init=1, random_state=0)
    assert plan.value == pytest.approx(best.fun, rel=1e-4) and plan.gap is None


@pytest.mark.slow
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_sites_anywhere_keep_their_limits_and_beat_the_places(objective):
    cases = region(4, 20)[0]
    limits = cases.cases.sum() * np.array([0.2, 0.3, 0.6])
    options = {"objective": objective, "n_init": 8, "random_state": 0}
    plan = wt.place_sites(cases, 3, max_load=limits, **options)
    demand, room = cases.cases / cases.cases.sum(), limits / cases.cases.sum()
    assert (plan.sites.share <= room + 1e-9).all()
    assert plan.value == pytest.approx(by_lp(km(cases, plan.sites), demand, room, objective))
    free, among = (
        wt.place_sites(cases, 3, capacity="free", candidates=where, **options)
        for where in (None, cases)
    )
    assert free.value <= among.value * (1 + 1e-9)


def test_merged_places_give_way_to_an_exact_plan():
    cases = region(0, 900)[0]
    plan = wt.place_sites(cases, 3, capacity="equal", n_init=2, random_state=0)
    demand = cases.cases / cases.cases.sum()
    assert plan.rms_km == pytest.approx(by_lp(km(cases, plan.sites), demand, [1 / 3] * 3, "rms"))
    for site, routes in plan.journeys.groupby("site"):
        assert np.average(routes.lon, weights=routes.cases) == pytest.approx(
            plan.sites.lon[site], abs=0.02
        )


def test_geojson_has_longitude_first_and_is_cut_at_the_antimeridian(tmp_path):
    cases = pd.DataFrame(
        {"place": ["Suva", 'é "x"'], "lat": [-18, -14], "lon": [178, 182], "cases": [3, 1]}
    )
    plan = wt.place_sites(cases, 1, candidates=cases, objective="mean")
    plan.to_geojson(tmp_path / "plan.geojson")
    site, near, far = json.loads((tmp_path / "plan.geojson").read_bytes())["features"]
    assert site["geometry"] == {"type": "Point", "coordinates": [178, -18]}
    assert site["properties"] == {
        "kind": "site",
        "site": 0,
        "share": 1,
        "candidate": 0,
        "name": "Suva",
        "cases": 4,
    }
    assert near["geometry"]["type"] == "LineString" and far["properties"]["place"] == 'é "x"'
    assert far["geometry"]["coordinates"] == [[[-178, -14], [-180, -16]], [[180, -16], [178, -18]]]


CASES, CLINICS, MINUTES = region(0)
NAMED = pd.DataFrame(MINUTES, CASES.place, CLINICS.name)
ISLANDS = np.where(np.arange(9)[:, None] % 6 == np.arange(6), 1, np.nan)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cost": NAMED.drop("town 3").reindex(NAMED.index)}, "no candidate reaches town 3"),
        ({"cost": ISLANDS}, "there is no choice of 3 sites that reaches every place:"),
        (
            {"cost": ISLANDS, "objective": "worst", "capacity": "equal"},
            "there is no choice.*within the sites' shares",
        ),
        ({"max_load": 10}, "3 sites can hold 30 cases at most"),
        ({"max_load": 10, "candidates": None}, "3 sites can hold 30 cases at most"),
        ({"max_load": [999, 1, 1, 1, 1, 1], "capacity": "equal"}, "max_load lets it hold 1;"),
        ({"max_load": [1, 2]}, "2 limits for 6 candidates"),
        ({"max_load": -1}, "max_load is -1"),
        ({"cost": MINUTES[1:]}, r"shape \(8, 6\), and needs \(9, 6\)"),
        ({"cost": MINUTES.T}, "transpose it"),
        ({"cost": NAMED.T}, "transpose it"),
        ({"cost": NAMED[1:]}, "no row for the place names town 0; its shape is wrong"),
        ({"cost": NAMED.rename(columns={"clinic 1": "ward"})}, "no column.*clinic 1.*such as ward"),
        ({"cost": NAMED.reset_index()}, "numbers alone"),
        ({"cost": MINUTES[0], "candidates": None}, "cost must be a matrix"),
        ({"cost": NAMED.iloc[:, [0, *range(6)]]}, "the names clinic 0 come more than once"),
        ({"candidates": np.ones((4, 3))}, r"must be \(lat, lon\) pairs"),
        ({"cost": -MINUTES}, "from town 0 to clinic 0 is negative"),
        ({"cost": MINUTES, "existing": [[50, 10]]}, "at 50, 10 is not among the candidates"),
        ({"existing": ["clinic 9"]}, "clinic 9 is not among"),
        ({"existing": ["clinic 1"] * 2}, "given twice"),
        ({"candidates": CLINICS[:2]}, "3 sites from 2 candidates"),
        ({"objective": "max"}, "objective must be"),
        ({"time_limit": 0}, "time_limit"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        wt.place_sites(CASES, 3, **{"candidates": CLINICS} | options)


def test_cases_need_counts_and_geojson_needs_positions(tmp_path):
    with pytest.raises(ValueError, match="cases must be a DataFrame of lat, lon and cases"):
        wt.place_sites(CASES[["lat", "lon"]], 3)
    plan = wt.place_sites(CASES[["cases"]], 3, cost=MINUTES)
    with pytest.raises(ValueError, match="GeoJSON needs coordinates"):
        plan.to_geojson(tmp_path / "plan.geojson")


def test_a_table_of_costs_with_no_names_is_read_in_order():
    cases = CASES.set_axis(range(10, 19))  # So that the index matches nothing either.
    plans = [
        wt.place_sites(cases, 3, candidates=CLINICS, cost=cost, random_state=0)
        for cost in (MINUTES, pd.DataFrame(MINUTES))
    ]
    pd.testing.assert_frame_equal(plans[0].journeys, plans[1].journeys)


def test_milp_finds_a_cover_that_swaps_miss():
    """Greedy opens the widest candidate, and no single swap leads from it to the only cover."""
    reached = [[0, 1, 2, 3], [4, 5, 6, 7], [0, 1, 2, 4, 5], [3, 6]]
    cost = np.array([[1 if i in each else np.inf for each in reached] for i in range(8)])
    cases = pd.DataFrame({"cases": [9, 9, 9, 9, 9, 9, 9, 1]})
    assert wt.place_sites(cases, 2, cost=cost).sites.candidate.tolist() == [0, 1]


CODES = [214748364.7, 2147483647, 4294967295, 3.4e38, 1e300, 999_999, 99_999, 9999, 999]
CODES += [1e9, 1e15, 1e5, 65535, 2147483647 / 60]


@pytest.mark.parametrize("code", CODES)
@pytest.mark.parametrize("table", [NAMED, NAMED * 0], ids=["minutes", "nothing else"])
def test_a_place_with_only_codes_for_no_route_is_named(code, table):
    if code in CODES[-5:] and not table.any(axis=None):
        table = table + 1  # These are huge only beside other costs.
    cost = table.copy()
    cost.loc["town 3"] = code
    for given in cost, cost.to_numpy():
        with pytest.raises(ValueError, match=r"no candidate reaches town 3: .*code for no route"):
            wt.place_sites(CASES, 3, candidates=CLINICS, cost=given)


@pytest.mark.parametrize("code", CODES)
@pytest.mark.parametrize("options", [{"n_sites": 1}, {"n_sites": 2, "capacity": "equal"}])
def test_no_plan_is_forced_along_a_code(code, options):
    cases = pd.DataFrame({"place": ["Hill", "Isle"], "cases": [9, 1]})
    with pytest.raises(ValueError, match=r"there is no choice.*unserved, in (Hill|Isle)"):
        wt.place_sites(cases, cost=[[5, code], [code, 7]], **options)


@pytest.mark.parametrize(
    "costs",
    [
        [[5, 9], [9000, 9999]],
        [[5, 9], [999, 1200]],
        [[400, 900], [999, 999]],
        [[5, 9], [99, 99]],
        [[5, 9], [1000, 1000]],
        [[4e4, 9e4], [1e6, 4e6]],
        [[1e-9, 1], [40, 50]],
    ],
)
def test_long_journeys_are_no_codes(costs):
    plan = wt.place_sites(pd.DataFrame({"cases": [1, 1]}), 1, cost=costs)
    assert plan.costs["worst"] == costs[1][0]


def test_missing_names_a_code_or_says_that_it_is_real():
    cases = pd.DataFrame({"place": ["Hill", "Isle"], "cases": [1, 1]})
    for real in 99_999, 1e9:
        plan = wt.place_sites(cases, 1, cost=[[5, 9], [real, real]], missing=[])
        assert plan.journeys.cost.tolist() == [5, real]
    for code, missing in (2147483647, []), (77, [77]), (-1, [-1]):
        with pytest.raises(ValueError, match="no candidate reaches Isle"):
            wt.place_sites(cases, 1, cost=[[5, 9], [code, code]], missing=missing)


@pytest.mark.parametrize(("unit", "huge"), [(1, 1e9), (1e-4, 9e5), (1e-9, 1)])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_huge_cost_swamps_no_other(unit, huge, objective):
    costs = unit * np.array([[30, 40, huge / unit], [30, 60, 30], [40, 30, 30]])
    cases = pd.DataFrame({"cases": [1, 1, 1]})
    for missing in None, []:
        options = {"capacity": "equal", "objective": objective, "missing": missing}
        plan = wt.place_sites(cases, 3, cost=costs, **options)
        assert (plan.value / unit, plan.bound / unit, plan.gap) == pytest.approx((30, 30, 0))


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"capacity": "equal"}, {"max_load": 130}])
@pytest.mark.parametrize("seed", range(3))
def test_huge_costs_that_are_no_codes_give_the_choice_that_closed_routes_do(seed, options):
    cases, _, minutes = region(seed, 9, 7)
    closed, huge = (
        wt.place_sites(
            cases, 3, cost=np.where(minutes > 75, far, minutes / 1e6), missing=[], **options
        )
        for far in (np.inf, 1e5)
    )
    assert (huge.value, huge.bound) == pytest.approx((closed.value, closed.value))


ROUTES = pd.DataFrame({"X": [5, 22, np.nan], "Y": [20, 4, 30]}, list("ABC"))
TOWNS = pd.DataFrame({"place": list("ABC"), "cases": [10, 10, 1]})


def test_a_candidate_that_no_route_reaches_is_passed_over_and_named():
    options = {"candidates": pd.DataFrame({"name": list("ZXY")}), "objective": "mean"}
    idle = pd.concat([TOWNS, pd.DataFrame({"place": ["D"], "cases": [0]})])
    for towns in TOWNS, idle:
        with pytest.warns(UserWarning, match="no route to the candidates Z"):
            plan = wt.place_sites(towns, 2, cost=ROUTES, **options)
        assert plan.sites.name.tolist() == ["X", "Y"] and round(plan.value, 3) == 5.714
    with pytest.warns(UserWarning, match="candidates Z|no place: C"):  # It is not transposed.
        assert wt.place_sites(TOWNS[:2], 2, cost=ROUTES, **options).value == 4.5
    with pytest.raises(ValueError, match=r"no column for the candidate names Z, Y.*such as Why"):
        wt.place_sites(TOWNS, 2, cost=ROUTES.rename(columns={"Y": "Why"}), **options)


def from_file(folder, routes, **options):
    (folder / "routes.csv").write_text(
        "place,candidate,minutes\n" + routes.replace("; ", "\n"), "utf-8"
    )
    cost, clinics = (
        wt.read_costs(folder / "routes.csv", **options),
        pd.DataFrame({"name": [*"XYZ"]}),
    )
    return wt.place_sites(TOWNS, 2, candidates=clinics, cost=cost, objective="mean")


def test_a_file_of_routes_need_not_reach_every_candidate(tmp_path):
    with pytest.warns(UserWarning, match="no route to the candidates Z"):
        plan = from_file(tmp_path, "A,X,5; A,Y,20; B,X,22; B,Y,4; C,Y,30")
    assert plan.sites.name.tolist() == ["X", "Y"] and round(plan.value, 3) == 5.714


@pytest.mark.parametrize("code", [214748364.7, 2147483647, 1e9, 99999, -1])
def test_a_place_with_only_codes_in_a_file_is_named(tmp_path, code):
    routes = f"A,X,5; A,Y,20; A,Z,21; B,X,22; B,Y,4; C,X,{code}; C,Y,{code}"
    for options in {}, {"missing": [code]}:
        with pytest.raises(ValueError, match=r"(reaches|costs of|from) C\b"):
            from_file(tmp_path, routes, **options)
    if code in (1e9, 99999):
        assert from_file(tmp_path, routes, missing=[]).costs["worst"] == code


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("options", [{}, {"max_load": 2}])
@pytest.mark.parametrize("count", [1, 0])
def test_ties_go_to_the_nearest(objective, options, count):
    cases = pd.DataFrame({"lat": [40, 42, 41.9, 40.1], "lon": 0, "cases": [1, 1, count, count]})
    cost = [[0, 1], [1, 0], [1, 1], [1, 1]]
    plan = wt.place_sites(cases, 2, candidates=cases[:2], cost=cost, objective=objective, **options)
    assert plan.assignments.site.tolist() == [0, 1, 1, 0] and plan.gap == 0
    assert round(plan.worst_km) == 11 * count


def test_of_candidates_that_cost_the_same_the_nearest_is_chosen():
    clinics = pd.DataFrame({"lat": [40, 41.9, 43], "lon": 0})
    cases = pd.DataFrame({"lat": [42], "lon": 0, "cases": 1})
    assert wt.place_sites(cases, 1, candidates=clinics, cost=[[7, 7, 7]]).sites.candidate[0] == 1


@pytest.mark.slow
def test_importing_the_solver_uses_none_of_the_time_limit():
    script = """
import sys, time, numpy as np, pandas as pd, wtools as wt
time.monotonic = lambda: 1000.0 * ("ot" in sys.modules)  # Only that import takes time.
rng = np.random.default_rng(1)
cases, cost = pd.DataFrame({"cases": rng.integers(1, 60, 12)}), rng.uniform(1, 90, (12, 6))
print(wt.place_sites(cases, 3, cost=cost, capacity="equal", time_limit=60).gap)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "0.0"


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"capacity": "equal"}])
@pytest.mark.parametrize("seed", range(4))
def test_a_huge_cost_that_must_be_paid_changes_no_choice(seed, options):
    cases, _, minutes = region(seed, 14, 10)
    near, far = (
        wt.place_sites(
            cases, 3, cost=np.vstack([minutes[1:], np.full(10, cost)]), missing=[], **options
        )
        for cost in (0, 1e9)
    )
    assert far.sites.candidate.tolist() == near.sites.candidate.tolist() and far.gap == 0
