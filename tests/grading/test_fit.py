"""Tuning, class weights, votes and decision rules: probabilities are risks."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.metrics import log_loss, recall_score

import wtools as wt
from wtools.ordinal import HEADS, Reader

QUICK = {"preset": "quick", "epochs": 60, "progress": False}


pytestmark = pytest.mark.filterwarnings("ignore::wtools.readers.AuditWarning")


@pytest.mark.slow
def test_tuning_takes_the_best_by_the_score_that_is_named(graded):
    data, decays = graded(120), (1e-5, 0.003, 0.1, 3.0)
    options = {"calibration": 0, "epochs": 60, "progress": False}
    last = [
        wt.train(data, "ce", weight_decay=decay, **options).history.query("epoch == 60").mean()
        for decay in decays
    ]
    best = {
        "loss": decays[np.argmin([each["val_loss"] for each in last])],
        "qwk": decays[np.argmax([each["val_qwk"] for each in last])],
    }
    assert best["loss"] != best["qwk"]
    for score, decay in best.items():
        model = wt.train(data, "ce", weight_decay=decays, tune_by=score, **options)
        assert model.settings["weight_decay"] == decay


def population(n, seed, n_noise=0):
    """Synthetic, with a top grade that about 5% have."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 1 + n_noise))
    return wt.GradedFeatures(X, np.digitize(1.5 * X[:, 0] + rng.logistic(size=n), [0.5, 3.9]))


WEIGHTED = torch.nn.CrossEntropyLoss(torch.tensor([1.0, 2, 9]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "hidden"),
    [
        ({"class_weights": 0.25, "head": "relaxed-link"}, 8),
        ({"class_weights": 1}, 8),
        ({"class_weights": 1}, 0),
        ({"loss": WEIGHTED}, 0),
        ({"loss": WEIGHTED, "class_weights": 0.5, "mixture": 0.5}, 8),
    ],
)
def test_class_weights_are_divided_out(changes, hidden, tmp_path):
    method, new = wt.method("ce", **changes), population(20_000, 1)
    model = wt.train(population(3000, 0), method, calibration=0, hidden=hidden, **QUICK)
    model.save(tmp_path / "grader.npz")
    risks = wt.load_model(tmp_path / "grader.npz").predict_proba(new)
    assert risks.mean(axis=0) == pytest.approx(np.bincount(new.grades) / len(new), rel=0.15)


def test_with_votes_the_risks_are_the_raters():
    side, shares = np.arange(200) // 180, np.array([[0.6, 0.2, 0.2], [0.2, 0.2, 0.6]])
    data = wt.GradedFeatures(side[:, None], votes=(5 * shares[side]).round())
    model = wt.train(data, wt.method("ce", class_weights=1), weight_decay=0, **QUICK)
    np.testing.assert_allclose(model.predict_proba([[0], [1]]), shares, atol=0.03)


def test_on_images_too():
    grades = np.repeat([0, 1, 2], [150, 40, 10])
    images = np.random.default_rng(0).integers(256, size=(200, 8, 8), dtype=np.uint8)
    data = wt.GradedImages.from_arrays(images, grades, patients=range(200), synthetic=True)
    method = wt.method("ce", class_weights=1)
    model = wt.train(data, method, calibration=0, **QUICK | {"epochs": 2})
    assert model.predict_proba(data).mean(axis=0) == pytest.approx([0.75, 0.2, 0.05], abs=0.08)


@pytest.mark.slow
def test_class_weights_still_make_the_mode_find_rare_grades(tmp_path):
    methods, new = ["ce", wt.method("ce", class_weights=1, name="even")], population(5000, 1)
    runs = wt.compare(population(1500, 0), methods, seeds=1, folds=2, folder=tmp_path, **QUICK)
    runs.model("even").save(tmp_path / "even.npz")
    plain, even = (
        recall_score(new.grades == 2, model.predict(new) == 2)
        for model in (runs.model("ce"), wt.load_model(tmp_path / "even.npz"))
    )
    assert plain < 0.3 < 0.6 < even


OVERFITTED = {"members": 5, "calibration": 0, "weight_decay": 1e-4, **QUICK}


@pytest.mark.slow
def test_an_ensembles_temperature_suits_its_mean():
    """One overfitted member is far more confident than the mean of five."""
    new, method = population(4000, 9, 20), wt.method("ce", temperature=True)
    lacking = []
    for seed in range(3):
        risks = wt.train(population(300, seed, 20), method, **OVERFITTED).predict_proba(new)
        steps = np.geomspace(1 / 3, 3, 23)
        losses = [log_loss(new.grades, softmax(np.log(risks) / t, axis=1)) for t in steps]
        lacking.append(np.log(steps[np.argmin(losses)]))
    assert abs(np.mean(lacking)) < 0.2


@pytest.mark.parametrize("reading", ["median", "mean", "thresholds", "tuned", 0.5, wt.Linear()])
def test_a_temperature_leaves_grades_unharmed(reading):
    """As under a transport loss: the winner is often one grade off, and the rest is noise."""
    rng = np.random.default_rng(0)
    grades = rng.integers(8, size=1000)
    winners = (grades + rng.integers(-2, 3, 1000)).clip(0, 7)
    risks = softmax(rng.normal(0, 6, (1000, 8)) + 40 * np.eye(8)[winners], axis=1)
    reader = Reader.fit(reading, True, risks, grades, 8)
    assert wt.qwk(grades, reader.grades(reader.calibrated(risks))) > wt.qwk(grades, winners) - 0.03
    assert reader.temperature > 2


@pytest.mark.slow
def test_nor_does_it_ruin_transport_on_abalone(real_data):
    data = wt.datasets.ordinal_table("abalone_ord")
    data = data.subset(np.random.default_rng(0).permutation(len(data)))
    data = dataclasses.replace(data, split=np.where(np.arange(len(data)) < 1000, "test", "train"))
    method = wt.method("huber-smooth", reading="tuned", temperature=True)
    options = {"learning_rate": 0.1, "weight_decay": 0.0025, "progress": False}
    runs = wt.compare(data, [method], seeds=1, train_size=400, **options)
    tempered, plain = (each.scores()["qwk"][0] for each in (runs, runs.reread(temperature=False)))
    assert tempered > 0.45 and tempered > plain - 0.1


def test_ties_have_one_answer():
    twentieths = np.random.default_rng(0).multinomial(20, [0.25] * 4, 500)
    twentieths[0] = 6, 3, 1, 10
    exact = (twentieths.cumsum(axis=1) < 10).sum(axis=1)
    for rule in ("median", 0.5, wt.Linear(), wt.Asymmetric(1, 1)):
        reader = Reader.fit(rule, False, twentieths / 20, exact, 4)
        np.testing.assert_array_equal(reader.grades(twentieths / 20), exact)


@pytest.mark.slow
def test_a_linear_model_is_proportional_odds_by_maximum_likelihood(real_data):
    table = pd.read_csv(real_data / "ordinal_tables" / "winequality-white.csv", comment="#")
    y = table.pop("response").to_numpy() - 1
    X, n_cuts = ((table - table.mean()) / table.std(ddof=0)).to_numpy(), y.max()

    def loss(values):
        cuts = np.r_[-np.inf, values[0], values[0] + np.exp(values[1:n_cuts]).cumsum(), np.inf]
        severity = X @ values[n_cuts:]
        return -np.log(expit(cuts[y + 1] - severity) - expit(cuts[y] - severity)).mean()

    expected = minimize(loss, np.r_[-5, np.full(n_cuts - 1, 0.5), 0 * X[0]]).x[n_cuts:]
    for epochs in (5, 50):
        grader = wt.OrdinalClassifier(hidden=0, weight_decay=0, epochs=epochs, random_state=0)
        steps = np.vstack([0 * X[0], np.eye(X.shape[1])])
        above = grader.fit(X, y).predict_proba(steps)[:, 3:].sum(axis=1)
        odds = np.log(above / (1 - above))
        np.testing.assert_allclose(odds[1:] - odds[0], expected, atol=0.002)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:table")
@pytest.mark.parametrize("name", ["ce", "cumulative-link", "mt", "corn", "cramer"])
def test_training_on_votes_learns_their_histogram(name):
    side, shares = np.arange(60) % 2, np.array([[0.6, 0.2, 0.2], [0.2, 0.2, 0.6]])
    data = wt.GradedFeatures(side[:, None], votes=(5 * shares[side]).round())
    model = wt.train(data, name, weight_decay=0, **QUICK | {"epochs": 150})
    np.testing.assert_allclose(model.predict_proba([[0], [1]]), shares, atol=0.02)


def test_images_train_on_votes_too(shades):
    votes = np.tile([1, 0, 1], (60, 1))
    data = wt.GradedImages.from_arrays(shades.pixels(8), shades.grades, votes=votes, synthetic=True)
    model = wt.train(data, "ce", learning_rate=0.05, **QUICK | {"epochs": 30})
    assert model.predict_proba(data).mean(axis=0) == pytest.approx([0.5, 0, 0.5], abs=0.08)


def test_the_relaxed_link_is_the_link_until_its_free_logits_learn():
    torch.manual_seed(0)
    link, relaxed = HEADS["cumulative-link"](3, 4), HEADS["relaxed-link"](3, 4)
    features, two_peaks = torch.randn(5, 3), torch.tensor([0.45, 0.05, 0.05, 0.45])
    with torch.no_grad():
        for name in ("weight", "bias"):
            getattr(relaxed.linear, name).zero_()[:1] = getattr(link.linear, name)
        torch.testing.assert_close(relaxed(features), link(features))
        relaxed.linear.bias[1:] = (two_peaks.log() - link(features)[0]) / relaxed.DAMPING
        torch.testing.assert_close(relaxed.predict(relaxed(features))[0], two_peaks)


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["energy", "w1", "huber-smooth"])
def test_the_link_learns_under_other_losses(graded, loss):
    model = wt.train(graded(), f"cumulative-link-{loss}", preset="quick", progress=False)
    assert model.networks[0].head.linear.out_features == 1
    assert wt.qwk(graded(seed=1).grades, model.scale.ranks(model.predict(graded(seed=1)))) > 0.75
