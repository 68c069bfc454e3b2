"""What errors and warnings share."""

import re
import shlex
import traceback
import warnings
from collections.abc import Iterable
from inspect import currentframe
from math import inf
from numbers import Integral


def short(value: object, limit: int = 60) -> str:
    """A cell may be a whole page of text."""
    text = str(value)
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def some(items: Iterable[object], limit: int = 3, separator: str = ", ") -> str:
    """The first few of `items`, and how many more there are."""
    listed = list(items)
    more = [f"and {len(listed) - limit:,} more"] if len(listed) > limit else []
    return separator.join([short(item, 200) for item in listed[:limit]] + more)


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
