"""Tables of features as people save them."""

from datetime import datetime

import numpy as np
import pytest

import wtools as wt

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CLEAN = "age,sex,dose,grade\n61,F,1.5,2\n47,M,,1\n,Zoë,0.25,3\n"
KINDS = {"age": "number", "sex": "text", "dose": "number"}


def assert_clean(data):
    assert (data.grades.tolist(), data.grade_names) == ([1, 0, 2], ("1", "2", "3"))
    assert list(data.kinds.items()) == list(KINDS.items())
    assert data.features["sex"].tolist() == ["f", "m", "zoë"]
    numbers = data.features[["age", "dose"]]
    np.testing.assert_array_equal(numbers, [[61, 1.5], [47, np.nan], [np.nan, 0.25]])


def with_column(heading, *cells, table=CLEAN):
    rows = zip([heading, *cells], table.splitlines(), strict=True)
    return "".join(f"{cell},{row}\n" for cell, row in rows)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("grade", '"response"'),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("\n", "\r"),
        "\ufeffVisits,,,\r\n\r\n" + CLEAN.replace("\n", ",,\r\n"),
        "age, sex, dose, Grade (1-3)\n61, f , 1.50, 2.0\n47, M, NA, 1\n?, ZOË, .25, 3",
        [
            ["age", "sex", "dose", "grade"],
            [61, "F", 1.5, 2],
            [47, "M", None, 1],
            [None, "Zoë", 0.25, 3],
        ],
    ],
)
def test_every_form_gives_the_same_set(saved, content):
    assert_clean(wt.read_graded_table(saved(content)))


def test_another_encoding_must_be_named(saved):
    path = saved(CLEAN, encoding="cp1252")
    with pytest.raises(ValueError, match="encoding="):
        wt.read_graded_table(path)
    assert_clean(wt.read_graded_table(path, encoding="cp1252"))


def test_named_columns_and_words(saved):
    text = "MRN,note,clinic,set,Pain\n7,a,01,train,Mild\n7,b,2,train,none\n007,c,3,Test,bad\n"
    data = wt.read_graded_table(
        saved(text),
        grade="pain",
        patient="mrn",
        ignore="note",
        text=["clinic"],
        grades=["none", "mild", "bad"],
    )
    assert data.grades.tolist() == [1, 0, 2]
    assert data.patients.tolist() == ["7", "7", "007"]
    assert data.split.tolist() == ["train", "train", "test"]
    assert data.features.to_dict("list") == {"clinic": ["1", "2", "3"]}


def test_a_heading_alone_does_not_make_a_split(saved):
    data = wt.read_graded_table(saved(with_column("set", 1, 2, 1)))
    assert data.split is None
    assert data.features["set"].tolist() == [1, 2, 1]


def test_a_refused_patient_or_split_is_no_feature(saved):
    text = with_column("split", "train", "test", "test", table=with_column("patient", 1, 1, 2))
    data = wt.read_graded_table(saved(text), patient=False, split=False)
    assert data.patients is data.split is None
    assert_clean(data)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (with_column("Record ID", "a", "b", "c"), "'Record ID' was taken for the cases' id"),
        (with_column("", 0, 1, 2), "'column 1' was taken for the cases' id"),
        (with_column("patient_id", 1, 1, 2), "'patient_id' was taken for the patients' id"),
        (with_column("seen", "2024-01-05", "5/1/24", ""), "dates were left out: 'seen'"),
        (with_column("blank", "", "NA", ""), "no value were left out: 'blank'"),
        (CLEAN + "Total,,1.75,6\n", "Totals are no cases: line 5"),
    ],
)
def test_what_is_no_feature_is_left_out_and_named(saved, text, said):
    with pytest.warns(UserWarning, match=said):
        assert_clean(wt.read_graded_table(saved(text)))


def test_a_workbooks_dates_are_left_out(saved):
    rows = [["grade", "x", "seen"], *([k, 0.5, datetime(2024, 1, k)] for k in (1, 2))]
    with pytest.warns(UserWarning, match="dates were left out: 'seen'"):
        assert list(wt.read_graded_table(saved(rows)).features) == ["x"]


def test_an_id_that_repeats_keeps_its_rows_together(saved):
    text = "id,x,grade\n" + "".join(f"{k // 2},{k * 7 % 11}.5,{k % 3}\n" for k in range(30))
    with pytest.warns(UserWarning, match="'id' was taken for the patients' id"):
        data = wt.read_graded_table(saved(text))
    assert data.patients.tolist() == [str(k // 2) for k in range(30)]


def test_ids_and_giveaways_are_left_out_and_named(saved):
    rows = "".join(f"X{k},{k * 7 % 11},{'abc'[k % 3]},{k % 3}\n" for k in range(60))
    path = saved("tube,x,therapy,grade\n" + rows)
    with pytest.warns(UserWarning, match="(?s)ids: 1\n  'tube'.*away: 1\n  'therapy'"):
        assert list(wt.read_graded_table(path).features) == ["x"]
    kept = wt.read_graded_table(path, keep=["tube", "therapy"])
    assert list(kept.features) == ["tube", "x", "therapy"] and not kept.audit()
    assert not wt.read_graded_table(path, ignore=["tube", "therapy"]).audit()


def test_a_choice_between_headings_is_told(saved):
    with pytest.warns(UserWarning, match="read from 'grade', and not from 'stage'"):
        wt.read_graded_table(saved(with_column("stage", 1, 1, 2)))


def test_unusable_rows_are_one_report_or_are_skipped(saved):
    path = saved(CLEAN + "years,,mg,\n50,F,1,NA\n")
    with pytest.raises(wt.UnusableRows, match="2 of 5 rows cannot be used") as caught:
        wt.read_graded_table(path)
    assert caught.value.audit.ungraded == ("table.csv, line 5", "table.csv, line 6")
    with pytest.warns(UserWarning, match="3 of 5 rows are in use"):
        assert_clean(wt.read_graded_table(path, skip_bad=True))


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("a,b\n1,2\n", {}, "cannot tell the grade column.*'a', 'b'"),
        (CLEAN, {"ignore": ["agee"]}, "no ignore column 'agee'"),
        (CLEAN, {"text": "se"}, "no text column 'se'"),
        (CLEAN, {"ignore": ["age", "sex", "dose"]}, "no column is left"),
        (CLEAN, {"grades": [1, 2]}, "line 4: unknown grade '3'"),
        (CLEAN, {"grade": "sex"}, "line 2: cannot tell where the grade 'f' stands"),
        (CLEAN, {"patient": "grade"}, "'grade' is both"),
        (CLEAN + "<5,F,1,1\n", {}, "line 5: 'age' is a column of numbers, but holds '<5'.*text="),
        (CLEAN + "inf,F,1,1\n", {}, "line 5: 'age' holds 'inf'"),
        (CLEAN + "5,F,1,5,1\n", {}, "line 5: 5 cells under 4 headings"),
        (CLEAN + '5,"F,1,1\n6,M,1,1\n', {}, "line 5: is a quote left open"),
        (with_column("age", 1, 2, 3), {}, "several columns are headed 'age'"),
        ("x;grade\n1.234;0\n2;1\n", {}, "line 2: '1.234' in 'x' may have .*decimal="),
    ],
)
def test_what_cannot_be_read_is_named(saved, text, options, cause):
    with pytest.raises(ValueError, match=cause):
        wt.read_graded_table(saved(text), **{"grade": "grade"} | options if options else {})


@pytest.mark.parametrize("form", ["({})", "{}-", "{} kg"])
def test_a_column_of_mostly_dressed_numbers_is_not_taken_for_categories(saved, form):
    rows = [f"{form.format(row + 0.5) if row % 4 else row},{row % 3}\n" for row in range(20)]
    with pytest.raises(ValueError, match="line 3: 'change' is a column of numbers"):
        wt.read_graded_table(saved("change,grade\n" + "".join(rows)))


@pytest.mark.parametrize(
    ("text", "options", "value"),
    [
        ("x;y;grade\n1.234;0,5;0\n", {}, 1234),
        ("x;y;grade\n1.234;0.5;0\n", {}, 1.234),
        ("x;grade\n1.234;0\n", {"decimal": ","}, 1234),
        ("x,grade\n1.234,0\n", {}, 1.234),
        ('x,y,grade\n"1,234",0.5,0\n', {}, 1234),
    ],
)
def test_the_decimal_mark_is_the_tables(saved, text, options, value):
    assert wt.read_graded_table(saved(text), **options).features["x"][0] == value


def test_an_outside_table_is_read_as_the_training_table_was(saved):
    text = "grade,Dose ,x,x,SEX,age\n2,1.5,a,b,F,61\n1,,a,b,M,47\n3,0.25,a,b,Zoë,\n"
    outside = wt.read_graded_table(saved(text), ignore=["absent"], kinds=KINDS)
    assert_clean(outside)
    assert outside.row_hashes.tolist() == wt.read_graded_table(saved(CLEAN)).row_hashes.tolist()
    coded = wt.read_graded_table(saved("age,sex,dose,grade\n1,2,,0\n"), kinds=KINDS)
    assert coded.kinds == KINDS
    with pytest.raises(ValueError, match="lacks the columns 'age', 'dose'"):
        wt.read_graded_table(saved("sex,grade\nF,0\n"), kinds=KINDS)
    with pytest.raises(ValueError, match="the kind of 'age' must be one of 'number', 'text'"):
        wt.read_graded_table(saved(CLEAN), kinds={"age": float})


def test_a_row_of_totals_is_not_counted_as_a_patient(saved):
    text = with_column("patient", 1, 1, 2) + "Total,108,,1.75,6\n"
    with pytest.warns(wt.AuditWarning, match="it names 2 patients") as caught:
        wt.read_graded_table(saved(text))
    assert caught[0].filename == __file__
