"""The numbers that the population-shift explorer shows."""

import numpy as np
import pytest
from scipy.stats import norm

import wtools as wt

MIX, GRADES = np.array([0.45, 0.2, 0.17, 0.11, 0.07]), np.arange(5)


@pytest.fixture
def explorer():
    return wt.explore.population_shift()


@pytest.mark.parametrize("refit", [False, True])
def test_the_shares_are_the_gaussian_tails_beyond_the_drawn_threshold(explorer, refit):
    shown = explorer.set(odds=3.3, bias=-0.37, noise=0.93, refit=refit)
    threshold = explorer.figure.axes[1].lines[-1].get_xdata()[0]
    mix = MIX * [1, 1, 3.3, 3.3, 3.3]
    above = norm.sf(threshold, GRADES - 0.37, 0.93)
    assert shown["sensitivity"] == pytest.approx(np.average(above[2:], weights=mix[2:]), abs=2e-3)
    assert 1 - shown["specificity"] == pytest.approx(above[:2] @ mix[:2] / 0.65, abs=2e-3)
    assert shown["share of grade ≥ 2"] == pytest.approx(mix[2:].sum() / mix.sum(), abs=1e-3)
    *by_grade, overall = (bar.get_height() for bar in explorer.figure.axes[2].patches)
    assert overall == pytest.approx(np.average(by_grade, weights=mix))
    assert shown["coverage"] == round(overall, 3)


def test_prevalence_multiplies_the_true_odds_and_leaves_the_sensitivity(explorer):
    before = dict(explorer.numbers)
    for odds in 1, 0.13, 7.7:
        shown = explorer.set(odds=odds)
        risk, share = explorer.figure.axes[0].lines[1].get_data()
        assert share == pytest.approx(odds * risk / (odds * risk + 1 - risk), abs=1e-4)
        assert shown["sensitivity"] == before["sensitivity"]
    assert shown["coverage"] < before["coverage"]


def test_a_bias_breaks_both_rules_and_fixing_them_again_mends_them(explorer):
    shown = explorer.set(bias=-0.8)
    assert max(shown["sensitivity"], shown["coverage"]) < 0.8
    shown = explorer.set(refit=True)
    error = 3 * (0.9 * 0.1 / 2000) ** 0.5
    assert shown["coverage"] == pytest.approx(0.9, abs=error)
    assert shown["sensitivity"] > 0.9 - error


def test_once_the_rules_are_mended_a_bias_costs_width_and_noise_costs_specificity(explorer):
    """As lesson 23 says."""
    home = dict(explorer.numbers)
    biased = explorer.set(bias=-0.5, refit=True)
    assert biased["grades in an interval"] > home["grades in an interval"] + 0.1
    assert biased["specificity"] == pytest.approx(home["specificity"], abs=0.03)
    assert explorer.set(noise=1.2)["specificity"] < home["specificity"] - 0.1
