"""A table is one more kind of input, and votes one more kind of label."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

import wtools as wt
from wtools.grading.inputs._encoding import Encoding

QUICK = {"preset": "quick", "epochs": 30, "progress": False}


@pytest.fixture(scope="module")
def model(graded):
    return wt.train(graded(), **QUICK)


def test_a_saved_model_finds_its_columns_in_any_order_and_form(model, clinic, tmp_path):
    model.save(tmp_path / "grader.npz")
    loaded, new = wt.load_model(tmp_path / "grader.npz"), clinic(40, seed=1)
    expected = model.predict_proba(new[["marker", "age", "smoker"]])
    new.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",")
    for rows in (new.iloc[:, ::-1], tmp_path / "new.csv", new[["marker", "age", "smoker"]].values):
        np.testing.assert_allclose(loaded.predict_proba(rows), expected, atol=1e-12)
    assert set(loaded.grade(new)["grade"]) == {"none", "mild", "severe"}
    with pytest.raises(ValueError, match="smoker"):
        loaded.predict(new.drop(columns="smoker"))


def test_a_category_that_training_never_saw_is_named(model, clinic):
    with pytest.warns(UserWarning, match="'smoker' holds 'pipe'"):
        model.predict(clinic(4).assign(smoker="pipe"))


def test_the_encoding_of_each_kind_of_column():
    columns = {"x": [1, 3, None, 8], "same": 0.1, "word": ["a", "a", "b", None], "empty": np.nan}
    features = wt.GradedFeatures(
        table := pd.DataFrame(columns), [0] * len(table), keep=list(table)
    ).features
    standard = (np.array([1, 3, 3, 8]) - 3.75) / np.std([1, 3, 3, 8])
    clipped = standard / np.sqrt(1 + standard**2 / 9)
    expected = np.transpose([clipped, [0] * 4, [0] * 4, [0, 0, 1, 0], [1] * 4, [1, 1, 0, 0]])
    np.testing.assert_allclose(Encoding.fit(features, True).inputs(features), expected)


def test_no_scored_row_shapes_the_encoding(graded, tmp_path):
    data = graded()
    comparison = wt.compare(data, ["ce"], seeds=1, folds=2, folder=tmp_path, **QUICK)
    for fold, scored in comparison.predictions().groupby("fold")["image"]:
        learned = comparison.model("ce", fold=fold).settings["preparation"]
        known = data.features.drop(scored)[["marker", "age"]]
        assert learned["means"][0] == pytest.approx(known["marker"].mean(), abs=1e-12)
        assert learned["medians"] == pytest.approx(known.median().tolist(), abs=5e-4)  # Rounded.


def test_inputs_of_the_other_kind_are_refused(model, graded, shades):
    with pytest.raises(ValueError, match="rows of a table"):
        model.predict(shades)
    with pytest.raises(ValueError, match="grades images"):
        wt.train(shades, preset="quick", epochs=1, progress=False).predict(graded())
    with pytest.raises(ValueError, match="is for images"):
        wt.train(graded(), preset="frozen")
    with pytest.raises(ValueError, match="takes images"):
        wt.train(graded(), backbone="resnet")
    with pytest.raises(ValueError, match="is for tables"):
        wt.train(shades, preset="table")
    with pytest.raises(TypeError, match="read_graded_table"):
        wt.train(graded().features)


@pytest.mark.filterwarnings("ignore:table")
@pytest.mark.parametrize("name", ["ce", "cumulative-link", "mt", "corn", "cramer"])
def test_training_on_votes_learns_their_histogram(name):
    side, shares = np.arange(60) % 2, np.array([[0.6, 0.2, 0.2], [0.2, 0.2, 0.6]])
    data = wt.GradedFeatures(side[:, None], votes=(5 * shares[side]).round())
    model = wt.train(data, name, weight_decay=0, **QUICK | {"epochs": 150})
    np.testing.assert_allclose(model.predict_proba([[0], [1]]), shares, atol=0.02)


def test_images_train_on_votes_too(shades):
    votes = np.tile([1, 0, 1], (60, 1))
    data = wt.GradedImages.from_arrays(shades._images, shades.grades, votes=votes, synthetic=True)
    model = wt.train(data, "ce", learning_rate=0.05, **QUICK)
    assert model.predict_proba(data).mean(axis=0) == pytest.approx([0.5, 0, 0.5], abs=0.08)


def test_raters_agreement_stands_beside_the_models(graded, tmp_path):
    truth, rng = graded().grades, np.random.default_rng(0)
    raters = (truth + rng.choice([-1, 0, 0, 1], (2, 200))).clip(0, 2)
    data = graded(votes=np.eye(3, dtype=int)[raters].sum(axis=0))
    comparison = wt.compare(data, ["ce"], seeds=1, folds=2, folder=tmp_path, **QUICK)
    row = wt.load_comparison(tmp_path).table(resamples=50).loc["ce"]
    read = comparison.predictions(ranks=True).sort_values("image")["predicted"].tolist()
    between = cohen_kappa_score(raters.ravel(), raters[::-1].ravel(), weights="quadratic")
    assert row["qwk_between_raters"] == pytest.approx(between)
    with_raters = cohen_kappa_score(raters.ravel(), read * 2, weights="quadratic")
    assert row["qwk_with_raters"] == pytest.approx(with_raters)
    assert row["mae_between_raters"] == pytest.approx(np.abs(raters[0] - raters[1]).mean())
    assert row["qwk_between_raters_low"] < between < row["qwk_between_raters_high"]
    assert {"qwk_between_raters", "qwk_with_raters"} < set(comparison.summary())
