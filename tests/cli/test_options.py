"""Lists spell any item, options have an effect or are refused, and a message's way out works."""

import csv
import io
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import wtools as wt

STAGES = ["none", "mild", "severe"]
QUICK = ["--preset", "quick", "--epochs", 2, "-q"]
TRAIN = ["train", "clinic.csv", "--grades", ",".join(STAGES), *QUICK]
CLUSTER = ["cluster", "waits.csv", "--by", "clinic", "--values", "wait", "-k", 2, "-q", "-o", "out"]
SITES = ["sites", "towns.csv", "-n", 1, "-q", "-o", "out"]
AWKWARD = ["Yes, rarely", 'a "b"', '"', "3+4", "x=y", "<=5", "-1 or less", "it's $5"]


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch, clinic):
    (tmp_path / "towns.csv").write_text("place,lat,lon,cases\nA,50,8,3\nB,51,9,1\n", "utf-8")
    clinic(80).to_csv(tmp_path / "clinic.csv", index=False)
    monkeypatch.setattr(Figure, "savefig", lambda _, path, **__: path.touch())  # It is slow.


def quoted(*items):
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL, lineterminator="").writerow(items)
    return line.getvalue()


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def write_waits(odd):
    waits = [5, 6, 7, 8, 9, odd, *range(5, 10), *range(50, 71, 5), *range(52, 71, 4)]
    table = pd.DataFrame({"clinic": sorted("a" + "abcd" * 5), "wait": waits})
    table.to_csv("waits.csv", index=False)


def clusters():
    return sorted(read("out/members.csv").groupby("cluster")["clinic"].sum())


def way_out(message, option):
    """The first spelling of `option` in brackets, as a shell would take it."""
    return shlex.split(re.search(rf"\(({option}[= ].*?)\)(?:[;,.]|$)", message)[1])


@pytest.mark.parametrize("item", AWKWARD)
def test_a_list_spells_any_grade_or_heading(wtools, clinic, item):
    table = clinic(80).replace({"mild": item}).rename(columns={"age": f"age {item}"})
    table.to_csv("odd.csv", index=False)
    lists = "--grades", quoted("none", item, "severe"), "--ignore", quoted(f"age {item}", "smoker")
    status, out, _ = wtools("grade", "odd.csv", "--check", *lists)
    assert status == 0 and "1 features" in out
    assert f"{item}: {(table['stage'] == item).sum()}" in out


def test_every_list_is_quoted_in_the_same_way(wtools):
    rows = {"a, b": [*"xxyyzz"], "c, d": [1, 2, 1, 3, 50, 52], "e": [2, 1, 2, 2, 51, 53]}
    pd.DataFrame(rows).to_csv("t.csv", index=False)
    lists = "--by", '"a, b"', "--values", '"c, d",e'
    assert wtools("cluster", "t.csv", *lists, "-k", 2, "-q", "-o", "out")[0] == 0
    assert list(read("out/centres.csv"))[-2:] == ["c, d", "e"]

    Path("t.csv").write_text('name,lat,lon,"n, new"\n"A, a",50,8,3\nB,51,9,1\nC,52,9,9\n', "utf-8")
    Path("m.csv").write_text('"x, y",to,min\n"A, a","A, a",1\nB,B,1\nC,B,7\nC,C,1\n', "utf-8")
    options = "--candidates t.csv --cost m.csv --cost-columns '\"x, y\",to,min' --open '\"A, a\",B'"
    options += " --columns 'place=name,cases=\"n, new\"' -n 2 -q -o out"
    assert wtools("sites", "t.csv", *shlex.split(options))[0] == 0
    assert read("out/assignments.csv")["name"].tolist() == ["A, a", "B", "B"]
    assert "opens a quote" in wtools(*TRAIN, "--ignore", '"age,smoker')[2]


def test_a_code_is_refused_and_both_ways_out_work(wtools):
    write_waits(999)
    status, _, err = wtools(*CLUSTER)
    assert status == 1 and "999" in err
    for given in way_out(err, "--missing"), ["--missing", "wait=999"]:
        assert wtools(*CLUSTER, *given)[0] == 0 and clusters() == ["ab", "cd"]
    for given in "", "wait=":
        assert wtools(*CLUSTER, "--missing", given)[0] == 0 and clusters() == ["a", "bcd"]
    assert "a heading before each" in wtools(*CLUSTER, "--missing", "", "--missing", 88)[2]


@pytest.mark.slow
@pytest.mark.parametrize("cell", ["<0.5", "ND", ">=90", "-ve", *AWKWARD])
def test_the_ways_past_a_cell_that_is_no_number_work(wtools, cell):
    write_waits(cell)
    err = wtools(*CLUSTER)[2]
    assert wtools(*CLUSTER, *way_out(err, "--missing"))[0] == 0
    assert read("out/members.csv")["rows"][0] == "5"
    valued = [word.replace("...", "5000") for word in way_out(err, "--replace")]
    assert wtools(*CLUSTER, *valued)[0] == 0 and clusters() == ["a", "bcd"]


def test_a_cell_can_have_another_value_in_each_column(wtools):
    rows = "".join(f"{g},ND,ND\n{g},{k},{k}\n" for k, g in enumerate("aabbcc"))
    Path("t.csv").write_text("group,lead,tin\n" + rows, "utf-8")
    command = ["cluster", "t.csv", "--by", "group", "--values", "lead,tin", "-k", 1, "-o", "out"]
    assert wtools(*command, "--scales", "1,1", "--replace", "lead=ND=0.5,tin=ND=1.5")[0] == 0
    centre = pd.read_csv("out/centres.csv")
    assert (centre["mass"] @ centre[["lead", "tin"]]).tolist() == pytest.approx([1.5, 2])
    assert "is not TEXT=VALUE" in wtools(*command, "--replace", "ND")[2]


def test_the_grading_commands_take_the_tables_options(wtools, clinic):
    table = clinic(80).astype({"age": object}).replace({"former": "früher"})
    table.loc[:3, "age"] = [999, 999, "<18", "ND"]
    table.to_csv("clinic.csv", sep=";", decimal=",", encoding="cp1252", index=False)
    table["age"] = table["age"].replace({999: np.nan, "ND": np.nan, "<18": 17.5})
    clean = table.astype({"age": float})
    text = Path("clinic.csv").read_text("cp1252")
    Path("clinic.csv").write_text(text.replace(".", ","), "cp1252")
    layout = ["--encoding", "cp1252", "--decimal", ","]
    cells = ["--missing", "999,ND", "--replace", "<18=17.5"]
    assert wtools("grade", *TRAIN[1:], "--check", *layout, *cells)[0] == 0
    assert wtools(*TRAIN, *layout, *cells)[0] == 0
    expected = wt.load_model("grader.npz").predict_proba(clean)
    for again in cells, []:  # The grader knows what the training table's cells meant.
        assert wtools("predict", "grader.npz", "clinic.csv", *layout, *again)[0] == 0
        assert wtools("evaluate", "grader.npz", "clinic.csv", *layout, *again)[0] == 0
        for file in "predictions.csv", "wtools-evaluate/predictions.csv":
            np.testing.assert_allclose(read(file).iloc[:, -3:].astype(float), expected, atol=1e-6)


def test_each_of_a_planners_files_takes_the_options_that_fit_it(wtools):
    towns = "place,lat,lon,cases\nKöln,50,8,3\nBonn,51,9,-9\nUlm,50,9,<5\n"
    Path("towns.csv").write_text(towns, "cp1252")
    Path("m.csv").write_text("place,to,min\nKöln,Süd,4\nUlm,Süd,9\nUlm,Nord,9999\n", "utf-8")
    with pd.ExcelWriter("clinics.xlsx") as book:
        for sheet, names in ("old", ["X", "Y"]), ("new", ["Süd", "Nord"]):
            clinics = pd.DataFrame({"name": names, "lat": [50, 51], "lon": 8})
            clinics.to_excel(book, sheet_name=sheet, index=False)
    options = "--candidates clinics.xlsx --cost m.csv --sheet new --encoding cp1252"
    options += " --replace cases=<5=2"
    assert wtools(*SITES, *options.split(), "--missing", "cases=-9,min=9999")[0] == 0
    assert float(read("out/summary.csv")["mean_cost"][0]) == pytest.approx(6)
    assert "'age'" in wtools(*SITES, *options.split(), "--missing", "cases=-9,age=9")[2]


def test_keep_asks_back_the_grade_under_another_name(wtools, clinic):
    clinic(80).assign(code=lambda t: t["stage"].map(STAGES.index)).to_csv("clinic.csv", index=False)
    assert "3 features" in wtools(*TRAIN)[1]
    assert "4 features" in wtools(*TRAIN, "--keep", "code")[1]


def test_skip_bad_leaves_out_and_names_a_row_of_predictions(wtools):
    Path("p.csv").write_text("grade,predicted\n0,0\n1,1\n,2\n2,2\n", "utf-8")
    assert "--skip-bad" in wtools("evaluate", "p.csv")[2]
    status, _, err = wtools("evaluate", "p.csv", "--skip-bad")
    assert status == 0 and "line 4" in err
    assert float(read("wtools-evaluate/scores.csv").set_index("score")["value"]["accuracy"]) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "options"),
    [
        (TRAIN, ["--size 32", "--crop 8 8", "--sheet a", "--backbone small"]),
        (["grade", *TRAIN[1:], "--check"], ["--size 32", "--sheet a"]),
        (["train", "clinic.xlsx", *TRAIN[2:]], ["--encoding cp1252"]),
        (["train", "$a^$.csv", "scans"], ["--decimal ,", "--replace a=1", "--keep a", "--text a"]),
        (["train", "folders"], ["--encoding cp1252", "--sheet a", "--grade a", "--rater a"]),
        (
            ["evaluate", "grader.npz", "clinic.csv"],
            [
                *("--ignore age", "--keep age", "--text age", "--features", "--kind plain"),
                *("--predicted a", "--confidence 0.9", "--image a", "--keep-masks"),
            ],
        ),
        (["evaluate", "p.csv"], ["--device cpu", "--no-split", "--case a", "--raters a,b"]),
        (["predict", "grader.npz", "clinic.csv"], ["--sheet a", "--sensitivity 0.9"]),
        (CLUSTER, ["--max-k 3", "--background white", "--keep size", "--sheet a"]),
        (["cluster", "scans", "-k", 2], ["--missing 9", "--replace a=1", "--weights a"]),
        (SITES, ["--time-limit 5", "--falls moved", "--open A", "--sheet a", "--cost p.csv"]),
    ],
)
def test_an_option_that_could_have_no_effect_is_refused(wtools, study, clinic, command, options):
    write_waits(9)
    Path("p.csv").write_text("grade,predicted\n0,0\n1,1\n", "utf-8")
    clinic(80).to_excel("clinic.xlsx", index=False)
    for grade, scan in enumerate(sorted(Path("scans").iterdir())[:2]):
        Path(f"folders/{grade}").mkdir(parents=True)
        Path(f"folders/{grade}/{scan.name}").write_bytes(scan.read_bytes())
    assert "grader.npz" not in command or wtools(*TRAIN)[0] == 0
    for option in map(str.split, options):
        status, _, err = wtools(*command, *option)
        assert status == 1 and option[0].strip("-") in err.splitlines()[-1], option


@pytest.mark.slow
@pytest.mark.parametrize(
    "option",
    [
        *("--seeds 0", "--folds 1", "--folds 500", "--device abacus", "--device cuda:99"),
        *("--train-size 0", "--threads 0", "--n-jobs 0", "--methods ce,ce"),
    ],
)
def test_a_check_refuses_what_the_run_refuses(wtools, option):
    command = ["grade", *TRAIN[1:], *option.split()]
    run, check = wtools(*command), wtools(*command, "--check")
    assert run[0] == check[0] == 1
    assert check[2].splitlines()[-1] == run[2].splitlines()[-1]


def test_evaluate_names_no_way_out_that_it_refuses(wtools, clinic):
    table = clinic(80).assign(scan_id=range(80), code=lambda t: t["stage"].map(STAGES.index))
    table.to_csv("clinic.csv", index=False)
    table.replace({"mild": "grave"}).to_csv("other.csv", index=False)
    assert "--keep" in wtools(*TRAIN, "--keep", "code")[1]
    status, out, _ = wtools("evaluate", "grader.npz", "clinic.csv")
    assert status == 0 and "--keep" not in out and "--ignore" not in out
    err = wtools("evaluate", "grader.npz", "other.csv")[2]
    assert "--skip-bad" in err and "--grades" not in err


def test_a_path_may_begin_with_a_tilde(wtools, tmp_path, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path))
    assert wtools(*SITES, "--out=~/plan")[0] == 0
    assert "the input" in wtools(*SITES, "--out=plan", "--candidates=~/plan/sites.csv")[2]


@pytest.mark.parametrize(
    "command",
    ["lab", "fetch", "grade", "train", "evaluate", "predict", "cluster", "sites", "assign", "mark"],
)
def test_help_describes_every_option(wtools, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "1000")
    status, usage, _ = wtools(command, "--help")
    # A description follows its option after a gap, or on the next line.
    entries = re.findall(r"^  \S.*(?:\n {4}.*)?", usage, re.M)
    assert status == 0 and len(entries) > 2
    assert [entry for entry in entries if not re.search(r"\S\s{2,}\S", entry)] == []


def test_help_lists_the_data_sets_and_the_presets_that_there_are(wtools, monkeypatch):
    monkeypatch.setenv("COLUMNS", "1000")

    def listed_by(call, *arguments):
        with pytest.raises(ValueError, match="must be one of") as error:
            call("?", *arguments)
        return set(re.findall(r"'(\w+)'", str(error.value)))

    sets = re.search(r"NAME +of (.*) \(all\)", wtools("fetch", "--help")[1])[1]
    assert set(sets.split(", ")) == listed_by(wt.datasets.fetch)
    presets = re.search(r"PRESET +(.*) \(auto\)", wtools("train", "--help")[1])[1]
    table = wt.datasets.synthetic_table(50)
    assert set(re.split(", | or ", presets)) == listed_by(wt.Recipe.preset, table)
