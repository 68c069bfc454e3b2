"""Write the course without its solutions: ``python -m tools.student``."""

import shutil
from pathlib import Path

from tools.lessons import for_readers
from wtools.course._course import copy_course, sources

FOLDER = Path(__file__).parents[1] / "build" / "student"


def build(folder: Path) -> None:
    """Replace what is in `folder`, once every lesson is known to be fit to hand out."""
    notebooks = {source: for_readers(source) for source in sources()}
    if folder.exists():
        shutil.rmtree(folder)
    copy_course(folder, student=True, read=notebooks.__getitem__)


if __name__ == "__main__":
    build(FOLDER)
    print(f"Hand out {FOLDER}")
