"""The study's code on synthetic tables, and its stored verdicts against its plan."""

import importlib
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import wtools as wt
from wtools._files import course_folder
from wtools.grading._reports import verdict

STUDY = course_folder() / "data" / "study"


@pytest.fixture
def study(monkeypatch, cache):
    monkeypatch.syspath_prepend(STUDY)
    return importlib.import_module


def test_its_intervals_are_those_of_a_comparison(study):
    judging, claim = study("_judging"), study("_plan").Claim("c", "energy", "ce")
    data = wt.datasets.synthetic_table(150)
    runs = wt.compare(data, ["ce", "energy"], preset="quick", epochs=10, folds=2, progress=False)
    found = judging.claims_of(judging.draws_of(runs), [claim], [("tuned", "rps"), ("tuned", "mae")])
    margins = {"qwk": 0.02, "rps": 0.002, "mae": 0.02}
    expected = runs.reread(reading="tuned", temperature=True).verdicts(margins=margins)
    columns = ["gain", "low", "high", "verdict"]
    pd.testing.assert_frame_equal(found[columns], expected[columns].reset_index(drop=True))


def test_across_tables_the_interval_is_the_paired_t(study):
    judging, claim = study("_judging"), study("_plan").Claim("c", "a", "b")
    scores = np.random.default_rng(0).random((7, 2, 3, 2))  # Tables, methods, seeds, resamples.
    units = (
        judging.as_one_unit({(m, "tuned", "qwk"): x for m, x in zip("ab", t, strict=True)})
        for t in scores
    )
    (row,) = judging.claims_of(judging.joined(units), [claim], []).itertuples()
    theirs = stats.ttest_rel(*scores[..., 0].mean(axis=2).T).confidence_interval()
    assert (row.low, row.high, row.units) == pytest.approx((*theirs, 7))


def test_a_part_replaces_its_own_rows_alone(study, tmp_path):
    store, path = study("_judging").store, tmp_path / "rows.csv"
    for data, size, value in ("b", 1, 1.0), ("a", 1, 2.0), ("b", 2, 3.0), ("b", 1, 4.0):
        store(path, pd.DataFrame({"value": [value]}), data=data, size=size)
    assert pd.read_csv(path).to_numpy().tolist() == [["a", 1, 2], ["b", 1, 4], ["b", 2, 3]]


def test_raters_who_follow_lius_table_are_found_to(study):
    rng = np.random.default_rng(0)
    votes = rng.multinomial(9, wt.Smoothing().table(5)[rng.integers(5, size=400)])
    with warnings.catch_warnings(action="ignore"):
        table = study("_raters").agreement(wt.GradedFeatures(rng.random((400, 1)), votes=votes))
    shares = table.dropna().pivot(index=["measure", "apart"], columns="source", values="value")
    assert np.ptp(shares.to_numpy(), axis=1).max() < 0.03


def test_the_code_has_the_plans_claims_and_margins(study):
    plan = (STUDY / "README.md").read_text(encoding="utf-8")
    rows = re.findall(r"\| `([\w-]+)` \| `([\w-]+)` \|([\d. ]+)\| ([\d.]+) \|", plan)
    planned = {
        (a, b, str(float(gain.strip() or "nan")), float(margin)) for a, b, gain, margin in rows
    }
    assert planned == {
        (c.method, re.sub(r"-\d+$", "", c.baseline), str(c.published), c.margin)
        for c in study("_plan").CLAIMS
    }


def test_each_stored_verdict_follows_from_its_interval():
    claims = wt.datasets.results("study/claims")
    # Stored bounds are rounded, so one that sits on a boundary could have been on either side.
    clear = claims.query("low != 0 and high != 0 and high != margin")
    assert len(clear) > 1000
    assert [verdict(*row) for row in clear[["low", "high", "margin"]].to_numpy()] == list(
        clear["verdict"]
    )
