"""Numbers in the forms that users hold, far points of no mass, and options that do nothing."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import adjusted_rand_score

import wtools as wt

RNG = np.random.default_rng(0)
CLOUDS = [wt.Measure(RNG.normal(n % 2 * 3, 1, (12, 2)), RNG.random(12)) for n in range(6)]
ROWS = RNG.dirichlet(np.ones(6), 8)


def padded(measure):
    return wt.Measure([*measure.points, [1e8] * measure.dim], [*measure.weights, 0])


def fitted(X, **options):
    return wt.WassersteinKMeans(2, n_init=1, random_state=0, **options).fit(X)


@pytest.mark.parametrize("method", ["exact", "sinkhorn", "sliced"])
def test_a_far_point_of_no_mass_moves_no_distance_and_no_cluster(method):
    a, b = CLOUDS[:2]
    assert wt.distance(padded(a), b, method=method) == pytest.approx(
        wt.distance(a, b, method=method)
    )
    plain, far = (fitted(X, method=method) for X in (CLOUDS, map(padded, CLOUDS)))
    assert far.inertia_ == pytest.approx(plain.inertia_)


def test_nor_a_barycenter_or_a_plan():
    a, b, start = CLOUDS[:3]
    for plain, far in (
        ({"support": start.points}, {"support": padded(start).points}),
        ({"init": start}, {"init": padded(start)}),
        ({"init": start, "method": "sliced"}, {"init": padded(start), "method": "sliced"}),
    ):
        centres = wt.barycenter([a, b], **plain), wt.barycenter([padded(a), b], **far)
        assert wt.distance(*centres) == pytest.approx(0, abs=1e-5)
    prices = np.pad(RNG.random((6, 6)), (0, 1), constant_values=1e16)
    s, t = np.pad(ROWS[:2], ((0, 0), (0, 1)))
    expected = wt.transport_cost(ROWS[0], ROWS[1], prices[:6, :6])
    assert wt.transport_cost(s, t, prices) == pytest.approx(expected)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float16, torch.bfloat16])
def test_tensors_that_need_a_gradient_and_columns(dtype):
    def tensor(values):
        return torch.tensor(np.array(values), dtype=dtype, requires_grad=True)

    near = {"rel": max(8 * torch.finfo(dtype).eps, 1e-9)}
    (s, t), (a, b) = ROWS[:2], CLOUDS[:2]
    expected = wt.transport_cost(s, t, wt.Power(2))
    assert wt.transport_cost(tensor(s), t[:, None], wt.Power(2)) == pytest.approx(expected, **near)
    assert wt.solve_lp(s, tensor(t), tensor(wt.Power(2).matrix(6))).value == pytest.approx(
        expected, **near
    )
    again = wt.Measure(tensor(a.points), tensor(a.weights[:, None]))
    assert wt.distance(again, b) == pytest.approx(wt.distance(a, b), **near)
    mean = wt.barycenter([a, b], tensor([[0.25], [0.75]])).mean
    assert mean == pytest.approx(a.mean / 4 + 3 * b.mean / 4)
    assert fitted(tensor(ROWS)).inertia_ == pytest.approx(fitted(ROWS).inertia_, **near)
    assert len(wt.Measure.from_image(tensor(np.eye(3)))) == 3


@pytest.mark.parametrize(
    "call",
    [
        lambda: wt.barycenter(CLOUDS[:2], reg=-5),
        lambda: wt.barycenter(CLOUDS[:2], method="lp", reg=-5),
        lambda: wt.barycenter(CLOUDS[:2], tol=-5),
        lambda: wt.distance(*CLOUDS[:2], reg=-5),
        lambda: wt.distance(*CLOUDS[:2], directions=-5),
        lambda: fitted(CLOUDS, reg=-5),
        lambda: fitted(ROWS, n_quantiles=-5),
    ],
)
def test_a_bad_value_is_an_error_though_it_would_not_be_used(call):
    with pytest.raises(ValueError, match="got -5"):
        call()


@pytest.mark.parametrize(
    ("option", "call"),
    [
        ("max_iter", lambda: wt.barycenter(CLOUDS[:2], max_iter=3)),
        ("tol", lambda: wt.barycenter(CLOUDS[:2], method="lp", tol=0.1)),
        ("reg", lambda: wt.distance(*CLOUDS[:2], reg=1)),
        ("directions", lambda: wt.distance(*CLOUDS[:2], directions=8)),
        ("reg", lambda: fitted(CLOUDS, reg=1)),
        ("reg", lambda: fitted(ROWS, method="sinkhorn", reg=1)),
        ("n_directions", lambda: fitted(CLOUDS, method="exact", n_directions=8)),
        ("n_init", lambda: wt.WassersteinKMeans(2, init=CLOUDS[:2], n_init=4).fit(CLOUDS)),
        ("normals", lambda: wt.shape_measure(np.eye(5), outline=False, normals=1)),
        ("temperature", lambda: wt.method("rg", temperature=True)),
    ],
)
def test_an_unused_option_is_a_warning(option, call):
    with pytest.warns(UserWarning, match=f"ignores {option}="):
        call()


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("method", ["sliced", "exact", "sinkhorn", "euclidean"])
def test_a_fit_with_default_options_gives_no_warning(method):
    for X in CLOUDS, ROWS:
        fitted(X, method=method)


def test_new_histograms_must_be_on_the_bins_of_the_fit():
    with pytest.raises(ValueError, match="have 9 bins, and those of the fit have 6"):
        fitted(ROWS).predict(np.full((2, 9), 1 / 9))
    table = pd.DataFrame(ROWS, columns=list("abcdef"))
    with pytest.raises(ValueError, match="same order"):
        fitted(table).predict(table[list("fedcba")])
    assert fitted(table).predict(ROWS).tolist() == fitted(ROWS).labels_.tolist()


@pytest.mark.parametrize("lengths", [[30, 40, 50, 60], [30] * 4])
def test_samples_are_sent_to_measure(lengths):
    samples = [RNG.normal(9 + 3 * (row % 2), 1, n) for row, n in enumerate(lengths)]
    with pytest.raises(ValueError, match=r"\[wt\.Measure\(row\) for row in X\]") as error:
        fitted(samples)
    assert "pad" not in str(error.value)
    assert adjusted_rand_score([0, 1, 0, 1], fitted(map(wt.Measure, samples)).labels_) == 1
