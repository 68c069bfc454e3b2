"""What all commands' options share: how a list is spelt, and how a table is read."""

import argparse
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import wtools as wt
from wtools._files import is_workbook

TABLE = ("encoding", "sheet", "decimal", "missing", "replace")
SWITCH: dict[str, Any] = {"action": "store_true", "default": None}  # None is "not given".
MANY: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "A,B,..."}
# As in CSV: a whole item in double quotes, in which a quote is doubled.
_QUOTED = re.compile(r'(?:^|(?<=[,+=]))\s*"((?:[^"]|"")*)"\s*(?=[,+=]|$)')
_EQUALS = r"(?<![<>])="


def _split(text: str, separator: str) -> list[str]:
    """At each `separator` outside quotes, which the parts keep."""
    masked = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), text)
    cuts = [found.start() for found in re.finditer(separator, masked)]
    return [text[start + 1 : stop] for start, stop in zip([-1, *cuts], [*cuts, None], strict=True)]


def _unquoted(item: str) -> str:
    if quoted := _QUOTED.fullmatch(item):
        return quoted[1].replace('""', '"')
    if item.strip().startswith('"'):
        raise argparse.ArgumentTypeError(
            f"{item!r} opens a quote; put the whole item in quotes, as in 'No,\"Yes, rarely\"'"
        )
    return item.strip()


def _items(text: str) -> list[str]:
    items = [item.strip() for item in _split(text, ",")]
    if "" in items:
        raise argparse.ArgumentTypeError(f"{text!r} has an empty item; remove the spare comma")
    return items


def listed(text: str) -> list[str]:
    return [_unquoted(item) for item in _items(text)]


def numbers(text: str) -> list[float]:
    try:
        return [float(number) for number in listed(text)]
    except (ValueError, argparse.ArgumentTypeError):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not numbers with a comma between each two, as in 2,1,1"
        ) from None


def grades(text: str) -> list[str | list[str]]:
    """A plus between two names merges them. Any other is part of a grade, as in "2+" or "+++"."""
    levels = (_split(item, r"(?<=.)\+(?=[^+])") for item in _items(text))
    return [list(map(_unquoted, each)) if len(each) > 1 else _unquoted(each[0]) for each in levels]


def _sides(item: str) -> list[str]:
    """The parts between equals signs, other than those of "<=" and ">="."""
    if _QUOTED.fullmatch(item):
        return re.split(_EQUALS, _unquoted(item))
    return list(map(_unquoted, _split(item, _EQUALS)))


def equations(text: str, *forms: str) -> list[list[str]]:
    """A list whose items each have one of the `forms`, such as NAME=VALUE."""
    for item in _items(text):
        if len(_sides(item)) not in [form.count("=") + 1 for form in forms]:
            raise argparse.ArgumentTypeError(
                f"{item!r} is not {' or '.join(forms)}; put a part that has a comma or an equals "
                "sign in double quotes"
            )
    return list(map(_sides, _items(text)))


def _codes(text: str) -> list[list[str]]:
    """Each with its heading, which is empty for every column."""
    found = equations(text, "CODE", "HEADING=CODE") if text.strip() else [[""]]
    return [sides if len(sides) == 2 else ["", *sides] for sides in found]


def names_in(arguments: Iterable[str], is_name: Callable[[str], object]) -> list[str]:
    """Each argument is a list, unless it is, commas and all, a name that the file has."""
    return [name for text in arguments for name in ([text] if is_name(text) else listed(text))]


def given(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that the user gave, so that the library's defaults hold otherwise."""
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def flag(name: str, value: object = None) -> str:
    return f"--{'no-' if value is False else ''}{name.replace('_', '-')}"


def refuse(options: argparse.Namespace, names: Iterable[str], reason: str) -> None:
    """Stop at the first of these options that was given, since it would have no effect."""
    if unused := list(given(options, *names).items()):
        raise ValueError(f"{flag(*unused[0])} {reason}; leave it out")


def input_paths(options: argparse.Namespace) -> list[Path]:
    values = [value for name, value in vars(options).items() if name != "out"]
    values += [item for value in values if isinstance(value, list) for item in value]
    return [value for value in values if isinstance(value, Path)]


def add_table_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("reading a table")
    add = group.add_argument
    add("--encoding", help="of a text table (utf-8)")
    add("--sheet", action="append", help="of a workbook in which several fit")
    add("--decimal", choices=[".", ","], metavar="MARK", help=". or , if the numbers leave it open")
    add(
        "--missing",
        type=_codes,
        action="extend",
        metavar="CODE,...",
        help='codes for unknown: 99,-9999 in every column, or age=888,age=999 in one; "" says that '
        'there are none, and age= that one column has none; write the code a=b as ="a=b"',
    )
    add(
        "--replace",
        type=lambda text: equations(text, "TEXT=VALUE", "HEADING=TEXT=VALUE"),
        action="extend",
        metavar="TEXT=VALUE,...",
        help='values for cells that are no numbers: "<0.5=0.25,ND=0"; in one column, lead=ND=0.1',
    )
    return group


def table_options(options: argparse.Namespace) -> dict[str, Any]:
    """Those that were given, as the readers take them."""
    tables = [path for path in input_paths(options) if path.is_file() and path.suffix != ".npz"]
    if tables and all(map(is_workbook, tables)):
        refuse(options, ["encoding"], "is not for a workbook")
    reading = given(options, *TABLE)
    if options.sheet:
        reading["sheet"] = options.sheet[-1]
    if options.replace:
        values = reading["replace"] = {}
        for *heading, cell, value in options.replace:
            of_column = values.setdefault(heading[0], {}) if heading else values
            of_column[cell] = value
    if options.missing:
        reading["missing"] = _missing(options.missing)
    return reading


def _missing(codes: list[list[str]]) -> list[str] | dict[str, list[str]]:
    by_column: dict[str, list[str]] = {}
    for heading, code in codes:
        by_column.setdefault(heading, []).extend([code] if code else [])
    if "" in by_column and (len(by_column) > 1 or (["", ""] in codes and by_column[""])):
        raise ValueError(
            "where columns differ in their codes, --missing takes a heading before each: "
            "age=888,age=999,price= says that age has two, and that price has none"
        )
    return by_column.get("", by_column)


def explained_headings(options: argparse.Namespace) -> list[str]:
    """Those for which --missing and --replace have something of their own."""
    headings = [heading for heading, _ in options.missing or () if heading]
    return headings + [sides[0] for sides in options.replace or () if len(sides) == 3]


def layout(reading: dict[str, Any]) -> dict[str, Any]:
    """Of a table's options, those that a look at its headings takes."""
    return {name: reading[name] for name in ("encoding", "sheet") if name in reading}


def check_columns(options: argparse.Namespace, path: Path) -> None:
    """Ask for --by and --values, with the headings to choose from."""
    if not options.by or not options.values:
        named = [options.by] if isinstance(options.by, str) else options.by or options.values
        expected = ",".join(named or ()).split(",")
        table = wt.open_table(path, expected, **layout(table_options(options)))
        raise ValueError(f"a table needs --by and --values; {table.listing}")


def split_headings(options: argparse.Namespace, path: Path, *names: str) -> None:
    """Split these options' lists into headings. The table is opened only for a comma or a quote."""
    lists = given(options, *names)
    arguments = [text for texts in lists.values() for text in texts]
    if path.is_file() and re.search('[,"]', "".join(arguments)):
        expected = [*arguments, *",".join(arguments).split(","), *explained_headings(options)]
        table = wt.open_table(path, expected, **layout(table_options(options)))
        for name, texts in lists.items():
            setattr(options, name, names_in(texts, table.find))
