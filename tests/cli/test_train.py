"""From a table or images to a grader, its scores and its referrals. All data are synthetic."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wtools as wt

STAGES = ["none", "mild", "severe"]
QUICK = ["--preset", "quick", "--epochs", 30, "-q"]
COLUMNS = [f"p({stage})" for stage in STAGES]


def read(path):
    return pd.read_csv(path, dtype={"name": str}, keep_default_na=False)


@pytest.fixture
def trained(wtools, clinic):
    clinic(400).to_csv("clinic.csv", index=False)
    clinic(60, 1).to_csv("other.csv", index=False)
    assert wtools("train", "clinic.csv", "--grades", ",".join(STAGES), *QUICK)[0] == 0
    return wt.load_model("grader.npz")


@pytest.mark.slow
def test_columns_are_found_by_name_and_a_missing_one_is_named(wtools, trained):
    table = pd.read_csv("other.csv")
    table.iloc[:, ::-1].assign(ward="B").to_csv("turned.csv", index=False)
    table.drop(columns="marker").to_csv("short.csv", index=False)
    for name in ("other", "turned"):
        assert wtools("predict", "grader.npz", f"{name}.csv", "-o", f"{name}-out.csv")[0] == 0
        assert wtools("evaluate", "grader.npz", f"{name}.csv", "-o", name)[0] == 0
    answer = Path("other-out.csv").read_bytes()
    assert Path("turned-out.csv").read_bytes() == answer
    assert read("turned/scores.csv").equals(read("other/scores.csv"))
    np.testing.assert_allclose(read("other-out.csv")[COLUMNS], trained.predict_proba(table))

    for command, out in ("predict", "other-out.csv"), ("evaluate", "short"):
        status, _, errors = wtools(command, "grader.npz", "short.csv", "-o", out)
        assert status == 1
        assert "'marker'" in errors
    assert Path("other-out.csv").read_bytes() == answer


@pytest.mark.slow
def test_written_predictions_score_as_the_grader_does(wtools, trained):
    wtools("evaluate", "grader.npz", "other.csv", "-o", "first")
    assert wtools("evaluate", "first/predictions.csv", "--patient", "name", "-o", "again")[0] == 0
    first, again = (read(f"{out}/scores.csv").set_index("score") for out in ("first", "again"))
    pd.testing.assert_series_equal(again["value"], first["value"])


def test_negative_grades_are_written_as_they_were_given(wtools, clinic):
    clinic().replace(dict(zip(STAGES, ["-1", "0", "1"], strict=True))).to_csv("a.csv", index=False)
    assert "'-1'" in wtools("train", "a.csv", *QUICK)[2]  # It often stands for "ungradable".
    assert wtools("train", "a.csv", "--grades=-1,0,1", *QUICK)[0] == 0
    assert wtools("predict", "grader.npz", "a.csv")[0] == 0
    assert set(read("predictions.csv")["grade"]) == {-1, 0, 1}


@pytest.mark.slow
def test_an_outside_set_may_lack_a_grade_and_is_checked_for_shared_patients(wtools, trained):
    table = pd.read_csv("other.csv")
    table[table["stage"] != "none"].to_csv("sick.csv", index=False)
    status, _, errors = wtools("evaluate", "grader.npz", "sick.csv")
    assert status == 0
    assert "training" not in errors
    assert set(read("wtools-evaluate/predictions.csv")["grade"]) == {"mild", "severe"}
    assert "training" in wtools("evaluate", "grader.npz", "clinic.csv")[2]


@pytest.mark.slow
def test_merged_grades_and_awkward_names_are_written_as_text(wtools, clinic):
    for name, seed in ("clinic", 0), ("other", 1):
        table = clinic(300, seed).replace({"severe": "=2+"})
        table.assign(patient="@" + table["patient"]).to_csv(f"{name}.csv", index=False)
    assert wtools("train", "clinic.csv", "--grades", "none+mild,=2+", *QUICK)[0] == 0
    assert wtools("evaluate", "grader.npz", "other.csv")[0] == 0
    assert wtools("predict", "grader.npz", "other.csv", "--coverage", 0.9)[0] == 0
    for file in "predictions.csv", "wtools-evaluate/predictions.csv":
        assert set(read(file)["grade"]) == {"none/mild", "'=2+"}
        assert read(file)["name"][0] == "'@P1-0"
    assert set(read("predictions.csv")["high"]) == {"none/mild", "'=2+"}
    assert wtools("evaluate", "wtools-evaluate/predictions.csv", "-o", "again")[0] == 0
    np.testing.assert_allclose(
        *(read(f"{k}/scores.csv").value for k in ("again", "wtools-evaluate"))
    )


@pytest.mark.slow
def test_raters_give_their_agreement_beside_the_graders(wtools, clinic):
    for name, seed in ("clinic", 0), ("other", 1):
        table = clinic(200, seed).rename(columns={"stage": "A"})
        table["B"] = table["A"].where(table.index % 4 > 0, "mild")
        table.to_csv(f"{name}.csv", index=False)
    scale = "--grades", ",".join(STAGES)
    assert wtools("train", "clinic.csv", "--raters", "A,B", *scale, *QUICK)[0] == 0
    assert wtools("evaluate", "grader.npz", "other.csv")[0] == 0
    scores = read("wtools-evaluate/scores.csv").set_index("score")["value"]
    gaps = table["A"].map(STAGES.index) - table["B"].map(STAGES.index)
    assert float(scores["mae_between_raters"]) == pytest.approx(gaps.abs().mean())


@pytest.mark.slow
def test_the_three_commands_take_images(wtools, study):
    reading, names = study[1:5], ["none", "$x^$", "2+"]
    options = "--preset", "quick", "--epochs", 3, "--calibration", 0.4, "-q"
    assert wtools("train", *reading, *options)[0] == 0
    status, _, errors = wtools("evaluate", "grader.npz", *reading[:2])
    assert status == 0
    assert "training" in errors
    referral = "--refer", "$x^$", "--sensitivity", 0.3, "--confidence", 0.3
    assert wtools("predict", "grader.npz", "scans", *referral)[0] == 0
    written, direct = read("predictions.csv"), wt.load_model("grader.npz").grade("scans")
    assert written["grade"].tolist() == direct["grade"].tolist()
    np.testing.assert_allclose(written[[f"p({n})" for n in names]], direct.iloc[:, 2:])
    assert "grades images" in wtools("predict", "grader.npz", reading[0])[2]
    for option in ["--case", "a"], ["--encoding", "cp1252"], ["--missing", ""]:
        assert f"no use for {option[0]}" in wtools("predict", "grader.npz", "scans", *option)[2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("predict grader.npz other.csv --refer severe", "59"),
        ("predict grader.npz other.csv --refer grave", "'grave' is not on the scale"),
        ("predict grader.npz other.csv --refer none", "lowest"),
        ("predict grader.npz other.csv --sensitivity 0.9", "needs --refer"),
        ("predict grader.npz other.csv --coverage 90", "coverage"),
        ("predict grader.npz other.csv -o other.csv", "would overwrite"),
        ("predict grader.npz other.csv clinic.csv", "give one CSV"),
        ("predict other.csv grader.npz", "other.csv"),
        ("predict grader.npz absent.csv", "absent.csv"),
        ("evaluate grader.npz", "a graded set"),
        ("evaluate other.csv --refer mild", "need a grader"),
        ("train clinic.csv -o grader.csv", "ends in .npz"),
        ("train clinic.csv --ignore age --kind fundus", "--ignore is not for images"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(wtools, trained, command, cause):
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    status, _, errors = wtools(*command.split())
    assert status == 1
    assert cause in errors
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


@pytest.mark.slow
def test_the_second_file_finds_the_training_set_and_the_grader_works_without_it(wtools, trained):
    Path("link.npz").symlink_to("grader.npz")
    status, out, _ = wtools(
        "train", "other.csv", "--grades", ",".join(STAGES), *QUICK, "-olink.npz"
    )
    assert status == 0 and "grader.npz.private at home" in out
    _, out, errors = wtools("evaluate", "link.npz", "other.csv")
    assert "shares with the training set" in errors and "not checked" not in out
    Path("grader.npz.private").unlink()
    status, out, errors = wtools("evaluate", "grader.npz", "other.csv")
    assert (status, errors) == (0, "") and "not checked" in out


def test_a_row_of_totals_keeps_its_place_with_no_grade(wtools, clinic):
    table = clinic(200).replace(dict(zip(STAGES, ["1", "1.5", "2"], strict=True)))
    table.to_csv("clinic.csv", index=False)
    assert wtools("train", "clinic.csv", "--grades", "1,1.5,2", *QUICK)[0] == 0
    new = table[:20].drop(columns="stage")
    new.loc[20] = {"patient": "Total", "marker": new["marker"].sum(), "age": new["age"].sum()}
    new.to_csv("new.csv", index=False)
    status, out, _ = wtools("predict", "grader.npz", "new.csv", "--coverage", 0.8)
    *rows, total = (
        line.split(",") for line in Path("predictions.csv").read_text("utf-8").splitlines()
    )
    assert status == 0 and "Graded 20 cases" in out and total == ["Total", *[""] * 6]
    assert rows[0] == ["name", "grade", "low", "high", "p(1)", "p(1.5)", "p(2)"]
    assert {cell for row in rows[1:] for cell in row[1:4]} == {"1", "1.5", "2"}


@pytest.mark.slow
def test_a_grade_with_no_case_is_named_as_the_user_has_it(wtools):
    pd.DataFrame({"grade": [*range(1, 7)] * 5, "predicted": [1, 2, 3, 4, 5, 7] * 5}).join(
        pd.DataFrame(np.full((30, 7), 1 / 7), columns=[f"p({k})" for k in range(1, 8)])
    ).to_csv("p.csv", index=False)
    assert wtools("evaluate", "p.csv")[0] == 0
    notes = " ".join(read("wtools-evaluate/scores.csv")["notes"])
    assert re.search(r"case has (the )?grade 7", notes) and not re.search(r"image|\[6]", notes)


@pytest.mark.slow
def test_the_median_vote_of_an_outside_set_is_on_the_merged_scale(wtools, clinic):
    votes = {"A": "none", "B": "mild", "C": "severe"}
    clinic(100).drop(columns="stage").assign(**votes).to_csv("other.csv", index=False)
    clinic(100, 1).to_csv("clinic.csv", index=False)
    assert wtools("train", "clinic.csv", "--grades", "clear+none,mild,severe", *QUICK)[0] == 0
    assert wtools("evaluate", "grader.npz", "other.csv", "--raters", "A,B,C")[0] == 0
    assert set(read("wtools-evaluate/predictions.csv")["grade"]) == {"mild"}


@pytest.mark.slow
def test_evaluate_names_the_rows_that_it_skips_and_a_mistyped_heading(wtools, trained, clinic):
    clinic(60, 1).replace({"stage": {"mild": ""}}).to_csv("gaps.csv", index=False)
    assert "empty grade" in wtools("evaluate", "grader.npz", "gaps.csv", "--skip-bad")[1]
    for command in "evaluate", "predict":
        assert "'agee'" in wtools(command, "grader.npz", "other.csv", "--missing", "agee=9")[2]


@pytest.mark.slow
def test_evaluate_scores_anyones_probabilities_beside_their_own_decisions(wtools):
    # The columns are out of order, and the last decision is not the likeliest grade.
    rows = "1,1,.2,.7,.1\n3,3,.6,.3,.1\n5,5,.1,.1,.8\n5,5,.5,.1,.4\n" * 5
    Path("p.csv").write_text("grade,predicted,p(3),p(1),p(5)\n" + rows, "utf-8")
    assert wtools("evaluate", "p.csv", "--grades", "1,3,5")[0] == 0
    scores = pd.read_csv("wtools-evaluate/scores.csv", index_col="score")["value"]
    assert scores["accuracy"] == 1
    assert scores["nll"] == pytest.approx(-np.log([0.7, 0.6, 0.8, 0.4]).mean())
