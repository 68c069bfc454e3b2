"""From plans to models: the members, their tuning and the decision rule."""

import copy
import importlib.metadata
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from wtools._messages import tqdm
from wtools._scale import Scale
from wtools.grading._feed import Feed, Setup
from wtools.grading._loop import HISTORY, Advance, Lane, Member, Trainer, in_proportion
from wtools.grading._model import Model
from wtools.grading._network import state_arrays
from wtools.grading._patients import marks_of
from wtools.grading._recipe import candidates, own_module, stored_recipe
from wtools.grading._splits import Plan, Split, groups_of
from wtools.grading._stack import Stack, family, trained_stacks
from wtools.ordinal import Method, Reader, by_row, describe, weights_in

MOST_STEPS = 300  # Of L-BFGS.
_TORCH_STATE = threading.RLock()
_version = cache(importlib.metadata.version)  # It reads files, and every model asks.


def fit_models(
    setup: Setup,
    methods: Sequence[Method],
    plans: Sequence[Plan],
    keep: Callable[[Method, Plan, Model], object],
    *,
    threads: int | None = None,
    progress: bool = False,
) -> None:
    """Train methods of one `family` by every plan, and hand each model to `keep`."""
    feeds = {plan: setup.feed(plan.rows()) for plan in plans}
    ensembles = [_lanes(feeds[plan], plan.splits, plan.seed) for plan in plans]
    fits = [_Fit(setup, method, plan, feeds[plan]) for method in methods for plan in plans]
    n_candidates = len(candidates(setup.recipe))
    n_networks = sum(n_candidates * len(fit.plan.splits) + len(fit.pairs) for fit in fits)
    total = n_networks * setup.recipe.epochs
    names = methods[0].name if len(methods) == 1 else f"{len(methods)} methods"
    hidden = None if progress else True  # None keeps the bar out of a batch job's log.
    marks, groups = marks_of(setup.data), groups_of(setup.data)
    with (
        _torch_to_itself(setup.inputs.device(), threads),
        tqdm(total=total, desc=names, unit="epoch", leave=False, disable=hidden) as bar,
    ):
        for fit, members in zip(fits, _tuned(setup, methods, ensembles, bar.update), strict=True):
            private = fit.validation(members, bar.update)
            private |= {f"seen/{name}": each[fit.plan.rows()] for name, each in marks.items()}
            keep(fit.method, fit.plan, fit.model(members, private, groups))


def fit_model(setup: Setup, method: Method, plan: Plan, *, progress: bool = False) -> Model:
    models: list[Model] = []
    fit_models(setup, [method], [plan], lambda *run: models.append(run[-1]), progress=progress)
    return models[0]


@contextmanager
def _torch_to_itself(device: torch.device, threads: int | None) -> Iterator[None]:
    """torch's generators and thread count are global, so runs in one process take turns."""
    gpus = [] if device.type == "cpu" else [device]
    with _TORCH_STATE, torch.random.fork_rng(gpus, device_type=device.type), torch.enable_grad():
        before = torch.get_num_threads()
        torch.set_num_threads(threads or before)
        try:
            yield
        finally:
            torch.set_num_threads(before)


def _lanes(feed: Feed, splits: list[Split], seed: int, first: int = 0) -> list[Lane]:
    return [Lane(feed, *split, seed, member) for member, split in enumerate(splits, first)]


def _tuned(
    setup: Setup, methods: Sequence[Method], ensembles: list[list[Lane]], advance: Advance
) -> Iterator[list[Member]]:
    """Each method's members on each ensemble in turn, under the best rate and decay."""
    methods = [_as_trained(setup, each) for each in methods]
    stacks: dict[Lane, Stack] = {}
    if family(setup, methods[0]):
        with suppress(FloatingPointError):  # They train singly, so that the sound ones are kept.
            stacks = trained_stacks(setup, methods, [*itertools.chain(*ensembles)], advance)
    for (number, method), lanes in itertools.product(enumerate(methods), ensembles):
        if stacks:
            placed = [(stacks[lane], stacks[lane].lanes.index(lane)) for lane in lanes]
            best = int(np.argmin(sum(stack.stopping.demerit()[k, number] for stack, k in placed)))
            members = [stack.member((k, number, best)) for stack, k in placed]
        else:
            setups = (setup.with_candidate(*pair) for pair in candidates(setup.recipe))
            tried = (_one_at_a_time(each, method, lanes, advance) for each in setups)
            _, members = min(tried, key=lambda each: each[0])
        for lane, member in zip(lanes, members, strict=True):
            _finish(member, setup, method, lane.feed, lane.training)
        yield members


def _one_at_a_time(
    setup: Setup, method: Method, lanes: list[Lane], advance: Advance
) -> tuple[float, list[Member]]:
    demerit, members = 0.0, []
    for lane in lanes:
        trainer = Trainer(setup, method, lane)
        trainer.fit(advance)
        demerit += trainer.stopping.demerit().item()
        members.append(trainer.member((0, 0, 0)))
    return demerit, members


def _as_trained(setup: Setup, method: Method) -> Method:
    """Drawing cases by their median vote would bias the risks in a way that cannot be undone."""
    if setup.data.votes is None or not method.class_weights or method.head == "regression":
        return method
    return replace(method, class_weights=0)


def _is_likelihood_fit(setup: Setup, method: Method) -> bool:
    """Whether it is a linear model with cross-entropy, or with a baseline's own likelihood."""
    inputs, recipe = setup.inputs, setup.recipe
    is_linear = inputs.are_features and not inputs.is_pretrained and not recipe.hidden
    if not is_linear or recipe.early_stopping or by_row(method.loss) is None:
        return False
    return isinstance(method.loss, nn.CrossEntropyLoss) or not isinstance(method.loss, nn.Module)


def _finish(member: Member, setup: Setup, method: Method, feed: Feed, rows: np.ndarray) -> None:
    """Note the class weights that `rows` give, and fit a likelihood to them by L-BFGS.

    Adam's epochs do not reach convergence.
    """
    network, grades, row_weights = member.network, setup.data.grades[rows], setup.row_weights[rows]
    counts = np.bincount(grades, row_weights, setup.data.n_grades)
    network.grade_weights = weights_in(describe(method), counts)
    if not _is_likelihood_fit(setup, method):
        return
    loss = by_row(method.loss)
    assert loss
    by_grade = setup.grade_weights(rows, method)
    weights = torch.tensor(row_weights * by_grade[grades], device=feed.device)
    inputs, targets = feed.read(rows), setup.targets(feed.dtype)[rows].to(feed.device)
    optimiser = torch.optim.LBFGS(
        network.parameters(), max_iter=MOST_STEPS, history_size=20, line_search_fn="strong_wolfe"
    )

    def objective() -> Tensor:
        optimiser.zero_grad()
        values, counts = loss(network(inputs), targets)
        penalty = sum(each.square().sum() for each in network.parameters() if each.ndim > 1)
        value = (values * weights).sum() / (counts * weights).sum() + member.decay / 2 * penalty
        value.backward()
        return value

    start = copy.deepcopy(network.state_dict())
    optimiser.step(objective)
    if not objective().isfinite():  # There is no maximum, as when no row has some grade.
        network.load_state_dict(start)
    optimiser.zero_grad()


@dataclass(frozen=True)
class _Fit:
    """One method by one plan: the steps from its tuned members to its model."""

    setup: Setup
    method: Method
    plan: Plan
    feed: Feed

    @cached_property
    def pairs(self) -> list[Split]:
        """The splits of the helpers, each of which holds out the folds of two members.

        A temperature and thresholds are applied to a mean of networks, which is less extreme than
        any one of them, so they must be fitted on such a mean. One member alone has not seen a
        validation row. With its helpers there are as many such networks as the ensemble has.
        """
        is_fitted = self.method.temperature or self.method.reading in ("thresholds", "tuned")
        if not is_fitted or _is_likelihood_fit(self.setup, self.method):
            return []
        pairs = [
            (np.intersect1d(first[0], second[0]), np.concatenate([first[1], second[1]]))
            for first, second in itertools.combinations(self.plan.splits, 2)
        ]
        return [pair for pair in pairs if len(np.unique(self.setup.data.grades[pair[0]])) > 1]

    def validation(self, members: list[Member], advance: Advance) -> dict[str, np.ndarray]:
        """The predictions for the validation rows, by the networks that never saw them."""
        plan, judges = self.plan, members
        if self.pairs:
            setup = self.setup.with_candidate(members[0].rate, members[0].decay)
            lanes = _lanes(self.feed, self.pairs, plan.seed, first=len(plan.splits))
            judges = judges + next(_tuned(setup, [self.method], [lanes], advance))
        unseen = [rows for _, rows in plan.splits + self.pairs]
        by_judge = zip(judges, unseen, strict=True)
        predictions = np.concatenate([self.feed.predictions(j.network, r) for j, r in by_judge])
        means = pd.DataFrame(predictions).groupby(np.concatenate(unseen)).mean()
        rows = np.concatenate(unseen[: len(plan.splits)])
        validation = means.loc[rows].to_numpy().reshape(-1, *predictions.shape[1:])
        return {"run/validation_rows": rows, "run/validation": validation}

    def model(self, members: list[Member], private: dict[str, Any], groups: np.ndarray) -> Model:
        data, recipe, inputs = self.setup.data, self.setup.recipe, self.feed.inputs
        networks = [member.network for member in members]
        if _is_likelihood_fit(self.setup, self.method):  # Its folds were for tuning and the rule.
            method = _as_trained(self.setup, self.method)
            _finish(members[0], self.setup, method, self.feed, self.plan.rows())
            networks = [networks[0]] * len(networks)
        if len(scored := self.plan.scored):
            private["run/predictions"] = self.feed.averaged(networks, scored)
            private["run/rows"] = scored
            private["calibration/grades"] = data.grades[scored]
            private["calibration/groups"] = groups[scored]
        versions = {"wtools": _version("wtools"), "torch": torch.__version__}
        settings = inputs.settings | {
            "method": describe(self.method),
            "recipe": stored_recipe(recipe),
            "learning_rate": members[0].rate,
            "weight_decay": members[0].decay,
            "seed": self.plan.seed,
            "data": data.name,
            "kind": data.kind,
            "grade_names": data.grade_names,
            "labels": stored_labels(data.scale),
            "hardware": _hardware(self.feed.device),
            "versions": versions | inputs.settings["versions"],
        }
        arrays, records = dict(inputs.arrays), []
        for number, member in enumerate(members):
            arrays |= state_arrays(member.loss, f"loss/{number}/")
            records += [(number, *epoch) for epoch in member.history]
        history = pd.DataFrame(records, columns=HISTORY).astype({"epoch": int})
        losses = [member.loss for member in members]
        rule = self._rule(private["run/validation_rows"], private["run/validation"])
        module = own_module(recipe)
        model = Model(settings, history, networks, losses, rule, arrays, module, private)
        model._adopt(rule)
        return model

    def _rule(self, rows: np.ndarray, predictions: np.ndarray) -> Reader:
        """The decision rule, fitted on the validation rows."""
        data, method = self.setup.data, self.method
        places = in_proportion(self.setup.row_weights[rows])
        truth = data.grades[rows[places]]
        weights = weights_in(describe(method), np.bincount(truth, minlength=data.n_grades))
        rule, calibrate = method.reading, method.temperature
        return Reader.fit(rule, calibrate, predictions[places], truth, data.n_grades, weights)


def stored_labels(scale: Scale) -> list[Any]:
    """As JSON holds them. A label that is no number or text, such as an interval, is its name."""
    labels = [each.item() if isinstance(each, np.generic) else each for each in scale.labels]
    if all(isinstance(each, int | float | str) for each in labels):
        return labels
    return list(scale.names)


def _hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{device.type}, {torch.get_num_threads()} thread(s)"
