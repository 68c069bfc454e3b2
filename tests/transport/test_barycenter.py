"""Every barycenter method, against closed forms and against POT."""

import numpy as np
import ot
import pytest

import wtools as wt

GRID = np.arange(60.0)


def bump(centre, width):
    return wt.Measure(GRID, np.exp(-(((GRID - centre) / width) ** 2) / 2))


def cloud(rng, n, dim=2):
    return wt.Measure(rng.normal(size=(n, dim)) + 3 * rng.normal(size=dim), rng.random(n) + 0.05)


def disc(shape, centre, radius):
    rows, columns = np.indices(shape)
    return wt.Measure.from_image(np.hypot(rows - centre[0], columns - centre[1]) <= radius)


def cost(a, b):
    return ot.emd2(a.weights.copy(), b.weights.copy(), ot.dist(a.points, b.points))


def objective(centre, measures, weights):
    return np.dot(weights, [cost(centre, m) for m in measures])


def variances(measure):
    return measure.weights @ (measure.points - measure.mean) ** 2


def test_two_points_meet_at_their_weighted_mean():
    centre = wt.barycenter([wt.Measure([[0, 0]]), wt.Measure([[10, 20]])], weights=[3, 7])
    np.testing.assert_allclose(centre.points, [[7, 14]])


@pytest.mark.parametrize("dim", [1, 2, 5])
@pytest.mark.parametrize("seed", range(5))
def test_two_measures_attain_the_lower_bound(dim, seed):
    rng = np.random.default_rng(seed)
    a, b, t = cloud(rng, 7, dim), cloud(rng, 31, dim), rng.random()
    centre = wt.barycenter([a, b], weights=[1 - t, t])
    assert objective(centre, [a, b], [1 - t, t]) == pytest.approx(t * (1 - t) * cost(a, b))


@pytest.mark.parametrize("seed", range(5))
def test_the_line_agrees_with_pots_lp_despite_ties_and_zeros(seed):
    rng = np.random.default_rng(seed)
    grid = np.arange(25.0)[:, None]  # Holds every average of multiples of 4 with these weights.
    counts = np.zeros((3, 25))
    counts[:, ::4] = rng.integers(0, 3, (3, 7)) + np.eye(7)[:3]
    measures, weights = [wt.Measure(grid, row) for row in counts], np.array([0.25, 0.25, 0.5])
    histograms = np.array([m.weights for m in measures]).T
    masses = ot.lp.barycenter(histograms, ot.dist(grid), weights, solver="highs")
    best = objective(wt.Measure(grid, np.maximum(masses, 0)), measures, weights)
    for method in ("auto", "line", "lp"):
        centre = wt.barycenter(measures, weights, method=method)
        assert objective(centre, measures, weights) == pytest.approx(best)


def test_three_small_clouds_are_solved_exactly():
    rng = np.random.default_rng(0)
    measures, weights = [cloud(rng, n) for n in (3, 4, 5)], [0.2, 0.3, 0.5]
    a, b, c = (w * m.points for w, m in zip(weights, measures, strict=True))
    every_mean = (a[:, None, None] + b[:, None] + c).reshape(-1, 2)
    best = objective(wt.barycenter(measures, weights, support=every_mean), measures, weights)
    assert objective(wt.barycenter(measures, weights), measures, weights) == pytest.approx(best)


def test_many_clouds_come_close_to_the_pairwise_lower_bound():
    rng = np.random.default_rng(0)
    clouds = [cloud(rng, n) for n in (20, 35, 50, 65)]
    measures = [wt.Measure(m.points - m.mean, m.weights) for m in clouds]
    bound = sum(cost(a, b) for a in measures for b in measures) / 32
    assert bound <= objective(wt.barycenter(measures), measures, [0.25] * 4) < 1.1 * bound


@pytest.mark.parametrize("method", ["auto", "line", "lp", "entropic", "debiased", "free", "sliced"])
def test_two_bumps_with_unequal_weights(method):
    centre = wt.barycenter([bump(12, 2), bump(45, 4)], weights=[0.3, 0.7], method=method)
    assert centre.weights.sum() == pytest.approx(1)
    assert centre.mean[0] == pytest.approx(0.3 * 12 + 0.7 * 45, abs=0.1)
    assert variances(centre)[0] ** 0.5 == pytest.approx(0.3 * 2 + 0.7 * 4, abs=0.1)


def test_entropy_adds_half_of_reg_to_the_variance_and_debiasing_removes_it():
    measures = [bump(20, 3), bump(40, 3)]
    blurred = wt.barycenter(measures, method="entropic", reg=8, tol=1e-6)
    sharp = wt.barycenter(measures, method="debiased", reg=8, tol=1e-6)
    assert variances(blurred)[0] == pytest.approx(9 + 4, abs=1e-3)
    assert variances(sharp)[0] == pytest.approx(9, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "peer"), [("entropic", ot.barycenter), ("debiased", ot.bregman.barycenter_debiased)]
)
def test_pixels_and_points_agree_with_pot(method, peer):
    images = np.random.default_rng(0).random((3, 4, 7)) ** 3
    measures, weights = [wt.Measure.from_image(i) for i in images], np.array([0.6, 0.3, 0.1])
    pixels, histograms = measures[0].points, np.array([m.weights for m in measures]).T
    expected = peer(histograms, ot.dist(pixels), 0.4, weights, "sinkhorn_log", stopThr=1e-9)
    for where in ({"shape": (4, 7)}, {"support": pixels}, {"init": measures[0]}):
        centre = wt.barycenter(measures, weights, method=method, reg=0.4, tol=1e-9, **where)
        np.testing.assert_allclose(centre.weights, expected, atol=1e-6)


@pytest.mark.parametrize("shape", [None, (20, 20)])
@pytest.mark.parametrize("reg", [0.1, 0.01, 0.001, 0.0001])
@pytest.mark.parametrize("method", ["entropic", "debiased", "convolutional"])
def test_two_pixels_never_underflow(method, reg, shape):
    pixels = [wt.Measure([[10, 4]]), wt.Measure([[10, 14]])]
    np.testing.assert_array_equal(wt.barycenter(pixels).points, [[10, 9]])
    centre = wt.barycenter(pixels, method=method, reg=reg, shape=shape)
    np.testing.assert_allclose(centre.mean, [10, 9], atol=1e-6)
    assert centre.weights.max() > 0.99


def test_a_wide_image_keeps_discs_round():
    shape = (30, 90)
    discs = [disc(shape, (10, 12), 5), disc(shape, (18, 72), 9)]
    centre = wt.barycenter(discs, shape=shape)
    image = centre.weights.reshape(shape)
    np.testing.assert_allclose(centre.mean, [14, 42], atol=0.05)
    np.testing.assert_allclose(variances(centre), 7**2 / 4, rtol=0.05)
    assert image[14, 42] == pytest.approx(1 / (np.pi * 7**2), rel=0.15)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["entropic", "debiased"])
def test_unlike_shapes_converge_in_few_iterations(method):
    y, x = np.abs(np.indices((40, 40)) - 19.5)
    masks = abs(np.hypot(x, y) - 15) < 2, np.minimum(x, y) < 2, (x < 18) & (y < 3)
    measures = list(map(wt.Measure.from_image, masks))
    quick = wt.barycenter(measures, method=method, max_iter=150)
    settled = wt.barycenter(measures, method=method, tol=1e-4)
    assert np.abs(quick.weights - settled.weights).sum() < 0.02


@pytest.mark.slow
def test_large_images_need_no_options():
    discs = [disc((80, 90), (30, 30), 27), disc((80, 90), (45, 55), 30)]
    centre = wt.barycenter(discs, weights=[0.2, 0.8])
    assert wt.distance(centre, disc((80, 90), (42, 50), 29.4), method="sliced") < 0.2


@pytest.mark.slow
def test_large_clouds_need_no_options():
    points = np.random.default_rng(0).normal(size=(9000, 2))
    centre = wt.barycenter([wt.Measure(points), wt.Measure(3 * points + 8)])
    np.testing.assert_allclose(centre.mean, 2 * points.mean(axis=0) + 4)
    np.testing.assert_allclose(variances(centre), 4 * points.var(axis=0), rtol=0.01)


def test_free_support_matches_pot_from_the_same_start():
    rng = np.random.default_rng(0)
    measures, weights = [cloud(rng, n) for n in (20, 30, 40)], np.array([0.5, 0.2, 0.3])
    start = cloud(rng, 12)
    points, masses = [m.points for m in measures], [m.weights.copy() for m in measures]
    expected = ot.lp.free_support_barycenter(
        points, masses, start.points, start.weights.copy(), weights
    )
    centre = wt.barycenter(measures, weights, init=start, tol=1e-12)
    np.testing.assert_allclose(centre.points, expected, atol=1e-9)
    np.testing.assert_allclose(centre.weights, start.weights)


def test_free_masses_beat_equal_masses():
    lopsided = [wt.Measure([[0, y], [10, y]], [0.9, 0.1]) for y in (0, 2, 4)]
    equal = wt.barycenter(lopsided, n_points=2, masses="equal")
    free = wt.barycenter(lopsided, n_points=2, masses="free")
    np.testing.assert_allclose(sorted(equal.points[:, 0]), [0, 2], atol=1e-9)
    np.testing.assert_allclose(sorted(free.points[:, 0]), [0, 10], atol=1e-9)
    np.testing.assert_allclose(sorted(free.weights), [0.1, 0.9])


@pytest.mark.parametrize("n_measures", [1, 3])
def test_free_masses_waste_no_point_on_a_heavy_atom(n_measures):
    towns = [wt.Measure([[x, y] for x in (0, 10, 20, 30)], [97, 1, 1, 1]) for y in (0, -1, 1)]
    centre = wt.barycenter(towns[:n_measures], n_points=4, masses="free")
    assert wt.distance(centre, towns[0]) < 1e-5


def test_free_masses_of_one_measure_are_weighted_kmeans():
    from sklearn.cluster import KMeans

    measure = cloud(np.random.default_rng(0), 200)
    start = measure.points[:5]
    kmeans = KMeans(5, init=start, tol=0).fit(measure.points.copy(), None, measure.weights.copy())
    centre = wt.barycenter([measure], init=wt.Measure(start), masses="free", tol=0)
    np.testing.assert_allclose(centre.points, kmeans.cluster_centers_)


@pytest.mark.parametrize(
    ("options", "judge"),
    [
        ({"method": "free"}, {}),
        ({"method": "free", "masses": "free"}, {}),
        ({"method": "free", "reg": 0.5}, {"method": "sinkhorn", "reg": 0.5}),
        ({"method": "sliced"}, {"method": "sliced"}),
    ],
)
def test_more_steps_from_a_given_centre_never_do_worse(options, judge):
    rng = np.random.default_rng(1)
    measures, start = [cloud(rng, n) for n in (15, 20, 25)], wt.Measure(rng.normal(size=(10, 2)))
    centres = [start] + [wt.barycenter(measures, init=start, max_iter=n, **options) for n in (1, 9)]
    first, second, third = (wt.pairwise_distances(centres, measures, **judge) ** 2).mean(axis=1)
    assert first > second > third


def test_the_sinkhorn_centre_does_not_shrink():
    points = np.random.default_rng(0).normal(size=(40, 2))
    centre = wt.barycenter([wt.Measure(points), wt.Measure(points + 6)], method="free", reg=2.0)
    np.testing.assert_allclose(variances(centre), points.var(axis=0), rtol=0.02)


@pytest.mark.parametrize("method", ["auto", "lp", "entropic", "debiased", "free", "sliced"])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_result_is_in_the_points_units(method, unit):
    rng = np.random.default_rng(0)
    measures = [cloud(rng, n) for n in (4, 5, 6)]
    scaled = wt.barycenter(
        [wt.Measure(unit * m.points, m.weights) for m in measures], method=method
    )
    plain = wt.barycenter(measures, method=method)
    assert wt.distance(wt.Measure(scaled.points / unit, scaled.weights), plain) < 1e-4


def test_a_measure_of_weight_zero_is_ignored():
    a, b = bump(10, 2), bump(40, 3)
    assert wt.distance(wt.barycenter([a, b], weights=[0, 1]), b) < 1e-4


def test_stopping_early_is_reported():
    with pytest.warns(RuntimeWarning, match="did not converge in 2 iterations"):
        wt.barycenter([bump(10, 2), bump(40, 6)], method="entropic", reg=0.01, max_iter=2)


@pytest.mark.slow
def test_the_default_for_clouds_given_reg_and_for_many_points():
    rng = np.random.default_rng(0)
    for n, options, method in (5, {"reg": 2}, "debiased"), (700, {"max_iter": 1}, "free"):
        clouds = [cloud(rng, size) for size in (n, n, 2 * n)]
        found, named = (wt.barycenter(clouds, method=m, **options) for m in ("auto", method))
        np.testing.assert_array_equal(found.points, named.points)
        np.testing.assert_array_equal(found.weights, named.weights)


def test_free_masses_on_more_points_than_the_heaviest_measure_has():
    one, four = wt.Measure([[0, 0]]), wt.Measure([[4, 0], [-4, 0], [0, 4], [0, -4]])
    found = wt.barycenter([one, four], [3, 1], n_points=12, masses="free")
    assert wt.distance(found, wt.Measure(four.points / 4)) < 1e-6


PAIR = [wt.Measure([[0, 0], [1, 5]]), wt.Measure([[0.5, 2]])]
FULL = [wt.Measure.from_image(np.ones((256, 256)))] * 2


@pytest.mark.parametrize(
    ("measures", "options", "message"),
    [
        ([], {}, "empty"),
        ([PAIR[0], bump(5, 1)], {}, "one dimension"),
        (PAIR, {"weights": [1, 2, 3]}, "3 weights for 2 measures"),
        (PAIR, {"weights": [1, -1]}, "negative"),
        (PAIR, {"weights": [1, np.nan]}, "NaN"),
        (PAIR, {"weights": [0, 0]}, "all zero"),
        (PAIR, {"method": "magic"}, "one of"),
        (PAIR, {"method": "line"}, "needs 1-D"),
        (PAIR, {"method": "convolutional"}, "whole pixels"),
        (PAIR, {"method": "lp", "reg": 1}, "does not use reg"),
        (PAIR, {"method": "entropic", "reg": 0}, "positive"),
        (PAIR, {"method": "free", "reg": 0}, "positive"),
        (PAIR, {"shape": 3}, "two whole numbers"),
        (np.eye(2), {"bins": [0, np.nan]}, "bins must be the bins' positions"),
        (PAIR, {"n_points": 0}, "n_points must be"),
        (PAIR, {"masses": "some"}, "masses must be"),
        (PAIR, {"masses": "free", "reg": 1}, "cannot be combined"),
        (PAIR, {"init": PAIR[0], "n_points": 3}, "only one"),
        (PAIR, {"support": [[0, np.nan]]}, "NaN"),
        (PAIR[:1] * 2, {"shape": (3, 3)}, "outside"),
        (PAIR[:1] * 2, {"shape": (10**5, 10**5)}, "too large"),
        (FULL, {"method": "lp"}, "limit"),
        (FULL, {"method": "free"}, "sliced"),
    ],
)
def test_bad_input_names_its_cause(measures, options, message):
    with pytest.raises(ValueError, match=message):
        wt.barycenter(measures, **options)
