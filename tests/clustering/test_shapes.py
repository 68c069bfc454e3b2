import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import wtools as wt

HORSE, FISH = wt.datasets.synthetic_shapes(3, 1, rotate=False, occlusion=0).masks[1:]
ROWS, COLUMNS = np.indices((81, 81)) - 40
RADII = np.hypot(ROWS, COLUMNS)


@pytest.mark.slow
def test_kimia_99(real_data):
    shapes = wt.datasets.kimia99()
    models = [wt.cluster_shapes(shapes.masks, 9, random_state=seed) for seed in range(5)]
    assert np.mean([adjusted_rand_score(shapes.labels, m.labels_) for m in models]) >= 0.88


@pytest.mark.slow
def test_generated_shapes_and_new_ones_of_another_size():
    shapes = wt.datasets.synthetic_shapes(12, 5, random_state=7)
    model = wt.cluster_shapes(
        dict(zip(shapes.names, shapes.masks, strict=True)), 12, random_state=0
    )
    assert adjusted_rand_score(shapes.labels, model.labels_) > 0.95
    assert np.array_equal(model.predict(shapes.masks), model.labels_)
    assert model.score(shapes.masks) == pytest.approx(-model.inertia_)
    assert (np.diff(model.history_) <= 0).all()
    assert model.history_[-1] <= model.inertia_ < 1.25 * model.history_[-1]
    assert all(centre.points.shape == (256, 2) for centre in model.cluster_centers_)
    new = wt.datasets.synthetic_shapes(12, 5, size=300, random_state=8)
    assert np.mean(pickle.loads(pickle.dumps(model)).predict(new.masks) == model.labels_) > 0.95
    assert clone(model).get_params() == model.get_params()


@pytest.mark.parametrize("style", [{}, {"normals": 0}, {"outline": False}])
@pytest.mark.parametrize(
    ("option", "copy"),
    [
        ("ignore_position", np.pad(HORSE, ((30, 0), (40, 0)))),
        ("ignore_size", np.kron(HORSE, np.ones((3, 3), bool))),
        ("ignore_rotation", np.rot90(HORSE)),
        ("ignore_mirror", HORSE[:, ::-1]),
    ],
)
def test_each_option_ignores_its_own_change(option, copy, style):
    masks = [HORSE, copy, FISH]
    options = style | {"ignore_rotation": False, "ignore_mirror": False}
    ignoring = wt.shape_distances(masks, **options | {option: True})[0]
    heeding = wt.shape_distances(masks, **options | {option: False})[0]
    assert ignoring[1] < 0.15 * min(ignoring[2], heeding[1])


def test_a_shape_turns_about_its_own_centre_when_position_counts():
    turned = np.rot90(HORSE)
    gap = wt.shape_measure(HORSE, ignore_position=False).mean
    gap = gap - wt.shape_measure(turned, ignore_position=False).mean
    options = {"ignore_position": False, "normals": 0}
    assert wt.shape_distances([HORSE, turned], **options)[0, 1] == pytest.approx(
        np.linalg.norm(gap) / np.sqrt(2), rel=1e-3
    )


def test_the_fft_finds_the_best_pose_of_a_brute_force_search():
    a, b = (wt.shape_measure(mask, n_points=16) for mask in (HORSE, FISH))
    places = b.points @ [1, 1j]
    poses = [z * np.exp(2j * np.pi * k / 64) for z in (places, places.conj()) for k in range(64)]
    others = [wt.Measure(np.c_[z.real, z.imag]) for z in poses]
    best = wt.pairwise_distances([a], others, method="sliced", directions=32).min()
    assert wt.shape_distances([HORSE, FISH], normals=0, n_points=16)[0, 1] == pytest.approx(best)


def test_the_centre_of_turned_and_mirrored_copies_is_the_shape():
    copies = [np.rot90(mask, k) for mask in (HORSE, HORSE.T) for k in range(4)]
    model = wt.cluster_shapes(copies, 1, n_init=1, random_state=0)
    outlines = [wt.shape_measure(mask) for mask in copies]
    assert wt.pairwise_distances(model.cluster_centers_, outlines).min() < 0.03


def test_an_outline_includes_holes_and_faces_outwards():
    points = wt.shape_measure((RADII < 36) & (RADII > 18), normals=1).points
    radii = np.linalg.norm(points[:, :2], axis=1)
    outer = radii > 1
    assert outer.mean() == pytest.approx(2 / 3, abs=0.02)
    outwards = (points[:, :2] * points[:, 2:]).sum(axis=1) / radii
    assert outwards[outer].min() > 0.9 and outwards[~outer].max() < -0.9


def test_an_area_is_sampled_evenly():
    sample = wt.shape_measure(
        HORSE, outline=False, n_points=100, ignore_position=False, ignore_size=False
    )
    assert wt.distance(sample, wt.Measure.from_image(HORSE)) < 0.7 * np.sqrt(HORSE.sum() / 100)


def test_specks_barely_count():
    dirty = HORSE | (np.random.default_rng(0).random(HORSE.shape) < 0.002)
    distances = wt.shape_distances([HORSE, dirty, FISH])[0]
    assert distances[1] < 0.25 * distances[2]


@pytest.mark.parametrize("outline", [True, False])
def test_the_smallest_and_thinnest_shapes(outline):
    masks = [np.ones((1, 1)), np.ones((1, 50)), np.eye(60), 255 * np.ones((9, 9), np.uint8)]
    model = wt.cluster_shapes(masks, 3, outline=outline, random_state=0)
    assert model.labels_[1] == model.labels_[2] != model.labels_[3]
    assert np.isfinite(model.transform(masks)).all()


def test_an_outline_of_small_parts_far_apart_keeps_each_part():
    dots = np.zeros((400, 400), bool)
    dots[:4, :4] = dots[-4:, -4:] = True
    points = wt.shape_measure(dots, normals=1, ignore_size=False).points
    for part in points[points[:, 0] < 0], points[points[:, 0] > 0]:
        assert len(part) == 128 and np.ptp(part[:, :2], axis=0).min() > 3


def test_duplicates():
    with pytest.warns(ConvergenceWarning):
        assert wt.cluster_shapes([HORSE, HORSE, FISH], 3, random_state=0).inertia_ == 0


@pytest.mark.parametrize(
    ("masks", "options", "message"),
    [
        ([HORSE, np.zeros((5, 5))], {}, "mask 1 is empty"),
        ({"a.png": HORSE, "b.png": RADII}, {}, "'b.png' has grey levels"),
        ([HORSE, np.full((5, 5), np.nan)], {}, "NaN"),
        ([HORSE, np.ones((5, 5, 3))], {}, "2-D"),
        (HORSE, {}, "list of masks"),
        ([], {}, "empty"),
        ([HORSE], {}, "2 clusters of 1"),
        ([HORSE, FISH], {"n_points": 10**9}, "at most 8,000"),
        ([HORSE, FISH], {"normals": -1}, "normals"),
    ],
)
def test_bad_input(masks, options, message):
    with pytest.raises(ValueError, match=message):
        wt.cluster_shapes(masks, 2, **options)


def test_stretch_is_the_mean_squared_gap_between_the_roots_of_slopes():
    options = {"ignore_rotation": False, "ignore_mirror": False, "n_points": 24, "normals": 1}
    angles = 2 * np.pi * np.indices((64, 4)).reshape(2, -1).T / [64, 4] @ [[1, 1], [0, 1]]
    directions = np.stack([np.cos(angles), np.sin(angles)], axis=2).reshape(-1, 4) / np.sqrt(2)
    a, b = (
        np.sort(directions @ wt.shape_measure(mask, normals=1, n_points=24).points.T)
        for mask in (HORSE, FISH)
    )
    a, b = (table - table.mean(axis=1, keepdims=True) for table in (a, b))
    stretches = (np.sqrt(24 * np.diff(a)) - np.sqrt(24 * np.diff(b)))[:, 11:]
    expected = np.mean((a - b) ** 2) + 2**2 * np.mean(stretches**2)
    found = wt.shape_distances([HORSE, FISH], stretch=2, **options)[0, 1]
    assert found**2 == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("style", [{}, {"normals": 0}, {"outline": False}])
def test_the_pixel_baseline_has_the_same_poses(style):
    masks = [HORSE, np.kron(np.rot90(HORSE), np.ones((2, 2))), HORSE[:, ::-1], FISH]
    posed = wt.shape_distances(masks, method="euclidean", **style)[0]
    upright = wt.shape_distances(masks, method="euclidean", ignore_rotation=False, **style)[0]
    assert posed[1:3].max() < 0.2 * min(posed[3], upright[1])
    with pytest.raises(ValueError, match="centres and scales"):
        wt.cluster_shapes(masks, 2, method="euclidean", ignore_size=False)


@pytest.mark.slow
def test_fair_pixels_solve_kimia_99_too(real_data):
    shapes = wt.datasets.kimia99()
    fit = wt.cluster_shapes(shapes.masks, 9, method="euclidean", random_state=0)
    assert adjusted_rand_score(shapes.labels, fit.labels_) >= 0.94
