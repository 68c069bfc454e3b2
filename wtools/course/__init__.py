"""Exercise checkers, a copy of the course, and the handing out and marking of problem sets."""

import lazy_loader as _lazy

__getattr__, __dir__, __all__ = _lazy.attach_stub(__name__, __file__)
