import pickle
import warnings

import numpy as np
import pytest
from scipy.optimize import linprog

import wtools as wt

DELTA = np.eye(5)
COSTS = [
    wt.Linear(),
    wt.Power(2),
    wt.Power(1.3),
    wt.Power(4),
    wt.Power(0.5),
    wt.Huber(1.0),
    wt.Huber(2.5),
    wt.Step(),
    wt.Asymmetric(3, 1),
    wt.Asymmetric(0.02, 1.7),
    wt.Cost(lambda d: 0.3 * d),
    wt.Cost(lambda d: 2.5 * (d > 0)),
    wt.Cost(lambda d: max(d - 1, 0)),
    wt.Cost(lambda d: min(d, 2)),
    wt.Cost(lambda d: np.sin(d) ** 2),
    wt.Cost(lambda d: 1e-12 * np.sqrt(d)),
]


def awkward_pairs(n, rng):
    """Dense, sparse, tied, equal and one-hot pairs."""
    dense = rng.dirichlet(np.ones(n), 2)
    spiky = rng.dirichlet(np.full(n, 0.05), 2)
    tied = rng.multinomial(8, np.full(n, 1 / n), 2) / 8
    onehot = np.eye(n)[rng.integers(n, size=2)]
    mixed = [(dense[0], dense[0]), (dense[0], onehot[0]), (onehot[1], tied[0]), (tied[1], dense[1])]
    return np.array([dense, spiky, tied, onehot, *mixed]).swapaxes(0, 1)


@pytest.mark.slow
@pytest.mark.parametrize("cost", COSTS, ids=range(len(COSTS)))
def test_values_and_plans_match_the_lp(cost):
    rng = np.random.default_rng(0)
    for n in [*range(1, 13), 37, 100, 200]:
        s, t = awkward_pairs(n, rng)
        matrix = cost.matrix(n)
        close = {"rtol": 0, "atol": 1e-9 * matrix.max()}
        expected = wt.solve_lp(s, t, cost).value
        plan = wt.transport_plan(s, t, cost)
        np.testing.assert_allclose(wt.transport_cost(s, t, cost), expected, **close)
        np.testing.assert_allclose((plan * matrix).sum((1, 2)), expected, **close)
        np.testing.assert_allclose(plan.sum(2), s, atol=1e-12)
        np.testing.assert_allclose(plan.sum(1), t, atol=1e-12)
        assert plan.min() >= 0


def test_lp_on_free_matrices_matches_a_second_solver_and_its_own_dual():
    rng = np.random.default_rng(1)
    for n in range(1, 8):
        matrix = rng.normal(size=(n, n))
        marginals = np.vstack([np.kron(np.eye(n), np.ones(n)), np.kron(np.ones(n), np.eye(n))])
        for s, t in awkward_pairs(n, rng).swapaxes(0, 1):
            found = wt.solve_lp(s, t, matrix)
            highs = linprog(matrix.ravel(), A_eq=marginals, b_eq=np.r_[s, t])
            assert found.value == pytest.approx(highs.fun, abs=1e-6)
            assert wt.transport_cost(s, t, matrix) == pytest.approx(found.value, abs=1e-9)
            assert found.u @ s + found.v @ t == pytest.approx(found.value, abs=1e-9)
            assert (found.u[:, None] + found.v <= matrix + 1e-12).all()


@pytest.mark.parametrize(
    ("cost", "far", "smooth"),
    [(wt.Linear(), 4, 1.044524), (wt.Power(2), 16, 1.614044), (wt.Huber(), 7, 1.329284)],
)
def test_reference_values(cost, far, smooth):
    assert wt.transport_cost(DELTA[0], DELTA[4], cost) == far
    target = wt.Smoothing().table(5)[2]
    assert wt.transport_cost([0.2] * 5, target, cost) == pytest.approx(smooth, abs=1e-6)


def test_a_concave_cost_does_not_use_the_monotone_plan():
    assert wt.transport_cost([0.5, 0.5, 0], [0, 0.5, 0.5], np.sqrt) == pytest.approx(0.5**0.5)


@pytest.mark.parametrize(
    ("cost", "shape"),
    [
        (wt.Power(1), "linear"),
        (wt.Cost(lambda d: 0.1 * d), "linear"),
        (wt.Huber(0.7), "convex"),
        (wt.Cost(wt.Power(2).matrix(6)), "convex"),
        (wt.Step(), "step"),
        (wt.Cost(np.sqrt), "concave"),
        (wt.Cost(lambda d: min(d * d, 5)), "general"),
        (wt.Cost(np.triu(wt.Linear().matrix(6))), "general"),
        (wt.Cost(wt.Linear().matrix(6) + 1), "general"),
    ],
)
def test_a_cost_finds_its_shape(cost, shape):
    assert cost.shape(6) == shape


@pytest.mark.parametrize("cost", [*COSTS, wt.Cost(np.random.default_rng(0).normal(size=(5, 5)))])
def test_the_best_grade_is_the_cheapest_point_mass(cost):
    p = np.random.default_rng(3).dirichlet(np.full(5, 0.5), (4, 10))
    expected = wt.solve_lp(DELTA, p[:, :, None], cost).value.argmin(-1)
    np.testing.assert_array_equal(cost.best_grade(p), expected)


def test_the_best_grade_of_ties_and_odd_input():
    assert wt.Step().best_grade([0.1, 0.3, 0.3, 0.3]) == 1
    assert wt.Linear().best_grade([0.1] * 10) == 4
    assert wt.Power(2).best_grade([0.1, 0.4, 0.4, 0.1]) == 1
    assert wt.Cost([[0, 1e20, 1e20], [1, 0, 1], [1, 1, 0]]).best_grade([0.1, 0.4, 0.5]) == 2
    assert wt.Linear().best_grade(np.empty((0, 3))).shape == (0,)
    with pytest.raises(ValueError, match="probabilities sums to 3"):
        wt.Linear().best_grade([1, 2])


def test_named_costs_compare_and_pickle():
    assert pickle.loads(pickle.dumps(wt.Huber(2))) == wt.Huber(2.0) != wt.Huber(1)
    assert pickle.loads(pickle.dumps(wt.Power(3)))(2) == 8


@pytest.mark.parametrize("cost", [wt.Linear(), wt.Power(2), wt.Step(), np.sqrt])
def test_batches_broadcast(cost):
    s = np.random.default_rng(2).dirichlet(np.ones(5), (2, 1))
    t = wt.Smoothing().table(5)[:3]
    values = wt.transport_cost(s, t, cost)
    assert values.shape == (2, 3)
    single = wt.transport_cost(s[1, 0], t[2], cost)
    assert isinstance(single, float)
    assert values[1, 2] == pytest.approx(single)
    assert wt.transport_plan(s, t, cost).shape == (2, 3, 5, 5)
    assert wt.transport_plan(s[0, 0], t[0], cost).shape == (5, 5)
    assert wt.transport_cost(np.empty((0, 5)), t[0], cost).shape == (0,)


def test_mixed_precision_is_no_fault():
    with warnings.catch_warnings(action="error"):
        value = wt.transport_cost(np.full(5, 0.2, np.float32), DELTA[4], wt.Linear())
    assert value == pytest.approx(2, abs=1e-12)


@pytest.mark.parametrize("solve", [wt.transport_cost, wt.transport_plan, wt.solve_lp, wt.sinkhorn])
@pytest.mark.parametrize(
    ("s", "message"),
    [
        ([0.5, 0.4], "s sums to 0.9"),
        ([[0.5, 0.5], [0.5, 0.4]], r"s\[1\] sums to 0.9"),
        ([np.nan, 1], r"NaN: s\[0\]"),
        ([1.5, -0.5], r"negative entry: s\[1\] = -0.5"),
        ([1, 0, 0], "s has 3 grades and t has 2"),
        ([], "must be a histogram"),
    ],
)
def test_bad_histograms_are_named(solve, s, message):
    with pytest.raises(ValueError, match=message):
        solve(s, [0.5, 0.5], wt.Linear())


@pytest.mark.parametrize(
    ("cost", "message"),
    [
        (np.exp, r"f\(0\) = 1"),
        (lambda d: -d, r"f\(1\) = -1"),
        (np.ones((2, 2)), "2 x 2, but there are 5"),
        (np.ones((5, 4)), "square"),
        (np.full((5, 5), np.nan), "nan in row 0"),
        (wt.Linear, "brackets"),
        ("linear", "such as Power"),
    ],
)
def test_bad_costs_are_named(cost, message):
    with pytest.raises((ValueError, TypeError), match=message):
        wt.transport_cost(DELTA[0], DELTA[1], cost)


def test_long_scales_use_closed_forms_and_refuse_matrices():
    first, last = np.zeros((2, 100_000))
    first[0] = last[-1] = 1
    assert wt.transport_cost(first, last, wt.Power(2)) == 99_999**2
    with pytest.raises(ValueError, match="the limit is 5000"):
        wt.transport_plan(first, last, wt.Power(2))
