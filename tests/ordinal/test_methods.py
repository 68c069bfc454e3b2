import pytest
import torch

import wtools as wt

DATA = wt.datasets.synthetic_table(60)
RATED = wt.datasets.synthetic_table(60, raters=3)


@pytest.mark.slow
def test_the_built_in_methods_differ_but_for_cramers_two_names(tmp_path):
    methods = list(map(wt.method, wt.method_names()))
    small = {"preset": "quick", "epochs": 3, "seeds": 1, "folds": 2, "progress": False}
    rows = wt.compare(DATA, methods, folder=tmp_path, **small).predictions()
    totals = rows.groupby("method")["p1"].sum()
    assert totals.pop("energy") == pytest.approx(totals["cramer"])
    assert len(set(totals)) == 25


def test_a_variation_is_named_after_its_changes():
    assert wt.method("W2", mixture=0.5).name == "w2 (mixture=0.5)"
    assert wt.method("mc").name == "mc"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wt.method("w3"), "Unknown method 'w3'.*w2-smooth"),
        (lambda: wt.method("ce", reading="max"), "'max'"),
        (lambda: wt.method("ce", head="linear"), "head must be"),
        (lambda: wt.method("w1", warm_start=1), "warm_start"),
        (lambda: wt.method("w1", mixture=2), "mixture"),
        (lambda: wt.method("rg", mixture=0.5), "regression head"),
        (lambda: wt.Method("mine", torch.nn.CrossEntropyLoss), "callable as"),
        (lambda: wt.train(DATA, wt.Method("mine", wt.CramerLoss(reduction="none"))), "one diff"),
        (lambda: wt.Method("", wt.CramerLoss()), "name must be text"),
        (lambda: wt.train(RATED, wt.Method("mine", torch.nn.NLLLoss())), "histograms of votes"),
    ],
)
def test_bad_methods_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
