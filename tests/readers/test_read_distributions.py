import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

import wtools as wt

WAITS = {"007": [1.5, 2, 3, 4, 50], "ward 2": [7, 7, 8, 9, 10, 11], "ward 10": [0, 1, 2, 3, 4.25]}
ROWS = [(name, wait) for name, waits in reversed(WAITS.items()) for wait in waits]
TEXT = "clinic,wait\n" + "".join(f"{name},{wait}\n" for name, wait in ROWS)


def read(tmp_path, text, name="t.csv", **options):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return wt.read_distributions(tmp_path / name, **{"by": "clinic", "values": "wait"} | options)


def as_lists(measures):
    return [(name, measure.points[:, 0].tolist()) for name, measure in measures.items()]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", TEXT),
        ("t.csv", "\ufeff" + TEXT.replace(",", " ; ").replace(".", ",").replace("\n", "\r\n")),
        ("t.csv", '# clinic, wait\n#  "open quote\n\n' + "# a, b\n" * 300 + TEXT),
        ("t.csv", '"# saved, again",\n#,\n' + TEXT),
        ("t.csv", "# made by a script\n# " + TEXT),
        ("t.csv", "Waiting times\n\n" + TEXT.upper().replace("WARD", "ward")),
        ("t.csv.gz", gzip.compress(b"# a comment\n" + TEXT.encode())),
        ("t.csv.BZ2", bz2.compress(TEXT.encode())),
        ("t.xz", lzma.compress(TEXT.encode())),
    ],
    ids=range(9),
)
def test_a_file_as_people_save_it(tmp_path, name, text):
    assert as_lists(read(tmp_path, text, name)) == list(WAITS.items())


def test_a_zip_a_workbook_a_frame_and_a_file_of_several_parts_agree(tmp_path):
    frame = pd.DataFrame(ROWS, columns=["clinic", "wait"])
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", TEXT)
        archive.writestr("__MACOSX/._t.csv", "")
    frames = [frame, frame.set_index("clinic"), frame.astype("category"), frame.astype(str)]
    for table in [tmp_path / "t.xlsx", tmp_path / "t.zip", *frames]:
        assert as_lists(wt.read_distributions(table, "clinic", "wait")) == list(WAITS.items())
    long = read(tmp_path, TEXT + 19_999 * TEXT.partition("\n")[2])
    assert as_lists(long) == [(name, 20_000 * waits) for name, waits in WAITS.items()]


def test_several_keys_values_and_weights():
    frame = pd.DataFrame({"shop": [2, 2, 2, 10], "day": ["b", "b", "a", "a"], "n": [1, 3, 1, 1]})
    frame = frame.assign(x=[1, 2, 3, 4], y=[50, 60, 70, 80])
    measures = wt.read_distributions(
        frame, ["shop", "day"], ["x", "y"], weights="n", scales=[1, 10]
    )
    assert list(measures) == [(2, "a"), (2, "b"), (10, "a")]
    assert measures[2, "b"].points.tolist() == [[1, 5], [2, 6]]
    assert measures[2, "b"].weights.tolist() == [0.25, 0.75]
    with pytest.warns(UserWarning, match=r"'y' will decide.*scales=\[1.1,11\]"):
        wt.read_distributions(frame, "shop", ["x", "y"], weights="n")


def test_rows_that_are_left_out_are_counted(tmp_path):
    text = "clinic,wait,n\na,1,1\na,2,2\n,3,1\na,NA,1\nb,,1\na,4,\na,5,0\nTotal,99,9\n"
    with pytest.warns(UserWarning) as caught:
        assert as_lists(read(tmp_path, text, weights="n")) == [("a", [1, 2])]
    assert [str(each.message) for each in caught] == [
        "t.csv: Totals are no cases: line 9.",
        "t.csv: left out 5 of 7 rows: 1 with no clinic, 2 with no wait, 1 with no n, 1 with a "
        "weight of 0. No row is left of b",
    ]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("small,1\n", "1 of 4 groups have fewer than 5 rows.*small"),
        ("NA,1\n" * 5, "'NA' may stand for an unknown group"),
    ],
)
def test_doubtful_groups_are_kept_and_named(tmp_path, more, message):
    with pytest.warns(UserWarning, match=message):
        assert len(read(tmp_path, TEXT + more)) == 4


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("# one\n# two\nclinic,wait\na,>120\n", {}, "line 4.*'>120'"),
        ("clinic,wait\na,inf\n", {}, "line 2.*infinity"),
        ("clinic;wait\na;1.234\n", {}, "decimal="),
        ("clinic,wait,n\na,1,-2\n", {"weights": "n"}, "line 2: 'n' holds '-2'"),
        ("clinic,wait\na,\n", {}, "no row to use.*1 with no wait"),
        (TEXT, {"values": "delay"}, "no values column 'delay'.*'clinic', 'wait'"),
        (TEXT, {"values": "clinic"}, "named twice"),
        (TEXT, {"scales": [1, 2]}, "each of the 1 value"),
        (gzip.compress(TEXT.encode())[:-20], {"name": "t.gz"}, "damaged"),
        (TEXT, {"name": "t.gz"}, "not compressed as its ending says"),
    ],
    ids=range(10),
)
def test_bad_input_names_its_cause(tmp_path, text, options, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text, **options)


@pytest.mark.parametrize("text", ["#,clinic,wait\n1,a,5\n2,a,6\n", "#clinic,wait\n#1,5\n#1,6\n"])
@pytest.mark.filterwarnings("ignore:.*mostly noise")
def test_a_hash_may_start_a_heading_or_a_name(tmp_path, text):
    assert as_lists(read(tmp_path, text))[0][1] == [5, 6]


def test_the_weather_file(real_data):
    with pytest.warns(UserWarning, match="110 of 41,472 rows"):
        places = wt.read_distributions(
            next(real_data.glob("weather/*")), ["lat", "long"], "cloudlow"
        )
    means = wt.datasets.weather().groupby(["lat", "long"]).cloudlow.mean()
    np.testing.assert_allclose([measure.mean[0] for measure in places.values()], means)


@pytest.mark.parametrize("other", ["St Mary\u2019s", "st mary's", "St\u00a0Mary's"])
def test_names_that_look_alike_are_one_group(other):
    table = pd.DataFrame({"clinic": ["St Mary's", other] * 5, "wait": range(10)})
    with pytest.warns(UserWarning, match="joined to those spelt alike"):
        measures = wt.read_distributions(table, "clinic", "wait")
    assert as_lists(measures) == [("St Mary's", list(range(10)))]


def test_counts_that_were_not_named_are_suspected():
    table = pd.DataFrame({"arm": [*"aaaaabbbbb"], "grade": [*range(5)] * 2, "n": range(10)})
    with pytest.warns(UserWarning, match="every group has the same values.*weights="):
        wt.read_distributions(table, "arm", "grade")


def test_case_tells_genotypes_apart():
    table = pd.DataFrame({"type": ["AaBb", "aabb", "AABB"] * 5, "height": range(15)})
    assert len(wt.read_distributions(table, "type", "height")) == 3


def test_a_row_with_several_faults_is_counted_once():
    table = pd.DataFrame({"clinic": ["north"] * 5 + [None], "wait": [1, 2, 3, 4, 5, None]})
    with pytest.warns(UserWarning, match="left out 1 of 6 rows: 1 with no clinic$"):
        wt.read_distributions(table, by="clinic", values="wait")
