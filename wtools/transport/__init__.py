"""Optimal transport in NumPy. Between histograms on a scale of grades:

- `_costs`: the ground costs, each of which finds its own shape.
- `_line`: the closed forms. `_solvers`: the linear program and Sinkhorn's iteration.

Between weighted clouds of points:

- `_measure`: one such `Measure`. `_sliced`: its projections, and their quantiles.
- `_distance`: W2, exact, entropic or sliced.
- `_barycenter` chooses a method from `_barycenter_exact` or `_barycenter_iterative`.

Statistics of measures on a line:

- `_two_sample` compares two samples. `_pool` counts them, for the test in `_permutation` and the
  band in `_shift`.
- `_embedding`: many measures, as rows for scikit-learn.

A learner can skip `_inputs`, which checks what users give, and `_compiled`, three loops for Numba.
``__init__.pyi`` lists what other folders may use.
"""

import lazy_loader as _lazy

__getattr__, __dir__, __all__ = _lazy.attach_stub(__name__, __file__)
