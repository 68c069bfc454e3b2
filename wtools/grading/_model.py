"""A trained grader, which saves, loads and grades new cases."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn

from wtools._archive import key_of, read_archive, under, write_archive
from wtools._files import private_path
from wtools._messages import warn
from wtools._migrations import migrated
from wtools._scale import Scale
from wtools.grading._adapting import adapted, check_enough
from wtools.grading._backbones import network_arrays, restore_network
from wtools.grading._feed import Feed, Graded
from wtools.grading._loop import HISTORY
from wtools.grading._network import Network, load_arrays, on_cpu
from wtools.grading._patients import (
    marks_of,
    scores_for_referral,
    shared_with,
    tallies_of,
    warn_of_shared,
)
from wtools.grading._predictions import Predictions, columns_of, resampled_unit
from wtools.grading._recipe import MODULE, Recipe
from wtools.grading._splits import groups_of, official_split
from wtools.grading.inputs import Inputs, Part, check_graded, inputs_for
from wtools.ordinal import (
    HEADS,
    Head,
    Loss,
    Method,
    Reader,
    Reading,
    Referral,
    cut_on,
    head_class,
    intervals_within,
    referral_scores,
)
from wtools.readers import open_table

GRADE_ROLES = {"grade", "raters", "rater"}
OPTIONAL_OF_RULE = ("mode_weights", "recalibration")
PRIVATE = ("seen/", "run/", "calibration/")  # The arrays that are about single patients.


@dataclass(eq=False, repr=False)
class Model:
    """A trained grader, from `train`, `load_model` or `Comparison.model`. Not for clinical use.

    A model of images takes a `GradedImages`, a folder, or one or several files, arrays or Pillow
    images. A model of a table takes a `GradedFeatures`, a file, a DataFrame or an array, and finds
    its columns by their headings. All are prepared as the training cases were, and nothing of them
    is written to disk. A table's options are those of `read_graded_table`: ``case``, ``encoding``,
    ``sheet`` and ``decimal``, and ``missing`` and ``replace``, which add to those of training.
    One case may be a Series or a dict. A column that is empty, or in other units than in training,
    is an error.

    Grades are in your own labels. Probabilities are risks in the population that trained the model,
    or to which it was adapted.

    Attributes
    ----------
    settings : dict
        The method, the recipe, the grade names and the hardware, as they are stored.
    history : DataFrame
        A row for each member and epoch, with ``learning_rate``, ``loss``, ``val_loss`` and
        ``val_qwk`` (of the rounded mean; NaN where it is undefined).
    networks : list of torch.nn.Module
        The members, whose predictions are averaged.
    losses : list
        Each member's trained loss. Empty if the model was loaded without its `Method`.

    References
    ----------
    The manual's page :doc:`/docs/grading`.

    Examples
    --------
    >>> import wtools as wt
    >>> data, new = (wt.datasets.synthetic_table(80, seed=seed) for seed in (0, 1))
    >>> model = wt.train(data, preset="quick", progress=False)
    >>> model.predict_proba(new).shape
    (80, 5)
    >>> list(model.grade(new).columns)
    ['name', 'grade', 'p0', 'p1', 'p2', 'p3', 'p4']
    """

    settings: dict[str, Any]
    history: pd.DataFrame
    networks: list[Network]
    losses: list[Loss]
    _reader: Reader
    _arrays: dict[str, np.ndarray]  # What is stored beside the networks' weights.
    _module: nn.Module | None = None  # The user's backbone, as it was before training.
    _private: dict[str, np.ndarray] = field(default_factory=dict)

    def __repr__(self) -> str:
        local = f", adapted to {self.settings['adapted']}" if "adapted" in self.settings else ""
        return f"<Model: {self.settings['method']['name']} on {self.settings['data']}{local}>"

    def __getstate__(self) -> dict[str, Any]:
        """On the CPU, so that the pickle opens on a machine with no GPU."""
        held = {name: list(map(on_cpu, vars(self)[name])) for name in ("networks", "losses")}
        return vars(self) | held | {"_module": on_cpu(self._module), "_private": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_private" not in state:  # It was pickled in the days of format 3, or earlier.
            self.settings = migrated("model", 3, self.settings)
            self._arrays, self._private = _parted(self._arrays)
            self._adopt(self._reader)

    @property
    def grade_names(self) -> tuple[str, ...]:
        """The scale, lowest grade first, as text."""
        return tuple(self.settings["grade_names"])

    @property
    def scale(self) -> Scale:
        """The ordered grades. Its ``labels`` are what `grade` gives."""
        return Scale.named(self.grade_names, self.settings["labels"] or self.grade_names)

    @property
    def columns(self) -> tuple[str, ...]:
        """The headings that a new table must have. A model of images has none."""
        return self._inputs().columns

    @property
    def n_calibration(self) -> int:
        """How many cases fix its referrals and intervals: those held out, or that adapted it."""
        tallies = under("tallies/", self._arrays)
        return sum(map(len, scores_for_referral(tallies, 1)[1:])) if tallies else 0

    @property
    def knows_training_set(self) -> bool:
        """Whether it can find its training cases in another set: see `save`."""
        return "seen/inputs" in self._private

    def predict(self, images: Any, *, device: str | None = None, **options: Any) -> np.ndarray:
        """Each case's grade, in your own labels. A model of format 1 to 3 gives ranks from 0.

        A row of totals, or one with no value, gets NaN, or None if the labels are words.
        """
        predictions, is_case = self._all(images, device, options)
        grades = self._reader.grades(predictions)
        if not self._answers_in_ranks:
            grades = self.scale.at(grades)
        if is_case.all():
            return grades
        return np.where(is_case, grades, np.nan if grades.dtype.kind in "iuf" else np.array(None))

    def predict_proba(
        self, images: Any, *, device: str | None = None, **options: Any
    ) -> np.ndarray:
        """The probability of each grade, lowest first, of shape (cases, grades)."""
        predictions, is_case = self._all(images, device, options)
        return np.where(is_case[:, None], as_probabilities(predictions), np.nan)

    def grade(
        self,
        images: Any,
        *,
        referral: Referral | None = None,
        coverage: float | None = None,
        device: str | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """A table of each case's name, its grade, and its probabilities.

        Those are headed ``p0``, ``p1``, ..., lowest grade first; or ``p(1)``, ``p(2)``, ... if the
        grades have numbers that are not their ranks. A row that is no case has only its name.

        Parameters
        ----------
        referral : Referral, optional
            From this model's `referral`. Adds the column ``refer``.
        coverage : float, optional
            Adds ``low`` and ``high``: the ends of an interval that holds the true grade with this
            chance, if new cases are drawn as the calibration cases were.
        """
        tables = self.grade_in_parts(
            images, referral=referral, coverage=coverage, device=device, **options
        )
        return pd.concat(tables, ignore_index=True)

    def grade_in_parts(
        self,
        images: Any,
        *,
        referral: Referral | None = None,
        coverage: float | None = None,
        device: str | None = None,
        **options: Any,
    ) -> Iterator[pd.DataFrame]:
        """The table of `grade`, a part at a time, for more cases than memory holds."""
        self._check_own(referral)
        scale = self.scale
        headings = None if self._answers_in_ranks else scale.headings
        for names, predictions, is_case in self._parts(images, device, options):
            columns = {"grade": scale.at(self._reader.grades(predictions))}
            if referral is not None:
                columns["refer"] = referral.refers(predictions)
            if coverage is not None:
                columns["low"], columns["high"] = scale.at(self._intervals(predictions, coverage).T)
            decisions = pd.DataFrame(columns)
            if not is_case.all():  # Whole numbers and truth values need types that can be empty.
                decisions = decisions.convert_dtypes(convert_string=False)
            table = decisions.join(pd.DataFrame(columns_of(predictions, headings)))
            table = table[is_case].reindex(table.index)
            table.insert(0, "name", names)
            yield table

    def read_graded(
        self, table: str | PathLike, folder: str | PathLike | None = None, **options: Any
    ) -> Graded:
        """Read another graded set as the training set was read: on its scale, with its columns.

        The arguments are those of `read_graded_images` or `read_graded_table`, whichever suits the
        model. ``missing`` and ``replace`` add to those of training. Columns that were named to
        ``wtools train`` keep their roles, if this table has them.
        """
        options = {"grades": self.scale} | self._remembered(Path(table), options) | options
        paths = Path(table), None if folder is None else Path(folder)
        return self._as_trained(self._inputs().read_graded(*paths, options))

    def adapt(self, cases: Graded, *, device: str | None = None) -> "Model":
        r"""A new model for another population, from graded cases of it. The networks are shared.

        The probabilities are recalibrated by proportional odds on one score :math:`s`, this
        model's mean log-odds over the cuts of the scale, with a slope :math:`b \ge 0`:

        .. math:: \mathrm{logit}\, \Pr(y \ge k) = b s - \theta_k

        A regression is recalibrated by a line. The decision rule is fitted again, and the new
        model's `referral` and intervals rest on these cases. Adapting again starts afresh.

        Parameters
        ----------
        cases : GradedImages or GradedFeatures
            A random or consecutive sample of that population, as from `read_graded`. It needs ten
            patients for each grade of the scale, and a case of every grade that is expected in 1%
            of them. Its test split, and any cases that it shares with training, are left out.

        References
        ----------
        Cox (1958). Two further applications of a model for binary regression.

        Vovk (2015). Cross-conformal predictors.

        Examples
        --------
        >>> import wtools as wt
        >>> here, there = (wt.datasets.synthetic_table(300, seed=seed) for seed in (0, 1))
        >>> wt.train(here, preset="quick", progress=False).adapt(there).n_calibration
        300
        """
        data = self._unseen(cases)
        if split := official_split(data, groups_of(data), "test"):
            if not len(split[0]):
                raise ValueError(f"All of {data.name} is its test split. Read it with split=False.")
            data = data.subset(split[0])
        as_given = replace(self._reader, temperature=1.0, recalibration=None)
        outputs = replace(self, _reader=as_given)._predictions(data, device)
        check_enough(data, self._reader.calibrated(outputs), under("tallies/", self._arrays))
        reader, tallies = adapted(self._reader, self.settings["method"], outputs, data)
        arrays = self._arrays | {f"tallies/{name}": each for name, each in tallies.items()}
        training = under("seen/", self._private).items()
        private = {f"seen/{name}": each for name, each in training if "/" not in name}
        private |= {f"seen/local/{name}": each for name, each in marks_of(data).items()}
        settings = self.settings | {"adapted": data.name}
        return replace(self, settings=settings, _reader=reader, _arrays=arrays, _private=private)

    def referral(
        self,
        at_least: Any,
        sensitivity: float = 0.95,
        confidence: float = 0.95,
        *,
        on: Graded | None = None,
        device: str | None = None,
    ) -> Referral:
        """A threshold that refers cases of a grade or above, with a guaranteed sensitivity.

        It is fixed on the cases that `train` held out for calibration, that `compare` scored, or
        that `adapt` was given. Print it to see what it guarantees, and give it to `grade`.

        Parameters
        ----------
        at_least : label
            The lowest grade to refer. If no grade has a number, its rank from 0 will also do.
        sensitivity, confidence : float
            The share of those cases to refer, and the chance that the threshold achieves it.
        on : GradedImages or GradedFeatures, optional
            Other cases to fix it on. Any that share a patient or their inputs with training are
            left out. The model does not keep them: for that, use `adapt`.
        """
        rank = self._rank_of(at_least)
        if on is None:
            tallies = self._tallies()
            scores, shape = scores_for_referral(tallies, rank), tallies["shape"].tolist()
        else:
            data = self._unseen(on)
            predictions = self._predictions(data, device)
            scores = list(referral_scores(predictions, data.grades, groups_of(data), rank))
            shape = predictions.shape[1:]
        rule = Referral._of_scores(scores, rank, self.grade_names, shape, sensitivity, confidence)
        return replace(rule, _model=self._identity())

    def evaluate(
        self, data: Graded, *, referral: Referral | None = None, device: str | None = None
    ) -> pd.DataFrame:
        """This model's scores on a graded set, as `wtools.evaluate` gives them.

        A warning says if the set shares patients or inputs with training. A `referral` adds the
        ``sensitivity``, ``specificity`` and predictive values, ``ppv`` and ``npv``, that it has.
        """
        return self.predictions(data, referral=referral, device=device).scores()

    def predictions(
        self, data: Graded, *, referral: Referral | None = None, device: str | None = None
    ) -> Predictions:
        """Its answers for a graded set, beside the truth: the ``scores()`` are `evaluate`'s, and
        the ``table()`` has a row for each case."""
        self._check_own(referral)
        data = self._as_trained(data)
        warn_of_shared(under("seen/", self._private), data)
        outputs = self._predictions(data, device)
        return Predictions(
            self.scale,
            data.grades,
            self._reader.grades(outputs),
            outputs,
            groups_of(data),
            unit=resampled_unit(data),
            names=data.names,
            votes=data.votes,
            referral=referral,
        )

    def save(self, path: str | PathLike) -> None:
        """Write the model to one ``.npz`` file of arrays and JSON, which describes no one patient.

        Digests of the training cases go into a second file, with ``.private`` added to the name.
        Keep that one at home: `load_model` uses it, if it is there, to find them in another set.
        """
        self._write(path, {})
        if seen := under("seen/", self._private):
            write_archive(private_path(path), "private", {"model": self._identity()}, seen)

    def _write(self, path: str | PathLike, others: dict[str, np.ndarray]) -> None:
        """Beside what is named here, the arrays are ``network/``, ``loss/``, ``probe/`` and
        ``tallies/``. A run's `others` are the `PRIVATE` ones: the digests of the training cases,
        the predictions before any temperature, and the scored cases' grades and patients.
        """
        arrays = self._arrays | others | {"history": self.history[HISTORY].to_numpy(float)}
        arrays["thresholds"] = self._reader.thresholds
        for name in OPTIONAL_OF_RULE:
            if (array := getattr(self._reader, name)) is not None:
                arrays[name] = array
        for member, network in enumerate(self.networks):
            arrays |= network_arrays(network, member, self.settings["recipe"]["size"])
            if network.grade_weights is not None:
                arrays[f"grade_weights/{member}"] = network.grade_weights
        settings = self.settings | {"temperature": self._reader.temperature}
        settings["reading"] = None if callable(self._reader.reading) else self._reader.reading
        write_archive(path, "model", settings, arrays)

    def _identity(self) -> str:
        """Tells this training, or adaptation, from another that was saved under the same name."""
        history, recalibration = self.history[HISTORY].to_numpy(float), self._reader.recalibration
        return key_of(history) if recalibration is None else key_of(history, recalibration)

    def _check_own(self, referral: Referral | None) -> None:
        if referral is not None and referral._model not in (None, self._identity()):
            raise ValueError(
                "That referral rule is of another model, or of this one before or after adapting, "
                "so its threshold means nothing here. Take one from this model's referral()."
            )

    def _adopt(self, reader: Reader) -> None:
        """Take a decision rule, and tally the calibration cases' scores under it."""
        self._reader = reader
        if cases := under("calibration/", self._private):
            predictions = self._private["run/predictions"]
            tallies = tallies_of(reader, predictions, cases, rounded=not self._answers_in_ranks)
            self._arrays |= {f"tallies/{name}": tally for name, tally in tallies.items()}

    @property
    def _answers_in_ranks(self) -> bool:
        """Whether it was trained in format 1 to 3, and so keeps their answers."""
        return self.settings["labels"] is None

    def _rank_of(self, grade: Any) -> int:
        names = self.grade_names
        is_rank = isinstance(grade, Integral) and grade in range(1, len(names))
        in_ranks = self._answers_in_ranks and is_rank
        if in_ranks and self.scale.rank(grade) not in (None, grade):
            warn(
                f"To this model, of format 1 to 3, at_least={grade} is a rank from 0, so it "
                f'means the grade {names[grade]!r}. For the grade {grade}, give "{grade}".'
            )
        return cut_on(self.scale, grade, in_ranks=in_ranks)

    def _remembered(self, path: Path, given: dict[str, Any]) -> dict[str, Any]:
        """The options that ``wtools train`` was given, as far as they suit this table."""
        remembered, kept = self.settings.get("read_with", {}), {}
        if path.is_file():
            opening = {name: given[name] for name in ("encoding", "sheet") if name in given}
            table = open_table(path, [*self.columns, *remembered.get("grade", ())], **opening)
            for role, columns in remembered.items():
                if all(map(table.find, [columns] if isinstance(columns, str) else columns or [])):
                    kept[role] = columns
        if "patient_pattern" in remembered and "patient" not in given:
            kept["patient_pattern"] = remembered["patient_pattern"]
        if given.keys() & GRADE_ROLES:
            return {role: columns for role, columns in kept.items() if role not in GRADE_ROLES}
        return kept

    def _as_trained(self, data: Graded) -> Graded:
        check_graded(data, "A graded set")
        return self._inputs().conformed(data, self.grade_names)

    def _tallies(self) -> dict[str, np.ndarray]:
        if not (tallies := under("tallies/", self._arrays)):
            raise ValueError(
                "This model has no calibration cases, which neither training nor tuning saw. Train "
                "it with calibration=0.2 (--calibration), or adapt() it to other cases."
            )
        return tallies

    def _unseen(self, data: Graded) -> Graded:
        data = self._as_trained(data)
        shared, words = shared_with(under("seen/", self._private), data)
        advice = (
            "" if data.patients is None else " If other patients have the same ids, rename them."
        )
        if shared.all():
            raise ValueError(f"{words}. A guarantee needs cases that training never saw.{advice}")
        if shared.any():
            warn(f"{words}. They are left out.{advice}")
            return data.subset(~shared)
        return data

    def _intervals(self, predictions: np.ndarray, coverage: float) -> np.ndarray:
        (scores, weights), read = self._tallies()["intervals"], self._reader.grades(predictions)
        return intervals_within(scores, weights, predictions, read, len(self.grade_names), coverage)

    def _inputs(self, device: str | None = None) -> Inputs:
        stored = self.settings["recipe"]
        recipe = Recipe(**stored if self._module is None else stored | {"backbone": self._module})
        return inputs_for(recipe, settings=self.settings, arrays=self._arrays, asked_device=device)

    def _parts(
        self, cases: Any, device: str | None, options: dict[str, Any], *, every_row: bool = False
    ) -> Iterator[Part]:
        """Calibrated predictions, in parts, so that memory does not grow with `cases`."""
        inputs = self._inputs(device)
        inputs.device()  # A missing GPU fails before anything is read.
        for names, array, is_case in inputs.parts(cases, options, every_row=every_row):
            feed = Feed(array, names, inputs, self.settings["recipe"]["batch_size"])
            yield names, self._reader.calibrated(feed.averaged(self.networks)), is_case

    def _all(
        self, cases: Any, device: str | None, options: dict[str, Any]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Every row's prediction, and whether it is a case."""
        parts = [(each, is_case) for _, each, is_case in self._parts(cases, device, options)]
        predictions, is_case = map(np.concatenate, zip(*parts, strict=True))
        return predictions, is_case

    def _predictions(self, cases: Any, device: str | None = None) -> np.ndarray:
        """For cases that have their grades beside them, so that no row is a total."""
        parts = self._parts(cases, device, {}, every_row=True)
        return np.concatenate([predictions for _, predictions, _ in parts])


def as_probabilities(predictions: np.ndarray) -> np.ndarray:
    if predictions.ndim == 1:
        raise ValueError("This model's head gives one number, not probabilities: use predict.")
    return predictions


def _parted(arrays: dict[str, np.ndarray]) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The arrays that may be shared, and those about single patients."""
    private = {name: array for name, array in arrays.items() if name.startswith(PRIVATE)}
    return {name: array for name, array in arrays.items() if name not in private}, private


def load_model(
    path: str | PathLike, *, method: Method | None = None, backbone: nn.Module | None = None
) -> Model:
    """Read what `Model.save` wrote. No code in the file is ever run.

    Parameters
    ----------
    path : path
    method : Method, optional
        Code is stored by name and version alone, so a model with your own head or decision rule
        needs its method again. Give it also to get back a loss's learned parameters.
    backbone : torch.nn.Module, optional
        Likewise, your own backbone. If it was trained, a copy of it gets the stored weights. If it
        was frozen, it must have the weights that it had then.

    References
    ----------
    The manual's page :doc:`/docs/grading`.

    Examples
    --------
    >>> import wtools as wt
    >>> data = wt.datasets.synthetic_table(80)
    >>> model = wt.train(data, preset="quick", progress=False)
    >>> model.save("model.npz")
    >>> wt.load_model("model.npz").grade(data).equals(model.grade(data))
    True
    """
    settings, arrays = read_archive(path, "model")
    if (name := settings["recipe"]["backbone"]).startswith(MODULE) != (backbone is not None):
        way_out = "Give that module as backbone=" if backbone is None else "Leave out backbone="
        raise ValueError(f"{path} has the backbone {name!r}. {way_out}.")
    head, reading = _head_and_rule(path, settings, method)
    history = pd.DataFrame(arrays["history"], columns=HISTORY).astype({"member": int, "epoch": int})
    optional = map(arrays.get, OPTIONAL_OF_RULE)
    reader = Reader(reading, settings["temperature"], arrays["thresholds"], *optional)
    others = {name: array for name, array in arrays.items() if not name.startswith("network/")}
    shared, private = _parted(others)
    model = Model(settings, history, [], [], reader, shared, copy.deepcopy(backbone), private)
    inputs = model._inputs()
    for member in range(settings["recipe"]["members"]):
        with torch.random.fork_rng(devices=[]):
            network = inputs.network(head, len(model.grade_names))
            try:
                restore_network(network, member, arrays, settings)
            except RuntimeError as error:
                raise ValueError(f"The weights of {path} do not fit: {error}") from error
        network.grade_weights = arrays.get(f"grade_weights/{member}")
        model.networks.append(network)
        if method is not None:
            model.losses.append(copy.deepcopy(method.loss))
            load_arrays(model.losses[-1], under(f"loss/{member}/", arrays))
    model._adopt(reader)
    if private_path(path).is_file():
        owner, seen = read_archive(private_path(path), "private")
        if owner["model"] == model._identity():
            private |= {f"seen/{name}": array for name, array in seen.items()}
    return model


def _head_and_rule(
    path: str | PathLike, settings: dict[str, Any], method: Method | None
) -> tuple[type[Head], Reading]:
    stored = settings["method"]
    wanted = f"{path} was trained by the method {stored['name']!r}, version {stored['version']}"
    if method is None:
        if stored["head"] not in HEADS or settings["reading"] is None:
            raise ValueError(f"{wanted}, which has code of its own. Give it as method=.")
        return HEADS[stored["head"]], settings["reading"]
    if (method.name, method.version) != (stored["name"], stored["version"]):
        raise ValueError(f"{wanted}, not by {method.name!r}, version {method.version}.")
    # A built-in name such as "recommended" may have had another head when this was stored.
    return HEADS.get(stored["head"]) or head_class(method), settings["reading"] or method.reading
