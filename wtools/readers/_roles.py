"""Which of a table's columns is the grade, the patient and so on."""

import re
from collections.abc import Callable, Mapping, Sequence

from wtools._cells import heading_key
from wtools.readers._table import Headings, Table, listed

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


def hoped_for(named: Mapping[str, Headings], usual: Mapping[str, Tiers]) -> list[str]:
    """The headings by which a header row is known."""
    given = [name for names in named.values() for name in listed(names)]
    return given + [name for tiers in usual.values() for tier in tiers for name in tier.split()]


class Roles:
    """The columns that the user `named` for each role, and those that `guess` adds."""

    def __init__(
        self, table: Table, named: Mapping[str, Headings], option: str = "{0}= (--{0})"
    ) -> None:
        self.table, self.named = table, dict(named)
        self.option = option.format  # How the user names a role's column.
        self.columns = {role: table.named(role, names) for role, names in named.items()}
        self.choices: list[str] = []  # A sentence on each heading that was preferred to another.

    def __contains__(self, role: str) -> bool:
        return bool(self.columns.get(role))

    def __getitem__(self, role: str) -> str:
        return self.columns[role][0]

    def is_named(self, role: str) -> bool:
        """Whether the user named the role's column, or said that there is none."""
        return self.named.get(role) is not None and self.named[role] is not True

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
    ) -> None:
        """Give a role that the user left open to the column with a usual heading, if any."""
        if self.is_named(role):
            if is_needed and role not in self:
                raise ValueError(f"{role}= names no column: {self.table.listing}")
            return
        ranked = [self.table.named(role, list(filter(fits, tier))) for tier in self._ranked(tiers)]
        ranked = [headings for headings in ranked if headings]
        found = ranked[0] if ranked else []
        if len(found) > 1 or (is_needed and not found):
            raise ValueError(
                f"cannot tell the {role} column, so name it with {self.option(role)}; "
                + self.table.listing
            )
        if len(ranked) > 1:
            self.choices.append(
                f"The {role} of all {len(self.table.cells):,} rows was read from {found[0]!r}, and "
                f"not from {ranked[1][0]!r}. To overrule this, give {self.option(role)}."
            )
        self.columns[role] = found

    def _ranked(self, tiers: Tiers) -> list[list[str]]:
        """The free headings of each tier. "Grade (0-4)" is a grade, though "Grade" comes first."""
        plain, remarked = {}, {}
        for heading in self.free:
            name, *remark = re.split(r"[(\[]", heading, maxsplit=1)
            if not remark:
                plain[heading] = heading_key(name)
            elif not _OTHER_UNITS.search(remark[0]):
                remarked[heading] = heading_key(name)
        return [
            [heading for heading, key in keys.items() if key in tier.split()]
            for tier in tiers
            for keys in (plain, remarked)
        ]
