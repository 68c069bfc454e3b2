"""What the scripts for the long tables share. Runs are cached, so each script resumes."""

from pathlib import Path

import pandas as pd

import wtools as wt
from wtools._files import atomic_path

UNTUNED_HEADS = {"preset": "frozen", "epochs": 25, "learning_rate": 0.06, "weight_decay": 1e-4}
UNTUNED_HEADS |= {"schedule": "constant", "early_stopping": True}


def compare(data: wt.GradedImages, methods: list, **options: object) -> wt.Comparison:
    """In float32 unless told otherwise, so that a table does not depend on the kind of CPU."""
    return wt.compare(data, methods, device="cpu", threads=1, **{"bfloat16": False} | options)


def write(name: str, table: pd.DataFrame) -> None:
    with atomic_path(Path(__file__).with_name(f"{name}.csv")) as partial:
        table.reset_index().to_csv(partial, index=False, float_format="%.4f")
