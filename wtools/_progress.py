"""Progress bars: on standard error, or in a notebook as a line of text that changes in place.

tqdm's own notebook bar is a widget, which a saved notebook shows as an error.
"""

import os
import sys
from typing import Any

import tqdm as _tqdm


def tqdm(*args: Any, **options: Any) -> _tqdm.tqdm:
    """A bar, with tqdm's arguments."""
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        options |= {"file": _Line(), "position": 0, "ncols": 90}
    if os.environ.get("TQDM_DISABLE"):  # tqdm lets an argument overrule this.
        options["disable"] = True
    return _tqdm.tqdm(*args, **options)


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
