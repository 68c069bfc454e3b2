"""What errors and warnings share."""

import warnings
from collections.abc import Iterable


def short(value: object, limit: int = 60) -> str:
    """A cell may be a whole page of text."""
    text = str(value)
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def some(items: Iterable[object], limit: int = 3, separator: str = ", ") -> str:
    """The first few of `items`, and how many more there are."""
    listed = list(items)
    more = [f"and {len(listed) - limit:,} more"] if len(listed) > limit else []
    return separator.join([short(item, 200) for item in listed[:limit]] + more)


def warn_unused(user: str, *, stacklevel: int = 2, **is_given: bool) -> None:
    """Warn of each option that was given, and that `user` has no use for."""
    if names := [f"{name}=" for name, given in is_given.items() if given]:
        warnings.warn(f"{user} ignores {' and '.join(names)}", stacklevel=stacklevel + 1)
