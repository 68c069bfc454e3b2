"""Run the studies, or the parts named, and write their tables.

README.md has the first study's plan, and follow-up.md the plan of the parts named follow_up.
Each run is cached as it finishes, so the same command resumes after a kill. A part uses one core,
and parts may run side by side.
"""

import argparse
import warnings
from functools import partial

from _defaults import best, defaults
from _follow_up import against_recommended, few_knees, fine_tuned_knees, follow_up, retinas, scored
from _knees import finetuned, knees
from _noise import noise
from _raters import lidc
from _small_sets import small_set
from _tables import tables

PARTS = {each.__name__: each for each in (tables, knees, noise, lidc, defaults, finetuned, best)}
PARTS |= {name: partial(small_set, name) for name in ("retinamnist", "idrid", "breast_usg")}
PARTS |= {
    # The long part's two arms can train side by side. It then finds their runs in the cache.
    "follow_up_transport": lambda: scored(fine_tuned_knees(), ["transport"]),
    "follow_up_ce": lambda: scored(fine_tuned_knees(), ["cross-entropy"]),
    "follow_up": lambda: follow_up(fine_tuned_knees()),
    "follow_up_200": lambda: follow_up(few_knees()),
    "follow_up_retinamnist": lambda: follow_up(retinas()),
    "follow_up_default": lambda: [against_recommended(task()) for task in (retinas, few_knees)],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all")
    parts = parser.parse_args().parts or PARTS
    if unknown := [part for part in parts if part not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}; choose from {', '.join(PARTS)}")
    warnings.filterwarnings("once", category=UserWarning)  # Each set's audit.
    for part in parts:
        PARTS[part]()
