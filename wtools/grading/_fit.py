"""From splits to models: the members, their tuning and the decision rule."""

import copy
import dataclasses
import functools
import importlib.metadata
import itertools
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from wtools._progress import tqdm
from wtools.grading._loop import HISTORY, Feed, Trainer, predictions_of
from wtools.grading._model import Model, averaged, state_arrays
from wtools.grading._networks import Network
from wtools.grading._outside import marks_of
from wtools.grading._pretrained import library_version
from wtools.grading._recipe import candidates, on_features, stored_recipe
from wtools.grading._schedule import seed_member
from wtools.grading._setup import Setup, device_for
from wtools.grading._splits import Split, groups_of
from wtools.grading._stack import BYTES_AT_ONCE, Lane, Stack, family
from wtools.ordinal import Loss, Method, Reader, describe, fresh_loss

_TORCH_STATE = threading.RLock()
Advance = Callable[[int], object]


@dataclass(frozen=True, eq=False)
class Plan:
    """Training and validation rows for each member, and rows that are only predicted."""

    splits: list[Split]
    seed: int
    scored: np.ndarray | None = None

    def rows(self) -> np.ndarray:
        return np.unique(np.concatenate([part for split in self.splits for part in split]))


class _Member(NamedTuple):
    network: Network
    loss: Loss
    history: np.ndarray


_Tuned = tuple[int, list[_Member]]  # The best candidate, and its members.


@contextmanager
def torch_to_itself(device: torch.device, threads: int | None) -> Iterator[None]:
    """torch's generator and thread count are global, so runs in one process take turns."""
    gpus = [device] if device.type == "cuda" else []
    with _TORCH_STATE, torch.random.fork_rng(devices=gpus), torch.enable_grad():
        before = torch.get_num_threads()
        torch.set_num_threads(threads or before)
        try:
            yield
        finally:
            torch.set_num_threads(before)


def fit_models(
    setup: Setup,
    methods: Sequence[Method],
    plans: Sequence[Plan],
    keep: Callable[[Method, Plan, Model], object],
    *,
    device: str | None = None,
    threads: int | None = None,
    progress: bool = False,
    stacked: bool = True,
) -> None:
    """Train methods of one `family` by every plan, and hand each model to `keep`."""
    recipe, learned = setup.recipe, {plan: setup.learn(plan.rows()) for plan in plans}
    feeds = {plan: setup.feed(device, learned[plan]) for plan in plans}
    lanes = {
        plan: [Lane(feeds[plan], split, plan.seed, m) for m, split in enumerate(plan.splits)]
        for plan in plans
    }
    total = len(methods) * len(candidates(recipe)) * sum(map(len, lanes.values())) * recipe.epochs
    names = methods[0].name if len(methods) == 1 else f"{len(methods)} methods"
    hidden = None if progress else True  # None keeps the bar out of a batch job's log.
    marks, groups = marks_of(setup.data), groups_of(setup.data)
    with (
        torch_to_itself(device_for(recipe, device), threads),
        tqdm(total=total, desc=names, unit="epoch", leave=False, disable=hidden) as bar,
    ):
        trained: dict[Lane, tuple[Stack, int]] = {}
        if stacked and family(methods[0], recipe):
            with suppress(FloatingPointError):  # Retried singly, so the error names a method.
                trained = _stacks(setup, methods, [*itertools.chain(*lanes.values())], bar.update)
        for (place, method), plan in itertools.product(enumerate(methods), plans):
            if trained:
                tuned = _from_stacks([trained[lane] for lane in lanes[plan]], place)
            else:
                tuned = _one_at_a_time(setup, method, lanes[plan], bar.update)
            model = _model(setup, method, plan, feeds[plan], tuned)
            model.settings["preparation"] = learned[plan]
            model._arrays |= {f"seen/{name}": each[plan.rows()] for name, each in marks.items()}
            if plan.scored is not None:
                model._arrays["calibration/grades"] = setup.data.grades[plan.scored]
                model._arrays["calibration/groups"] = groups[plan.scored]
            keep(method, plan, model)


def fit_model(setup: Setup, method: Method, plan: Plan, **options: Any) -> Model:
    models: list[Model] = []
    fit_models(setup, [method], [plan], lambda *found: models.append(found[2]), **options)
    return models[0]


def _stacks(
    setup: Setup, methods: Sequence[Method], lanes: list[Lane], advance: Advance
) -> dict[Lane, tuple[Stack, int]]:
    """Each lane's trained stack and its place there. Nothing, if one lane is too large to hold."""
    n_heads = len(methods) * len(candidates(setup.recipe))
    at_once = BYTES_AT_ONCE // max(lane.n_bytes(n_heads, setup.data.n_grades) for lane in lanes)
    by_shape: dict[Hashable, list[Lane]] = {}
    for lane in lanes if at_once else ():
        by_shape.setdefault(lane.shape(), []).append(lane)
    trained: dict[Lane, tuple[Stack, int]] = {}
    for alike in by_shape.values():
        for start in range(0, len(alike), at_once):
            stack = Stack(methods, alike[start : start + at_once], setup.data)
            stack.fit(advance)
            trained |= {lane: (stack, place) for place, lane in enumerate(stack.lanes)}
    return trained


def _from_stacks(members: list[tuple[Stack, int]], method: int) -> _Tuned:
    best = int(np.argmin(sum(stack.stopping.demerit()[lane, method] for stack, lane in members)))
    return best, [
        _Member(
            stack.network(lane, method, best),
            fresh_loss(stack.methods[method]),
            stack.history(lane, method, best),
        )
        for stack, lane in members
    ]


def _one_at_a_time(setup: Setup, method: Method, lanes: list[Lane], advance: Advance) -> _Tuned:
    data = setup.data

    def members(candidate: tuple[float, float]) -> list[Trainer]:
        recipe, trainers = dataclasses.replace(setup.recipe, learning_rate=candidate[0]), []
        for lane in lanes:
            seed_member(lane.seed, lane.member)
            feed = dataclasses.replace(lane.feed, recipe=recipe)
            trainers.append(Trainer(method, feed, data.n_grades, candidate[1], data.votes))
            trainers[-1].fit(data.grades, lane.split, advance)
        return trainers

    best, trainers = min(
        enumerate(map(members, candidates(setup.recipe))),
        key=lambda tried: sum(float(trainer.stopping.demerit()) for trainer in tried[1]),
    )
    return best, [
        _Member(t.network, t.loss, np.array([[r[k] for k in HISTORY[1:]] for r in t.history]))
        for t in trainers
    ]


def _model(setup: Setup, method: Method, plan: Plan, feed: Feed, tuned: _Tuned) -> Model:
    data, recipe, (best, members) = setup.data, setup.recipe, tuned
    networks, losses, histories = map(list, zip(*members, strict=True))
    held_out = [validation for _, validation in plan.splits]
    arrays = {
        "run/validation_rows": np.concatenate(held_out),
        "run/validation": np.concatenate(
            [predictions_of(n, feed, rows) for n, rows in zip(networks, held_out, strict=True)]
        ),
    }
    if plan.scored is not None:
        arrays |= {
            "run/rows": plan.scored,
            "run/predictions": averaged(networks, feed, plan.scored),
        }
    for member, loss in enumerate(losses):
        arrays |= state_arrays(f"loss/{member}/", loss)
    if setup.probe is not None:
        arrays["probe/frozen"] = setup.probe
    versions = {"wtools": _own_version(), "torch": torch.__version__}
    if setup.backbone_digest and isinstance(recipe.backbone, str):
        versions["transformers"] = library_version()
    settings = {
        "method": describe(method),
        "recipe": stored_recipe(recipe),
        "learning_rate": candidates(recipe)[best][0],
        "weight_decay": candidates(recipe)[best][1],
        "seed": plan.seed,
        "data": data.name,
        "kind": data.kind,
        "grade_names": data.grade_names,
        "backbone_digest": setup.backbone_digest,
        "n_features": feed.array.shape[1] if on_features(recipe) else 0,
        "hardware": _hardware(feed.device),
        "versions": versions,
    }
    records = np.concatenate(histories)
    history = pd.DataFrame(
        {"member": np.repeat(range(len(histories)), list(map(len, histories)))}
        | dict(zip(HISTORY[1:], [records[:, 0].astype(int), *records.T[1:]], strict=True))
    )
    truth = data.grades[arrays["run/validation_rows"]]
    reader = Reader.fit(
        method.reading, method.temperature, arrays["run/validation"], truth, data.n_grades
    )
    module = None if isinstance(recipe.backbone, str) else copy.deepcopy(recipe.backbone)
    return Model(settings, history, networks, losses, reader, arrays, module)


@functools.cache
def _own_version() -> str:
    return importlib.metadata.version("wtools")


def _hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{device.type}, {torch.get_num_threads()} thread(s)"
