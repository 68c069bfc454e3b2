"""A trained grader, which saves, loads and grades new cases."""

import copy
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from inspect import signature
from itertools import islice
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn

from wtools._archive import key_of, private_path, read_archive, under, write_archive
from wtools._messages import warn, warn_unused
from wtools._migrations import migrated
from wtools._scale import Scale
from wtools.grading._encoding import Encoding
from wtools.grading._features import Features
from wtools.grading._loop import HISTORY, Feed, predictions_of
from wtools.grading._module import UserBackbone
from wtools.grading._networks import Network, outside_backbone
from wtools.grading._new_images import prepared
from wtools.grading._new_rows import Part, encoded, with_trainings
from wtools.grading._outside import as_trained, check_graded, shared_with, warn_of_shared
from wtools.grading._predictions import Predictions, columns_of
from wtools.grading._pretrained import Pretrained, library_version
from wtools.grading._recipe import MODULE, Recipe
from wtools.grading._setup import Graded, device_for
from wtools.grading._splits import groups_of
from wtools.grading._stored_preparations import restored_preparation
from wtools.grading._tallies import scores_for_referral, tallies_of
from wtools.ordinal import (
    HEADS,
    Loss,
    Method,
    Reader,
    Referral,
    cut_on,
    fresh_loss,
    head_class,
    intervals_within,
    referral_scores,
)
from wtools.readers import Table, read_graded_images, read_graded_table

IMAGES_AT_ONCE = 256
GRADE_ROLES = {"grade", "raters", "rater"}
FINE_TUNED = "backbone.model."  # In a network, the weights that transformers names.
PRIVATE = ("seen/", "run/", "calibration/")  # The arrays that are about single patients.
TABLE_OPTIONS = ("case", "encoding", "sheet", "decimal", "missing", "replace")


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

    Grades are in your own labels. Probabilities are risks in the population that trained the model.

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
        return f"<Model: {self.settings['method']['name']} on {self.settings['data']}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_private": {}}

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
        encoding = self._encoding()
        return tuple(encoding.kinds) if encoding else ()

    @property
    def n_calibration(self) -> int:
        """How many cases were held out, on which referrals and intervals of grades are fixed."""
        tallies = under("tallies/", self._arrays)
        return sum(map(len, scores_for_referral(tallies, 1)[1:])) if tallies else 0

    @property
    def knows_training_set(self) -> bool:
        """Whether it can find its training cases in another set: see `save`."""
        return bool(under("seen/", self._private))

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
        return self._tables(images, referral, coverage, device, **options)

    def read_graded(
        self, table: str | PathLike, folder: str | PathLike | None = None, **options: Any
    ) -> Graded:
        """Read another graded set as the training set was read: on its scale, with its columns.

        The arguments are those of `read_graded_images` or `read_graded_table`, whichever suits the
        model. ``missing`` and ``replace`` add to those of training. Columns that were named to
        ``wtools train`` keep their roles, if this table has them.
        """
        options = {"grades": self.scale} | self._remembered(Path(table), options) | options
        encoding = self._encoding()
        known = signature(read_graded_table if encoding else read_graded_images).parameters
        warn_unused("This grader", **{name: name not in known for name in options})
        options = {name: value for name, value in options.items() if name in known}
        if encoding is None:
            options["kind"] = self.settings["kind"]
            return self._as_trained(read_graded_images(Path(table), folder, **options))
        if folder is not None:
            raise ValueError("FOLDER is not for a table of features; leave it out")
        options = with_trainings(options, self.settings["table_options"])
        return self._as_trained(read_graded_table(Path(table), kinds=encoding.kinds, **options))

    def _remembered(self, path: Path, given: dict[str, Any]) -> dict[str, Any]:
        """The options that ``wtools train`` was given, as far as they suit this table."""
        remembered, kept = self.settings.get("read_with", {}), {}
        if path.is_file():
            reading = {name: given[name] for name in ("encoding", "sheet") if name in given}
            table = Table(path, [*self.columns, *remembered.get("grade", ())], **reading)
            for role, columns in remembered.items():
                if all(map(table.find, [columns] if isinstance(columns, str) else columns or [])):
                    kept[role] = columns
        if "patient_pattern" in remembered and "patient" not in given:
            kept["patient_pattern"] = remembered["patient_pattern"]
        if given.keys() & GRADE_ROLES:
            return {role: columns for role, columns in kept.items() if role not in GRADE_ROLES}
        return kept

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

        It is fixed on the cases that `train` held out for calibration, or that `compare` scored.
        Print it to see what it guarantees, and give it to `grade`.

        Parameters
        ----------
        at_least : label
            The lowest grade to refer. If no grade has a number, its rank from 0 will also do.
        sensitivity, confidence : float
            The share of those cases to refer, and the chance that the threshold achieves it.
        on : GradedImages or GradedFeatures, optional
            Other cases to fix it on, as from the place where it will be used. Any that share a
            patient or their inputs with training are left out.
        """
        rank = self._rank_of(at_least)
        if on is None:
            tallies = self._tallies()
            scores, shape = scores_for_referral(tallies, rank), tallies["shape"].tolist()
        else:
            predictions, grades, groups = self._on(on, device)
            scores = list(referral_scores(predictions, grades, groups, rank))
            shape = predictions.shape[1:]
        return Referral._of_scores(scores, rank, self.grade_names, shape, sensitivity, confidence)

    def evaluate(
        self, data: Graded, *, referral: Referral | None = None, device: str | None = None
    ) -> pd.DataFrame:
        """This model's scores on a graded set, as `wtools.evaluate` gives them.

        A warning says if the set shares patients or inputs with training. A `referral` adds the
        ``sensitivity`` and ``specificity`` that it has on this set.
        """
        return self.predictions(data, referral=referral, device=device).scores()

    def predictions(
        self, data: Graded, *, referral: Referral | None = None, device: str | None = None
    ) -> Predictions:
        """Its answers for a graded set, beside the truth: the ``scores()`` are `evaluate`'s, and
        the ``table()`` has a row for each case."""
        data = self._as_trained(data)
        warn_of_shared(under("seen/", self._private), data)
        outputs = self._predictions(data, device)
        return Predictions.of(data, self.scale, self._reader.grades(outputs), outputs, referral)

    def save(self, path: str | PathLike) -> None:
        """Write the model to one ``.npz`` file of arrays and JSON, which describes no one patient.

        Digests of the training cases go into a second file, with ``.private`` added to the name.
        Keep that one at home: `load_model` uses it, if it is there, to find them in another set.
        """
        self._write(path, {})
        if seen := under("seen/", self._private):
            write_archive(private_path(path), "private", {"model": self._identity()}, seen)

    def _write(self, path: str | PathLike, others: dict[str, np.ndarray]) -> None:
        arrays = self._arrays | others | {"history": self.history[HISTORY].to_numpy(float)}
        arrays["thresholds"] = self._reader.thresholds
        if self._reader.mode_weights is not None:
            arrays["mode_weights"] = self._reader.mode_weights
        for member, network in enumerate(self.networks):
            weights = state_arrays("", network)
            if isinstance(backbone := network.backbone, Pretrained):
                weights = {k: v for k, v in weights.items() if not k.startswith(FINE_TUNED)}
                weights |= {FINE_TUNED + k: v for k, v in backbone.checkpoint().items()}
            if network.grade_weights is not None:
                arrays[f"grade_weights/{member}"] = network.grade_weights
            if isinstance(backbone, Pretrained | UserBackbone):
                arrays[f"probe/{member}"] = backbone.probe(self.settings["recipe"]["size"])
            arrays |= {f"network/{member}/{name}": array for name, array in weights.items()}
        settings = self.settings | {"temperature": self._reader.temperature}
        settings["reading"] = None if callable(self._reader.reading) else self._reader.reading
        write_archive(path, "model", settings, arrays)

    def _identity(self) -> str:
        """Tells this training from another that was saved under the same name."""
        return key_of(self.history[HISTORY].to_numpy(float))

    def _adopt(self, reader: Reader) -> None:
        """Take a decision rule, and tally the calibration cases' scores under it."""
        self._reader = reader
        if cases := under("calibration/", self._private):
            predictions = reader.calibrated(self._private["run/predictions"])
            found = predictions, reader.grades(predictions), cases, len(self.grade_names)
            tallies = tallies_of(*found, rounded=not self._answers_in_ranks)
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

    def _as_trained(self, data: Graded) -> Graded:
        check_graded(data, "A graded set")
        return as_trained(data, self.grade_names, self._encoding())

    def _tallies(self) -> dict[str, np.ndarray]:
        if not (tallies := under("tallies/", self._arrays)):
            raise ValueError(
                "This model has no calibration cases, which neither training nor tuning saw. Train "
                "it with calibration=0.2 (--calibration), or give other cases to referral(on=)."
            )
        return tallies

    def _on(self, data: Graded, device: str | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        data = self._as_trained(data)
        shared, words = shared_with(under("seen/", self._private), data)
        if shared.all():
            raise ValueError(f"{words}. A guarantee needs cases that training never saw.")
        if shared.any():
            warnings.warn(f"{words}. They are left out.", stacklevel=3)
            data = data.subset(~shared)
        return self._predictions(data, device), data.grades, groups_of(data)

    def _intervals(self, predictions: np.ndarray, coverage: float) -> np.ndarray:
        (scores, weights), read = self._tallies()["intervals"], self._reader.grades(predictions)
        return intervals_within(scores, weights, predictions, read, len(self.grade_names), coverage)

    def _tables(
        self,
        cases: Any,
        referral: Referral | None,
        coverage: float | None,
        device: str | None,
        **options: Any,
    ) -> Iterator[pd.DataFrame]:
        scale = self.scale
        headings = None if self._answers_in_ranks else scale.headings
        for names, predictions, is_case in self._chunks(cases, device, **_checked(options)):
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

    def _predictions(self, cases: Any, device: str | None = None) -> np.ndarray:
        """For cases that have their grades beside them, so that no row is a total."""
        return np.concatenate([part[1] for part in self._chunks(cases, device, every_row=True)])

    def _all(
        self, cases: Any, device: str | None, options: dict[str, Any]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Every row's prediction, and whether it is a case."""
        parts = [part[1:] for part in self._chunks(cases, device, **_checked(options))]
        predictions, is_case = map(np.concatenate, zip(*parts, strict=True))
        return predictions, is_case

    def _chunks(self, cases: Any, device: str | None, **options: Any) -> Iterator[Part]:
        """Calibrated predictions, in parts, so that memory does not grow with `cases`."""
        recipe = _recipe(self.settings, self._module)
        where = device_for(recipe, device)
        if encoding := self._encoding():
            parts = encoded(cases, encoding, self.settings["table_options"], **options)
        else:
            warn_unused("A grader of images", **{name: name in options for name in TABLE_OPTIONS})
            parts = self._images(cases, recipe, where)
        for names, inputs, is_case in parts:
            feed = Feed(inputs, recipe, where)
            predictions = averaged(self.networks, feed, np.arange(len(names)))
            yield names, self._reader.calibrated(predictions), is_case

    def _images(self, cases: Any, recipe: Recipe, device: torch.device) -> Iterator[Part]:
        names, squares = prepared(cases, restored_preparation(self.settings), recipe.size)
        frozen = None
        if recipe.frozen:
            options = {"bfloat16": self.settings["grades_in_bfloat16"], "crop": recipe.crop}
            frozen = Features(self._backbone(recipe), recipe.contrast, device, **options)
        # Being strict, it runs `squares` to its end, where that gives its warnings.
        named = zip(names, squares, strict=True)
        while part := list(islice(named, IMAGES_AT_ONCE)):
            pixels = np.stack([square for _, square in part])
            inputs = frozen.of(pixels) if frozen else pixels
            yield [name for name, _ in part], inputs, np.ones(len(part), bool)

    def _encoding(self) -> Encoding | None:
        is_table = self.settings["kind"] == "table"
        return Encoding(**self.settings["preparation"]) if is_table else None

    def _backbone(self, recipe: Recipe) -> Pretrained | UserBackbone:
        """A frozen backbone is not stored, so it must be shown to be the one that was used."""
        with torch.random.fork_rng(devices=[]):
            backbone = outside_backbone(recipe)
        if "probe/frozen" in self._arrays:
            _check_probe(backbone, self._arrays["probe/frozen"], self.settings)
        elif isinstance(backbone, Pretrained):
            _check_digest(backbone, self.settings)
        return backbone


def _recipe(settings: dict[str, Any], module: nn.Module | None) -> Recipe:
    return Recipe(**settings["recipe"] | ({} if module is None else {"backbone": module}))


def _checked(options: dict[str, Any]) -> dict[str, Any]:
    if unknown := options.keys() - TABLE_OPTIONS:
        raise TypeError(f"Unknown option {min(unknown)!r}. A table has {TABLE_OPTIONS}.")
    return {name: value for name, value in options.items() if value is not None}


def as_probabilities(predictions: np.ndarray) -> np.ndarray:
    if predictions.ndim == 1:
        raise ValueError("This model's head gives one number, not probabilities: use predict.")
    return predictions


def _parted(arrays: dict[str, np.ndarray]) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The arrays that may be shared, and those about single patients."""
    private = {name: array for name, array in arrays.items() if name.startswith(PRIVATE)}
    return {name: array for name, array in arrays.items() if name not in private}, private


def _check_probe(
    backbone: Pretrained | UserBackbone, probe: np.ndarray, settings: dict[str, Any]
) -> None:
    if backbone.behaves_as(probe, settings["recipe"]["size"]):
        return
    way_out = "Give the module with the same code and weights,"
    if isinstance(backbone, Pretrained):
        then, now = settings["versions"].get("transformers"), library_version()
        way_out = "Restore its earlier files,"
        way_out += f" install the transformers that trained it ({then}, not {now})," * (then != now)
    raise ValueError(
        f"The features that {settings['recipe']['backbone']} gives have changed since this "
        f"training. {way_out} or train again."
    )


def _check_digest(backbone: Pretrained, settings: dict[str, Any]) -> None:
    """Format 1 has no probe, only a digest that depends on the order of the weights."""
    name, is_same = settings["recipe"]["backbone"], backbone.digest() == settings["backbone_digest"]
    if not is_same and backbone.has_lasting_digest():
        raise ValueError(
            f"The weights of {name} have changed since this training. "
            "Restore the earlier ones, or train again."
        )
    had_final_norm = backbone.once_had_final_norm()
    if had_final_norm or not is_same:
        warnings.warn(
            f"This model, of format 1, cannot check that {name} gives the features that it was "
            "trained on. They differ if its weights have changed"
            f"{', or if it was trained under transformers 4.57.1 or earlier' * had_final_norm}. "
            "Train it again to be sure.",
            stacklevel=8,
        )


def averaged(networks: list[Network], feed: Feed, rows: np.ndarray) -> np.ndarray:
    return np.mean([predictions_of(each.to(feed.device), feed, rows) for each in networks], axis=0)


def state_arrays(prefix: str, module: Loss) -> dict[str, np.ndarray]:
    state = module.state_dict() if isinstance(module, nn.Module) else {}
    return {prefix + name: tensor.cpu().numpy() for name, tensor in state.items()}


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
    stored, recipe = settings["method"], _recipe(settings, backbone)
    wanted = f"{path} was trained by the method {stored['name']!r}, version {stored['version']}"
    if method is None:
        if stored["head"] not in HEADS or settings["reading"] is None:
            raise ValueError(f"{wanted}, which has code of its own. Give it as method=.")
        head, reading = HEADS[stored["head"]], settings["reading"]
    elif (method.name, method.version) != (stored["name"], stored["version"]):
        raise ValueError(f"{wanted}, not by {method.name!r}, version {method.version}.")
    else:
        # A built-in name such as "recommended" may have had another head when this was stored.
        head = HEADS.get(stored["head"]) or head_class(method)
        reading = settings["reading"] or method.reading
    networks, losses = [], []
    for member in range(recipe.members):
        with torch.random.fork_rng(devices=[]):
            network = Network(recipe, head, len(settings["grade_names"]), settings["n_features"])
            weights = under(f"network/{member}/", arrays)
            if isinstance(trained := network.backbone, UserBackbone):
                try:
                    _restored(trained.model, under(FINE_TUNED, weights))
                except RuntimeError as error:
                    raise ValueError(f"The weights of {path} do not fit: {error}") from error
                _check_probe(trained, arrays[f"probe/{member}"], settings)
            elif isinstance(trained, Pretrained):
                trained.restore(under(FINE_TUNED, weights))
                if (probe := arrays.get(f"probe/{member}")) is not None:
                    _check_probe(trained, probe, settings)
                weights = {k: v for k, v in weights.items() if not k.startswith(FINE_TUNED)}
                weights |= state_arrays(FINE_TUNED, trained.model)
        network.grade_weights = arrays.get(f"grade_weights/{member}")
        networks.append(_restored(network, weights))
        if method is not None:
            losses.append(_restored(fresh_loss(method), under(f"loss/{member}/", arrays)))
    history = pd.DataFrame(arrays["history"], columns=HISTORY).astype({"member": int, "epoch": int})
    reader = Reader(
        reading, settings["temperature"], arrays["thresholds"], arrays.get("mode_weights")
    )
    others = {name: array for name, array in arrays.items() if not name.startswith("network/")}
    shared, private = _parted(others)
    model = Model(
        settings, history, networks, losses, reader, shared, copy.deepcopy(backbone), private
    )
    model._adopt(reader)
    if private_path(path).is_file():
        owner, seen = read_archive(private_path(path), "private")
        if owner["model"] == model._identity():
            private |= {f"seen/{name}": array for name, array in seen.items()}
    return model


def _restored(module: Any, state: dict[str, np.ndarray]) -> Any:
    if isinstance(module, nn.Module):
        module.load_state_dict({name: torch.from_numpy(array) for name, array in state.items()})
    return module
