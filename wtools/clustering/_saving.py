"""A fit's two files: one that may be shared, and a private one with what may be patients'."""

import datetime
from collections.abc import Mapping
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from wtools._archive import key_of, read_archive, write_archive
from wtools._files import private_path
from wtools.transport import Measure

# What a fit may set. The file stores them under these names.
FITTED = (
    *("cluster_centers_", "center_normals_", "labels_", "names_", "inertia_", "history_"),
    *("n_iter_", "reg_", "n_features_in_", "feature_names_in_"),
    *("_bins", "_positions", "_spreads", "_has_slices", "_tables", "_means"),
)


def stand_ins(fit: Any) -> dict[str, Any]:
    """What a shared fit has in place of its names and given starts."""
    found: dict[str, Any] = {}
    if getattr(fit, "names_", None) is not None:
        found["names_"] = None
    if hasattr(fit, "labels_") and not isinstance(fit.init, str):
        found["init"] = type(fit).init
    return found


def save_fit(fit: Any, path: str | PathLike) -> None:
    arrays: dict[str, np.ndarray] = {}
    hidden = stand_ins(fit)
    shared = fit.get_params() | vars(fit) | hidden
    identity = key_of(fit.labels_, fit.inertia_, list(hidden))
    settings = {
        "kind": fit._kind,
        "options": {name: _encoded(shared[name], arrays) for name in fit.get_params()},
        "fitted": {name: _encoded(shared[name], arrays) for name in FITTED if name in shared},
        "identity": identity,
    }
    write_archive(path, "clustering", settings, arrays)
    if hidden:
        arrays = {}
        own = {name: _encoded(getattr(fit, name), arrays) for name in hidden}
        write_archive(private_path(path), "private", {"model": identity, "own": own}, arrays)


def load_fit(path: str | PathLike, *estimators: Any) -> Any:
    """What `save_fit` wrote, as whichever of the `estimators` it was."""
    settings, arrays = read_archive(path, "clustering")
    options = {name: _decoded(value, arrays) for name, value in settings["options"].items()}
    fit = {each._kind: each for each in estimators}[settings["kind"]](**options)
    for name in settings["fitted"].keys() & FITTED:
        setattr(fit, name, _decoded(settings["fitted"][name], arrays))
    if "identity" in settings and private_path(path).is_file():
        private, arrays = read_archive(private_path(path), "private")
        if private["model"] == settings["identity"]:
            for name in private["own"].keys() & {"names_", "init"}:
                setattr(fit, name, _decoded(private["own"][name], arrays))
    return fit


def _encoded(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """A type that JSON lacks becomes a dictionary of one entry, whose key names the type."""

    def each(items: Any) -> list:
        return [_encoded(item, arrays) for item in items]

    match value:
        case np.generic():
            return _encoded(value.item(), arrays)
        case None | bool() | int() | float() | str():
            return value
        case list() | range():
            return each(value)
        case tuple():
            return {"tuple": each(value)}
        case Mapping():
            return {"dict": each(value.items())}
        case Measure():
            return {"measure": each([value.points, value.weights])}
        case pd.Interval(mid=Real()):
            return {"interval": each([value.left, value.right, value.closed])}
        case np.random.RandomState():
            return {"generator": each(value.get_state())}
        case datetime.date():
            return {"time" if isinstance(value, datetime.datetime) else "date": value.isoformat()}
    if not hasattr(value, "__array__"):
        return str(value)
    array = np.asarray(value)
    if array.dtype == object:
        return {"objects": each(array.tolist())}
    arrays[name := str(len(arrays))] = array
    return {"array": name}


def _decoded(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, list):
        return [_decoded(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    makers: dict[str, Any] = {
        "tuple": tuple,
        "dict": dict,
        "measure": lambda parts: Measure(*parts),
        "interval": lambda parts: pd.Interval(*parts),
        "generator": _generator,
        "time": pd.Timestamp,
        "date": datetime.date.fromisoformat,
        "objects": lambda items: np.array(items, object),
        "array": arrays.__getitem__,
    }
    return makers[kind](_decoded(content, arrays))


def _generator(state: list) -> np.random.RandomState:
    generator = np.random.RandomState()
    generator.set_state(tuple(state))
    return generator
