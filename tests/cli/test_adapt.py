"""``wtools adapt``."""

from pathlib import Path

import pandas as pd
import pytest

import wtools as wt


@pytest.mark.slow
def test_an_adapted_grader_is_scored_and_used_like_any_other(wtools, clinic):
    clinic(300).rename(columns={"stage": "reading"}).to_csv("here.csv", index=False)
    there = clinic(1200, 1).rename(columns={"stage": "reading"})
    there["marker"] -= 1  # Another assay.
    there.assign(split=["train"] * 800 + ["test"] * 400).to_csv("there.csv", index=False)
    scale = "--grade reading --grades none,mild,severe --preset quick -q"
    assert wtools("train", "here.csv", *scale.split())[0] == 0

    status, out, err = wtools("adapt", "grader.npz", "there.csv", "--refer", "severe")
    assert (status, err) == (0, "") and "with 800 of the 1200 rows" in out
    assert str(wt.load_model("adapted.npz").referral("severe")) in out
    ratios = []
    for grader, options in ("grader.npz", []), ("adapted.npz", ["--refer", "severe"]):
        assert wtools("evaluate", grader, "there.csv", *options)[::2] == (0, "")
        scores = pd.read_csv("wtools-evaluate/scores.csv", index_col="score")
        ratios.append(scores.loc["oe (>= severe)"])
    assert ratios[0]["low"] > 2 and ratios[1]["low"] < 1 < ratios[1]["high"]
    assert {"slope (>= mild)", "ppv", "npv"} <= set(scores.index)

    there[:40].to_csv("few.csv", index=False)
    status, _, err = wtools("adapt", "grader.npz", "few.csv", "-o", "few.npz")
    assert status == 1 and "needs 30 patients" in err and not Path("few.npz").exists()
    assert wtools("adapt", "grader.npz", "there.csv", "-o", "grader.npz")[0] == 1
