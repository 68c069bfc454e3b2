"""``wtools grade``. All data are synthetic."""

import json
from pathlib import Path

import pandas as pd
import pytest
import torch
from PIL import Image

import wtools as wt

STAGES = ["none", "mild", "severe"]


QUICK = ["--preset", "quick", "--epochs", 30, "-q"]


def read(path):
    return pd.read_csv(path, dtype={"name": str}, keep_default_na=False)


@pytest.mark.slow
def test_grade_writes_what_compare_finds(wtools, study, written):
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


def test_grade_lists_every_bad_row_and_can_go_on_without_them(wtools, study, written):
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


def test_our_figures_are_never_read_as_data(wtools, study):
    for row, path in enumerate(sorted(Path("scans").iterdir())):
        Path(f"set/{row % 2}").mkdir(parents=True, exist_ok=True)
        path.rename(f"set/{row % 2}/{path.name}")
    Path("set/out").mkdir()
    assert wtools("grade", "set", "--check", "-o", "set/out")[0] == 0
    Image.new("L", (8, 8)).save("set/out/confusion.png")
    assert len(wt.read_graded_images("set")) == 30


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
@pytest.mark.parametrize(
    ("device", "cause"), [("cuda", "no such GPU"), ("gpu", "no device called")]
)
def test_a_device_that_is_not_there(wtools, study, device, cause):
    status, _, err = wtools(*study, "--device", device)
    assert status == 1 and cause in err and "(--device) to " in err


@pytest.mark.slow
def test_the_knees_have_their_patients_with_no_option(wtools, real_data):
    if not (knees := real_data / "knee" / "kneeKL224").is_dir():
        pytest.skip("needs the knee radiographs")
    status, out, _ = wtools("grade", knees, "--check")
    assert status == 0 and "8260 images" in out and "4130 patients" in out
    assert "cannot be told" not in out and "both sides" not in out


@pytest.mark.slow
def test_grade_compares_methods_on_a_table(wtools, clinic):
    clinic(120).to_csv("clinic.csv", index=False)
    options = "--grades", ",".join(STAGES), "--methods", "ce,recommended", "--seeds", 1
    assert wtools("grade", "clinic.csv", *options, *QUICK)[0] == 0
    table = read("wtools-grade/table.csv")
    assert table["method"].tolist() == ["ce", "recommended"]
    assert (table["qwk"] > 0.6).all()


@pytest.mark.slow
@pytest.mark.parametrize("scale", [["1", "2", "3"], ["1", "1.5", "2"], STAGES])
def test_a_comparisons_predictions_have_the_users_grades_and_score_again(wtools, clinic, scale):
    table = clinic(120).replace(dict(zip(STAGES, scale, strict=True)))
    table.to_csv("clinic.csv", index=False)
    options = "--grades", ",".join(scale), "--methods", "ce", "--seeds", 1, "--folds", 2
    assert wtools("grade", "clinic.csv", *options, *QUICK)[0] == 0
    rows = pd.read_csv("wtools-grade/predictions.csv", dtype=str)
    assert sorted(rows["grade"]) == sorted(table["stage"])
    assert list(rows)[-3:] == [f"p({name})" for name in scale]
    assert wtools("evaluate", "wtools-grade/predictions.csv")[0] == 0
    again = pd.read_csv("wtools-evaluate/scores.csv", index_col="score")["value"]
    assert again["qwk"] == pytest.approx(read("wtools-grade/table.csv")["qwk"][0], abs=0.02)
    assert f"tnr (>= {scale[2]})" in again
