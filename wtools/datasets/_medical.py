"""The public sets of graded images: RetinaMNIST, IDRiD, BrEaST and the knees."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from wtools.datasets._sources import find_file, find_folder
from wtools.readers import SPLITS, GradedImages, assemble, rows_of_table, unknown_patients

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
KL_GRADES = ("none", "doubtful", "minimal", "moderate", "severe")
TCIA_URL = "https://www.cancerimagingarchive.net/wp-content/uploads/"


def retinamnist_file(size: int = 28) -> Path:
    if size not in RETINAMNIST_CHECKSUMS:
        raise ValueError(f"RetinaMNIST comes in the sizes 28, 64, 128 and 224, not {size!r}")
    file = "retinamnist.npz" if size == 28 else f"retinamnist_{size}.npz"
    url = f"{MEDMNIST_URL}{file}?download=1"
    return find_file(f"retinamnist/{file}", url, RETINAMNIST_CHECKSUMS[size])


def retinamnist(*, size: int = 28) -> GradedImages:
    """RetinaMNIST: 1,600 fundus images with five grades of diabetic retinopathy.

    From MedMNIST v2 (Yang et al., 2023; CC BY 4.0), in its split of 1,080, 120 and 400 images.
    It has no patient ids.

    Parameters
    ----------
    size : {28, 64, 128, 224}
        The side of the images.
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


def idrid_folder() -> Path:
    return find_folder("idrid/B. Disease Grading", IDRID_URL)


def idrid() -> GradedImages:
    """IDRiD: 516 fundus photographs with five grades of diabetic retinopathy.

    From Porwal et al. (2018; CC BY 4.0), in its split of 413 and 103 images. It has no patient
    ids, and must be downloaded by hand. Some images occur twice: see ``audit()``.
    """
    folder, parts = idrid_folder(), []
    for letter, part in (("a", "Training"), ("b", "Testing")):
        table = folder / "2. Groundtruths" / f"{letter}. IDRiD_Disease Grading_{part} Labels.csv"
        rows, _ = rows_of_table(table, {"image": None, "grade": None})
        # Both parts number their images from IDRiD_001.
        parts.append(rows.assign(image=f"{letter}. {part} Set/" + rows["image"], split=part))
    data = assemble(pd.concat(parts), folder / "1. Original Images", range(5), "fundus")
    assert data.split is not None
    names = [f"{part}/{Path(name).name}" for part, name in zip(data.split, data.names, strict=True)]
    data = replace(data, names=np.array(names), grade_names=DR_GRADES, name="IDRiD")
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
    rows, _ = rows_of_table(workbook, {"image": None, "grade": "BIRADS", "patient": "CaseID"})
    data = assemble(rows, folder, [["1", "2"], "3", "4a", "4b", "4c", "5"], "ultrasound")
    return replace(data, name="BrEaST")


def knees_folder() -> Path:
    return find_folder("knee/kneeKL224", KNEES_URL)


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
    return replace(assemble(rows, folder, range(5), "plain"), grade_names=KL_GRADES, name="knees")
