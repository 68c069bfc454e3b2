"""What an instructor runs and saves stays out of what students and readers get."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import jupytext
import nbformat
import pytest

from tools import lessons, student

ROOT = Path(__file__).parents[2]
LESSON = """\
# %% tags=["no-output"]
print("a data set's own image")

# %% tags=["exercise"]
answer = None
print("Not answered yet" if answer is None else "Correct.")

# %% tags=["solution"]
# Solution 1.1
solution = 6 * 7
"""


@pytest.fixture
def source(tmp_path):
    """The only lesson of a course, freshly built."""
    path = tmp_path / "notebooks" / "01_lesson.py"
    path.parent.mkdir()
    path.write_text(LESSON, "utf-8")
    lessons.build(path)
    assert lessons.is_current(path)
    return path


@pytest.mark.parametrize("source", lessons.SOURCES, ids=lambda path: path.stem)
def test_a_stored_notebook_is_what_its_source_built(source):
    assert lessons.is_current(source), "run `make lessons`"


@pytest.mark.slow
def test_a_saved_notebook_is_handed_out_as_its_source_builds_it(source, tmp_path):
    saved, notebook = source.with_suffix(".ipynb"), lessons.stored(source)
    built = json.dumps(notebook.cells[:2], sort_keys=True)
    notebook.cells[0].outputs = [nbformat.v4.new_output("stream", text="a lung slice")]
    notebook.cells[1].source = "answer = 42"
    nbformat.write(notebook, saved)
    student.build(tmp_path / "handout", source.parent)
    handout = jupytext.read(tmp_path / "handout" / saved.name)
    assert json.dumps(handout.cells, sort_keys=True) == built
    assert lessons.stored(source).cells[1].source == "answer = 42"


@pytest.mark.slow
def test_an_answer_saved_into_a_source_stops_the_handout_and_keeps_the_last_one(source, tmp_path):
    student.build(tmp_path / "handout", source.parent)
    source.write_text(LESSON.replace("answer = None", "answer = 42"), "utf-8")
    with pytest.raises(SystemExit, match=r"01_lesson\.py holds an answer"):
        student.build(tmp_path / "handout", source.parent)
    assert "answer = None" in (tmp_path / "handout" / "01_lesson.ipynb").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_lab_serves_a_copy_of_the_tour_behind_a_token(tmp_path):
    dry_run = ["make", "--dry-run", "--silent", "--assume-old=install", "lab", "PY=python"]
    recipe = subprocess.check_output(dry_run, cwd=ROOT, text=True).splitlines()
    copy, serve = ([sys.executable, *shlex.split(line)[1:]] for line in recipe)
    subprocess.run(copy, cwd=tmp_path, check=True)
    private = {f"JUPYTER_{kind}_DIR": str(tmp_path) for kind in ("RUNTIME", "CONFIG", "DATA")}
    with subprocess.Popen([*serve, "--no-browser"], cwd=tmp_path, env=os.environ | private) as lab:
        try:
            opener = tmp_path / f"jpserver-file-to-run-{lab.pid}-open.html"
            deadline = time.monotonic() + 180
            while not (opener.exists() and opener.stat().st_size):
                assert lab.poll() is None and time.monotonic() < deadline, "it did not start"
                time.sleep(0.2)
            assert "/lab/tree/00_tour.ipynb" in opener.read_text("utf-8")
            server = json.loads((tmp_path / f"jpserver-{lab.pid}.json").read_text("utf-8"))
            assert server["hostname"] == "localhost"
            assert Path(server["root_dir"]).samefile(tmp_path / "wtools-course")
            local = build_opener(ProxyHandler({}))
            tour = f"{server['url']}api/contents/00_tour.ipynb"
            with pytest.raises(HTTPError, match="403"):
                local.open(tour)
            with local.open(f"{tour}?token={server['token']}") as reply:
                assert json.load(reply)["content"]["cells"]
        finally:
            lab.terminate()
