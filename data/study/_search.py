"""The search of follow-up.md. It reads validation cases alone, and stores each trial."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from _judging import store
from _plan import HERE

import wtools as wt
from wtools.ordinal._heads import SmoothedCrossEntropy

TRIALS, RULES, RATE_TRIALS = HERE / "trials.csv", ("mode", "tuned"), 4
SETTINGS = ["warm_start", "mixture", "delta", "xi", "eta", "class_weights", "learning_rate"]
SMOOTHINGS = [(0, 0), (0.5, 0.05), (0.15, 0.2), (0.15, 0.05), (0, 0.1), (0.3, 0), (0.3, 0.1)]
STARTS = {"transport": {"delta": 1, "xi": 0.15, "eta": 0.05}, "cross-entropy": {"delta": np.nan}}
STAGES: dict[str, dict[str, list[dict[str, float]]]] = {
    "transport": {
        "repair": [{}, {"warm_start": 0.5}, {"mixture": 0.5}],
        "cost": [{"delta": delta} for delta in (0.5, 2, 4)],
        "smoothing": [{"xi": xi, "eta": eta} for xi, eta in SMOOTHINGS[:3]],
        "class weights": [{"class_weights": 0.5}],
    },
    "cross-entropy": {
        "smoothing": [{"xi": xi, "eta": eta} for xi, eta in SMOOTHINGS],
        "class weights": [{"class_weights": power} for power in (0.25, 0.5, 1)],
    },
}


class Task(NamedTuple):
    name: str
    data: wt.GradedImages | wt.GradedFeatures
    options: dict[str, Any]  # Of `compare`.
    first_rate: float
    search_seeds: int
    scored_seeds: int


def trained(task: Task, arm: str, recipe: dict[str, float], seeds: range) -> wt.Comparison:
    recipe = {name: float(value) for name, value in recipe.items()}  # To the cache, 0 is not 0.0.
    smoothing = wt.Smoothing(recipe["xi"], recipe["eta"])
    if arm == "transport":
        loss = wt.WassersteinLoss(wt.Huber(recipe["delta"]), smoothing=smoothing)
    else:
        loss = SmoothedCrossEntropy(smoothing)
    repairs = {name: recipe[name] for name in ("warm_start", "mixture", "class_weights")}
    method = wt.Method(arm, loss, reading="tuned", **repairs)
    rate = recipe["learning_rate"]
    return wt.compare(task.data, [method], seeds=seeds, learning_rate=rate, **task.options)


def searched(task: Task, arm: str) -> dict[str, float]:
    """The arm's best recipe. Stored trials are not run again."""
    block = {"data": task.name, "arm": arm}
    stored = []
    if TRIALS.exists():
        rows = pd.read_csv(TRIALS).query("data == @task.name and arm == @arm")
        stored = rows.drop(columns=list(block)).to_dict("records")
    trials: list[dict[str, Any]] = []
    for stage, recipe in proposals(task.first_rate, arm, trials):
        if len(trials) < len(stored):
            trials.append(stored[len(trials)])
            continue
        start = time.process_time()
        runs = trained(task, arm, recipe, range(task.search_seeds))
        scores = {f"qwk_{rule}": round(_validation_qwk(runs, rule), 4) for rule in RULES}
        minutes = (time.process_time() - start) / 60
        trials.append({"stage": stage} | recipe | scores | {"minutes": minutes})
        store(TRIALS, pd.DataFrame(trials), digits="%.6g", **block)
    return best_of(trials)


def proposals(
    first_rate: float, arm: str, trials: list[dict[str, Any]]
) -> Iterator[tuple[str, dict[str, float]]]:
    """Each stage and recipe in turn. The caller adds its trial to `trials` before the next."""
    best = dict.fromkeys(SETTINGS, 0) | STARTS[arm] | {"learning_rate": first_rate}
    for stage, changes in STAGES[arm].items():
        yield from ((stage, best | change) for change in changes)
        best = best_of(trials)
    merits = {first_rate: max(map(_merit, trials))}
    for _ in range(RATE_TRIALS):
        rate = _next_rate(merits)
        yield "learning rate", best | {"learning_rate": rate}
        merits[rate] = _merit(trials[-1])


def best_of(trials: list[dict[str, Any]]) -> dict[str, float]:
    best = max(trials, key=_merit)
    return {name: best[name] for name in SETTINGS}


def _merit(trial: dict[str, Any]) -> float:
    return np.mean([trial[f"qwk_{rule}"] for rule in RULES])


def _next_rate(merits: dict[float, float]) -> float:
    rates, best = sorted(merits), max(merits, key=merits.get)
    if best == rates[-1]:
        return 2 * best
    if best == rates[0]:
        return best / 2
    place = rates.index(best)
    neighbour = max(rates[place - 1], rates[place + 1], key=merits.get)
    return float(f"{(best * neighbour) ** 0.5:.3g}")


def _validation_qwk(runs: wt.Comparison, rule: str) -> float:
    runs, scores = runs.reread(reading=rule), []
    for run in runs._runs:
        truth = runs._images["grades"][run.validation_rows]
        scores.append(wt.qwk(truth, runs._reader(run).grades(run.validation)))
    return float(np.mean(scores))
