import warnings

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.stats import energy_distance

import wtools as wt

S = torch.tensor([[0.5, 0.2, 0.1, 0.1, 0.1]], dtype=torch.float64)


@pytest.mark.filterwarnings("ignore:The energy score")
@pytest.mark.parametrize(
    ("cost", "eigenvalue", "one_hot", "smoothed"),
    [
        (wt.Step(), -1, 0.56, 0.441414),
        (np.sqrt, -0.7946, 0.874487, 0.549371),
        (wt.Linear(), -0.5528, 1.39, 0.669592),
        (wt.Power(1.5), -0.2819, 2.233757, 0.777381),
        (wt.Huber(), -0.1056, 2.22, 0.897771),
        (wt.Power(2), 0, 3.61, 0.81),
        (wt.Power(3), 13.175, 9.43, -0.087036),
    ],
)
def test_reference_values(cost, eigenvalue, one_hot, smoothed):
    loss, soft = wt.EnergyLoss(cost), wt.EnergyLoss(cost, smoothing=wt.Smoothing())
    assert loss(S.log(), torch.tensor([3])).item() == pytest.approx(one_hot, abs=1e-6)
    assert soft(S.log(), torch.tensor([2])).item() == pytest.approx(smoothed, abs=1e-6)
    assert loss.eigenvalue(5) == pytest.approx(eigenvalue, rel=1e-3)
    assert loss.is_proper(5) is (eigenvalue <= 0)
    assert loss.is_proper(5, strictly=True) is (eigenvalue < 0)


def test_the_special_cases_are_scipys_cramers_and_briers():
    rng = np.random.default_rng(0)
    for n in range(2, 12):
        s, t = rng.dirichlet(np.ones(n), 2)
        given = torch.tensor(s).log(), torch.tensor(t)
        linear = wt.EnergyLoss()(*given).item()
        assert linear == pytest.approx(energy_distance(range(n), range(n), s, t) ** 2 / 2)
        assert linear == pytest.approx(wt.CramerLoss()(*given).item())
        assert wt.EnergyLoss(wt.Step())(*given).item() == pytest.approx(((s - t) ** 2).sum() / 2)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The energy score")
def test_a_search_beats_the_true_probabilities_just_when_the_loss_says_so():
    rng, seen = np.random.default_rng(0), set()
    for _ in range(12):
        matrix = np.triu(wt.Linear().matrix(4) * rng.uniform(0.3, 2, (4, 4)))
        loss, q = wt.EnergyLoss(matrix + matrix.T, reduction="none"), rng.dirichlet([5] * 4)

        def expected(z, loss=loss, q=q):
            return q @ loss(torch.tensor(z).expand(4, 4), torch.arange(4)).numpy()

        least = min(minimize(expected, start).fun for start in rng.normal(size=(2, 4)))
        assert (least > expected(np.log(q)) - 1e-7) == loss.is_proper(4)
        seen.add(loss.is_proper(4))
    assert seen == {True, False}


@pytest.mark.parametrize("n", [3, 5, 50, 400])
def test_rounding_does_not_move_the_squared_cost_off_the_boundary(n):
    for scale in (1e-6, 1, 1e6):
        assert wt.EnergyLoss(scale * wt.Power(2).matrix(n)).eigenvalue(n) == 0
    assert not wt.EnergyLoss(wt.Power(2.01)).is_proper(n)
    assert wt.EnergyLoss(wt.Power(1.9)).is_proper(n, strictly=True)


@pytest.mark.slow
def test_it_warns_on_the_scales_where_it_is_not_proper():
    loss, grade = wt.EnergyLoss(wt.Huber(delta=2)), torch.tensor([0])
    with warnings.catch_warnings(action="error"):
        loss(torch.zeros(1, 3), grade)  # On three grades this cost is the squared one.
    for call in (loss, wt.EnergyLoss(wt.Huber(delta=2))):
        with pytest.warns(UserWarning, match=r"on 5 grades is not proper .* \+0.117"):
            call(torch.zeros(1, 5), grade)
    compiled = torch.compile(wt.EnergyLoss(wt.Power(2.5)), fullgraph=True, backend="aot_eager")
    with pytest.warns(UserWarning, match="not proper"):
        compiled(torch.zeros(1, 4), grade)


@pytest.mark.parametrize("cost", [wt.Asymmetric(3, 1), [[0, 3], [1, 0]]])
def test_a_cost_that_depends_on_direction_is_refused(cost):
    with pytest.raises(ValueError, match="symmetric cost, but 0 to 1 costs 3 and 1 to 0 costs 1"):
        wt.EnergyLoss(cost)
