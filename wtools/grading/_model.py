"""A trained grader, which saves, loads and grades new cases."""

import copy
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn

from wtools._archive import read_archive, under, write_archive
from wtools._messages import some
from wtools.grading._encoding import Encoding
from wtools.grading._evaluate import score_table
from wtools.grading._features import Features
from wtools.grading._loop import HISTORY, Feed, predictions_of
from wtools.grading._module import UserBackbone
from wtools.grading._networks import Network, outside_backbone
from wtools.grading._new_images import prepared
from wtools.grading._new_rows import row_chunks
from wtools.grading._outside import (
    as_trained,
    check_graded,
    ranks_by_name,
    shared_with,
    warn_of_shared,
)
from wtools.grading._pretrained import Pretrained, library_version
from wtools.grading._recipe import MODULE, Recipe
from wtools.grading._setup import Graded, device_for
from wtools.grading._splits import groups_of
from wtools.ordinal import (
    HEADS,
    Loss,
    Method,
    Reader,
    Referral,
    conformal_intervals,
    fresh_loss,
    head_class,
)
from wtools.readers import restored_preparation

IMAGES_AT_ONCE = 256
FINE_TUNED = "backbone.model."  # In a network, the weights that transformers names.


@dataclass(eq=False, repr=False)
class Model:
    """A trained grader, from `train`, `load_model` or `Comparison.model`. Not for clinical use.

    A model of images takes a `GradedImages`, a folder, or one or several files, arrays or Pillow
    images. A model of a table takes a `GradedFeatures`, a file, a DataFrame or an array, and finds
    its columns by their headings. All are prepared as the training cases were, and nothing of them
    is written to disk.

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

    def __repr__(self) -> str:
        return f"<Model: {self.settings['method']['name']} on {self.settings['data']}>"

    @property
    def grade_names(self) -> tuple[str, ...]:
        """The scale, lowest grade first."""
        return tuple(self.settings["grade_names"])

    def predict(self, images: Any, *, device: str | None = None) -> np.ndarray:
        """Each case's grade, as an integer from 0."""
        return self._reader.grades(self._predictions(images, device))

    def predict_proba(self, images: Any, *, device: str | None = None) -> np.ndarray:
        """The probability of each grade, of shape (cases, grades)."""
        predictions = self._predictions(images, device)
        if predictions.ndim == 1:
            raise ValueError("This model's head gives one number, not probabilities: use predict.")
        return predictions

    def grade(
        self,
        images: Any,
        *,
        referral: Referral | None = None,
        coverage: float | None = None,
        device: str | None = None,
    ) -> pd.DataFrame:
        """A table of each case's name, the name of its grade, and its probabilities.

        Parameters
        ----------
        referral : Referral, optional
            From this model's `referral`. Adds the column ``refer``.
        coverage : float, optional
            Adds ``low`` and ``high``: the names of the ends of an interval that holds the true
            grade with this chance, if new cases are drawn as the calibration cases were.
        """
        return pd.concat(self._tables(images, referral, coverage, device), ignore_index=True)

    def referral(
        self,
        at_least: int | str,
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
        at_least : int or str
            The lowest grade to refer: its rank from 0, or as text its name.
        sensitivity, confidence : float
            The share of those cases to refer, and the chance that the threshold achieves it.
        on : GradedImages or GradedFeatures, optional
            Other cases to fix it on, as from the place where it will be used. Any that share a
            patient or their inputs with training are left out.
        """
        rank = rank_of(at_least, self.grade_names)
        predictions, grades, groups = self._calibration() if on is None else self._on(on, device)
        options: dict[str, Any] = {"patients": groups, "grade_names": self.grade_names}
        return Referral.fit(predictions, grades, rank, sensitivity, confidence, **options)

    def evaluate(
        self, data: Graded, *, referral: Referral | None = None, device: str | None = None
    ) -> pd.DataFrame:
        """This model's scores on a graded set, as `wtools.evaluate` gives them.

        A warning says if the set shares patients or inputs with training. A `referral` adds the
        ``sensitivity`` and ``specificity`` that it has on this set.
        """
        data, read, predictions, groups = self._scored(data, device)
        found = data.grades, read, predictions, data.grade_names
        return score_table(*found, groups, data.votes, referral)

    def save(self, path: str | PathLike) -> None:
        """Write the model to one ``.npz`` file of arrays and JSON."""
        arrays = self._arrays | {"history": self.history[HISTORY].to_numpy(float)}
        arrays["thresholds"] = self._reader.thresholds
        for member, network in enumerate(self.networks):
            weights = state_arrays("", network)
            if isinstance(backbone := network.backbone, Pretrained):
                weights = {k: v for k, v in weights.items() if not k.startswith(FINE_TUNED)}
                weights |= {FINE_TUNED + k: v for k, v in backbone.checkpoint().items()}
            if isinstance(backbone, Pretrained | UserBackbone):
                arrays[f"probe/{member}"] = backbone.probe(self.settings["recipe"]["size"])
            arrays |= {f"network/{member}/{name}": array for name, array in weights.items()}
        settings = self.settings | {"temperature": self._reader.temperature}
        settings["reading"] = None if callable(self._reader.reading) else self._reader.reading
        write_archive(path, "model", settings, arrays)

    def _scored(
        self, data: Graded, device: str | None
    ) -> tuple[Graded, np.ndarray, np.ndarray, np.ndarray]:
        """The set on this model's scale, its predicted grades, its predictions and its groups."""
        data = self._as_trained(data)
        warn_of_shared(under("seen/", self._arrays), data)
        predictions = self._predictions(data, device)
        return data, self._reader.grades(predictions), predictions, groups_of(data)

    def _as_trained(self, data: Graded) -> Graded:
        check_graded(data, "A graded set")
        return as_trained(data, self.grade_names, self._encoding())

    def _calibration(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if not (cases := under("calibration/", self._arrays)):
            raise ValueError(
                "This model has no calibration cases, which neither training nor tuning saw. Train "
                "it with calibration=0.2 (--calibration), or give other cases to referral(on=)."
            )
        predictions = self._reader.calibrated(self._arrays["run/predictions"])
        return predictions, cases["grades"], cases["groups"]

    def _on(self, data: Graded, device: str | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        data = self._as_trained(data)
        shared, words = shared_with(under("seen/", self._arrays), data)
        if shared.all():
            raise ValueError(f"{words}. A guarantee needs cases that training never saw.")
        if shared.any():
            warnings.warn(f"{words}. They are left out.", stacklevel=3)
            data = data.subset(~shared)
        return self._predictions(data, device), data.grades, groups_of(data)

    def _intervals(self, predictions: np.ndarray, coverage: float) -> np.ndarray:
        seen, grades, groups = self._calibration()
        read, n = (self._reader.grades(seen), self._reader.grades(predictions)), self.grade_names
        return conformal_intervals(
            seen, grades, predictions, coverage, patients=groups, n_grades=len(n), around=read
        )

    def _tables(
        self,
        cases: Any,
        referral: Referral | None,
        coverage: float | None,
        device: str | None,
        **reading: Any,
    ) -> Iterator[pd.DataFrame]:
        scale = np.array(self.grade_names)
        for names, predictions in self._chunks(cases, device, **reading):
            columns = {"name": names, "grade": scale[self._reader.grades(predictions)]}
            if referral is not None:
                columns["refer"] = referral.refers(predictions)
            if coverage is not None:
                columns["low"], columns["high"] = scale[self._intervals(predictions, coverage).T]
            yield pd.DataFrame(columns | columns_of(predictions))

    def _predictions(self, cases: Any, device: str | None) -> np.ndarray:
        return np.concatenate([predictions for _, predictions in self._chunks(cases, device)])

    def _chunks(
        self, cases: Any, device: str | None, **reading: Any
    ) -> Iterator[tuple[list[str], np.ndarray]]:
        """Names and calibrated predictions, in parts, so that memory does not grow with `cases`."""
        recipe = _recipe(self.settings, self._module)
        where = device_for(recipe, device)
        for names, inputs in self._inputs(cases, recipe, where, reading):
            predictions = averaged(
                self.networks, Feed(inputs, recipe, where), np.arange(len(names))
            )
            yield names, self._reader.calibrated(predictions)

    def _inputs(
        self, cases: Any, recipe: Recipe, device: torch.device, reading: dict[str, Any]
    ) -> Iterator[tuple[list[str], np.ndarray]]:
        if encoding := self._encoding():
            for index, features, _ in row_chunks(cases, encoding, **reading):
                encoding.warn_of_unseen(features)
                yield index.tolist(), encoding.inputs(features)
            return
        names, squares = prepared(cases, restored_preparation(self.settings), recipe.size)
        frozen = None
        if recipe.frozen:
            backbone = self._backbone(recipe)
            frozen = Features(
                backbone, recipe.contrast, device, bfloat16=bool(recipe.bfloat16), crop=recipe.crop
            )
        for start in range(0, len(names), IMAGES_AT_ONCE):
            pixels = np.stack(list(islice(squares, IMAGES_AT_ONCE)))
            yield names[start : start + IMAGES_AT_ONCE], frozen.of(pixels) if frozen else pixels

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


def rank_of(grade: int | str, grade_names: tuple[str, ...]) -> int:
    if isinstance(grade, str):
        if (rank := ranks_by_name([grade], grade_names).get(grade)) is None:
            raise ValueError(f"The grade {grade!r} is not on the scale {some(grade_names, 20)}.")
        return rank
    if str(grade) in grade_names and grade_names.index(str(grade)) != grade:
        if grade not in range(1, len(grade_names)):
            raise ValueError(f'No grade has the rank {grade}. For its name, give "{grade}".')
        warnings.warn(
            f"at_least={grade} is a rank from 0, so it means the grade {grade_names[grade]!r}. "
            f'For the grade called {grade}, give at_least="{grade}".',
            stacklevel=3,
        )
    return grade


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


def columns_of(predictions: np.ndarray) -> dict[str, Any]:
    if predictions.ndim == 1:
        return {"output": predictions}
    return {f"p{grade}": column for grade, column in enumerate(predictions.T)}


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
        networks.append(_restored(network, weights))
        if method is not None:
            losses.append(_restored(fresh_loss(method), under(f"loss/{member}/", arrays)))
    history = pd.DataFrame(arrays["history"], columns=HISTORY).astype({"member": int, "epoch": int})
    reader = Reader(reading, settings["temperature"], arrays["thresholds"])
    others = {name: array for name, array in arrays.items() if not name.startswith("network/")}
    return Model(settings, history, networks, losses, reader, others, copy.deepcopy(backbone))


def _restored(module: Any, state: dict[str, np.ndarray]) -> Any:
    if isinstance(module, nn.Module):
        module.load_state_dict({name: torch.from_numpy(array) for name, array in state.items()})
    return module
