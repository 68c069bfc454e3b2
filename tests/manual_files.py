"""Synthetic stand-ins for the user's files that the manual names: a function for each page."""

import shutil
from pathlib import Path


def problem_sets():
    shutil.copytree(Path(__file__).parents[1] / "problem_sets", "problem_sets")
    Path("class.csv").write_text("name,id\nAda,007\nBen,008\n", "utf-8")
