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
    with pytest.raises(ValueError, match="needs coordinates"):
        wt.plots.site_map(ax, cases[["cases"]])
    with pytest.raises(ValueError, match="nothing to map"):
        wt.plots.site_map(ax, cases)
    cases.attrs["state"] = "New York"
    outlines = wt.plots.site_map(ax, cases)[0]
    assert len(outlines.get_paths()[0].vertices) > 1000


def test_a_map_of_coverage_has_its_radius_a_key_and_those_outside_crossed():
    towns = pd.DataFrame(
        {"place": list("ABC"), "lat": 60, "lon": [0, 0.5, 3], "cases": [730, 90, 4]}
    )
    existing = {"The University Hospital of the North": (60, 0)}
    plan = wt.place_sites(towns, 1, objective="coverage", within=30, existing=existing)
    figure = Figure()
    wt.plots.placed_sites(figure, towns, plan, name="May")
    (ax,), title = figure.axes, figure.get_suptitle()
    marks = {each.get_label(): each for each in ax.collections}
    a, _, c = marks["cases"].get_offsets()
    assert marks["journey over 30 km"].get_offsets().tolist() == [c.tolist()]
    radii = np.linalg.norm(marks["within 30 km"].get_paths()[0].vertices - a, axis=1)
    assert radii / np.linalg.norm(c - a) == pytest.approx(30 / plan.worst_km, rel=1e-3)
    assert title == "May\n1 site, 99.5% of the cases within 30 km"
    assert list(existing) == [
        t.get_text().replace("\n", " ") for t in ax.texts if "\n" in t.get_text()
    ]
    key = {each.get_label(): each for each in ax.get_legend().legend_handles}
    area = np.polyfit(towns.cases, marks["cases"].get_sizes(), 1)
    for count in 5, 50, 500:
        assert key[f"{count} cases"].get_markersize() ** 2 == pytest.approx(np.polyval(area, count))


@pytest.mark.parametrize("options", [{}, {"objective": "coverage", "within": 30}])
def test_the_key_is_within_the_figure(options):
    towns = pd.DataFrame({"lat": 0, "lon": [0, 1, 2], "cases": [500_000, 1, 1]})
    figure, given = Figure(layout="constrained"), {"candidates": towns}
    plan = wt.place_sites(towns, 2, existing=towns[:1], **given, **options)
    wt.plots.placed_sites(figure, towns, plan, name="May", **given)
    figure.draw_without_rendering()
    key = figure.axes[0].get_legend().get_window_extent()
    assert figure.bbox.contains(*key.min) and figure.bbox.contains(*key.max)


def test_a_radius_in_minutes_is_no_circle():
    towns, ax = pd.DataFrame({"lat": 0, "lon": [0, 1], "cases": 1}), Figure().subplots()
    plan = wt.place_sites(towns, 1, cost=[[1, 50], [40, 1]], objective="coverage", within=30)
    labels = [each.get_label() for each in wt.plots.site_map(ax, towns, plan)]
    assert "journey over 30" in labels and not any("within" in label for label in labels)
