"""What the grading commands share: the options that read a graded set, train, and refer."""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import wtools as wt
from wtools._files import private_path
from wtools.cli._options import (
    SWITCH,
    add_table_options,
    given,
    grades,
    layout,
    listed,
    refuse,
    split_headings,
    table_options,
)

if TYPE_CHECKING:
    import pandas as pd

Graded: TypeAlias = "wt.GradedImages | wt.GradedFeatures"

_OF_BOTH = ("grade", "grades", "patient", "split", "raters", "rater", "skip_bad")
OF_IMAGES = ("image", "kind", "patient_pattern", "keep_masks", "intensity")
OF_TABLES = ("ignore", "keep", "case", "text")
_SETTLED = ("features", "ignore", "keep", "text", "kind")
TRAINING = ("preset", "backbone", "size", "crop", "epochs", "batch_size", "device")
_HEADINGS: dict[str, Any] = {"type": listed, "action": "extend", "metavar": "A,B,..."}


def add_source(parser: argparse.ArgumentParser, nargs: str | None = None) -> None:
    what = "CSV, TSV or xlsx, of features or of images' names; or a folder of grade folders"
    add = parser.add_argument
    add("table", type=Path, nargs=nargs, metavar="TABLE", help=what)
    add("folder", type=Path, nargs="?", metavar="FOLDER", help="the images (the table's folder)")


def add_case(group: argparse._ActionsContainer) -> None:
    group.add_argument("--case", metavar="COLUMN", help="the names of a feature table's cases")


def add_device(group: argparse._ActionsContainer) -> None:
    group.add_argument("--device", help="such as cpu or cuda:1 (the best that is present)")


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
        either(f"--no-{role}", dest=role, action="store_const", const=False, help="use none")
    add(
        "--grades",
        type=grades,
        metavar="A,B,...",
        help="the scale, lowest first; 1+2 merges two, while 2+ is one grade",
    )
    add("--raters", **_HEADINGS, help="the columns, if each rater has one")
    add("--rater", metavar="COLUMN", help="who rated, if each rating has a row")
    add("--skip-bad", **SWITCH, help="leave out unusable rows, and list them")

    group = parser.add_argument_group("reading features")
    add = group.add_argument
    add("--features", **SWITCH, help="use the columns, even if one names images")
    add("--ignore", **_HEADINGS, help="columns that are not features")
    add("--keep", **_HEADINGS, help="features, though they seem to be ids or the grade")
    add("--text", **_HEADINGS, help="columns whose numbers are codes")
    add_case(group)

    add = parser.add_argument_group("reading images").add_argument
    add("--image", metavar="COLUMN", help="the heading of the image column")
    add(
        "--patient-pattern", metavar="REGEX", help="its first group is the patient in a file's name"
    )
    add("--kind", choices=["fundus", "ultrasound", "plain"], help="fundus images are cropped")
    add("--keep-masks", **SWITCH, help="use even images that seem to be masks")
    add(
        "--intensity",
        type=float,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="black and white, in images of over 8 bits",
    )


def add_training(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--preset", help="quick, table, small, frozen, laptop, finetune, paper or auto (auto)")
    add("--backbone", help="small, resnet, alexnet, or a Hugging Face model's name or folder")
    add("--size", type=int, help="the side of the images, in pixels (the preset's)")
    add("--crop", type=int, nargs=2, metavar=("HEIGHT", "WIDTH"), help="keep only their centre")
    add("--epochs", type=int, help="(the preset's)")
    add("--batch-size", type=int, help="(the preset's)")
    add_device(group)


def add_referral(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--refer", metavar="GRADE", help="the lowest grade to refer, by its name")
    group.add_argument("--sensitivity", type=float, help="the share of those to refer (0.95)")
    group.add_argument("--confidence", type=float, help="that this share is reached (0.95)")


def reading_options(options: argparse.Namespace) -> dict[str, Any]:
    """Those that were given, as the readers of graded sets take them."""
    split_headings(options, options.table, "grade")
    return table_options(options) | given(options, *_OF_BOTH, *OF_IMAGES, *OF_TABLES)


def read_training_set(options: argparse.Namespace) -> Graded:
    """Images or features, described. The commands show the reader's report themselves."""
    data: Graded
    with warnings.catch_warnings(action="ignore", category=wt.AuditWarning):
        if _holds_images(options):
            refuse(options, ("features", "decimal", "replace", *OF_TABLES), "is not for images")
            data = wt.read_graded_images(options.table, options.folder, **reading_options(options))
        else:
            data = wt.read_graded_table(options.table, **reading_options(options))
    describe(data)
    has_chosen = options.preset not in (None, "auto") or options.backbone or options.size
    if not has_chosen and (advice := wt.Recipe.advice(data, options.device)):
        print(advice, flush=True)
    return data


def read_for(model: "wt.Model", options: argparse.Namespace) -> Graded:
    """Another set for the grader at ``options.source``, described."""
    refuse(options, _SETTLED, "was settled when the grader was trained")
    with warnings.catch_warnings(action="ignore", category=wt.AuditWarning):  # It is shown below.
        data = model.read_graded(options.table, options.folder, **reading_options(options))
    describe(data)
    print(replace(data.audit(), id_columns=(), giveaways=()), flush=True)  # Training chose those.
    if not model.knows_training_set:
        print(
            f"With no {private_path(options.source).name} from the same training beside the "
            "grader, this set was not checked for cases that it was trained on."
        )
    return data


def _holds_images(options: argparse.Namespace) -> bool:
    if options.folder or options.table.is_dir() or given(options, *OF_IMAGES):
        return True
    if given(options, "features", *OF_TABLES):
        return False
    return wt.lists_images(options.table, **layout(table_options(options)))


def describe(data: Graded) -> None:
    people = "no patient ids" if data.patients is None else f"{len(set(data.patients))} patients"
    if isinstance(data, wt.GradedImages):
        inputs = f"kind: {data.kind}"
    else:
        inputs = f"{data.features.shape[1]} features"
    print(f"{repr(data)[1:-1]}; {people}; {inputs}", flush=True)


def referral_of(model: "wt.Model", options: argparse.Namespace) -> "wt.Referral | None":
    if options.refer is None:
        refuse(options, ("sensitivity", "confidence"), "needs --refer, the lowest grade to refer")
        return None
    rule = model.referral(options.refer, **given(options, "sensitivity", "confidence"))
    print(rule, flush=True)
    return rule


def spelt(rows: "pd.DataFrame", scale: Any) -> "pd.DataFrame":
    """A file has no scale beside it, so every grade and heading gets the user's own spelling."""
    names = dict(zip(scale.labels, scale.names, strict=True))
    graded = rows.columns.intersection(["grade", "predicted", "low", "high"])
    rows = rows.assign(**{column: rows[column].map(names) for column in graded})
    return rows.rename(columns={f"p{rank}": f"p({name})" for rank, name in enumerate(scale.names)})
