import copy
import pickle
from functools import partial

import numpy as np
import pytest
import torch

import wtools as wt
from tests.transport.test_line import awkward_pairs

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CLOSED_FORMS = {
    "linear": partial(wt.WassersteinLoss, wt.Linear()),
    "square": partial(wt.WassersteinLoss, wt.Power(2)),
    "huber": partial(wt.WassersteinLoss, wt.Huber()),
    "step": partial(wt.WassersteinLoss, wt.Step()),
    "asymmetric": partial(wt.WassersteinLoss, wt.Asymmetric(3, 1)),
    "cramer": wt.CramerLoss,
    "energy": partial(wt.EnergyLoss, wt.Huber()),
}
LOSSES = CLOSED_FORMS | {
    "sqrt": partial(wt.WassersteinLoss, wt.Cost(np.sqrt)),
    "sinkhorn": partial(wt.SinkhornLoss, wt.Power(2), reg=0.1),
    "sinkhorn-linear": partial(wt.SinkhornLoss, wt.Linear(), reg=0.5),
}
every_loss = pytest.mark.parametrize("make", LOSSES.values(), ids=LOSSES)
every_closed_form = pytest.mark.parametrize("make", CLOSED_FORMS.values(), ids=CLOSED_FORMS)
G_TARGET = torch.tensor([[0.1, 0.2, 0.7]], dtype=torch.float64)


def logits_of(*rows):
    return torch.tensor(np.array(rows), dtype=torch.float64).log().requires_grad_()


def random_logits(*shape, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(*shape, dtype=torch.float64, generator=generator).requires_grad_()


def value_and_gradient(loss, logits, target):
    value = loss(logits, target)
    return value.detach(), torch.autograd.grad(value.sum(), logits)[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cost", "value", "gradient"),
    [(wt.Linear(), 1.2, [0.28, -0.12, -0.16]), (wt.Power(2), 2.0, [0.7, -0.4, -0.3])],
)
def test_worked_example(cost, value, gradient):
    got = value_and_gradient(wt.WassersteinLoss(cost), logits_of([0.7, 0.2, 0.1]), G_TARGET)
    assert got[0].item() == pytest.approx(value)
    assert got[1][0].tolist() == pytest.approx(gradient)


def test_cramer_reference_values():
    loss = wt.CramerLoss(smoothing=wt.Smoothing())
    assert loss(torch.zeros(1, 5), torch.tensor([2])).item() == pytest.approx(0.299163, abs=1e-6)
    assert wt.CramerLoss()(logits_of(np.eye(5)[0]), torch.tensor([4])).item() == 4


@pytest.mark.slow
@pytest.mark.parametrize("cost", [wt.Linear(), wt.Power(2), wt.Huber(2), wt.Step(), wt.Power(0.5)])
def test_values_match_the_lp(cost):
    rng = np.random.default_rng(0)
    for n in [1, 2, 3, 5, 8, 31, 200]:
        s, t = awkward_pairs(n, rng)
        close = partial(np.testing.assert_allclose, rtol=0, atol=1e-9 * cost(n - 1))
        loss = wt.WassersteinLoss(cost, reduction="none")
        close(loss(logits_of(*s).detach(), torch.tensor(t)), wt.solve_lp(s, t, cost).value)
        grades = rng.integers(n, size=len(s))
        expected = wt.solve_lp(s, np.eye(n)[grades], cost).value
        close(loss(logits_of(*s).detach(), torch.tensor(grades)), expected)


@pytest.mark.slow
def test_the_compiled_merge_and_the_plain_torch_form_agree():
    rng = np.random.default_rng(1)
    for n in [3, 5, 40, 200]:
        compiled = wt.WassersteinLoss(wt.Power(2.5), reduction="none")
        plain = torch.func.vmap(compiled)  # As on a GPU, the loop cannot run under a transform.
        s, t = torch.tensor(awkward_pairs(n, rng))
        torch.testing.assert_close(
            compiled(s.log(), t), plain(s.log(), t), rtol=0, atol=1e-9 * (n - 1) ** 2.5
        )
        arguments = random_logits(6, n), random_logits(6, n, seed=1).softmax(1).detach()
        torch.testing.assert_close(
            *(value_and_gradient(form, *arguments) for form in (compiled, plain))
        )


def test_a_free_matrix_runs_from_prediction_to_target():
    loss = wt.WassersteinLoss([[0, 1], [10, 0]])
    assert loss(logits_of([0, 1]), torch.tensor([0])).item() == 10
    assert loss(logits_of([0, 1]), torch.tensor([[0.5, 0.5]])).item() == 5


@pytest.mark.slow
@every_loss
def test_gradients_match_finite_differences(make):
    logits = logits_of([0.6, 0.3, 0.1])
    assert value_and_gradient(make(), logits, G_TARGET)[1].abs().max() > 0.01
    assert torch.autograd.gradcheck(lambda x: make()(x, G_TARGET), logits)
    loss = make(smoothing=wt.Smoothing(), weight=[1, 2, 3, 4, 5], reduction="none")
    grades = torch.tensor([0, 4, -100])
    assert torch.autograd.gradcheck(lambda x: loss(x, grades), random_logits(3, 5))
    both = random_logits(2, 5), random_logits(2, 5, seed=1).softmax(1)
    assert torch.autograd.gradcheck(loss, both)


@pytest.mark.slow
@every_closed_form
def test_second_derivatives(make):
    loss = partial(make(smoothing=wt.Smoothing()), target=torch.tensor([1, 3]))
    assert torch.autograd.gradgradcheck(loss, random_logits(2, 5))


@every_loss
def test_a_perfect_prediction(make):
    value, gradient = value_and_gradient(make(), logits_of([0.1, 0.2, 0.7]), G_TARGET)
    assert gradient.isfinite().all()
    if not isinstance(make(), wt.SinkhornLoss):
        assert value.item() == pytest.approx(0, abs=1e-12)


def test_sinkhorn_of_a_perfect_prediction_tends_to_zero():
    logits = logits_of([0.1, 0.2, 0.7])
    values = [wt.SinkhornLoss(reg=reg)(logits, G_TARGET).item() for reg in (1, 0.3, 0.1, 0.01)]
    assert values == sorted(values, reverse=True)
    assert 0 <= values[-1] < 1e-8


@pytest.mark.parametrize("make", [wt.WassersteinLoss, wt.SinkhornLoss])
@pytest.mark.parametrize("target", [torch.tensor([0]), torch.tensor([[1.0, 0, 0]])])
def test_saturated_logits(make, target):
    logits = torch.tensor([[-200.0, 0, -200]], requires_grad=True)
    value, gradient = value_and_gradient(make(), logits, target)
    assert value.item() == pytest.approx(1)
    assert gradient.isfinite().all()


@pytest.mark.slow
def test_float32_rounding_is_not_carried_across_a_long_scale():
    logits = torch.full((50, 1000), -100.0)
    logits[:, :3] = random_logits(50, 3).detach()
    target = torch.eye(1000)[[0] * 50]
    loss = wt.WassersteinLoss(wt.Power(2), reduction="none")
    torch.testing.assert_close(loss(logits, target), loss(logits, target.argmax(1)))


def test_sinkhorn_between_far_point_masses():
    loss = wt.SinkhornLoss(wt.Power(2), reg=0.01)
    assert loss(logits_of(np.eye(5)[0]), torch.eye(5)[[4]]).item() == pytest.approx(16)


@pytest.mark.parametrize("cost", [wt.Linear(), wt.Power(2), wt.Step(), wt.Power(0.5)])
def test_sinkhorn_converges_on_awkward_pairs(cost):
    rng = np.random.default_rng(2)
    for n in [1, 2, 5, 12]:
        s, t = awkward_pairs(n, rng)
        arguments = logits_of(*s).detach(), torch.tensor(t)
        blurred = wt.SinkhornLoss(cost, reg=3, reduction="none")(*arguments)
        np.testing.assert_allclose(blurred, wt.sinkhorn(s, t, cost, reg=3).value, atol=1e-6)
        for reg in (0.1, 0.001):
            values = wt.SinkhornLoss(cost, reg=reg, reduction="none")(*arguments).numpy()
            bias = values - wt.transport_cost(s, t, cost)
            assert bias.min() > -1e-6
            assert bias.max() < reg * np.log(n) + 1e-6


@pytest.mark.parametrize("max_iter", [1, 2])
def test_sinkhorn_says_when_it_stops_short(max_iter):
    loss = wt.SinkhornLoss(wt.Power(2), reg=0.001, max_iter=max_iter)
    with pytest.warns(RuntimeWarning, match=r"did not converge.*marginal error is \d"):
        loss(logits_of([0.6, 0.3, 0.1]), G_TARGET)


def test_class_weights_are_normalised_as_torch_does():
    logits, loss = logits_of(*np.eye(5)[[2, 2]]), wt.WassersteinLoss(weight=[3, 1, 1, 1, 1])
    assert loss(logits, torch.tensor([0, 1])).item() == 1.75
    assert loss(logits, torch.eye(5)[:2]).item() == 3.5


@every_loss
@pytest.mark.parametrize("weight", [None, torch.tensor([3.0, 1, 2, 1])])
def test_shapes_reductions_and_ignored_labels(make, weight):
    logits, grades = random_logits(2, 4, 3), torch.tensor([[0, 2, 1], [3, 2, 0]])
    options = {"smoothing": wt.Smoothing(), "weight": weight, "ignore_index": 2}
    each, gradient = value_and_gradient(make(reduction="none", **options), logits, grades)
    assert each.shape == (2, 3)
    assert not each[:, 1].any()
    assert not gradient[:, :, 1].any()
    torch.testing.assert_close(
        each[1, 0], make(reduction="sum", **options)(logits[1, :, 0], grades[1, 0])
    )
    total = 4 if weight is None else 8
    torch.testing.assert_close(make(**options)(logits, grades), each.sum() / total)


@every_loss
def test_soft_one_hot_targets_equal_grades(make):
    loss, grades = make(smoothing=wt.Smoothing()), torch.tensor([0, 3, 4], dtype=torch.uint8)
    logits = random_logits(3, 5)
    torch.testing.assert_close(loss(logits, grades), loss(logits, torch.eye(5)[grades.long()]))


@every_loss
def test_empty_ignored_and_nan_batches_behave_as_cross_entropy(make):
    loss = make(smoothing=wt.Smoothing())
    assert loss(torch.zeros(0, 5), torch.zeros(0, dtype=torch.long)).isnan()
    value, gradient = value_and_gradient(loss, random_logits(2, 5), torch.tensor([-100, -100]))
    assert value.isnan()
    assert not gradient.any()
    assert loss(torch.full((1, 5), torch.nan), torch.tensor([1])).isnan()


@every_loss
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_floating_types_and_autocast(make, dtype):
    loss = make(smoothing=wt.Smoothing())
    logits = random_logits(8, 5).detach().to(dtype).requires_grad_()
    for target in torch.arange(8) % 5, torch.full((8, 5), 0.2, dtype=dtype):
        expected = loss(logits.double(), target).item()
        value, gradient = value_and_gradient(loss, logits, target)
        assert (value.dtype, gradient.dtype) == (torch.float32, dtype)
        assert value.item() == pytest.approx(expected, rel=1e-5)
        with torch.autocast("cpu", torch.bfloat16):
            value = loss(logits, target)
        assert value.dtype == torch.float32
        assert value.item() == pytest.approx(expected, rel=1e-5)


@pytest.mark.slow
@every_closed_form
def test_closed_forms_never_read_a_value_off_the_device(make):
    """A meta tensor has no values, so any wait for the host would raise."""
    logits = torch.zeros(4, 5, device="meta", requires_grad=True)
    for smoothing in None, wt.Smoothing():
        loss = make(smoothing=smoothing, weight=torch.ones(5)).to("meta")
        for target in torch.zeros(4, dtype=torch.long, device="meta"), logits.detach():
            assert value_and_gradient(loss, logits, target)[1].shape == (4, 5)


@every_loss
@pytest.mark.parametrize(
    ("target", "message"),
    [
        ([5], "label 5 "),
        ([-1], "label -1 "),
        ([2.0], "integer grades of shape"),
        ([[2, 2]], "integer grades of shape"),
        ([[0.9, 0, 0, 0, 0]], "sums to 0.9"),
        ([[1.5, -0.5, 0, 0, 0]], "negative"),
        ([[np.nan, 1, 0, 0, 0]], "NaN"),
    ],
)
def test_bad_targets_are_named(make, target, message):
    with pytest.raises(ValueError, match=message):
        make()(torch.zeros(1, 5), torch.tensor(target))


@pytest.mark.slow
def test_a_loss_survives_evaluation_copying_and_compiling():
    loss = wt.WassersteinLoss(wt.Power(2.25), smoothing=wt.Smoothing(xi=0.11), reduction="none")
    logits, grades = random_logits(3, 7), torch.tensor([0, 3, 6])
    with torch.inference_mode():
        expected = loss(logits, grades)
    twins = copy.deepcopy(loss), pickle.loads(pickle.dumps(loss))
    for twin in (*twins, torch.compile(loss, backend="eager")):
        assert torch.equal(value_and_gradient(twin, logits, grades)[0], expected)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_loss_beyond_half_precision(dtype):
    logits = torch.full((1, 400), -200, dtype=dtype)
    logits[0, 0] = 0
    assert wt.WassersteinLoss(wt.Power(2))(logits, torch.tensor([399])).item() == 159_201


@every_loss
def test_grades_may_be_a_column(make):
    logits, grades = random_logits(6, 5), torch.arange(6) % 5
    loss = make(smoothing=wt.Smoothing(), reduction="none", weight=np.ones((5, 1)))
    assert torch.equal(loss(logits, grades[:, None]), loss(logits, grades))


@pytest.mark.parametrize("name", ["rg", "mt", "corn", "ce-smooth"])
def test_the_baselines_losses_take_a_column_too(name):
    outputs, grades = random_logits(6, 5), torch.arange(6) % 5
    outputs, loss = outputs[:, 0] if name == "rg" else outputs, wt.method(name).loss
    assert loss(outputs, grades[:, None]) == loss(outputs, grades)


@every_loss
def test_a_second_derivative_is_right_or_refused(make):
    loss, logits, grades = make(smoothing=wt.Smoothing()), random_logits(3, 5), torch.arange(3)
    if isinstance(loss, wt.SinkhornLoss):
        (gradient,) = torch.autograd.grad(loss(logits, grades), logits, create_graph=True)
        assert torch.allclose(gradient, value_and_gradient(loss, logits, grades)[1], 0, 1e-12)
        with pytest.raises(NotImplementedError, match="no second derivative"):
            torch.autograd.grad(gradient.square().sum(), logits)
    else:
        assert torch.autograd.gradgradcheck(lambda z: loss(z, grades), logits)


@pytest.mark.parametrize(
    ("options", "logits", "message"),
    [
        ({"smoothing": 0.1}, torch.zeros(1, 3), "must be a Smoothing"),
        ({"weight": [1, -1, 1]}, torch.zeros(1, 3), "non-negative"),
        ({"weight": [1, 1]}, torch.zeros(1, 3), "2 entries for 3 grades"),
        ({}, torch.zeros(1, 3, dtype=torch.long), "logits must be floating"),
    ],
)
def test_bad_options_and_logits_are_named(options, logits, message):
    with pytest.raises((ValueError, TypeError), match=message):
        wt.CramerLoss(**options)(logits, torch.tensor([0]))
