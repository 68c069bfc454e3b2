"""What every explorer must do. Each explorer's own numbers are checked beside its topic."""

import io
import itertools

import ipywidgets as widgets
import matplotlib.pyplot as plt
import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter
from PIL import Image

import wtools as wt
from wtools.teaching.explore._controls import slider
from wtools.teaching.explore._explorer import Explorer, new_figure


def ends(control):
    """Both ends of a slider, and every entry of a menu."""
    if isinstance(control, widgets.FloatLogSlider):
        return [control.base**control.min, control.base**control.max]
    if isinstance(control, widgets.Checkbox):
        return [False, True]
    if control.has_trait("options"):
        values = control._options_values
        return [values[0], values[-1]] if control.has_trait("continuous_update") else values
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
    shown = DisplayFormatter().format(explorer)[0]
    assert {"image/png", "text/plain"} < shown.keys()
    assert shown["application/vnd.jupyter.widget-view+json"]["model_id"] == explorer.model_id
    for control in explorer.controls.values():
        assert type(control).__module__.startswith("ipywidgets.")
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
