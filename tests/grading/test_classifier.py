import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import wtools as wt
from wtools.grading._encoding import Encoding

STAGES = ["none", "mild", "severe"]
QUICK = {"epochs": 15, "weight_decay": 0.01, "random_state": 0}


@parametrize_with_checks([wt.OrdinalClassifier(epochs=40, weight_decay=0.001)])
def test_scikit_learns_conventions(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def table(clinic):
    rows = clinic(300)
    return rows[["marker", "age", "smoker"]], rows["stage"]


@pytest.fixture(scope="module")
def fitted(table):
    return wt.OrdinalClassifier(grades=STAGES, random_state=0).fit(*table)


def test_it_learns_from_text_and_missing_values(fitted, clinic):
    new = clinic(500, seed=1)
    assert fitted.classes_.tolist() == STAGES
    assert fitted.score(new[["marker", "age", "smoker"]], new["stage"]) > 0.7
    smokers = pd.DataFrame({"marker": 0.0, "age": np.nan, "smoker": ["never", "Current "]})
    assert np.diff(fitted.predict_proba(smokers)[:, 2]) > 0.2


def test_an_ordered_categorical_keeps_its_order(table, fitted):
    X, y = table
    ordered = y.astype(pd.CategoricalDtype(STAGES, ordered=True))
    for labels in (ordered, ordered.array, ordered.to_frame()):
        grader = wt.OrdinalClassifier(random_state=0).fit(X, labels)
        assert grader.classes_.tolist() == STAGES
        np.testing.assert_array_equal(grader.predict_proba(X), fitted.predict_proba(X))


def test_words_of_unknown_order_are_refused(table):
    X, y = table
    for labels in (y, y.astype("category"), y.to_numpy(str), y.tolist()):
        with pytest.raises(ValueError, match=r"order of the grades.*grades="):
            wt.OrdinalClassifier().fit(X, labels)
    with pytest.raises(ValueError, match="'severe', which is not among"):
        wt.OrdinalClassifier(grades=STAGES[:2]).fit(X, y)


def test_numbers_in_text_are_ordered_as_numbers(table):
    X, y = table
    labels = y.map({"none": "2", "mild": "9", "severe": "10"})
    assert wt.OrdinalClassifier(**QUICK).fit(X, labels).classes_.tolist() == ["2", "9", "10"]


def test_numbers_in_words_train_in_their_order(table, fitted):
    X, y = table
    labels = y.map({"none": "one", "mild": "two", "severe": "three"})
    grader = wt.OrdinalClassifier(random_state=0).fit(X, labels)
    assert grader.classes_.tolist() == ["one", "three", "two"]
    np.testing.assert_array_equal(grader.predict_proba(X), fitted.predict_proba(X)[:, [0, 2, 1]])


def test_a_grade_that_no_row_has_keeps_its_place(table):
    grader = wt.OrdinalClassifier(grades=["none", "mild", "bad", "severe"], random_state=0)
    shares = grader.fit(*table).predict_proba(table[0]).mean(axis=0)
    assert shares[2] < 0.02 < shares[3]


def test_columns_are_found_by_name(table, fitted):
    X = table[0]
    np.testing.assert_array_equal(fitted.predict_proba(X.iloc[:, ::-1]), fitted.predict_proba(X))
    with pytest.raises(ValueError, match="smoker"):
        fitted.predict(X.drop(columns="smoker"))


def test_pipelines_and_searches(table):
    X, y = table[0][["marker", "age"]], table[1]
    pipeline = make_pipeline(StandardScaler(), wt.OrdinalClassifier(grades=STAGES, **QUICK))
    grid = {"ordinalclassifier__method": ["recommended", "w2-smooth"]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.6
    assert set(search.predict(X)) <= set(STAGES)


def test_scikit_learns_log_loss_takes_numbers_in_their_order(table):
    X, y = table[0], table[1].map({"none": 1, "mild": 2, "severe": 3})
    scores = cross_val_score(wt.OrdinalClassifier(**QUICK), X, y, cv=2, scoring="neg_log_loss")
    assert scores.min() > -0.8


def test_tuning_shrinks_more_on_noise(table):
    noise = np.random.default_rng(0).normal(size=(300, 10))
    grader = wt.OrdinalClassifier(grades=STAGES, weight_decay=(1e-3, 1), random_state=0)
    assert grader.fit(noise, table[1]).model_.settings["weight_decay"] == 1
    assert grader.fit(*table).model_.settings["weight_decay"] == 1e-3


def test_the_linear_model_is_the_maximum_likelihood_proportional_odds(table):
    X, y = table[0][["marker"]], pd.Categorical(table[1], STAGES).codes
    data = wt.GradedFeatures(X, y, split=["train"] * 250 + ["val"] * 50)
    settings = {"hidden": 0, "members": 1, "weight_decay": 0, "epochs": 600, "calibration": 0}
    model = wt.train(data, progress=False, **settings)
    inputs = Encoding(**model.settings["preparation"]).inputs(data.features)

    def probabilities(theta):
        return np.diff(expit(theta[1:] - theta[0] * inputs), prepend=0, append=1)

    def log_loss(theta):
        return -np.log(probabilities(theta)[np.arange(250), y[:250]].clip(1e-300)).mean()

    best = minimize(log_loss, [1, -1, 1], method="Nelder-Mead", tol=1e-10).x
    np.testing.assert_allclose(model.predict_proba(X), probabilities(best), atol=1e-4)


def test_a_cost_moves_the_reading(table):
    cautious = wt.OrdinalClassifier(grades=STAGES, reading=wt.Asymmetric(3, 1), **QUICK).fit(*table)
    quantile = (cautious.predict_proba(table[0]).cumsum(axis=1) < 0.75).sum(axis=1)
    assert cautious.predict(table[0]).tolist() == [STAGES[rank] for rank in quantile]


def test_intervals_hold_the_prediction_and_cover(fitted, clinic):
    new = clinic(2000, seed=2)
    X, rank = new[["marker", "age", "smoker"]], np.vectorize(STAGES.index)
    low, high = rank(fitted.predict_interval(X, 0.9)).T
    assert ((low <= rank(fitted.predict(X))) & (rank(fitted.predict(X)) <= high)).all()
    # With 75 calibration rows, one fit's coverage has a standard deviation of 0.034.
    assert 0.8 < ((low <= rank(new["stage"])) & (rank(new["stage"]) <= high)).mean() < 0.99
    twin = fitted._twin[0]._private
    assert not set(twin["run/rows"]) & set(twin["run/validation_rows"])
    again = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(again.predict_interval(X), fitted.predict_interval(X))


def test_no_inner_fold_parts_a_group(table):
    groups = np.arange(300) // 10
    grader = wt.OrdinalClassifier(grades=STAGES, **QUICK).fit(*table, groups=groups)
    by_fold = groups[grader.model_._private["run/validation_rows"]].reshape(5, -1)
    assert sum(len(set(fold)) for fold in by_fold) == 30
