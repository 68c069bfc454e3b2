"""The experiment: from a graded set to models, and to their scores.

Data goes down once. In the order in which to read them:

- ``_compare``: `train` and `compare`, which name the steps.
- ``_recipe``, ``_splits``: the settings; which cases do what.
- ``inputs/``: pixels, frozen features and columns. Nothing else knows which it has.
- ``_network``, ``_backbones``: the networks that we build, and those from outside.
- ``_feed``, ``_loop``, ``_stack``: batches; the epoch loop; many heads in it at once.
- ``_fit``: tuning, and the decision rule.
- ``_model``, ``_patients``, ``_former``: a grader; what it keeps of patients; earlier formats.
- ``_adapting``: its calibration and guarantees in another population.
- ``_runs``: a comparison's models, each in its file.
- ``_predictions``, ``_bootstrap``: scores, and their intervals.
- ``_comparison``, ``_reports``: what `compare` found, and its tables.
- ``_classifier``: the scikit-learn estimator.
"""

import lazy_loader as _lazy

__getattr__, __dir__, __all__ = _lazy.attach_stub(__name__, __file__)
