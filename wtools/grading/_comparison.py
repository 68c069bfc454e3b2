"""The stored predictions of a comparison, and the tables made from them."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from torch import nn

from wtools._archive import read_archive, under, write_archive
from wtools._scale import Scale
from wtools.grading._bootstrap import RESAMPLES
from wtools.grading._model import Model, columns_of, load_model
from wtools.grading._predictions import NO_INTERVAL, Draws, Predictions
from wtools.grading._verdicts import MARGINS, verdict, verdict_table
from wtools.ordinal import READINGS, Method, Reader, Reading, as_reading, weights_in

RUN_ARRAYS = ("rows", "predictions", "validation_rows", "validation", "outside")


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
    _images: dict[str, np.ndarray]
    _runs: list[Run]
    _methods: dict[str, Method]
    _rules: dict[str, dict[str, Any]] = field(default_factory=dict)  # Set by `reread`.
    _module: nn.Module | None = None  # The user's backbone.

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
        table = self._table(baseline, resamples)
        if "test" not in self.settings:
            return table
        return table.join(self.test._table(baseline, resamples).add_prefix("test_"))

    def _table(
        self, baseline: str | None, resamples: int, noted: tuple[str, ...] | None = None
    ) -> pd.DataFrame:
        names = list(self.settings["methods"])
        baseline = self._baseline(baseline)
        reference, rows = self._draws(baseline, resamples), []
        for name in names:
            draws = reference if name == baseline else self._draws(name, resamples)
            means: dict[str, float] = {}
            details: dict[str, float] = {}
            for score, values in draws.values.items():
                means[score], *bounds = draws.interval(score)
                found = *bounds, pd.Series(values[:, 0]).std(), *draws.difference(reference, score)
                ends = "low", "high", "sd", "diff", "diff_low", "diff_high"
                details |= {f"{score}_{end}": x for end, x in zip(ends, found, strict=True)}
            used = [np.hstack([each.predicted for each in seed]) for seed in self._pooled(name)]
            means["grades_predicted"] = float(np.mean([len(np.unique(each)) for each in used]))
            words = {"baseline": baseline, "bootstrap": self.settings["bootstrap"]}
            rows.append(means | details | words | {"notes": _notes(draws, noted)})
        return pd.DataFrame(rows, index=pd.Index(names, name="method"))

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
        self._of(baseline := self._baseline(baseline))
        draws = {name: self._draws(name, resamples) for name in self.settings["methods"]}
        return verdict_table(draws, baseline, primary, MARGINS if margins is None else margins)

    def summary(self, *, baseline: str | None = None) -> pd.DataFrame:
        """The main columns of `table`, as text to read or to paste into a paper."""
        shown: tuple[str, ...] = ("accuracy", "qwk", "mae", "auc", "nll")
        if "votes" in self._images:
            shown += ("qwk_with_raters", "qwk_between_raters")
        table = self._table(baseline, RESAMPLES, shown)

        def spelled(score: str, sign: str = "") -> list[str]:
            rows = table[[score, f"{score}_low", f"{score}_high"]].to_numpy()
            form = f"{{:{sign}.3f}} [{{:{sign}.3f}}, {{:{sign}.3f}}]"
            return ["" if np.isnan(row[0]) else form.format(*row) for row in rows]

        columns = {score: spelled(score) for score in shown}
        columns[f"qwk - {table['baseline'].iloc[0]}"] = spelled("qwk_diff", "+")
        is_judged = table["qwk_sd"].notna() & (table.index != table["baseline"])
        columns["verdict"] = [
            verdict(row.qwk_diff_low, row.qwk_diff_high, MARGINS["qwk"]) if judged else ""
            for row, judged in zip(table.itertuples(), is_judged, strict=True)
        ]
        text = pd.DataFrame(columns, index=table.index)
        text = text.join(table[["grades_predicted", "notes"]].round(1))
        if "test" in self.settings:
            outside = self.test.summary(baseline=baseline)
            for score in ("mae", "qwk"):
                text.insert(len(columns), f"test_{score}", outside[score])
            if shared := self.settings["test"]["shared"]:
                text["notes"] = [f"{note}; {shared}".removeprefix("; ") for note in text["notes"]]
        seeds = ", seeds" if len({run.seed for run in self._runs}) > 1 else " alone, from one seed"
        return text.rename_axis(columns=f"95% over {self.settings['bootstrap']}{seeds}")

    def scores(self) -> pd.DataFrame:
        """A row for each method, seed and fold, to show their spread. Report `table`, not a mean.

        ``notes`` says why a score is undefined.
        """
        rows = []
        for name in self.settings["methods"]:
            for run, predictions, predicted in self._read(name):
                cases = self._cases(run.rows, predictions, predicted)
                scores, reasons = cases.scores(np.ones((1, len(run.rows))))
                values = {score: value[0] for score, value in scores.items()}
                notes = "; ".join(f"{score}: {why}" for score, why in reasons.items())
                rows.append({"method": name, "seed": run.seed, "fold": run.fold, **values})
                rows[-1]["notes"] = notes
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
            scale = Scale.of([], range(len(scale)))
        frames = [
            pd.DataFrame(
                {"method": run.method, "seed": run.seed, "fold": run.fold, "image": run.rows}
                | {"name": self._images["names"][run.rows]}
                | {"grade": scale.at(self._images["grades"][run.rows])}
                | {"predicted": scale.at(predicted)}
                | columns_of(predictions, scale.headings)
            )
            for name in (self.settings["methods"] if method is None else [method])
            for run, predictions, predicted in self._read(name)
        ]
        return pd.concat(frames, ignore_index=True)

    def reread(
        self, *, reading: Reading | None = None, temperature: bool | None = None, suffix: str = ""
    ) -> "Comparison":
        """The same runs under another decision rule. See `Method` for the options.

        With a `suffix`, the old rows stay, and each gains a copy whose name ends with it.
        """
        given = {"reading": reading and as_reading(reading), "temperature": temperature}
        changes = {option: value for option, value in given.items() if value is not None}
        stored = self.settings["methods"]
        methods = stored | {name + suffix: each for name, each in stored.items()}
        twins = [replace(run, method=run.method + suffix) for run in self._runs if suffix]
        return Comparison(
            self.settings | {"methods": methods},
            self._images,
            self._runs + twins,
            self._methods | {name + suffix: each for name, each in self._methods.items()},
            self._rules | {name + suffix: self._rule(name) | changes for name in stored},
            self._module,
        )

    def model(self, method: str, *, seed: int | None = None, fold: int = 0) -> Model:
        """The model of one run, by default that of the first seed.

        Its calibration cases are those that the run scored.
        """
        for run in self._of(method):
            if seed in (None, run.seed) and fold == run.fold:
                model = load_model(
                    run.path, method=self._methods.get(method), backbone=self._module
                )
                model._adopt(self._reader(run))
                model.settings["method"] |= self._storable_rule(method)
                return model
        raise ValueError(f"{method!r} has no run with seed {seed} and fold {fold}.")

    def save(self, path: str | PathLike) -> None:
        """Write the settings and predictions to one ``.npz`` file. Models stay where they are."""
        self._write(path, Path(path).expanduser().parent)

    def _write(self, path: str | PathLike, folder: Path) -> None:
        """For a file that will lie in `folder`."""
        # As an array of text, every name would take the room of the longest.
        texts = {key: each for key, each in self._images.items() if each.dtype == object}
        arrays = {f"images/{key}": each for key, each in self._images.items() if key not in texts}
        runs, folder = [], folder.absolute()
        for number, run in enumerate(self._runs):
            named = {f"{number}/{name}": getattr(run, name) for name in RUN_ARRAYS}
            arrays |= {name: array for name, array in named.items() if array is not None}
            beside = run.path.parent.parent == folder  # Stored relative, so the folder can move.
            where = f"runs/{run.path.name}" if beside else os.fspath(run.path)
            runs.append([run.method, run.seed, run.fold, where])
        methods = self.settings["methods"]
        methods = {name: stored | self._storable_rule(name) for name, stored in methods.items()}
        write_archive(
            path,
            "comparison",
            self.settings | {"methods": methods, "runs": runs, "texts": texts},
            arrays,
        )

    def _of(self, method: str) -> list[Run]:
        if method not in self.settings["methods"]:
            raise ValueError(f"{method!r} is not among {list(self.settings['methods'])}.")
        return [run for run in self._runs if run.method == method]

    def _baseline(self, given: str | None) -> str:
        names = list(self.settings["methods"])
        return given or next(name for name in ("ce", "mc", names[0]) if name in names)

    def _rule(self, method: str) -> dict[str, Any]:
        known = vars(self._methods[method]) if method in self._methods else None
        source = self._rules.get(method) or known or self.settings["methods"][method]
        return {"reading": source["reading"], "temperature": source["temperature"]}

    def _storable_rule(self, method: str) -> dict[str, Any]:
        rule = self._rule(method)
        return rule | {"reading": "function"} if callable(rule["reading"]) else rule

    def _reader(self, run: Run) -> Reader:
        grades = self._images.get("training_grades", self._images["grades"])
        rule, truth = self._rule(run.method), grades[run.validation_rows]
        n_grades = len(self.settings["grade_names"])
        fitted_on = run.validation, truth, n_grades
        options: dict[str, Any] = {"guarded": False}
        if "training_version" in self.settings:  # From format 3, whose runs hold risks.
            counts = np.bincount(truth, minlength=n_grades)
            options = {"mode_weights": weights_in(self.settings["methods"][run.method], counts)}
        return Reader.fit(rule["reading"], rule["temperature"], *fitted_on, **options)

    def _read(self, method: str) -> Iterator[tuple[Run, np.ndarray, np.ndarray]]:
        for run in self._of(method):
            reader = self._reader(run)
            predictions = reader.calibrated(run.predictions)
            yield run, predictions, reader.grades(predictions)

    def _pooled(self, method: str) -> Iterator[list[Predictions]]:
        """The predictions of each seed, lowest first. Folds of different rows are joined."""
        by_seed: dict[int, list[tuple[np.ndarray, ...]]] = {}
        for run, predictions, predicted in self._read(method):
            by_seed.setdefault(run.seed, []).append((run.rows, predictions, predicted))
        for seed in sorted(by_seed):
            folds = by_seed[seed]
            if "training_grades" not in self._images:
                folds = [tuple(map(np.concatenate, zip(*folds, strict=True)))]
            yield [self._cases(*fold) for fold in folds]

    def _cases(self, rows: np.ndarray, outputs: np.ndarray, predicted: np.ndarray) -> Predictions:
        truth, patients = self._images["grades"][rows], self._images["groups"][rows]
        votes = self._images["votes"][rows] if "votes" in self._images else None
        names = self.settings["grade_names"]
        return Predictions(names, rows, truth, predicted, outputs, patients, votes)

    def _draws(self, method: str, resamples: int) -> Draws:
        return Draws(list(self._pooled(method)), self._images["groups"], resamples)


def _notes(draws: Draws, noted: tuple[str, ...] | None) -> str:
    undefined = Counter(each for seed in draws.reasons for each in seed.items())
    notes = [
        (score, f"undefined in {count} of {len(draws.reasons)} seeds: {why}")
        for (score, why), count in undefined.items()
    ]
    notes += [(score, f"without an interval: {NO_INTERVAL}") for score in draws.unbounded]
    scores: dict[str, list[str]] = {}
    for score, note in notes:
        if noted is None or score in noted:
            scores.setdefault(note, []).append(score)
    return "; ".join(f"{', '.join(names)} {note}" for note, names in scores.items())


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
