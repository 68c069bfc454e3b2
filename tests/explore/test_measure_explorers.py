"""The numbers and pictures of the barycenter, slicing and site explorers, on users' own data."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import wtools as wt

SQUARE = np.pad(np.ones((8, 8)), 6)
TOWNS = pd.DataFrame({"lat": [0.0, 0.0], "lon": [179.5, -179.5], "cases": [75, 25]})


@pytest.mark.parametrize("shift", [[5.0], [3.0, 4.0]])
def test_weights_move_the_barycenter_and_only_spread_the_centroid(shift):
    points = np.random.default_rng(0).normal(size=(30, len(shift)))
    explorer = wt.explore.barycenter_weights(wt.Measure(points), wt.Measure(points + shift))
    own = points.var(axis=0).sum()
    for weight in 0, 0.3, 1:
        expected = [(own + 25 * weight * (1 - weight)) ** 0.5, own**0.5, 5 * weight, 5 - 5 * weight]
        assert list(explorer.set(weight=weight).values()) == pytest.approx(expected, abs=1e-6)


def test_large_images_are_coarsened_and_keep_their_units():
    block = np.argwhere(np.ones((200, 200)))
    pair = wt.Measure(block), wt.Measure(np.add(block, [30, 40]))
    assert wt.explore.barycenter_weights(*pair).set(weight=0)["to the second"] == pytest.approx(50)
    assert wt.explore.slicing(*pair).set(angle=0)["along this direction"] == pytest.approx(40)


def test_regularisation_spreads_the_barycenter_unless_it_is_debiased():
    square = wt.Measure.from_image(SQUARE)
    explorer, key = wt.explore.barycenter_blur(square, square), "spread of the barycenter (cells)"
    assert explorer.set(reg=1)[key] ** 2 == pytest.approx(10.5 + 1, rel=0.01)
    assert explorer.set(debias=True)[key] ** 2 == pytest.approx(10.5, rel=0.01)


def test_a_shift_is_seen_through_its_projection():
    explorer = wt.explore.slicing(wt.Measure([[0, 0]]), wt.Measure([[3, 4]]))
    for angle, gap in (0, 3), (45, 7 / 2**0.5), (90, 4), (180, 3):
        assert list(explorer.set(angle=angle).values()) == pytest.approx([gap, 12.5**0.5, 5])


def test_sites_for_a_plain_table_across_the_date_line():
    explorer = wt.explore.sites({"then": TOWNS, "now": TOWNS.assign(cases=0)}, title="$1 < $2 _")
    assert explorer.set(n_sites=2)["worst journey (km)"] == 0
    shown = explorer.set(rule="equal")
    assert (shown["mean journey (km)"], shown["worst journey (km)"]) == (27.8, 55.6)
    shown = explorer.set(n_sites=50, rule="free")
    assert (shown["sites"], shown["worst journey (km)"]) == (2, 0)
    assert explorer.set(rule="half")["busiest site's share"] == pytest.approx(0.5)
    assert explorer.set(date="now")["cases"] == 0


def test_a_map_keeps_east_on_the_right_and_its_scale_bar_is_true():
    _, discs, bar, label, *_ = wt.plots.site_map(Figure().subplots(), TOWNS)
    west, east = discs.get_offsets()[:, 0]
    km_per_unit = float(label.get_text().removesuffix(" km")) / np.ptp(bar.get_xdata())
    assert (east - west) * km_per_unit == pytest.approx(111.195, abs=1e-3)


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


@pytest.mark.filterwarnings("ignore:could not place")
def test_sites_says_how_many_cases_it_leaves_out(tmp_path):
    report = tmp_path / "report.csv"
    report.write_text(
        "Admin2,Province_State,Country_Region,Lat,Long_,Confirmed\n"
        "Pulaski,Arkansas,US,34.77,-92.31,44\n"
        "Unassigned,Arkansas,US,0,0,121\n"
        "Johnson,Kansas,US,38.88,-94.82,25\n"
        "Johnson,Kansas,US,38.88,-94.82,25\n"
        "Polk,Iowa,US,41.69,-93.57,0\n"
        "Unassigned,Iowa,US,,,3\n",
        "utf-8",
    )
    note = "left out, with no usable coordinates"
    assert wt.explore.sites(wt.read_cases(report, "Arkansas")).numbers[note] == "121 of 165 cases"
    explorer = wt.explore.sites(wt.read_cases(report, "US"), state="Arkansas")
    assert (explorer.numbers["cases"], explorer.numbers[note]) == (44, "121 of 165 cases")
    assert explorer.set(state="Iowa")[note] == "3 of 3 cases"
    assert note not in explorer.set(state="Kansas")
