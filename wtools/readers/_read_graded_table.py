"""Reading a user's table of features and grades."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wtools._messages import some, warn_unused
from wtools.readers import _rows
from wtools.readers._audit import Audit
from wtools.readers._cells import is_unknown, kind_of
from wtools.readers._feature_chunks import case_names, read_features
from wtools.readers._features import Kinds, positions_of
from wtools.readers._grade_scale import Scale
from wtools.readers._graded_features import GradedFeatures
from wtools.readers._patients import one_spelling
from wtools.readers._raters import check_raters, join_raters, shared_features
from wtools.readers._roles import TABLE_GRADES, USUAL, Heading, Roles, Tiers, hoped_for
from wtools.readers._suspects import is_id_heading
from wtools.readers._tables import is_total, open_table, plain_name

_USUAL: dict[str, Tiers] = {
    "grade": TABLE_GRADES,
    "patient": USUAL["patient"][:1],
    "split": USUAL["split"],
}
_RATER = {"rater", "raterid", "reader", "readerid", "grader", "annotator", "observer"}
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/. ])(\d\d?|[^\W\d]{3,9})\3\d{2,4})([ T].*)?"
)


def read_graded_table(
    path: str | Path,
    *,
    grade: str | Sequence[str] | None = None,
    patient: str | bool | None = None,
    split: str | bool | None = None,
    grades: Scale | None = None,
    ignore: str | Sequence[str] | None = None,
    raters: Sequence[str] | None = None,
    rater: str | None = None,
    case: str | Sequence[str] | bool | None = None,
    text: str | Sequence[str] | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    decimal: str | None = None,
    skip_bad: bool = False,
    _kinds: Kinds | None = None,
) -> GradedFeatures:
    """Read a table of cases with grades. Its other columns are the features.

    Whatever is guessed is listed in ``audit().decisions``, with the way to overrule it. A warning
    names any column that seems to be an id, or that gives the grade away.

    Parameters
    ----------
    path : path
        CSV, TSV or xlsx. Features may be numbers or text, with missing values.
    grade, patient, split : str, optional
        Column headings, where the usual ones are absent or ambiguous. With ``patient=False`` or
        ``split=False``, such a column is not used at all.
    grades : sequence, optional
        The scale, lowest first, as in `read_graded_images`. Needed for words.
    ignore : sequence of str, optional
        Columns that are not features.
    raters : sequence of str, optional
        The columns of a table with one for each rater, which give ``votes``. An empty cell is no
        rating. The grade is the median vote, unless `grade` names a reference standard.
    rater : str, optional
        The column that says who rated, in a table with a row for each rating of each `case`.
    case : str or sequence of str, optional
        The column that names each case, or several that do so together. By default, one that is
        headed as an id; with ``case=False``, none.
    text : sequence of str, optional
        Columns to read as categories though they hold numbers, such as a clinic's code.
    encoding : str
        The encoding of a text table.
    sheet : str, optional
        The sheet of a workbook, where several hold such a table.
    decimal : {".", ","}, optional
        The decimal mark, for a table whose numbers do not show it.
    skip_bad : bool
        Leave out rows with no usable grade, patient or split, and list them in ``audit()``.

    Returns
    -------
    GradedFeatures

    Raises
    ------
    ValueError
        With the line and the column of what cannot be read, or one report of all unusable rows.

    References
    ----------
    The manual's page :doc:`/docs/own-data`.

    Examples
    --------
    >>> import wtools as wt
    >>> import pandas as pd
    >>> visits = {"id": ["A", "A", "B"], "age": [61, 62, 47], "stage": ["mild", "none", "mild"]}
    >>> pd.DataFrame(visits).to_csv("visits.csv", index=False)
    >>> scale = ["none", "mild"]
    >>> data = wt.read_graded_table("visits.csv", grade="stage", patient="id", grades=scale)
    >>> data.grades.tolist(), list(data.features)
    ([1, 0, 1], ['age'])
    """
    if not isinstance(path, str) and not hasattr(path, "__fspath__"):
        raise TypeError(f"give a file's path; for a {type(path).__name__}, use wt.GradedFeatures")
    check_raters(raters, rater)
    options: dict[str, Heading] = {"grade": grade, "patient": patient, "split": split}
    options |= {"raters": raters, "rater": rater, "case": case, "ignore": ignore}
    hoped = [*hoped_for(options | {"text": text}, _USUAL), *(_kinds or ())]
    file = open_table(path, hoped, encoding=encoding, sheet=sheet)
    table = file.whole()
    decisions: list[str] = []
    table = _without_totals(table, decisions)
    if _kinds is None:
        roles = Roles(file.name, table, options)
    else:  # The training table says which columns are features, so no other needs ignoring.
        warn_unused("With the training table's columns, the reader", text=bool(text))
        positions = positions_of(_kinds, list(table), file.name)
        roles = Roles(file.name, table, options | {"ignore": None})
        roles.columns["feature"] = [table.columns[position] for position in positions]
    _guess_roles(roles, decisions)

    rows = _rows.rows_of(roles.cells(), _rows.Row)
    ids = _case_ids(roles)
    cases = [[number] for number in range(len(rows))]
    if rater is not None:
        for row in (row for row, name in zip(rows, ids, strict=True) if not name):
            raise ValueError(f"{row.where}: the case is empty, so its rating belongs to none")
        cases = join_raters(rows, ids, decisions)
    heads = [rows[numbers[0]] for numbers in cases]
    decisions += _rows.leave_out_birads_0(heads, grades, roles.scale_heading)
    grade_names = _rows.rank(heads, grades, skip_bad)
    wanted = [row for row in heads if not row.is_incomplete]
    decisions += _rows.doubt_of_zero(wanted, grades, grade_names, "row")
    faults = _rows.faults_of(wanted)
    findings = faults | {"incomplete": [str(row) for row in heads if row.is_incomplete]}
    fields: dict[str, Any] = {name: tuple(found) for name, found in findings.items()}
    skipped = Audit(**fields, _unit="row")
    cases = [own for own in cases if not (rows[own[0]].faults or rows[own[0]].is_incomplete)]
    if not cases or (faults and not skip_bad):
        raise _unusable(heads, len(wanted) - len(cases), skipped)

    kept = table.iloc[np.concatenate(cases)]
    if _kinds is None:
        kinds = _kinds_of(kept, roles, text, decisions)
        cells, way_out = kept[list(kinds)], ", or give the column as text= (--text)"
    else:
        kinds, way_out = dict(_kinds), ""
        cells = kept.iloc[:, positions].set_axis(list(kinds), axis=1)
    features = read_features(file, lambda: [cells], kinds, decimal, way_out)(cells)
    firsts = [numbers[0] for numbers in cases]
    if rater is not None:
        first_lines = np.repeat(table.index.to_numpy()[firsts], list(map(len, cases)))
        joined = shared_features(features.set_axis(kept.index), first_lines, file.name)
        joined.attrs, features = features.attrs, joined
    data = GradedFeatures(
        features,
        **_rows.labels_of([rows[first] for first in firsts], grade_names),
        names=case_names([ids[first] for first in firsts], table.index[firsts]),
        name=Path(path).stem,
        _skipped=replace(skipped, decisions=(*roles.choices, *decisions)),
        _patients_waived=patient is False,
        _roles={role: names for role, names in roles.columns.items() if role != "feature"},
    )
    if (audit := data.audit()) or audit.decisions:
        in_use = _rows.rows_in_use(data, len(table), by_rater=rater is not None)
        warnings.warn(f"{file.name}: {in_use}.\n{audit}", stacklevel=2)
    return data


def _without_totals(table: pd.DataFrame, decisions: list[str]) -> pd.DataFrame:
    """A last row may be the total, if no other row has that word there."""
    last = table.iloc[-1].tolist()
    column = next(position for position, cell in enumerate(last) if cell)
    words = table.iloc[:, column]
    if not is_total(last[column]) or len(table) < 2 or sum(words == last[column]) > 1:
        return table
    decisions.append(
        f"Line {table.index[-1]} starts with {last[column]!r}, so it was left out. If it is a "
        "case, move it up."
    )
    return table.iloc[:-1]


def _guess_roles(roles: Roles, decisions: list[str]) -> None:
    """Find the columns that are not features, and that the user did not name."""
    table, options = roles.table, roles.options
    if twice := [name for name in table.columns[table.columns.duplicated()] if name in roles.free]:
        if "feature" not in roles.columns:
            raise ValueError(
                f"{roles.source}: several columns are headed {twice[0]!r}; rename all but one"
            )
        roles.columns["ignore"] = twice
    if "raters" not in roles.columns:
        roles.guess("grade", _USUAL["grade"], is_needed=True)
    graded = roles.columns.get("grade", []) + roles.columns.get("raters", [])
    for role in ("patient", "split", "case", "rater", "feature"):
        for heading in (heading for heading in roles.columns.get(role, []) if heading in graded):
            raise ValueError(f"{roles.source}: {heading!r} is both the grade and the {role}")
    if options["patient"] is None:  # Their column may help to name the cases too.
        named = roles.columns.get("case", [])
        if own := [h for h in named if plain_name(h) in _USUAL["patient"][0].split()]:
            options = roles.options = {**options, "patient": own[0]}
            roles.columns["patient"] = own[:1]
    for role, fits in (("split", _is_split), ("patient", lambda cells: True)):
        if options[role] is False:
            usual = _USUAL[role][0].split()
            unused = [h for h in roles.free if plain_name(h) in usual and fits(table[h])]
            roles.columns["ignore"] = roles.columns.get("ignore", []) + unused
        elif (found := roles.guess(role, _USUAL[role], fits=fits)) and role == "patient":
            decisions.append(_patients_from(found, table))
    if options["case"] is None:
        _guess_case(roles, decisions)
    if "rater" in roles.columns and not {"case", "patient"} & roles.columns.keys():
        raise ValueError(
            "with a row for each rating, name the column that says what was rated with case= "
            f"(--case); {roles.listing}"
        )
    # Rows of one name must not lie on both sides of a split.
    if options["patient"] is None and not {"patient", "rater"} & roles.columns.keys():
        names = roles.columns.get("case", [])
        if len(names) == 1 and table[names[0]][table[names[0]] != ""].duplicated().any():
            roles.columns["patient"] = names
            decisions.append(_patients_from(names[0], table))


def _is_split(cells: pd.Series) -> bool:
    return 2 * sum(cell.lower() in _rows.SPLIT_NAMES for cell in cells) > sum(map(bool, cells))


def _patients_from(heading: str, table: pd.DataFrame) -> str:
    return (
        f"{heading!r} was taken for the patients' id, and not for a feature: it names "
        f"{len(set(one_spelling(table[heading])) - {''}):,} patients. To overrule this, give "
        "patient= (--patient) or patient=False (--no-patient)."
    )


def _guess_case(roles: Roles, decisions: list[str]) -> None:
    """The column headed as an id with the most values, if they are many and are no measure."""
    counts = {
        heading: roles.table[heading].nunique()
        for heading in roles.free
        if is_id_heading(heading)
        and not any(re.fullmatch(r"[-+]?\d*[.,]\d*[1-9]\d*", cell) for cell in roles.table[heading])
    }
    heading = max(counts, key=counts.__getitem__, default=None)
    if heading is None:
        return
    n_rows = len(roles.table)
    if "rater" in roles.columns:
        n_rows //= roles.table[roles.columns["rater"][0]].nunique()
    if counts[heading] >= n_rows or counts[heading] > max(12, n_rows / 4):
        roles.columns["case"] = [heading]
        decisions.append(
            f"{heading!r} was taken for the cases' id, and not for a feature. To overrule this, "
            "give case= (--case), or case=False for none."
        )


def _case_ids(roles: Roles) -> list[str]:
    """Each row's case, or else its patient; empty where it has none."""
    headings = roles.columns.get("case") or roles.columns.get("patient")
    if not headings:
        return [""] * len(roles.table)
    columns = [one_spelling(roles.table[heading]) for heading in headings]
    return ["/".join(parts) if all(parts) else "" for parts in zip(*columns, strict=True)]


def _kinds_of(
    cells: pd.DataFrame, roles: Roles, text: Heading, decisions: list[str]
) -> dict[str, str]:
    as_text = Roles(roles.source, cells, {"text": text}).columns.get("text", [])
    kinds, empty, dates = {}, [], []
    for heading in roles.free:
        column = cells[heading].tolist()
        kind = "text" if heading in as_text else kind_of(column)
        filled = (cell for cell in column if not is_unknown(cell))
        if heading in as_text:
            kinds[heading] = kind
        elif kind == "number" and not any(filled):
            empty.append(heading)
        elif kind == "text" and _are_dates(set(filled)):
            dates.append(heading)
        else:
            kinds[heading] = kind
    if empty:
        decisions.append(f"Columns with no value were left out: {some(map(repr, empty), 20)}.")
    if dates:
        decisions.append(
            f"Columns of dates were left out: {some(map(repr, dates), 20)}. To use one, make it a "
            "number, such as an age, or give it as text= (--text)."
        )
    hints = {"rater": _RATER} if "raters" not in roles.columns else {"grade": {"grade", "response"}}
    for role, usual in hints.items():
        for heading in (h for h in kinds if plain_name(h) in usual and role not in roles.columns):
            decisions.append(
                f"{heading!r} was read as a feature. If it is the {role}, give it as {role}= "
                f"(--{role})."
            )
    if not kinds:
        raise ValueError(
            f"no column is left to be a feature: {roles.listing}. If its rows name images, read it "
            "with their folder (read_graded_images)"
        )
    return kinds


def _are_dates(cells: set[str]) -> bool:
    return 2 * sum(bool(_DATE.fullmatch(cell)) for cell in cells) > len(cells)


def _unusable(rows: list[_rows.Row], count: int, audit: Audit) -> _rows.UnusableRows:
    first = next((row for row in rows if row.faults), rows[0])
    way_out = "mend them, or leave them out with skip_bad=True (--skip-bad)"
    if all("ungraded" in row.faults for row in rows):
        way_out = "the grade's column is empty, so name another with grade= (--grade)"
    elif all("no_patient" in row.faults for row in rows):
        way_out = "fill in the patients, or do without them by patient=False (--no-patient)"
    summary = f"{count or len(rows)} of {len(rows)} rows cannot be used, such as {first}"
    return _rows.UnusableRows(f"{summary}; {way_out}", audit)
