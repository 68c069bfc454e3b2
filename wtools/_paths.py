"""Where the course's own files and the user's cache are."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).parent


def course_folder() -> Path:
    """The folder that holds ``notebooks/`` and ``data/``: in the wheel, or else the checkout."""
    packaged = _PACKAGE / "_course"
    return packaged if packaged.is_dir() else _PACKAGE.parent


def cache_folder() -> Path:
    """``WTOOLS_CACHE`` if it is set, or else the system's cache folder for wtools."""
    import pooch  # Here, so that ``wtools --help`` does not wait for it.

    return Path(os.environ.get("WTOOLS_CACHE") or pooch.os_cache("wtools")).expanduser()
