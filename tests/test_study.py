"""The study's code on synthetic tables, and its stored verdicts against its plan."""

import dataclasses
import importlib
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

import wtools as wt

STUDY = Path(__file__).parents[1] / "data" / "study"


@pytest.fixture
def study(monkeypatch, cache):
    monkeypatch.syspath_prepend(STUDY)
    return importlib.import_module


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("eta", [wt.Smoothing().eta, 0.5])
def test_the_raters_are_found_near_lius_table_only_if_they_follow_it(study, eta):
    rng = np.random.default_rng(0)
    votes = rng.multinomial(9, wt.Smoothing(eta=eta).table(5)[rng.integers(5, size=400)])
    with warnings.catch_warnings(action="ignore"):
        table = study("_raters").agreement(wt.GradedFeatures(rng.random((400, 1)), votes=votes))
    shares = table.dropna().pivot(index=["measure", "apart"], columns="source", values="value")
    gap = (shares["radiologists"] - shares["Liu et al."]).abs().max()
    if eta == wt.Smoothing().eta:
        assert gap < 0.03 and np.ptp(shares.to_numpy(), axis=1).max() < 0.03
    else:
        assert gap > 0.3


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


@pytest.mark.parametrize("name, fewest", [("claims", 1000), ("follow_up_claims", 18)])
def test_each_stored_verdict_follows_from_its_interval_by_the_plans_rule(name, fewest):
    # Stored bounds are rounded, so one that sits on a boundary could have been on either side.
    claims = wt.datasets.results(f"study/{name}").query("low != 0 and high != 0 and high != margin")
    assert len(claims) > fewest
    said = claims["verdict"]
    assert (said == "a gain").equals(claims["low"] > 0)
    assert (said == "a loss").equals(claims["high"] < 0)
    is_small = (claims["low"] < 0) & claims["high"].between(0, claims["margin"])
    assert (said == "no gain beyond " + claims["margin"].map("{:g}".format)).equals(is_small)


@pytest.mark.parametrize("prefix", ["", "follow_up_"])
def test_the_stored_gains_are_the_differences_of_the_stored_scores(prefix):
    keys = ["data", "reading"] if prefix else ["data", "size", "reading"]
    qwk = wt.datasets.results(f"study/{prefix}scores").set_index([*keys, "method"])["qwk"]
    claims = wt.datasets.results(f"study/{prefix}claims").query("score == 'qwk'")
    ours, theirs = (
        qwk[pd.MultiIndex.from_frame(claims[[*keys, side]])].to_numpy()
        for side in ("method", "baseline")
    )
    np.testing.assert_allclose(claims["gain"], ours - theirs, atol=1.5e-4)  # Three roundings.


def test_the_follow_ups_arms_get_equal_trials_and_a_rate_inside_those_tried(study):
    search = study("_search")
    for arm in search.STAGES:
        for peak in 2.5e-4, 8e-4, 3e-3:
            trials = []
            for _, recipe in search.proposals(8e-4, arm, trials):
                merit = recipe["class_weights"] - abs(np.log(recipe["learning_rate"] / peak))
                trials.append(recipe | {"qwk_mode": merit, "qwk_tuned": merit})
            best, rates = search.best_of(trials), [each["learning_rate"] for each in trials]
            assert len(pd.DataFrame(trials).drop_duplicates()) == len(trials) == 14
            assert min(rates) < best["learning_rate"] < max(rates)
            assert best["learning_rate"] == pytest.approx(peak, rel=0.3)
            assert best["class_weights"] == max(each["class_weights"] for each in trials)


def test_the_stored_trials_are_those_that_the_search_proposes(study):
    search, arms = study("_search"), wt.datasets.results("study/trials").groupby(["data", "arm"])
    assert len(arms) == 6
    for (_, arm), rows in arms:
        trials, stored = [], rows.to_dict("records")
        proposed = search.proposals(stored[0]["learning_rate"], arm, trials)
        for (stage, recipe), trial in zip(proposed, stored, strict=True):
            assert stage == trial["stage"]
            assert recipe == pytest.approx({name: trial[name] for name in recipe}, nan_ok=True)
            trials.append(trial)


def test_the_repaired_method_is_the_recipe_that_won(study):
    rows = wt.datasets.results("study/trials").query("data == 'RetinaMNIST' and arm == 'transport'")
    won, named = study("_search").best_of(rows.to_dict("records")), wt.method("w2-repaired")
    for repair in "warm_start", "mixture", "class_weights":
        assert getattr(named, repair) == won[repair]
    loss = wt.WassersteinLoss(wt.Huber(won["delta"]), smoothing=wt.Smoothing(won["xi"], won["eta"]))
    logits, grades = torch.linspace(-9, 9, 25).sin().view(5, 5), torch.arange(5)
    torch.testing.assert_close(named.loss(logits, grades), loss(logits, grades))


@pytest.mark.slow
def test_the_follow_ups_search_never_reads_a_test_grade(study, tmp_path, monkeypatch):
    search, data, found = study("_search"), wt.datasets.synthetic_table(120), []
    split = np.where(np.arange(120) < 40, "test", "train")
    for grades in data.grades, np.where(split == "test", 4 - data.grades, data.grades):
        monkeypatch.setattr(search, "TRIALS", tmp_path / f"{len(found)}.csv")
        cases = dataclasses.replace(data, grades=grades, split=split)
        options = {"preset": "quick", "epochs": 3, "progress": False}
        task = search.Task("synthetic", cases, options, 0.05, 1, 2)
        assert search.searched(task, "transport") == search.searched(task, "transport")
        found.append(pd.read_csv(search.TRIALS).drop(columns="minutes"))
    pd.testing.assert_frame_equal(*found)
    assert found[0]["qwk_mode"].nunique() > 3
