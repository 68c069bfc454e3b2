"""Image files of every sort give the same pixels."""

import struct
import sys
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

import wtools as wt

GREY = np.random.default_rng(0).integers(0, 256, (12, 12), dtype=np.uint8)
GREY[0, :2] = 0, 255


def seen(path, size=12, kind="plain"):
    (table := path.with_name("grades.csv")).write_text(f"image,grade\n{path.name},0", "utf-8")
    return wt.read_graded_images(table, kind=kind).pixels(size)[0]


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("grey.png", Image.fromarray(GREY)),
        ("upper.PNG", Image.fromarray(GREY).convert("RGB")),
        ("alpha.png", Image.fromarray(GREY).convert("RGBA")),
        ("grey_alpha.png", Image.fromarray(GREY).convert("LA")),
        ("palette.gif", Image.fromarray(GREY).convert("P")),
        ("grey.bmp", Image.fromarray(GREY)),
        ("16.png", Image.fromarray(GREY.astype(np.uint16) * 257)),
        ("16.pgm", Image.fromarray(GREY.astype(np.int32) * 257)),
        ("16_big_endian.tif", Image.fromarray((GREY.astype(np.uint16) * 257).astype(">u2"))),
        ("12_in_16.tif", Image.fromarray(np.rint(GREY * (4095 / 255)).astype(np.uint16))),
        ("float.tiff", Image.fromarray(GREY.astype(np.float32) / 255)),
    ],
)
def test_modes_and_depths(tmp_path, name, image):
    image.save(tmp_path / name)
    np.testing.assert_array_equal(seen(tmp_path / name), np.dstack([GREY] * 3))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["turned.png", "turned.tif", "turned.webp"])
def test_every_orientation_is_pillows(tmp_path, name, orientation):
    image = Image.fromarray(GREY)
    image.getexif()[0x0112] = orientation
    image.save(tmp_path / name, exif=image.getexif(), lossless=True)
    np.testing.assert_array_equal(seen(tmp_path / name)[..., 0], ImageOps.exif_transpose(image))


@pytest.mark.parametrize("name", ["turned.png", "turned.tif", "turned.jpg"])
def test_exif_rotation(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(tmp_path / name, exif=exif, quality=100)
    np.testing.assert_allclose(seen(tmp_path / name)[..., 0].astype(int), GREY, atol=2)


def test_faulty_exif_does_not_cost_the_image(tmp_path):
    tags = struct.pack("<HHHIIHHI4sI", 2, 274, 3, 1, 6, 282, 2, 3, b"72", 0)  # Text, for a ratio.
    exif = b"Exif\0\0II*\0\x08\0\0\0" + tags
    Image.fromarray(np.rot90(GREY)).save(tmp_path / "mistyped.png", exif=exif)
    Image.fromarray(GREY).save(tmp_path / "junk.png", exif=b"Exif\0\0not exif")
    for name in ("mistyped.png", "junk.png"):
        np.testing.assert_array_equal(seen(tmp_path / name)[..., 0], GREY)


def test_a_deep_tiff_in_which_zero_is_white(tmp_path):
    Image.fromarray((255 - GREY).astype(np.uint16) * 257).save(
        tmp_path / "x.tif", tiffinfo={262: 0}
    )
    np.testing.assert_array_equal(seen(tmp_path / "x.tif")[..., 0], GREY)


def test_transparent_pixels_are_black_whatever_they_hide(tmp_path):
    Image.new("RGBA", (12, 12), (255, 0, 0, 0)).save(tmp_path / "a.png")
    assert not seen(tmp_path / "a.png").any()


def test_proportions_are_kept_by_padding(tmp_path):
    Image.new("L", (40, 20), 200).save(tmp_path / "wide.png")
    assert seen(tmp_path / "wide.png", 8)[:, 3, 0].tolist() == [0, 0, 200, 200, 200, 200, 0, 0]


def test_a_fundus_is_cropped_to_its_disc_despite_a_stamp(tmp_path):
    y, x = np.ogrid[:200, :400]
    photograph = np.where(np.hypot(x - 250, y - 100) < 80, 120, 4).astype(np.uint8)
    photograph[2:8, 2:14] = 255
    Image.fromarray(photograph).save(tmp_path / "eye.png")
    lit = seen(tmp_path / "eye.png", 64, "fundus")[..., 0] > 60
    assert lit.mean() == pytest.approx(np.pi / 4, abs=0.02)


@pytest.mark.parametrize("shade", [0, 130])
def test_a_fundus_with_no_disc_is_left_whole(tmp_path, shade):
    Image.new("L", (12, 12), shade).save(tmp_path / "blank.png")
    assert (seen(tmp_path / "blank.png", kind="fundus") == shade).all()


def test_ultrasound_loses_its_tint(tmp_path):
    Image.new("RGB", (12, 12), (200, 150, 100)).save(tmp_path / "sepia.png")
    assert (seen(tmp_path / "sepia.png", kind="ultrasound") == 159).all()


def dicom(path, values, colours="MONOCHROME2", bits=8, **tags):
    pydicom = pytest.importorskip("pydicom")
    scan = pydicom.Dataset()
    scan.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    scan.set_pixel_data(values, colours, bits)
    scan.update(tags)
    scan.save_as(path, enforce_file_format=True)
    return path


def test_dicom(tmp_path):
    twelve_bits = np.rint(GREY * (4095 / 255)).astype(np.uint16)
    for path in [
        dicom(tmp_path / "plain.dcm", GREY),
        dicom(tmp_path / "no_extension", twelve_bits, bits=12),
        dicom(tmp_path / "inverted.DCM", 4095 - twelve_bits, "MONOCHROME1", 12),
        dicom(tmp_path / "colour.dcm", np.dstack([GREY] * 3), "RGB"),
        dicom(tmp_path / "ct.dcm", twelve_bits, bits=12, RescaleSlope=1, RescaleIntercept=-1024),
    ]:
        np.testing.assert_array_equal(seen(path)[..., 0], GREY, err_msg=path.name)


RAMP = np.arange(144, dtype=np.uint16).reshape(12, 12) * 7


@pytest.mark.parametrize("colours", ["MONOCHROME2", "MONOCHROME1"])
@pytest.mark.parametrize(("c", "w"), [(500, 256), (1128, 4000), (100, 400)])
@pytest.mark.parametrize(("slope", "intercept"), [(1, 0), (2, -300)])
def test_a_dicom_window_is_the_standards_and_is_not_stretched(
    tmp_path, c, w, slope, intercept, colours
):
    tags = {"RescaleSlope": slope, "RescaleIntercept": intercept}
    tags |= {"WindowCenter": [c, 9], "WindowWidth": [w, 9]}
    x = slope * RAMP.astype(float) + intercept
    expected = (((x - (c - 0.5)) / (w - 1) + 0.5) * 255).clip(0, 255)
    found = seen(dicom(tmp_path / "a.dcm", RAMP, colours, 12, **tags))[..., 0]
    np.testing.assert_allclose(255 - found if colours[-1] == "1" else found, expected, atol=0.501)


@pytest.mark.parametrize("brightest", [1023, 1024, 4095])
@pytest.mark.parametrize(
    "tags",
    [
        {},
        {"RescaleSlope": None, "RescaleIntercept": None},
        {"RescaleSlope": None, "RescaleIntercept": -1024},
        {"WindowCenter": None, "WindowWidth": None},
        {"WindowCenter": 0, "WindowWidth": 0},
    ],
)
def test_a_dicom_with_no_window_is_scaled_by_bits_stored(tmp_path, brightest, tags):
    values = RAMP.copy()
    values[0, 0] = brightest
    found = seen(dicom(tmp_path / "a.dcm", values, bits=12, **tags))[..., 0]
    np.testing.assert_allclose(found, values / 4095 * 255, atol=0.501)


def test_a_dicoms_lookup_table_and_sign(tmp_path):
    table = pytest.importorskip("pydicom").Dataset()
    table.add_new("LUTDescriptor", "US", [1024, 0, 10])
    table.add_new("LUTData", "US", [value // 2 for value in range(1024)])
    found = seen(dicom(tmp_path / "a.dcm", RAMP, bits=12, VOILUTSequence=[table]))[..., 0]
    np.testing.assert_allclose(found, RAMP // 2 / 1023 * 255, atol=0.501)
    found = seen(dicom(tmp_path / "b.dcm", RAMP.astype(np.int16) - 2048, bits=12))[..., 0]
    np.testing.assert_allclose(found, RAMP / 4095 * 255, atol=0.501)


def test_a_dicoms_palette_and_modality_table(tmp_path):
    table = pytest.importorskip("pydicom").Dataset()
    table.add_new("LUTDescriptor", "US", [1024, 0, 16])
    table.add_new("LUTData", "US", [64 * value for value in range(1024)])
    found = seen(dicom(tmp_path / "a.dcm", RAMP, bits=12, ModalityLUTSequence=[table]))[..., 0]
    np.testing.assert_allclose(found, RAMP * 64 / 65535 * 255, atol=0.501)
    shades, tags = np.arange(256), {}
    palette = {"Red": shades, "Green": 255 - shades, "Blue": shades // 2}
    for colour, levels in palette.items():
        tags[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        tags[f"{colour}PaletteColorLookupTableData"] = (257 * levels).astype("<u2").tobytes()
    found = seen(dicom(tmp_path / "b.dcm", GREY, "PALETTE COLOR", **tags))
    np.testing.assert_array_equal(found, np.dstack([GREY, 255 - GREY, GREY // 2]))


def test_without_pydicom_no_file_is_blamed(tmp_path, monkeypatch, cache):
    monkeypatch.setitem(sys.modules, "pydicom", None)
    (tmp_path / "0").mkdir()
    (tmp_path / "0/scan.dcm").write_bytes(bytes(128) + b"DICM")
    with pytest.raises(ImportError, match="pip install pydicom"):
        wt.read_graded_images(tmp_path, skip_bad=True)


def test_a_dicom_film_is_refused(tmp_path):
    with pytest.raises(ValueError, match="3 frames"):
        seen(dicom(tmp_path / "film.dcm", np.stack([GREY] * 3)))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [9_000, 12_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header_alone(tmp_path, side):
    Image.new("L", (1, 1)).save(tmp_path / "huge.png")
    png = (tmp_path / "huge.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    checksum = struct.pack(">I", zlib.crc32(header))
    (tmp_path / "huge.png").write_bytes(png[:12] + header + checksum + png[33:])
    with pytest.raises(ValueError, match=r"huge\.png.*80,000,000 pixels"):
        seen(tmp_path / "huge.png")


@pytest.mark.parametrize("kept", [0, 10, 100])
def test_a_damaged_file_is_named(tmp_path, kept):
    path = tmp_path / "cut.png"
    Image.fromarray(GREY).save(path)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match=r"cut\.png"):
        seen(path)
