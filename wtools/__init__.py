"""Wasserstein methods for grading on an ordered scale and for clustering distributions.

The public names are those of ``__init__.pyi``. Each loads on first use, so that importing the
package costs neither torch nor widgets.
"""

import lazy_loader as _lazy

from wtools import _migrations

__getattr__, __dir__, __all__ = _lazy.attach_stub(__name__, __file__)
_migrations.open_released_pickles()
