"""``wtools assign``: a problem set as one notebook for each student."""

import argparse
from pathlib import Path

from wtools.cli._options import given, refuse


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "assign",
        help="write a problem set as one notebook for each student",
        description="Write a problem set as one notebook for each student, with that student's "
        "own numbers and no solutions. With no class list or --student, write one for everyone. "
        "A file that is already there is never overwritten.",
    )
    add_course(parser)
    parser.add_argument("--student", metavar="ID", help="one student, in place of a class list")
    parser.add_argument("--solutions", action="store_true", help="write the worked solutions")
    parser.add_argument(
        "-o", "--out", "--output", type=Path, help="folder (week1-handouts, or week1-solutions)"
    )


def add_course(parser: argparse.ArgumentParser) -> None:
    """The arguments that ``assign`` and ``mark`` share."""
    parser.add_argument("source", type=Path, metavar="SET", help="such as problem_sets/week1.py")
    parser.add_argument(
        "--key",
        required=True,
        type=_key,
        help="a phrase that seeds the numbers: the same to assign and to mark; keep it secret",
    )
    parser.add_argument("--class-list", type=Path, metavar="TABLE", help="with a column of IDs")
    parser.add_argument("--id", metavar="HEADING", help="that column, if its heading is unusual")
    parser.add_argument("--encoding", help="of the class list (utf-8)")
    parser.add_argument("--sheet", help="of the class list, in a workbook")


def _key(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("the key is empty")
    return text


def listed_students(options: argparse.Namespace) -> list[str]:
    from wtools.course import read_class_list

    if not options.class_list:
        refuse(options, ("id", "encoding", "sheet"), "needs --class-list")
        return []
    return read_class_list(options.class_list, options.id, **given(options, "encoding", "sheet"))


def run(options: argparse.Namespace) -> None:
    import nbformat

    from wtools._files import atomic_path
    from wtools._output import Output
    from wtools.course import EVERYONE, Copy, checked_id

    if options.student is not None and options.class_list:
        raise ValueError("give --student or --class-list, not both")
    students = listed_students(options) or [EVERYONE]
    if options.student is not None:
        students = [checked_id(options.student, "--student")]
    name = options.source.stem
    out = options.out or Path(f"{name}-{'solutions' if options.solutions else 'handouts'}")
    new = {}
    for student in students:
        copy = Copy(options.source, options.key, student)
        words = [name] if student == EVERYONE else [name, student]
        path = out / f"{'-'.join([*words, 'solutions'] if options.solutions else words)}.ipynb"
        if not path.exists():
            new[path.name] = copy.notebook(solutions=options.solutions)
        elif copy.stamp.encode() not in path.read_bytes():
            raise ValueError(
                f"{path} is there already, made with another --key or other numbers; "
                "give that key, or another --out"
            )
    with Output(out, list(new)) as output:
        for file, notebook in new.items():
            with atomic_path(output / file) as partial:
                nbformat.write(notebook, partial)
    print(f"{out}: {len(new)} written, {len(students) - len(new)} already there and left alone")
