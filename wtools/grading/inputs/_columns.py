"""Columns: a table's numbers and text, and new rows in whatever form they come."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from torch import nn

from wtools._cells import codes_in, heading_key, value_of
from wtools._messages import some, warn_unused
from wtools.grading._network import Network
from wtools.grading.inputs._base import (
    Inputs,
    Part,
    head_settings,
    n_batches,
    options_for,
    table_options,
)
from wtools.grading.inputs._encoding import Encoding, UnitCheck, numeric_headings
from wtools.ordinal import Head, method
from wtools.readers import (
    GradedFeatures,
    Labels,
    Table,
    TableOptions,
    Totals,
    as_frame,
    features_of,
    headings_for,
    is_id_heading,
    open_table,
    read_graded_table,
)

CELLS_AT_ONCE = 200_000


class Columns(Inputs[GradedFeatures]):
    takes, called = GradedFeatures, "a table"
    default_device = "cpu"  # Its networks are too small to gain from a GPU.
    are_features = True
    own_methods: ClassVar = {
        "recommended": method("cumulative-link", name="recommended", reading="median")
    }

    @staticmethod
    def suits(backbone: object, frozen: bool) -> bool:
        return backbone == "none"

    @staticmethod
    def preset(name: str, data: GradedFeatures, changes: Mapping[str, Any]) -> dict[str, Any]:
        if name not in ("auto", "quick", "table"):
            raise ValueError(f'The preset {name!r} is for images. Use "table" or "quick".')
        of_images = ("size", "crop", "contrast", "augment")
        warn_unused("A table", **{setting: setting in changes for setting in of_images})
        settings = head_settings(len(data), 100, (0.3, 1, 3, 10, 30))
        settings |= {"backbone": "none", "hidden": 32, "augment": "none"}
        settings["learning_rate"] = 0.1 / n_batches(len(data)) ** 0.25
        if name == "quick":
            return settings | {"weight_decay": settings["weight_decay"][2]}
        return settings | {"members": 5}

    @property
    def encoding(self) -> Encoding:
        return Encoding(**self.settings["preparation"])

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.encoding.kinds)

    def prepare(self, data: GradedFeatures) -> Self:
        """Until `fit` has chosen the categories, the number of features is an estimate."""
        return self.with_settings(table_options=data.read_with, n_features=data.features.shape[1])

    def fit(
        self, data: GradedFeatures, rows: np.ndarray, weights: np.ndarray | None = None
    ) -> Self:
        encoding = Encoding.fit(data, rows, weights, clips=bool(self.architecture.hidden))
        return self.with_settings(preparation=vars(encoding), n_features=encoding.width)

    def transform(self, data: GradedFeatures) -> np.ndarray:
        return self.encoding.inputs(self._as_trained(data))

    def parts(self, cases: Any, options: dict[str, Any], *, every_row: bool) -> Iterator[Part]:
        given = table_options(options)
        if isinstance(cases, GradedFeatures):  # Its cells were read and checked already.
            warn_unused("Given a GradedFeatures, the model", **dict.fromkeys(given, True))
            rows = NewRows(cases._every_column().set_axis(cases.names), self.encoding, {}, {})
            return rows.parts(every_row=True, may_hold_codes=False)
        if isinstance(cases, Labels):
            raise ValueError(
                f"This model grades the rows of a table, and {cases.name} holds {cases.unit}s."
            )
        is_folder = isinstance(cases, str | PathLike) and Path(cases).expanduser().is_dir()
        if is_folder or (isinstance(cases, list) and cases and isinstance(cases[0], PathLike)):
            raise ValueError("This model grades the rows of a table: give one CSV, TSV or xlsx")
        rows = NewRows(cases, self.encoding, given, self.settings["table_options"])
        return rows.parts(every_row=every_row, may_hold_codes=True)

    def conformed(self, other: Labels, grade_names: Sequence[str]) -> GradedFeatures:
        data, encoding = super().conformed(other, grade_names), self.encoding
        features, units = self._as_trained(data), UnitCheck(encoding)
        units.add(features)
        units.finish()
        encoding.warn_of_unseen(features)
        return dataclasses.replace(data, X=features, _has_headings=encoding.has_headings)

    def read_graded(
        self, table: Path, folder: Path | None, options: dict[str, Any]
    ) -> GradedFeatures:
        if folder is not None:
            raise ValueError("FOLDER is not for a table of features; leave it out")
        given = options_for(read_graded_table, options)
        # The table must have the columns that the given options name, though not training's.
        named = TableOptions(missing=given.get("missing"), replace=given.get("replace"))
        opening = {name: given[name] for name in ("encoding", "sheet") if name in given}
        open_table(table, [*self.columns, *named.headings], **opening).check_headings(named)
        options = _with_trainings(given, self.settings["table_options"])
        return read_graded_table(table, kinds=self.encoding.kinds, **options)

    def network(self, head: type[Head], n_grades: int) -> Network:
        width, hidden = self.settings["n_features"], self.architecture.hidden
        # In float32, a row's rounding would depend on its batch.
        return Network(nn.Identity(), width, hidden, head, n_grades).double()

    def _as_trained(self, data: GradedFeatures) -> pd.DataFrame:
        """The set's columns, with the order and the kinds of training."""
        if list(data.kinds.items()) == list(self.encoding.kinds.items()):
            return data.features
        rows = NewRows(data._every_column(), self.encoding, {}, {})
        return rows.features(rows.table.cells)


class NewRows:
    """A table to be graded, in which the columns of training have been found.

    The options that are `given` add to those that the model was `trained` with.
    """

    def __init__(
        self, rows: Any, encoding: Encoding, given: dict[str, Any], trained: dict[str, Any]
    ) -> None:
        kinds, by_name = encoding.kinds, encoding.has_headings
        case, given = given.get("case"), {k: v for k, v in given.items() if k != "case"}
        options = TableOptions(**_with_trainings(given, trained))
        if isinstance(rows, str | PathLike):
            hoped = [*(kinds if by_name else []), *filter(None, [case])]
            table = Table(rows, hoped, options, is_new=True)
            if not by_name and case is None:
                _allow_no_header(table, kinds)
        else:
            frame, is_headed = as_frame(as_rows(rows, kinds))
            table = Table(frame, (), options, is_features=True, is_new=True)
            by_name &= is_headed
        ids = table.named("case", case)
        if not ids and (by_name or len(table.headings) > len(kinds)):
            ids = [name for name in table.headings if is_id_heading(name) and name not in kinds]
            # An unnamed index column, as pandas writes, is the last choice.
            ids.sort(key=lambda name: heading_key(name) in ("column1", "unnamed0"))
        named_by = table.find(*ids[:1])
        headings = [heading for heading in table.headings if heading != named_by]
        if by_name or set(kinds) <= set(table.headings):
            headings = headings_for(kinds, table)
        elif len(set(headings)) != len(kinds):
            raise ValueError(
                f"{table.name} has {len(set(headings))} features, but the training table had "
                f"{len(kinds)}; without headings in both, columns are matched by their position"
            )
        self.table, self.encoding, self.named_by = table, encoding, named_by
        self.own = dict(zip(kinds, headings, strict=True))  # Its heading for each of training's.
        table.check_headings(TableOptions(**given).renamed(self.own))
        table.options = table.options.renamed(self.own)

    def features(self, cells: pd.DataFrame) -> pd.DataFrame:
        return features_of(self.table, cells, self.encoding.kinds, list(self.own.values()))

    def parts(self, *, every_row: bool, may_hold_codes: bool) -> Iterator[Part]:
        """Totals and blank rows keep their places, as no cases, unless `every_row` is one."""
        table, encoding, units = self.table, self.encoding, UnitCheck(self.encoding)
        words = {word for known in encoding.categories.values() for word in known}
        summed = [self.own[name] for name in numeric_headings(encoding.kinds)]
        totals = Totals(table, table.headings, summed, may_average=True, categories=words)
        blank: list[object] = []
        for cells in self._cells():
            is_case = np.ones(len(cells), bool) if every_row else ~totals.among(cells)
            features = self.features(cells[is_case])
            if may_hold_codes:
                self._refuse_codes(features)
            features = features.set_axis(np.flatnonzero(is_case)).reindex(range(len(cells)))
            if not every_row and len(self.own) > 1:
                is_blank = is_case & features.isna().all(axis=1).to_numpy()
                blank += cells.index[is_blank].tolist()
                is_case = is_case & ~is_blank
            units.add(features[is_case])
            encoding.warn_of_unseen(features[is_case])
            names = table.row_names(cells, self.named_by and table.names(cells, self.named_by))
            yield names.tolist(), encoding.inputs(features), is_case
        if blank:
            table.notes.append(f"Rows with no value are no cases: {table.unit} {some(blank)}.")
        table.warn()
        if not units.n_rows:
            raise ValueError(f"No case has a value in any of the columns {some(self.own, 10)}.")
        units.finish()

    def _cells(self) -> Iterator[pd.DataFrame]:
        size = max(CELLS_AT_ONCE // len(self.own), 64)
        for whole in self.table.parts():
            for start in range(0, len(whole), size):
                yield whole.iloc[start : start + size]

    def _refuse_codes(self, features: pd.DataFrame) -> None:
        """A code for unknown shows by lying outside the column's range in training."""
        ranges = self.encoding.ranges
        lows, highs = np.reshape(list(ranges.values()), (-1, 2)).T
        values = features[list(ranges)].to_numpy(float)
        for name in compress(ranges, ((values < lows) | (values > highs)).any(axis=0)):
            self.table.refuse_codes(self.own[name], features[name].to_numpy(), ranges[name])


def _with_trainings(given: dict[str, Any], trained: dict[str, Any]) -> dict[str, Any]:
    """A table's options, under which a cell that training explained still means what it did."""
    replace, codes = trained.get("replace") or {}, trained.get("missing")
    if "missing" in given and codes is not None:
        if isinstance(codes, Mapping):
            emptied = {each: dict.fromkeys(codes_in(codes, each) or ()) for each in codes}
            replace = _joined(emptied, replace)
        else:
            replace = dict.fromkeys(codes_in(codes) or ()) | replace
    return trained | given | {"replace": _joined(replace, given.get("replace", {}))}


def _joined(first: Any, second: Any) -> Any:
    """Two mappings, and those within them, as one. Otherwise the second prevails."""
    if not isinstance(first, Mapping) or not isinstance(second, Mapping):
        return second
    return {**first} | {key: _joined(first.get(key), value) for key, value in second.items()}


def as_rows(X: Any, columns: Collection[Any]) -> Any:
    """One case may come as a Series, or as a dict of plain values."""
    if isinstance(X, Mapping) and not any(map(pd.api.types.is_list_like, X.values())):
        return pd.DataFrame([dict(X)])
    if isinstance(X, pd.Series):
        has_features = set(map(heading_key, columns)) <= set(map(heading_key, X.index))
        if len(columns) > 1 or (has_features and X.index.dtype.kind == "O"):
            return pd.DataFrame([X]).infer_objects()
    return X


def _allow_no_header(table: Table, kinds: Mapping[str, str]) -> None:
    """For a model of unnamed columns, a first row that is of numbers is a case like the rest."""
    assert table.file
    line, first = next(iter(table.file.start.items()))
    if set(kinds) <= set(first) and all(cell in kinds or not cell.isdecimal() for cell in first):
        table.start_at(line)
        if len(first) == len(kinds):
            table.notes.append(f"Line {line} was taken for the headings.")
    elif any(value_of(cell) is not None for cell in first if cell):
        table.start_at(line, [f"at {k + 1}" for k in range(len(first))])
