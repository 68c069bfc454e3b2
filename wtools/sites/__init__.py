"""Facility location: sites placed anywhere, or chosen among candidates.

- `_place`: `place_sites` checks its arguments into a `_request`, searches, and returns a `_plan`.
- `_costs`: a user's matrix of costs, matched to the places and the candidates.
- `_objectives`: what is minimised. Each objective is a row of one table there.
- `_anywhere`: sites in any position. For coverage, `_covering` makes candidates of the positions.
- `_candidates`: a `_problem` of choosing, whose `_search` swaps sites and asks for `_bounds`.

``__init__.pyi`` lists what other folders may use.
"""

import lazy_loader as _lazy

__getattr__, __dir__, __all__ = _lazy.attach_stub(__name__, __file__)
