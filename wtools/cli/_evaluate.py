"""``wtools evaluate``: score a saved grader on a graded set, or anyone's predictions."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import wtools as wt
from wtools.cli import _graded
from wtools.cli._options import given, refuse, split_headings, table_options
from wtools.cli._output import add_output, figures, new_figure, output_folder, show, tables

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure
    from numpy import ndarray

    from wtools._output import Output

_OF_A_GRADER = (
    *("refer", "sensitivity", "confidence", "device", "split", "raters", "rater", "features"),
    *(*_graded.OF_TABLES, *_graded.OF_IMAGES),
)


def evaluate_options(parser: argparse.ArgumentParser) -> None:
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
    group = parser.add_argument_group("a grader's referral rule, to be tried on this set")
    _graded.add_referral(group)
    _graded.add_reading(parser)


def _results(settings: Mapping[str, Any]) -> list[str]:
    rows = [] if settings["table"] is None else ["predictions.csv"]
    return [*tables("scores"), *figures("curves"), *rows]


def evaluate(options: argparse.Namespace) -> None:
    """Score a saved grader on a graded set, or a table of anyone's predictions.

    It writes scores with 95% intervals that resample patients, ROC curves and a reliability
    diagram. Not for clinical use.
    """
    if (options.source.suffix.lower() == ".npz") != (options.table is not None):
        raise ValueError("give a grader (.npz) and a graded set, or one table of predictions")
    with output_folder(options, "evaluate", _results) as out:
        score = _score_table if options.table is None else _score_grader
        scores = score(options, out)
        wt.plots.save_table(scores, out / "scores")
    show(scores, na_rep="")
    print(f"Intervals: {scores.columns.name}. Tables and figures are in {options.out}")


def _score_table(options: argparse.Namespace, out: "Output") -> "pd.DataFrame":
    import pandas as pd

    refuse(options, _OF_A_GRADER, "is not for predictions: such options need a grader and a set")
    settings = table_options(options) | given(options, "predicted", "patient", "grades", "skip_bad")
    if options.grade:
        split_headings(options, options.source, "grade")
        settings["grade"], *others = options.grade
        if others:
            raise ValueError("several --grade columns need a grader and a set; give one")
    read = wt.read_predictions(options.source, **settings)
    scale: Any = read.scale
    probabilities = read.predictions if read.predictions.ndim == 2 else None
    predicted = read.predictions.argmax(axis=1) if read.predicted is None else read.predicted
    if probabilities is None:
        scores = wt.evaluate(read.labels, scale.at(predicted), read.patients, grades=scale)
    else:
        headed = pd.DataFrame(probabilities, columns=scale.headings)
        scores = wt.evaluate(
            read.labels, headed, read.patients, grades=scale, predicted=scale.at(predicted)
        )
    curves = _curves(scale.names, read.grades, predicted, probabilities, read.patients)
    wt.plots.save_figure(curves, out / "curves")
    return _annotated(scores, "rows" if read.patients is None else "patients")


def _score_grader(options: argparse.Namespace, out: "Output") -> "pd.DataFrame":
    refuse(options, ["predicted"], "is for a table of predictions, not for a grader")
    model = wt.load_model(options.source)
    rule = _graded.referral_of(model, options)
    data = _graded.read_for(model, options)
    if data.split is not None and "test" in data.split and len(set(data.split)) > 1:
        data = data.subset(data.split == "test")
        print(f"Scoring the {len(data)} of the test split. To score all, give --no-split.")
    found = model.predictions(data, referral=rule, device=options.device)
    names = found.scale.names
    wt.plots.save_table(_graded.spelt(found.table(), found.scale), out / "predictions.csv")
    curves = _curves(names, found.truth, found.predicted, found.outputs, found.patients, rule)
    wt.plots.save_figure(curves, out / "curves")
    return _annotated(found.scores(), found.unit)


def _annotated(scores: "pd.DataFrame", unit: str) -> "pd.DataFrame":
    """With their notes, the user's names for the cuts, and what the bootstrap drew."""
    if notes := scores.attrs["notes"]:
        scores["notes"] = [notes.get(score, "") for score in scores.index]
    return scores.rename(scores.attrs["cuts"]).rename_axis(columns=f"95% over {unit}")


def _curves(
    names: Sequence[str],
    true_ranks: "ndarray",
    predicted_ranks: "ndarray",
    outputs: "ndarray | None",
    patients: "ndarray | None",
    referral: "wt.Referral | None" = None,
) -> "Figure":
    n_panels = 1 if outputs is None else 1 + outputs.ndim
    figure = new_figure((4.6 * n_panels, 4.6))
    axes = figure.subplots(1, n_panels, squeeze=False)[0]
    truth = [names[rank] for rank in true_ranks]
    wt.plots.confusion(axes[0], truth, [names[rank] for rank in predicted_ranks], grade_names=names)
    axes[0].set_title("Counts")
    if outputs is not None:
        wt.plots.roc(axes[1], truth, outputs, grade_names=names, referral=referral)
        axes[1].set_title("ROC curves")
    if outputs is not None and outputs.ndim == 2:
        wt.plots.reliability(axes[2], truth, outputs, grade_names=names, patients=patients)
        axes[2].set_title("Reliability")
    return figure
