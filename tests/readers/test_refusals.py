"""Input that no reader can use gets an error that names the cause. All of it is synthetic."""

import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import wtools as wt

X = [[1.5], [2.5]]
GRADED = "age,grade\n61,0\n47,1\n"
CASES = "place,state,lat,lon,cases\nAsh,NY,43,-76,5\n"
waits = partial(wt.read_distributions, by="grade", values="age")


@pytest.mark.parametrize(
    ("read", "text", "options", "cause"),
    [
        (wt.read_graded_table, GRADED, {"decimal": ";"}, "must be '.' or ','"),
        (wt.read_graded_table, GRADED, {"replace": [1]}, "replace= takes a dict"),
        (wt.read_graded_table, GRADED, {"replace": {"ND": "low"}}, "gives 'ND' no number"),
        (wt.read_graded_table, GRADED, {"grade": []}, "grade= names no column"),
        (wt.read_graded_table, GRADED, {"grades": "01"}, "grades must be a list"),
        (wt.read_graded_table, GRADED, {"grades": ["0", " ", "1"]}, "has an empty name"),
        (wt.read_graded_table, GRADED, {"grades": range(1001)}, "over the limit of 1000"),
        (wt.read_graded_table, "age,grade\n61,\n47,\n", {}, "the grade's column is empty"),
        (wt.read_graded_images, GRADED, {"kind": "x-ray"}, "kind must be one of 'fundus'"),
        (wt.read_graded_images, GRADED, {"patient": "age", "patient_pattern": "."}, "not both"),
        (wt.read_graded_images, "image,grade\na,0\n", {"patient_pattern": "("}, "not a regular"),
        (wt.read_predictions, "truth,pred\n9,1\n", {"missing": [9]}, "no row with a usable grade"),
        (waits, GRADED, {"by": []}, "by= .* at least one column"),
        (waits, GRADED, {"weights": ["age", "age"]}, "'age' is named twice"),
        (wt.read_cases, CASES, {"columns": {"deaths": "cases"}}, r"not \['deaths'\]"),
        (wt.read_cases, CASES, {"state": "Ohio"}, "unknown state 'Ohio'.* it has NY"),
        (wt.read_cases, CASES, {"date": "last"}, "there is no date column"),
        (wt.read_cases, "lat,lon,cases,day\n43,-76,5,1\n", {"date": "2"}, "no row has the date"),
        (wt.read_costs, "place\nAsh\n", {}, "needs a column of places, and one for each"),
    ],
)
def test_a_table_or_its_options(saved, read, text, options, cause):
    with pytest.raises(ValueError, match=cause):
        read(saved(text), **options)


@pytest.mark.parametrize(
    ("name", "cause"), [("t.xls", "save this .* as .xlsx"), ("t.xlsx", "not an Excel workbook")]
)
def test_a_file_of_another_format(saved, tmp_path, name, cause):
    with pytest.raises(ValueError, match=cause):
        wt.open_table(saved(GRADED).rename(tmp_path / name))


def test_an_absent_sheet_and_a_zip_of_several_tables(saved, tmp_path):
    with pytest.raises(ValueError, match="no sheet 'May', only Sheet"):
        wt.open_table(saved([["age"], [61]]), sheet="May")
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("a.csv", GRADED)
        archive.writestr("b.csv", GRADED)
    with pytest.raises(ValueError, match="holds 2 files"):
        wt.open_table(tmp_path / "t.zip")


def test_cases_of_another_region_are_not_subtracted(saved):
    earlier = saved("place,lat,lon,cases\nElm,10,10,3\n", "earlier")
    with pytest.raises(ValueError, match="no place in common"):
        wt.read_cases(saved(CASES), since=earlier)


def test_a_folder_with_no_folders_of_grades(tmp_path):
    with pytest.raises(ValueError, match="no folder of images for each grade"):
        wt.read_graded_images(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"X": csr_array(X)}, "sparse input"),
        ({"X": "visits.csv"}, "read visits.csv with read_graded_table"),
        ({"X": [[1, 2], [3]]}, "row 1 of X has 1 values"),
        ({"X": [1, 2]}, "a row for each case and a column for each feature"),
        ({"X": np.empty((2, 0))}, "0 feature"),
        ({"X": np.empty((0, 2))}, "no rows"),
        ({"X": pd.DataFrame({"z": [1j, 2j]})}, "Complex data"),
        ({"grades": None}, "give grades, or the raters' votes"),
        ({"grades": [[0, 1], [1, 0]]}, "one grade for each case"),
        ({"patients": [[1, 2], [3, 4]]}, "one id for each case"),
        ({"votes": [2, 1]}, "votes must be numbers of raters"),
        ({"votes": [[2, 1]]}, r"votes has the shape \(1, 2\)"),
    ],
)
def test_a_set_in_memory(arguments, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        wt.GradedFeatures(**{"X": X, "grades": [0, 1]} | arguments)
