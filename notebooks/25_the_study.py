# %% [markdown]
# # 25. The study
#
# **When does a transport loss help, and what is better?**
#
# Lessons 11 and 12 could seldom tell: their test sets were too small. Here we ask again, with 8,260
# knee radiographs and 15 tables. Every method is tuned, and the plan was written down first.
#
# In about 45 minutes you will
#
# - see why three seeds need Student's $t$, and where even that fails;
# - put the order of the grades in the head, as well as in the loss;
# - read from one figure how each gain depends on the number of labels.
#
# You need the verdicts of [lesson 11](11_retinopathy.ipynb), the readings of
# [lesson 14](14_collapse.ipynb) and the energy score of [lesson 24](24_proper_scores.ipynb).
# **None of this is for clinical use.**

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy import special, stats

import wtools as wt

wt.plots.use_style()
rng = np.random.default_rng(0)

# %% [markdown]
# ## The plan
#
# | | Knees | Tables |
# |---|---|---|
# | Grades | osteoarthritis, 0 to 4 | five natural scales, and ten measurements cut into bins |
# | Labels to learn from | 200, 1,000 or 5,778 | 100, 400 or 1,600, where a table has them |
# | Model | linear heads on frozen features | networks with one hidden layer |
# | An interval is over | the patients behind 1,656 test images, and the seeds | the tables |
#
# Each method chooses among the same eight pairs of a learning rate and a weight decay, on validation
# cases. The **primary score**, which decides a claim, is QWK under the `tuned` reading after a
# temperature. The **margin**, the least gain that we care about, is the published gain, kept between
# 0.01 and 0.02. The manual has the whole plan, and our departures from it.
#
# ## Three seeds are not a thousand
#
# Train twice and you get two scores, so an interval must allow for the seed. It is tempting to
# resample the seeds, as we do the patients. But a mean of resampled values never leaves their range.
# If a seed is as likely to fall above the truth as below, all $n$ fall on one side with chance
# $2 \times 2^{-n}$. So with three seeds that interval holds the truth at most 75% of the time.
#
# Student (1908) found the cure. For normal values with mean $m$ and standard deviation $s$, the
# ratio $(m - \text{truth}) / (s / \sqrt{n})$ has a known distribution. Its 95% interval is
#
# $$m \pm t \, \frac{s}{\sqrt{n}}, \qquad t = 4.30 \text{ for three seeds, and not } 1.96.$$


# %%
def coverage(gains, truth):
    radius = stats.t.ppf(0.975, gains.shape[1] - 1) * stats.sem(gains, axis=1)
    scipys = stats.ttest_1samp(gains.T, 0).confidence_interval()
    assert np.allclose(gains.mean(1) + radius, scipys.high)
    by_range = (gains.min(1) < truth) & (truth < gains.max(1))
    return by_range.mean(), np.mean(abs(gains.mean(1) - truth) < radius)


luck = rng.normal(0, 0.01, (20_000, 3))
print("simulated coverage: the range {:.0%}, Student's t {:.0%}".format(*coverage(luck, 0)))
assert np.allclose(coverage(luck, 0), [0.75, 0.95], atol=0.01)

# %% [markdown]
# `wt.compare` adds this radius to that of the patients, in squares.
#
# ### Where it fails
#
# The luck had to be normal. Let one training in ten collapse, and lose 0.3. Most studies of three
# seeds never see that happen, and are sure of a mean that is too high.

# %%
collapsed = luck - 0.3 * (rng.random(luck.shape) < 0.1)
print(f"simulated coverage of Student's t: {coverage(collapsed, -0.03)[1]:.0%}")
assert coverage(collapsed, -0.03)[1] < 0.6

# %% [markdown]
# Transport losses do collapse now and then, so this flaw tends to flatter them.
#
# ## Order in the head
#
# A loss is one place for the order. The head is another. Give each case a single score $z$, add
# logistic noise, and cut the line at $c_0 < c_1 < \dots$ to get the grade. The grade is at most $k$
# when the noise is below $c_k - z$, so
#
# $$P(y \le k) = \sigma(c_k - z), \qquad \sigma(x) = \frac{1}{1 + e^{-x}}.$$
#
# This is the **cumulative link**, or proportional odds model (McCullagh, 1980). It learns one weight
# for each feature, where a softmax head over five grades learns five. We simulate the story, and check
# both the formula and a grader that `wtools` fits to the simulated cases.

# %%
cuts = np.array([-2, -0.5, 0.5, 2.5])


def graded(z, spread=1):
    return np.searchsorted(cuts, z + rng.logistic(0, spread, len(z)))


def at_most(grades):
    return np.bincount(grades).cumsum()[:-1] / len(grades)


z = rng.uniform(-3, 3, 3000)
grader = wt.OrdinalClassifier(method="cumulative-link", hidden=0).fit(z[:, None], graded(z))
fitted = grader.predict_proba([[1.0]]).cumsum()[:-1]
print("at z = 1, the formula:", special.expit(cuts - 1).round(2), "  fitted:", fitted.round(2))
assert np.allclose(special.expit(cuts - 1), at_most(graded(np.ones(200_000))), atol=0.005)
assert np.allclose(special.expit(cuts - 1), fitted, atol=0.03)

# %% [markdown]
# It fails if some cases are noisier than others. The formula says that the logits of $P(y \le k)$ are
# the same distances apart for every case. Double the noise, and they are half as far apart, which no
# score $z$ can mend.

# %%
noisier = np.diff(special.logit(at_most(graded(np.ones(200_000), spread=2))))
print("gaps between the cuts:", np.diff(cuts), "  a noisier case needs:", noisier.round(2))
assert np.allclose(noisier, np.diff(cuts) / 2, atol=0.02)

# %% [markdown]
# ## The figure
#
# Each line is a method's gain in QWK over cross-entropy, with both read in the same way. "Transport"
# is `huber-smooth`, the best row of Liu's Table 1. For the tables we show the seven that allow every
# size, so that a line follows the same tables throughout.

# %%
scores = wt.datasets.results("study/scores").set_index(["data", "reading", "method"]).sort_index()
LINES = {"huber-smooth": "transport", "energy": "energy score"}
LINES["cumulative-link"] = "cumulative link"


def draw(ax, rows):
    for method, shift, marker in zip(LINES, (0.9, 1, 1.1), "os^", strict=True):
        line = rows.loc[method].sort_values("size")
        reach = abs(line[["qwk_diff_low", "qwk_diff_high"]].T - line["qwk_diff"].to_numpy())
        points = shift * line["size"], line["qwk_diff"], reach
        ax.errorbar(*points, marker=marker, ms=5, elinewidth=0.9, label=LINES[method])
    ax.axhspan(0, 0.02, color="0.9", zorder=0, label="a gain below the margin")
    ax.set(xscale="log", ylim=(-0.13, 0.13))
    ax.set_xticks(line["size"], [f"{size:,}" for size in line["size"]])
    ax.minorticks_off()


# %% alt="Gain over cross-entropy against the number of labels. By the mode, the cumulative link gains most, and less as labels grow; transport gains only on 200 knees. Under the other two readings the gains shrink, and transport lies at or below zero."
TITLES = {"mode": "by the mode, as in the paper", "thresholds": "by thresholds"}
TITLES["tuned"] = "tuned: the primary score"

fig, axes = plt.subplots(2, 3, figsize=(8.6, 5.6), sharey=True)
for row, data in zip(axes, ("knees", "large tables"), strict=True):
    for ax, reading in zip(row, TITLES, strict=True):
        draw(ax, scores.loc[data, reading])
        ax.set(title=TITLES[reading] if data == "knees" else "")
        ax.set(xlabel="" if data == "knees" else "labels")
    row[0].set_ylabel(f"{data.split()[-1]}: gain in QWK")
fig.suptitle("Gain over cross-entropy, with 95% intervals")
fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
plt.show()

# %% [markdown]
# Read it from left to right.
#
# - **By the mode, order helps when labels are few.** On 200 knees all three methods gain. But the
#   head gains three times as much as either loss, and the losses' gains are gone by 1,000 labels.
# - **A better reading takes most of that away**, since it helps cross-entropy most. On 200 knees it
#   lifts cross-entropy from 0.41 to 0.54, which is more than any head or loss gave.
# - **Under the primary score, transport loses** on the knees at every size, though with 200 labels
#   only through the temperature. The energy score stays near zero: it repairs the loss, and does
#   little more.
#
# The lower right panel shows a flaw in our own plan. A network trained by transport keeps little but
# its winning grade, and a temperature magnifies the rest, which can be noise. On a table or two that
# ruins the grades, and the intervals run off the page. So we added the middle column, which has no
# temperature, after we had seen the results. There every interval for transport stops short of the
# margin.

# %%
few = scores.loc["knees"].query("size == 200")
assert (few.loc["mode"].loc[list(LINES), "qwk_diff_low"] > 0).all()
assert few.qwk["tuned", "ce"] > few.loc["mode", "qwk"].max()
assert (scores.loc["knees", "tuned", "huber-smooth"]["qwk_diff_high"] < 0).all()
for data in "knees", "tables", "large tables":
    assert (scores.loc[data, "thresholds", "huber-smooth"]["qwk_diff_high"] < 0.02).all()

# %% [markdown]
# ## Predict, then move the slider
#
# Why does the reading matter most when labels are few? A grader that has seen little is unsure, and
# its chances are spread out. Below is a knee that is probably of grade 3, and $\eta$ spreads its
# chances.
#
# **Predict:** as $\eta$ grows, which of the step, linear and squared costs leave grade 3, and in which
# direction? What does that do to the spread of a grader's answers, and so to QWK?

# %%
wt.explore.best_prediction([0.02, 0.08, 0.2, 0.5, 0.2])

# %% [markdown]
# The mode stays, but it rests on a lead that gets ever smaller, so a little error in the chances sends
# it to any grade. The median and the mean are steadier, but drift to the middle, and lesson 12 showed
# that timid answers lower QWK. Thresholds take the steady mean and spread it out again.
#
# ## The verdicts
#
# These are the primary score's, for the claims whose published gain is 0.01 or more. The tables are
# now all that allow a size: 15, 10 and 7. Sinkhorn's loss is slow, and ran at one size only.

# %%
claims = wt.datasets.results("study/claims").query("reading == 'tuned' and score == 'qwk'")


def verdicts(rows, *sets):
    table = rows[rows["data"].isin(sets)].set_index(["claim", "data", "size"])["verdict"]
    return table.str.replace(r" beyond.*", "", regex=True).unstack([1, 2], "", sort=False)


lius = claims.query("published >= 0.01")
assert not (lius.query("method == 'huber-smooth'")["verdict"] == "a gain").any()
verdicts(lius, "knees", "tables")

# %% [markdown]
# "No gain" means none beyond the margin. Neither claim for transport is confirmed anywhere. The exact
# loss clearly beats Sinkhorn's only when the blur is ten times the cost of a step. Stick-breaking's
# one gain, of 0.011, is among dozens of intervals, of which one in twenty should miss.
#
# Binned measurements may behave unlike real ratings, so we also keep the two kinds apart. At 100
# rows, transport loses on the natural scales, and gains nothing on the binned ones. At the larger
# sizes there are too few natural scales to tell.

# %%
apart = verdicts(
    claims.query("baseline == 'ce' and size == 100"), "natural tables", "binned tables"
)
assert apart.loc["transport beats cross-entropy"].tolist() == ["no gain", "a loss"]
apart

# %% [markdown]
# ### The head and the loss together
#
# If order helps in the head and in the loss, do the two add up? We trained the cumulative link by
# each loss, and hold it against the same head trained by cross-entropy.

# %%
together = claims.query("baseline == 'cumulative-link' and data in ['knees', 'tables']")
assert set(together["verdict"]) == {"no gain beyond 0.02", "a loss"}
verdicts(together, "knees", "tables")

# %% [markdown]
# They do not. Once the head knows the order, neither loss adds as much as 0.02, at any size. But the
# head does protect transport from most of the harm that it does under a softmax.
#
# ### A network that learns its own features
#
# So far only heads and small networks have learned. The paper trains a deep one, so we also fine-tuned
# all of ResNet-18 on the 5,778 knees: for three epochs, on a small crop round the joint, from three
# seeds. Each method chose between two learning rates, and all took the higher.

# %%
tuned = scores.loc["knees, fine-tuned"]
assert tuned.qwk_diff_high["tuned", "huber-smooth"].item() < 0
assert tuned.qwk_diff_high["mode", "cumulative-link"].item() < 0
tuned.loc[["mode", "tuned"], ["qwk", "qwk_diff", "qwk_diff_low", "qwk_diff_high"]].round(3)

# %% [markdown]
# Transport loses again, by 0.05. And the link's advantage has gone: by the mode it now loses, so it is
# no rule for every network. Notice the level, too. Cross-entropy scored 0.73 on frozen features, and
# even this brief training gives 0.79. `recommended`, trained for longer on a larger crop, reaches
# 0.83. With thousands of labels, better features are worth more than any loss that we tried.
#
# ## Exercises
#
# **25.1 By hand.** How many seeds does it take before their range holds the truth at least 95% of the
# time?

# %% tags=["exercise"]
seeds_by_hand = None

check_hand = wt.check.value(
    next(n for n in range(2, 20) if stats.binomtest(0, n).pvalue <= 0.05),
    hint="The range misses when all the seeds fall on one side, and there are two sides.",
)
check_hand(seeds_by_hand)

# %% tags=["solution"]
# Solution 25.1
# Six seeds miss with chance 2/64, and five with 2/32, which is just too often.
assert check_hand(6)
# A common slip is to count only one side.
assert not check_hand(5)

# %% [markdown]
# **25.2 The link's probabilities.** Given a score and the cuts, return the chance of each grade.


# %% tags=["exercise"]
def link_chances(z, cuts):
    return None


check_link = wt.check.function(
    lambda z, cuts: np.diff(stats.logistic(z).cdf(np.r_[-np.inf, cuts, np.inf])),
    [(rng.normal(), np.sort(rng.normal(size=n))) for n in range(1, 7)],
    hint="The formula gives running totals. The last total is 1.",
)
check_link(link_chances)


# %% tags=["solution"]
# Solution 25.2
# The cuts are in order, so no difference is negative. Lesson 10's multi-task head
# had a score for each cut, and no such promise.
def link_chances(z, cuts):
    return np.diff(special.expit(cuts - z), prepend=0, append=1)


assert check_link(link_chances)
# A common slip is to swap the sign, so that a higher score gives a lower grade.
assert not check_link(lambda z, cuts: link_chances(-z, cuts))

# %% [markdown]
# **25.3 A small investigation.** At 400 rows, transport's mean gain is $-0.085$, and yet its verdict
# is "cannot be told". Name the one table that is to blame: without it, the interval stops short of the
# margin. May we leave it out of the report?

# %% tags=["exercise"]
by_table = wt.datasets.results("study/tables").query("size == 400")
by_table = by_table.pivot(index="table", columns="method", values="qwk")
gains = by_table["huber-smooth"] - by_table["ce"]
culprit = None

check_culprit = wt.check.claim(
    lambda name: stats.ttest_1samp(gains.drop(name), 0).confidence_interval().high < 0.02,
    hint="A value far from the rest widens the interval, on both sides.",
)
check_culprit(culprit)

# %% tags=["solution"]
# Solution 25.3
# Dropping transport's worst result makes the case against it stronger. We may not:
# the rule came first, and a table that we drop after looking makes any claim easy.
assert check_culprit(gains.idxmin())
# A common guess is the table on which transport does best.
assert not check_culprit(gains.idxmax())

# %% [markdown]
# ## Summary
#
# - Liu's loss helped in one corner: few labels, a softmax head, and a reading that was not tuned.
# - There, order in the head gave more than order in the loss, and the two did not add up. Tuning the
#   reading gave more than either. With many labels, so did fine-tuning the features.
# - The energy score is a safe way to use a cost. It is seldom better than cross-entropy.
# - These are other data, and smaller networks, than the paper's. They do not refute its own table.
#
# | Symbol | Meaning |
# |---|---|
# | $m$, $s$, $n$ | mean, standard deviation and number of the seeds' gains |
# | $z$, $c_k$ | a case's score; the cut above grade $k$ |
#
# **References.** X. Liu et al., "Unimodal-uniform Constrained Wasserstein Training for Medical
# Diagnosis", 2019, Table 1. P. McCullagh, "Regression Models for Ordinal Data", Journal of the Royal
# Statistical Society B 42, 1980. Student, "The Probable Error of a Mean", Biometrika 6, 1908. Data:
# knees from the Osteoarthritis Initiative (Chen, 2018; CC BY 4.0), and tables compiled by Cena and
# Gagolewski.
#
# **Next:** [23. From probabilities to decisions](23_decisions.ipynb) ends the grading track.
