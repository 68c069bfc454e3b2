"""The stored predictions of a comparison, and the tables made from them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from torch import nn

from wtools._archive import read_archive, under, write_archive
from wtools._messages import check_count
from wtools._scale import Scale
from wtools.grading._bootstrap import RESAMPLES
from wtools.grading._feed import Graded, Setup
from wtools.grading._model import Model, load_model
from wtools.grading._predictions import Draws, Predictions, resampled_unit
from wtools.grading._recipe import Recipe, own_module
from wtools.grading._reports import MARGINS, full_table, summary_table, verdict_table
from wtools.grading._runs import Design, Files, Run, read_runs
from wtools.grading._splits import checked_seeds, compared_plans, groups_of, official_split
from wtools.grading.inputs import check_graded, inputs_for, method_for
from wtools.ordinal import (
    READINGS,
    Method,
    Reader,
    Reading,
    as_reading,
    describe,
    method_key,
    weights_in,
)

RUN_ARRAYS = ("rows", "predictions", "validation_rows", "validation", "outside")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    r"""What `compare` found. Tables come from stored predictions, so nothing here trains.

    Each side of a confidence interval combines the bootstrap's half-width over cases with that of
    Student's t over seeds:

    .. math:: r = \sqrt{r_\mathrm{cases}^2 + r_\mathrm{seeds}^2}

    Attributes
    ----------
    settings : dict
        The data's name and scale, the methods, the recipe, what was scored and the hardware.

    References
    ----------
    Efron (1979). Bootstrap methods: another look at the jackknife.

    Zou and Donner (2008). Construction of confidence limits about effect measures: a general
    approach.

    Examples
    --------
    >>> import wtools as wt
    >>> data = wt.datasets.synthetic_table(80)
    >>> small = dict(preset="quick", seeds=1, folds=2, progress=False)
    >>> comparison = wt.compare(data, ["ce", "cramer"], folder="runs", **small)
    >>> len(comparison.predictions("ce"))  # Each case is held out once.
    80
    >>> comparison.verdicts(resamples=100).loc[("cramer", "qwk"), "verdict"]  # From one seed.
    'cannot be told'
    """

    settings: dict[str, Any]
    _images: dict[str, np.ndarray]  # Each case's name, grade, group and votes, for tables too.
    _runs: list[Run]
    _methods: dict[str, Method]  # Those in hand. The settings describe all, without their code.
    _rules: dict[str, dict[str, Any]] = field(default_factory=dict)  # Set by `reread`.
    _module: nn.Module | None = None  # The user's backbone.

    @staticmethod
    def plan(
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
        listed = [methods] if isinstance(methods, str | Method) else methods
        chosen = [method_for(data, each) for each in listed]
        names = [each.name for each in chosen]
        if not names or len(set(names)) < len(names):
            raise ValueError(
                f"methods must hold at least one method, and no name twice, got {names}."
            )
        seeds, sized, official = checked_seeds(seeds), data, None
        if train_size is not None:
            check_count("train_size", train_size)
            sized = data.subset(slice(train_size))  # Presets use the size.
        recipe = Recipe.preset(preset, sized, **settings)
        if threads is not None:
            check_count("threads", threads)
        if folds is None:
            groups = groups_of(data)
            official = official_split(data, groups, "test") or official_split(data, groups, "val")
            folds = 10 if preset == "paper" and data.kind == "fundus" else 5
        check_count("folds", folds, 2)
        plans = compared_plans(data, official, folds, seeds, recipe.members, train_size)
        has_votes = data.votes is not None
        keys = {each.name: method_key(each, data.n_grades, votes=has_votes) for each in chosen}
        # Other machines' workers may have a device that this one lacks.
        where = inputs_for(recipe, asked_device=device).device(here=effective_n_jobs(n_jobs) == 1)
        return Design(chosen, recipe, where, plans, official, train_size, keys)

    def __repr__(self) -> str:
        names = ", ".join(self.settings["methods"])
        return f"<Comparison on {self.settings['data']} of {names}: see .table() and .summary()>"

    @property
    def scale(self) -> Scale:
        """The ordered grades."""
        return Scale.named(self.settings["grade_names"], self.settings.get("labels"))

    @property
    def test(self) -> "Comparison":
        """The same runs scored on the external set that `compare` got as ``test``.

        Each fold's model grades all of that set, and is scored by itself.
        """
        if "test" not in self.settings:
            raise AttributeError("This comparison has no outside set. Give one as compare(test=).")
        labels = under("test/", self._images) | {"training_grades": self._images["grades"]}
        rows = np.arange(len(labels["grades"]))
        runs = [
            replace(run, rows=rows, predictions=run.outside, outside=None)
            for run in self._runs
            if run.outside is not None
        ]
        settings = self.settings | self.settings["test"] | {"scored": "an outside set"}
        del settings["test"]
        return replace(self, settings=settings, _images=labels, _runs=runs)

    def table(self, *, baseline: str | None = None, resamples: int = RESAMPLES) -> pd.DataFrame:
        """Each method's scores, with 95% confidence intervals.

        A seed's folds are pooled before it is scored, since a threshold, a kappa or a calibration
        error of a small fold is biased. The table has the mean over seeds.

        Parameters
        ----------
        baseline : str, optional
            The method that differences are taken from: by default "ce", or else the first.
        resamples : int
            Each draws patients (or images) with replacement, alike for all methods. Student's t
            adds the spread between seeds, which a single seed cannot show.

        Returns
        -------
        DataFrame
            Indexed by method. The scores are ``tnr_k`` (grades up to k against those above, at a
            TPR of 0.95), ``accuracy``, ``qwk``, ``mae``, ``auc``, ``nll``, ``rps`` and ``ece``;
            with votes, also ``qwk_between_raters``, ``qwk_with_raters`` and their MAEs. Each has
            more columns, such as ``qwk_low``, ``qwk_high``, ``qwk_sd`` (over seeds), and the
            paired ``qwk_diff``, ``qwk_diff_low``, ``qwk_diff_high``. ``grades_predicted`` counts
            the grades that a seed ever predicts, ``bootstrap`` says what was resampled, and
            ``notes`` says why a score was left out of a mean. The columns of an external set
            start with ``test_``.
        """
        baseline = self._baseline(baseline)
        table = full_table(self._draws(resamples), baseline, self.settings["bootstrap"])
        if "test" not in self.settings:
            return table
        outside = self.test.table(baseline=baseline, resamples=resamples)
        return table.join(outside.add_prefix("test_"))

    def verdicts(
        self,
        *,
        baseline: str | None = None,
        primary: str = "qwk",
        margins: Mapping[str, float] | None = None,
        resamples: int = RESAMPLES,
    ) -> pd.DataFrame:
        """Whether each method beats the baseline. Choose these options before you see a score.

        Parameters
        ----------
        baseline, resamples
            As for `table`.
        primary : str
            The score whose intervals are 95% each. Those of all the other scores are widened, to
            hold together with 95% confidence (Bonferroni).
        margins : dict, optional
            The scores to judge, each with the least gain that would matter. By default, 0.02 for
            ``qwk``, ``mae`` and ``accuracy``.

        Returns
        -------
        DataFrame
            Indexed by method and score. ``gain`` is above 0 where the method is the better, and
            has the interval ``low`` to ``high`` at its ``level``. The ``verdict`` is "a gain" if
            that lies above 0, "a loss" if below 0, "no gain beyond" the margin if below that, and
            else "cannot be told", as it always is from one seed.
        """
        baseline, margins = self._baseline(baseline), MARGINS if margins is None else margins
        return verdict_table(self._draws(resamples), baseline, primary, margins)

    def summary(self, *, baseline: str | None = None) -> pd.DataFrame:
        """The main columns of `table`, as text to read or to paste into a paper."""
        baseline = self._baseline(baseline)
        text = summary_table(self._draws(RESAMPLES), baseline)
        if "test" in self.settings:
            outside = self.test.summary(baseline=baseline)
            for score in ("qwk", "mae"):
                text.insert(list(text).index("grades_predicted"), f"test_{score}", outside[score])
            if shared := self.settings["test"]["shared"]:
                text["notes"] = [f"{note}; {shared}".removeprefix("; ") for note in text["notes"]]
        seeds = ", seeds" if len({run.seed for run in self._runs}) > 1 else " alone, from one seed"
        return text.rename_axis(columns=f"95% over {self.settings['bootstrap']}{seeds}")

    def scores(self) -> pd.DataFrame:
        """A row for each method, seed and fold, to show their spread. Report `table`, not a mean.

        ``notes`` says why a score is undefined.
        """
        rows, scale = [], self.scale
        for run in self._runs_of(*self.settings["methods"]):
            scores, reasons = self._joined([run], scale)._scores_under(np.ones((1, len(run.rows))))
            values = {score: value[0] for score, value in scores.items()}
            notes = "; ".join(f"{score}: {why}" for score, why in reasons.items())
            rows.append(run.columns() | values | {"notes": notes})
        return pd.DataFrame(rows)

    def predictions(self, method: str | None = None, *, ranks: bool = False) -> pd.DataFrame:
        """A row for each scored image of each run, of one method or of all.

        The columns are ``method``, ``seed``, ``fold``, ``image`` (its position in the data),
        ``name``, the true ``grade``, the ``predicted`` grade, and the probabilities, headed as in
        `Model.grade`, or a regression's ``output``. Grades are in your own labels.

        With `ranks`, and in a comparison of format 1 or 2, they are ranks from 0, and the
        probabilities are ``p0``, ``p1``, ...
        """
        scale = self.scale
        if ranks or "labels" not in self.settings:
            scale = Scale.listed(range(len(scale)))
        tables = []
        for run in self._runs_of(*self.settings["methods"] if method is None else [method]):
            columns = pd.DataFrame(run.columns() | {"image": run.rows})
            tables.append(columns.join(self._joined([run], scale).table()))
        return pd.concat(tables, ignore_index=True)

    def reread(
        self, *, reading: Reading | None = None, temperature: bool | None = None, suffix: str = ""
    ) -> "Comparison":
        """The same runs under another decision rule. See `Method` for the options.

        With a `suffix`, the old rows stay, and each gains a copy whose name ends with it.
        """
        changes: dict[str, Any] = {} if reading is None else {"reading": as_reading(reading)}
        changes |= {} if temperature is None else {"temperature": temperature}
        stored = self.settings["methods"]
        methods = stored | {name + suffix: each for name, each in stored.items()}
        twins = [replace(run, method=run.method + suffix) for run in self._runs] if suffix else []
        return replace(
            self,
            settings=self.settings | {"methods": methods},
            _runs=self._runs + twins,
            _methods=self._methods | {name + suffix: each for name, each in self._methods.items()},
            _rules=self._rules | {name + suffix: self._rule(name) | changes for name in stored},
        )

    def model(self, method: str, *, seed: int | None = None, fold: int = 0) -> Model:
        """The model of one run, by default that of the first seed.

        Its calibration cases are those that the run scored.
        """
        for run in self._runs_of(method):
            if seed in (None, run.seed) and fold == run.fold:
                model = load_model(
                    run.path, method=self._methods.get(method), backbone=self._module
                )
                model._adopt(self._reader(run))
                model.settings["method"] |= self._storable_rule(method)
                return model
        raise ValueError(f"{method!r} has no run with seed {seed} and fold {fold}.")

    def save(self, path: str | PathLike, *, folder: str | PathLike | None = None) -> None:
        """Write the settings and predictions to one ``.npz`` file. Models stay where they are.

        Those in ``runs`` beside the file are found there even if both are moved. If you write the
        file aside and then move it into place, give the `folder` in which it will lie.
        """
        home = Path(Path(path).parent if folder is None else folder).expanduser().absolute()
        # As an array of text, every name would take the room of the longest.
        texts = {key: each for key, each in self._images.items() if each.dtype == object}
        arrays = {f"images/{key}": each for key, each in self._images.items() if key not in texts}
        runs = []
        for number, run in enumerate(self._runs):
            named = {f"{number}/{name}": getattr(run, name) for name in RUN_ARRAYS}
            arrays |= {name: array for name, array in named.items() if array is not None}
            beside = run.path.parent.parent == home
            where = f"runs/{run.path.name}" if beside else str(run.path)
            runs.append([run.method, run.seed, run.fold, where])
        methods = self.settings["methods"]
        methods = {name: stored | self._storable_rule(name) for name, stored in methods.items()}
        write_archive(
            path,
            "comparison",
            self.settings | {"methods": methods, "runs": runs, "texts": texts},
            arrays,
        )

    def _runs_of(self, *methods: str) -> list[Run]:
        for method in methods:
            if method not in self.settings["methods"]:
                raise ValueError(f"{method!r} is not among {list(self.settings['methods'])}.")
        return [run for method in methods for run in self._runs if run.method == method]

    def _baseline(self, given: str | None) -> str:
        names = list(self.settings["methods"])
        baseline = given or next(name for name in ("ce", "mc", names[0]) if name in names)
        return self._runs_of(baseline)[0].method

    def _rule(self, method: str) -> dict[str, Any]:
        known = vars(self._methods[method]) if method in self._methods else None
        source = self._rules.get(method) or known or self.settings["methods"][method]
        return {"reading": source["reading"], "temperature": source["temperature"]}

    def _storable_rule(self, method: str) -> dict[str, Any]:
        rule = self._rule(method)
        return rule | {"reading": "function"} if callable(rule["reading"]) else rule

    def _reader(self, run: Run) -> Reader:
        """The method's decision rule, fitted on the run's validation cases."""
        grades = self._images.get("training_grades", self._images["grades"])
        truth, n_grades = grades[run.validation_rows], len(self.settings["grade_names"])
        reading, calibrate = self._rule(run.method).values()
        if "training_version" not in self.settings:  # Before format 3, whose runs hold risks.
            return Reader.fit(reading, calibrate, run.validation, truth, n_grades, guarded=False)
        counts = np.bincount(truth, minlength=n_grades)
        weights = weights_in(self.settings["methods"][run.method], counts)
        return Reader.fit(reading, calibrate, run.validation, truth, n_grades, weights)

    def _joined(self, runs: Sequence[Run], scale: Scale) -> Predictions:
        """The predictions of runs of one seed, each under its own decision rule, end to end."""
        outputs, predicted = [], []
        for run in runs:
            reader = self._reader(run)
            outputs.append(reader.calibrated(run.predictions))
            predicted.append(reader.grades(outputs[-1]))
        labels, rows = self._images, np.concatenate([run.rows for run in runs])
        return Predictions(
            scale,
            labels["grades"][rows],
            np.concatenate(predicted),
            np.concatenate(outputs),
            labels["groups"][rows],
            names=labels["names"][rows],
            votes=labels["votes"][rows] if "votes" in labels else None,
            seed=runs[0].seed,
        )

    def _pooled(self, method: str) -> list[Predictions]:
        """A seed's folds are joined, unless each of them graded all of an outside set."""
        runs, scale = self._runs_of(method), self.scale
        if "training_grades" in self._images:
            return [self._joined([run], scale) for run in runs]
        seeds = sorted({run.seed for run in runs})
        return [self._joined([run for run in runs if run.seed == seed], scale) for seed in seeds]

    def _draws(self, resamples: int) -> dict[str, Draws]:
        return {name: Draws(self._pooled(name), resamples) for name in self.settings["methods"]}


def comparison_of(
    setup: Setup, design: Design, files: Files, test: Graded | None, shared: str
) -> Comparison:
    """From the finished runs. `shared` tells what `test` has in common with training."""
    runs, of_training = read_runs(setup, design, files, test)
    methods, labels = {each.name: each for each in design.methods}, _labels(setup.data)
    settings = _about(setup.data) | {"grade_names": setup.data.grade_names} | of_training
    settings["methods"] = {name: describe(each) for name, each in methods.items()}
    if design.train_size is not None:
        settings["train_size"] = int(design.train_size)
    if test is not None:
        settings["test"] = _about(test) | {"shared": shared}
        labels |= {f"test/{name}": each for name, each in _labels(test).items()}
    return Comparison(settings, labels, runs, methods, _module=own_module(design.recipe))


def _about(data: Graded) -> dict[str, Any]:
    return {"data": data.name, "synthetic": data.synthetic, "bootstrap": resampled_unit(data)}


def _labels(data: Graded) -> dict[str, np.ndarray]:
    labels = {"names": data.names, "grades": data.grades, "groups": groups_of(data)}
    return labels | ({} if data.votes is None else {"votes": data.votes})


def load_comparison(
    path: str | PathLike, *, methods: list[Method] | None = None, backbone: nn.Module | None = None
) -> Comparison:
    """Read a stored comparison. No code in the file is ever run.

    Parameters
    ----------
    path : path
        What `Comparison.save` wrote, or the ``folder`` that `compare` was given.
    methods : list of Method, optional
        Those of your own methods that have their own head or decision rule.
    backbone : torch.nn.Module, optional
        Your own backbone, which only `Comparison.model` needs.

    References
    ----------
    The manual's page :doc:`/docs/grading`.

    Examples
    --------
    >>> import wtools as wt
    >>> data = wt.datasets.synthetic_table(80)
    >>> small = dict(preset="quick", seeds=1, folds=2, progress=False)
    >>> first = wt.compare(data, ["ce"], folder="runs", **small)
    >>> wt.load_comparison("runs").predictions().equals(first.predictions())
    True
    """
    file = Path(path).expanduser()
    if file.is_dir():
        file /= "comparison.npz"
    settings, arrays = read_archive(file, "comparison")
    given = {each.name: each for each in methods or []}
    for name, stored in settings["methods"].items():
        if name in given:
            usable = given[name].version == stored["version"]
        else:
            usable = stored["reading"] in READINGS or isinstance(stored["reading"], float)
        if not usable:
            raise ValueError(f"{file} needs {name!r}, version {stored['version']}, in methods=.")
    runs = [
        Run(name, seed, fold, file.absolute().parent / where, **under(f"{number}/", arrays))
        for number, (name, seed, fold, where) in enumerate(settings.pop("runs"))
    ]
    texts = {key: np.array(each, object) for key, each in settings.pop("texts", {}).items()}
    return Comparison(settings, under("images/", arrays) | texts, runs, given, _module=backbone)
