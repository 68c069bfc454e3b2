"""A grader in use: as a screening test, and in a clinic whose population shifts."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy.special import expit, ndtr, softmax

from wtools import grading, plots
from wtools._drawing import COLOURS
from wtools.datasets import synthetic_retinas
from wtools.explore._explorer import (
    Explorer,
    Numbers,
    choice,
    log_slider,
    new_figure,
    slider,
    switch,
)
from wtools.explore._histograms import check_grades, set_heights
from wtools.ordinal import Referral, checked_grades, conformal_intervals
from wtools.readers import GradedImages
from wtools.transport import checked_histograms

SHOWN, SIDE = 4, 64  # Mistakes of each kind, and the pixels across each.
LEVELS = np.linspace(0, 1, 101)

# The synthetic clinic.
MIX, NOISE = np.array([0.45, 0.2, 0.17, 0.11, 0.07]), 0.7
GRADES = np.arange(len(MIX))
AT_LEAST, SENSITIVITY, COVERAGE, N_CALIBRATION = 2, 0.9, 0.9, 2000
POSITIVE = GRADES >= AT_LEAST
# Shares are sums over this grid of measurements, so they carry no sampling error.
EDGES = np.linspace(-8, 12, 4001)
MEASUREMENTS = (EDGES[:-1] + EDGES[1:]) / 2


def threshold(
    model: grading.Model | ArrayLike | None = None, data: GradedImages | ArrayLike | None = None
) -> Explorer:
    """Flag the images that seem to be above a grade, and see who is missed. Not for clinical use.

    It shows sensitivity and specificity, two confusion matrices and the most confident mistakes.
    One matrix counts predicted grades. The other counts decisions, made by comparing the threshold
    with a score, the probability of a grade above the cut. A case can be flagged while its
    predicted grade is below the cut, so the second is not the first with its cells merged.

    `model` is a trained `Model`, or any model's probabilities of shape (n, N), whose mode is then
    the predicted grade. `data` is `GradedImages` that it did not train on, or only their true
    grades. With no arguments, images and scores are generated.
    """
    if model is None and data is None:
        data = synthetic_retinas(200)
        guesses = np.random.default_rng(0).normal(data.grades, 1)
        model = softmax(-0.5 * (guesses[:, None] - np.arange(data.n_grades)) ** 2, axis=1)
    if model is None or data is None:
        raise ValueError("give both a model (or its probabilities) and the data that it grades")
    images = data if isinstance(data, GradedImages) else None
    scores, predicted = _scores(model, images)
    n = scores.shape[1] + 1
    check_grades(n)
    if images is not None and images.n_grades != n:
        raise ValueError(f"the model has {n} grades, the data {images.n_grades}")
    truth = checked_grades(data.grades if isinstance(data, GradedImages) else data, n, "data")
    if len(truth) != len(scores):
        raise ValueError(f"there are {len(scores)} predictions for {len(truth)} images")
    names = images.names if images else np.arange(len(truth)).astype(str)
    pixels = images.pixels(SIDE) if images else None
    scale = images.grade_names if images else list(map(str, range(n)))
    # Names such as 4a fit on an axis. Words do not, so there the menu explains the numbers.
    ticks = np.array(scale if max(map(len, scale)) <= 3 else range(n), dtype=str)

    with new_figure(width=8.2, height=4.1) as (figure,):
        top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=[2.6, 1])[:, 0]
        left, middle, right = top.subplots(1, 3, width_ratios=[1.5, 1, 1])
        title = images.name if images else "Your predictions"
        top.suptitle(title, x=0.01, ha="left", parse_math=False)
        curves = [
            *left.plot(LEVELS, LEVELS, "--", color=COLOURS["target"], label="sensitivity"),
            *left.plot(LEVELS, LEVELS, color=COLOURS["prediction"], label="specificity"),
        ]
        (line,) = left.plot([0.5, 0.5], [0, 1], color="black", lw=1)
        left.set(xlabel="threshold on the score", ylim=(-0.02, 1.2), yticks=[0, 0.5, 1])
        left.legend(loc="upper center", ncols=2, borderaxespad=0, columnspacing=1)
        plots.confusion(middle, truth, predicted, n)
        middle.set_title("Cases by predicted grade\n(the threshold plays no part)", size=9)
        for axis in middle.xaxis, middle.yaxis:
            places = [int(k) for k in axis.get_ticklocs() if k in range(n)]
            axis.set_ticks(places, ticks[places], parse_math=False)
        cuts = [draw(0.5, color="black", lw=1) for draw in (middle.axhline, middle.axvline)]
        decisions = plots.matrix(
            right, np.ones((2, 2)), rows="true grade", columns="decision", vmax=1
        )
        right.set_title("Cases by decision\n(score against the threshold)", size=9)
        right.set(xticklabels=["cleared", "flagged"], yticklabels=["not\nabove", "above\nthe cut"])
        galleries = [
            _Gallery(ax, f"The worst {kind}, with their true grades", pixels, ticks[truth])
            for ax, kind in zip(bottom.subplots(1, 2), ("misses", "false alarms"), strict=True)
        ]

    def update(cut: int, level: float) -> Numbers:
        score, positive = scores[:, cut], truth > cut
        flagged = score >= level
        curves[0].set_ydata(1 - _share_below(score[positive]))
        curves[1].set_ydata(_share_below(score[~positive]))
        line.set_xdata([level] * 2)
        cuts[0].set_ydata([cut + 0.5] * 2)
        cuts[1].set_xdata([cut + 0.5] * 2)
        counts = np.bincount(2 * positive + flagged, minlength=4).reshape(2, 2)
        shares = counts / counts.sum(1, keepdims=True).clip(1)
        decisions.set_data(shares)
        for text, count in zip(right.texts, counts.flat, strict=True):
            text.set_text(str(count))
        order = np.argsort(score, kind="stable")
        missed = order[(positive & ~flagged)[order]][:SHOWN]
        alarms = order[(~positive & flagged)[order]][::-1][:SHOWN]
        for gallery, rows in zip(galleries, (missed, alarms), strict=True):
            gallery.show(rows)
        return {
            "sensitivity": shares[1, 1] if positive.any() else "undefined, as none is above",
            "specificity": shares[0, 0] if not positive.all() else "undefined, as all are above",
            "missed": counts[1, 0],
            "false alarms": counts[0, 1],
            "worst misses": ", ".join(names[missed]) or "none",
            "worst false alarms": ", ".join(names[alarms]) or "none",
        }

    options = {
        f"grade {ticks[k]}" + ("" if ticks[k] == scale[k] else f" ({scale[k]})"): k
        for k in range(n - 1)
    }
    controls = {
        "cut": choice("flag images above", options, index=min(1, n - 2)),
        "level": slider("threshold", 0.5, 0, 1, 0.01),
    }
    moving = [*curves, line, *cuts, decisions, *right.texts]
    moving += [artist for gallery in galleries for artist in gallery.artists]
    alt = "Sensitivity and specificity, confusion matrices of grades and decisions, and mistakes."
    return Explorer(figure, controls, update, moving, alt=alt)


class _Gallery:
    """A row of images, each above its true grade."""

    def __init__(self, ax: Axes, title: str, pixels: np.ndarray | None, truth: np.ndarray) -> None:
        self._pixels, self._truth = pixels, truth
        blank = np.zeros((SIDE, SIDE, 3), np.uint8)
        self._image = ax.imshow(blank, extent=(0, SHOWN, 0, 1), interpolation="nearest")
        self._captions = [
            ax.text(k + 0.5, -0.2, "", ha="center", size=9, parse_math=False) for k in range(SHOWN)
        ]
        self.artists = [self._image, *self._captions]
        ax.set(title=title, ylim=(-0.25, 1))
        ax.set_axis_off()

    def show(self, rows: np.ndarray) -> None:
        strip = np.full((SIDE, SHOWN, SIDE, 3), 255, np.uint8)
        strip[:, : len(rows)] = 230 if self._pixels is None else self._pixels[rows].swapaxes(0, 1)
        self._image.set_data(strip.reshape(SIDE, -1, 3))
        for k, caption in enumerate(self._captions):
            caption.set_text(str(self._truth[rows[k]]) if k < len(rows) else "")


def _scores(
    model: grading.Model | ArrayLike, images: GradedImages | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each image's score at each cut, and its predicted grade."""
    if isinstance(model, grading.Model):  # Only now is torch loaded.
        if images is None:
            raise ValueError("a model needs images: give a GradedImages as data")
        table = model.grade(images)
        predicted = model.scale.ranks(table["grade"])
        if "output" in table:  # A regression has no probabilities; this keeps its order.
            cuts = np.arange(len(model.grade_names) - 1) + 0.5
            return expit(table[["output"]].to_numpy() - cuts), predicted
        probabilities = table.drop(columns=["name", "grade"]).to_numpy()
    else:
        probabilities = checked_histograms(model, "probabilities")
        if probabilities.ndim != 2:
            raise ValueError(f"probabilities must have the shape (n, N), got {probabilities.shape}")
        predicted = probabilities.argmax(1)
    return probabilities[:, :0:-1].cumsum(1)[:, ::-1].clip(0, 1), predicted


def _share_below(scores: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.sort(scores), LEVELS) / (len(scores) or np.nan)


def population_shift() -> Explorer:
    """Fix a referral threshold and conformal intervals in one clinic, then change the population.

    The clinic is synthetic: a case of grade y gives a Gaussian measurement about y, and the grader
    applies Bayes' rule. Both rules are fixed on 2,000 cases, for a sensitivity of 0.9 at grade 2 or
    above and a coverage of 0.9. The controls change how common those grades are (label shift), and
    the measurement's bias and noise. The grader stays as it was.
    """
    rng = np.random.default_rng(0)
    # Each calibration set's draws are reused, so the picture moves smoothly.
    at_home = rng.random(N_CALIBRATION), rng.normal(size=N_CALIBRATION)
    elsewhere = rng.random(N_CALIBRATION), rng.normal(size=N_CALIBRATION)
    predictions = _grader(MEASUREMENTS)
    risk = predictions[:, POSITIVE].sum(axis=1)

    with new_figure([1, 1.25, 1], width=8.4, height=3.2) as (figure, left, middle, right):
        left.plot([0, 1], [0, 1], ":", color=COLOURS["neutral"], lw=1)
        (reliability,) = left.plot(risk, risk, color=COLOURS["prediction"])
        left.set(title="Calibration", xlabel="predicted P(grade ≥ 2)", ylabel="true probability")
        densities = [
            *middle.plot([], [], "--", color=COLOURS["neutral"], lw=1.5, label="grade < 2"),
            *middle.plot([], [], color=COLOURS["target"], label="grade ≥ 2"),
        ]
        (missed,) = middle.fill([0], [0], color=COLOURS["contrast"], lw=0, label="missed")
        (border,) = middle.plot([0, 0], [0, 0.7], color="black", lw=1, label="threshold")
        middle.set(title="Referral", xlabel="measurement", ylabel="density", yticks=[])
        middle.set(xlim=(-3, 7), ylim=(0, 0.9))
        middle.legend(loc="upper center", ncols=2, borderaxespad=0, columnspacing=1)
        colours = [COLOURS["plan"]] * len(MIX) + [COLOURS["prediction"]]
        bars = right.bar([*GRADES, len(MIX) + 0.4], 1, color=colours, tick_label=[*GRADES, "all"])
        nominal = right.axhline(COVERAGE, color="black", lw=1, ls="--")
        right.set(title="Conformal intervals", xlabel="true grade", ylabel="coverage")
        right.set(ylim=(0, 1.02), yticks=[0, 0.3, 0.6, COVERAGE])
        figure.suptitle("A synthetic clinic")

    def update(odds: float, bias: float, noise: float, refit: bool) -> Numbers:
        mix = MIX * np.where(POSITIVE, odds, 1)
        mix /= mix.sum()
        if refit:
            seen, truth = _calibration_set(elsewhere, mix, bias, noise)
        else:
            seen, truth = _calibration_set(at_home, MIX, 0, NOISE)
        referred = Referral.fit(seen, truth, AT_LEAST, SENSITIVITY).refers(predictions)
        low, high = conformal_intervals(seen, truth, predictions, COVERAGE).T

        joint = mix * _cell_masses(bias, noise)
        negatives, positives = joint[:, ~POSITIVE].sum(axis=1), joint[:, POSITIVE].sum(axis=1)
        reliability.set_ydata(positives / (negatives + positives))
        for line, mass in zip(densities, (negatives, positives), strict=True):
            line.set_data(MEASUREMENTS, mass / mass.sum() / np.diff(EDGES))
        cut = MEASUREMENTS[~referred].max()
        missed.set_xy(np.vstack([densities[1].get_xydata()[~referred], [cut, 0]]))
        border.set_xdata([cut, cut])
        is_covered = (low[:, None] <= GRADES) & (high[:, None] >= GRADES)
        covered = np.where(is_covered, joint, 0).sum(axis=0)
        set_heights(bars, [*covered / mix, covered.sum()])
        shares = {
            "share of grade ≥ 2": positives.sum(),
            "predicted share": joint.sum(axis=1) @ risk,
            "sensitivity": positives[referred].sum() / positives.sum(),
            "specificity": negatives[~referred].sum() / negatives.sum(),
            "coverage": covered.sum(),
            "grades in an interval": joint.sum(axis=1) @ (high - low + 1),
        }
        return {label: round(float(share), 3) for label, share in shares.items()}

    controls = {
        "odds": log_slider("odds of grade ≥ 2, times", 1, 0.1, 10),
        "bias": slider("measurement's bias", 0, -1, 1, 0.05),
        "noise": slider("measurement's noise", NOISE, 0.5, 1.4, 0.05),
        "refit": switch("recalibrate both rules on the new population"),
    }
    moving = [reliability, *densities, missed, border, *bars, nominal]
    alt = "A reliability curve, the positives that a threshold misses, and coverage by true grade."
    return Explorer(figure, controls, update, moving, alt=alt)


def _grader(measurements: np.ndarray) -> np.ndarray:
    return softmax(np.log(MIX) - (measurements[:, None] - GRADES) ** 2 / (2 * NOISE**2), axis=1)


def _calibration_set(
    draws: tuple[np.ndarray, np.ndarray], mix: np.ndarray, bias: float, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    """The grader's predictions and the true grades, from uniform and from normal draws."""
    uniform, normal = draws
    truth = np.searchsorted(mix.cumsum()[:-1], uniform)
    return _grader(truth + bias + noise * normal), truth


def _cell_masses(bias: float, noise: float) -> np.ndarray:
    """The probability of each cell of the grid, for each grade."""
    # By symmetry every cell is taken in the lower tail, where no digits cancel.
    far = np.abs(MEASUREMENTS[:, None] - GRADES - bias)
    half = np.diff(EDGES)[:, None] / 2
    return ndtr((half - far) / noise) - ndtr((-half - far) / noise)
