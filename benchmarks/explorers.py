"""An explorer's update, beside building the same figure again."""

import itertools
import statistics
import time
from collections.abc import Iterator

import ipywidgets as widgets
import matplotlib as mpl
import numpy as np

import wtools as wt
from benchmarks._harness import Row, duration
from wtools.explore._explorer import Explorer


def run() -> list[Row]:
    return [_row(name) for name in wt.explore.__all__]


def _row(name: str) -> Row:
    explorer = getattr(wt.explore, name)()
    update = statistics.median(_update_times(explorer))
    redraw = min(_redraw_time(explorer) for _ in range(3))
    return Row(
        f"Explorer `{name}`, median update" + (" (on release)" if explorer.slow else ""),
        duration(update),
        f"a whole redraw: {duration(redraw)}",
        f"{update / redraw:.0%} of it",
        "under 50 ms, and under 33%",
        update < min(0.05, redraw / 3),
    )


def _update_times(explorer: Explorer) -> Iterator[float]:
    """Move each control through up to eight positions that it has not yet had."""
    for control in explorer.controls.values():
        start = control.value
        for value in itertools.islice((v for v in _positions(control) if v != start), 8):
            began = time.perf_counter()
            control.value = value
            yield time.perf_counter() - began
        control.value = start


def _positions(control: widgets.ValueWidget) -> list:
    if isinstance(control, widgets.Checkbox):
        return [False, True]
    if isinstance(control, widgets.Dropdown):
        return list(control._options_values)
    if control.has_trait("options"):
        return list(control.options)
    spread = np.linspace(control.min, control.max, 8)
    if isinstance(control, widgets.FloatLogSlider):
        return (control.base**spread).tolist()
    return np.unique(spread.astype(type(control.value))).tolist()


def _redraw_time(explorer: Explorer) -> float:
    """A floor on rebuilding: it leaves out making the artists, and whatever was computed ahead."""
    began = time.perf_counter()
    with mpl.rc_context():
        wt.plots.use_style()
        explorer.figure.set_layout_engine("constrained")
        explorer._background = None
        explorer._refresh()
    return time.perf_counter() - began
