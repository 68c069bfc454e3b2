"""Restarts on a real cluster of two worker processes, on loopback."""

import os
import threading

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from threadpoolctl import threadpool_limits

import wtools as wt

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def serial():
    masks = wt.datasets.synthetic_shapes(6, 6, deformation=2, size=64).masks
    with threadpool_limits(1):
        return masks, wt.cluster_shapes(masks, 8, n_init=40, random_state=0)


def assert_same(model, other):
    assert np.array_equal(model.labels_, other.labels_)
    assert np.array_equal(model.history_, other.history_)
    for ours, theirs in zip(model.cluster_centers_, other.cluster_centers_, strict=True):
        assert np.array_equal(ours.points, theirs.points)


@pytest.mark.slow
def test_a_cluster_gives_the_serial_numbers(client, serial):
    masks, expected = serial
    measures = [wt.shape_measure(mask, n_points=30) for mask in masks]
    with threadpool_limits(1):
        plain = wt.WassersteinKMeans(4, random_state=0).fit(measures)
        with joblib.parallel_config(backend="dask"):
            assert_same(clone(expected).fit(masks), expected)
            assert_same(clone(plain).fit(measures), plain)
    assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.slow
def test_a_worker_killed_mid_run_changes_nothing(client, serial):
    masks, expected = serial
    victim, pid = next(iter(client.run(os.getpid).items()))
    done, killed = threading.Event(), threading.Event()

    def kill_once_busy():
        while not done.wait(0.005):
            if client.processing().get(victim):
                os.kill(pid, 9)
                killed.set()
                return

    killer = threading.Thread(target=kill_once_busy)
    killer.start()
    try:
        with threadpool_limits(1), joblib.parallel_config(backend="dask"):
            model = clone(expected).fit(masks)
    finally:
        done.set()
        killer.join()
    assert killed.is_set()
    assert_same(model, expected)
