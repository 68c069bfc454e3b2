"""``make gpu``. CI also runs the whole of it, small."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

import wtools as wt
from tools.gpu import __main__ as command
from tools.gpu import pack, pieces

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::wtools.AuditWarning")]


@pytest.fixture
def job(tmp_path, cache):
    pytest.importorskip("transformers")
    pack.pack(tmp_path / "pack.zip", small=True)
    shutil.unpack_archive(tmp_path / "pack.zip", tmp_path / "pack")
    return pieces.Job("cuda", True, tmp_path)


def test_a_pack_keeps_the_labels_and_nearly_the_pixels(job):
    for name, each in pack.STAND_INS.items():
        data, back = each.load(), pack.unpacked(job.folder / "pack", name)
        for field in "grades", "patients", "split", "name", "kind", "grade_names", "synthetic":
            np.testing.assert_equal(getattr(back, field), getattr(data, field))
        seen = np.s_[:, each.margin : each.size - each.margin]
        assert np.abs(back.pixels(32)[seen] / 255 - data.pixels(32)[seen] / 255).mean() < 0.04


def test_a_pack_leaves_out_what_is_missing_and_refuses_to_grow(job, monkeypatch, capsys):
    monkeypatch.setitem(pack.STAND_INS, "knees", pack.SETS["knees"])
    pack.pack(job.folder / "less.zip", small=True)
    assert "Left out knees" in capsys.readouterr().out
    monkeypatch.setattr(pack, "LIMIT", (job.folder / "less.zip").stat().st_size // 2)
    with pytest.raises(SystemExit, match="must stay below"):
        pack.pack(job.folder / "large.zip", small=True)
    assert not (job.folder / "large.zip").exists()


@pytest.mark.parametrize("name", ["losses", "steps", "retinopathy-ce", "knees-huber-smooth"])
def test_the_pieces_run_on_cuda(cuda, job, name):
    rows = pieces.pieces(small=True)[name](job)
    assert rows and not any("nan" in row.ours + row.result for row in rows)


def test_a_device_that_computes_otherwise_fails_the_agreement(job, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "relu", lambda x: x.abs() if x.is_cuda else x.clamp(min=0))
    with pytest.raises(SystemExit, match=r"disagree.*loss and gradient"):
        pieces.agreement(job._replace(device="cpu"))


def test_it_goes_on_after_a_failure_and_resumes(tmp_path, monkeypatch):
    def piece(arguments, **options):
        started.append(name := arguments[-1])
        assert options["timeout"] < 600 and options["env"]["HF_HUB_OFFLINE"] == "1"
        if name in trouble:
            raise trouble.pop(name)
        (folder / "pieces").mkdir(exist_ok=True)
        (folder / "pieces" / f"{name}.json").write_text("[]", "utf-8")

    def run(*arguments):
        started.clear()
        options = ["--device", "cpu", "--folder", str(tmp_path), *arguments]
        monkeypatch.setattr(sys, "argv", ["gpu", *options])
        with pytest.raises(SystemExit) as stop:
            command.main()
        return stop.value.code, (folder / "table.md").read_text("utf-8")

    folder, started = tmp_path / "cpu", []
    trouble = {
        "tests": subprocess.CalledProcessError(1, ""),
        "steps": subprocess.TimeoutExpired("", 1),
    }
    monkeypatch.setattr(command, "machine", lambda: "Hardware: none.")
    monkeypatch.setattr(command.subprocess, "run", piece)
    monkeypatch.setattr(command, "pack", lambda *arguments, small: None)
    assert run("--minutes", "0")[0] == 0 and not started
    status, table = run()
    assert status == 1 and started == list(pieces.pieces(small=True))
    assert "| tests |  |  | **failed** |" in table and "| steps |  |  | not finished |" in table
    status, table = run()
    assert (status, started) == (0, ["tests", "steps"])
    assert "not finished" not in table and "No GPU was used" in table and "Hardware: " in table


def test_the_knees_crop_misses_their_blank_margins():
    knees = pack.SETS["knees"]
    recipe = wt.Recipe.preset("laptop", wt.datasets.synthetic_knees(20), size=knees.size)
    height, width = pieces.KNEES["crop"]
    assert (recipe.augment, pieces.KNEES["size"]) == ("jitter", knees.size)
    # How far from the centre a corner can be taken, by the largest tilt, zoom and shift.
    reach = 1.08 * (height / 2 + 0.12 * width / 2) + 0.06 * knees.size / 2
    assert reach < knees.size / 2 - knees.margin
