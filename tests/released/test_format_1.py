"""The files in ``format-1`` must open for ever, and give the numbers that they gave when written.

They are older than ``tools/pin_release.py``. The grader and the comparison were made from synthetic
grey squares, and then deflated. The convolutions were rounded to three values, to keep them small.
"""

from pathlib import Path

import numpy as np
import pytest

import wtools as wt

STORED = Path(__file__).with_name("format-1")


def test_a_stored_model_grades_as_it_did():
    ramps = np.arange(192).reshape(8, 8, 3) % 23 + np.reshape([50, 110, 170], (3, 1, 1, 1))
    graded = wt.load_model(STORED / "model-1.npz").grade(ramps.astype(np.uint8), device="cpu")
    assert graded["grade"].tolist() == ["low", "middle", "high"]
    assert graded.loc[0, ["p0", "p1"]].tolist() == pytest.approx([0.714376, 0.285624], abs=1e-4)
    assert graded.loc[2, "p1"] == pytest.approx(3.7272e-14, rel=1e-2, abs=0)


def test_a_stored_comparison_scores_as_it_did():
    comparison = wt.load_comparison(STORED / "comparison-1.npz")
    table, by_fold = comparison.table(), comparison.scores().groupby("method")["qwk"].mean()
    assert by_fold.to_dict() == pytest.approx({"rg": 0.891813, "ce": 0.940186}, abs=1e-6)
    assert table.loc["ce", "nll"] == pytest.approx(0.195211, abs=1e-4)
    assert set(table["bootstrap"]) == {"patients"}


def test_a_path_may_start_at_the_home_folder(tmp_path, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    wt.load_model(STORED / "model-1.npz").save("~/model.npz")
    wt.load_comparison(STORED / "comparison-1.npz").save("~/comparison.npz")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert wt.load_model("~/model.npz").grade_names == ("low", "middle", "high")
    assert list(wt.load_comparison("~").settings["methods"]) == ["rg", "ce"]
