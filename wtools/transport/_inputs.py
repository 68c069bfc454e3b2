"""What users give, checked: numbers, histograms, pandas' labels, and many measures at once.

There is no mathematics here. Nor is pandas imported, or the closed forms would wait for it.
"""

import math
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Real
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wtools._arrays import as_array, as_vector, precision_of
from wtools._cells import number
from wtools._messages import some, warn, warn_unused
from wtools.transport._measure import Histogram, Measure, are_apart

MAX_PLAN_GRADES = 5000  # One plan over this many grades takes 200 MB.


def positive(name: str, value: float) -> float:
    """Return `value` as a float, or raise an error that names it."""
    if not (math.isfinite(value) and value > 0):
        raise ValueError(f"{name} must be a positive number, got {value}")
    return float(value)


def check_iteration(reg: float, max_iter: int, tol: float) -> None:
    """Check the settings of an entropic solver."""
    positive("reg", reg)
    positive("tol", tol)
    if max_iter < 1:
        raise ValueError(f"max_iter must be at least 1, got {max_iter}")


def checked_histograms(values: ArrayLike, name: str) -> np.ndarray:
    """Return float64 histograms along the last axis, with the rounding in their sums removed."""
    return _normalised(in_grade_order(**{name: values})[0], name)


def checked_pair(s: ArrayLike, t: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Check both histograms and broadcast them to one shape."""
    s, t = in_grade_order(s=_flat(s), t=_flat(t))
    s, t = _normalised(s, "s"), _normalised(t, "t")
    if s.shape[-1] != t.shape[-1]:
        raise ValueError(f"s has {s.shape[-1]} grades and t has {t.shape[-1]}")
    try:
        shape = np.broadcast_shapes(s.shape, t.shape)
    except ValueError:
        raise ValueError(f"batches of shapes {s.shape} and {t.shape} do not pair up") from None
    return np.broadcast_to(s, shape), np.broadcast_to(t, shape)


def check_plan_size(n: int) -> None:
    """Refuse an (n, n) matrix that is too large, before it is allocated."""
    if n > MAX_PLAN_GRADES:
        raise ValueError(
            f"{n} grades need a {n} x {n} matrix, and the limit is {MAX_PLAN_GRADES}; merge "
            "grades, or use transport_cost with a linear, asymmetric, convex or step cost, which "
            "needs none"
        )


def sum_tolerance(eps: float) -> float:
    """How far from 1 a sum may be: room for five printed decimals, or for the type's rounding."""
    return max(1e-4, 2 * eps)


def _normalised(values: ArrayLike, name: str) -> np.ndarray:
    given = as_array(values)
    if given.ndim == 0 or given.shape[-1] == 0:
        raise ValueError(f"{name} must be a histogram of shape (..., N), got shape {given.shape}")
    array = given.astype(float)
    for fault, where in (
        ("a NaN", np.isnan(array)),
        ("an infinite entry", np.isinf(array)),
        ("a negative entry", array < 0),
    ):
        if where.any():
            index = np.argwhere(where)[0].tolist()
            raise ValueError(f"{name} has {fault}: {name}{index} = {array[tuple(index)]:g}")
    totals = array.sum(-1, keepdims=True)
    off = np.abs(totals - 1) > sum_tolerance(precision_of(values))
    if off.any():
        row = np.argwhere(off)[0, :-1].tolist() or ""
        raise ValueError(f"{name}{row} sums to {totals[off][0]:.6g}, not 1; divide it by its sum")
    return array / totals


def _flat(values: Any) -> Any:
    """A column that sums to 1 is one histogram, and not a batch of histograms of one grade."""
    array = as_array(values)
    if array.shape[1:] != (1,) or np.isclose(array, 1).all():
        return values
    if hasattr(values, "columns") and hasattr(values, "iloc"):
        return values.iloc[:, 0]
    return values.reshape(-1) if hasattr(values, "reshape") else array[:, 0]


def in_grade_order(**histograms: Any) -> list[Any]:
    """The histograms, with those that pandas has labelled by grade sorted by grade.

    ``value_counts`` sorts by frequency and leaves out the grades that never occur, so its entries
    cannot be read by position. Other labels may be mere row numbers, and are never used to reorder.
    Missing or mismatched grades are an error, and labels that leave room for doubt a warning.
    """
    found: list[_Labelled] = []

    def visit(name: str, values: Any) -> Any:
        if isinstance(values, list | tuple) and values and hasattr(values[0], "iloc"):
            return [visit(f"{name}[{k}]", row) for k, row in enumerate(values)]
        if not hasattr(values, "iloc") or not values.size:
            return values
        found.append(_sorted(name, values))
        return found[-1].values

    ordered = [visit(name, values) for name, values in histograms.items()]
    if _are_slices_of_one_column(found):
        found[1].doubt(f"share none with those of {found[0].name}")
        return ordered
    for each in found:
        _check_same_grades(found[0], each)
        _check_spacing(each)
    if found and all(each.are_grades and not each.is_ordered for each in found):
        _check_order_was_chosen(found[0], all(each.is_falling for each in found))
    return ordered


class _Labelled(NamedTuple):
    name: str
    values: Any
    labels: list
    are_grades: bool  # The labels come from value_counts, groupby or crosstab.
    is_ordered: bool  # They are numbers, intervals or ordered categories.
    is_falling: bool  # As given, before any sorting.

    @property
    def advice(self) -> str:
        axis = "axis=1, " if self.values.ndim == 2 else ""
        return (
            f"list every grade from lowest to highest, as in {self.name}.reindex(grades, {axis}"
            "fill_value=0).to_numpy(), which sorts them and fills missing ones"
        )

    def doubt(self, reason: str) -> None:
        warn(
            f"{self.name} is read by position, and its labels {some(self.labels, 8)} {reason}. If "
            f"that is right, pass {self.name}.to_numpy(); if not, {self.advice}"
        )


def _sorted(name: str, values: Any) -> _Labelled:
    axis = values.axes[-1].get_level_values(-1)
    are_grades = _is_counted(values) or axis.name is not None
    is_falling = values.ndim == 1 and values.is_monotonic_decreasing
    if are_grades and axis.hasnans:
        raise ValueError(f"{name} has an entry for missing values, which are no grade; drop them")
    if hasattr(axis, "mid"):
        keys, labels = axis.mid, list(axis)
    elif getattr(axis, "ordered", False):
        keys, labels = axis.codes, list(axis)
    else:
        try:
            keys = [float(label) for label in axis]
        except (TypeError, ValueError):
            return _Labelled(name, values, list(axis), are_grades, False, is_falling)
        labels = [int(key) if key.is_integer() else key for key in keys]
    if are_grades:
        order = np.argsort(keys, kind="stable")
        values, labels = values.take(order, axis=values.ndim - 1), [labels[k] for k in order]
    elif (np.diff(keys) < 0).any():
        _Labelled(name, values, labels, False, True, is_falling).doubt("are not sorted")
    return _Labelled(name, values, labels, are_grades, True, is_falling)


def _are_slices_of_one_column(found: list[_Labelled]) -> bool:
    """Rows of a table's ``count`` column have value_counts' name, but not its falling order."""
    labels = [label for each in found for label in each.labels]
    return (
        len(found) > 1
        and all(each.values.ndim == 1 and each.are_grades for each in found)
        and all(each.values.index.name is None and each.is_ordered for each in found)
        and len(set(labels)) == len(labels) == len(found) * len(found[0].labels)
        and not all(each.is_falling for each in found)
    )


def _check_same_grades(a: _Labelled, b: _Labelled) -> None:
    if a.labels == b.labels:
        return
    places = {label: k for k, label in enumerate(a.labels)}
    is_displaced = any(places.get(label, k) != k for k, label in enumerate(b.labels))
    if (a.are_grades and b.are_grades) or (is_displaced and not a.is_ordered):
        raise ValueError(
            f"{a.name} has the grades {some(a.labels, 8)}, but {b.name} has {some(b.labels, 8)}; "
            f"for both, {a.advice}"
        )
    if is_displaced and list(range(len(a.labels))) not in (a.labels, b.labels):
        b.doubt(f"differ from those of {a.name}")


def _check_spacing(found: _Labelled) -> None:
    if not found.are_grades or not all(isinstance(label, int) for label in found.labels):
        return
    if hasattr(found.values.axes[-1], "categories") and found.values.axes[-1].ordered:
        return
    steps = np.diff(found.labels)
    if (steps == 1).all():
        return
    is_even = len(steps) > 1 and steps.min() == steps.max() > 2  # Such as a scale of 10, 20, 30.
    is_tally = _is_counted(found.values) or np.asarray(found.values).dtype.kind == "i"
    # A user who made the index may have a cost matrix to match it.
    if is_even or not is_tally:
        found.doubt("count as one grade apart")
    else:
        raise ValueError(
            f"{found.name} has the grades {some(found.labels, 8)}, which are not consecutive; "
            + found.advice
        )


def _check_order_was_chosen(found: _Labelled, is_falling: bool) -> None:
    """pandas orders words by the alphabet or by frequency, which need not be the scale's order."""
    words = list(map(str, found.labels))
    is_lettered = list(map(str.lower, words)) == list(ascii_lowercase[: len(words)])
    if len(words) > 1 and not is_lettered and (is_falling or words == sorted(words)):
        order = "alphabetical order" if words == sorted(words) else "order of frequency"
        raise ValueError(
            f"{found.name} has the grades {some(words, 8)}, in {order}. If that is lowest to "
            f"highest, pass {found.name}.to_numpy(); if not, {found.advice}"
        )


def _is_counted(values: Any) -> bool:
    """Whether it has the name that ``value_counts`` gives."""
    return values.ndim == 1 and values.name in ("proportion", "count")


class ByName(dict):
    """A dictionary that scikit-learn can split into folds, as it does an array of its values."""

    patients: dict | None = None  # By the same names, the id of each observation.

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def __getitem__(self, key: Any) -> Any:
        if not (isinstance(key, tuple) and key and key[-1] is Ellipsis):
            return super().__getitem__(key)
        names = np.fromiter(self, object)[key]  # scikit-learn asks for X[rows, ...].
        return ByName({name: self[name] for name in names})


def items_of(X: Any) -> list:
    """The values of a dictionary, the rows of a table, or the items of anything else."""
    if isinstance(X, Measure):
        raise TypeError("expected a list of measures, got one Measure; write [measure]")
    if isinstance(X, Mapping):
        return list(X.values())
    return list(as_array(X) if hasattr(X, "columns") else X)


def names_of(X: Any) -> list | None:
    """The keys of a dictionary, or the index of a pandas object."""
    if isinstance(X, Mapping):
        return list(X)
    return list(X.index) if hasattr(X, "iloc") else None


def as_measures(
    X: Any, bins: ArrayLike | None = None, dim: int | None = None, headings: list | None = None
) -> list[Measure]:
    """Many measures in any form, as a list.

    Histograms lie at `bins`; or else at another table's `headings`, or at their own if those are
    numbers or intervals; or else at 0, 1, 2 and so on. A bin with edges has its mass spread.
    """
    items = items_of(X)
    if _are_histograms(items):
        items = _from_histograms(items, bins, headings or heading_positions(X))
    elif dim is None:
        warn_unused("For measures, which have positions, wtools", bins=bins is not None)
    return checked_measures(items, dim)


def checked_measures(measures: list, dim: int | None = None) -> list[Measure]:
    """A list of `Measure`: not empty, and all of one dimension (`dim`, if given)."""
    if not measures:
        raise ValueError("the list of measures is empty")
    for index, measure in enumerate(measures):
        if not isinstance(measure, Measure):
            raise TypeError(
                f"expected a Measure, got {type(measure).__name__}; wrap points in "
                "wt.Measure(points) and an image in wt.Measure.from_image(image)"
            )
        dim = dim or measure.dim
        if measure.dim != dim:
            raise ValueError(
                f"measures must share one dimension: measure {index} is {measure.dim}-D "
                f"where {dim}-D was expected"
            )
    return measures


def on_a_line(sample: Any, name: str) -> Measure:
    """A `Measure` on a line as it is, or a sample of numbers as one with a point for each."""
    if not isinstance(sample, Measure):
        return Measure(sample_values(sample, name))
    if sample.dim != 1:
        raise ValueError(f"{name} has points of {sample.dim} coordinates, and must lie on a line")
    return sample


def sample_values(sample: Any, name: str) -> np.ndarray:
    """A flat array of finite numbers. The words of an ordered categorical give their ranks."""
    kind: Any = getattr(sample, "dtype", None)
    if getattr(kind, "ordered", False) and kind.categories.dtype.kind not in "iuf":
        sample = np.r_[: len(kind.categories), np.nan][getattr(sample, "cat", sample).codes]
    values = as_vector(np.where(sample.mask, np.nan, sample) if np.ma.is_masked(sample) else sample)
    if values.ndim != 1:
        raise ValueError(
            f"{name} must be a list of numbers on a line, and has the shape {values.shape}; "
            "if its points have several coordinates, give one at a time"
        )
    if not len(values):
        raise ValueError(f"{name} is empty")
    if values.dtype.kind in "iu":  # Grades are quickest to count as they are.
        return values
    try:
        if values.dtype.kind not in "bfO":
            raise TypeError(f"its type is {values.dtype}")
        values = values.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must hold numbers, or grades as an ordered categorical: {error}"
        ) from None
    if not (is_finite := np.isfinite(values)).all():
        raise ValueError(
            f"{name} has {(~is_finite).sum():,} NaN or infinite values, the first at position "
            f"{is_finite.argmin()}; leave them out"
        )
    return values


def _are_histograms(items: list) -> bool:
    return bool(items) and as_array(items[0]).ndim == 1


def heading_positions(X: Any) -> list | None:
    """A table's headings, if each is a number; or their ends, if intervals from ``pd.cut``."""
    headings = getattr(X, "columns", ())
    found = [x if isinstance(x, float) else number(str(x).strip(), ".") for x in headings]
    positions = [float(x) for x in found if x is not None]
    return positions if found and len(positions) == len(found) else interval_ends(headings)


def interval_ends(bins: Any) -> list[tuple[float, float]] | None:
    """Each bin's ends, if all are intervals of numbers."""
    if np.ndim(bins) != 1 or not all(isinstance(getattr(x, "mid", None), Real) for x in bins):
        return None
    return [(float(each.left), float(each.right)) for each in bins] or None


def bins_of(X: Any) -> list:
    """What a table or a list of histograms calls its bins. A list of measures has none."""
    if hasattr(X, "columns"):
        places = heading_positions(X)
        return [float(np.mean(place)) for place in places] if places else list(X.columns)
    return list(range(len(X[0]))) if _are_histograms(X) else []


def check_same_bins(bins: list, first: list, whose: str) -> None:
    if len(bins) != len(first):
        raise ValueError(
            f"these histograms have {len(bins)} bins, and those of {whose} have {len(first)}; "
            "give the same bins, or give each row its positions as wt.Measure(positions, row)"
        )
    if bins != first and list(range(len(bins))) not in (bins, first):
        raise ValueError(
            f"these columns are {some(bins, 8)}, and those of {whose} are {some(first, 8)}; "
            "give the same columns, in the same order"
        )


def _from_histograms(rows: list, bins: ArrayLike | None, headings: list | None) -> list[Measure]:
    samples = "if each row is a sample of values, give [wt.Measure(row) for row in X]"
    if len(lengths := sorted({len(row) for row in rows})) > 1:
        raise ValueError(
            f"the rows of X have from {lengths[0]} to {lengths[-1]} entries, so they are not "
            f"histograms of one length; {samples}"
        )
    if bins is not None:
        measure_of, measures = _placing(bins, lengths[0]), []
        for index, row in enumerate(in_grade_order(X=rows)[0]):
            try:
                measures.append(measure_of(row))
            except ValueError as error:
                raise ValueError(f"X[{index}] is no histogram: {error}") from None
        return measures
    try:
        histograms = checked_histograms(rows, "X")
    except ValueError as error:
        raise ValueError(
            f"rows of X are read as histograms, but {samples}; if they are counts, give "
            f"their positions as bins=. As a histogram, {error}"
        ) from None
    if headings and not np.isfinite(headings).all():
        raise ValueError("a column's heading is open-ended or NaN; give the positions as bins=")
    if headings and np.ndim(headings) == 2:
        return list(map(_spreading(headings), histograms))
    return [Measure(headings or np.arange(len(row)), row) for row in histograms]


def _placing(bins: ArrayLike, n_bins: int) -> Callable[[ArrayLike], Measure]:
    """What makes a measure of a histogram with these positions, edges or intervals."""
    try:
        positions = Measure((ends := interval_ends(bins)) or bins).points
    except (TypeError, ValueError) as error:
        raise ValueError(f"bins must be the bins' positions, as finite numbers: {error}") from None
    if positions.shape == (n_bins + 1, 1) and (np.diff(positions, axis=0) > 0).all():
        return _spreading(np.hstack([positions[:-1], positions[1:]]))
    if len(positions) != n_bins:
        raise ValueError(
            f"bins has {len(positions)} entries, and the histograms have {n_bins} bins; give "
            f"{n_bins} positions, or {n_bins + 1} rising edges"
        )
    return _spreading(ends) if ends else partial(Measure, positions)


def _spreading(ends: ArrayLike) -> Callable[[ArrayLike], Measure]:
    if not are_apart(bins := np.array(ends)):
        raise ValueError(f"the bins overlap: {some(bins.tolist(), 8)}")
    return partial(Histogram, bins)
