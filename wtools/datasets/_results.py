"""The course's stored tables."""

import pandas as pd

from wtools._files import course_folder


def results(name: str) -> pd.DataFrame:
    """Read one of our tables from ``data/``, such as ``"grading/retinamnist"``.

    The script that made a table of long runs lies beside it.
    """
    folder = course_folder() / "data"
    tables = {p.relative_to(folder).with_suffix("").as_posix(): p for p in folder.rglob("*.csv")}
    if name not in tables:
        raise ValueError(f"there is no table {name!r}; there are: {', '.join(sorted(tables))}")
    return pd.read_csv(tables[name])
