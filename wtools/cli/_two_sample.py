"""``wtools two-sample``: compare a table's groups, in each of some columns."""

import argparse
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import wtools as wt
from wtools._files import write_text
from wtools._messages import p_in_words, progress_bar, some
from wtools.cli._options import (
    MANY,
    add_table_options,
    check_columns,
    given,
    names_in,
    split_headings,
    table_options,
)
from wtools.cli._output import add_output, new_figure, output_folder, tables

if TYPE_CHECKING:
    import pandas as pd

_COUNTS = ("n_reference", "n_group", "patients_reference", "patients_group")
_FOUND = ("distance", "chance", "pvalue", "location", "spread", "shape", "test")


def two_sample_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, metavar="TABLE", help="with a row for each observation, or each count")
    add("--by", metavar="HEADING", help="the column that names a row's group")
    add("--values", **MANY, help="the columns to compare, each by itself")
    add("--groups", **MANY, help="compare only these, each with the first")
    add("--reference", metavar="GROUP", help="compare each other group with this one")
    either = parser.add_mutually_exclusive_group().add_argument
    either("--patient", metavar="HEADING", help="the patients' ids (a column of ids that repeat)")
    either("--no-patient", dest="patient", action="store_const", const=False, help="use none")
    add("--weights", metavar="HEADING", help="how many observations each row stands for")
    add("-p", type=int, choices=[1, 2], default=1, help="the order of the distance (1)")
    add("--permutations", type=int, metavar="N", help="of each test (9,999; more for many tests)")
    add("--seed", type=int, default=0, help="of the permutations and the bands (0)")
    add_output(parser, "wtools-two-sample")
    add_table_options(parser)


def _results(settings: Mapping[str, Any]) -> list[str]:
    return [*tables("shifts"), "sentences.txt", *tables("tests")]


def two_sample(options: argparse.Namespace) -> None:
    """Test whether groups differ in distribution, by how much, and in what way.

    It writes a row and a figure for each comparison, with Holm's adjustment over them all.
    """
    import pandas as pd

    with output_folder(options, "two-sample", _results) as out:
        samples = _read(options)
        reference, *others = _chosen(options, list(dict.fromkeys(name for name, _ in samples)))
        keys = [(value, reference, group) for value in options.values for group in others]
        if options.permutations is None:  # The least p-value must survive the adjustment.
            options.permutations = max(10_000, 100 * len(keys)) - 1
        results = [
            _compared(options, samples, *key)
            for key in progress_bar(keys, "testing", not options.quiet)
        ]
        index = pd.MultiIndex.from_tuples(keys, names=["value", "reference", "group"])
        tests = pd.DataFrame(list(map(_row, results)), index)
        tests.insert(tests.columns.get_loc("pvalue") + 1, "holm", _holm(tests["pvalue"]))
        shifts, sentences = {}, []
        for row, key in enumerate(progress_bar(keys, "drawing", not options.quiet)):
            result, figure = results[row], new_figure()
            wt.plots.compared_samples(figure, result, value=key[0])
            # The number keeps apart names that are alike once they are safe for a file.
            words = re.findall(r"\w+", f"{key[0]} {key[2]}" if others[1:] else key[0])
            wt.plots.save_figure(figure, out / "-".join(["shift", str(row + 1), *words])[:60])
            shifts[key] = result.shift([tenth / 10 for tenth in range(1, 10)])
            sentences.append(f"{key[0]}: {result}{_adjusted(tests['holm'], row)}")
        wt.plots.save_table(pd.concat(shifts, names=index.names), out / "shifts")
        wt.plots.save_table(tests, out / "tests")
        write_text(out / "sentences.txt", "\n\n".join(sentences) + "\n")
    if options.patient is None and not samples.patients and not options.weights:
        sentences.append("Each row was taken for a patient of its own. If not, give --patient.")
    print(*sentences, f"Tables and figures are in {options.out}", sep="\n\n")


def _read(options: argparse.Namespace) -> Any:
    check_columns(options, options.table)
    split_headings(options, options.table, "values")
    reading = table_options(options) | given(options, "by", "values", "weights")
    patient = True if options.patient is None else options.patient
    return wt.read_distributions(options.table, **reading, separately=True, patient=patient)


def _chosen(options: argparse.Namespace, groups: list[str]) -> list[str]:
    """The groups to compare, with the reference first."""
    listing = f"{options.by!r} has {some(map(repr, groups), 20)}"

    def found(name: str) -> str:
        alike = [group for group in groups if group.casefold() == name.casefold()]
        if name not in groups and len(alike) != 1:
            raise ValueError(f"the group {name!r} is empty, or misspelt: {listing}")
        return name if name in groups else alike[0]

    if len(groups) > 2 and not options.groups and options.reference is None:
        raise ValueError(
            f"which groups? {listing}. Name two with --groups A,B, or compare each with "
            "--reference A"
        )
    first = [] if options.reference is None else [options.reference]
    named = names_in(options.groups, groups.__contains__) if options.groups else groups
    if len(chosen := list(dict.fromkeys(map(found, first + named)))) < 2:
        raise ValueError(f"a comparison needs two groups, and there is only {chosen[0]!r}")
    return chosen


def _compared(options: argparse.Namespace, samples: Any, value: str, a: str, b: str) -> Any:
    for group in a, b:
        if (group, value) not in samples:
            raise ValueError(f"the group {group!r} is empty in {value!r}; leave one of them out")
    ids = samples.patients
    try:
        return wt.two_sample(
            samples[a, value],
            samples[b, value],
            p=options.p,
            patients=ids and (ids[a, value], ids[b, value]),
            names=(a, b),
            n_permutations=options.permutations,
            progress=not options.quiet,
            random_state=options.seed,
        )
    except ValueError as error:
        raise ValueError(f"in {value!r}, {error}") from error


def _row(result: Any) -> dict[str, Any]:
    counts = dict(zip(_COUNTS, result.sizes + (result.n_patients or ()), strict=False))
    a, b = (measure.mean[0] for measure in result.measures)
    counts |= {"mean_reference": a, "mean_group": b}
    return counts | {name: getattr(result, name) for name in _FOUND}


def _holm(pvalues: "pd.Series") -> "pd.Series":
    """Holm (1979): the k-th smallest of m is multiplied by m - k + 1, and the order is kept."""
    rising = pvalues.sort_values()
    return (rising * range(len(rising), 0, -1)).cummax().clip(upper=1)


def _adjusted(holm: "pd.Series", row: int) -> str:
    words = f" With Holm's adjustment for {len(holm):,} tests, {p_in_words(holm.iloc[row])}."
    return words if len(holm) > 1 else ""
