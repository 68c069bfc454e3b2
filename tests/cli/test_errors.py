"""An error is one line, which names the cause and the way out."""

import errno
import re
import sys
from pathlib import Path

import joblib
import pytest
from filelock import FileLock

import wtools as wt


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("", 2, "COMMAND"),
        ("sites sites.csv", 2, "-n"),
        ("sites sites.csv -n 1 --capacity lots", 2, "'lots'"),
        ("sites sites.csv -n 2 --capacity 2,1,", 2, "a comma between each two"),
        ("grade $a^$.csv scans --grades 0,1,2,", 2, "remove the spare comma"),
        ("grade $a^$.csv scans --methods ce,,w2", 2, "remove the spare comma"),
        ("grade absent.csv scans", 1, "there is no table absent.csv"),
        ("grade sites.csv scans", 1, "image= (--image)"),
        ("grade latin.csv scans", 1, "encoding= (--encoding)"),
        ("grade $a^$.csv scans", 1, "grades= (--grades)"),
        ("grade $a^$.csv absent", 1, "there is no folder absent"),
        ("cluster absent -k 2", 1, "there is no folder absent"),
        ("cluster $a^$ -k 7", 1, "7"),
        ("cluster $a^$ -k 2 -o $a^$", 1, "another --out"),
        ("cluster $a^$ --max-k 1", 1, "--max-k of 2 or more"),
        ("cluster $a^$ -k 2 --keep colour", 1, "--keep takes any of position"),
        ("sites sites.csv -n 1 --max-load beds", 1, "no --candidates file"),
        ("sites sites.csv -n 1 --candidates latin.csv --sheet a", 1, "of no workbook"),
        ("sites sites.csv -n 0", 1, "at least 1"),
        ("sites sites.csv -n 1 --state Ohio", 1, "no state column"),
        ("sites latin.csv -n 1 --encoding cp1252", 1, "(--columns cases=...)"),
        ("sites sites.csv -n 1 -o .", 1, "would overwrite the input sites.csv"),
        ("sites sites.csv -n 1 -o latin.csv", 1, "is a file"),
        ("fetch mnist", 1, "choose from"),
    ],
)
def test_an_error_is_one_line(wtools, study, shapes, command, status, cause):
    Path("sites.csv").write_text("Place;Lat;Lon;Cases\nA;50,0;8,0;30\n", "utf-8")
    Path("latin.csv").write_bytes("Größe,lat,lon\n1,2,3\n".encode("cp1252"))
    quiet = ["-q"] if command.startswith(("cluster", "sites")) else []
    ended, out, err = wtools(*command.split(), *quiet)
    assert (ended, out, err.count("\n")) == (status, "", 1)
    assert cause in err
    assert Path("sites.csv").read_text("utf-8").startswith("Place")


def test_a_traceback_can_be_had(wtools):
    with pytest.raises(FileNotFoundError):
        wtools("--traceback", "cluster", "absent", "-k", 2)


def test_two_commands_do_not_mix_their_results(wtools, towns):
    Path("wtools-sites").mkdir()
    with FileLock("wtools-sites/.wtools-lock"):
        status, _, err = wtools("sites", towns, "-n", 1)
    assert status == 1
    assert "another command is writing" in err


def test_a_users_own_words_are_never_rewritten(wtools):
    Path("odd.csv").write_text("place,lat,lon,a state= b\nA,1,2,3\n", "utf-8")
    with pytest.raises(ValueError) as error:
        wt.read_cases("odd.csv")
    assert wtools("sites", "odd.csv", "-n", 1)[2] == f"wtools sites: error: {error.value}\n"


def test_a_full_disk_is_named_with_the_way_out(wtools, towns, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    status, _, err = wtools("sites", towns, "-n", 1, "-q")
    assert status == 1
    assert "sites.csv" in err and "the disk is full; free some space, or choose another" in err


@pytest.fixture
def without(monkeypatch):
    """Makes these packages impossible to import, as if they were not installed."""

    def hide(*packages):
        for name in [*packages, *sys.modules]:
            if name.partition(".")[0] in packages:
                monkeypatch.setitem(sys.modules, name, None)

    return hide


def assert_says_what_to_install(outcome, package):
    status, _, err = outcome
    errors = [line for line in err.splitlines() if ": warning: " not in line]
    assert (status, len(errors)) == (1, 1), err
    assert re.search(f"pip install .*{package}", errors[0]) and len(errors[0]) < 200, err


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::wtools.AuditWarning")
def test_without_transformers_a_command_says_what_to_install(wtools, study, cache, without):
    transformers = pytest.importorskip("transformers")
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[4], depths=[1])
    transformers.ResNetModel(config).save_pretrained("tiny")
    source, training = study[1:5], ["--backbone", "tiny", "--size", 8, "--epochs", 1, "-q"]
    assert wtools("train", *source, *training)[0] == 0
    without("transformers")
    for command in (
        ["train", *source, *training],
        ["grade", *source, *training],
        ["evaluate", "grader.npz", *source[:2]],
        ["predict", "grader.npz", "scans"],
    ):
        assert_says_what_to_install(wtools(*command), "(transformers|pretrained)")


def test_without_pydicom_a_command_says_what_to_install(wtools, study, shapes, cache, without):
    source, training = study[1:5], ["--preset", "quick", "--epochs", 1, "-q"]
    assert wtools("train", *source, *training)[0] == 0
    Path("scans/005.png").unlink()
    for path in Path("scans/005.dcm"), shapes / "scan.dcm":
        path.write_bytes(bytes(128) + b"DICM")
    without("pydicom")
    for command in (
        ["train", *source, *training],
        ["train", *source, *training, "--skip-bad"],
        ["grade", *source, *training],
        ["evaluate", "grader.npz", *source[:2]],
        ["predict", "grader.npz", "scans"],
        ["cluster", shapes, "-k", 2, "-q"],
    ):
        assert_says_what_to_install(wtools(*command), "dicom")


@pytest.mark.slow
def test_no_command_needs_an_extra_for_tables_or_small_images(wtools, study, shapes, without):
    without("transformers", "safetensors", "pydicom", "dask", "distributed")
    assert wtools(*study)[0] == 0
    with joblib.parallel_config(backend="threading"):  # Other processes would have the packages.
        assert wtools("cluster", shapes, "-k", 2, "--n-init", 2, "--n-jobs", 2, "-q")[0] == 0
