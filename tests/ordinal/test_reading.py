"""Decision rules. No public call fits one to predictions that a test can choose."""

import numpy as np
import pytest
from scipy import special

import wtools as wt
from wtools.ordinal import Reader


@pytest.mark.parametrize(
    ("reading", "grade"),
    [("mode", 0), ("median", 1), ("mean", 2), (lambda p: np.full(len(p), 3), 3)],
)
def test_readings(reading, grade):
    prediction = np.array([[0.4, 0.15, 0.05, 0.1, 0.3]])
    scores = wt.evaluate([0], prediction, grades=range(5), reading=reading, resamples=1)
    assert scores.loc["mae", "value"] == grade


def test_thresholds_undo_shrinkage():
    truth = np.repeat([0, 1, 2, 3], [40, 10, 30, 20])
    shrunk = 1.4 + truth / 10 + np.arange(100) / 1e4
    assert (Reader.fit("thresholds", False, shrunk, truth, 4).grades(shrunk) == truth).all()


def test_the_tuned_reading_takes_the_rule_that_does_better():
    truth = np.repeat([0, 1, 2], 10)
    timid = 0.1 * np.eye(3)[truth] + 0.3
    assert Reader.fit("tuned", False, timid, truth, 3).reading == "thresholds"
    # A fifth of those that look healthy have the middle grade, and nothing tells which.
    truth = np.repeat([1, 0, 2], [4, 16, 20])
    honest = np.repeat([[0.8, 0.2, 0], [0, 0, 1]], 20, axis=0)
    honest[:20] += np.linspace(0, 0.01, 20)[:, None] * [-1, 1, 0]
    assert Reader.fit("tuned", False, honest, truth, 3).reading == "median"


def test_temperature_recovers_a_known_sharpening():
    random = np.random.default_rng(0)
    honest = random.dirichlet(np.ones(4), 5000)
    truth = random.multinomial(1, honest).argmax(axis=1)
    sharp = special.softmax(3 * np.log(honest), axis=1)
    assert Reader.fit("mode", True, sharp, truth, 4).temperature == pytest.approx(3, rel=0.06)
