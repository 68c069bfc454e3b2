"""Folders of silhouettes."""

import warnings

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont

import wtools as wt

MASK = np.zeros((24, 32), bool)
MASK[4:20, 6:14] = MASK[12:20, 6:28] = True
MASK[14:17, 9:12] = False
WHITE_ON_BLACK = MASK.astype(np.uint8) * 255


def painted(shape, background):
    return Image.fromarray(np.where(MASK[..., None], shape, background).astype(np.uint8))


def with_inverted_palette():
    image = Image.fromarray(MASK.astype(np.uint8))
    image.putpalette([255, 255, 255, 0, 0, 0])
    return image


def test_every_way_of_saving_gives_the_same_mask(tmp_path):
    images = {
        f"{polarity}.{suffix}": Image.fromarray(pixels)
        for polarity, pixels in (("light", WHITE_ON_BLACK), ("dark", 255 - WHITE_ON_BLACK))
        for suffix in ("png", "gif", "pgm", "BMP", "jpg", "tif")
    } | {
        "one_bit.png": Image.fromarray(MASK),
        "zero_one.png": Image.fromarray(MASK.astype(np.uint8)),
        "16_bit.png": Image.fromarray(MASK.astype(np.uint16) * 65535),
        "palette.png": with_inverted_palette(),
        "yellow.png": painted((255, 255, 0), (255, 255, 255)),
        "faint.png": painted((140, 140, 140), (170, 170, 170)),
        "black_on_clear.png": painted((0, 0, 0, 255), (0, 0, 0, 0)),
        "white_on_clear.png": painted((255, 255, 255, 255), (255, 255, 255, 0)),
        "clear_on_white.png": painted((0, 0, 0, 0), (255, 255, 255, 255)),
        "opaque_alpha.png": painted((0, 0, 0, 255), (255, 255, 255, 255)),
        "clear.gif": painted((0, 0, 0, 255), (0, 0, 0, 0)),
        "grey_edges.png": Image.fromarray(WHITE_ON_BLACK).filter(ImageFilter.GaussianBlur(0.5)),
    }
    for name, image in images.items():
        image.save(tmp_path / name)
    for stray in ("Thumbs.db", "labels.csv", ".DS_Store", "._dark.png"):
        (tmp_path / stray).write_text("not an image", "utf-8")
    shapes = wt.read_shapes(str(tmp_path))
    assert list(shapes) == sorted(images)
    for name, mask in shapes.items():
        assert mask.dtype == bool
        np.testing.assert_array_equal(mask, MASK, err_msg=name)


def test_a_shape_may_fill_most_of_its_image(tmp_path):
    square = np.pad(np.ones((20, 20), bool), 1)
    Image.fromarray(~square).save(tmp_path / "square.png")
    np.testing.assert_array_equal(wt.read_shapes(tmp_path)["square.png"], square)


def test_a_tight_crop_follows_the_option_or_the_rest_of_the_folder(tmp_path):
    tight = MASK[4:20, 6:28]
    Image.fromarray(~tight).save(tmp_path / "tight.png")
    np.testing.assert_array_equal(wt.read_shapes(tmp_path, background="white")["tight.png"], tight)
    Image.fromarray(~MASK).save(tmp_path / "roomy.png")
    np.testing.assert_array_equal(wt.read_shapes(tmp_path)["tight.png"], tight)


def test_subfolders_are_read_only_when_they_are_all_there_is(tmp_path):
    (tmp_path / "cats").mkdir()
    Image.fromarray(MASK).save(tmp_path / "cats/1.png")
    assert list(wt.read_shapes(tmp_path)) == ["cats/1.png"]
    Image.fromarray(MASK).save(tmp_path / "2.png")
    with pytest.warns(UserWarning, match="subfolders"):
        assert list(wt.read_shapes(tmp_path)) == ["2.png"]


def test_bad_folders_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        wt.read_shapes(tmp_path / "nowhere")
    with pytest.raises(ValueError, match="holds no PNG"):
        wt.read_shapes(tmp_path)
    Image.new("L", (5, 5)).save(tmp_path / "blank.png")
    with pytest.raises(ValueError, match=r"blank\.png is empty"):
        wt.read_shapes(tmp_path)
    (tmp_path / "blank.png").write_bytes(b"")
    with pytest.raises(ValueError, match=r"cannot read the image .*blank\.png"):
        wt.read_shapes(tmp_path)


def letters(folder, which):
    """Black letters, each cropped to its ink."""
    inks = {}
    for letter in which:
        page = Image.new("1", (99, 99))
        font = ImageFont.load_default(60)
        ImageDraw.Draw(page).text((15, 5), letter, 1, font, stroke_width=3)
        inks[f"{letter}.png"] = ink = np.asarray(page.crop(page.getbbox()))
        Image.fromarray(~ink).save(folder / f"{letter}.png")
    return inks


def test_letters_cropped_to_their_ink_are_never_inverted_in_silence(tmp_path):
    inks = letters(tmp_path, "ABDEHOTVXY")
    with pytest.raises(ValueError, match=r"cannot tell which colour.*B\.png.*--background"):
        wt.read_shapes(tmp_path)
    np.testing.assert_equal(wt.read_shapes(tmp_path, background="white"), inks)
    Image.fromarray(~MASK).save(tmp_path / "roomy.png")
    with pytest.warns(UserWarning, match=r"of 11 files \(B\.png.*background of the other files"):
        np.testing.assert_equal(wt.read_shapes(tmp_path), inks | {"roomy.png": MASK})


def test_a_guess_that_no_file_confirms_is_shown(tmp_path):
    letters(tmp_path, "BDE")
    with pytest.warns(UserWarning, match="all 3 files were read as light shapes on a dark"):
        wt.read_shapes(tmp_path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("background", [None, "white", "black"])
@pytest.mark.parametrize("ink", [0, 255])
@pytest.mark.parametrize("crop", [np.s_[:], np.s_[4:20, 6:28]])
def test_a_transparent_ground_is_the_background_whatever_the_option(
    tmp_path, background, ink, crop
):
    pixels = np.asarray(painted((ink, ink, ink, 255), (0, 0, 0, 0)))
    Image.fromarray(pixels[crop]).save(tmp_path / "a.png")
    np.testing.assert_array_equal(
        wt.read_shapes(tmp_path, background=background)["a.png"], MASK[crop]
    )


@pytest.mark.parametrize("shades", [(1, 2), (1, 255), (128, 255), (60, 200), (3, 900)])
def test_a_label_mask_is_everything_but_0(tmp_path, shades):
    labels = MASK * np.where(np.arange(32) < 14, *shades)
    Image.fromarray(labels.astype("u1" if shades[1] < 256 else "u2")).save(tmp_path / "a.png")
    with warnings.catch_warnings(action="ignore"):
        np.testing.assert_array_equal(wt.read_shapes(tmp_path)["a.png"], MASK)


def test_a_format_that_is_not_read_is_named(tmp_path):
    Image.fromarray(MASK).save(tmp_path / "a.png")
    (tmp_path / "b.svg").write_bytes(b"<svg/>")
    with pytest.warns(UserWarning, match=r"b\.svg"):
        assert list(wt.read_shapes(tmp_path)) == ["a.png"]
