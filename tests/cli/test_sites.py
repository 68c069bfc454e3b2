"""``wtools sites``, on one table and on a planner's three files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SITES = ["sites", "towns.csv", "-n", 2, "--candidates", "clinics.csv", "-q", "-o", "out"]


@pytest.fixture
def planner(tmp_path):
    files = {
        "towns": "place,lat,lon,cases\nA,42,43,60\nB,42,44,30\nC,42,45,10\nD,41,45,0\n",
        "clinics": "clinic,lat,lon,beds\n$x^$,42,43,50\n=y,42,44,50\nz,42,45,20\n",
        "minutes": ",z,=y,$x^$\nD,5,9,9\nC,1,30,\nB,90,2,20\nA,99,10,3\n",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(text, "utf-8")


def test_sites(wtools, towns, written):
    status, _, err = wtools("sites", towns, "-n", 2, "--capacity", "free", "-q")
    assert status == 0
    assert err == "wtools sites: warning: could not place 7 cases: Lost (7, no coordinates)\n"
    sites = pd.read_csv("wtools-sites/sites.csv").sort_values("lat")
    expected = [[50.05, 8, 0.5], [52, 13, 0.5]]
    np.testing.assert_allclose(sites[["lat", "lon", "share"]], expected, atol=1e-6)
    assert pd.read_csv("wtools-sites/journeys.csv")["place"][0] == "'=1+1"
    assert "&lt;b&gt;$a^$_&lt;/b&gt;" in Path("wtools-sites/journeys.html").read_text("utf-8")
    assert pd.read_csv("wtools-sites/left_out.csv").to_numpy().tolist() == [
        ["Lost", 7, "no coordinates"]
    ]
    assert {"map.png", "map.pdf", "settings.json"} <= written("wtools-sites")


def test_sites_takes_existing_sites_capacities_headings_and_an_earlier_file(wtools):
    Path("now.csv").write_text(
        "place,lat,lon,Fälle\nA,40,-74,35\nB,42,-78,15\nC,41,-75,1\n", "utf-8"
    )
    Path("then.csv").write_text(
        "place,lat,lon,Fälle\nA,40,-74,5\nB,42,-78,5\nC,41,-75,3\n", "utf-8"
    )
    options = "-n 2 --existing 40 -74.5 --capacity 3,1 --since then.csv --columns cases=Fälle"
    assert wtools("sites", "now.csv", *options.split())[0] == 0
    sites = pd.read_csv("wtools-sites/sites.csv", index_col="site")
    np.testing.assert_allclose(sites.iloc[:, :3], [[40, -74.5, 0.75], [42, -78, 0.25]], atol=1e-6)
    assert pd.read_csv("wtools-sites/left_out.csv")["cases"].tolist() == [2]


@pytest.mark.slow
def test_sites_among_candidates_with_travel_times_and_limits(wtools, planner):
    options = ["--cost", "minutes.csv", "--objective", "mean"]
    assert wtools(*SITES, *options, "--max-load", "beds")[::2] == (0, "")
    summary = pd.read_csv("out/summary.csv").iloc[0]
    assert summary[["mean_cost", "gap"]].tolist() == pytest.approx([6.1, 0])
    went = pd.read_csv("out/assignments.csv")
    assert (went.place + went.name).tolist() == ["A$x^$", "A'=y", "B'=y", "C'=y", "D'=y"]
    features = json.loads(Path("out/plan.geojson").read_bytes())["features"]
    assert [feature["properties"]["name"] for feature in features[:2]] == ["$x^$", "=y"]
    assert wtools(*SITES, *options, "--open", "z", "--capacity", "free")[0] == 0
    assert pd.read_csv("out/sites.csv").name.tolist() == ["z", "'=y"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--max-load", "40"], "can hold 80 cases at most"),
        (["--max-load", "1,000"], "without its commas"),
        (["--max-load", "staff"], "no max_load column 'staff'"),
        (["--open", "w"], "w is not among the candidates"),
        (["--cost", "clinics.csv"], "no row for the place names A"),
        (["--cost", "minutes.csv", "--cost-columns", "z", "=y", "km"], "no route column 'km'"),
        (["--cost-columns", "a", "b", "c"], "give it with --cost"),
    ],
)
def test_a_planners_mistake_is_named(wtools, planner, options, message):
    status, _, err = wtools(*SITES, *options)
    assert status == 1 and message in err


def test_a_cost_that_looks_like_a_code_can_be_declared_real(wtools, planner):
    routes = "place,site,cost\nA,z,1\nB,z,2\nC,z,9999\nD,z,2\nA,=y,3\n"
    Path("routes.csv").write_text(routes, "utf-8")
    assert "9999" in wtools(*SITES, "--cost", "routes.csv")[2]
    assert wtools(*SITES, "--cost", "routes.csv", "--missing", "")[0] == 0
    assert pd.read_csv("out/summary.csv")["worst_cost"][0] == 9999


def test_the_fewest_sites_that_cover_a_share_beside_named_ones(wtools, planner):
    Path("open.csv").write_text("Hospital;Latitude;Longitude\nSt Mary's;42;45,1\n", "utf-8")
    options = "--objective coverage --within 45 --share 0.95 --existing-file open.csv -q -o out"
    status, out, err = wtools("sites", "towns.csv", *options.split())
    assert (status, err) == (0, "") and "St Mary's" in out
    assert pd.read_csv("out/sites.csv")["name"].tolist() == ["St Mary's", "A"]
    summary = pd.read_csv("out/summary.csv").iloc[0]
    assert summary[["sites", "within", "covered", "bound", "gap"]].tolist() == [2, 45, 1, 2, 0]
    assert (
        wtools(*SITES, "--cost", "minutes.csv", "--objective", "coverage", "--within", 2.5)[0] == 0
    )
    assert pd.read_csv("out/summary.csv")["covered"][0] == pytest.approx(0.4)
    assert "--objective coverage" in wtools(*SITES, "--within", 45)[2]
