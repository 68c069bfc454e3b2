# %% [markdown]
# # 0. A five-minute tour
#
# **How far apart are two distributions?**
#
# Think of each as a pile of sand, and find the least work that reshapes one pile into the other.
# Work is the mass moved times a price for the distance, called the *ground cost*. This is the
# problem of **optimal transport**, posed by Monge (1781) and given its modern form by Kantorovich
# (1942), and the least work defines the **Wasserstein distance**. Many other measures compare two
# distributions place by place, and so cannot tell a near miss from a wild one.
#
# This course puts that idea to two jobs: **grading on an ordered scale**, and **clustering
# distributions**. Here is a taste of both. Choose *Run ▸ Run All Cells*, and read on; the code
# can wait for the later lessons.

# %%
import matplotlib.pyplot as plt
import numpy as np

import wtools as wt

wt.plots.use_style()

# %% [markdown]
# ## Job one: grading
#
# Predicting a label whose values have an order is called **ordinal regression**.
# Diabetic retinopathy is graded from 0 (none) to 4 (the most severe). A model looks at a
# photograph of a retina, and gives each grade a probability. Suppose that the true grade is 4, and
# that two models both give it 0.3. One puts the rest on grade 3. The other puts it on grade 0, and
# would send the patient home.
#
# The usual score, *cross-entropy*, is minus the logarithm of the true grade's probability. The
# *transport cost* is the work of carrying all the probability to the true grade, at a price of 1
# for each grade travelled. For both, lower is better.

# %% alt="Two predictions against true grade 4. Both have cross-entropy 1.20, but the near miss has transport cost 0.7 and the wild miss 2.8."
truth = np.array([0, 0, 0, 0, 1.0])
models = {"A near miss": [0, 0, 0, 0.7, 0.3], "A wild miss": [0.7, 0, 0, 0, 0.3]}

fig, axes = plt.subplots(1, 2, figsize=(8, 2.8), sharey=True)
for ax, (name, s) in zip(axes, models.items(), strict=True):
    cost = wt.transport_cost(s, truth, wt.Linear())
    assert np.isclose(cost, wt.solve_lp(s, truth, wt.Linear()).value)
    wt.plots.histograms(ax, s, truth, labels=("prediction", "truth"))
    ax.set_title(f"{name}\ncross-entropy {-np.log(s[4]):.2f}, transport cost {cost:.1f}")
plt.show()

# %% [markdown]
# Cross-entropy calls it a tie. Transport does not, and Liu et al. propose to train networks with
# it. Does that make a better grader? We will derive their formulas, train on real retinas, and see.
# The answer is less tidy than this picture.
#
# Notice the `assert`, which stops the notebook if its statement is false. It checks our shortcut
# against `solve_lp`, a general solver that searches all the ways to move the mass. Every formula in
# the course gets such a check, and is then shown failing where its assumptions do not hold.
#
# ## Job two: clustering
#
# To sort distributions into groups, we need a distance between them and a *typical member* of each
# group. The plain average, or *centroid*, averages the members' masses at each place. The
# **Wasserstein barycenter** (Agueh and Carlier, 2011) is the distribution with the least total
# transport cost to the members, when the price of a move is its distance squared.
#
# **Predict, then move the slider.** What should the average of a bump on the left and a bump on the
# right look like?

# %%
wt.explore.barycenter_weights()

# %% [markdown]
# The centroid has two bumps, so it resembles neither member. The barycenter is one bump, which
# travels. **K-means** clustering sends each item to the nearest of $k$ centres, moves each centre to
# its group's average, and repeats. Long's talk uses barycenters as the averages, and tries it on
# silhouettes: a shape is a distribution in the plane. Below, our variation on her method, which
# aligns the shapes' outlines and also charges for stretching them, gets 24 generated ones with no
# names, turned every way.

# %% alt="Four rows of synthetic silhouettes, one each of people, horses, fish and hands. Each row begins with the outline of its centre."
shapes = wt.datasets.synthetic_shapes(n_classes=4, n_each=6)
groups = wt.cluster_shapes(shapes.masks, 4, random_state=0)

fig, ax = plt.subplots(figsize=(7, 3.8))
wt.plots.shape_clusters(ax, shapes.masks, groups.labels_, groups.cluster_centers_)
ax.set_title("Synthetic shapes, sorted into four groups")
plt.show()

# %% [markdown]
# ## The map
#
# You need calculus, basic probability and NumPy. **Short of time? Take the core path, marked ★:**
# lessons 1, 2, 4, 5, 8, 16 and 18, about seven hours. They need no others. The minutes are our
# estimates for working alone, exercises included.
#
# For the whole course, take the foundations in order, and then either track, from the top of its
# table. The [glossary](glossary.ipynb) has every term, with the other names that papers use.
#
# | Foundations | Its question | Minutes |
# |---|---|---|
# | [1. The linear program](01_linear_program.ipynb) ★ | What is the cheapest way to move one histogram onto another? | 65 |
# | [2. One-hot targets](02_one_hot_targets.ipynb) ★ | What does that cost when the target is a single grade? | 60 |
# | [3. Smoothed targets](03_smoothed_targets.ipynb) | What should the target be, if graders make mistakes? | 45 |
# | [4. Linear cost](04_linear_cost.ipynb) ★ | Can we find the optimal cost without finding the plan? | 50 |
# | [5. Convex costs](05_convex_costs.ipynb) ★ | What if long moves cost much more? | 75 |
# | [6. Concave costs](06_concave_costs.ipynb) | And what if they cost hardly more? | 40 |
# | [7. Sinkhorn](07_sinkhorn.ipynb) | What does entropic regularisation give up? | 65 |
# | [8. Grading retinas](08_grading_retinas.ipynb) ★ | Do these losses train a better grader? | 65 |
# | [9. Clustering shapes](09_clustering_shapes.ipynb) | Can transport sort real silhouettes? | 55 |
#
# | Grading in depth | Its question | Minutes |
# |---|---|---|
# | [10. Ordinal regression](10_ordinal_baselines.ipynb) | How else can a network respect the order? | 75 |
# | [11. Retinopathy](11_retinopathy.ipynb) | Which claims of Liu's Table 1 appear again on other eyes? | 65 |
# | [12. BI-RADS](12_birads.ipynb) | And which of Table 2, on breast scans? | 60 |
# | [13. Label noise](13_label_noise.ipynb) | Does smoothing help when labels are wrong? | 55 |
# | [14. The collapse](14_collapse.ipynb) | Why do grades die out, and what brings them back? | 100 |
# | [15. Learning the metric](15_learned_metric.ipynb) | Can the data say how far apart the grades are? | 75 |
# | [24. Proper scoring rules](24_proper_scores.ipynb) | Can a transport cost ask for the true probabilities? | 65 |
# | [25. The study](25_the_study.ipynb) | When does a transport loss help, and what is better? | 80 |
# | [23. Decisions](23_decisions.ipynb) | Given the probabilities, whom do we refer, and how sure are we? | 100 |
#
# | Clustering in depth | Its question | Minutes |
# |---|---|---|
# | [16. Barycenters](16_barycenters.ipynb) ★ | What is the average of two distributions? | 55 |
# | [17. Sliced distances](17_sliced_distances.ipynb) | How much can projections on a line tell us? | 50 |
# | [18. Barycenter k-means](18_barycenter_kmeans.ipynb) ★ | Does Lloyd's algorithm stop, and what has it found? | 65 |
# | [19. Shapes, repaired](19_shapes_repaired.ipynb) | Why does sliced k-means lose to pixels, and what repairs it? | 90 |
# | [20. Testing sites](20_testing_sites.ipynb) | Where should a state put seven sites? | 90 |
# | [21. Lung CT](21_lung_ct.ipynb) | Do two groups of scans differ? | 45 |
# | [22. Other problems](22_other_problems.ipynb) | When does the method help, and when not? | 80 |
#
# For your own data, start from a template: [grading](templates/grade.ipynb),
# [clustering](templates/cluster.ipynb) or [sites](templates/sites.ipynb). Nothing here is for
# clinical use.
#
# ## Two quick exercises
#
# Replace `None` with your answer, and run the cell with *Shift+Enter*. Where your copy has
# solutions, each is folded under its exercise; click it to open it.
#
# **0.1** The true grade is 4. A model puts 0.5 on grade 1 and 0.5 on grade 3. What is its
# transport cost?

# %% tags=["exercise"]
my_cost = None

check_cost = wt.check.value(
    wt.solve_lp([0, 0.5, 0, 0.5, 0], [0, 0, 0, 0, 1], wt.Linear()).value,
    hint="Multiply each mass by the number of grades that it travels.",
)
check_cost(my_cost)

# %% tags=["solution"]
# Solution 0.1
# Half of the mass travels three grades, and half travels one.
assert check_cost(0.5 * 3 + 0.5 * 1)
# A common slip is to add up the distances and forget the masses.
assert not check_cost(3 + 1)

# %% [markdown]
# **0.2** Find a prediction, five probabilities, that gives the true grade 4 *more* than the near
# miss did, and yet has a *higher* transport cost. The two scores then disagree about which is better.

# %% tags=["exercise"]
my_prediction = None

check_prediction = wt.check.claim(
    lambda s: s[4] > 0.3 and wt.solve_lp(s, [0, 0, 0, 0, 1], wt.Linear()).value > 0.7,
    hint="Put what is left far away.",
)
check_prediction(my_prediction)

# %% tags=["solution"]
# Solution 0.2
# Half on the true grade, and half as far away as it can be: the cost is 2.
assert check_prediction([0.5, 0, 0, 0, 0.5])
# Keeping the rest on grade 3 does not do it: both scores then improve.
assert not check_prediction([0, 0, 0, 0.5, 0.5])

# %% [markdown]
# ## The two sources
#
# - X. Liu, X. Han, Y. Qiao, Y. Ge, S. Li and J. Lu, "Unimodal-uniform Constrained Wasserstein
#   Training for Medical Diagnosis", 2019.
# - C. Long, "Wasserstein Barycenter Applied to K-Means Clustering", talk, New York University,
#   advised by Y. Yang.
#
# We owe them the questions. Where our mathematics or our measurements differ from theirs, the
# lessons say so, with code that you can run.
#
# **References.** Monge (1781); Kantorovich (1942); Agueh and Carlier (2011). Peyré and Cuturi (2019)
# is the book to read beside the course. See the [bibliography](bibliography.ipynb) and the
# [glossary](glossary.ipynb).
#
# **Next:** [1. Transport as a linear program](01_linear_program.ipynb).
