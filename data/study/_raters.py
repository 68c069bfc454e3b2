"""LIDC: real disagreement beside Liu's smoothed target, and training on votes."""

import dataclasses
import itertools

import numpy as np
import pandas as pd
from _judging import Draws, joined, judge, read_by, store
from _plan import HERE, Claim, table_grid

import wtools as wt
from wtools.grading._bootstrap import RESAMPLES, over_seeds, resampled
from wtools.grading._splits import deal, groups_of
from wtools.ordinal import rater_scores
from wtools.readers._labels import median_vote

SEEDS, FOLDS = range(3), 5
LOSSES = ("ce", "energy", "huber")
SMOOTH_ENERGY = wt.Method("energy-smooth", wt.EnergyLoss(smoothing=wt.Smoothing()))
CLAIMS = [
    *(Claim(f"votes beat smoothing, {m}", f"{m}, votes", f"{m}-smooth, one") for m in LOSSES),
    *(Claim(f"smoothing beats one rating, {m}", f"{m}-smooth, one", f"{m}, one") for m in LOSSES),
    Claim("votes beat the smoothed median, ce", "ce, votes", "ce-smooth, median"),
]


def agreement(data: wt.GradedFeatures) -> pd.DataFrame:
    """How far a rating lies from another, and from the others' median, really and by each table.

    Each nodule counts once. A fitted table is judged on patients that its fit did not see.
    """
    n, groups = data.n_grades, groups_of(data)
    nodule, rating = np.divmod(np.repeat(np.arange(data.votes.size), data.votes.ravel()), n)
    others = data.votes[nodule] - np.eye(n, dtype=int)[rating]
    median, own = median_vote(others), np.eye(n)[rating]
    rows = {"Liu et al.": wt.Smoothing().table(n)[median]}
    rows |= {"fitted": np.empty(own.shape), "free table": np.empty(own.shape)}
    for fit, held in deal(np.arange(len(rating)), rating, groups[nodule], FOLDS, 0):
        rows["fitted"][held] = wt.fit_smoothing(median[fit], rating[fit], n).table(n)[median[held]]
        counts = np.eye(n)[median[fit]].T @ own[fit] + 0.5
        rows["free table"][held] = (counts / counts.sum(1, keepdims=True))[median[held]]
    pairs = {"radiologists": (own, others / others.sum(1, keepdims=True))}
    pairs |= {source: (row, row) for source, row in rows.items()}
    values = {}
    for (source, (first, second)), apart in itertools.product(pairs.items(), range(n)):
        is_apart = wt.Linear().matrix(n) == apart
        values["between two ratings", source, apart] = (first @ is_apart * second).sum(1)
        values["from the others' median", source, apart] = (first * is_apart[median]).sum(1)
    for source, row in rows.items():
        values["log-loss", source, None] = -np.log((row * own).sum(1))
    counts = resampled(groups, RESAMPLES, np.random.default_rng(0))
    drawn = counts[:, nodule] / data.votes.sum(1)[nodule]
    table = pd.DataFrame(
        [(*key, *over_seeds((drawn @ each / drawn.sum(1))[None])) for key, each in values.items()],
        columns=["measure", "source", "apart", "value", "low", "high"],
    )
    whole = wt.fit_smoothing(median, rating, n)
    settings = [{"measure": name, "value": getattr(whole, name)} for name in ("xi", "eta", "tau")]
    table = pd.concat([table, pd.DataFrame(settings).assign(source="fitted")])
    return table.astype({"apart": "Int64"})


def ranked_probability_scores(chances: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each case's mean over its raters, whose votes have these `shares`."""
    ours, theirs = chances.cumsum(1)[:, :-1], shares.cumsum(1)[:, :-1]
    return (ours**2 - 2 * ours * theirs + theirs).mean(axis=1)


def _trained(data: wt.GradedFeatures, size: int | None, seed: int, counts: np.ndarray) -> Draws:
    """Every way of labelling has the same folds, and is scored against all the votes."""
    shares, rows = data.votes / data.votes.sum(1, keepdims=True), np.arange(len(data))
    one = np.random.default_rng(seed).multinomial(1, shares).argmax(1)
    arms = {
        "one": (data.with_grades(one), [*LOSSES, "ce-smooth", SMOOTH_ENERGY, "huber-smooth"]),
        "median": (data.with_grades(data.grades), ["ce", "ce-smooth"]),
        "votes": (data, LOSSES),
    }
    found, folds = {}, deal(rows, data.grades, groups_of(data), FOLDS, seed)
    for arm, (labelled, methods) in arms.items():
        predictions = []
        for training, scored in folds:
            fold = dataclasses.replace(
                labelled, split=np.where(np.isin(rows, scored), "test", "train")
            )
            grid = table_grid(size or len(training))
            runs = wt.compare(fold, methods, seeds=[seed], train_size=size, **grid)
            predictions.append(read_by(runs, "tuned").predictions(ranks=True))
        for method, cases in pd.concat(predictions).sort_values("image").groupby("method"):
            chances = cases.filter(regex=r"^p\d").to_numpy()
            read = {"tuned": cases["predicted"].to_numpy()}
            read["median"] = wt.Linear().best_grade(chances)
            for reading, grades in read.items():
                with_raters = rater_scores(data.votes, grades, counts)
                found[f"{method}, {arm}", reading, "qwk"] = with_raters["qwk_with_raters"]
            errors = ranked_probability_scores(chances, shares)
            found[f"{method}, {arm}", "tuned", "rps"] = counts @ errors / counts.sum(1)
    return found


def lidc() -> None:
    data = wt.datasets.lidc()
    store(HERE / "agreement.csv", agreement(data))
    claims = [claim._replace(margin=0.01) for claim in CLAIMS]
    counts = resampled(groups_of(data), RESAMPLES, np.random.default_rng(0)).astype(float)
    for size in (200, None):
        draws = joined(_trained(data, size, seed, counts) for seed in SEEDS)
        size = size or round(len(data) * (1 - 1 / FOLDS))
        others = [("tuned", "rps"), ("median", "qwk")]
        judge(data.name, size, draws, claims, others, baseline="ce, one")
