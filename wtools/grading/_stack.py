"""Many small heads trained as one batch, with the results that `Trainer` gives one at a time.

On each lane lie all methods and all candidates. Adam treats each weight by itself, so the sum of
all the losses trains each head as its own loss would.
"""

import copy
import math
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.utils.rnn import pad_sequence

from wtools.grading._feed import Setup
from wtools.grading._loop import Advance, Lane, Learner, Place, draw
from wtools.grading._network import Network
from wtools.grading._recipe import candidates
from wtools.ordinal import HEADS, Loss, Method, by_row, head_class, kappa, nearest_grade

BYTES_AT_ONCE = 2**28
BETAS, EPSILON = (0.9, 0.999), 1e-8  # The defaults of torch.optim.Adam.


def family(setup: Setup, method: Method) -> Hashable | None:
    """A key: methods with equal keys can train in one stack. With None, a method trains alone."""
    if setup.inputs.are_features and head_class(method) in HEADS.values() and by_row(method.loss):
        return head_class(method).__name__, method.class_weights
    return None


def trained_stacks(
    setup: Setup, methods: Sequence[Method], lanes: Sequence[Lane], advance: Advance
) -> dict[Lane, "Stack"]:
    """Each lane's stack, of as many lanes as memory holds. None, if one alone is too large."""
    n_heads = len(methods) * len(candidates(setup.recipe))
    at_once = BYTES_AT_ONCE // max(_n_bytes(setup, lane, n_heads) for lane in lanes)
    if not at_once:
        return {}
    by_shape: dict[tuple[int, int], list[Lane]] = {}
    for lane in lanes:
        by_shape.setdefault((lane.feed.array.shape[1], lane.n_batches), []).append(lane)
    stacks: dict[Lane, Stack] = {}
    for alike in by_shape.values():
        for start in range(0, len(alike), at_once):
            stack = Stack(setup, methods, alike[start : start + at_once])
            stack.fit(advance)
            stacks |= dict.fromkeys(stack.lanes, stack)
    return stacks


def _n_bytes(setup: Setup, lane: Lane, n_heads: int) -> int:
    """About what it takes to hold the inputs, the weights and a batch's activations."""
    hidden, n_grades, array = setup.recipe.hidden, setup.data.n_grades, lane.feed.array
    rows = max(min(len(lane.training), lane.feed.batch_size), len(lane.validation))
    inputs = (len(lane.training) + len(lane.validation) + rows) * array.shape[1]
    weights = 6 * (hidden or n_grades) * array.shape[1]
    return array.itemsize * (inputs + n_heads * (4 * rows * (hidden + 4 * n_grades) + weights))


class _Rows(NamedTuple):
    """A batch for each lane, padded to one length. A loss is a weighted sum over its groups."""

    inputs: Tensor  # (lanes, rows, features)
    targets: Tensor
    groups: Tensor  # (lanes, rows, groups): each row's weight, and 0 in the padding.
    shares: Tensor  # (lanes, groups)


class Stack(Learner):
    """Heads of one `family`, for each of the recipe's candidates, on lanes of one shape."""

    def __init__(self, setup: Setup, methods: Sequence[Method], lanes: Sequence[Lane]) -> None:
        super().__init__(setup, methods, lanes)
        self.losses = [loss for method in methods if (loss := by_row(method.loss))]
        self.networks, self.generators = [], []
        for lane in lanes:
            self.networks.append(lane.new_network(methods[0], setup.data.n_grades))
            self.generators.append(torch.Generator().set_state(torch.get_rng_state()))
        self.link = copy.deepcopy(self.networks[0].head)  # What follows the head's linear layer.
        self.link.add_module("linear", nn.Identity())
        self.weights = {}
        for name, _ in self.networks[0].named_parameters():
            first = torch.stack([each.get_parameter(name).detach() for each in self.networks])
            spread = first[:, None, None].expand(*self.shape, *first.shape[1:])
            self.weights[name] = spread.clone(memory_format=torch.contiguous_format)
            self.weights[name].requires_grad_()
        self.like = self.weights["head.linear.weight"].detach()
        self.penalties = self.like.new_tensor(self.decays).view(-1, 1, 1)
        self.moments = {name: w.new_zeros(2, *w.shape) for name, w in self.weights.items()}
        self.kept = {name: w.detach() for name, w in self.weights.items()}
        if self.recipe.early_stopping:
            self.kept = copy.deepcopy(self.kept)
        self.steps = 0

        grades = setup.data.grades
        by_grade = np.array([setup.grade_weights(lane.training, methods[0]) for lane in lanes])
        self.chances = [by_grade[k, grades[lane.training]] for k, lane in enumerate(lanes)]
        self.training = self._rows([lane.training for lane in lanes])
        self.validation = self._rows([lane.validation for lane in lanes])
        truth = pad_sequence([torch.from_numpy(grades[lane.validation]) for lane in lanes], True)
        self.truth, self.counts = truth.numpy(), self.validation.groups[..., 0].cpu().numpy()
        if methods[0].class_weights:  # Each grade's validation rows are then a group.
            groups = nn.functional.one_hot(truth.to(self.device), setup.data.n_grades)
            groups = groups * self.validation.groups
            shares = groups.sum(dim=1) * self.like.new_tensor(by_grade)
            shares = shares / shares.sum(dim=1, keepdim=True)
            self.validation = self.validation._replace(groups=groups, shares=shares)

    def batches(self) -> Iterator[_Rows]:
        training, n_batches = self.training, self.lanes[0].n_batches
        is_weighted = bool(self.methods[0].class_weights)
        if n_batches == 1 and not is_weighted:  # The order within a batch changes nothing.
            yield training
            return
        longest = math.ceil(training.inputs.shape[1] / n_batches)
        places = np.zeros((n_batches, len(self.lanes), longest), np.int64)
        real = np.zeros(places.shape)
        for lane, generator in enumerate(self.generators):
            size, extra = divmod(len(self.chances[lane]), n_batches)
            is_row = np.arange(longest) < size + (np.arange(n_batches) < extra)[:, None]
            places[:, lane][is_row] = draw(self.chances[lane], is_weighted, generator)
            real[:, lane] = is_row
        places += np.arange(len(self.lanes))[:, None] * training.inputs.shape[1]
        for index, is_real in zip(torch.from_numpy(places).to(self.device), real, strict=True):
            inputs, targets, groups = (
                each.flatten(0, 1).index_select(0, index.flatten()).unflatten(0, index.shape)
                for each in (training.inputs, training.targets, training.groups)
            )
            groups *= self.like.new_tensor(is_real[..., None])
            yield _Rows(inputs, targets, groups, training.shares)

    def step(self, batch: _Rows, rates: np.ndarray, warm: np.ndarray) -> Tensor:
        losses = self._losses(self._outputs(batch.inputs), batch, warm)
        self._adam(torch.autograd.grad(losses.sum(), list(self.weights.values())), rates)
        return losses.detach()

    def mean(self, losses: Tensor) -> np.ndarray:
        return sum(losses.cpu().numpy()) / len(losses)

    @torch.no_grad()
    def validate(self) -> tuple[np.ndarray, np.ndarray]:
        outputs = self._outputs(self.validation.inputs)
        loss = self._losses(outputs, self.validation, np.full(len(self.methods), False))
        predictions = self.link.predict(outputs.flatten(0, 3)).nan_to_num().cpu().numpy()
        predicted = nearest_grade(predictions, self.setup.data.n_grades)
        predicted = predicted.reshape(len(self.lanes), -1, self.counts.shape[1])
        by_lane = zip(self.truth[..., None], predicted.mT, self.counts[:, None], strict=True)
        return loss.cpu().numpy(), np.reshape([kappa(*lane) for lane in by_lane], self.shape)

    def keep(self, is_best: np.ndarray) -> None:
        for name, weight in self.weights.items():
            self.kept[name][is_best] = weight.detach()[is_best]

    def trained(self, place: Place) -> tuple[Network, Loss]:
        lane, method, _ = place
        network = copy.deepcopy(self.networks[lane])
        for name, weight in network.named_parameters():
            weight.detach().copy_(self.kept[name][place])
        return network, copy.deepcopy(self.methods[method].loss)

    @torch.no_grad()
    def _rows(self, rows: list[np.ndarray]) -> _Rows:
        """These rows of each lane, as one batch."""
        width = self.lanes[0].feed.array.shape[1]
        inputs = self.like.new_zeros(len(rows), max(map(len, rows)), width)
        for place, (lane, network) in enumerate(zip(self.lanes, self.networks, strict=True)):
            inputs[place, : len(rows[place])] = network.features(lane.feed.read(rows[place]))
        # The padding repeats a real target, since a loss may refuse a histogram of zeros.
        padded = np.array([np.resize(each, inputs.shape[1]) for each in rows])
        real = np.arange(inputs.shape[1]) < np.array(list(map(len, rows)))[:, None]
        groups = self.like.new_tensor(np.where(real, self.setup.row_weights[padded], 0)[..., None])
        shares = self.like.new_ones(len(rows), 1)
        return _Rows(inputs, self.targets[padded].to(self.device), groups, shares)

    @torch.no_grad()
    def _adam(self, gradients: Sequence[Tensor], rates: np.ndarray) -> None:
        """Written out, since torch's Adam takes one rate and one decay for a whole tensor."""
        self.steps += 1
        first, second = (1 - beta**self.steps for beta in BETAS)
        sizes = self.like.new_tensor(rates / first)
        for (name, weight), gradient in zip(self.weights.items(), gradients, strict=True):
            if name.endswith("weight"):
                gradient = gradient.addcmul(weight, self.penalties)
            mean, square = self.moments[name]
            mean.lerp_(gradient, 1 - BETAS[0])
            square.mul_(BETAS[1]).addcmul_(gradient, gradient, value=1 - BETAS[1])
            spread = square.div(second).sqrt_().add_(EPSILON)
            size = sizes.view(*self.shape, *[1] * (weight.ndim - 3))
            weight.addcmul_(torch.div(mean, spread, out=spread), size, value=-1)

    def _outputs(self, inputs: Tensor) -> Tensor:
        """Every head's outputs: (lanes, methods, candidates, rows, ...)."""
        layer = "hidden" if self.recipe.hidden else "head.linear"
        weight, bias = self.weights[f"{layer}.weight"], self.weights[f"{layer}.bias"]
        units = torch.baddbmm(bias.flatten(1)[..., None], weight.flatten(1, 3), inputs.mT)
        units = units.view(*bias.shape, -1)
        if self.recipe.hidden:
            weight, bias = self.weights["head.linear.weight"], self.weights["head.linear.bias"]
            units = weight @ units.tanh() + bias[..., None]
        own = {
            name: self.weights[f"head.{name}"].view(*self.shape, 1, first.numel())
            for name, first in self.link.named_parameters()
        }
        return functional_call(self.link, own, units.mT) if own else self.link(units.mT)

    def _losses(self, outputs: Tensor, rows: _Rows, warm: np.ndarray) -> Tensor:
        n_lanes, _, n_candidates = self.shape
        targets = rows.targets[:, None].expand(-1, n_candidates, *rows.targets.shape[1:])
        targets = targets.flatten(0, 2)

        def mean(values: Tensor, counts: Tensor) -> Tensor:
            top, bottom = (
                v.view(n_lanes, n_candidates, -1) @ rows.groups for v in (values, counts)
            )
            return (top / bottom.clamp(min=1e-30) * rows.shares[:, None]).sum(dim=-1)

        losses = []
        for place, each in enumerate(outputs.unbind(1)):
            flat, share = each.flatten(0, 2), 1 if warm[place] else self.methods[place].mixture
            loss: Any = 0
            if share < 1:
                loss = (1 - share) * mean(*self.losses[place](flat, targets))
            if share > 0:
                entropies = nn.functional.cross_entropy(flat, targets, reduction="none")
                loss = loss + share * mean(entropies, torch.ones_like(entropies))
            losses.append(loss)
        return torch.stack(losses, dim=1)
