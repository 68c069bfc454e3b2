"""Decision rules, which turn a prediction into one grade."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from wtools.ordinal._metrics import kappa
from wtools.ordinal._recalibration import recalibrated
from wtools.transport import Asymmetric, Cost

Reading = str | float | Cost | Callable[[np.ndarray], np.ndarray]
READINGS = ("mode", "median", "mean", "thresholds", "tuned")
TOLERATED = 0.02  # The fall in the grades' merit that a temperature may cost.


def as_reading(reading: Reading) -> Reading:
    """A name, a quantile or a function. The first two can be stored."""
    if isinstance(reading, Asymmetric):
        return float(reading.quantile)
    if isinstance(reading, Cost):
        return reading.best_grade
    if callable(reading) or reading in READINGS or (isinstance(reading, float) and 0 < reading < 1):
        return reading
    raise ValueError(
        f"reading must be one of {READINGS}, a cost, a quantile between 0 and 1, or a function; "
        f"got {reading!r}."
    )


def expected_grade(predictions: np.ndarray) -> np.ndarray:
    """The mean of each row of probabilities. A regression's outputs already are that."""
    return predictions if predictions.ndim == 1 else predictions @ np.arange(predictions.shape[1])


def nearest_grade(predictions: np.ndarray, n_grades: int) -> np.ndarray:
    return np.floor(expected_grade(predictions) + 0.5).clip(0, n_grades - 1).astype(np.int64)


@dataclass(frozen=True)
class Reader:
    """A decision rule, with the temperature and thresholds that were fitted on validation cases."""

    reading: Reading
    temperature: float
    thresholds: np.ndarray
    mode_weights: np.ndarray | None = None  # Class weights ask for rare grades more often.
    recalibration: np.ndarray | None = None  # To another population, after the temperature.

    @classmethod
    def fit(
        cls,
        reading: Reading,
        calibrate: bool,
        predictions: np.ndarray,
        grades: np.ndarray,
        n_grades: int,
        mode_weights: np.ndarray | None = None,
        *,
        guarded: bool = True,
    ) -> "Reader":
        """If `guarded`, the temperature is moved towards 1 until it does the grades no harm.

        Under a transport loss, the log-probabilities of all but the winning grade are noise, which
        the temperature of least log loss can bring to the fore.
        """
        reading = as_reading(reading)
        # The mean shrinks towards the middle grades, so thresholds match the grades' frequencies.
        shares = np.bincount(grades, minlength=n_grades).cumsum()[:-1] / len(grades)

        def merit(reader: Reader) -> float:
            read = reader.grades(reader.calibrated(predictions))
            agreement = np.nan_to_num(kappa(grades, read, np.ones((1, len(read))))[0])
            return agreement - np.abs(grades - read).mean() / (n_grades - 1)

        def at(temperature: float, rule: Reading) -> Reader:
            thresholds = np.quantile(expected_grade(_tempered(predictions, temperature)), shares)
            if rule != "tuned":
                return cls(rule, temperature, thresholds, mode_weights)
            readers = [cls(each, temperature, thresholds) for each in ("median", "thresholds")]
            return max(readers, key=merit)

        if not calibrate or predictions.ndim == 1:
            return at(1.0, reading)
        best = _best_temperature(predictions, grades)
        if not guarded:
            return at(best, reading)
        # A quantile or a cost errs to one side on purpose, so the median is judged in its place.
        judged = reading if isinstance(reading, str) else "median"
        least = merit(at(1.0, judged)) - TOLERATED
        steps = np.geomspace(best, 1, 9).tolist()
        return at(next(step for step in steps if merit(at(step, judged)) >= least), reading)

    def calibrated(self, predictions: np.ndarray) -> np.ndarray:
        tempered = _tempered(predictions, self.temperature)
        if self.recalibration is None:
            return tempered
        return recalibrated(tempered, self.recalibration)

    def grades(self, predictions: np.ndarray) -> np.ndarray:
        """The grade for each of the calibrated `predictions`."""
        n_grades = len(self.thresholds) + 1
        if predictions.ndim == 1 and isinstance(getattr(self.reading, "__self__", None), Cost):
            return nearest_grade(predictions, n_grades)  # A regression has no probabilities.
        if callable(self.reading):
            grades = np.asarray(self.reading(predictions))
            if grades.shape != (len(predictions),) or not np.isin(grades, range(n_grades)).all():
                raise ValueError(f"A reading must give each image a grade in 0..{n_grades - 1}.")
            return grades.astype(np.int64)
        if self.reading == "thresholds":
            return np.searchsorted(self.thresholds, expected_grade(predictions))
        if self.reading == "mean" or predictions.ndim == 1:
            return nearest_grade(predictions, n_grades)
        if self.reading == "mode":
            weights = 1 if self.mode_weights is None else self.mode_weights
            return (weights * predictions).argmax(axis=1)
        # A CDF within rounding of the level is a tie, which goes to the lower grade (`best_grade`).
        level = 0.5 if self.reading == "median" else float(self.reading)
        return (predictions.cumsum(axis=1)[:, :-1] < level * (1 - 1e-12)).sum(axis=1)


def _logits(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities.clip(np.finfo(float).tiny))


def _tempered(predictions: np.ndarray, temperature: float) -> np.ndarray:
    return predictions if temperature == 1 else softmax(_logits(predictions) / temperature, axis=1)


def _best_temperature(probabilities: np.ndarray, grades: np.ndarray) -> float:
    logits, rows = _logits(probabilities), np.arange(len(grades))

    def log_loss(log_temperature: float) -> float:
        return -log_softmax(logits / np.exp(log_temperature), axis=1)[rows, grades].mean()

    return float(np.exp(minimize_scalar(log_loss, bounds=(-3, 4), method="bounded").x))
