"""Decision rules calibrated in one synthetic clinic, and used under distribution shift."""

import numpy as np
from scipy.special import ndtr, softmax

from wtools.explore._controls import log_slider, slider, switch
from wtools.explore._explorer import Explorer, Numbers, new_figure
from wtools.explore._scale import set_heights
from wtools.ordinal import Referral, conformal_intervals
from wtools.plots import COLOURS

MIX, NOISE = np.array([0.45, 0.2, 0.17, 0.11, 0.07]), 0.7
GRADES = np.arange(len(MIX))
AT_LEAST, SENSITIVITY, COVERAGE, N_CALIBRATION = 2, 0.9, 0.9, 2000
POSITIVE = GRADES >= AT_LEAST
# Shares are sums over this grid of measurements, so they carry no sampling error.
EDGES = np.linspace(-8, 12, 4001)
MEASUREMENTS = (EDGES[:-1] + EDGES[1:]) / 2


def population_shift() -> Explorer:
    """Fix a referral threshold and conformal intervals in one clinic, then change the population.

    The clinic is synthetic: a case of grade y gives a Gaussian measurement about y, and the grader
    applies Bayes' rule. Both rules are fixed on 2,000 cases, for a sensitivity of 0.9 at grade 2 or
    above and a coverage of 0.9. The controls change how common those grades are (label shift), and
    the measurement's bias and noise. The grader stays as it was.
    """
    rng = np.random.default_rng(0)
    # The first calibration set's draws, and the second's: reused, so the picture moves smoothly.
    draws = [(rng.random(N_CALIBRATION), rng.normal(size=N_CALIBRATION)) for _ in range(2)]
    predictions = _grader(MEASUREMENTS)
    risk = predictions[:, POSITIVE].sum(axis=1)

    with new_figure(8.4, 3.2) as figure:
        left, middle, right = figure.subplots(1, 3, width_ratios=[1, 1.25, 1])
        left.plot([0, 1], [0, 1], ":", color=COLOURS["neutral"], lw=1)
        (reliability,) = left.plot(risk, risk, color=COLOURS["prediction"])
        left.set(title="Calibration", xlabel="predicted P(grade ≥ 2)", ylabel="true probability")
        densities = [
            *middle.plot([], [], "--", color=COLOURS["neutral"], lw=1.5, label="grade < 2"),
            *middle.plot([], [], color=COLOURS["target"], label="grade ≥ 2"),
        ]
        (missed,) = middle.fill([0], [0], color=COLOURS["contrast"], lw=0, label="missed")
        (threshold,) = middle.plot([0, 0], [0, 0.7], color="black", lw=1, label="threshold")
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
        seen_mix, seen_bias, seen_noise = (mix, bias, noise) if refit else (MIX, 0, NOISE)
        uniform, normal = draws[refit]
        truth = np.searchsorted(seen_mix.cumsum()[:-1], uniform)
        seen = _grader(truth + seen_bias + seen_noise * normal)
        referred = Referral.fit(seen, truth, AT_LEAST, SENSITIVITY).refers(predictions)
        low, high = conformal_intervals(seen, truth, predictions, COVERAGE).T

        joint = mix * _cell_masses(bias, noise)
        negatives, positives = joint[:, ~POSITIVE].sum(axis=1), joint[:, POSITIVE].sum(axis=1)
        reliability.set_ydata(positives / (negatives + positives))
        for line, mass in zip(densities, (negatives, positives), strict=True):
            line.set_data(MEASUREMENTS, mass / mass.sum() / np.diff(EDGES))
        cut = MEASUREMENTS[~referred].max()
        missed.set_xy(np.vstack([densities[1].get_xydata()[~referred], [cut, 0]]))
        threshold.set_xdata([cut, cut])
        covered = (joint * ((low[:, None] <= GRADES) & (high[:, None] >= GRADES))).sum(axis=0)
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
    moving = [reliability, *densities, missed, threshold, *bars, nominal]
    alt = "A reliability curve, the positives that a threshold misses, and coverage by true grade."
    return Explorer(figure, controls, update, moving, alt=alt)


def _grader(measurements: np.ndarray) -> np.ndarray:
    return softmax(np.log(MIX) - (measurements[:, None] - GRADES) ** 2 / (2 * NOISE**2), axis=1)


def _cell_masses(bias: float, noise: float) -> np.ndarray:
    """The probability of each cell of the grid, for each grade."""
    # By symmetry every cell is taken in the lower tail, where no digits cancel.
    far = np.abs(MEASUREMENTS[:, None] - GRADES - bias)
    half = np.diff(EDGES)[:, None] / 2
    return ndtr((half - far) / noise) - ndtr((-half - far) / noise)
