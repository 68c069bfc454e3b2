"""A huge cost, or a long way between measures, swamps nothing."""

from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import linprog

import wtools as wt


def with_routes_closed(s, t, costs, is_closed):
    n = len(s)
    margins = np.vstack([np.kron(np.eye(n), np.ones(n)), np.kron(np.ones(n), np.eye(n))])
    bounds = [(0, 0 if closed else None) for closed in is_closed.ravel()]
    return linprog(costs.ravel(), A_eq=margins, b_eq=np.append(s, t), bounds=bounds).fun


@pytest.mark.parametrize("huge", [1e9, 1e15, 3.4e38, 1e300])
def test_one_huge_entry(huge):
    thirds, costs = np.full(3, 1 / 3), np.array([[30, 40, huge], [30, 60, 30], [40, 30, 30]])
    found = wt.solve_lp(thirds, thirds, costs)
    assert found.value == pytest.approx(30) == wt.transport_cost(thirds, thirds, costs)
    assert found.u @ thirds + found.v @ thirds == pytest.approx(30)
    assert (found.u[:, None] + found.v <= costs + 1e-9).all()


@pytest.mark.parametrize("seed", range(8))
def test_huge_entries_of_many_sizes_are_closed_routes(seed):
    rng = np.random.default_rng(seed)
    (s, t), costs = rng.dirichlet(np.full(9, 9), 2), rng.random((9, 9))
    is_closed = rng.random((9, 9)) < 0.25
    given = np.where(is_closed, 10 ** rng.uniform(8, 60, (9, 9)), costs)
    best = with_routes_closed(s, t, costs, is_closed)
    assert wt.solve_lp(s, t, given).value == pytest.approx(best)
    assert np.vdot(wt.transport_plan(s, t, given), given) == pytest.approx(best)


def test_rounding_in_the_masses_is_not_sent_along_a_huge_cost():
    cost = wt.Cost(lambda d: [0, 1, 1e18, 2e18][int(d)])
    a, b, low = np.random.default_rng(0).random((3, 200))
    s = np.c_[low * a, low * (1 - a), (1 - low) * b, (1 - low) * (1 - b)]
    t = np.c_[low * b, low * (1 - b), (1 - low) * a, (1 - low) * (1 - a)]
    np.testing.assert_allclose(wt.solve_lp(s, t, cost).value, abs(a - b))


def test_a_huge_cost_that_must_be_paid_leaves_the_rest_optimal():
    costs = np.array([[30, 40, 50, 9], [30, 60, 30, 9], [40, 30, 30, 9], [1e18] * 4])
    plan = wt.solve_lp(np.full(4, 0.25), np.full(4, 0.25), costs).plan
    best = min(costs[range(3), order].sum() for order in permutations(range(4), 3))
    assert 4 * np.vdot(plan[:3], costs[:3]) == pytest.approx(best)


def test_a_huge_cost_of_distance_hides_no_concave_part():
    cost = wt.Cost(lambda d: [0, 1, 1.2, 1e17][int(d)])
    assert wt.transport_cost([0.5, 0.5, 0, 0], [0, 0.5, 0.5, 0], cost) == pytest.approx(0.6)


def test_the_closed_form_sends_no_rounding_along_a_huge_cost():
    cost = wt.Cost(lambda d: [0, 1, 2, 1e18][int(d)])
    rng = np.random.default_rng(0)
    s, t = np.pad(rng.dirichlet(np.ones(3), 200), ((0, 0), (0, 1))), [1, 0, 0, 0]
    np.testing.assert_allclose(wt.transport_cost(s, t, cost), s @ [0, 1, 2, 0])
    paid = (wt.transport_plan(s, t, cost) * cost.matrix(4)).sum(axis=(1, 2))
    np.testing.assert_allclose(paid, s @ [0, 1, 2, 0])


def clouds(n_points, n_clouds=3, dim=2):
    return np.random.default_rng(0).normal(size=(n_clouds, n_points, dim))


def objective(centre, points):
    return np.mean([wt.distance(centre, wt.Measure(each)) ** 2 for each in points])


GRID = np.mgrid[-2:2.1:0.5, -2:2.1:0.5].reshape(2, -1).T


@pytest.mark.slow
@pytest.mark.parametrize("far", [1e3, 1e6, 1e8])
@pytest.mark.parametrize(
    ("n_points", "options"),
    [
        (8, {}),
        (40, {}),
        (8, {"support": GRID}),
        (8, {"support": GRID, "reg": 0.3}),
        (8, {"support": GRID, "reg": 0.3, "method": "entropic"}),
        (40, {"method": "free"}),
        (12, {"n_points": 5, "masses": "free"}),
        (12, {"method": "free", "reg": 0.3}),
        (40, {"method": "sliced"}),
    ],
)
def test_a_barycenter_of_clouds_far_apart_is_that_of_clouds_together(far, n_points, options):
    points, shifts = clouds(n_points), far * np.array([[1, 0], [0, 1], [2, 2]])
    together = wt.barycenter(map(wt.Measure, points), **options)
    if "support" in options:
        options = options | {"support": GRID + far}
    apart = wt.barycenter(map(wt.Measure, points + shifts[:, None]), **options)
    moved_back = wt.Measure(apart.points - far, apart.weights)
    assert objective(moved_back, points) == pytest.approx(objective(together, points), rel=1e-3)


@pytest.mark.parametrize("far", [1e6, 1e8])
def test_clouds_that_share_a_far_part(far):
    def split(gap):
        return [wt.Measure(each + gap * (np.arange(8) % 2)[:, None]) for each in clouds(8)]

    def least(measures):
        return wt.pairwise_distances([wt.barycenter(measures)], measures) ** 2

    near, apart = split(30), split(far)
    assert wt.distance(*apart[:2]) == pytest.approx(wt.distance(*near[:2]))
    assert least(apart).mean() == pytest.approx(least(near).mean())


@pytest.mark.parametrize(("dim", "method"), [(1, "exact"), (2, "sliced"), (2, "exact")])
@pytest.mark.parametrize("far", [1e6, 1e8])
def test_clusters_far_from_the_others_are_told_apart(dim, method, far):
    def fitted(gap):
        places = np.repeat([0, gap, gap + 0.5], 4)[:, None, None]
        measures = [wt.Measure(each) for each in clouds(8, 12, dim) / 20 + places]
        return wt.WassersteinKMeans(3, method=method, init=measures[::4]).fit(measures)

    near, apart = fitted(10), fitted(far)
    assert apart.labels_.tolist() == [0] * 4 + [1] * 4 + [2] * 4
    assert apart.inertia_ == pytest.approx(near.inertia_, rel=1e-3)


@pytest.mark.parametrize("strays", [[1e4], [1e8], [1e3, 1e6, 1e9, 1e12]])
def test_far_points_of_a_support_change_nothing(strays):
    measures = [wt.Measure(each) for each in clouds(8)]
    near, far = (
        objective(wt.barycenter(measures, support=support), clouds(8))
        for support in (GRID, np.vstack([GRID, np.outer(strays, [1, 1])]))
    )
    assert far == pytest.approx(near)
