"""``wtools lab``: copy the lessons to a folder, and open them."""

import argparse
from pathlib import Path


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "lab",
        help="copy the lessons to a folder and open them in JupyterLab",
        description="Copy the lessons to a folder and open the first in JupyterLab. A notebook "
        "that is already there is never overwritten; delete it to get a fresh copy.",
    )
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path("wtools-course"), help="default: %(default)s"
    )
    parser.add_argument("--student", action="store_true", help="leave out the solutions")
    parser.add_argument("--no-open", action="store_true", help="only copy the lessons")


def run(arguments: argparse.Namespace) -> None:
    """Copy, then hand the terminal to JupyterLab."""
    from wtools.course import FIRST_LESSON, copy_course

    folder = arguments.folder.resolve()
    written, kept = copy_course(folder, student=arguments.student)
    print(f"{folder}: {len(written)} notebooks copied, {len(kept)} already there and left alone")
    if not arguments.no_open:
        from jupyterlab.labapp import LabApp

        # Containers run as root, which JupyterLab refuses by default.
        options = [f"--ServerApp.root_dir={folder}", "--allow-root"]
        LabApp.launch_instance([str(folder / FIRST_LESSON), *options])
