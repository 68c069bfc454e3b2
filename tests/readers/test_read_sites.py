import numpy as np
import pytest

import wtools as wt


def saved(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, "utf-8")
    return tmp_path / "t.csv"


@pytest.mark.parametrize(
    "text",
    [
        ",01,North\nA,1.5,\nB,3,4\n",
        "Minutes by road\n\nplace;01;North\nA;1,5;inf\nB;3;4\n",
        "place,01,North\nA,1.5,\nB,3,4\nTotal,4.5,4\n",
        "# from a router\nfrom,to,minutes\nB,North,4\nA,01,1.5\nB,01,3\n",
    ],
)
def test_costs_as_a_matrix_or_as_pairs(tmp_path, text):
    costs = wt.read_costs(saved(tmp_path, text))
    assert (list(costs.index), list(costs)) == (["A", "B"], ["01", "North"])
    np.testing.assert_array_equal(costs, [[1.5, np.nan], [3, 4]])


def test_routes_among_other_columns(tmp_path):
    path = saved(tmp_path, "id,to,km,From,minutes\n1,x,9,A,2\n2,y,9,B,3\n3,x,9,B,5\n")
    costs = wt.read_costs(path, columns=["from", "to", "minutes"])
    assert (list(costs.index), list(costs)) == (["A", "B"], ["x", "y"])
    np.testing.assert_array_equal(costs, [[2, np.nan], [5, 3]])
    with pytest.raises(ValueError, match=r"one route.*columns= \(--cost-columns\)"):
        wt.read_costs(path)
    with pytest.raises(ValueError, match="no route column 'hours'"):
        wt.read_costs(path, columns=["from", "to", "hours"])
    with pytest.raises(ValueError, match="three different headings"):
        wt.read_costs(path, columns=["from", "to"])


def test_candidates_with_their_limits(tmp_path):
    text = "Beds;Latitude;Lng;Hospital\n1.200;50,5;8,25 W;007\n;51;9;North\n1.200;101,5;1;Total\n"
    assert wt.read_candidates(saved(tmp_path, text), max_load="beds").to_dict("list") == {
        "name": ["007", "North"],
        "lat": [50.5, 51],
        "lon": [-8.25, 9],
        "max_load": [1200, np.inf],
    }


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (wt.read_costs, "p,a,b,c\nA,1,2,3\nA,1,2,3\n", "line 3: A comes again"),
        (wt.read_costs, "p,c,m\nA,x,1\nA,x,2\n", "line 3: A to x comes again"),
        (wt.read_costs, "p,a,b\n,1,2\nA,1,2\n", "line 2: .* names no place"),
        (wt.read_costs, "p,c,m\nA,x,1\nA,,2\n", "line 3: .* names no candidate"),
        (wt.read_costs, "p,a,a\nA,1,2\n", "several columns are headed 'a'"),
        (wt.read_costs, "p,a,b\nA,1,far\n", "line 2.*'far'"),
        (wt.read_candidates, "name,x,y\nA,1,2\n", "cannot tell the lat column"),
        (wt.read_candidates, "name,lat,lon\nA,1,2\nB,,\n", "line 3 has no coordinates"),
        (wt.read_candidates, "name,lat,lon\nA,100,2\n", "t.csv, line 2.*swapped"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, reader, text, message):
    with pytest.raises(ValueError, match=message):
        reader(saved(tmp_path, text))


def test_a_matrix_may_have_its_places_last_and_a_column_of_remarks(tmp_path):
    with pytest.warns(UserWarning, match="no candidates: note"):
        costs = wt.read_costs(saved(tmp_path, "X,note,Y,place\n1,ok,2,A\n3,ferry,4,B\n"))
    assert costs.to_dict() == {"X": {"A": 1, "B": 3}, "Y": {"A": 2, "B": 4}}
