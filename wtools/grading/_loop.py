"""Training one network, and running it over many images in bounded memory.

Results go into tensors that are made once. Keeping a small tensor from each batch would fragment
the heap, and memory would then grow with every batch.
"""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wtools.grading._module import UserBackbone
from wtools.grading._networks import Network, Standardise, layout
from wtools.grading._recipe import Recipe, on_features
from wtools.grading._schedule import Stopping, cosine, draw, grade_weights, in_proportion
from wtools.grading._splits import Split
from wtools.grading._views import N_VIEWS, augment, prepare, view
from wtools.ordinal import Loss, Method, fresh_loss, head_class, kappa, nearest_grade

HISTORY = ["member", "epoch", "learning_rate", "loss", "val_loss", "val_qwk"]


def choose_device(device: str | torch.device | None, *, here: bool = True) -> torch.device:
    """The device asked for, which must be `here` if that is true, or else the best present."""
    counts = {"cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0}
    counts |= {"mps": int(torch.backends.mps.is_available()), "cpu": 1}
    if device is None:
        return torch.device(next(filter(counts.get, counts)))
    way_out = f"Set device= (--device) to {' or '.join(filter(counts.get, counts))}, or omit it."
    try:
        chosen = torch.device(device)
    except RuntimeError:
        raise ValueError(f"There is no device called {device!r}. {way_out}") from None
    if here and chosen.type != "cpu":
        backend = getattr(torch, chosen.type, None)
        found = counts.get(chosen.type, getattr(backend, "device_count", int)())
        if (chosen.index or 0) >= found:
            cause = f"only {found}, numbered from 0" if found else "none: this machine has no such"
            cause += "" if found else " GPU, or this build of torch cannot use it"
            raise ValueError(
                f"The device {str(chosen)!r} is a GPU, and torch finds {cause}. {way_out}"
            )
    return chosen


@dataclass(frozen=True)
class Feed:
    """Reads batches of pixels, or of features, from an array that may be on disk."""

    array: np.ndarray
    recipe: Recipe
    device: torch.device

    @property
    def dtype(self) -> torch.dtype:
        """What the network computes in."""
        return torch.float64 if self.array.dtype == np.float64 else torch.float32

    def batches(self, rows: Sequence[np.ndarray]) -> Iterator[Tensor]:
        for batch in self._read_ahead(rows) if self.device.type == "cuda" else map(self.read, rows):
            batch = batch.to(self.device, non_blocking=batch.is_pinned())
            yield batch if on_features(self.recipe) else prepare(batch, self.recipe.contrast)

    def read(self, rows: np.ndarray) -> Tensor:
        batch = torch.from_numpy(self.array[rows])
        return batch.pin_memory() if self.device.type == "cuda" else batch

    def _read_ahead(self, rows: Sequence[np.ndarray]) -> Iterator[Tensor]:
        """Threads read the next batches from disk while the GPU works on this one."""
        with ThreadPoolExecutor(4) as pool:
            waiting = [pool.submit(self.read, each) for each in rows[:4]]
            for each in rows[4:]:
                waiting.append(pool.submit(self.read, each))
                yield waiting.pop(0).result()
            yield from (each.result() for each in waiting)

    def sample(self, rows: np.ndarray) -> Tensor:
        """Enough of the rows to standardise features by."""
        return self.read(rows[:: math.ceil(len(rows) / 4096)]).to(self.device)

    def divide(self, rows: np.ndarray) -> list[np.ndarray]:
        """Batches of nearly equal size: a last batch of one would upset batch normalisation."""
        return np.array_split(rows, math.ceil(len(rows) / self.recipe.batch_size))


@torch.no_grad()
def outputs_of(network: Network, feed: Feed, rows: np.ndarray, n_views: int = 1) -> Tensor:
    """The head's outputs, of shape (views, images, ...)."""
    network.eval()
    outputs, done = torch.empty(0), 0
    for batch in feed.batches(feed.divide(rows)):
        views = torch.stack([network(view(batch, k) if k else batch) for k in range(n_views)])
        if not done:
            outputs = views.new_empty(n_views, len(rows), *views.shape[2:])
        outputs[:, done : done + len(batch)] = views
        done += len(batch)
    return outputs


@torch.no_grad()
def predictions_of(network: Network, feed: Feed, rows: np.ndarray) -> np.ndarray:
    """The head's predictions, averaged over the views that the network was trained on."""
    n_views = 1 if on_features(feed.recipe) else N_VIEWS[feed.recipe.augment]
    views = outputs_of(network, feed, rows, n_views)
    predictions = np.stack([network.head.predict(each).cpu().numpy() for each in views])
    if network.grade_weights is not None and predictions.ndim == 3:
        # By Bayes' rule, a grade that was drawn twice as often has had its odds doubled.
        predictions = predictions / network.grade_weights
        predictions /= predictions.sum(axis=2, keepdims=True)
    return predictions.mean(axis=0, dtype=float)


def targets_of(grades: np.ndarray, votes: np.ndarray | None, feed: Feed) -> Tensor:
    """What a loss is given: grades, or the histograms of the raters' votes."""
    if votes is None:
        return torch.tensor(grades)
    return torch.tensor(votes / votes.sum(axis=1, keepdims=True), dtype=feed.dtype)


class Trainer:
    """One network with its loss and optimiser. The recipe has one learning rate."""

    def __init__(
        self,
        method: Method,
        feed: Feed,
        n_grades: int,
        weight_decay: float,
        votes: np.ndarray | None = None,
    ) -> None:
        self.method, self.feed, self.n_grades, self.votes = method, feed, n_grades, votes
        self.rate = float(np.squeeze(feed.recipe.learning_rate))
        self.network = Network(feed.recipe, head_class(method), n_grades, feed.array.shape[1])
        if not isinstance(self.network.backbone, UserBackbone):  # It may need contiguous input.
            self.network.to(memory_format=layout(feed.device))  # type: ignore[call-overload]
        self.loss: Loss = fresh_loss(method)
        own = self.loss if isinstance(self.loss, nn.Module) else nn.Identity()
        self.modules = nn.ModuleDict({"network": self.network, "loss": own}).to(feed.device)
        if feed.dtype == torch.float64:
            own.double()
        weights = list(self.network.parameters())
        groups: list[dict[str, Any]] = [
            {"params": [each for each in weights if each.ndim > 1], "weight_decay": weight_decay},
            {"params": [*(each for each in weights if each.ndim <= 1), *own.parameters()]},
        ]
        fused = feed.device.type in ("cpu", "cuda") or None
        self.optimiser = torch.optim.Adam(groups, self.rate, fused=fused)
        self.scaler = torch.amp.GradScaler("cuda", enabled=feed.device.type == "cuda")
        self.history: list[tuple[float, ...]] = []  # The columns of HISTORY, without the member.
        self.stopping = Stopping(feed.recipe)

    def objective(self, outputs: Tensor, grades: Tensor, warm: bool = False) -> Tensor:
        share = 1 if warm else self.method.mixture
        if share == 0:
            return self.loss(outputs, grades)
        cross_entropy = nn.functional.cross_entropy(outputs, grades)
        return (
            cross_entropy if warm else torch.lerp(self.loss(outputs, grades), cross_entropy, share)
        )

    def step(self, batch: Tensor, grades: Tensor, rate: float, warm: bool = False) -> Tensor:
        """One update. The loss stays on the device, so that a GPU is never waited for."""
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        if not on_features(self.feed.recipe):
            batch = augment(batch, self.feed.recipe.augment)
        self.optimiser.zero_grad()
        value = self.objective(self.network(batch), grades, warm)
        self.scaler.scale(value).backward()
        self.scaler.step(self.optimiser)
        self.scaler.update()
        return value.detach()

    def fit(
        self,
        grades: np.ndarray,
        row_weights: np.ndarray,
        split: Split,
        advance: Callable[[int], object],
    ) -> None:
        """Train on the first rows of `split`, validating on the second after each epoch.

        A loss gives only a batch's mean, so rows are weighted by how often they come.
        """
        recipe, (training, validation) = self.feed.recipe, split
        validation = validation[in_proportion(row_weights[validation])]
        if isinstance(self.network.backbone, Standardise):
            self.network.backbone.fit(self.feed.sample(training))
        power = self.method.class_weights
        weights = grade_weights(grades[training], row_weights[training], self.n_grades, power)
        chances = weights[grades[training]] * row_weights[training]
        is_weighted = bool(power or np.ptp(chances))
        targets = targets_of(grades, self.votes, self.feed)
        warm_epochs = int(self.method.warm_start * recipe.epochs)
        stopping, best = self.stopping, None
        for epoch in range(recipe.epochs):
            rows = training[draw(chances, is_weighted)]
            rate, loss = self._epoch(rows, targets[rows], epoch, warm=epoch < warm_epochs)
            scores = self._validate(validation, grades, targets, weights, epoch)
            self.history.append((epoch + 1, rate, loss, *scores))
            advance(1)
            if stopping.keeps(*scores, epoch < warm_epochs) and recipe.early_stopping:
                best = copy.deepcopy(self.modules.state_dict())
            if not stopping.running:
                break
        advance(recipe.epochs - len(self.history))
        if best is not None:
            self.modules.load_state_dict(best)

    def _epoch(
        self, rows: np.ndarray, targets: Tensor, epoch: int, *, warm: bool
    ) -> tuple[float, float]:
        """The last learning rate, and the mean loss."""
        recipe, parts = self.feed.recipe, self.feed.divide(rows)
        factor = float(self.stopping.factor)
        by_part = targets.to(self.feed.device).split(list(map(len, parts)))
        self.modules.train()
        losses = torch.empty(len(parts), dtype=self.feed.dtype, device=self.feed.device)
        for number, (batch, target) in enumerate(
            zip(self.feed.batches(parts), by_part, strict=True)
        ):
            if recipe.schedule == "cosine":
                factor = cosine((epoch + (number + 0.5) / len(parts)) / recipe.epochs)
            losses[number] = self.step(batch, target, self.rate * factor, warm)
        return self.rate * factor, self._finite(losses.mean(), epoch)

    @torch.no_grad()
    def _validate(
        self, rows: np.ndarray, grades: np.ndarray, targets: Tensor, weights: np.ndarray, epoch: int
    ) -> tuple[float, float]:
        self.modules.eval()
        outputs = outputs_of(self.network, self.feed, rows)[0]
        self._finite(outputs.sum(), epoch)
        grades, targets = grades[rows], targets[rows].to(outputs.device)
        if self.method.class_weights:
            shares = np.bincount(grades, weights[grades]) / weights[grades].sum()
            by_grade = [
                shares[grade] * self.objective(outputs[grades == grade], targets[grades == grade])
                for grade in np.unique(grades).tolist()
            ]
            loss = torch.stack(by_grade).sum()
        else:
            loss = self.objective(outputs, targets)
        predicted = nearest_grade(self.network.head.predict(outputs).cpu().numpy(), self.n_grades)
        agreement = kappa(grades, predicted, np.ones((1, len(rows))))[0]
        return self._finite(loss, epoch), float(agreement)

    def _finite(self, value: Tensor, epoch: int) -> float:
        if not value.isfinite():
            raise FloatingPointError(
                f"The loss of {self.method.name!r} turned NaN or infinite in epoch {epoch + 1}. "
                "Lower learning_rate, or check the loss."
            )
        return value.item()
