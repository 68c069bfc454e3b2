"""A second graded set: its grades on the first one's scale, and what it shares with the first."""

import dataclasses
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import TypeVar

import numpy as np
from scipy.stats import binom

from wtools._messages import some, warn
from wtools._scale import Scale
from wtools.grading._feed import Graded
from wtools.grading.inputs import Inputs, check_graded
from wtools.readers import Labels

AnySet = TypeVar("AnySet", bound=Labels)


def as_trained(other: Labels, role: str, inputs: Inputs, grade_names: Sequence[str]) -> Graded:
    """`other` like the set that `inputs` were fitted on, and on its scale."""
    check_graded(other, role)
    return on_scale(inputs.conformed(other), grade_names)


def on_scale(other: AnySet, grade_names: Sequence[str]) -> AnySet:
    """`other` with its grades and votes on this scale. Grades match by name, never by rank."""
    if other.grade_names == tuple(grade_names):
        return other
    ranks = Scale.named(grade_names).find(other.grade_names)
    counts = np.bincount(other.grades, minlength=other.n_grades)
    if other.votes is not None:
        counts += other.votes.sum(axis=0)
    if unknown := list(compress(other.grade_names, (counts > 0) & (ranks < 0))):
        raise ValueError(
            f"{other.name} has the grade {some(map(repr, unknown))}, which is not on the training "
            f"set's scale: {some(grade_names, 20)}. Give both the same scale."
        )
    moves = np.eye(len(grade_names), dtype=int)[ranks]
    votes = None if other.votes is None else other.votes @ moves
    return dataclasses.replace(
        other, grades=ranks[other.grades], grade_names=tuple(grade_names), votes=votes
    )


def _short_digests(texts: Iterable[str]) -> np.ndarray:
    return np.frombuffer(b"".join(hashlib.sha256(t.encode()).digest()[:8] for t in texts), "<u8")


def marks_of(data: Labels) -> dict[str, np.ndarray]:
    """A digest of each row's inputs and patient, and whether another row equals it by chance."""
    marks = {"inputs": _short_digests(data.row_hashes), "by_chance": data.twins != data.row_hashes}
    return marks | ({} if data.patients is None else {"patients": _short_digests(data.patients)})


def shared_with(seen: Mapping[str, np.ndarray], other: Labels) -> tuple[np.ndarray, str]:
    """Which rows of `other` have the patient or the inputs of a `seen` row, and that in words."""
    shared, findings, marks = np.zeros(len(other), bool), [], marks_of(other)
    if other.patients is not None and "patients" in seen:
        shared = np.isin(marks["patients"], seen["patients"])
        if people := sorted(set(other.patients[shared])):
            findings.append(
                f"{len(people)} of its {len(set(other.patients))} patients ({some(people)})"
            )
    if "inputs" in seen:
        same = np.isin(marks["inputs"], seen["inputs"])
        if other.former_hashes is not None:
            same |= np.isin(_short_digests(other.former_hashes), seen["inputs"])
        # In a table of a few coarse columns, different patients can have identical rows.
        if binom.sf(same.sum() - 1, len(same), seen["by_chance"].mean()) < 1e-3:
            findings.append(
                f"{same.sum()} of its {len(same)} {other.unit}s ({some(other.names[same])})"
            )
            shared |= same
    words = f"{other.name} shares with the training set {' and '.join(findings)}"
    return shared, words if findings else ""


def warn_of_shared(seen: Mapping[str, np.ndarray], other: Labels) -> str:
    if words := shared_with(seen, other)[1]:
        warn(f"{words}, so its scores may flatter the model.")
    return words
