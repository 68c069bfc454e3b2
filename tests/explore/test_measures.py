"""The numbers that the barycenter and slicing explorers show, on users' own data."""

import numpy as np
import pytest

import wtools as wt

SQUARE = np.pad(np.ones((8, 8)), 6)


@pytest.mark.parametrize("shift", [[5.0], [3.0, 4.0]])
def test_weights_move_the_barycenter_and_only_spread_the_centroid(shift):
    points = np.random.default_rng(0).normal(size=(30, len(shift)))
    explorer = wt.explore.barycenter_weights(wt.Measure(points), wt.Measure(points + shift))
    own = points.var(axis=0).sum()
    for weight in 0, 0.3, 1:
        expected = [(own + 25 * weight * (1 - weight)) ** 0.5, own**0.5, 5 * weight, 5 - 5 * weight]
        assert list(explorer.set(weight=weight).values()) == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
def test_large_images_are_coarsened_and_keep_their_units():
    block = np.argwhere(np.ones((200, 200)))
    pair = wt.Measure(block), wt.Measure(np.add(block, [30, 40]))
    assert wt.explore.barycenter_weights(*pair).set(weight=0)["to the second"] == pytest.approx(50)
    assert wt.explore.slicing(*pair).set(angle=0)["along this direction"] == pytest.approx(40)


def test_regularisation_spreads_the_barycenter_unless_it_is_debiased():
    square = wt.Measure.from_image(SQUARE)
    explorer, key = wt.explore.barycenter_blur(square, square), "spread of the barycenter (cells)"
    assert explorer.set(reg=1)[key] ** 2 == pytest.approx(10.5 + 1, rel=0.01)
    assert explorer.set(debias=True)[key] ** 2 == pytest.approx(10.5, rel=0.01)


def test_a_shift_is_seen_through_its_projection():
    explorer = wt.explore.slicing(wt.Measure([[0, 0]]), wt.Measure([[3, 4]]))
    for angle, gap in (0, 3), (45, 7 / 2**0.5), (90, 4), (180, 3):
        assert list(explorer.set(angle=angle).values()) == pytest.approx([gap, 12.5**0.5, 5])


@pytest.mark.parametrize(
    ("name", "points", "message"),
    [
        ("barycenter_weights", [[0]], "both measures, or neither"),
        ("barycenter_weights", [[[0, 0, 0]]] * 2, "got 3-D"),
        ("barycenter_blur", [[0], [1]], "on a line use barycenter_weights"),
        ("slicing", [[0], [1]], "only one direction"),
    ],
)
def test_measures_that_cannot_be_drawn_are_refused(name, points, message):
    with pytest.raises(ValueError, match=message):
        getattr(wt.explore, name)(*map(wt.Measure, points))
