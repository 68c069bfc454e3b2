"""The templates, with their one cell edited as a user would. nbval runs them unedited."""

from pathlib import Path
from types import SimpleNamespace

import jupytext
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import wtools as wt

pytestmark = pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
TEMPLATES = Path(__file__).parents[2] / "notebooks/templates"
SCALE = ["none", "mild", "severe"]


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The folder that `~` stands for. The working folder is another, and must stay empty."""
    for name in "home", "here":
        (tmp_path / name).mkdir()
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "here")
    yield tmp_path / "home"
    assert not list((tmp_path / "here").iterdir())


def code(name):
    cells = jupytext.read(TEMPLATES / f"{name}.py").cells
    return [cell.source for cell in cells if cell.cell_type == "code"]


def run_template(name="grade", **edits):
    names = {}
    try:
        with plt.rc_context():
            for source in code(name):
                exec(source, names)
                if source.startswith(("INPUTS = ", "FOLDER = ", "FILE = ")):
                    assert edits.keys() <= names.keys()
                    names |= edits
    finally:
        plt.close("all")
    return names


def run_last_cell(name, **typed):
    """With no other cell's names, as in a new kernel."""
    source, names = code(name)[-1], {}
    for setting, text in typed.items():
        assert f"{setting} = None" in source
        source = source.replace(f"{setting} = None", f"{setting} = {text}")
    exec(source, names)
    return names


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.slow
def test_a_table_of_features_gives_scores_figures_and_a_grader(home, clinic):
    visits = clinic(200).assign(treatment="rest", split=["train"] * 150 + ["test"] * 50)
    visits.to_csv(home / "visits.csv", index=False)
    edits = {
        "INPUTS": "features",
        "TABLE": "~/visits.csv",
        "OUT": "~/out",
        "READING": {"grades": SCALE, "ignore": ["treatment"]},
        "TRAINING": {"preset": "quick", "seeds": 1},
    }
    names = run_template(**edits)
    assert list(names["data"].features) == ["marker", "age", "smoker"]
    study = home / "out" / "study-1"
    written = contents(study)
    assert {"audit.csv", "summary.html", "scores.png", "confusion.pdf"} <= written.keys()
    predictions, headings = pd.read_csv(study / "predictions.csv"), [f"p({s})" for s in SCALE]
    assert list(predictions)[-3:] == headings
    assert predictions["grade"].tolist() == 2 * visits["stage"][150:].tolist()
    assert set(predictions["predicted"]) <= set(SCALE)

    run_template(**edits, METHODS=["ce"])
    assert contents(study) == written
    assert set(pd.read_csv(home / "out" / "study-2" / "predictions.csv")["method"]) == {"ce"}
    assert "'METHODS': ['ce']" in (home / "out" / "study-2" / "settings.txt").read_text("utf-8")

    new = clinic(200, seed=1)
    new.to_csv(home / "new.csv", index=False)
    later = run_last_cell("grade", GRADER="'~/out/study-1/grader.npz'", NEW="'~/new.csv'")
    assert (later["graded"]["grade"] == new["stage"]).mean() > 0.65
    assert list(later["graded"])[-3:] == headings
    whole = wt.read_graded_table(home / "visits.csv", grades=SCALE, ignore=["treatment", "split"])
    of_all = wt.train(whole, preset="quick", calibration=0, progress=False)
    assert whole.split is None
    assert later["graded"][headings].to_numpy() == pytest.approx(of_all.predict_proba(new))


@pytest.mark.parametrize("name", ["grade", "cluster", "sites"])
def test_the_last_cell_runs_alone_before_it_is_filled_in(name):
    assert run_last_cell(name)[code(name)[-1].splitlines()[-1]].startswith("Fill in")


@pytest.mark.parametrize(
    "scale",
    [
        ["no retinopathy", "mild", "moderate", "severe non-proliferative", "proliferative"],
        [f"stage {number}" for number in range(12)],
        [*"01234"],
    ],
)
def test_the_names_of_grades_do_not_overlap(scale):
    comparison = SimpleNamespace(
        predictions=lambda method: pd.DataFrame({"grade": scale, "predicted": scale}),
        settings={"methods": ["ce"], "data": ""},
        scale=SimpleNamespace(labels=scale),
    )
    names = {"data": SimpleNamespace(grade_names=scale), "comparison": comparison}
    with plt.rc_context():
        exec(code("grade")[0], names)
        exec(next(source for source in code("grade") if "compared_confusions" in source), names)
    figure = names["confusion"]
    (ax,) = figure.axes
    plt.close(figure)
    figure.draw_without_rendering()
    for labels in ax.get_xticklabels(), ax.get_yticklabels():
        assert [label.get_text() for label in labels] == scale
    labels, step = ax.get_xticklabels(), ax.get_window_extent().width / len(scale)
    slant = np.radians(labels[0].get_rotation())
    plt.setp(labels, rotation=0)
    boxes = [label.get_window_extent() for label in labels]
    # Neighbours are clear of each other if they are apart along their baseline, or across it.
    assert all(b.width < step * np.cos(slant) or b.height < step * np.sin(slant) for b in boxes)


@pytest.mark.slow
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


@pytest.mark.slow
def test_the_cluster_template_takes_a_table(home):
    waits = [wait + start for start in (0, 1, 50, 51) for wait in range(5)]
    pd.DataFrame({"clinic": sorted("abcd" * 5), "wait": waits}).to_csv(home / "t.csv")
    for k in 1, None:
        run_template("cluster", TABLE="~/t.csv", OUT="~", K=k)
    for study, groups in ("study-1", ["abcd"]), ("study-2", ["ab", "cd"]):
        members = pd.read_csv(home / study / "members.csv")
        assert sorted(members.groupby("cluster")["group"].sum()) == groups
    new = "wt.read_distributions('~/t.csv', 'clinic', 'wait')"
    later = run_last_cell("cluster", CLUSTERING="'~/study-2/clustering.npz'", NEW=new)
    assert later["clusters"] == members.set_index("group")["cluster"].to_dict()


@pytest.mark.slow
def test_a_study_among_the_shapes_is_not_read_as_shapes(home):
    (home / "shapes").mkdir()  # Subfolders are read only where the top has no images.
    for number, mask in enumerate(wt.datasets.synthetic_shapes(2, 2).masks):
        Image.fromarray(mask).save(home / "shapes" / f"{number}.png")
    run_template("cluster", FOLDER="~", OUT="~/out", K=2, OPTIONS={"n_init": 1})
    assert (home / "out" / "study-1" / "clusters.png").exists()
    new = "wt.read_shapes('~')"
    later = run_last_cell("cluster", CLUSTERING="'~/out/study-1/clustering.npz'", NEW=new)
    assert list(later["clusters"]) == [f"shapes/{number}.png" for number in range(4)]


@pytest.mark.slow
def test_the_sites_template_takes_candidates_and_costs(home):
    (home / "t.csv").write_text("place,lat,lon,cases\nA,42,43,60\nB,42,44,30\n", "utf-8")
    (home / "m.csv").write_text(",A,B\nA,5,9\nB,90,1\n", "utf-8")
    files = {"FILE": "~/t.csv", "CANDIDATES": "~/t.csv", "COST": "~/m.csv", "OUT": "~/out"}
    run_template("sites", N_SITES=1, **files)
    existing = run_last_cell("sites", SITES="'~/out/study-1/sites.csv'")["existing"]
    assert existing == [[42, 44]]
    run_template("sites", N_SITES=2, EXISTING=existing, CAPACITY="free", **files)
    for study, sites in ("study-1", ["B", "B"]), ("study-2", ["A", "B"]):
        assert pd.read_csv(home / "out" / study / "assignments.csv").name.tolist() == sites


def test_each_of_the_sites_templates_files_has_its_options(home):
    (home / "t.csv").write_text("place,lat,lon,cases\nA,42,43,<5\nB,42,44,6\n", "utf-8")
    (home / "k.csv").write_text("name,lat,lon\nSüd,42,43\nNord,43,43\n", "cp1252")
    (home / "m.csv").write_text(",Süd,Nord\nA,5,shut\nB,9,1\n", "utf-8")
    files = {"FILE": "~/t.csv", "CANDIDATES": "~/k.csv", "COST": "~/m.csv", "OUT": "~/out"}
    files |= {"READING": {"replace": {"<5": 2}}, "READING_COST": {"missing": ["shut"]}}
    plan = run_template("sites", N_SITES=1, READING_CANDIDATES={"encoding": "cp1252"}, **files)
    assert plan["plan"].costs["mean"] == pytest.approx(8)
