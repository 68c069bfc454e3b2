"""What users get: `compare` with no option, and our best recipe for the knees."""

from _judging import store
from _plan import HERE

import wtools as wt

BEST = {"preset": "laptop", "crop": (112, 208), "bfloat16": False}
BY_THE_MEAN = wt.method("recommended", reading="mean", name="best")
ON_ONE_CORE = {"device": "cpu", "threads": 1, "progress": False}
COLUMNS = r"^(method|(accuracy|qwk|mae|auc|nll|rps|qwk_diff|mae_diff)(_low|_high)?)$"


def defaults() -> None:
    for name in ("knees", "retinamnist", "idrid", "breast_usg"):
        data = getattr(wt.datasets, name)()
        runs = wt.compare(data, **ON_ONE_CORE)
        both = runs.reread(reading="tuned", temperature=True, suffix=", same reading")
        table = both.table().drop("recommended, same reading").reset_index()
        store(HERE / "defaults.csv", table.filter(regex=COLUMNS), data=data.name)


def best() -> None:
    runs = wt.compare(wt.datasets.knees(), [BY_THE_MEAN], seeds=1, **BEST, **ON_ONE_CORE)
    tuned = runs.reread(reading="tuned", suffix=", tuned")
    table = tuned.table().reset_index().filter(regex=COLUMNS).filter(regex="^(?!.*diff)")
    store(HERE / "defaults.csv", table, data="knees, fine-tuned")
