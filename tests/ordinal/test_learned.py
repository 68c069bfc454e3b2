"""The learned metric and the fitted smoothing must each recover a truth that we planted."""

import numpy as np
import pytest
import torch

import wtools as wt


def with_means(means, **options):
    """A frozen loss that has seen one image of each grade, with scores in proportion to means."""
    loss = wt.LearnedMetricLoss(len(means), **options).double()
    logits = torch.zeros(len(means), len(means), dtype=torch.float64)
    logits[:, -1] = torch.tensor(means, dtype=torch.float64)
    loss(logits, torch.arange(len(means)))
    return loss.eval()


@pytest.mark.slow
@pytest.mark.parametrize("gaps", [(1.6, 0.4, 1.3, 0.7), (1, 1, 1, 1), (0.3, 0.3, 1.0, 2.4)])
@pytest.mark.parametrize("shares", [(0.2,) * 5, (0.45, 0.12, 0.2, 0.15, 0.08)])
def test_training_recovers_planted_gaps_whatever_the_shares(gaps, shares):
    rng = np.random.default_rng(0)
    positions = np.append(0, np.cumsum(gaps)) - 2
    grades = rng.choice(5, (200, 256), p=shares)
    features = positions[grades, None] * rng.normal(size=6) + rng.normal(size=(200, 256, 6))
    torch.manual_seed(0)
    head, loss = torch.nn.Linear(6, 5), wt.LearnedMetricLoss(5, memory=10_000)
    optimiser = torch.optim.Adam(head.parameters(), 0.02)
    for batch, target in zip(torch.tensor(features).float(), torch.tensor(grades), strict=True):
        optimiser.zero_grad()
        loss(head(batch), target).backward()
        optimiser.step()
    assert loss.gaps == pytest.approx(gaps, abs=0.1)


@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_the_value_is_the_linear_program(power):
    rng = np.random.default_rng(1)
    for s, t in wt.check.histogram_pairs(60):
        loss = with_means(rng.random(len(s)).cumsum(), power=power)
        value = loss(torch.tensor(s).log(), torch.tensor(t))
        assert value.item() == pytest.approx(wt.solve_lp(s, t, loss.cost).value, abs=1e-9)


@pytest.mark.parametrize("smoothing", [None, wt.Smoothing()])
def test_options_and_gradients_are_those_of_the_fixed_loss(smoothing):
    options = {"smoothing": smoothing, "weight": [3.0, 1, 1, 2], "ignore_index": 2}
    loss = with_means([0, 1, 1.5, 4], **options)
    torch.manual_seed(0)
    logits = torch.randn(3, 4, 2, dtype=torch.float64, requires_grad=True)
    grades = torch.tensor([[0, 1], [2, 3], [3, 0]])
    assert torch.allclose(
        loss(logits, grades), wt.WassersteinLoss(loss.cost, **options)(logits, grades)
    )
    assert torch.autograd.gradcheck(lambda z: loss(z, grades), logits)


@pytest.mark.parametrize(
    ("means", "gaps"),
    [
        ([0, 1, 4], [0.5, 1.5]),
        ([4, 3, 0], [0.5, 1.5]),
        ([0, 0, 4], [0.1, 1.9]),
        ([0, 5, 4], [1.9, 0.1]),
        ([2, 2, 2], [1, 1]),
        ([0, 1, 0], [1, 1]),
    ],
)
def test_gaps_stay_apart_in_order_and_of_fixed_length(means, gaps):
    assert with_means(means).gaps == pytest.approx(gaps)
    assert with_means(means, min_gap=1).gaps == pytest.approx([1, 1])


def test_validation_ignored_labels_and_overflows_leave_the_metric_alone():
    loss = with_means([0, 1, 4])
    loss(torch.tensor([[0.0, 0, 50]]), torch.tensor([1]))
    loss.train()(torch.tensor([[0.0, 0, 50], [0, 0, np.nan]]), torch.tensor([-100, 1]))
    assert loss.gaps == pytest.approx([0.5, 1.5])


def test_soft_targets_count_and_an_absent_grade_keeps_its_gaps():
    loss = wt.LearnedMetricLoss(4)
    assert loss.gaps == pytest.approx([1, 1, 1])
    loss(torch.tensor([[0.0, 0, 0, 0], [0, 0, 0, 1], [0, 0, 0, 4]]), torch.eye(4)[:3])
    assert loss.gaps == pytest.approx([0.5, 1.5, 1])


def test_it_never_asks_a_device_for_a_value():
    loss = wt.LearnedMetricLoss(5, smoothing=wt.Smoothing()).to("meta")
    logits = torch.zeros(8, 5, device="meta", requires_grad=True)
    loss(logits, torch.zeros(8, dtype=torch.long, device="meta")).backward()
    assert logits.grad.shape == (8, 5)


def test_a_saved_model_keeps_its_metric(tmp_path):
    method = wt.Method("learned", wt.LearnedMetricLoss(5))
    data = wt.datasets.synthetic_retinas(100, size=8)
    model = wt.train(data, method, preset="quick", epochs=2, progress=False)
    model.save(tmp_path / "model.npz")
    loaded = wt.load_model(tmp_path / "model.npz", method=method)
    assert loaded.losses[0].gaps == pytest.approx(model.losses[0].gaps)
    assert np.ptp(model.losses[0].gaps) > 0
    assert np.ptp(method.loss.gaps) == 0


def noisy_copy(grades, smoothing, rng):
    return rng.multinomial(1, smoothing.table(5)[grades]).argmax(1)


@pytest.mark.slow
@pytest.mark.parametrize("truth", [(0.15, 0.05, 1.0), (0.5, 0.1, 0.7), (0.3, 0.0, 1.5)])
def test_smoothing_is_recovered_from_pairs_of_grades(truth):
    counts = np.rint(40_000 * wt.Smoothing(*truth).table(5)).astype(int)
    reference, labels = np.repeat(np.indices((5, 5)).reshape(2, -1), counts.ravel(), axis=1)
    fitted = wt.fit_smoothing(reference, labels, 5)
    assert (fitted.xi, fitted.eta, fitted.tau) == pytest.approx(truth, abs=0.01)


def test_smoothing_is_recovered_from_a_sample_with_an_unsure_reference():
    rng, truth = np.random.default_rng(0), wt.Smoothing(0.4, 0.1, 1.0)
    beliefs = rng.dirichlet(np.full(5, 0.1), 20_000)
    labels = noisy_copy(rng.multinomial(1, beliefs).argmax(1), truth, rng)
    fitted = wt.fit_smoothing(beliefs, labels, 5, tau=1.0)
    assert (fitted.xi, fitted.eta, fitted.tau) == pytest.approx((0.4, 0.1, 1), abs=0.04)


def test_no_noise_is_found_where_there_is_none_or_where_the_reference_has_absorbed_it():
    rng, truth = np.random.default_rng(0), wt.Smoothing(0.4, 0.1)
    grades = rng.integers(5, size=20_000)
    assert wt.fit_smoothing(grades, grades, 5).table(5) == pytest.approx(np.eye(5), abs=1e-6)
    absorbed = wt.fit_smoothing(truth.table(5)[grades], noisy_copy(grades, truth, rng), 5)
    assert absorbed.table(5) == pytest.approx(np.eye(5), abs=0.02)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wt.LearnedMetricLoss(1), "n_grades"),
        (lambda: wt.LearnedMetricLoss(5, power=0.5), "power"),
        (lambda: wt.LearnedMetricLoss(5, min_gap=0), "min_gap"),
        (lambda: wt.LearnedMetricLoss(5, memory=0), "memory"),
        (lambda: wt.LearnedMetricLoss(5)(torch.zeros(1, 4), torch.tensor([0])), "5 grades"),
        (lambda: wt.LearnedMetricLoss(5)(torch.zeros(1, 5), torch.tensor([5])), "label 5"),
        (lambda: wt.fit_smoothing([0, 1], [0, 5], 5), "labels holds 5"),
        (lambda: wt.fit_smoothing([0, -1], [0, 1], 5), "reference holds -1"),
        (lambda: wt.fit_smoothing([0], [0, 1], 5), "each of the 2 labels"),
        (lambda: wt.fit_smoothing([[0.5, 0.4]], [0], 2), "reference"),
        (lambda: wt.fit_smoothing([], [], 5), "labels"),
        (lambda: wt.fit_smoothing([0], [0], 5, tau=0), "tau"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
