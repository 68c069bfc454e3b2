"""``wtools train``: make one grader, and save it."""

import argparse

import wtools as wt
from wtools.cli import _graded
from wtools.cli._options import given
from wtools.cli._output import add_output, output_file

# `wtools evaluate` reads another table as this one was read.
_REMEMBERED = ("image", "grade", "patient", "split", "raters", "rater", "case", "patient_pattern")


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "train",
        help="train a grader on a table of features, or on images",
        description="Train one grader and save it, for wtools evaluate and wtools predict. Some "
        "patients are held out, to fix referrals and intervals. Not for clinical use.",
    )
    parser.set_defaults(run=run)
    _graded.add_source(parser)
    add_output(parser, "grader.npz")
    _graded.add_reading(parser)
    group = parser.add_argument_group("training")
    group.add_argument("--method", default="recommended", help="(%(default)s)")
    group.add_argument(
        "--calibration",
        type=float,
        metavar="SHARE",
        help="of the patients, to hold out (0.2 if there are 100 or more, else 0)",
    )
    group.add_argument("--seed", type=int, help="(0)")
    _graded.add_training(group)


def run(options: argparse.Namespace) -> None:
    from wtools._archive import private_path

    output, name = output_file(options, ".npz", private_path)
    with output:
        data = _graded.read(options, _graded.holds_images(options))
        print(_graded.describe(data), *data.audit().decisions, sep="\n", flush=True)
        _graded.advise(options, data)
        settings = given(options, *_graded.TRAINING, "calibration", "seed")
        model = wt.train(data, options.method, progress=not options.quiet, **settings)
        model.settings["read_with"] = given(options, *_REMEMBERED)
        model.save(output / name)
    held = model.n_calibration
    print(f"Saved {options.out}, with {held} {data.unit}s held out for referrals and intervals.")
    print(
        f"You may share it, but keep {private_path(options.out)} at home: it has digests of the "
        "patients, by which wtools evaluate finds them in another set."
    )
