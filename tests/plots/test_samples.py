import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

import wtools as wt


def test_the_shift_function_is_drawn_with_its_band_which_runs_off_the_axes():
    a, b = np.random.default_rng(0).normal(size=(2, 40))
    result = wt.two_sample(a, b + 1, names=("_$a^$", "b"), n_permutations=1)
    table, figure = result.shift(), Figure()
    wt.plots.compared_samples(figure, result, value="$c^$")
    first, second = Figure().subplots(1, 2)
    assert wt.plots.shift_function(result, first) is first
    assert wt.plots.shift_function(second, result) is second
    for ax in first, second, figure.axes[1], wt.plots.shift_function(result):
        bounded, unbounded, line = (patch.get_data() for patch in ax.patches)
        np.testing.assert_allclose(line.values, table["shift"])
        np.testing.assert_allclose(
            np.fmax(bounded.values, unbounded.values), table["high"].clip(*ax.get_ylim())
        )
        np.testing.assert_allclose(
            np.fmax(bounded.baseline, unbounded.baseline), table["low"].clip(*ax.get_ylim())
        )
        assert np.isnan(bounded.values[0]) and np.isnan(unbounded.values[49])
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()] == [
        "_$a^$ (n = 40)",
        "b (n = 40)",
    ]
    figure.draw_without_rendering()  # It would fail if names were read as mathematics.
    plt.close("all")
