"""Rows that repeat or move add no case, and a column is never taken for another in silence."""

import re
import warnings

import numpy as np
import pytest

import wtools as wt

HEAD = "place,lat,lon,cases\n"
SERIES = "place,{0},lat,lon,cases\nA,{1},1,1,10\nB,{1},2,2,5\nA,{2},1,1.01,20\nB,{2},2,2,15\n"
REPORT = """Admin2,Province_State,Country_Region,Lat,Long_,Confirmed
Ash,Georgia,US,33,-84,5
,Bayern,Germany,48.8,11.5,40
,Berlin,Germany,52.5,13.4,7
,,Georgia,42.3,43.4,9
,Punjab,India,31.1,75.3,2
,Punjab,Pakistan,31.2,72.7,3
"""


@pytest.fixture
def read(tmp_path):
    def read(now, then=None, **options):
        for name, text in (("now.csv", now), ("then.csv", then or "")):
            (tmp_path / name).write_text(text, encoding="utf-8")
        return wt.read_cases(tmp_path / "now.csv", since=then and tmp_path / "then.csv", **options)

    return read


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("head", "first", "second"), [("", "", ""), ("row,", "1,", "2,")])
def test_rows_with_no_names_are_matched_by_their_coordinates(read, head, first, second):
    head += "lat,lon,cases\n"
    then, now = (
        f"{head}{first}1,1,100\n{second}2,2,200\n",
        f"{head}{first}2,2,300\n{second}1,1,500\n",
    )
    assert read(now, then).set_index("lat").cases.to_dict() == {1: 400, 2: 100}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("then", "now"),
    [
        ("City,1,1,1000\n", "North,1.1,1,600\nSouth,0.9,1,410\n"),
        ("City,1,1,1000\n", "City,1,1,600\nSouth,0.9,1,410\n"),
        ("City,1,1,1000\nSouth,0.9,1,0\n", "City,1,1,0\nSouth,0.9,1,1010\n"),
        ("North,1.1,1,600\nCity,1,1,400\n", "North,1.1,1,1010\n"),
        ("City,1,1,1000\n", "Town,1.1,1,1010\n"),
    ],
)
def test_places_split_merged_or_renamed_add_no_case(read, then, now):
    then, now = HEAD + then + "Far,5,5,7\n", HEAD + now + "Far,5,5,7\n"
    with pytest.raises(ValueError, match=r"City lost.*total changed by \+10,.*--falls"):
        read(now, then)
    with pytest.warns(UserWarning, match="taken off"):
        assert read(now, then, falls="moved").cases.sum() == pytest.approx(10)
    with pytest.warns(UserWarning, match="not taken off"):
        assert read(now, then, falls="corrected").cases.sum() >= 410


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_moved_cases_never_exceed_the_rise_in_the_total(read):
    rng = np.random.default_rng(0)

    def table(counts):
        places = [0, *rng.choice(range(1, 9), len(counts) - 1, replace=False)]
        return HEAD + "".join(f"P{p},{p + 1},1,{n}\n" for p, n in zip(places, counts, strict=True))

    for _ in range(25):
        then, now = rng.integers(0, 200, 5), rng.integers(0, 300, 6)
        new = read(table(now), table(then), falls="moved").cases
        assert new.min() >= 0 and new.sum() == pytest.approx(max(now.sum() - then.sum(), 0))


def test_a_place_renamed_on_the_spot_is_the_same_place(read):
    assert read(HEAD + "New,1,1,1010\n", HEAD + "Old,1,1,1000\n").cases.tolist() == [10]


def test_several_unplaced_rows_of_one_name_are_read(read):
    then = HEAD + "A,1,1,5\nUnknown,,,1\nUnknown,,,2\n"
    with pytest.warns(UserWarning, match="could not place 6 cases"):
        cases = read(HEAD + "Unknown,,,4\nA,1,1,8\nUnknown,0,0,5\n", then)
    assert cases.cases.tolist() == [3]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("heading", "first", "last"),
    [
        ("date", "2020-03-31", "2020-04-01"),
        ("Stand", "31.03.2020", "01.04.2020"),
        ("as of", "3/31/2020", "4/1/2020"),
        ("Week", "9", "10"),
    ],
)
def test_running_totals_are_not_added_up(read, heading, first, last):
    table = SERIES.format(heading, first, last)
    with pytest.raises(ValueError, match=rf"column '{heading}'.*--date.*last"):
        read(table)
    assert read(table, date="last").cases.tolist() == [20, 15]
    assert read(table, date=first).cases.sum() == 15
    assert read(table, repeats="sum").cases.sum() == 50
    assert read(table, HEAD + "A,1,1,1\nB,2,2,2\n", date="last").cases.tolist() == [19, 13]


def test_a_date_that_is_unclear_or_absent(read):
    with pytest.raises(ValueError, match="cannot tell which of"):
        read(SERIES.format("date", "01/02/2020", "02/01/2020"), date="last")
    with pytest.warns(UserWarning, match=r"C \(no row for 2\)"):
        assert len(read(SERIES.format("day", 1, 2) + "C,1,3,3,9\n", date="last")) == 2


def test_places_listed_twice(read):
    with pytest.warns(UserWarning) as notes:
        assert read(HEAD + "A,1,1,10\nB,2,2,5\nA,1,1,10\n").cases.sum() == 15
    assert "1 rows are copies" in str(notes[0].message)
    with pytest.raises(ValueError, match=r"could be running totals.*--repeats"):
        read(SERIES.format("report", "first", "second"))
    assert read(SERIES.format("report", "a", "b"), repeats="last").cases.sum() == 35
    with pytest.warns(UserWarning, match="were added up"):
        by_age = read(SERIES.format("age", "young", "old").replace(",15", ",3"))
    assert by_age.cases.tolist() == [30, 8]


def test_a_total_under_another_name_is_pointed_out(read):
    with pytest.warns(UserWarning, match="Ohio has as many cases as all"):
        read(HEAD + "A,1,1,1\nB,2,1,2\nC,1,2,3\nD,2,2,5\nOhio,1.5,1.5,11\n")


@pytest.mark.parametrize("numbers", [(1, 2, 3), (3, 1, 2), (4, 9, 11)])
def test_a_row_number_is_not_the_count(read, numbers):
    table = "N,place,lat,lon,Positives\n{},A,1,1,9\n{},B,2,2,30\n{},C,3,3,5\n".format(*numbers)
    with pytest.raises(ValueError, match="'N', 'place', 'lat', 'lon', 'Positives'"):
        read(table)
    assert read(table, columns={"cases": "positives"}).cases.sum() == 44


def test_a_vague_heading_is_taken_and_shown(read):
    with warnings.catch_warnings(action="error"):
        assert read("place,lat,lon,n\nA,1,1,9\nB,2,2,4\n").attrs["columns"]["cases"] == "n"
    with pytest.warns(UserWarning, match="read from 'n', and not from 'Positives'"):
        read("place,lat,lon,n,Positives\nA,1,1,90,1\nB,2,2,40,2\n")


def test_a_remark_in_brackets(read):
    assert read("place,Lat (°),lon,Cases (total)\nA,1,1,9\n").cases.tolist() == [9]
    for head in ("lon,Cases (per 100k),x", "lon,Cases (new),Cases (total)", "Lon (W),cases,x"):
        with pytest.raises(ValueError, match="--columns"):
            read(f"place,lat,{head}\nA,1,1,9,9\n")


@pytest.mark.parametrize("slip", ["42.9,78.8", "-42.9,-78.8", "-78.8,42.9"])
def test_a_place_that_a_slip_sends_far_away_is_named(read, slip):
    table = HEAD + "A,40.7,-74,9\nB,41,-73.7,9\nC,42.6,-73.9,9\nErie,{},9\n"
    with pytest.warns(UserWarning, match=r"Erie is [\d,]+ km from the other places"):
        read(table.format(slip))
    with warnings.catch_warnings(action="error"):
        cases = read(table.format("42.9,-78.8") + "Honolulu,21.3,-157.9,9\n")
    with pytest.warns(UserWarning, match="existing 1 .* sign of its longitude"):
        wt.place_sites(cases, 1, existing=[(41, 74)])


def test_reports_by_state_and_of_the_world(read):
    by_state = (
        "Province_State,Country_Region,Lat,Long_,Confirmed\nOhio,US,40,-83,5\nUtah,US,40,-111,7\n"
    )
    for state in (None, "US"):
        assert read(by_state, state=state).place.tolist() == ["Ohio", "Utah"]
    assert read(by_state, state="UT").cases.tolist() == [7]
    expected = {"Bayern": [40], "germany": [40, 7], "Georgia": [5], "Punjab, Pakistan": [3]}
    assert {state: read(REPORT, state=state).cases.tolist() for state in expected} == expected
    with pytest.raises(ValueError, match="India, Pakistan each have a Punjab"):
        read(REPORT, state="Punjab")


@pytest.mark.slow
def test_capacities_are_proportions_and_say_so(read):
    cases = read(HEAD + "A,1,1,70\nB,2,2,30\n")
    with pytest.warns(UserWarning, match="proportions, not limits.*take 60, 40"):
        plan = wt.place_sites(cases, 2, capacity=[30, 20], random_state=0)
    assert plan.sites.share.tolist() == pytest.approx([0.6, 0.4])
    with warnings.catch_warnings(action="error"):
        for capacity in ([60, 40], [3, 2], [0.6, 0.4]):
            wt.place_sites(cases, 2, capacity=capacity, random_state=0)


def test_no_real_county_is_taken_for_a_slip_or_a_repeat(real_data):
    with pytest.warns(UserWarning) as notes:
        wt.read_cases(real_data / "jhu" / "06-01-2020.csv", "US")
    assert not [note for note in notes if re.search("km from|several rows", str(note.message))]
