"""Reading a user's table of features and grades."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from wtools._cells import Missing, heading_key
from wtools._messages import check_choice, some, warn_unused
from wtools._scale import Grades, one_spelling
from wtools.readers._graded_features import (
    GradedFeatures,
    Kinds,
    checked,
    features_of,
    headings_for,
    stored,
)
from wtools.readers._labels import SPLIT_NAMES, warn_of_audit
from wtools.readers._roles import TABLE_GRADES, USUAL, Roles, Tiers, hoped_for
from wtools.readers._rows import GradedRows, check_raters
from wtools.readers._suspects import is_headed_id, patients_from
from wtools.readers._table import Headings, Replace, Table, TableOptions
from wtools.readers._totals import Totals

_USUAL: dict[str, Tiers] = {
    "grade": TABLE_GRADES,
    "patient": USUAL["patient"][:1],
    "split": USUAL["split"],
}
_AS_TEXT = ", or give the column as text= (--text)"
_RATER = {"rater", "raterid", "reader", "readerid", "grader", "annotator", "observer"}


def read_graded_table(
    path: str | Path,
    *,
    grade: str | Sequence[str] | None = None,
    patient: str | bool | None = None,
    split: str | bool | None = None,
    grades: Grades | None = None,
    ignore: str | Sequence[str] | None = None,
    raters: Sequence[str] | None = None,
    rater: str | None = None,
    case: str | Sequence[str] | bool | None = None,
    text: str | Sequence[str] | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    decimal: str | None = None,
    skip_bad: bool = False,
    keep: str | Sequence[str] | None = None,
    missing: Missing = None,
    replace: Replace = None,
    kinds: Kinds | None = None,
) -> GradedFeatures:
    """Read a table of cases with grades. Its other columns are the features.

    Whatever is guessed is listed in ``audit().decisions``, with the way to overrule it. Ids, and
    the grade under another name, are left out and named. Rows that lack a label raise
    `UnusableRows`.

    Parameters
    ----------
    path : path
        CSV, TSV or xlsx. Features may be numbers or text, with missing values.
    grade, patient, split : str, optional
        Column headings, if not the usual ones: grade, response, BI-RADS, level, severity or stage,
        else label, class, diagnosis or score; patient or subject; split, partition or set, with
        the values train, val and test. With False, such a column is not used at all. Of a list of
        `grade` columns, each row uses the one that is filled.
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
    keep : sequence of str, optional
        Columns that are features, though they seem to be ids or the grade.
    missing : list, or dict of lists by heading, optional
        Codes for unknown, such as ``[999, "ND"]``. An empty list says that such values are real.
    replace : dict, or dict of dicts by heading, optional
        The value of each cell that is no number, such as ``{"<0.5": 0.25}``.
    kinds : dict, optional
        The features, each ``"number"`` or ``"text"``, in place of all other columns. To read an
        outside set as a training set was read, give that set's ``kinds``.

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
    for heading, kind in (kinds or {}).items():
        check_choice(f"the kind of {heading!r}", kind, "number", "text")
    named: dict[str, Headings] = {"grade": grade, "patient": patient, "split": split}
    named |= {"raters": raters, "rater": rater, "case": case, "ignore": ignore}
    hoped = [*hoped_for(named | {"text": text, "keep": keep}, _USUAL), *(kinds or ())]
    options = TableOptions(encoding, sheet, decimal, missing, replace)
    table = Table(path, hoped, options, is_new=bool(kinds)).load()
    twins = list(table.cells.columns[table.cells.columns.duplicated()])
    if kinds is None:
        roles = Roles(table, named | {"feature": table.named("keep", keep)})
        table.find(*[heading for heading in twins if heading in roles.free])  # It refuses them.
    else:  # The training table says which columns are features, so no other needs ignoring.
        user = "With the training table's columns, the reader"
        warn_unused(user, text=bool(text), keep=bool(keep))
        roles = Roles(table, named | {"ignore": None, "feature": headings_for(kinds, table)})
        roles.columns["ignore"] = twins
    _guess_labels(roles)
    summed = [*roles.free, *roles.of("feature", "grade", "raters")]
    cells = Totals(table, table.headings, summed, may_average=True).others()
    id_notes = _guess_ids(roles, cells)

    rows = GradedRows.of(roles, cells)
    ids, case_of = _case_ids(roles, cells, rows), np.arange(len(cells))
    if "patient" in roles and not roles.is_named("patient"):
        roles.choices.append(patients_from(roles["patient"], rows.cases["patient"].to_numpy()))
    if rater is not None:
        if (is_empty := ids == "").any():
            where = rows.where(is_empty.argmax())
            raise ValueError(f"{where}: the case is empty, so its rating belongs to none")
        case_of = rows.join(ids)
    rows.rank(grades, skip_bad)
    rows.check(skip_bad, lambda: rows.audit(_unit="row"))

    kept = rows.kept()
    is_used = np.isin(case_of, kept)
    used = cells if is_used.all() else cells[is_used]
    if kinds is None:
        table.notes += id_notes
        own_kinds = _kinds_of(roles, used, table.named("text", text))
        features = features_of(table, used, own_kinds, way_out=_AS_TEXT)
    else:
        features = features_of(table, used, kinds, roles.of("feature"))
    if rater is not None:
        features = _one_row_each(table, features.set_axis(used.index), case_of[is_used])
    rows.decisions[:0] = [*roles.choices, *table.notes]
    data = GradedFeatures(
        checked(table, features),
        **rows.labels(kept),
        names=table.row_names(cells.iloc[kept, :0], ids[kept]),
        name=Path(path).stem,
        _skipped=rows.audit(),
        _patients_waived=patient is False,
        _aside=cells[roles.of("id")].iloc[kept].reset_index(drop=True),
        _options=stored(options),
    )._screened(list(kinds or roles.of("feature")))
    if (audit := data.audit()) or audit.decisions:
        warn_of_audit(table.name, data, len(table.cells), by_rater=rater is not None)
    return data


def _guess_labels(roles: Roles) -> None:
    """Find the grade, the split and the patient, where the user did not name them."""
    table = roles.table
    if "raters" not in roles:
        roles.guess("grade", _USUAL["grade"], is_needed=True)
    for role in ("patient", "split", "case", "rater", "feature"):
        if both := [h for h in roles.of(role) if h in roles.of("grade", "raters")]:
            raise ValueError(f"{table.name}: {both[0]!r} is both the grade and the {role}")
    # The patients' column may help to name the cases too.
    own = [name for name in roles.of("case") if heading_key(name) in _USUAL["patient"][0].split()]
    if own and roles.named["patient"] is None:
        roles.named["patient"] = roles.columns["patient"] = own[:1]

    def is_split(heading: str) -> bool:
        counts = table.cells[heading].value_counts().drop("", errors="ignore")
        return 2 * counts[counts.index.str.lower().isin(SPLIT_NAMES)].sum() > counts.sum()

    for role, fits in (("split", is_split), ("patient", lambda heading: True)):
        roles.guess(role, _USUAL[role], fits=fits)
        if roles.named[role] is False:  # Then its column is no feature either.
            usual = [h for h in roles.free if heading_key(h) in _USUAL[role][0].split()]
            roles.columns["ignore"] += filter(fits, usual)


def _guess_ids(roles: Roles, cells: pd.DataFrame) -> list[str]:
    """Set aside the columns headed as ids, with a note on each. The finest names the cases."""
    n_cases = len(cells) // (cells[roles["rater"]].nunique() if "rater" in roles else 1)
    ids = [heading for heading in roles.free if is_headed_id(heading, cells[heading], n_cases)]
    named = roles.of("case")
    is_plain_id = len(named) == 1 and named[0] not in roles.of("feature")
    roles.columns["id"] = ids + named if is_plain_id else ids
    if ids and roles.named["case"] is None:
        roles.columns["case"] = [max(ids, key=lambda heading: cells[heading].nunique())]
    if "rater" in roles and not roles.of("case", "patient"):
        raise ValueError(
            "with a row for each rating, name the column that says what was rated with case= "
            f"(--case); {roles.table.listing}"
        )
    taken_for = {h: "the cases' id" if h in roles.of("case") else "an id" for h in ids}
    return [
        f"{heading!r} was taken for {what}, and not for a feature. To overrule this, give keep= "
        "(--keep)."
        for heading, what in taken_for.items()
    ]


def _case_ids(roles: Roles, cells: pd.DataFrame, rows: GradedRows) -> np.ndarray:
    """Each row's case, or else its patient; empty where it has none."""
    if "case" in roles:
        ids, *others = (one_spelling(roles.table.names(cells, h)) for h in roles.of("case"))
        for more in others:
            ids = np.where((ids == "") | (more == ""), "", ids + "/" + more)
        return ids
    if "patient" in roles:
        return rows.cases["patient"].to_numpy(object, copy=True)
    return np.full(len(cells), "", object)


def _kinds_of(roles: Roles, cells: pd.DataFrame, text: list[str]) -> dict[str, str]:
    table, wanted = roles.table, {*roles.free, *roles.of("feature")}
    found = {
        heading: "text" if heading in text else table.kind(cells, heading)
        for heading in table.headings
        if heading in wanted
    }
    if empty := [repr(heading) for heading in found if found[heading] == "empty"]:
        table.notes.append(f"Columns with no value were left out: {some(empty, 20)}.")
    if dates := [repr(heading) for heading in found if found[heading] == "date"]:
        table.notes.append(
            f"Columns of dates were left out: {some(dates, 20)}. To use one, make it a number, "
            "such as an age, or give it as text= (--text)."
        )
    kinds = {heading: kind for heading, kind in found.items() if kind in ("number", "text")}
    role, usual = ("grade", {"grade", "response"}) if "raters" in roles else ("rater", _RATER)
    for heading in (h for h in kinds if heading_key(h) in usual and role not in roles):
        table.notes.append(
            f"{heading!r} was read as a feature. If it is the {role}, give {roles.option(role)}."
        )
    if not kinds:
        raise ValueError(
            f"no column is left to be a feature: {table.listing}. If its rows name images, read it "
            "with their folder (read_graded_images)"
        )
    return kinds


def _one_row_each(table: Table, features: pd.DataFrame, cases: np.ndarray) -> pd.DataFrame:
    """The features, indexed by line, that the rows of each case share."""
    by_case = features.groupby(cases, sort=False)
    for heading, counts in by_case.nunique().items():
        if counts.max() > 1:
            values = features[heading][cases == counts.idxmax()].dropna().drop_duplicates()
            raise ValueError(
                f"{table.name}, lines {values.index[0]} and {values.index[1]}: one case has both "
                f"{values.iloc[0]} and {values.iloc[1]} as its {heading!r}; correct it, or if it "
                "is each rater's own, leave the column out with ignore= (--ignore)"
            )
    joined = by_case.first()
    joined.attrs = features.attrs
    return joined
