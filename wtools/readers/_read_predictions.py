"""Reading anyone's predictions, beside the true grades."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from wtools._cells import Missing, number
from wtools._messages import some
from wtools._scale import (
    PROBABILITY,
    Grades,
    Scale,
    grade_in,
    is_unknown,
    number_of,
    one_spelling,
    spelling,
)
from wtools.readers._roles import TABLE_GRADES, USUAL, Roles, Tiers, hoped_for
from wtools.readers._table import OR_MISSING, Headings, Replace, Table, TableOptions
from wtools.readers._totals import Totals

_USUAL: dict[str, Tiers] = {
    "grade": (
        "true truth truegrade truelabel trueclass ytrue actual observed reference groundtruth",
        *TABLE_GRADES,
        "y",
    ),
    "predicted": (
        "predicted prediction pred ypred predictedgrade predictedlabel predictedclass predclass",
    ),
    "patient": USUAL["patient"],
}


class TableOfPredictions(NamedTuple):
    """What `read_predictions` returns."""

    grades: np.ndarray
    predictions: np.ndarray
    grade_names: tuple[str, ...]
    patients: np.ndarray | None
    predicted: np.ndarray | None

    @property
    def scale(self) -> Scale:
        """The ordered grades."""
        return Scale.named(self.grade_names)

    @property
    def labels(self) -> np.ndarray:
        """Each case's true grade as the table spells it."""
        return self.scale.at(self.grades)


def read_predictions(
    path: str | Path,
    *,
    grade: str | None = None,
    predicted: str | None = None,
    patient: str | bool | None = None,
    grades: Grades | None = None,
    skip_bad: bool = False,
    encoding: str = "utf-8",
    sheet: str | None = None,
    decimal: str | None = None,
    missing: Missing = None,
    replace: Replace = None,
) -> TableOfPredictions:
    """Read true grades beside anyone's predicted grades, probabilities, or both.

    Probabilities are fractions or percentages that sum to one, but for rounding to a hundredth.
    A table with several values of ``method``, ``model`` or ``seed`` is refused, since its rows
    would be scored as one grader's.

    Parameters
    ----------
    grade, predicted, patient : str, optional
        The headings of the true grade, the predicted one and the patient, if not the usual ones,
        such as truth, y_true, actual or grade, and predicted, pred or y_pred.
    grades : sequence, optional
        The scale, lowest first. By default, words take the order of their columns, unless that is
        alphabetical, as many programs write it.
    path, skip_bad, encoding, sheet, decimal, missing, replace
        As in `read_graded_table`.

    Returns
    -------
    named tuple
        ``labels`` are the true grades, and ``grades`` their ranks from 0 among ``grade_names``.
        ``predicted`` has the ranks of the predicted grades, and ``patients`` the ids; either is
        None if there is no such column. ``predictions`` has a column of probabilities for each
        grade, or is ``predicted`` if the table has none.

    References
    ----------
    The manual's page :doc:`/docs/own-data`.

    Examples
    --------
    >>> import wtools as wt
    >>> import pandas as pd
    >>> table = pd.DataFrame({"truth": [1, 2, 2], "p(2)": [10, 70, 40], "p(1)": [90, 30, 60]})
    >>> table.to_csv("predictions.csv", index=False)
    >>> read = wt.read_predictions("predictions.csv")
    >>> read.labels.tolist(), read.predictions.tolist()
    ([1, 2, 2], [[0.9, 0.1], [0.3, 0.7], [0.6, 0.4]])
    """
    named: dict[str, Headings] = {"grade": grade, "predicted": predicted, "patient": patient}
    options = TableOptions(encoding, sheet, decimal, missing, replace)
    table = Table(path, hoped_for(named, _USUAL), options).load()
    # The first format of wtools grade has ranks, and beside them their names.
    spelt = [r for r in ("grade", "predicted") if {r, f"{r}_name"} <= set(table.headings)]
    if grades is not None:
        named |= {role: f"{role}_name" for role in spelt if named[role] in (None, role)}
    roles = Roles(table, named)
    for role, tiers in _USUAL.items():
        roles.guess(role, tiers, is_needed=role == "grade")
    _check_one_run(roles)
    cells = Totals(table, table.headings, roles.of("grade", "predicted"), may_average=True).others()
    cells, patients = _usable(roles, cells, grades, skip_bad)

    columns = {r: table.names(cells, roles[r]) for r in ("grade", "predicted") if r in roles}
    labels = pd.concat(pd.Series(column, cells.index, object) for column in columns.values())
    lines = {cell: line for line, cell in labels.drop_duplicates().items()}
    headings = _probability_columns(roles, list(lines), grades)
    probabilities = _probabilities(table, cells, headings) if headings else None
    has_ranks = grades is None and "grade" in spelt and roles["grade"] == "grade"
    if has_ranks and _is_ours(headings):  # The present format has names under both headings.
        has_ranks = not cells["grade"].equals(cells["grade_name"])
    if has_ranks and headings:
        grades = range(len(headings))
    scale = Scale.of(
        labels.to_numpy(),
        _order_of_columns(table, headings) if grades is None else grades,
        name=f"{table.name}: {roles['grade']!r}",
        missing=options.codes(roles["grade"]),
        probabilities=probabilities,
        where=lambda cell: table.where(lines[cell]) if cell in lines else table.name,
    )
    ranks = {role: scale.find(column) for role, column in columns.items()}
    unknown = f"is not among the grades {some(scale.names, 20)}; correct it, or {OR_MISSING}"
    names = list(scale.names)
    for role, own in ranks.items():
        table.refuse(cells[roles[role]][own < 0], unknown)
        if has_ranks and role in spelt:
            for rank, name in set(zip(own, table.names(cells, f"{role}_name"), strict=True)):
                names[rank] = name

    if headings:
        predictions = scale.in_order(probabilities)
        # A model leaves out the grades that it never saw, and the others' shares add up to 1.
        if lacking := set(range(len(scale))) - set(scale.places(headings)):
            absent = some(names[rank] for rank in sorted(lacking))
            table.notes.append(f"No column has the grade {absent}, so its probability is 0.")
        if "predicted" not in roles and grade is None:
            _doubt_the_truth(roles, headings, ranks["grade"], predictions)
    else:
        predictions = ranks["predicted"]
    table.notes += roles.choices
    table.warn()
    return TableOfPredictions(
        ranks["grade"], predictions, tuple(names), patients, ranks.get("predicted")
    )


def _check_one_run(roles: Roles) -> None:
    for name in ("method", "model", "seed"):
        heading = roles.table.find(name)
        if heading in roles.free and len(runs := roles.table.cells[heading].unique()) > 1:
            raise ValueError(
                f"{roles.table.name} has the predictions of several {name}s ({some(runs)}); keep "
                f"the rows of one, or rename {heading!r} to score them together"
            )


def _usable(
    roles: Roles, cells: pd.DataFrame, grades: Grades | None, skip_bad: bool
) -> tuple[pd.DataFrame, np.ndarray | None]:
    """The rows and their patients, but for codes in ``missing=`` and what `skip_bad` leaves out."""
    table, is_bad, patients = roles.table, np.zeros(len(cells), bool), None
    scale = Scale.listed(() if grades is None else grades)
    way_out = "fill it in, or leave such rows out with skip_bad=True (--skip-bad)"
    for heading in roles.of("grade", "predicted"):
        column, spelt = table.names(cells, heading), cells[heading].to_numpy()
        is_code = is_unknown(spelt, table.options.codes(heading)) & ~is_unknown(spelt)
        is_off = scale.find(column) < 0
        is_empty = is_off & is_unknown(column)
        if not skip_bad:
            table.refuse(cells[heading][is_empty & ~is_code], f"is no grade; {way_out}")
        is_bad |= is_code | (is_off if skip_bad and grades is not None else is_empty)
    if "patient" in roles:
        patients = one_spelling(table.names(cells, roles["patient"]))
        if not skip_bad:
            table.refuse(cells[roles["patient"]][patients == ""], f"is no patient; {way_out}")
        is_bad |= patients == ""
    if is_bad.all():
        raise ValueError(f"{table.name} has no row with a usable grade")
    if is_bad.any():
        table.notes.append(
            f"{is_bad.sum():,} of {len(cells):,} rows have no usable grade or patient, and were "
            f"left out: line {some(cells.index[is_bad])}."
        )
    return cells[~is_bad], None if patients is None else patients[~is_bad]


def _probability_columns(roles: Roles, seen: list[str], grades: Grades | None) -> list[str]:
    table = roles.table
    scale = Scale.named(set(map(spelling, seen))) if grades is None else Scale.listed(grades)
    families = defaultdict(list)
    for heading in roles.free:
        if match := PROBABILITY.fullmatch(heading):
            families[match["prefix"].casefold()].append(heading)
        elif number(heading) is not None or scale.rank(heading) is not None:
            families[""].append(heading)

    def is_grade(heading: str) -> bool:
        return grade_in(heading) == "0" or scale.rank(grade_in(heading)) is not None

    def are_shares(headings: list[str]) -> bool:
        try:
            return len(headings) > 1 and len(_probabilities(table, table.cells[:3], headings)) > 0
        except ValueError:
            return False

    # The markers p16 and p53 are neither grades nor places.
    found = [group for group in families.values() if len(group) > 1 and any(map(is_grade, group))]
    found = list(filter(are_shares, found)) or found
    if len(found) > 1:
        raise ValueError(
            f"{table.name} has two sets of probabilities, {some(found[0])} and {some(found[1])}; "
            "keep one"
        )
    if not found and "predicted" not in roles:
        raise ValueError(
            "there are no predictions: name the column of predicted grades with predicted= "
            "(--predicted), or head each grade's probabilities by its name, as in p_mild; "
            + table.listing
        )
    headings = table.named("grade", found[0]) if found else []  # It refuses twins.
    # Such a name as p_value is no grade, if the others are numbers.
    numbered = [h for h in headings if is_grade(h) or grade_in(h)[0].isdecimal()]
    return numbered if are_shares(numbered) else headings


def _is_ours(headings: list[str]) -> bool:
    """wtools heads its columns so, and writes the whole scale in its order."""
    return all(heading == f"p({grade_in(heading)})" for heading in headings)


def _order_of_columns(table: Table, headings: list[str]) -> Grades | None:
    """None if the grades show their own order. Words take that of their columns."""
    own = list(map(grade_in, headings))
    if "name" in table.headings and own and _is_ours(headings):
        return own
    if all(map(number_of, own)):
        return None
    if None not in (numbers := list(map(number, own))):
        return [name for _, name in sorted(zip(numbers, own, strict=True))]
    if own in (sorted(own), sorted(own, key=str.casefold)):
        raise ValueError(
            f"{table.name}: the grades {some(own, 20)} are in alphabetical order, which may not "
            "be the scale's; give that, lowest first, with grades= (--grades)"
        )
    table.notes.append(
        f"The scale was taken from the order of the columns, lowest first: {some(own, 20)}. "
        "To overrule this, give grades= (--grades)."
    )
    return own


def _probabilities(table: Table, cells: pd.DataFrame, headings: list[str]) -> pd.DataFrame:
    """Fractions or percentages, perhaps rounded, as rows that sum to 1."""
    own = cells[headings]
    if "%" in "".join(own.to_numpy().ravel()):
        own = own.map(lambda cell: cell.removesuffix("%").strip())
    values = table.numbers(own, headings)
    for heading, column in zip(headings, values.T, strict=True):
        table.refuse(own[heading][~(column >= 0)], "is not a probability")
    totals = values.sum(axis=1)
    whole = 100 if np.median(totals) > 50 else 1
    # Each may have been rounded to a hundredth.
    if (is_off := abs(totals / whole - 1) > min(0.005 * len(headings), 0.1) + 1e-9).any():
        row = is_off.argmax()
        raise ValueError(
            f"{table.where(own.index[row])}: the probabilities in {some(headings, 20)} sum to "
            f"{totals[row]:g}, not {whole}; give a column for each grade"
        )
    return pd.DataFrame(values / totals[:, None], columns=headings)


def _doubt_the_truth(
    roles: Roles, headings: list[str], grades: np.ndarray, probabilities: np.ndarray
) -> None:
    """The only column of grades may be what a decision rule made of the probabilities."""
    table = roles.table
    doubt = f"{roles['grade']!r} may be a prediction; name the truth with grade= (--grade)"
    if table.headings[:2] == ["name", roles["grade"]] and _is_ours(headings):
        raise ValueError(f"{table.name} looks like a result of wtools predict, so {doubt}")
    mode, median = probabilities.argmax(axis=1), (probabilities.cumsum(axis=1) < 0.5).sum(axis=1)
    mean = (probabilities @ np.arange(probabilities.shape[1])).round()
    if any(np.array_equal(grades, decided) for decided in (mode, median, mean)):
        table.notes.append(f"Every grade is what the probabilities predict, so {doubt}.")
