"""Reading counts of cases, and the county outlines."""

import numpy as np
import pandas as pd
import pytest

import wtools as wt

REPORT = """FIPS,Admin2,Province_State,Country_Region,Lat,Long_,Confirmed,Deaths
1,Ash,New York,US,42.5,-73.5,{},1
2,Birch,New York,US,41.25,-74.0,20,2
,Unassigned,New York,US,0.0,0.0,7,0
,Out of NY,New York,US,,,3,0
3,Ash,Ohio,US,40.0,-83.0,5,0
,,Guam,US,13.4,144.8,9,0
,,Ontario,Canada,51.2,-85.3,99,0
"""
CLEAN = pd.DataFrame(
    {"place": ["Åre", "007"], "lat": [63.4, -33.925], "lon": [13.08, -70.5], "cases": [47439, 12]}
)


@pytest.fixture
def save(tmp_path):
    def save(text, name="cases.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.mark.parametrize("state", ["New York", " new york ", "NY"])
def test_a_report_says_what_it_could_not_place(save, state):
    with pytest.warns(UserWarning, match=r"could not place 10 cases: Unassigned \(7, coord"):
        cases = wt.read_cases(save(REPORT.format(10)), state=state)
    assert cases.to_numpy().tolist() == [["Ash", 42.5, -73.5, 10], ["Birch", 41.25, -74, 20]]
    assert cases.attrs["state"] == "New York"
    assert cases.attrs["unplaced"] == [
        {"place": "Unassigned", "cases": 7, "reason": "coordinates 0, 0"},
        {"place": "Out of NY", "cases": 3, "reason": "no coordinates"},
    ]


@pytest.mark.filterwarnings("ignore:could not place")
def test_all_states_a_territory_and_another_column(save):
    path = save(REPORT.format(10))
    assert wt.read_cases(path, "US").place[2] == "Ash, Ohio"
    assert wt.read_cases(path, "US").groupby("state").cases.sum().tolist() == [9, 30, 5]
    assert wt.read_cases(path, "Guam").place.tolist() == ["Guam"]
    assert wt.read_cases(path, "NY", columns={"cases": "deaths"}).cases.tolist() == [1, 2]


@pytest.mark.filterwarnings("ignore:could not place")
@pytest.mark.parametrize("country", ["U.S.", "usa", "United States", "EE. UU.", ""])
def test_a_county_is_kept_however_its_country_is_spelt(save, country):
    path = save(REPORT.format(10).replace("US", country, 1))
    assert wt.read_cases(path, "NY").cases.tolist() == [10, 20]
    assert wt.read_cases(path, "USA").cases.tolist() == [10, 20, 5, 9]


@pytest.mark.parametrize(
    ("row", "warning"),
    [
        ("B,,1,2,5", r"could not place 5 cases: B \(5, no state\)"),
        ("B,OH,#N/A,2,5", r"could not place 5 cases: B \(5, no coordinates\)"),
        ("B,OH,1,2,#N/A", r"left rows out: B \(no count\)"),
    ],
)
def test_no_row_of_a_table_is_lost_in_silence(save, row, warning):
    path = save(f"place,state,lat,lon,cases\nA,Ohio,1,2,3\n{row}\nC,Utah,1,2,4\n")
    with pytest.warns(UserWarning, match=warning):
        assert wt.read_cases(path, "Ohio").place.tolist() == ["A"]


def test_a_row_repeated_in_a_report_counts_once(save):
    with pytest.warns(UserWarning, match="repeats another row"):
        cases = wt.read_cases(save(REPORT.format(1) + "3,Ash,Ohio,US,40.0,-83.0,5,0\n"), "Ohio")
    assert cases.cases.tolist() == [5]


def test_a_fall_is_reported_and_is_never_negative_mass(save):
    days = [save(REPORT.format(n), f"{n}.csv") for n in (0, 10, 8, 12)]
    assert wt.read_cases(days[1], "NY", since=days[0]).cases.tolist() == [10, 0]
    with pytest.warns(UserWarning, match=r"fell by 2 in all.*Ash \(by 2\)"):
        fallen = wt.read_cases(days[2], "NY", since=days[1])
    assert fallen.cases.tolist() == [0, 0]
    assert fallen.attrs["falls"] == [{"place": "Ash", "cases": 2}]
    assert wt.read_cases(days[3], "NY", since=days[2]).cases.tolist() == [4, 0]


def test_subtracting_matches_names_and_tells_namesakes_apart(save):
    header = "place,lat,lon,cases\n"
    then = save(header + "Twin,2,2,20\nTwin,1,1,10\nDe Soto,5,5,1\nGone,6,6,4\n", "then.csv")
    now = save(header + "Twin,1,1,11\nTwin,2,2,25\nDeSoto,5.1,5,3\nNew,7,7,9\n")
    with pytest.warns(UserWarning, match=r"Gone \(by 4\)"):
        assert wt.read_cases(now, since=then).cases.tolist() == [1, 5, 2, 9]


@pytest.mark.parametrize(
    "text",
    [
        "place,latitude,longitude,count\nÅre,63.4,13.08,47439\n007,-33.925,-70.5,12\n",
        "\ufeffPlace ;LAT; Long;Cases\r\nÅre;63,4;13,08;47439\r\n007;-33,925;-70,5;12\r\n",
        'Week 14\n\nname,lat,lng,cases,\nÅre,63.4,13.08,"47,439",\n,,,,\n007,-33.925,-70.5,12.0,\n',
        "Ort\tlat\tlon\tcases\nÅre\t63,4\t13,08\t47.439\n007\t-33,925\t-70,5\t12\n",
        "cases,lon,lat,town\n47 439,13.08°E,63.4° N,Åre\n12,70.5 W,33.925S,007\n47451,,,Total\n",
        "place,lat,lon,cases\nÅre,63.4,13.08,47439\n007,\u221233.925,289.5,12\nTotal,29.5,302.6,47451\n",
    ],
)
@pytest.mark.filterwarnings("error", "ignore:.*Totals are no cases")
def test_tables_as_people_save_them(save, text):
    pd.testing.assert_frame_equal(wt.read_cases(save(text)), CLEAN)


def test_workbooks_and_encodings(save, tmp_path):
    CLEAN.to_excel(tmp_path / "cases.xlsx", index=False, startrow=2, startcol=1)
    pd.testing.assert_frame_equal(wt.read_cases(tmp_path / "cases.xlsx"), CLEAN)
    path = save(CLEAN.to_csv(index=False), encoding="cp1252")
    pd.testing.assert_frame_equal(wt.read_cases(path, encoding="cp1252"), CLEAN)


def test_an_ambiguous_count_needs_the_decimal_mark(save):
    path = save("place,lat,lon,cases\nA,1.5,2.5,1.234\n")
    with pytest.raises(ValueError, match=r"line 2: .*'1\.234', which could be thousands"):
        wt.read_cases(path)
    assert wt.read_cases(path, decimal=",").cases[0] == 1234
    assert wt.read_cases(path, decimal=".").cases[0] == 1.234


@pytest.mark.parametrize(
    ("text", "state", "message"),
    [
        (REPORT.format(1), "New Yrok", "unknown state 'New Yrok'.*did you mean New York"),
        (REPORT.format(1), None, "needs a state"),
        (REPORT.format(-1), "NY", r"line 2: .*'-1', which is a negative count"),
        (REPORT.format("<5"), "NY", "line 2: .* holds '<5'.*replace="),
        ("Province/State,Country/Region,Confirmed\nHubei,China,5\n", "NY", "no county rows"),
        (
            "place,lat,lon,cases\nA,-120,40,1\n",
            None,
            "line 2: 'lat' holds '-120', which is not a latitude.*swapped",
        ),
        ("place,lat,lon,cases\nA,40°46'N,40,1\n", None, "not a latitude.*decimal degrees"),
        ("place,lat,lon,cases\nA,NaN,40,1\n", None, "no row has both"),
        ("place,lat,lon,cases\nA,1,2,3\n", "Ohio", "no state column"),
        ("place,lat,lon,sick\nA,1,2,3\n", None, "cannot tell the cases column.*sick"),
    ],
)
def test_bad_files_name_the_cause(save, text, state, message):
    with pytest.raises(ValueError, match=message):
        wt.read_cases(save(text), state)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_real_reports(real_data):
    def read(date, state, **options):
        return wt.read_cases(real_data / "jhu" / f"{date}-2020.csv", state, **options)

    april = read("04-01", "New York")
    assert (len(april), april.cases.sum(), april.cases.max()) == (57, 83948, 47439)
    new = read("06-01", "New York", since=real_data / "jhu" / "04-01-2020.csv")
    assert new.cases.max() == 203764 - 47439
    assert read("03-22", "District of Columbia").cases.tolist() == [102]
    assert sum(row["cases"] for row in read("06-01", "Massachusetts").attrs["unplaced"]) == 340
    with pytest.raises(ValueError, match="no county rows"):
        read("03-01", "New York")


@pytest.mark.slow
def test_outlines_and_the_synthetic_report(tmp_path, monkeypatch):
    monkeypatch.setenv("WTOOLS_CACHE", str(tmp_path))
    outlines = wt.datasets.county_outlines("ny")
    assert len(outlines) == 62
    early, late = (wt.datasets.synthetic_report(day) for day in ("04-01-2020", "06-01-2020"))
    assert "synthetic" in late.name
    cases = wt.read_cases(late, "New York", since=early)
    assert len(cases) == 58
    assert cases.attrs["falls"] == []
    assert (cases[["lat", "lon"]] < np.nanmax(np.vstack(outlines), axis=0)).all(axis=None)
    with pytest.raises(ValueError, match="unknown state"):
        wt.datasets.county_outlines("Narnia")


def test_a_sheet_is_chosen_by_name(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "cases.xlsx") as book:
        CLEAN.to_excel(book, sheet_name="March", index=False)
        CLEAN.assign(cases=[5, 6]).to_excel(book, sheet_name="April", index=False)
    with pytest.raises(ValueError, match="sheet="):
        wt.read_cases(path)
    assert wt.read_cases(path, sheet="April").cases.tolist() == [5, 6]
