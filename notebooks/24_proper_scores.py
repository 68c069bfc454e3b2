# %% [markdown]
# # 24. Repairing the loss: proper scores
#
# **Can a transport cost ask for honest probabilities?**
#
# Lesson 14 found the flaw in Liu's Eq. 3: when labels are uncertain, its best prediction is total
# certainty. Cross-entropy has no such flaw, but it knows nothing of the order of the grades. One
# more term gives us both, for most costs but not for all.
#
# In about 40 minutes you will
#
# - derive the energy score, and test with one eigenvalue whether it is proper;
# - find the scores of Brier and Cramér inside it;
# - travel from Eq. 3 to the energy score by Sinkhorn's regularisation.
#
# You need [lesson 7](07_sinkhorn.ipynb), [lesson 14](14_collapse.ipynb), and the eigenvalues of a
# symmetric matrix.

# %%
import matplotlib.pyplot as plt
import numpy as np
import ot
import pandas as pd
import torch
from scipy import linalg, optimize, special, stats

import wtools as wt

wt.plots.use_style()
rng = np.random.default_rng(0)

# %% [markdown]
# ## By hand
#
# Images that look alike must share a prediction $s$. Let their labels follow $q = (0.7, 0.2, 0.1)$.
# A loss is a **proper scoring rule** if no prediction has a lower mean loss than $s = q$, and
# **strictly proper** if every other has a higher one.
#
# Eq. 3 is the mean cost between a grade drawn from $s$ and the label. Under the linear cost, the
# honest prediction pays 0.6, and certainty in grade 0 pays 0.4. So Eq. 3 is not proper: it charges
# for spread, even when the spread is the truth.
#
# Then let us refund some of that charge. Measure a prediction's spread by the mean cost between two
# grades that are both drawn from $s$, and give back half of it.
#
# | Prediction | Eq. 3 | Spread | Eq. 3, less half the spread |
# |---|---|---|---|
# | honest, $(0.7, 0.2, 0.1)$ | 0.6 | 0.6 | **0.3** |
# | certain, $(1, 0, 0)$ | **0.4** | 0 | 0.4 |
# | vague, $(0.5, 0, 0.5)$ | 1 | 1 | 0.5 |

# %%
q, C = np.array([0.7, 0.2, 0.1]), wt.Linear().matrix(3)
rows = [(s @ C @ q, s @ C @ s) for s in np.array([q, [1, 0, 0], [0.5, 0, 0.5]])]
assert np.allclose(rows, [(0.6, 0.6), (0.4, 0), (1, 1)])

# %% [markdown]
# Honesty now wins. But why a half, and does it always work?
#
# ## The derivation
#
# Let the cost matrix $C$ be symmetric, with zeros on its diagonal. The **energy score** (Gneiting
# and Raftery, 2007) of $s$ against a target $t$ is
#
# $$E(s, t) = s^\top C t - \tfrac{1}{2} s^\top C s - \tfrac{1}{2} t^\top C t
# = -\tfrac{1}{2} (s - t)^\top C (s - t).$$
#
# For a one-hot $t$, the first term is Eq. 3 and the last is zero. The half is what completes the
# square.


# %%
def energy(s, t, C):
    return -(s - t) @ C @ (s - t) / 2


pairs = wt.check.histogram_pairs(100, zeros=False)
for s, t in pairs:
    C, label = wt.Power(1.5).matrix(len(s)), np.eye(len(s))[t.argmax()]
    assert np.isclose(energy(s, label, C), wt.solve_lp(s, label, C).value - s @ C @ s / 2)
    ours = wt.EnergyLoss(wt.Power(1.5))(torch.tensor(s).log(), torch.tensor(t))
    assert np.isclose(ours, energy(s, t, C))
print(f"The formula, wtools and the linear program agree on {len(pairs)} pairs.")

# %% [markdown]
# Now average over one-hot labels drawn from $q$. The first term is linear in the label, so the mean
# loss is $s^\top C q - \frac{1}{2} s^\top C s$. Subtract the mean loss of the honest prediction,
# $\frac{1}{2} q^\top C q$, and the square appears again:
#
# $$\text{the price of saying } s \text{ and not } q = -\tfrac{1}{2} v^\top C v, \qquad v = s - q.$$
#
# Both histograms sum to 1, so $v$ sums to 0. And any $v$ that sums to 0 is, if scaled down, the
# difference of two histograms. So **the score is proper exactly when $v^\top C v \le 0$ for every
# $v$ that sums to 0**, and strictly proper when this is below 0 for every such $v \ne 0$. Such a
# matrix is called *conditionally negative definite*.
#
# ## The eigenvalue test
#
# Let the columns of $B$ be an orthonormal basis of the vectors that sum to 0, so that $v = Bw$.
# Over unit vectors $w$, the most that $w^\top (B^\top C B) \, w$ can be is the largest eigenvalue of
# $B^\top C B$. One number decides.


# %%
def worst_direction(C):
    B = linalg.null_space(np.ones((1, len(C))))
    values, vectors = np.linalg.eigh(B.T @ C @ B)
    return values[-1], B @ vectors[:, -1]


costs = {"step": wt.Step(), "root": wt.Power(0.5), "linear": wt.Linear()}
costs |= {"Huber, knee 1": wt.Huber(1), "Huber, knee 2": wt.Huber(2)}
costs |= {"squared": wt.Power(2), "cubed": wt.Power(3)}

# %% [markdown]
# For a judge, a general minimiser that knows nothing of eigenvalues looks for a prediction that
# beats the truth. We use the specks of lesson 14.

# %%
specks, table = np.array([0.4, 0.05, 0.35, 0.15, 0.05]), {}


def saving_by_lying(C):
    def mean_loss(logits):
        return specks @ [energy(special.softmax(logits), label, C) for label in np.eye(5)]

    least = min(optimize.minimize(mean_loss, start).fun for start in rng.normal(size=(4, 5)))
    return max(mean_loss(np.log(specks)) - least, 0)


# %%
for name, cost in costs.items():
    loss, saving = wt.EnergyLoss(cost), saving_by_lying(cost.matrix(5))
    assert np.isclose(worst_direction(cost.matrix(5))[0], loss.eigenvalue(5))
    assert loss.is_proper(5) == (saving < 1e-9)
    table[name] = loss.eigenvalue(5), saving, loss.is_proper(5), loss.is_proper(5, strictly=True)
columns = ["eigenvalue", "saving by lying", "proper", "strictly"]
pd.DataFrame.from_dict(table, orient="index", columns=columns).round(4)

# %% [markdown]
# Lying pays just where the eigenvalue is positive. `wt.EnergyLoss` makes this test itself, and warns
# if its cost fails. Notice that convexity does not decide: both Huber costs are convex.
#
# ### Where it fails
#
# Take $v = (1, -2, 1)$, which moves mass from the middle of three grades to both ends. Then
# $v^\top C v = 2 f(2) - 8 f(1)$. Under the squared cost this is 0, so the move is free: that score
# sees only the mean. Under any steeper power it is positive, so the score pays for the wrong answer.

# %%
q, lie = np.array([0.2, 0.6, 0.2]), np.array([0.5, 0, 0.5])
for power in 1, 2, 3:
    C = wt.Power(power).matrix(3)
    honest, lying = (q @ [energy(s, label, C) for label in np.eye(3)] for s in (q, lie))
    print(f"d^{power}: mean loss {honest:.2f} for the truth, and {lying:.2f} for the lie")
    assert np.sign(round(lying - honest, 9)) == 2 - power

# %% [markdown]
# Every power between 0 and 2 is strictly proper, on any scale (Székely and Rizzo, 2013).
#
# ## Predict, then move the slider
#
# The first slider sets the refund: 0 is Eq. 3, and 1 is the energy score.
#
# **Predict:** as the reward rises, does the best prediction jump to $q$, or spread out by degrees?
# What will a reward above 1 do? Then leave the reward at 1, and raise the exponent past 2.

# %%
wt.explore.energy_score(specks)

# %% [markdown]
# It spreads outwards from the median, meets $q$ at a reward of exactly 1, and then flees to the ends
# of the scale. At a reward of 1 it stays on $q$ for every exponent below 2. At 2 it shows one of
# many ties, and beyond 2 the truth loses.
#
# ## Two old friends
#
# **The step cost** has $C_{ij} = 1$ off the diagonal. Since $v$ sums to 0, $v^\top C v =
# (\sum_i v_i)^2 - \sum_i v_i^2 = -\sum_i v_i^2$. That gives half the score of Brier (1950):
#
# $$E(s, t) = \tfrac{1}{2} \sum_i (s_i - t_i)^2.$$
#
# **The linear cost** counts the cuts between two grades. So $C$ is a sum of matrices, one for each
# cut $k$, with a 1 wherever $i$ and $j$ lie on opposite sides. Below that cut $v$ sums to
# $S_k - T_k$, the gap between the cumulative distribution functions, and above it to the opposite.
# So the cut adds $-2 (S_k - T_k)^2$ to $v^\top C v$, and
#
# $$E(s, t) = \sum_k (S_k - T_k)^2.$$
#
# This is Cramér's distance, which lesson 5 took care to tell apart from a transport cost. Weather
# forecasters know it as the **ranked probability score** (Epstein, 1969), and often divide it by
# $N - 1$, as our `rps` does. So the methods `energy` and `cramer` are one loss.

# %%
for s, t in pairs:
    step, linear = wt.Step().matrix(len(s)), wt.Linear().matrix(len(s))
    scipys = stats.energy_distance(range(len(s)), range(len(s)), s, t) ** 2 / 2
    assert np.isclose(energy(s, t, step), np.sum((s - t) ** 2) / 2)
    assert np.allclose(energy(s, t, linear), [np.sum(np.cumsum(s - t) ** 2), scipys])
print("Both identities hold, and SciPy's energy distance agrees with the second.")

# %% [markdown]
# ## Sinkhorn is the bridge
#
# Lesson 7 blurred the cheapest plan with entropy. Write that problem, with its penalty included, as
#
# $$W_\varepsilon(s, t) = \min_P \; \sum_{ij} P_{ij} C_{ij}
# + \varepsilon \sum_{ij} P_{ij} \log \frac{P_{ij}}{s_i t_j}.$$
#
# A blurred plan has a cost even from $s$ to itself. The **Sinkhorn divergence** takes that off:
#
# $$D_\varepsilon(s, t) = W_\varepsilon(s, t) - \tfrac{1}{2} W_\varepsilon(s, s)
# - \tfrac{1}{2} W_\varepsilon(t, t).$$


# %%
def entropic(s, t, C, reg):
    P = wt.sinkhorn(s, t, C, reg=reg, tol=1e-9 if reg > 1 else 1e-4).plan
    return np.sum(P * C) + reg * special.rel_entr(P, np.outer(s, t)).sum()


def divergence(s, t, C, reg):
    return entropic(s, t, C, reg) - (entropic(s, s, C, reg) + entropic(t, t, C, reg)) / 2


for s, t in pairs[:20]:
    C = wt.Linear().matrix(len(s))
    assert np.isclose(entropic(s, t, C, 2.0), ot.solve(C, s, t, reg=2.0, reg_type="KL").value)

# %% [markdown]
# POT agrees. Now look at the two ends (Ramdas, García Trillos and Cuturi, 2017; Feydy et al., 2019).
#
# - As $\varepsilon \to 0$ the penalty vanishes, and staying in place is free. So $D_\varepsilon$
#   tends to the exact cost $W(s, t)$.
# - The independent plan $P_{ij} = s_i t_j$ has no penalty, and costs $s^\top C t$. The best plan
#   costs no more, so as $\varepsilon \to \infty$ it must draw near to that one. Each of the three
#   terms tends to its product, and $D_\varepsilon$ tends to $E(s, t)$.

# %% alt="As the regularisation grows, the Sinkhorn divergence falls from 2.1, which is Eq. 3, to 1.39, the energy score. Without the correction, the cost stays at 2.1."
s, t, C = np.array([0.5, 0.2, 0.1, 0.1, 0.1]), np.eye(5)[3], wt.Linear().matrix(5)
regs, ends = np.geomspace(0.01, 300, 30), [wt.solve_lp(s, t, C).value, energy(s, t, C)]
bridge, plain = ([f(s, t, C, reg) for reg in regs] for f in (divergence, entropic))

fig, ax = plt.subplots(figsize=(6.5, 3))
ax.semilogx(regs, bridge, label=r"$D_\varepsilon$, the divergence")
ax.semilogx(regs, plain, "--", label=r"$W_\varepsilon$, with no correction")
ax.secondary_yaxis("right").set_yticks(ends, ["Eq. 3", "energy score"])
ax.set(xlabel=r"regularisation $\varepsilon$", ylabel="loss against label 3")
ax.legend(loc="lower left")
plt.show()
assert np.allclose(ends, [2.1, 1.39]) and np.allclose([bridge[0], bridge[-1]], ends, atol=0.01)
assert np.allclose(plain, ends[0])

# %% [markdown]
# The dashed line is the counterexample. Only one plan leads to a one-hot target, so no amount of
# blur changes its cost. The repair comes from the term $-\frac{1}{2} W_\varepsilon(s, s)$, which
# `wt.SinkhornLoss`, like the paper, leaves out.
#
# ## What is not repaired
#
# Lesson 14 found a second cause of the collapse: the gradient in a logit has the factor $s_n$, so a
# grade that has lost its mass hardly feels the push to win it back. The energy score has that factor
# too.

# %%
for name in "w1", "energy", "ce":
    logits = torch.tensor([0, 0, 0, 0, -10.0], requires_grad=True)
    wt.method(name).loss(logits, torch.tensor(4)).backward()
    print(f"{name:6}  gradient on a forgotten grade when it is the label: {logits.grad[4]:.5f}")
    assert (logits.grad[4] < -0.99) if name == "ce" else (logits.grad[4] > -0.001)

# %% [markdown]
# But nothing now asks it to forget that grade. And a sum of proper losses is proper, so we can mix
# it with cross-entropy and keep both virtues. Whether any of this makes a better grader is a matter
# for experiment, and for the next lesson.
#
# ## Exercises
#
# **24.1 By hand.** The prediction is $(0.5, 0, 0.5)$, the label is 1, and the cost is linear. What
# is the energy score?

# %% tags=["exercise"]
score_by_hand = None

check_hand = wt.check.value(
    stats.energy_distance([0, 2], [1]) ** 2 / 2, hint="Two draws from s differ half of the time."
)
check_hand(score_by_hand)

# %% tags=["solution"]
# Solution 24.1
# Eq. 3 is 1. Two draws are 2 apart half of the time, so the spread is 1 as well.
assert check_hand(1 - 1 / 2)
# A common slip is to refund the whole spread, which would make this wrong answer free.
assert not check_hand(1 - 1)

# %% [markdown]
# **24.2 The squared cost.** Expand $(i - j)^2$ in $v^\top C v$, and write $E(s, t)$ for the cost
# $d^2$ without any matrix.


# %% tags=["exercise"]
def squared_energy(s, t):
    return None


check_squared = wt.check.function(
    lambda s, t: energy(s, t, wt.Power(2).matrix(len(s))),
    pairs,
    hint="Two of the three terms hold a plain sum of v, which is 0.",
)
check_squared(squared_energy)


# %% tags=["solution"]
# Solution 24.2
# Only the cross term is left: the squared gap between the means. So this score is
# a regression in disguise.
def squared_energy(s, t):
    return (np.arange(len(s)) @ (s - t)) ** 2


assert check_squared(squared_energy)
# A common guess is Cramér's distance, but that belongs to the linear cost.
assert not check_squared(lambda s, t: np.sum(np.cumsum(s - t) ** 2))

# %% [markdown]
# **24.3 A small investigation.** Huber's cost with the knee at 1 passed our test on five grades. Find
# a knee that is proper on four grades and not on eight.

# %% tags=["exercise"]
knee = None

check_knee = wt.check.claim(
    lambda knee: [wt.EnergyLoss(wt.Huber(knee)).is_proper(n) for n in (4, 8)] == [True, False],
    hint="Print worst_direction(wt.Huber(knee).matrix(n))[0] for knees from 1 to 4.",
)
check_knee(knee)

# %% tags=["solution"]
# Solution 24.3
# On four grades no distance passes a knee at 3, so the cost is the squared one.
# Being proper belongs to a cost and a scale together.
assert check_knee(3)
# The knee at 1 is a common first try, but that cost is proper on every scale.
assert not check_knee(1)

# %% [markdown]
# ## Summary
#
# - The energy score is Eq. 3 less half of the prediction's cost against itself.
# - It is proper exactly when the cost's largest eigenvalue, on vectors that sum to 0, is at most 0.
# - The step cost gives Brier's score, and the linear cost Cramér's. The squared cost sees only the
#   mean, and steeper powers reward a lie.
# - The Sinkhorn divergence runs from the exact cost to the energy score.
#
# | Symbol | Meaning |
# |---|---|
# | $q$; $v$ | chances of the labels; the error $s - q$ |
# | $E(s, t)$ | energy score |
# | $W_\varepsilon$, $D_\varepsilon$ | entropic cost, with its penalty; Sinkhorn divergence |
#
# **References.** X. Liu et al., "Unimodal-uniform Constrained Wasserstein Training for Medical
# Diagnosis", 2019, Eq. 3. T. Gneiting and A. E. Raftery, "Strictly Proper Scoring Rules, Prediction,
# and Estimation", JASA 102, 2007. G. W. Brier, "Verification of Forecasts Expressed in Terms of
# Probability", Monthly Weather Review 78, 1950. E. S. Epstein, "A Scoring System for Probability
# Forecasts of Ranked Categories", Journal of Applied Meteorology 8, 1969. G. J. Székely and M. L.
# Rizzo, "Energy Statistics: A Class of Statistics Based on Distances", Journal of Statistical
# Planning and Inference 143, 2013. A. Ramdas, N. García Trillos and M. Cuturi, "On Wasserstein
# Two-Sample Testing and Related Families of Nonparametric Tests", Entropy 19, 2017. J. Feydy et al.,
# "Interpolating between Optimal Transport and MMD using Sinkhorn Divergences", AISTATS, 2019.
#
# **Next:** [25. The study](25_the_study.ipynb).
