# %% [markdown]
# # 3. Smoothed targets
#
# **What should the target be, if graders make mistakes?**
#
# A one-hot target says that the label is certain. But disease does not come in five boxes, and two
# doctors often put the same eye on different sides of a line. Liu et al. answer by spreading a
# little of the target's mass to the other grades, in the pattern of a grader's mistakes. This is a
# form of **label smoothing**.
#
# In about 45 minutes you will
#
# - build that target from a story about two kinds of mistake, and check it by simulation;
# - learn what its three settings do;
# - compare two readings of the paper's recipe;
# - see what smoothing changes in a loss, and what it leaves as it was.
#
# You need the linear program of [lesson 1](01_linear_program.ipynb). From
# [lesson 2](02_one_hot_targets.ipynb) you need the softmax, cross-entropy, proper scoring rules,
# and the one-hot formula.

# %%
import matplotlib.pyplot as plt
import numpy as np
import torch

import wtools as wt

wt.plots.use_style()
np.set_printoptions(precision=4, suppress=True)
rng = np.random.default_rng(0)

# %% [markdown]
# ## By hand
#
# The paper names two kinds of **label noise**, and we can get its target from a story about them.
# Picture a grader at work. With each image, one of three things happens.
#
# - She sees the grade clearly, and writes it down.
# - She hesitates, and picks a grade *near* the true one, which may still be the true one. This is
#   **inlier noise**, and its probability is $\xi$ (xi).
# - Something goes wrong that has nothing to do with the eye, such as a slip of the mouse or two
#   files swapped. Every grade is then equally likely. This is **outlier noise**, and its
#   probability is $\eta$ (eta).
#
# Take three grades, a true grade of 2, and a grader on a very bad day: $\xi = 0.65$ and
# $\eta = 0.15$. When she hesitates, let each step from the truth be three times less likely, so
# that grades 0, 1 and 2 share that 0.65 in the ratio 1 : 3 : 9. What is the probability of each
# label?
#
# | What happens | Probability | Label 0 | Label 1 | Label 2 |
# |---|---|---|---|---|
# | she sees clearly | 0.20 | 0 | 0 | 0.20 |
# | she hesitates | 0.65 | 0.05 | 0.15 | 0.45 |
# | an accident | 0.15 | 0.05 | 0.05 | 0.05 |
# | **in all** | 1 | **0.1** | **0.2** | **0.7** |
#
# That is the target of our running example. It was a smoothed label all along.

# %% [markdown]
# ## The derivation
#
# In general, let each step from the true grade $y$ multiply the probability by $e^{-1/\tau}$, which
# was 1/3 above. The **width** $\tau$ (tau) is measured in grades. A hesitating grader then picks
# grade $j$ with probability
#
# $$p_j = \frac{e^{-|j - y| / \tau}}{\sum_k e^{-|k - y| / \tau}}.$$


# %%
def unimodal(n, y, tau):
    weights = np.exp(-np.abs(np.arange(n) - y) / tau)
    return weights / weights.sum()


# %% [markdown]
# Now add up the three cases, each times its probability, as we did in the table. With $\delta_{jy}$
# for the one-hot target (1 if $j = y$, and 0 otherwise), the **smoothed target** is
#
# $$t_j = (1 - \xi - \eta) \, \delta_{jy} + \xi \, p_j + \frac{\eta}{N}.$$


# %%
def smoothed(n, y, xi=0.15, eta=0.05, tau=1.0):
    return (1 - xi - eta) * np.eye(n)[y] + xi * unimodal(n, y, tau) + eta / n


by_hand = smoothed(3, 2, xi=0.65, eta=0.15, tau=1 / np.log(3))
print("the bad day:", by_hand)
assert np.allclose(by_hand, [0.1, 0.2, 0.7])

# %% [markdown]
# A histogram with one peak, such as $p$, is **unimodal**, and a flat one is **uniform**: hence the
# "unimodal-uniform" in the paper's title. The paper's settings, $\xi = 0.15$, $\eta = 0.05$ and
# $\tau = 1$, are the defaults above, and are much gentler than our bad day. Here is what they give
# for five grades, as in its Figs. 4 and 5.
#
# The targets make the rows of a table, the **noise transition matrix**: the probability of each
# label, given the truth. In training the truth is unknown, so the doctor's label stands in for $y$.
# We will see the price of that.

# %% alt="The unimodal distribution p at grade 2; the smoothed target, with 0.88 on grade 2 and a little on each other grade; and the table of all five targets."
table = wt.Smoothing(xi=0.15, eta=0.05, tau=1.0).table(5)

fig, (left, middle, right) = plt.subplots(1, 3, figsize=(9, 2.9))
for ax, masses, role in (left, unimodal(5, 2, 1.0), "contrast"), (middle, table[2], "target"):
    ax.bar_label(ax.bar(range(5), masses, color=wt.plots.COLOURS[role]), fmt="%.2f")
    ax.set(xlabel="grade", ylabel="mass", xticks=range(5), ylim=(0, 1))
left.set_title("The unimodal $p$, for grade 2")
middle.set_title("The target $t$, for grade 2")
wt.plots.matrix(right, table, rows="true grade $y$", columns="grade $j$")
right.set_title("All five targets")
plt.show()

# %% [markdown]
# Notice that the true grade keeps 0.88, and not $1 - \xi - \eta = 0.80$. Both kinds of noise
# sometimes land on it.

# %% [markdown]
# ## The check
#
# First, is the formula true to the story? Let us act the story out with random numbers. Our
# hesitating grader knows nothing of $p$. She thinks of any grade, accepts it with probability
# $e^{-d/\tau}$ if it is $d$ away from the truth, and otherwise thinks again. (This is *rejection
# sampling*.)


# %%
def simulated_labels(n, y, xi, eta, tau, count=100_000):
    thoughts = rng.integers(n, size=2 * n * count)  # Enough to accept `count` of them.
    accepted = thoughts[rng.random(len(thoughts)) < np.exp(-np.abs(thoughts - y) / tau)]
    case = rng.choice(3, size=count, p=[1 - xi - eta, xi, eta])
    return np.choose(case, [y, accepted[:count], rng.integers(n, size=count)])  # Pick by case.


for y in range(5):
    shares = np.bincount(simulated_labels(5, y, 0.15, 0.05, 1.0)) / 100_000
    print(f"true grade {y}: simulated {shares}   formula {smoothed(5, y)}")
    assert np.abs(shares - smoothed(5, y)).max() < 0.005  # Five standard errors.

# %% [markdown]
# Second, how far has the target moved? One side of this transport is one-hot, so there is one plan,
# and lesson 2 gives its cost. The kept mass costs nothing, and each kind of noise adds a term:
#
# $$W(t, \text{one-hot}) = \xi \sum_j p_j \, f(|j - y|) + \frac{\eta}{N} \sum_j f(|j - y|).$$
#
# We check this, and the table in wtools, on 200 random settings with the squared cost.


# %%
def noise_costs(n, y, xi=0.15, eta=0.05, tau=1.0):
    costs = (np.arange(n) - y) ** 2
    return xi * unimodal(n, y, tau) @ costs, eta * costs.mean()


for n in rng.integers(2, 9, size=200):
    y, (xi, eta, _), tau = rng.integers(n), rng.dirichlet([1, 1, 1]), rng.uniform(0.2, 5)
    target = wt.Smoothing(xi, eta, tau).table(n)[y]
    assert np.allclose(target, smoothed(n, y, xi, eta, tau))
    exact = wt.solve_lp(target, np.eye(n)[y], wt.Power(2)).value
    assert abs(sum(noise_costs(n, y, xi, eta, tau)) - exact) < 1e-9
print("Our formulas, wtools and the linear program agree on 200 settings.")
print("At grade 0, inliers cost {:.2f} and outliers {:.2f}.".format(*noise_costs(5, 0)))

# %% [markdown]
# Outliers are a third as common as inliers, yet at grade 0 they cost more, because they go so far.
# To a loss that counts distance, a small $\eta$ is not a small matter.

# %% [markdown]
# ## Predict, then move the slider
#
# **Predict:** as $\tau$ shrinks, where does the inlier mass go? As it grows, what does inlier noise
# turn into? And if the true grade is 0, is the target's mean still 0?

# %%
wt.explore.smoothed_target()

# %% [markdown]
# A narrow $p$ hands its mass back to the true grade, and a wide one is just more outlier noise.
# So quite different settings can give nearly the same target. At the end of the scale, mistakes
# can go only one way, and the mean is pulled inwards.

# %%
assert np.allclose(smoothed(5, 2, tau=0.01), smoothed(5, 2, xi=0))
assert np.allclose(smoothed(5, 2, tau=1e6), smoothed(5, 2, xi=0, eta=0.2))
print("the mean of each target:", (table @ np.arange(5)).round(2))

# %% [markdown]
# ## Two readings of the paper
#
# The paper evaluates $e^{-d/\tau}$ at each grade, and this is then "processed by a softmax
# normalization". But a softmax has an exponential of its own. So this can mean either of
#
# $$p = \mathrm{softmax}(-d / \tau) \qquad \text{or} \qquad p = \mathrm{softmax}(e^{-d / \tau}).$$
#
# The first, the exponential reading, is our $p$. The second, the literal reading, takes the
# exponential twice. Its logits all lie between 0 and 1, so no grade can ever be more than $e$ times
# as likely as another.

# %% alt="For widths 0.2, 1 and 5, the exponential reading goes from a spike to nearly flat. The literal reading never rises above about 0.4."
fig, axes = plt.subplots(1, 3, figsize=(9, 2.6), sharey=True)
for ax, tau in zip(axes, [0.2, 1, 5], strict=True):
    for reading, line in {"exponential": "o-", "literal": "s--"}.items():
        p = wt.Smoothing(xi=1, eta=0, tau=tau, reading=reading).table(5)[2]
        ax.plot(p, line, label=reading)
        assert reading == "exponential" or p.max() / p.min() < np.e
    ax.set(title=rf"$\tau$ = {tau}", xlabel="grade", xticks=range(5), ylim=(0, 1.05))
axes[0].set_ylabel("inlier noise $p$")
axes[-1].legend()
plt.show()

# %%
literal = wt.Smoothing(reading="literal").table(5)
print("exponential:", table[2], "\nliteral:    ", literal[2])
assert np.allclose(table[2], [0.020118, 0.037503, 0.884760, 0.037503, 0.020118], atol=1e-6)
assert np.allclose(literal[2], [0.031746, 0.037439, 0.861630, 0.037439, 0.031746], atol=1e-6)

# %% [markdown]
# Under the literal reading, a mistake of two grades is nearly as likely as a mistake of one, which
# is hardly inlier noise. The caption of the paper's Fig. 4 speaks of a normalised exponential, so
# we believe that the first reading is meant, and it is our default. We cannot be sure, so wtools
# has both.

# %% [markdown]
# ## Using the target
#
# Cross-entropy takes any target. Average it over the labels that the grader might have written,
# and you have the paper's Eq. 4:
#
# $$-\sum_j t_j \log s_j.$$
#
# With $\xi = 0$, this is the ordinary label smoothing of Szegedy et al. (2016), which torch has
# built in. Here are the three models that tied in lesson 2, where the true grade was 3.

# %%
models = {
    "near": np.array([0.05, 0.05, 0.25, 0.4, 0.25]),
    "vague": np.array([0.15, 0.15, 0.15, 0.4, 0.15]),
    "far": np.array([0.45, 0.05, 0.05, 0.4, 0.05]),
}
predictions = np.array(list(models.values()))
uniform, both = -np.log(predictions) @ smoothed(5, 3, xi=0), -np.log(predictions) @ table[3]
transport = wt.solve_lp(predictions, table[3], wt.Linear()).value
assert uniform.argmin() == 1 and both.argmin() == 0 and (np.diff(transport) > 0.25).all()

# %%
label_smoothing = torch.nn.CrossEntropyLoss(label_smoothing=0.05, reduction="none")
assert np.allclose(uniform, label_smoothing(torch.tensor(predictions).log(), torch.tensor([3] * 3)))
print("model   cross-entropy: outliers only   both kinds   linear transport cost")
for row in zip(models, uniform, both, transport, strict=True):
    print("{:5} {:30.3f} {:12.3f} {:23.3f}".format(*row))

# %% [markdown]
# Outlier smoothing alone knows nothing of order, and likes the vague model best. With inlier noise,
# cross-entropy puts the near model first, by a whisker. Transport separates all three clearly.
#
# But see how we got that last column: by the linear program. The target is no longer one-hot, so
# there are many plans again, and the one-hot formula is lost. The next three lessons win back a
# formula.

# %% [markdown]
# ## Where it fails
#
# **It answers the question backwards.** Our story gives the probability of each *label*, given the
# true grade. In training we hold a label, and want the probability of each *true grade*: the
# **posterior**. Bayes' rule turns one into the other. If a share $\pi_y$ of eyes truly has grade
# $y$ (the **prior**), and $t^{(y)}$ is row $y$ of the table,
#
# $$\mathrm{Pr}(\text{truth } y \mid \text{label } j) = \frac{\pi_y \, t^{(y)}_j}{\sum_k \pi_k \, t^{(k)}_j}.$$
#
# Our table is nearly symmetric, so the smoothed target is close to this if the grades are equally
# common. But try an invented screening clinic, where most eyes are healthy, and an eye that is
# labelled 4.

# %% alt="With equally common grades, Bayes' rule nearly matches the smoothed target for label 4. In a clinic of mostly healthy eyes, it puts about a quarter of the mass on grade 0."
clinics = {
    "Equally common grades": np.full(5, 0.2),
    "Mostly healthy eyes": [0.75, 0.08, 0.12, 0.03, 0.02],
}
fig, axes = plt.subplots(1, 2, figsize=(8, 2.8), sharey=True)
for ax, (name, shares) in zip(axes, clinics.items(), strict=True):
    bayes = shares * table[:, 4] / (shares @ table[:, 4])
    wt.plots.histograms(ax, bayes, table[4], labels=("posterior", "smoothed target"))
    ax.set(title=name, xlabel="true grade, given the label 4")
    print(f"{name}: grade 0 has posterior {bayes[0]:.2f}, and target mass {table[4, 0]:.2f}")
assert bayes[0] > 0.25 > 20 * table[4, 0]
plt.show()

# %% [markdown]
# Accidents are rare, but healthy eyes are so common that they supply over a quarter of the 4s. The
# smoothed target is a useful softening, but it is not the posterior.
#
# **It does not make the transport loss proper.** In lesson 2, labels with shares $q$ drove the
# prediction to certainty of grade 2. With those labels smoothed, the average loss is
# $\sum_y q_y W(s, t^{(y)})$. We would like it to be least at $q$, or at its smoothed form
# $\sum_y q_y t^{(y)}$. But the target of grade 2 beats both.

# %%
q = np.array([0.35, 0.1, 0.3, 0.15, 0.1])
candidates = {"q": q, "q, smoothed": q @ table, "the target of grade 2": table[2]}
losses = {name: q @ wt.solve_lp(s, table, wt.Linear()).value for name, s in candidates.items()}
for name, loss in losses.items():
    print(f"average linear cost {loss:.2f} for {name}")
assert min(losses, key=losses.get) == "the target of grade 2"

# %% [markdown]
# Whether smoothing helps a real network is a matter for experiment.
# [Lesson 13](13_label_noise.ipynb) runs one.

# %% [markdown]
# ## Exercises
#
# **3.1 By hand.** There are five grades, and the truth is 2. Let $\xi = 0.5$ and $\eta = 0.1$, and
# let each step from the truth halve a hesitating grader's probability. Give the target, as a list
# of five numbers.

# %% tags=["exercise"]
target_by_hand = None

check_hand = wt.check.value(
    wt.Smoothing(0.5, 0.1, 1 / np.log(2)).table(5)[2],
    hint="The ratio is 1 : 2 : 4 : 2 : 1. The true grade gets a share of all three parts.",
)
check_hand(target_by_hand)

# %% tags=["solution"]
# Solution 3.1
# Here p is 0.1, 0.2, 0.4, 0.2, 0.1. Halve it, add 0.02 to all, and 0.4 to grade 2.
assert check_hand([0.07, 0.12, 0.62, 0.12, 0.07])
# A common slip is to give the true grade only the kept mass. The result does not sum to 1.
assert not check_hand([0.07, 0.12, 0.4, 0.12, 0.07])

# %% [markdown]
# **3.2 A second opinion.** Two graders with the same table each label an eye of true grade $y$,
# without conferring. Write a function for the probability that they agree. A clinic can measure its
# average over all eyes, without knowing any true grade. What do the paper's settings give for grade
# 2?


# %% tags=["exercise"]
def agreement(table, y):
    return None


check_agreement = wt.check.function(
    lambda table, y: np.outer(table[y], table[y]).trace(),
    [(wt.Smoothing(xi, 0.1).table(n), n // 3) for n in range(2, 8) for xi in (0, 0.15, 0.6)],
    hint="They can also agree on a wrong grade.",
)
check_agreement(agreement)


# %% tags=["solution"]
# Solution 3.2
# Add up, over the labels, the probability that both write that label.
def solution_agreement(table, y):
    return (table[y] ** 2).sum()


assert check_agreement(solution_agreement)
# With the paper's settings, they agree on 79% of eyes of grade 2.
assert round(solution_agreement(wt.Smoothing().table(5), 2), 2) == 0.79
# A common slip is to count only the case in which both are right.
assert not check_agreement(lambda table, y: table[y, y] ** 2)

# %% [markdown]
# **3.3 A small investigation.** The dots below are a simulated grader's shares of each label, for
# one true grade at a time. With the sliders, find a `wt.Smoothing(xi, eta, tau)` whose table is
# within 0.01 of the dots, for *every* true grade. Which true grade tells you the most about $\eta$?


# %%
def unknown_graders_counts():
    draws = np.random.default_rng(3)
    hidden = wt.Smoothing(*draws.uniform([0.3, 0.05, 0.5], [0.6, 0.15, 0.9]))
    return draws.multinomial(100_000, hidden.table(5))


wt.explore.smoothed_target(counts=unknown_graders_counts())

# %% tags=["exercise"]
my_smoothing = None

dots = unknown_graders_counts() / 100_000
check_fit = wt.check.claim(
    lambda smoothing: np.abs(smoothing.table(5) - dots).max() < 0.01,
    hint="Set eta from the grade furthest from the truth, and then trade xi against tau.",
)
check_fit(my_smoothing)

# %% tags=["solution"]
# Solution 3.3
# Take true grade 0. Few inliers reach grade 4, so that dot is about eta / 5.
assert check_fit(wt.Smoothing(xi=0.33, eta=0.07, tau=0.82))
# Matching the mass on the true grade is not enough: this has no inliers at all.
assert not check_fit(wt.Smoothing(xi=0, eta=0.25))

# %% [markdown]
# ## Summary
#
# - A smoothed target mixes the label, a unimodal distribution for inlier noise, and a uniform one
#   for outlier noise.
# - The paper's unimodal distribution can be read in two ways. Ours is the normalised exponential.
# - The target is the probability of a label given the truth. Read as a posterior, it assumes that
#   the grades are about equally common.
# - Cross-entropy takes the new target as it is. Transport needs a new formula.
#
# | Symbol | Meaning |
# |---|---|
# | $\xi$, $\eta$ | shares of inlier and of outlier noise |
# | $p$, $\tau$ | the unimodal distribution of inlier noise, and its width in grades |
# | $t$ | the smoothed target (the paper's $\bar{\mathbf{t}}$) |
#
# **References.** Szegedy et al. (2016); Liu et al., sections 3.2 and 4.2. See the
# [bibliography](bibliography.ipynb) and the [glossary](glossary.ipynb).
#
# **Next:** [4. Linear cost](04_linear_cost.ipynb).
