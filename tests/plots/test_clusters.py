import numpy as np
import pytest
from matplotlib.figure import Figure

import wtools as wt

SHAPES = wt.datasets.synthetic_shapes(3, 4, size=64)


@pytest.mark.parametrize("method", ["sliced", "exact", "euclidean"])
@pytest.mark.parametrize("histograms", [False, True])
def test_kmeans_steps_show_the_estimators_falling_objective(method, histograms):
    data = [wt.shape_measure(mask, n_points=20) for mask in SHAPES.masks]
    if histograms:
        data = np.random.default_rng(0).dirichlet(np.ones(6), 30)
    explorer = wt.explore.kmeans_steps(data, 3, method=method)
    for start, (init, seed) in enumerate([("random", 0), ("random", 1), ("k-means++", 0)]):
        steps = range(explorer.controls["step"].max + 1)
        shown = [dict(explorer.set(step=step, start=start)) for step in steps]
        model = wt.WassersteinKMeans(
            3, method=method, init=init, n_init=1, max_iter=0, random_state=seed
        )
        assert shown[0]["objective"] == pytest.approx(model.fit(data).inertia_)
        assert (np.diff([numbers["objective"] for numbers in shown]) <= 1e-12).all()
        assert shown[-1]["objective"] < shown[0]["objective"]
        assert shown[-1]["members that changed cluster"] == 0


def test_the_pixel_distance_levels_off_and_w2_is_the_shift():
    explorer = wt.explore.moving_shape(np.eye(20))
    far, farther = (dict(explorer.set(shift=shift)) for shift in (70, 128))
    assert far["pixel distance"] == pytest.approx(farther["pixel distance"])
    assert [far["Wasserstein distance"], farther["Wasserstein distance"]] == pytest.approx(
        [70, 128]
    )
    assert explorer.set(shift=0) == {"pixel distance": 0, "Wasserstein distance": 0}


def test_neighbours():
    explorer = wt.explore.shape_neighbours(SHAPES.masks, SHAPES.labels, name="$a_<b>$^")
    distances = wt.shape_distances(SHAPES.masks)
    for shape in 0, 11:
        shown = explorer.set(shape=shape, stage=4)
        assert shown["distance to the nearest"] == pytest.approx(np.sort(distances[shape])[1])
        assert shown["neighbours from another class (crosses)"] == 10 - 3
    assert len(wt.explore.shape_neighbours(SHAPES.masks[:2]).numbers) == 1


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
