"""K-means on shapes and on many measures, beside POT and scikit-learn. It takes minutes."""

import multiprocessing
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import wtools as wt
from benchmarks._harness import Row, duration, timed

K = 9


def run() -> list[Row]:
    try:
        shapes = wt.datasets.kimia99()
    except wt.datasets.DataNotFound:
        shapes = wt.datasets.synthetic_shapes()
    return [*default_rows(shapes), exact_row(shapes), sliced_row(), *scale_rows()]


def pixel_score(shapes: wt.datasets.Shapes) -> float:
    """The mean ARI of the same pipeline with a Euclidean distance."""
    options = {"method": "euclidean", "progress": False}
    fits = [wt.cluster_shapes(shapes.masks, K, random_state=seed, **options) for seed in range(5)]
    return float(np.mean([adjusted_rand_score(shapes.labels, fit.labels_) for fit in fits]))


def default_rows(shapes: wt.datasets.Shapes) -> list[Row]:
    import ot

    fits = [
        timed(wt.cluster_shapes, shapes.masks, K, random_state=seed, progress=False)
        for seed in range(5)
    ]
    ari = np.mean([adjusted_rand_score(shapes.labels, model.labels_) for model, _ in fits])
    ours = sum(seconds for _, seconds in fits) / len(fits)
    filled = [wt.Measure.from_image(mask) for mask in shapes.masks]
    euclidean = pixel_score(shapes)
    # Every shape meets one of the nine centres, so a whole pass costs nine times as much.
    centres = filled[:: len(filled) // K]
    ninth = sum(
        timed(ot.sliced_wasserstein_distance, shape.points, centres[i % K].points, seed=0)[1]
        for i, shape in enumerate(filled)
    )
    return [
        Row(
            f"`cluster_shapes` (sliced, with the elastic term) on {shapes.name}, k = 9: "
            "mean ARI over seeds 0 to 4",
            f"{ari:.3f}",
            f"pixels with the same poses, normals and search: {euclidean:.3f}",
            f"{ari - euclidean:+.3f}",
            "at least 0.88; aim for 0.95",
            bool(ari >= 0.88),
        ),
        Row(
            "That whole fit, from masks to centres",
            duration(ours),
            f"one pass of POT's sliced distance, scaled from 99 of its 891 pairs: "
            f"{duration(K * ninth)}",
            f"{K * ninth / ours:.1f}× faster",
            "at least 25×",
            bool(K * ninth / ours >= 25),
        ),
    ]


def plain_kmeans(clouds: list[np.ndarray], centres: list[np.ndarray]) -> float:
    """The objective of the textbook loop over POT's solvers, with their default settings."""
    import ot

    mass, labels = ot.unif(len(clouds[0])), np.full(len(clouds), -1)
    for _ in range(100):
        costs = np.array([[ot.emd2(mass, mass, ot.dist(x, c)) for c in centres] for x in clouds])
        if np.array_equal(labels, costs.argmin(axis=1)):
            break
        labels = costs.argmin(axis=1)
        for cluster in np.unique(labels):
            members = [clouds[i] for i in np.flatnonzero(labels == cluster)]
            masses = [mass] * len(members)
            centres[cluster] = ot.lp.free_support_barycenter(members, masses, centres[cluster])
    return costs.min(axis=1).sum()


def exact_row(shapes: wt.datasets.Shapes, seed: int = 0) -> Row:
    measures = [wt.shape_measure(mask, outline=False, n_points=256) for mask in shapes.masks]
    start = [measures[i] for i in np.random.default_rng(seed).permutation(len(measures))[:K]]
    wt.WassersteinKMeans(1, method="exact", n_init=1).fit(start[:2])  # Loads the compiled loop.
    model = wt.WassersteinKMeans(K, method="exact", init=start, progress=False)
    _, ours = timed(model.fit, measures)
    objective, plain = timed(plain_kmeans, [m.points for m in measures], [m.points for m in start])
    excess = model.inertia_ / objective - 1
    return Row(
        f"Exact k-means on {shapes.name}, 256 points a shape, same start",
        duration(ours),
        f"plain loop over `emd2` and `free_support_barycenter`: {duration(plain)}",
        f"{plain / ours:.1f}× faster, objective {excess:+.2%}",
        "at least 15×, objective within 1%",
        bool(plain / ours >= 15 and abs(excess) <= 0.01),
    )


def gaussian_clouds(n: int) -> list[wt.Measure]:
    """Gaussian clouds of 100 points, of 20 kinds."""
    rng = np.random.default_rng(0)
    stretches, shifts = rng.normal(size=(20, 2, 2)), rng.normal(size=(20, 2))
    return [
        wt.Measure(rng.normal(size=(100, 2)) @ stretches[kind] + shifts[kind])
        for kind in rng.integers(20, size=n)
    ]


def sliced_row(n: int = 20_000, k: int = 20) -> Row:
    """Our time includes the slicing and the real centres. The peer is handed the tables."""
    measures, directions = gaussian_clouds(n), wt.slicing_directions(2, 32)
    tables = np.array([wt.quantile_table(measure, directions).ravel() for measure in measures]) / 32
    fit, ours = timed(
        wt.WassersteinKMeans(k, n_init=10, random_state=0, progress=False).fit, measures
    )
    peer, theirs = timed(KMeans(k, n_init=10, random_state=0).fit, tables)
    means = np.array([tables[fit.labels_ == cluster].mean(axis=0) for cluster in range(k)])
    excess = np.square(tables - means[fit.labels_]).sum() / peer.inertia_ - 1
    return Row(
        f"Sliced k-means, {n:,} generated measures of 100 points, k = {k}, 10 restarts",
        duration(ours),
        f"scikit-learn's `KMeans` on the finished tables: {duration(theirs)}",
        f"{theirs / ours:.1f}× faster, objective {excess:+.3%}",
        "at least 3×, objective as low",
        bool(theirs / ours >= 3 and excess <= 1e-9),
    )


def fit_many(n: int) -> tuple[float, int]:
    """Seconds to fit `n` clouds, and the peak memory of the process, data included."""
    measures = gaussian_clouds(n)
    _, seconds = timed(wt.WassersteinKMeans(20, random_state=0, progress=False).fit, measures)
    (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return seconds, 1024 * int(peak)


def scale_rows(n: int = 100_000) -> list[Row]:
    what = f"Sliced k-means, {n:,} generated measures of 100 points, k = 20"
    if sys.platform != "linux":
        return [Row(what, "not run", "", "needs Linux")]
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        (small, small_peak), (large, peak) = pool.map(fit_many, [n // 10, n])
    return [
        Row(
            f"{what}: peak memory",
            f"{peak / 1e9:.2f} GB",
            f"a tenth as many: {small_peak / 1e9:.2f} GB",
            f"{peak / small_peak:.1f}× the memory",
            "under 4 GB",
            peak < 4e9,
        ),
        Row(
            "The same: time",
            duration(large),
            f"a tenth as many: {duration(small)}",
            f"{large / small:.1f}× the time",
            "linear: under 13×",
            large / small < 13,
        ),
    ]
