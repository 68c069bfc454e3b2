"""A folder of notebooks as a table of marks. Answers are judged here, outside their kernel."""

import json
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wtools._messages import some, tqdm
from wtools.course._kernel import arguments_of, collect
from wtools.course._probe import answer
from wtools.course._problem_set import EVERYONE, STAMP, Copy, Part


def fault(copy: Copy, part: Part, values: list | str) -> str | None:
    """Why the values do not earn the part's points, or None if they do."""
    if isinstance(values, str):
        return values
    expected = answer(copy.values, str(part.name), arguments_of(part))
    if isinstance(expected, str):
        raise ValueError(f"the solution of {part.name} in {copy.name} is unfit: {expected}")
    for number, (given, right) in enumerate(zip(values, expected, strict=True), 1):
        where = f" on hidden input {number}" if part.cases else ""
        if np.shape(given) != np.shape(right):
            return f"has the shape {np.shape(given)}, not {np.shape(right)}{where}"
        if not np.isfinite(given).all():
            return f"not finite{where}"
        if part.conditions:
            for condition, holds in part.conditions(np.array(given)):
                if not holds:
                    return f"fails the condition: {condition}"
        elif not np.allclose(given, right, 1e-6, _last_place(given) if part.cases else 1e-4):
            return f"wrong{where}"
    return None


def _last_place(result: list | float) -> float:
    """The handout allows four decimal places. A result that is not rounded must be exact."""
    for places in range(4, 8):
        if np.allclose(result, np.round(result, places), rtol=1e-7, atol=1e-12):  # float32 too.
            return 10.0**-places
    return 1e-8


def mark_folder(
    source: Path, folder: Path, key: str, students: Sequence[str], seconds: float
) -> pd.DataFrame:
    """A row for each notebook, and for each of `students` who has none."""
    common = Copy(source, key)
    columns = _columns(common)
    rows = []
    for path in tqdm(_notebooks(folder), unit="notebook"):
        file = path.relative_to(folder).as_posix()
        row: dict[str, Any] = {
            "student": _student_in(file, students),
            "file": _printable(file),
            "reasons": [],
        }
        try:
            copy, cells = _opened(path, source, key, row)
            row |= _marks(copy, collect(copy, cells, seconds), columns, row["reasons"])
        except Exception as error:  # Whatever one notebook does, the others are marked.
            row["reasons"].append(f"not marked: {error}")
        rows.append(row)
    files = Counter(row["student"] for row in rows)
    for row in rows:
        if row["student"] and files[row["student"]] > 1:
            row["reasons"].insert(0, f"one of {files[row['student']]} files from this student")
        if students and row["student"] not in students:
            row["reasons"].insert(0, "not on the class list")
    rows += [{"student": each, "reasons": ["no file"]} for each in students if each not in files]
    headings = ["student", "file", *dict.fromkeys(columns.values()), "total", "still to mark"]
    rows.sort(key=lambda row: row["student"])
    cells_of = [[row.get(each, "") for each in headings] for row in rows]
    return pd.DataFrame(cells_of, columns=headings).assign(
        reasons=[_printable("; ".join(row["reasons"])) for row in rows]
    )


def _printable(text: str) -> str:
    """An error may hold control codes, and the name of an unzipped file bytes that are not text."""
    return "".join(each if each.isprintable() else "?" for each in text)


def _notebooks(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder; put the notebooks in one, unpacked")
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(part[0] == "." for part in path.relative_to(folder).parts)
    ]
    # Browsers and course-management systems add endings, as in week1.ipynb.json.
    notebooks = [path for path in files if ".ipynb" in path.name.lower()]
    if others := [path.name for path in files if path not in notebooks]:
        warnings.warn(f"not notebooks, and left out: {some(others)}", stacklevel=2)
    if not notebooks:
        raise ValueError(f"there is no .ipynb file in {folder}")
    return notebooks


def _student_in(file: str, students: Sequence[str]) -> str:
    """The one listed ID that stands as a word in a file's path, or else nothing."""
    word = "(?i)(?<![a-z0-9]){}(?![a-z0-9])"
    found = [each for each in students if re.search(word.format(re.escape(each)), file)]
    found = [each for each in found if sum(each in other for other in found) == 1]  # li, li.wei
    return found[0] if len(found) == 1 else ""


def _opened(path: Path, source: Path, key: str, row: dict[str, Any]) -> tuple[Copy, dict[str, str]]:
    """The copy that a file was made from, and its code by cell. The row learns whose it is."""
    content = path.read_bytes()
    # In the raw text, so that even half a file has an owner.
    stamp = STAMP.search(content.decode("utf-8", "replace"))
    if stamp and stamp[2] != EVERYONE:
        if row["student"] not in ("", stamp[2]):
            row["reasons"].append(f"the file's name is that of {row['student']}")
        row["student"] = stamp[2]
    try:
        cells = {
            f"cell {number}": "".join(cell["source"])
            for number, cell in enumerate(json.loads(content)["cells"], 1)
            if cell["cell_type"] == "code"
        }
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ValueError("the file is not a notebook's JSON, or is cut short") from None
    if not stamp:
        raise ValueError("the line that names the problem set and the student is gone")
    if stamp[1] != source.stem:
        raise ValueError(f"this is {stamp[1]}, not {source.stem}")
    copy = Copy(source, key, stamp[2])
    if copy.digest != stamp[3]:
        raise ValueError("it was assigned with another --key or other numbers, or to another ID")
    return copy, cells


def _columns(copy: Copy) -> dict[str, str]:
    """Each part's heading. Parts 2a and 2b share one, unless only one of them is marked by hand."""
    problems = {
        label: (re.sub(r"(?<=\d)[a-z]$", "", label), "" if part.name else ", by hand")
        for label, part in copy.parts.items()
    }
    points: Counter[tuple[str, str]] = Counter()
    for label, problem in problems.items():
        points[problem] += copy.parts[label].points
    return {
        label: f"problem {number} (of {points[number, how]}{how})"
        for label, (number, how) in problems.items()
    }


def _marks(
    copy: Copy, found: dict[str, list | str], columns: dict[str, str], reasons: list[str]
) -> dict[str, int]:
    reasons += [f"{step}: {reason}" for step, reason in found.items() if step not in copy.parts]
    marks: Counter[str] = Counter({"still to mark": 0})
    for label, part in copy.parts.items():
        if not part.name:
            marks["still to mark"] += part.points
            continue
        if reason := fault(copy, part, found[label]):
            reasons.append(f"{label}: {reason}")
        marks.update(dict.fromkeys((columns[label], "total"), 0 if reason else part.points))
    return marks
