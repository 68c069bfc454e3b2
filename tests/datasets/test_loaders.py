"""The public sets against their published counts, and the generated stand-ins."""

import sqlite3
from collections import Counter
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.stats import spearmanr

import wtools as wt


def test_retinamnist(real_data):
    data = wt.datasets.retinamnist()
    assert Counter(data.split) == {"train": 1080, "val": 120, "test": 400}
    assert (data.grades[data.split == "test"] == 0).mean() == 0.435
    assert (data.pixels(28).shape, data.patients, data.n_grades) == ((1600, 28, 28, 3), None, 5)


@pytest.mark.slow
def test_idrid_and_its_duplicates(real_data):
    data = wt.datasets.idrid()
    assert Counter(data.split) == {"train": 413, "test": 103}
    audit = data.audit()
    assert (len(audit.conflicts), len(audit.repeats)) == (3, 3)
    assert audit.leaked_images == ("train/IDRiD_118 (train), test/IDRiD_064 (test)",)


@pytest.mark.slow
def test_breast_usg(real_data):
    data = wt.datasets.breast_usg()
    assert np.bincount(data.grades).tolist() == [34, 37, 44, 46, 49, 46]
    assert len(set(data.patients)) == 256
    (workbook,) = real_data.glob("breast_usg/*.xlsx")
    unmerged = wt.read_graded_images(workbook)
    assert np.bincount(unmerged.grades).tolist() == [4, 30, 37, 44, 46, 49, 46]
    assert unmerged.kind == "ultrasound"


@pytest.mark.slow
def test_knees(real_data):
    data = wt.datasets.knees()
    assert Counter(data.split) == {"train": 5778, "val": 826, "test": 1656}
    assert len(set(data.patients)) == 4130 and not data.audit()
    assert data.grade_names[data.grades[data.names == "val/2/9015402R.jpg"].item()] == "minimal"


def test_knees_as_published_are_png_files_and_may_have_strays(tmp_path, cache, monkeypatch):
    monkeypatch.setenv("WTOOLS_DATA", str(tmp_path))
    with pytest.raises(wt.datasets.DataNotFound, match=r"by hand.*mendeley"):
        wt.datasets.knees()
    folder, rng = tmp_path / "knee" / "kneeKL224", np.random.default_rng(0)
    (folder / "auto_test").mkdir(parents=True)
    with pytest.raises(ValueError, match="must hold train, val and test"):
        wt.datasets.knees()
    names = ["train/0/9000001L", "train/4/9000001R", "test/2/9000002L"]
    for name in [*names, "auto_test/2/9000002L", "train/0/._9000001L"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(256, size=(8, 8), dtype=np.uint8)).save(f"{folder / name}.png")
    data = wt.datasets.knees()
    assert data.names.tolist() == [f"{name}.png" for name in names]
    assert data.grades.tolist() == [0, 4, 2] and data.split.tolist() == ["train", "train", "test"]
    assert data.patients.tolist() == ["9000001", "9000001", "9000002"]


@pytest.mark.slow
def test_lidc(real_data):
    data = wt.datasets.lidc()
    assert abs(len(data) - 1880) < 10  # The count moves a little with how a centroid is taken.
    assert set(data.votes.sum(axis=1)) == {2, 3, 4}
    scores = wt.evaluate(data.grades, data.grades, votes=data.votes, resamples=1)["value"]
    assert scores["qwk_between_raters"] == pytest.approx(0.46, abs=0.01)


def test_lidc_links_annotations_that_lie_close_in_one_scan(tmp_path, cache, monkeypatch):
    monkeypatch.setenv("WTOOLS_DATA", str(tmp_path))
    (tmp_path / "lidc").mkdir()
    # Scan, left edge in pixels of 0.5 mm, and malignancy. Two are alone, and so left out.
    readings = [(1, 0, 1), (1, 8, 2), (1, 40, 5), (2, 0, 4), (2, 100, 3), (2, 101, 3), (2, 99, 5)]
    scans = {"id": [1, 2], "patient_id": ["a", "b"], "pixel_spacing": 0.5, "slice_thickness": 9}
    annotations = pd.DataFrame(readings, columns=["scan_id", "x0", "malignancy"]).reset_index(
        names="id"
    )
    ratings = "subtlety internalStructure calcification sphericity margin lobulation spiculation"
    annotations = annotations.assign(
        **dict.fromkeys([*ratings.split(), "texture"], annotations["id"])
    )
    contours = [
        (
            row.id,
            kept,
            z,
            "\n".join(f"{row.x0 + x},{y}" for x, y in [(0, 0), (8, 0), (8, 6), (0, 6)]),
        )
        for row in annotations.itertuples()
        for z, kept in [(0.0, 1), (2.0, 1), (2.0, 0)]
    ]
    with closing(sqlite3.connect(tmp_path / "lidc" / "pylidc.sqlite")) as database:
        pd.DataFrame(scans).to_sql("scans", database, index=False)
        annotations.to_sql("annotations", database, index=False)
        columns = ["annotation_id", "inclusion", "image_z_position", "coords"]
        pd.DataFrame(contours, columns=columns).to_sql("contours", database, index=False)
    data = wt.datasets.lidc()
    assert data.votes.tolist() == [[1, 1, 0, 0, 0], [0, 0, 2, 0, 1]]
    assert data.patients.tolist() == ["a", "b"]
    # Two slices 2 mm apart, each 4 by 3 mm, and a pixel more.
    sizes = np.exp(data.features[["log_volume", "log_diameter", "log_height"]].iloc[0])
    assert sizes.tolist() == pytest.approx([12.25 * 4, 5.5, 4])
    assert wt.datasets.lidc(features="ratings").features["texture"].tolist() == [0.5, 5]
    (tmp_path / "lidc" / "pylidc.sqlite").write_bytes(b"<html>Not found</html>")
    with pytest.raises(ValueError, match="not pylidc's database"):
        wt.datasets.lidc()


def test_the_stand_ins_for_knees_and_tables_are_labelled_and_can_be_learned():
    knees, table = wt.datasets.synthetic_knees(301), wt.datasets.synthetic_table(300, raters=3)
    for data in knees, table, wt.datasets.synthetic_table(300):
        assert data.synthetic and "synthetic" in data.name and not data.audit()
    gap = (knees.pixels(32)[:, 8:24, 8:24] < 100).mean(axis=(1, 2, 3))
    assert -0.95 < spearmanr(gap, knees.grades).statistic < -0.6
    assert set(table.votes.sum(axis=1)) == {3} and (table.votes.max(axis=1) < 3).mean() > 0.5
    assert spearmanr(table.features["0"], table.grades).statistic > 0.4


def test_kimia99(real_data):
    shapes = wt.datasets.kimia99()
    assert np.bincount(shapes.labels).tolist() == [11] * 9
    for name, mask in zip(shapes.names, shapes.masks, strict=True):
        with Image.open(real_data / "kimia99" / name) as image:
            np.testing.assert_array_equal(mask, np.asarray(image.convert("L")) < 128)
    if (listing := real_data / "kimia99/labels.csv").is_file():
        classes = pd.read_csv(listing, index_col="file").loc[shapes.names, "class_name"]
        assert [shapes.class_names[label] for label in shapes.labels] == classes.tolist()


def test_covid_ct(real_data):
    slices = wt.datasets.covid_ct(size=16)
    assert slices.images.shape == (len(slices.labels), 16, 16)
    assert slices.images.min() >= 0
    assert slices.images.max() == pytest.approx(1, abs=0.01)
    assert slices.labels.sum() == len(list(real_data.glob("covid_ct/CT_COVID/*")))


def test_synthetic_retinas_are_ordered_imbalanced_and_overlapping():
    data = wt.datasets.synthetic_retinas(300)
    assert data.synthetic
    assert "synthetic" in data.name
    assert data.fingerprint == wt.datasets.synthetic_retinas(300).fingerprint
    for part in ("train", "val", "test"):
        counts = np.bincount(data.grades[data.split == part], minlength=5)
        assert counts[0] > 2 * counts[4] > 0
    red = data.pixels(28)[..., 0]
    dark_spots = ((red > 0) & (red < 90)).sum(axis=(1, 2))
    assert 0.4 < spearmanr(dark_spots, data.grades).statistic < 0.9


def test_synthetic_lungs_differ_by_their_haze():
    slices = wt.datasets.synthetic_lungs(20, size=32)
    haze = ((slices.images > 0.3) & (slices.images < 0.6)).mean(axis=(1, 2))
    assert slices.synthetic
    assert haze[slices.labels == 1].min() > haze[slices.labels == 0].max()


def test_generated_shapes_are_labelled_so_seeded_and_whole():
    shapes = wt.datasets.synthetic_shapes(12, 3, size=64, occlusion=0)
    assert shapes.synthetic and "synthetic" in shapes.name
    assert np.bincount(shapes.labels).tolist() == [3] * 12 and len(set(shapes.names)) == 36
    for mask in shapes.masks:
        assert mask.dtype == bool and mask[1:-1, 1:-1].sum() > 0.97 * mask.sum() > 50
    again, other = (
        wt.datasets.synthetic_shapes(12, 3, size=64, occlusion=0, random_state=seed)
        for seed in (0, 1)
    )
    assert np.array_equal(shapes.masks, again.masks)
    assert not np.array_equal(shapes.masks, other.masks)


@pytest.mark.parametrize("options", [{"n_classes": 13}, {"size": 10**6}, {"occlusion": 2}])
def test_bad_options_for_generated_shapes(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        wt.datasets.synthetic_shapes(**options)


@pytest.mark.slow
def test_without_its_tables_the_population_is_synthetic_and_says_so(cache):
    with pytest.warns(UserWarning, match="These are synthetic countries"):
        world = wt.datasets.population()
    assert set(world["source"]) == {"synthetic"} and world.index[0] == ("Synthetic 1", 1950)
    means = [measure.mean[0] for measure in world["ages"]]
    assert spearmanr(means, world["fertility"])[0] < -0.8
    with pytest.raises(wt.datasets.DataNotFound, match="population"):
        wt.datasets.population(stand_in=False)


def test_the_population_has_countries_only_and_both_sexes(cache, tmp_path, monkeypatch):
    """Synthetic tables in the UN's form: Land is a country, and World is not."""
    monkeypatch.setenv("WTOOLS_DATA", str(tmp_path))
    (folder := tmp_path / "population").mkdir()
    years = range(1950, 2021, 5)
    periods = [f"{year}-{year + 5}" for year in years[:-1]]
    places = pd.DataFrame({"country_code": [900, 4], "name": ["World", "Land"]})
    ages = pd.DataFrame({"age": [f"{age}-{age + 4}" for age in range(0, 100, 5)] + ["100+"]})
    people, lives = (
        places.merge(ages, "cross"),
        places.merge(pd.DataFrame({"age": range(22)}), "cross"),
    )
    tables = {
        "UNlocations": places.assign(location_type=[0, 4]),
        "tfr": places.assign(**{period: k for k, period in enumerate(periods)}),
    }
    for sex, band, count, rate in ("F", "0-4", 3, 0.1), ("M", "100+", 1, 0.3):
        tables[f"pop{sex}"] = people.assign(**{str(y): count * (people.age == band) for y in years})
        tables[f"mx{sex}"] = lives.assign(**dict.fromkeys(periods, rate))
        tables[f"e0{sex}"] = places.assign(**dict.fromkeys(periods, 100 * rate))
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.txt", sep="\t", index=False)
    world = wt.datasets.population()
    assert list(world.index) == [("Land", year) for year in years]
    assert world["fertility"].tolist() == [0, *range(14)]
    ages, deaths, _, life, source = world.loc["Land", 2020]
    assert (ages.mean[0], life, source) == (pytest.approx(27.5), 20, "United Nations, 2019")
    assert deaths.quantile(1 - (np.exp(-0.5) + np.exp(-1.5)) / 2) == pytest.approx(5)
    assert wt.datasets.population("male").at[("Land", 1950), "ages"].mean == pytest.approx([102.5])
