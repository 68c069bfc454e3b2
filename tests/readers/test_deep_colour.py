"""Colour of 16 bits goes on the set's scale, as grey does, in every form that it comes in."""

import struct
import warnings
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import wtools as wt
from tests.readers.test_images import dicom, seen
from tools.pin_release import write_deep_png

BYTES = np.random.default_rng(0).integers(0, 256, (12, 12, 3), dtype=np.uint8)
OPAQUE = np.full((12, 12), 65535, np.uint16)
QUICK = {"preset": "quick", "epochs": 2, "size": 12, "device": "cpu", "progress": False}
pytestmark = pytest.mark.filterwarnings("ignore:.*(rows are in use|cannot be told)")


def deepened(top=1023):
    return np.rint(BYTES * (top / 255)).astype(np.uint16)


def write_tiff(path, samples, order="<", planar=False, deflate=False, tags=()):
    """From the specification, so that the test shares no code with the decoder."""
    height, width, channels = samples.shape
    planes = np.moveaxis(samples, 2, 0) if planar else [samples]
    strips = [plane.astype(f"{order}u2").tobytes() for plane in planes]
    strips = [zlib.compress(strip) for strip in strips] if deflate else strips
    sizes = [len(strip) for strip in strips]
    entries = {256: [width], 257: [height], 258: [16] * channels, 259: [8 if deflate else 1]}
    entries |= {262: [2], 273: 8 + np.cumsum([0, *sizes[:-1]]), 277: [channels], 278: [height]}
    entries |= {279: sizes, 284: [1 + planar], **dict(tags)}
    body, directory = b"".join(strips), b""
    for tag, values in sorted(entries.items()):
        packed = struct.pack(f"{order}{len(values)}H", *values).ljust(4, b"\0")
        if len(packed) > 4:
            packed, body = struct.pack(f"{order}I", 8 + len(body)), body + packed
        directory += struct.pack(f"{order}HHI", tag, 3, len(values)) + packed
    start = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(body))
    path.write_bytes(start + body + struct.pack(f"{order}H", len(entries)) + directory + bytes(4))


def write_turned_png(path, samples):
    write_deep_png(path, np.rot90(samples))
    exif = Image.Exif()
    exif[274] = 6
    chunk = b"eXIf" + exif.tobytes()[6:]
    chunk = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    path.write_bytes(path.read_bytes()[:33] + chunk + path.read_bytes()[33:])


WRITERS = {
    "a.png": write_deep_png,
    "alpha.png": lambda path, x: write_deep_png(path, np.dstack([x, OPAQUE])),
    "turned.png": write_turned_png,
    "a.tif": write_tiff,
    "big_endian.tif": lambda path, x: write_tiff(path, x, ">"),
    "deflated.tif": lambda path, x: write_tiff(path, x, deflate=True),
    "planar.tif": lambda path, x: write_tiff(path, x, planar=True),
    "planar_deflated.tif": lambda path, x: write_tiff(path, x, planar=True, deflate=True),
    "turned.tif": lambda path, x: write_tiff(path, np.rot90(x), tags={274: [6]}),
    "alpha.tif": lambda path, x: write_tiff(path, np.dstack([x, OPAQUE]), tags={338: [2]}),
    "on_black.tif": lambda path, x: write_tiff(path, np.dstack([x, x.max(2)]), tags={338: [1]}),
    "extra.tif": lambda path, x: write_tiff(path, np.dstack([x, x.min(2)]), tags={338: [0]}),
    "a.ppm": lambda path, x: path.write_bytes(b"P6 12 12 65535\n" + x.astype(">u2").tobytes()),
    "plain.ppm": lambda path, x: np.savetxt(
        path, x.ravel(), "%d", header="P3 12 12 65535", comments=""
    ),
    "a.dcm": lambda path, x: dicom(path, x, "RGB", 16),
}


@pytest.mark.slow
@pytest.mark.parametrize("top", [1023, 4095, 65535])
@pytest.mark.parametrize("name", WRITERS)
def test_a_file_is_scaled_by_the_bits_that_it_uses(tmp_path, name, top):
    WRITERS[name](tmp_path / name, deepened(top))
    np.testing.assert_array_equal(seen(tmp_path / name), BYTES)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "deflated.tif", "a.ppm"])
def test_a_file_that_is_cut_short_is_named(tmp_path, name):
    WRITERS[name](path := tmp_path / name, deepened())
    path.write_bytes(path.read_bytes()[:400])
    with pytest.raises(ValueError, match=name):
        seen(path)


@pytest.mark.parametrize("opaque", [255, 1023, 65535])
def test_alpha_has_no_part_in_the_scale(tmp_path, opaque):
    alpha = np.where(np.eye(12), 0, opaque).astype(np.uint16)
    expected = BYTES * (alpha > 0)[..., None]
    data = wt.GradedImages.from_arrays([np.dstack([deepened(), alpha])], [0])
    np.testing.assert_array_equal(data.pixels(12)[0], expected)
    write_deep_png(tmp_path / "grey.png", np.dstack([deepened()[..., 0], alpha]))
    np.testing.assert_array_equal(seen(tmp_path / "grey.png")[..., 1], expected[..., 0])


@pytest.mark.parametrize(("kind", "intercept"), [("u2", 0), ("i2", 0), ("u2", -1024)])
def test_a_grey_dicom_that_claims_16_bits_is_scaled_alike(tmp_path, kind, intercept):
    samples = deepened()[..., 0].astype(kind)
    samples[0, :2] = 0, 1023
    path = dicom(tmp_path / "a.dcm", samples, bits=16, RescaleSlope=1, RescaleIntercept=intercept)
    np.testing.assert_allclose(seen(path)[..., 0], samples / 1023 * 255, atol=0.501)


def folder_of(folder, images):
    for row, image in enumerate(images):
        (folder / str(row % 2)).mkdir(parents=True, exist_ok=True)
        write_deep_png(folder / f"{row % 2}/{row}.png", image)
    return wt.read_graded_images(folder, patient=False)


def test_images_that_differ_only_in_their_low_bits_are_not_identical(tmp_path):
    data = folder_of(tmp_path, [BYTES, BYTES[::-1]])
    assert len(set(data.image_hashes)) == 2


@pytest.mark.slow
def test_a_model_keeps_the_scale(tmp_path):
    data = folder_of(tmp_path / "set", [deepened() // (1 + row) for row in range(12)])
    wt.train(data, "ce", **QUICK).save(tmp_path / "model.npz")
    model = wt.load_model(tmp_path / "model.npz")
    expected = model.predict_proba(BYTES)
    assert abs(model.predict_proba(BYTES // 64) - expected).max() > 1e-3
    for form in (tmp_path / "set/0/0.png", deepened(), np.dstack([deepened(), OPAQUE])):
        with warnings.catch_warnings(action="error"):
            np.testing.assert_allclose(model.predict_proba(form), expected, atol=1e-6)
    for count in (255, 256, 512):
        with pytest.warns(UserWarning, match=f"{count} of {count} images .* beyond 0 to 1023"):
            model.predict([deepened(4095)] * count)


def test_a_model_of_8_bits_refuses_what_it_would_see_as_black(tmp_path):
    bytes_ = wt.GradedImages.from_arrays([BYTES // (1 + row) for row in range(12)], [0, 1] * 6)
    model, data = wt.train(bytes_, "ce", **QUICK), folder_of(tmp_path, [deepened()] * 2)
    with pytest.raises(ValueError, match=r"run from \d+ to 10\d\d.*as a set with intensity="):
        model.predict(tmp_path / "0/0.png")
    np.testing.assert_allclose(model.predict_proba(data)[:1], model.predict_proba(BYTES), atol=1e-6)


def test_a_stored_model_sees_what_it_saw_and_says_so(tmp_path):
    release = Path(__file__).parents[1] / "released/0f0b593"
    model = wt.load_model(release / "transformers-5.17.0/small.npz")
    top_bytes = model.predict_proba((deepened() >> 8).astype(np.uint8))
    assert abs(model.predict_proba(BYTES) - top_bytes).max() > 1e-4
    write_deep_png(tmp_path / "a.png", deepened())
    with pytest.warns(UserWarning, match="few of their 16 bits.*train it again"):
        np.testing.assert_array_equal(model.predict_proba(tmp_path / "a.png"), top_bytes)


def test_a_mask_of_small_labels_is_a_shape(tmp_path):
    labels = np.pad(np.full((4, 4, 3), 2), [(4, 4), (4, 4), (0, 0)])
    write_deep_png(tmp_path / "a.png", labels)
    assert wt.read_shapes(tmp_path)["a.png"].sum() == 16
