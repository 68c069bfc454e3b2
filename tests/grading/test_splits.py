"""No patient, and no copy of a case, is on two sides of a split."""

import dataclasses
import itertools

import numpy as np
import pandas as pd
import pytest

import wtools as wt

QUICK = {"preset": "quick", "epochs": 2, "seeds": 1, "folds": 2, "threads": 1, "progress": False}


def split_as(data, split):
    return dataclasses.replace(data, split=np.asarray(split))


def runs_of(data, folder, **options):
    """The rows that each run scored and validated on, as its file has them."""
    wt.compare(data, ["ce"], folder=folder, **QUICK | options)
    runs = []
    for path in folder.glob("runs/*.npz"):
        with np.load(path) as run:
            runs.append((run["run/rows"].tolist(), run["run/validation_rows"].tolist()))
    return runs


def numbered(shades, numbers, **labels):
    """Images whose shade is their number."""
    images = np.broadcast_to(np.uint8(numbers)[:, None, None], (60, 8, 8))
    return wt.GradedImages.from_arrays(images, shades.grades, synthetic=True, **labels)


def splits_seen(spy):
    """The numbers of the images that each network trained on, and then validated on."""
    calls = [(mode, (255 * batch[:, 0, 0, 0]).round().int().tolist()) for mode, batch in spy.seen]
    return [(first[1], second[1]) for first, second in itertools.pairwise(calls) if first[0]]


WATCHED = {"frozen": False, "epochs": 1, "learning_rate": 0.1, "augment": "none", "progress": False}


@pytest.mark.filterwarnings("ignore:images")
@pytest.mark.parametrize("has_patients", [True, False])
def test_folds_keep_patients_and_identical_images_together(shades, spy, has_patients):
    numbers = np.arange(60)
    numbers[[10, 20]] = numbers[[1, 11]]  # A chain that ties three patients together.
    data = numbered(shades, numbers, patients=shades.patients if has_patients else None)
    group = (
        np.where(np.isin(numbers // 2, [0, 5, 10]), 0, numbers // 2) if has_patients else numbers
    )
    comparison = wt.compare(
        data, ["ce"], preset="quick", backbone=spy, seeds=[3], folds=5, members=3, **WATCHED
    )
    folds = comparison.predictions().groupby("fold")["image"].agg(list)
    assert sorted(folds.sum()) == list(range(60))
    splits = splits_seen(spy)
    assert len(splits) == 15
    for member, (training, validation) in enumerate(splits):
        parts = [set(group[rows]) for rows in (training, validation, folds[member // 3])]
        assert sum(map(len, parts)) == len(set.union(*parts)) == (28 if has_patients else 58)


def test_a_runs_file_names_the_rows_that_it_validated_on(shades, spy, tmp_path):
    runs = runs_of(numbered(shades, range(60)), tmp_path, backbone=spy, **WATCHED)
    assert sorted(rows for _, rows in runs) == sorted(rows for _, rows in splits_seen(spy))


@pytest.mark.filterwarnings("ignore:images")
def test_a_patient_of_the_validation_split_is_left_out_of_training(shades, spy):
    split = np.repeat(["train", "val"], [47, 13])
    data = numbered(shades, range(60), patients=shades.patients, split=split)
    wt.train(data, "ce", preset="quick", backbone=spy, **WATCHED)
    ((training, validation),) = splits_seen(spy)
    assert (sorted(training), validation) == (list(range(46)), list(range(47, 60)))


@pytest.mark.slow
@pytest.mark.parametrize("members", [1, 2])
def test_scored_images_have_no_say_in_the_model(shades, members):
    split = np.repeat(["train", "val", "test"], [36, 12, 12])
    images, grades = shades.pixels(8).copy(), shades.grades.copy()
    images[48:], grades[48:] = 255 - images[48:], 0
    method = wt.method("w1", reading="thresholds", temperature=True, name="tuned")
    options = QUICK | {"folds": None, "early_stopping": True, "weight_decay": (0, 1)}
    first, second = (
        wt.compare(data, [method], members=members, **options).model("tuned").grade(shades)
        for data in (
            wt.GradedImages.from_arrays(shades.pixels(8), shades.grades, split=split),
            wt.GradedImages.from_arrays(images, grades, split=split),
        )
    )
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_training_alone_uses_neither_the_test_split_nor_its_patients(shades):
    split, images = np.repeat(["train", "test"], [47, 13]), shades.pixels(8).copy()
    images[46:] = 255 - images[46:]  # Image 46 is a test patient's.
    first, second = (
        wt.GradedImages.from_arrays(each, shades.grades, patients=shades.patients, split=split)
        for each in (shades.pixels(8), images)
    )
    with pytest.warns(UserWarning):
        first, second = (
            wt.train(data, preset="quick", epochs=2, progress=False).predict_proba(shades)
            for data in (first, second)
        )
    np.testing.assert_array_equal(first, second)


def test_a_patient_on_both_sides_is_left_out_of_training(shades, tmp_path):
    data = split_as(shades, np.repeat(["train", "test"], [47, 13]))
    with pytest.warns(UserWarning) as caught:
        ((scored, validation),) = runs_of(data, tmp_path, members=5, folds=None)
    assert "1 of 60 images, such as 46" in str(caught[0].message)
    assert "Patients on both sides" in str(caught[1].message)
    assert scored == list(range(47, 60))
    # With five members, every training image is some member's validation image.
    assert sorted(validation) == list(range(46))


@pytest.mark.slow
@pytest.mark.parametrize("members", [1, 5])
def test_cross_validation_scores_each_patient_by_a_model_that_never_saw_them(
    shades, tmp_path, members
):
    data = split_as(shades, np.repeat(["train", "val"], [48, 12]))
    runs = runs_of(data, tmp_path, members=members, seeds=2, epochs=1)
    for scored, validation in runs:
        assert not set(data.patients[scored]) & set(data.patients[validation])
        assert set(data.split[validation]) != {"val"}
    assert len({tuple(scored) for scored, _ in runs}) == 4  # Each seed draws other folds.


def test_with_no_test_split_the_validation_split_is_scored_and_not_tuned_on(shades, tmp_path):
    data = split_as(shades, np.repeat(["train", "val"], [48, 12]))
    ((scored, validation),) = runs_of(data, tmp_path, folds=None)
    assert scored == list(range(48, 60)) and max(validation) < 48


def test_a_learning_curve_draws_nested_sets_of_whole_patients(graded, tmp_path):
    data = graded(200, split=np.repeat(["train", "val", "test"], [120, 30, 50]))

    def used(size, seed=0):
        folder, options = tmp_path / f"{size}-{seed}", {"preset": "table", "folds": None}
        ((scored, validation),) = runs_of(data, folder, train_size=size, seeds=[seed], **options)
        assert scored == list(range(150, 200))
        recipe = wt.load_comparison(folder).settings["recipe"]
        assert recipe["weight_decay"][1] == pytest.approx(1 / size)
        return set(validation)

    few, other_few, more = used(41), used(41, seed=1), used(100)
    assert (len(few), len(more)) == (40, 100) and few < more and few != other_few
    assert max(more) < 150 and {row ^ 1 for row in few} == few
    for size, message in (151, "only 150 cases"), (0.5, "whole number"), (-3, "whole number"):
        with pytest.raises(ValueError, match=message):
            used(size)
