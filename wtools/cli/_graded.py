"""What the grading commands share: the options that read a graded set, and those that train."""

import argparse
import re
import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import wtools as wt

if TYPE_CHECKING:
    from wtools.grading import Graded

_OF_BOTH = ("grade", "patient", "split", "raters", "rater", "encoding", "sheet", "skip_bad")
_OF_IMAGES = ("image", "kind", "patient_pattern", "keep_masks", "intensity")
_OF_TABLES = ("ignore", "case", "text", "decimal")
TRAINING = ("preset", "backbone", "size", "crop", "epochs", "batch_size", "device")


def listed(text: str) -> list[str]:
    items = [item.strip() for item in text.split(",")]
    if "" in items:
        raise argparse.ArgumentTypeError(f"{text!r} has an empty item; remove the spare comma")
    return items


def given(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def add_source(parser: argparse.ArgumentParser, nargs: str | None = None) -> None:
    what = "CSV, TSV or xlsx, of features or of images' names; or a folder of grade folders"
    parser.add_argument("table", type=Path, nargs=nargs, metavar="TABLE", help=what)
    parser.add_argument(
        "folder", type=Path, nargs="?", metavar="FOLDER", help="the images (the table's folder)"
    )


def add_file_options(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--case", metavar="COLUMN", help="the names of a feature table's cases")
    group.add_argument("--encoding", help="of a text table (utf-8)")
    group.add_argument("--sheet", help="of a workbook")
    group.add_argument("--decimal", choices=".,", help="the mark, if the numbers do not show it")


def add_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading")
    add = group.add_argument
    add(
        "--grade",
        action="append",
        metavar="COLUMN",
        help="the heading of the grade column; repeat if rows fill one of several",
    )
    for role in ("patient", "split"):
        add(f"--{role}", metavar="COLUMN", help=f"the heading of the {role} column")
        add(f"--no-{role}", dest=role, action="store_const", const=False, help="ignore that column")
    scale = "the scale, lowest first; 1+2 merges two; before a minus sign, write --grades=-1,0,1"
    add("--grades", type=listed, metavar="A,B,...", help=scale)
    add("--raters", type=listed, metavar="A,B,...", help="the columns, if each rater has one")
    add("--rater", metavar="COLUMN", help="who rated, if each rating has a row")
    add("--skip-bad", action="store_true", help="leave out unusable rows, and list them")
    add_file_options(group)

    add = parser.add_argument_group("reading features").add_argument
    add("--features", action="store_true", help="use the columns, even if one names images")
    add("--ignore", type=listed, metavar="A,B,...", help="columns that are not features")
    add("--text", type=listed, metavar="A,B,...", help="columns whose numbers are codes")

    add = parser.add_argument_group("reading images").add_argument
    add("--image", metavar="COLUMN", help="the heading of the image column")
    add(
        "--patient-pattern",
        metavar="REGEX",
        help="its first group is the patient in an image's name",
    )
    add("--kind", choices=["fundus", "ultrasound", "plain"], help="fundus images are cropped")
    add("--keep-masks", action="store_true", help="use even images that seem to be masks")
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


def scale_of(options: argparse.Namespace) -> list[list[str]] | None:
    """A plus between two names merges them. Any other is part of a grade, as in "2+" or "+++"."""
    return options.grades and [re.split(r"(?<=.)\+(?=[^+])", grade) for grade in options.grades]


def _set_options(options: argparse.Namespace, names: tuple[str, ...]) -> list[str]:
    return [f"--{name.replace('_', '-')}" for name in names if getattr(options, name)]


def holds_images(options: argparse.Namespace) -> bool:
    from wtools.readers import lists_images

    if options.folder or options.table.is_dir() or _set_options(options, _OF_IMAGES):
        return True
    if options.features or _set_options(options, _OF_TABLES):
        return False
    return lists_images(options.table, **given(options, "encoding", "sheet"))


def read(options: argparse.Namespace, is_images: bool, **defaults: Any) -> "Graded":
    """The set, without the reader's warning: the commands show its report themselves."""
    own, other = (_OF_IMAGES, ("features", *_OF_TABLES)) if is_images else (_OF_TABLES, _OF_IMAGES)
    unused = _set_options(options, other) + ["FOLDER"] * bool(options.folder and not is_images)
    if unused:
        kind = "images" if is_images else "a table of features"
        raise ValueError(f"{unused[0]} is not for {kind}; leave it out")
    settings = defaults | given(options, *_OF_BOTH, *own)
    settings |= {"grades": scale_of(options)} if options.grades else {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* are in use")
        if is_images:
            return wt.read_graded_images(options.table, options.folder, **settings)
        return wt.read_graded_table(options.table, **settings)


def describe(data: "Graded") -> str:
    people = "no patient ids" if data.patients is None else f"{len(set(data.patients))} patients"
    if isinstance(data, wt.GradedImages):
        return f"{repr(data)[1:-1]}; {people}; kind: {data.kind}"
    return f"{repr(data)[1:-1]}; {people}; {data.features.shape[1]} features"


def advise(options: argparse.Namespace, data: "Graded") -> None:
    if options.preset in (None, "auto") and not options.backbone and not options.size:
        from wtools.grading import fine_tuning_advice

        if advice := fine_tuning_advice(data, options.device):
            print(advice, flush=True)


def check_destination(out: Path, suffix: str, *inputs: Path) -> None:
    """Before the work, so that none is lost."""
    from wtools._files import writing_to

    if out.suffix.lower() != suffix or out.is_dir():
        raise ValueError(f"--out must be a file whose name ends in {suffix}, not {out}")
    if any(out.resolve() == each.resolve() for each in inputs):
        raise ValueError(f"the result would overwrite {out}; give another --out")
    with writing_to(out):
        out.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out.parent).close()
