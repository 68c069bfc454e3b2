"""``wtools cluster``, on shapes and on a table of waiting times."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wtools as wt

TABLE = ["cluster", "$a^$.csv", "--by", "cluster", "-q", "-o", "out"]


@pytest.fixture
def visits(tmp_path):
    names = np.repeat(["=1+1", "007", "-1.5", "b", "c", "d"], 5)
    waits = np.tile(range(5), 6) + np.repeat([0, 1, 2, 50, 51, 52], 5)
    table = pd.DataFrame({"cluster": names, "$wait^$": waits, "price, net": 100 * waits})
    table.to_csv(tmp_path / "$a^$.csv", index=False)


def test_cluster(wtools, shapes, written):
    status, _, err = wtools("cluster", shapes, "-k", 2, "--n-init", 2, "-q", "-o", shapes / "out")
    assert (status, err) == (0, "")
    tables = {f"{t}.{end}" for t in ("members", "clusters") for end in ("csv", "html", "tex")}
    assert written(shapes / "out") == tables | {
        "clusters.png",
        "clusters.pdf",
        "clustering.npz",
        "clustering.npz.private",
        "settings.json",
    }
    members = pd.read_csv(shapes / "out/members.csv")
    assert sorted(members.groupby("cluster")["file"].agg(" ".join)) == [
        "'=disc_0.png '=disc_1.png '=disc_2.png",
        "bar0.GIF bar1.GIF bar2.GIF",
    ]
    assert r"=disc\_0.png" in (shapes / "out/members.tex").read_text("utf-8")


def test_a_table_gives_labels_distances_centres_and_a_fit(wtools, visits):
    assert wtools(*TABLE, "--values", "$wait^$", "-k", 2)[::2] == (0, "")
    members = pd.read_csv("out/members.csv", dtype={"cluster (given)": str})
    assert members["cluster (given)"].tolist() == ["-1.5", "007", "'=1+1", "b", "c", "d"]
    assert members.distance.tolist() == pytest.approx([1, 0, 1, 1, 0, 1])
    medians = pd.read_csv("out/centres.csv").query("level == 0.5")["$wait^$"]
    assert sorted(medians) == pytest.approx([3, 53]) and Path("out/clusters.png").exists()
    fit = wt.load_clustering("out/clustering.npz")
    assert fit.predict({"new": wt.Measure([49, 55])})[0] == members.cluster[5] != members.cluster[0]


@pytest.mark.slow
def test_centres_come_back_in_the_tables_units(wtools, visits):
    options = [*TABLE, "--values", "$wait^$", "price, net", "-k", 2]
    assert "--scales" in wtools(*options)[2]
    assert wtools(*options, "--scales", "1,100")[::2] == (0, "")
    centres = pd.read_csv("out/centres.csv")
    means = (centres.mass * centres["price, net"]).groupby(centres.cluster).sum()
    assert sorted(means) == pytest.approx([300, 5300], rel=1e-3)


@pytest.mark.slow
def test_without_k_it_shows_the_choice(wtools, visits):
    status, out, _ = wtools(*TABLE, "--values", "$wait^$", "--n-init", 2)
    assert status == 0 and "highest at k = 2" in out and Path("out/choice.png").exists()
    assert pd.read_csv("out/choice.csv").k.tolist() == [2, 3, 4, 5]
    assert "has the columns 'cluster', '$wait^$'" in wtools(*TABLE)[2]
    assert "--filled is for silhouettes" in wtools(*TABLE, "--filled")[2]


@pytest.mark.slow
def test_bands_with_a_column_for_each_year(wtools):
    rows = "column,age,1950,2020\nA,0-4,9,1\nA,5-9,1,9\nB,0-4,9,1\nB,5-9,1,9\n"
    Path("ages.csv").write_text(rows, "utf-8")
    options = "ages.csv", "--by", "column", "--values", "age", "-k", 2, "-o", "out"
    assert wtools("cluster", "--weights", "1950,2020", *options)[::2] == (0, "")
    members = pd.read_csv("out/members.csv").set_index(["column (given)", "column"])
    assert members["rows"].tolist() == [2] * 4
    assert members.cluster["A", 1950] == members.cluster["B", 1950] != members.cluster["A", 2020]
    medians = pd.read_csv("out/centres.csv").query("level == 0.5")["age"]
    assert sorted(medians) == pytest.approx([25 / 9, 65 / 9], abs=0.02)
