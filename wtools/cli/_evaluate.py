"""``wtools evaluate``: score a saved grader on a graded set, or anyone's predictions."""

import argparse
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import wtools as wt
from wtools.cli import _graded
from wtools.cli._options import given, part_headings, refuse, table_options
from wtools.cli._output import add_output, figures, output_folder, tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from wtools.grading import Predictions

_OF_TRAINING = ("features", "ignore", "keep", "text", "kind")
_OF_A_GRADER = (
    *("refer", "sensitivity", "confidence", "device", "split", "raters", "rater", "features"),
    *(*_graded.OF_TABLES, *_graded.OF_IMAGES),
)


def add_evaluate(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="score a saved grader on a graded set, or a table of anyone's predictions",
        description="Write scores with 95% intervals that resample patients, ROC curves and a "
        "reliability diagram. Not for clinical use.",
    )
    parser.set_defaults(run=_evaluate)
    parser.add_argument(
        "source",
        type=Path,
        metavar="GRADER|PREDICTIONS",
        help="what wtools train saved; or, alone, a table of true grades and predictions",
    )
    _graded.add_source(parser, "?")
    add_output(parser, "wtools-evaluate")
    parser.add_argument("--predicted", metavar="COLUMN", help="the heading of predicted grades")
    _graded.add_device(parser)
    _graded.add_referral(
        parser.add_argument_group("a grader's referral rule, to be tried on this set")
    )
    _graded.add_reading(parser)


def _results(settings: Mapping[str, Any]) -> list[str]:
    rows = [] if settings["table"] is None else ["predictions.csv"]
    return [*tables("scores"), *figures("curves"), *rows]


def _evaluate(options: argparse.Namespace) -> None:
    if (options.source.suffix.lower() == ".npz") != (options.table is not None):
        raise ValueError("give a grader (.npz) and a graded set, or one table of predictions")
    with output_folder(options, "evaluate", _results) as out:
        scored = _of_predictions(options) if options.table is None else _of_grader(options)
        scores = scored.scores()
        if notes := scores.attrs["notes"]:
            scores["notes"] = [notes.get(score, "") for score in scores.index]
        # tnr_k counts places on the scale, which are not the user's grades.
        cuts = {f"tnr_{k}": f"tnr (>= {name})" for k, name in enumerate(scored.scale.names[1:])}
        scores = scores.rename(cuts).rename_axis(columns=f"95% over {scored.unit}")
        wt.plots.save_table(scores, out / "scores")
        wt.plots.save_figure(_figure(scored), out / "curves")
        if scored.names is not None:
            wt.plots.save_table(
                _graded.spelt(scored.table(), scored.scale), out / "predictions.csv"
            )
    print(scores.reset_index().to_string(index=False, float_format="{:.3f}".format, na_rep=""))
    print(f"Intervals: {scores.columns.name}. Tables and figures are in {options.out}")


def _of_predictions(options: argparse.Namespace) -> "Predictions":
    from wtools._scale import Scale
    from wtools.grading import Predictions
    from wtools.ordinal import patient_numbers
    from wtools.readers import read_predictions

    refuse(options, _OF_A_GRADER, "is not for predictions: such options need a grader and a set")
    settings = table_options(options) | given(options, "predicted", "patient", "grades", "skip_bad")
    if options.grade:
        part_headings(options, options.source, "grade")
        settings["grade"], *others = options.grade
        if others:
            raise ValueError("several --grade columns need a grader and a set; give one")
    read = read_predictions(options.source, **settings)
    probabilities = read.predictions if read.predictions.ndim == 2 else None
    predicted = read.predictions.argmax(axis=1) if read.predicted is None else read.predicted
    groups = patient_numbers(read.patients, len(read.grades))
    unit = "rows" if read.patients is None else "patients"
    scale = Scale.named(read.grade_names)
    return Predictions(scale, read.grades, predicted, probabilities, groups, unit=unit)


def _of_grader(options: argparse.Namespace) -> "Predictions":
    from wtools._archive import private_path

    refuse(options, ["predicted"], "is for a table of predictions, not for a grader")
    refuse(options, _OF_TRAINING, "was settled when the grader was trained")
    model = wt.load_model(options.source)
    rule = _graded.referral_of(model, options)
    with warnings.catch_warnings(action="ignore", category=wt.AuditWarning):  # It is shown below.
        data = model.read_graded(options.table, options.folder, **_graded.reading_options(options))
    audit = replace(data.audit(), id_columns=(), giveaways=())  # Training chose the features.
    _graded.describe(data)
    print(audit, flush=True)
    if data.split is not None and "test" in data.split and len(set(data.split)) > 1:
        data = data.subset(data.split == "test")
        print(f"Scoring the {len(data)} of the test split. To score all, give --no-split.")
    if not model.knows_training_set:
        print(
            f"With no {private_path(options.source).name} from the same training beside the "
            "grader, this set was not checked for cases that it was trained on."
        )
    return model.predictions(data, referral=rule, device=options.device)


def _figure(scored: "Predictions") -> "Figure":
    from matplotlib.figure import Figure

    names, predictions = scored.scale.names, scored.outputs
    n_panels = 1 if predictions is None else 1 + predictions.ndim
    figure = Figure((4.6 * n_panels, 4.6))
    axes = figure.subplots(1, n_panels, squeeze=False)[0]
    truth, predicted = ([names[k] for k in ranks] for ranks in (scored.truth, scored.predicted))
    wt.plots.confusion(axes[0], truth, predicted, grade_names=names)
    axes[0].set_title("Counts")
    if predictions is not None:
        wt.plots.roc(axes[1], truth, predictions, grade_names=names, referral=scored.referral)
        axes[1].set_title("ROC curves")
    if predictions is not None and predictions.ndim == 2:
        wt.plots.reliability(
            axes[2], truth, predictions, grade_names=names, patients=scored.patients
        )
        axes[2].set_title("Reliability")
    return figure
