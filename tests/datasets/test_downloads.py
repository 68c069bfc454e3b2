"""Looking for data, and downloading it from a server of the test's own."""

import errno
import inspect
import io
import subprocess
import sys
import threading
import zipfile
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pooch
import pytest

import wtools as wt
from wtools.cli import main

BODY = bytes(range(256)) * 1024
REPORT, UNCHECKED = "04-01-2020.csv", "05-05-2021.csv"  # With a checksum, and with none.
WORKBOOK = "BrEaST-Lesions-USG-clinical-data-Dec-15-2023.xlsx"
ARCHIVE = "BrEaST-Lesions_USG-images_and_masks-Dec-15-2023.zip"
CHECKSUMS = {
    REPORT: "9d8503f3f9bb8b050915c2ab1d0a46070dec51ab6acbfe8955890c0d28076c54",
    ARCHIVE: "c32e49cdfa54042e065582d0cb35978b5fc5e5b5e461b33bf773fb50cfdad355",
    "retinamnist.npz": "bd4c0672f1bba3e3a89f0e4e876791e4",
}


def redirected(url):
    """pooch's downloader, but it asks the server at `url` for every file."""

    class Downloader(pooch.HTTPDownloader):
        def __call__(self, address, *rest):
            return super().__call__(url + address.rpartition("/")[2], *rest)

    return Downloader


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path[1:].partition("?")[0]
        server.requests.append(name)
        try:
            body = server.files[name]
        except KeyError:
            return self.send_error(404)
        fault = server.faults.pop(0) if server.faults else None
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
        server.files, server.requests, server.faults = {UNCHECKED: BODY}, [], []
        server.stalled, server.done = threading.Event(), threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setattr(pooch, "HTTPDownloader", redirected(server.url))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("WTOOLS_OFFLINE")
        monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.done.set()
        server.shutdown()


@pytest.fixture
def publish(server, monkeypatch):
    """Serves a body of the test's own, which then has the checksum of the real file."""
    real, passing = pooch.hashes.file_hash, {}

    def file_hash(path, alg):
        return passing.get(Path(path).read_bytes()) or real(path, alg)

    def publish(name, body):
        server.files[name], passing[body] = body, CHECKSUMS[name]

    monkeypatch.setattr(pooch.hashes, "file_hash", file_hash)
    return publish


def start(server, code):
    """Another process, which also asks only `server`."""
    lines = ["import pooch, wtools as wt", inspect.getsource(redirected)]
    lines += [f"pooch.HTTPDownloader = redirected({server.url!r})", code]
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", "\n".join(lines)], text=True, **pipes)


def files_in(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != ".lock")


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, body in files.items():
            archive.writestr(name, body)
    return buffer.getvalue()


def test_own_folder_then_cache_then_download(server, publish, cache, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("WTOOLS_DATA", str(own := tmp_path / "own"))
    publish(REPORT, BODY)
    assert wt.datasets.jhu_report() == wt.datasets.jhu_report() == cache / "jhu" / REPORT
    assert wt.datasets.jhu_report().read_bytes() == BODY
    assert server.requests == [REPORT]
    assert "100%" in capsys.readouterr().err
    assert not own.exists()
    (own / "jhu").mkdir(parents=True)
    (own / "jhu" / REPORT).write_bytes(b"taken as it is")
    assert wt.datasets.jhu_report() == own / "jhu" / REPORT


def test_a_truncated_copy_is_fetched_again(publish):
    publish(REPORT, BODY)
    wt.datasets.jhu_report().write_bytes(BODY[:100])
    assert wt.datasets.jhu_report().read_bytes() == BODY


def test_a_download_cut_short_is_tried_again_even_with_no_checksum(server):
    server.faults = ["cut"]
    assert wt.datasets.jhu_report("05-05-2021").read_bytes() == BODY
    assert len(server.requests) == 2


def test_a_download_cut_short_twice_names_the_networks_error(server):
    server.faults = ["cut", "cut"]
    with pytest.raises(wt.datasets.DataNotFound, match=r"failed \(ChunkedEncodingError\)"):
        wt.datasets.jhu_report("05-05-2021")


def test_a_full_disk_is_not_blamed_on_the_network(server, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("shutil.copyfile", full)
    with pytest.raises(OSError, match="No space left") as error:
        wt.datasets.jhu_report("05-05-2021")
    assert not isinstance(error.value, wt.datasets.DataNotFound)


def test_a_download_is_as_readable_as_any_other_file(server):
    report = wt.datasets.jhu_report("05-05-2021")
    (other := report.with_name("other")).touch()
    assert report.stat().st_mode == other.stat().st_mode


def test_a_wrong_checksum_keeps_nothing(server, cache):
    server.files[REPORT] = BODY
    with pytest.raises(wt.datasets.DataNotFound, match="checksum"):
        wt.datasets.jhu_report()
    assert files_in(cache / "jhu") == []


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


@pytest.mark.slow
def test_a_killed_download_leaves_no_file_and_is_resumed(server, cache):
    server.faults = ["stall"]
    with start(server, "wt.datasets.jhu_report('05-05-2021')") as process:
        stalled = server.stalled.wait(120)
        process.kill()
    assert stalled
    assert not (cache / "jhu" / UNCHECKED).exists()
    assert wt.datasets.jhu_report("05-05-2021").read_bytes() == BODY
    assert files_in(cache / "jhu") == [UNCHECKED]


@pytest.mark.slow
def test_two_processes_share_one_download(server):
    server.faults = ["pause"]  # So that the second asks while the first is half way.
    code = "get = wt.datasets.jhu_report; print(flush=True); input()\n"
    code += "print(get('05-05-2021').stat().st_size)"
    with start(server, code) as first, start(server, code) as second:
        for process in (first, second):
            process.stdout.readline()
        for process in (first, second):
            print(file=process.stdin, flush=True)
        assert [int(process.communicate()[0]) for process in (first, second)] == [len(BODY)] * 2
    assert server.requests == [UNCHECKED]


@pytest.mark.slow
def test_a_killed_unpacking_leaves_no_folder_and_is_done_again(server, cache):
    (cache / "knee").mkdir(parents=True)
    (cache / "knee/kneeKL224.zip").write_bytes(zipped({"1.png": b"one", "2.png": b"two"}))
    stall = (
        "from zipfile import ZipFile; extract = ZipFile.extract\n"
        "ZipFile.extract = lambda *a: (extract(*a), print(flush=True), input())\n"
        "wt.datasets.fetch('knees')"
    )
    with start(server, stall) as process:
        assert process.stdout.readline() == "\n"
        process.kill()
    assert not (cache / "knee/kneeKL224").exists()
    assert wt.datasets.fetch("knees") == ("present", str(cache / "knee/kneeKL224"))
    assert files_in(cache / "knee/kneeKL224") == ["1.png", "2.png"]
    assert files_in(cache / "knee") == ["kneeKL224", "kneeKL224.zip"]


@pytest.mark.slow
def test_one_checksum_covers_a_folder(real_data, server, cache):
    server.files = {path.name: path.read_bytes() for path in real_data.glob("kimia99/*")}
    assert wt.datasets.fetch("kimia99")[0] == "downloaded"
    (cache / "kimia99/fox1.png").write_bytes(b"")
    assert wt.datasets.fetch("kimia99")[0] == "downloaded"
    assert (cache / "kimia99/fox1.png").read_bytes() == server.files["fox1.png"]


def test_a_folder_of_other_files_fails_its_checksum(server):
    server.files = defaultdict(lambda: b"not a silhouette")
    with pytest.raises(wt.datasets.DataNotFound, match="checksum"):
        wt.datasets.kimia99()
    assert len(server.requests) == 99


@pytest.mark.parametrize("wrapper", ["", "BrEaST-Lesions_USG-images_and_masks/"])
def test_an_archive_is_unpacked_in_the_cache(publish, cache, tmp_path, monkeypatch, wrapper):
    monkeypatch.setenv("WTOOLS_DATA", str(tmp_path))
    (tmp_path / "breast_usg").mkdir()
    (tmp_path / "breast_usg" / WORKBOOK).touch()
    publish(ARCHIVE, zipped({f"{wrapper}1.png": b"one"}))
    assert wt.datasets.fetch("breast_usg") == ("downloaded", str(cache / "breast_usg"))
    assert (cache / "breast_usg/BrEaST-Lesions_USG-images_and_masks/1.png").read_bytes() == b"one"


def test_the_knees_are_taken_from_their_publishers_larger_archive(cache):
    inner, other = "KneeXrayData/ClsKLData/kneeKL224", "KneeXrayData/ClsKLData/kneeKL299"
    (cache / "knee").mkdir(parents=True)
    (cache / "knee/KneeXrayData.zip").write_bytes(zipped({f"{other}/2.png": b"two"}))
    state, detail = wt.datasets.fetch("knees")
    assert state == "missing" and f"has no folder {inner}" in detail
    both = zipped({f"{inner}/1.png": b"one", f"{other}/2.png": b"two"})
    (cache / "knee/KneeXrayData.zip").write_bytes(both)
    assert wt.datasets.fetch("knees") == ("present", str(cache / "knee/kneeKL224"))
    assert files_in(cache / "knee/kneeKL224") == ["1.png"]
    (cache / "knee" / inner).parent.mkdir(parents=True)
    (cache / "knee/kneeKL224").rename(cache / "knee" / inner)  # As if the user had unpacked it.
    assert wt.datasets.fetch("knees") == ("present", str(cache / "knee" / inner))


def test_an_archive_cannot_write_outside_the_cache(cache, tmp_path):
    (cache / "knee").mkdir(parents=True)
    for name in ("../../../../escaped", str(tmp_path / "escaped")):
        (cache / "knee/kneeKL224.zip").write_bytes(zipped({"fine": b"", name: b"x"}))
        with pytest.raises(ValueError, match="outside the cache"):
            wt.datasets.knees()
    assert not (tmp_path / "escaped").exists()
    assert files_in(cache / "knee") == ["kneeKL224.zip"]


def test_a_damaged_archive_is_named(cache):
    (cache / "knee").mkdir(parents=True)
    (cache / "knee/kneeKL224.zip").write_bytes(zipped({"fine": b""})[:-9])
    state, detail = wt.datasets.fetch("knees", download=False)
    assert state == "missing" and "kneeKL224.zip is damaged" in detail


@pytest.mark.parametrize(("name", "folder"), [("tables", "ordinal_tables"), ("jhu", "jhu")])
def test_a_set_of_several_files_is_present_as_their_folder(real_data, name, folder):
    assert wt.datasets.fetch(name, download=False) == ("present", str(real_data / folder))


def test_fetch_names_the_sets_that_there_are():
    with pytest.raises(ValueError, match=r"'retinamnist', .* got 'mnist'"):
        wt.datasets.fetch("mnist")


def test_a_report_date_is_checked(cache):
    with pytest.raises(ValueError, match="MM-DD-YYYY"):
        wt.datasets.jhu_report("2020-04-01")


def test_fetch_tells_each_state(server, publish, capsys):
    buffer = io.BytesIO()
    arrays = {"images": np.zeros((2, 28, 28, 3), np.uint8), "labels": np.array([[0], [4]])}
    np.savez(buffer, **{f"{s}_{k}": v for s in ("train", "val", "test") for k, v in arrays.items()})
    publish("retinamnist.npz", buffer.getvalue())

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


@pytest.mark.slow
def test_the_checksums_are_those_of_the_real_files(real_data, server):
    paths = [*real_data.glob("jhu/*"), *real_data.glob("kimia99/*"), *real_data.glob("retina*/*")]
    paths.append(real_data / "breast_usg" / WORKBOOK)
    server.files = {path.name: path.read_bytes() for path in paths}
    assert main(["fetch", "retinamnist", "kimia99", "jhu"]) == 0
    with pytest.raises(
        wt.datasets.DataNotFound, match=r"masks-Dec-15-2023\.zip"
    ):  # Past the workbook.
        wt.datasets.breast_usg()
