"""``wtools train`` makes a grader, ``adapt`` takes it elsewhere, and ``predict`` uses it."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import wtools as wt
from wtools._files import atomic_path, csv_text, private_path
from wtools._messages import tqdm
from wtools.cli import _graded
from wtools.cli._options import add_table_options, given, table_options
from wtools.cli._output import add_output, output_file

if TYPE_CHECKING:
    import pandas as pd

# With these, `Model.read_graded` reads another table as this one was read.
_REMEMBERED = ("image", "grade", "patient", "split", "raters", "rater", "case", "patient_pattern")


def train_options(parser: argparse.ArgumentParser) -> None:
    _graded.add_source(parser)
    add_output(parser, "grader.npz")
    _graded.add_reading(parser)
    group = parser.add_argument_group("training")
    group.add_argument("--method", default="recommended", help="of wt.method_names() (%(default)s)")
    group.add_argument(
        "--calibration",
        type=float,
        metavar="SHARE",
        help="of the patients, to hold out (0.2 if there are 100 or more, else 0)",
    )
    group.add_argument("--seed", type=int, help="(0)")
    _graded.add_training(group)


def train(options: argparse.Namespace) -> None:
    """Train a grader on a table of features, or on images.

    It is saved for wtools evaluate and wtools predict. Some patients are held out, to fix referrals
    and intervals. Not for clinical use.
    """
    with output_file(options, ".npz", private_path) as path:
        data = _graded.read_training_set(options)
        for decision in data.audit().decisions:  # `train` warns of the findings.
            print(decision, flush=True)
        settings = given(options, *_graded.TRAINING, "calibration", "seed")
        model = wt.train(data, options.method, progress=not options.quiet, **settings)
        model.settings["read_with"] = given(options, *_REMEMBERED)
        model.save(path)
    _say_saved(options.out, f"{model.n_calibration} {data.unit}s held out")


def _say_saved(path: Path, cases: str) -> None:
    print(
        f"Saved {path}, with {cases} for referrals and intervals.\nYou may share it, but keep "
        f"{private_path(path)} at home: it has digests of the patients, by which wtools evaluate "
        "finds them in another set."
    )


def adapt_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="GRADER", help="what wtools train saved")
    _graded.add_source(parser)
    add_output(parser, "adapted.npz")
    _graded.add_device(parser)
    _graded.add_referral(parser.add_argument_group("a referral rule, to be checked and shown"))
    _graded.add_reading(parser)


def adapt(options: argparse.Namespace) -> None:
    """Fit a grader to another population, on graded cases from there.

    Its calibration, decision rule, referral thresholds and intervals are fitted again, and its
    networks are left alone. A test split is left out, for wtools evaluate. Not for clinical use.
    """
    with output_file(options, ".npz", private_path) as path:
        model = wt.load_model(options.source)
        data = _graded.read_for(model, options)
        local = model.adapt(data, device=options.device)
        _graded.referral_of(local, options)
        local.save(path)
    _say_saved(options.out, f"{local.n_calibration} of the {len(data)} {data.unit}s")


def predict_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="GRADER", help="what wtools train saved")
    parser.add_argument(
        "cases", type=Path, nargs="+", metavar="CASES", help="a table; or images, or their folder"
    )
    add_output(parser, "predictions.csv")
    _graded.add_device(parser)
    group = parser.add_argument_group("decisions")
    _graded.add_referral(group)
    group.add_argument(
        "--coverage",
        type=float,
        help="add intervals that hold the true grade with this chance, such as 0.9",
    )
    _graded.add_case(add_table_options(parser))


def predict(options: argparse.Namespace) -> None:
    """Grade new rows or images, and say whom to refer.

    Each case's grade and probabilities go to a CSV file. Not for clinical use.
    """
    with output_file(options, ".csv") as path:
        model = wt.load_model(options.model)
        settings = table_options(options) | given(options, "case", "coverage", "device")
        rule = _graded.referral_of(model, options)
        cases = options.cases if len(options.cases) > 1 else options.cases[0]
        parts = model.grade_in_parts(cases, referral=rule, **settings)
        named = (_graded.spelt(part, model.scale) for part in parts)
        n_graded, n_referred = _write_parts(named, path, quiet=options.quiet)
    to_refer = f", of which {n_referred:,} are to be referred" if rule else ""
    print(f"Graded {n_graded:,} cases{to_refer}: see {options.out}")


def _write_parts(parts: Iterable["pd.DataFrame"], path: Path, *, quiet: bool) -> tuple[int, int]:
    """One at a time, so that memory does not grow. Counts the cases, and those to be referred."""
    n_graded = n_referred = 0
    with (
        atomic_path(path) as partial,
        partial.open("w", encoding="utf-8", errors="replace", newline="") as file,
        tqdm(unit="case", delay=2, leave=False, disable=quiet) as bar,
    ):
        for part in parts:
            file.write(csv_text(part, header=not file.tell()))
            n_graded += part["grade"].notna().sum()
            if "refer" in part:
                n_referred += part["refer"].sum()
            bar.update(len(part))
    return n_graded, n_referred
