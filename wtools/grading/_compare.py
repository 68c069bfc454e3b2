"""Running methods over folds and seeds, with each finished run kept on disk."""

import copy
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
from wtools._messages import check_count, tqdm
from wtools.grading._comparison import Comparison, Run, comparison_of
from wtools.grading._encoding import Encoding
from wtools.grading._fit import Plan, fit_models
from wtools.grading._model import Model, averaged, load_model
from wtools.grading._outside import as_trained, check_graded, marks_of, warn_of_shared
from wtools.grading._recipe import Recipe, candidates, stored_recipe
from wtools.grading._setup import Graded, Setup, device_for
from wtools.grading._splits import deal, drawn, groups_of, inner_splits, official_split
from wtools.grading._stack import family
from wtools.grading._train import method_for, warn_of_findings
from wtools.ordinal import Method, behaviour, describe
from wtools.readers import GradedImages

TRAINING_VERSION = 3  # Raise it when training changes, so that no old run is reused.
BATCH_WORK = 2**26  # Rows times features and outputs: about a minute of training.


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
    chosen, recipe, plans, official = planned(
        data, methods, preset, seeds, folds, train_size, threads, **settings
    )
    identities = {each.name: _identity(each, data) for each in chosen}
    # Other machines' workers may have a device that this one lacks.
    device_kind = device_for(recipe, device, here=effective_n_jobs(n_jobs) == 1).type
    warn_of_findings(data)
    overlap = ""
    if test is not None:
        check_graded(test, "test")
        columns = None
        if not isinstance(data, GradedImages):
            columns = Encoding.fit(data.features, data.has_headings)
        test = as_trained(test, data.grade_names, columns)
        overlap = warn_of_shared(marks_of(data.subset(official[0]) if official else data), test)

    runs_folder = (
        Path(cache_folder() if folder is None else folder).expanduser().absolute() / "runs"
    )
    with writing_to(runs_folder):
        runs_folder.mkdir(parents=True, exist_ok=True)
    setup = Setup.prepare(data, recipe, device, progress)
    recipe = setup.recipe  # With the precision that this CPU gives.
    shared = key_of(
        *(TRAINING_VERSION, importlib.metadata.version("wtools"), device_kind),
        *(data.fingerprint, data.grade_names, stored_recipe(recipe), setup.backbone_digest),
        None if isinstance(data, GradedImages) else data.read_with,
    )
    paths = {}
    for (seed, fold), plan in plans.items():
        rows_key = key_of((plan.splits, plan.scored))
        for each in chosen:
            name = key_of(shared, identities[each.name], seed, rows_key)
            paths[each.name, seed, fold] = runs_folder / f"{name}.npz"

    options = {"device": device, "threads": threads}
    options["progress"] = progress and effective_n_jobs(n_jobs) == 1
    places = {plan: place for place, plan in plans.items()}
    pending = {
        plan: [each for each in chosen if not _finished(paths[each.name, *place])]
        for plan, place in places.items()
    }
    jobs = [
        delayed(_run)(
            [[paths[each.name, *places[plan]] for each in alike] for plan in batch],
            *(setup, alike, batch),
            **options,
        )
        for alike, batch in _batches(setup, pending, effective_n_jobs(n_jobs))
    ]
    done = len(paths) - sum(map(len, pending.values()))
    with tqdm(None, "Runs", len(paths), initial=done, unit="run", disable=not progress) as bar:
        for count in Parallel(n_jobs, batch_size=1, return_as="generator_unordered")(jobs):
            bar.update(count)

    runs, told = _gathered(paths, official is not None)
    if train_size is not None:
        told["train_size"] = int(train_size)
    module = None if isinstance(recipe.backbone, str) else copy.deepcopy(recipe.backbone)
    if test is not None:
        by_name = {each.name: each for each in chosen}
        models = (load_model(run.path, method=by_name[run.method], backbone=module) for run in runs)
        graded = zip(runs, _outside(models, setup, test, device, progress), strict=True)
        runs = [dataclasses.replace(run, outside=predictions) for run, predictions in graded]
    comparison = comparison_of(data, chosen, runs, told, module=module, test=test, shared=overlap)
    if folder is not None and save:
        comparison.save(runs_folder.parent / "comparison.npz")
    return comparison


def planned(
    data: Graded,
    methods: Iterable[str | Method],
    preset: str | Recipe = "auto",
    seeds: int | Iterable[int] = 3,
    folds: int | None = None,
    train_size: int | None = None,
    threads: int | None = None,
    **settings: Any,
) -> tuple[list[Method], Recipe, dict[tuple[int, int], Plan], tuple[np.ndarray, ...] | None]:
    """The checked methods and recipe, each seed's and fold's rows, and the set's own split."""
    check_graded(data, "data")
    chosen, seed_list = _checked_methods(methods, data), _checked_seeds(seeds)
    if train_size is not None:
        check_count("train_size", train_size)
    sized = data if train_size is None else data.subset(slice(train_size))  # Presets use the size.
    recipe, groups = Recipe.preset(preset, sized, **settings), groups_of(data)
    if threads is not None:
        check_count("threads", threads)
    official = None
    if folds is None:
        official = official_split(data, groups, "test") or official_split(data, groups, "val")
        folds = 10 if preset == "paper" and data.kind == "fundus" else 5
    check_count("folds", folds, 2)
    plans = {}
    for seed in seed_list:
        rows = np.arange(len(data))
        outer = [official] if official else deal(rows, data.grades, groups, folds, seed)
        for fold, (rows, scored) in enumerate(outer):
            is_whole = bool(official) and train_size is None
            rows = rows if train_size is None else drawn(rows, groups, train_size, seed)
            inner = inner_splits(data, groups, rows, recipe.members, seed, official=is_whole)
            plans[seed, fold] = Plan(inner, seed, scored)
    return chosen, recipe, plans, official


def _checked_methods(methods: Iterable[str | Method], data: Graded) -> list[Method]:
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


def _identity(method: Method, data: Graded) -> str:
    return key_of(describe(method), behaviour(method, data.n_grades, votes=data.votes is not None))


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
    for plan, methods in pending.items():
        families: dict[Hashable, list[Method]] = {}
        for method in methods:
            if key := family(method, setup.recipe):
                families.setdefault(key, []).append(method)
            else:
                yield [method], [plan]
        for alike in families.values():
            together.setdefault(tuple(each.name for each in alike), (alike, []))[1].append(plan)
    for alike, plans in together.values():
        per_row = setup.width() + 50 * len(alike) * len(candidates(setup.recipe))
        size = BATCH_WORK // (len(setup.data) * setup.recipe.members * per_row)
        size = max(1, min(size, len(plans) // n_workers))
        yield from ((alike, plans[start : start + size]) for start in range(0, len(plans), size))


def _run(
    paths: list[list[Path]], setup: Setup, methods: list[Method], plans: list[Plan], **options: Any
) -> int:
    """The worker writes the files itself, so the runs outlive whoever asked for them."""
    names = [each.name for each in methods]

    def keep(method: Method, plan: Plan, model: Model) -> None:
        model._write(paths[plans.index(plan)][names.index(method.name)], model._private)

    if not all(_finished(path) for of_plan in paths for path in of_plan):
        fit_models(setup, methods, plans, keep, **options)
    return len(methods) * len(plans)


def _outside(
    models: Iterable[Model], setup: Setup, test: Graded, device: str | None, progress: bool
) -> Iterator[np.ndarray]:
    """The stored models grade the test set, so that adding one repeats no training."""
    data = setup.data
    preparation = data._preparation if isinstance(data, GradedImages) else None
    outside = Setup.prepare(test, setup.recipe, device, progress, preparation)
    for model in models:
        feed = outside.feed(device, model.settings["preparation"])
        yield averaged(model.networks, feed, np.arange(len(test)))


def _gathered(
    paths: dict[tuple[str, int, int], Path], official: bool
) -> tuple[list[Run], dict[str, Any]]:
    runs, hardware = [], set()
    for (name, seed, fold), path in paths.items():
        stored, arrays = read_archive(path, "model", "run/")
        runs.append(Run(name, seed, fold, path, **under("run/", arrays)))
        hardware.add(stored["hardware"])
    return runs, {
        "labels": stored["labels"],
        "scored": "the set's own split" if official else f"{runs[-1].fold + 1} folds",
        "recipe": stored["recipe"],
        "training_version": TRAINING_VERSION,
        "hardware": sorted(hardware),
        "versions": stored["versions"],
    }
