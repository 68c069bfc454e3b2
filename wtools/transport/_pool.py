"""Two samples, checked and counted: by value, and by patient."""

from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like, is_number
from scipy import sparse

from wtools._arrays import as_vector
from wtools._scale import one_spelling
from wtools.transport._inputs import on_a_line, sample_values
from wtools.transport._measure import Histogram, Measure, are_apart

MAX_OBSERVATIONS = 999_999_999  # NumPy's limit for hypergeometric draws. It fits in 32 bits.


class Pool(NamedTuple):
    """Two samples as counts of their distinct `values`, which are sorted."""

    values: np.ndarray
    counts: np.ndarray  # A row for each group.
    by_patient: list[sparse.csr_array] | None  # For each group, a row for each patient of either.

    @property
    def sizes(self) -> np.ndarray:
        """For each group, each patient's number of observations."""
        return np.array([counts.sum(axis=1) for counts in self.by_patient or ()])


def pooled(a: Any, b: Any, patients: Any, names: tuple[str, str]) -> Pool:
    _check_one_scale(a, b)
    groups = [_counted(a, names[0]), _counted(b, names[1])]
    if sum(len(x) if n is None else n.sum() for x, n in groups) > MAX_OBSERVATIONS:
        raise ValueError(f"the test takes at most {MAX_OBSERVATIONS:,} observations")
    if patients is None:  # Counting first spares a search for each observation.
        groups = [np.unique(x, return_counts=True) if n is None else (x, n) for x, n in groups]
    groups = [(x.astype(float, copy=False), n) for x, n in groups]
    values = np.union1d(groups[0][0], groups[1][0])
    owners = [np.zeros(len(x), int) for x, _ in groups]
    if patients is not None:
        owners = _numbered(patients, [len(x) for x, _ in groups], names)
    shape, tables = (max(map(np.max, owners)) + 1, len(values)), []
    for (x, n), own, name in zip(groups, owners, names, strict=True):
        entries = np.ones(len(x)) if n is None else n, (own, values.searchsorted(x))
        tables.append(sparse.csr_array(entries, shape, np.int64))
        if patients is not None and np.count_nonzero(tables[-1].sum(axis=1)) < 2:
            raise ValueError(f"{name} has too few patients: one, and a test needs two or more")
    counts = np.array([table.sum(axis=0) for table in tables])
    if patients is None:
        return Pool(values, counts, None)
    is_seen = (tables[0] + tables[1]).sum(axis=1) > 0
    return Pool(values, counts, [table[is_seen] for table in tables])


def _check_one_scale(a: Any, b: Any) -> None:
    """A test would find the difference in how two groups were recorded."""
    bins = [each.bins for each in (a, b) if isinstance(each, Histogram)]
    if len(bins) == 1 or (bins and not are_apart(np.vstack(bins))):
        raise ValueError("the groups are not counted in the same bands; merge bands until they are")
    grades = [list(getattr(getattr(each, "dtype", None), "categories", ())) for each in (a, b)]
    if grades[0] != grades[1] and not all(map(is_number, grades[0] + grades[1])):
        raise ValueError(f"the groups' grades differ: {grades[0]} and {grades[1]}; give one scale")


def _counted(sample: Any, name: str) -> tuple[np.ndarray, np.ndarray | None]:
    """A group's values and, if it has weights, how often each was observed."""
    if not isinstance(sample, Measure):
        return sample_values(sample, name), None
    rows = on_a_line(sample, name).observed
    counts = rows.weights * rows.total
    if not (is_whole := np.isclose(counts, counts.round(), 1e-12, 0)).all():
        raise ValueError(
            f"{name} has fractional weights, such as {counts[is_whole.argmin()]:.6g}, and no "
            "permutation fits those. Give counts of observations, or use wt.distance"
        )
    return rows.points[:, 0], counts.round()


def _numbered(patients: Any, lengths: list[int], names: tuple[str, str]) -> list[np.ndarray]:
    """Each observation's patient, as a number that the groups share."""
    if not is_list_like(patients) or list(map(is_list_like, patients)) != [True, True]:
        raise ValueError("patients must be a pair of lists: (ids of a, ids of b)")
    for own, n, name in zip(patients, lengths, names, strict=True):
        if len(own) != n:
            raise ValueError(f"{name} has {n:,} values, and {len(own):,} ids in patients")
    ids = one_spelling(np.concatenate([as_vector(own, object) for own in patients]))
    if n_blank := (ids == "").sum():
        raise ValueError(
            f"patients has {n_blank:,} missing ids; fill them, or leave those rows out"
        )
    return np.split(pd.factorize(ids, sort=True)[0], lengths[:1])


def exchangeable(pool: Pool, rng: np.random.Generator) -> Pool:
    """The pool, unless one group's patients have clearly more observations than the other's.

    No exchange of patients is then fair. So each keeps, at random, no more than the patient of the
    same rank in the other group has.
    """
    if pool.by_patient is None:
        return pool
    a, b = sizes = [own[own > 0] for own in pool.sizes]
    error = np.r_[a, b].std() * np.sqrt(1 / len(a) + 1 / len(b))
    if abs(a.mean() - b.mean()) <= max(2 * error, min(a.mean(), b.mean()) / 4):
        return pool
    # The counts are in order of value, so a seed alone would pick the same ranks in every study.
    rng = np.random.default_rng([int(rng.integers(2**63)), crc32(pool.counts.tobytes())])
    kept = []
    for counts, own, others in zip(pool.by_patient, sizes, sizes[::-1], strict=True):
        levels = (own.argsort(kind="stable").argsort() + 0.5) / len(own)
        allowed = np.minimum(own, np.quantile(others, levels, method="inverted_cdf"))
        kept.append(counts := counts.copy())
        patients = filter(len, np.split(counts.data, counts.indptr[1:-1]))
        for patient, size in zip(patients, allowed, strict=True):
            patient[:] = rng.multivariate_hypergeometric(patient, size)
    return Pool(pool.values, np.array([counts.sum(axis=0) for counts in kept]), kept)
