from contextlib import contextmanager

import numpy as np
import openpyxl
import pandas as pd
import pytest
import torch

import wtools as wt
from tests.cuda_double import CudaDouble
from wtools.cli import main


@pytest.fixture
def double():
    with CudaDouble().installed() as double:
        yield double


@pytest.fixture
def cuda(request, monkeypatch):
    """The name of a GPU, or else of the double. Give its tests "cuda" in their names or files'."""
    if torch.cuda.is_available():
        monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)  # It keeps three digits.
    else:
        request.getfixturevalue("double")
    return "cuda"


@pytest.fixture
def never_waiting():
    """A context in which CUDA refuses to wait for the host."""

    @contextmanager
    def never_waiting():
        torch.cuda.set_sync_debug_mode("error")
        try:
            yield
        finally:
            torch.cuda.set_sync_debug_mode("default")

    return never_waiting


@pytest.fixture(scope="session")
def shades():
    """Sixty noisy squares, two a patient, that are brighter the higher their grade."""
    grades = np.arange(60) % 3
    noise = np.random.default_rng(0).normal(0, 20, (60, 8, 8, 3))
    images = (60 + 60 * grades[:, None, None, None] + noise).clip(0, 255).astype(np.uint8)
    names = ["low", "middle", "high"]
    return wt.GradedImages.from_arrays(
        images, grades, grade_names=names, patients=np.arange(60) // 2, synthetic=True
    )


@pytest.fixture
def wtools(tmp_path, monkeypatch, capsys):
    """Runs a command in `tmp_path`, and gives its exit status, output and error output."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache of the test's own, with no WTOOLS_DATA beside it."""
    monkeypatch.setenv("WTOOLS_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("WTOOLS_DATA", raising=False)
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def clinic():
    """Makes a synthetic table: stages that follow a marker, age and smoking, two visits each."""

    def make(n=200, seed=0):
        rng = np.random.default_rng(seed)
        marker, age = rng.normal(size=n), rng.normal(60, 10, n)
        smoker = rng.choice(["never", "former", "current"], n)
        latent = 2 * marker + (age - 60) / 10 + 2 * (smoker == "current") + rng.logistic(size=n) / 2
        return pd.DataFrame(
            {
                "patient": [f"P{seed}-{row // 2}" for row in range(n)],
                "marker": marker.round(4),
                "age": np.where(rng.random(n) < 0.1, np.nan, age.round(1)),
                "smoker": smoker,
                "stage": np.array(["none", "mild", "severe"])[np.digitize(latent, [-0.5, 1.5])],
            }
        )

    return make


@pytest.fixture(scope="session")
def graded(clinic):
    """Makes the same table as a `GradedFeatures`."""

    def make(n=200, seed=0, **labels):
        table = clinic(n, seed)
        return wt.GradedFeatures(
            table[["marker", "age", "smoker"]],
            table["stage"],
            **{"patients": table["patient"], "grade_names": ["none", "mild", "severe"]} | labels,
            synthetic=True,
        )

    return make


@pytest.fixture
def saved(tmp_path):
    """Saves text as a CSV file, or a list of rows as a workbook, and gives the path."""

    def saved(content, name="table", encoding="utf-8"):
        if isinstance(content, str):
            (path := tmp_path / f"{name}.csv").write_bytes(content.encode(encoding))
            return path
        book = openpyxl.Workbook()
        for row in content:
            book.active.append(row)
        book.save(path := tmp_path / f"{name}.xlsx")
        return path

    return saved
