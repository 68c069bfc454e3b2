"""Cases that training never saw: outside sets, and those on which a model fixes its decisions."""

import dataclasses
import warnings

import numpy as np
import pandas as pd
import pytest

import wtools as wt

QUICK = {"preset": "quick", "epochs": 30, "progress": False}
TWO_FOLDS = {"seeds": 1, "folds": 2, **QUICK}


@pytest.fixture(scope="module")
def model(graded):
    return wt.train(graded(1500), **QUICK)


@pytest.mark.slow
def test_an_outside_set_is_scored_by_every_fold_and_trains_none(graded, tmp_path):
    plain = wt.compare(graded(), folder=tmp_path, **TWO_FOLDS)
    with pytest.raises(AttributeError, match="test="):
        _ = plain.test
    stored = {path: path.stat().st_mtime_ns for path in (tmp_path / "runs").iterdir()}
    other = graded(80, seed=1)
    with warnings.catch_warnings(action="error"):
        wt.compare(graded(), test=other, folder=tmp_path, **TWO_FOLDS)
    assert {path: path.stat().st_mtime_ns for path in (tmp_path / "runs").iterdir()} == stored
    comparison = wt.load_comparison(tmp_path)
    table = comparison.table(resamples=50)
    pd.testing.assert_frame_equal(table[list(plain.table())], plain.table(resamples=50))
    for name in table.index:
        by_fold = [comparison.model(name, fold=fold).predict(other) for fold in (0, 1)]
        expected = np.mean([wt.qwk(other.grades, other.scale.ranks(each)) for each in by_fold])
        assert table.loc[name, "test_qwk"] == pytest.approx(expected)
    assert comparison.summary()["test_qwk"].equals(comparison.test.summary()["qwk"])
    assert len(comparison.reread(reading=wt.Asymmetric(3, 1)).test.predictions("ce")) == 160


def test_shared_patients_and_rows_are_reported(graded, tmp_path):
    same_people = graded(40, seed=1, patients=graded(40).patients)
    with pytest.warns(UserWarning, match=r"shares .* 20 of its 20 patients \(P0-0"):
        comparison = wt.compare(graded(), ["ce"], test=same_people, folder=tmp_path, **TWO_FOLDS)
    assert "20 of its 20 patients" in comparison.summary().loc["ce", "notes"]
    same_rows = dataclasses.replace(graded().subset(slice(7)), patients=None)
    same_rows = dataclasses.replace(same_rows, X=same_rows.features.iloc[:, ::-1])
    with pytest.warns(UserWarning, match="7 of its 7 rows"):
        wt.compare(graded(), ["ce"], test=same_rows, folder=tmp_path, **TWO_FOLDS)


def test_strangers_with_the_same_coarse_row_are_not_reported(tmp_path):
    rng = np.random.default_rng(0)
    data, other = (
        wt.GradedFeatures(rng.integers(2, size=(n, 7)), np.arange(n) % 3) for n in (150, 60)
    )
    with warnings.catch_warnings(action="error"):
        wt.compare(data, ["ce"], test=other, folder=tmp_path, **TWO_FOLDS)


def test_outside_images_are_prepared_as_the_training_ones(shades, cache):
    data = dataclasses.replace(shades, kind="ultrasound")
    other = dataclasses.replace(shades.subset(slice(9)), patients=None)
    with pytest.warns(UserWarning, match="9 of its 9 images"):
        comparison = wt.compare(data, ["ce"], test=other, **TWO_FOLDS | {"epochs": 2})
    stored = comparison.test.predictions().query("fold == 0")[["p0", "p1", "p2"]]
    np.testing.assert_allclose(stored, comparison.model("ce").predict_proba(other), atol=1e-6)


def test_grades_match_by_name_and_not_by_rank(model, graded, shades):
    other = graded(80, seed=1)
    ill = other.subset(other.grades > 0)
    shorter = dataclasses.replace(ill, grades=ill.grades - 1, grade_names=("Mild", "Severe"))
    pd.testing.assert_frame_equal(model.evaluate(shorter), model.evaluate(ill))
    with pytest.raises(ValueError, match="'fatal', which is not on the training"):
        model.evaluate(dataclasses.replace(shorter, grade_names=("mild", "fatal")))
    with pytest.raises(ValueError, match="is a table, but"):
        wt.compare(graded(), test=shades)


def test_neither_training_nor_tuning_sees_a_calibration_case(model, graded):
    data, held = graded(1500), model._private["run/rows"]
    assert len(set(data.patients[held])) == 150 and len(held) == 300
    features, grades = data.features.copy(), data.grades.copy()
    features.loc[held, "marker"], grades[held] = np.arange(300.0), 0
    spoilt = wt.train(dataclasses.replace(data, X=features, grades=grades), **QUICK)
    np.testing.assert_array_equal(spoilt.predict_proba(data), model.predict_proba(data))


@pytest.mark.slow
def test_a_saved_model_refers_and_gives_intervals(model, graded, tmp_path):
    model.save(tmp_path / "grader.npz")
    loaded, new = wt.load_model(tmp_path / "grader.npz"), graded(3000, seed=1)
    rule = loaded.referral("severe", sensitivity=0.9)
    assert rule == model.referral(2, 0.9) and rule.one_per_patient
    table = loaded.grade(new, referral=rule, coverage=0.9)
    assert table["refer"].equals(table["p2"] >= rule.threshold)
    scores = loaded.evaluate(new, referral=rule)["value"]
    assert scores["sensitivity"] == pytest.approx(table["refer"][new.grades == 2].mean())
    assert scores["specificity"] == pytest.approx(1 - table["refer"][new.grades < 2].mean())
    assert scores["sensitivity"] > 0.9 and scores["specificity"] > 0.5
    low, read, high = (table[c].map(new.grade_names.index) for c in ("low", "grade", "high"))
    assert ((low <= read) & (read <= high)).all()
    assert 0.85 < ((low <= new.grades) & (new.grades <= high)).mean() < 0.96


def test_too_few_cases_are_counted(graded):
    with pytest.raises(ValueError, match="needs 59"):
        wt.train(graded(240), **QUICK).referral(2)
    small = wt.train(graded(100), **QUICK)
    with pytest.raises(ValueError, match=r"calibration=0\.2"):
        small.referral(2)
    with pytest.raises(ValueError, match=r"calibration=0\.2"):
        small.grade(graded(10), coverage=0.9)
    with pytest.raises(ValueError, match="calibration must be"):
        wt.train(graded(), calibration=20)


def test_a_referral_on_other_cases_leaves_out_those_of_training(graded):
    model, other = wt.train(graded(100), **QUICK), graded(800, seed=1)
    patients = np.concatenate([graded(100).patients, other.patients[100:]])
    with pytest.warns(UserWarning, match="50 of its 400 patients.*left out"):
        rule = model.referral(2, on=dataclasses.replace(other, patients=patients))
    assert rule == model.referral(2, on=other.subset(slice(100, None)))
    with pytest.raises(ValueError, match="never saw"):
        model.referral(2, on=graded(100))


def test_a_number_to_refer_is_a_label(graded):
    model = wt.train(dataclasses.replace(graded(1500), grade_names=("1", "2", "3")), **QUICK)
    assert model.referral(2, 0.8) == model.referral("2", 0.8)
    assert [model.referral(grade, 0.8).grade_name for grade in (2, 3)] == ["2", "3"]
    with pytest.raises(ValueError, match="lowest grade, 1"):
        model.referral(1)
    with pytest.raises(ValueError, match="not on the scale"):
        model.referral("4")
