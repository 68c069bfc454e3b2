"""The commands that the README and the manual show, run as written on small synthetic files."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import wtools as wt
from tests import manual_files

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
STAGES = ["none", "mild", "severe"]


def commands_of(page):
    blocks = re.findall(r"^```sh\n(.*?)^```$", (ROOT / page).read_text("utf-8"), re.M | re.S)
    lines = [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]
    return [words[1:] for words in lines if words[:1] == ["wtools"]]


def scans(folder, prefix, grades, count):
    """Writes squares that brighten with their grade, and gives their table."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    rng, names = (
        np.random.default_rng(list(prefix.encode())),
        [f"{prefix}{n}" for n in range(count)],
    )
    ranks = np.arange(count) % len(grades)
    for name, rank in zip(names, ranks, strict=True):
        shades = rng.integers(0, 30, (8, 8)) + 200 * rank // len(grades)
        Image.fromarray(shades.astype(np.uint8)).save(f"{folder}/{name}.png")
    table = pd.DataFrame({"image": names, "patient": names, "grade": np.array(grades)[ranks]})
    return table.assign(split=np.where(table.index < count - len(grades), "train", "test"))


@pytest.fixture(autouse=True)
def _files_of_both_pages(wtools, cache):
    scans("scans", "x", [0, 1, 2], 24).to_excel("grades.xlsx", index=False)
    manual_files.distributions()
    waits = np.tile(range(5), 10) + np.repeat(np.arange(10) ** 2, 5)
    pd.DataFrame({"clinic": sorted("abcdefghij" * 5), "wait": waits}).to_csv("visits.csv")
    for name in "cases.csv", "04-01-2020.csv":
        shutil.copy(wt.datasets.synthetic_report(), name)


def test_the_readmes_commands_go_from_a_table_to_referrals_and_on(wtools, clinic):
    other, new = clinic(400, 1), clinic(600, 2)
    clinic(1500).to_csv("clinic.csv", index=False)
    other.to_csv("other_hospital.csv", index=False)
    new.drop(columns="stage").to_csv("new_patients.csv", index=False)

    statuses, outputs, errors = zip(
        *(wtools(*each) for each in commands_of("README.md")), strict=True
    )

    assert statuses == (0,) * 8 and errors[:4] == ("",) * 4, errors
    assert "With 95% confidence" in outputs[2]
    scores = pd.read_csv("wtools-evaluate/scores.csv", index_col="score")
    rows = pd.read_csv("wtools-evaluate/predictions.csv")
    assert rows["grade"].tolist() == other["stage"].tolist()
    assert scores.at["accuracy", "value"] == pytest.approx((rows.grade == rows.predicted).mean())
    assert scores.at["qwk", "low"] > 0.75
    caught = rows["refer"][other["stage"] == "severe"].mean()
    assert scores.at["sensitivity", "value"] == pytest.approx(caught)
    referrals = pd.read_csv("referrals.csv")
    assert list(referrals) == ["name", "grade", "refer", *(f"p({stage})" for stage in STAGES)]
    assert referrals["name"].tolist() == new["patient"].tolist()
    assert referrals["refer"][new["stage"] == "severe"].mean() > 0.95
    assert referrals["refer"][new["stage"] == "none"].mean() < 0.2
    assert pd.read_csv("wtools-grade/table.csv")["method"].tolist() == ["ce", "recommended"]
    assert pd.read_csv("wtools-two-sample/tests.csv")["value"].tolist() == ["wait", "pain"]
    assert len(pd.read_csv("wtools-cluster/clusters.csv")) == 4
    assert len(pd.read_csv("wtools-sites/sites.csv")) == 7


def test_the_manuals_commands_write_the_files_that_it_names(wtools, clinic):
    def renamed(*grades):
        return clinic(60).replace(dict(zip(STAGES, grades, strict=True)))

    clinic(60).to_csv("clinic.csv", index=False)
    survey = renamed("No", "Yes, rarely", "Yes, often").rename(columns={"age": "height, cm"})
    survey.assign(notes="seen").to_csv("survey.csv", index=False)
    renamed("3+3", "3+4", "4+3").to_csv("biopsies.csv", index=False)
    # A referral with 95% sensitivity and confidence takes 59 held-out cases to refer.
    scans("scans", "a", [0, 1, *[2] * 8], 420).to_csv("grades.csv", index=False)
    scans("scans", "b", [1, 2, 3, "4a", "4b", "4c", 5], 35).to_excel("birads.xlsx", index=False)
    scans("other/scans", "c", [0, 1, 2], 9).to_csv("other/grades.csv", index=False)
    scans("local/scans", "e", [0, 1, 2], 36).to_csv("local/grades.csv", index=False)
    scans("new_scans", "d", [0, 1, 2], 3)
    Path("silhouettes").mkdir()
    for number, mask in enumerate(wt.datasets.synthetic_shapes(5, 2).masks):
        Image.fromarray(mask).save(f"silhouettes/{number}.png")
    texts = {
        "predictions_of_another_program": "true,predicted\n0,0\n1,1\n2,1\n",
        "towns": "place,lat,lon,cases\nA,42,43,60\nB,42,44,30\n",
        "clinics": "clinic,lat,lon,beds\nx,42,43,50\ny,42,44,50\nz,42,45,20\n",
        "minutes": ",x,y,z\nA,3,10,99\nB,20,2,90\n",
    }
    for name, text in texts.items():
        Path(f"{name}.csv").write_text(text, "utf-8")

    written = set()
    for command in commands_of("docs/command-line.md"):
        status, _, err = wtools(*command)
        assert status == 0, (command, err)
        written |= {name for path in Path().glob("wtools-*/*") for name in (path.name, path.stem)}

    page = (ROOT / "docs/command-line.md").read_text("utf-8")
    tables = "".join(re.findall(r"^\| File \|.*?\n\n", page, re.M | re.S))
    cells = "".join(re.findall(r"^\|[^|]*", tables, re.M))
    named = set(re.findall(r"`([\w.]+)/?`", cells))
    assert len(named) > 20 and named <= written
