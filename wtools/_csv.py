"""CSV in which users' text stays text."""

import re

import pandas as pd

# What a spreadsheet would run. A negative number, such as the grade -1, runs nothing.
_FORMULA = r"(?!-[1-9][0-9]*\Z)\s*[=+@-]"
_NEGATIVE_FRACTION = r"-[0-9]+\.[0-9]+"  # `unguarded` still meets these guarded, in older files.


def csv_text(table: pd.DataFrame, *, header: bool = True) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        if isinstance(cell, str) and not re.fullmatch(_NEGATIVE_FRACTION, cell):
            return f"'{cell}" if re.match(_FORMULA, cell) else cell
        return cell

    cells = table.apply(lambda column: column if column.dtype.kind in "biuf" else column.map(inert))
    # With this line ending, the writer quotes a cell that holds either of its characters.
    return cells.rename(columns=inert).to_csv(index=False, header=header, lineterminator="\r\n")


def unguarded(cell: str) -> str:
    """The text as it was before `csv_text` wrote it."""
    return cell[1:] if re.match(f"'{_FORMULA}", cell) else cell
