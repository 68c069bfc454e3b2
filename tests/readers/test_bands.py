"""Bands, and the other ways in which one table holds many distributions."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import wtools as wt

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*open band")


def read(labels, weights=None, **options):
    table = pd.DataFrame({"place": "a", "age": labels, "n": weights or 1})
    return wt.read_distributions(table, "place", "age", weights="n", **options)["a"]


def edges_of(measure, n_bands):
    return measure.quantile(np.arange(n_bands + 1) / n_bands).tolist()


@pytest.mark.parametrize(
    ("labels", "edges"),
    [
        ("0-4|5-9|10+", [0, 5, 10, 15]),
        ("0-5|5-10|10+", [0, 5, 10, 15]),
        ("10+|5 to 9|0 – 4", [0, 5, 10, 15]),
        ("<1|1-4|5-14", [0, 1, 5, 15]),
        ("0|1-4|5-9|≥10", [0, 1, 5, 10, 15]),
        ("<20|20-24|>24", [15, 20, 25, 30]),
        ("<=19|20-24|>25", [15, 20, 25, 30]),
        ("Under 5 years|5 to 9 years|10 years and over", [0, 5, 10, 15]),
        ("Aged 4 years and under|Aged 5 to 9 years|Aged 10 years or more", [0, 5, 10, 15]),
        ("Under 1 year|1 year|2 to 4 years", [0, 1, 2, 5]),
        ("Y_LT5|Y5-9|Y_GE10", [0, 5, 10, 15]),
        ("00-04|05-09|10-", [0, 5, 10, 15]),
        ("<18.5|18.5-24.9|25-29.9|30+", [12, 18.5, 25, 30, 35]),
        ("0,5-1,0|1,0-1,5", [0.5, 1, 1.5]),
        ("0-4 (below average)|5-9 (average)|All 10+", [0, 5, 10, 15]),
        ("5%-10%|10%-20%", [5, 10, 20]),
        ("5 to under 10|10 to <20", [5, 10, 20]),
        ("below -10|-10--5|-5 to 0|0-5", [-15, -10, -5, 0, 5]),
        ("(0,5]|(5,10]|(10,Inf]", [0, 5, 10, 15]),
        ("Less than $10 000|$10 000 to $1 999 999", [0, 10_000, 2_000_000]),
        ("0-4|0 to 4|5-9|5-9", [0, 2.5, 5, 7.5, 10]),
    ],
)
def test_bands_as_they_are_published(labels, edges):
    assert edges_of(read(labels.split("|")), len(edges) - 1) == pytest.approx(edges)


def test_the_intervals_of_pandas_are_bands():
    cut = pd.cut([1, 7, 30], [0, 5, 10, np.inf])
    assert edges_of(read(cut), 3) == pytest.approx([0, 5, 10, 15])


def test_thousands_need_the_decimal_mark():
    labels = ["$0 to $9,999", "$10,000 to $14,999"]
    with pytest.raises(ValueError, match=r"row 0: '9,999'.*decimal="):
        read(labels)
    assert edges_of(read(labels, decimal="."), 2) == pytest.approx([0, 10_000, 15_000])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("0-4|10-14", "'0-4' and '10-14' leave a gap"),
        ("0-9|5-14", "'0-9' and '5-14' overlap"),
        ("0-4|5-9|9+", "'5-9' and '9\\+' overlap"),
        ("0-4|4-9|10-14", "'0-4' and '4-9' overlap"),
        ("0-4|5+|10+", "'5\\+' and '10\\+' overlap"),
        ("<65|65+", "have no width"),
        ("0-4|05-Sep|10-14", "row 1: 'age' holds '05-Sep', which is no band.*date"),
        ("0-4|5 und älter", "'5 und älter', which is no band"),
        ("0-4|9-5", "'9-5', which is a band that ends below"),
        ("3|17|250|10-15", "column of numbers, but holds '10-15'"),
        ("3|17|250|>300", "column of numbers, but holds '>300'"),
        ("low|high", "column of numbers, but holds 'low'"),
    ],
)
def test_bad_bands_are_refused_by_name(labels, message):
    with pytest.raises(ValueError, match=message):
        read(labels.split("|"))


def test_single_years_are_bands_only_with_weights():
    with pytest.warns(UserWarning, match=r"holds '3\+', and was read as bands"):
        assert edges_of(read(["0", "1", "2", "3+"]), 4) == pytest.approx(range(5))
    assert read(["0", "1", "2", "3+"], replace={"3+": 3}).points.ravel().tolist() == [0, 1, 2, 3]
    for stray in ">2", "3-4":
        with pytest.raises(ValueError, match=f"column of numbers, but holds '{stray}'"):
            wt.read_distributions(pd.DataFrame({"a": "x", "b": ["0", "1", "2", stray]}), "a", "b")


def test_a_published_table_with_totals_unknowns_and_empty_bands(saved):
    text = "Place;Age;2010;2020\nA;All ages;9;11\nA;0-4;2;0\nA;5-9;6;10\nA;Not stated;1;1\n"
    with pytest.warns(UserWarning) as caught:
        found = wt.read_distributions(
            saved(text), "place", "age", weights=[2010, "2020"], missing=["Not stated"]
        )
    assert [str(each.message) for each in caught] == [
        "table.csv: left out 2 of 6 values: 2 with no Age",
        "table.csv: Totals are no cases: 'All ages' in 'Age'.",
    ]
    means = {name: measure.mean[0] for name, measure in found.items()}
    assert means == pytest.approx({("A", 2010): 6.25, ("A", "2020"): 7.5})
    assert found["A", 2010].observed.total == 8


def test_the_columns_may_be_the_groups():
    table = pd.DataFrame({"age": ["0-9", "10-19"], "men": [3, 1], "women": [1, 3]})
    found = wt.read_distributions(table, None, "age", weights=["men", "women"], scales=[10])
    means = {name: measure.mean[0] for name, measure in found.items()}
    assert means == pytest.approx({"men": 0.75, "women": 1.25})


def test_groups_may_have_bands_of_their_own_or_lack_one():
    table = pd.DataFrame({"place": list("aabbb"), "age": ["0-9", "10+", "0-4", "5-9", "10-14"]})
    found = wt.read_distributions(table.assign(n=1), "place", "age", weights="n")
    assert [measure.quantile(1) for measure in found.values()] == pytest.approx([20, 15])
    table["age"] = ["0-4", "10-14", "0-4", "5-9", "10-14"]
    with pytest.warns(UserWarning, match="a band with no row was read as empty, in a$"):
        found = wt.read_distributions(table.assign(n=1), "place", "age", weights="n")
    assert found["a"].quantile([0.5, 0.6]) == pytest.approx([5, 11])
    with pytest.warns(UserWarning, match="read as empty, in a, b$"):
        wt.read_distributions(table.drop(2).assign(n=1), "place", "age", weights="n")
    table.loc[3, "age"] = "5-10"
    with pytest.raises(ValueError, match="in 'age' for 'a', the bands '0-4' and '10-14' leave"):
        wt.read_distributions(table.assign(n=1), "place", "age", weights="n")


def test_a_guess_at_an_open_band_is_told_if_it_matters_and_can_be_overruled():
    with warnings.catch_warnings(action="error"):
        read(["<1", "1-4", "5+"], [5, 90, 5])
        mended = read(["Under 15", "15-19", "20+"], replace={"under 15": "0-14", "20+": "20-99"})
    assert edges_of(mended, 3) == pytest.approx([0, 15, 20, 100])
    with pytest.warns(UserWarning, match=r"reads '5\+' as 5 to 10\."):
        read(["0-4", "5+"], [80, 20])
    with pytest.warns(UserWarning, match=r"reads 'Under 15' as 10 to 15\."):
        read(["Under 15", "15-19"], [1, 99])


def test_each_value_by_itself_with_its_patients():
    table = pd.DataFrame({"arm": ["x", "y"] * 6, "id": list("aabbccddeeff"), "wait": range(12)})
    table = table.assign(age=["0-4"] * 8 + ["5-9"] * 3 + [None])
    with pytest.warns(UserWarning) as caught:
        found = wt.read_distributions(table, "arm", ["wait", "age"], separately=True, patient=True)
    assert ["'id' repeats" in str(each.message) for each in caught] == [True, False]
    assert list(found) == [("x", "wait"), ("x", "age"), ("y", "wait"), ("y", "age")]
    assert found["y", "wait"].points.ravel().tolist() == [1, 3, 5, 7, 9, 11]
    assert found["y", "age"].mean == pytest.approx([3.5])
    assert ["".join(found.patients["y", value]) for value in ("wait", "age")] == ["abcdef", "abcde"]
    with pytest.raises(ValueError, match="column of numbers, but holds '0-4'"):
        wt.read_distributions(table, "arm", ["wait", "age"])


@pytest.mark.slow
def test_the_united_nations_table(real_data):
    ages = wt.read_distributions(real_data / "population/popF.txt", "name", "age", weights="2020")
    a, b = ages["Japan"], ages["Nigeria"]
    w1 = stats.wasserstein_distance(a.points[:, 0], b.points[:, 0], a.weights, b.weights)
    assert (w1, wt.distance(a, b)) == pytest.approx((26.119, 27.829), abs=5e-4)
    assert wt.distance(ages["Sweden"], ages["Denmark"]) == pytest.approx(0.82, abs=5e-3)
    world = wt.datasets.population("female", stand_in=False)
    assert world.shape == (201 * 15, 5) and "World" not in world.index
    for country, measure in world["ages"].xs(2020, level="year").items():
        np.testing.assert_allclose(measure.points, ages[country].points)
    lives = [measure.mean[0] for measure in world["ages_at_death"]]
    np.testing.assert_allclose(lives, world["life_expectancy"], atol=1)
    with pytest.raises(ValueError, match="fractional weights"):  # They are in thousands.
        wt.two_sample(a, b)
    table = pd.read_csv(real_data / "population/popF.txt", sep="\t")
    table["women"] = (1000 * table["2020"]).round()
    women = wt.read_distributions(table, "name", "age", weights="women")
    result = wt.two_sample(women["Japan"], women["Nigeria"], n_permutations=99)
    split = result.distance, result.location, result.spread, result.shape
    assert split == pytest.approx((26.119, 682.20, 43.31, 48.96), abs=5e-3)
