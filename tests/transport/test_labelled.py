"""Histograms from pandas: sorted by grade where the labels allow, and never misread in silence."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import wtools as wt

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore::DeprecationWarning")

S, T = [0.7, 0.2, 0.1], [0.1, 0.2, 0.7]
FIRST, SECOND = np.repeat([0, 1, 2], [7, 2, 1]), np.repeat([0, 1, 2], [1, 2, 7])
WORDS = np.array(["none", "mild", "severe"])


def shares(grades, **options):
    return pd.Series(grades).value_counts(normalize=True, **options)


def cost(s, t):
    return wt.transport_cost(s, t, wt.Linear())


COUNTED = {
    "from 0": shares,
    "from 1": lambda g: shares(g + 1),
    "floats": lambda g: shares(np.append(g, np.nan)),
    "digits": lambda g: shares((g + 8).astype(str)),
    "divided": lambda g: pd.Series(g).value_counts() / len(g),
    "renamed": lambda g: pd.Series(g, name="grade").value_counts(normalize=True).rename("share"),
    "one column": lambda g: shares(g).to_frame(),
    "of a table": lambda g: pd.DataFrame({"grade": g}).value_counts(normalize=True),
    "ordered words": lambda g: shares(pd.Categorical(WORDS[g], WORDS, ordered=True)),
    "ordered numbers": lambda g: shares(pd.Categorical(2**g, [1, 2, 4], ordered=True)),
    "cut": lambda g: shares(pd.cut(g, [-1, 0, 1, 2])),
    "bins": lambda g: shares(g, bins=3),
    "letters": lambda g: shares(np.array(list("ABC"))[g]).sort_index(),
    "reindexed words": lambda g: shares(WORDS[g]).reindex(WORDS),
}


@pytest.mark.parametrize("count", COUNTED.values(), ids=COUNTED)
def test_counts_are_sorted_by_grade(count):
    assert cost(count(FIRST), count(SECOND)) == pytest.approx(1.2)
    assert cost(S, count(SECOND)) == pytest.approx(1.2)


@pytest.mark.parametrize(
    "solve",
    [
        wt.transport_plan,
        lambda *problem: wt.solve_lp(*problem).plan,
        lambda *problem: wt.sinkhorn(*problem, 1.0).plan,
        lambda s, t, prices: prices.best_grade(t),
        lambda s, t, prices: wt.transport_cost([s, t], t, prices),
    ],
)
def test_every_solver_sorts(solve):
    prices = wt.Asymmetric(1, 2)
    assert solve(shares(FIRST), shares(SECOND), prices) == pytest.approx(solve(S, T, prices))


def test_an_explorer_sorts():
    shown = [wt.explore.power_cost(*pair) for pair in [(shares(FIRST), shares(SECOND)), (S, T)]]
    assert shown[0].numbers == pytest.approx(shown[1].numbers)


def test_a_tables_columns_are_its_grades():
    table = pd.crosstab(np.repeat([0, 1], 10), np.r_[FIRST, SECOND], normalize="index")
    assert cost(table[[2, 0, 1]], T) == pytest.approx([1.2, 0])
    with pytest.warns(UserWarning, match=r"one grade apart.*s\.reindex\(grades, axis=1,"):
        cost(pd.crosstab(np.zeros(3), np.array([0, 1, 3]), normalize="index"), T)


@pytest.mark.parametrize(
    ("first", "second", "right"),
    [([0, 1], [1, 2], 1), ([0], [4], 4), ([0, 1, 2], [0, 1], 0.5), ([0, 0, 4], [0, 4, 4], 4 / 3)],
)
def test_missing_grades_are_an_error_whose_advice_works(first, second, right):
    s, t = shares(first), shares(second)
    with pytest.raises(ValueError, match=r"s\.reindex\(grades, fill_value=0\)\.to_numpy\(\)"):
        cost(s, t)
    filled = [each.reindex(range(5), fill_value=0).to_numpy() for each in (s, t)]
    assert cost(*filled) == pytest.approx(right)


def test_votes_that_lack_a_grade_need_the_scale():
    votes = pd.crosstab(np.array([0, 0, 1, 1]), np.array([0, 1, 3, 3]))
    with pytest.raises(ValueError, match="votes has the grades 0, 1, 3"):
        wt.GradedFeatures([[1], [2]], votes=votes)
    assert wt.evaluate([0, 3], [0, 3], votes=votes).loc["mae_with_raters", "value"] == 0.25
    named = wt.GradedFeatures([[1], [2]], votes=votes, grade_names=["0", "1", "3"])
    assert named.grades.tolist() == [0, 2]


def test_a_scale_that_is_given_overrules_the_columns_labels():
    probabilities = pd.DataFrame([S, T], columns=pd.Index([4, 2, 1], name="grade"))
    scores = wt.evaluate([4, 1], probabilities, grades=[4, 2, 1], resamples=10)
    assert scores.loc["accuracy", "value"] == 1


def test_a_batch_must_share_its_grades():
    with pytest.raises(ValueError, match=r"s\[0\] has the grades 0, 1, but s\[1\] has 1, 2"):
        cost([shares([0, 1]), shares([1, 2])], [0.5, 0.5])


def test_a_count_of_missing_values_is_no_grade():
    with pytest.raises(ValueError, match="missing values"):
        cost(shares([0, 1, np.nan], dropna=False), T)


@pytest.mark.parametrize("order", ["order of frequency", "alphabetical order"])
def test_words_in_an_order_that_pandas_gave_are_an_error_whose_advice_works(order):
    t = shares(WORDS[SECOND]).sort_index() if "alphabet" in order else shares(WORDS[SECOND])
    with pytest.raises(ValueError, match=order):
        cost(S, t)
    assert cost(S, t.reindex(WORDS, fill_value=0).to_numpy()) == pytest.approx(1.2)


def test_words_in_two_orders_are_an_error():
    with pytest.raises(ValueError, match="none, mild, severe, but t has severe, mild, none"):
        cost(shares(WORDS[FIRST]), shares(WORDS[SECOND]))
    with pytest.raises(ValueError, match="lowest to highest"):
        cost(pd.Series(S, WORDS), pd.Series(S, WORDS[::-1]))


@pytest.mark.parametrize(
    ("s", "t", "reason"),
    [
        (pd.Series(S, [2, 0, 1]), T, "not sorted"),
        (pd.Series(S, [1, 2, 3]), pd.Series(T, [2, 3, 4]), "differ from those of s"),
        (shares(10 * FIRST), shares(10 * SECOND), "one grade apart"),
    ],
)
def test_doubtful_labels_are_read_by_position_with_a_warning(s, t, reason):
    with pytest.warns(UserWarning, match=reason):
        assert cost(s, t) == pytest.approx(1.2)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (None, None),
        ([1, 2, 3], None),
        ([0, 1, 2], [3, 4, 5]),
        ([0, 2, 4], [1, 3, 5]),
        (WORDS, WORDS),
        (WORDS, None),
        (WORDS, ["p0", "p1", "p2"]),
    ],
)
def test_row_numbers_and_headings_are_read_by_position(first, second):
    assert cost(pd.Series(S, first), pd.Series(T, second)) == pytest.approx(1.2)
    tables = pd.DataFrame([S], columns=first), pd.DataFrame([T], columns=second)
    assert cost(*tables) == pytest.approx([1.2])


def test_transport_does_not_import_pandas():
    code = "import sys, wtools as wt; wt.transport_cost([1], [1], wt.Step()); print(*sys.modules)"
    assert "pandas" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


@pytest.mark.parametrize("who", ["aaabbb", "ababab"])
def test_rows_of_a_column_named_like_value_counts_are_read_by_position(who):
    table = pd.DataFrame({"who": list(who), "proportion": 0.0})
    table.loc[table.who == "a", "proportion"] = [0.7, 0.2, 0.1]
    table.loc[table.who == "b", "proportion"] = [0.1, 0.2, 0.7]
    with pytest.warns(UserWarning, match="read by position"):
        assert cost(*(rows for _, rows in table.groupby("who").proportion)) == pytest.approx(1.2)


def test_counts_with_no_grade_in_common_are_refused():
    with pytest.raises(ValueError, match="reindex"):
        cost(*(pd.Series(g).value_counts(normalize=True) for g in ([0, 1, 1], [3, 4, 4])))


def test_a_users_own_index_with_gaps_keeps_its_cost_matrix():
    doses = pd.Index([0, 1, 5], name="dose")
    s, t = pd.Series([1.0, 0, 0], doses), pd.Series([0, 0, 1.0], doses)
    with pytest.warns(UserWarning, match="one grade apart"):
        assert wt.transport_cost(s, t, abs(np.subtract.outer([0, 1, 5], [0, 1, 5]))) == 5


def test_plots_and_k_means_sort_counts_too():
    s, t = shares(FIRST), shares(SECOND)
    bars, stairs = Figure().subplots(2)
    assert wt.plots.histograms(bars, s, t)[1].datavalues == pytest.approx(T)
    wt.plots.cumulative_gap(stairs, s, t)
    assert stairs.patches[-1].get_data().values == pytest.approx(np.cumsum(T))
    fit = wt.WassersteinKMeans(1, bins=[0, 1, 2]).fit([s, t])
    assert fit.inertia_ == pytest.approx(wt.WassersteinKMeans(1).fit([S, T]).inertia_)
