"""A picture gets the same probabilities in any form, and leaves nothing behind."""

import warnings

import numpy as np
import pytest
import torch
from PIL import Image

import wtools as wt
from tests.readers.test_images import dicom

QUICK = {"preset": "quick", "epochs": 2, "size": 8, "device": "cpu", "progress": False}


GRADES = np.arange(12) % 2


pytestmark = pytest.mark.filterwarnings("ignore:.*(rows are in use|cannot be told)")


def photographs(height=90, width=140):
    rng, (y, x) = np.random.default_rng(0), np.ogrid[:height, :width]
    disc = np.hypot(x - 0.6 * width, y - height / 2) < 0.4 * height
    colours = rng.integers(60, 160, (12, height, width, 3)) + 80 * GRADES[:, None, None, None]
    return (colours * disc[..., None]).astype(np.uint8)


def deep(brightest):
    image = np.full((8, 8), 800, np.uint16)
    image[0, 0] = brightest
    return image


def as_set(folder, images, suffix="png", **options):
    for row, image in enumerate(images):
        (folder / str(row % 2)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{row % 2}/{row:02}.{suffix}")
    data = wt.read_graded_images(folder, patient=False, **options)
    return data.subset(np.argsort([name[2:] for name in data.names]))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["fundus", "ultrasound", "plain"])
def test_a_file_an_array_and_a_dicom_are_one_picture(tmp_path, kind):
    images = photographs()
    files = as_set(tmp_path / "set", images, kind=kind)
    arrays = wt.GradedImages.from_arrays(images, GRADES, kind=kind)
    np.testing.assert_array_equal(files.pixels(8), arrays.pixels(8))
    wt.train(files, "ce", **QUICK).save(tmp_path / "model.npz")
    model, one = wt.load_model(tmp_path / "model.npz"), images[3]
    expected = model.predict_proba(files)[[3]]
    assert np.ptp(model.predict_proba(files)[:, 0]) > 1e-3
    for form in (
        tmp_path / "set/1/03.png",
        dicom(tmp_path / "a.dcm", one, "RGB"),
        *(one, [one], one[None], one / 255, one.astype(float), one.astype(int)),
        np.dstack([one, np.full(one.shape[:2], 255, np.uint8)]),
        torch.tensor(one / 255, requires_grad=True),
        Image.fromarray(one),
        arrays.subset([3]),
    ):
        np.testing.assert_allclose(model.predict_proba(form), expected, atol=1e-5)
    assert len(model.predict(one[..., 0])) == 1 and len(model.predict([one, one[:50]])) == 2


@pytest.mark.slow
def test_a_large_jpeg_is_the_picture_that_it_decodes_to(tmp_path):
    files = as_set(tmp_path, photographs(1100, 1200)[:2], "jpg", kind="fundus")
    decoded = [np.asarray(Image.open(tmp_path / name)) for name in files.names]
    arrays = wt.GradedImages.from_arrays(decoded, [0, 1], kind="fundus")
    np.testing.assert_array_equal(files.pixels(64), arrays.pixels(64))


def test_deep_images_share_one_scale(tmp_path):
    images = [deep(brightest) for brightest in (1000, 4000, 60000)]
    data = as_set(tmp_path, images)
    assert data.pixels(8)[:, 4, 4, 0].tolist() == [3, 3, 3]
    assert data.subset([0]).pixels(8)[0, 4, 4, 0] == 3
    assert "3 images have more than 8 bits, and share one scale, from 0" in str(data.audit())
    assert as_set(tmp_path, images, intensity=(0, 1600)).pixels(8)[:, 4, 4, 0].tolist() == [128] * 3


def test_floats_that_overshoot_1_are_not_black():
    data = wt.GradedImages.from_arrays(np.linspace(0, 1.02, 128).reshape(2, 8, 8), [0, 1])
    assert data.pixels(8).max() == 255


@pytest.mark.parametrize("trained_on", ["files", "arrays", "DICOM"])
def test_the_scale_is_stored_with_the_model_and_used_on_new_images(tmp_path, trained_on):
    images = photographs(8, 8)[..., 0].astype(np.uint16) * 16
    data = wt.GradedImages.from_arrays(images, GRADES)
    if trained_on == "files":
        data = as_set(tmp_path / "set", images)
    elif trained_on == "DICOM":
        for row, image in enumerate(images):
            (tmp_path / f"set/{row % 2}").mkdir(parents=True, exist_ok=True)
            dicom(tmp_path / f"set/{row % 2}/{row}.dcm", image, bits=12)
        data = wt.read_graded_images(tmp_path / "set")
    wt.train(data, "ce", **QUICK).save(tmp_path / "model.npz")
    model, dark = wt.load_model(tmp_path / "model.npz"), deep(1000)
    expected = model.predict_proba(np.rint(dark / 4095 * 255).astype(np.uint8))
    Image.fromarray(dark).save(tmp_path / "dark.png")
    for form in (
        tmp_path / "dark.png",
        dicom(tmp_path / "dark.dcm", dark, bits=12),
        *(dark, dark.astype(float), dark / 4095, [dark, deep(4000)]),
        wt.GradedImages.from_arrays([dark], [0]),
    ):
        with warnings.catch_warnings(action="error"):
            np.testing.assert_allclose(model.predict_proba(form)[:1], expected, atol=1e-5)
    with pytest.warns(UserWarning, match="1 of 2 images .* beyond 0 to 4095"):
        model.predict([dark, deep(60000)])
    with pytest.warns(UserWarning, match="256 of 256 images .* beyond 0 to 4095"):
        model.predict([deep(60000)] * 256)


def test_samples_that_a_model_has_no_scale_for(shades):
    model, image = wt.train(shades, "ce", **QUICK), shades.pixels(8)[0]
    with pytest.warns(UserWarning, match="have 16 bits, unlike the training images"):
        found = model.predict_proba(image.astype(np.uint16) * 257)
    np.testing.assert_allclose(found, model.predict_proba(image), atol=1e-6)
    with pytest.raises(ValueError, match=r"image 0: its samples run from -\d+"):
        model.predict(image - 500.0)


def test_a_folders_unread_files_and_masks_are_named(shades, tmp_path):
    model = wt.train(shades, "ce", **QUICK)
    for name in ("a.png", "a_mask.png"):
        Image.fromarray(shades.pixels(8)[0]).save(tmp_path / name)
    for name in ("b.heic", "c.nii.gz", "notes.txt"):
        (tmp_path / name).write_bytes(b"?")
    with pytest.warns(UserWarning) as notes:
        assert model.grade(tmp_path)["name"].tolist() == [str(tmp_path / "a.png")]
    assert len(model.grade(sorted(tmp_path.glob("*.png")))) == 2
    assert "2 file(s) in a format that is not read: b.heic, c.nii.gz;" in str(notes[0].message)
    assert "named as masks (a_mask.png)" in str(notes[1].message)
