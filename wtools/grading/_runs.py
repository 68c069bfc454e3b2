"""A comparison's runs: each method by each plan. Each is a file, so that a call can resume."""

import dataclasses
import importlib.metadata
from collections.abc import Container, Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from joblib import Parallel, delayed, effective_n_jobs

from wtools._archive import key_of, read_archive, under
from wtools._messages import tqdm
from wtools.grading._feed import Feed, Graded, Setup
from wtools.grading._fit import fit_models
from wtools.grading._model import Model, load_model
from wtools.grading._recipe import Recipe, candidates, own_module, stored_recipe
from wtools.grading._splits import Plan, Split
from wtools.grading._stack import family
from wtools.ordinal import Method

TRAINING_VERSION = 3  # Raise it when training changes, so that no old run is reused.
BATCH_WORK = 2**26  # Rows times features and outputs: about a minute of training.

RunName = tuple[str, int, int]  # Its method, seed and fold.
Files = dict[RunName, Path]


@dataclass(frozen=True)
class Design:
    """What a comparison would train: each of the `methods`, by the `recipe`, on the `device`."""

    methods: list[Method]
    recipe: Recipe
    device: torch.device
    plans: list[Plan]  # For each seed and fold.
    official: Split | None  # The set's own split, if that is scored.
    train_size: int | None
    method_keys: dict[str, str]


@dataclass(frozen=True, eq=False)
class Run:
    """One model's raw predictions, for the scored rows, its validation rows and any test set."""

    method: str
    seed: int
    fold: int
    path: Path
    rows: np.ndarray
    predictions: np.ndarray
    validation_rows: np.ndarray
    validation: np.ndarray
    outside: np.ndarray | None = None

    def columns(self) -> dict[str, Any]:
        return {"method": self.method, "seed": self.seed, "fold": self.fold}


def run_files(setup: Setup, design: Design, folder: Path) -> Files:
    """A file's name is a key of all that its run depends on."""
    shared = key_of(
        TRAINING_VERSION,
        importlib.metadata.version("wtools"),
        design.device.type,
        setup.data.fingerprint,
        setup.data.grade_names,
        stored_recipe(setup.recipe),
        setup.inputs.settings["backbone_digest"],
        setup.inputs.settings["table_options"] or None,
    )
    files = {}
    for plan in design.plans:
        rows_key = key_of((plan.splits, plan.scored))
        for name, of_method in design.method_keys.items():
            key = key_of(shared, of_method, plan.seed, rows_key)
            files[name, plan.seed, plan.fold] = folder / f"{key}.npz"
    return files


def train_missing(
    setup: Setup, design: Design, files: Files, n_jobs: int | None, threads: int | None, bars: bool
) -> None:
    missing = {run for run, path in files.items() if not _finished(path)}
    n_workers, jobs = effective_n_jobs(n_jobs), []
    for methods, plans in _batches(setup, design, missing, n_workers):
        runs = [_name(method, plan) for method in methods for plan in plans]
        own = {run: files[run] for run in runs}
        jobs.append(delayed(_train)(setup, methods, plans, own, threads, bars and n_workers == 1))
    done = len(files) - len(missing)
    with tqdm(None, "Runs", len(files), initial=done, unit="run", disable=not bars) as bar:
        for count in Parallel(n_jobs, batch_size=1, return_as="generator_unordered")(jobs):
            bar.update(count)


def read_runs(
    setup: Setup, design: Design, files: Files, test: Graded | None
) -> tuple[list[Run], dict[str, Any]]:
    """Each run's predictions, and what the files tell of the training."""
    runs, stored = [], []
    methods, recipe = {method.name: method for method in design.methods}, setup.recipe
    for (name, seed, fold), path in files.items():
        settings, arrays = read_archive(path, "model", "run/")
        if test is not None:  # The stored model grades it, so that adding one repeats no training.
            model = load_model(path, method=methods[name], backbone=own_module(recipe))
            inputs = dataclasses.replace(setup.inputs, settings=model.settings)
            feed = Feed(inputs.transform(test), test.names, inputs, recipe.batch_size)
            arrays["run/outside"] = feed.averaged(model.networks)
        runs.append(Run(name, seed, fold, path, **under("run/", arrays)))
        stored.append(settings)
    return runs, {
        "labels": stored[-1]["labels"],
        "scored": "the set's own split" if design.official else f"{runs[-1].fold + 1} folds",
        "recipe": stored[-1]["recipe"],
        "training_version": TRAINING_VERSION,
        "hardware": sorted({settings["hardware"] for settings in stored}),
        "versions": stored[-1]["versions"],
    }


def _batches(
    setup: Setup, design: Design, missing: Container[RunName], n_workers: int
) -> Iterator[tuple[list[Method], list[Plan]]]:
    """Runs that train together. Each batch is so short that an interruption loses little."""
    together: dict[tuple[str, ...], tuple[list[Method], list[Plan]]] = {}
    for plan in design.plans:
        families: dict[Hashable, list[Method]] = {}
        for method in design.methods:
            if _name(method, plan) not in missing:
                continue
            if key := family(setup, method):
                families.setdefault(key, []).append(method)
            else:
                yield [method], [plan]
        for alike in families.values():
            together.setdefault(tuple(each.name for each in alike), (alike, []))[1].append(plan)
    width, n_candidates = setup.inputs.settings["n_features"], len(candidates(setup.recipe))
    for alike, plans in together.values():
        work = len(setup.data) * setup.recipe.members * (width + 50 * len(alike) * n_candidates)
        size = max(1, min(BATCH_WORK // work, len(plans) // n_workers))
        for start in range(0, len(plans), size):
            yield alike, plans[start : start + size]


def _name(method: Method, plan: Plan) -> RunName:
    return method.name, plan.seed, plan.fold


def _finished(path: Path) -> bool:
    """A file that something else has damaged counts as missing, and is made again."""
    try:
        read_archive(path, "model")
    except (FileNotFoundError, ValueError):
        return False
    return True


def _train(
    setup: Setup,
    methods: list[Method],
    plans: list[Plan],
    files: Files,
    threads: int | None,
    progress: bool,
) -> int:
    """The worker writes the files itself, so the runs outlive whoever asked for them."""

    def keep(method: Method, plan: Plan, model: Model) -> None:
        model._write(files[_name(method, plan)], model._private)

    if not all(map(_finished, files.values())):  # Another process may have trained them since.
        fit_models(setup, methods, plans, keep, threads=threads, progress=progress)
    return len(files)
