"""From a graded set to batches, and from batches to predictions, in bounded memory."""

import math
import multiprocessing
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from wtools._messages import some
from wtools.grading._network import Network
from wtools.grading._recipe import Recipe
from wtools.grading.inputs import Inputs, inputs_for
from wtools.ordinal import Method
from wtools.readers import GradedFeatures, GradedImages

Graded = GradedImages | GradedFeatures
READERS = 4  # Processes that read ahead.
WORTH_READING_AHEAD = 2**28  # Bytes. Fewer are read in less time than processes take to start.


@dataclass(frozen=True)
class Setup:
    """What all runs on one data set share. With images, it is cheap to send to a worker."""

    data: Graded
    recipe: Recipe
    inputs: Inputs
    weights: np.ndarray | None = None  # Of each row, above 0.

    @classmethod
    def prepare(
        cls,
        data: Graded,
        recipe: Recipe,
        device: str | None = None,
        progress: bool = False,
        weights: np.ndarray | None = None,
    ) -> "Setup":
        """Fill the caches, once, before any run needs them."""
        inputs = inputs_for(recipe, asked_device=device, progress=progress).prepare(data)
        # The recipe records the precision that this device gives.
        recipe = replace(recipe, bfloat16=inputs.architecture.bfloat16)
        return cls(data, recipe, inputs, weights)

    @property
    def row_weights(self) -> np.ndarray:
        """Each row's weight. Their mean is 1."""
        if self.weights is None:
            return np.ones(len(self.data))
        return self.weights / self.weights.mean()

    def grade_weights(self, rows: np.ndarray, method: Method) -> np.ndarray:
        """Each grade's weight, as the method's ``class_weights`` make it on these rows."""
        weights = self.row_weights[rows]
        counts = np.bincount(self.data.grades[rows], weights / weights.mean(), self.data.n_grades)
        return np.where(counts, counts, 1) ** -float(method.class_weights)

    def targets(self, dtype: torch.dtype) -> Tensor:
        """What a loss is given: grades, or the histograms of the raters' votes."""
        if (votes := self.data.votes) is None:
            return torch.tensor(self.data.grades)
        return torch.tensor(votes / votes.sum(axis=1, keepdims=True), dtype=dtype)

    def with_candidate(self, rate: float, decay: float) -> "Setup":
        return replace(self, recipe=replace(self.recipe, learning_rate=rate, weight_decay=decay))

    def feed(self, training_rows: np.ndarray) -> "Feed":
        """All the cases, through inputs that are fitted on these rows alone."""
        inputs = self.inputs.fit(self.data, training_rows, self.weights)
        return Feed(inputs.transform(self.data), self.data.names, inputs, self.recipe.batch_size)


class Feed:
    """Reads batches from an array of `inputs`, which may be on disk."""

    def __init__(
        self, array: np.ndarray, names: np.ndarray | list[str], inputs: Inputs, batch_size: int
    ) -> None:
        self.array, self.names, self.inputs, self.batch_size = array, names, inputs, batch_size
        self.device = inputs.device()
        # What the network computes in.
        self.dtype = torch.float64 if array.dtype == np.float64 else torch.float32

    def divide(self, rows: np.ndarray) -> list[np.ndarray]:
        """Batches of nearly equal size: a last batch of one would upset batch normalisation."""
        return np.array_split(rows, math.ceil(len(rows) / self.batch_size))

    def read(self, rows: np.ndarray) -> Tensor:
        return torch.from_numpy(self.array[rows]).to(self.device)

    def batches(self, parts: Sequence[np.ndarray]) -> Iterator[Tensor]:
        if not reads_ahead(self.device):
            return map(self.read, parts)
        n_readers = self._n_readers(parts)
        loader: DataLoader = DataLoader(
            self.array,  # type: ignore[arg-type]
            batch_size=None,
            sampler=parts,
            collate_fn=torch.from_numpy,  # type: ignore[arg-type]
            pin_memory=self.device.type == "cuda",
            num_workers=n_readers,
            multiprocessing_context="fork" if n_readers else None,
            generator=torch.Generator(),  # Or it would draw from the one that trains.
        )
        return (each.to(self.device, non_blocking=True) for each in loader)

    def _n_readers(self, parts: Sequence[np.ndarray]) -> int:
        # Only a fork shares a mapped array without copying it, and a daemon, such as a worker of
        # Dask's, may have no children.
        if sys.platform != "linux" or multiprocessing.current_process().daemon:
            return 0
        batch_bytes = len(parts[0]) * self.array[0].nbytes
        if len(parts) * batch_bytes < WORTH_READING_AHEAD:
            return 0
        # Batches come back through shared memory, of which a container may have little.
        return READERS if shutil.disk_usage("/dev/shm").free > 4 * READERS * batch_bytes else 0

    @torch.no_grad()
    def outputs(self, network: Network, rows: np.ndarray, most_views: int | None = None) -> Tensor:
        """The head's outputs, of shape (views, cases, ...)."""
        network.eval()
        # One tensor takes them all: a small one from each batch would fragment the heap, and memory
        # would then grow with every batch.
        outputs, done = torch.empty(0), 0
        for batch in self.batches(self.divide(rows)):
            views = islice(self.inputs.views(batch), most_views)
            by_view = torch.stack([network(view) for view in views])
            if not done:
                outputs = by_view.new_empty(len(by_view), len(rows), *by_view.shape[2:])
            outputs[:, done : done + len(batch)] = by_view
            done += len(batch)
        return outputs

    @torch.no_grad()
    def predictions(self, network: Network, rows: np.ndarray) -> np.ndarray:
        """The head's predictions, averaged over the views that the network was trained on."""
        by_view = self.outputs(network.to(self.device), rows)
        predictions = np.stack([network.head.predict(each).cpu().numpy() for each in by_view])
        if network.grade_weights is not None and predictions.ndim == 3:
            # By Bayes' rule, a grade that was drawn twice as often has had its odds doubled.
            predictions = predictions / network.grade_weights
            predictions /= predictions.sum(axis=2, keepdims=True)
        predictions = predictions.mean(axis=0, dtype=float)
        if len(lost := rows[~np.isfinite(predictions.reshape(len(rows), -1)).all(axis=1)]):
            raise ValueError(
                f"The network's outputs are NaN or infinite for {some(self.names[k] for k in lost)}"
                ", so there is no grade. Check those cases, and whether the backbone overflows."
            )
        return predictions

    def averaged(self, networks: Sequence[Network], rows: np.ndarray | None = None) -> np.ndarray:
        """An ensemble's predictions, by default for all the rows."""
        rows = np.arange(len(self.array)) if rows is None else rows
        return np.mean([self.predictions(network, rows) for network in networks], axis=0)


def reads_ahead(device: torch.device) -> bool:
    """A GPU would wait for the disk. On a CPU, reading is a small part of a step."""
    return device.type == "cuda"
