"""A table of waiting times, and a planner's three files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wtools as wt

TABLE = ["cluster", "$a^$.csv", "--by", "cluster", "-q", "-o", "out"]
SITES = ["sites", "towns.csv", "-n", 2, "--candidates", "clinics.csv", "-q", "-o", "out"]


@pytest.fixture
def visits(tmp_path):
    names = np.repeat(["=1+1", "007", "-1.5", "b", "c", "d"], 5)
    waits = np.tile(range(5), 6) + np.repeat([0, 1, 2, 50, 51, 52], 5)
    table = pd.DataFrame({"cluster": names, "$wait^$": waits, "price, net": 100 * waits})
    table.to_csv(tmp_path / "$a^$.csv", index=False)


def test_a_table_gives_labels_distances_centres_and_a_fit(wtools, visits):
    assert wtools(*TABLE, "--values", "$wait^$", "-k", 2)[::2] == (0, "")
    members = pd.read_csv("out/members.csv", dtype={"cluster (given)": str})
    assert members["cluster (given)"].tolist() == ["-1.5", "007", "'=1+1", "b", "c", "d"]
    assert members.distance.tolist() == pytest.approx([1, 0, 1, 1, 0, 1])
    medians = pd.read_csv("out/centres.csv").query("level == 0.5")["$wait^$"]
    assert sorted(medians) == pytest.approx([3, 53]) and Path("out/clusters.png").exists()
    fit = wt.load_clustering("out/clustering.npz")
    assert fit.predict({"new": wt.Measure([49, 55])})[0] == members.cluster[5] != members.cluster[0]


def test_centres_come_back_in_the_tables_units(wtools, visits):
    options = [*TABLE, "--values", "$wait^$", "price, net", "-k", 2]
    assert "--scales" in wtools(*options)[2]
    assert wtools(*options, "--scales", "1,100")[::2] == (0, "")
    centres = pd.read_csv("out/centres.csv")
    means = (centres.mass * centres["price, net"]).groupby(centres.cluster).sum()
    assert sorted(means) == pytest.approx([300, 5300], rel=1e-3)


def test_without_k_it_shows_the_choice(wtools, visits):
    status, out, _ = wtools(*TABLE, "--values", "$wait^$", "--n-init", 2)
    assert status == 0 and "highest at k = 2" in out and Path("out/choice.png").exists()
    assert pd.read_csv("out/choice.csv").k.tolist() == [2, 3, 4, 5]
    assert "has the columns 'cluster', '$wait^$'" in wtools(*TABLE)[2]
    assert "--filled is for silhouettes" in wtools(*TABLE, "--filled")[2]


@pytest.fixture
def planner(tmp_path):
    files = {
        "towns": "place,lat,lon,cases\nA,42,43,60\nB,42,44,30\nC,42,45,10\nD,41,45,0\n",
        "clinics": "clinic,lat,lon,beds\n$x^$,42,43,50\n=y,42,44,50\nz,42,45,20\n",
        "minutes": ",z,=y,$x^$\nD,5,9,9\nC,1,30,\nB,90,2,20\nA,99,10,3\n",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(text, "utf-8")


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
