"""The double refuses what CUDA refuses. Given a GPU, most of these tests run on that."""

import copy

import numpy as np
import pytest
import torch
from torch import nn

from tests.cuda_double import NAME

MIXED, NO_NUMPY = "same device|indices should be", "to numpy"


def on(device, *shape):
    return torch.ones(shape or 3, device=device)


def test_on_cuda_a_tensor_keeps_its_device(cuda):
    x = torch.ones(3).to(cuda)
    layer = nn.Linear(3, 2).to(cuda)
    layer(x).sum().backward()
    there = [x, x[1:], x.detach(), 2 * x, x.new_zeros(2), torch.ones(3).to(x), x.double()]
    there += [torch.zeros_like(x), layer.weight, layer.weight.grad, copy.deepcopy(layer).bias]
    there += [x * torch.tensor(2.0), x[torch.tensor([0])], x[np.array([True, False, True])]]
    assert [(each.device, each.is_cuda, each.is_cpu) for each in there] == [
        (torch.device("cuda", 0), True, False)
    ] * len(there)
    back = x.cpu(), x.to("cpu"), torch.ones(3).copy_(x), layer.cpu().weight
    assert all(each.is_cpu for each in back) and x.is_cuda
    assert x.numpy(force=True).tolist() == x.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: on("cuda") + on("cpu"), MIXED),
        (lambda: torch.cat([on("cpu"), on("cuda")]), MIXED),
        (lambda: nn.Linear(3, 1)(on("cuda", 2, 3)), MIXED),
        (lambda: on("cpu")[on("cuda").long()], MIXED),
        (lambda: on("cuda").index_select(0, on("cpu").long()), MIXED),
        (lambda: on("cuda").__setitem__(on("cuda").long(), on("cpu")), MIXED),
        (lambda: on("cuda").numpy(), NO_NUMPY),
        (lambda: np.asarray(on("cuda")), NO_NUMPY),
        (lambda: on("cuda") * np.ones(3), NO_NUMPY),
        (lambda: torch.rand(3, device="cuda", generator=torch.Generator()), "for generator"),
        (lambda: torch.rand(3, generator=torch.Generator("cuda")), "for generator"),
        (lambda: on("cuda", 3, 3).long() @ on("cuda", 3, 3).long(), "not implemented for"),
    ],
)
def test_cuda_refuses(cuda, attempt, message):
    with pytest.raises((RuntimeError, TypeError), match=message):
        attempt()


@pytest.mark.parametrize(
    "wait",
    [
        lambda x: x.sum().item(),
        lambda x: bool(x.any()),
        lambda x: x.cpu(),
        lambda x: x.numpy(force=True),
        lambda x: x[x > 0],
        lambda x: x[np.array([0, 1])],
        lambda x: x.new_tensor([1.0, 2.0]),
        lambda x: torch.ones(3).to(x),
    ],
)
def test_the_double_can_refuse_to_wait_for_the_host(double, never_waiting, wait):
    x = on("cuda")
    wait(x)
    with never_waiting(), pytest.raises(RuntimeError, match="synchronizing"):
        wait(x)


def test_cuda_has_its_own_autocast(cuda):
    for cast, other in ("cuda", "cpu"), ("cpu", "cuda"):
        with torch.autocast(cast, torch.float16):
            products = [on(each, 2, 2) @ (7e4 * on(each, 2, 2)) for each in (cast, other)]
        assert [each.isfinite().all().item() for each in products] == [False, True]


def test_cuda_has_its_own_generator_which_manual_seed_also_sets(cuda):
    torch.manual_seed(5)
    of_cpu, of_gpu = torch.get_rng_state(), torch.cuda.get_rng_state()
    drawn = nn.functional.dropout(on(cuda, 99))
    assert torch.equal(torch.get_rng_state(), of_cpu)
    assert not torch.equal(torch.cuda.get_rng_state(), of_gpu)
    torch.cuda.manual_seed(5)
    torch.rand(3)
    assert torch.equal(nn.functional.dropout(on(cuda, 99)), drawn)


def test_the_double_has_two_gpus_and_says_what_it_is(double):
    with pytest.raises(RuntimeError, match=MIXED):
        on("cuda") + on("cuda:1")
    with pytest.raises(RuntimeError, match="invalid device"):
        on("cpu").to("cuda:2")
    assert torch.cuda.get_device_name() == NAME
