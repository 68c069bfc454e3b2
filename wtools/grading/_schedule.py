"""What one network and a stack of heads do alike: draw rows, set the rate, and stop."""

import math

import numpy as np
import torch
from numpy.typing import ArrayLike

from wtools.grading._recipe import Recipe

PLATEAU_EPOCHS = 5  # Without a better loss, or without a better QWK, before the rate is divided.
PATIENCE = 15  # Epochs without a better loss before early stopping gives up.
REPEATS = 10  # Of a row of the mean weight.


def seed_member(seed: int, member: int) -> None:
    """Every method starts from the same weights, which sharpens paired differences."""
    torch.manual_seed(np.random.SeedSequence([seed, member]).generate_state(1)[0])


def grade_weights(
    grades: np.ndarray, row_weights: np.ndarray, n_grades: int, power: float
) -> np.ndarray:
    counts = np.bincount(grades, row_weights / row_weights.mean(), minlength=n_grades)
    return np.where(counts, counts, 1) ** -float(power)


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


class Stopping:
    """Early stopping and the plateau schedule, for an array of networks of this `shape`."""

    def __init__(self, recipe: Recipe, shape: tuple[int, ...] = ()) -> None:
        self.recipe, self.running = recipe, np.full(shape, True)
        self.kept_loss, self.since_kept = np.full(shape, np.inf), np.zeros(shape)
        self.kept_agreement = np.zeros(shape)
        self.factor = np.ones(shape)  # Of the learning rate.
        self.best, self.waited = np.full((2, *shape), np.inf), np.zeros((2, *shape))

    def keeps(self, loss: ArrayLike, agreement: ArrayLike, warm: ArrayLike = False) -> np.ndarray:
        """Take an epoch's validation scores, and say whose weights to keep."""
        counted = self.running & np.logical_not(warm)
        if self.recipe.schedule == "plateau":
            self._watch(np.where(counted, np.stack([loss, np.negative(agreement)]), np.nan))
        kept = counted & (np.less(loss, self.kept_loss) | (not self.recipe.early_stopping))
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
