"""What users get: `compare` with no option, and our best recipe for the knees."""

import pandas as pd
from _judging import store
from _plan import HERE

import wtools as wt

BEST = {"preset": "laptop", "crop": (112, 208)}
ON_ONE_CORE = {"device": "cpu", "threads": 1, "progress": False}
COLUMNS = r"^(method|(accuracy|qwk|mae|auc|nll|rps|qwk_diff|mae_diff)(_low|_high)?)$"


def defaults() -> None:
    for name in ("knees", "retinamnist", "idrid", "breast_usg"):
        data = getattr(wt.datasets, name)()
        runs = wt.compare(data, **ON_ONE_CORE)
        both = runs.reread(reading="tuned", temperature=True, suffix=", same reading")
        table = both.table().drop("recommended, same reading").reset_index()
        store(HERE / "defaults.csv", table.filter(regex=COLUMNS), data=data.name)
        if name == "retinamnist":
            store(HERE.parent / "grading" / "default.csv", table)


def best() -> None:
    data = wt.datasets.knees()
    runs = wt.compare(data, ["recommended"], seeds=3, **BEST, **ON_ONE_CORE)
    mean = runs.predictions().groupby("image").mean(numeric_only=True)
    scored = data.subset(mean.index)
    scores = wt.evaluate(
        scored.grades, mean.filter(regex=r"^p\d"), scored.patients, reading="mean"
    )
    row = {f"{score}_{end}".removesuffix("_value"): x for (score, end), x in scores.stack().items()}
    table = pd.concat([runs.table(), pd.DataFrame(row, ["mean of three"])]).rename_axis("method")
    table = table.reset_index().filter(regex=COLUMNS).filter(regex="^(?!.*diff)")
    store(HERE / "defaults.csv", table, data="knees, fine-tuned")
