import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import lsq_linear
from scipy.spatial.distance import pdist, squareform
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import wtools as wt

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RNG = np.random.default_rng(0)
SAMPLES = [RNG.gamma(2, size=n) for n in (4, 10, 25, 100)]
MEASURES = list(map(wt.Measure, SAMPLES))


def test_rows_are_w2_apart():
    rows = wt.QuantileEmbedding().fit_transform(SAMPLES)
    assert rows.shape == (4, 100)
    np.testing.assert_allclose(squareform(pdist(rows)), wt.pairwise_distances(MEASURES))


def test_for_other_sizes_the_distance_rises_to_w2():
    pair = [wt.Measure(RNG.normal(size=n), RNG.random(n)) for n in (7, 33)]
    found = [pdist(wt.QuantileEmbedding(n).transform(pair))[0] for n in (10, 100, 10_000)]
    assert found[0] < found[1] < found[2] < wt.distance(*pair) < 1.001 * found[2]


def test_every_form_gives_the_same_rows():
    embedding, table = wt.QuantileEmbedding(8), RNG.normal(size=(3, 5))
    expected = embedding.transform(list(map(wt.Measure, table)))
    named = dict(zip("abc", table.tolist(), strict=True))
    for X in table, pd.DataFrame(table), named, pd.Series(named), iter(table):
        np.testing.assert_array_equal(embedding.fit_transform(X), expected)
    for cells in list(table), list(map(wt.Measure, table)):
        columns = make_column_transformer((embedding, ["day"]), remainder="passthrough")
        found = columns.fit_transform(pd.DataFrame({"day": cells, "age": 50}))
        np.testing.assert_array_equal(found[:, :8], expected)
    frame = clone(embedding).set_output(transform="pandas").fit_transform(pd.Series(named))
    assert (list(frame.index), frame.columns[0]) == (list("abc"), "q0.0625")


def test_the_inverse_is_the_nearest_distribution_within_the_bounds():
    embedding = wt.QuantileEmbedding(100)
    for measure, back in zip(
        MEASURES, embedding.inverse_transform(embedding.transform(MEASURES)), strict=True
    ):
        assert wt.distance(measure, back) < 1e-9
    row, rises = RNG.normal(np.linspace(-1, 1, 9)), np.tri(9)
    (found,) = wt.QuantileEmbedding(9, bounds=(0, None)).inverse_transform([row])
    nearest = rises @ lsq_linear(rises, 3 * row, (0, np.inf), "bvls").x
    np.testing.assert_allclose(found.points[:, 0], nearest, atol=1e-9)
    (found,) = wt.QuantileEmbedding(4, bounds=(None, 5)).inverse_transform([[2, 1, 2, 9]])
    assert found.points[:, 0].tolist() == [3, 3, 4, 5]


def test_pca_and_regression_recover_a_family_of_shifts_and_stretches():
    covariates, base = RNG.uniform(1, 3, (20, 2)), RNG.gamma(2, size=50)
    family = [wt.Measure(shift + stretch * base) for shift, stretch in covariates]
    unseen = wt.Measure(7 + 0.5 * base)
    modes = make_pipeline(wt.QuantileEmbedding(), PCA(2)).fit(family)
    modes = pickle.loads(pickle.dumps(modes))
    assert wt.distance(modes.inverse_transform(modes.transform([unseen]))[0], unseen) < 1e-9
    embedding = wt.QuantileEmbedding()
    regression = LinearRegression().fit(covariates, embedding.fit_transform(family))
    guess, flat = embedding.inverse_transform(regression.predict([[7, 0.5], [7, -1]]))
    assert wt.distance(guess, unseen) < 1e-9
    np.testing.assert_allclose(flat.points, 7 - base.mean())  # No distribution has a falling Q.


def synthetic_days(n):
    """Readings whose mean says nothing of the grade, and whose spread does."""
    rng, grades = np.random.default_rng(0), np.arange(n) % 3
    spreads = 15 + 8 * grades + rng.normal(0, 3, n)
    return [rng.normal(120, each, rng.integers(60, 99)).round() for each in spreads], grades


def test_scikit_learn_splits_and_tunes_it():
    days, grades = synthetic_days(60)
    table = pd.DataFrame({"patient": range(60), "glucose": days}).explode("glucose")
    named = wt.read_distributions(table, "patient", "glucose")
    model = make_pipeline(wt.QuantileEmbedding(), KNeighborsClassifier())
    scores = cross_val_score(model, days, grades, cv=3)
    np.testing.assert_array_equal(cross_val_score(model, named, grades, cv=3), scores)
    search = GridSearchCV(model, {"quantileembedding__n_quantiles": [1, 10]}, cv=3).fit(
        days, grades
    )
    assert scores.mean() > 0.7 and search.best_estimator_[0].n_quantiles == 10


@pytest.mark.slow
def test_a_distribution_for_each_patient_is_graded():
    model = make_pipeline(wt.QuantileEmbedding(), wt.OrdinalClassifier(random_state=0))
    assert cross_val_score(model, *synthetic_days(150), cv=2, error_score="raise").mean() > 0.7


@pytest.mark.parametrize(
    ("X", "options", "cause"),
    [
        ([], {}, "no distributions"),
        ({"ann": [1], "bo": []}, {}, r"X\['bo'\] is empty"),
        ([[1, 2], [1, np.nan]], {}, r"X\[1\] has 1 NaN"),
        ([wt.Measure(np.eye(2))], {}, "2 coordinates"),
        ([1.5, 2.5], {}, "list of numbers"),
        ([[0.2, 0.3, 0.5], [0.1, 0.1, 0.8]], {}, "look like histograms.*bins="),
        ([[33, 33, 33], [10, 10, 80]], {}, "look like histograms"),
        (pd.DataFrame([[5, 2], [1, 9]], columns=["0-4", "5+"]), {}, "look like histograms"),
        (SAMPLES, {"n_quantiles": 0}, "n_quantiles must be"),
        (SAMPLES, {"bounds": (5, 0)}, "bounds must be"),
    ],
)
def test_bad_input_names_its_cause(X, options, cause):
    with pytest.raises(ValueError, match=cause):
        wt.QuantileEmbedding(**options).fit_transform(X)


@pytest.mark.parametrize(
    ("rows", "cause"), [([[1, 2]], "2 entries, not 3"), ([[1, 2, np.nan]], "NaN")]
)
def test_bad_rows_have_no_inverse(rows, cause):
    with pytest.raises(ValueError, match=cause):
        wt.QuantileEmbedding(3).inverse_transform(rows)
