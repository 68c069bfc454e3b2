"""Looking for data, and downloading it from a server of the test's own."""

import hashlib
import io
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

import wtools as wt
from wtools._cache import digest
from wtools.cli import main
from wtools.datasets import _medical, _nodules, _ordinal_tables, _shapes, _sources, _weather
from wtools.datasets._sources import DataNotFound, find_file, find_files, find_folder

BODY = bytes(range(256)) * 1024


def sha256(body):
    return hashlib.sha256(body).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path[1:].partition("?")[0]
        server.requests.append(name)
        if name not in server.files:
            return self.send_error(404)
        body, fault = server.files[name], server.faults.pop(0) if server.faults else None
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault else body)
        if fault == "pause":
            server.done.wait(1)
            self.wfile.write(body[len(body) // 2 :])
        if fault == "stall":
            server.stalled.set()
            server.done.wait(60)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(cache, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.faults = {"a.bin": BODY}, [], []
        server.stalled, server.done = threading.Event(), threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/"
        for module, constant in [
            (_medical, "MEDMNIST_URL"),
            (_medical, "TCIA_URL"),
            (_shapes, "KIMIA_URL"),
            (_sources, "JHU_URL"),
            (_nodules, "URL"),
            (_ordinal_tables, "URL"),
            (_weather, "URL"),
        ]:
            monkeypatch.setattr(module, constant, server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("WTOOLS_OFFLINE")
        monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.done.set()
        server.shutdown()


def get(server, checksum=None):
    return find_file("set/a.bin", server.url + "a.bin", checksum or sha256(BODY))


def start(code, *arguments):
    command = [sys.executable, "-c", f"import sys, wtools.datasets._sources as s\n{code}"]
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    return subprocess.Popen([*command, *arguments], text=True, **pipes)


def files_in(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != ".lock")


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, body in files.items():
            archive.writestr(name, body)
    return buffer.getvalue()


def test_own_folder_then_cache_then_download(server, cache, tmp_path, monkeypatch, capsys):
    own = tmp_path / "own"
    monkeypatch.setenv("WTOOLS_DATA", str(own))
    assert get(server) == get(server) == cache / "set/a.bin"
    assert get(server).read_bytes() == BODY
    assert server.requests == ["a.bin"]
    assert "100%" in capsys.readouterr().err
    assert not own.exists()
    (own / "set").mkdir(parents=True)
    (own / "set/a.bin").write_bytes(BODY)
    assert get(server) == own / "set/a.bin"


def test_a_truncated_copy_is_fetched_again(server):
    get(server).write_bytes(BODY[:100])
    assert get(server).read_bytes() == BODY


def test_a_download_cut_short_is_tried_again_even_with_no_checksum(server):
    server.files["05-05-2021.csv"], server.faults = BODY, ["cut"]
    assert wt.datasets.jhu_report("05-05-2021").read_bytes() == BODY
    assert len(server.requests) == 2


def test_a_download_is_as_readable_as_any_other_file(server, cache):
    (other := get(server).with_name("other")).touch()
    assert get(server).stat().st_mode == other.stat().st_mode


def test_a_wrong_checksum_keeps_nothing(server, cache):
    with pytest.raises(DataNotFound, match="checksum"):
        get(server, sha256(b"other"))
    assert files_in(cache / "set") == []


def test_a_failed_download_says_where_to_put_the_file(server, cache):
    with pytest.raises(FileNotFoundError, match="404") as error:
        wt.datasets.retinamnist()
    assert str(cache / "retinamnist" / "retinamnist.npz") in str(error.value)


@pytest.mark.parametrize(
    "loader", ["retinamnist", "idrid", "breast_usg", "kimia99", "covid_ct", "jhu_report"]
)
def test_offline_loaders_ask_nobody(server, cache, monkeypatch, loader):
    monkeypatch.setenv("WTOOLS_OFFLINE", "1")
    with pytest.raises(wt.datasets.DataNotFound, match="put it at") as error:
        getattr(wt.datasets, loader)()
    assert str(cache) in str(error.value)
    assert server.requests == []


def test_a_killed_download_leaves_no_file_and_is_resumed(server, cache):
    server.faults = ["stall"]
    with start("s.find_file('set/a.bin', sys.argv[1], None)", server.url + "a.bin") as process:
        stalled = server.stalled.wait(120)
        process.kill()
    assert stalled
    assert not (cache / "set/a.bin").exists()
    assert get(server).read_bytes() == BODY
    assert files_in(cache / "set") == ["a.bin"]


def test_two_processes_share_one_download(server):
    server.faults = ["pause"]  # So that the second asks while the first is half way.
    code = "print(flush=True); input(); print(s.find_file('a', sys.argv[1], None).stat().st_size)"
    with start(code, server.url + "a.bin") as first, start(code, server.url + "a.bin") as second:
        for process in (first, second):
            process.stdout.readline()
        for process in (first, second):
            print(file=process.stdin, flush=True)
        assert [int(process.communicate()[0]) for process in (first, second)] == [len(BODY)] * 2
    assert server.requests == ["a.bin"]


def test_a_killed_unpacking_leaves_no_folder_and_is_done_again(cache):
    (cache / "set").mkdir(parents=True)
    (cache / "set/scans.zip").write_bytes(zipped({"1.png": b"one", "2.png": b"two"}))
    stall = (
        "extract = s.zipfile.ZipFile.extract\n"
        "s.zipfile.ZipFile.extract = lambda *a: (extract(*a), print(flush=True), input())\n"
        "s.find_folder('set/scans', '')"
    )
    with start(stall) as process:
        assert process.stdout.readline() == "\n"
        process.kill()
    assert not (cache / "set/scans").exists()
    assert files_in(find_folder("set/scans", "")) == ["1.png", "2.png"]
    assert files_in(cache / "set") == ["scans", "scans.zip"]


def test_one_checksum_covers_a_folder(server):
    server.files["b.bin"] = b"b"
    arguments = ("set", ["a.bin", "b.bin"], server.url, digest([sha256(BODY), sha256(b"b")]))
    (find_files(*arguments) / "b.bin").write_bytes(b"")
    assert (find_files(*arguments) / "b.bin").read_bytes() == b"b"
    with pytest.raises(DataNotFound, match="checksum"):
        find_files(*arguments[:3], "0")


@pytest.mark.parametrize("wrapper", ["", "scans/"])
def test_an_archive_is_unpacked_in_the_cache(server, cache, wrapper):
    server.files["s.zip"] = body = zipped({f"{wrapper}1.png": b"one"})
    folder = find_folder("set/scans", server.url + "s.zip", checksum=sha256(body))
    assert folder == cache / "set/scans"
    assert (folder / "1.png").read_bytes() == b"one"


def test_an_archive_cannot_write_outside_the_cache(cache, tmp_path):
    (cache / "set").mkdir(parents=True)
    for name in ("../../../../escaped", str(tmp_path / "escaped")):
        (cache / "set/scans.zip").write_bytes(zipped({"fine": b"", name: b"x"}))
        with pytest.raises(ValueError, match="outside the cache"):
            find_folder("set/scans", "the publisher")
    assert not (tmp_path / "escaped").exists()
    assert files_in(cache / "set") == ["scans.zip"]


def test_a_report_date_is_checked(cache):
    with pytest.raises(ValueError, match="MM-DD-YYYY"):
        wt.datasets.jhu_report("2020-04-01")


def test_fetch_tells_each_state(server, monkeypatch, capsys):
    buffer = io.BytesIO()
    arrays = {"images": np.zeros((2, 28, 28, 3), np.uint8), "labels": np.array([[0], [4]])}
    np.savez(buffer, **{f"{s}_{k}": v for s in ("train", "val", "test") for k, v in arrays.items()})
    server.files["retinamnist.npz"] = buffer.getvalue()
    monkeypatch.setitem(_medical.RETINAMNIST_CHECKSUMS, 28, sha256(buffer.getvalue()))

    def states(*arguments):
        status = main(["fetch", *arguments])
        lines = capsys.readouterr().out.splitlines()
        return status, {line[:12].strip(): line[13:24].strip() for line in lines}

    assert states("--check", "retinamnist") == (1, {"retinamnist": "missing"})
    assert server.requests == []
    assert states("retinamnist") == (0, {"retinamnist": "downloaded"})
    status, found = states()
    assert status == 1
    assert [found[name] for name in ("retinamnist", "jhu", "idrid")] == [
        "present",
        "missing",
        "by hand",
    ]
    assert wt.datasets.retinamnist().grades.tolist() == [0, 4] * 3


def test_the_checksums_are_those_of_the_real_files(real_data, server):
    workbook = "BrEaST-Lesions-USG-clinical-data-Dec-15-2023.xlsx"
    paths = [*real_data.glob("jhu/*"), *real_data.glob("kimia99/*"), *real_data.glob("retina*/*")]
    paths.append(real_data / "breast_usg" / workbook)
    server.files = {path.name: path.read_bytes() for path in paths}
    assert main(["fetch", "retinamnist", "kimia99", "jhu"]) == 0
    with pytest.raises(DataNotFound, match=r"masks-Dec-15-2023\.zip"):  # Past the workbook.
        wt.datasets.breast_usg()
