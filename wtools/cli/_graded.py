"""What the grading commands share: the options that read a graded set, and those that train."""

import argparse
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import wtools as wt
from wtools.cli._options import (
    add_table_options,
    given,
    grades,
    listed,
    names_in,
    opened,
    refuse,
    table_options,
)

if TYPE_CHECKING:
    import pandas as pd

    from wtools._scale import Scale
    from wtools.grading import Graded

_OF_BOTH = ("grade", "grades", "patient", "split", "raters", "rater", "skip_bad")
OF_IMAGES = ("image", "kind", "patient_pattern", "keep_masks", "intensity")
OF_TABLES = ("ignore", "keep", "case", "text")
TRAINING = ("preset", "backbone", "size", "crop", "epochs", "batch_size", "device")
_SWITCH: dict[str, Any] = {"action": "store_true", "default": None}  # None is "not given".
_HEADINGS: dict[str, Any] = {"type": listed, "action": "extend", "metavar": "A,B,..."}


def add_source(parser: argparse.ArgumentParser, nargs: str | None = None) -> None:
    what = "CSV, TSV or xlsx, of features or of images' names; or a folder of grade folders"
    parser.add_argument("table", type=Path, nargs=nargs, metavar="TABLE", help=what)
    parser.add_argument(
        "folder", type=Path, nargs="?", metavar="FOLDER", help="the images (the table's folder)"
    )


def add_case(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--case", metavar="COLUMN", help="the names of a feature table's cases")


def add_reading(parser: argparse.ArgumentParser) -> None:
    group = add_table_options(parser)
    add = group.add_argument
    add(
        "--grade",
        action="append",
        metavar="COLUMN",
        help="the heading of the grade column; several, if rows fill one of them",
    )
    for role in ("patient", "split"):
        either = group.add_mutually_exclusive_group().add_argument
        either(f"--{role}", metavar="COLUMN", help=f"the heading of the {role} column")
        either(f"--no-{role}", dest=role, action="store_const", const=False, help="there is none")
    add("--grades", type=grades, metavar="A,B,...", help="the scale, lowest first; 1+2 merges two")
    add("--raters", **_HEADINGS, help="the columns, if each rater has one")
    add("--rater", metavar="COLUMN", help="who rated, if each rating has a row")
    add("--skip-bad", **_SWITCH, help="leave out unusable rows, and list them")

    group = parser.add_argument_group("reading features")
    add = group.add_argument
    add("--features", **_SWITCH, help="use the columns, even if one names images")
    add("--ignore", **_HEADINGS, help="columns that are not features")
    add("--keep", **_HEADINGS, help="features, though they seem to be ids or the grade")
    add("--text", **_HEADINGS, help="columns whose numbers are codes")
    add_case(group)

    add = parser.add_argument_group("reading images").add_argument
    add("--image", metavar="COLUMN", help="the heading of the image column")
    add(
        "--patient-pattern",
        metavar="REGEX",
        help="its first group is the patient in an image's name",
    )
    add("--kind", choices=["fundus", "ultrasound", "plain"], help="fundus images are cropped")
    add("--keep-masks", **_SWITCH, help="use even images that seem to be masks")
    add(
        "--intensity",
        type=float,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="black and white, in images of over 8 bits",
    )


def add_training(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add(
        "--preset",
        help="auto (the default), quick, table, small, frozen, laptop, finetune or paper",
    )
    add("--backbone", help="small, resnet, alexnet, or a Hugging Face model's name or folder")
    add("--size", type=int, help="the side of the images, in pixels (the preset's)")
    add("--crop", type=int, nargs=2, metavar=("HEIGHT", "WIDTH"), help="keep only their centre")
    add("--epochs", type=int, help="(the preset's)")
    add("--batch-size", type=int, help="(the preset's)")
    add("--device", help="such as cpu or cuda:1 (the best that is present)")


def holds_images(options: argparse.Namespace) -> bool:
    if options.folder or options.table.is_dir() or given(options, *OF_IMAGES):
        return True
    if given(options, "features", *OF_TABLES):
        return False
    reading = table_options(options)
    of_file = {name: reading[name] for name in ("encoding", "sheet") if name in reading}
    return wt.lists_images(options.table, **of_file)


def grade_columns(options: argparse.Namespace, table: Path) -> list[str]:
    if not table.is_file():
        return options.grade
    hoped = [*options.grade, *names_in(options.grade, lambda text: "," not in text)]
    return names_in(options.grade, opened(table, hoped, table_options(options)).find)


def read(options: argparse.Namespace, is_images: bool, **defaults: Any) -> "Graded":
    """The set, without the reader's warning: the commands show its report themselves."""
    from wtools.readers import AuditWarning

    if is_images:
        refuse(options, ("features", "decimal", "replace", *OF_TABLES), "is not for images")
    elif options.folder:
        raise ValueError("FOLDER is not for a table of features; leave it out")
    else:
        refuse(options, OF_IMAGES, "is not for a table of features")
    if options.grade:
        options.grade = grade_columns(options, options.table)
    settings = table_options(options) | defaults | given(options, *_OF_BOTH, *OF_IMAGES, *OF_TABLES)
    with warnings.catch_warnings(action="ignore", category=AuditWarning):
        if is_images:
            return wt.read_graded_images(options.table, options.folder, **settings)
        return wt.read_graded_table(options.table, **settings)


def describe(data: "Graded") -> str:
    people = "no patient ids" if data.patients is None else f"{len(set(data.patients))} patients"
    if isinstance(data, wt.GradedImages):
        return f"{repr(data)[1:-1]}; {people}; kind: {data.kind}"
    return f"{repr(data)[1:-1]}; {people}; {data.features.shape[1]} features"


def spelt(rows: "pd.DataFrame", scale: "Scale") -> "pd.DataFrame":
    """A file has no scale beside it, so every grade and heading gets the user's own spelling."""
    names = dict(zip(scale.labels, scale.names, strict=True))
    graded = rows.columns.intersection(["grade", "predicted", "low", "high"])
    rows = rows.assign(**{column: rows[column].map(names) for column in graded})
    return rows.rename(columns={f"p{rank}": f"p({name})" for rank, name in enumerate(scale.names)})


def advise(options: argparse.Namespace, data: "Graded") -> None:
    if options.preset in (None, "auto") and not options.backbone and not options.size:
        from wtools.grading import fine_tuning_advice

        if advice := fine_tuning_advice(data, options.device):
            print(advice, flush=True)
