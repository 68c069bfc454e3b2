"""Placing sites, beside a tenth of the places and beside SciPy's `milp`. The data is generated."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse.csgraph import shortest_path

import wtools as wt
from benchmarks._harness import Row, duration, timed


def towns(n: int, seed: int | None = None) -> pd.DataFrame:
    rng = np.random.default_rng(n if seed is None else seed)
    spots = rng.uniform([42, -78], [45, -73], (n, 2))
    return pd.DataFrame(spots, columns=["lat", "lon"]).assign(cases=rng.lognormal(3, 1, n))


def growth_row() -> Row:
    options = {"capacity": "equal", "random_state": 0}
    wt.place_sites(towns(30), 3, **options)  # Imports POT.
    short, long = (timed(wt.place_sites, towns(n), 20, **options)[1] for n in (300, 3000))
    return Row(
        "20 sites of equal capacity, anywhere, for 3,000 places",
        duration(long),
        f"300 places: {duration(short)}",
        f"{long / short:.1f}× the time",
        "at most 12×",
        long / short <= 12,
    )


def network(n: int) -> np.ndarray:
    """Shortest paths along n² / 50 random roads of length 1 to 100, as in the OR-Library."""
    rng = np.random.default_rng(n)
    roads = np.zeros((n, n))
    roads[np.arange(1, n), rng.integers(np.arange(1, n))] = rng.integers(1, 101, n - 1)
    extra = n * n // 50 - n
    roads[tuple(rng.integers(n, size=(2, extra)))] = rng.integers(1, 101, extra)
    return shortest_path(roads, directed=False)


def optimum(costs: np.ndarray, p: int) -> float:
    """The least total, by the textbook program with every route in it."""
    n, eye = len(costs), sparse.eye_array(len(costs))
    blocks = [
        [sparse.kron(eye, np.ones((1, n))), None],
        [sparse.eye_array(n * n), -sparse.kron(np.ones((n, 1)), eye)],
        [None, sparse.coo_array(np.ones((1, n)))],
    ]
    low, high = (np.repeat([1, limit, p], [n, n * n, 1]) for limit in (-np.inf, 0))
    return milp(
        np.append(costs, np.zeros(n)),
        integrality=np.repeat([0, 1], [n * n, n]),
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(sparse.block_array(blocks), low, high),
    ).fun


def median_row(n: int, p: int) -> Row:
    costs, cases = network(n), pd.DataFrame({"cases": np.ones(n)})
    options = {"cost": costs, "objective": "mean", "random_state": 0}
    plan, ours = timed(wt.place_sites, cases, p, **options)
    best, theirs = timed(optimum, costs, p)
    excess = round(n * plan.value / best - 1, 9) + 0.0
    return Row(
        f"p-median on a road network: {n} places, {p} sites",
        f"{duration(ours)}, reported gap {plan.gap:.2%}",
        f"`milp` on the whole program: {duration(theirs)}",
        f"{excess:+.2%} from its optimum",
        "within 0.5%, in seconds",
        bool(excess <= 0.005 and ours < 20),
    )


def large_row(what: str, n_sites: int, **options: object) -> Row:
    given = {"candidates": towns(500), "random_state": 0, "progress": False} | options
    plan, ours = timed(wt.place_sites, towns(3000), n_sites, **given)
    return Row(
        f"3,000 places, {n_sites} of 500 candidates: {what}",
        duration(ours),
        "",
        f"reported gap {plan.gap:.2%}",
        "under 2%",
        plan.gap < 0.02,
    )


def run() -> list[Row]:
    sizes = [(100, 5), (200, 20), (300, 100), (400, 5), (400, 10), (400, 40), (400, 130)]
    large = [
        large_row("rms", 20),
        large_row("rms", 50),
        large_row("mean", 100, objective="mean"),
        large_row("rms, equal shares", 20, capacity="equal"),
        large_row("rms, 30% of spare room", 20, max_load=1.3 * towns(3000)["cases"].sum() / 20),
        large_row("coverage within 40 km", 20, objective="coverage", within=40),
        large_row("worst", 20, objective="worst"),
    ]
    return [growth_row(), *(median_row(*size) for size in sizes), *large]
