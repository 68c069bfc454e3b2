"""Data sets, generated stand-ins and the course's stored results.

`_downloads` finds a set's files. `_medical`, `_shapes`, `_tables` and `_population` load the sets,
and generate stand-ins for them. `_outlines` has the US counties, and `_fetch` gets whole sets ahead
of a class.
"""

import lazy_loader as _lazy

__getattr__, __dir__, __all__ = _lazy.attach_stub(__name__, __file__)
