"""True grades and predictions as users hold them, as ranks and columns on one `Scale`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wtools._arrays import as_vector
from wtools._cells import Missing, codes_in
from wtools._messages import some
from wtools._scale import (
    SCALE_OPTION,
    Grades,
    Scale,
    give_grades,
    grade_in,
    headings_of,
    is_unknown,
)
from wtools.transport import checked_histograms

CLEARLY = 4  # Standard errors.
ENOUGH = 50  # Among fewer cases, a grade is often absent by chance.


class OnScale(NamedTuple):
    """The cases that have a grade."""

    scale: Scale
    kept: np.ndarray  # Of the cases given, those whose grade is no code in ``missing=``.
    truth: np.ndarray
    predictions: np.ndarray  # Probabilities, lowest grade first; a regression's outputs; or ranks.
    takes_ranks: bool = False
    came_as_ranks: bool = False

    def cut(self, at_least: Any) -> int:
        """The rank of the lowest positive grade, which is spelt as the true grades were."""
        advice = " If the scale is longer, give it as grade_names=."
        return cut_on(self.scale, at_least, in_ranks=self.came_as_ranks, advice=advice)

    def ranks(self, labels: Any, name: str) -> np.ndarray:
        """The ranks of another grading of the cases that were given, for those that are kept."""
        if as_vector(labels).shape != self.kept.shape:
            raise ValueError(f"{name} must hold one grade for each of {len(self.kept)} cases")
        return self.scale.ranks(as_vector(labels)[self.kept], name, or_ranks=self.takes_ranks)

    def patients(self, ids: Any) -> np.ndarray:
        """A number for the patient of each case that is kept."""
        if ids is None:
            return np.flatnonzero(self.kept)
        given = as_vector(ids, object)  # Fixed-width text would give every id the longest's size.
        if given.shape != self.kept.shape:
            raise ValueError(
                f"patients must hold one id for each of {len(self.kept)} cases, got {given.shape}"
            )
        names = pd.Series(list(map(str, given)), dtype=object)
        missing = names.isin(("nan", "None", "<NA>", "NaT", ""))
        if missing.any():
            raise ValueError(f"patients has no id for case {missing.argmax()}")
        return pd.factorize(names, sort=True)[0][self.kept]


def cut_on(scale: Scale, at_least: Any, *, in_ranks: bool = False, advice: str = "") -> int:
    """The rank of the lowest positive grade, which must not be the lowest of all.

    A whole number is itself a rank if grades come `in_ranks`, or if no grade has a number.
    """
    rank = scale.rank(at_least)
    if isinstance(at_least, Integral) and (in_ranks or _are_words(scale.labels)):
        rank = int(at_least) if at_least in range(len(scale)) else None
    if rank:
        return rank
    names = list(map(str, range(len(scale)))) if in_ranks else scale.names
    if rank is None:
        raise ValueError(f"The grade {at_least!r} is not on the scale {some(names, 20)}.{advice}")
    raise ValueError(f"Every case has at least the lowest grade, {names[0]}: give another.{advice}")


@contextmanager
def asking_for_grade_names() -> Iterator[None]:
    """For the functions whose ``grades`` are the cases', and whose scale is ``grade_names``."""
    before = SCALE_OPTION.set("grade_names=")
    try:
        yield
    finally:
        SCALE_OPTION.reset(before)


def predictions_on_scale(
    labels: Any,
    predictions: Any,
    grades: Grades | None,
    missing: Missing,
    *,
    name: str,
    n_grades: int | None = None,
    at_least: Any = None,
) -> OnScale:
    """True grades, beside probabilities or the outputs of a regression on `n_grades` grades."""
    given, values = as_vector(predictions, float), as_vector(labels)
    if given.ndim not in (1, 2) or values.shape != given.shape[:1]:
        raise ValueError(
            f"{name} must hold one grade for each prediction; its shape is "
            f"{values.shape}, and that of the predictions {given.shape}"
        )
    codes = codes_in(missing, getattr(labels, "name", name))
    kept = have_grades(codes, values)
    grades, found = listed_order(labels, grades), values[kept]
    if grades is None and not len(found):
        grades = range(given.shape[1] if given.ndim == 2 else n_grades or 0)
    if grades is None and found.dtype.kind in "biuf" and at_least == found.min() > 0:
        found = np.append(found, np.array(at_least - 1, found.dtype))  # A cut has a grade below it.
    columns = np.empty((0, n_grades)) if given.ndim == 1 and n_grades else predictions
    scale = _scale(found, grades, codes, name, columns)
    takes_ranks = _takes_ranks(scale, grades)
    truth = scale.ranks(values[kept], name, or_ranks=takes_ranks)
    ordered = _in_order(scale, predictions)[kept]
    if given.ndim == 2 and not headings_of(predictions):
        _refuse_sorted_columns(scale, truth, ordered)
    came_as_ranks = takes_ranks and np.array_equal(truth, values[kept])
    return OnScale(scale, kept, truth, ordered, takes_ranks, came_as_ranks)


def gradings_on_scale(
    y_true: Any,
    y_pred: Any,
    grades: Grades | None,
    missing: Missing,
    *,
    n_grades: int | None = None,
    votes: Any = None,
) -> OnScale:
    """True and predicted grades, on a scale of at most `n_grades`."""
    truth, predicted = as_vector(y_true), as_vector(y_pred)
    if truth.ndim != 1 or truth.shape != predicted.shape or not len(truth):
        raise ValueError(
            "the true and the predicted grades must be one-dimensional, equally long and not "
            f"empty, got shapes {truth.shape} and {predicted.shape}"
        )
    codes = codes_in(missing, getattr(y_true, "name", "y_true"))
    kept = have_grades(codes, truth, predicted)
    truth, predicted = truth[kept], predicted[kept]
    both = pd.concat([pd.Series(truth), pd.Series(predicted)]).to_numpy()
    grades = listed_order(y_pred, listed_order(y_true, grades))
    if grades is None and n_grades and pd.Series(both).isin(range(n_grades)).all():
        grades = range(n_grades)
    scale = _scale(both, grades, codes, "y_true or y_pred", votes)
    truth = scale.ranks(truth, "y_true", or_ranks=_takes_ranks(scale, grades))
    predicted = scale.ranks(predicted, "y_pred", or_ranks=_takes_ranks(scale, grades))
    if grades is None and scale.names[0] == "0":
        _refuse_ranks_beside_labels(truth, predicted)
    if n_grades is not None and len(scale) > n_grades:
        raise ValueError(f"the grades {some(scale.names, 20)} are more than the {n_grades} given")
    return OnScale(scale, kept, truth, predicted)


def new_predictions(scale: Scale, given: Any, has_columns: bool, source: str) -> np.ndarray:
    """Those of new cases, which must be of the kind that a decision was fixed on."""
    is_headed = has_columns and headings_of(given)
    new = _in_order(scale, given) if is_headed else _checked(given)
    if new.shape[1:] != ((len(scale),) if has_columns else ()):
        kind = f"probabilities of {len(scale)} grades" if has_columns else "a regression's outputs"
        raise ValueError(f"{source} {kind}, but probabilities has the shape {new.shape}")
    return new


def _checked(values: Any) -> np.ndarray:
    array = as_vector(values, float)
    if array.ndim == 2:
        return checked_histograms(values, "probabilities")
    if array.ndim != 1:
        raise ValueError(
            f"probabilities must have the shape (n, N), or (n,) for a regression, got {array.shape}"
        )
    if not np.isfinite(array).all():
        row = np.isfinite(array).argmin()
        raise ValueError(f"probabilities must be finite, but probabilities[{row}] = {array[row]}")
    return array


def _in_order(scale: Scale, predictions: Any) -> np.ndarray:
    """Checked probabilities, with a column for each grade, lowest first; or outputs."""
    if not headings_of(predictions):
        return scale.in_order(_checked(predictions))
    checked = _checked(predictions.to_numpy())
    return scale.in_order(pd.DataFrame(checked, columns=headings_of(predictions)))


def _takes_ranks(scale: Scale, grades: Grades | None) -> bool:
    """Beside grades that were listed as text, as ``grade_names`` are, numbers may be ranks."""
    return grades is not None and all(isinstance(label, str) for label in scale.labels)


def listed_order(labels: Any, grades: Grades | None) -> Grades | None:
    """`grades`, or else the order of a categorical."""
    if isinstance(grades, np.ndarray) and len(grades) > 2:  # As from classes_ or np.unique.
        _refuse_alphabetical("the grades", grades.tolist())
    if grades is not None:
        return grades
    dtype = getattr(
        labels.iloc[:, 0] if isinstance(labels, pd.DataFrame) else labels, "dtype", None
    )
    return dtype.categories if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered else None


def have_grades(codes: list[str] | None, *gradings: np.ndarray) -> np.ndarray:
    """Which cases have none of these codes for unknown."""
    if not codes:
        return np.ones(len(gradings[0]), bool)
    kept = ~np.any([is_unknown(each, codes) for each in gradings], axis=0)
    if not kept.any():
        raise ValueError(f"no case is left, since missing= holds {some(codes)}")
    return kept


def _scale(
    labels: np.ndarray, grades: Grades | None, codes: list[str] | None, name: str, columns: Any
) -> Scale:
    """Words that head the columns name the grades, if the labels are numbers with no names."""
    words = [grade_in(heading) for heading in headings_of(columns)]
    if grades is not None or not words or not _are_words(words):
        return Scale.of(labels, grades, name=name, missing=codes, probabilities=columns)
    scale = Scale.of(labels, name=name, missing=codes, probabilities=np.empty((0, len(words))))
    if len(scale) != len(words) or (scale.find(words) >= 0).any():
        return Scale.of(labels, name=name, missing=codes, probabilities=columns)
    _refuse_alphabetical("the columns", words)
    return Scale(scale.labels, tuple(words))


def _are_words(names: Sequence[Any]) -> bool:
    return all(isinstance(name, str) and not re.search(r"\d", name) for name in names)


def _refuse_alphabetical(what: str, names: list[Any]) -> None:
    if _are_words(names) and names in (sorted(names), sorted(names, key=str.casefold)):
        raise ValueError(
            f"{what} {some(names, 20)} are in alphabetical order, which may not be the scale's; "
            f"list that, lowest first, as {SCALE_OPTION.get()}"
        )


def _refuse_ranks_beside_labels(truth: np.ndarray, predicted: np.ndarray) -> None:
    """A set's ``grades`` count from 0, and a model predicts labels, which may start at 1."""
    is_shifted = truth.min() == 0 < predicted.min() and truth.max() < predicted.max()
    if is_shifted and len(truth) >= ENOUGH and (predicted - truth).mean() > 0.5:
        raise ValueError(
            f"y_true runs from 0 to {truth.max()}, and y_pred from {predicted.min()} to "
            f"{predicted.max()}, as if ranks stood beside labels. For a set, use its labels, not "
            f"its grades; or {give_grades()}"
        )


def _refuse_sorted_columns(scale: Scale, truth: np.ndarray, probabilities: np.ndarray) -> None:
    """scikit-learn sorts the columns by label, and an array does not say that they are sorted."""
    if len(truth) < 10:  # Too few for a standard error.
        return
    column = pd.factorize(scale.at(slice(None)), sort=True)[0]
    centred, cases = probabilities - probabilities.mean(axis=0), np.arange(len(truth))
    gain = centred[cases, column[truth]] - centred[cases, truth]
    if gain.mean() > CLEARLY * gain.std() / len(gain) ** 0.5 + 1e-9:
        raise ValueError(
            "the columns of probabilities seem to be sorted, as scikit-learn's are, and not in "
            f"the order {some(scale.names, 20)}. Give them headings, as in "
            "pd.DataFrame(probabilities, columns=classifier.classes_)"
        )
