"""Fifteen public tables with an ordered response, and a generated one."""

import warnings
from pathlib import Path

import numpy as np

from wtools._messages import check_choice, check_count
from wtools.datasets._sources import find_file
from wtools.readers import AuditWarning, GradedFeatures, read_graded_table

URL = (
    "https://raw.githubusercontent.com/gagolews/teaching-data/"
    "0a4424b1215b4f979952c3ba9450baaa79471cd2/ordinal_regression/"
)
CHECKSUMS = {
    "abalone_ord": "eabbfde7b849ee12e5236775e6caaabeb9de13591af03f6d2f07c401148e779f",
    "affairs": "e3e6519b0dcc4f9954f2dea3eeaf5f38c9a0b1139c518f7607de18956ca19fb2",
    "ailerons": "0b8b37c4d0c5a104fb6ace5128b99c9cee27741323e557884f1264d8cabc3a18",
    "auto_ord": "f1e0b461bd3f7f041bc0a6901055eb849177cf5f33d7896e00c0031b443044f0",
    "auto_riskness": "0f302b7072d4845de290c92b0e089f1331e9678dc52173641f688defc8421a3a",
    "californiahousing": "960fe6916abca82cf76f2e4a4917a39852c23b69841b5257203a73e04bf4feff",
    "cement_strength": "b0d9a77ac508cc077c258c1309c72fd351859202523ce29eb586dc4ea9ce96a6",
    "fireman_example": "76b0bf66aa8a7ca87ada92029e780eb1d467d8afeae5d774eb565bd157966e04",
    "kinematics": "864716ed74e6a0217f8afd97c9a9c6a217f5281de8aa280e9df6ef86474d0840",
    "machine_ord": "b62c4ea40c8e7f57697298102458ca477949f11f29f7d5fed21df31558aace60",
    "skill": "80ae2494d0b3fb26470e83840d1a88e1f00faecc1b801d90d9c62a689f9c8f43",
    "stock_ord": "6ca3ef12729aa1fd351f8d0a14c6962d4d14c39655469e7a0efa829fb6dbd77e",
    "winequality-red": "74ada6d5bf368db73cd46c4e80ab2f3ef79fbb9462a8daeeeabbd721d2a0a265",
    "winequality-white": "598c64c366199eea0810d6e08b88fdf38adb7b28e8a336e41315419e3d15f245",
    "wisconsin_breast_ord": "df1d2db72b49779f15b33dcfb8eb2ed913ce46d1b04cde3a4f533419a9f94b19",
}


def table_file(name: str) -> Path:
    check_choice("name", name, *CHECKSUMS)
    return find_file(f"ordinal_tables/{name}.csv", f"{URL}{name}.csv", CHECKSUMS[name])


def ordinal_table(name: str) -> GradedFeatures:
    """One of the tables that Cena and Gagolewski compiled from the UCI and other collections.

    Parameters
    ----------
    name : str
        With a natural scale: "affairs", "auto_riskness", "skill", "winequality-red" or
        "winequality-white". With a quantity cut into bins: "abalone_ord", "ailerons", "auto_ord",
        "californiahousing", "cement_strength", "fireman_example", "kinematics", "machine_ord",
        "stock_ord" or "wisconsin_breast_ord".
    """
    with warnings.catch_warnings():
        # Some have identical rows with different grades, which their audit still lists.
        warnings.simplefilter("ignore", AuditWarning)
        return read_graded_table(table_file(name), grade="response", patient=False)


def synthetic_table(n: int = 1000, *, raters: int = 1, seed: int = 0) -> GradedFeatures:
    """Generated rows of eight numbers with five grades: a stand-in for `ordinal_table` or `lidc`.

    A hidden severity depends on four of the columns. Each rater sees it with logistic noise, and
    cuts it into grades. Results on these rows say nothing about real data.

    Parameters
    ----------
    n : int
        The number of rows.
    raters : int
        With more than one, the set has `votes`.
    seed : int
        The same seed gives the same rows.
    """
    check_count("n", n)
    check_count("raters", raters)
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 8))
    severity = 1.5 * X[:, 0] + X[:, 1] + X[:, 2] * X[:, 3]
    ratings = np.searchsorted([-2.5, -0.5, 1.5, 3.5], severity + rng.logistic(size=(raters, n)))
    return GradedFeatures(
        X,
        ratings[0] if raters == 1 else None,
        votes=None if raters == 1 else np.eye(5, dtype=int)[ratings].sum(axis=0),
        grade_names=list("01234"),
        name="synthetic table",
        synthetic=True,
    )
