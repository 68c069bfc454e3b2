"""The tables with damaged labels."""

import numpy as np
import torch
from _judging import OTHERS, as_one_unit, draws_of, joined, judge
from _plan import CLAIMS, Claim, table_grid
from _tables import divided

import wtools as wt
from wtools.datasets._tables import ORDINAL_CHECKSUMS

SIZE, SEED = 400, 0
NOISES = {"inlier": wt.Smoothing(xi=0.8, eta=0), "outlier": wt.Smoothing(xi=0, eta=0.4)}
METHODS = ["ce", "ce-smooth", "w2", "w2-smooth", "huber-smooth"]


def _corrected(table: np.ndarray) -> wt.Method:
    """Forward correction (Patrini et al., 2017): the prediction passes through the known noise."""

    def loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        chances = (logits.softmax(1) * logits.new_tensor(table).T[labels]).sum(1)
        return -chances.clamp(min=1e-12).log().mean()

    return wt.Method("ce-corrected", loss)


def noise() -> None:
    """Train, tune and fit the reading on damaged labels. Score against the published ones."""
    sets = [
        data for data in map(divided, ORDINAL_CHECKSUMS) if np.sum(data.split == "train") >= SIZE
    ]
    claims = [CLAIMS[0], *(claim for claim in CLAIMS if claim.claim.startswith("smoothing"))]
    claims.append(Claim("correction beats cross-entropy", "ce-corrected", "ce"))
    others = [*OTHERS, ("thresholds", "qwk")]
    for kind, mistakes in NOISES.items():
        found = []
        for data in sets:
            table = mistakes.table(data.n_grades)
            labels = np.random.default_rng(SEED).multinomial(1, table[data.grades]).argmax(1)
            noisy = data.with_grades(np.where(data.split == "test", data.grades, labels))
            methods = [*METHODS, _corrected(table)]
            runs = wt.compare(noisy, methods, seeds=[SEED], train_size=SIZE, **table_grid(SIZE))
            found.append(as_one_unit(draws_of(runs, resamples=1)))
        judge(f"tables, {kind} noise", SIZE, joined(found), claims, others)
