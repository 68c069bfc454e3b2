"""Putting the grades that a table spells into their order."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from string import ascii_lowercase

from wtools._messages import some
from wtools.readers._tables import is_blank, parse_number, plain_name

MAX_GRADES = 1000

Level = str | int | float
Scale = Sequence[Level | Sequence[Level]]

# One whole number, with words before or after it. "Grade -1" has a minus, and "grade-1" has none.
_NUMBERED = re.compile(
    r"(?:(?P<prefix>[^\W\d]+(?:[ -][^\W\d]+)*)[ -]?)?(?P<number>\d+)(?P<letter>[a-e]?)"
    r"(?:[ \-–:.(=)]+(?P<label>[^\W\d][^\d()]*)\)?)?"
)


def spelling(grade: Level) -> str:
    """One spelling for ``2``, ``2.0`` and ``2,0``, and one for ``4a`` and ``4 A``."""
    text = unicodedata.normalize("NFKC", str(grade)).casefold()
    text = " ".join(text.replace("_", " ").split())
    if (number := parse_number(text)) is not None:
        return f"{number:.15g}"
    return re.sub(r"^(\d+) (?=[a-z]$)", r"\1", text)


def number_of(grade: str) -> str | None:
    """The number, with any letter, in the like of ``4a``, ``KL2`` and ``1 - Mild``."""
    match = _NUMBERED.fullmatch(spelling(grade))
    return match and f"{int(match['number'])}{match['letter']}"


def is_birads(heading: str, cells: Iterable[str]) -> bool:
    """By the name of the column or folder, by the cells' own words, or by a grade such as 4a."""
    cells = list(cells)
    named = any("birads" in plain_name(text) for text in (heading, *cells))
    return named or {"4a", "4b"} <= set(map(number_of, cells))


def rank_grades(
    cells: dict[str, str], scale: Scale | None
) -> tuple[dict[str, int], tuple[str, ...]]:
    """The rank of each of `cells` that is on the scale, and its names. Values say where each is."""
    if scale is None:
        scale = _evident_scale({cell: at for cell, at in cells.items() if not is_blank(cell)})
    if isinstance(scale, str | set):
        raise ValueError(f"grades must be a list, lowest first, not {scale!r}")
    if len(scale) > MAX_GRADES:
        raise ValueError(f"{len(scale)} grades are over the limit of {MAX_GRADES}")
    levels = [list(level) if isinstance(level, list | tuple) else [level] for level in scale]
    names = tuple("/".join(map(str, level)) for level in levels)
    ranks = {_loose(str(grade)): rank for rank, level in enumerate(levels) for grade in level}
    if "" in ranks:
        raise ValueError(f"grades= (--grades) has an empty name; remove it from {list(names)}")
    if len(ranks) < sum(map(len, levels)):
        raise ValueError(f"grades= (--grades) names one grade twice: {', '.join(names)}")
    found = {}
    for cell in cells:
        match = _NUMBERED.fullmatch(spelling(cell))
        for name in (_loose(cell), number_of(cell), match and match["label"]):
            if name in ranks:
                found[cell] = ranks[name]
                break
    return found, names


def _loose(grade: str) -> str:
    """One spelling for ``1 - Mild`` and ``1_mild``."""
    match = _NUMBERED.fullmatch(spelling(grade))
    if not match:
        return spelling(grade)
    return " ".join(filter(None, [match["prefix"], number_of(grade), match["label"]]))


def _evident_scale(cells: dict[str, str]) -> list[str]:
    """Whole numbers, perhaps with a letter, from the lowest to the highest, unused ones too."""
    names: dict[int, dict[str, str]] = {}
    prefixes = set()
    for cell, where in cells.items():
        if match := _NUMBERED.fullmatch(spelling(cell)):
            letters = names.setdefault(int(match["number"]), {})
            has_words = match["prefix"] or match["label"]
            name = letters.setdefault(match["letter"], cell if has_words else _loose(cell))
            prefixes.add(match["prefix"])
        # Where a plain 4 stands among 4a and 4b, or T2 among N1 and N3, is for the user to say.
        if not match or {""} < set(letters) or len(prefixes) > 1 or _loose(name) != _loose(cell):
            found = sorted(set(map(spelling, cells)))
            raise ValueError(
                f"{where}: cannot tell where the grade {spelling(cell)!r} stands on the scale; "
                "correct it, or give the order, lowest first, with grades= (--grades). "
                f"Found: {some(found, 20)}"
            )
    if not names:
        return []
    if max(names) - min(names) >= MAX_GRADES:
        raise ValueError(
            f"grades from {min(names)} to {max(names)} are over the limit of {MAX_GRADES} "
            "levels; is this the right column?"
        )
    scale = []
    for number in range(min(names), max(names) + 1):
        seen = names.get(number, {"": str(number)})
        between = [letter for letter in ascii_lowercase if min(seen) <= letter <= max(seen)]
        scale += [seen.get(letter, f"{number}{letter}") for letter in between or [""]]
    return scale
