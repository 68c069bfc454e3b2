"""The two ways in: `train` makes one model, and `compare` many."""

import dataclasses
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from wtools._files import cache_folder, writing_to
from wtools._messages import warn
from wtools.grading._comparison import Comparison, comparison_of
from wtools.grading._feed import Graded, Setup
from wtools.grading._fit import fit_model
from wtools.grading._model import Model
from wtools.grading._patients import marks_of, warn_of_shared
from wtools.grading._recipe import Recipe
from wtools.grading._runs import Design, run_files, train_missing
from wtools.grading._splits import single_plan
from wtools.grading.inputs import check_graded, inputs_for, method_for
from wtools.ordinal import Method, method_key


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
    data, method, seed, preset, device, progress, **settings
        As in `compare`. The set's test split, if it has one, is not used.
    calibration : float or "auto"
        The share of the patients that neither training nor tuning sees, on which `Model.referral`
        and intervals of grades are fixed. "auto" is a fifth, if there are 100 or more. With 0,
        all the cases train the model.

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
    method_key(chosen, data.n_grades, votes=data.votes is not None)
    inputs_for(recipe, asked_device=device).device()
    _warn_of_findings(data)
    plan = single_plan(data, recipe.members, calibration, seed)
    return fit_model(Setup.prepare(data, recipe, device, progress), chosen, plan, progress=progress)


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
        By default each worker takes CUDA, else MPS, else the CPU. For a table, the CPU.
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
    design = Comparison.plan(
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
    _warn_of_findings(data)
    test, shared = (None, "") if test is None else _checked_test(test, data, design)
    home = Path(cache_folder() if folder is None else folder).expanduser().absolute()
    with writing_to(home / "runs"):  # It fails before the images are decoded.
        (home / "runs").mkdir(parents=True, exist_ok=True)

    # The inputs.
    setup = Setup.prepare(data, design.recipe, device, progress)

    # The training.
    files = run_files(setup, design, home / "runs")
    train_missing(setup, design, files, n_jobs, threads, progress)

    # The predictions.
    comparison = comparison_of(setup, design, files, test, shared)
    if folder is not None and save:
        comparison.save(home / "comparison.npz")
    return comparison


def _warn_of_findings(data: Graded) -> None:
    """Warn of the audit's findings before training, which they affect."""
    audit = dataclasses.replace(data.audit(), decisions=())
    if data._patients_waived:
        audit = dataclasses.replace(audit, unknown_patients=())
    if audit:
        warn(f"{data.name}: {audit}")


def _checked_test(test: Graded, data: Graded, design: Design) -> tuple[Graded, str]:
    """The external set, made like `data`, and what it shares with training, in words."""
    check_graded(test, "test")
    fitted = inputs_for(design.recipe).fit(data, np.arange(len(data)))
    test = fitted.conformed(test, data.grade_names)
    training = data.subset(design.official[0]) if design.official else data
    return test, warn_of_shared(marks_of(training), test)
