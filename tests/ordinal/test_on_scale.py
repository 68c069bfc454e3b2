"""Scores, decisions and plots take grades as users hold them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.stats import binomtest

import wtools as wt

WORDS = ["none", "mild", "severe"]
RANKS = np.arange(300) % 3
CHANCES = np.random.default_rng(0).dirichlet([1, 1, 1], 300) / 2 + 0.5 * np.eye(3)[RANKS]
SORTED = pd.DataFrame(CHANCES, columns=WORDS).sort_index(axis=1)


def legend(plot, *arguments, **options):
    plot(ax := Figure().subplots(), *arguments, **options)
    return [text.get_text() for text in ax.get_legend().get_texts()]


def accuracy(*arguments, **options):
    return wt.evaluate(*arguments, resamples=1, **options).loc["accuracy", "value"]


# Each takes labels, probabilities, its scale and other options, and has its own name for a scale.
ENTRIES = {
    "evaluate": (
        lambda y, p, **o: wt.evaluate(y, p, resamples=5, **o).to_numpy().tolist(),
        "grades",
    ),
    "intervals": (
        lambda y, p, **o: wt.conformal_intervals(p, y, p[:50], 0.9, **o).tolist(),
        "grades",
    ),
    "referral": (
        lambda y, p, **o: wt.Referral.fit(p, y, y[2], 0.9, **o).refers(p[:50]).tolist(),
        "grade_names",
    ),
    "roc": (lambda y, p, **o: legend(wt.plots.roc, y, p, **o), "grade_names"),
}
each_entry = pytest.mark.parametrize(("entry", "option"), ENTRIES.values(), ids=ENTRIES)


def test_headings_are_matched():
    shares = [[0.1, 0.8, 0.1], [0.8, 0.1, 0.1], [0.1, 0.1, 0.8]]
    table = wt.evaluate(WORDS, pd.DataFrame(shares, columns=sorted(WORDS)), grades=WORDS)
    assert table.loc[["accuracy", "nll"], "value"].round(3).tolist() == [1, 0.223]


@each_entry
@pytest.mark.parametrize("heading", ["{}", "p({})", "prob_{}", ".pred_{}"])
def test_columns_in_any_order_give_one_answer(entry, option, heading):
    y, headed = np.take(WORDS, RANKS), SORTED.rename(columns=heading.format)
    np.testing.assert_equal(
        entry(y, headed, **{option: WORDS}), entry(y, CHANCES, **{option: WORDS})
    )


@pytest.mark.parametrize("heading", ["{}", "p{}", "class_{}", "Grade {}"])
@pytest.mark.parametrize("first", [0, 1])
def test_numbered_columns_need_no_scale(heading, first):
    headed = pd.DataFrame(CHANCES, columns=[heading.format(first + k) for k in range(3)])
    assert accuracy(RANKS + first, headed.iloc[:, ::-1]) == 1


def test_ranks_take_their_names_from_columns_unless_those_are_alphabetical():
    rule = pickle.loads(pickle.dumps(wt.Referral.fit(SORTED[WORDS], RANKS, "mild")))
    assert (
        rule.refers(SORTED).tolist() == wt.Referral.fit(CHANCES, RANKS, 1).refers(CHANCES).tolist()
    )
    with pytest.raises(ValueError, match=r"alphabetical.*grade_names="):
        wt.Referral.fit(SORTED, RANKS, 1)
    with pytest.raises(ValueError, match=r"alphabetical.*as grades="):
        wt.evaluate(RANKS, SORTED)
    assert wt.Referral.fit(SORTED, RANKS, 1, grade_names=WORDS) == rule


@each_entry
def test_scikit_learns_sorted_columns_are_not_taken_for_the_scales(entry, option):
    y = np.take(WORDS, RANKS)
    with pytest.raises(ValueError, match=r"seem to be sorted.*columns=classifier.classes_"):
        entry(y, SORTED.to_numpy(), **{option: WORDS})
    with pytest.raises(ValueError, match=f"alphabetical.*{option}="):
        entry(y, SORTED.to_numpy(), **{option: np.unique(y)})


def test_a_useless_grader_is_not_taken_for_a_sorted_one():
    rng = np.random.default_rng(0)
    for _ in range(50):
        y, shares = rng.choice(WORDS, 60, p=[0.1, 0.8, 0.1]), rng.dirichlet([8, 1, 1], 60)
        assert accuracy(y, shares, grades=WORDS) < 0.4


@each_entry
def test_labels_that_fit_two_readings_ask_for_the_scale(entry, option):
    wider = np.c_[CHANCES, np.zeros(300)]
    with pytest.raises(ValueError, match=f"0 to 3, or 1 to 4.* {option}="):
        entry(RANKS + 1, wider)
    entry(RANKS + 1, wider, **{option: [1, 2, 3, 4]})
    assert accuracy(RANKS + 1, wider, grades=[1, 2, 3, 4]) == 1 == accuracy(RANKS + 1, CHANCES)


@each_entry
@pytest.mark.parametrize("code", [99, -1, 9])
def test_a_code_for_unknown_is_refused_or_left_out(entry, option, code):
    y, shares = np.r_[RANKS + 1, code], np.r_[CHANCES, CHANCES[:1]]
    for scale in (None, [1, 2, 3]):
        with pytest.raises(ValueError, match=f"{code}.*missing="):
            entry(y, shares, **{option: scale})
    np.testing.assert_equal(entry(y, shares, missing=[code]), entry(y[:-1], CHANCES))


def test_a_code_among_predicted_grades():
    predicted = [1, 2, 3] * 5 + [1]
    truth = [*predicted[:-1], 99]

    def confusion(*pair, **options):
        return np.trace(wt.plots.confusion(Figure().subplots(), *pair, **options))

    for score, right in ((accuracy, 1), (wt.qwk, 1), (wt.mae, 0), (confusion, 15)):
        for pair in ((truth, predicted), (predicted, truth)):
            with pytest.raises(ValueError, match=r"99.*missing=\[99\]"):
                score(*pair)
            assert score(*pair, missing=[99]) == right
    assert wt.mae(truth, predicted, missing=[]) == 6.125


def test_ranks_are_not_scored_against_labels():
    for score in (accuracy, wt.qwk, wt.mae):
        with pytest.raises(ValueError, match=r"ranks stood beside labels.*grades="):
            score(RANKS, RANKS + 1)
    assert wt.mae(RANKS, RANKS + 1, grades=range(4)) == 1
    assert wt.mae(RANKS, np.minimum(RANKS + 1, 2)) == pytest.approx(2 / 3)


def test_patients_and_votes_leave_with_their_case():
    votes = np.eye(3, dtype=int)[RANKS] + [1, 0, 0]
    y, options = np.where(np.arange(300) < 7, 99, RANKS), {"resamples": 20}
    left = wt.evaluate(y, CHANCES, np.arange(300) // 2, votes=votes, missing=99, **options)
    rest = RANKS[7:], CHANCES[7:], np.arange(7, 300) // 2
    pd.testing.assert_frame_equal(left, wt.evaluate(*rest, votes=votes[7:], **options))


def test_notes_name_the_users_grade():
    table = wt.evaluate(np.arange(1, 7), np.eye(7)[:6], grades=range(1, 8), resamples=1)
    assert table.attrs["notes"]["auc"] == "no scored case has grade 7"


def test_intervals_are_in_the_users_labels():
    ranks = wt.conformal_intervals(CHANCES, RANKS, CHANCES, 0.9)
    for scale in ([1, 2, 3], WORDS):
        y = np.take(scale, RANKS)
        for around in (None, (y, y)):
            found = wt.conformal_intervals(
                CHANCES, y, SORTED[WORDS].set_axis(scale, axis=1), 0.9, grades=scale, around=around
            )
            assert found.tolist() == np.take(scale, ranks).tolist()
    outputs = RANKS + 0.1
    assert (wt.conformal_intervals(outputs, RANKS + 1, [0.1], 0.9, n_grades=3) == 1).all()


def test_at_least_is_spelt_as_the_grades_are():
    by_rank = wt.Referral.fit(CHANCES, RANKS, 1, grade_names=["1", "2", "3"])
    assert by_rank == wt.Referral.fit(CHANCES, RANKS + 1, 2) and by_rank.grade_name == "2"
    assert by_rank == wt.Referral.fit(CHANCES, RANKS + 1, 2, grade_names=["1", "2", "3"])
    assert legend(wt.plots.reliability, RANKS + 1, CHANCES, at_least=3) == ["≥ 3"]


def test_copies_of_a_patient_do_not_shorten_the_bars_of_a_reliability_diagram():
    patients, ax = np.arange(30).repeat(4), Figure().subplots()
    wt.plots.reliability(ax, (patients < 12) * 1, [[0.5, 0.5]] * 120, patients=patients)
    (bar,) = ax.collections[0].get_segments()
    assert bar[:, 1] == pytest.approx(tuple(binomtest(12, 30).proportion_ci()))


def test_a_regressions_outputs_may_be_a_table_of_one_column():
    outputs = pd.DataFrame({"output": CHANCES @ np.arange(3)})
    assert wt.Referral.fit(outputs, RANKS, 1) == wt.Referral.fit(outputs["output"], RANKS, 1)
