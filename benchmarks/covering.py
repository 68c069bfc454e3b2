"""Maximal covering beside PySAL's spopt, which the `peers` extra installs. The data is generated.

Both get the same matrix of kilometres among 200 towns, all of which are candidates. spopt builds
its program and solves it with CBC and with HiGHS, and the faster counts. Our time includes breaking
ties and making the plan's tables. A row sums five sets of towns.
"""

from importlib.util import find_spec

import numpy as np
from sklearn.metrics.pairwise import haversine_distances

import wtools as wt
from benchmarks._harness import Row, best_time, duration
from benchmarks.sites import towns


def by_spopt(km: np.ndarray, cases: np.ndarray, within: float, n_sites: int, solver: str) -> float:
    import pulp
    from spopt.locate import MCLP

    model = MCLP.from_cost_matrix(km, cases, within, n_sites)
    model.solve(pulp.getSolver(solver, msg=False, gapRel=0), results=False)
    return model.problem.objective.value() / cases.sum()


def compared(seed: int, within: float, n_sites: int) -> tuple[float, float, float]:
    """Our time, theirs, and our share of the cases less theirs."""
    cases = towns(200, seed)
    km = 6371.0088 * haversine_distances(np.radians(cases[["lat", "lon"]]))
    options = {"cost": km, "objective": "coverage", "within": within, "random_state": 0}
    problem = km, cases["cases"].to_numpy(), within, n_sites
    ours = best_time(lambda: wt.place_sites(cases, n_sites, **options), repeat=3)
    solvers = "PULP_CBC_CMD", "HiGHS"
    theirs = min(best_time(lambda s=s: by_spopt(*problem, s), repeat=3) for s in solvers)
    return (
        ours,
        theirs,
        wt.place_sites(cases, n_sites, **options).value - by_spopt(*problem, "HiGHS"),
    )


def run() -> list[Row]:
    if not find_spec("spopt"):
        return []
    rows = []
    for within, n_sites in ((30, 5), (30, 20), (30, 40), (60, 5), (60, 12), (100, 4)):
        ours, theirs, excess = np.array([compared(seed, within, n_sites) for seed in range(5)]).T
        n_same, ratio = np.sum(np.abs(excess) < 1e-9), ours.sum() / theirs.sum()
        rows.append(
            Row(
                f"{n_sites} sites for 200 places, within {within} km",
                duration(ours.sum()),
                f"spopt: {duration(theirs.sum())}",
                f"{ratio:.2f}× the time, at worst {max(ours / theirs):.2f}×; "
                f"{n_same} of 5 optima equal",
                "its optimum, in no more time",
                bool(n_same == 5 and ratio <= 1),
            )
        )
    return rows
