"""The forms that many measures come in: a list, a dictionary, an iterator or rows of histograms."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wtools._arrays import as_array
from wtools._cells import number
from wtools._messages import some, warn_unused
from wtools.transport._histograms import checked_histograms
from wtools.transport._labelled import in_grade_order
from wtools.transport._measure import Measure


class ByName(dict):
    """A dictionary that scikit-learn can split into folds, as it does an array of its values."""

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
    numbers; or else at 0, 1, 2 and so on.
    """
    items = items_of(X)
    if are_histograms(items):
        return checked_measures(
            _from_histograms(items, bins, headings or heading_positions(X)), dim
        )
    if dim is None:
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


def are_histograms(items: list) -> bool:
    return bool(items) and as_array(items[0]).ndim == 1


def heading_positions(X: Any) -> list[float] | None:
    """A table's headings, if each is a number or an interval from ``pd.cut``."""
    middles = [getattr(heading, "mid", heading) for heading in getattr(X, "columns", ())]
    found = [x if isinstance(x, float) else number(str(x).strip(), ".") for x in middles]
    positions = [float(x) for x in found if x is not None]
    return positions if found and len(positions) == len(found) else None


def bins_of(table: Any) -> list:
    """What a table of histograms calls its bins."""
    return heading_positions(table) or list(table.columns)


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
        positions, measures = _positions(bins, lengths[0]), []
        for index, row in enumerate(*in_grade_order(X=rows)):
            try:
                measures.append(Measure(positions, row))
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
    return [Measure(headings or np.arange(len(row)), row) for row in histograms]


def _positions(bins: ArrayLike, n_bins: int) -> np.ndarray:
    try:
        positions = Measure(getattr(bins, "mid", bins)).points  # Intervals, from pd.cut.
    except (TypeError, ValueError) as error:
        raise ValueError(f"bins must be the bins' positions, as finite numbers: {error}") from None
    if positions.shape == (n_bins + 1, 1) and (np.diff(positions, axis=0) > 0).all():
        return (positions[1:] + positions[:-1]) / 2
    if len(positions) != n_bins:
        raise ValueError(
            f"bins has {len(positions)} entries, and the histograms have {n_bins} bins; give "
            f"{n_bins} positions, or {n_bins + 1} rising edges"
        )
    return positions
