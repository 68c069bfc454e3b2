import numpy as np
import pytest

import wtools as wt


@pytest.fixture(scope="session")
def samples():
    """Makes 18 weighted samples of unequal sizes, of three kinds in turn."""

    def make(dim=1):
        rng = np.random.default_rng(0)
        return {
            f"clinic {i}": wt.Measure(rng.normal(6 * (i % 3), 1, (n, dim)).round(1), rng.random(n))
            for i, n in enumerate(rng.integers(20, 40, 18))
        }

    return make
