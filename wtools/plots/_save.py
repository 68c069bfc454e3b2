"""Saving tables and figures for a paper, with users' text escaped for each format."""

import re
from collections.abc import Collection
from html import escape
from pathlib import Path

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from wtools._files import atomic_path, check_replaceable, csv_text, write_text

_LATEX = str.maketrans(
    {mark: rf"\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}  # Or a preceding \\ reads them as its options.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    | {"\n": " ", "\r": " "}
)


def save_table(table: pd.DataFrame, path: str | Path) -> None:
    """Write a table as CSV, HTML and LaTeX (for booktabs), with any index but row numbers.

    Text is escaped for each format. In the CSV, text that a spreadsheet would run as a formula
    gets a leading apostrophe. The CSV has every digit, and the others at most four decimals,
    with the name of the columns' axis as a note.

    A `path` that ends in ``.csv``, ``.html`` or ``.tex`` gets that format alone.
    """
    is_numbered = table.index.names == [None] and table.index.dtype.kind in "iu"
    flat = table.reset_index(drop=is_numbered, allow_duplicates=True)
    if flat.columns.nlevels > 1:
        flat.columns = pd.Index(" ".join(map(str, levels)).strip() for levels in flat.columns)
    writers = {".csv": csv_text, ".html": _html, ".tex": _latex}
    for file in _files(path, writers, writers):
        write_text(file, writers[file.suffix.lower()](flat))


def save_figure(figure: Figure, path: str | Path) -> None:
    """Write a figure as PNG, at 200 dots an inch, and as PDF, or in the format `path` ends in."""
    known = [f".{name}" for name in figure.canvas.get_supported_filetypes()]
    for file in _files(path, known, [".png", ".pdf"]):
        # Publishers refuse the Type 3 fonts that matplotlib embeds by default.
        with atomic_path(file) as partial, mpl.rc_context({"pdf.fonttype": 42}):
            figure.savefig(partial, dpi=200)


def _files(path: str | Path, known: Collection[str], default: Collection[str]) -> list[Path]:
    path = Path(path).expanduser()
    files = [path] if path.suffix.lower() in known else [Path(f"{path}{end}") for end in default]
    for file in files:  # All before any is written, so that the formats never disagree.
        check_replaceable(file)
    return files


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    def texts(column: pd.Series) -> list[str]:
        numbers = [f"{cell:.4f}" for cell in column if isinstance(cell, float)]
        digits = max((len(number.partition(".")[2].rstrip("0")) for number in numbers), default=0)
        return [
            "" if is_empty else f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell)
            for cell, is_empty in zip(column, column.isna(), strict=True)
        ]

    columns = {place: texts(column) for place, (_, column) in enumerate(table.items())}
    return pd.DataFrame(columns).set_axis(list(map(str, table.columns)), axis=1)


def _html(table: pd.DataFrame) -> str:
    body = _as_text(table).to_html(index=False, escape=True)
    if note := table.columns.name:
        body += f"\n<p>{escape(str(note))}</p>"
    return f'<!doctype html>\n<meta charset="utf-8">\n<title>Table</title>\n{body}\n'


def _latex(table: pd.DataFrame) -> str:
    """By hand, since pandas leaves ``<``, ``>`` and ``|`` to be printed as other characters."""

    def escaped(text: str) -> str:
        return re.sub("-(?=-)", "-{}", text.translate(_LATEX))  # Two hyphens would make a dash.

    shown = _as_text(table)
    header, *body = (
        " & ".join(map(escaped, row)) + r" \\" for row in [shown.columns, *shown.to_numpy()]
    )
    alignment = "".join("r" if kind.kind in "iuf" else "l" for kind in table.dtypes)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *body]
    lines.append(r"\bottomrule")
    if note := table.columns.name:
        lines.append(rf"\multicolumn{{{table.shape[1]}}}{{l}}{{{escaped(str(note))}}} \\")
    return "\n".join([*lines, r"\end{tabular}", ""])
