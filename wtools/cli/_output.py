"""The output folder that the commands share."""

import argparse
import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from wtools._files import atomic_path, writing_to


def add_output(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "-o", "--out", "--output", type=Path, default=Path(default), help=f"folder ({default})"
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress bars")


def numbers(text: str) -> list[float]:
    try:
        return [float(number) for number in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not numbers with a comma between each two, as in 2,1,1"
        ) from None


@contextmanager
def output_folder(options: argparse.Namespace, names: Collection[str]) -> Iterator[Path]:
    """Claim the folder before the work, to write files called `names` with any extension."""
    import matplotlib as mpl
    from filelock import FileLock, Timeout

    from wtools.readers import OUTPUT_MARK
    from wtools.teaching import STYLE

    out = options.out
    _protect_inputs(options, names)
    if out.is_file():
        raise ValueError(f"{out} is a file; give a folder as --out")
    try:
        with writing_to(out):
            out.mkdir(parents=True, exist_ok=True)
            if not any(out.iterdir()):
                (out / OUTPUT_MARK).touch()
            claim = FileLock(out / ".wtools-lock").acquire(timeout=0)
    except Timeout:
        raise ValueError(f"another command is writing to {out}; give another --out") from None
    with claim, mpl.rc_context(STYLE | {"text.parse_math": False}):
        for leftover in out.glob(".partial-*"):
            leftover.unlink()
        yield out


def _protect_inputs(options: argparse.Namespace, names: Collection[str]) -> None:
    out = options.out.resolve()
    for option, given in vars(options).items():
        if option == "out" or not isinstance(given, Path):
            continue
        if given.resolve() == out:
            raise ValueError(f"figures would land among the images in {given}; give another --out")
        if given.is_file() and given.resolve().parent == out and given.stem.lower() in names:
            raise ValueError(f"a result could overwrite {given}; give another --out")


@contextmanager
def recorded(options: argparse.Namespace) -> Iterator[None]:
    """Write results in this block. ``settings.json`` is there only beside a whole set of them."""
    record = options.out / "settings.json"
    record.unlink(missing_ok=True)
    yield
    settings = {"wtools": version("wtools")} | vars(options)
    del settings["run"], settings["traceback"], settings["quiet"]
    with atomic_path(record) as partial:
        partial.write_text(json.dumps(settings, default=str, indent=1) + "\n", encoding="utf-8")
