"""Checks of what a decision is fixed on: predictions and patients.

A prediction is a row of probabilities, or the one output of a regression.
"""

from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wtools._arrays import as_vector
from wtools.transport import checked_histograms

# A float32 network's output varies slightly with the batch, so scores this close count as tied.
ROUNDING = 1e-6
# Keeps rounding from asking for one case more: 0.07 * 100 is above 7.
SLACK = 1e-9


def check_share(value: float, name: str) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must be above 0 and below 1, such as 0.95, got {value!r}")


def checked_predictions(values: ArrayLike, name: str) -> np.ndarray:
    array = as_vector(values, float)
    if array.ndim == 2:
        return checked_histograms(values, name)
    if array.ndim != 1:
        raise ValueError(
            f"{name} must have the shape (n, N), or (n,) for a regression, got {array.shape}"
        )
    if not np.isfinite(array).all():
        row = np.isfinite(array).argmin()
        raise ValueError(f"{name} must be finite, but {name}[{row}] = {array[row]}")
    return array


def patient_numbers(patients: ArrayLike | None, n: int) -> np.ndarray:
    if patients is None:
        return np.arange(n)
    ids = as_vector(patients, object)  # Fixed-width text would give every id the longest's size.
    if ids.shape != (n,):
        raise ValueError(f"patients must hold one id for each of {n} cases, got {ids.shape}")
    names = pd.Series(list(map(str, ids)), dtype=object)
    missing = names.isin(("nan", "None", "<NA>", "NaT", ""))
    if missing.any():
        raise ValueError(f"patients has no id for case {missing.argmax()}")
    return pd.factorize(names, sort=True)[0]
