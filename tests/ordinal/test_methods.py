import numpy as np
import pytest
import torch
from scipy import special, stats

import wtools as wt
from wtools.ordinal._heads import HEADS, corn_loss
from wtools.ordinal._methods import behaviour, head_class
from wtools.ordinal._reading import Reader


def head_giving(name, outputs, n_grades=5):
    """What a head predicts when its linear layer gives `outputs`."""
    head = HEADS[name](1, n_grades)
    head.linear = torch.nn.Identity()
    return head.predict(head(torch.tensor([outputs], dtype=torch.float64))).detach().numpy()[0]


def test_inconsistent_multi_task_outputs_are_repaired():
    probabilities = head_giving("multi-task", special.logit([0.3, 0.6, 0.2, 0.1]).tolist())
    assert probabilities == pytest.approx([0.4, 0.3, 0.1, 0.1, 0.1])


def test_stick_breaking_and_corn_by_hand():
    shares = special.logit([0.5, 0.2, 0.25])
    assert head_giving("stick-breaking", shares.tolist(), 4) == pytest.approx([0.5, 0.1, 0.1, 0.3])
    assert head_giving("corn", (-shares).tolist(), 4) == pytest.approx([0.5, 0.1, 0.1, 0.3])
    loss = corn_loss(torch.tensor(np.tile(-shares, (2, 1))), torch.tensor([1, 3]))
    assert loss.item() == pytest.approx(-np.log(0.1 * 0.3) / (2 + 3))


def test_poisson_head_is_a_truncated_poisson():
    pmf = stats.poisson(np.logaddexp(0, 0.5 + 2)).pmf(range(5))
    assert head_giving("poisson", [0.5]) == pytest.approx(pmf / pmf.sum(), rel=1e-4)


def test_the_built_in_methods_all_differ():
    methods = [wt.method(name) for name in wt.method_names()]
    found = {(behaviour(each, 5), each.mixture, each.reading) for each in methods}
    assert len(found) == len(methods) == 25


@pytest.mark.parametrize("name", wt.method_names())
@pytest.mark.parametrize("n_grades", [2, 4])
def test_each_method_learns_clean_grades(name, n_grades):
    torch.manual_seed(0)
    method, grades = wt.method(name), torch.arange(n_grades)
    head, features = head_class(method)(n_grades, n_grades), 3 * torch.eye(n_grades)
    torch.nn.init.zeros_(head.linear.weight)
    optimiser = torch.optim.Adam(head.parameters(), 0.04)
    for _ in range(50):
        optimiser.zero_grad()
        method.loss(head(features), grades).backward()
        optimiser.step()
    predictions = head.predict(head(features)).detach().numpy()
    reader = Reader.fit("mean", False, predictions, grades.numpy(), n_grades)
    assert reader.grades(predictions).tolist() == grades.tolist()


@pytest.mark.parametrize(
    ("reading", "grade"),
    [("mode", 0), ("median", 1), ("mean", 2), (lambda p: np.full(len(p), 3), 3)],
)
def test_readings(reading, grade):
    prediction = np.array([[0.4, 0.15, 0.05, 0.1, 0.3]])
    assert Reader.fit(reading, False, prediction, np.array([0]), 5).grades(prediction) == [grade]


def test_thresholds_undo_shrinkage():
    truth = np.repeat([0, 1, 2, 3], [40, 10, 30, 20])
    shrunk = 1.4 + truth / 10 + np.arange(100) / 1e4
    assert (Reader.fit("thresholds", False, shrunk, truth, 4).grades(shrunk) == truth).all()


def test_the_tuned_reading_takes_the_rule_that_does_better():
    truth = np.repeat([0, 1, 2], 10)
    timid = 0.1 * np.eye(3)[truth] + 0.3
    assert Reader.fit("tuned", False, timid, truth, 3).reading == "thresholds"
    # A fifth of those that look healthy have the middle grade, and nothing tells which.
    truth = np.repeat([1, 0, 2], [4, 16, 20])
    honest = np.repeat([[0.8, 0.2, 0], [0, 0, 1]], 20, axis=0)
    honest[:20] += np.linspace(0, 0.01, 20)[:, None] * [-1, 1, 0]
    assert Reader.fit("tuned", False, honest, truth, 3).reading == "median"


def test_temperature_recovers_a_known_sharpening():
    random = np.random.default_rng(0)
    honest = random.dirichlet(np.ones(4), 5000)
    truth = random.multinomial(1, honest).argmax(axis=1)
    sharp = special.softmax(3 * np.log(honest), axis=1)
    assert Reader.fit("mode", True, sharp, truth, 4).temperature == pytest.approx(3, rel=0.06)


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
        (lambda: behaviour(wt.Method("mine", wt.CramerLoss(reduction="none")), 3), "one diff"),
    ],
)
def test_bad_methods_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
