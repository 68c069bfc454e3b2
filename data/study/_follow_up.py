"""The comparisons of follow-up.md: each arm's best recipe, trained anew and scored."""

from collections.abc import Iterable

from _judging import RPS_MARGIN, claims_of, draws_of, joined, scores_of, store
from _plan import HERE, SHARED, Claim, frozen_grid
from _search import RULES, STAGES, Task, searched, trained

import wtools as wt

FIRST_SCORED_SEED = 100
CLAIM = Claim("the best transport beats the best cross-entropy", *STAGES)
PRIMARIES = [(rule, "qwk") for rule in RULES]
OTHERS = [(rule, score) for score in ("mae", "accuracy") for rule in RULES] + [("mode", "rps")]
FINE_TUNED = SHARED | {"preset": "laptop", "size": 168, "crop": (64, 160), "epochs": 6}


def fine_tuned_knees() -> Task:
    return Task("knees, fine-tuned", wt.datasets.knees(), FINE_TUNED, 8e-4, 1, 4)


def few_knees() -> Task:
    data, options = wt.datasets.knees(), frozen_grid(200) | {"train_size": 200}
    del options["learning_rate"]
    return Task("200 knees", data.subset(data.split != "val"), options, 0.15, 5, 20)


def retinas() -> Task:
    return Task("RetinaMNIST", wt.datasets.retinamnist(), SHARED | {"preset": "quick"}, 3e-3, 5, 20)


def scored(task: Task, arms: Iterable[str]) -> list[wt.Comparison]:
    seeds = range(FIRST_SCORED_SEED, FIRST_SCORED_SEED + task.scored_seeds)
    return [trained(task, arm, searched(task, arm), seeds) for arm in arms]


def follow_up(task: Task) -> None:
    draws = joined(draws_of(runs, temperature=False) for runs in scored(task, STAGES))
    claims = claims_of(draws, [CLAIM], OTHERS, PRIMARIES).drop(columns="published")
    store(HERE / "follow_up_claims.csv", claims, data=task.name)
    store(HERE / "follow_up_scores.csv", scores_of(draws, CLAIM.baseline), data=task.name)


def against_recommended(task: Task) -> None:
    """Post hoc, and on no test case, since it chooses a default."""
    data, methods = task.data.subset(task.data.split != "test"), ["recommended", "w2-repaired"]
    runs = wt.compare(data, methods, folds=3, seeds=3, **task.options)
    verdicts = runs.verdicts(margins={"qwk": CLAIM.margin, "rps": RPS_MARGIN})
    store(HERE / "follow_up_default.csv", verdicts.reset_index(), data=task.name)
