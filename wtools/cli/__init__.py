"""The ``wtools`` command, on the package's public names only.

This file parses the arguments, runs a command, and tells an error in one line. What the commands
share is in `_options` (lists, and reading a table), `_output` (where results go) and `_graded`
(graded sets, training and referrals). The commands are in `_train` (with ``adapt`` and
``predict``), `_evaluate`, `_grade`, `_two_sample`, `_cluster`, `_sites` and `_course`. A large
library is imported only in the function that needs it, so that ``--help`` is quick.
"""

import argparse
import io
import os
import re
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

from wtools._messages import UnusedOption
from wtools.cli import _cluster, _course, _evaluate, _grade, _sites, _train, _two_sample
from wtools.cli._options import flag

# Each command's options, and the function that runs it, whose docstring is its help.
_COMMANDS: dict[str, tuple[Callable, Callable]] = {
    "lab": (_course.lab_options, _course.lab),
    "fetch": (_course.fetch_options, _course.fetch),
    "grade": (_grade.grade_options, _grade.grade),
    "train": (_train.train_options, _train.train),
    "evaluate": (_evaluate.evaluate_options, _evaluate.evaluate),
    "adapt": (_train.adapt_options, _train.adapt),
    "predict": (_train.predict_options, _train.predict),
    "two-sample": (_two_sample.two_sample_options, _two_sample.two_sample),
    "cluster": (_cluster.cluster_options, _cluster.cluster),
    "sites": (_sites.sites_options, _sites.sites),
    "assign": (_course.assign_options, _course.assign),
    "mark": (_course.mark_options, _course.mark),
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        # A list such as -1,0,1 is a value, as argparse itself has it from Python 3.14.
        self._negative_number_matcher = re.compile(r"-\.?\d")
        # A shell leaves the ~ of --out=~/results. Path.expanduser would refuse the name ~draft.csv.
        self.register("type", Path, lambda text: Path(os.path.expanduser(text)))  # noqa: PTH111

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def _parser() -> _Parser:
    parser = _Parser(prog="wtools", description="Wasserstein grading and clustering.")
    parser.add_argument("--version", action="version", version=f"wtools {version('wtools')}")
    parser.add_argument("--traceback", action="store_true", help="show where an error arose")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (add_options, run) in _COMMANDS.items():
        about = run.__doc__ or ""
        add_options(commands.add_parser(name, help=about.partition("\n")[0], description=about))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return the exit status."""
    options = _parser().parse_args(argv)
    _, run = _COMMANDS[options.command]
    if argv is None and "quiet" in options:
        _suit_a_batch_job(quiet=options.quiet)

    def tell(level: str, message: str) -> None:
        print(f"wtools {options.command}: {level}: {message}", file=sys.stderr)

    told: set[str] = set()

    def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in told:
            told.add(str(message))
            tell("warning", str(message))

    try:
        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            warnings.simplefilter("error", UnusedOption)
            return run(options) or 0
    except KeyboardInterrupt:
        tell("stopped", "run the same command to take it up again")
        return 130
    except Exception as error:
        if options.traceback:
            raise
        tell("error", _in_one_line(error))
        return 1


def _in_one_line(error: Exception) -> str:
    if isinstance(error, UnusedOption):
        return f"{error.user} has no use for {flag(error.names[0])}; leave it out"
    message = " ".join(str(error).split())
    expected = ValueError | OSError | ImportError | ArithmeticError | argparse.ArgumentTypeError
    return message if isinstance(error, expected) else f"{type(error).__name__}: {message}"


def _suit_a_batch_job(*, quiet: bool) -> None:
    """Settings of the whole process. tqdm reads its own when it is imported, which comes later."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A scheduler's Ctrl-C.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A log may not be in UTF-8.
    if quiet:
        os.environ["TQDM_DISABLE"] = "1"
    elif not sys.stderr.isatty():
        os.environ.setdefault("TQDM_MININTERVAL", "30")  # A log keeps every redrawing of a bar.
