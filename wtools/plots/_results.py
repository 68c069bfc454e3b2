"""The whole figures that the commands and the templates save. Each sizes the figure given."""

from collections.abc import Iterable, Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from wtools.plots._clusters import distribution_clusters, shape_clusters
from wtools.plots._grading import confusion, intervals
from wtools.plots._maps import site_map
from wtools.sites import SitePlan
from wtools.transport import Measure

_MOST_CLUSTERS, _MOST_SHAPES = 40, 20


def compared_scores(figure: Figure, table: pd.DataFrame, name: str) -> None:
    """Draw QWK, its difference from the baseline's, and MAE, from `Comparison.table` of a set."""
    figure.set_size_inches(10, 1.4 + 0.3 * len(table))
    axes = figure.subplots(1, 3, sharey=True)
    for ax, score in zip(axes, ["qwk", "qwk_diff", "mae"], strict=True):
        intervals(ax, table, score)
    figure.suptitle(f"{name}: means and 95% intervals")


def compared_confusions(figure: Figure, comparison: Any) -> None:
    """Draw a confusion matrix for each method of a `Comparison`, four to a row."""
    methods = list(comparison.settings["methods"])
    n_columns = min(len(methods), 4)
    n_rows = ceil(len(methods) / n_columns)
    figure.set_size_inches(3.6 * n_columns + 0.4, 3.6 * n_rows + 0.3)
    for place, method in enumerate(methods, 1):
        ax, rows = figure.add_subplot(n_rows, n_columns, place), comparison.predictions(method)
        confusion(ax, rows["grade"], rows["predicted"], grade_names=comparison.scale.labels)
        ax.set_title(method)
    figure.suptitle(f"{comparison.settings['data']}\ncounts, summed over seeds")


def clustered_distributions(
    figure: Figure,
    measures: Iterable[Measure],
    labels: ArrayLike,
    centres: Sequence[Measure],
    *,
    name: str,
    values: Sequence[str] = (),
) -> None:
    """Draw `distribution_clusters` for up to 40 clusters, four to a row, under a set's `name`."""
    shown = centres[:_MOST_CLUSTERS]
    n_rows = ceil(len(shown) / 4)
    n_columns = ceil(len(shown) / n_rows)
    figure.set_size_inches(max(6, 0.6 + 2.6 * n_columns), 0.7 + 2.4 * n_rows)
    axes = figure.subplots(n_rows, n_columns, sharey=True, squeeze=False)
    distribution_clusters(axes, measures, labels, shown, values=values)
    figure.suptitle(f"{name}\n{_counted(centres)}")


def clustered_shapes(
    figure: Figure,
    masks: Iterable[np.ndarray],
    members: pd.DataFrame,
    centres: Sequence[Measure],
    *,
    name: str,
) -> None:
    """Draw `shape_clusters` for up to 40 clusters with their 20 nearest members each.

    `members` has each mask's ``cluster``, and its ``distance`` from that cluster's centre.
    """
    listed, shown = list(masks), centres[:_MOST_CLUSTERS]
    drawn = members.reset_index(drop=True).sort_values("distance", kind="stable")
    drawn = drawn[drawn["cluster"] < _MOST_CLUSTERS]
    largest = drawn["cluster"].value_counts().max()
    figure.set_size_inches(max(6, 2.5 + 0.5 * min(largest, _MOST_SHAPES)), 1.2 + 0.5 * len(shown))
    nearest = [listed[row] for row in drawn.index]
    shape_clusters(figure.subplots(), nearest, drawn["cluster"], shown, max_members=_MOST_SHAPES)
    order = f"the {_MOST_SHAPES} nearest" if largest > _MOST_SHAPES else "nearest first"
    figure.suptitle(f"{name}\n{_counted(centres)}, with their members, {order}")


def placed_sites(
    figure: Figure,
    cases: pd.DataFrame,
    plan: SitePlan,
    *,
    name: str,
    unit: str = "km",
    candidates: pd.DataFrame | None = None,
) -> None:
    """Draw `site_map` under the `name` of the cases, with the mean or worst journey in `unit`."""
    figure.set_size_inches(7, 6.5)
    site_map(figure.subplots(), cases, plan, candidates=candidates)
    source = f"{cases.attrs['state']}, {name}" if cases.attrs.get("state") else name
    sites = f"{len(plan.sites)} sites" if len(plan.sites) > 1 else "1 site"
    kind = "worst" if plan.objective == "worst" else "mean"
    figure.suptitle(f"{source}\n{sites}, {kind} journey {plan.costs[kind]:.1f} {unit}")


def _counted(centres: Sequence[Measure]) -> str:
    first = f" (the first {_MOST_CLUSTERS})" if len(centres) > _MOST_CLUSTERS else ""
    return f"{len(centres)} clusters{first}"
