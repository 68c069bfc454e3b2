"""K-means for distributions, and its use on shapes.

- `_lloyd`: the one loop. It takes a `Space`, which is a distance and a centre rule.
- `_spaces`: the spaces of measures. `_poses`: the space of shapes.
- `_estimator`: the restarts, and scikit-learn's methods. `_saving`: a fit's files.
- `_kmeans` and `_shapes`: the two estimators, each of which reads its data and chooses a space.
- `_choose_k`: scores for each number of clusters.

``__init__.pyi`` lists what other folders may use. `sites` uses `Lloyd`, with a `Space` of its own.
"""

import lazy_loader as _lazy

__getattr__, __dir__, __all__ = _lazy.attach_stub(__name__, __file__)
