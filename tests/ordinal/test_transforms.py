"""The closed forms under torch.func and torch.compile, against the same losses called eagerly."""

import itertools
import pickle
from functools import partial

import numpy as np
import pytest
import torch
from torch import func
from torch.testing import assert_close

import wtools as wt
from tests.ordinal.test_losses import CLOSED_FORMS, random_logits, value_and_gradient


def learned(**options):
    loss = wt.LearnedMetricLoss(5, **options)
    grades = torch.arange(20) % 5
    loss(random_logits(20, 5).detach() + 3 * torch.eye(5)[grades], grades)
    return loss.eval()


FORMS = CLOSED_FORMS | {
    "function": partial(wt.WassersteinLoss, lambda d: d**3),
    "matrix": partial(wt.WassersteinLoss, wt.Linear().matrix(5) / 2),
    "learned": learned,
}
every_form = pytest.mark.parametrize("make", FORMS.values(), ids=FORMS)
GRADES, HISTOGRAMS = torch.tensor([0, 4, 2, 1]), random_logits(4, 5, seed=1).detach().softmax(1)
OPTIONS = {"smoothing": wt.Smoothing(), "weight": [3, 1, 2, 1, 5], "ignore_index": 2}
compiled = partial(torch.compile, fullgraph=True, backend="aot_eager")


@pytest.fixture(autouse=True)
def no_graph_from_another_test():
    torch.compiler.reset()


def total(loss):
    return lambda logits, target: loss(logits, target).sum()


@pytest.mark.slow
@every_form
def test_func_matches_eager(make):
    logits = random_logits(3, 4, 5).detach()
    for options, reduction, target in itertools.product(
        [{}, OPTIONS], ["mean", "sum", "none"], [GRADES, HISTOGRAMS]
    ):
        loss = make(reduction=reduction, **options)
        targets = torch.stack([target, target.flip(0), target.roll(1, 0)])
        each = [
            value_and_gradient(loss, z.clone().requires_grad_(), t)
            for z, t in zip(logits, targets, strict=True)
        ]
        values, gradients = map(torch.stack, zip(*each, strict=True))
        assert_close(func.grad(total(loss))(logits[0], target), gradients[0])
        assert_close(func.vmap(loss)(logits, targets), values)
        assert_close(func.vmap(loss, (0, None))(logits, target)[0], values[0])
        assert_close(func.vmap(loss, (None, -1))(logits[0], targets.movedim(0, -1))[0], values[0])
        assert_close(func.vmap(func.grad(total(loss)))(logits, targets), gradients)
        jacobian = torch.autograd.functional.jacobian(partial(loss, target=target), logits[0])
        assert_close(func.jacrev(loss)(logits[0], target), jacobian)
        assert_close(func.jacfwd(loss)(logits[0], target), jacobian)


@every_form
@pytest.mark.parametrize("target", [GRADES, HISTOGRAMS], ids=["grades", "histograms"])
def test_gradients_of_single_items_and_the_hessian(make, target):
    loss, logits = make(reduction="sum", **OPTIONS), random_logits(4, 5)
    expected = value_and_gradient(loss, logits, target)[1]
    assert_close(func.vmap(func.grad(loss))(logits, target), expected)
    hessian = torch.autograd.functional.hessian(partial(loss, target=target), logits)
    assert_close(func.hessian(loss)(logits, target), hessian)


@pytest.mark.slow
@every_form
def test_one_graph_matches_eager(make):
    cases = [
        (make(), GRADES),
        (make(reduction="sum"), HISTOGRAMS),
        (make(**OPTIONS), GRADES),
        (make(reduction="none", **OPTIONS), HISTOGRAMS),
    ]

    def every_case(logits):
        return torch.cat([loss(logits, target).flatten() for loss, target in cases])

    logits, upstream = random_logits(4, 5), random_logits(7, seed=2).detach()
    got, expected = compiled(every_case)(logits), every_case(logits)
    assert_close(got, expected)
    assert_close(*(torch.autograd.grad(value, logits, upstream) for value in (got, expected)))


@pytest.mark.slow
@pytest.mark.parametrize("target", [GRADES, HISTOGRAMS], ids=["grades", "histograms"])
def test_a_transform_compiles(target):
    loss, logits = wt.WassersteinLoss(wt.Power(2), reduction="sum", **OPTIONS), random_logits(4, 5)
    got = compiled(func.vmap(func.grad(loss)))(logits.detach(), target)
    assert_close(got, value_and_gradient(loss, logits, target)[1])


@pytest.mark.slow
@pytest.mark.parametrize("transform", [compiled, func.vmap], ids=["compile", "vmap"])
def test_any_cost_has_a_closed_form_for_plain_grades(transform):
    logits = random_logits(4, 5)
    for loss in wt.WassersteinLoss(np.sqrt), wt.SinkhornLoss(np.arange(25).reshape(5, 5)):
        loss.reduction = "none"
        assert_close(transform(loss)(logits, GRADES), loss(logits, GRADES))


@pytest.mark.parametrize("make", [wt.WassersteinLoss, wt.SinkhornLoss])
def test_the_rest_break_the_graph(make):
    loss, logits = make(wt.Power(0.5)), random_logits(4, 5)
    with pytest.raises(RuntimeError, match="No closed form"):
        compiled(loss)(logits, HISTOGRAMS)
    got = value_and_gradient(compiled(loss, fullgraph=False), logits, HISTOGRAMS)
    assert_close(got, value_and_gradient(loss, logits, HISTOGRAMS))


def test_func_refuses_the_linear_program():
    with pytest.raises(NotImplementedError, match=r"Power\(0.5\) has no closed form"):
        func.grad(wt.WassersteinLoss(wt.Power(0.5)))(random_logits(4, 5), HISTOGRAMS)


@pytest.mark.slow
@pytest.mark.parametrize(
    "transform",
    [compiled, func.grad, func.vmap, lambda loss: func.vmap(func.grad(loss))],
    ids=["compile", "grad", "vmap", "vmap-grad"],
)
def test_bad_targets_are_still_named(transform):
    loss, logits = transform(wt.WassersteinLoss()), random_logits(4, 5)
    for target, message in [
        (GRADES + 1, "label 5 "),
        (GRADES - 1, "label -1 "),
        (HISTOGRAMS * 0.9, "sums to 0.9"),
        (2 * HISTOGRAMS - 0.2, "negative"),
    ]:
        with pytest.raises(ValueError, match=message):
            loss(logits, target)


@pytest.mark.slow
@pytest.mark.parametrize("dynamic", [None, True])
def test_equal_losses_share_a_graph_and_no_others_do(dynamic):
    graphs, logits = [], random_logits(4, 5)

    def counter(graph, inputs):
        graphs.append(graph)
        return graph

    def graphs_after(cost, xi=0.1):
        loss = wt.WassersteinLoss(cost, smoothing=wt.Smoothing(xi))
        got = compiled(loss, backend=counter, dynamic=dynamic)(logits, GRADES)
        assert_close(got, loss(logits, GRADES))
        return len(graphs)

    assert graphs_after(wt.Power(2)) == graphs_after(pickle.loads(pickle.dumps(wt.Power(2)))) == 1
    assert graphs_after(wt.Power(3)) == 2
    assert graphs_after(wt.Power(1)) == 3
    assert graphs_after(wt.Power(3), xi=np.float64(0.3)) == 4
    assert graphs_after(wt.Cost(np.square)) == 5
    assert graphs_after(wt.Cost(np.sign)) == 6


def test_a_graph_follows_a_loss_that_is_loaded_or_changed():
    loss = pickle.loads(pickle.dumps(wt.WassersteinLoss(np.sqrt)))
    graph, logits = compiled(loss, backend="eager"), random_logits(4, 5)
    assert_close(graph(logits, GRADES), loss(logits, GRADES))
    for loss.cost in wt.Cost(np.square), wt.Power(3):
        assert_close(graph(logits, GRADES), loss(logits, GRADES))
    loss.cost.p = 1.5
    assert_close(graph(logits, GRADES), wt.WassersteinLoss(wt.Power(1.5))(logits, GRADES))


@pytest.mark.slow
@pytest.mark.parametrize("cost", [wt.Power(2), wt.Cost(np.cbrt), np.square, 1 - np.eye(5)])
def test_a_loss_may_be_made_inside_a_compiled_function(cost):
    def step(logits):
        return wt.WassersteinLoss(cost, smoothing=wt.Smoothing())(logits, GRADES)

    logits = random_logits(4, 5)
    assert_close(torch.compile(step, backend="eager")(logits), step(logits))


@pytest.mark.slow
def test_a_compiled_loss_follows_the_shape_of_its_logits():
    loss = wt.WassersteinLoss(wt.Huber(), smoothing=wt.Smoothing())
    graph = compiled(loss)
    for shape in (4, 5), (6, 5), (7, 2), (2, 6, 3):
        logits = random_logits(*shape)
        grades = logits.argmin(1)
        assert_close(*(value_and_gradient(each, logits, grades) for each in (graph, loss)))


def test_the_merge_in_a_graph_has_a_second_derivative():
    loss = compiled(wt.WassersteinLoss(wt.Power(2)), backend="eager")
    assert torch.autograd.gradgradcheck(partial(loss, target=HISTOGRAMS), random_logits(4, 5))


@pytest.mark.slow
def test_a_compiled_metric_goes_on_learning():
    eager, traced, logits = learned().train(), learned().train(), random_logits(4, 5)
    graph = compiled(traced)
    for _ in range(2):
        assert_close(*(value_and_gradient(each, logits, GRADES) for each in (graph, eager)))
    assert_close(traced.state_dict(), eager.state_dict())
    assert not torch.equal(traced.counts, learned().counts)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("xi", "wrap"), [(0.125, partial), (0.375, partial(compiled, backend="eager"))]
)
def test_a_first_call_under_func_does_not_spoil_later_ones(xi, wrap):
    loss = wt.WassersteinLoss(wt.Power(2 + xi), smoothing=wt.Smoothing(xi))
    logits = random_logits(4, 5).detach()
    first = wrap(func.hessian(loss))(logits, GRADES)
    assert_close(torch.autograd.functional.hessian(partial(loss, target=GRADES), logits), first)
    assert_close(func.hessian(loss)(logits, GRADES), first)


@pytest.mark.parametrize("transform", [compiled, func.vmap], ids=["compile", "vmap"])
def test_float32_rounding_is_not_carried_across_a_long_scale(transform):
    logits = torch.full((50, 1000), -100.0)
    logits[:, :3] = random_logits(50, 3).detach()
    grades = torch.zeros(50, dtype=torch.long)
    loss = wt.WassersteinLoss(wt.Power(2), reduction="none")
    assert_close(transform(loss)(logits, torch.eye(1000)[grades]), loss(logits, grades))
