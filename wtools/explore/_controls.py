"""An explorer's controls: stock ipywidgets that hold the values, and how they are shown."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import ipywidgets as widgets
import numpy as np
from ipywidgets.widgets.trait_types import TypedTuple

_WIDTH = "380px"


def _look(label: str) -> dict[str, Any]:
    return {
        "description": label,
        "style": {"description_width": "initial"},
        "layout": {"width": _WIDTH},
    }


def slider(label: str, value: float, low: float, high: float, step: float) -> widgets.ValueWidget:
    """A slider over whole numbers if `step` is an int, and over real ones otherwise.

    The range grows to hold `value`.
    """
    kind = widgets.IntSlider if isinstance(step, int) else widgets.FloatSlider
    return kind(value=value, min=min(low, value), max=max(high, value), step=step, **_look(label))


def log_slider(label: str, value: float, low: float, high: float) -> widgets.FloatLogSlider:
    """A slider on a logarithmic scale from `low` to `high`. The range grows to hold `value`."""
    # The limits are exponents, and 10 ** log10(x) can fall on either side of x.
    lowest = min(math.log10(low), math.log10(value) - 1e-12)
    highest = max(math.log10(high), math.log10(value) + 1e-12)
    return widgets.FloatLogSlider(value=value, min=lowest, max=highest, step=0.05, **_look(label))


class ListedSlider(widgets.FloatSlider):
    """A slider that is dragged through increasing `options`, and takes any value between them."""

    options = TypedTuple()

    def __init__(self, label: str, options: Sequence[float], index: int) -> None:
        limits = {"min": options[0], "max": options[-1], "step": min(np.diff(options))}
        super().__init__(options=options, value=options[index], **limits, **_look(label))

    @property
    def index(self) -> int:
        """The place of the nearest option."""
        return _nearest(self.options, self.value)


def choice(
    label: str, options: Sequence[Any] | Mapping[str, Any], *, index: int = 0
) -> widgets.Dropdown:
    """A menu of values, or of a mapping of labels to values."""
    listed = list(options.items() if isinstance(options, Mapping) else options)
    return widgets.Dropdown(options=listed, index=index, **_look(label))


def switch(label: str, value: bool = False) -> widgets.Checkbox:
    """A tick box."""
    return widgets.Checkbox(value=value, indent=False, **_look(label))


def view(control: widgets.ValueWidget) -> widgets.Widget:
    """What to put on the page for `control`.

    A browser rounds a displayed slider's value to its step, and sends that back as if the user had
    chosen it. So a slider over real numbers is never displayed. A handle over whole positions and
    a text box stand for it, and write to it only when the user changes them.
    """
    if not isinstance(control, widgets.FloatSlider | widgets.FloatLogSlider):
        return control
    stops = _stops(control)
    handle = widgets.IntSlider(
        max=len(stops) - 1,
        readout=False,
        continuous_update=control.continuous_update,
        **_look(control.description) | {"layout": {"flex": "1", "width": "auto"}},
    )
    box = widgets.Text(
        placeholder=control.description, continuous_update=False, layout={"width": "84px"}
    )

    def show(_change: object = None) -> None:
        handle.value, box.value = _nearest(stops, control.value), value_text(control)

    def dragged(_change: object) -> None:
        if handle.value != _nearest(stops, control.value):
            control.value = stops[handle.value]

    def typed(_change: object) -> None:
        number = math.nan
        with suppress(ValueError):
            number = float(box.value.replace("−", "-"))
        if box.value != value_text(control) and not math.isnan(number):
            control.value = number
        show()  # What is not a number, or is out of range, gives way to the value in use.

    show()
    control.observe(show, "value")
    handle.observe(dragged, "value")
    box.observe(typed, "value")
    return widgets.HBox([handle, box], layout={"width": _WIDTH, "margin": "0 2px"})


def value_text(control: widgets.ValueWidget) -> str:
    """The control's value, as the page shows it."""
    if isinstance(control, widgets.Dropdown):
        return control.label
    if isinstance(control, widgets.Checkbox):
        return "yes" if control.value else "no"
    return f"{control.value:.6g}"


def _stops(control: widgets.FloatSlider | widgets.FloatLogSlider) -> list[float]:
    """The values that dragging reaches: round ones, both ends, and the one to start from."""
    if isinstance(control, ListedSlider):
        return list(control.options)
    low, high, step = control.min, control.max, control.step
    grid = (step * np.arange(math.ceil(low / step), high / step)).round(12).tolist()
    if isinstance(control, widgets.FloatLogSlider):
        low, high, grid = 10**low, 10**high, [float(f"{10**power:.2g}") for power in grid]
    stops = [control.value]
    for stop in low, high, *grid:
        if low <= stop <= high and not any(math.isclose(stop, kept) for kept in stops[:3]):
            stops.append(stop)
    return sorted(stops)


def _nearest(stops: Sequence[float], value: float) -> int:
    return int(np.abs(np.subtract(stops, value)).argmin())
