"""Medical images: the public sets, and generated stand-ins for lessons that run with no data."""

import zipfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from wtools._messages import check_count
from wtools.datasets._downloads import find_file, find_folder
from wtools.readers import (
    MAX_SIZE,
    SPLITS,
    GradedImages,
    GradedRows,
    assemble,
    image_files,
    map_images,
    on_black,
    open_picture,
    open_table,
    unknown_patients,
)
from wtools.readers import Audit as Audit  # What a set's ``audit()`` returns.

DR_GRADES = ("none", "mild", "moderate", "severe", "proliferative")
MEDMNIST_URL = "https://zenodo.org/records/10519652/files/"
RETINAMNIST_CHECKSUMS = {
    28: "md5:bd4c0672f1bba3e3a89f0e4e876791e4",
    64: "md5:afda852cc34dcda56f86ad2b2457dbcc",
    128: "md5:e48e916a24454daf90583d4e6efb1a18",
    224: "md5:eae7e3b6f3fcbda4ae613ebdcbe35348",
}
IDRID_URL = "https://ieee-dataport.org/open-access/indian-diabetic-retinopathy-image-dataset-idrid"
KNEES_URL = "https://data.mendeley.com/datasets/56rmx5bjcr/1"
KNEES_AS_PUBLISHED = {"knee/KneeXrayData.zip": "KneeXrayData/ClsKLData/kneeKL224"}
KL_GRADES = ("none", "doubtful", "minimal", "moderate", "severe")
TCIA_URL = "https://www.cancerimagingarchive.net/wp-content/uploads/"
COVID_CT_URL = "https://github.com/UCSD-AI4H/COVID-CT"

idrid_folder = partial(find_folder, "idrid/B. Disease Grading", IDRID_URL)
knees_folder = partial(find_folder, "knee/kneeKL224", KNEES_URL, within=KNEES_AS_PUBLISHED)


def retinamnist_file(size: int = 28) -> Path:
    if size not in RETINAMNIST_CHECKSUMS:
        raise ValueError(f"RetinaMNIST comes in the sizes 28, 64, 128 and 224, not {size!r}")
    file = "retinamnist.npz" if size == 28 else f"retinamnist_{size}.npz"
    url = f"{MEDMNIST_URL}{file}?download=1"
    return find_file(f"retinamnist/{file}", url, RETINAMNIST_CHECKSUMS[size])


def retinamnist(*, size: int = 28) -> GradedImages:
    """RetinaMNIST: 1,600 fundus images with five grades of diabetic retinopathy.

    From MedMNIST v2 (Yang et al., 2023; CC BY 4.0), in its split of 1,080, 120 and 400 images. It
    has no patient ids. The images' side, `size`, is 28, 64, 128 or 224.
    """
    path = retinamnist_file(size)
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            images = [arrays[f"{part}_images"] for part in SPLITS]
            grades = [arrays[f"{part}_labels"].ravel() for part in SPLITS]
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
        raise ValueError(f"{path} is damaged; delete it, and it will be downloaded") from error
    counts = dict(zip(SPLITS, map(len, grades), strict=True))
    data = GradedImages.from_arrays(
        np.concatenate(images),
        np.concatenate(grades),
        grade_names=DR_GRADES,
        names=[f"{part}/{row}" for part, count in counts.items() for row in range(count)],
        split=np.repeat(SPLITS, list(counts.values())),
        kind="fundus",
        name="RetinaMNIST",
    )
    return _with_no_patient_ids(data)


def _with_no_patient_ids(data: GradedImages) -> GradedImages:
    """The audit says so. Training does not repeat it, as there is nothing that a user can do."""
    unknown = unknown_patients(len(data), "the set's publishers give no ids")
    skipped = replace(data._skipped, unknown_patients=(unknown,))
    return replace(data, _skipped=skipped, _patients_waived=True)


def _columns(path: Path, **headings: str) -> pd.DataFrame:
    """A table's columns by their roles, indexed by where each row is."""
    table = open_table(path, headings.values())
    columns = {role: table.cells[table.named(role, name)[0]] for role, name in headings.items()}
    return pd.DataFrame(columns).rename(table.where)


def idrid() -> GradedImages:
    """IDRiD: 516 fundus photographs with five grades of diabetic retinopathy.

    From Porwal et al. (2018; CC BY 4.0), in its split of 413 and 103 images. It has no patient
    ids, and must be downloaded by hand. Our copy has six pairs of identical images, of which three
    disagree on the grade and one spans the split: see ``audit()``.
    """
    folder, parts = idrid_folder(), []
    for letter, part in (("a", "Training"), ("b", "Testing")):
        table = folder / "2. Groundtruths" / f"{letter}. IDRiD_Disease Grading_{part} Labels.csv"
        rows = _columns(table, image="Image name", grade="Retinopathy grade")
        # Both parts number their images from IDRiD_001.
        parts.append(rows.assign(image=f"{letter}. {part} Set/" + rows["image"], split=part))
    data = assemble(GradedRows(pd.concat(parts)), folder / "1. Original Images", range(5))
    assert data.split is not None
    names = [f"{part}/{Path(name).name}" for part, name in zip(data.split, data.names, strict=True)]
    data = replace(data, names=np.array(names), grade_names=DR_GRADES, name="IDRiD", kind="fundus")
    return _with_no_patient_ids(data)


def breast_usg_files() -> tuple[Path, Path]:
    workbook = "BrEaST-Lesions-USG-clinical-data-Dec-15-2023.xlsx"
    archive = "BrEaST-Lesions_USG-images_and_masks-Dec-15-2023.zip"
    return (
        find_file(
            f"breast_usg/{workbook}",
            TCIA_URL + workbook,
            "89a8874496a6f1f93960390b963f7369b90f7e72ee08a738f2d17e37f5eff8bf",
        ),
        find_folder(
            "breast_usg/BrEaST-Lesions_USG-images_and_masks",
            TCIA_URL + archive,
            archive=f"breast_usg/{archive}",
            checksum="c32e49cdfa54042e065582d0cb35978b5fc5e5b5e461b33bf773fb50cfdad355",
        ),
    )


def breast_usg() -> GradedImages:
    """BrEaST: 256 breast ultrasound scans, one a patient, with radiologists' BI-RADS.

    From Pawłowska et al. (2024; CC BY 4.0). Only four scans are BI-RADS 1, so 1 and 2 are merged,
    which leaves six levels. It has no official split.
    """
    workbook, folder = breast_usg_files()
    rows = _columns(workbook, image="Image_filename", grade="BIRADS", patient="CaseID")
    data = assemble(GradedRows(rows), folder, [["1", "2"], "3", "4a", "4b", "4c", "5"])
    return replace(data, name="BrEaST", kind="ultrasound")


def knees() -> GradedImages:
    """8,260 knee radiographs of 4,130 people, with Kellgren-Lawrence grades of osteoarthritis.

    From Chen (2018; CC BY 4.0), who took images and grades from the Osteoarthritis Initiative, in
    its split of 5,778, 826 and 1,656 images. It must be downloaded by hand.
    """
    folder = knees_folder()
    pattern = "[0-4]/" + "[0-9]" * 7 + "[LR].*"  # The person's number, and the side.
    files = [file for part in SPLITS for file in sorted((folder / part).glob(pattern))]
    if not files:
        raise ValueError(f"{folder} must hold train, val and test, each with the folders 0 to 4")
    cells = [("/".join(f.parts[-3:]), f.parts[-2], f.name[:7], f.parts[-3]) for f in files]
    rows = pd.DataFrame(cells, [str(folder)] * len(files), ["image", "grade", "patient", "split"])
    data = assemble(GradedRows(rows), folder, range(5))
    return replace(data, grade_names=KL_GRADES, name="knees")


@dataclass(frozen=True, eq=False, repr=False)
class Slices:
    """Grey images of one size, in groups.

    `images` has the shape (n, size, size), and runs from 0, black, to 1, white. The other
    attributes are those of `Shapes`.
    """

    images: np.ndarray
    labels: np.ndarray
    class_names: tuple[str, ...]
    name: str
    synthetic: bool = False

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        return f"<{self.name}: {len(self)} images of {' and '.join(self.class_names)}>"


def covid_ct_folders() -> list[Path]:
    return [find_folder(f"covid_ct/{group}", COVID_CT_URL) for group in ("CT_NonCOVID", "CT_COVID")]


def covid_ct(*, size: int = 64) -> Slices:
    """COVID-CT: slices from patients without COVID-19 (label 0) and with it (label 1).

    From Zhao et al. (2020), to be downloaded by hand. Copyright stays with the papers that the
    slices were cut from, so do not pass them on. "Non-COVID" does not mean healthy.

    Each is stretched to a square of side `size`, so that how a figure happened to be cropped does
    not show as bars of padding.
    """
    check_count("size", size, 1, MAX_SIZE)

    def square(path: Path) -> np.ndarray:
        grey = on_black(open_picture(path).shades()).convert("L")
        return np.asarray(grey.resize((size, size), Image.Resampling.BILINEAR)) / 255

    groups = [image_files(folder) for folder in covid_ct_folders()]
    images = np.stack(list(map_images(square, groups[0] + groups[1], "Decoding")))
    labels = np.repeat([0, 1], [len(group) for group in groups])
    return Slices(images, labels, ("non-COVID", "COVID"), "COVID-CT")


def _spots(grid: np.ndarray, centres: np.ndarray, radius: float) -> np.ndarray:
    """How far each pixel is covered, from 0 to 1, by soft spots at complex `centres`."""
    return np.exp(-((np.abs(grid[..., None] - centres) / radius) ** 2)).max(axis=-1, initial=0)


def _grid(size: int) -> np.ndarray:
    check_count("size", size, 1, MAX_SIZE)
    side = (np.arange(size) + 0.5) * 2 / size - 1
    return side + 1j * side[:, None]


def synthetic_retinas(n: int = 1600, size: int = 28, seed: int = 0) -> GradedImages:
    """Generated, retina-like images whose lesions grow in number with the grade.

    As in real screening, the healthy grade is the commonest and neighbouring grades overlap.
    Results on these images say nothing about real eyes.

    There are `n` images of side `size`. Of each grade, 65% are for training, 10% for validation and
    25% for testing.
    """
    check_count("n", n)
    rng, grid = np.random.default_rng(seed), _grid(size)
    grades = np.searchsorted([0.42, 0.56, 0.76, 0.91], (np.arange(n) + 0.5) / n)
    cycle = ["train", "test", "val", *["train", "train", "test"] * 4, "val", *["train"] * 4]
    split = np.concatenate([np.resize(cycle, count) for count in np.bincount(grades)])
    order = rng.permutation(n)
    images = np.empty((n, size, size, 3), np.uint8)
    for image, grade in zip(images, grades[order], strict=True):
        colour = np.array([0.72, 0.36, 0.16]) * rng.uniform(0.8, 1.15) + rng.normal(0, 0.02, 3)
        retina = (1 - 0.35 * np.abs(grid) ** 2)[..., None] * colour
        optic_disc = np.array([rng.choice([-0.55, 0.55]) + 0.08j * rng.normal()])
        layers = [(_spots(grid, optic_disc, 0.17), (1.0, 0.85, 0.55))]
        severity = max(0, grade + rng.normal(0, 0.5))
        for rate, lesion in ((2.2, (0.25, 0.03, 0.03)), (1.3, (0.95, 0.9, 0.4))):
            count = rng.poisson(0.2 + rate * severity)
            centres = 0.85 * np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))
            layers.append((_spots(grid, centres, 0.08), lesion))
        for cover, shade in layers:
            retina += cover[..., None] * (np.array(shade) - retina)
        retina += rng.normal(0, 0.02, retina.shape)
        image[:] = np.where(np.abs(grid)[..., None] < 1, 255 * retina.clip(0, 1), 0)
    return GradedImages.from_arrays(
        images,
        grades[order],
        grade_names=DR_GRADES,
        split=split[order],
        kind="fundus",
        name="synthetic retinas",
        synthetic=True,
    )


def synthetic_knees(n: int = 1000, size: int = 32, seed: int = 0) -> GradedImages:
    """Generated, radiograph-like images of two bones, whose gap narrows with the grade.

    Results on these images say nothing about real knees. Of the `n` images of side `size`, each
    person has two, and people are split 70%, 10% and 20%.
    """
    check_count("n", n)
    rng, grid, people = np.random.default_rng(seed), _grid(size), np.arange(n) // 2
    severity = (rng.normal(size=n)[people] + rng.normal(size=n)) / np.sqrt(2)
    grades = np.searchsorted([-0.3, 0.2, 1.0, 1.9], severity)
    images = np.empty((n, size, size))
    for image, seen in zip(images, severity + rng.normal(0, 0.4, n), strict=True):
        knee = grid - complex(*rng.normal(0, 0.05, 2))
        from_joint = np.abs(knee.imag + 0.1 * np.exp(-((knee.real / 0.2) ** 2)))
        inside = np.minimum(
            from_joint - 0.13 + 0.045 * seen, 0.8 - np.abs(knee.real) - from_joint / 4
        )
        bone = (0.5 + inside * size / 2).clip(0, 1) * rng.uniform(0.4, 0.6)
        image[:] = (0.25 + bone + rng.normal(0, 0.05, grid.shape)).clip(0, 1)
    return GradedImages.from_arrays(
        images,
        grades,
        grade_names=KL_GRADES,
        patients=people,
        split=np.repeat(["train", "val", "test"], [7, 1, 2])[people % 10],
        name="synthetic knees",
        synthetic=True,
    )


def synthetic_lungs(n: int = 160, size: int = 64, seed: int = 0) -> Slices:
    """Generated, CT-like slices in two equal groups: clear lungs, and lungs with hazy patches.

    Results on these images say nothing about real lungs. There are `n`, of side `size`.
    """
    check_count("n", n, 2)
    rng, grid = np.random.default_rng(seed), _grid(size)
    labels = (np.arange(n) >= n / 2).astype(np.int64)
    images = np.empty((n, size, size))
    for image, is_hazy in zip(images, labels, strict=True):
        body = (grid - complex(*rng.normal(0, 0.04, 2))) / rng.uniform(0.85, 1.05)
        chest = np.hypot(body.real / 0.92, body.imag / 0.75) < 1
        lungs = np.hypot((np.abs(body.real) - 0.42) / 0.3, body.imag / rng.uniform(0.45, 0.6)) < 1
        patches = rng.integers(2, 6)  # Drawn for clear lungs too, so that a seed keeps its images.
        count = patches if is_hazy else 0
        sides = rng.choice([-1, 1], count) * rng.uniform(0.4, 0.65, count)
        haze = _spots(body, sides + 1j * rng.uniform(0, 0.45, count), 0.18)
        shades = np.where(lungs, 0.12 + 0.5 * haze, 0.75) + rng.normal(0, 0.03, grid.shape)
        image[:] = np.where(chest, shades.clip(0, 1), 0)
    return Slices(images, labels, ("clear", "hazy"), "synthetic lungs", synthetic=True)
