"""Whom each image shows: from a column, or from the images' names."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from wtools._messages import some
from wtools.readers._audit import unknown_patients
from wtools.readers._file_index import without_suffix
from wtools.readers._labels import one_spelling

# A word for a side of the body, set off from the rest by anything but letters, or by its capital.
_SIDE = re.compile(
    r"(?i:(?<![a-z])(?:left|right)(?![a-z])"
    r"|(?<![a-z])(?:[lr][et]?|o[ds])(?![a-z\d])|(?<![a-z\d])[lr](?=\d))"
    r"|(?:Left|Right)(?![a-z])"
)
_WAY_OUT = (
    "name their column with patient= (--patient), pick them out of the names with "
    "patient_pattern= (--patient-pattern), or say that there are none with patient=False "
    "(--no-patient)"
)


def by_pattern(names: Iterable[str], pattern: str) -> list[str]:
    """The pattern's first group, or its whole match, in each file's name, or else in its path."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise ValueError(
            f"patient_pattern= (--patient-pattern) is not a regular expression: {error}"
        ) from None
    paths = [PurePosixPath(name.replace("\\", "/")) for name in names]
    matches = [compiled.search(path.name) or compiled.search(str(path)) for path in paths]
    return [(match[min(compiled.groups, 1)] or "") if match else "" for match in matches]


def by_side(names: list[str]) -> tuple[list[str] | None, list[str], list[str]]:
    """Each image's patient, or None for all; and the audit's decisions and doubts.

    Names that differ only from a side of the body onwards are one patient's.
    """
    split = [_split_at_side(name) for name in names]
    ids = one_spelling([patient for patient, _, _ in split]).tolist()
    sided = [row for row, patient in enumerate(ids) if patient]
    n_patients = len({ids[row] for row in sided})
    has_pair = len({(ids[row], split[row][1]) for row in sided}) > n_patients
    if not has_pair and 2 * len(sided) <= len(names):
        return None, [], [unknown_patients(len(names), _WAY_OUT)]

    decisions = [
        f"Patients were read from the names of {len(sided):,} images, by the side of the body: "
        f"{names[sided[0]]} shows {ids[sided[0]]!r}, one of {n_patients:,} patients. "
        f"To overrule this, {_WAY_OUT}."
    ]
    odd = [f"{names[row]} to {ids[row]!r}" for row in sided if split[row][2]]
    if 0 < 2 * len(odd) < len(sided):
        decisions.append(f"Names unlike the others were given to patients too: {some(odd)}.")
    doubts = [
        f"{name} names no side as the others do, so it stands alone; rename it"
        for name, patient in zip(names, ids, strict=True)
        if not patient
    ]
    if not has_pair:
        doubts.append(
            f"no patient has both sides, so the names may number images and not people; {_WAY_OUT}"
        )
    elif 2 * sum(len(re.findall(r"\d+", patient)) > 1 for patient in ids) > len(sided):
        doubts.append(
            f"names such as {names[sided[0]]} hold several numbers, so one patient's visits may "
            f"count as several patients; {_WAY_OUT}"
        )
    return [patient or name for patient, name in zip(ids, names, strict=True)], decisions, doubts


def _split_at_side(name: str) -> tuple[str, str, str]:
    """The patient, the side and the rest. The patient is empty if no side is named."""
    path = PurePosixPath(without_suffix(name.replace("\\", "/")))
    matches = list(_SIDE.finditer(path.name))
    if not matches:
        return "", "", ""
    # In R12_L, the R is part of the patient's id.
    side = max(matches, key=lambda match: (len(match[0]) > 3, match.start()))
    before = path.name[: side.start()].strip(" _-.")
    after = path.name[side.end() :].strip(" _-.")
    if not re.search(r"\d", before):
        if numbered := re.match(r"\D*\d+", after):  # As in knee_left_012.
            before, after = f"{before} {numbered[0]}".strip(), after[numbered.end() :]
        elif not before:
            before, after = after, ""
    # Folders of grades and splits are cut off beforehand, so this one is a patient's: P01/left.
    if re.search(r"\d", path.parent.name) and not re.search(r"\d\d", before):
        before = path.parent.name
    return before or path.parent.name, side[0].casefold(), after
