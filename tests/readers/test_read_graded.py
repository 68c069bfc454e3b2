"""Tables and folders as people save them."""

import warnings

import numpy as np
import openpyxl
import pytest
from PIL import Image

import wtools as wt

CLEAN = "image,patient,grade\n007.png,01,2\n008.png,01,0\n010.png,Zoë,1\n"


@pytest.fixture
def read(tmp_path):
    """Reads a table's text, having made an image of a shade of its own for each file named."""

    def read(text, files=("007.png", "008.png", "010.png"), saved_as="utf-8", **options):
        for shade, name in enumerate(files):
            (tmp_path / "images" / name).parent.mkdir(parents=True, exist_ok=True)
            Image.new("L", (4, 4), 10 * shade).save(tmp_path / "images" / name)
        if text is None:
            return wt.read_graded_images(tmp_path / "images", **options)
        if isinstance(text, openpyxl.Workbook):
            text.save(table := tmp_path / "labels.XLSX")
        else:
            (table := tmp_path / "labels.csv").write_bytes(text.encode(saved_as))
        return wt.read_graded_images(table, tmp_path / "images", **options)

    return read


def assert_clean(data):
    assert data.grades.tolist() == [2, 0, 1]
    assert data.patients.tolist() == ["01", "01", "Zoë"]
    assert data.pixels(4)[:, 0, 0, 0].tolist() == [0, 10, 20]


def graded(*grades):
    files = [f"{row}.png" for row in range(len(grades))]
    return "image;grade\n" + "".join(f"{row};{g}\n" for row, g in enumerate(grades)), files


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Grades, by image\nGrade\nExported,2024\n\n" + CLEAN,
        ",,,\n,image,,patient,grade,,\n,007,,01,2,,\n\n,,,,\n,008,,01,0\n,010,,Zoë,1,,\n,,,\n",
        " IMAGE Name , Patient_ID ,Grade (0-4)\n 007.PNG , 01 , 2\n008,01,0\xa0\n010,Zoë,1",
        "image;patient;grade;size, mm\n007;01;2,0;1,5\n008;01;0,0;2,5\n010;Zoë;1,0;3,5\n",
        "image,patient,grade\n7,01,2.0\n8.0,01,0.0\n10,Zoe\u0308,1.0\n",
        'image,patient,grade,note\n007,01,2,"a, ""b""\nc"\n008,01,0,\n010,Zoë,1,5" wide\n',
        CLEAN.replace("007", "C:\\scans\\007").replace("008", "./008"),
        CLEAN.replace("010", "image,patient,grade\n010"),
        ",id,image,patient,label,grade\n0,5,007,01,0,2\n1,6,008,01,0,0\n2,7,010,Zoë,1,1\n",
    ],
)
def test_spellings_of_one_table(read, text):
    assert_clean(read(text))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_asked_for_and_not_guessed(read, encoding):
    with pytest.raises(ValueError, match="encoding="):
        read(CLEAN, saved_as=encoding)
    assert_clean(read(CLEAN, saved_as=encoding, encoding=encoding))


def test_a_workbook_with_a_cover_a_title_numbers_and_merged_cells(read):
    book = openpyxl.Workbook()
    book.active.append(["About", "this study"])
    page = book.create_sheet("first")
    for row in [["Study"], [], ["Image", "Patient", "Grade"], [7, "01", 2.0], [8, None, 0]]:
        page.append(row)
    page.append(["010", "Zoë", "1"])
    page.merge_cells("A1:C1")
    page.merge_cells("B4:B5")
    assert_clean(read(book))
    book.copy_worksheet(page)
    with pytest.raises(ValueError, match="first, first Copy"):
        read(book)
    assert_clean(read(book, sheet="first"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("image,grade\n", "no rows"),
        ("Bild,Grad\n007,1\n", "image=.*'Bild', 'Grad'"),
        ("image,grade,level\n007,1,2\n", "grade="),
        ("image,grade,grade\n007,1,2\n", "several columns are headed 'grade'"),
        ("image,grade\n007,1,0\n", "line 2: 3 cells"),
        ('image,grade,note\n007,1,"open\n008,0,\n010,2,\n', "line 2: is a quote left open"),
        ("image,grade,split\n007,1,fold1\n", "line 2.*'fold1'"),
        ("image,grade,patient\n007,1,\n008,0,\n", "patient=False"),
        ("image,grade\n,1\n,0\n", "no image is found"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


def test_columns_can_be_named(read):
    text = CLEAN.replace("image,patient,grade", "Bild,Wer,Grad")
    assert_clean(read(text, image="bild", patient="Wer", grade="GRAD"))
    assert read(CLEAN, patient=False).patients is None
    with pytest.raises(ValueError, match="no grade column 'Note'"):
        read(CLEAN, grade="Note")


def test_a_patient_has_one_spelling(read):
    assert set(read("image,patient,grade\n007,12,0\n008,12.0,1\n010,1.2E+01,0").patients) == {"12"}
    assert set(read("image,patient,grade\n007,Ab,0\n008,AB,1\n010,ab,0").patients) == {"Ab"}


@pytest.mark.filterwarnings("ignore:labels.csv")
@pytest.mark.parametrize(
    ("cells", "scale", "ranks", "names"),
    [
        ([5, 2, 3, 4], None, [3, 0, 1, 2], "2 3 4 5"),
        ([0, 1, 4], None, [0, 1, 4], "0 1 2 3 4"),
        (["３", "４Ａ"], None, [0, 1], "3 4a"),
        ([10, 9, 8], None, [2, 1, 0], "8 9 10"),
        (["4C", "3", "4 a", "5.0"], None, [3, 0, 1, 4], "3 4a 4b 4c 5"),
        (["SEVERE", "None"], ["none", "mild", "severe"], [2, 0], "none mild severe"),
        ([1, 2, 3], [[1, 2], 3], [0, 0, 1], "1/2 3"),
        (["0,5", 1], [0, 0.5, 1], [1, 2], "0 0.5 1"),
        ([1, 2], np.arange(3), [1, 2], "0 1 2"),
    ],
)
def test_grades(read, cells, scale, ranks, names):
    data = read(*graded(*cells), grades=scale)
    assert (data.grades.tolist(), data.grade_names) == (ranks, tuple(names.split()))


@pytest.mark.parametrize(
    ("cells", "scale", "cause"),
    [
        (["mild", "severe"], None, "'mild'.*grades="),
        ([0, 2.5], None, "line 3.*'2.5'"),
        ([0, -1], None, "'-1'"),
        (["4a", 4], None, "'4'"),
        ([0, 7], range(5), "line 3: unknown grade '7'"),
        ([0, 10**9], None, "limit of 1000"),
        ([0, 1], [0, 1, 1.0], "twice"),
    ],
)
def test_grades_with_no_evident_order(read, cells, scale, cause):
    with pytest.raises(ValueError, match=cause):
        read(*graded(*cells), grades=scale)


def test_one_report_lists_everything(read, tmp_path):
    names = ["a.png", "b.png", "c.png", "d.png"]
    read("image,grade\na,0\n", names)
    folder = tmp_path / "images"
    (folder / "broken.png").write_bytes((folder / "a.png").read_bytes()[:45])
    Image.open(folder / "a.png").save(folder / "twin.bmp")
    text = (
        "image,grade,patient,split\na,0,p,train\nb,1,q,train\nc,3,q,Test\ntwin,1,r,test\n"
        "d,,s,train\ngone,1,t,train\nbroken,1,u,train\nTotal,7,,\n"
    )
    with pytest.raises(ValueError, match="3 of 7 rows") as error:
        read(text, names)
    with pytest.warns(UserWarning, match="4 of 7 rows are in use"):
        data = read(text, names, skip_bad=True)
    audit = data.audit()
    assert audit == error.value.audit
    assert str(audit) in str(error.value)
    assert data.names.tolist() == ["a", "b", "c", "twin"]
    assert audit.missing == ("gone (labels.csv, line 7)",)
    assert [case.split()[0] for case in audit.unreadable + audit.ungraded] == ["broken", "d"]
    assert audit.empty_grades == ("2",)
    assert audit.conflicts == ("a (0), twin (1)",)
    assert audit.leaked_images == ("a (train), twin (test)",)
    assert audit.leaked_patients == ("q: b (train), c (test)",)


def test_a_name_that_fits_two_files_is_not_guessed(read):
    files = ["train/1.png", "test/1.png", "2.png", "2.jpg", "train/3.png"]
    for name in ("1", "2"):
        with pytest.raises(ValueError, match="could be"):
            read(f"image,grade\n{name},0\n", files)
    with pytest.raises(ValueError, match="Missing"):
        read("image,grade\ntest/3.png,0\n", files)
    data = read("image,grade\ntest/1,0\n2.png,1\n3,0\n", files)
    assert data.pixels(4)[:, 0, 0, 0].tolist() == [10, 20, 40]


def test_leading_zeros_and_dots_tell_files_apart(read):
    data = read("image,grade\n01,0\n1,1\n1.2,0\n", ["1.png", "01.png", "1.2.png"])
    assert data.pixels(4)[:, 0, 0, 0].tolist() == [10, 0, 20]


def test_the_layouts_of_public_sets(read):
    eyepacs = read(
        "image,level\n10_left,0\n10_right,1\n13_left,2\n",
        ["10_left.jpeg", "10_right.jpeg", "13_left.jpeg"],
    )
    assert (eyepacs.patients.tolist(), eyepacs.kind) == (["10", "10", "13"], "fundus")
    aptos = read("id_code,diagnosis\n00e5,1\n0a1b,0\n", ["00e5.png", "0a1b.png"])
    assert (aptos.grades.tolist(), aptos.patients, aptos.kind) == ([1, 0], None, "fundus")
    busbra = read(
        "ID,Case,Pathology,BIRADS,BBOX\n"
        'bus_0009-l,9,benign,2,"[1,2,3,4]"\nbus_0009-r,9,benign,3,"[1,2,3,4]"\n',
        ["Images/bus_0009-l.png", "Images/bus_0009-r.png", "Masks/mask_0009-l.png"],
    )
    assert (busbra.patients.tolist(), busbra.grade_names) == (["9", "9"], ("2", "3"))
    assert busbra.kind == "ultrasound"


@pytest.mark.slow
def test_the_real_busbra_table(real_data, tmp_path):
    table = real_data.parent / "inputs" / "busbra_bus_data.csv"
    if not table.is_file():
        pytest.skip("needs BUS-BRA's table")
    cells = [line.split(",") for line in table.read_text("utf-8").splitlines()[1:]]
    for row in cells:
        (tmp_path / f"{row[0]}.pgm").write_bytes(b"P5 10 1 255\n" + row[0].encode())
    data = wt.read_graded_images(table, tmp_path)
    assert data.patients.tolist() == [row[1] for row in cells]
    assert data.grades.tolist() == [int(row[4]) - 2 for row in cells]


def test_a_folder_for_each_grade(read):
    files = ["mild/a.png", "no_dr/a.png", "no_dr/old/b.PNG", "no_dr/._a.png"]
    with pytest.raises(ValueError, match=r"folder mild.*grades="):
        read(None, files)
    assert read(None, files, grades=["No DR", "Mild"]).grades.tolist() == [1, 0, 0]
    with pytest.raises(ValueError, match=r"loose\.png"):
        read(None, ["loose.png"], grades=["No DR", "Mild"])


def test_no_scan_in_a_grade_folder_is_passed_over(read, tmp_path):
    read(None, ["0/a.png", "1/b.png"])
    strays = {"Thumbs.db": b"", "c.HEIC": b"", "IM0001": bytes(128) + b"DICM"}
    for name, body in strays.items():
        (tmp_path / "images/1" / name).write_bytes(body)
    with pytest.raises(ValueError, match="2 of 4 rows") as error:
        read(None, [])
    assert [case.split()[0] for case in error.value.audit.unreadable] == ["1/IM0001", "1/c.HEIC"]


def test_formatting_at_the_far_end_of_a_sheet_is_not_read(read):
    book = openpyxl.Workbook()
    for line in CLEAN.splitlines():
        book.active.append(line.split(","))
    book.active["XFD1048576"].number_format = "0.0"
    book.active.merge_cells("F2:F3")
    assert_clean(read(book))


def test_a_quote_after_another_delimiter_in_a_long_table(read):
    padding = ",,,,,,,,,\n" * 20_000
    assert_clean(read(CLEAN.replace("grade", 'grade,"note;"') + padding))


def test_folders_for_the_split_too(read):
    with warnings.catch_warnings(action="error"):
        data = read(None, ["test/10/a.png", "train/10/b.png", "train/9/c.png"])
    assert data.grades.tolist() == [1, 1, 0]
    assert data.split.tolist() == ["test", "train", "train"]


def test_a_table_lists_images_if_its_ids_name_some(saved, tmp_path):
    path = saved("id,age,grade\na,61,0\nb,47,1\n")
    assert not wt.lists_images(path)
    Image.new("L", (4, 4)).save(tmp_path / "b.png")
    assert wt.lists_images(path)


def test_folders_with_a_link_back_a_stray_file_and_a_split_to_ignore(read, tmp_path):
    (tmp_path / "images/train").mkdir(parents=True)
    (tmp_path / "images/train/again").symlink_to(tmp_path / "images")
    (tmp_path / "images/train/scan.psd").touch()
    with pytest.warns(wt.AuditWarning, match=r"passed over 1 file.*train/scan\.psd"):
        data = read(None, ["train/0/a.png", "test/1/b.png"], split=False)
    assert (data.names.tolist(), data.split) == (["test/1/b.png", "train/0/a.png"], None)
