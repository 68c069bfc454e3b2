"""A table's encoding, and new tables that are read a part at a time. All are made up."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import wtools as wt
from wtools.cli import main

QUICK = {"preset": "quick", "epochs": 30, "progress": False}


pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def grader(graded):
    return wt.train(graded(), **QUICK)


def test_a_saved_model_finds_its_columns_in_any_order_and_form(grader, clinic, tmp_path):
    grader.save(tmp_path / "grader.npz")
    loaded, new = wt.load_model(tmp_path / "grader.npz"), clinic(40, seed=1)
    expected = grader.predict_proba(new[["marker", "age", "smoker"]])
    new.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",")
    for rows in (new.iloc[:, ::-1], tmp_path / "new.csv", new[["marker", "age", "smoker"]].values):
        np.testing.assert_allclose(loaded.predict_proba(rows), expected, atol=1e-12)
    assert set(loaded.grade(new)["grade"]) == {"none", "mild", "severe"}
    with pytest.raises(ValueError, match="smoker"):
        loaded.predict(new.drop(columns="smoker"))


def test_a_category_that_training_never_saw_is_named(grader, clinic):
    with pytest.warns(UserWarning, match="'smoker' holds 'pipe'"):
        grader.predict(clinic(4).assign(smoker="pipe"))


def test_the_encoding_of_each_kind_of_column():
    columns = {"x": [1, 3, None, 8], "same": 0.1, "word": ["a", "a", "b", None], "empty": np.nan}
    table, split = pd.DataFrame(columns), ["train", "train", "val", "val"]
    data = wt.GradedFeatures(table, [0, 1, 0, 1], split=split, keep=list(table))
    model, seen = wt.train(data, **QUICK), []
    model.networks[0].register_forward_pre_hook(lambda network, inputs: seen.extend(inputs))
    model.predict(data)
    standard = (np.array([1, 3, 3, 8]) - 3.75) / np.std([1, 3, 3, 8])
    clipped = standard / np.sqrt(1 + standard**2 / 9)
    expected = np.transpose([clipped, [0] * 4, [0] * 4, [0, 0, 1, 0], [1] * 4, [1, 1, 0, 0]])
    np.testing.assert_allclose(seen[0], expected)


def test_no_scored_row_shapes_the_encoding(graded, tmp_path):
    data = graded()
    comparison = wt.compare(data, ["ce"], seeds=1, folds=2, folder=tmp_path, **QUICK)
    for fold, scored in comparison.predictions().groupby("fold")["image"]:
        learned = comparison.model("ce", fold=fold).settings["preparation"]
        known = data.features.drop(scored)[["marker", "age"]]
        assert learned["means"][0] == pytest.approx(known["marker"].mean(), abs=1e-12)
        assert learned["medians"] == pytest.approx(known.median().tolist(), abs=5e-4)  # Rounded.


def trained(X):
    data = wt.GradedFeatures(X, np.arange(60) % 2)
    return wt.train(data, preset="quick", epochs=5, progress=False)


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    ward = pd.Categorical(rng.choice(["1", "3", "a", "b", "b c"], 60))
    return trained(pd.DataFrame({"age": rng.lognormal(3, 2, 60), "ward": ward}))


@pytest.fixture(scope="module")
def unnamed():
    return trained(np.random.default_rng(0).uniform(1, 10, (60, 3)))


@pytest.fixture
def in_parts(monkeypatch):
    name = "wtools.readers._table_files.CHARACTERS_AT_ONCE"
    return lambda rows: monkeypatch.setattr(name, 8 * rows - 7)


@pytest.mark.parametrize("rows", [1, 2, 3, 1000])
def test_parts_in_any_order_of_columns_agree_with_the_whole(model, saved, in_parts, rows):
    in_parts(rows)
    # Only the last row shows the decimal mark.
    path = saved('Title\n\nward;age\n01;1.234\na;\na;5\n"b\nc";NA\nA;0,5\n')
    whole = {"age": [1234, None, 5, None, 0.5], "ward": ["1", "a", "a", "b c", "a"]}
    np.testing.assert_allclose(model.predict_proba(path), model.predict_proba(whole), atol=1e-6)
    assert model.grade(path)["name"].tolist() == [f"line {k}" for k in (4, 5, 6, 7, 9)]


def test_files_workbooks_and_frames_agree(model, saved):
    rows = [["Ward", "ID", "age"], [3, "007", 61.5], ["b", "x", None]]
    expected = model.grade(saved("Ward,ID,age\n3,007,61.5\nb,x,\n"))
    assert expected["name"].tolist() == ["007", "x"]
    for source in (saved(rows), pd.DataFrame(rows[1:], columns=rows[0])):
        pd.testing.assert_frame_equal(model.grade(source), expected)


def test_the_cases_column_can_be_named(model, saved):
    path = saved(",patient,tube,age,ward\n0,p,t,1,a\n1,q,,2,b\n")
    assert model.grade(path)["name"].tolist() == ["p", "q"]
    assert model.grade(path, case="Tube")["name"].tolist() == ["t", "line 3"]


@pytest.mark.parametrize(
    "text",
    [
        "5,,7\n5,,7\n8,9,1.5\n",
        "a,b,c\n5,,7\n5,,7\n8,9,1.5\n",
        "0,1,2\n5,,7\n5,,7\n8,9,1.5\n",
        ",0,1,2\n0,5,,7\n1,5,,7\n2,8,9,1.5\n",
        "id,a,b,c\nx,5,,7\ny,5,,7\nz,8,9,1.5\n",
    ],
)
def test_unnamed_columns_go_by_position(unnamed, saved, text):
    expected = unnamed.predict_proba([[5, np.nan, 7], [5, np.nan, 7], [8, 9, 1.5]])
    np.testing.assert_array_equal(unnamed.predict_proba(saved(text)), expected)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("age,x\n1,2\n", {}, "lacks the column 'ward'"),
        ("age+,ward\n1,a\n", {}, "lacks the column 'age'"),
        ("age,age,ward\n1,2,a\n", {}, "several columns are headed 'age'"),
        ("age,ward\n1,a\n2,b\nold,b\n", {}, "line 4: 'age' .* holds 'old'"),
        ("age,ward\n1,a\n", {"case": "id"}, "no case column 'id'"),
        ("age,ward\n", {}, "no rows"),
    ],
)
def test_what_does_not_fit_is_named(model, saved, in_parts, text, options, cause):
    in_parts(2)
    with pytest.raises(ValueError, match=cause):
        model.grade(saved(text), **options)


def test_too_few_unnamed_columns_are_counted(unnamed, saved):
    with pytest.raises(ValueError, match=r"2 features, but .* had 3"):
        unnamed.grade(saved("1,5\n3,4\n"))


@pytest.mark.parametrize(
    ("last", "said"),
    [("note,,\nend,NA,\n", "no value are no cases: line 3, 4"), ("Total,1,\n", "Totals .* line 3")],
)
def test_rows_that_are_no_cases_are_named(model, saved, in_parts, last, said):
    in_parts(1)
    with pytest.warns(UserWarning, match=said):
        grades = model.grade(saved("id,age,ward\nx,1,a\n" + last))["grade"]
    assert grades.notna().tolist() == [True] + [False] * last.count("\n")


@pytest.mark.slow
def test_rows_are_not_kept(model, saved, in_parts, tmp_path):
    in_parts(2500)
    model.save(grader := tmp_path / "grader.npz")

    def peak(n_rows):
        path = saved("age,ward\n" + "".join(f"{k % 90}.5,a\n" for k in range(n_rows)))
        tracemalloc.start()
        assert main(["predict", str(grader), str(path), "-qo", str(tmp_path / "out.csv")]) == 0
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert len(pd.read_csv(tmp_path / "out.csv")) == n_rows
        return size

    peak(10)
    assert peak(60_000) < 2 * peak(6000)
