"""GradedFeatures from what is in memory, and its audit. The tables are synthetic."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import torch

import wtools as wt

RNG = np.random.default_rng(0)
GRADES = RNG.integers(0, 4, 200)
HONEST = pd.DataFrame(
    {
        "marker": GRADES + RNG.normal(0, 0.5, 200),
        "age": RNG.integers(20, 90, 200),
        "site_id": RNG.integers(1, 6, 200),
        "sex": RNG.choice(["f", "m"], 200),
        "lipid": RNG.permutation(5000)[:200],
        "rare": (np.arange(200) < 3).astype(int),
        "constant": 1,
    }
)
NUMBERS = [[1.0, 2.0], [3.0, 4.0], [5.0, 7.0]]


@pytest.mark.parametrize("make", [list, np.array, torch.tensor, pd.DataFrame])
def test_any_container_gives_one_set(make):
    data = wt.GradedFeatures(make(NUMBERS), [0, 2, 1])
    assert data.features.to_numpy().tolist() == NUMBERS
    assert (data.grade_names, data.has_headings) == (("0", "1", "2"), False)
    assert data.fingerprint == wt.GradedFeatures(NUMBERS, [0, 2, 1]).fingerprint


def test_kinds_and_missing_values():
    X = {
        "smoker": pd.array([True, None, False]),
        "dose": ["1,5", "NA", "2"],
        "clinic": pd.Categorical([7, 7, None]),
        "pain": ["None", " mild ", None],
    }
    data = wt.GradedFeatures(X, [0, 1, 1])
    features = data.features
    assert list(data.kinds.values()) == ["number", "number", "text", "text"]
    np.testing.assert_array_equal(features.iloc[:, :2], [[1, 1.5], [np.nan, np.nan], [0, 2]])
    assert features.iloc[:, 2:].to_numpy().T.tolist() == [["7", "7", None], ["none", "mild", None]]


def test_codes_stay_text_in_a_subset_and_a_pickle():
    data = wt.GradedFeatures({"clinic": pd.Categorical([7, 8, None])}, [0, 1, 1], patients=[*"aab"])
    for rows in ([2], [0, 1], []):
        part = pickle.loads(pickle.dumps(data)).subset(rows)
        assert part.kinds == {"clinic": "text"}
        assert part.row_hashes.tolist() == data.row_hashes[rows].tolist()
        assert part.patients.tolist() == data.patients[rows].tolist()
        assert not part.audit().giveaways


def test_grades_from_votes_and_from_an_ordered_categorical():
    data = wt.GradedFeatures(NUMBERS, votes=[[1, 0, 1], [0, 1, 2], [1, 1, 1]])
    assert data.grades.tolist() == [0, 2, 1]
    words = pd.Categorical(["low", "high", "low"], ["low", "mid", "high"], ordered=True)
    data = wt.GradedFeatures(NUMBERS, words)
    assert (data.grades.tolist(), data.grade_names) == ([0, 2, 0], ("low", "mid", "high"))


@pytest.mark.parametrize(
    ("X", "options", "cause"),
    [
        (NUMBERS, {"grades": [0, 1]}, "3 rows, but grades"),
        (NUMBERS, {"grades": [*"abc"]}, "order of the grades is unknown"),
        (NUMBERS, {"votes": [[1, 0], [0, 0], [0, 1]]}, "no rater in row 1"),
        (NUMBERS, {"votes": [[0.5, 0.5]] * 3}, "cannot be 0.5"),
        ({"a": [1, np.inf]}, {"grades": [0, 1]}, "row 1: 'a' holds 'inf'"),
        ({"a": pd.to_datetime(["2020-01-01"])}, {"grades": [0]}, "dates and times"),
        ({"a": [1, 2, "<3"]}, {"grades": [0, 1, 1]}, "row 2: 'a' .* holds '<3'"),
    ],
)
def test_bad_input_is_named(X, options, cause):
    with pytest.raises(ValueError, match=cause):
        wt.GradedFeatures(X, **options)


def test_honest_features_pass_the_audit():
    assert not wt.GradedFeatures(HONEST, GRADES).audit()


@pytest.mark.parametrize(
    "column",
    [
        {"n": RNG.permutation(200) + 1001},
        {"n": np.sort(RNG.permutation(5000)[:200])},
        {"chart": RNG.integers(10**7, 10**8, 200)},
        {"code": [f"P{row // 2}" for row in range(200)]},
        {"PatientID": RNG.integers(0, 4000, 50).repeat(4)},
    ],
)
def test_ids_are_named(column):
    audit = wt.GradedFeatures(HONEST.assign(**column), GRADES).audit()
    assert [case.split()[0] for case in audit.id_columns] == list(map(repr, column))
    assert not audit.giveaways


@pytest.mark.parametrize(
    "leak",
    [
        GRADES,
        np.where(np.arange(200) < 4, 3 - GRADES, GRADES),
        np.where(np.arange(200) % 3, -GRADES + RNG.uniform(0, 0.9, 200), np.nan),
        np.array(["watch", "drops", "laser", "surgery"])[GRADES],
        np.array([2, 0, 3, 1])[GRADES],
        GRADES >= 2,
        np.where(GRADES == 3, RNG.normal(size=200), np.nan),
    ],
    ids=["copy", "near copy", "binned", "words", "recoded", "one cut", "filled if severe"],
)
def test_giveaways_are_named(leak):
    audit = wt.GradedFeatures(HONEST.assign(leak=leak), GRADES).audit()
    assert [case.split()[0] for case in audit.giveaways] == ["'leak'"]


def test_chance_is_no_giveaway():
    X = np.random.default_rng(1).normal(size=(10, 2000))
    assert not wt.GradedFeatures(X, np.arange(10) % 2).audit().giveaways


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("seed", range(5))
def test_the_best_thresholds_agree_with_trying_them_all(seed, sign):
    rng, levels = np.random.default_rng(seed), np.arange(20).repeat(30)
    grades = np.digitize(levels + rng.normal(0, 0.2, 600), [4.5, 9.2, 14.8])
    rules = itertools.combinations(range(20), 3)
    best = max((np.digitize(levels, cuts) == grades).sum() for cuts in rules)
    (found,) = wt.GradedFeatures({"size": sign * (levels + 0.5)}, grades).audit().giveaways
    assert best < 600 and f"alone gives the grade of {best} of 600 rows" in found


def test_a_copied_row_is_a_leak_but_a_common_one_is_not():
    split = ["train"] * 200 + ["test"]
    rows = [*range(200), 0]
    data = wt.GradedFeatures(HONEST.iloc[rows], GRADES[rows], split=split, names=range(201))
    assert data.audit().leaked_images == ("0 (train), 200 (test)",)
    coarse = HONEST[["site_id", "sex"]].iloc[rows]
    assert not wt.GradedFeatures(coarse, GRADES[rows], split=split).audit()


def test_a_code_among_the_grades_leaves_its_case_out_of_either_kind_of_set():
    images = np.arange(48, dtype=np.uint8).reshape(3, 4, 4)
    for make, inputs in ((wt.GradedFeatures, NUMBERS), (wt.GradedImages.from_arrays, images)):
        with pytest.warns(UserWarning, match="1 cases are left out"):
            data = make(inputs, [2, 99, 1], patients=list("abc"), missing=[99])
        assert (data.labels.tolist(), data.patients.tolist()) == ([2, 1], ["a", "c"])
        assert data.row_hashes.tolist() == make(inputs, [2, 1, 1]).row_hashes[::2].tolist()
