"""A model reads new rows as it read those of training, and answers in the user's labels."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest

import wtools as wt

QUICK = {"preset": "quick", "epochs": 30, "progress": False}


pytestmark = pytest.mark.filterwarnings("ignore::wtools.readers.AuditWarning")


def visits(n=60, seed=1):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": [f"v{seed}-{row}" for row in range(n)],
            "crp": rng.lognormal(1, 0.5, n).round(2),
            "fever": rng.normal(37.5, 0.7, n).round(1),
            "site": rng.choice(["Zürich", "Bern"], n),
        }
    )


def ranks_of(table):
    return np.digitize(table["crp"], [2.2, 3.4])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("model"), visits(600, 0)
    table = table.assign(stage=ranks_of(table) + 1).astype({"crp": object})
    table.loc[:9, "crp"], table.loc[10:19, "crp"], table.loc[:9, "site"] = "<0.5", 999, "refused"
    options = {"missing": [999, "refused"], "replace": {"<0.5": 0.25}}
    table.to_csv(folder / "known.csv", index=False)
    data = wt.read_graded_table(folder / "known.csv", grade="stage", **options)
    wt.train(data, **QUICK).save(folder / "grader.npz")
    return wt.load_model(folder / "grader.npz")


@pytest.fixture
def written(tmp_path):
    def write(table, tail="", **options):
        table.to_csv(tmp_path / "new.csv", index=False, **options)
        with (tmp_path / "new.csv").open("a") as file:
            file.write(tail)
        return tmp_path / "new.csv"

    return write


@pytest.mark.slow
@pytest.mark.parametrize(
    ("labels", "headings"),
    [
        ([0, 1, 2], ["p0", "p1", "p2"]),
        ([1, 2, 3], ["p(1)", "p(2)", "p(3)"]),
        ([-1, 0, 1], ["p(-1)", "p(0)", "p(1)"]),
        ([3, 2, 1], ["p(3)", "p(2)", "p(1)"]),
        ([0.5, 1.0, 1.5], ["p(0.5)", "p(1)", "p(1.5)"]),
        (["3", "4a", "4b"], ["p(3)", "p(4a)", "p(4b)"]),
        (["well", "ill", "dire"], ["p0", "p1", "p2"]),
    ],
)
def test_every_grade_that_comes_back_is_a_label(labels, headings, tmp_path):
    known, new = visits(400, 0)[["crp"]], pd.DataFrame({"crp": [1.0, 2.8, 6.0]})
    grades = pd.Categorical.from_codes(ranks_of(known), labels, ordered=True)
    trained = wt.train(wt.GradedFeatures(known, grades), calibration=0.4, **QUICK)
    trained.save(tmp_path / "grader.npz")
    for model in (trained, wt.load_model(tmp_path / "grader.npz")):
        table = model.grade(new, referral=model.referral(labels[1], 0.8, 0.8), coverage=0.5)
        assert model.predict(new).tolist() == labels
        assert [table[column].tolist() for column in ("low", "grade", "high")] == [labels] * 3
        assert table["refer"].tolist()[::2] == [False, True]
        assert table.iloc[:, -3:].idxmax(axis=1).tolist() == headings


def test_truth_values_come_back_as_such():
    known = visits(200)[["crp"]]
    model = wt.train(wt.GradedFeatures(known, known["crp"] > 3), **QUICK)
    assert model.predict(pd.DataFrame({"crp": [1.0, 6.0]})).tolist() == [False, True]


def test_one_patient_gets_one_grade(model):
    new = visits()
    for one in (new.iloc[5], new.iloc[5].to_dict()):
        assert model.predict(one).tolist() == [model.predict(new)[5]]
        np.testing.assert_allclose(model.predict_proba(one), model.predict_proba(new)[5:6])
        assert model.grade(one)["name"].tolist() == [new["id"][5]]


def test_the_tables_options_are_taken(model, written, tmp_path):
    new = visits()
    expected, path = model.grade(new), written(new, encoding="cp1252", sep=";", decimal=",")
    with pytest.raises(ValueError, match="encoding="):
        model.grade(path)
    pd.testing.assert_frame_equal(model.grade(path, encoding="cp1252", decimal=","), expected)
    with pd.ExcelWriter(path := tmp_path / "new.xlsx") as book:
        visits(seed=2).to_excel(book, sheet_name="May", index=False)
        new.to_excel(book, sheet_name="June", index=False)
    with pytest.raises(ValueError, match="sheet="):
        model.predict(path)
    assert model.predict(path, sheet="June").tolist() == expected["grade"].tolist()
    with pytest.raises(TypeError, match="'shet'"):
        model.predict_proba(path, shet="June")


@pytest.mark.parametrize(
    ("cell", "options", "meaning"),
    [
        (2.0, {}, 2.0),
        (8888, {"missing": [8888]}, np.nan),
        (-9, {"missing": {"crp": -9}}, np.nan),
        (8888, {"missing": []}, 8888),
        (">50", {"replace": {">50": 60}}, 60),
    ],
)
def test_what_training_explained_stays_so_beside_new_options(
    model, written, cell, options, meaning
):
    coded, plain = visits().astype({"crp": object}), visits()
    coded.loc[:2, "crp"], coded.loc[3, "site"] = ["<0.5", 999, cell], "refused"
    plain.loc[:2, "crp"], plain.loc[3, "site"] = [0.25, np.nan, meaning], None
    expected = model.predict_proba(plain, missing=[])
    for rows in (coded, written(coded)):
        np.testing.assert_allclose(model.predict_proba(rows, **options), expected)
        if options:
            with pytest.raises(ValueError, match=f"'crp'.*{cell}.*{min(options)}="):
                model.predict(rows)


def test_a_code_is_refused_for_one_patient(model):
    with pytest.raises(ValueError, match=r"'fever' holds 9999 .*missing=\[9999\]"):
        model.predict({"crp": 2, "fever": 9999, "site": "Bern"})


def test_a_total_keeps_its_place_and_has_no_grade(model, written):
    new, options = visits(), {"referral": model.referral(3, 0.8, 0.8), "coverage": 0.8}
    path = written(new, f"Total,{new['crp'].sum():.2f},{new['fever'].sum():.1f},\n")
    table = model.grade(path, **options)
    assert table["name"].iloc[-1] == "Total" and table.iloc[-1, 1:].isna().all()
    pd.testing.assert_frame_equal(table[:-1], model.grade(new, **options), check_dtype=False)
    np.testing.assert_array_equal(model.predict(path), [*model.predict(new), np.nan])
    assert np.isnan(model.predict_proba(path)[-1]).all()


def test_a_file_that_was_cut_off_is_refused(model, written):
    with pytest.raises(ValueError, match="line 62"):
        model.grade(written(visits(), "last,2."))


@pytest.mark.parametrize("n", [1, 60])
@pytest.mark.parametrize(("column", "factor"), [("crp", 1000), ("fever", 1000), ("fever", 0.001)])
def test_other_units_are_refused_with_both_ranges(model, n, column, factor):
    new = visits(n)
    new[column] *= factor
    now = f"{new[column].min():g} to {new[column].max():g}"
    with pytest.raises(ValueError, match=rf"'{column}' ran from about \d+ to \d+ in .* {now}\."):
        model.predict(new)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fever": lambda table: 32 + 1.8 * table["fever"]}, "'fever' ran from about 3.* now runs"),
        ({"crp": np.nan}, "'crp' ran from about 0 to .* empty in all 60"),
        ({"site": None}, "'site' had values .* empty in all 60"),
    ],
)
def test_a_changed_column_is_refused_by_every_way_in(model, written, change, message):
    new = visits().assign(**change)
    graded = wt.GradedFeatures(new.drop(columns="id"), np.arange(60) % 3 + 1)
    for ask, rows in ((model.grade, written(new)), (model.predict, new), (model.evaluate, graded)):
        with pytest.raises(ValueError, match=message):
            ask(rows)


def test_a_sicker_clinic_one_extreme_and_one_patients_gaps_pass(model):
    new = visits()
    model.predict(new.assign(crp=3 * new["crp"], fever=new["fever"] + 2))
    model.predict(new[:1].assign(crp=250))
    model.predict(new[:3].assign(crp=np.nan))


def test_no_grade_of_the_real_tables_looks_like_other_units(real_data):
    for name in ("winequality-red", "abalone_ord", "auto_riskness"):
        table = pd.read_csv(real_data / "ordinal_tables" / f"{name}.csv", comment="#")
        grades = table.pop("response")
        known = wt.GradedFeatures(table[::2], grades[::2], patients=False)
        model = wt.train(known, **QUICK | {"epochs": 1})
        for _, rows in table[1::2].groupby(grades):
            assert len(model.predict(rows)) == len(rows)


@pytest.mark.slow
def test_a_long_id_costs_no_memory(written):
    def peak(length):
        table = visits(2000).assign(stage=ranks_of)
        table.loc[7, "id"] = "x" * length
        path = written(table)
        tracemalloc.start()
        with warnings.catch_warnings(record=True) as caught:
            model = wt.train(wt.read_graded_table(path, grade="stage"), **QUICK | {"epochs": 1})
            assert len(model.grade(path)["name"][7]) == length
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert all(len(str(each.message)) < 2000 for each in caught)
        return most

    assert peak(10) + 5e6 > peak(100_000)  # An array of fixed width would take 800 MB.


@pytest.mark.parametrize("options", [{"missing": {"cpr": 0}}, {"replace": {"cpr": {0: 1}}}])
def test_an_option_that_can_have_no_effect_is_not_passed_over(model, written, options):
    for rows in (visits(), written(visits())):
        with pytest.raises(ValueError, match=r"names 'cpr'.*'crp'"):
            model.predict(rows, **options)
    graded = wt.GradedFeatures(visits().drop(columns="id"), np.arange(60) % 3)
    with pytest.warns(UserWarning, match=f"ignores {min(options)}="):
        model.predict(graded, **options)


def test_options_by_heading_reach_columns_that_are_matched_by_position():
    known = visits(200)[["id", "crp", "fever"]]
    options = {"missing": {"id": "none", "fever": 37.5}, "replace": {"crp": {1: 6}}}
    with pytest.warns(UserWarning, match="'id'"):
        model = wt.train(wt.GradedFeatures(known, ranks_of(known), **options), **QUICK)
    expected = model.predict_proba(pd.DataFrame({"crp": [6, 2], "fever": [np.nan, np.nan]}))
    found = model.predict_proba([[1, 37.5], [2, 39]], missing={"fever": 39})
    np.testing.assert_allclose(found, expected)
