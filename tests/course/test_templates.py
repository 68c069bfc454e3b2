"""The templates, with their one cell edited as a user would. nbval runs them unedited."""

import jupytext
import matplotlib.pyplot as plt
import pandas as pd
import pytest

import wtools as wt
from wtools.teaching._course import notebook_folder

pytestmark = pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
SCALE = ["none", "mild", "severe"]


def run_template(name="grade", **edits):
    names = {}
    try:
        with plt.rc_context():
            for cell in jupytext.read(notebook_folder() / "templates" / f"{name}.py").cells:
                if cell.cell_type == "code":
                    exec(cell.source, names)
                    if cell.source.startswith(("INPUTS = ", "FOLDER = ", "FILE = ")):
                        assert edits.keys() <= names.keys()
                        names |= edits
    finally:
        plt.close("all")
    return names


def test_a_table_of_features_gives_scores_figures_and_a_grader(tmp_path, clinic):
    clinic(200).assign(treatment="rest").to_csv(tmp_path / "visits.csv", index=False)
    names = run_template(
        INPUTS="features",
        TABLE=tmp_path / "visits.csv",
        OUT=tmp_path / "out",
        READING={"grades": SCALE, "ignore": ["treatment"]},
        TRAINING={"preset": "quick", "seeds": 1},
    )
    assert list(names["data"].features) == ["marker", "age", "smoker"]
    written = {path.name for path in (tmp_path / "out").iterdir()}
    assert written >= {"audit.csv", "summary.html", "scores.png", "confusion.pdf", "table.csv"}
    assert len(pd.read_csv(tmp_path / "out" / "predictions.csv")) == 2 * 200
    new = clinic(200, seed=1)
    assert (names["model"].grade(new)["grade"] == new["stage"]).mean() > 0.65


def test_with_no_table_the_features_are_a_labelled_example(capsys):
    names = run_template(INPUTS="features")
    assert "SYNTHETIC" in capsys.readouterr().out
    assert list(names["data"].features) == ["age", "smoker"]
    assert not names["data"].audit()
    assert (names["table"]["qwk_low"] > 0).all()
    names["scratch"].cleanup()


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"INPUTS": "table"}, "not 'table'"),
        ({"INPUTS": "features", "FOLDER": "scans"}, "FOLDER is for images"),
    ],
)
def test_a_wrong_edit_is_named(edits, message):
    with pytest.raises(ValueError, match=message):
        run_template(**edits)


@pytest.mark.parametrize("k", [1, None])
def test_the_cluster_template_takes_a_table(tmp_path, k):
    waits = [wait + start for start in (0, 1, 50, 51) for wait in range(5)]
    pd.DataFrame({"clinic": sorted("abcd" * 5), "wait": waits}).to_csv(tmp_path / "t.csv")
    run_template("cluster", TABLE=tmp_path / "t.csv", OUT=tmp_path, K=k)
    members = pd.read_csv(tmp_path / "members.csv")
    assert sorted(members.groupby("cluster")["group"].sum()) == (["abcd"] if k else ["ab", "cd"])
    assert wt.load_clustering(tmp_path / "clustering.npz").names_ == list("abcd")


def test_the_sites_template_takes_candidates_and_costs(tmp_path):
    (tmp_path / "t.csv").write_text("place,lat,lon,cases\nA,42,43,60\nB,42,44,30\n", "utf-8")
    (tmp_path / "m.csv").write_text(",A,B\nA,5,9\nB,90,1\n", "utf-8")
    files = {
        "FILE": tmp_path / "t.csv",
        "CANDIDATES": tmp_path / "t.csv",
        "COST": tmp_path / "m.csv",
    }
    run_template("sites", OUT=tmp_path, N_SITES=1, **files)
    assert pd.read_csv(tmp_path / "assignments.csv").name.tolist() == ["B", "B"]
