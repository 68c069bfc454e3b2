"""Where a command's results go: its options for that, and their `Output`."""

import argparse
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wtools._files import followed, write_text
from wtools.cli._options import input_paths

if TYPE_CHECKING:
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


def output_file(
    options: argparse.Namespace, suffix: str, companion: Callable[[Path], Path] | None = None
) -> tuple["Output", str]:
    """For a result that is one file, with perhaps another beside it; and that file's name."""
    from wtools._output import Output

    if options.out.suffix.lower() != suffix or options.out.is_dir():
        raise ValueError(f"--out must be a file whose name ends in {suffix}, not {options.out}")
    path = followed(options.out)
    names = [path.name] if companion is None else [companion(path).name, path.name]
    return Output(path.parent, names, path.name, shares_folder=True, **_guards(options)), path.name


@contextmanager
def output_folder(
    options: argparse.Namespace, title: str, results: Results, *, records_settings: bool = True
) -> Iterator["Output"]:
    """Claim the folder before the work. The results appear, with their settings, as it ends."""
    import matplotlib as mpl

    from wtools import plots
    from wtools._output import Output

    guards, names = _guards(options), results(vars(options))
    for given in guards["inputs"]:
        if given.is_dir() and given.resolve() == options.out.resolve():
            raise ValueError(f"figures would land among the images in {given}; give another --out")
    earlier, untouched = _left_by_a_release(options.out)
    own = results(earlier) if earlier.get("command") == options.command else []
    if records_settings:
        names, own = [*names, _SETTINGS], [*own, _SETTINGS]
    guards["unlisted"] = [name for name in untouched if name in own]
    with (
        Output(options.out, names, title, **guards) as out,
        mpl.rc_context({"text.parse_math": False}),
    ):
        plots.use_style()
        yield out
        if records_settings:
            settings = {"wtools": version("wtools")} | vars(options) | {"results": names}
            for name in ("traceback", "quiet", "overwrite"):
                del settings[name]
            write_text(out / _SETTINGS, json.dumps(settings, default=str, indent=1) + "\n")


def _guards(options: argparse.Namespace) -> dict[str, Any]:
    return {"overwrite": options.overwrite, "inputs": input_paths(options)}


def _left_by_a_release(folder: Path) -> tuple[dict[str, Any], list[str]]:
    """The settings of a run from before there were lists, and the files untouched since it ended.

    Such a run wrote its settings last. A file that was edited, or moved there, is younger.
    """
    try:
        settings = json.loads((folder / _SETTINGS).read_bytes())
        ended = (folder / _SETTINGS).lstat()
    except (OSError, ValueError):
        return {}, []
    is_ours = isinstance(settings, dict) and {"wtools", "command", "out"} <= settings.keys()
    if not is_ours or "results" in settings:
        return {}, []
    files = {path.name: path.lstat() for path in folder.glob("[!.]*") if not path.is_symlink()}
    return settings, [
        name
        for name, status in files.items()
        if status.st_mtime_ns <= ended.st_mtime_ns and status.st_ctime_ns <= ended.st_ctime_ns
    ]
