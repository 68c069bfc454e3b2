"""The course's figures. Each function draws on the axes given and solves nothing.

One that takes a whole figure sizes it and lays it out, as the commands and the templates save it.

`_style` has their look. `_transport`, `_grading`, `_clusters`, `_samples` and `_maps` draw one
subject each, and `_save` writes figures and tables to files. What the explorers draw with too is in
`wtools._drawing`.
"""

import lazy_loader as _lazy

__getattr__, __dir__, __all__ = _lazy.attach_stub(__name__, __file__)
