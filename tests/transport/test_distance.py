import tracemalloc

import numpy as np
import ot
import pytest
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

import wtools as wt

METHODS = ["exact", "sinkhorn", "sliced"]


def cloud(rng, dim, most=15):
    n = rng.integers(1, most)
    weights = rng.integers(0, 4, n) + np.eye(n)[0]  # With zeros and ties.
    return wt.Measure(rng.normal(size=(n, dim)).round(1), weights)


def by_highs(a, b):
    margins = np.vstack([np.repeat(np.eye(len(a)), len(b), 1), np.tile(np.eye(len(b)), len(a))])
    costs = cdist(a.points, b.points, "sqeuclidean").ravel()
    return linprog(costs, A_eq=margins, b_eq=np.r_[a.weights, b.weights]).fun


@pytest.mark.parametrize("method", ["exact", "sinkhorn"])
def test_two_points(method):
    assert wt.distance(wt.Measure([[0, 0]]), wt.Measure([[3, 4]]), method=method) == pytest.approx(
        5
    )


def test_a_shift_sliced_along_the_axes():
    points = np.random.default_rng(0).normal(size=(30, 2))
    a, b = wt.Measure(points), wt.Measure(points + np.array([3, 4]))
    for directions in np.eye(2), 7 * np.eye(2), 64:
        assert wt.distance(a, b, method="sliced", directions=directions) ** 2 == pytest.approx(12.5)


@pytest.mark.slow
@pytest.mark.parametrize("dim", [1, 2, 3, 7])
def test_exact_is_the_lp_and_sliced_is_below_it(dim):
    rng = np.random.default_rng(dim)
    directions = wt.slicing_directions(dim, 10)
    assert directions.T @ directions / len(directions) == pytest.approx(np.eye(dim) / dim)
    for _ in range(25):
        a, b = cloud(rng, dim), cloud(rng, dim)
        exact = wt.distance(a, b) ** 2
        assert exact == pytest.approx(by_highs(a, b), abs=1e-9)
        sliced = wt.distance(a, b, method="sliced", directions=directions) ** 2
        projections = [
            [wt.Measure(m.points @ d, m.weights) for m in (a, b)] for d in directions[:3]
        ]
        few = wt.distance(a, b, method="sliced", directions=directions[:3]) ** 2
        assert few == pytest.approx(np.mean([by_highs(*pair) for pair in projections]), abs=1e-9)
        gap = wt.quantile_table(a, directions, 5) - wt.quantile_table(b, directions, 5)
        assert np.mean(gap**2) <= sliced + 1e-9 <= exact / dim + 2e-9


def test_equal_weights_take_a_shortcut_to_the_same_numbers():
    rng, directions = np.random.default_rng(0), wt.slicing_directions(2, 5)
    even = [wt.Measure(rng.normal(size=(n, 2))) for n in (2, 7, 12, 40)]
    # The first point's mass is split between two copies, which changes only the path in the code.
    uneven = [wt.Measure([m.points[0], *m.points], [1, 1] + [2] * (len(m) - 1)) for m in even]
    for a, b in zip(even, uneven, strict=True):
        assert wt.quantile_table(a, directions, 12) == pytest.approx(
            wt.quantile_table(b, directions, 12)
        )
    expected = wt.pairwise_distances(uneven, method="sliced", directions=5)
    for others in even, uneven:
        found = wt.pairwise_distances(even, others, method="sliced", directions=5)
        assert found**2 == pytest.approx(expected**2, abs=1e-12)


def test_more_projections_than_are_held_at_once():
    points, directions = (
        np.random.default_rng(0).normal(size=(2, 20_000, 2)),
        wt.slicing_directions(2, 128),
    )
    a, b = np.sort(directions @ points.mT)
    found = wt.distance(*map(wt.Measure, points), method="sliced", directions=directions)
    assert found**2 == pytest.approx(np.mean((a - b) ** 2), abs=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_pairwise_of_one_measure(method):
    assert wt.pairwise_distances([wt.Measure([[1, 2]])], method=method).tolist() == [[0]]


def test_a_table_holds_the_means_of_bins():
    measure = wt.Measure([10, 0, 99, 4], [1, 1, 0, 2])
    assert wt.quantile_table(measure, [[1], [-1]], 2) == pytest.approx(np.array([[2, 7], [-7, -2]]))


def test_sinkhorn_is_debiased_and_tends_to_the_exact_value():
    rng = np.random.default_rng(0)
    a, b = wt.Measure(rng.normal(size=(20, 2)), rng.random(20)), wt.Measure(rng.random((15, 2)))

    def entropic(a, b):
        costs = ot.dist(a.points, b.points)
        plan = ot.sinkhorn(a.weights.copy(), b.weights.copy(), costs, 2.0, numItermax=10**5)
        return np.sum(plan * (costs + 2.0 * np.log(plan / np.outer(a.weights, b.weights))))

    expected = entropic(a, b) - entropic(a, a) / 2 - entropic(b, b) / 2
    assert wt.distance(a, b, method="sinkhorn", reg=2.0) ** 2 == pytest.approx(expected, rel=1e-6)
    assert wt.distance(a, b, method="sinkhorn", reg=1e-3) == pytest.approx(
        wt.distance(a, b), rel=1e-2
    )
    assert wt.distance(a, wt.Measure(a.points, a.weights), method="sinkhorn") < 1e-3


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_distances_are_in_the_points_own_units(method, unit):
    rng = np.random.default_rng(1)
    pair = cloud(rng, 2), cloud(rng, 2)
    scaled = [wt.Measure((m.points + 1000) * unit, m.weights) for m in pair]
    expected = unit * wt.distance(*pair, method=method)
    assert wt.distance(*scaled, method=method) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("method", ["exact", "sinkhorn"])
def test_images_that_are_not_square_are_measured_in_pixels(method):
    image = np.zeros((10, 40))
    image[1:4, 2:9] = np.arange(1, 8)
    a, b = wt.Measure.from_image(image), wt.Measure.from_image(np.roll(image, (5, 12), (0, 1)))
    assert wt.distance(a, b, method=method) == pytest.approx(13, abs=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_pairwise(method):
    rng = np.random.default_rng(2)
    measures = [cloud(rng, 3) for _ in range(4)]
    options = {"method": method, "reg": 0.5}
    matrix = wt.pairwise_distances(measures, **options)
    one_by_one = np.array([[wt.distance(a, b, **options) for b in measures] for a in measures])
    assert matrix == pytest.approx(one_by_one, abs=1e-3)
    assert np.array_equal(matrix, matrix.T) and not matrix.diagonal().any()
    assert wt.pairwise_distances(measures[:1], measures[1:], **options) == pytest.approx(
        matrix[:1, 1:]
    )


@pytest.mark.parametrize("method", ["exact", "sinkhorn"])
def test_large_images_are_refused_before_allocating(method):
    full = wt.Measure.from_image(np.ones((256, 256)))
    distance = wt.distance
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"65,536 x 65,536 .*sliced.*fewer points"):
        distance(full, full, method=method)
    assert tracemalloc.get_traced_memory()[1] < 1e6
    tracemalloc.stop()
    assert distance(full, full, method="sliced", directions=2) == 0


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        (wt.Measure([1.0]), {}, "1-D where 2-D"),
        (np.ones((3, 3)), {}, "from_image"),
        (None, {"method": "emd"}, "'emd'"),
        (None, {"method": "sinkhorn", "reg": 0}, "reg must be a positive"),
        (None, {"method": "sliced", "directions": 0}, "at least 2"),
        (None, {"method": "sliced", "directions": [[0, 0]]}, "not zero"),
        (None, {"method": "sliced", "directions": np.eye(3)}, "shape"),
    ],
)
def test_bad_input(other, options, message):
    a = wt.Measure([[0, 0]])
    with pytest.raises((ValueError, TypeError), match=message):
        wt.distance(a, a if other is None else other, **options)


def test_all_distances_on_a_line_with_ties_weights_and_unequal_sizes():
    rng = np.random.default_rng(0)
    measures = [
        wt.Measure(1e6 + rng.integers(9, size=n), rng.integers(1, 4, n) if n % 2 else None)
        for n in rng.integers(1, 12, 20)
    ]
    expected = [
        [
            ot.emd2(a.weights.copy(), b.weights.copy(), (a.points - b.points.T) ** 2)
            for b in measures
        ]
        for a in measures
    ]
    np.testing.assert_allclose(wt.pairwise_distances(measures) ** 2, expected, atol=1e-12)
    some = wt.pairwise_distances(measures[:7], measures[4:]) ** 2
    np.testing.assert_allclose(some, np.array(expected)[:7, 4:], atol=1e-12)
