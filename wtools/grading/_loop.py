"""The epoch loop, and the single network that it trains. `_stack` has many heads for it."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from wtools.grading._feed import Feed, Setup
from wtools.grading._network import Network
from wtools.grading._recipe import Recipe, candidates
from wtools.ordinal import Loss, Method, head_class, kappa, nearest_grade

HISTORY = ["member", "epoch", "learning_rate", "loss", "val_loss", "val_qwk"]
PLATEAU_EPOCHS = 5  # Without a better loss, or without a better QWK, before the rate is divided.
PATIENCE = 15  # Epochs without a better loss before early stopping gives up.
REPEATS = 10  # Of a row of the mean weight.

Advance = Callable[[int], object]  # Of a progress bar, by so many networks' epochs.
Place = tuple[int, int, int]  # A lane, a method and a candidate.


@dataclass(frozen=True, eq=False)
class Lane:
    """One member's rows and random draws."""

    feed: Feed
    training: np.ndarray
    validation: np.ndarray
    seed: int
    member: int

    @property
    def n_batches(self) -> int:
        return math.ceil(len(self.training) / self.feed.batch_size)

    def new_network(self, method: Method, n_grades: int) -> Network:
        """Every method starts from the same weights, which sharpens paired differences."""
        device, seeds = self.feed.device, np.random.SeedSequence([self.seed, self.member])
        seed = int(seeds.generate_state(1)[0])
        torch.default_generator.manual_seed(seed)  # torch.manual_seed would seed every GPU.
        if device.type != "cpu":
            state = torch.Generator(device).manual_seed(seed).get_state()
            torch.get_device_module(device).set_rng_state(state, device)
        network = self.feed.inputs.network(head_class(method), n_grades).to(device)
        self.feed.inputs.start(network, self.feed.array, self.training)
        return network


class Member(NamedTuple):
    network: Network
    loss: Loss
    history: np.ndarray  # The columns of HISTORY, without the member.
    rate: float
    decay: float


class Learner(ABC):
    """Networks that train in step. Its arrays have the axes (lanes, methods, candidates).

    A candidate is one of the recipe's pairs of a learning rate and a weight decay.
    """

    def __init__(self, setup: Setup, methods: Sequence[Method], lanes: Sequence[Lane]) -> None:
        self.setup, self.recipe, self.methods, self.lanes = setup, setup.recipe, methods, lanes
        self.device, self.dtype = lanes[0].feed.device, lanes[0].feed.dtype
        self.rates, self.decays = np.transpose(candidates(self.recipe))
        self.shape = len(lanes), len(methods), len(self.rates)
        self.targets = setup.targets(self.dtype)
        self.stopping = Stopping(self.recipe, self.shape)
        self.records: list[np.ndarray] = []

    def fit(self, advance: Advance) -> None:
        """Train, and validate after each epoch. Raises FloatingPointError if a loss diverges."""
        recipe, stopping, n_batches = self.recipe, self.stopping, self.lanes[0].n_batches
        warm_epochs = np.array([int(each.warm_start * recipe.epochs) for each in self.methods])
        # The losses stay on the device, so that a GPU is never waited for.
        losses = torch.empty(n_batches, *self.shape, dtype=self.dtype, device=self.device)
        for epoch in range(recipe.epochs):
            warm = epoch < warm_epochs
            for number, batch in enumerate(self.batches()):
                rates = self.rates * stopping.factor
                if recipe.schedule == "cosine":
                    rates = rates * cosine((epoch + (number + 0.5) / n_batches) / recipe.epochs)
                losses[number] = self.step(batch, rates, warm)
            loss, (val_loss, val_qwk) = self.mean(losses), self.validate()
            if (diverged := stopping.running & ~np.isfinite(loss + val_loss)).any():
                name = self.methods[np.argwhere(diverged)[0, 1]].name
                raise FloatingPointError(
                    f"The loss of {name!r} turned NaN or infinite in epoch {epoch + 1}. "
                    "Lower learning_rate, or check the loss."
                )
            record = np.stack([np.full(self.shape, epoch + 1), rates, loss, val_loss, val_qwk], -1)
            self.records.append(np.where(stopping.running[..., None], record, np.nan))
            is_best = stopping.keeps(val_loss, val_qwk, warm[:, None])
            if recipe.early_stopping and is_best.any():
                self.keep(is_best)
            advance(math.prod(self.shape))
            if not stopping.running.any():
                break
        advance(math.prod(self.shape) * (recipe.epochs - len(self.records)))

    def member(self, place: Place) -> Member:
        records = np.array([record[place] for record in self.records])
        history = records[~np.isnan(records[:, 0])]
        return Member(*self.trained(place), history, *candidates(self.recipe)[place[2]])

    @abstractmethod
    def batches(self) -> Iterator[Any]:
        """An epoch's batches, newly drawn."""

    @abstractmethod
    def step(self, batch: Any, rates: np.ndarray, warm: np.ndarray) -> Tensor:
        """One update, and its losses. The methods that are `warm` train by cross-entropy."""

    @abstractmethod
    def mean(self, losses: Tensor) -> np.ndarray:
        """The mean of an epoch's losses over its batches."""

    @abstractmethod
    def validate(self) -> tuple[np.ndarray, np.ndarray]:
        """The validation loss, and the QWK of the rounded mean."""

    @abstractmethod
    def keep(self, is_best: np.ndarray) -> None:
        """Remember these networks' weights, for early stopping."""

    @abstractmethod
    def trained(self, place: Place) -> tuple[Network, Loss]:
        """One network and its loss, with the weights that were kept."""


class Trainer(Learner):
    """One network with any backbone, head and loss. The recipe has one candidate.

    A loss gives only a batch's mean, so rows are weighted by how often they come.
    """

    def __init__(self, setup: Setup, method: Method, lane: Lane) -> None:
        super().__init__(setup, [method], [lane])
        self.method, self.lane, self.feed = method, lane, lane.feed
        self.network = lane.new_network(method, setup.data.n_grades)
        self.loss = copy.deepcopy(method.loss)
        own = self.loss if isinstance(self.loss, nn.Module) else nn.Identity()
        self.modules = nn.ModuleDict({"network": self.network, "loss": own}).to(self.device)
        if self.dtype == torch.float64:
            own.double()
        weights, decay = list(self.network.parameters()), self.decays.item()
        groups: list[dict[str, Any]] = [
            {"params": [each for each in weights if each.ndim > 1], "weight_decay": decay},
            {"params": [*(each for each in weights if each.ndim <= 1), *own.parameters()]},
        ]
        fused = True if self.device.type in ("cpu", "cuda") else None
        self.optimiser = torch.optim.Adam(groups, self.rates.item(), fused=fused)
        self.best: dict[str, Any] | None = None
        row_weights = setup.row_weights
        self.by_grade = setup.grade_weights(lane.training, method)
        self.chances = self.by_grade[setup.data.grades[lane.training]] * row_weights[lane.training]
        self.validation = lane.validation[in_proportion(row_weights[lane.validation])]

    def batches(self) -> Iterator[tuple[Tensor, Tensor]]:
        is_weighted = bool(self.method.class_weights or np.ptp(self.chances))
        rows = self.lane.training[draw(self.chances, is_weighted)]
        parts = self.feed.divide(rows)
        targets = self.targets[rows].to(self.device).split(list(map(len, parts)))
        self.modules.train()
        return zip(self.feed.batches(parts), targets, strict=True)

    def step(self, batch: tuple[Tensor, Tensor], rates: np.ndarray, warm: np.ndarray) -> Tensor:
        for group in self.optimiser.param_groups:
            group["lr"] = rates.item()
        inputs, targets = batch
        self.optimiser.zero_grad()
        outputs = self.network(self.feed.inputs.augmented(inputs))
        if warm.item():
            loss = nn.functional.cross_entropy(outputs, targets)
        else:
            loss = self._objective(outputs, targets)
        loss.backward()
        self.optimiser.step()
        return loss.detach()

    def mean(self, losses: Tensor) -> np.ndarray:
        return np.full(self.shape, losses.mean().item())

    @torch.no_grad()
    def validate(self) -> tuple[np.ndarray, np.ndarray]:
        self.modules.eval()
        data, rows = self.setup.data, self.validation
        outputs = self.feed.outputs(self.network, rows, most_views=1)[0]
        if not outputs.sum().isfinite():  # A loss may refuse them.
            return np.full(self.shape, np.nan), np.full(self.shape, np.nan)
        grades, targets = data.grades[rows], self.targets[rows].to(self.device)
        if self.method.class_weights:
            shares = np.bincount(grades, self.by_grade[grades]) / self.by_grade[grades].sum()
            terms = [
                shares[grade] * self._objective(outputs[grades == grade], targets[grades == grade])
                for grade in np.unique(grades).tolist()
            ]
            loss = torch.stack(terms).sum()
        else:
            loss = self._objective(outputs, targets)
        predicted = nearest_grade(self.network.head.predict(outputs).cpu().numpy(), data.n_grades)
        agreement = kappa(grades, predicted, np.ones((1, len(rows))))[0]
        return np.full(self.shape, loss.item()), np.full(self.shape, agreement)

    def keep(self, is_best: np.ndarray) -> None:
        self.best = copy.deepcopy(self.modules.state_dict())

    def trained(self, place: Place) -> tuple[Network, Loss]:
        if self.best is not None:
            self.modules.load_state_dict(self.best)
        return self.network, self.loss

    def _objective(self, outputs: Tensor, targets: Tensor) -> Tensor:
        if not self.method.mixture:
            return self.loss(outputs, targets)
        cross_entropy = nn.functional.cross_entropy(outputs, targets)
        return torch.lerp(self.loss(outputs, targets), cross_entropy, self.method.mixture)


class Stopping:
    """Early stopping and the plateau schedule, for an array of networks of this `shape`."""

    def __init__(self, recipe: Recipe, shape: tuple[int, ...]) -> None:
        self.recipe, self.running = recipe, np.full(shape, True)
        self.kept_loss, self.since_kept = np.full(shape, np.inf), np.zeros(shape)
        self.kept_agreement = np.zeros(shape)
        self.factor = np.ones(shape)  # Of the learning rate.
        self.best, self.waited = np.full((2, *shape), np.inf), np.zeros((2, *shape))

    def keeps(self, loss: np.ndarray, agreement: np.ndarray, warm: np.ndarray) -> np.ndarray:
        """Take an epoch's validation scores, and say whose weights to keep."""
        counted = self.running & ~warm
        if self.recipe.schedule == "plateau":
            self._watch(np.where(counted, np.stack([loss, -agreement]), np.nan))
        kept = counted & ((loss < self.kept_loss) | (not self.recipe.early_stopping))
        self.kept_loss = np.where(kept, loss, self.kept_loss)
        self.kept_agreement = np.where(kept, np.nan_to_num(agreement), self.kept_agreement)
        self.since_kept = np.where(kept, 0, self.since_kept + counted)
        self.running = self.since_kept < PATIENCE
        return kept

    def demerit(self) -> np.ndarray:
        """What tuning minimises, for the weights that are kept."""
        return self.kept_loss if self.recipe.tune_by == "loss" else -self.kept_agreement

    def _watch(self, scores: np.ndarray) -> None:
        """Divide the rate by ten when either score stalls. An undefined score is ignored."""
        self.waited = np.where(scores >= self.best, self.waited + 1, 0)
        self.best = np.fmin(self.best, scores)
        stalled = self.waited.max(axis=0) >= PLATEAU_EPOCHS
        self.factor = np.where(stalled, self.factor / 10, self.factor)
        self.waited = np.where(stalled, 0, self.waited)


def in_proportion(weights: np.ndarray) -> np.ndarray:
    """Places, each repeated as its weight asks, for code that takes no weights."""
    places = np.arange(len(weights))
    if np.ptp(weights) == 0:
        return places
    reached = np.cumsum(REPEATS * weights / weights.mean()).round().astype(int)
    return places.repeat(np.diff(reached, prepend=0))


def draw(
    weights: np.ndarray, weighted: bool, generator: torch.Generator | None = None
) -> np.ndarray:
    """An epoch's order. Each row comes its weighted number of times, rounded up or down."""
    order = torch.randperm(len(weights), generator=generator).numpy()
    if not weighted:
        return order
    edges = np.cumsum(weights[order] / weights.mean())[:-1]
    offset = torch.rand((), generator=generator).item()
    drawn = order[np.searchsorted(edges, np.arange(len(order)) + offset)]
    return drawn[torch.randperm(len(drawn), generator=generator).numpy()]


def cosine(done: float) -> float:
    """The share of the highest rate, after a linear warm-up over the first tenth."""
    return min(1, 10 * done) * (1 + math.cos(math.pi * done)) / 2
