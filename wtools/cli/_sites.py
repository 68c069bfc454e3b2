"""``wtools sites``: place sites among counts of cases."""

import argparse
from pathlib import Path

import wtools as wt
from wtools.cli._output import add_output, output_folder, recorded


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "sites",
        help="place sites among counts of cases",
        description="Place sites so that the mean squared journey of a case is least, and write "
        "tables and a map.",
    )
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a JHU report, or a table: place, lat, lon, count")
    add("-n", "--n-sites", type=int, required=True, metavar="N", help="with any existing ones")
    add("--state", help='such as "New York" or NY; a JHU report needs one')
    add_output(parser, "wtools-sites")
    add("--capacity", type=capacity, default="equal", help="equal (the default), free, or 2,1,1")
    add(
        "--existing",
        type=float,
        nargs=2,
        action="append",
        metavar=("LAT", "LON"),
        help="a site that stays where it is; repeat for more",
    )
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
    with output_folder(options, ["sites", "journeys", "summary", "left_out", "map"]) as out:
        plan = wt.place_sites(
            cases,
            options.n_sites,
            capacity=options.capacity,
            existing=options.existing,
            random_state=options.seed,
            progress=not options.quiet,
        )
        journeys = {"mean_km": plan.mean_km, "rms_km": plan.rms_km, "worst_km": plan.worst_km}
        summary = pd.DataFrame([{"places": len(cases), "cases": cases["cases"].sum()} | journeys])
        falls = [fall | {"reason": "the count fell by this"} for fall in cases.attrs["falls"]]
        left_out = pd.DataFrame(
            cases.attrs["unplaced"] + falls, columns=["place", "cases", "reason"]
        )
        figure = Figure((7, 6.5))
        wt.plots.site_map(figure.subplots(), cases, plan)
        source = ", ".join(filter(None, [cases.attrs["state"], options.file.stem]))
        since = f" minus {options.since.stem}" if options.since else ""
        sites = f"{options.n_sites} site{'s' * (options.n_sites > 1)}"
        figure.suptitle(f"{source}{since}\n{sites}, mean journey {plan.mean_km:.1f} km")
        with recorded(options):
            wt.plots.save_table(plan.sites, out / "sites")
            wt.plots.save_table(plan.journeys, out / "journeys")
            wt.plots.save_table(summary, out / "summary")
            wt.plots.save_table(left_out, out / "left_out")
            wt.plots.save_figure(figure, out / "map")
    print("Columns read:", ", ".join(map("=".join, cases.attrs["columns"].items())))
    for table in (plan.sites.reset_index(), summary):
        print(table.round(3).to_string(index=False))
    print(f"Tables and figures are in {out}")
