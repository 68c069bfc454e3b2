"""Where a command's results go: its options for that, and their `Output`."""

import argparse
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import wtools as wt
from wtools._files import followed, write_text
from wtools._migrations import left_by_release
from wtools.cli._options import input_paths

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from wtools._output import Output

Results = Callable[[Mapping[str, Any]], list[str]]  # The files that a run's settings lead to.
_SETTINGS = "settings.json"


def add_output(parser: argparse.ArgumentParser, default: str) -> None:
    add, kind = parser.add_argument, "file" if Path(default).suffix else "folder"
    add("-o", "--out", "--output", type=Path, default=default, help=f"{kind} ({default})")
    add("--overwrite", action="store_true", help="replace even files that wtools did not write")
    add("-q", "--quiet", action="store_true", help="show no progress bars")


def tables(*names: str) -> list[str]:
    return [f"{name}.{ending}" for name in names for ending in ("csv", "html", "tex")]


def figures(*names: str) -> list[str]:
    return [f"{name}.{ending}" for name in names for ending in ("png", "pdf")]


@contextmanager
def output_file(
    options: argparse.Namespace, suffix: str, companion: Callable[[Path], Path] | None = None
) -> Iterator[Path]:
    """Claim one file, with perhaps another beside it. Yields the path to write it to."""
    from wtools._output import Output

    if options.out.suffix.lower() != suffix or options.out.is_dir():
        raise ValueError(f"--out must be a file whose name ends in {suffix}, not {options.out}")
    path = followed(options.out)
    names = [companion(path).name, path.name] if companion else [path.name]
    with Output(path.parent, names, path.name, shares_folder=True, **_guards(options)) as out:
        yield out / path.name


@contextmanager
def output_folder(
    options: argparse.Namespace, title: str, results: Results, *, records_settings: bool = True
) -> Iterator["Output"]:
    """Claim the folder before the work. The results appear, with their settings, as it ends."""
    import matplotlib as mpl

    from wtools._output import Output

    for path in input_paths(options):
        if path.is_dir() and path.resolve() == options.out.resolve():
            raise ValueError(f"figures would land among the images in {path}; give another --out")
    record = [_SETTINGS] if records_settings else []
    names = results(vars(options)) + record
    earlier, untouched = left_by_release(options.out / _SETTINGS)
    own = results(earlier) if earlier.get("command") == options.command else []
    unlisted = [name for name in untouched if name in own + record]
    with (
        Output(options.out, names, title, unlisted=unlisted, **_guards(options)) as out,
        mpl.rc_context({"text.parse_math": False}),  # A $ in a user's name is not mathematics.
    ):
        wt.plots.use_style()
        yield out
        if records_settings:
            settings = {"wtools": version("wtools")} | vars(options) | {"results": names}
            for name in ("traceback", "quiet", "overwrite"):
                del settings[name]
            write_text(out / _SETTINGS, json.dumps(settings, default=str, indent=1) + "\n")


def _guards(options: argparse.Namespace) -> dict[str, Any]:
    return {"overwrite": options.overwrite, "inputs": input_paths(options)}


def new_figure(size: tuple[float, float] | None = None) -> "Figure":
    """Without pyplot, so that no display is needed."""
    from matplotlib.figure import Figure

    return Figure(size)


def show(table: "pd.DataFrame", **style: Any) -> None:
    print(table.reset_index().to_string(index=False, float_format="{:.3f}".format, **style))
