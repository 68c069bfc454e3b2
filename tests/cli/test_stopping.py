"""Real processes, stopped while they write their results."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

import wtools as wt

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

COMMAND = "import sys; from wtools.cli import main; sys.exit(main())"
STALL_IN_A_FIGURE = """
import time, matplotlib.figure
def stall(figure, path, **_):
    path.write_bytes(b"half"); print("stalled", flush=True); time.sleep(120)
matplotlib.figure.Figure.savefig = stall
"""
SITES = ["sites", "towns.csv", "-n", "1", "--capacity", "free", "-q"]


@pytest.fixture(autouse=True)
def _towns(tmp_path):
    (tmp_path / "towns.csv").write_text("place,lat,lon,cases\nA,50,8,3\nB,51,9,1\n", "utf-8")


def start(before, arguments):
    command = [sys.executable, "-c", before + COMMAND, *arguments]
    return subprocess.Popen(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def stopped(arguments, how):
    # A shell's background job inherits an order to ignore Ctrl-C.
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with start(listen + STALL_IN_A_FIGURE, arguments) as process:
        assert "stalled\n" in process.stdout
        process.send_signal(how)
        err = process.stderr.read()
    return process.returncode, err


def assert_unfinished(folder):
    assert not list(Path(folder).glob("[!.]*.*"))


@pytest.mark.slow
@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM"])
def test_ctrl_c_or_a_scheduler_leaves_no_part_of_a_file(wtools, how):
    status, err = stopped(SITES, signal.Signals[how])
    assert (status, err) == (
        130,
        "wtools sites: stopped: run the same command to take it up again\n",
    )
    assert_unfinished("wtools-sites")
    assert not list(Path("wtools-sites").glob(".partial-*"))


@pytest.mark.slow
def test_a_killed_comparison_is_finished_without_training_again(wtools, study):
    def runs():
        return {path: path.stat().st_mtime_ns for path in Path("wtools-grade/runs").iterdir()}

    assert stopped(study, signal.SIGKILL)[0] == -signal.SIGKILL
    assert_unfinished("wtools-grade")
    trained = runs()
    assert wtools(*study)[0] == 0
    assert (len(trained), runs()) == (4, trained)
    assert wtools(*study, "-o", "unbroken")[0] == 0
    assert Path("wtools-grade/table.csv").read_bytes() == Path("unbroken/table.csv").read_bytes()
    assert not list(Path("wtools-grade").glob(".partial-*"))
    assert len(wt.load_comparison(Path("wtools-grade").rename("moved")).model("ce").grade("scans"))


@pytest.mark.slow
def test_a_failed_write_is_one_line_and_keeps_the_old_results(wtools, contents):
    assert wtools(*SITES)[0] == 0
    before = contents("wtools-sites")
    limit = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (5000, 5000))\n"
    with start("import sys; sys.dont_write_bytecode = True\n" + limit, [*SITES, "-n2"]) as process:
        err = process.communicate()[1]
    assert (process.returncode, err.count("\n")) == (1, 1)
    assert "cannot write wtools-sites/map.png" in err
    assert contents("wtools-sites") == before


def test_help_comes_without_loading_any_large_library():
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
    with start(report, ["grade", "--help"]) as process:
        out, modules = process.communicate()
    assert "TABLE [FOLDER]" in out
    assert not {"torch", "pandas", "matplotlib", "tqdm"} & set(modules.split())
