"""Label smoothing: the three parts of a smoothed target."""

import numpy as np
from numpy.typing import ArrayLike

from wtools.explore._controls import choice, log_slider, slider
from wtools.explore._explorer import Explorer, Numbers, new_figure
from wtools.explore._scale import check_grades, confusion_counts
from wtools.ordinal import Smoothing
from wtools.plots import COLOURS
from wtools.plots._histograms import grade_axis

_PARTS = {"outlier": "neutral", "inlier": "contrast", "kept": "target"}  # From the bottom up.


def smoothed_target(
    n_grades: int | Smoothing | None = None,
    *,
    smoothing: Smoothing | None = None,
    counts: ArrayLike | None = None,
) -> Explorer:
    """Move xi, eta and tau, and see how each shapes the target.

    Parameters
    ----------
    n_grades : int, optional
        By default 5, or the size of `counts`. A `Smoothing` here is taken as `smoothing`.
    smoothing : Smoothing, optional
        The settings to start from.
    counts : array of shape (N, N), optional
        Your graders' confusion matrix, with a row for each true grade. Its shares are drawn as
        dots, for the bars to match.
    """
    if isinstance(n_grades, Smoothing):
        n_grades, smoothing = None, n_grades
    start = smoothing or Smoothing()
    seen = None if counts is None else confusion_counts(counts)
    n = n_grades if n_grades is not None else 5 if seen is None else len(seen)
    check_grades(n)
    if seen is not None and not (seen.shape == (n, n) and (np.isfinite(seen) & (seen >= 0)).all()):
        raise ValueError(f"counts must be {n} x {n}, finite and not negative; got {seen.shape}")
    grades = np.arange(n)
    with new_figure() as figure:
        whole, magnified = figure.subplots(1, 2)
        stacks = [
            [ax.bar(grades, 1, color=COLOURS[role], label=name) for name, role in _PARTS.items()]
            for ax in (whole, magnified)
        ]
        label = None if seen is None else "observed"
        dots = [ax.plot([], [], "o", c="k", mec="w", label=label)[0] for ax in (whole, magnified)]
        whole.set(
            ylabel="mass", ylim=(0, 1.2), yticks=[0, 0.5, 1], title="The target, in its parts"
        )
        whole.legend(ncols=4, loc="upper center", columnspacing=0.8, handlelength=1)
        magnified.set(ylim=(0, 0.12), title="The same, magnified ten times")
        for ax in whole, magnified:
            grade_axis(ax)

    def update(grade: int, xi: float, eta: float, tau: float, reading: str) -> Numbers:
        shown: dict[str, float | str] = {}
        if xi + eta > 1 + 1e-12:
            eta = shown["the shares cannot exceed 1, so η is cut to"] = 1 - xi
        t = Smoothing(xi, eta, tau, reading=reading).table(n)[grade]  # type: ignore[arg-type]
        levels = [np.zeros(n), np.full(n, eta / n), t - (1 - xi - eta) * (grades == grade), t]
        for stack in stacks:
            for bars, bottoms, tops in zip(stack, levels[:-1], levels[1:], strict=True):
                for bar, bottom, top in zip(bars, bottoms, tops, strict=True):
                    bar.set_y(bottom)
                    bar.set_height(top - bottom)
        shares = np.full(n, np.nan)
        if seen is not None and seen[grade].any():
            shares = seen[grade] / seen[grade].sum()
            shown["largest gap to the dots"] = np.abs(shares - t).max()
        for line in dots:
            line.set_data(grades, shares)
        away = np.abs(grades - grade)
        return {
            "on the true grade": t[grade],
            "one grade away": t[away == 1].sum(),
            "further away": t[away > 1].sum(),
            "mean grade": grades @ t,
        } | shown

    readings = ["exponential", "literal"]
    controls = {
        "xi": slider("inlier share ξ", start.xi, 0, 1, 0.01),
        "grade": slider("true grade", n // 2, 0, n - 1, 1),
        "eta": slider("outlier share η", start.eta, 0, 1, 0.01),
        "reading": choice("reading of the paper", readings, index=readings.index(start.reading)),
        "tau": log_slider("width τ", start.tau, 0.1, max(10, n)),
    }
    moving = [*whole.patches, *magnified.patches, *dots]
    alt = "A smoothed target as stacked bars of kept, inlier and outlier mass, and magnified."
    return Explorer(figure, controls, update, moving, alt=alt)
