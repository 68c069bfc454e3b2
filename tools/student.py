"""Write the course without its solutions: ``python -m tools.student``."""

import shutil
from pathlib import Path

from tools.lessons import NOTEBOOKS, for_readers
from wtools.course._lessons import sources, write_copy

FOLDER = Path(__file__).parents[1] / "build" / "student"


def build(folder: Path, notebooks: Path = NOTEBOOKS) -> None:
    """Replace what is in `folder`, once every lesson is known to be fit to hand out."""
    lessons = {source.relative_to(notebooks): for_readers(source) for source in sources(notebooks)}
    if folder.exists():
        shutil.rmtree(folder)
    for name, lesson in lessons.items():
        write_copy(lesson, folder / name.with_suffix(".ipynb"), student=True)


if __name__ == "__main__":
    build(FOLDER)
    print(f"Hand out {FOLDER}")
