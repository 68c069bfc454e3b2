import functools

import numpy as np
import pytest
import torch
from scipy import special, stats

import wtools as wt


@functools.cache
def head_class(name):
    method = next(each for each in map(wt.method, wt.method_names()) if each.head == name)
    model = wt.train(wt.datasets.synthetic_table(40), method, preset="quick", epochs=1)
    return type(model.networks[0].head)


def head_giving(name, outputs, n_grades=5):
    """What a head predicts when its linear layer gives `outputs`."""
    head = head_class(name)(1, n_grades)
    head.linear = torch.nn.Identity()
    return head.predict(head(torch.tensor([outputs], dtype=torch.float64))).detach().numpy()[0]


def test_inconsistent_multi_task_outputs_are_repaired():
    probabilities = head_giving("multi-task", special.logit([0.3, 0.6, 0.2, 0.1]).tolist())
    assert probabilities == pytest.approx([0.4, 0.3, 0.1, 0.1, 0.1])


def test_stick_breaking_and_corn_by_hand():
    shares = special.logit([0.5, 0.2, 0.25])
    assert head_giving("stick-breaking", shares.tolist(), 4) == pytest.approx([0.5, 0.1, 0.1, 0.3])
    assert head_giving("corn", (-shares).tolist(), 4) == pytest.approx([0.5, 0.1, 0.1, 0.3])
    loss = wt.method("corn").loss(torch.tensor(np.tile(-shares, (2, 1))), torch.tensor([1, 3]))
    assert loss.item() == pytest.approx(-np.log(0.1 * 0.3) / (2 + 3))


def test_poisson_head_is_a_truncated_poisson():
    pmf = stats.poisson(np.logaddexp(0, 0.5 + 2)).pmf(range(5))
    assert head_giving("poisson", [0.5]) == pytest.approx(pmf / pmf.sum(), rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", wt.method_names())
@pytest.mark.parametrize("n_grades", [2, 4])
def test_each_method_learns_clean_grades(name, n_grades):
    torch.manual_seed(0)
    method, grades = wt.method(name), torch.arange(n_grades)
    head, features = head_class(method.head)(n_grades, n_grades), 3 * torch.eye(n_grades)
    torch.nn.init.zeros_(head.linear.weight)
    optimiser = torch.optim.Adam(head.parameters(), 0.04)
    for _ in range(50):
        optimiser.zero_grad()
        method.loss(head(features), grades).backward()
        optimiser.step()
    predictions = head.predict(head(features)).detach().numpy()
    means = predictions if predictions.ndim == 1 else predictions @ np.arange(n_grades)
    assert np.rint(means).clip(0, n_grades - 1).tolist() == grades.tolist()
