"""``wtools grade``: compare ways of training a grader on the user's images or table."""

import argparse
from typing import TYPE_CHECKING

import wtools as wt
from wtools.cli import _graded
from wtools.cli._options import given, listed
from wtools.cli._output import add_output, figures, new_figure, output_folder, tables

if TYPE_CHECKING:
    import pandas as pd

_OF_COMPARING = ("seeds", "folds", "train_size", "n_jobs", "threads")
_AUDIT = tables("audit")
_RESULTS = [
    *(*_AUDIT, *figures("scores", "confusion"), "summary.html", "summary.tex", "table.csv"),
    *("verdicts.csv", "scores.csv", "predictions.csv", "comparison.npz"),
]


def grade_options(parser: argparse.ArgumentParser) -> None:
    _graded.add_source(parser)
    add_output(parser, "wtools-grade")
    parser.add_argument("--check", action="store_true", help="check data and options; no training")

    _graded.add_reading(parser)
    group = parser.add_argument_group("training")
    add = group.add_argument
    add(
        "--methods",
        type=listed,
        default="ce,recommended",
        metavar="A,B,...",
        help="of wt.method_names(); differences are from ce, or else from the first (%(default)s)",
    )
    _graded.add_training(group)
    add("--seeds", type=int, help="how many (3)")
    add("--folds", type=int, help="cross-validate, even if the table has a split")
    add("--train-size", type=int, help="learn from only so many cases, for a learning curve")
    add("--n-jobs", type=int, help="runs at a time (1)")
    add("--threads", type=int, help="for each run")


def grade(options: argparse.Namespace) -> None:
    """Compare grading methods on a table of features, or on images.

    It checks the set, trains each method on the same folds and seeds, and writes tables and
    figures. If it is stopped, the same command keeps the finished runs. Not for clinical use.
    """
    try:
        if options.check:
            _check(options)
        else:
            _compare(options)
    except wt.UnusableRows as error:
        _save_audit(options, error.audit.table())
        raise ValueError(f"{error.summary} (all are in {options.out / 'audit.csv'})") from error


def _save_audit(options: argparse.Namespace, audit: "pd.DataFrame") -> None:
    """By itself, so that the results of a comparison stay."""
    with output_folder(options, "audit", lambda _: _AUDIT, records_settings=False) as out:
        wt.plots.save_table(audit, out / "audit")


def _check(options: argparse.Namespace) -> None:
    """A rehearsal: the options for training are checked against the data too."""
    from joblib import effective_n_jobs

    data = _graded.read_training_set(options)
    settings = given(options, *_graded.TRAINING, *_OF_COMPARING)
    of_runs = {name: value for name, value in settings.items() if name != "n_jobs"}
    # Without n_jobs the device must be on this machine, as the command's workers all are.
    design = wt.Comparison.plan(data, options.methods, **of_runs)
    effective_n_jobs(options.n_jobs)  # It refuses 0.
    _save_audit(options, data.audit().table())
    print(data.audit())
    plan = {name: getattr(design.recipe, name) for name in ("backbone", "epochs", "members")}
    methods = ", ".join(method.name for method in design.methods)
    told = ", ".join(f"{name} {value}" for name, value in (plan | settings).items())
    print(f"Without --check, this would train {methods}: {told}.")


def _compare(options: argparse.Namespace) -> None:
    with output_folder(options, "grade", lambda _: _RESULTS) as out:
        data = _graded.read_training_set(options)
        for decision in data.audit().decisions:  # `compare` warns of the findings.
            print(decision, flush=True)
        settings = given(options, *_graded.TRAINING, *_OF_COMPARING)
        settings |= {"folder": out.folder, "progress": not options.quiet}
        # Each run is kept as it ends. The comparison comes with the tables that are made from it.
        comparison = wt.compare(data, options.methods, save=False, **settings)
        comparison.save(out / "comparison.npz", folder=out.folder)
        table, summary = comparison.table(), comparison.summary()
        if not summary["notes"].any():
            summary = summary.drop(columns="notes")
        wt.plots.save_table(data.audit().table(), out / "audit")
        wt.plots.save_table(summary, out / "summary.html")
        wt.plots.save_table(summary, out / "summary.tex")
        wt.plots.save_table(table, out / "table.csv")
        wt.plots.save_table(comparison.verdicts(), out / "verdicts.csv")
        wt.plots.save_table(comparison.scores(), out / "scores.csv")
        wt.plots.save_table(_predictions(comparison), out / "predictions.csv")
        scores, confusions = new_figure(), new_figure()
        wt.plots.compared_scores(scores, table, data.name)
        wt.plots.compared_confusions(confusions, comparison)
        wt.plots.save_figure(scores, out / "scores")
        wt.plots.save_figure(confusions, out / "confusion")
    print(summary.reset_index().to_string(index=False))
    print(f"Intervals: {summary.columns.name}. Tables and figures are in {options.out}")


def _predictions(comparison: "wt.Comparison") -> "pd.DataFrame":
    """Every heading names its grade, so that the file holds the scale."""
    rows, scale = comparison.predictions(), comparison.scale
    if scale.names != tuple(map(str, range(len(scale)))):
        rows = _graded.spelt(rows, scale)
    for column in ("grade", "predicted"):
        rows.insert(list(rows).index(column) + 1, f"{column}_name", rows[column])
    return rows
