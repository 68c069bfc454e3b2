"""Users' text stays text in the tables that we write."""

import csv
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

import wtools as wt

NAMES = ["=1+1", " @a", "+b", "-c", "$5_a", "<i>&amp;", 'a,"b"\rc', "Zoë 李", "007", "x" * 300]


def saved(table, path):
    wt.plots.save_table(table, path)
    return path.read_bytes().decode()


def test_csv_has_no_formula_and_every_digit(tmp_path):
    saved(pd.DataFrame({"=name": NAMES, "value": -1 / 3}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "value"]
    assert [name for name, _ in rows] == [f"'{name}" for name in NAMES[:4]] + NAMES[4:]
    assert {float(value) for _, value in rows} == {-1 / 3}


def test_html_shows_text_as_it_was(tmp_path):
    names, shown, parser = [name for name in NAMES if name.isprintable()], [], HTMLParser()
    table = pd.DataFrame({"<b>": names}).rename_axis(columns="<note>")
    parser.handle_data = shown.append
    parser.feed(saved(table, tmp_path / "t.html"))
    expected = ["Table", "<b>", *map(str.strip, names), "<note>"]
    assert [text.strip() for text in shown if text.strip()] == expected


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("$5_a & 10% #1", r"\$5\_a \& 10\% \#1"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("<a|b>", r"\textless{}a\textbar{}b\textgreater{}"),
        ("~^`", r"\textasciitilde{}\textasciicircum{}\textasciigrave{}"),
        ("[1]--\n*", "{[}1{]}-{}- {*}"),
    ],
)
def test_latex_is_escaped_in_cells_headings_and_notes(tmp_path, text, latex):
    table = pd.DataFrame({text: [text]}).rename_axis(columns=text)
    lines = saved(table, tmp_path / "t.tex").splitlines()
    assert lines[2] == lines[4] == rf"{latex} \\"
    assert lines[6] == rf"\multicolumn{{1}}{{l}}{{{latex}}} \\"


def test_a_column_has_as_few_decimals_as_it_needs(tmp_path):
    table = pd.DataFrame({"a": [4.5, 6], "b": [1 / 3, np.nan], "n": pd.array([None, 2], "Int64")})
    lines = saved(table, tmp_path / "t.tex").splitlines()
    assert lines[4:6] == [r"4.5 & 0.3333 &  \\", r"6.0 &  & 2 \\"]


def test_labels_of_rows_and_columns_are_kept(tmp_path):
    table = pd.DataFrame({"g": ["=a", "=a"], "x": [1, 3]})
    assert "\r\nmean,2.0\r\n" in saved(table.describe(), tmp_path / "t.csv")
    grouped = table.groupby("g").agg(["min", "max"])
    assert saved(grouped, tmp_path / "t.csv") == "g,x min,x max\r\n'=a,1,3\r\n"


@pytest.mark.slow
def test_the_ending_chooses_the_formats(tmp_path):
    figure = Figure((2, 1))
    figure.text(0, 0, "text")
    wt.plots.save_table(pd.DataFrame(columns=["a"]), tmp_path / "new/v1.2")
    wt.plots.save_figure(figure, tmp_path / "new/v1.2")
    wt.plots.save_figure(figure, tmp_path / "new/only.SVG")
    expected = {f"v1.2.{end}" for end in ("csv", "html", "tex", "png", "pdf")} | {"only.SVG"}
    assert {path.name for path in (tmp_path / "new").iterdir()} == expected
    with Image.open(tmp_path / "new/v1.2.png") as png:
        assert png.size == (400, 200)
    assert b"/Type3" not in (tmp_path / "new/v1.2.pdf").read_bytes()
