"""The losses on CUDA: on a GPU if there is one, and else on the test double."""

from functools import partial

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import wtools as wt
from tests.ordinal.test_losses import CLOSED_FORMS, LOSSES, random_logits, value_and_gradient
from tests.transport.test_line import awkward_pairs

LEARNED = {"learned": partial(wt.LearnedMetricLoss, 5)}
OPTIONS = [{}, {"smoothing": wt.Smoothing()}, {"weight": [1, 2, 3, 4, 5], "reduction": "none"}]
GRADES = torch.tensor([0, 1, 2, 3, 4, -100, 4, 0])


def targets():
    return GRADES, random_logits(8, 5, seed=1).detach().softmax(1)


@pytest.mark.parametrize("name", LOSSES | LEARNED)
@pytest.mark.parametrize("options", OPTIONS)
def test_a_loss_gives_what_it_gives_on_the_cpu(cuda, name, options):
    logits, make = random_logits(8, 5), partial((LOSSES | LEARNED)[name], **options)
    for target in targets():
        expected = value_and_gradient(make(), logits, target)
        for loss in make(), make().to(cuda):  # Users forget to move a loss.
            found = value_and_gradient(loss, logits.to(cuda), target.to(cuda))
            assert all(each.is_cuda for each in found)
            torch.testing.assert_close([x.cpu() for x in found], expected, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("name", CLOSED_FORMS | LEARNED)
@pytest.mark.parametrize("options", OPTIONS)
def test_a_closed_form_never_waits_for_the_host(cuda, never_waiting, name, options):
    loss, logits = (CLOSED_FORMS | LEARNED)[name](**options).to(cuda), random_logits(8, 5).to(cuda)
    for target in targets():
        target = target.to(cuda)
        with never_waiting():
            _, gradient = value_and_gradient(loss, logits, target)
        assert gradient.isfinite().all()


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast_does_not_round_a_loss(cuda, name, dtype):
    loss, logits = LOSSES[name](smoothing=wt.Smoothing()), random_logits(8, 5).detach().float()
    for target in targets():
        with torch.autocast("cuda", dtype):
            found = loss(logits.to(cuda), target.to(cuda))
        assert found.item() == pytest.approx(loss(logits, target).item(), rel=1e-5)


@pytest.mark.parametrize("cost", [wt.Linear(), wt.Power(1.5), wt.Power(3), wt.Huber(2), wt.Step()])
@pytest.mark.parametrize("n", [1, 2, 3, 5, 10, 11, 40])
def test_short_scales_and_long_match_the_linear_program(cuda, cost, n):
    s, t = awkward_pairs(n, np.random.default_rng(n))
    found = wt.WassersteinLoss(cost, reduction="none")(
        torch.tensor(s, device=cuda).log(), torch.tensor(t, device=cuda)
    )
    expected = wt.solve_lp(s, t, cost).value
    np.testing.assert_allclose(found.cpu(), expected, rtol=0, atol=1e-9 * cost(n - 1))


def test_the_manuals_sum_of_hinges_needs_a_convex_cost(cuda):
    def by_hinges(s, t, cost):
        bends, gaps = (
            np.diff(cost(range(3)), 2, prepend=0),
            np.subtract.outer(s.cumsum(), t.cumsum()),
        )
        ahead = [np.r_[gaps.diagonal(m), -gaps.diagonal(-m)].clip(0).sum() for m in range(2)]
        return bends @ ahead

    s, t = np.array([[0.5, 0.5, 0], [0, 0.5, 0.5]])
    logits, target = torch.tensor(s, device=cuda).log(), torch.tensor(t, device=cuda)
    for cost, exact in (wt.Power(3), 1), (wt.Power(0.5), 0.5**0.5):
        assert by_hinges(s, t, cost) == pytest.approx(1)
        assert wt.solve_lp(s, t, cost).value == pytest.approx(exact)
        assert wt.WassersteinLoss(cost)(logits, target).item() == pytest.approx(exact)


def test_a_soft_target_gets_its_gradient(cuda):
    both = [each.to(cuda) for each in (random_logits(2, 5), random_logits(2, 5, seed=1).softmax(1))]
    assert torch.autograd.gradcheck(wt.WassersteinLoss(wt.Huber()), both)


def test_the_smoothed_loss_takes_hardly_more_kernels_than_the_one_hot():
    """At 128 cases of five grades, a GPU's time goes on launching them."""

    class Counter(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            self.count += not operator.is_view
            return operator(*args, **kwargs or {})

    def kernels(loss):
        logits = torch.zeros(128, 5, device="meta", requires_grad=True)
        grades = torch.zeros(128, dtype=torch.long, device="meta")
        loss(logits, grades)  # It sends its tables.
        with Counter() as counter:
            counter.count = 0
            torch.autograd.grad(loss(logits, grades), logits)
        return counter.count

    assert kernels(wt.method("w2").loss) + 3 >= kernels(wt.method("w2-smooth").loss) <= 24
