"""GradedImages, and its cache of pixels under kills, full disks and company."""

import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

import wtools as wt

PIXELS = np.random.default_rng(0).integers(0, 256, (70, 16, 16, 3), dtype=np.uint8)
GRADES = np.arange(70) // 35


@pytest.fixture
def folder(tmp_path, cache):
    for row, (image, grade) in enumerate(zip(PIXELS, GRADES, strict=True)):
        (tmp_path / f"set/{grade}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(tmp_path / f"set/{grade}/{row:02}.png")
    return tmp_path / "set"


def cached_files(cache):
    return [path.name for path in cache.glob("pixels/*/*.npy")]


def start(folder, then):
    """A process that has read `folder` as `data`."""
    code = (
        "import sys, time, wtools as wt; from PIL import Image\n"
        f"data, prepare = wt.read_graded_images(sys.argv[1]), Image.open\n{then}"
    )
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", code, folder], text=True, **pipes)


def test_pixels_are_decoded_once_and_mapped(folder, monkeypatch):
    data = wt.read_graded_images(folder)
    pixels = data.pixels(16)
    assert isinstance(pixels, np.memmap)
    assert not pixels.flags.writeable
    monkeypatch.setattr(Image, "open", None)
    for again in (
        wt.read_graded_images(folder),
        data.with_grades(1 - GRADES),
        pickle.loads(pickle.dumps(data)),
    ):
        np.testing.assert_array_equal(again.pixels(16), PIXELS)


def test_a_changed_file_never_meets_old_pixels(folder):
    before = wt.read_graded_images(folder)
    before.pixels(16)
    Image.new("RGB", (16, 16), "white").save(folder / "0/00.png")
    after = wt.read_graded_images(folder)
    assert after.fingerprint != before.fingerprint
    assert (after.pixels(16)[0] == 255).all()
    with pytest.raises(ValueError, match=r"00\.png has changed"):
        before.pixels(8)


def test_pixels_prepared_in_another_way_are_never_shared(cache):
    def make(**options):
        deep = PIXELS.astype(np.uint16) * 16
        return wt.GradedImages.from_arrays(deep, GRADES, **options).pixels(8).filename

    assert make() == make()
    assert len({make(), make(kind="ultrasound"), make(intensity=(0, 9000))}) == 3


def test_the_fingerprint_is_that_of_the_release():
    """It names stored runs and pixels, so it changes only with the way that pixels are made."""
    data = wt.GradedImages.from_arrays(np.arange(32, dtype=np.uint8).reshape(2, 4, 4), [0, 1])
    assert data.fingerprint == "163a75803a5b39803d7a4c98681ebd5c"


def test_the_fingerprint_follows_all_that_training_sees():
    def fingerprint(images=PIXELS, grades=GRADES, **options):
        return wt.GradedImages.from_arrays(images, grades, **options).fingerprint

    assert fingerprint() == fingerprint(PIXELS.copy(), name="other")
    changed = [
        fingerprint(),
        fingerprint(PIXELS[::-1]),
        fingerprint(grades=1 - GRADES),
        fingerprint(patients=range(70)),
        fingerprint(split=["train", "test"] * 35),
        fingerprint(kind="fundus"),
        fingerprint(grade_names=list("abc")),
    ]
    assert len(set(changed)) == len(changed)


@pytest.mark.slow
def test_a_killed_resize_leaves_nothing_in_use_and_is_done_again(folder, cache):
    stall = (
        "def stall(file, **rest):\n"
        "    if file.name.endswith('69.png'): print(flush=True); time.sleep(120)\n"
        "    return prepare(file, **rest)\n"
        "Image.open = stall; data.pixels(16)"
    )
    with start(folder, stall) as process:
        assert process.stdout.readline() == "\n"
        process.kill()
    assert [name.startswith(".partial") for name in cached_files(cache)] == [True]
    np.testing.assert_array_equal(wt.read_graded_images(folder).pixels(16), PIXELS)
    assert cached_files(cache) == ["pixels.npy"]


@pytest.mark.slow
def test_two_processes_share_the_work(folder):
    count = (
        "calls = []\n"
        "Image.open = lambda f, **k: (calls.append(time.sleep(0.01)), prepare(f, **k))[1]\n"
        "print(flush=True); input(); print(data.pixels(16).sum(), len(calls))"
    )
    with start(folder, count) as first, start(folder, count) as second:
        for process in (first, second):
            process.stdout.readline()
        for process in (first, second):
            print(file=process.stdin, flush=True)
        outputs = sorted(process.communicate()[0] for process in (first, second))
    assert outputs == [f"{PIXELS.sum()} 0\n", f"{PIXELS.sum()} 70\n"]


@pytest.mark.slow
def test_a_write_that_fails_midway_is_an_error_and_leaves_no_file(folder, cache):
    pytest.importorskip("resource")
    limit = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (20000, 20000)); data.pixels(16)"
    with start(folder, limit) as process:
        assert "OSError" in process.communicate()[1]
    assert process.returncode == 1
    assert cached_files(cache) == []


def test_too_small_a_disk_is_refused_before_decoding(folder, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(OSError, match="WTOOLS_CACHE"):
        wt.read_graded_images(folder).pixels(16)


DAMAGE = {
    "empty": lambda whole: b"",
    "cut short": lambda whole: whole[:-9],
    "zeroed": lambda whole: bytes(len(whole)),
    "one bit": lambda whole: whole[:300] + bytes([whole[300] ^ 1]) + whole[301:],
    "other JSON": lambda whole: b'{"a": 1, "b": 2}',
}


@pytest.mark.slow
@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_cache_is_made_again(folder, cache, damage):
    before = wt.read_graded_images(folder)
    before.pixels(16)
    entries = {path: path.read_bytes() for path in cache.rglob("[!.]*.*")}
    assert sorted(path.suffix for path in entries) == [".json", ".npy"]
    for path, whole in entries.items():
        path.write_bytes(damage(whole))
    after = wt.read_graded_images(folder)
    np.testing.assert_array_equal(after.pixels(16), PIXELS)
    np.testing.assert_array_equal(after.image_hashes, before.image_hashes)
    assert all(path.read_bytes() != damage(whole) for path, whole in entries.items())


def test_columns_and_tensors_are_taken_as_flat_arrays():
    columns = {"patients": np.arange(70)[:, None], "split": np.full((70, 1), "train")}
    images = torch.tensor(PIXELS / 255, requires_grad=True)
    given = wt.GradedImages.from_arrays(images, torch.tensor(GRADES)[:, None], **columns)
    flat = wt.GradedImages.from_arrays(PIXELS, GRADES, **{k: v[:, 0] for k, v in columns.items()})
    np.testing.assert_array_equal(given.pixels(16), flat.pixels(16))
    for column in ("grades", "patients", "split"):
        np.testing.assert_array_equal(getattr(given, column), getattr(flat, column))


def test_a_subset_keeps_the_scale_and_its_rows_together():
    data = wt.GradedImages.from_arrays(PIXELS, GRADES, patients=range(100, 170))
    part = data.subset([3, 1])
    assert (part.n_grades, part.patients.tolist(), part.native_size) == (2, ["103", "101"], 16)
    np.testing.assert_array_equal(part.pixels(16), PIXELS[[3, 1]])
    np.testing.assert_array_equal(part.pixels(8), data.pixels(8)[[3, 1]])
    assert len(data.subset(GRADES == 1)) == 35


def test_grey_floats_become_bytes():
    data = wt.GradedImages.from_arrays(PIXELS[..., 0] / 255, GRADES)
    np.testing.assert_array_equal(data.pixels(16), PIXELS[..., [0, 0, 0]])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"images": PIXELS.transpose(0, 3, 1, 2)}, "shape"),
        ({"images": PIXELS * np.nan}, "NaN"),
        ({"grades": GRADES[:5]}, "70 images"),
        ({"grades": GRADES - 1}, "grade '-1'"),
        ({"grades": GRADES / 2}, "grade '0.5'"),
        ({"grades": GRADES * 10**12}, "limit of 1000"),
        ({"grade_names": ["only"]}, "not among the grades only"),
        ({"split": ["fold"] * 70}, "'fold'"),
        ({"patients": [1, None] * 35}, "empty for 35 images"),
        ({"intensity": (9, 1)}, "the lower first"),
        ({"kind": "x-ray"}, "'x-ray'"),
    ],
)
def test_bad_arrays(change, cause):
    with pytest.raises(ValueError, match=cause):
        wt.GradedImages.from_arrays(**{"images": PIXELS, "grades": GRADES} | change)


def test_too_large_a_size_is_refused():
    with pytest.raises(ValueError, match="at most 4,096"):
        wt.GradedImages.from_arrays(PIXELS, GRADES).pixels(100_000)
