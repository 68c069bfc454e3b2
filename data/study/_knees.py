"""The knees: on frozen features, fine-tuned, with damaged labels, and by our best recipe."""

import numpy as np
import pandas as pd
import torch
from _judging import OTHERS, draws_of, joined, judge, read_by, store
from _plan import CLAIMS, HERE, LIU, OURS, SHARED, SINKHORN, Claim, frozen_grid

import wtools as wt

SEEDS = {200: 10, 1000: 5, 5778: 3}
FINE_TUNED = SHARED | {"preset": "laptop", "size": 160, "crop": (64, 160), "epochs": 4}
NOISES = {"inlier": wt.Smoothing(xi=0.8, eta=0), "outlier": wt.Smoothing(xi=0, eta=0.4)}


def _without_validation() -> wt.GradedImages:
    data = wt.datasets.knees()
    return data.subset(data.split != "val")


def knees() -> None:
    data = _without_validation()
    for size, seeds in SEEDS.items():
        methods = [*LIU, *OURS, "cramer-weighted", *(SINKHORN.values() if size == 1000 else ())]
        runs = wt.compare(data, methods, seeds=seeds, train_size=size, **frozen_grid(size))
        judge("knees", size, draws_of(runs))


def finetuned() -> None:
    data, found = wt.datasets.knees(), []

    def run(method: str, rate: float, seeds: int) -> wt.Comparison:
        return wt.compare(data, [method], seeds=seeds, learning_rate=rate, **FINE_TUNED)

    for method in ("ce", "huber-smooth", "energy", "cumulative-link"):
        agreement = {
            rate: run(method, rate, 1).model(method).history["val_qwk"].iloc[-1]
            for rate in (3e-4, 1e-3)
        }
        found.append(draws_of(run(method, max(agreement, key=agreement.get), 3)))
    judge("knees, fine-tuned", 5778, joined(found))


def _corrected(table: np.ndarray) -> wt.Method:
    """Forward correction (Patrini et al., 2017): the prediction passes through the known noise."""

    def loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        chances = (logits.softmax(1) * logits.new_tensor(table).T[labels]).sum(1)
        return -chances.clamp(min=1e-12).log().mean()

    return wt.Method("ce-corrected", loss)


def noise() -> None:
    """Train, tune and fit the reading on damaged labels. Score against the published ones."""
    data, size, rows = _without_validation(), 1000, []
    claims = [claim for claim in CLAIMS if claim.claim.startswith("smoothing")] + [CLAIMS[0]]
    claims.append(Claim("correction beats cross-entropy", "ce-corrected", "ce"))
    for kind, mistakes in NOISES.items():
        table, found = mistakes.table(data.n_grades), []
        methods = ["ce", "ce-smooth", "w2", "w2-smooth", "huber-smooth", _corrected(table)]
        for seed in range(SEEDS[size]):
            labels = np.random.default_rng(seed).multinomial(1, table[data.grades]).argmax(1)
            noisy = data.with_grades(np.where(data.split == "test", data.grades, labels))
            runs = wt.compare(noisy, methods, seeds=[seed], train_size=size, **frozen_grid(size))
            found.append(draws_of(runs))
            setting = {"data": data.name, "noise": kind, "share": mistakes.xi + mistakes.eta}
            setting["changed"] = np.mean(labels != data.grades)
            scores = read_by(runs, "median").scores()
            rows.append(
                scores.assign(**setting)[[*setting, *scores.columns[:3], "qwk", "mae", "nll"]]
            )
        judge(f"knees, {kind} noise", size, joined(found), claims, OTHERS)
    store(HERE.parent / "noise" / "label_noise.csv", pd.concat(rows))
