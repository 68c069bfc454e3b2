"""The two ways in: `train` makes one model, and `compare` many, each kept on disk as it ends."""

import dataclasses
import importlib.metadata
from collections.abc import Hashable, Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from wtools._archive import key_of, read_archive, under
from wtools._files import cache_folder, writing_to
from wtools._messages import tqdm
from wtools.grading._comparison import Comparison, Run, comparison_of
from wtools.grading._design import (
    Design,
    method_for,
    method_key,
    plan,
    plan_for_use,
    warn_of_findings,
)
from wtools.grading._feed import Feed, Graded, Setup
from wtools.grading._fit import fit_model, fit_models
from wtools.grading._model import Model, load_model
from wtools.grading._outside import as_trained, marks_of, warn_of_shared
from wtools.grading._recipe import Recipe, candidates, own_module, stored_recipe
from wtools.grading._splits import Plan
from wtools.grading._stack import family
from wtools.grading.inputs import check_graded, inputs_for
from wtools.ordinal import Method

TRAINING_VERSION = 3  # Raise it when training changes, so that no old run is reused.
BATCH_WORK = 2**26  # Rows times features and outputs: about a minute of training.

Files = dict[tuple[str, Plan], Path]  # Each run's, by its method's name and its plan.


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
    preset : str or Recipe
        See `Recipe.preset`.
    calibration : float or "auto"
        The share of the patients that neither training nor tuning sees, on which `Model.referral`
        and intervals of grades are fixed. "auto" is a fifth, if there are 100 or more. With 0,
        all the cases train the model.
    seed : int
    device : str, optional
        By default CUDA (with mixed precision), else MPS, else the CPU. For a table, the CPU.
    progress : bool
        Show a progress bar.
    **settings
        Changes to the preset, such as ``epochs=5``: any parameter of `Recipe`.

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
    rows = plan_for_use(data, recipe.members, calibration, seed)
    setup = Setup.prepare(data, recipe, device, progress)
    return fit_model(setup, chosen, rows, progress=progress)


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

    Returns
    -------
    Comparison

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
    design = plan(
        data,
        methods,
        preset=preset,
        seeds=seeds,
        folds=folds,
        train_size=train_size,
        n_jobs=n_jobs,
        threads=threads,
        device=device,
        **settings,
    )
    warn_of_findings(data)
    shared = ""
    if test is not None:
        test, shared = _checked_test(test, data, design)
    home = _home(folder)

    # The inputs, and the training.
    setup = Setup.prepare(data, design.recipe, device, progress)
    files = _run_files(setup, design, home / "runs")
    _train_missing(setup, design, files, n_jobs, threads, progress)

    # The predictions.
    module = own_module(design.recipe)
    runs, told = _read_runs(setup, design, files, test)
    if train_size is not None:
        told["train_size"] = int(train_size)
    comparison = comparison_of(
        data, design.methods, runs, told, module=module, test=test, shared=shared
    )
    if folder is not None and save:
        comparison.save(home / "comparison.npz")
    return comparison


def _checked_test(test: Graded, data: Graded, design: Design) -> tuple[Graded, str]:
    """The test set, made like the training set, and in words what the two share."""
    inputs = inputs_for(design.recipe).fit(data, np.arange(len(data)))
    test = as_trained(test, "test", inputs, data.grade_names)
    seen = marks_of(data.subset(design.official[0]) if design.official else data)
    return test, warn_of_shared(seen, test)


def _home(folder: str | PathLike | None) -> Path:
    """Where the runs go. A folder that cannot be written fails before the images are decoded."""
    home = Path(cache_folder() if folder is None else folder).expanduser().absolute()
    with writing_to(home / "runs"):
        (home / "runs").mkdir(parents=True, exist_ok=True)
    return home


def _run_files(setup: Setup, design: Design, folder: Path) -> Files:
    """A run's name is a key of all that it depends on, so a file that exists can be used again."""
    data, of_inputs = setup.data, setup.inputs.settings
    shared = key_of(
        TRAINING_VERSION,
        importlib.metadata.version("wtools"),
        design.device.type,
        data.fingerprint,
        data.grade_names,
        stored_recipe(setup.recipe),
        of_inputs["backbone_digest"],
        of_inputs["table_options"] or None,
    )
    files = {}
    for rows in design.plans.values():
        rows_key = key_of((rows.splits, rows.scored))
        for name, key in design.method_keys.items():
            files[name, rows] = folder / f"{key_of(shared, key, rows.seed, rows_key)}.npz"
    return files


def _train_missing(
    setup: Setup,
    design: Design,
    files: Files,
    n_jobs: int | None,
    threads: int | None,
    progress: bool,
) -> None:
    pending = {
        rows: [method for method in design.methods if not _finished(files[method.name, rows])]
        for rows in design.plans.values()
    }
    n_workers, jobs = effective_n_jobs(n_jobs), []
    for methods, plans in _batches(setup, pending, n_workers):
        paths = [[files[method.name, rows] for method in methods] for rows in plans]
        shows_epochs = progress and n_workers == 1
        jobs.append(delayed(_run)(setup, methods, plans, paths, threads, shows_epochs))
    done = len(files) - sum(map(len, pending.values()))
    with tqdm(None, "Runs", len(files), initial=done, unit="run", disable=not progress) as bar:
        for count in Parallel(n_jobs, batch_size=1, return_as="generator_unordered")(jobs):
            bar.update(count)


def _finished(path: Path) -> bool:
    """A file that something else has damaged counts as missing, and is made again."""
    try:
        read_archive(path, "model")
    except (FileNotFoundError, ValueError):
        return False
    return True


def _batches(
    setup: Setup, pending: dict[Plan, list[Method]], n_workers: int
) -> Iterator[tuple[list[Method], list[Plan]]]:
    """Runs that train together. Each batch is short enough that an interruption loses little."""
    together: dict[tuple[str, ...], tuple[list[Method], list[Plan]]] = {}
    for rows, methods in pending.items():
        families: dict[Hashable, list[Method]] = {}
        for method in methods:
            if key := family(setup, method):
                families.setdefault(key, []).append(method)
            else:
                yield [method], [rows]
        for alike in families.values():
            together.setdefault(tuple(each.name for each in alike), (alike, []))[1].append(rows)
    width = setup.inputs.settings["n_features"]
    for alike, plans in together.values():
        per_row = width + 50 * len(alike) * len(candidates(setup.recipe))
        size = BATCH_WORK // (len(setup.data) * setup.recipe.members * per_row)
        size = max(1, min(size, len(plans) // n_workers))
        yield from ((alike, plans[start : start + size]) for start in range(0, len(plans), size))


def _run(
    setup: Setup,
    methods: list[Method],
    plans: list[Plan],
    paths: list[list[Path]],
    threads: int | None,
    progress: bool,
) -> int:
    """The worker writes the files itself, so the runs outlive whoever asked for them."""
    names = [each.name for each in methods]

    def keep(method: Method, rows: Plan, model: Model) -> None:
        model._write(paths[plans.index(rows)][names.index(method.name)], model._private)

    if not all(_finished(path) for of_plan in paths for path in of_plan):
        fit_models(setup, methods, plans, keep, threads=threads, progress=progress)
    return len(methods) * len(plans)


def _read_runs(
    setup: Setup, design: Design, files: Files, test: Graded | None
) -> tuple[list[Run], dict[str, Any]]:
    """Each run's predictions, and what the files tell of the training."""
    runs, hardware = [], set()
    for (seed, fold), rows in design.plans.items():
        for method in design.methods:
            path = files[method.name, rows]
            stored, arrays = read_archive(path, "model", "run/")
            if test is not None:
                arrays["run/outside"] = _graded_by(path, method, setup, test)
            runs.append(Run(method.name, seed, fold, path, **under("run/", arrays)))
            hardware.add(stored["hardware"])
    return runs, {
        "labels": stored["labels"],
        "scored": "the set's own split" if design.official else f"{runs[-1].fold + 1} folds",
        "recipe": stored["recipe"],
        "training_version": TRAINING_VERSION,
        "hardware": sorted(hardware),
        "versions": stored["versions"],
    }


def _graded_by(path: Path, method: Method, setup: Setup, test: Graded) -> np.ndarray:
    """A stored model grades the test set, so that adding one repeats no training."""
    model = load_model(path, method=method, backbone=own_module(setup.recipe))
    inputs = dataclasses.replace(setup.inputs, settings=model.settings)
    return Feed(inputs.transform(test), inputs, setup.recipe.batch_size).averaged(model.networks)
