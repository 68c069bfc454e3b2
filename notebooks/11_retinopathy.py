# %% [markdown]
# # 11. Retinopathy: Table 1, claim by claim
#
# **Which of the paper's findings appear again on other eyes?**
#
# Table 1 of Liu et al. compares fifteen methods for grading diabetic retinopathy. The table gives
# one number for each, with no sign of how much of it is luck. Here we run every row on two public
# sets of photographs, and give each claim a verdict.
#
# In about 65 minutes you will
#
# - turn a table into claims that can be tested;
# - derive how large a difference must be before a test set can see it;
# - run a small copy of the experiment, and judge the claims from the full one.
#
# You need the losses of lessons [3](03_smoothed_targets.ipynb), [5](05_convex_costs.ipynb) and
# [7](07_sinkhorn.ipynb), the scores and the bootstrap of [lesson 8](08_grading_retinas.ipynb), and
# the baselines and decision rules of [lesson 10](10_ordinal_baselines.ipynb). You need not follow
# the pandas code that selects rows of results. **None of this is for clinical use.**

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

import wtools as wt

wt.plots.use_style()
rng = np.random.default_rng(0)

# %% [markdown]
# ## What the paper claims
#
# Here is Table 1, under our names. `ce` is the paper's MC. `w1`, `w2` and `huber` are the linear,
# squared and Huber costs to a one-hot target; `-smooth` smooths the target, and `-sinkhorn`
# approximates the loss to that smoothed target. `tnr_k` is the specificity when 95% of the eyes
# above grade $k$ are flagged.

# %%
COLUMNS = ["tnr_0", "tnr_1", "tnr_2", "accuracy", "qwk", "mae"]
published = wt.datasets.results("grading/published").query("task == 'retinopathy'")
published = published.set_index("method")[COLUMNS]
published

# %% [markdown]
# The authors draw several conclusions from it. Each says that one row beats another, and we measure
# it as a difference in QWK. We chose a pair of rows for each claim before we made our tables. `reg`
# is Sinkhorn's regularisation $\varepsilon$: the paper gives none, so we try three.

# %%
results = wt.datasets.results("study/claims").query("published > 0")
results = results.query("reading == 'tuned' and score == 'qwk'").set_index("claim")
results.query("data == 'IDRiD'")[["method", "baseline", "published", "margin"]]

# %% [markdown]
# The published gains run from 0.049 down to 0.001. Our **margin**, or smallest effect size of
# interest, is the least gain that we care about: the published gain, raised to 0.01 if smaller and
# cut to 0.02 if larger. How small a gain can an experiment see?
#
# ## By hand
#
# Two graders see the same six eyes. Here is how many grades each is off by.
#
# | Eye | 1 | 2 | 3 | 4 | 5 | 6 | Mean |
# |---|---|---|---|---|---|---|---|
# | first grader, $a$ | 0 | 1 | 3 | 1 | 4 | 3 | 2 |
# | second grader, $b$ | 0 | 0 | 2 | 1 | 3 | 3 | 1.5 |
# | $a - b$ | 0 | 1 | 1 | 0 | 1 | 0 | 0.5 |
#
# The first two rows jump about, because some eyes are hard and some are easy. But an eye that is
# hard for one grader is hard for the other, so the third row varies much less. Subtracting eye by
# eye is called a **paired comparison**.
#
# ## The derivation
#
# Variances of independent numbers add. So the mean of $n$ independent numbers, each with standard
# deviation $\sigma$, has the variance $n \sigma^2 / n^2$. Its root is the **standard error**. For
# the difference in MAE between two graders, on the same $n$ eyes,
#
# $$\mathrm{SE} = \frac{\sigma_{a-b}}{\sqrt{n}}, \qquad
# \sigma_{a-b}^2 = \sigma_a^2 + \sigma_b^2 - 2 \, \mathrm{cov}(a, b).$$
#
# The covariance is what pairing saves. By the central limit theorem, a mean of many independent
# numbers is close to normal. So the measured difference, plus or minus 1.96 standard errors, is an
# approximate 95% confidence interval.


# %%
def standard_error(values):
    return np.std(values, ddof=1) / np.sqrt(len(values))  # The variance divides by n - 1.


a, b = np.array([0, 1, 3, 1, 4, 3]), np.array([0, 0, 2, 1, 3, 3])
unpaired = np.hypot(standard_error(a), standard_error(b))
print(f"standard error, paired: {standard_error(a - b):.2f}    unpaired: {unpaired:.2f}")
assert np.isclose(np.var(a - b, ddof=1), np.sum(np.cov(a, b) * [[1, -1], [-1, 1]]))
assert np.isclose(standard_error(a - b), stats.sem(a - b))

# %% [markdown]
# ### Where it fails
#
# The eyes had to be independent. But people have two, and diabetes harms both. Take the extreme:
# every patient's second eye repeats the first. We simulate two equally good graders many times, and
# count how often the confidence interval wrongly says that they differ. Such a **type I error**
# should happen 5% of the time.

# %%
patients = rng.choice([-1, 0, 1], size=(4000, 200))  # A row is a trial: each patient's a - b.
error_rate = {}
for unit, trials in ("patients", patients), ("eyes", patients.repeat(2, axis=1)):
    error_rate[unit] = np.mean([abs(x.mean()) > 1.96 * standard_error(x) for x in trials])
    print(f"counting {unit}: a type I error in {error_rate[unit]:.0%} of the trials")
assert error_rate["patients"] < 0.07 and error_rate["eyes"] > 0.14

# %% [markdown]
# Counting eyes triples the type I errors. So `wt.compare` resamples whole patients, a **cluster
# bootstrap**, whenever it knows who they are. Our two sets do not say, and their confidence
# intervals may therefore be too narrow.
#
# ## How our data differ
#
# | | Liu et al. | RetinaMNIST | IDRiD |
# |---|---|---|---|
# | Images | both eyes of 17,563 patients, from Kaggle's EyePACS set | 1,600 | 516 |
# | Pixels across | 256 | 28 | 448 |
# | Backbone | 11 residual blocks | 2 residual blocks | DINOv2-small, frozen |
# | Scored on | ten validation folds, divided by patient | 400 test images | 103 test images |
#
# A **residual block** (He et al., 2016) is two layers whose output is added to their input. A
# **frozen** backbone, here DINOv2 (Oquab et al., 2023), was trained by others on everyday
# photographs, and we train only the head on its features. With **ten folds**, each tenth of the
# patients is scored in turn by a network trained on the rest.
#
# So we ask only whether the findings carry over to small sets. RetinaMNIST is from Yang et al.
# (2023), graded for DeepDRiD (Liu et al., 2022), and IDRiD, photographed in India, is from Porwal
# et al. (2018). Both are CC BY 4.0.
#
# ## A small copy, live
#
# The next cell trains three rows from one seed, in under a minute. With a graphics card and the
# EyePACS files, set `PRESET = "paper"` and the two paths. That trains all fifteen rows with the
# paper's network, recipe and ten folds. Expect days; we have not run it.

# %%
PRESET = "quick"  # or "paper"
TABLE, FOLDER = None, None  # such as "trainLabels.csv", "train/"

try:
    data = wt.read_graded_images(TABLE, FOLDER) if FOLDER else wt.datasets.retinamnist()
except wt.datasets.DataNotFound as error:
    print(f"{error}\nUsing a synthetic stand-in for the live run. The stored runs are real.")
    data = wt.datasets.synthetic_retinas(600)

methods = published.index if PRESET == "paper" else ["ce", "sb", "huber-smooth"]
comparison = wt.compare(data, methods, preset=PRESET, seeds=1)
live = comparison.table()
print(data.name, live[[*COLUMNS, "grades_predicted"]].round(2), sep="\n")

# %% [markdown]
# Now we can check the derivation on real mistakes. Our formula, SciPy's paired $t$ test (which
# enlarges the 1.96 a little, as $\sigma$ is estimated) and the bootstrap in `wtools` should give
# nearly the same confidence interval for the difference in MAE.

# %%
rows = comparison.predictions(ranks=True)
rows["error"] = (rows["predicted"] - rows["grade"]).abs()
errors = rows.pivot(index="image", columns="method", values="error")
gaps = errors["huber-smooth"] - errors["ce"]
formula = gaps.mean() + 1.96 * standard_error(gaps) * np.array([-1, 1])
scipys = np.array(stats.ttest_rel(errors["huber-smooth"], errors["ce"]).confidence_interval())
drawn = live.loc["huber-smooth", ["mae_diff_low", "mae_diff_high"]].to_numpy(float)
print("formula:", formula.round(2), "  SciPy:", scipys.round(2), "  wtools:", drawn.round(2))
assert np.allclose(formula, scipys, atol=0.1 * np.ptp(formula))
assert data.patients is not None or np.allclose(formula, drawn, atol=0.15 * np.ptp(formula))

# %% [markdown]
# They agree. On RetinaMNIST the interval ends close to zero, on a side that depends on the machine.
# **This run favours transport, but settles nothing.** Two more things should give us pause. The
# interval allows for the luck of the eyes, but not for that of the seed. And both networks answer
# with their mode, though the grade of least expected error is the median (lesson 10). A network
# trained by transport piles its mass near the median by itself. One trained by cross-entropy must
# be asked for it. Here are three stored seeds, under both decision rules.

# %%
stored = wt.datasets.results("study/scores").query("data == 'RetinaMNIST'")
mae = stored.pivot(index="reading", columns="method", values="mae")
mae = mae.loc[["mode", "median"], ["ce", "huber-smooth"]]
three = wt.datasets.results("grading/retinamnist").set_index("method").loc["huber-smooth"]
print(f"by the mode, transport less ce: {three.mae_diff_low:.2f} to {three.mae_diff_high:.2f}")
assert three.mae_diff_low < three.mae_diff < 0 < three.mae_diff_high
assert mae.idxmin(axis=1).tolist() == ["huber-smooth", "ce"]
mae.rename_axis(index="MAE, by the", columns=None).round(2)

# %% [markdown]
# By the mode transport is still ahead, though the interval now reaches well past zero. By the
# median, cross-entropy has caught up. So the loss may do here what a decision rule does for free.
#
# QWK is a ratio and not a mean, so for it we use the bootstrap (Efron, 1979).
#
# ## The full experiment
#
# These stored runs have every row of Table 1, with the mode as the decision rule. Within a set,
# every method gets the same backbone and first weights, and chooses its own learning rate and
# weight decay from the same grid, on validation images. (The **learning rate** is the size of a
# training step, and **weight decay** pulls the weights towards zero.) RetinaMNIST's rows come from
# the `quick` preset, one small network trained for ten epochs, and three seeds. IDRiD's have five
# seeds.

# %%
NAMES = {"retinamnist": "RetinaMNIST", "idrid": "IDRiD"}
ours = {NAMES[key]: wt.datasets.results(f"grading/{key}").set_index("method") for key in NAMES}
ours = {name: table.loc[published.index] for name, table in ours.items()}
main = ["accuracy", "qwk", "mae"]
shown = {name: table[[*main, "grades_predicted"]] for name, table in ours.items()}
beside = pd.concat(shown | {"published": published[main]}, axis=1)
beside.rename(columns={"grades_predicted": "grades"}).round(2)

# %% [markdown]
# Do not compare the levels: lesson 8 showed that they depend on who is in the set. Compare the
# pattern, by measuring each row from the cross-entropy of its own experiment. These 95% confidence
# intervals also allow for the luck of the seed, as [lesson 25](25_the_study.ipynb) explains.

# %% alt="Each method's QWK minus cross-entropy's, on two sets, with confidence intervals. Every transport row's interval contains zero, and nearly all contain the published gain too."
fig, axes = plt.subplots(1, 2, figsize=(8, 4.4), sharex=True, sharey=True)
for ax, (name, table) in zip(axes, ours.items(), strict=True):
    gains = published["qwk"] - published.loc["ce", "qwk"]
    wt.plots.intervals(ax, table.drop("ce"), "qwk_diff", published=gains)
    ax.set_title(name)
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
plt.show()

# %% [markdown]
# No transport row stands clear of zero, on either set. On RetinaMNIST they give only two or three
# of the five grades. The longest intervals belong to the losses that vary most from seed to seed.
# On IDRiD, `mt` and `sb` just clear zero, but they are two intervals among 28.

# %%
transport = published.index[published.index.str.match("w[12]|huber")]
for table in ours.values():
    assert (table.qwk_diff_low[transport] < 0).all() and (table.qwk_diff_high[transport] > 0).all()
assert ours["IDRiD"].query("qwk_diff_low > 0").index.tolist() == ["mt", "sb"]
widths = ours["RetinaMNIST"].eval("qwk_diff_high - qwk_diff_low")
for spread in widths, ours["RetinaMNIST"].qwk_sd:
    assert set(spread.nlargest(2).index) == {"w2", "huber"}
assert ours["RetinaMNIST"].grades_predicted[transport].between(2, 3).all()

# %% [markdown]
# ## Predict, then move the slider
#
# The paper's first three columns treat the grader as a screening test. Here is our live `ce`
# network in that role, on the images that it was scored on.
#
# **Predict:** at a sensitivity of 0.95, which cut has the higher specificity: "any disease" (above
# grade 0) or "worse than mild" (above grade 1)? Find both thresholds, and check them against
# `tnr_0` and `tnr_1` in the live table.

# %%
scored = comparison.predictions("ce").query("fold == 0")["image"]
wt.explore.threshold(comparison.model("ce"), data.subset(scored))

# %% [markdown]
# The two cuts are close. Notice how few eyes decide the threshold: the 5% of the sick that look
# healthiest. That makes these columns noisy, and it is why we judge the claims by QWK.
#
# ## The verdicts
#
# We fix the rule first. A confidence interval for a gain allows one of four verdicts.
#
# | Verdict | The confidence interval |
# |---|---|
# | **a gain** | lies above zero |
# | **a loss** | lies below zero |
# | **no gain beyond the margin** | contains zero, and stops short of the margin |
# | **cannot be told** (inconclusive) | contains both zero and the margin |
#
# We also fix one **primary score**, as a clinical trial does, so that we cannot pick the kindest
# afterwards. A decision rule can do as much as a loss, so ours is QWK under the `tuned` rule. It
# divides the logits by the temperature that gives the least validation log-loss. Then it takes the
# median, or cuts the predicted mean at fitted thresholds, whichever does better in validation QWK
# and MAE. So these gains differ from those by the mode. `comparison.verdicts()` judges your own
# runs.

# %%
judged = results.rename(
    columns={"gain": "qwk_diff", "low": "qwk_diff_low", "high": "qwk_diff_high"}
)
is_sweep = judged.index.str.contains("Sinkhorn")

# %% alt="Six claims on two sets. Each has our confidence interval for the gain in QWK, the published gain, the margin and a verdict. All but one cannot be told."
fig, axes = plt.subplots(2, 1, figsize=(8, 4.6), sharex=True)
for ax, name in zip(axes, ours, strict=True):
    table = judged[~is_sweep & (judged["data"] == name)]
    wt.plots.intervals(ax, table, "qwk_diff", published=table["published"])
    ax.plot(table["margin"], range(len(table)), "k|", markersize=10, label="margin")
    ax.secondary_yaxis("right").set_yticks(range(len(table)), table["verdict"])
    ax.set(title=name, xlabel="gain in QWK" if ax is axes[-1] else "")
    assert not table["verdict"].isin(["a gain", "a loss"]).any()
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
plt.show()
assert (table.eval("qwk_diff_high < published") == (table["published"] >= 0.03)).all()  # IDRiD.

# %% [markdown]
# Nearly every verdict is inconclusive. With 400 or 103 test images we have little **statistical
# power**, the chance of detecting a real gain: the confidence intervals are several times as wide
# as the margins. On IDRiD the top two intervals rule out the published gain, but not a gain of
# 0.02. Lesson 25 turns to larger sets.
#
# ### Does exact beat Sinkhorn?
#
# Lesson 7 showed that a small $\varepsilon$ hardly changes the loss, so there an interval can be
# narrower than its dot. We sweep it, with a move of one grade costing 1. We also train on 1,000
# knee radiographs (Chen, 2018) from lesson 25, which have a larger test set.

# %% alt="The gain of the exact loss over Sinkhorn's at three regularisations, on three sets. Only on the knees, at the largest, does the interval lie above zero."
sweep = judged[is_sweep].rename(lambda claim: "ε = " + claim.split()[-1])

fig, axes = plt.subplots(1, 3, figsize=(8, 2.1), sharex=True, sharey=True)
for ax, name in zip(axes, [*ours, "knees"], strict=True):
    table = sweep[sweep["data"] == name]
    wt.plots.intervals(ax, table, "qwk_diff", published=table["published"])
    ax.set(title=name, xlabel="")
fig.supxlabel("QWK of the exact loss minus Sinkhorn's; diamonds are the published gain", size=10)
plt.show()
assert sweep.query("verdict == 'a gain'")["data"].to_dict() == {"ε = 10": "knees"}

# %% [markdown]
# The knees show about the published gain, at $\varepsilon = 10$. That suggests that the claim can
# hold for a strongly regularised Sinkhorn loss, but it is one confidence interval among nine, and
# could be chance. The surer case for the exact loss is that it is faster and has nothing to set.
#
# ## Exercises
#
# **11.1 By hand.** On four eyes, one grader is off by 2, 0, 3 and 1 grades, and another by 0, 0, 1
# and 1. Find the standard error of the difference in MAE. Divide by $n - 1$ in the variance.

# %% tags=["exercise"]
error_by_hand = None

check_hand = wt.check.value(
    stats.sem(np.subtract([2, 0, 3, 1], [0, 0, 1, 1])), tol=0.01, hint="Subtract eye by eye first."
)
check_hand(error_by_hand)

# %% tags=["solution"]
# Solution 11.1
# The differences are 2, 0, 2, 0, with the variance 4/3.
assert check_hand(np.sqrt(4 / 3 / 4))
# A common slip is to add the two graders' variances, as if they had seen different eyes.
assert not check_hand(np.sqrt((5 / 3 + 1 / 3) / 4))

# %% [markdown]
# **11.2 Planning a study.** With `n` test images, a confidence interval reaches `half_width` either
# side of its centre. How many images would shrink that to `gain`? Try the claim that a convex cost
# beats the linear, on RetinaMNIST: 400 images, a half-width of about 0.085, and a gain of 0.001.
# (Ignore the luck of the seed, which more images do not cure.)


# %% tags=["exercise"]
def images_needed(n, half_width, gain):
    return None


check_needed = wt.check.function(
    lambda n, half_width, gain: np.exp(np.log(n) + 2 * np.log(half_width / gain)),
    [(100, 0.1, 0.05), (400, 0.04, 0.001), (103, 0.08, 0.049)],
    tol=1,
    hint="What does the standard error do when n is multiplied by four?",
)
check_needed(images_needed)


# %% tags=["solution"]
# Solution 11.2
# The half-width falls as 1 / sqrt(n). A gain of 0.001 would take about 3 million images.
def solution_images_needed(n, half_width, gain):
    return n * (half_width / gain) ** 2


assert check_needed(solution_images_needed)
assert round(solution_images_needed(400, 0.085, 0.001), -6) == 3e6
# A common guess is that twice the images give half the interval.
assert not check_needed(lambda n, half_width, gain: n * half_width / gain)

# %% [markdown]
# **11.3 A small investigation.** Suppose that all fifteen methods are equally good, and that each
# one's measured QWK has its own normal error with a standard deviation of 0.02. By how much does
# the best of the other fourteen beat `ce`, on average? Simulate it.

# %% tags=["exercise"]
lead_by_luck = None

check_luck = wt.check.value(
    stats.norm(0, 0.02).expect(lambda x: 14 * x * stats.norm.cdf(x / 0.02) ** 13, lb=-0.2, ub=0.2),
    tol=0.002,
    hint="Draw many tables. In each, take the largest of fourteen and subtract the fifteenth.",
)
check_luck(lead_by_luck)

# %% tags=["solution"]
# Solution 11.3
# About 0.034, from nothing at all. This is the winner's curse, and the reason that we chose
# our pairs beforehand. (The paper scored far more images, so its errors are probably much
# smaller than 0.02.)
solution_tables = np.random.default_rng(0).normal(0, 0.02, (20_000, 15))
assert check_luck(np.mean(solution_tables[:, 1:].max(axis=1) - solution_tables[:, 0]))
assert check_luck(0.034)
# A common guess is that luck averages out. It does for one method, but not for the winner.
assert not check_luck(0)

# %% [markdown]
# ## Summary
#
# - A claim is a difference between two rows. Pair it on the same images, and resample patients.
# - "Cannot be told" is not "no effect": it says that the set is too small for the question.
# - With every method and its decision rule tuned, none of the paper's gains could be shown on
#   RetinaMNIST or IDRiD. That does not refute the paper on its own data. And these are its losses as
#   published: [lesson 25](25_the_study.ipynb) repairs one, which then wins on RetinaMNIST.
#
# | Symbol | Meaning |
# |---|---|
# | $a$, $b$ | two graders' errors on the same eye |
# | $\sigma$, $n$ | standard deviation; number of independent cases |
# | SE | standard error: the standard deviation of a mean |
#
# **References.** Efron (1979); He et al. (2016); Oquab et al. (2023); Liu et al., section 4.2 and
# Table 1. Data: Yang et al. (2023); Liu et al. (2022); Porwal et al. (2018); Chen (2018), with
# images and grades from the Osteoarthritis Initiative. See the [bibliography](bibliography.ipynb)
# and the [glossary](glossary.ipynb).
#
# **Next:** [12. BI-RADS](12_birads.ipynb).
