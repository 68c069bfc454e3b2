"""Training one model for use."""

import dataclasses
import warnings
from numbers import Real
from typing import Any

import numpy as np

from wtools.grading._fit import Plan, fit_model
from wtools.grading._model import Model
from wtools.grading._outside import check_graded
from wtools.grading._recipe import Recipe
from wtools.grading._setup import Graded, Setup, device_for
from wtools.grading._splits import Split, groups_of, inner_splits, official_split
from wtools.ordinal import Method, as_method, behaviour
from wtools.readers import GradedFeatures

CALIBRATION_SHARE = 0.2
CALIBRATION_FROM = 100  # Patients. With fewer, a fifth is too few for a useful guarantee.


def method_for(data: Graded, method: str | Method) -> Method:
    """On a table, the name "recommended" stands for the cumulative link with the median."""
    if isinstance(data, GradedFeatures) and str(method).lower() == "recommended":
        return as_method("cumulative-link", name="recommended", reading="median")
    return as_method(method)


def warn_of_findings(data: Graded) -> None:
    """Warn of the audit's findings before training, which they affect."""
    audit = dataclasses.replace(data.audit(), decisions=())
    if data._patients_waived:
        audit = dataclasses.replace(audit, unknown_patients=())
    if audit:
        warnings.warn(f"{data.name}: {audit}", stacklevel=3)


def held_for_calibration(
    data: Graded, groups: np.ndarray, rows: np.ndarray, share: float | str, seed: int
) -> Split:
    """Hold out whole patients, drawn independently of their grades, as the guarantees require."""
    present = np.unique(groups[rows])
    if share == "auto":
        share = CALIBRATION_SHARE * (len(present) >= CALIBRATION_FROM)
    elif not isinstance(share, Real) or not 0 <= float(share) < 1:
        raise ValueError(f'calibration must be "auto", or a share from 0 to below 1: {share!r}.')
    if data.split is not None:
        present = np.setdiff1d(present, groups[data.split == "val"])
    drawn = np.random.default_rng(seed).permutation(present)[: round(float(share) * len(present))]
    is_held = np.isin(groups[rows], drawn)
    return rows[~is_held], rows[is_held]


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
    device_for(recipe, device)  # A missing GPU fails before the images are decoded.
    warn_of_findings(data)
    groups = groups_of(data)
    official = official_split(data, groups, "test")
    rows = np.arange(len(data)) if official is None else official[0]
    rows, held = held_for_calibration(data, groups, rows, calibration, seed)
    splits = inner_splits(data, groups, rows, recipe.members, seed, official=True)
    behaviour(chosen, data.n_grades, votes=data.votes is not None)  # A faulty loss fails early.
    setup = Setup.prepare(data, recipe, device, progress)
    plan = Plan(splits, seed, held if len(held) else None)
    return fit_model(setup, chosen, plan, device=device, progress=progress)
