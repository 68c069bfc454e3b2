from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import wtools as wt


def drawn(lat, lon, state, **options):
    cases = pd.DataFrame({"place": ["Town", "Port", "Hill", "Far"], "cases": [5, 4, 3, 1]})
    cases = cases.assign(lat=[lat, lat, lat + 0.05, lat + 1], lon=[lon, lon + 0.06, lon, lon + 1])
    cases.attrs["state"] = state
    figure = Figure()
    ax = figure.subplots()
    wt.plots.site_map(ax, cases, wt.place_sites(cases, 3, candidates=cases[:3]), **options)
    figure.draw_without_rendering()
    return {text.get_text(): text for text in ax.texts}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lat", "lon", "state", "line"),
    [(42, 44, "Georgia", "42°N"), (-32, 116, "WA", "116°E"), (-17, 179.5, None, "180°W")],
)
def test_outside_the_us_a_map_has_a_graticule_and_its_own_scale(lat, lon, state, line):
    texts = drawn(lat, lon, state)
    assert {line, "20 km", "Far"} <= set(texts)
    boxes = [texts[name].get_bbox_patch().get_window_extent() for name in ("Town", "Port", "Hill")]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_a_us_state_keeps_its_outline_and_labels_can_be_left_out():
    assert not any("°" in text for text in drawn(33, -84, "Georgia"))
    assert "Town" not in drawn(42, 44, None, labels=False)


def test_a_map_keeps_east_on_the_right_and_its_scale_bar_is_true():
    towns = pd.DataFrame({"lat": [0.0, 0.0], "lon": [179.5, -179.5], "cases": [75, 25]})
    _, discs, bar, label, *_ = wt.plots.site_map(Figure().subplots(), towns)
    west, east = discs.get_offsets()[:, 0]
    km_per_unit = float(label.get_text().removesuffix(" km")) / np.ptp(bar.get_xdata())
    assert (east - west) * km_per_unit == pytest.approx(111.195, abs=1e-3)


def test_a_province_has_no_outlines_and_a_lone_place_a_scale():
    assert "20 km" in drawn(48, 11, "Bavaria")
    ax = Figure().subplots()
    wt.plots.site_map(ax, pd.DataFrame({"lat": [48], "lon": [11], "cases": [3]}))
    assert "5 km" in [text.get_text() for text in ax.texts]


def test_a_map_needs_coordinates_and_cases_or_outlines():
    ax, cases = Figure().subplots(), pd.DataFrame({"lat": [42], "lon": [-75], "cases": [0]})
    with pytest.raises(ValueError, match="needs the columns lat and lon"):
        wt.plots.site_map(ax, cases[["cases"]])
    with pytest.raises(ValueError, match="nothing to map"):
        wt.plots.site_map(ax, cases)
    cases.attrs["state"] = "New York"
    outlines = wt.plots.site_map(ax, cases)[0]
    assert len(outlines.get_paths()[0].vertices) > 1000
