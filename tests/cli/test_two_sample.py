from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wtools as wt

pytestmark = pytest.mark.slow

COMMAND = "two-sample", "trial.csv", "-o", "out", "--by", "arm"


@pytest.fixture
def trial(wtools):
    """Synthetic: three arms of eight patients, each seen twice."""
    rng, ids = np.random.default_rng(0), np.arange(24).repeat(2)
    arms = np.array(["placebo", "=$a^$", "high, slow"])[ids % 3]
    wait = (rng.normal(size=24)[ids] + rng.normal(size=48) + 2 * (ids % 3)).round(1)
    table = pd.DataFrame(
        {"id": ids, "arm": arms, "wait": wait, "../$b^$": rng.integers(5, size=48)}
    )
    table.to_csv("trial.csv", index=False)
    return table


def test_each_group_is_compared_with_the_reference(wtools, trial, written):
    trial.loc[0, "wait"] = np.nan
    trial.to_csv("trial.csv", index=False, sep=";", decimal=",")
    options = "--values", "wait,../$b^$", "--patient", "id", "--reference", "Placebo"
    status, out, err = wtools(*COMMAND, *options)
    assert status == 0 and "left out 1 of 96 values: 1 with no wait" in err
    tests, shifts = pd.read_csv("out/tests.csv"), pd.read_csv("out/shifts.csv")
    keys = [(value, arm) for value in ("wait", "../$b^$") for arm in ("=$a^$", "high, slow")]
    assert tests["group"].tolist() == ["'=$a^$", "high, slow"] * 2
    for row, (value, arm) in enumerate(keys):
        a, b = (trial[trial["arm"] == each].dropna(subset=value) for each in ("placebo", arm))
        names, ids = ("placebo", arm), (a["id"], b["id"])
        result = wt.two_sample(a[value], b[value], patients=ids, names=names)
        for name in "distance", "pvalue", "location", "spread", "shape":
            assert tests.at[row, name] == pytest.approx(getattr(result, name))
        assert tests.loc[row, ["n_reference", "patients_group"]].tolist() == [len(a), 8]
        np.testing.assert_allclose(
            shifts.iloc[9 * row + 4, 4:].astype(float), result.shift([0.5]).iloc[0]
        )
        assert f"{value}: {result} With Holm's" in out
    # Holm's is the closed test of Bonferroni's: the worst of all the sets that hold a test.
    p = tests["pvalue"].to_numpy()
    sets = np.indices([2] * 4).reshape(4, -1).T[1:].astype(bool)
    worst = [max(own.sum() * p[own].min() for own in sets if own[k]) for k in range(4)]
    np.testing.assert_allclose(tests["holm"], np.minimum(worst, 1))
    assert out.startswith(Path("out/sentences.txt").read_text("utf-8"))
    figures = {"shift-1-wait-a", "shift-2-wait-high-slow", "shift-3-b-a", "shift-4-b-high-slow"}
    assert {name[:-4] for name in written("out") if name.endswith(".png")} == figures

    assert wtools(*COMMAND, "--values", "wait", "--groups", 'placebo,"high, slow"')[0] == 0
    assert [name for name in written("out") if name.endswith(".png")] == ["shift-1-wait.png"]


def test_ids_that_repeat_are_the_patients_unless_waived(wtools, trial):
    options = "--values", "wait", "--groups", "placebo", "=$a^$"
    _, out, err = wtools(*COMMAND, *options)
    assert "n = 16 in 8 patients" in out and "'id' repeats" in err
    _, out, err = wtools(*COMMAND, *options, "--no-patient")
    assert "(n = 16)" in out and "repeats" not in err
    trial.rename(columns={"id": "mouse"}).to_csv("trial.csv", index=False)
    assert "Each row was taken for a patient of its own" in wtools(*COMMAND, *options)[1]


def test_a_sheet_with_an_empty_column_and_a_summary_of_each_arm(wtools, trial):
    arms = trial.query("arm != '=$a^$'")[["id", "arm", "wait"]]
    summary = arms.groupby("arm")["wait"].agg(Total="sum", Mean="mean", SD="std").reset_index()
    sheet = pd.concat([arms, summary.melt("arm", var_name="id", value_name="wait")])
    sheet.to_excel("trial.xlsx", index=False, startcol=1)
    arms.to_csv("trial.csv", index=False)
    options = "--by", "arm", "--values", "wait"
    _, out, err = wtools("two-sample", "trial.xlsx", *options)
    assert "'Total', 'Mean', 'SD' were taken for summaries" in err
    assert "in 8 patients" in out and out == wtools("two-sample", "trial.csv", *options)[1]


def test_counts_of_words_and_of_bands(wtools):
    rows = "arm,pain,age,n\na,none,0-4,2\na,mild,5-9,3\nb,mild,5-9,1\nb,severe,10-14,3\n"
    Path("trial.csv").write_text(rows, "utf-8")
    words = "--replace", "none=0,mild=1,severe=2"
    assert wtools(*COMMAND, "--values", "pain,age", "--weights", "n", *words)[0] == 0
    tests = pd.read_csv("out/tests.csv")
    np.testing.assert_allclose(tests[["distance", "pvalue"]], [[1.15, 4 / 126], [5.75, 4 / 126]])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "needs --by and --values; trial.csv has the columns 'id', 'arm'"),
        (["--values", "wait"], "which groups? 'arm' has '=$a^$', 'high, slow', 'placebo'"),
        (["--values", "wait", "--reference", "drug"], "'drug' is empty, or misspelt"),
        (["--values", "wait", "--groups", "placebo"], "needs two groups"),
        (["--values", "wait,late", "--reference", "placebo"], "'placebo' is empty in 'late'"),
        (["--values", "wait", "--reference", "placebo", "--weights", "share"], "fractional"),
        (["--values", "wait", "--reference", "placebo", "--patient", "site"], "too few patients"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(wtools, trial, options, cause):
    late = trial["wait"].where(trial["arm"] != "placebo")
    trial.assign(late=late, share=0.5, site="x").to_csv("trial.csv", index=False)
    status, _, err = wtools(*COMMAND, *options)
    assert status == 1 and cause in err and not Path("out").exists()
