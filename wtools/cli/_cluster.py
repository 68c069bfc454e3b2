"""``wtools cluster``: group a folder of silhouettes, or the distributions in a table."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import wtools as wt
from wtools.cli._options import (
    TABLE,
    add_table_options,
    given,
    listed,
    names_in,
    numbers,
    opened,
    refuse,
    table_options,
)
from wtools.cli._output import add_output, figures, output_folder, tables

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_POSES = ("position", "size", "rotation", "mirror")
_MAX_ROWS, _MAX_MEMBERS = 40, 20  # In the figure.
_FOR_SHAPES = ("keep", "filled", "background")
_FOR_TABLES = ("by", "values", "weights", "scales", *TABLE)


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "cluster",
        help="group silhouettes by shape, or a table's groups by their distributions",
        description="Group silhouettes, or the distributions in a table, by Wasserstein k-means, "
        "and write tables and figures. Without -k, show how each number of clusters fares.",
    )
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("folder", type=Path, metavar="INPUT", help="a folder of silhouettes, or a long table")
    add("-k", "--n-clusters", type=int, metavar="K", help="how many clusters")
    add("--max-k", type=int, metavar="K", help="without -k, try from 2 to this (8)")
    add_output(parser, "wtools-cluster")
    add("--n-init", type=int, help="restarts, of which the best is kept (10)")
    add("--seed", type=int, default=0, help="(0)")
    add("--n-jobs", type=int, help="restarts at a time (1)")
    add = add_table_options(parser).add_argument
    many: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "A,B,..."}
    add("--by", **many, help="the columns that name a row's group")
    add("--values", **many, help="the columns that were measured")
    add("--weights", metavar="HEADING", help="how much each row counts")
    add("--scales", type=numbers, help="what to divide each value by, as in 10,0.5")
    add = parser.add_argument_group("for silhouettes").add_argument
    add("--keep", **many, help=f"let these count: {', '.join(_POSES)} (all are ignored)")
    add("--filled", action="store_true", default=None, help="compare filled shapes, not outlines")
    add("--background", choices=["black", "white"], help="(the colour of each image's border)")


def _results(settings: Mapping[str, Any]) -> list[str]:
    if settings["n_clusters"] is None:
        return [*tables("choice"), *figures("choice")]
    centres = tables("centres") if settings.get("by") else []
    fit = ["clustering.npz.private", "clustering.npz"]
    return [*tables("members", "clusters"), *centres, *figures("clusters"), *fit]


def run(options: argparse.Namespace) -> None:
    if options.n_clusters is None:
        return _show_choice(options)
    refuse(options, ["max_k"], "is for choosing the number of clusters, which -k gives")
    with output_folder(options, "cluster", _results) as out:
        items, model = _read(options)
        model.set_params(n_clusters=options.n_clusters).fit(items)
        found, figure = (_of_table if options.by else _of_shapes)(options, items, model)
        for name, table in found.items():
            wt.plots.save_table(table, out / name)
        wt.plots.save_figure(figure, out / "clusters")
        model.save(out / "clustering.npz")
    print(found["clusters"].reset_index().to_string(index=False, float_format="{:.3f}".format))
    print(f"Tables and figures are in {options.out}")


def _read(options: argparse.Namespace) -> tuple[dict, Any]:
    """The items, and an estimator for them."""
    model: wt.WassersteinKMeans | wt.ShapeKMeans
    if options.folder.is_file() or (options.by and not options.folder.exists()):
        refuse(options, _FOR_SHAPES, f"is for silhouettes, and {options.folder} is a table")
        items, model = _read_table(options), wt.WassersteinKMeans()
    else:
        refuse(options, _FOR_TABLES, f"is for a table, and {options.folder} is not one")
        options.keep = [pose for text in options.keep or () for pose in listed(text)]
        if unknown := sorted(set(options.keep) - set(_POSES)):
            raise ValueError(f"--keep takes any of {', '.join(_POSES)}, not {unknown[0]!r}")
        items = wt.read_shapes(options.folder, background=options.background)
        poses: dict[str, Any] = {f"ignore_{pose}": pose not in options.keep for pose in _POSES}
        model = wt.ShapeKMeans(outline=not options.filled, **poses)
    settings = {"random_state": options.seed, "progress": not options.quiet}
    return items, model.set_params(**settings, **given(options, "n_init", "n_jobs"))


def _read_table(options: argparse.Namespace) -> dict:
    reading = table_options(options)
    hoped = ",".join((options.by or []) + (options.values or [])).split(",")
    table = opened(options.folder, hoped, reading)
    if not options.by or not options.values:
        raise ValueError(f"a table needs --by and --values; {table.listing}")
    options.by, options.values = (names_in(o, table.find) for o in (options.by, options.values))
    reading |= given(options, "by", "values", "weights", "scales")
    return wt.read_distributions(options.folder, **reading)


def _show_choice(options: argparse.Namespace) -> None:
    from matplotlib.figure import Figure

    if options.max_k is None:
        options.max_k = 8
    with output_folder(options, "choice", _results) as out:
        items, model = _read(options)
        if not (ks := range(2, min(options.max_k, len(items) - 1) + 1)):
            raise ValueError(
                "a choice of k needs three items or more and --max-k of 2 or more; give -k"
            )
        table = wt.choose_k(items, ks, estimator=model)
        figure = Figure((9, 3))
        wt.plots.choice_of_k(figure.subplots(1, 3), table)
        figure.suptitle(options.folder.resolve().name)
        wt.plots.save_table(table, out / "choice")
        wt.plots.save_figure(figure, out / "choice")
    print(table.reset_index().to_string(index=False, float_format="{:.3f}".format))
    if table["silhouette"].notna().any():
        print(f"The silhouette is highest at k = {table['silhouette'].idxmax()}.")
    print(f"The table and its figure are in {options.out}. To cluster, give -k and no --max-k.")


def _sizes(members: "pd.DataFrame", count: str, names: list[str]) -> "pd.DataFrame":
    grouped = members.assign(name=names).sort_values("distance", kind="stable").groupby("cluster")
    sizes = {count: ("name", "size"), "mean_distance": ("distance", "mean")}
    return grouped.agg(**sizes, nearest=("name", "first"))


def _of_table(options: argparse.Namespace, measures: dict, fit: Any) -> tuple[dict, "Figure"]:
    import numpy as np
    import pandas as pd
    from matplotlib.figure import Figure

    from wtools.transport import quantiles

    def in_own_units(measure: wt.Measure) -> wt.Measure:
        return (
            wt.Measure(measure.points * options.scales, measure.weights)
            if options.scales
            else measure
        )

    keys = [name if isinstance(name, tuple) else (name,) for name in measures]
    distances, k = fit.transform(measures), fit.n_clusters
    members = pd.DataFrame({"cluster": fit.labels_, "distance": distances.min(axis=1)})
    members["rows"] = [len(measure) for measure in measures.values()]
    clusters = _sizes(members, "groups", [", ".join(key) for key in keys])
    members[[f"to_{cluster}" for cluster in range(k)]] = distances
    # A user's heading may be one of ours, such as "cluster".
    by = [f"{heading} (given)" if heading in members else heading for heading in options.by]
    members = pd.concat([pd.DataFrame(keys, columns=by), members], axis=1)
    centres, levels = list(map(in_own_units, fit.cluster_centers_)), np.arange(1, 100) / 100
    if centres[0].dim == 1:
        own, parts = "level", [np.column_stack([levels, quantiles(c, levels)]) for c in centres]
    else:
        own, parts = "mass", [np.column_stack([c.weights, c.points]) for c in centres]
    values = [f"{h} (given)" if h in ("cluster", own) else h for h in options.values]
    numbered = pd.Index(np.arange(k).repeat(list(map(len, parts))), name="cluster")
    table = pd.DataFrame(np.vstack(parts), numbered, [own, *values])

    shown = min(k, _MAX_ROWS)
    n_rows = -(-shown // 4)
    n_columns = -(-shown // n_rows)
    figure = Figure((max(6, 0.6 + 2.6 * n_columns), 0.7 + 2.4 * n_rows))
    axes = figure.subplots(n_rows, n_columns, sharey=True, squeeze=False)
    drawn = map(in_own_units, measures.values())
    wt.plots.distribution_clusters(axes, drawn, fit.labels_, centres[:shown], values=options.values)
    first = f" (the first {shown})" if k > shown else ""
    figure.suptitle(f"{options.folder.name}, by {', '.join(options.by)}\n{k} clusters{first}")
    return {"members": members, "clusters": clusters, "centres": table}, figure


def _of_shapes(options: argparse.Namespace, shapes: dict, fit: Any) -> tuple[dict, "Figure"]:
    import pandas as pd
    from matplotlib.figure import Figure

    distances = fit.transform(shapes).min(axis=1)
    members = pd.DataFrame({"file": list(shapes), "cluster": fit.labels_, "distance": distances})
    drawn = members[members["cluster"] < _MAX_ROWS].sort_values("distance", kind="stable")
    centres, name = fit.cluster_centers_[:_MAX_ROWS], options.folder.resolve().name
    largest = drawn["cluster"].value_counts().max()
    figure = Figure((max(6, 2.5 + 0.5 * min(largest, _MAX_MEMBERS)), 1.2 + 0.5 * len(centres)))
    masks = [shapes[file] for file in drawn["file"]]
    wt.plots.shape_clusters(
        figure.subplots(), masks, drawn["cluster"], centres, max_members=_MAX_MEMBERS
    )
    rows = f" (the first {_MAX_ROWS})" if fit.n_clusters > _MAX_ROWS else ""
    order = f"the {_MAX_MEMBERS} nearest" if largest > _MAX_MEMBERS else "nearest first"
    figure.suptitle(f"{name}\n{fit.n_clusters} clusters{rows}, with their members, {order}")
    return {"members": members, "clusters": _sizes(members, "shapes", list(shapes))}, figure
