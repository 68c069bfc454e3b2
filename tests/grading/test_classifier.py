import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted

import wtools as wt

STAGES = ["none", "mild", "severe"]
QUICK = {"epochs": 15, "weight_decay": 0.01, "random_state": 0}


@pytest.mark.slow
@parametrize_with_checks(
    [wt.OrdinalClassifier(epochs=40, weight_decay=0.001)],
    expected_failed_checks=lambda _: {
        "check_classifiers_classes": "its labels are words, whose order must be given as grades="
    },
)
def test_scikit_learns_conventions(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def table(clinic):
    rows = clinic(300)
    return rows[["marker", "age", "smoker"]], rows["stage"]


@pytest.fixture(scope="module")
def fitted(table):
    return wt.OrdinalClassifier(grades=STAGES, random_state=0).fit(*table)


@pytest.mark.slow
def test_it_learns_from_text_and_missing_values(fitted, clinic):
    new = clinic(500, seed=1)
    assert fitted.grades_.tolist() == STAGES and fitted.classes_.tolist() == sorted(STAGES)
    assert fitted.score(new[["marker", "age", "smoker"]], new["stage"]) > 0.7
    smokers = pd.DataFrame({"marker": 0.0, "age": np.nan, "smoker": ["never", "Current "]})
    assert np.diff(fitted.predict_proba(smokers)[:, 2]) > 0.2


@pytest.mark.slow
def test_an_ordered_categorical_keeps_its_order(table, fitted):
    X, y = table
    ordered = y.astype(pd.CategoricalDtype(STAGES, ordered=True))
    for labels in (ordered, ordered.array, ordered.to_frame()):
        grader = wt.OrdinalClassifier(random_state=0).fit(X, labels)
        assert grader.grades_.tolist() == STAGES
        np.testing.assert_array_equal(grader.predict_proba(X), fitted.predict_proba(X))


def test_words_of_unknown_order_are_refused(table):
    X, y = table
    for labels in (y, y.astype("category"), y.to_numpy(str), y.tolist()):
        with pytest.raises(ValueError, match=r"order of the grades.*grades="):
            wt.OrdinalClassifier().fit(X, labels)
    with pytest.raises(ValueError, match="'severe', which is not among"):
        wt.OrdinalClassifier(grades=STAGES[:2]).fit(X, y)


@pytest.mark.parametrize("labels", [[-1, 1], ["1", "2"], np.array(["10", "9", "8"], object)])
def test_the_classes_are_the_labels_as_they_came(labels):
    """What scikit-learn's check of the classes asks, for labels whose order is known."""
    y = np.repeat(labels, 20)
    grader = wt.OrdinalClassifier(**QUICK | {"epochs": 60}).fit(np.arange(len(y))[:, None], y)
    np.testing.assert_array_equal(grader.classes_, np.unique(y))
    assert set(grader.predict(np.arange(len(y))[:, None])) == set(y)


def test_numbers_in_text_are_ordered_as_numbers(table):
    X, y = table
    labels = y.map({"none": "9", "mild": "10", "severe": "11"})
    assert wt.OrdinalClassifier(**QUICK).fit(X, labels).grades_.tolist() == ["9", "10", "11"]


@pytest.mark.slow
def test_the_classes_are_sorted_though_the_grades_are_not(table, fitted):
    X, y = table
    labels = y.map({"none": "one", "mild": "two", "severe": "three"})
    with pytest.raises(ValueError, match="order of the grades"):
        wt.OrdinalClassifier().fit(X, labels)
    grader = wt.OrdinalClassifier(grades=["one", "two", "three"], random_state=0).fit(X, labels)
    assert grader.classes_.tolist() == ["one", "three", "two"]
    np.testing.assert_array_equal(grader.predict_proba(X), fitted.predict_proba(X)[:, [1, 2, 0]])


@pytest.mark.slow
def test_a_grade_that_no_row_has_keeps_its_place(table):
    grader = wt.OrdinalClassifier(grades=["none", "mild", "bad", "severe"], random_state=0)
    shares = grader.fit(*table).predict_proba(table[0]).mean(axis=0)
    assert grader.classes_[0] == "bad" and shares[0] < 0.02 < shares[1:].min()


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


@pytest.mark.slow
def test_tuning_shrinks_more_on_noise(table):
    noise = np.random.default_rng(0).normal(size=(300, 10))
    grader = wt.OrdinalClassifier(grades=STAGES, weight_decay=(1e-3, 1), random_state=0)
    assert grader.fit(noise, table[1]).model_.settings["weight_decay"] == 1
    assert grader.fit(*table).model_.settings["weight_decay"] == 1e-3


@pytest.mark.slow
def test_the_linear_model_is_the_maximum_likelihood_proportional_odds(table):
    X, y = table[0][["marker"]], pd.Categorical(table[1], STAGES).codes
    data = wt.GradedFeatures(X, y, split=["train"] * 250 + ["val"] * 50)
    settings = {"hidden": 0, "members": 1, "weight_decay": 0, "epochs": 600, "calibration": 0}
    model = wt.train(data, progress=False, **settings)
    inputs = X.to_numpy()

    def probabilities(theta):
        return np.diff(expit(theta[1:] - theta[0] * inputs), prepend=0, append=1)

    def log_loss(theta):
        return -np.log(probabilities(theta)[np.arange(len(y)), y].clip(1e-300)).mean()

    best = minimize(log_loss, [1, -1, 1], method="Nelder-Mead", tol=1e-10).x
    np.testing.assert_allclose(model.predict_proba(X), probabilities(best), atol=1e-4)


def test_a_cost_moves_the_reading(table):
    cautious = wt.OrdinalClassifier(grades=STAGES, reading=wt.Asymmetric(3, 1), **QUICK).fit(*table)
    shares = pd.DataFrame(cautious.predict_proba(table[0]), columns=cautious.classes_)
    quantile = (shares[STAGES].cumsum(axis=1) < 0.75).sum(axis=1)
    assert cautious.predict(table[0]).tolist() == [STAGES[rank] for rank in quantile]


@pytest.mark.slow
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
    by_fold = grader._training[0].patients[grader.model_._private["run/validation_rows"]]
    assert sum(len(set(fold)) for fold in by_fold.reshape(5, -1)) == 30


@pytest.mark.slow
@pytest.mark.parametrize("scale", [["well", "ill"], ["ill", "well"], [2, 4], [1, 0], [True, False]])
def test_a_perfect_grader_has_an_auc_of_1(scale):
    X, y = np.arange(40)[:, None], np.repeat(scale, 20)
    grader = wt.OrdinalClassifier(grades=None if scale == [2, 4] else scale, **QUICK)
    assert cross_val_score(grader, X, y, cv=2, scoring="roc_auc").tolist() == [1, 1]


def test_cross_val_predict_keeps_the_order_of_words(table):
    X, y = table
    grader, folds = wt.OrdinalClassifier(grades=STAGES, **QUICK), [np.split(np.arange(300), [200])]
    folds.append(folds[0][::-1])
    with pytest.warns(UserWarning, match="0 for 'mild'"):
        found = cross_val_predict(grader, X, y, cv=folds, method="predict_proba")
    np.testing.assert_allclose(found[200:], grader.fit(X[:200], y[:200]).predict_proba(X[200:]))


def test_grades_that_lie_between_the_labels_are_no_classes(table):
    X, y = table[0], table[1].map({"none": 1, "mild": 3, "severe": 5})
    grader = wt.OrdinalClassifier(reading="mean", **QUICK).fit(X, y)
    assert grader.grades_.tolist() == [1, 2, 3, 4, 5] and grader.classes_.tolist() == [1, 3, 5]
    assert set(grader.predict(X)) <= {1, 3, 5} < {1, 3, 5, *grader.model_.predict(X)}
    np.testing.assert_allclose(grader.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("scale", [[1, 2, 3], ["1", "2", "3"], [1.0, 2.0, 3.0], STAGES])
def test_its_model_gives_the_users_labels_once_saved(table, scale, tmp_path):
    X, y = table[0], table[1].map(dict(zip(STAGES, scale, strict=True)))
    grader = wt.OrdinalClassifier(grades=list(map(str, scale)), **QUICK).fit(X, y)
    grader.model_.save(tmp_path / "model.npz")
    found = wt.load_model(tmp_path / "model.npz").predict(X).tolist()
    assert found == grader.predict(X).tolist() and type(found[0]) is type(scale[0])
    assert set(found) <= set(scale)


@pytest.mark.slow
def test_spellings_of_a_grade_are_one_class(table, fitted):
    X, y = table[0], table[1].where(np.arange(300) < 150, table[1].str.title())
    grader = wt.OrdinalClassifier(grades=STAGES, random_state=0).fit(X, y)
    assert grader.score(X, y) == fitted.score(*table) > 0.7


def test_one_patient_gets_one_grade(table, fitted):
    X = table[0]
    for row in (0, X["age"].isna().argmax()):
        for patient in (X.iloc[row], X.iloc[row].to_dict(), {"note": "", **X.iloc[row]}):
            assert fitted.predict(patient).tolist() == [fitted.predict(X)[row]]
            assert fitted.predict_interval(patient).shape == (1, 2)
    assert fitted.predict(X.to_dict("list")).tolist() == fitted.predict(X).tolist()
    with pytest.raises(ValueError, match="smoker"):
        fitted.predict({"marker": 1, "age": 50})


def test_a_series_is_a_column_where_there_is_one_feature(table):
    X, y = table[0][["marker"]], table[1]
    grader = wt.OrdinalClassifier(grades=STAGES, **QUICK).fit(X, y)
    expected = grader.predict(X).tolist()
    assert grader.predict(X["marker"]).tolist() == expected
    assert grader.model_.predict(X["marker"]).tolist() == expected
    assert grader.predict(X.iloc[0]).tolist() == expected[:1]


def test_a_fit_that_fails_leaves_nothing_fitted(table):
    for earlier_fits in (0, 1):
        grader = wt.OrdinalClassifier(grades=STAGES, **QUICK)
        for _ in range(earlier_fits):
            check_is_fitted(grader.fit(*table))
        with pytest.raises(ValueError, match="one class"):
            grader.fit(table[0], ["mild"] * 300)
        with pytest.raises(NotFittedError):
            check_is_fitted(grader)
        assert not hasattr(grader, "classes_") and not hasattr(grader, "grades_")


@pytest.mark.slow
def test_weights_shift_the_probabilities(table, fitted):
    X, y = table
    weights = np.where(y == "severe", 4.5, 1)
    grader = wt.OrdinalClassifier(grades=STAGES, random_state=0).fit(X, y, sample_weight=weights)
    share = np.average(grader.predict_proba(X)[:, 2], weights=weights)
    assert share == pytest.approx(np.average(y == "severe", weights=weights), abs=0.04)
    assert share > np.average(fitted.predict_proba(X)[:, 2], weights=weights) + 0.05
    for bad in (-weights, weights * np.nan, weights[1:]):
        with pytest.raises(ValueError, match="sample_weight"):
            grader.fit(X, y, sample_weight=bad)


def test_an_id_is_the_patient_and_no_feature(table):
    X, y = table[0].assign(record_id=np.arange(300) // 5), table[1]
    with pytest.warns(UserWarning, match="record_id"):
        grader = wt.OrdinalClassifier(grades=STAGES, **QUICK).fit(X, y)
    named = wt.OrdinalClassifier(grades=STAGES, **QUICK).fit(table[0], y, X["record_id"])
    for new in (X, X.assign(record_id=7), table[0]):
        np.testing.assert_array_equal(grader.predict_proba(new), named.predict_proba(table[0]))
    kept = grader.set_params(keep=["record_id"]).fit(X, y)
    assert not np.allclose(
        kept.predict_proba(X),
        kept.predict_proba(X[::-1].assign(record_id=X["record_id"].to_numpy()))[::-1],
    )


def test_codes_for_unknown_are_refused_or_missing(table):
    X, y = table[0], table[1].map({"none": 1, "mild": 2, "severe": 3})
    coded = X.fillna({"age": 999}), y.where(np.arange(300) >= 5, 99)
    for pair, code in (((coded[0], y), 999), ((X, coded[1]), 99)):
        with pytest.raises(ValueError, match=rf"missing=\[{code}\]"):
            wt.OrdinalClassifier(**QUICK).fit(*pair)
    grader = wt.OrdinalClassifier(missing=[99, 999], **QUICK).fit(*coded, np.arange(300))
    plain = wt.OrdinalClassifier(**QUICK).fit(X[5:], y[5:], np.arange(5, 300))
    np.testing.assert_array_equal(grader.predict_proba(coded[0]), plain.predict_proba(X))
    assert grader.score(*coded) == plain.score(X[5:], y[5:])


def test_replace_gives_words_their_values_in_new_rows_too(table):
    X, y = table[0].assign(marker=table[0]["marker"].clip(-1)), table[1]
    worded = X.assign(marker=X["marker"].astype(object).where(X["marker"] > -1, "Low"))
    grader = wt.OrdinalClassifier(grades=STAGES, replace={"Low": -1}, **QUICK).fit(worded, y)
    np.testing.assert_allclose(grader.predict_proba(worded), grader.predict_proba(X))


def traces_in(stored, data, model):
    """How many of the patients' ids, values and digests occur in a pickle."""
    marker = data.features.select_dtypes("number").iloc[:, 0].dropna().to_numpy()
    traces = [each.tobytes() for each in marker[marker % 0.25 != 0]]
    traces += [each.encode(spelt) for each in data.row_hashes for spelt in ("ascii", "utf-32-le")]
    traces += [
        each.tobytes() for part in ("inputs", "patients") for each in model._private[f"seen/{part}"]
    ]
    traces += [each.encode() for each in data.patients if len(each) > 5]
    return sum(trace in stored for trace in traces)


def test_a_pickle_holds_no_patient(table):
    ids = [f"hospital-{row // 2:04}" for row in range(300)]
    grader = wt.OrdinalClassifier(grades=STAGES, **QUICK).fit(*table, ids)
    data, stored = grader._training[0], pickle.dumps(grader)
    assert traces_in(pickle.dumps(data), data, grader.model_) > 400
    assert traces_in(stored, data, grader.model_) == 0
    again = pickle.loads(pickle.dumps(pickle.loads(stored)))
    np.testing.assert_array_equal(
        again.predict_interval(table[0]), grader.predict_interval(table[0])
    )


@pytest.mark.skipif(pd.__version__ < "3", reason="pandas 3 pickled it")
@pytest.mark.parametrize("name", ["words", "words-asked"])
def test_a_pickle_of_the_release_loses_its_patients_when_pickled_again(name):
    path = Path(__file__).parents[1] / "released/0f0b593/results" / f"classifier-{name}.pickle"
    grader = pickle.loads(path.read_bytes())
    known = grader._training[0], grader.model_
    assert traces_in(path.read_bytes(), *known) > 100
    assert traces_in(pickle.dumps(grader), *known) == 0
    assert grader.get_params()["missing"] is None and grader.grades_.tolist() == STAGES


def test_too_few_rows_for_intervals_can_still_be_pickled():
    grader = pickle.loads(pickle.dumps(wt.OrdinalClassifier(**QUICK).fit([[0], [1]], [0, 1])))
    with pytest.raises(ValueError, match="too few"):
        grader.predict_interval([[0]])


def test_the_grades_own_code_for_unknown_is_left_out_or_refused():
    X = pd.DataFrame({"marker": np.random.default_rng(0).normal(size=60)})
    y = pd.Series(np.digitize(X["marker"], [-0.5, 0.5]), name="Stage")
    coded, quick = y.mask(y.index < 5, 99), {"epochs": 5, "random_state": 0}
    told = wt.OrdinalClassifier(missing={"stage": 99}, **quick).fit(X, coded, groups=False)
    plain = wt.OrdinalClassifier(**quick).fit(X[5:], y[5:])
    np.testing.assert_array_equal(told.predict_proba(X), plain.predict_proba(X))
    assert told.score(X, coded) == plain.score(X[5:], y[5:])
    with pytest.raises(ValueError, match=r"99.*missing=\[99\]"):
        plain.score(X, coded)
    assert plain.score(X, np.full(60, 3)) == 0


@pytest.mark.slow
@pytest.mark.parametrize("rare_weight", [1, 0.01])
def test_class_weights_leave_a_linear_models_risks_as_the_populations(rare_weight):
    X, y = np.random.default_rng(0).normal(size=(40, 1)), np.repeat([0, 1, 2], [19, 18, 3])
    weights, method = np.where(y == 2, rare_weight, 1), wt.method("ce", class_weights=1)
    grader = wt.OrdinalClassifier(method, hidden=0, weight_decay=1e4, random_state=0)
    risks = grader.fit(X, y, sample_weight=weights).predict_proba(X).mean(axis=0)
    np.testing.assert_allclose(risks, np.bincount(y, weights) / weights.sum(), rtol=0.02)
