"""``wtools predict``: grade new cases with a saved grader."""

import argparse
from pathlib import Path

import wtools as wt
from wtools._files import atomic_path
from wtools._messages import warn_unused
from wtools.cli import _graded


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "predict",
        help="grade new rows or images, and say whom to refer",
        description="Write each case's grade and probabilities to a CSV file. Not for clinical "
        "use.",
    )
    parser.add_argument("model", type=Path, metavar="GRADER", help="what wtools train saved")
    parser.add_argument(
        "cases", type=Path, nargs="+", metavar="CASES", help="a table; or images, or their folder"
    )
    parser.add_argument(
        "-o", "--out", "--output", type=Path, default="predictions.csv", help="file (%(default)s)"
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress bars")
    parser.add_argument("--device", help="such as cpu or cuda:1 (the best that is present)")
    group = parser.add_argument_group("decisions")
    add_referral(group)
    group.add_argument("--coverage", type=float, help="add intervals of grades, such as 0.9")
    _graded.add_file_options(parser.add_argument_group("reading a table"))
    parser.set_defaults(run=run)


def add_referral(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--refer", metavar="GRADE", help="the lowest grade to refer, by its name")
    group.add_argument("--sensitivity", type=float, help="the share of those to refer (0.95)")
    group.add_argument("--confidence", type=float, help="that this share is reached (0.95)")


def referral_of(model: "wt.Model", options: argparse.Namespace) -> "wt.Referral | None":
    wanted = _graded.given(options, "sensitivity", "confidence")
    if options.refer is None:
        if wanted:
            raise ValueError(f"--{next(iter(wanted))} needs --refer, the lowest grade to refer")
        return None
    rule = model.referral(options.refer, **wanted)
    print(rule, flush=True)
    return rule


def named_columns(grade_names: tuple[str, ...]) -> dict[str, str]:
    """Since ``p3`` is a place on the scale, which may be the user's "4b"."""
    return {f"p{rank}": f"p({name})" for rank, name in enumerate(grade_names)}


def run(options: argparse.Namespace) -> None:
    from tqdm import tqdm

    from wtools._csv import csv_text

    _graded.check_destination(options.out, ".csv", options.model, *options.cases)
    model = wt.load_model(options.model)
    reading = _graded.given(options, "case", "encoding", "sheet", "decimal")
    if model.settings["kind"] != "table":
        warn_unused("A grader of images", **dict.fromkeys(reading, True))
        if tables := [
            p
            for p in options.cases
            if {".csv", ".tsv", ".xlsx"} & set(map(str.lower, p.suffixes[-2:]))
        ]:
            raise ValueError(f"{options.model} grades images: give their folder, not {tables[0]}")
    elif len(options.cases) > 1 or options.cases[0].is_dir():
        raise ValueError(f"{options.model} grades the rows of a table: give one CSV, TSV or xlsx")
    rule, referred, total = referral_of(model, options), 0, 0
    cases = options.cases if len(options.cases) > 1 else options.cases[0]
    with (
        atomic_path(options.out) as partial,
        partial.open("w", encoding="utf-8", errors="replace", newline="") as file,
        tqdm(unit="case", delay=2, leave=False, disable=options.quiet) as bar,
    ):
        for table in model._tables(cases, rule, options.coverage, options.device, **reading):
            named = table.rename(columns=named_columns(model.grade_names))
            file.write(csv_text(named, header=not total))
            total += len(table)
            referred += table["refer"].sum() if rule else 0
            bar.update(len(table))
    to_refer = f", of which {referred:,} are to be referred" if rule else ""
    print(f"Graded {total:,} cases{to_refer}: see {options.out}")
