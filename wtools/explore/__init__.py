"""Interactive figures: one call each, on a built-in example or on your own data.

`_explorer` is the frame and its controls, and `_histograms` what those of an ordered scale share.
The explorers follow by subject: `_plans`, `_ordinal`, `_losses` (which needs torch), `_decisions`,
`_measures` and `_clusters`. Each draws its figure once, and gives the frame an `update` that
changes the artists that move and returns the numbers to show.
"""

import lazy_loader as _lazy

__getattr__, __dir__, __all__ = _lazy.attach_stub(__name__, __file__)
