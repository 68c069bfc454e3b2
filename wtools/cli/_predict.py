"""``wtools predict``: grade new cases with a saved grader."""

import argparse
from pathlib import Path

import wtools as wt
from wtools._files import atomic_path
from wtools.cli import _graded
from wtools.cli._options import (
    add_table_options,
    given,
    refuse,
    table_options,
)
from wtools.cli._output import add_output, output_file


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "predict",
        help="grade new rows or images, and say whom to refer",
        description="Write each case's grade and probabilities to a CSV file. Not for clinical "
        "use.",
    )
    parser.set_defaults(run=run)
    parser.add_argument("model", type=Path, metavar="GRADER", help="what wtools train saved")
    parser.add_argument(
        "cases", type=Path, nargs="+", metavar="CASES", help="a table; or images, or their folder"
    )
    add_output(parser, "predictions.csv")
    parser.add_argument("--device", help="such as cpu or cuda:1 (the best that is present)")
    group = parser.add_argument_group("decisions")
    add_referral(group)
    group.add_argument("--coverage", type=float, help="add intervals of grades, such as 0.9")
    _graded.add_case(add_table_options(parser))


def add_referral(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--refer", metavar="GRADE", help="the lowest grade to refer, by its name")
    group.add_argument("--sensitivity", type=float, help="the share of those to refer (0.95)")
    group.add_argument("--confidence", type=float, help="that this share is reached (0.95)")


def referral_of(model: "wt.Model", options: argparse.Namespace) -> "wt.Referral | None":
    if options.refer is None:
        refuse(options, ("sensitivity", "confidence"), "needs --refer, the lowest grade to refer")
        return None
    rule = model.referral(options.refer, **given(options, "sensitivity", "confidence"))
    print(rule, flush=True)
    return rule


def _check_cases(model: "wt.Model", options: argparse.Namespace) -> None:
    if model.settings["kind"] != "table":
        for path in options.cases:
            if {".csv", ".tsv", ".xlsx"} & set(map(str.lower, path.suffixes[-2:])):
                raise ValueError(f"{options.model} grades images: give their folder, not {path}")
    elif len(options.cases) > 1 or options.cases[0].is_dir():
        raise ValueError(f"{options.model} grades the rows of a table: give one CSV, TSV or xlsx")


def run(options: argparse.Namespace) -> None:
    output, name = output_file(options, ".csv")
    with output:
        model = wt.load_model(options.model)
        _check_cases(model, options)
        summary = _write_grades(model, options, output / name)
    print(f"{summary}: see {options.out}")


def _write_grades(model: "wt.Model", options: argparse.Namespace, path: Path) -> str:
    from tqdm import tqdm

    from wtools._files import csv_text

    reading = table_options(options) | given(options, "case")
    rule, referred, total = referral_of(model, options), 0, 0
    cases = options.cases if len(options.cases) > 1 else options.cases[0]
    with (
        atomic_path(path) as partial,
        partial.open("w", encoding="utf-8", errors="replace", newline="") as file,
        tqdm(unit="case", delay=2, leave=False, disable=options.quiet) as bar,
    ):
        for table in model._tables(cases, rule, options.coverage, options.device, **reading):
            file.write(csv_text(_graded.spelt(table, model.scale), header=not file.tell()))
            total += table["grade"].notna().sum()
            referred += table["refer"].sum() if rule else 0
            bar.update(len(table))
    to_refer = f", of which {referred:,} are to be referred" if rule else ""
    return f"Graded {total:,} cases{to_refer}"
