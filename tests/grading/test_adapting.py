"""A model taken to another population."""

import pickle
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logit

import wtools as wt

STAGES = ["none", "mild", "severe", "grave"]


def people(n, seed, *, shift=0.0, slope=2.0, cuts=(-2, 0, 2)):
    """Synthetic. The grade follows one marker, by proportional odds."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"marker": rng.normal(size=n), "noise": rng.normal(size=n)})
    ranks = np.digitize(slope * X["marker"] + shift + rng.logistic(size=n), cuts)
    return wt.GradedFeatures(
        X, pd.Categorical.from_codes(ranks, STAGES, ordered=True), name="there"
    )


def there(n, seed):
    return people(n, seed, shift=-1.5, slope=1.0)


def trained(method="recommended", data=None, **options):
    data = people(600, 0) if data is None else data
    return wt.train(data, method, preset="quick", progress=False, **options)


@pytest.fixture(scope="module")
def model():
    return trained()


def test_the_recalibration_is_the_likeliest_proportional_odds_model(model):
    cases = there(400, 1)
    before = model.predict_proba(cases)
    scores = -logit(before.cumsum(axis=1)[:, :-1]).mean(axis=1)
    counts = np.eye(4)[cases.grades] + 0.5 * before / before.sum(axis=0)

    def probabilities(x):
        return np.diff(expit(x[1:] - x[0] * scores[:, None]), axis=1, prepend=0, append=1)

    def log_loss(x):
        return -np.sum(counts * np.log(probabilities(x).clip(1e-300)))

    best = minimize(log_loss, [1, -1, 0, 1], method="Nelder-Mead", tol=1e-8).x
    assert model.adapt(cases).predict_proba(cases) == pytest.approx(probabilities(best), abs=1e-5)
    assert model.predict_proba(cases) == pytest.approx(before, abs=0), "the model was changed"


@pytest.mark.slow
@pytest.mark.parametrize("method", ["recommended", "ce", "w1", "rg", "cramer-weighted"])
def test_risks_grades_and_guarantees_suit_the_new_population(method):
    model, new = trained(method), there(4000, 2)
    local = model.adapt(there(1000, 1))
    found = {}
    for each in model, local:
        table = each.grade(new, referral=each.referral("severe", 0.9), coverage=0.9)
        low, high, read = (each.scale.ranks(table[name]) for name in ("low", "high", "grade"))
        found[each] = {
            "mae": np.mean(np.abs(read - new.grades)),
            "coverage": np.mean((low <= new.grades) & (new.grades <= high)),
            "sensitivity": table["refer"][new.grades >= 2].mean(),
        }
    assert found[local]["mae"] < found[model]["mae"] - 0.15
    assert found[model]["coverage"] < 0.875 < found[local]["coverage"] < 0.93
    assert 0.9 < found[local]["sensitivity"] < 0.98
    if method != "rg":
        shares = np.bincount(new.grades) / len(new)
        assert local.predict_proba(new).mean(axis=0) == pytest.approx(shares, abs=0.03)


def test_thresholds_are_fitted_again_to_match_the_local_frequencies():
    cases = there(300, 1)
    local = trained(wt.method("ce", reading="thresholds")).adapt(cases)
    counts = np.bincount(local.scale.ranks(local.predict(cases)))
    assert counts == pytest.approx(np.bincount(cases.grades), abs=1)


def test_who_is_referred_does_not_depend_on_the_fit(model):
    """So the cases that fitted the recalibration may fix the threshold too."""
    cases, new = there(400, 1), there(500, 2)
    # The same cases are positive in both, and the other grades differ.
    regraded = cases.with_grades(2 * (cases.grades // 2) + np.arange(400) % 2)
    first, second = model.adapt(cases), model.adapt(regraded)
    assert np.abs(first.predict_proba(new) - second.predict_proba(new)).max() > 0.1
    rules = [each.referral("severe", 0.9, on=people(300, 3)) for each in (first, second, model)]
    referred = [
        m.grade(new, referral=r)["refer"]
        for m, r in zip((first, second, model), rules, strict=True)
    ]
    assert referred[0].equals(referred[1]) and referred[0].equals(referred[2])


@pytest.mark.slow
def test_intervals_rest_on_fits_that_did_not_see_the_case(model):
    """With few cases, scores under the final fit would make the intervals too short."""
    held, reused = [], []
    for seed in range(1, 61):
        cases = people(40, seed, shift=-0.5, slope=1.0, cuts=(-1, 0, 1))
        new = people(500, 100 + seed, shift=-0.5, slope=1.0, cuts=(-1, 0, 1))
        if len(set(cases.grades)) == 4:
            local = model.adapt(cases)
            seen, unseen = local.predict_proba(cases), local.predict_proba(new)
            around = local.predict(cases), local.predict(new)
            ends = wt.conformal_intervals(
                seen, cases.labels, unseen, 0.8, grades=STAGES, around=around
            )
            ours = local.grade(new, coverage=0.8)[["low", "high"]].to_numpy()
            for shares, both in (held, ours), (reused, ends):
                low, high = (local.scale.ranks(end) for end in both.T)
                shares.append(np.mean((low <= new.grades) & (new.grades <= high)))
    assert np.mean(held) > 0.79 and np.mean(held) > np.mean(reused) + 0.02


@pytest.mark.parametrize("method", ["recommended", "rg"])
def test_a_colleague_who_opens_the_file_gets_the_same_answers(method, tmp_path):
    model, new = trained(method), there(50, 2)
    local = model.adapt(there(400, 1))
    local.save(tmp_path / "local.npz")
    (tmp_path / "local.npz.private").unlink()
    rule = local.referral("severe", 0.9)
    expected = local.grade(new, referral=rule, coverage=0.9)
    assert rule.threshold != model.referral("severe", 0.9).threshold
    for opened in wt.load_model(tmp_path / "local.npz"), pickle.loads(pickle.dumps(local)):
        assert opened.referral("severe", 0.9) == rule and opened.n_calibration == 400
        assert opened.grade(new, referral=rule, coverage=0.9).equals(expected)
        assert repr(opened).endswith("adapted to there>")
    with np.load(tmp_path / "local.npz") as stored:
        assert not [name for name in stored if name.startswith(("seen", "run", "calibration"))]


def test_adapting_again_starts_afresh(model):
    cases, first = there(200, 1), people(200, 3, shift=2)
    twice, once = model.adapt(first).adapt(cases), model.adapt(cases)
    assert twice.grade(first, coverage=0.9).equals(once.grade(first, coverage=0.9))
    named = replace(first, patients=np.arange(200).astype(str))
    with warnings.catch_warnings(action="error"):  # The first cases are as good as new again.
        model.adapt(named).adapt(cases).predictions(named)


def test_scoring_on_the_cases_that_adapted_it_warns(model, tmp_path):
    cases = there(200, 1)
    model.save(tmp_path / "m.npz")
    (tmp_path / "m.npz.private").unlink()
    wt.load_model(tmp_path / "m.npz").adapt(cases).save(tmp_path / "local.npz")
    local = wt.load_model(tmp_path / "local.npz")
    with pytest.warns(UserWarning, match="with the cases that adapted the model 200 of its 200"):
        local.predictions(cases)
    assert not local.knows_training_set and model.adapt(cases).knows_training_set
    with pytest.warns(UserWarning, match="with the training set"):
        model.adapt(cases).predictions(people(600, 0))


def test_training_cases_and_a_test_split_are_left_out(model):
    with pytest.warns(UserWarning, match="480 of its 600 rows.* left out"):
        assert model.adapt(people(600, 0)).n_calibration == 120
    cases = replace(there(200, 1), split=np.repeat(["train", "test"], [150, 50]))
    assert model.adapt(cases).n_calibration == 150
    with pytest.raises(ValueError, match="is its test split"):
        model.adapt(cases.subset(slice(150, None)))


def test_too_few_cases_or_an_absent_grade_says_what_is_needed(model):
    cases = there(300, 1)
    with pytest.raises(ValueError, match=r"needs 40 distinct rows, 10 for each .* has 39"):
        model.adapt(cases.subset(slice(39)))
    with pytest.raises(ValueError, match=r"needs 40 patients.* has 30"):
        model.adapt(replace(cases, patients=(np.arange(300) // 10).astype(str)))
    for each in model, trained(calibration=0):
        with pytest.raises(ValueError, match=r"at least 1 case of each grade.* the grade mild"):
            each.adapt(cases.subset(cases.grades != 1))
    low = people(2000, 1)  # The model expects no top grade among these, though it is common.
    low = low.subset((low.features["marker"] < -1.5) & (low.grades < 3))
    assert model.predict_proba(low)[:, 3].mean() < 0.01
    with pytest.raises(ValueError, match=r"at least 1 case of each grade.* grave"):
        model.adapt(low)


def test_a_grade_that_is_too_rare_to_expect_may_be_absent(tmp_path):
    model, cases = trained(data=people(1500, 0, cuts=(-2, 0, 8))), people(300, 1, cuts=(-2, 0, 99))
    with pytest.warns(UserWarning, match="no case of the rare grade grave"):
        local = model.adapt(cases)
    risks = local.predict_proba(cases)[:, -1]
    assert (risks > 0).all() and risks.sum() == pytest.approx(0.5, abs=0.2)
    local.save(tmp_path / "local.npz")
    with np.load(tmp_path / "local.npz") as stored:  # The top one would be the highest case's mean.
        assert np.abs(stored["thresholds"] - local.predict_proba(cases) @ np.c_[0:4]).min() > 1e-9


def test_scores_that_run_the_wrong_way_are_not_turned_round(model):
    cases = people(300, 1, slope=-2)
    with pytest.warns(UserWarning, match="do not rise with the grades"):
        probabilities = model.adapt(cases).predict_proba(cases)
    assert np.ptp(probabilities, axis=0).max() == 0


@pytest.mark.slow
def test_a_model_of_images_adapts(shades):
    model = wt.train(shades.subset(slice(24)), preset="quick", epochs=3, progress=False)
    local = model.adapt(replace(shades.subset(slice(24, None)), patients=None))
    assert local.n_calibration == 36 and local.networks == model.networks
    assert local.predict_proba(shades).mean(axis=0) == pytest.approx([1 / 3] * 3, abs=0.02)


def test_a_referral_rule_serves_only_the_model_that_made_it(model):
    cases, new = there(400, 1), there(50, 2)
    local = model.adapt(cases)
    for maker, user in (model, local), (local, model):
        for use in user.grade, user.evaluate:
            with pytest.raises(ValueError, match="rule is of another model"):
                use(new, referral=maker.referral("severe", 0.8))
    own = wt.Referral.fit(
        local.predict_proba(cases), cases.labels, "severe", 0.8, grade_names=STAGES
    )
    assert local.grade(new, referral=own)["refer"].any()
