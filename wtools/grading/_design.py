"""What will be trained, and on which cases: all is checked and drawn here, before any training."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from joblib import effective_n_jobs

from wtools._archive import key_of
from wtools._messages import check_count, warn
from wtools.grading._feed import Graded
from wtools.grading._recipe import Recipe
from wtools.grading._splits import Plan, Split, deal, drawn, groups_of, inner_splits, official_split
from wtools.grading.inputs import check_graded, inputs_for, kind_for
from wtools.ordinal import Method, as_method, behaviour, describe


@dataclass(frozen=True)
class Design:
    """What a comparison would train: each of the `methods`, by the `recipe`, on the `device`."""

    methods: list[Method]
    recipe: Recipe
    device: torch.device
    plans: list[Plan]  # For each seed and fold.
    official: Split | None  # The set's own split, if that is scored.
    method_keys: dict[str, str]


def design_of(
    data: Graded,
    methods: Iterable[str | Method] = ("ce", "recommended"),
    *,
    preset: str | Recipe = "auto",
    seeds: int | Iterable[int] = 3,
    folds: int | None = None,
    train_size: int | None = None,
    n_jobs: int | None = None,
    threads: int | None = None,
    device: str | None = None,
    **settings: Any,
) -> Design:
    """Check the arguments of `compare` against the data, and train nothing.

    The result has the ``methods``, the ``recipe`` and the ``device`` that `compare` would use.
    """
    check_graded(data, "data")
    chosen, seed_list = _checked_methods(data, methods), _checked_seeds(seeds)
    if train_size is not None:
        check_count("train_size", train_size)
    sized = data if train_size is None else data.subset(slice(train_size))  # Presets use the size.
    recipe = Recipe.preset(preset, sized, **settings)
    if threads is not None:
        check_count("threads", threads)

    groups, official = groups_of(data), None
    if folds is None:
        official = official_split(data, groups, "test") or official_split(data, groups, "val")
        folds = 10 if preset == "paper" and data.kind == "fundus" else 5
    check_count("folds", folds, 2)
    plans, every_row = [], np.arange(len(data))
    is_whole = official is not None and train_size is None
    for seed in seed_list:
        outer = [official] if official else deal(every_row, data.grades, groups, folds, seed)
        for fold, (rows, scored) in enumerate(outer):
            if train_size is not None:
                rows = drawn(rows, groups, train_size, seed)
            inner = inner_splits(data, groups, rows, recipe.members, seed, official=is_whole)
            plans.append(Plan(inner, seed, scored, fold))

    keys = {method.name: method_key(data, method) for method in chosen}
    # Other machines' workers may have a device that this one lacks.
    where = inputs_for(recipe, asked_device=device).device(here=effective_n_jobs(n_jobs) == 1)
    return Design(chosen, recipe, where, plans, official, keys)


def method_for(data: Graded, method: str | Method) -> Method:
    return as_method(kind_for(data).own_methods.get(str(method).lower(), method))


def method_key(data: Graded, method: Method) -> str:
    """It includes what the loss and the head compute on a fixed batch, so a faulty one fails."""
    return key_of(describe(method), behaviour(method, data.n_grades, votes=data.votes is not None))


def warn_of_findings(data: Graded) -> None:
    """Warn of the audit's findings before training, which they affect."""
    audit = dataclasses.replace(data.audit(), decisions=())
    if data._patients_waived:
        audit = dataclasses.replace(audit, unknown_patients=())
    if audit:
        warn(f"{data.name}: {audit}")


def _checked_methods(data: Graded, methods: Iterable[str | Method]) -> list[Method]:
    listed = [methods] if isinstance(methods, str | Method) else methods
    chosen = [method_for(data, each) for each in listed]
    names = [each.name for each in chosen]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"methods must hold at least one method, and no name twice, got {names}.")
    return chosen


def _checked_seeds(seeds: int | Iterable[int]) -> list[int]:
    listed = list(seeds if isinstance(seeds, Iterable) else range(seeds))
    if not listed or len(set(listed)) < len(listed) or any(s < 0 or s != int(s) for s in listed):
        raise ValueError(f"seeds must be a count, or distinct integers from 0, got {seeds!r}.")
    return [int(seed) for seed in listed]
