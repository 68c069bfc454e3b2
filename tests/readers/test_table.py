"""The same cell means the same thing in every reader. All tables here are made up."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import wtools as wt

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

HEADINGS = ["place", "site", "lat", "lon", "grade", "predicted", "amount"]


def by_place(values):
    return pd.Series(values, dtype=float).dropna().to_dict()


def graded(path, **options):
    others = ["site", "lat", "lon", "predicted"]
    data = wt.read_graded_table(path, case="place", ignore=others, **options)
    return by_place(dict(zip(data.names, data.features.iloc[:, 0], strict=True)))


def distributions(path, **options):
    measures = wt.read_distributions(path, "place", "amount", **options)
    return by_place({name: measure.mean[0] for name, measure in measures.items()})


def cases(path, **options):
    found = wt.read_cases(path, columns={"cases": "amount"}, **options)
    return by_place(found.set_index("place").cases)


def candidates(path, **options):
    found = wt.read_candidates(path, max_load="amount", **options)
    return by_place(
        found.set_index(found.name.str.replace("S", "P")).max_load.replace(np.inf, np.nan)
    )


def costs(path, **options):
    return by_place(wt.read_costs(path, columns=["place", "site", "amount"], **options).min(axis=1))


each_reader = pytest.mark.parametrize("read", [graded, distributions, cases, candidates, costs])


def rows_of(amounts):
    return [
        [f"P{k}", f"S{k}", 40 + k % 7 / 8, -75 + k % 5 / 4, k % 3, k // 2 % 3, amount]
        for k, amount in enumerate(amounts)
    ]


def text_of(rows, delimiter=",", headings=HEADINGS):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in [headings, *rows])


def named(amounts):
    return by_place({f"P{k}": amount for k, amount in enumerate(amounts)})


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_every_reader_sees_the_same_table_however_it_is_saved(saved, seed):
    rng = np.random.default_rng(seed)
    amounts = rng.uniform(5, 60, 24).round(2)
    rows, options = rows_of(amounts), {}
    blanks = ["", "NA", "n/a", "NaN", "unknown", "Missing", "-", "#N/A", "not available"]
    for row in rng.choice(range(1, 24), 3, replace=False):
        rows[row][-1], amounts[row] = rng.choice(blanks), np.nan
    if rng.random() < 0.5:
        rows[9][-1], amounts[9], options["missing"] = 9999, np.nan, [9999]
    if rng.random() < 0.5:
        rows[12][-1], amounts[12], options["replace"] = "<0.5", 0.25, {"<0.5": 0.25}
    if rng.random() < 0.5:
        total = ["Total", "Total", "", "", "", "", round(np.nansum(amounts), 2)]
        rows.insert(rng.choice([0, len(rows)]), total)
    if rng.random() < 0.5:
        rows.insert(
            0, ["", "", *[rng.choice(["degrees", "-"])] * 2, "", "", rng.choice(["mg/l", "-"])]
        )
    headings = [rng.choice([h, h.upper(), f" {h.title()} "]) for h in HEADINGS]
    if rng.random() < 0.25:
        path = saved(
            [["Report"], [], list(map(str, headings)), *([*r[:-1], str(r[-1])] for r in rows)]
        )
    else:
        text = text_of(rows, delimiter := rng.choice(list(",;\t|")), headings)
        if delimiter != "," and rng.random() < 0.5:
            text = text.replace(".", ",")
            if "replace" in options:
                options["replace"] = {"<0,5": 0.25}
        text = rng.choice(["", "\ufeff", "Report\n\n", "# made up\n"]) + text
        path = saved(text.replace("\n", rng.choice(["\n", "\r\n", "\r"])))
    for read in (graded, distributions, cases, candidates, costs):
        assert read(path, **options) == named(amounts), read.__name__
    truth = wt.read_predictions(path, grade="grade", **options).grades
    assert truth.tolist() == [k % 3 for k in range(24)]


@pytest.mark.slow
@each_reader
@pytest.mark.parametrize("code", [999, 888888, -9, -9999, 9999.9, -1, -7, 998])
def test_a_code_for_unknown_is_refused_until_it_is_named(saved, read, code):
    amounts = [20 + k * 7 % 13 for k in range(20)]
    path = saved(text_of(rows_of([*amounts, code, code])))
    with pytest.raises(ValueError, match=rf"(?s){code}.*missing="):
        read(path)
    assert read(path, missing=[code]) == read(path, missing={"Amount": [code]}) == named(amounts)
    if code > 0:
        assert read(path, missing=[]) == named([*amounts, code, code])


@each_reader
def test_a_run_of_nines_among_its_like_is_a_number(saved, read):
    prices = [200, 350, 999, 1500, 420, 780, 999, 1100]
    assert read(saved(text_of(rows_of(prices)))) == named(prices)


@pytest.mark.slow
@each_reader
@pytest.mark.parametrize("cell", ["<0.5", "ND", "Low", "#REF!", "#DIV/0!", "70 kg"])
def test_text_among_numbers_is_named_with_the_option_that_gives_its_value(saved, read, cell):
    path = saved(text_of(rows_of([5, 7, cell, 6, 8, 4])))
    with pytest.raises(ValueError, match=f"line 4: 'amount'.*'{cell}'.*replace="):
        read(path)
    assert read(path, replace={cell: 0.25}) == named([5, 7, 0.25, 6, 8, 4])


@each_reader
@pytest.mark.parametrize("name", ["Sum", "Subtotal", "TOTAL", "Grand total", "All"])
def test_a_total_is_a_row_that_adds_up(saved, read, name):
    rows = rows_of([2, 3, 4, 5])
    total = [name, name, 40.5, -75.5, "", "", 14]
    assert read(saved(text_of([*rows, total]))) == named([2, 3, 4, 5])


@pytest.mark.parametrize("read", [cases, distributions, costs, graded])
def test_a_place_called_sum_is_kept(saved, read):
    rows = [*rows_of([2, 3, 4, 5]), ["Sum", "Sum", 40.5, -75.5, 1, 1, 6]]
    assert read(saved(text_of(rows))) == named([2, 3, 4, 5]) | {"Sum": 6}


def test_a_last_row_with_no_name_may_be_a_total(saved):
    rows = [*rows_of([2, 3, 4, 5]), ["", "", 40.5, -75.5, "", "", 14]]
    assert cases(saved(text_of(rows))) == named([2, 3, 4, 5])


def test_a_candidate_called_sum_is_kept(saved):
    found = wt.read_candidates(saved("name,lat,lon\nA,40,-75\nB,41,-75\nSum,42,-74\n"))
    assert found.name.tolist() == ["A", "B", "Sum"]


@each_reader
def test_a_surveys_header_rows_are_passed_over_and_named(saved, read):
    questions = ["Where?", "Which site?", "North", "East", "Pain?", "Guess?", "How many?"]
    ids = [f'"{{""ImportId"":""QID{k}""}}"' for k in range(7)]
    with pytest.warns(UserWarning, match="Line 3 was taken for more of the header"):
        assert read(saved(text_of([questions, ids, *rows_of([2, 3, 5])]))) == named([2, 3, 5])


@each_reader
def test_a_column_that_contradicts_the_decimal_mark_is_refused(saved, read):
    with pytest.raises(ValueError, match=r"'1\.5', which contradicts the decimal mark"):
        read(saved(text_of(rows_of([1.5, 2.25, 3.125]), ";")), decimal=",")


@each_reader
def test_a_file_cut_off_in_its_last_row_is_refused(saved, read):
    text = text_of(rows_of([2, 3, 5, 7]))
    with pytest.raises(ValueError, match="line 5: the last row has 6 of 7 cells"):
        read(saved(text.removesuffix(",7\n")))
    trimmed = text.replace(",3\n", "\n").replace(",7\n", "\n")
    assert read(saved(trimmed)) == named([2, None, 5])


@each_reader
def test_footnotes_and_means_are_no_cases(saved, read):
    mean = ["Mean", "Mean", 40.5, -75.5, 1, 1, 4]
    text = text_of([*rows_of([2, 3, 7]), mean]) + "\n* provisional,,,,,,\nSource: made up\n"
    with pytest.warns(UserWarning, match="Footnotes were passed over: line 7, 8"):
        assert read(saved(text)) == named([2, 3, 7])


def test_a_column_in_which_little_was_detected_is_still_of_numbers(saved):
    path = saved("x,grade\nND,0\nND,1\nND,0\n0.7,1\n1.2,1\n<0.5,0\nND,1\n")
    with pytest.raises(ValueError, match=r"holds 'ND'.*replace="):
        wt.read_graded_table(path)


def test_a_code_among_grades_is_counted(saved):
    path = saved("x,grade\n" + "1.5,1\n2.5,2\n3.5,3\n" * 5 + "2,99\n3,99\n")
    with pytest.raises(ValueError, match=r"holds 99 in 2 of 17 cells.*missing=\[99\]"):
        wt.read_graded_table(path)
    assert len(wt.read_graded_table(path, missing=[99])) == 15


@pytest.mark.slow
def test_one_long_id_costs_no_more_memory_and_is_shortened(saved):
    def peak(first):
        rows = "".join(f"v{k},{k % 97}.5,{k % 3}\n" for k in range(3000))
        path = saved(f"patient,x,grade\n{first},1.5,0\n{rows}")
        tracemalloc.start()
        wt.read_graded_table(path)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak("warm")
    assert peak("v" * 100_000) < 2 * peak("v")
    with pytest.raises(ValueError) as error:
        wt.read_graded_table(saved(f"x,grade\n1,0\n2,1\n{'v' * 100_000},1\n3,1\n"))
    assert len(str(error.value)) < 600


def test_a_code_does_not_make_a_cluster(saved):
    waits = {"a": [5, 6, 7, 8, 9, 999], "b": range(5, 10), "c": range(50, 71), "d": range(52, 71)}
    path = saved("clinic,wait\n" + "".join(f"{k},{w}\n" for k in waits for w in waits[k]))
    with pytest.raises(ValueError, match=r"999 in 1 of 51 cells.*missing=\[999\]"):
        wt.read_distributions(path, "clinic", "wait")
    measures = wt.read_distributions(path, "clinic", "wait", missing=[999])
    a, b, c, d = wt.WassersteinKMeans(2, random_state=0).fit(measures).labels_
    assert a == b != c == d


def test_a_code_in_memory_is_refused_too():
    ages = np.random.default_rng(0).integers(20, 90, 200).astype(float)
    ages[::10] = 888888
    X, grades = pd.DataFrame({"age": ages}), np.arange(200) % 3
    with pytest.raises(ValueError, match=r"'age' holds 888888 in 20 of 200 cells.*missing="):
        wt.GradedFeatures(X, grades)
    assert wt.GradedFeatures(X, grades, missing=[888888]).features.age.isna().sum() == 20


def test_a_list_with_one_route_for_each_place_is_no_matrix(saved):
    routes = wt.read_costs(saved("from_id,to_id,minutes\n1,10,5\n2,20,4\n3,10,30\n"))
    np.testing.assert_array_equal(routes[["10", "20"]], [[5, np.nan], [np.nan, 4], [30, np.nan]])


@pytest.mark.parametrize("cell", ["#REF!", "#DIV/0!"])
def test_a_spreadsheets_error_in_a_matrix_is_named(saved, cell):
    with pytest.raises(ValueError, match=f"line 3: 'Y' .*'{cell}'"):
        wt.read_costs(saved(f"place,X,Y,Z\nA,1,2,3\nB,4,{cell},6\nC,7,8,9\n"))


def test_predictions_with_no_true_grade_can_be_skipped(saved):
    path = saved("grade,predicted\n1,1\n,2\n2,2\n3,3\n")
    with pytest.raises(ValueError, match=r"line 3.*skip_bad"):
        wt.read_predictions(path)
    with pytest.warns(UserWarning, match="left out: line 3"):
        assert wt.read_predictions(path, skip_bad=True).grades.tolist() == [0, 1, 2]


def test_options_may_hold_numpys_numbers():
    options = {"missing": np.array([7]), "replace": {np.int64(5): np.float32(4)}}
    data = wt.GradedFeatures(pd.DataFrame({"x": [1.5, 5, 7]}), [0, 1, 0], **options)
    np.testing.assert_array_equal(data.features["x"], [1.5, 4, np.nan])
    assert data.read_with == {"missing": [7], "replace": {"5": 4}}


@pytest.mark.parametrize(
    ("text", "decimal", "number"),
    [
        ("40,889", ",", 40.889),
        ("\u221273.5", None, -73.5),
        ("47,439", ".", 47439),
        ("47.439", ",", 47439),
        ("1.234,5", ",", 1234.5),
        ("1\xa0234,5", None, 1234.5),
        ("1e3", None, 1000),
        ("1,234.5", None, 1234.5),
    ],
)
def test_spellings_of_a_number(saved, text, decimal, number):
    path = saved(text_of(rows_of([text]), ";"))
    assert distributions(path, decimal=decimal) == named([number])


def test_no_thousands_follow_a_zero(saved):
    with pytest.raises(ValueError, match="'0,125', which contradicts the decimal mark"):
        distributions(saved(text_of(rows_of(["0,125"]), ";")), decimal=".")


def test_only_a_total_may_end_a_file_with_a_short_row(saved):
    text = "place,wait,pain\nAsh,1,5\nElm,2,6\n"
    assert list(wt.read_distributions(saved(text + "Sum,3\n"), "place", "wait")) == ["Ash", "Elm"]
    with pytest.raises(ValueError, match="line 4: the last row has 2 of 3 cells"):
        wt.read_distributions(saved(text + "Sumner,4\n"), "place", "wait")


def test_an_open_table_has_read_only_its_start(saved):
    rows = "Ash;1\n" * 500
    path = saved(f"Waits, by place;2020\nPlace;Wait (min)\n{rows}Elm;2;3\n")
    table = wt.open_table(path, ["place"])
    assert table.headings == ["Place", "Wait (min)"]
    assert (table.find("pain"), table.find("pain", "PLACE")) == (None, "Place")
    with pytest.raises(ValueError, match="line 503: 3 cells under 2 headings"):
        len(table.cells)


def test_totals_are_named_in_the_order_of_their_lines(saved):
    text = "place,North\nAsh,1\nElm,2\nSubtotal,3\nSum,3\nOak,4\nYew,5\nSubtotal,9\n"
    with pytest.warns(UserWarning, match=r"Totals are no cases: line 4, 5, 8\."):
        costs = wt.read_costs(saved(text))
    assert list(costs.index) == ["Ash", "Elm", "Oak", "Yew"]
