"""A fitted estimator as JSON and arrays. The file holds no executable code."""

import datetime
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from wtools._archive import key_of, private_path, read_archive, write_archive
from wtools.clustering._estimator import PRIVATE_FITTED, KMeansBase
from wtools.clustering._kmeans import WassersteinKMeans
from wtools.clustering._shapes import ShapeKMeans
from wtools.transport import Measure

_KINDS: dict[str, type[WassersteinKMeans | ShapeKMeans]] = {
    "measures": WassersteinKMeans,
    "shapes": ShapeKMeans,
}
_FITTED = (
    *("cluster_centers_", "center_normals_", "labels_", "names_", "inertia_", "history_"),
    *("n_iter_", "reg_", "n_features_in_", "feature_names_in_", *PRIVATE_FITTED),
)


def save_clustering(fit: KMeansBase, path: str | PathLike) -> None:
    arrays: dict[str, np.ndarray] = {}
    stand_ins = fit._stand_ins()
    shared = fit.get_params() | vars(fit) | stand_ins
    settings = {
        "kind": "shapes" if isinstance(fit, ShapeKMeans) else "measures",
        "options": {name: _encoded(shared[name], arrays) for name in fit.get_params()},
        "fitted": {name: _encoded(shared[name], arrays) for name in _FITTED if name in shared},
        "identity": key_of(fit.labels_, fit.inertia_, list(stand_ins)),
    }
    write_archive(path, "clustering", settings, arrays)
    if stand_ins:
        arrays = {}
        own = {name: _encoded(getattr(fit, name), arrays) for name in stand_ins}
        write_archive(
            private_path(path), "private", {"model": settings["identity"], "own": own}, arrays
        )


def load_clustering(path: str | PathLike) -> WassersteinKMeans | ShapeKMeans:
    """Open what the `save` of a `WassersteinKMeans` or a `ShapeKMeans` wrote.

    The file holds no pickle, so opening one runs no code. Names that are text, numbers, dates or
    tuples of those come back as they were, and any others as their text.

    Parameters
    ----------
    path : str or path
        The saved file.

    Returns
    -------
    WassersteinKMeans or ShapeKMeans
        Fitted, with the options, labels and centres that were saved, and the names if the
        ``.private`` file lies beside it.

    Examples
    --------
    >>> import wtools as wt
    >>> short, long = wt.Measure([1, 3]), wt.Measure([20, 30])
    >>> wt.WassersteinKMeans(2, init=[short, long]).fit([short, long]).save("waits.npz")
    >>> wt.load_clustering("waits.npz").predict([wt.Measure([18, 25])]).tolist()
    [1]

    References
    ----------
    Lloyd (1982). Least squares quantization in PCM.
    """
    settings, arrays = read_archive(path, "clustering")
    options = {name: _decoded(value, arrays) for name, value in settings["options"].items()}
    fit = _KINDS[settings["kind"]](**options)
    for name in settings["fitted"].keys() & _FITTED:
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
        case np.random.RandomState():
            return {"generator": each(value.get_state())}
        case datetime.date():
            return {"time" if isinstance(value, datetime.datetime) else "date": value.isoformat()}
    if not hasattr(value, "__array__"):
        return str(value)
    array = np.asarray(getattr(value, "mid", value))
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
