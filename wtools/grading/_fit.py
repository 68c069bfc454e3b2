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

from wtools._messages import tqdm
from wtools._scale import Scale
from wtools.grading._linear import converge, is_likelihood_fit
from wtools.grading._loop import HISTORY, Feed, Trainer, predictions_of
from wtools.grading._model import Model, averaged, state_arrays
from wtools.grading._networks import Network
from wtools.grading._outside import marks_of
from wtools.grading._pretrained import library_version
from wtools.grading._recipe import candidates, on_features, stored_recipe
from wtools.grading._schedule import in_proportion, seed_member
from wtools.grading._setup import Setup, device_for
from wtools.grading._splits import Split, groups_of
from wtools.grading._stack import BYTES_AT_ONCE, Lane, Stack, family
from wtools.ordinal import Loss, Method, Reader, describe, fresh_loss, weights_in
from wtools.readers import GradedFeatures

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
    n_networks = len(methods) * len(candidates(recipe)) * sum(map(len, lanes.values()))
    n_networks += sum(len(_pairs(setup, method, plan)) for method in methods for plan in plans)
    total = n_networks * recipe.epochs
    names = methods[0].name if len(methods) == 1 else f"{len(methods)} methods"
    hidden = None if progress else True  # None keeps the bar out of a batch job's log.
    marks, groups = marks_of(setup.data), groups_of(setup.data)
    with (
        torch_to_itself(device_for(recipe, device), threads),
        tqdm(total=total, desc=names, unit="epoch", leave=False, disable=hidden) as bar,
    ):
        found = _trained(setup, methods, list(lanes.values()), bar.update, stacked)
        for (method, plan), tuned in zip(itertools.product(methods, plans), found, strict=True):
            feed, (best, members) = feeds[plan], tuned
            helpers = _helpers(setup, method, plan, feed, best, bar.update, stacked)
            private = _validation(plan, feed, members, helpers)
            if is_likelihood_fit(recipe, method):  # Its folds were for tuning and for the rule.
                network, decay = members[0].network, candidates(recipe)[best][1]
                _finish(network, setup, _as_trained(method, setup), feed, plan.rows(), decay)
                members[:] = [each._replace(network=network) for each in members]
            private |= {f"seen/{name}": each[plan.rows()] for name, each in marks.items()}
            if plan.scored is not None:
                networks = [each.network for each in members]
                private["run/predictions"] = averaged(networks, feed, plan.scored)
                private["run/rows"] = plan.scored
                private["calibration/grades"] = setup.data.grades[plan.scored]
                private["calibration/groups"] = groups[plan.scored]
            model = _model(setup, method, plan, feed, tuned, private)
            model.settings["preparation"] = learned[plan]
            keep(method, plan, model)


def fit_model(setup: Setup, method: Method, plan: Plan, **options: Any) -> Model:
    models: list[Model] = []
    fit_models(setup, [method], [plan], lambda *found: models.append(found[2]), **options)
    return models[0]


def _trained(
    setup: Setup,
    methods: Sequence[Method],
    ensembles: list[list[Lane]],
    advance: Advance,
    stacked: bool,
) -> Iterator[_Tuned]:
    """Each method on each of the ensembles in turn."""
    methods = [_as_trained(each, setup) for each in methods]
    stacks: dict[Lane, tuple[Stack, int]] = {}
    if stacked and family(methods[0], setup.recipe):
        with suppress(FloatingPointError):  # Retried singly, so the error names a method.
            stacks = _stacks(setup, methods, [*itertools.chain(*ensembles)], advance)
    for (place, method), lanes in itertools.product(enumerate(methods), ensembles):
        if stacks:
            best, members = _from_stacks([stacks[lane] for lane in lanes], place)
        else:
            best, members = _one_at_a_time(setup, method, lanes, advance)
        decay = candidates(setup.recipe)[best][1]
        for lane, (network, _, _) in zip(lanes, members, strict=True):
            _finish(network, setup, method, lane.feed, lane.split[0], decay)
        yield best, members


def _finish(
    network: Network, setup: Setup, method: Method, feed: Feed, rows: np.ndarray, decay: float
) -> None:
    """Note the class weights that `rows` give, and fit a linear model to them to convergence."""
    counts = np.bincount(setup.data.grades[rows], setup.row_weights[rows], setup.data.n_grades)
    network.grade_weights = weights_in(describe(method), counts)
    if is_likelihood_fit(setup.recipe, method):
        converge(network, setup, method, feed, rows, decay)


def _as_trained(method: Method, setup: Setup) -> Method:
    """Drawing cases by their median vote would bias the risks in a way that cannot be undone."""
    if setup.data.votes is None or not method.class_weights or method.head == "regression":
        return method
    return dataclasses.replace(method, class_weights=0)


def _pairs(setup: Setup, method: Method, plan: Plan) -> list[Split]:
    """The splits of the helpers, each of which holds out the folds of two members.

    A temperature and thresholds are applied to a mean of networks, which is less extreme than any
    one of them, so they must be fitted on such a mean. One member alone has not seen a validation
    row. With its helpers there are as many such networks as the ensemble has.
    """
    is_fitted = method.temperature or method.reading in ("thresholds", "tuned")
    if not is_fitted or is_likelihood_fit(setup.recipe, method):
        return []
    pairs = [
        (np.intersect1d(first[0], second[0]), np.concatenate([first[1], second[1]]))
        for first, second in itertools.combinations(plan.splits, 2)
    ]
    return [pair for pair in pairs if len(np.unique(setup.data.grades[pair[0]])) > 1]


def _helpers(
    setup: Setup, method: Method, plan: Plan, feed: Feed, best: int, advance: Advance, stacked: bool
) -> list[tuple[Network, np.ndarray]]:
    """Networks trained on `_pairs` as the members were, each with the rows that it has not seen."""
    if not (pairs := _pairs(setup, method, plan)):
        return []
    rate, decay = candidates(setup.recipe)[best]
    recipe = dataclasses.replace(setup.recipe, learning_rate=rate, weight_decay=decay)
    setup = dataclasses.replace(setup, recipe=recipe)
    feed = dataclasses.replace(feed, recipe=recipe)
    lanes = [Lane(feed, pair, plan.seed, k) for k, pair in enumerate(pairs, len(plan.splits))]
    _, helpers = next(_trained(setup, [method], [lanes], advance, stacked))
    return [(helper.network, rows) for helper, (_, rows) in zip(helpers, pairs, strict=True)]


def _validation(
    plan: Plan, feed: Feed, members: list[_Member], helpers: list[tuple[Network, np.ndarray]]
) -> dict[str, np.ndarray]:
    """The predictions for the validation rows, by the networks that never saw them."""
    networks, held_out = [each.network for each in members], [rows for _, rows in plan.splits]
    judges = [*zip(networks, held_out, strict=True), *helpers]
    predictions = np.concatenate([predictions_of(network, feed, rows) for network, rows in judges])
    means = pd.DataFrame(predictions).groupby(np.concatenate([rows for _, rows in judges])).mean()
    rows = np.concatenate(held_out)
    validation = means.loc[rows].to_numpy().reshape(-1, *predictions.shape[1:])
    return {"run/validation_rows": rows, "run/validation": validation}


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
            stack = Stack(methods, alike[start : start + at_once], setup.data, setup.row_weights)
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
            trainers[-1].fit(data.grades, setup.row_weights, lane.split, advance)
        return trainers

    best, trainers = min(
        enumerate(map(members, candidates(setup.recipe))),
        key=lambda tried: sum(float(trainer.stopping.demerit()) for trainer in tried[1]),
    )
    return best, [_Member(each.network, each.loss, np.array(each.history)) for each in trainers]


def _model(
    setup: Setup,
    method: Method,
    plan: Plan,
    feed: Feed,
    tuned: _Tuned,
    private: dict[str, np.ndarray],
) -> Model:
    data, recipe, (best, members) = setup.data, setup.recipe, tuned
    networks, losses, histories = map(list, zip(*members, strict=True))
    arrays: dict[str, np.ndarray] = {}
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
        "labels": stored_labels(data.scale),
        "table_options": data.read_with if isinstance(data, GradedFeatures) else {},
        "grades_in_bfloat16": False,
        "backbone_digest": setup.backbone_digest,
        "n_features": feed.array.shape[1] if on_features(recipe) else 0,
        "hardware": _hardware(feed.device),
        "versions": versions,
    }
    records = [(member, *epoch) for member, epochs in enumerate(histories) for epoch in epochs]
    history = pd.DataFrame(records, columns=HISTORY).astype({"epoch": int})
    rows = private["run/validation_rows"]
    places = in_proportion(setup.row_weights[rows])
    predictions, truth = private["run/validation"][places], data.grades[rows[places]]
    weights = weights_in(describe(method), np.bincount(truth, minlength=data.n_grades))
    rule = method.reading, method.temperature
    reader = Reader.fit(*rule, predictions, truth, data.n_grades, mode_weights=weights)
    module = None if isinstance(recipe.backbone, str) else copy.deepcopy(recipe.backbone)
    model = Model(settings, history, networks, losses, reader, arrays, module, private)
    model._adopt(reader)
    return model


def stored_labels(scale: Scale) -> list[Any]:
    """As JSON holds them. A label that is no number or text, such as an interval, is its name."""
    labels = [each.item() if isinstance(each, np.generic) else each for each in scale.labels]
    if all(isinstance(each, int | float | str) for each in labels):
        return labels
    return list(scale.names)


@functools.cache
def _own_version() -> str:
    return importlib.metadata.version("wtools")


def _hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{device.type}, {torch.get_num_threads()} thread(s)"
