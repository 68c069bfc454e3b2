"""Results come whole or not at all, and never over a file that wtools did not write."""

import errno
import itertools
import json
import os
import shutil
import stat
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import torch
from matplotlib.figure import Figure

import wtools as wt

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes, links and fork")

SITES = ["sites", "towns.csv", "-n", 1, "-q", "-o", "out"]
CLUSTER = ["cluster", "waits.csv", "--by", "clinic", "--values", "wait", "--n-init", 1, "-q"]
TRAIN = ["train", "clinic.csv", "--grades", "none,mild,severe", "--preset", "quick", "--epochs", 2]
PREDICT = ["predict", "grader.npz", "clinic.csv"]


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch, clinic):
    (tmp_path / "towns.csv").write_text("place,lat,lon,cases\nA,50,8,3\nB,51,9,1\n", "utf-8")
    waits = [wait + start for start in (0, 1, 50, 53) for wait in range(5)]
    pd.DataFrame({"clinic": sorted("abcd" * 5), "wait": waits}).to_csv(tmp_path / "waits.csv")
    clinic(40).to_csv(tmp_path / "clinic.csv", index=False)
    # Drawing would take most of these tests' time.
    monkeypatch.setattr(Figure, "savefig", lambda _, path, **__: path.write_bytes(os.urandom(8)))


def visible(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sites.csv", "settings.json", "map.pdf"])
def test_a_users_file_is_refused_before_the_work(wtools, contents, monkeypatch, name):
    Path("out").mkdir()
    Path("out", name).write_text('{"mine": 1}', "utf-8")
    with monkeypatch.context() as patch:
        patch.setattr(wt, "place_sites", None)
        status, _, err = wtools(*SITES)
    assert status == 1 and f"out/{name}" in err and "--overwrite" in err
    assert contents("out") == {name: b'{"mine": 1}'}
    assert wtools(*SITES, "--overwrite")[0] == wtools(*SITES)[0] == 0
    assert visible("out")[name] != b'{"mine": 1}'


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "result"),
    [(SITES, "out/sites.csv"), (TRAIN, "grader.npz"), (PREDICT, "predictions.csv")],
)
def test_a_result_is_ours_until_it_is_edited_and_keeps_its_mode(wtools, command, result):
    assert wtools(*TRAIN)[0] == wtools(*command)[0] == 0
    path = Path(result)
    path.chmod(0o600)
    assert wtools(*command)[0] == 0 and mode(path) == 0o600
    path.chmod(0o444)
    assert f"{result} is read-only" in wtools(*command, "--overwrite")[2]

    path.chmod(0o640)
    then, edited = path.stat(), path.read_bytes()[::-1]
    path.write_bytes(edited)
    os.utime(path, ns=(then.st_atime_ns, then.st_mtime_ns))
    assert "--overwrite" in wtools(*command)[2] and path.read_bytes() == edited
    assert wtools(*command, "--overwrite")[0] == 0
    assert path.read_bytes() != edited and mode(path) == 0o640


def test_a_file_that_comes_during_the_work_is_kept(wtools, monkeypatch):
    def slowly(*arguments, place=wt.place_sites, **options):
        Path("out/summary.csv").write_text("mine", "utf-8")
        return place(*arguments, **options)

    monkeypatch.setattr(wt, "place_sites", slowly)
    assert wtools(*SITES)[0] == 1
    assert visible("out") == {"summary.csv": b"mine"}


@pytest.mark.slow
def test_only_the_second_runs_files_are_left_and_the_users(wtools):
    assert wtools(*TRAIN)[0] == wtools("evaluate", "grader.npz", "clinic.csv", "-o", "ev")[0] == 0
    rows = Path("ev/predictions.csv").read_bytes()
    Path("rows.csv").write_bytes(rows)
    assert "the input" in wtools("evaluate", "ev/predictions.csv", "-o", "ev", "--overwrite")[2]
    Path("ev/notes.txt").touch()
    for out in "ev", "fresh":
        assert wtools("evaluate", "rows.csv", "-o", out)[0] == 0
    assert visible("ev").keys() - visible("fresh").keys() == {"notes.txt"}

    assert wtools("evaluate", "grader.npz", "clinic.csv", "-o", "ev")[0] == 0
    Path("ev/predictions.csv").write_bytes(rows + b"\n")
    assert wtools("evaluate", "rows.csv", "-o", "ev")[0] == 0
    assert visible("ev")["predictions.csv"] == rows + b"\n"


def test_commands_share_a_folder_and_it_can_be_moved(wtools):
    for command in CLUSTER, [*CLUSTER, "-k", 2], SITES:
        assert wtools(*command, "-o", "out")[0] == 0
    Path("out").rename("moved")
    assert wtools(*CLUSTER, "-k", 3, "-o", "moved")[0] == 0
    assert {"choice.csv", "members.csv", "sites.csv"} <= visible("moved").keys()


def test_a_command_leaves_anothers_unfinished_file_alone(wtools, monkeypatch):
    def tables(*arguments, tables=wt.Model.grade_in_parts, **options):
        yield from tables(*arguments, **options)
        meanwhile.append(wtools(*CLUSTER, "-k", 2, "-o", "two")[0])
        meanwhile.append(wtools(*PREDICT, "-o", "two/p.csv")[2])

    meanwhile = []
    assert wtools(*TRAIN)[0] == 0
    monkeypatch.setattr(wt.Model, "grade_in_parts", tables)
    assert wtools(*PREDICT, "-o", "two/p.csv")[0] == 0
    assert meanwhile[0] == 0 and "another command is writing to two/p.csv" in meanwhile[1]
    assert len(pd.read_csv("two/p.csv")) == 40 and len(pd.read_csv("two/members.csv")) == 4


def test_symbolic_links(wtools):
    assert wtools(*TRAIN)[0] == 0
    Path("store").mkdir()
    Path("link.csv").symlink_to("store/p.csv")
    assert wtools(*PREDICT, "-o", "link.csv")[0] == wtools(*PREDICT, "-o", "store/p.csv")[0] == 0
    assert Path("link.csv").is_symlink() and len(pd.read_csv("link.csv")) == 40
    Path("alias.csv").symlink_to("clinic.csv")
    assert "the input" in wtools(*PREDICT, "-o", "alias.csv", "--overwrite")[2]

    Path("out").symlink_to("store")
    Path("mine.csv").write_text("mine", "utf-8")
    Path("store/sites.csv").symlink_to("../mine.csv")
    assert "--overwrite" in wtools(*SITES)[2]
    assert wtools(*SITES, "--overwrite")[0] == 0
    assert (
        Path("mine.csv").read_text("utf-8") == "mine" and len(pd.read_csv("store/sites.csv")) == 1
    )


def test_a_folder_is_never_replaced_and_a_failure_leaves_none(wtools, contents):
    before = contents(".")
    assert wtools(*SITES, "-n", 0, "-o", "new/deep")[0] == 1
    assert "towns.csv is a file" in wtools(*SITES, "-o", "towns.csv/out")[2]
    assert contents(".") == before
    Path("out/map.png").mkdir(parents=True)
    assert "map.png is a folder" in wtools(*SITES, "--overwrite")[2]


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["", "[1]", '{"sites.csv": null}'])
def test_a_damaged_list_vouches_for_nothing(wtools, damage):
    assert wtools(*SITES)[0] == 0
    Path("out/.wtools-sites.json").write_text(damage, "utf-8")
    assert "--overwrite" in wtools(*SITES)[2]
    assert wtools(*SITES, "--overwrite")[0] == wtools(*SITES)[0] == 0


def as_released(folder, *names, **settings):
    """The release wrote its results, and then their settings."""
    Path(folder).mkdir()
    for name in names:
        Path(folder, name).write_text("old", "utf-8")
    settings = {"wtools": "0.1.0", "out": folder} | settings
    Path(folder, "settings.json").write_text(json.dumps(settings), "utf-8")
    time.sleep(0.02)  # A file system's clock ticks slowly.


def test_a_folder_of_the_release_is_ours_but_for_what_came_later(wtools):
    as_released("out", "sites.csv", "map.png", "notes.txt", command="sites")
    assert wtools(*SITES)[0] == 0
    assert [name for name, held in visible("out").items() if held == b"old"] == ["notes.txt"]

    Path("older.csv").write_text("mine", "utf-8")
    as_released("moved", "sites.csv", command="sites")
    Path("older.csv").replace("moved/sites.csv")
    as_released("edited", "sites.csv", command="sites")
    Path("edited/sites.csv").write_text("mine", "utf-8")
    as_released("other", "sites.csv", command="cluster", n_clusters=2)
    for folder in "moved", "edited", "other":
        assert f"replace {folder}/sites.csv, which" in wtools(*SITES, "-o", folder)[2]


@pytest.mark.parametrize("table", ["clinic.csv", None])
def test_the_releases_stale_file_goes_if_its_run_wrote_it(wtools, table):
    as_released("ev", "scores.csv", "predictions.csv", command="evaluate", table=table)
    Path("rows.csv").write_text("grade,predicted\n0,0\n1,1\n2,1\n", "utf-8")
    assert wtools("evaluate", "rows.csv", "-o", "ev")[0] == 0
    assert Path("ev/predictions.csv").exists() == (table is None)


def at_step(patch, step, happen):
    """Something happens just before, or just after, one of the changes to the disk."""
    steps = itertools.count()

    def watched(change):
        def changed(*arguments, **options):
            if next(steps) == step:
                happen()
            change(*arguments, **options)
            if next(steps) == step:
                happen()

        return changed

    for name in "replace", "link", "fsync", "mkdir":
        patch.setattr(os, name, watched(getattr(os, name)))


SCORE_A_GRADER = ["evaluate", "grader.npz", "clinic.csv", "-o", "out"]
SCORE_ROWS = ["evaluate", "rows.csv", "-o", "out"]


@pytest.fixture(
    params=[
        (SCORE_A_GRADER, SCORE_ROWS, "settings.json"),
        (SCORE_ROWS, SCORE_A_GRADER, "settings.json"),
        ([*PREDICT, "-o", "out/p.csv"], [*PREDICT, "-o", "out/p.csv", "--coverage", 0.5], "p.csv"),
    ],
    ids=["a file goes", "a file comes", "a lone file"],
)
def rerun(request, wtools, monkeypatch):
    """A command's results in old/; another that replaces them, with its own in new/; their last."""
    first, second, last = request.param
    Path("rows.csv").write_text("grade,predicted\n0,0\n1,1\n2,1\n", "utf-8")
    assert wtools(*TRAIN, "--calibration", 0.3)[0] == 0
    # These take no part in writing, and would take most of the time.
    for name in "confusion", "roc", "reliability":
        monkeypatch.setattr(wt.plots, name, lambda *_, **__: None)
    monkeypatch.setattr(
        Figure, "savefig", lambda f, path, **_: path.write_bytes(bytes(len(f.axes)))
    )
    for command, folder in (first, "old"), (second, "new"):
        assert wtools(*command)[0] == 0
        Path("out").rename(folder)
    return second, last


def put_back_the_old_results():
    shutil.rmtree("out", ignore_errors=True)
    shutil.copytree("old", "out")


@pytest.mark.slow
@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_stop_at_any_step_leaves_the_old_set_whole(wtools, contents, rerun, error):
    def stop():
        stops.append(step)
        raise error

    stops, (command, _) = [], rerun
    for step in itertools.count():
        put_back_the_old_results()
        with pytest.MonkeyPatch.context() as patch:
            at_step(patch, step, stop)
            status = wtools(*command)[0]
        assert contents("out") == contents("old" if status else "new")
        if step not in stops:
            break
    assert len(stops) > 15 and status == 0


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_at_any_step_mixes_nothing_and_is_undone(wtools, contents, rerun):
    (command, last), wholes = rerun, [visible("old"), visible("new")]
    assert not wholes[0].items() & wholes[1].items()
    for step in itertools.count():
        put_back_the_old_results()
        if not (child := os.fork()):
            try:
                torch.set_num_threads(1)  # A forked process has lost its pool of threads.
                at_step(pytest.MonkeyPatch(), step, lambda: os._exit(1))
                wtools(*command)
            finally:
                os._exit(0)
        if not os.waitpid(child, 0)[1]:
            break
        left = visible("out")
        assert any(left.items() <= whole.items() for whole in wholes)
        assert left in wholes or (last not in left and len(wholes[0]) > 1)
        assert "no use for --sheet" in wtools(*command, "--sheet", "a")[2]
        assert contents("out") == contents("old")
    assert step > 15 and visible("out") == wholes[1]


def test_a_full_disk_leaves_the_earlier_clustering(wtools, contents, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert wtools(*CLUSTER, "-k", 4)[0] == 0
    before = contents("wtools-cluster")
    monkeypatch.setattr("numpy.save", lambda *_, **__: full())
    assert "wtools-cluster/clustering.npz" in wtools(*CLUSTER, "-k", 2)[2]
    assert contents("wtools-cluster") == before


def test_saving_in_python_keeps_modes_and_links_and_refuses_read_only_files(wtools):
    assert wtools(*TRAIN)[0] == 0
    table = pd.DataFrame({"a": [1]})
    savers = {
        "model.npz": wt.load_model("grader.npz").save,
        "table.csv": lambda path: wt.plots.save_table(table, path),
        "figure.png": lambda path: wt.plots.save_figure(Figure(), path),
        "plan.geojson": wt.place_sites(wt.read_cases("towns.csv"), 1, random_state=0).to_geojson,
    }
    for name, save in savers.items():
        Path(name).touch(0o600)
        Path(f"to-{name}").symlink_to(name)
        save(f"to-{name}")
        assert Path(name).stat().st_size and mode(name) == 0o600
        Path(name).chmod(0o400)
        with pytest.raises(PermissionError, match=f"{name} is read-only"):
            save(name)
    Path("all.tex").touch(0o400)
    with pytest.raises(PermissionError):
        wt.plots.save_table(table, "all")
    assert not Path("all.csv").exists()


def test_a_study_that_fails_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), wt.new_study(tmp_path / "out", {}) as study:
        wt.plots.save_table(pd.DataFrame({"a": [1]}), study / "table")
        raise KeyboardInterrupt
    assert not (tmp_path / "out").exists()
