# %% [markdown]
# # 6. Concave costs: move as little as you can
#
# **What if long moves cost hardly more than short ones?**
#
# A label can be a clerical slip, any distance from the truth. Under $d^2$, one that is four grades
# off costs as much as sixteen near misses. A cost that flattens out, such as $\sqrt{d}$, limits the
# harm, but it needs a different plan.
#
# In about 40 minutes you will
#
# - see the monotone coupling lose, and prove the rule that takes its place;
# - derive the formula for the step cost;
# - see why no one plan serves all concave costs, and how to train without a formula.
#
# You need couplings and potentials from [lesson 1](01_linear_program.ipynb), the one-hot formula
# from [lesson 2](02_one_hot_targets.ipynb), the area formula and its gradient from
# [lesson 4](04_linear_cost.ipynb), and the monotone coupling from
# [lesson 5](05_convex_costs.ipynb).

# %%
import matplotlib.pyplot as plt
import numpy as np
import torch

import wtools as wt

wt.plots.use_style()
np.set_printoptions(precision=4, suppress=True)

# %% [markdown]
# ## By hand
#
# Two books stand in places 0 and 1 of a shelf, and you want books in places 1 and 2. You can shift
# both by one place. Or you can leave the second alone, and lift the first over it. If the effort
# is mostly in picking a book up, you will lift.
#
# As histograms, that is $(0.5, 0.5, 0)$ to $(0, 0.5, 0.5)$. Under $f(d) = \sqrt{d}$,
#
# $$\text{shift: } 0.5 \times 1 + 0.5 \times 1 = 1, \qquad \text{lift: } 0.5 \times \sqrt{2} \approx 0.707.$$

# %% alt="Shifting both halves by one grade costs 1. Leaving one half in place and lifting the other over it costs 0.707."
books, wanted, root = [0.5, 0.5, 0], [0, 0.5, 0.5], wt.Cost(np.sqrt)
shift = wt.transport_plan(books, wanted, wt.Linear())  # The monotone coupling.
lift = wt.solve_lp(books, wanted, root).plan
assert np.allclose(lift, [[0, 0, 0.5], [0, 0.5, 0], [0, 0, 0]])

fig, axes = plt.subplots(1, 2, figsize=(8, 2.6))
for ax, name, P in zip(axes, ["monotone", "optimal"], [shift, lift], strict=True):
    wt.plots.flows(ax, P)
    ax.set_title(f"The {name} coupling: cost {(P * root.matrix(3)).sum():.3f}")
plt.show()

# %% [markdown]
# The optimal plan has a crossing. Convex costs like many short moves, and this one likes a few
# long ones.

# %% [markdown]
# ## The derivation
#
# A ground cost is **concave** if each further grade adds no more than the one before. Since
# $f(0) = 0$, the last $b$ grades of a long move then cost no more than a fresh move of $b$ grades,
# so
#
# $$f(a + b) \le f(a) + f(b).$$
#
# Such a cost is **subadditive**. We also ask that it never falls. Then
# $f(|i - j|) \le f(|i - k| + |k - j|)$, and subadditivity gives the **triangle inequality**
# $C_{ij} \le C_{ik} + C_{kj}$: a stop at $k$ never saves anything.
#
# How much mass can an optimal plan leave in place? The optimal plans form a closed and bounded set,
# which is not empty. So one of them has the greatest $\sum_k P_{kk}$. Take it.
#
# Suppose that in this plan some grade $k$ both receives mass from another grade $i$, and sends mass
# to another grade $j$, which may be $i$. Take the same mass $m > 0$ from both moves. Leave $m$ at
# $k$, and send $m$ straight from $i$ to $j$. The marginals are the same, and by the triangle
# inequality the plan is still optimal. But it leaves more in place, which is impossible.
#
# So each grade either sends nothing away, and $P_{kk} = s_k$, or receives nothing, and
# $P_{kk} = t_k$. Since $P_{kk}$ can exceed neither,
#
# $$P_{kk} = \min(s_k, t_k).$$
#
# **Under a concave cost that never falls, the mass that the histograms have in common can stay
# where it is** (Gangbo and McCann, 1996). Only the *surplus* $(s - t)_+$ has to move, and it goes
# to the *shortfall* $(t - s)_+$.

# %% alt="For the running example, the common mass is 0.1, 0.2 and 0.1. A surplus of 0.6 stands on grade 0 and a shortfall of 0.6 on grade 2."
s, t = np.array([0.7, 0.2, 0.1]), np.array([0.1, 0.2, 0.7])
common = np.minimum(s, t)

fig, ax = plt.subplots(figsize=(5.5, 2.8))
ax.bar(range(3), common, color="#BBBBBB", label="common: stays")
ax.bar(range(3), s - common, bottom=common, color=wt.plots.COLOURS["prediction"], label="surplus")
hollow = {"fc": "white", "ec": wt.plots.COLOURS["target"], "hatch": "////", "lw": 0}
ax.bar(range(3), t - common, bottom=common, label="shortfall", **hollow)
ax.set(xticks=range(3), xlabel="grade", ylabel="mass", title="The running example, in three parts")
ax.legend(loc="upper center")
plt.show()

# %% [markdown]
# For the running example this leaves no choice: 0.6 goes from grade 0 to grade 2. It is the jump,
# the very plan that lost in lesson 5.
#
# ### The step cost
#
# The flattest concave cost is the **step**, which charges 1 for any move. Where the surplus goes no
# longer matters, and the cost is simply its size. Both histograms sum to 1, so the surplus equals
# the shortfall, and the two together make $\sum_k |s_k - t_k|$. This proves Eq. 7 of Liu et al.:
#
# $$W(s, t) = 1 - \sum_k \min(s_k, t_k) = \frac{1}{2} \sum_k |s_k - t_k|.$$


# %%
def total_variation(s, t):
    return np.abs(np.subtract(s, t)).sum() / 2


print(f"step cost of the running example: {total_variation(s, t):.1f}")
assert np.isclose(total_variation(s, t), 1 - common.sum())

# %% [markdown]
# This number is the **total variation distance**. A plan that attains it is called a **maximal
# coupling**, because it makes the start and the end equal as often as possible.

# %% [markdown]
# ## The check
#
# We have two claims to test. One is Eq. 7. The other is that the common mass can be left out of the
# problem. For that, we solve the linear program on the surplus and shortfall alone, scaled up to
# sum to 1, and scale the answer back.

# %%
pairs = wt.check.histogram_pairs(200)
for a, b in pairs:
    exact = wt.solve_lp(a, b, wt.Step()).value
    assert abs(total_variation(a, b) - exact) < 1e-9
    assert abs(wt.transport_cost(a, b, wt.Step()) - exact) < 1e-9
print(f"Eq. 7, wtools and the linear program agree on {len(pairs)} pairs.")


# %%
def surplus_only(s, t, f):
    common, moving = np.minimum(s, t), total_variation(s, t)
    if moving == 0:
        return 0
    return moving * wt.solve_lp((s - common) / moving, (t - common) / moving, f).value


for f in root, wt.Power(0.2), wt.Cost(np.log1p), wt.Cost(lambda d: min(d, 2)):
    for a, b in pairs:
        exact = wt.solve_lp(a, b, f).value
        assert abs(surplus_only(a, b, f) - exact) < 1e-9
        assert abs(wt.transport_cost(a, b, f) - exact) < 1e-9
print("Under four concave costs, leaving the common mass in place loses nothing.")

# %% [markdown]
# ## Where it fails
#
# Leaving the common mass in place is wrong for the squared cost, as lesson 5 showed. And the total
# variation is for the step alone. For a concave cost that goes on rising, distance still counts.

# %%
for name, shortcut, f in [
    ("common mass stays, under d²", surplus_only(s, t, wt.Power(2)), wt.Power(2)),
    ("total variation, under the root", total_variation(s, t), root),
]:
    exact = wt.solve_lp(s, t, f).value
    print(f"{name}: {shortcut:.3f}, but the true cost is {exact:.3f}")
    assert abs(shortcut - exact) > 0.2

# %% [markdown]
# The step's formula also has a drawback, which Liu et al. point out. It has forgotten the order of
# the grades. Shuffle them in both histograms, and nothing changes, so a near miss is as bad as a
# wild one. That was our complaint against cross-entropy.

# %%
grade = np.eye(5)
near, far = total_variation(grade[3], grade[4]), total_variation(grade[0], grade[4])
print("one grade off:", near, "  four off:", far)
assert near == far

# %% [markdown]
# ## Predict, then move the slider
#
# The cost $d^p$ is convex for $p$ above 1, and concave below. Here the target is the prediction
# moved up by one grade, so the monotone coupling moves all the mass by 1, and costs 1 for every
# $p$.
#
# **Predict:** as you lower $p$, does the optimal plan change little by little, or all at once? What
# does its cost tend to as $p$ nears 0?

# %%
bump, moved = np.array([0.4, 0.3, 0.2, 0.1, 0]), np.array([0, 0.4, 0.3, 0.2, 0.1])
wt.explore.power_cost(bump, moved)

# %% [markdown]
# Here the plan changes all at once, as soon as $p$ is below 1: then 0.6 stays, and grade 0 sends
# 0.1 to each other grade. At $p = 1$ the two plans tie, since the linear cost is both convex and
# concave. And as $p$ nears 0, $d^p$ becomes the step, so the cost falls to the total variation,
# 0.4.

# %%
below, above = (wt.solve_lp(bump, moved, wt.Power(p)).plan for p in (0.99, 1.01))
assert np.allclose(below[0, 1:], 0.1) and np.allclose([below.trace(), above.trace()], [0.6, 0])
assert np.isclose(wt.solve_lp(bump, moved, wt.Power(1e-6)).value, 0.4)

# %% [markdown]
# ## No one plan for all
#
# We know what stays. Where should the rest go? Two rules come to mind: keep it in order, or make
# the shortest moves first. One example defeats them both.
#
# Put half the mass on each of grades 0 and 4, and ask for it at grades 3 and 7. In order, the moves
# have lengths 3 and 3. With the shortest first, they have lengths 1 and 7.

# %% alt="Under the power 0.5 the optimal plan makes two moves of three grades. Under the power 0.2 it makes one move of one grade and one of seven, which cross."
piles, holes = np.eye(8)[[0, 4]].mean(axis=0), np.eye(8)[[3, 7]].mean(axis=0)

fig, axes = plt.subplots(1, 2, figsize=(8, 2.8))
for ax, p, winner in zip(axes, [0.5, 0.2], [0, 1], strict=True):
    rules = [(3**p + 3**p) / 2, (1**p + 7**p) / 2]
    found = wt.solve_lp(piles, holes, wt.Power(p))
    assert np.isclose(found.value, rules[winner]) and found.value < rules[1 - winner] - 1e-3
    wt.plots.flows(ax, found.plan)
    both = f"in order {rules[0]:.3f}, shortest first {rules[1]:.3f}"
    ax.set_title(f"The optimal plan for $p$ = {p}\n{both}")
plt.show()

# %% [markdown]
# Keeping the order wins at $p = 0.5$, and loses at $p = 0.2$, though both costs are concave. So
# there can be no recipe like the north-west corner rule, which never looks at $f$. McCann (1999)
# describes the structure that optimal plans on a line do have.
#
# For a concave cost other than the step and the linear cost, wtools solves the linear program. It
# reads the kind of cost from its values, and `f.shape(5)` names that kind on five grades.

# %%
for f in wt.Linear(), wt.Huber(), wt.Step(), root, wt.Cost(lambda d: min(d**2, 5)):
    print(f"{f(range(5))} is {f.shape(5)}")

# %% [markdown]
# Take care with other software here. A routine for transport on a line usually builds the monotone
# coupling, and may accept a power below 1 without complaint. It then returns 1 for our books, and
# not 0.707.
#
# ### Training with no formula
#
# We can still train. The solver returns the potential $u$ with the value, and lesson 4 turned a
# potential into a gradient: $s_n (u_n - \sum_i s_i u_i)$ for logit $n$. We check that against
# `wt.WassersteinLoss`, and against finite differences.

# %%
for a, b in wt.check.histogram_pairs(30, zeros=False):
    u = wt.solve_lp(a, b, root).u
    logits = torch.tensor(np.log(a), requires_grad=True)
    wt.WassersteinLoss(root)(logits, torch.tensor(b)).backward()
    nudged = a * np.exp(np.multiply.outer([1e-6, -1e-6], np.eye(len(a))))  # Each logit, both ways.
    up, down = wt.solve_lp(nudged / nudged.sum(-1, keepdims=True), b, root).value
    assert np.allclose(a * (u - a @ u), [logits.grad.numpy(), (up - down) / 2e-6], atol=1e-6)
print("All three gradients agree.")

# %% [markdown]
# It takes one linear program for each image at each step, which is slow. With one-hot targets none
# is needed, because the one-hot formula holds for any cost.

# %% [markdown]
# ## Exercises
#
# **6.1 By hand.** Find the cost of moving $(0.5, 0.2, 0.1, 0.1, 0.1)$ onto
# $(0.1, 0.3, 0.1, 0.1, 0.4)$ under $f(d) = \sqrt{d}$.

# %% tags=["exercise"]
cost_by_hand = None

check_hand = wt.check.value(
    wt.solve_lp([0.5, 0.2, 0.1, 0.1, 0.1], [0.1, 0.3, 0.1, 0.1, 0.4], wt.Cost(np.sqrt)).value,
    hint="Take away the common mass first. How many grades have a surplus?",
)
check_hand(cost_by_hand)

# %% tags=["solution"]
# Solution 6.1
# Only grade 0 has a surplus. It sends 0.1 to grade 1, and 0.3 to grade 4.
assert check_hand(0.1 * 1 + 0.3 * 2)
# A common slip is to use Eq. 7, which counts the mass and not the distance.
assert not check_hand(0.1 + 0.3)

# %% [markdown]
# **6.2 A fare with two parts.** A taxi charges 1 to pick you up, and 1 for each grade travelled, so
# $f(d) = 1 + d$ for $d > 0$. Write $W(s, t)$ with no solver, and say why one plan is optimal for
# both parts.


# %% tags=["exercise"]
def taxi_cost(s, t):
    return None


check_taxi = wt.check.function(
    lambda s, t: wt.solve_lp(s, t, lambda d: (d > 0) + d).value,
    wt.check.histogram_pairs(200),
    hint="The fare is the sum of two costs that you know.",
)
check_taxi(taxi_cost)


# %% tags=["solution"]
# Solution 6.2
# The linear cost is concave too, so one of its optimal plans leaves the common mass
# in place. That plan is also optimal for the step, so the two formulas add.
def solution_taxi(s, t):
    return total_variation(s, t) + np.abs(np.cumsum(s - t)).sum()


assert check_taxi(solution_taxi)
# A common slip is to charge the pick-up for all the mass, even that which stays.
assert not check_taxi(lambda s, t: 1 + np.abs(np.cumsum(s - t)).sum())

# %% [markdown]
# **6.3 A small investigation.** How bad can the monotone coupling be? Find a pair `(a, b)` for
# which it costs more than three times as much as the optimal plan, under the square root. Is there
# a limit?

# %% tags=["exercise"]
my_pair = None


def monotone_is_three_times_dearer(pair):
    monotone, root = wt.transport_plan(*pair, wt.Linear()), wt.Cost(np.sqrt)
    return (monotone * root.matrix(len(monotone))).sum() > 3 * wt.solve_lp(*pair, root).value + 1e-9


check_pair = wt.check.claim(monotone_is_three_times_dearer, hint="Use a longer shelf of books.")
check_pair(my_pair)

# %% tags=["solution"]
# Solution 6.3
# Shifting a row of n books costs 1. Lifting the first to the far end costs
# sqrt(n) / n. The ratio is sqrt(n), which has no limit.
assert check_pair(([0.1] * 10 + [0], [0] + [0.1] * 10))
# One long move does not do it: with a one-hot target, every plan is the same plan.
assert not check_pair((np.eye(11)[0], np.eye(11)[10]))

# %% [markdown]
# ## Summary
#
# Under a concave cost that never falls, the common mass can stay, and the monotone coupling can be
# far too dear. Here are the exact methods so far. `wt.transport_cost` picks among them for you.
#
# | Target | Ground cost | $W(s, t)$ | Lesson |
# |---|---|---|---|
# | one-hot | any | the expected cost of the mistake (Eq. 3) | 2 |
# | any | linear | the area between the CDFs (Eq. 5) | 4 |
# | any | convex | the cost of the monotone coupling | 5 |
# | any | step | the total variation (Eq. 7) | 6 |
# | any | any other | the linear program | 1 |
#
# | Symbol | Meaning |
# |---|---|
# | $\min(s_k, t_k)$ | the common mass at grade $k$ |
# | $p$ | the exponent of the cost $d^p$ (the paper's $\rho$) |
#
# **References.** Gangbo and McCann (1996); McCann (1999); Liu et al., section 3.3.3. See the
# [bibliography](bibliography.ipynb) and the [glossary](glossary.ipynb).
#
# **Next:** [7. Sinkhorn](07_sinkhorn.ipynb).
