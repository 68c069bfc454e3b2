"""Many small heads trained as one batch, with the results that `Trainer` gives one at a time.

A lane is one member's rows and random draws. On each lane lie all methods and all candidates, so
arrays have the leading axes (lanes, methods, candidates). Adam treats each weight by itself, so
the sum of all the losses trains each head as its own loss would.
"""

import copy
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.utils.rnn import pad_sequence

from wtools.grading._loop import Feed, targets_of
from wtools.grading._networks import Network, Standardise
from wtools.grading._recipe import Recipe, candidates, on_features
from wtools.grading._schedule import Stopping, cosine, draw, grade_weights, seed_member
from wtools.grading._splits import Split
from wtools.ordinal import HEADS, Method, RowLoss, by_row, head_class, kappa, nearest_grade
from wtools.readers import Labels

BYTES_AT_ONCE = 2**28
BETAS, EPSILON = (0.9, 0.999), 1e-8  # The defaults of torch.optim.Adam.
CROSS_ENTROPY = cast(RowLoss, by_row(nn.CrossEntropyLoss()))


@dataclass(frozen=True, eq=False)
class Lane:
    feed: Feed
    split: Split
    seed: int
    member: int

    def shape(self) -> tuple[int, int]:
        """Lanes of equal shape can be trained in one stack."""
        return self.feed.array.shape[1], len(self.feed.divide(self.split[0]))

    def n_bytes(self, n_heads: int, n_grades: int) -> int:
        """About what it takes to hold the inputs, the weights and a batch's activations."""
        recipe, (n_training, n_validation) = self.feed.recipe, map(len, self.split)
        width, units = self.feed.array.shape[1], recipe.hidden + 4 * n_grades
        rows = max(min(n_training, recipe.batch_size), n_validation)
        inputs = (n_training + n_validation + rows) * width
        weights = 6 * (recipe.hidden or n_grades) * width
        return self.feed.array.itemsize * (inputs + n_heads * (4 * rows * units + weights))


def family(method: Method, recipe: Recipe) -> Hashable | None:
    """A key: methods with equal keys can train in one stack. With None, a method trains alone."""
    if on_features(recipe) and head_class(method) in HEADS.values() and by_row(method.loss):
        return head_class(method).__name__, method.class_weights
    return None


class _Rows(NamedTuple):
    """A batch for each lane, padded to one length. A loss is a weighted sum over its groups."""

    inputs: Tensor  # (lanes, rows, features)
    targets: Tensor
    groups: Tensor  # (lanes, rows, groups): each row's weight, and 0 in the padding.
    shares: Tensor  # (lanes, groups)


class Stack:
    """Heads of one `family`, for each of the recipe's candidates, on lanes of one shape."""

    def __init__(
        self, methods: Sequence[Method], lanes: Sequence[Lane], data: Labels, weights: np.ndarray
    ) -> None:
        self.methods, self.lanes, self.data, self.row_weights = methods, lanes, data, weights
        self.recipe, self.device = lanes[0].feed.recipe, lanes[0].feed.device
        self.losses = [loss for method in methods if (loss := by_row(method.loss))]
        self.rates, decays = np.transpose(candidates(self.recipe))
        self.shape = len(lanes), len(methods), len(decays)
        self.networks, self.generators = zip(*map(self._start, lanes), strict=True)
        self.link = copy.deepcopy(self.networks[0].head)  # What follows the head's linear layer.
        self.link.linear = nn.Identity()
        self.weights = {}
        for name, _ in self.networks[0].named_parameters():
            first = torch.stack([each.get_parameter(name).detach() for each in self.networks])
            spread = first[:, None, None].expand(*self.shape, *first.shape[1:])
            self.weights[name] = spread.clone(memory_format=torch.contiguous_format)
            self.weights[name].requires_grad_()
        self.like = self.weights["head.linear.weight"].detach()
        self.decays = self.like.new_tensor(decays).view(-1, 1, 1)
        self.moments = {name: w.new_zeros(2, *w.shape) for name, w in self.weights.items()}
        self.kept = {name: w.detach() for name, w in self.weights.items()}
        if self.recipe.early_stopping:
            self.kept = copy.deepcopy(self.kept)
        self.stopping, self.steps = Stopping(self.recipe, self.shape), 0
        self.records: list[np.ndarray] = []

    def _start(self, lane: Lane) -> tuple[Network, torch.Generator]:
        seed_member(lane.seed, lane.member)
        head, width = head_class(self.methods[0]), lane.feed.array.shape[1]
        network = Network(self.recipe, head, self.data.n_grades, width).to(self.device)
        if isinstance(network.backbone, Standardise):
            network.backbone.fit(lane.feed.sample(lane.split[0]))
        return network, torch.Generator().set_state(torch.get_rng_state())

    def fit(self, advance: Callable[[int], object]) -> None:
        """Train every head. Raises FloatingPointError if any loss is not finite."""
        recipe, grades, power = self.recipe, self.data.grades, self.methods[0].class_weights
        weights = [
            grade_weights(grades[rows], self.row_weights[rows], self.data.n_grades, power)
            for rows in (lane.split[0] for lane in self.lanes)
        ]
        by_row = [w[grades[lane.split[0]]] for w, lane in zip(weights, self.lanes, strict=True)]
        training, validation = self._rows(0), self._rows(1)
        truth = self._padded([torch.from_numpy(grades[lane.split[1]]) for lane in self.lanes])
        real = validation.groups[..., 0].cpu().numpy()
        if power:
            groups = nn.functional.one_hot(truth, self.data.n_grades) * validation.groups
            shares = groups.sum(dim=1) * self.like.new_tensor(np.array(weights))
            validation = validation._replace(groups=groups, shares=shares / shares.sum(1, True))
        warm_epochs = np.array([int(each.warm_start * recipe.epochs) for each in self.methods])
        for epoch in range(recipe.epochs):
            warm, running = epoch < warm_epochs, self.stopping.running
            rates, loss = self._epoch(self._batches(training, by_row), epoch, warm)
            scores = self._validate(validation, truth.cpu().numpy(), real)
            if not np.isfinite(loss + scores[0])[running].all():
                raise FloatingPointError
            record = np.stack([np.full(self.shape, epoch + 1), rates, loss, *scores], axis=-1)
            self.records.append(np.where(running[..., None], record, np.nan))
            keep = self.stopping.keeps(*scores, warm[:, None])
            if recipe.early_stopping and keep.any():
                for name, weight in self.weights.items():
                    self.kept[name][keep] = weight.detach()[keep]
            advance(math.prod(self.shape))
            if not self.stopping.running.any():
                break
        advance(math.prod(self.shape) * (recipe.epochs - len(self.records)))

    def network(self, lane: int, method: int, candidate: int) -> Network:
        network = copy.deepcopy(self.networks[lane])
        for name, weight in network.named_parameters():
            weight.detach().copy_(self.kept[name][lane, method, candidate])
        return network

    def history(self, lane: int, method: int, candidate: int) -> np.ndarray:
        records = np.array([record[lane, method, candidate] for record in self.records])
        return records[~np.isnan(records[:, 0])]

    def _padded(self, by_lane: list[Tensor]) -> Tensor:
        return pad_sequence(by_lane, batch_first=True).to(self.device)

    @torch.no_grad()
    def _rows(self, part: int) -> _Rows:
        """All the training rows (0) or validation rows (1) of each lane."""
        all_targets = targets_of(self.data.grades, self.data.votes, self.lanes[0].feed)
        rows = [lane.split[part] for lane in self.lanes]
        inputs = self.like.new_zeros(len(rows), max(map(len, rows)), self.lanes[0].shape()[0])
        for place, (lane, network) in enumerate(zip(self.lanes, self.networks, strict=True)):
            read = lane.feed.read(rows[place]).to(self.device)
            inputs[place, : len(read)] = network.backbone(read)
        # The padding repeats a real target, since a loss may refuse a histogram of zeros.
        padded = np.array([np.resize(each, inputs.shape[1]) for each in rows])
        real = np.arange(inputs.shape[1]) < np.array(list(map(len, rows)))[:, None]
        groups = self.like.new_tensor(np.where(real, self.row_weights[padded], 0)[..., None])
        shares = self.like.new_ones(len(rows), 1)
        return _Rows(inputs, all_targets[padded].to(self.device), groups, shares)

    def _batches(self, training: _Rows, weights: list[np.ndarray]) -> list[Callable[[], _Rows]]:
        """An epoch's batches, each gathered when it is called."""
        weighted, n_batches = bool(self.methods[0].class_weights), self.lanes[0].shape()[1]
        if n_batches == 1 and not weighted:  # The order within a batch changes nothing.
            return [lambda: training]
        longest = math.ceil(training.inputs.shape[1] / n_batches)
        places = np.zeros((n_batches, len(self.lanes), longest), np.int64)
        real = np.zeros(places.shape)
        for lane, generator in enumerate(self.generators):
            size, extra = divmod(len(weights[lane]), n_batches)
            is_row = np.arange(longest) < size + (np.arange(n_batches) < extra)[:, None]
            places[:, lane][is_row] = draw(weights[lane], weighted, generator)
            real[:, lane] = is_row
        places += np.arange(len(self.lanes))[:, None] * training.inputs.shape[1]

        def gathered(batch: int) -> _Rows:
            index = torch.from_numpy(places[batch]).to(self.device)
            inputs, targets, groups = (
                each.flatten(0, 1).index_select(0, index.flatten()).unflatten(0, index.shape)
                for each in training[:3]
            )
            groups *= self.like.new_tensor(real[batch, ..., None])
            return _Rows(inputs, targets, groups, training.shares)

        return [partial(gathered, batch) for batch in range(n_batches)]

    def _epoch(
        self, batches: list[Callable[[], _Rows]], epoch: int, warm: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each head's last learning rate, and its mean loss."""
        total = self.like.new_zeros(self.shape)
        for number, batch in enumerate(batches):
            rates = self.rates * self.stopping.factor
            if self.recipe.schedule == "cosine":
                rates = rates * cosine((epoch + (number + 0.5) / len(batches)) / self.recipe.epochs)
            rows = batch()
            losses = self._losses(self._outputs(rows.inputs), rows, warm)
            weights = list(self.weights.values())
            self._adam(torch.autograd.grad(losses.sum(), weights), rates)
            total += losses.detach()
        return rates, total.cpu().numpy() / len(batches)

    @torch.no_grad()
    def _adam(self, gradients: Sequence[Tensor], rates: np.ndarray) -> None:
        """Written out, since torch's Adam takes one rate and one decay for a whole tensor."""
        self.steps += 1
        first, second = (1 - beta**self.steps for beta in BETAS)
        sizes = self.like.new_tensor(rates / first)
        for (name, weight), gradient in zip(self.weights.items(), gradients, strict=True):
            if name.endswith("weight"):
                gradient = gradient.addcmul(weight, self.decays)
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
            parts = [(1 - share, self.losses[place]), (share, CROSS_ENTROPY)]
            terms = [w * mean(*loss(flat, targets)) for w, loss in parts if w]
            losses.append(sum(terms[1:], terms[0]))
        return torch.stack(losses, dim=1)

    @torch.no_grad()
    def _validate(
        self, rows: _Rows, truth: np.ndarray, real: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        outputs = self._outputs(rows.inputs)
        loss = self._losses(outputs, rows, np.full(len(self.methods), False))
        predictions = self.link.predict(outputs.flatten(0, 3)).nan_to_num().cpu().numpy()
        read = nearest_grade(predictions, self.data.n_grades).reshape(len(truth), -1, real.shape[1])
        agreement = [
            kappa(*lane) for lane in zip(truth[..., None], read.mT, real[:, None], strict=True)
        ]
        return loss.cpu().numpy(), np.reshape(agreement, self.shape)
