"""The interface behind which every kind of input stands."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import signature
from itertools import compress
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

import numpy as np
import torch
from torch import Tensor

from wtools._messages import some, warn_unused
from wtools._scale import Scale
from wtools.grading._network import Architecture, Network, choose_device
from wtools.ordinal import Head, Method
from wtools.readers import Labels

TABLE_OPTIONS = ("case", "encoding", "sheet", "decimal", "missing", "replace")
# Every model's file has these, whether or not its kind of input has a use for them.
BLANK_SETTINGS: dict[str, Any] = {
    "preparation": None,
    "table_options": {},
    "grades_in_bfloat16": False,
    "backbone_digest": None,
    "n_features": 0,
    "versions": {},
}

Data = TypeVar("Data", bound=Labels)
# Some new rows: their names, their inputs, and which are cases. A row of totals, say, is none.
Part = tuple[list[str], np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Inputs(ABC, Generic[Data]):
    """How cases become a network's inputs. A kind must write only the abstract methods.

    All that it learns from training is in `settings` (JSON) and `arrays`. A model stores those,
    and makes its `Inputs` from them again.
    """

    takes: ClassVar[type[Labels]]  # The class of graded sets.
    called: ClassVar[str]  # What messages call such a set.
    default_device: ClassVar[str | None] = None  # With None, the best that is present.
    # Whether a case is one row that no weights precede, so that many heads can train as a stack.
    are_features: ClassVar[bool] = False
    own_methods: ClassVar[dict[str, Method]] = {}  # Names that mean another method for this kind.

    architecture: Architecture
    settings: dict[str, Any] = field(default_factory=BLANK_SETTINGS.copy)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    asked_device: str | None = None
    progress: bool = False

    # Choosing a recipe.

    @staticmethod
    @abstractmethod
    def suits(backbone: object, frozen: bool) -> bool:
        """Whether a recipe with these settings is for this kind."""

    @staticmethod
    @abstractmethod
    def preset(name: str, data: Data, changes: Mapping[str, Any]) -> dict[str, Any]:
        """A preset's settings for `data`. The user's `changes` will be laid over them."""

    @staticmethod
    def advice(data: Data, device: str | None) -> str:
        """Which preset may do better than the default, if any."""
        return ""

    @property
    def is_pretrained(self) -> bool:
        return False

    def device(self, *, here: bool = True) -> torch.device:
        """It is chosen at each call, since a worker may have a GPU that its caller lacks."""
        return choose_device(self.asked_device or self.default_device, here=here)

    # Fitting, and transforming cases.

    def prepare(self, data: Data) -> Self:
        """Do once what all runs on `data` share. The result is cheap to send to a worker."""
        return self

    def fit(self, data: Data, rows: np.ndarray, weights: np.ndarray | None = None) -> Self:
        """A copy that has learned from these rows alone, if there is anything to learn."""
        return self

    def with_settings(self, **learned: Any) -> Self:
        return dataclasses.replace(self, settings=self.settings | learned)

    @abstractmethod
    def transform(self, data: Data) -> np.ndarray:
        """The inputs of a whole graded set, in an array that may be on disk."""

    @abstractmethod
    def parts(self, cases: Any, options: dict[str, Any], *, every_row: bool) -> Iterator[Part]:
        """New cases in any form, a part at a time, with nothing written to disk.

        With `every_row`, as for cases that have their grades beside them, all rows are cases.
        """

    def conformed(self, other: Labels, grade_names: Sequence[str]) -> Data:
        """Another graded set, made like the training set. Grades match by name, not by rank."""
        if not isinstance(other, self.takes):
            raise ValueError(
                f"The training set is {self.called}, but {other.name} holds {other.unit}s."
            )
        other = cast(Data, other)
        if other.grade_names == tuple(grade_names):
            return other
        ranks = Scale.named(grade_names).find(other.grade_names)
        counts = np.bincount(other.grades, minlength=other.n_grades)
        if other.votes is not None:
            counts += other.votes.sum(axis=0)
        if unknown := list(compress(other.grade_names, (counts > 0) & (ranks < 0))):
            raise ValueError(
                f"{other.name} has the grade {some(map(repr, unknown))}, which is not on the "
                f"training set's scale: {some(grade_names, 20)}. Give both the same scale."
            )
        moves = np.eye(len(grade_names), dtype=int)[ranks]
        votes = None if other.votes is None else other.votes @ moves
        return dataclasses.replace(
            other, grades=ranks[other.grades], grade_names=tuple(grade_names), votes=votes
        )

    def read_graded(self, table: Path, folder: Path | None, options: dict[str, Any]) -> Data:
        """Read another graded set as the training set was read."""
        raise ValueError(f"There is no reader of files for {self.called}.")

    @property
    def columns(self) -> tuple[str, ...]:
        return ()

    # The network, and its batches.

    @abstractmethod
    def network(self, head: type[Head], n_grades: int) -> Network:
        """A new network for these inputs, on the CPU."""

    def start(self, network: Network, array: np.ndarray, rows: np.ndarray) -> None:
        """Make a new network ready to train on these rows of `array`."""
        return None

    def augmented(self, rows: Tensor) -> Tensor:
        """Rows of the array, which are on the device, as the network takes them in training."""
        return rows

    def views(self, rows: Tensor) -> Iterator[Tensor]:
        """The same for a prediction: the plain view, and any others over which it is averaged."""
        yield rows


def table_options(options: dict[str, Any]) -> dict[str, Any]:
    """Those that were given a value."""
    if unknown := options.keys() - TABLE_OPTIONS:
        raise TypeError(f"Unknown option {min(unknown)!r}. A table has {TABLE_OPTIONS}.")
    return {name: value for name, value in options.items() if value is not None}


def options_for(reader: Callable[..., Labels], options: dict[str, Any]) -> dict[str, Any]:
    """Those that `reader` takes, with a warning of the others."""
    known = signature(reader).parameters
    warn_unused("This grader", **{name: name not in known for name in options})
    return {name: value for name, value in options.items() if name in known}


def n_batches(n_rows: int) -> int:
    """Under `head_settings`. A member learns from four fifths of the rows."""
    return math.ceil(max(n_rows, 1) / 640)


def head_settings(n_rows: int, most_epochs: int, priors: tuple[float, ...]) -> dict[str, Any]:
    """What the presets that train only a small head share."""
    # A fixed prior on the weights is a penalty that falls as one over the number of rows.
    decays = tuple(prior / max(n_rows, 1) for prior in priors)
    epochs = max(5, round(most_epochs / n_batches(n_rows) ** 0.5))
    return {"batch_size": 512, "epochs": epochs, "weight_decay": decays}
