import pickle

import numpy as np
import pytest
import torch

import wtools as wt
from tests.ordinal.test_losses import logits_of, random_logits, value_and_gradient
from tests.transport.test_line import awkward_pairs

QUICK = {"preset": "quick", "epochs": 30, "progress": False}


@pytest.mark.parametrize("make", [wt.WassersteinLoss, wt.SinkhornLoss])
def test_reference_values(make):
    loss, grades = make(wt.Asymmetric(3, 1), reduction="none"), torch.tensor([3, 0])
    logits = logits_of(*[[0.5, 0.2, 0.1, 0.1, 0.1]] * 2)
    for target in grades, torch.eye(5)[grades]:
        assert loss(logits, target).tolist() == pytest.approx([6.1, 1.1])


@pytest.mark.parametrize("kind", ["grades", "smoothed", "histograms"])
def test_values_and_gradients_match_the_lp(kind):
    rng = np.random.default_rng(0)
    for seed, n in enumerate([1, 2, 3, 5, 8, 31] * 3):
        cost = wt.Asymmetric(*rng.lognormal(size=2))
        smoothing = wt.Smoothing() if kind == "smoothed" else None
        logits, grades = random_logits(20, n, seed=seed), rng.integers(n, size=20)
        t = (smoothing.table(n) if smoothing else np.eye(n))[grades]
        if kind == "histograms":
            t = rng.dirichlet(np.ones(n), 20)
        loss = wt.WassersteinLoss(cost, smoothing=smoothing, reduction="none")
        target = torch.tensor(t if kind == "histograms" else grades)
        value, gradient = value_and_gradient(loss, logits, target)
        s = logits.detach().softmax(1).numpy()
        lp = wt.solve_lp(s, t, cost)
        np.testing.assert_allclose(value, lp.value, rtol=0, atol=1e-10)
        expected = s * (lp.u - (s * lp.u).sum(1, keepdims=True))
        np.testing.assert_allclose(gradient, expected, rtol=0, atol=1e-10)


def test_awkward_pairs_match_the_numpy_solvers():
    rng, cost = np.random.default_rng(1), wt.Asymmetric(3, 1)
    for n in [1, 2, 5, 12]:
        s, t = awkward_pairs(n, rng)
        arguments = logits_of(*s).detach(), torch.tensor(t)
        exact = wt.WassersteinLoss(cost, reduction="none")(*arguments)
        np.testing.assert_allclose(exact, wt.solve_lp(s, t, cost).value, atol=1e-10)
        blurred = wt.SinkhornLoss(cost, reg=3, reduction="none")(*arguments)
        np.testing.assert_allclose(blurred, wt.sinkhorn(s, t, cost, reg=3).value, atol=1e-6)
        sharp = wt.SinkhornLoss(cost, reg=0.001, reduction="none")(*arguments)
        np.testing.assert_allclose(sharp, exact, atol=0.001 * np.log(n) + 1e-6)


def test_the_gradient_of_sinkhorn():
    loss = wt.SinkhornLoss(wt.Asymmetric(3, 1), reg=0.5)
    assert torch.autograd.gradcheck(
        loss, (random_logits(2, 5), random_logits(2, 5, seed=1).softmax(1))
    )


def test_the_prediction_that_training_favours_is_the_best_grade():
    cost, chances = wt.Asymmetric(3, 1), [0.5, 0.2, 0.1, 0.1, 0.1]
    loss, logits = wt.WassersteinLoss(cost, weight=chances), torch.zeros(5, requires_grad=True)
    optimiser = torch.optim.SGD([logits], lr=2)
    for _ in range(200):
        optimiser.zero_grad()
        loss(logits.expand(5, 5), torch.arange(5)).backward()
        optimiser.step()
    assert logits.argmax() == cost.best_grade(chances) == 2


@pytest.mark.parametrize("soft", [False, True])
def test_a_free_matrix_keeps_its_direction(soft):
    cost, logits = wt.Asymmetric(3, 1), random_logits(6, 5)
    target = random_logits(6, 5, seed=1).detach().softmax(1) if soft else torch.arange(6) % 5
    free, named = (wt.WassersteinLoss(each, reduction="none") for each in (cost.matrix(5), cost))
    torch.testing.assert_close(*(value_and_gradient(f, logits, target) for f in (free, named)))


def test_the_reading_is_the_best_grade_even_at_a_tie():
    cost, rng = wt.Asymmetric(3, 1), np.random.default_rng(2)
    shares = rng.multinomial(20, np.full(6, 1 / 6), 500) / 20  # As the votes of a forest are.
    scores = wt.evaluate(
        cost.best_grade(shares), shares, grades=range(shares.shape[1]), reading=cost
    )
    assert scores.loc["accuracy", "value"] == 1


def test_a_saved_grader_keeps_both_prices_and_their_reading(graded, clinic, tmp_path):
    cost, new = wt.Asymmetric(9, 1), clinic(100, seed=1)
    method = wt.Method("cautious", wt.WassersteinLoss(cost), mixture=0.9, reading=cost)
    model = wt.train(graded(), method, **QUICK)
    model.save(tmp_path / "grader.npz")
    for each in wt.load_model(tmp_path / "grader.npz"), pickle.loads(pickle.dumps(model)):
        probabilities = each.predict_proba(new)
        ranks = each.scale.ranks(each.predict(new))
        np.testing.assert_array_equal(ranks, cost.best_grade(probabilities))
        assert (ranks > wt.Linear().best_grade(probabilities)).any()


def test_swapped_prices_never_reuse_a_run(graded, tmp_path):
    def mean_grade(cost):
        method = wt.Method("priced", wt.WassersteinLoss(cost), reading="median")
        comparison = wt.compare(graded(), [method], seeds=1, folds=2, folder=tmp_path, **QUICK)
        return comparison.predictions(ranks=True)["predicted"].mean()

    assert mean_grade(wt.Asymmetric(9, 1)) > mean_grade(wt.Asymmetric(1, 9))


def test_any_cost_reads_a_regression_by_its_nearest_grade(graded, tmp_path):
    comparison = wt.compare(graded(), ["rg"], seeds=1, folds=2, folder=tmp_path, **QUICK)
    for cost in wt.Asymmetric(3, 1), wt.Power(2):
        reread = comparison.reread(reading=cost).predictions()
        assert reread["predicted"].equals(comparison.predictions()["predicted"])
