"""Ids, and the grade under another name, are no features. All tables here are made up."""

import numpy as np
import pandas as pd
import pytest

import wtools as wt

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def records(heading, ids, n_rows=5):
    """Each record has its own twelve measurements, and a stage that is pure noise."""
    rng = np.random.default_rng(0)
    record = np.repeat(np.arange(len(ids)), n_rows)
    values = rng.normal(size=(len(ids), 12))[record] + rng.normal(0, 0.05, (len(record), 12))
    table = pd.DataFrame(values.round(3)).add_prefix("x")
    table[heading], table["stage"] = np.array(ids)[record], rng.integers(0, 4, len(ids))[record]
    return table


@pytest.fixture(params=["file", "memory"])
def read(request, saved):
    def read(table, **options):
        if request.param == "file":
            return wt.read_graded_table(saved(table.to_csv(index=False)), **options)
        return wt.GradedFeatures(table.drop(columns="stage"), table["stage"], **options)

    return read


@pytest.mark.slow
@pytest.mark.parametrize("n_rows", [2, 5, 30])
@pytest.mark.parametrize(
    ("heading", "ids"),
    [
        ("record_id", range(1, 61)),
        ("ID", range(1, 61)),
        ("MRN", range(4_100_007, 4_106_007, 100)),
        ("animal", [f"M-{k:03}" for k in range(60)]),
        ("tube", range(1, 61)),
    ],
)
def test_an_id_that_repeats_is_the_patient(read, heading, ids, n_rows):
    data = read(records(heading, list(ids), n_rows))
    assert len(set(data.patients)) == 60 and heading not in data.features
    assert heading in str(data.audit())


@pytest.mark.slow
def test_noise_scores_near_nothing(saved):
    data = wt.read_graded_table(saved(records("record_id", range(1, 61)).to_csv(index=False)))
    result = wt.compare(data, ["ce"], seeds=1, progress=False)
    assert abs(result.scores()["qwk"].mean()) < 0.3


@pytest.mark.parametrize("recoded", [[10, 20, 30, 40], [3, 0, 2, 1], ["no", "pill", "jab", "op"]])
def test_the_grade_under_another_name_is_left_out_unless_asked_for(read, recoded):
    table = records("record_id", range(200), 1)
    table["plan"] = np.array(recoded)[table["stage"]]
    data = read(table)
    assert list(data.features) == [f"x{k}" for k in range(12)]
    assert "'plan' is the grade under another name" in str(data.audit())
    assert {"plan", "record_id"} <= set(read(table, keep=["plan", "record_id"]).features)


def test_a_strong_measurement_stays(read):
    table = records("record_id", range(200), 1)
    table["size"] = (table["stage"] + np.random.default_rng(1).normal(0, 0.15, 200)).round(2)
    assert "size" in read(table).features


def test_an_id_with_no_telling_heading_is_known_by_its_grades(read):
    table = records("tube", range(1, 61))
    table.loc[::5, "stage"] = 0
    assert len(set(read(table).patients)) == 60


def test_an_age_that_the_table_is_sorted_by_stays(read):
    table = records("age", range(30, 90))
    table["stage"] = ((table["age"] - 30) / 15).astype(int)
    table.loc[::5, "stage"] = 0
    assert "age" in read(table).features


def test_an_array_has_patients_too():
    table = records("record", range(1, 61))
    data = wt.GradedFeatures(table.drop(columns="stage").to_numpy(), table["stage"])
    assert len(set(data.patients)) == 60 and data.features.shape[1] == 12


def test_misspelt_patients_are_not_ignored():
    with pytest.raises(TypeError, match="'patient'"):
        wt.GradedFeatures([[1.5], [2.5]], [0, 1], patient=["a", "a"])
