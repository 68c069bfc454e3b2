"""What the package tells its user: errors, warnings and progress."""

import os
import re
import shlex
import sys
import traceback
import warnings
from collections.abc import Iterable
from inspect import currentframe
from math import inf
from numbers import Integral
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tqdm import tqdm as Bar


def short(value: object, limit: int = 60) -> str:
    """A cell may be a whole page of text."""
    text = str(value)
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def some(items: Iterable[object], limit: int = 3, separator: str = ", ") -> str:
    """The first few of `items`, and how many more there are."""
    listed = list(items)
    more = [f"and {len(listed) - limit:,} more"] if len(listed) > limit else []
    return separator.join([short(item, 200) for item in listed[:limit]] + more)


def p_in_words(pvalue: float) -> str:
    return "p < 0.001" if pvalue < 0.001 else f"p = {pvalue:.3f}"


def as_option(flag: str, item: str, suffix: str = "") -> str:
    """`item` as one item of a list on the command line, ready to paste into a shell."""
    if re.search(r'[,"]|(?<![<>])=|[<>]$', item):
        # With no value after it, an equals sign of its own shows that it has no heading.
        item = ("" if suffix or "=" not in item else "=") + '"' + item.replace('"', '""') + '"'
    return f"{flag}={shlex.quote(item + suffix)}"


def warn(message: str | Warning, category: type[Warning] = UserWarning) -> None:
    """Warn at the line that called into the package, however deep the cause lies."""
    modules = [
        frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(currentframe())
    ]
    outermost = max(n for n, name in enumerate(modules) if name.partition(".")[0] == "wtools")
    warnings.warn(message, category, stacklevel=outermost + 2)


class UnusedOption(UserWarning):
    """The options in `names` have no effect. The command line refuses them."""

    def __init__(self, user: str, names: list[str]) -> None:
        super().__init__(user, names)
        self.user, self.names = user, names

    def __str__(self) -> str:
        return f"{self.user} ignores {' and '.join(f'{name}=' for name in self.names)}"


def warn_unused(user: str, **is_given: bool) -> None:
    """Warn of each option that was given, and that `user` has no use for."""
    if names := [name for name, given in is_given.items() if given]:
        warn(UnusedOption(user, names))


def check_count(name: str, value: object, least: int = 1, most: float = inf) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        span = f"at least {least}" + ("" if most == inf else f" and at most {most:,}")
        raise ValueError(f"{name} must be a whole number, {span}, got {value!r}")


def check_choice(name: str, value: object, *choices: str) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")


def tqdm(*args: Any, **options: Any) -> "Bar":
    """A bar, with tqdm's arguments: on standard error, or in a notebook as a line of text.

    tqdm's own notebook bar is a widget, which a saved notebook shows as an error.
    """
    from tqdm import tqdm as Bar  # It reads the environment, which a command sets first.

    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        options |= {"file": _Line(), "position": 0, "ncols": 90}
    if os.environ.get("TQDM_DISABLE"):  # tqdm lets an argument overrule this.
        options["disable"] = True
    return Bar(*args, **options)


def progress_bar(steps: Iterable, what: str, show: bool, total: int | None = None) -> Iterable:
    """A bar that appears only once the work has taken two seconds."""
    return tqdm(steps, desc=what, total=total, delay=2, leave=False) if show else steps


class _Line:
    """A file that shows its last line in an output of its own."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self._output: Any = None

    def write(self, text: str) -> None:
        from IPython.display import display

        if not text.strip("\r\n"):
            return
        bundle = {"text/plain": text.strip()} if text.strip() else {}
        if self._output is None:
            self._output = display(bundle, raw=True, display_id=True)
        else:
            self._output.update(bundle, raw=True)
