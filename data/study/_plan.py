"""The methods, claims and grids of README.md."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import wtools as wt

HERE = Path(__file__).parent
SHARED = {"device": "cpu", "threads": 1, "tune_by": "qwk", "progress": False}
NATURAL = ("affairs", "auto_riskness", "skill", "winequality-red", "winequality-white")

LIU = ["ce", "rg", "poisson", "mt", "sb", "w1", "w2", "huber"]
LIU += ["ce-smooth", "w1-smooth", "w2-smooth", "huber-smooth"]
OURS = ["energy", "cumulative-link", "cumulative-link-energy", "cumulative-link-w1"]
OURS += ["cumulative-link-huber-smooth", "recommended"]
SINKHORN = {0.1: wt.method("w2-sinkhorn")} | {
    reg: wt.Method(
        f"w2-sinkhorn-{reg}", wt.SinkhornLoss(wt.Power(2), reg, smoothing=wt.Smoothing())
    )
    for reg in (1, 10)
}


class Claim(NamedTuple):
    claim: str
    method: str
    baseline: str
    published: float = np.nan
    margin: float = 0.02


def _of_liu(claim: str, method: str, baseline: str, twin: str = "") -> Claim:
    """`twin` is the baseline's row in Table 1, if it has another name."""
    table = pd.read_csv(HERE.parent / "grading" / "published.csv").query("task == 'retinopathy'")
    qwk = table.set_index("method")["qwk"]
    gain = round(qwk[method] - qwk[twin or baseline], 3)
    return Claim(claim, method, baseline, gain, min(max(gain, 0.01), 0.02))


CLAIMS = [
    _of_liu("transport beats cross-entropy", "huber-smooth", "ce"),
    _of_liu("transport beats stick-breaking", "huber-smooth", "sb"),
    _of_liu("stick-breaking beats cross-entropy", "sb", "ce"),
    *(
        _of_liu(f"exact beats Sinkhorn, reg {reg}", "w2-smooth", each.name, "w2-sinkhorn")
        for reg, each in SINKHORN.items()
    ),
    _of_liu("a convex cost beats the linear", "w2-smooth", "w1-smooth"),
    _of_liu("smoothing helps transport", "w2-smooth", "w2"),
    _of_liu("smoothing helps cross-entropy", "ce-smooth", "ce"),
    Claim("energy beats cross-entropy", "energy", "ce"),
    Claim("energy beats transport", "energy", "huber-smooth"),
    Claim("the link beats softmax", "cumulative-link", "ce"),
    Claim("energy helps the link", "cumulative-link-energy", "cumulative-link"),
    Claim("transport helps the link", "cumulative-link-huber-smooth", "cumulative-link"),
    Claim("recommended beats cross-entropy", "recommended", "ce"),
]


def table_grid(n_rows: int) -> dict[str, Any]:
    decays = tuple(prior / n_rows for prior in (0.04, 0.2, 1, 5))
    return SHARED | {"preset": "table", "learning_rate": (0.03, 0.1), "weight_decay": decays}


def frozen_grid(n_images: int) -> dict[str, Any]:
    decays = tuple(prior / n_images for prior in (0.004, 0.02, 0.1, 0.5))
    return SHARED | {"preset": "frozen", "learning_rate": (0.1, 0.3), "weight_decay": decays}
