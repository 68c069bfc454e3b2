"""What the reader of graded images decides for itself is right, and is shown."""

import warnings

import numpy as np
import pytest
from PIL import Image

import wtools as wt

pytestmark = pytest.mark.filterwarnings("ignore:.*rows are in use")


@pytest.fixture
def read(tmp_path):
    """Writes scans of noise, and masks of two shades, and reads a table or else the folders."""

    def read(table=None, scans=(), masks=(), **options):
        rng = np.random.default_rng(0)
        for name in (*scans, *masks):
            pixels = rng.integers(0, 256, (8, 8), np.uint8)
            (path := tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels // 128 * 255 if name in masks else pixels).save(path)
        if table is None:
            return wt.read_graded_images(tmp_path / "set", **options)
        (tmp_path / "t.csv").write_text(table, encoding="utf-8")
        return wt.read_graded_images(tmp_path / "t.csv", tmp_path / "set", **options)

    return read


def listing(names):
    rows = "".join(f"{name},{row % 2}\n" for row, name in enumerate(names))
    return f"image,grade\n{rows}", [f"{name}.png" for name in names]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("form", "sides"),
    [
        ("Patient{:03}_{}", "LR"),
        ("9{:06}{}", "LR"),
        ("{}-{}", ("OD", "os")),
        ("p{} {} eye", ("Left", "RIGHT")),
        ("{1}_{0}", ("left", "right")),
        ("knee_{1}_{0:03}", "LR"),
        ("R{}_{}_CC", "LR"),
        ("P{}/{}", ("left", "right")),
        ("case{}{}Eye", ("Left", "Right")),
    ],
)
def test_both_sides_are_one_patient(read, form, sides):
    names = [form.format(number, side) for number in range(1, 13) for side in sides]
    with pytest.warns(UserWarning, match=r"names of 24 images.*12 patients.*--no-patient"):
        data = read(*listing(names))
    assert not data.audit()
    assert data.patients[::2].tolist() == data.patients[1::2].tolist()
    assert len(set(data.patients)) == 12
    assert read(*listing(names), patient=False).patients is None


def test_an_odd_name_is_reported_and_the_others_keep_their_patients(read):
    table, files = listing(["10_left", "10_right", "3_left", "3_right (1)", "7_left", "spare"])
    data = read(table + "Total,3\n", files)
    assert data.patients.tolist() == ["10", "10", "3", "3", "7", "spare"]
    audit = data.audit()
    assert "3_right (1) to '3'" in str(audit) and "no cases: line 8" in str(audit)
    assert [doubt.split()[0] for doubt in audit.unknown_patients] == ["spare"]


@pytest.mark.parametrize(
    "names",
    [
        ["p1_a", "p1_b", "p2_a", "p2_b"],
        ["IMG1_L", "IMG2_R", "IMG3_L", "IMG4_R"],
        ["p1_v1_L", "p1_v1_R", "p1_v2_L", "p1_v2_R"],
    ],
)
def test_where_patients_cannot_be_told_the_audit_is_not_clean(read, names):
    data = read(*listing(names))
    assert data.audit() and "No problems" not in str(data.audit())
    assert "--patient-pattern" in data.audit().unknown_patients[0]


def test_training_repeats_that_patients_are_unknown():
    images = np.random.default_rng(0).integers(0, 256, (10, 8, 8), np.uint8)
    data = wt.GradedImages.from_arrays(images, np.arange(10) % 2)
    with pytest.warns(UserWarning, match="Patients that cannot be told"):
        wt.train(data, "ce", preset="quick", epochs=1, progress=False)


def test_a_pattern_names_the_patient(read):
    table = listing(["p1_a", "p1_b", "p2_a", "other"])
    with pytest.raises(ValueError, match="empty patient: 1"):
        read(*table, patient_pattern=r"p(\d+)_")
    data = read(*table, patient_pattern=r"p(\d+)_", skip_bad=True)
    assert data.patients.tolist() == ["1", "1", "2"] and not data.audit().unknown_patients


@pytest.mark.parametrize(
    "folders",
    [
        ("0_none", "1 - Mild", "2 (severe)"),
        ("Grade 8", "grade 9", "Grade_10"),
        ("KL0", "KL1", "KL2"),
        ("3 probably benign", "4a low", "4b moderate"),
    ],
)
def test_numbered_folders_are_in_order_and_keep_their_names(read, folders):
    data = read(scans=[f"{folder}/a.png" for folder in folders])
    assert data.grade_names == folders
    assert [folders[grade] for grade in data.grades] == [name[:-6] for name in data.names]


@pytest.mark.parametrize(
    "folders", [("T1", "N2"), ("1 mild", "1 severe"), ("1-2", "3"), ("1+", "2")]
)
def test_numbers_that_give_no_order_are_refused(read, folders):
    with pytest.raises(ValueError, match="--grades"):
        read(scans=[f"{folder}/a.png" for folder in folders])


def test_namesakes_are_told_apart_by_their_rows_split_and_grade(read, tmp_path):
    files = ["train/0/a.png", "test/0/a.png", "train/1_mild/a.png"]
    data = read("image,grade,split\na.png,0,train\na.png,0,test\na,1,Training\n", files)
    expected = [np.asarray(Image.open(tmp_path / "set" / name)) for name in files]
    np.testing.assert_array_equal(data.pixels(8)[..., 0], expected)
    assert len(read()) == 3


@pytest.mark.parametrize(
    "mask", ["0/scan 1_mask.png", "0/masks/scan 1.png", "0/scan 1_tumor.png", "0/gt_scan 1.png"]
)
def test_a_mask_in_a_grade_folder_is_counted_and_not_graded(read, mask):
    scans = ["0/scan 1.png", "0/scan 1_b.png", "1/scan 2.png"]
    with pytest.warns(UserWarning, match="1 of 4 images were taken for masks.*--keep-masks"):
        assert read(None, scans, [mask]).names.tolist() == scans
    assert len(read(keep_masks=True)) == 4


@pytest.mark.parametrize(
    ("scan", "mask", "cell"),
    [
        ("images/{}.png", "masks/{}.png", "{}"),
        ("images_and_masks/{}.png", "images_and_masks/masks/{}.png", "{}.png"),
        ("{}.png", "outlines/{}.png", "{}.png"),
        ("{}.jpg", "{}.png", "{}.jpg"),
    ],
)
def test_a_mask_never_stands_in_for_a_missing_image(read, scan, mask, cell):
    table = "image,grade\n" + "".join(f"{cell.format(name)},0\n" for name in "abc")
    with pytest.raises(ValueError, match="1 of 3 rows") as error:
        read(table, list(map(scan.format, "ab")), list(map(mask.format, "abc")))
    assert error.value.audit.missing[0].startswith("c")


@pytest.mark.parametrize("options", [{}, {"grades": [2, 3, 4, 5], "skip_bad": True}])
def test_birads_0_is_left_out_and_listed(read, options):
    table = "image,BI-RADS\n" + "".join(f"{n},{n}\n" for n in (0, 2, 3, 4, 5))
    with pytest.warns(UserWarning, match=r"4 of 5 rows(?s:.*)0 \(t\.csv, line 2\)"):
        data = read(table, [f"{n}.png" for n in range(6)], **options)
    assert data.grade_names == ("2", "3", "4", "5") and data.grades.tolist() == [0, 1, 2, 3]
    assert len(read(table, grades=[0, 2, 3, 4, 5])) == 5
    with pytest.warns(UserWarning, match="0 was taken for the lowest grade"):
        assert len(read(table.replace("BI-RADS", "grade"))) == 5
    with pytest.raises(ValueError, match="1 of 3 rows") as refusal:
        read("image,grade,patient\n0,0,a\n1,1,\n2,2,b\n")
    assert "0 was taken" not in str(refusal.value)  # The 1 only lacks its patient.


def test_the_grade_may_be_in_either_of_two_columns(read):
    table, files = "image,left,right\na,1,\nb,,0\nc,2,2.0\nd,NA,1\n", [f"{n}.png" for n in "abcd"]
    assert read(table, files, grade=["left", "right"]).grades.tolist() == [1, 0, 2, 1]
    with pytest.raises(ValueError, match="give both as grade="):
        read(table, grade="left")
    with pytest.raises(ValueError, match="line 4: 'left' and 'right' hold 2 and 3"):
        read(table.replace("2.0", "3"), grade=["left", "right"])


def test_a_choice_between_columns_is_listed(read):
    with warnings.catch_warnings(action="error"):
        data = read("image,label,grade,patient\na,1,0,p\nb,0,1,q\n", ["a.png", "b.png"])
    assert not data.audit()
    assert "2 rows was read from 'grade', and not from 'label'" in str(data.audit())


def test_options_that_need_a_table_are_not_ignored_in_silence(read):
    with pytest.warns(UserWarning, match="ignores patient="):
        read(None, ["0/a.png", "1/b.png"], patient="MRN")
