"""``wtools mark``: a folder of students' notebooks as a table of marks."""

import argparse
import math
import sys
from pathlib import Path

from wtools.cli._assign import add_course, listed_students

_NO_SANDBOX = (
    "Marking runs students' code with your rights, and is no sandbox: use an account or a "
    "container that holds nothing else."
)


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "mark",
        help="run students' notebooks, and write a table of marks",
        description=f"Mark a folder of notebooks into a CSV table. {_NO_SANDBOX}",
    )
    add_course(parser)
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="searched with its subfolders")
    parser.add_argument(
        "--time-limit",
        type=float,
        default=120,
        metavar="SECONDS",
        help="for each notebook (%(default)s), of which one cell may take a quarter",
    )
    parser.add_argument("-o", "--out", "--output", type=Path, help="a new file (week1-marks.csv)")
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress bar")


def run(options: argparse.Namespace) -> None:
    from wtools._files import csv_text, write_text
    from wtools._output import Output
    from wtools.course import mark_folder

    out = options.out or Path(f"{options.source.stem}-marks.csv")
    if not 0 < options.time_limit < math.inf:
        raise ValueError(f"--time-limit must be above 0 seconds, not {options.time_limit:g}")
    students = listed_students(options)
    # With no list nothing is replaced, since a table may hold marks that were entered by hand.
    with Output(out.parent, [out.name], shares_folder=True) as output:
        print(_NO_SANDBOX, file=sys.stderr, flush=True)
        table = mark_folder(
            options.source, options.folder, options.key, students, options.time_limit
        )
        write_text(output / out.name, csv_text(table))
    marked, missing = (table["total"] != "").sum(), (table["file"] == "").sum()
    print(
        f"{out}: {marked} marked, {len(table) - marked - missing} could not be marked, "
        f"{missing} on the class list with no file"
    )
