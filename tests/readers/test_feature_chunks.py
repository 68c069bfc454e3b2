"""New cases, read a part at a time."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import wtools as wt
from wtools.readers import _table_files, feature_chunks, kinds_of

KINDS = {"age": "number", "ward": "text"}
UNNAMED = dict.fromkeys("012", "number")


def read(source, kinds=KINDS, rows=None, **options):
    with pytest.MonkeyPatch.context() as patch:
        if rows:
            patch.setattr(_table_files, "CHARACTERS_AT_ONCE", 8 * rows - 7)
        names, parts, _ = zip(*feature_chunks(source, kinds, **options), strict=True)
    return np.concatenate(names).tolist(), pd.concat(parts, ignore_index=True)


@pytest.mark.filterwarnings("ignore:.*no value for any feature")
@pytest.mark.parametrize("rows", [1, 2, 3, None])
def test_parts_in_any_order_of_columns_agree_with_the_whole(saved, rows):
    # Only the last row shows the decimal mark, and only it shows that the wards are text.
    cells = [["count", "ward", "grade"], ["1.234", "01", "0"], ["", "", "1"], ["5", "a", "0"]]
    cells += [["NA", '"b\nc"', "1"], ["0,5", "A", "1"]]
    whole = wt.read_graded_table(saved("\n".join(map(";".join, cells)))).features
    other = saved("Title\n\n" + "\n".join(";".join(row[::-1]) for row in cells), "other")
    names, features = read(other, kinds_of(whole), rows=rows)
    pd.testing.assert_frame_equal(features, whole)
    np.testing.assert_array_equal(features["count"], [1234, np.nan, 5, np.nan, 0.5])
    assert names == ["line 4", "line 5", "line 6", "line 7", "line 9"]


def test_files_workbooks_and_frames_agree(saved):
    rows = [["Ward", "ID", "age"], [3, "007", 61.5], ["b", "=x", None]]
    expected = read(saved("Ward,ID,age\n3,007,61.5\nb,=x,\n"))
    assert expected[0] == ["007", "=x"]
    rows[2][1] = expected[0][1] = "x"
    for source in (saved(rows), pd.DataFrame(rows[1:], columns=rows[0])):
        names, features = read(source, rows=1)
        assert names == expected[0]
        pd.testing.assert_frame_equal(features, expected[1])


def test_the_cases_column_can_be_named(saved):
    path = saved(",patient,tube,age,ward\n0,p,t,1,a\n1,q,,2,b\n")
    assert read(path)[0] == ["p", "q"]
    assert read(path, case="Tube")[0] == ["t", "line 3"]


@pytest.mark.filterwarnings("ignore:.*was taken for the headings")
@pytest.mark.parametrize(
    "text",
    [
        "5,,7\n5,,7\n8,9,1.5\n",
        "a,b,c\n5,,7\n5,,7\n8,9,1.5\n",
        "0,1,2\n5,,7\n5,,7\n8,9,1.5\n",
        ",0,1,2\n0,5,,7\n1,5,,7\n2,8,9,1.5\n",
        "id,a,b,c\nx,5,,7\ny,5,,7\nz,8,9,1.5\n",
    ],
)
def test_unnamed_columns_go_by_position(saved, text):
    features = read(saved(text), UNNAMED, has_headings=False)[1]
    np.testing.assert_array_equal(features, [[5, np.nan, 7], [5, np.nan, 7], [8, 9, 1.5]])


@pytest.mark.parametrize(
    ("text", "kinds", "options", "cause"),
    [
        ("age,x\n1,2\n", KINDS, {}, "lacks the column 'ward'"),
        ("CD4-,x\n1,2\n", {"CD4+": "number"}, {}, r"lacks the column 'CD4\+'"),
        ("age,age,ward\n1,2,a\n", KINDS, {}, "several columns are headed 'age'"),
        ("age,ward\n1,a\n2,b\nold,c\n", KINDS, {"rows": 2}, "line 4: 'age' .* holds 'old'"),
        ("age,ward\n1,a\n", KINDS, {"case": "id"}, "no case column 'id'"),
        ("age,ward\n", KINDS, {}, "no rows"),
        ("1,5\n3,4\n", UNNAMED, {"has_headings": False}, "2 features, but .* had 3"),
    ],
)
def test_what_does_not_fit_is_named(saved, text, kinds, options, cause):
    with pytest.raises(ValueError, match=cause):
        read(saved(text), kinds, **options)


@pytest.mark.parametrize(
    ("last", "said"),
    [("note,,\nend,NA,\n", "no value are no cases: line 3, 4"), ("Total,1,\n", "Totals .* line 3")],
)
def test_rows_that_are_no_cases_are_named(saved, last, said):
    with pytest.warns(UserWarning, match=said):
        read(saved("id,age,ward\nx,1,a\n" + last), rows=1)


def test_rows_are_not_kept(saved, monkeypatch):
    monkeypatch.setattr(_table_files, "CHARACTERS_AT_ONCE", 5000)

    def peak(n_rows):
        path = saved("age,ward\n" + "".join(f"{k}.5,w{k}\n" for k in range(n_rows)))
        chunks = feature_chunks(path, KINDS)
        count = len(next(chunks)[1])
        tracemalloc.start()
        count += sum(len(part) for _, part, _ in chunks)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert count == n_rows
        return size

    assert peak(20_000) < 2 * peak(2000)
