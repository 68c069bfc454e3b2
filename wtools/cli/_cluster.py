"""``wtools cluster``: group a folder of silhouettes, or the distributions in a table."""

import argparse
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import wtools as wt
from wtools.cli._options import (
    MANY,
    SWITCH,
    TABLE,
    add_table_options,
    check_columns,
    given,
    listed,
    numbers,
    refuse,
    split_headings,
    table_options,
)
from wtools.cli._output import add_output, figures, new_figure, output_folder, show, tables

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_POSES = ("position", "size", "rotation", "mirror")
_FOR_SHAPES = ("keep", "filled", "background")
_FOR_TABLES = ("by", "values", "weights", "scales", *TABLE)


def cluster_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="INPUT", help="a folder of silhouettes, or a long table")
    add("-k", "--n-clusters", type=int, metavar="K", help="how many clusters")
    add("--max-k", type=int, metavar="K", help="without -k, try from 2 to this (8)")
    add_output(parser, "wtools-cluster")
    add("--n-init", type=int, help="restarts, of which the best is kept (10)")
    add("--seed", type=int, default=0, help="of the restarts (0)")
    add("--n-jobs", type=int, help="restarts at a time (1)")
    add = add_table_options(parser).add_argument
    add("--by", **MANY, help="the columns that name a row's group")
    add("--values", **MANY, help="the columns that were measured")
    add(
        "--weights",
        action="append",
        metavar="A,B,...",
        help="how much each row counts; several columns give a distribution each",
    )
    add(
        "--scales",
        type=numbers,
        help="what to divide each value by, as in 10,0.5: distances are then in these units, "
        "and centres in the table's own",
    )
    add = parser.add_argument_group("for silhouettes").add_argument
    add("--keep", **MANY, help=f"let these count: {', '.join(_POSES)} (all are ignored)")
    add("--filled", **SWITCH, help="compare filled shapes, not outlines")
    add("--background", choices=["black", "white"], help="if tightly cropped (that of the border)")


def _results(settings: Mapping[str, Any]) -> list[str]:
    if settings["n_clusters"] is None:
        return [*tables("choice"), *figures("choice")]
    centres = tables("centres") if settings.get("by") else []
    fit = ["clustering.npz.private", "clustering.npz"]
    return [*tables("members", "clusters"), *centres, *figures("clusters"), *fit]


def cluster(options: argparse.Namespace) -> None:
    """Group silhouettes by shape, or a table's groups by their distributions.

    It runs Wasserstein k-means, and writes tables and figures. Without -k, it shows how each number
    of clusters fares.
    """
    if options.n_clusters is None:
        return _choose_k(options)
    refuse(options, ["max_k"], "is for choosing the number of clusters, which -k gives")
    with output_folder(options, "cluster", _results) as out:
        items, estimator = _read(options)
        fit = estimator.set_params(n_clusters=options.n_clusters).fit(items)
        describe = _describe_groups if options.by else _describe_shapes
        found, figure = describe(options, items, fit)
        for name, table in found.items():
            wt.plots.save_table(table, out / name)
        wt.plots.save_figure(figure, out / "clusters")
        fit.save(out / "clustering.npz")
    show(found["clusters"])
    print(f"Tables and figures are in {options.out}")


def _choose_k(options: argparse.Namespace) -> None:
    if options.max_k is None:
        options.max_k = 8
    with output_folder(options, "choice", _results) as out:
        items, estimator = _read(options)
        if not (ks := range(2, min(options.max_k, len(items) - 1) + 1)):
            raise ValueError(
                "a choice of k needs three items or more and --max-k of 2 or more; give -k"
            )
        table, figure = wt.choose_k(items, ks, estimator=estimator), new_figure((9, 3))
        wt.plots.choice_of_k(figure.subplots(1, 3), table)
        figure.suptitle(options.folder.resolve().name)
        wt.plots.save_table(table, out / "choice")
        wt.plots.save_figure(figure, out / "choice")
    show(table)
    if table["silhouette"].notna().any():
        print(f"The silhouette is highest at k = {table['silhouette'].idxmax()}.")
    print(f"The table and its figure are in {options.out}. To cluster, give -k and no --max-k.")


def _read(options: argparse.Namespace) -> tuple[dict, Any]:
    """The items, and an estimator for them."""
    is_table = options.folder.is_file() or (options.by and not options.folder.exists())
    items, estimator = _read_groups(options) if is_table else _read_shapes(options)
    settings = {"random_state": options.seed, "progress": not options.quiet}
    return items, estimator.set_params(**settings, **given(options, "n_init", "n_jobs"))


def _read_groups(options: argparse.Namespace) -> tuple[dict, "wt.WassersteinKMeans"]:
    refuse(options, _FOR_SHAPES, f"is for silhouettes, and {options.folder} is a table")
    check_columns(options, options.folder)
    split_headings(options, options.folder, "by", "values", "weights")
    reading = table_options(options) | given(options, "by", "values", "weights", "scales")
    return wt.read_distributions(options.folder, **reading), wt.WassersteinKMeans()


def _read_shapes(options: argparse.Namespace) -> tuple[dict, "wt.ShapeKMeans"]:
    refuse(options, _FOR_TABLES, f"is for a table, and {options.folder} is not one")
    options.keep = [pose for text in options.keep or () for pose in listed(text)]
    if unknown := sorted(set(options.keep) - set(_POSES)):
        raise ValueError(f"--keep takes any of {', '.join(_POSES)}, not {unknown[0]!r}")
    poses: dict[str, Any] = {f"ignore_{pose}": pose not in options.keep for pose in _POSES}
    shapes = wt.read_shapes(options.folder, background=options.background)
    return shapes, wt.ShapeKMeans(outline=not options.filled, **poses)


def _describe_shapes(options: argparse.Namespace, shapes: dict, fit: Any) -> tuple[dict, "Figure"]:
    import pandas as pd

    distances = fit.transform(shapes).min(axis=1)
    members = pd.DataFrame({"file": list(shapes), "cluster": fit.labels_, "distance": distances})
    figure, name = new_figure(), options.folder.resolve().name
    wt.plots.clustered_shapes(figure, shapes.values(), members, fit.cluster_centers_, name=name)
    return {"members": members, "clusters": _clusters(members, "shapes", list(shapes))}, figure


def _describe_groups(options: argparse.Namespace, groups: dict, fit: Any) -> tuple[dict, "Figure"]:
    import pandas as pd

    keys = [name if isinstance(name, tuple) else (name,) for name in groups]
    distances = fit.transform(groups)
    members = pd.DataFrame({"cluster": fit.labels_, "distance": distances.min(axis=1)})
    members["rows"] = [len(measure.observed) for measure in groups.values()]
    clusters = _clusters(members, "groups", [", ".join(key) for key in keys])
    unit = (options.scales or [1])[0]
    if len(options.values) == 1:
        clusters = clusters.join(unit * fit.describe().drop(columns="size"))
    members[[f"to_{cluster}" for cluster in range(fit.n_clusters)]] = distances
    ours = ["column"] if len(options.weights or ()) > 1 else []
    names = pd.DataFrame(keys, columns=_apart(options.by, [*members, *ours]) + ours)

    drawn = _in_own_units(groups.values(), options.scales)
    centres = _in_own_units(fit.cluster_centers_, options.scales)
    figure, name = new_figure(), f"{options.folder.name}, by {', '.join(options.by)}"
    wt.plots.clustered_distributions(
        figure, drawn, fit.labels_, centres, name=name, values=options.values
    )
    found = {"members": names.join(members), "clusters": clusters}
    return found | {"centres": _centres(fit, centres, options.values, unit)}, figure


def _clusters(members: "pd.DataFrame", count: str, names: list[str]) -> "pd.DataFrame":
    grouped = members.assign(name=names).sort_values("distance", kind="stable").groupby("cluster")
    sizes = {count: ("name", "size"), "mean_distance": ("distance", "mean")}
    return grouped.agg(**sizes, nearest=("name", "first"))


def _centres(fit: Any, centres: list, values: list[str], unit: float) -> "pd.DataFrame":
    """On a line, each centre's 99 percentiles. Otherwise its points, with their masses."""
    import numpy as np
    import pandas as pd

    if centres[0].dim == 1:
        first, levels = "level", np.arange(1, 100) / 100
        quantiles = unit * fit.describe(levels).to_numpy()[:, -len(levels) :]
        parts = [np.column_stack([levels, row]) for row in quantiles]
    else:
        first = "mass"
        parts = [np.column_stack([centre.weights, centre.points]) for centre in centres]
    clusters = pd.Index(np.arange(len(parts)).repeat(list(map(len, parts))), name="cluster")
    return pd.DataFrame(np.vstack(parts), clusters, [first, *_apart(values, ("cluster", first))])


def _in_own_units(measures: Iterable["wt.Measure"], scales: list[float] | None) -> list:
    if not scales:
        return list(measures)
    return [wt.Measure(measure.points * scales, measure.weights) for measure in measures]


def _apart(headings: list[str], ours: Container[str]) -> list[str]:
    """A user's heading may be one of ours, such as "cluster"."""
    return [f"{heading} (given)" if heading in ours else heading for heading in headings]
