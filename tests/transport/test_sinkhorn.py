import numpy as np
import ot
import pytest

import wtools as wt

S, T = np.array([0.6, 0.3, 0.1]), np.array([0.1, 0.2, 0.7])


@pytest.mark.parametrize("reg", [5, 0.5, 0.1])
def test_the_plan_is_pots(reg):
    found = wt.sinkhorn(S, T, wt.Power(2), reg=reg)
    expected = ot.sinkhorn(S, T, wt.Power(2).matrix(3), reg, "sinkhorn_log", stopThr=1e-12)
    assert found.converged
    np.testing.assert_allclose(found.plan, expected, atol=1e-8)


def test_far_point_masses_do_not_underflow():
    assert wt.sinkhorn(np.eye(5)[0], np.eye(5)[4], wt.Power(2), reg=0.01).value == pytest.approx(16)


def test_stopping_short_is_reported_with_the_true_error():
    with pytest.warns(RuntimeWarning, match="did not converge in 2 iterations.*marginal error"):
        found = wt.sinkhorn(S, T, wt.Power(2), reg=0.001, max_iter=2)
    assert not found.converged
    assert found.marginal_error == pytest.approx(np.abs(found.plan.sum(0) - T).sum())


def test_a_batch_matches_its_rows():
    values = wt.sinkhorn([S, T], T, wt.Linear(), reg=1).value
    assert values == pytest.approx([wt.sinkhorn(s, T, wt.Linear(), reg=1).value for s in (S, T)])


def test_bad_settings_and_batches_are_named():
    with pytest.raises(ValueError, match="max_iter must be at least 1"):
        wt.sinkhorn(S, T, wt.Linear(), max_iter=0)
    with pytest.raises(ValueError, match=r"\(2, 3\) and \(3, 3\) do not pair up"):
        wt.sinkhorn([S, T], [S, T, T], wt.Linear())
