"""The two-sample test beside SciPy's, and how it grows. The data is generated."""

import tracemalloc
from functools import partial

import numpy as np
from scipy import stats

import wtools as wt
from benchmarks._harness import Row, best_time, duration

test = partial(wt.two_sample, progress=False)


def samples(n: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(2, n))


def beside_scipy() -> list[Row]:
    a, b = samples(1000)
    scipy = partial(
        stats.permutation_test, (a, b), stats.wasserstein_distance, alternative="greater"
    )
    ours, theirs = best_time(lambda: test(a, b)), best_time(scipy, repeat=3)
    band = best_time(lambda: test(a, b, n_permutations=1).shift())
    return [
        Row(
            "`two_sample`, 1,000 against 1,000, 9,999 permutations",
            duration(ours),
            f"SciPy's `permutation_test` of its `wasserstein_distance`: {duration(theirs)}",
            f"{theirs / ours:.0f}× faster",
            "at least 12×",
            theirs / ours >= 12,
        ),
        Row("Its band, when asked for", duration(band), "the test", f"{band / ours:.1f}× the time"),
    ]


def more_rows(n: int, n_permutations: int) -> Row:
    short, long = (
        best_time(partial(test, *samples(size), n_permutations=n_permutations), repeat=3)
        for size in (n // 10, n)
    )
    return Row(
        f"{n:,} against {n:,}, {n_permutations:,} permutations",
        duration(long),
        f"a tenth of the rows: {duration(short)}",
        f"{long / short:.1f}× the time",
        "at most 12×",
        long / short <= 12,
    )


def more_permutations() -> Row:
    peaks = []
    for n_permutations in 999, 99_999:
        tracemalloc.start()
        test(*samples(1000), n_permutations=n_permutations)
        peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
    return Row(
        "1,000 against 1,000, 99,999 permutations: peak memory",
        f"{peaks[1]:.1f} MB",
        f"999 permutations: {peaks[0]:.1f} MB",
        f"{peaks[1] / peaks[0]:.2f}× the memory",
        "flat",
        peaks[1] < 1.1 * peaks[0],
    )


def grades() -> Row:
    groups = np.random.default_rng(0).integers(5, size=(2, 500_000))
    ours = best_time(lambda: test(*groups))
    counting = best_time(lambda: [np.unique(each, return_counts=True) for each in groups])
    few = best_time(lambda: test(*groups[:, :500]))
    return Row(
        "A million grades on five points, 9,999 permutations",
        duration(ours),
        f"counting by `np.unique`: {duration(counting)}; testing 1,000 grades: {duration(few)}",
        f"{ours / counting:.1f}× the counting",
    )


def run() -> list[Row]:
    growth = [more_rows(10_000, 9999), more_rows(100_000, 999), more_rows(1_000_000, 999)]
    return [*beside_scipy(), *growth, more_permutations(), grades()]
