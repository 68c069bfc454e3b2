"""``wtools sites``: place sites among counts of cases."""

import argparse
import re
from pathlib import Path
from typing import Any

import wtools as wt
from wtools.cli._output import add_output, numbers, output_folder, recorded


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "sites",
        help="place sites among counts of cases",
        description="Place sites, anywhere or among candidates, so that the journeys of the "
        "cases are short, and write tables, a map and GeoJSON.",
    )
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a JHU report, or a table: place, lat, lon, count")
    add("-n", "--n-sites", type=int, required=True, metavar="N", help="with any existing ones")
    add("--state", help='such as "New York" or NY; a JHU report needs one')
    add_output(parser, "wtools-sites")
    add("--candidates", type=Path, metavar="FILE", help="where sites can be: name, lat, lon")
    add("--cost", type=Path, metavar="FILE", help="such as minutes: a matrix, or place, site, cost")
    add(
        "--cost-columns",
        nargs=3,
        metavar=("PLACE", "SITE", "COST"),
        help="the headings to read, in a list of routes",
    )
    add("--objective", choices=["rms", "mean", "worst"], default="rms", help="which journey (rms)")
    add("--capacity", type=capacity, help="equal, free or 2,1,1 (equal; free with --max-load)")
    add(
        "--max-load",
        metavar="LIMIT",
        help="cases a site: 500, or 500,200, or a candidates' heading",
    )
    add(
        "--existing",
        type=float,
        nargs=2,
        action="append",
        metavar=("LAT", "LON"),
        help="a site that stays where it is; repeat for more",
    )
    add("--open", action="append", metavar="NAME", help="a candidate that is open already; repeat")
    add("--time-limit", type=float, metavar="SECONDS", help="for the choice among candidates (10)")
    add("--since", type=Path, metavar="FILE", help="an earlier file, to leave only the new cases")
    add(
        "--falls",
        choices=["moved", "corrected"],
        help="what became of cases that a place lost since",
    )
    add("--date", help="for running totals by date: the one to read, or last")
    add("--repeats", choices=["sum", "last"], help="for places that have several rows")
    add("--columns", type=column, nargs="+", metavar="ROLE=HEADING", help="such as cases=Deaths")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the counts' decimal point or comma")
    add("--encoding", default="utf-8", help="of a text table (utf-8)")
    add("--sheet", help="of a workbook in which several fit")
    add("--seed", type=int, default=0, help="(0)")
    parser.set_defaults(run=run)


def capacity(text: str) -> str | list[float]:
    try:
        return text if text in ("equal", "free") else [float(size) for size in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not equal, free, or numbers with a comma between each two, as in 2,1,1"
        ) from None


def column(text: str) -> tuple[str, str]:
    role, equals, heading = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} has no role; write it as in cases=Deaths")
    return role, heading


def _choices(options: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `place_sites` that come from the planner's other files."""
    reading = {"decimal": options.decimal, "encoding": options.encoding}
    choices: dict[str, Any] = {"existing": options.existing}
    heading = None
    if options.max_load is not None:
        try:
            limits = numbers(options.max_load)
        except argparse.ArgumentTypeError:
            if not options.candidates:
                raise ValueError(
                    f"--max-load {options.max_load} is no number, and there is no --candidates "
                    "file in which it could be a heading"
                ) from None
            heading = options.max_load
        else:
            if re.fullmatch(r"[1-9]\d{0,2}(,0\d\d)+", options.max_load):
                raise ValueError(f"write --max-load {options.max_load} without its commas")
            choices["max_load"] = limits if len(limits) > 1 else limits[0]
    if options.candidates:
        choices["candidates"] = wt.read_candidates(options.candidates, max_load=heading, **reading)
    if heading:
        choices["max_load"] = choices["candidates"]["max_load"].to_numpy()
    if options.cost:
        if not options.candidates:
            raise ValueError("--cost needs --candidates, which says where its sites are")
        choices["cost"] = wt.read_costs(options.cost, columns=options.cost_columns, **reading)
    elif options.cost_columns:
        raise ValueError("--cost-columns names the headings of a file; give it with --cost")
    if options.open:
        if not options.candidates:
            raise ValueError("--open names one of --candidates; for another site, give --existing")
        choices["existing"] = (options.existing or []) + options.open
    return choices | ({} if options.time_limit is None else {"time_limit": options.time_limit})


def run(options: argparse.Namespace) -> None:
    import pandas as pd
    from matplotlib.figure import Figure

    cases = wt.read_cases(
        options.file,
        options.state,
        since=options.since,
        columns=dict(options.columns or ()),
        decimal=options.decimal,
        encoding=options.encoding,
        sheet=options.sheet,
        date=options.date,
        repeats=options.repeats,
        falls=options.falls,
    )
    choices = _choices(options)
    options.capacity = options.capacity or ("equal" if options.max_load is None else "free")
    results = ["sites", "journeys", "assignments", "summary", "left_out", "map", "plan"]
    with output_folder(options, results) as out:
        plan = wt.place_sites(
            cases,
            options.n_sites,
            capacity=options.capacity,
            objective=options.objective,
            random_state=options.seed,
            progress=not options.quiet,
            **choices,
        )
        journeys = {"mean_km": plan.mean_km, "rms_km": plan.rms_km, "worst_km": plan.worst_km}
        if options.cost:
            journeys |= {f"{name}_cost": value for name, value in plan.costs.items()}
        if plan.bound is not None and plan.gap is not None:
            journeys |= {"bound": plan.bound, "gap": plan.gap}
        summary = pd.DataFrame([{"places": len(cases), "cases": cases["cases"].sum()} | journeys])
        falls = [fall | {"reason": "the count fell by this"} for fall in cases.attrs["falls"]]
        left_out = pd.DataFrame(
            cases.attrs["unplaced"] + falls, columns=["place", "cases", "reason"]
        )
        figure = Figure((7, 6.5))
        wt.plots.site_map(figure.subplots(), cases, plan, candidates=choices.get("candidates"))
        source = ", ".join(filter(None, [cases.attrs["state"], options.file.stem]))
        since = f" minus {options.since.stem}" if options.since else ""
        sites = f"{options.n_sites} site{'s' * (options.n_sites > 1)}"
        kind = "worst" if options.objective == "worst" else "mean"
        unit = f"({options.cost.name})" if options.cost else "km"
        figure.suptitle(f"{source}{since}\n{sites}, {kind} journey {plan.costs[kind]:.1f} {unit}")
        with recorded(options):
            wt.plots.save_table(plan.sites, out / "sites")
            wt.plots.save_table(plan.journeys, out / "journeys")
            wt.plots.save_table(plan.assignments, out / "assignments")
            plan.to_geojson(out / "plan.geojson")
            wt.plots.save_table(summary, out / "summary")
            wt.plots.save_table(left_out, out / "left_out")
            wt.plots.save_figure(figure, out / "map")
    print("Columns read:", ", ".join(map("=".join, cases.attrs["columns"].items())))
    for table in (plan.sites.reset_index(), summary):
        print(table.round(3).to_string(index=False))
    if options.candidates and options.capacity == "equal":
        print("Each site takes an equal share. To send all to their nearest, give --capacity free.")
    print(f"Tables and figures are in {out}")
