import pickle

import numpy as np
import pytest

import wtools as wt


def test_an_image_keeps_its_pixel_units():
    image = np.zeros((20, 30))
    image[10, 4], image[2, 24] = 3, 1
    measure = pickle.loads(pickle.dumps(wt.Measure.from_image(image)))
    assert measure.points.tolist() == [[2, 24], [10, 4]]
    assert measure.weights.tolist() == [0.25, 0.75]
    assert measure.mean.tolist() == [8, 9]


def test_a_flat_list_is_points_on_a_line_and_is_copied():
    given = np.array([1.0, 2.0])
    measure = wt.Measure(given)
    given[0] = 9
    assert measure.points.tolist() == [[1], [2]]


def test_a_quantile_is_the_least_point_with_that_share_at_or_below_it():
    values, counts = [7, 99, 3, 5, -99], [2, 0, 1, 7, 0]
    levels = np.arange(21) / 20
    expected = np.quantile(np.repeat(values, counts), levels, method="inverted_cdf")
    assert wt.Measure(values, counts).quantile(levels).tolist() == expected.tolist()
    assert wt.Measure(range(10)).quantile(0.1 + 0.2) == 2


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: wt.Measure(np.zeros((4, 2)), [1, 1, 1]), "3 weights for 4 points"),
        (lambda: wt.Measure([[0, 0], [1, np.nan]]), "point 1 has a NaN"),
        (lambda: wt.Measure([0, 1], [2, -1]), "weight 1 is negative"),
        (lambda: wt.Measure([0, 1], [1, np.nan]), "weight 1 is NaN"),
        (lambda: wt.Measure([0, 1], [0, 0]), "all zero"),
        (lambda: wt.Measure([0, 1], np.eye(2)), "flat list"),
        (lambda: wt.Measure.from_image([[1, np.nan]]), "NaN or infinite pixels"),
        (lambda: wt.Measure.from_image([[1, -2]]), "negative pixels, down to -2"),
        (lambda: wt.Measure([]), "not be empty"),
        (lambda: wt.Measure.from_image(np.zeros((3, 3))), "all black"),
        (lambda: wt.Measure.from_image(np.ones((3, 3, 3))), "grey"),
        (lambda: wt.Measure([[0, 0]]).quantile(0.5), "on a line"),
        (lambda: wt.Measure([0, 1]).quantile([0.5, 90]), "between 0 and 1"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
