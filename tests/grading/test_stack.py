"""Heads trained as one batch are those trained one at a time."""

import dataclasses
import json

import numpy as np
import pytest
import torch
from torch import nn

import wtools as wt

SOFTMAX = [
    *map(wt.method, ["ce", "w2", "ce-smooth", "huber-smooth", "cramer", "step", "energy"]),
    wt.method("w1", warm_start=0.4, name="warm"),
    wt.method("w2-smooth", mixture=0.3, name="mixed"),
]


TUNED = {"epochs": 6, "members": 2, "learning_rate": (0.02, 0.1), "weight_decay": (0.001, 0.1)}


class Own(nn.Module):
    """The same loss, but as a user's own, which trains by itself."""

    def __init__(self, loss):
        super().__init__()
        self.loss = loss

    def forward(self, outputs, targets):
        return self.loss(outputs, targets)


@pytest.fixture(autouse=True)
def lanes(monkeypatch):
    """The numbers of lanes in the stacks that trained: only they multiply batches of matrices."""
    seen, multiply = set(), torch.baddbmm
    monkeypatch.setattr(torch, "baddbmm", lambda *a: seen.add(len(a[0])) or multiply(*a))
    return seen


@pytest.fixture
def assert_same(lanes, tmp_path, cache):
    def trained(data, methods, folder, settings):
        """Each run's model and arrays, by its method and seed."""
        data = dataclasses.replace(data, split=np.where(np.arange(len(data)) < 20, "test", "train"))
        wt.compare(data, methods, folder=folder, seeds=2, progress=False, **TUNED | settings)
        runs = {}
        for path in folder.glob("runs/*.npz"):
            with np.load(path) as arrays:
                model = json.loads(arrays["settings.json"])
                runs[model.pop("method")["name"], model["seed"]] = model, dict(arrays)
        return runs

    def assert_same(data, methods, tolerance=1e-8, **settings):
        own = [wt.method(each, loss=Own(each.loss), name=each.name) for each in methods]
        alone = trained(data, own, tmp_path / "alone", settings)
        assert not lanes
        together = trained(data, methods, tmp_path / "together", settings)
        assert lanes and len(together) == 2 * len(methods)
        for run, (model, arrays) in together.items():
            for name in ("learning_rate", "weight_decay", "preparation"):
                assert model[name] == alone[run][0][name]
            for name in ("history", "run/predictions", "run/validation"):
                np.testing.assert_allclose(arrays[name], alone[run][1][name], 0, tolerance)
        return [len(arrays["history"]) for _, arrays in together.values()]

    return assert_same


LINEAR = {"batch_size": 14, "hidden": 0, "early_stopping": True}  # Or L-BFGS would take over.


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, LINEAR, {"tune_by": "qwk"}])
def test_methods_of_one_head(assert_same, graded, settings):
    assert_same(graded(97), SOFTMAX, **settings)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["rg", "poisson", "mt", "sb", "corn", "cumulative-link", "recommended"]
)
@pytest.mark.parametrize("class_weights", [0, 0.5])
def test_every_other_head(assert_same, graded, name, class_weights):
    assert_same(graded(97), [wt.method(name, class_weights=class_weights)], batch_size=30)


@pytest.mark.slow
@pytest.mark.parametrize("schedule", ["plateau", "constant"])
def test_heads_stop_at_different_epochs(assert_same, graded, schedule):
    settings = {"epochs": 30, "early_stopping": True, "schedule": schedule, "members": 1}
    settings |= {"learning_rate": 0.3, "weight_decay": 0}
    assert len(set(assert_same(graded(61), [SOFTMAX[0], SOFTMAX[-2]], 1e-6, **settings))) > 1


@pytest.mark.slow
@pytest.mark.parametrize("names", [["ce", "w2-smooth", "cramer"], ["rg"], ["corn"], ["mt"]])
def test_votes(assert_same, graded, names):
    votes = np.random.default_rng(0).multinomial(3, [0.5, 0.3, 0.2], 97)
    assert_same(graded(97, votes=votes), list(map(wt.method, names)), batch_size=30)


@pytest.mark.slow
def test_frozen_features_in_single_precision(assert_same, shades):
    torch.manual_seed(0)
    backbone = nn.Sequential(nn.Flatten(), nn.Linear(192, 12))
    assert_same(shades, SOFTMAX[:3], 1e-4, backbone=backbone, batch_size=16, device="cpu")


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, LINEAR])
def test_on_cuda(cuda, assert_same, graded, settings):
    methods = [wt.method(each, class_weights=0.5) for each in SOFTMAX[:3]]
    assert_same(graded(97), methods, 1e-6, device=cuda, **settings)


@pytest.mark.slow
def test_lanes_that_exceed_the_memory_are_divided(assert_same, graded, monkeypatch, lanes):
    monkeypatch.setattr("wtools.grading._stack.BYTES_AT_ONCE", 2_700_000)
    assert_same(graded(97), SOFTMAX[:2])
    assert lanes == {3, 1}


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


def test_heads_too_large_for_a_stack_train_alone_to_the_same_numbers(graded, monkeypatch):
    data, options = graded(), {"epochs": 3, "members": 2, "progress": False}
    together = wt.train(data, **options).predict_proba(data)
    monkeypatch.setattr("wtools.grading._stack.BYTES_AT_ONCE", 0)
    np.testing.assert_allclose(wt.train(data, **options).predict_proba(data), together, atol=1e-6)
