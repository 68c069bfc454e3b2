"""``wtools fetch``: get the course's data ahead of a class."""

import argparse

_NAMES: tuple[str, ...] = ("retinamnist", "kimia99", "jhu", "breast_usg", "idrid", "covid_ct")
_NAMES += ("tables", "knees", "lidc", "weather")


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "fetch",
        help="download the course's data, and say what is missing",
        description="Download the course's data sets into the cache, and say what is present, "
        "what is missing and what must be got by hand. The exit status is 1 if a set that can "
        "be downloaded, or one that you named, is still missing.",
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(_NAMES)} (all)")
    parser.add_argument("--check", action="store_true", help="only look; download nothing")


def run(options: argparse.Namespace) -> int:
    from wtools.datasets import _availability

    if unknown := [name for name in options.names if name not in _NAMES]:
        raise ValueError(f"there is no data set {unknown[0]!r}; choose from {', '.join(_NAMES)}")
    failed = False
    for name in options.names or _NAMES:
        state, detail = _availability(name, download=not options.check)
        print(f"{name:12} {state:11} {detail}", flush=True)
        failed |= state == "missing" or (state == "by hand" and name in options.names)
    return int(failed)
