"""The three jobs as a researcher runs them. "$a^$" is in names because matplotlib chokes on it."""

import errno
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from filelock import FileLock
from PIL import Image, ImageDraw

import wtools as wt

TOWNS = (
    "Place;Lat;Lon;Cases\n=1+1;50,0;8,0;30\n<b>$a^$_</b>;50,2;8,0;10\nFar;52,0;13,0;40\nLost;;;7\n"
)


def written(folder):
    return {path.name for path in Path(folder).iterdir() if not path.name.startswith(".")}


@pytest.fixture
def shapes(tmp_path):
    (folder := tmp_path / "$a^$").mkdir()
    for number in range(3):
        disc, bar = Image.new("L", (48, 48), 255), Image.new("L", (48, 48))
        ImageDraw.Draw(disc).circle((24, 24), 12 + 3 * number, fill=0)
        ImageDraw.Draw(bar).rectangle((4, 20, 43, 24 + number), fill=255)
        disc.save(folder / f"=disc_{number}.png")
        bar.rotate(90 * number).save(folder / f"bar{number}.GIF")
    return folder


@pytest.fixture
def towns(tmp_path):
    (tmp_path / "$a^$.csv").write_text(TOWNS, "utf-8")
    return "$a^$.csv"


def test_grade_writes_what_compare_finds(wtools, study):
    status, out, err = wtools(*study)
    assert (status, err) == (0, "")
    assert "30 images" in out and "15 patients" in out
    assert written("wtools-grade") == {
        *("audit.csv", "audit.html", "audit.tex", "summary.html", "summary.tex", "table.csv"),
        *("scores.csv", "scores.png", "scores.pdf", "confusion.png", "confusion.pdf"),
        *("predictions.csv", "verdicts.csv", "comparison.npz", "runs", "settings.json"),
    }
    data = wt.read_graded_images("$a^$.csv", "scans", grades=["none", "$x^$", "2+"])
    settings = {"preset": "quick", "epochs": 2, "folds": 2, "seeds": 1, "threads": 1}
    direct = wt.compare(data, ["ce", "w2"], progress=False, **settings).table()
    table = pd.read_csv("wtools-grade/table.csv", index_col="method")
    pd.testing.assert_frame_equal(table[["qwk", "nll"]], direct[["qwk", "nll"]])
    rows = pd.read_csv("wtools-grade/predictions.csv", index_col="name")
    assert set(rows.loc["'=a_0", "grade_name"]) == {"none"}
    assert set(rows.loc["004", "grade_name"]) == {"2+"}
    assert "patients" in Path("wtools-grade/summary.tex").read_text("utf-8")

    # A slip in the next call, or a mere check, leaves these results and their record alone.
    assert wtools(*study, "--methods", "ce,w9")[0] == 1
    assert wtools(*study, "--check")[0] == 0
    assert json.loads(Path("wtools-grade/settings.json").read_text("utf-8"))["methods"] == [
        "ce",
        "w2",
    ]


def test_grade_lists_every_bad_row_and_can_go_on_without_them(wtools, study):
    Path("scans/=a_0.png").unlink()
    Path("scans/005.png").write_bytes(b"")
    status, _, err = wtools(*study)
    assert (status, err.count("\n")) == (1, 1)
    assert "2 of 30 rows" in err and "--skip-bad" in err and "audit.csv" in err
    audit = pd.read_csv("wtools-grade/audit.csv")
    assert audit["problem"].tolist() == ["Missing images", "Unreadable images"]
    assert audit["case"][0].startswith("'=a_0")
    status, out, _ = wtools(*study, "--skip-bad", "--check")
    assert status == 0
    assert "28 images" in out and "Missing images: 1" in out
    assert "runs" not in written("wtools-grade")


@pytest.mark.parametrize(
    ("scale", "counts"),
    [
        ("none+$x^$,2+", "none/$x^$: 20, 2+: 10"),
        ("none, +++, 2++$x^$", "none: 10, +++: 0, 2+/$x^$: 20"),
    ],
)
def test_a_plus_merges_grades_unless_it_is_part_of_one(wtools, study, scale, counts):
    assert counts in wtools(*study, "--check", "--grades", scale)[1]


def test_cluster(wtools, shapes):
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


def test_our_figures_are_never_read_as_data(wtools, study):
    for row, path in enumerate(sorted(Path("scans").iterdir())):
        Path(f"set/{row % 2}").mkdir(parents=True, exist_ok=True)
        path.rename(f"set/{row % 2}/{path.name}")
    Path("set/out").mkdir()
    assert wtools("grade", "set", "--check", "-o", "set/out")[0] == 0
    Image.new("L", (8, 8)).save("set/out/confusion.png")
    assert len(wt.read_graded_images("set")) == 30


def test_sites(wtools, towns):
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
    np.testing.assert_allclose(sites, [[40, -74.5, 0.75], [42, -78, 0.25]], atol=1e-6)
    assert pd.read_csv("wtools-sites/left_out.csv")["cases"].tolist() == [2]


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("", 2, "COMMAND"),
        ("sites sites.csv", 2, "-n"),
        ("sites sites.csv -n 1 --capacity lots", 2, "'lots'"),
        ("sites sites.csv -n 2 --capacity 2,1,", 2, "a comma between each two"),
        ("grade $a^$.csv scans --grades 0,1,2,", 2, "remove the spare comma"),
        ("grade $a^$.csv scans --methods ce,,w2", 2, "remove the spare comma"),
        ("grade absent.csv scans", 1, "there is no table absent.csv"),
        ("grade sites.csv scans", 1, "image= (--image)"),
        ("grade latin.csv scans", 1, "encoding= (--encoding)"),
        ("grade $a^$.csv scans", 1, "grades= (--grades)"),
        ("grade $a^$.csv absent", 1, "there is no folder absent"),
        ("cluster absent -k 2", 1, "there is no folder absent"),
        ("cluster $a^$ -k 7", 1, "7"),
        ("cluster $a^$ -k 2 -o $a^$", 1, "another --out"),
        ("sites sites.csv -n 0", 1, "at least 1"),
        ("sites sites.csv -n 1 --state Ohio", 1, "no state column"),
        ("sites latin.csv -n 1 --encoding cp1252", 1, "(--columns cases=...)"),
        ("sites sites.csv -n 1 -o .", 1, "would overwrite the input sites.csv"),
        ("sites sites.csv -n 1 -o latin.csv", 1, "is a file"),
        ("fetch mnist", 1, "choose from"),
    ],
)
def test_an_error_is_one_line(wtools, study, shapes, command, status, cause):
    Path("sites.csv").write_text(TOWNS.replace("Lost;;;7\n", ""), "utf-8")
    Path("latin.csv").write_bytes("Größe,lat,lon\n1,2,3\n".encode("cp1252"))
    quiet = ["-q"] * command.startswith(("cluster", "sites"))
    ended, out, err = wtools(*command.split(), *quiet)
    assert (ended, out, err.count("\n")) == (status, "", 1)
    assert cause in err
    assert Path("sites.csv").read_text("utf-8").startswith("Place")


def test_a_traceback_can_be_had(wtools):
    with pytest.raises(FileNotFoundError):
        wtools("--traceback", "cluster", "absent", "-k", 2)


def test_two_commands_do_not_mix_their_results(wtools, towns):
    Path("wtools-sites").mkdir()
    with FileLock("wtools-sites/.wtools-lock"):
        status, _, err = wtools("sites", towns, "-n", 1)
    assert status == 1
    assert "another command is writing" in err


@pytest.mark.parametrize("command", ["lab", "fetch", "grade", "cluster", "sites"])
def test_the_manual_has_every_option(wtools, command):
    status, usage, _ = wtools(command, "--help")
    manual = (Path(__file__).parents[2] / "docs/command-line.md").read_text(encoding="utf-8")
    flags = set(re.findall(r"--[\w-]+", usage))
    assert status == 0
    assert [flag for flag in flags if flag not in manual] == []


def test_a_users_own_words_are_never_rewritten(wtools):
    Path("odd.csv").write_text("place,lat,lon,a state= b\nA,1,2,3\n", "utf-8")
    with pytest.raises(ValueError) as error:
        wt.read_cases("odd.csv")
    assert wtools("sites", "odd.csv", "-n", 1)[2] == f"wtools sites: error: {error.value}\n"


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
@pytest.mark.parametrize(
    ("device", "cause"), [("cuda", "no such GPU"), ("gpu", "no device called")]
)
def test_a_device_that_is_not_there(wtools, study, device, cause):
    status, _, err = wtools(*study, "--device", device)
    assert status == 1 and cause in err and "(--device) to " in err


def test_a_full_disk_is_named_with_the_way_out(wtools, towns, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    status, _, err = wtools("sites", towns, "-n", 1, "-q")
    assert status == 1
    assert "sites.csv" in err and "the disk is full; free some space, or choose another" in err


def test_the_knees_have_their_patients_with_no_option(wtools, real_data):
    if not (knees := real_data / "knee" / "kneeKL224").is_dir():
        pytest.skip("needs the knee radiographs")
    status, out, _ = wtools("grade", knees, "--check")
    assert status == 0 and "8260 images" in out and "4130 patients" in out
    assert "cannot be told" not in out and "both sides" not in out
