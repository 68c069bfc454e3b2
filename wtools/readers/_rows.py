"""The labels of a table's rows, whether they are images or features: from cells to ranks."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd

from wtools._cells import heading_key
from wtools._messages import short, some
from wtools._scale import Grades, Scale, is_unknown, number_of, one_spelling, spelling
from wtools.readers._labels import Audit, median_vote, split_names
from wtools.readers._roles import Roles
from wtools.readers._table import Table


class UnusableRows(ValueError):
    """Some rows cannot be used. Its ``summary`` says what to do, and its ``audit`` lists them all.

    References
    ----------
    The manual's page :doc:`/docs/own-data`.

    Examples
    --------
    >>> import wtools as wt
    >>> import pandas as pd
    >>> pd.DataFrame({"age": [61, 47], "grade": [1, None]}).to_csv("visits.csv", index=False)
    >>> try:
    ...     wt.read_graded_table("visits.csv")
    ... except wt.UnusableRows as error:
    ...     print(error.audit.ungraded)
    ('visits.csv, line 3',)
    """

    def __init__(self, summary: str, audit: Audit) -> None:
        super().__init__(summary, audit)
        self.summary, self.audit = summary, audit

    def __str__(self) -> str:
        return f"{self.summary}\n{self.audit}"


def check_raters(raters: Sequence[str] | None, rater: str | None) -> None:
    if raters is None:
        return
    if rater is not None:
        raise ValueError(
            "give raters= (--raters) for a table with a column for each rater, or rater= (--rater) "
            "for one with a row for each rating, not both"
        )
    if isinstance(raters, str) or len(raters) < 2:
        raise ValueError(
            f"raters= (--raters) takes a list of two or more columns, not {raters!r}; if one "
            "column says who rated each row, give it as rater= (--rater)"
        )
    if len(set(map(heading_key, raters))) < len(raters):
        raise ValueError(f"raters= (--raters) names one column twice: {some(raters, 20)}")


class GradedRows:
    """Cases with their grades, ratings, patients and split, and what is wrong with each.

    `cells` has text under "image", "grade", "patient", "split", "rater" and "rating 0", ..., as far
    as there are such. `place` describes a label of its index. A case is known by the position of
    its first row. A reader calls `join` if each rating has a row, then `rank`, `check`, `labels`.
    """

    def __init__(
        self,
        cells: pd.DataFrame,
        place: Callable[[Any], str] = str,
        heading: str = "",
        missing: list[str] | None = None,
    ) -> None:
        self._index, self._place = cells.index, place
        self._heading, self._missing = heading, missing  # Those of the grades.
        self.n_rows = len(cells)
        self.decisions: list[str] = []
        self.faults: dict[str, dict[int, str]] = defaultdict(dict)  # By the audit's names.
        self.cases = cases = cells.reset_index(drop=True)
        self.left_out = self._incomplete = cases.index[:0]  # On purpose, and for no fault.
        if "patient" in cases:
            self.set_patients(cases["patient"])
        if "split" in cases:
            way_out = "; correct it, or ignore the column with split=False (--no-split)"
            parts = split_names(cases["split"], self.where, way_out)
            cases["split"] = pd.Series(parts, dtype=object)
        # A row for each grade or rating: its case, its own row, its cell, and whether it is a vote.
        self._has_votes = "rater" in cases or "rating 0" in cases
        self._spelt = pd.concat(
            pd.DataFrame({"case": cases.index, "row": cases.index, "cell": cases[name]}).assign(
                is_vote=name != "grade" or "rater" in cases
            )
            for name in cases.filter(regex="^grade|^rating")
        ).sort_index(kind="stable", ignore_index=True)

    @classmethod
    def of(cls, roles: Roles, cells: pd.DataFrame) -> Self:
        """From a table's `cells`."""
        table, graded = roles.table, roles.of("grade", "raters")
        columns = {
            role: table.names(cells, roles[role])
            for role in ("image", "patient", "split", "rater")
            if role in roles
        }
        if "grade" in roles:
            columns["grade"] = _filled_grade(table, cells, roles.of("grade"))
        for k, heading in enumerate(roles.of("raters")):
            columns[f"rating {k}"] = cells[heading].to_numpy()
        codes = [own for own in map(table.options.codes, graded) if own is not None]
        by_role = pd.DataFrame(columns, cells.index, dtype=object)
        return cls(by_role, table.where, " ".join(graded), list(chain(*codes)) if codes else None)

    def where(self, row: int) -> str:
        """The place of the row at a position, for a message."""
        return self._place(self._index[row])

    def _named(self, case: int) -> str:
        """A case's place, after its image if it has one."""
        if "image" not in self.cases:
            return self.where(case)
        image = short(" ".join(self.cases["image"][case].split()), 200)
        return f"{image or 'no name'} ({self.where(case)})"

    def set_patients(self, ids: Any) -> None:
        self.cases["patient"] = pd.Series(one_spelling(ids), dtype=object)

    def join(self, ids: Iterable[object]) -> np.ndarray:
        """Make one case of the rows, one for each rating, that share an id. Gives their first."""
        rows = self.cases.assign(row=self.cases.index)
        same_id = pd.factorize(np.fromiter(ids, object))[0]
        rows["case"] = rows["row"].groupby(same_id).transform("min")
        for label in rows.filter(["patient", "split"]):
            filled = rows[rows[label] != ""].drop_duplicates(["case", label])
            if len(clashes := filled[filled["case"].duplicated()]):
                second = clashes.iloc[0]
                first = filled[filled["case"] == second["case"]].iloc[0]
                raise ValueError(
                    f"{self.where(second['row'])}: the {label} is {short(second[label])!r}, but "
                    f"another row of this case has {short(first[label])!r} "
                    f"({self.where(first['row'])}); a case has one {label}"
                )
            self.cases.loc[filled["case"], label] = filled[label].to_numpy()
        self._spelt = self._spelt.assign(case=rows["case"]).drop(self._repeated_ratings(rows))
        self.cases = self.cases[rows["case"] == rows["row"]]
        return rows["case"].to_numpy()

    def _repeated_ratings(self, rows: pd.DataFrame) -> pd.Index:
        """The rows in which a rater gives a case the same grade again. Another is an error."""
        named = rows[~is_unknown(rows["rater"]) & ~is_unknown(rows["grade"], self._missing)]
        spelt = named[["rater", "grade"]].map(spelling).assign(case=named["case"])
        firsts = named["row"].groupby([spelt["case"], spelt["rater"]]).transform("min")
        copies = firsts[firsts != named["row"]]
        for row, first in copies.items():
            if spelt["grade"][row] != spelt["grade"][first]:
                raise ValueError(
                    f"{self.where(row)}: the rater {rows['rater'][row]!r} gives "
                    f"{rows['grade'][row]!r} to the case that they gave {rows['grade'][first]!r} "
                    f"({self.where(first)}); keep one, or name each reading as a rater of its own"
                )
        if len(copies):
            self.decisions.append(
                f"{len(copies):,} rows repeat a rater's grade of a case, and were not counted "
                f"again: {some(map(self.where, copies.index), separator='; ')}. To count them, "
                "name each reading as a rater."
            )
        return copies.index

    def rank(self, grades: Grades | None, skip_bad: bool, silent: Sequence[int] = ()) -> None:
        """Find the scale, and each case's rank and votes. `silent` cases have no say in it."""
        self._leave_out_codes(grades)
        spelt = self._spelt
        heard = spelt[~spelt["case"].isin(silent)]
        first = heard.drop_duplicates("cell").set_index("cell")["row"]
        self.scale = Scale.of(
            heard["cell"].to_numpy(object),
            grades,
            name=f"the column {self._heading!r}",
            missing=self._missing,
            where=lambda cell: self.where(first[cell]),
        )
        spelt["rank"] = self.scale.find(spelt["cell"])
        odd = spelt[(spelt["rank"] < 0) & ~is_unknown(spelt["cell"])].drop_duplicates("case")
        known = some(self.scale.names, 20)
        for row in odd[odd.index.isin(heard.index)].itertuples():
            fault = f": unknown grade {short(row.cell)!r}; the grades are {known}"
            if not skip_bad:  # Now, and not after every image has been decoded.
                mend = "Correct it" if isinstance(grades, Scale) else "Add it to grades= (--grades)"
                raise ValueError(
                    f"{self.where(row.row)}{fault}. {mend}, or leave such "
                    "rows out with missing= (--missing) or skip_bad=True (--skip-bad)"
                )
            self.faults["off_scale"][row.case] = fault
        self._count(spelt[spelt["rank"] >= 0])
        index = self.cases.index
        ungraded = index[(self._ranks < 0) & ~index.isin(odd["case"])]
        self.faults["ungraded"] = dict.fromkeys(ungraded, "")
        for label, cells in self.cases.filter(["patient", "split"]).items():
            self.faults[f"no_{label}"] = dict.fromkeys(index[cells == ""], "")
        starts_at_0 = grades is None and self.scale.names[:2] == ("0", "1")
        if starts_at_0 and not (spelt["rank"] == 1).any():
            self.decisions.append(
                "0 was taken for the lowest grade, though no case has a 1. If it means 'not "
                "graded', as in BI-RADS, give missing=[0] (--missing 0)."
            )

    def _count(self, ranked: pd.DataFrame) -> None:
        """Each case's votes, and its rank: that of its own grade, or else the median, or -1."""
        index = self.cases.index
        if self._has_votes:
            votes = ranked[ranked["is_vote"]]
            self._votes = np.zeros((len(index), len(self.scale)), np.int64)
            np.add.at(self._votes, (index.get_indexer(votes["case"]), votes["rank"]), 1)
        if "grade" in self.cases and "rater" not in self.cases:
            own = ranked[~ranked["is_vote"]].set_index("case")["rank"]
            self._ranks = own.reindex(index, fill_value=-1).to_numpy()
        else:
            self._ranks = np.where(self._votes.any(axis=1), median_vote(self._votes), -1)

    def _leave_out_codes(self, grades: Grades | None) -> None:
        """A code for unknown is no vote, and a case that has no other grade is left out."""
        cells = self._spelt["cell"].unique().tolist()
        if self._missing:
            codes = set(map(spelling, self._missing))
            coded = [cell for cell in cells if spelling(cell) in codes]
            self._leave_out(coded, "missing= names their grade")
        is_named = any("birads" in heading_key(text) for text in (self._heading, *cells))
        if grades is None and (is_named or {"4a", "4b"} <= set(map(number_of, cells))):
            self._incomplete = self._leave_out(
                [cell for cell in cells if number_of(cell) == "0"],
                "BI-RADS 0 means 'incomplete'. To keep them, give the whole scale as grades= "
                "(--grades)",
            )

    def _leave_out(self, codes: list[str], reason: str) -> pd.Index:
        spelt = self._spelt
        coded = spelt[is_code := spelt["cell"].isin(codes)]
        rated = spelt["case"][~is_code & ~is_unknown(spelt["cell"])]
        lost = pd.Index(coded["case"][~coded["is_vote"] | ~coded["case"].isin(rated)].unique())
        self._spelt = spelt[~is_code & ~spelt["case"].isin(lost)].copy()
        self.left_out = self.left_out.union(lost)
        if len(coded):
            ratings = f"{coded['is_vote'].sum():,} ratings and " if self._has_votes else ""
            self.decisions.append(
                f"{ratings}{len(lost):,} of {len(self.cases):,} rows were left out, as {reason}."
            )
        return lost

    def kept(self) -> pd.Index:
        """The positions of the cases that can be used."""
        faulty = [case for cases in self.faults.values() for case in cases]
        return self.cases.index[~self.cases.index.isin(self.left_out.union(faulty))]

    def labels(self, kept: pd.Index) -> dict[str, Any]:
        """The fields of `Labels` for these cases, but for their names."""
        rows = self.cases.index.get_indexer(kept)
        labels: dict[str, Any] = {"grades": self._ranks[rows], "grade_names": self.scale.names}
        if "patient" in self.cases:
            labels["patients"] = self.cases["patient"].to_numpy(object)[rows]
        if "split" in self.cases:
            labels["split"] = self.cases["split"].to_numpy(str)[rows]
        if self._has_votes:
            labels["votes"] = votes = self._votes[rows]
            unrated = ~votes.any(axis=1)  # A reference grade is then the case's one vote.
            votes[unrated, labels["grades"][unrated]] = 1
        return labels

    def audit(self, **found: Any) -> Audit:
        """What was left out and decided, and whatever else the reader has `found`."""
        for fault, cases in self.faults.items():
            listed = sorted(case for case in cases if case not in self.left_out)
            found[fault] = tuple(self._named(case) + cases[case] for case in listed)
        incomplete = tuple(map(self._named, self._incomplete))
        return Audit(**found, incomplete=incomplete, decisions=tuple(self.decisions))

    def check(self, skip_bad: bool, audit: Callable[[], Audit]) -> None:
        """Raise `UnusableRows` if no case is left, or if any is faulty and may not be skipped."""
        index, kept = self.cases.index, self.kept()
        faulty = index.difference(kept).difference(self.left_out)
        if len(kept) and (skip_bad or faulty.empty):
            return
        share = defaultdict(float, {fault: len(k) / len(index) for fault, k in self.faults.items()})
        way_out = "mend them, or leave them out with skip_bad=True (--skip-bad)"
        if share["missing"] == 1:
            way_out = "no image is found: are the folder and image= (--image) right?"
        elif share["no_patient"] == 1:
            way_out = "fill in the patients, or do without them by patient=False (--no-patient)"
        elif share["ungraded"] == 1:
            way_out = "the grade's column is empty, so name another with grade= (--grade)"
        elif share["ungraded"] >= 1 / 3:
            way_out += (
                "; if their grades are in another column, give both as grade= (--grade twice)"
            )
        bad = index if faulty.empty else faulty
        summary = f"{len(bad)} of {len(index)} rows cannot be used, such as {self._named(bad[0])}"
        raise UnusableRows(f"{summary}; {way_out}", audit())


def _filled_grade(table: Table, cells: pd.DataFrame, headings: list[str]) -> np.ndarray:
    """Of several columns of grades, each row takes the one that is filled."""
    found = cells[headings[0]].to_numpy()
    for heading in headings[1:]:
        column, is_empty = cells[heading].to_numpy(), is_unknown(found)
        for row in np.flatnonzero(~is_empty & ~is_unknown(column)):
            if spelling(found[row]) != spelling(column[row]):
                raise ValueError(
                    f"{table.where(cells.index[row])}: {headings[0]!r} and {heading!r} hold "
                    f"{short(found[row])} and {short(column[row])}; a row has one grade, so leave "
                    "one of them empty, or give raters' columns as raters= (--raters)"
                )
        found = np.where(is_empty, column, found)
    return found
