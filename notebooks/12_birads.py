# %% [markdown]
# # 12. BI-RADS: Table 2, on very few scans
#
# **What can 256 scans tell us?**
#
# A radiologist who reads a breast ultrasound scan gives it a BI-RADS category, from 1 (nothing
# found) to 5 (very probably malignant, that is, cancer). Category 4, suspicious, is split into 4a,
# 4b and 4c. It is a judgement, and radiologists often differ by a step. Liu et al. find much the
# same ranking of methods here, in their Table 2, as for retinas, and say that smoothing helps more
# because the labels are noisier. We test that on a set too small to spare any test images.
#
# In about 60 minutes you will
#
# - score every scan by cross-validation, and see how careless folds leak the answer;
# - derive why answers near the middle get a poor kappa, and what it costs to spread them out;
# - give each claim of Table 2 a verdict, in all its columns.
#
# You need the scores of [lesson 8](08_grading_retinas.ipynb), the decision rules of
# [lesson 10](10_ordinal_baselines.ipynb) and the verdicts of [lesson 11](11_retinopathy.ipynb).
# **None of this is for clinical use.**

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import norm
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import wtools as wt

wt.plots.use_style()
rng = np.random.default_rng(0)

# %% [markdown]
# ## How our data differ
#
# The paper's scans are not public, as far as we could find. **BrEaST stands in for them**
# (Pawłowska et al., 2024; CC BY 4.0), and it is a different task.
#
# | | Liu et al. | BrEaST |
# |---|---|---|
# | Scans | 4,904 | 256, one a patient |
# | Levels | four: healthy, benign, probably benign, possibly or surely malignant | six, our grades 0 to 5: BI-RADS 1 and 2 together, 3, 4a, 4b, 4c, 5 |
# | Mix | 2,700 are healthy | nearly even; only four have no lump |
# | Backbone | a network of eight layers | DINOv2-small, frozen |
#
# Much of their task is to tell a lump from no lump. Ours is to tell one shade of suspicion from the
# next, with about a twentieth of the examples. Expect lower scores.

# %%
try:
    data = wt.datasets.breast_usg()
except wt.datasets.DataNotFound as error:
    print(f"{error}\nUsing a synthetic stand-in for the live run. The stored runs are real.")
    data = wt.datasets.synthetic_retinas(256)
print(data)

# %% alt="Two scans of each level." tags=["no-output"]
fig, axes = plt.subplots(1, data.n_grades, figsize=(8, 3.2))
for grade, ax in enumerate(axes):
    ax.imshow(np.vstack(data.subset(np.flatnonzero(data.grades == grade)[-2:]).pixels(128)))
    ax.set_title(data.grade_names[grade])
    ax.set_axis_off()
fig.suptitle(data.name)
plt.show()

# %% [markdown]
# ## Every scan gets a turn
#
# **Cross-validation** (Stone, 1974) deals the patients into five **folds**. Each fold in turn is
# scored by a model trained on the other four, so every scan is predicted once, by a model that
# never saw it. The five folds' predictions are then pooled, and scored together.
#
# Why deal patients, and not scans? Here are 1,000 made-up patients with two similar scans each, and
# grades drawn by dice. There is nothing to learn, so on a new patient any grader is right one time
# in six. Ours is the **nearest-neighbour classifier**: it copies the grade of the most similar
# training scan.

# %%
patient = np.arange(2000) // 2
scans = rng.normal(size=(1000, 20))[patient] + rng.normal(0, 0.1, (2000, 20))
dice = rng.integers(6, size=1000)[patient]

nearest = KNeighborsClassifier(1)
by_scan = cross_val_score(nearest, scans, dice, cv=KFold(5, shuffle=True, random_state=0)).mean()
by_patient = cross_val_score(nearest, scans, dice, groups=patient, cv=GroupKFold(5)).mean()
print(f"accuracy with folds of scans: {by_scan:.2f}    with folds of patients: {by_patient:.2f}")
assert by_scan > 0.7 and abs(by_patient - 1 / 6) < 0.04

# %% [markdown]
# With folds of scans, the grader recognises the patient and looks brilliant. This is **data
# leakage**. The paper avoids it with what it calls subject-independent folds, and so does
# `wt.compare`. It also takes its validation images from the four training folds, so that the scored
# fold has no say in any choice about the model.
#
# ### Pool first, then score
#
# Why not score each fold, and average? For accuracy and equal folds it makes no difference, since
# accuracy is a mean. For other scores it can (Forman and Scholz, 2010). With four sick patients in
# a fold, "catch 95%" can only mean "catch all four", so the threshold sits at the lowest of their
# screening scores. Take a new sick patient. Of the five she is the lowest, and so is missed, one
# time in five. The threshold really catches 80%: it is too high, and clears too many of the
# healthy. Here the screening scores are normal with variance 1, and mean 0 for the healthy and 1.5
# for the sick, so we know the truth.

# %%
healthy, sick = np.random.default_rng(0).normal(size=(2, 2000, 10, 4))  # Studies, folds, patients.
sick += 1.5
true_tnr = norm.cdf(norm.ppf(0.05, loc=1.5))  # The healthy below the score of 95% of the sick.
by_fold = np.mean(healthy < sick.min(axis=2, keepdims=True))
is_sick, studies = np.arange(80) < 40, np.hstack([sick, healthy]).reshape(2000, 80)
pooled = np.mean([wt.tnr_at_tpr(is_sick, scores) for scores in studies])
print(f"truth {true_tnr:.2f}    mean of the folds {by_fold:.2f}    pooled {pooled:.2f}")
assert by_fold - true_tnr > 0.15 and 0 < pooled - true_tnr < 0.07

# %% [markdown]
# Pooling removes most of the bias, and the rest shrinks as the sick grow in number. Kappa is not a
# mean either, so `comparison.table()` pools for every score. With fewer than 20 sick patients in
# all, it gives no specificity, and says why.
#
# ## A small copy, live
#
# `"quick"` trains a small network from nothing on 32-pixel thumbnails, in under a minute.
# `"frozen"` is what our stored runs use: it downloads the backbone once, and takes a few minutes.
# `"paper"` trains the twelve rows of Table 2 with the paper's network and recipe. It needs a
# graphics card, and we have not run it.

# %%
PRESET = "quick"  # or "frozen", or "paper"

published = wt.datasets.results("grading/published").query("task == 'birads'").set_index("method")
methods = ["ce", "w2-smooth"] if PRESET == "quick" else published.index
options = {"size": 32} if PRESET == "quick" else {}
comparison = wt.compare(data, methods, preset=PRESET, folds=5, seeds=1, **options)
assert comparison.predictions("ce")["image"].sort_values().tolist() == list(range(len(data)))

# %% alt="The QWK of each of five folds, for each method. The folds differ far more than the methods' means."
fig, ax = plt.subplots(figsize=(6, 1.3 + 0.3 * len(methods)))
wt.plots.spread(ax, comparison.scores())
ax.set_title(f"{data.name}: a dot for each fold, a bar at the mean")
plt.show()

# %% [markdown]
# Look at the spread. Had we kept one fold as our test set, the draw of its fifty or so scans could
# have mattered more than the loss. And a network that starts from nothing learns little from so few
# thumbnails, which is why the long runs borrow a backbone.
#
# ## Predict, then move the slider
#
# A category of 4a or more usually leads to a biopsy, a sample taken by needle, so the cut above
# category 3 (grade 1) matters most. Here are the live `ce` models' predictions, each scan by the
# model that did not see it.
#
# **Predict:** to catch 95% of the scans above that cut, what share of the others must be flagged?

# %%
held_out = comparison.predictions("ce", ranks=True).sort_values("image")
wt.explore.threshold(held_out.filter(regex=r"^p\d+$").to_numpy(), data)

# %% [markdown]
# With the quick network, nearly all of them. A weak grader can reach any sensitivity, by flagging
# everyone; only its specificity there shows its skill.
#
# ## Why answers near the middle lower kappa
#
# A grader that is unsure does well to answer near the middle of the scale, where it cannot be far
# wrong. Take four scans of grades 0, 1, 4 and 5. A cautious grader answers 2, 2, 3, 3. It has the
# order right, and a mean squared error of $(4 + 1 + 1 + 4)/4 = 2.5$. But shuffling such similar
# answers raises that only to 4.5, so its QWK is $1 - 2.5/4.5$, or 0.44.
#
# In general, let the true grades $y$ and the answers $x$ have means $m_y$, $m_x$, standard
# deviations $\sigma_y$, $\sigma_x$ and correlation $r$, with variances that divide by $n$ and are
# not zero. The mean of $(y - x)^2$ is the variance of $y - x$ plus its squared mean. The covariance
# is $r \sigma_y \sigma_x$, so the mean squared error is
#
# $$\sigma_y^2 + \sigma_x^2 - 2 r \sigma_y \sigma_x + (m_y - m_x)^2.$$
#
# Shuffling makes $r$ zero on average, and changes nothing else. One minus the ratio of the two is
#
# $$\mathrm{QWK} = \frac{2 r \sigma_y \sigma_x}{\sigma_y^2 + \sigma_x^2 + (m_y - m_x)^2}.$$


# %%
def kappa_by_moments(y, x):
    r = np.corrcoef(y, x)[0, 1]
    return 2 * r * y.std() * x.std() / (y.var() + x.var() + (y.mean() - x.mean()) ** 2)


assert np.isclose(kappa_by_moments(np.array([0, 1, 4, 5]), np.array([2, 2, 3, 3])), 1 - 2.5 / 4.5)
gradings = rng.integers(6, size=(200, 2, 15))
for y, x in gradings:
    theirs = cohen_kappa_score(y, x, labels=range(6), weights="quadratic")
    assert np.allclose(kappa_by_moments(y, x), [wt.qwk(y, x), theirs])
print(f"Our formula, wtools and scikit-learn agree on {len(gradings)} gradings.")

# %% [markdown]
# This is the **concordance correlation coefficient** of Lin (1989). Since
# $2 \sigma_y \sigma_x \le \sigma_y^2 + \sigma_x^2$, a positive QWK is at most $r$, and reaches it
# only when the answers have the same mean and spread as the truth. So a cautious grader can raise
# it by seeing more in the image, or just by spreading its answers out.
#
# The decision rule `thresholds` does the second, by **quantile matching**. It ranks the scans by
# their predicted mean, and cuts the ranking so that each grade gets its share of the validation
# scans: if 13% have grade 0, so do the lowest 13% of the means. (These are not screening
# thresholds.)
#
# ### Where it fails
#
# More spread can help kappa, and yet make the answers worse. Here is a simulated grader that sees
# each grade through heavy noise. The grades are equally common, so by Bayes' rule its prediction is
# the normal density, normalised.

# %%
truth = rng.integers(6, size=20_000)
seen = truth + rng.normal(0, 2.5, len(truth))
posterior = np.exp(-0.5 * ((seen[:, None] - np.arange(6)) / 2.5) ** 2)
posterior /= posterior.sum(axis=1, keepdims=True)
means = posterior @ np.arange(6)
median = np.sum(posterior.cumsum(axis=1) < 0.5, axis=1)
spread_out = np.searchsorted(np.quantile(means, np.arange(1, 6) / 6), means)
for name, x in ("median", median), ("thresholds", spread_out):
    r = np.corrcoef(truth, x)[0, 1]
    print(f"{name:10}  r {r:.2f}   QWK {wt.qwk(truth, x):.2f}   MAE {wt.mae(truth, x):.2f}")
assert all(score(truth, spread_out) > score(truth, median) for score in (wt.qwk, wt.mae))

# %% [markdown]
# The same predictions give a higher kappa, and larger errors.
#
# ## The full experiment
#
# The stored runs have five folds, dealt by each of three seeds. Every method chooses its own
# learning rate and weight decay within each training part. We chose the other training settings
# while looking at results on these scans, so all the scores may be a little flattering.
#
# Scores can disagree, so here are all six columns of Table 2, with the mode as the decision rule
# and 95% confidence intervals. Each row is measured from cross-entropy. Our scale has other levels
# than the paper's, so the three specificities are at other cuts, and compare only loosely.

# %% alt="Six panels, one for each column of Table 2. Every method's confidence interval contains zero in every panel. Most also contain the published gain."
ours = wt.datasets.results("grading/breast_usg").set_index("method").loc[published.index[1:]]
COLUMNS = {"qwk": "QWK", "mae": "MAE (lower is better)", "accuracy": "accuracy"}
COLUMNS |= {f"tnr_{k}": f"specificity, cut above {top}" for k, top in enumerate(["2", "3", "4a"])}

fig, axes = plt.subplots(2, 3, figsize=(8.4, 5.8), sharey=True)
for ax, (score, title) in zip(axes.flat, COLUMNS.items(), strict=True):
    wt.plots.intervals(ax, ours, f"{score}_diff", published=published[score] - published[score].ce)
    ax.set(title=title, xlabel="")
    assert (ours[f"{score}_diff_low"] < 0).all() and (ours[f"{score}_diff_high"] > 0).all()
fig.suptitle("BrEaST: each method's score minus that of cross-entropy")
fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=2)
plt.show()

# %%
transport = ours[ours.index.str.match("w[12]|huber")]
claimed = published.accuracy[transport.index] - published.accuracy.ce
assert (transport.mae_diff < 0).mean() > 0.5 and ours.mae_diff.rg < transport.mae_diff.min()
assert (transport.accuracy_diff_high < claimed).mean() > 0.5 and len(ours) * len(COLUMNS) == 66

# %% [markdown]
# Every confidence interval contains zero. MAE leans the paper's way for most transport losses, and
# further still for plain regression, but a lean is not a finding. Nor would one clear interval be:
# among 66, we expect about three to miss the truth by chance. This is the problem of **multiple
# comparisons**. In accuracy, most transport rows stop short of the published gain.
#
# The decision rule moves the scores too. These are means for the same cross-entropy
# models, and they trade QWK against MAE as our simulation did.

# %%
rules = wt.datasets.results("study/scores").query("data == 'BrEaST' and method == 'ce'")
rules = rules.set_index("reading")[["qwk", "mae"]].rename_axis("decision rule")
assert (rules.loc["thresholds"] > rules.loc["median"]).all()
rules.loc[["mode", "median", "thresholds"]].round(2)

# %% [markdown]
# ## The verdicts
#
# The claims, the margins and the primary score are those of lesson 11. Table 2 has no Sinkhorn
# rows, which leaves six claims. Each also gets a verdict on 12 secondary scores: the paper's six,
# some under several decision rules, and one score of the probabilities. A 95% interval fails to
# contain the truth one time in 20, and we widen these until each fails one time in 240. The chance
# that any of the 12 fails is at most the sum of their chances, one in 20. This is the **Bonferroni
# correction** (Dunn, 1961). The last column counts the secondary scores on which a gain beyond the
# margin is ruled out.

# %%
judged = wt.datasets.results("study/claims").query("data == 'BrEaST' and published > 0")
is_primary = (judged["reading"] == "tuned") & (judged["score"] == "qwk")
verdicts = judged[is_primary].set_index("claim")[["gain", "low", "high", "verdict"]].round(3)
told = judged[~is_primary & (judged["verdict"] != "cannot be told")]
verdicts["secondary: no gain"] = told["claim"].value_counts().reindex(verdicts.index, fill_value=0)
assert not judged["verdict"].isin(["a gain", "a loss"]).any() and (~is_primary).sum() == 6 * 12
verdicts

# %% [markdown]
# **No score shows a gain or a loss, for any claim.** A convex cost gains nothing over the linear
# that we would care about. Almost all the rest cannot be told. That is worth knowing before one
# collects 256 scans.
#
# Nor can we confirm that smoothing helps more on noisier labels. The paper's own tables do not show
# it in QWK: for no loss is the gain from smoothing larger on its scans than on its retinas.

# %%
qwk = wt.datasets.results("grading/published").pivot(index="method", columns="task", values="qwk")
plain = ["ce", "w1", "w2", "huber"]
from_smoothing = (qwk.loc[[f"{name}-smooth" for name in plain]] - qwk.loc[plain].values).round(3)
assert (from_smoothing["birads"] <= from_smoothing["retinopathy"]).all()
from_smoothing

# %% [markdown]
# ## Exercises
#
# **12.1 By hand.** A grader's answers have a correlation of 0.6 with the truth and the right mean,
# but only half its standard deviation. What is its QWK?

# %% tags=["exercise"]
kappa_by_hand = None

check_hand = wt.check.value(
    wt.qwk([0] * 5 + [4] * 5, [1, 1, 1, 1, 3, 1, 3, 3, 3, 3]),
    hint="Set the truth's standard deviation to 1 in the formula.",
)
check_hand(kappa_by_hand)

# %% tags=["solution"]
# Solution 12.1
# The lack of spread costs it a fifth of its kappa.
assert check_hand(2 * 0.6 * 0.5 / (1 + 0.5**2))
# A common guess is that half the spread means half the kappa.
assert not check_hand(0.6 / 2)

# %% [markdown]
# **12.2 Thresholds.** Write that decision rule. You get each scan's predicted mean, and the number
# of scans that each grade should have. Return each scan's grade, in the scans' own order.


# %% tags=["exercise"]
def by_thresholds(means, counts):
    return None


check_thresholds = wt.check.function(
    lambda means, counts: [np.sum(counts.cumsum() <= np.sum(means < m)) for m in means],
    [
        (each.uniform(2, 3, 15), each.multinomial(15, [1 / 6] * 6))
        for each in map(np.random.default_rng, range(20))
    ],
    hint="The lowest counts[0] means get grade 0. Where does each scan come in the ranking?",
)
check_thresholds(by_thresholds)


# %% tags=["solution"]
# Solution 12.2
# Sorting twice gives each scan's rank. This is the monotone coupling of lesson 5, from
# the predicted means to the histogram of grades.
def solution_by_thresholds(means, counts):
    return np.repeat(np.arange(len(counts)), counts)[means.argsort().argsort()]


assert check_thresholds(solution_by_thresholds)
# A common slip is to sort once, which gives the scan at each rank and not the rank of each scan.
assert not check_thresholds(lambda m, counts: np.repeat(range(len(counts)), counts)[m.argsort()])

# %% [markdown]
# **12.3 A small investigation.** Eight scans have the grades below. Find two graders' answers, as a
# pair of lists, such that the first has both the higher QWK and the higher MAE. Which would you
# want to read your own scan?

# %% tags=["exercise"]
eight = [0, 1, 2, 2, 3, 3, 4, 5]
two_graders = None

check_two = wt.check.claim(
    lambda pair: all(score(eight, pair[0]) > score(eight, pair[1]) for score in (wt.qwk, wt.mae)),
    hint="Let one grader exaggerate, and the other hardly leave the middle.",
)
check_two(two_graders)

# %% tags=["solution"]
# Solution 12.3
# The first sends every scan to an end of the scale. Neither score says which is safer
# for a patient: that depends on what a needless biopsy and a missed cancer cost.
assert check_two(([0, 0, 0, 0, 5, 5, 5, 5], [2, 2, 2, 2, 3, 3, 3, 3]))
# A grader that is plainly worse loses on both.
assert not check_two(([3] * 8, eight))

# %% [markdown]
# ## Summary
#
# - Cross-validation scores every scan, and leaks if a patient is in two folds.
# - QWK is a correlation, lowered by any mismatch in mean or spread. A decision rule can raise it
#   with no better predictions, at a cost in MAE.
# - On BrEaST no claim of Table 2 could be confirmed, in any column, and hardly any ruled out. The
#   paper's own scans may tell another story.
#
# | Symbol | Meaning |
# |---|---|
# | $y$, $x$ | true grade; the grader's answer |
# | $m$, $\sigma$, $r$ | mean; standard deviation; correlation of $y$ and $x$ |
#
# **References.** Stone (1974); Forman and Scholz (2010); Lin (1989); Dunn (1961); Liu et al.,
# section 4.3 and Table 2. Data: Pawłowska et al. (2024), graded by radiologists. See the
# [bibliography](bibliography.ipynb) and the [glossary](glossary.ipynb).
#
# **Next:** [13. Label noise](13_label_noise.ipynb).
