"""The two ways in: `train` makes one model, and `compare` many, each of which is a file."""

import dataclasses
import importlib.metadata
from collections.abc import Container, Hashable, Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from wtools._archive import key_of, read_archive, under
from wtools._files import cache_folder, writing_to
from wtools._messages import tqdm
from wtools.grading._comparison import Comparison, Run, comparison_of
from wtools.grading._design import Design, design_of, method_for, method_key, warn_of_findings
from wtools.grading._feed import Feed, Graded, Setup
from wtools.grading._fit import fit_model, fit_models
from wtools.grading._model import Model, load_model
from wtools.grading._patients import marks_of, warn_of_shared
from wtools.grading._recipe import Recipe, candidates, own_module, stored_recipe
from wtools.grading._splits import (
    Plan,
    groups_of,
    held_for_calibration,
    inner_splits,
    official_split,
)
from wtools.grading._stack import family
from wtools.grading.inputs import check_graded, inputs_for
from wtools.ordinal import Method

TRAINING_VERSION = 3  # Raise it when training changes, so that no old run is reused.
BATCH_WORK = 2**26  # Rows times features and outputs: about a minute of training.

RunName = tuple[str, int, int]  # Its method, seed and fold.


def train(
    data: Graded,
    method: str | Method = "recommended",
    *,
    preset: str | Recipe = "auto",
    calibration: float | str = "auto",
    seed: int = 0,
    device: str | None = None,
    progress: bool = True,
    **settings: Any,
) -> Model:
    """Train one method, and return a model that grades new images or rows.

    Parameters
    ----------
    data : GradedImages or GradedFeatures
        Its test split, if it has one, is not used. With `votes`, their histogram is the target.
    method : str or Method
        See `method_names`.
    calibration : float or "auto"
        The share of the patients that neither training nor tuning sees, on which `Model.referral`
        and intervals of grades are fixed. "auto" is a fifth, if there are 100 or more. With 0,
        all the cases train the model.
    seed, preset, device, progress, **settings
        As in `compare`.

    References
    ----------
    The manual's page :doc:`/docs/grading`.

    Examples
    --------
    >>> import wtools as wt
    >>> data, new = (wt.datasets.synthetic_table(80, seed=seed) for seed in (0, 1))
    >>> model = wt.train(data, "cumulative-link", preset="quick", progress=False)
    >>> wt.qwk(new.labels, model.predict(new)) > 0.4  # Chance is 0.
    True
    """
    check_graded(data, "data")
    chosen, recipe = method_for(data, method), Recipe.preset(preset, data, **settings)
    # A faulty loss or a missing GPU fails before the images are decoded.
    method_key(data, chosen)
    inputs_for(recipe, asked_device=device).device()
    warn_of_findings(data)
    groups = groups_of(data)
    official = official_split(data, groups, "test")
    rows = np.arange(len(data)) if official is None else official[0]
    rows, held = held_for_calibration(data, groups, rows, calibration, seed)
    plan = Plan(inner_splits(data, groups, rows, recipe.members, seed, official=True), seed, held)
    setup = Setup.prepare(data, recipe, device, progress)
    return fit_model(setup, chosen, plan, progress=progress)


def compare(
    data: Graded,
    methods: Iterable[str | Method] = ("ce", "recommended"),
    *,
    test: Graded | None = None,
    preset: str | Recipe = "auto",
    seeds: int | Iterable[int] = 3,
    folds: int | None = None,
    train_size: int | None = None,
    folder: str | PathLike | None = None,
    n_jobs: int | None = None,
    threads: int | None = None,
    device: str | None = None,
    progress: bool = True,
    save: bool = True,
    **settings: Any,
) -> Comparison:
    """Train and score methods on the same folds and seeds, with the same recipe and tuning.

    Early stopping, tuning and decision rules use validation cases from the training part only.
    Each run is stored as it finishes, so the same call resumes after an interruption.

    Parameters
    ----------
    data : GradedImages or GradedFeatures
        With `votes`, their histogram is the target, and the raters' agreement is reported.
    methods : iterable of str or Method
        See `method_names`.
    test : GradedImages or GradedFeatures, optional
        An external test set, which every run grades and none learns from: see `Comparison.test`. A
        warning says if it shares patients or inputs with `data`.
    preset : str or Recipe
        See `Recipe.preset`.
    seeds : int or iterable of int
        How many, or which. A seed sets the folds, the first weights and the batches.
    folds : int, optional
        Cross-validate over all cases, keeping a patient or identical inputs together. By default
        the set's own test (or else validation) split is scored; a set with neither gets five
        folds, or ten for fundus images under the "paper" preset.
    train_size : int, optional
        Train and tune on at most so many cases, for a learning curve. Each seed draws other
        patients from the training part, and a larger size includes a smaller one's.
    folder : path, optional
        Where runs are stored, with the result as ``comparison.npz``. By default runs go in the
        user's cache.
    n_jobs : int, optional
        Runs at a time, through joblib. ``joblib.parallel_config`` can send them to Dask.
    threads : int, optional
        torch threads for each run. With the same number, a CPU gives the same results: on tables
        and frozen features, where runs train together, the same within rounding.
    device : str, optional
        By default each worker takes CUDA (with mixed precision), else MPS, else the CPU. For a
        table, the CPU.
    progress : bool
        Show progress bars.
    save : bool
        Write ``comparison.npz`` in `folder`. The runs are stored in any case.
    **settings
        Changes to the preset, such as ``epochs=5``: any parameter of `Recipe`.

    References
    ----------
    The manual's page :doc:`/docs/grading`.

    Examples
    --------
    >>> import wtools as wt
    >>> data = wt.datasets.synthetic_table(80)
    >>> small = dict(preset="quick", seeds=1, folds=2, progress=False)
    >>> table = wt.compare(data, ["ce", "cramer"], folder="runs", **small).table(resamples=100)
    >>> (table["qwk_low"] > 0).to_dict()  # Both confidence intervals lie above chance.
    {'ce': True, 'cramer': True}
    """
    # The labels, and the splits.
    of_splits: dict[str, Any] = {"seeds": seeds, "folds": folds, "train_size": train_size}
    of_workers: dict[str, Any] = {"n_jobs": n_jobs, "threads": threads, "device": device}
    design = design_of(data, methods, preset=preset, **of_splits, **of_workers, **settings)
    warn_of_findings(data)
    shared = ""
    if test is not None:
        check_graded(test, "test")
        fitted = inputs_for(design.recipe).fit(data, np.arange(len(data)))
        test = fitted.conformed(test, data.grade_names)
        training = data.subset(design.official[0]) if design.official else data
        shared = warn_of_shared(marks_of(training), test)
    home = Path(cache_folder() if folder is None else folder).expanduser().absolute()
    with writing_to(home / "runs"):  # It fails before the images are decoded.
        (home / "runs").mkdir(parents=True, exist_ok=True)

    # The inputs.
    setup = Setup.prepare(data, design.recipe, device, progress)

    # The training.
    stored = _Runs(setup, design, home / "runs")
    stored.train_missing(n_jobs, threads, progress)

    # The predictions.
    module = own_module(design.recipe)
    runs, told = stored.read(test)
    if train_size is not None:
        told["train_size"] = int(train_size)
    comparison = comparison_of(
        data, design.methods, runs, told, module=module, test=test, shared=shared
    )
    if folder is not None and save:
        comparison.save(home / "comparison.npz")
    return comparison


class _Runs:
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
            for name, of_method in design.method_keys.items():
                key = key_of(shared, of_method, plan.seed, rows_key)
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
