"""The mathematics of grades. Read it in this order:

- `_smoothing`: soft targets, and their fit to a second opinion.
- `_losses`: the transport losses. `_loss_base` gives them cross-entropy's interface, and `_solvers`
  does their arithmetic.
- `_heads`: from features to probabilities, with the baselines' losses.
- `_reading`: decision rules, from probabilities to one grade.
- `_recalibration`: probabilities for another population.
- `_methods`: a head, a loss and a decision rule, under one name.
- `_metrics`: scores.
- `_guarantees`: referral thresholds and conformal intervals.

The rest is plumbing. `_on_scale` turns a user's labels into ranks, `_on_device` keeps a loss from
waiting for a GPU, and `_graph` lets ``torch.compile`` trace it.

``__init__.pyi`` lists what other folders may use. What is public is on `wtools` itself.
"""

import lazy_loader as _lazy

__getattr__, __dir__, __all__ = _lazy.attach_stub(__name__, __file__)
