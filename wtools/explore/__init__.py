"""Interactive figures: one call each, on a built-in example or on your own data."""

import lazy_loader as _lazy

__getattr__, __dir__, __all__ = _lazy.attach_stub(__name__, __file__)
