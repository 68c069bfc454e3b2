"""Which of a table's columns is the grade, the patient and so on."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from wtools._cells import heading_key
from wtools.readers._table import Table

Heading = Any  # One or several. False: there is no such column. None: look for one.
Tiers = Sequence[str]  # Of headings' keys. A later tier counts only if no earlier one is there.

USUAL: dict[str, Tiers] = {
    "image": (
        "image imagename imagefile imagefilename imagepath file filename filepath path img",
        "imageid idcode scan photo picture",
        "id name",
    ),
    "grade": (
        "grade retinopathygrade drgrade birads biradscategory level drlevel severity stage",
        "label class diagnosis score category rating target",
        "response",
    ),
    "patient": ("patient patientid patientno patientnumber subject subjectid", "case caseid"),
    "split": ("split partition subset set",),
}
# Among features, a stage or a level may be one of them.
TABLE_GRADES = ("grade response", USUAL["grade"][0].removeprefix("grade "), USUAL["grade"][1])
# In brackets after a heading, these change what its numbers mean.
_OTHER_UNITS = re.compile(
    r"(?i)\bper\b|\brate|%|^\s*/|/\s*[^\W\d]|000|\dk\b|thousand|million|\brad|\b[ws]\b|west|south"
)


def listed(headings: Heading) -> list:
    if isinstance(headings, bool | None):
        return []
    return list(headings) if pd.api.types.is_list_like(headings) else [headings]


def hoped_for(options: Mapping[str, Heading], usual: Mapping[str, Tiers]) -> list[str]:
    """The headings by which a header row is known."""
    named = [name for names in options.values() for name in listed(names)]
    return named + [name for tiers in usual.values() for tier in tiers for name in tier.split()]


class Roles:
    """The columns that the user named in `options`, and those that `guess` adds.

    Attributes
    ----------
    columns : dict
        The table's own headings, by role.
    choices : dict
        By role, a sentence on a heading that was preferred to another.
    """

    def __init__(
        self, table: Table, options: Mapping[str, Heading], option: str = "{0}= (--{0})"
    ) -> None:
        self.table, self.options, self.option = table, dict(options), option.format
        self.choices: dict[str, str] = {}
        self.columns = {
            role: [self._find(role, name) for name in listed(names)]
            for role, names in options.items()
            if listed(names)
        }

    def _find(self, role: str, name: object) -> str:
        if (heading := self.table.find(name)) is None:
            raise ValueError(f"there is no {role} column {name!r}: {self.table.listing}")
        return heading

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __getitem__(self, role: str) -> str:
        return self.columns[role][0]

    def of(self, *roles: str) -> list[str]:
        """The headings that have any of these roles."""
        return [heading for role in roles for heading in self.columns.get(role, [])]

    @property
    def free(self) -> list[str]:
        """The headings that have no role."""
        taken = set(self.of(*self.columns))
        return [name for name in self.table.headings if name not in taken]

    def guess(
        self,
        role: str,
        tiers: Tiers,
        *,
        is_needed: bool = False,
        fits: Callable[[str], bool] = lambda heading: True,
    ) -> str | None:
        """Give a role that the user left open to the column with a usual heading, if any."""
        if self.options.get(role) is not None and self.options[role] is not True:
            if is_needed and role not in self:
                raise ValueError(f"{role}= names no column: {self.table.listing}")
            return None
        keys = {}  # "Grade (0-4)" is a grade, though a plain "Grade" comes first.
        for heading in self.free:
            name, *remark = re.split(r"[(\[]", heading, maxsplit=1)
            if not (remark and _OTHER_UNITS.search(remark[0])):
                keys[heading] = heading_key(name), bool(remark)
        ranked = [
            [h for h, key in keys.items() if key[0] in tier.split() and key[1] == has_remark]
            for tier in tiers
            for has_remark in (False, True)
        ]
        ranked = [[self._find(role, h) for h in tier if fits(h)] for tier in ranked]
        found, *rivals = [*filter(None, ranked)] or [[]]
        if len(found) > 1 or (is_needed and not found):
            raise ValueError(
                f"cannot tell the {role} column, so name it with {self.option(role)}; "
                + self.table.listing
            )
        if rivals:
            self.choices[role] = (
                f"The {role} of all {len(self.table.cells):,} rows was read from {found[0]!r}, and "
                f"not from {rivals[0][0]!r}. To overrule this, give {self.option(role)}."
            )
        if found:
            self.columns[role] = found
        return found[0] if found else None
