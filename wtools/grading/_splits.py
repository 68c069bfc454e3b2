"""Which cases train, tune and score. A patient's cases stay together, and so do copies of one."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from wtools._messages import warn
from wtools.readers import Labels

Split = tuple[np.ndarray, np.ndarray]  # The rows to learn from, and the rows held out.
INNER_FOLDS = 5
CALIBRATION_SHARE = 0.2
CALIBRATION_FROM = 100  # Patients. With fewer, a fifth is too few for a useful guarantee.


@dataclass(frozen=True, eq=False)
class Plan:
    """The rows of one model: a split for each member, and rows that are only predicted."""

    splits: list[Split]
    seed: int
    scored: np.ndarray
    fold: int = 0

    def rows(self) -> np.ndarray:
        """All that train or tune it."""
        return np.unique(np.concatenate([part for split in self.splits for part in split]))


def single_plan(data: Labels, members: int, calibration: float | str, seed: int) -> Plan:
    """For `train`: all but the set's test split. The calibration cases are those predicted."""
    groups = groups_of(data)
    official = official_split(data, groups, "test")
    rows = np.arange(len(data)) if official is None else official[0]
    rows, held = held_for_calibration(data, groups, rows, calibration, seed)
    return Plan(_inner_splits(data, groups, rows, members, seed, official=True), seed, held)


def compared_plans(
    data: Labels, own: Split | None, folds: int, seeds: list[int], members: int, size: int | None
) -> list[Plan]:
    """For `compare`: each seed on the set's `own` split, or else on each of the `folds`."""
    groups, plans = groups_of(data), []
    is_whole = own is not None and size is None
    for seed in seeds:
        outer = [own] if own else deal(np.arange(len(data)), data.grades, groups, folds, seed)
        for fold, (rows, scored) in enumerate(outer):
            if size is not None:
                rows = _drawn(rows, groups, size, seed)
            inner = _inner_splits(data, groups, rows, members, seed, official=is_whole)
            plans.append(Plan(inner, seed, scored, fold))
    return plans


def checked_seeds(seeds: int | Iterable[int]) -> list[int]:
    listed = list(seeds if isinstance(seeds, Iterable) else range(seeds))
    if not listed or len(set(listed)) < len(listed) or any(s < 0 or s != int(s) for s in listed):
        raise ValueError(f"seeds must be a count, or distinct integers from 0, got {seeds!r}.")
    return [int(seed) for seed in listed]


def groups_of(data: Labels) -> np.ndarray:
    """A number for each case, shared by those that a patient or identical inputs link."""
    links = [data.twins] if data.patients is None else [data.twins, data.patients]
    firsts = []
    for link in links:
        _, first, inverse = np.unique(link, return_index=True, return_inverse=True)
        firsts.append(first[inverse])
    edges = np.tile(np.arange(len(data)), len(links)), np.concatenate(firsts)
    graph = coo_array((np.ones(len(edges[0])), edges), shape=(len(data), len(data)))
    return connected_components(graph, directed=False)[1]


def deal(
    rows: np.ndarray, grades: np.ndarray, groups: np.ndarray, n_folds: int, seed: int
) -> list[Split]:
    """Deal whole groups into folds, in order of their highest grade, so that folds are alike.

    scikit-learn's stratified splitters refuse the small sets in which every grade is rare.
    """
    present, group = np.unique(groups[rows], return_inverse=True)
    if len(present) < n_folds:
        raise ValueError(
            f"{n_folds} folds need as many patients or distinct cases, but there are only "
            f"{len(present)} to divide. Bring more cases, or ask for fewer folds or members."
        )
    highest = np.zeros(len(present), int)
    np.maximum.at(highest, group, grades[rows])
    order = np.lexsort((np.random.default_rng(seed).random(len(present)), highest))
    fold = (np.argsort(order) % n_folds)[group]
    return [(rows[fold != each], rows[fold == each]) for each in range(n_folds)]


def _drawn(rows: np.ndarray, groups: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Whole groups in a random order, for as long as they fit in `size` rows."""
    if size > len(rows):
        raise ValueError(f"train_size is {size}, but there are only {len(rows)} cases to train on.")
    present, counts = np.unique(groups[rows], return_counts=True)
    order = np.random.default_rng([seed, 1]).permutation(len(present))
    return rows[np.isin(groups[rows], present[order[counts[order].cumsum() <= size]])]


def official_split(data: Labels, groups: np.ndarray, scored: str) -> Split | None:
    """The set's own split, without training cases that share a group with a scored one."""
    if data.split is None or scored not in data.split:
        return None
    held_out = data.split == scored
    leaks = ~held_out & np.isin(groups, groups[held_out])
    if leaks.any():
        warn(
            f"Left out of training, as the {scored} split has the same patient or inputs: "
            f"{leaks.sum()} of {len(data)} {data.unit}s, such as {data.names[leaks][0]}."
        )
    return np.flatnonzero(~held_out & ~leaks), np.flatnonzero(held_out)


def held_for_calibration(
    data: Labels, groups: np.ndarray, rows: np.ndarray, share: float | str, seed: int
) -> Split:
    """Hold out whole patients, drawn independently of their grades, as the guarantees require."""
    present = np.unique(groups[rows])
    if share == "auto":
        share = CALIBRATION_SHARE if len(present) >= CALIBRATION_FROM else 0
    elif not isinstance(share, Real) or not 0 <= float(share) < 1:
        raise ValueError(f'calibration must be "auto", or a share from 0 to below 1: {share!r}.')
    if data.split is not None:
        present = np.setdiff1d(present, groups[data.split == "val"])
    held = np.random.default_rng(seed).permutation(present)[: round(float(share) * len(present))]
    is_held = np.isin(groups[rows], held)
    return rows[~is_held], rows[is_held]


def _inner_splits(
    data: Labels, groups: np.ndarray, rows: np.ndarray, members: int, seed: int, *, official: bool
) -> list[Split]:
    """Training and validation rows for each member, all taken from `rows`."""
    _check_varied(data, rows)
    if official and members == 1 and data.split is not None and "val" in data.split[rows]:
        validation = rows[data.split[rows] == "val"]
        splits = [(rows[~np.isin(groups[rows], groups[validation])], validation)]
    else:
        splits = deal(rows, data.grades, groups, max(members, INNER_FOLDS), seed)[:members]
    for training, _ in splits:
        _check_varied(data, training)
    return splits


def _check_varied(data: Labels, rows: np.ndarray) -> None:
    present = np.unique(data.grades[rows])
    if len(present) < 2:
        has = f"only one grade, {data.grade_names[present[0]]!r}" if len(present) else "no cases"
        raise ValueError(f"A training split of {data.name} has {has}. It needs two grades or more.")
