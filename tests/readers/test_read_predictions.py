"""Predictions as wtools and other programs write them."""

import numpy as np
import pytest

import wtools as wt

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SHARES = [[0.7, 0.2, 0.1], [0.1, 0.6, 0.3], [0.5, 0.25, 0.25]]
WORDS = ["none", "mild", "bad"]


def table(headings, truth, shares=SHARES):
    rows = (",".join(map(str, [cell, *row])) for cell, row in zip(truth, shares, strict=True))
    return "\n".join([headings, *rows])


@pytest.mark.parametrize(
    ("headings", "truth", "grades"),
    [
        ("grade,p0,p1,p2", [0, 2, 1], None),
        ("grade,p0,p1,p2", [1, 3, 2], None),
        ("grade,p0,p1,p2", ["none", "bad", "mild"], WORDS),
        ("y_true,p1,p2,p3", [1, 3, 2], None),
        ("label,0,1,2", [0, 2, 1], None),
        ("Actual,prob_3,prob_4a,prob_4b", [3, "4B", "4a"], None),
        ("truth,P(grade=-1),P(grade=0),P(grade=0.5)", [-1, 0.5, 0], None),
        ("truth,.pred_none,.pred_mild,.pred_bad", ["none", "bad", "mild"], WORDS),
        ("truth,None,Mild,Bad", ["none", "bad", "mild"], WORDS),
    ],
)
def test_columns_of_probabilities(saved, headings, truth, grades):
    read = wt.read_predictions(saved(table(headings, truth)), grades=grades)
    assert read.grades.tolist() == [0, 2, 1]
    assert [name.lower() for name in read.grade_names] == [str(truth[k]).lower() for k in (0, 2, 1)]
    np.testing.assert_allclose(read.predictions, SHARES)
    assert read.patients is read.predicted is None


def test_columns_are_put_in_the_scales_order(saved):
    path = saved(table("grade,p_bad,p_mild,p_none", ["none", "bad", "mild"], np.fliplr(SHARES)))
    np.testing.assert_allclose(wt.read_predictions(path, grades=WORDS).predictions, SHARES)
    with pytest.raises(ValueError, match="alphabetical order"):
        wt.read_predictions(path)
    merged = wt.read_predictions(path, grades=["none", ["mild", "bad"]])
    np.testing.assert_allclose(merged.predictions, [[0.7, 0.3], [0.1, 0.9], [0.5, 0.5]])


def test_the_table_of_wtools_grade(saved):
    text = (
        "method,seed,name,grade,grade_name,predicted,predicted_name,p0,p1,p2\n"
        "ce,0,a,0,none,0,none,0.7,0.2,0.1\nce,0,b,2,bad,1,mild,0.1,0.6,0.3\n"
    )
    for options in ({}, {"grades": WORDS}, {"grade": "grade"}):
        read = wt.read_predictions(saved(text), **options)
        assert (read.grades.tolist(), read.predicted.tolist()) == ([0, 2], [0, 1])
    assert wt.read_predictions(saved(text)).grade_names == tuple(WORDS)
    with pytest.raises(ValueError, match=r"several methods \(ce, w1\)"):
        wt.read_predictions(saved(text + "w1,0,a,0,none,0,none,0.7,0.2,0.1\n"))


@pytest.mark.parametrize(
    "scale", [("mild", "moderate", "severe"), ("3", "2", "1"), ("1/2", "3", "4")]
)
def test_the_table_of_wtools_evaluate_gives_its_own_order(saved, scale):
    headings = "name,grade,predicted," + ",".join(f"p({name})" for name in scale)
    rows = [f"x,{scale[k]},{scale[0]}" for k in (0, 2, 1)]
    read = wt.read_predictions(saved(table(headings, rows)))
    assert (read.grade_names, read.grades.tolist()) == (scale, [0, 2, 1])
    np.testing.assert_allclose(read.predictions, SHARES)


def test_predicted_grades_alone_share_the_scale(saved):
    path = saved("MRN;Biopsy;Model;p16;p53\na;1;1,0;0;0\nA;2;4;1;1\nb;3;2;0;1\n")
    read = wt.read_predictions(path, grade="biopsy", predicted="model", patient="mrn")
    assert (read.grades.tolist(), read.predictions.tolist()) == ([0, 1, 2], [0, 3, 1])
    assert (read.grade_names, read.patients.tolist()) == (("1", "2", "3", "4"), ["a", "a", "b"])


@pytest.mark.parametrize("cells", ["33,3 %;33,3%;33,3%", "0,33;0,33;0,33", "33;33;33"])
def test_percentages_and_rounding(saved, cells):
    read = wt.read_predictions(saved(f"grade;p0;p1;p2;p_value\n0;{cells};0,04\n2;{cells};0,5\n"))
    np.testing.assert_allclose(read.predictions, np.full((2, 3), 1 / 3))


@pytest.mark.parametrize(
    ("headings", "truth", "said", "ranks"),
    [
        ("grade,p_none,p_mild,p_bad", ["none", "bad", "bad"], "order of the columns", [0, 2, 2]),
        ("grade,p1,p2,p4", [1, 3, 4], "No column has the grade 3", [0, 2, 3]),
        ("grade,p0,p1,p2", [0, 1, 0], "what the probabilities predict", [0, 1, 0]),
    ],
)
def test_guesses_are_told(saved, headings, truth, said, ranks):
    with pytest.warns(UserWarning, match=said):
        assert wt.read_predictions(saved(table(headings, truth))).grades.tolist() == ranks


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,grade,p(1),p(2)\na,1,.6,.4\nb,1,.4,.6\n", "result of wtools predict.*grade="),
        ("grade,x\n0,1\n", "there are no predictions"),
        ("x,predicted\n0,1\n", "cannot tell the grade column"),
        ("grade,pred\n0,1\n1,\n", "line 3: 'pred' is empty"),
        ("grade,pred\n0,1\n1,1.4\n", "line 3: cannot tell where the grade '1.4'"),
        ("grade,p0,p1\n0,.5,.5\n1,,1\n", "line 3: 'p0' is empty, so it is not a probability"),
        ("grade,p0,p1\n0,.5,.5\n1,-1.2,2.2\n", "line 3: 'p0' holds '-1.2'"),
        ("grade,p0,p1\n0,.5,.5\n1,.5,.4\n", "line 3: .* sum to 0.9, not 1"),
        ("grade,p0,p1\n0,.5,.5\n2,.5,.5\n", "2 columns of probabilities, but 3 grades"),
        ("grade,p1,p2\n1,.5,.5\n7,.5,.5\n", "2 columns of probabilities, but 7 grades"),
        ("grade,p0,p1,p2\n1,0,1,0\n2,0,0,1\n", "could be of the grades 0 to 2, or 1 to 3"),
        ("grade,p0,p1,prob0,prob1\n0,1,0,0,1\n", "two sets of probabilities"),
    ],
)
def test_what_cannot_be_read_is_named(saved, text, cause):
    with pytest.raises(ValueError, match=cause):
        wt.read_predictions(saved(text))
