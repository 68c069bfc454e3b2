import numpy as np
import pytest
from matplotlib.figure import Figure

import wtools as wt

SHAPES = wt.datasets.synthetic_shapes(3, 4, size=64)


def test_plots_show_every_member_and_both_kinds_of_centre():
    figure = Figure()
    rows, strip, chart = figure.subplots(3)
    centres = [wt.Measure.from_image(SHAPES.masks[0]), *map(wt.shape_measure, SHAPES.masks[:3])]
    wt.plots.shape_clusters(rows, SHAPES.masks, SHAPES.labels, centres)
    wt.plots.shape_centres(strip, centres)
    wt.plots.shape_map(chart, SHAPES.masks, np.arange(24).reshape(12, 2), ["$a^", "b"] * 6)
    figure.draw_without_rendering()
    inked = rows.images[0].get_array()[..., 3].reshape(4, 64, 4, 64).any(axis=(1, 3))
    assert inked.sum(axis=1).tolist() == [4, 4, 4, 0]
    assert (len(strip.images), len(strip.collections), len(chart.images)) == (1, 3, 12)
    with pytest.raises(ValueError, match="2 labels for 12"):
        wt.plots.shape_clusters(rows, SHAPES.masks, [0, 1])
