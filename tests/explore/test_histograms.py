"""The numbers that the explorers of an ordered scale show, against solvers of the test's own."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from scipy.special import softmax
from scipy.stats import poisson

import wtools as wt

S, T = np.array([0.7, 0.2, 0.1]), np.array([0.1, 0.2, 0.7])
COSTS = {
    "linear": lambda d: d,
    "squared": lambda d: d**2,
    "Huber": lambda d: np.where(d <= 1, d**2, 2 * d - 1),
    "square root": np.sqrt,
    "step": lambda d: d > 0,
    "your cost": lambda d: d % 2 + d / 4,
}


def prices(f, n):
    return f(np.abs(np.subtract.outer(np.arange(n), np.arange(n)))).astype(float)


def lp(s, t, f):
    n = len(s)
    sums = np.vstack([np.kron(np.eye(n), np.ones(n)), np.kron(np.ones(n), np.eye(n))])
    return linprog(prices(f, n).ravel(), A_eq=sums, b_eq=np.r_[s, t]).fun


def own_pair(n):
    s, t = np.random.default_rng(n).dirichlet(np.ones(n), 2)
    s[1] = t[-1] = 0
    return s / s.sum(), t / t.sum()


@pytest.mark.slow
@pytest.mark.parametrize(("s", "t"), [(S, T), own_pair(4)], ids=["running", "own"])
def test_transport_plan_at_both_ends_of_every_slider_and_under_every_cost(s, t):
    explorer = wt.explore.transport_plan(s, t, COSTS["your cost"])
    assert set(explorer.controls["cost"].options) == set(COSTS)

    def check(shown, s, t, cost):
        assert shown["cost of this plan"] == pytest.approx(lp(s, t, COSTS[cost]))
        assert shown["linear program"] == pytest.approx(lp(s, t, COSTS[cost]))
        drawn = explorer.figure.axes[0].images[0].get_array()
        np.testing.assert_allclose([drawn.sum(1), drawn.sum(0)], [s, t], atol=1e-12)
        assert shown["mass that moves"] == pytest.approx(1 - drawn.trace())

    check(explorer.numbers, s, t, "your cost")
    for cost in COSTS:
        check(explorer.set(cost=cost), s, t, cost)
    names = [f"{role}_{k}" for role in ("prediction", "target") for k in range(len(s))]
    for (index, name), end in itertools.product(enumerate(names), [0, 1]):
        weights = np.r_[s, t]
        weights[index] = end
        shown = explorer.set(cost="squared", **dict(zip(names, weights, strict=True)))
        assert explorer.controls[name].value == end
        check(shown, *(half / half.sum() for half in np.split(weights, 2)), "squared")


def test_a_histogram_emptied_by_its_sliders_is_said_to_be():
    shown = wt.explore.transport_plan().set(prediction_0=0, prediction_1=0, prediction_2=0)
    assert shown["the prediction has no mass"] == "showing equal masses"
    assert shown["cost of this plan"] == pytest.approx(lp([1 / 3] * 3, T, COSTS["linear"]))


@pytest.mark.slow
def test_a_long_histogram_is_kept_whole_and_edited_in_bands():
    s, t = own_pair(30)
    explorer = wt.explore.transport_plan(s, t, wt.Huber())
    assert explorer.numbers["cost of this plan"] == pytest.approx(lp(s, t, COSTS["Huber"]))
    assert explorer.controls["prediction_9"].description == "prediction, grades 27 to 29"
    assert {0} < set(explorer.figure.axes[0].get_yticks()) <= set(range(30))
    s[27:] = 0
    shown = explorer.set(prediction_9=0)
    assert shown["cost of this plan"] == pytest.approx(lp(s / s.sum(), t, COSTS["Huber"]))


def test_smoothed_target_at_every_corner_of_its_controls():
    explorer = wt.explore.smoothed_target()
    assert explorer.numbers["on the true grade"] == pytest.approx(0.884760, abs=1e-6)
    assert explorer.set(reading="literal")["on the true grade"] == pytest.approx(0.861630, abs=1e-6)
    corners = itertools.product([0, 4], [0, 1], [0, 1], [0.1, 10], ["exponential", "literal"])
    for grade, xi, eta, tau, reading in corners:
        shown = explorer.set(grade=grade, xi=xi, eta=eta, tau=tau, reading=reading)
        assert any("cut to" in label for label in shown) == (xi + eta > 1)
        eta, d = min(eta, 1 - xi), np.abs(np.arange(5) - grade)
        peak = softmax(np.exp(-d / tau) if reading == "literal" else -d / tau)
        t = (1 - xi - eta) * (d == 0) + xi * peak + eta / 5
        expected = [t[grade], t[d == 1].sum(), t[d > 1].sum(), t @ np.arange(5)]
        assert list(shown.values())[:4] == pytest.approx(expected)
        heights = np.reshape([bar.get_height() for bar in explorer.figure.axes[0].patches], (3, 5))
        np.testing.assert_allclose(heights[1], xi * peak, atol=1e-12)
        np.testing.assert_allclose(heights.sum(0), t, atol=1e-12)


def test_smoothed_target_against_a_users_graders():
    counts = [[0, 0, 0], [10, 80, 10], [0, 50, 50]]
    explorer = wt.explore.smoothed_target(counts=counts, smoothing=wt.Smoothing(0, 0.3, 25))
    assert explorer.controls["tau"].value == 25
    assert explorer.numbers["largest gap to the dots"] == pytest.approx(0)
    assert explorer.set(grade=2)["largest gap to the dots"] == pytest.approx(0.4)
    assert "largest gap to the dots" not in explorer.set(grade=0)


def reference_loss(name, logits, t):
    s = softmax(logits)
    if name == "cross-entropy":
        return -t @ np.log(s)
    if name == "Cramér":
        return np.sum(np.cumsum(s - t) ** 2)
    return wt.solve_lp(s, t, prices(COSTS[name], 3)).value


@pytest.mark.slow
@pytest.mark.parametrize("t", [np.array([0.13, 0.31, 0.56]), np.eye(3)[1]], ids=["soft", "one-hot"])
def test_loss_surface_at_both_ends_of_every_logit_under_every_loss(t):
    explorer = wt.explore.loss_surface([0.5, 0.5, 0], t, COSTS["your cost"])
    assert explorer.numbers["prediction"] == "0.500, 0.500, 0.000"
    for loss, k, end in itertools.product(explorer.controls["loss"].options, range(3), [-5, 5]):
        z = np.where(np.arange(3) == k, end, [0.3, 0.0, -0.4])
        shown = explorer.set(loss=loss, logit_0=z[0], logit_1=z[1], logit_2=z[2])
        assert shown["loss"] == pytest.approx(reference_loss(loss, z, t))
        for n, h in enumerate(1e-6 * np.eye(3)):
            slope = (reference_loss(loss, z + h, t) - reference_loss(loss, z - h, t)) / 2e-6
            assert shown[f"gradient in logit {n}"] == pytest.approx(slope, abs=1e-7)


def test_loss_surface_on_the_running_example():
    explorer = wt.explore.loss_surface()
    assert list(explorer.numbers.values())[1:] == pytest.approx([1.2, 0.28, -0.12, -0.16])
    assert list(explorer.set(loss="squared").values())[1:] == pytest.approx([2, 0.7, -0.4, -0.3])


@pytest.mark.parametrize("loss", ["linear", "cross-entropy"])
def test_each_arrow_is_where_a_step_on_the_logits_leads(loss):
    explorer = wt.explore.loss_surface()
    explorer.set(loss=loss)
    arrows = explorer.figure.axes[0].collections[-1]
    corners = np.array([[0, 0], [0.5, 0.75**0.5], [1, 0]])
    for point, drawn in zip(arrows.XY, np.c_[arrows.U, arrows.V], strict=True):
        z = np.log(np.linalg.solve(np.vstack([corners.T, np.ones(3)]), [*point, 1]))
        nudges = 1e-6 * np.eye(3)
        rise = [reference_loss(loss, z + h, T) - reference_loss(loss, z - h, T) for h in nudges]
        moved = softmax(z - rise) @ corners - point
        np.testing.assert_allclose(drawn, moved / np.linalg.norm(moved), atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("s", "t", "cost"), [(S, T, "squared"), (*own_pair(12), "square root")], ids=["running", "own"]
)
def test_sinkhorn_runs_from_the_exact_cost_to_that_of_independence(s, t, cost):
    explorer = wt.explore.sinkhorn(s, t, COSTS[cost])
    exact, matrix = lp(s, t, COSTS[cost]), prices(COSTS[cost], len(s))
    sharpest, *_, bluntest = explorer.controls["reg"].options
    sharp, blunt = dict(explorer.set(reg=sharpest)), explorer.set(reg=bluntest)
    assert sharp["cost of this plan"] == pytest.approx(exact, abs=0.01)
    assert blunt["cost of this plan"] == pytest.approx(s @ matrix @ t, abs=0.03)
    assert sharp["iterations"] > 50 * blunt["iterations"]
    assert blunt["converged"] == "yes"
    for shown in sharp, blunt:
        assert shown["exact cost"] == pytest.approx(exact)
        assert shown["bias"] == pytest.approx(shown["cost of this plan"] - exact, abs=1e-4)


@pytest.mark.slow
def test_sinkhorn_says_when_it_stopped_short():
    explorer = wt.explore.sinkhorn([0.5, 0.5], [0.5001, 0.4999])
    shown = explorer.set(reg=explorer.controls["reg"].options[0])
    assert shown["iterations"] == 2000
    assert shown["converged"].startswith("no, off by 0.0002")


def test_power_cost_at_both_ends():
    explorer = wt.explore.power_cost()
    assert list(explorer.set(power=2).values()) == pytest.approx([1, 1, 1])
    far = 0.1 * sum(d**0.05 for d in (1, 2, 3, 4))
    assert list(explorer.set(power=0.05).values()) == pytest.approx([1, far, 0.4])


def test_power_cost_on_a_users_histograms():
    s, t = own_pair(7)
    explorer = wt.explore.power_cost(s, t)
    for power in 0.05, 0.5, 1, 2:
        shown = explorer.set(power=power)
        assert shown["cheapest plan"] == pytest.approx(lp(s, t, lambda d, p=power: d**p))
        assert (shown["monotone plan"] > shown["cheapest plan"] + 1e-9) == (power < 1)


@pytest.mark.parametrize("name", ["transport_plan", "loss_surface", "sinkhorn", "power_cost"])
@pytest.mark.parametrize(
    ("s", "t", "message"),
    [
        ([7, 2, 1], T, "sums to 10"),
        ([0.5, 0.5], T, "s has 2 grades and t has 3"),
        ([S, S], T, "one histogram"),
        ([1], [1], "2 to 256 grades, got 1"),
        (np.eye(257)[0], np.eye(257)[1], "2 to 256 grades, got 257"),
    ],
)
def test_bad_histograms_are_named(name, s, t, message):
    with pytest.raises(ValueError, match=message):
        getattr(wt.explore, name)(s, t)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "argument"),
    [
        ("cumulative_area", "t"),
        ("poisson_head", "t"),
        ("best_prediction", "q"),
        ("energy_score", "q"),
    ],
)
def test_a_lone_histogram_may_be_a_column_and_is_called_by_its_name(name, argument):
    explorer = getattr(wt.explore, name)
    assert explorer(pd.DataFrame({"share": S})).numbers == explorer(S).numbers
    for bad, message in ([7, 2, 1], "sums to 10"), ([S, S], "must be one"), ([1], "must be one"):
        with pytest.raises(ValueError, match=f"^{argument} {message}"):
            explorer(bad)


def test_other_bad_input_is_named():
    with pytest.raises(ValueError, match="square"):
        wt.explore.grade_gaps(np.ones((3, 4)))
    with pytest.raises(ValueError, match="all zero"):
        wt.explore.grade_gaps(np.zeros((3, 3)))
    with pytest.raises(ValueError, match="three grades, got 4"):
        wt.explore.loss_surface(*own_pair(4))
    with pytest.raises(ValueError, match="counts must be 2 x 2"):
        wt.explore.smoothed_target(counts=[[1, 2, 3], [4, 5, 6]])
    with pytest.raises(ValueError, match="not negative"):
        wt.explore.smoothed_target(counts=[[1, -2], [4, 5]])


def test_values_between_a_sliders_options_are_solved_for():
    explorer = wt.explore.power_cost(*own_pair(7))
    shown = explorer.set(power=0.73)
    assert shown["cheapest plan"] == pytest.approx(lp(*own_pair(7), lambda d: d**0.73))
    assert explorer.controls["power"].options[explorer.controls["power"].index] == 0.75


def test_loss_surface_starts_on_tiny_masses_and_owns_up_to_zeros():
    explorer = wt.explore.loss_surface([1e-7, 1e-7, 1 - 2e-7], [0, 0, 1])
    assert explorer.numbers["loss"] == pytest.approx(3e-7)
    explorer, note = (
        wt.explore.loss_surface([1, 0, 0]),
        "a softmax is never 0, so zeros are raised to",
    )
    assert explorer.numbers[note] == 1e-4
    assert note not in explorer.set(logit_1=0)


def test_poisson_head_is_a_tempered_poisson():
    t = np.array([0.5, 0, 0.5])
    explorer = wt.explore.poisson_head(t)
    for rate, temperature in (0.05, 0.1), (4, 10), (1.5, 1):
        s = softmax(poisson.logpmf(range(3), rate) / temperature)
        shown = explorer.set(rate=rate, temperature=temperature)
        assert shown["cross-entropy"] == pytest.approx(-t @ np.log(s))
        assert shown["that of a perfect match"] == pytest.approx(np.log(2))


def test_the_best_prediction_is_the_mode_the_median_or_the_rounded_mean():
    q = np.array([0.4, 0.15, 0, 0.1, 0.35])
    explorer = wt.explore.best_prediction(q)
    answers = [explorer.set(cost=cost)["best answer"] for cost in ("step", "linear", "squared")]
    assert answers == [0, 1, 2]
    honest = q @ wt.solve_lp(q, np.eye(5), wt.Power(2)).value
    assert explorer.numbers["mean cost of predicting q itself"] == pytest.approx(honest)
    assert [explorer.set(tilt=tilt)["best answer"] for tilt in (-2, 2)] == [0, 4]


@pytest.mark.slow
@pytest.mark.parametrize(("cost", "limit"), [("squared", 0.25), ("linear", 0.625)])
def test_random_labels_pull_the_best_answer_to_the_middle(cost, limit):
    explorer = wt.explore.best_prediction([1, 0, 0, 0, 0])
    assert "tilt" not in explorer.controls
    assert explorer.set(cost=cost, eta=limit - 0.02)["best answer"] == 0
    assert explorer.set(eta=limit + 0.02)["best answer"] == 1
    assert explorer.set(cost="step", eta=0.95)["best answer"] == 0


def test_grade_gaps_prices_the_mistakes():
    counts = np.array([[5, 2, 1], [0, 6, 1], [1, 0, 4]])
    shown = wt.explore.grade_gaps(counts).set(gap0=3, gap1=1)
    x = np.array([0, 1.5, 2])
    assert shown["mean cost"] == pytest.approx((counts * abs(x[:, None] - x)).sum() / 20)
    assert shown["with even gaps"] == pytest.approx(7 / 20)


def test_the_energy_explorer_runs_from_certainty_to_the_truth():
    q = np.array([0.4, 0.05, 0.35, 0.15, 0.05])
    explorer, tried = (
        wt.explore.energy_score(q),
        np.random.default_rng(0).dirichlet([0.3] * 5, 5000),
    )

    def best(**values):
        explorer.set(**values)
        return np.array([bar.get_height() for bar in explorer.figure.axes[0].containers[0]])

    assert best(reward=0, power=1).tolist() == [0, 0, 1, 0, 0]
    for power in (0.1, 1, 1.9):
        assert best(reward=1, power=power) == pytest.approx(q)
    for reward, power in (0.5, 1), (1, 2), (1, 2.5), (1.5, 0.5):
        s, cost = best(reward=reward, power=power), wt.Power(power).matrix(5)
        least = explorer.numbers["its mean loss"]
        assert least == pytest.approx(s @ cost @ (q - reward * s / 2))
        assert least <= (tried @ cost * (q - reward * tried / 2)).sum(axis=1).min() + 1e-12
