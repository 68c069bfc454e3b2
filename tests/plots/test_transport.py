"""Measures on a line and in the plane, as they are drawn."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import wtools as wt


def test_a_density_has_unit_area_and_images_stand_upright():
    stairs = wt.plots.density(Figure().subplots(), wt.Measure([0.33, 0.5]), np.linspace(0, 1, 11))
    assert stairs.get_data().values[3:6] == pytest.approx([3.5, 1.5, 5])
    dots = wt.plots.cloud(Figure().subplots(), wt.Measure.from_image(np.ones((2, 10))))
    assert dots.get_offsets()[-1].tolist() == [9, -1]


@pytest.mark.parametrize("name", ["lw", "linewidth"])
def test_either_spelling_of_a_style_replaces_the_default(name):
    ax = Figure().subplots()
    assert wt.plots.density(ax, wt.Measure([0]), [0, 1], **{name: 5}).get_linewidth() == 5
    assert wt.plots.cloud(ax, wt.Measure([[0, 0]]), **{name: 5}).get_linewidth() == [5]
