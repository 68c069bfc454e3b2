"""A comparison's runs: each is a file, so that no finished one is ever trained again."""

import dataclasses
import importlib.metadata
from collections.abc import Container, Hashable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from wtools._archive import key_of, read_archive, under
from wtools._messages import tqdm
from wtools.grading._comparison import Run
from wtools.grading._design import Design
from wtools.grading._feed import Feed, Graded, Setup
from wtools.grading._fit import fit_models
from wtools.grading._model import Model, load_model
from wtools.grading._recipe import candidates, own_module, stored_recipe
from wtools.grading._splits import Plan
from wtools.grading._stack import family
from wtools.ordinal import Method

TRAINING_VERSION = 3  # Raise it when training changes, so that no old run is reused.
BATCH_WORK = 2**26  # Rows times features and outputs: about a minute of training.

RunName = tuple[str, int, int]  # Its method, seed and fold.


class Runs:
    """Each method by each plan. A file's name is a key of all that its run depends on."""

    def __init__(self, setup: Setup, design: Design, folder: Path) -> None:
        self.setup, self.design = setup, design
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
        self.files: dict[RunName, Path] = {}
        for plan in design.plans:
            rows_key = key_of((plan.splits, plan.scored))
            for name, method_key in design.method_keys.items():
                key = key_of(shared, method_key, plan.seed, rows_key)
                self.files[name, plan.seed, plan.fold] = folder / f"{key}.npz"

    def train_missing(self, n_jobs: int | None, threads: int | None, progress: bool) -> None:
        missing = {run: path for run, path in self.files.items() if not _finished(path)}
        n_workers, jobs = effective_n_jobs(n_jobs), []
        options = {"threads": threads, "progress": progress and n_workers == 1}
        for methods, plans in self._batches(missing, n_workers):
            runs = [_name(method, plan) for method in methods for plan in plans]
            files = {run: missing[run] for run in runs}
            jobs.append(delayed(_train)(self.setup, methods, plans, files, **options))
        total, done = len(self.files), len(self.files) - len(missing)
        with tqdm(None, "Runs", total, initial=done, unit="run", disable=not progress) as bar:
            for count in Parallel(n_jobs, batch_size=1, return_as="generator_unordered")(jobs):
                bar.update(count)

    def read(self, test: Graded | None) -> tuple[list[Run], dict[str, Any]]:
        """Each run's predictions, and what the files tell of the training."""
        runs, hardware = [], set()
        methods = {method.name: method for method in self.design.methods}
        for (name, seed, fold), path in self.files.items():
            stored, arrays = read_archive(path, "model", "run/")
            if test is not None:
                arrays["run/outside"] = self._grade(test, path, methods[name])
            runs.append(Run(name, seed, fold, path, **under("run/", arrays)))
            hardware.add(stored["hardware"])
        return runs, {
            "labels": stored["labels"],
            "scored": "the set's own split" if self.design.official else f"{fold + 1} folds",
            "recipe": stored["recipe"],
            "training_version": TRAINING_VERSION,
            "hardware": sorted(hardware),
            "versions": stored["versions"],
        }

    def _grade(self, test: Graded, path: Path, method: Method) -> np.ndarray:
        """A stored model grades the test set, so that adding one repeats no training."""
        recipe = self.setup.recipe
        model = load_model(path, method=method, backbone=own_module(recipe))
        inputs = dataclasses.replace(self.setup.inputs, settings=model.settings)
        return Feed(inputs.transform(test), inputs, recipe.batch_size).averaged(model.networks)

    def _batches(
        self, missing: Container[RunName], n_workers: int
    ) -> Iterator[tuple[list[Method], list[Plan]]]:
        """Runs that train together. Each batch is so short that an interruption loses little."""
        setup = self.setup
        together: dict[tuple[str, ...], tuple[list[Method], list[Plan]]] = {}
        for plan in self.design.plans:
            families: dict[Hashable, list[Method]] = {}
            for method in self.design.methods:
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
    files: dict[RunName, Path],
    **options: Any,
) -> int:
    """The worker writes the files itself, so the runs outlive whoever asked for them."""

    def keep(method: Method, plan: Plan, model: Model) -> None:
        model._write(files[_name(method, plan)], model._private)

    if not all(map(_finished, files.values())):  # Another process may have trained them since.
        fit_models(setup, methods, plans, keep, **options)
    return len(files)
