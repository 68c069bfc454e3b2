"""A comparison: its table, and runs that are kept, reused, and shared among workers."""

import dataclasses
import os
import signal
import subprocess
import sys
import time
import zipfile

import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import cohen_kappa_score

import wtools as wt

QUICK = {"preset": "quick", "epochs": 2, "seeds": 1, "folds": 2, "threads": 1, "progress": False}


def split_as(data, split):
    return dataclasses.replace(data, split=np.asarray(split))


def runs_in(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("runs/[!.]*")}


@pytest.fixture(scope="module")
def finished(shades, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    methods = ["w2-smooth", "ce", "rg", wt.method("ce", name="twin")]
    return wt.compare(shades, methods, folder=folder, **QUICK | {"seeds": 2}), folder


@pytest.mark.slow
def test_the_table_is_the_mean_over_seeds_of_their_pooled_folds(finished):
    comparison, _ = finished
    table = comparison.table()
    assert table.index.tolist() == ["w2-smooth", "ce", "rg", "twin"]
    by_hand = [
        (wt.qwk(rows["grade"], rows["predicted"]), wt.tnr_at_tpr(rows["grade"] > 1, rows["p2"]))
        for _, rows in comparison.predictions("w2-smooth", ranks=True).groupby("seed")
    ]
    assert table.loc["w2-smooth", ["qwk", "tnr_1"]].tolist() == pytest.approx(np.mean(by_hand, 0))
    means = comparison.scores().groupby("method", sort=False)[["mae", "nll"]].mean()
    pd.testing.assert_frame_equal(table[["mae", "nll"]], means)
    assert table["mae_diff"].to_numpy() == pytest.approx(table["mae"] - table.loc["ce", "mae"])
    assert table["mae"].between(table["mae_low"], table["mae_high"]).all()
    assert set(table["bootstrap"]) == {"patients"}


@pytest.mark.slow
def test_differences_are_paired(finished):
    twin = finished[0].table().loc["twin"]
    assert twin["nll_diff_low"] == twin["nll_diff_high"] == 0 < twin["nll_high"] - twin["nll_low"]


def test_regression_has_no_probability_scores_and_says_why(finished):
    row = finished[0].table().loc["rg"]
    assert row[["auc", "nll", "rps", "ece"]].isna().all() and not np.isnan(row["tnr_0"])
    assert "auc, nll, rps, ece undefined in 2 of 2 seeds: this head gives no" in row["notes"]
    summary = finished[0].summary().loc["rg"]
    assert summary["auc"] == "" and summary["notes"].startswith("auc, nll undefined")


def test_the_interval_has_the_width_that_whole_patients_give(shades):
    """With a constant answer, accuracy is a binomial share of 30 patients, not of 60 images."""
    data = shades.with_grades(np.arange(60) // 2 % 2)
    constant = wt.method("ce", reading=lambda p: np.zeros(len(p), int))
    with pytest.warns(UserWarning, match="Grades with no image"):
        row = wt.compare(data, [constant], **QUICK).table(resamples=4000).iloc[0]
    width = row["accuracy_high"] - row["accuracy_low"]
    assert width == pytest.approx(2 * 1.96 * 0.5 / np.sqrt(30), rel=0.1)
    assert row["grades_predicted"] == 1


def test_a_cut_with_too_few_positives_says_so(shades):
    data = dataclasses.replace(shades.with_grades([2, *[0, 1] * 29, 0]), patients=None)
    comparison = wt.compare(data, ["ce"], **QUICK)
    row = comparison.table().loc["ce"]
    assert row[["tnr_1", "tnr_1_low"]].isna().all() and row[["tnr_0", "auc"]].notna().all()
    assert "tnr_1 undefined in 1 of 1 seeds: too few positive cases" in row["notes"]
    assert comparison.scores()["notes"].str.contains("tnr_1: there is no positive").sum() == 1
    assert row["bootstrap"] == "images"
    assert comparison.summary()["notes"].tolist() == [""]  # It has no such column.


def test_a_moved_folder_gives_its_table_and_models(finished, shades, tmp_path):
    comparison, folder = finished
    moved = folder.rename(tmp_path / "moved")
    try:
        loaded = wt.load_comparison(moved)
        pd.testing.assert_frame_equal(loaded.table(), comparison.table())
        stored = loaded.predictions("ce").query("seed == 1 and fold == 1")
        again = loaded.model("ce", seed=1, fold=1).predict_proba(shades.subset(stored["image"]))
        assert again == pytest.approx(stored[["p0", "p1", "p2"]].to_numpy(), abs=1e-6)
    finally:
        moved.rename(folder)


@pytest.mark.slow
def test_rereading_equals_training_with_that_rule(finished, shades, tmp_path):
    rule = {"reading": "thresholds", "temperature": True}
    trained = wt.compare(shades, [wt.method("ce", name="ce", **rule)], **QUICK | {"seeds": 2})
    finished[0].reread(**rule).save(tmp_path / "reread.npz")
    reread = wt.load_comparison(tmp_path / "reread.npz").predictions("ce")
    pd.testing.assert_frame_equal(reread, trained.predictions())
    assert not reread.equals(finished[0].predictions("ce"))
    both = finished[0].reread(suffix="+", **rule).table()["nll"]
    assert both["ce+"] == trained.table().loc["ce", "nll"] != both["ce"]


@pytest.mark.slow
def test_only_an_unchanged_call_reuses_runs(shades, tmp_path, monkeypatch):
    def new_runs(data=shades, method="ce", **changes):
        before = runs_in(tmp_path)
        wt.compare(data, [method], folder=tmp_path, **QUICK | {"epochs": 1} | changes)
        assert before.items() <= runs_in(tmp_path).items()
        return len(runs_in(tmp_path)) - len(before)

    def scaled(factor):
        return wt.Method("mine", lambda z, y: torch.nn.functional.cross_entropy(factor * z, y))

    assert [new_runs(), new_runs(), new_runs(seeds=2)] == [2, 0, 2]
    assert new_runs(learning_rate=0.1) == 2
    assert new_runs(shades.with_grades(np.roll(shades.grades, 1))) == 2
    assert new_runs(dataclasses.replace(shades, _images=shades.pixels(8) // 2)) == 2
    assert [new_runs(method=scaled(factor)) for factor in (1, 1, 2)] == [2, 0, 2]
    assert new_runs(method=wt.method("ce", name="ce", class_weights=1)) == 2
    assert new_runs(dataclasses.replace(shades, grade_names=("a", "b", "c"))) == 2
    assert new_runs(folds=3) == 3
    official = split_as(shades, np.repeat(["train", "val", "test"], [36, 12, 12]))
    assert new_runs(official, folds=None, seeds=2) == 2  # These two differ by their seed alone.

    def planned_for_a_gpu(*arguments, plan=wt.Comparison.plan, **options):
        return dataclasses.replace(plan(*arguments, **options), device=torch.device("xpu"))

    monkeypatch.setattr("wtools.grading._runs.TRAINING_VERSION", -1)
    assert new_runs() == 2
    monkeypatch.setattr(wt.Comparison, "plan", planned_for_a_gpu)
    assert new_runs() == 2
    monkeypatch.setattr("importlib.metadata.version", lambda name: "99")
    assert new_runs() == 2


def flip_a_weight(path):
    whole = bytearray(path.read_bytes())
    whole[whole.index(b"network/0/head.linear.weight") + 300] ^= 1
    path.write_bytes(whole)


def drop_the_weights(path):
    with np.load(path) as stored, zipfile.ZipFile(path) as archive:
        kept = {f: archive.read(f) for f in archive.namelist() if not f.startswith("network")}
        assert len(kept) < len(stored)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in kept.items():
            archive.writestr(name, content)


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage", [lambda p: p.write_bytes(b"PK"), flip_a_weight, drop_the_weights]
)
def test_a_damaged_run_is_made_again_and_no_other(shades, tmp_path, damage):
    first = wt.compare(shades, ["ce"], folder=tmp_path, **QUICK)
    expected, before = first.model("ce").predict_proba(shades), runs_in(tmp_path)
    damage(tmp_path / "runs" / min(before, key=before.get))
    with pytest.raises(ValueError, match=r"is damaged.*repeat the call"):
        first.model("ce")
    again = wt.compare(shades, ["ce"], folder=tmp_path, **QUICK)
    np.testing.assert_array_equal(again.model("ce").predict_proba(shades), expected)
    assert len(before.items() & runs_in(tmp_path).items()) == 1


def test_a_nan_loss_keeps_the_finished_runs(shades, tmp_path):
    broken = wt.Method("broken", lambda z, y: z.sum() * np.nan)
    with pytest.raises(FloatingPointError, match="'broken'"):
        wt.compare(shades, ["ce", broken], folder=tmp_path, **QUICK)
    assert len(runs_in(tmp_path)) == 1


@pytest.mark.slow
@pytest.mark.parametrize("room", [0, 20_000])
def test_a_full_disk_leaves_no_part_of_a_file(shades, tmp_path, room):
    """The system itself refuses the write: at its first byte, or part of the way through."""
    resource = pytest.importorskip("resource")
    wt.compare(shades, ["ce"], folder=tmp_path, **QUICK)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.npz")}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match="File too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            wt.compare(shades, ["ce", "w1"], folder=tmp_path, **QUICK)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before
    resumed = wt.compare(shades, ["ce", "w1"], folder=tmp_path, **QUICK)
    assert resumed.predictions().equals(wt.compare(shades, ["ce", "w1"], **QUICK).predictions())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["ce", "ce"]}, "no name twice"),
        ({"methods": []}, "at least one"),
        ({"seeds": 0}, "seeds"),
        ({"folds": 1}, "folds"),
        ({"folds": 31}, "only 30"),
        ({"threads": 0}, "threads"),
    ],
)
def test_bad_calls_are_refused(shades, options, message):
    with pytest.raises(ValueError, match=message):
        wt.compare(shades, **QUICK | options)
    with pytest.raises(ValueError, match=message):
        wt.Comparison.plan(shades, **options)


def wait_for_a_run(folder, alive=lambda: True):
    deadline = time.monotonic() + 300
    while not runs_in(folder):
        assert alive() and time.monotonic() < deadline, "no run was finished"
        time.sleep(0.01)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_killed_process_resumes_to_the_same_numbers(tmp_path, name):
    options = QUICK | {"epochs": 6, "folds": 5, "device": "cpu"}
    script = f"""
import signal, sys, wtools as wt
signal.signal(signal.SIGINT, signal.default_int_handler)
wt.compare(wt.datasets.synthetic_retinas(60, size=8), folder=sys.argv[1], **{options})
"""
    with subprocess.Popen([sys.executable, "-c", script, tmp_path]) as process:
        wait_for_a_run(tmp_path, lambda: process.poll() is None)
        process.send_signal(getattr(signal, name))
    kept = runs_in(tmp_path)
    assert 0 < len(kept) < 10
    assert name == "SIGKILL" or not list(tmp_path.rglob(".partial-*"))
    assert all(wt.load_model(tmp_path / "runs" / name) for name in kept)
    data = wt.datasets.synthetic_retinas(60, size=8)
    resumed = wt.compare(data, folder=tmp_path, **options)
    assert kept.items() < runs_in(tmp_path).items()
    assert resumed.predictions().equals(wt.compare(data, **options).predictions())


@pytest.mark.slow
def test_two_processes_share_a_cache(tmp_path, monkeypatch):
    options = QUICK | {"size": 12, "folds": 5, "device": "cpu"}
    script = f"""
import sys, wtools as wt
data, compare = wt.datasets.synthetic_retinas(60, size=8), wt.compare
print(flush=True)
compare(data, **{options}).save(sys.argv[1])
"""
    data = wt.datasets.synthetic_retinas(60, size=8)
    alone = wt.compare(data, **options).predictions()
    monkeypatch.setenv("WTOOLS_CACHE", str(tmp_path / "cache"))
    command = [sys.executable, "-c", script, tmp_path / "other.npz"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as other:
        other.stdout.readline()  # It has done its imports, so the two start together.
        ours = wt.compare(data, **options)
    assert other.returncode == 0 and not list(tmp_path.rglob(".partial-*"))
    assert len(runs_in(tmp_path / "cache")) == 10
    assert ours.predictions().equals(alone)
    assert wt.load_comparison(tmp_path / "other.npz").predictions().equals(alone)


def test_runs_on_threads_do_not_share_random_numbers(shades, tmp_path):
    options = QUICK | {"device": "cpu"}
    with joblib.parallel_config(backend="threading"):
        threaded = wt.compare(shades, folder=tmp_path, n_jobs=4, **options)
    assert threaded.predictions().equals(wt.compare(shades, **options).predictions())


@pytest.mark.slow
def test_dask_gives_the_serial_numbers_though_a_worker_is_killed(shades, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = QUICK | {"seeds": 2, "folds": 3, "device": "cpu"}
    marker, caller = tmp_path / "killed", os.getpid()

    def fatal_once(logits, grades):
        if os.getpid() != caller and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return torch.nn.functional.cross_entropy(logits, grades)

    methods = ["w2-smooth", wt.Method("fatal", fatal_once)]
    serial = wt.compare(shades, methods, **options)
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        parallel = wt.compare(shades, methods, folder=tmp_path, **options)
    assert marker.exists()
    assert parallel.predictions().equals(serial.predictions())


def test_raters_agreement_stands_beside_the_models(graded, tmp_path):
    truth, rng = graded().grades, np.random.default_rng(0)
    raters = (truth + rng.choice([-1, 0, 0, 1], (2, 200))).clip(0, 2)
    data = graded(votes=np.eye(3, dtype=int)[raters].sum(axis=0))
    comparison = wt.compare(data, ["ce"], folder=tmp_path, **QUICK | {"epochs": 30})
    row = wt.load_comparison(tmp_path).table(resamples=50).loc["ce"]
    read = comparison.predictions(ranks=True).sort_values("image")["predicted"].tolist()
    between = cohen_kappa_score(raters.ravel(), raters[::-1].ravel(), weights="quadratic")
    assert row["qwk_between_raters"] == pytest.approx(between)
    with_raters = cohen_kappa_score(raters.ravel(), read * 2, weights="quadratic")
    assert row["qwk_with_raters"] == pytest.approx(with_raters)
    assert row["mae_between_raters"] == pytest.approx(np.abs(raters[0] - raters[1]).mean())
    assert row["qwk_between_raters_low"] < between < row["qwk_between_raters_high"]
    assert {"qwk_between_raters", "qwk_with_raters"} < set(comparison.summary())


def test_a_stored_comparison_asks_for_code_and_runs_that_it_lacks(graded, tmp_path):
    lowest = wt.method("ce", reading=lambda shares: np.zeros(len(shares), int), name="lowest")
    wt.compare(graded(), [lowest], folder=tmp_path, **QUICK)
    with pytest.raises(ValueError, match="needs 'lowest', version 1"):
        wt.load_comparison(tmp_path)
    comparison = wt.load_comparison(tmp_path, methods=[lowest])
    assert "of lowest" in repr(comparison)
    with pytest.raises(ValueError, match="no run with seed 7"):
        comparison.model("lowest", seed=7)
