import warnings

import numpy as np
import pytest
import torch
from sklearn import metrics

import wtools as wt
from wtools.ordinal import all_scores


def test_absent_grades_keep_their_place():
    truth, predicted = [0, 1, 4, 4], [0, 4, 4, 1]
    assert wt.qwk(truth, predicted, n_classes=5) == pytest.approx(0.294118, abs=1e-6)
    assert wt.qwk(truth, predicted) == pytest.approx(0.294118, abs=1e-6)
    assert wt.mae(truth, predicted) == 1.5


def test_unsigned_grades_do_not_wrap():
    assert wt.mae(np.uint8([0, 4]), np.uint8([4, 0])) == 4


def test_undefined_scores_give_their_reason():
    with pytest.warns(RuntimeWarning, match="QWK is undefined: every .* grade is the same"):
        assert np.isnan(wt.qwk([0, 0], [0, 0], n_classes=5))
    with pytest.warns(RuntimeWarning, match="no positive"):
        assert np.isnan(wt.tnr_at_tpr([False, False], [0.1, 0.2]))
    with pytest.warns(RuntimeWarning, match="no negative"):
        assert np.isnan(wt.tnr_at_tpr([True, True], [0.1, 0.2]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wt.qwk([0, 5], [0, 1], n_classes=5), "4, 5 are more than the 5"),
        (lambda: wt.qwk([0, 1], [0, -1]), "'-1'.*missing="),
        (lambda: wt.qwk([0, 1], [0, 1.5]), "the grade '1.5'"),
        (lambda: wt.mae([0, np.nan], [0, 1]), "y_true has no grade.*row 1"),
        (lambda: wt.mae([0, 1], [[0, 1], [1, 0]]), "shapes"),
        (lambda: wt.mae([], []), "not empty"),
        (lambda: wt.tnr_at_tpr([0, 2], [0, 1]), "true and false"),
        (lambda: wt.tnr_at_tpr([0, 1], [0, np.nan]), "NaN"),
        (lambda: wt.tnr_at_tpr([0, 1], [0, 1], tpr=95), "got 95"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("seed", range(20))
def test_tnr_matches_a_search_over_thresholds(seed):
    random = np.random.default_rng(seed)
    positive = np.arange(140) < 100
    scores = (random.normal(size=140) + positive).round(seed % 3)
    for percent in (7, 50, 95, 100):
        allowed = [cut for cut in scores if (scores[positive] >= cut).sum() >= percent]
        best = (scores[~positive] < max(allowed)).mean()
        assert wt.tnr_at_tpr(positive, scores, tpr=percent / 100) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(5))
def test_a_resample_scores_as_scikit_learn_scores_the_repeated_rows(seed):
    random = np.random.default_rng(seed)
    truth, predicted = random.integers(4, size=(2, 160))
    probabilities = (1 + random.multinomial(7, [0.25] * 4, size=160)) / 11  # Many ties.
    counts = random.integers(3, size=160)
    scores, reasons = all_scores(truth, predicted, probabilities, "abcd", 1.0 * counts[None])
    y, guess, p = (np.repeat(each, counts, axis=0) for each in (truth, predicted, probabilities))
    excess, bins = p.max(axis=1) - (p.argmax(axis=1) == y), (10 * p.max(axis=1)).astype(int)
    expected = {
        "accuracy": metrics.accuracy_score(y, guess),
        "qwk": metrics.cohen_kappa_score(y, guess, labels=range(4), weights="quadratic"),
        "mae": metrics.mean_absolute_error(y, guess),
        "auc": metrics.roc_auc_score(y, p, multi_class="ovr"),
        "nll": metrics.log_loss(y, p),
        "ece": sum(abs(excess[bins == each].sum()) for each in range(10)) / len(y),
        "tnr_1": wt.tnr_at_tpr(y > 1, p[:, 2:].sum(axis=1)),
    }
    assert {name: scores[name][0] for name in expected} == pytest.approx(expected)
    assert not reasons


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_columns_and_tensors_score_as_flat_arrays(dtype):
    grades, scores = np.arange(60) % 3, np.arange(60) % 7 + np.arange(60) % 3
    tensor = torch.tensor(scores[:, None], dtype=dtype, requires_grad=True)
    assert wt.tnr_at_tpr(grades[:, None] > 0, tensor) == wt.tnr_at_tpr(grades > 0, scores)
    for score in (wt.qwk, wt.mae):
        assert score(grades[:, None], tensor) == score(grades, scores)
    noisy = scores % 3
    assert wt.fit_smoothing(torch.tensor(grades)[:, None], noisy[:, None], 3) == wt.fit_smoothing(
        grades, noisy, 3
    )


def test_too_few_positives_for_the_sensitivity_give_a_warning():
    with pytest.warns(UserWarning, match="too few positive cases.*takes 20"):
        assert wt.tnr_at_tpr(np.arange(30) > 10, np.arange(30)) == 1
    with warnings.catch_warnings(action="error"):
        wt.tnr_at_tpr(np.arange(30) > 9, np.arange(30))
