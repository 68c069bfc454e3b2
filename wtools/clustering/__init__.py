"""K-means for distributions by Lloyd's algorithm, and its use on shapes.

``__init__.pyi`` lists what other folders may use. What is public is on `wtools` itself.
"""

import lazy_loader as _lazy

__getattr__, __dir__, __all__ = _lazy.attach_stub(__name__, __file__)
