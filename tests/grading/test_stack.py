"""Heads trained as one batch are those trained one at a time."""

import numpy as np
import pytest
import torch
from wtools.grading._setup import Setup

import wtools as wt
from wtools.grading import _fit, _stack
from wtools.grading._splits import deal, groups_of

SOFTMAX = [
    *map(wt.method, ["ce", "w2", "ce-smooth", "huber-smooth", "cramer", "step", "energy"]),
    wt.method("w1", warm_start=0.4, name="warm"),
    wt.method("w2-smooth", mixture=0.3, name="mixed"),
]
TUNED = {"epochs": 6, "members": 2, "learning_rate": (0.02, 0.1), "weight_decay": (0.001, 0.1)}


def both_ways(setup, methods):
    data, groups = setup.data, groups_of(setup.data)
    plans = [
        _fit.Plan(deal(rows, data.grades, groups, 3, seed)[: setup.recipe.members], seed, scored)
        for seed in (0, 1)
        for rows, scored in deal(np.arange(len(data)), data.grades, groups, 3, seed)[:1]
    ]
    found = {True: [], False: []}
    for stacked, models in found.items():
        _fit.fit_models(setup, methods, plans, lambda *a, m=models: m.append(a[2]), stacked=stacked)
    return zip(found[True], found[False], strict=True)


def assert_same(setup, methods, tolerance=1e-8):
    assert len({_stack.family(each, setup.recipe) for each in methods} - {None}) == 1
    for together, alone in both_ways(setup, methods):
        assert together.settings == alone.settings
        np.testing.assert_allclose(together.history, alone.history, 0, tolerance)
        for name in ("run/predictions", "run/validation"):
            np.testing.assert_allclose(together._private[name], alone._private[name], 0, tolerance)


def table(data, **settings):
    return Setup(data, wt.Recipe.preset("table", data, **TUNED | settings))


@pytest.fixture(autouse=True)
def stacks(monkeypatch):
    """Fails a test in which no stack trained, so that none compares a loop with itself."""
    trained, fit = [], _stack.Stack.fit
    monkeypatch.setattr(_stack.Stack, "fit", lambda self, *a: (trained.append(self), fit(self, *a)))
    yield trained
    assert trained


@pytest.mark.parametrize("settings", [{}, {"batch_size": 14, "hidden": 0}, {"tune_by": "qwk"}])
def test_methods_of_one_head(graded, settings):
    assert_same(table(graded(97), **settings), SOFTMAX)


@pytest.mark.parametrize(
    "name", ["rg", "poisson", "mt", "sb", "corn", "cumulative-link", "recommended"]
)
@pytest.mark.parametrize("class_weights", [0, 0.5])
def test_every_other_head(graded, name, class_weights):
    assert_same(table(graded(97), batch_size=30), [wt.method(name, class_weights=class_weights)])


@pytest.mark.parametrize("schedule", ["plateau", "constant"])
def test_heads_stop_at_different_epochs(graded, schedule, stacks):
    settings = {"epochs": 30, "early_stopping": True, "schedule": schedule, "members": 1}
    setup = table(graded(61), **settings, learning_rate=(0.003, 0.3), weight_decay=0)
    assert_same(setup, [SOFTMAX[0], SOFTMAX[-2]], 1e-6)
    assert stacks[0].stopping.running.any() and not stacks[0].stopping.running.all()


@pytest.mark.parametrize("names", [["ce", "w2-smooth", "cramer"], ["rg"], ["corn"], ["mt"]])
def test_votes(graded, names):
    votes = np.random.default_rng(0).multinomial(3, [0.5, 0.3, 0.2], 97)
    assert_same(table(graded(97, votes=votes), batch_size=30), list(map(wt.method, names)))


def test_frozen_features_in_single_precision(shades, cache):
    torch.manual_seed(0)
    backbone = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(192, 12))
    recipe = wt.Recipe.preset("frozen", shades, backbone=backbone, **TUNED, batch_size=16)
    assert_same(Setup.prepare(shades, recipe, "cpu", False), SOFTMAX[:3], 1e-4)


def test_lanes_that_exceed_the_memory_are_divided(graded, monkeypatch, stacks):
    monkeypatch.setattr(_stack.Lane, "n_bytes", lambda *_: _stack.BYTES_AT_ONCE // 3)
    assert_same(table(graded(97)), SOFTMAX[:2])
    assert [len(stack.lanes) for stack in stacks] == [3, 1]


def test_a_run_does_not_depend_on_its_company(graded, tmp_path):
    options = {"seeds": [1], "folds": 2, "progress": False, **TUNED}
    alone = wt.compare(graded(97), ["w2"], folder=tmp_path / "a", **options)
    options |= {"seeds": 2, "folder": tmp_path / "b"}
    company = wt.compare(graded(97), ["ce", "rg", "w2"], **options).predictions("w2")
    columns = ["p0", "p1", "p2"]
    np.testing.assert_allclose(company.query("seed == 1")[columns], alone.predictions()[columns])


def test_a_head_that_diverges_is_named_and_the_others_are_kept(graded, tmp_path):
    infinite = wt.Method("infinite", wt.WassersteinLoss(wt.Cost(lambda d: d * 1e307)))
    with pytest.raises(FloatingPointError, match="'infinite'"):
        wt.compare(graded(97), ["ce", infinite], seeds=1, folds=2, folder=tmp_path, epochs=2)
    assert len(list((tmp_path / "runs").glob("*.npz"))) == 2
