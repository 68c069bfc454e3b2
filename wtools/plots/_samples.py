"""Two samples: their shift function, and their distributions."""

from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wtools._drawing import COLOURS
from wtools._messages import short
from wtools.transport import TwoSample

_LEVELS = (np.arange(1000) + 0.5) / 1000
_WIDTH = 36  # The characters that fit along the y axis.


def shift_function(result: TwoSample, ax: Axes | None = None) -> Axes:
    """Draw how far each quantile moves between the groups of `two_sample`, with its 95% band.

    Where the data cannot bound the band, it is paler and runs off the axes. `ax` may also come
    first, as in the other plots; without it there is a new figure.
    """
    if isinstance(result, Axes) and isinstance(ax, TwoSample):
        return shift_function(ax, result)
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots()[1]
    table, colour = result.shift(), COLOURS["plan"]
    finite = np.append(0, table.to_numpy()[np.isfinite(table)])
    margin = 0.1 * np.ptp(finite) or 1
    bottom, top = finite.min() - margin, finite.max() + margin
    edges = np.append(table.index - 0.005, 0.995)
    is_bounded = np.isfinite(table).all(axis=1)
    for own, alpha, label in (is_bounded, 0.3, "95% band"), (~is_bounded, 0.1, "unbounded"):
        if own.any():
            low, high = (table[end].clip(bottom, top).where(own) for end in ("low", "high"))
            ax.stairs(high, edges, baseline=low, fill=True, color=colour, alpha=alpha, label=label)
    ax.axhline(0, color=COLOURS["neutral"], lw=1, ls="--")
    ax.stairs(table["shift"], edges, baseline=None, color=colour, lw=2)
    ax.set(xlim=(0, 1), ylim=(bottom, top), xlabel="quantile level")
    ax.set_ylabel(
        fill(" − ".join(short(name, _WIDTH) for name in result.names[::-1]), _WIDTH),
        parse_math=False,
    )
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, borderaxespad=0)
    return ax


def compared_samples(figure: Figure, result: TwoSample, *, value: str = "value") -> None:
    """Draw both quantile functions beside `shift_function`. `value` is what was measured."""
    figure.set_size_inches(9, 3.6)
    left, right = figure.subplots(1, 2)
    curves = [measure.quantile(_LEVELS) for measure in result.measures]
    left.fill_between(_LEVELS, *curves, color=COLOURS["plan"], alpha=0.15, lw=0)
    lines = [
        left.plot(_LEVELS, curve, color=COLOURS[role], ls=dashes)[0]
        for curve, role, dashes in zip(curves, ("prediction", "target"), ("-", "--"), strict=True)
    ]
    labels = [
        f"{short(name, _WIDTH)} (n = {n:,})"
        for name, n in zip(result.names, result.sizes, strict=True)
    ]
    for text in left.legend(lines, labels, loc="upper left").get_texts():
        text.set_parse_math(False)
    left.set(xlim=(0, 1), xlabel="quantile level")
    left.set_ylabel(fill(short(value), _WIDTH), parse_math=False)
    shift_function(result, right)
    figure.suptitle(
        f"{short(value)}: quantile functions, and the shift between them", parse_math=False
    )
