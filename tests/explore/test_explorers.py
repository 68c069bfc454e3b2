"""What every explorer must do. Each explorer's own numbers are checked beside its topic."""

import io
import itertools

import ipywidgets as widgets
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import wtools as wt
from wtools.explore._controls import log_slider, slider, view
from wtools.explore._explorer import Explorer, new_figure

# A browser rounds the first two to their step, and ignores what is typed beside the third.
SNAPPING = widgets.FloatSlider, widgets.FloatLogSlider, widgets.SelectionSlider


def displayed(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from displayed(child)


def ends(control):
    """Both ends of a slider, and every entry of a menu."""
    if isinstance(control, widgets.FloatLogSlider):
        return [control.base**control.min, control.base**control.max]
    if isinstance(control, widgets.Checkbox):
        return [False, True]
    if isinstance(control, widgets.Dropdown):
        return control._options_values
    return [control.min, control.max]


def frame(explorer):
    size = Image.open(io.BytesIO(explorer.png)).size
    return size, [
        (a.get_xlim(), a.get_ylim(), a.get_position().bounds) for a in explorer.figure.axes
    ]


def assert_sound(explorer):
    assert explorer.numbers
    for label, value in explorer.numbers.items():
        assert isinstance(value, str) or np.isfinite(value), label
    for ax in explorer.figure.axes:
        for image in ax.images:
            assert np.ma.count(image.get_array()), "an image is all NaN"


def sweep(explorer):
    """Move each control to its ends alone, then all together."""
    start, still = {name: c.value for name, c in explorer.controls.items()}, frame(explorer)
    for name, control in explorer.controls.items():
        seen = {explorer.png}
        for value in ends(control):
            control.value = value
            assert_sound(explorer)
            assert frame(explorer) == still, f"{name} moves the axes"
            seen.add(explorer.png)
        assert len(seen) > 1, f"{name} changes nothing"
        control.value = start[name]
    for end in 0, -1:
        explorer.set(**{name: ends(control)[end] for name, control in explorer.controls.items()})
        assert_sound(explorer)


@pytest.mark.parametrize("name", wt.explore.__all__)
def test_every_control_of_every_explorer(name):
    open_figures = plt.get_fignums()
    explorer = getattr(wt.explore, name)()
    first = explorer.png
    start = {name: control.value for name, control in explorer.controls.items()}
    sweep(explorer)
    explorer.set(**start)
    assert explorer.png == first, "the picture depends on where the controls have been"
    assert plt.get_fignums() == open_figures
    assert not [widget for widget in displayed(explorer) if isinstance(widget, SNAPPING)]
    for control in explorer.controls.values():
        assert control._view_module == "@jupyter-widgets/controls"
        assert len(control.description) > 2
        assert "_" not in control.description


def test_thirty_moves_leave_one_figure_of_steady_size():
    explorer = wt.explore.cumulative_area()
    before = frame(explorer), len(explorer.figure.findobj()), plt.get_fignums()
    for centre in np.linspace(0, 4, 30):
        explorer.controls["centre"].value = centre
    assert (frame(explorer), len(explorer.figure.findobj()), plt.get_fignums()) == before


def toy_explorer(pixel):
    with new_figure(2, 2) as figure:
        image = figure.subplots().imshow([[0.0]], vmin=0, vmax=1)

    def update(level):
        image.set_data([[pixel(level)]])
        return {"<level>": level}

    return Explorer(figure, {"level": slider("level", 1, 0, 2, 1)}, update, [image], alt="A pixel.")


def test_the_sweep_finds_a_fault_at_the_maximum_and_the_learner_is_told():
    explorer = toy_explorer(lambda level: 1 / (4 - 2 * level))
    assert "&lt;level&gt;" in explorer.children[-1].value
    with pytest.raises(ZeroDivisionError):
        sweep(explorer)
    assert "division by zero" in explorer.children[-1].value


def test_the_sweep_finds_a_blank_image():
    with pytest.raises(AssertionError, match="all NaN"):
        sweep(toy_explorer(lambda level: np.nan))


def test_the_area_is_the_lp_and_bounds_the_gap_between_means():
    explorer = wt.explore.cumulative_area([0, 0, 1])
    for centre, width in itertools.product([0, 1, 2], [0.2, 3]):
        shown = explorer.set(centre=centre, width=width)
        assert shown["shaded area"] == pytest.approx(shown["linear program"], abs=1e-9)
    assert explorer.set(centre=1)["shaded area"] == pytest.approx(1)
    assert explorer.numbers["gap between the means"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("control", "reached"),
    [
        (lambda: slider("mass", 0.125, 0, 0.3, 0.1), [0, 0.1, 0.125, 0.2, 0.3]),
        (
            lambda: slider("mass", 0.1 + 0.2, 0.05, 0.45, 0.1),
            [0.05, 0.1, 0.2, 0.1 + 0.2, 0.4, 0.45],
        ),
        (lambda: slider("mass", 0.25, 0, 0.2, 0.1), [0, 0.1, 0.2, 0.25]),
        (lambda: log_slider("width", 1.234, 1, 10**0.2), [1, 1.1, 1.234, 1.3, 1.4, 10**0.2]),
    ],
)
def test_dragging_reaches_round_values_both_ends_and_the_start(control, reached):
    control = control()
    start = control.value
    handle, box = view(control).children
    assert (control.value, float(box.value)) == (start, pytest.approx(start))
    values = []
    for position in range(handle.max + 1):
        handle.value = position
        values.append(control.value)
        assert float(box.value) == pytest.approx(control.value, rel=1e-5)
    assert values == reached


def test_a_log_slider_holds_any_start():
    for value in np.geomspace(1e-5, 1e5, 200):
        assert log_slider("width", value, 0.1, 10).value == value


@pytest.mark.parametrize(
    ("name", "n_histograms"),
    [
        *[(name, 2) for name in ("transport_plan", "loss_surface", "sinkhorn", "power_cost")],
        *[(n, 1) for n in ("cumulative_area", "poisson_head", "best_prediction", "energy_score")],
    ],
)
def test_value_counts_are_read_by_grade(name, n_histograms):
    counts = [[1, 2, 7], [3, 5, 2]][:n_histograms]
    series = [pd.Series(np.repeat(range(3), c)).value_counts(normalize=True) for c in counts]
    explorer = getattr(wt.explore, name)
    assert explorer(*series).numbers == pytest.approx(explorer(*np.divide(counts, 10)).numbers)


@pytest.mark.parametrize("name", ["grade_gaps", "smoothed_target"])
def test_a_crosstab_is_read_by_grade(name):
    counts, explorer = np.array([[9, 3, 0], [1, 5, 4], [0, 1, 2]]), getattr(wt.explore, name)
    truth, said = np.indices((3, 3)).reshape(2, -1).repeat(counts.ravel(), axis=1)
    shuffled = pd.crosstab(truth, said).iloc[[2, 0, 1], [1, 2, 0]]
    assert explorer(counts=shuffled).numbers == explorer(counts=counts).numbers
    words = np.array(["none", "mild", "severe"])
    with pytest.raises(ValueError, match="alphabetical order"):
        explorer(counts=pd.crosstab(words[truth], words[said]))
