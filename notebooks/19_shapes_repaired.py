# %% [markdown]
# # 19. Shapes, repaired
#
# **Why does the talk's method lose, and what repairs it?**
#
# In lesson 9, sliced k-means sorted silhouettes worse than plain pixels did. When a good idea
# loses, it pays to find out which part is at fault before changing anything. We have three
# suspects: the slicing, the search, and the question that the distance asks.
#
# In about an hour you will
#
# - repeat the talk's experiment, and clear two of the suspects;
# - derive the repairs, and price each one, for transport and for pixels, on these shapes and others;
# - choose $k$ without the true classes, and draw a map of the whole set.
#
# You need the ARI from [lesson 9](09_clustering_shapes.ipynb), tables from
# [lesson 17](17_sliced_distances.ipynb) and the objective $J$ from
# [lesson 18](18_barycenter_kmeans.ipynb).

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy import stats
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.manifold import TSNE
from sklearn.metrics import adjusted_rand_score

import wtools as wt

wt.plots.use_style()
rng = np.random.default_rng(0)

# %% [markdown]
# ## The talk's experiment
#
# Long turns 99 silhouettes into probability distributions, picks nine at random as centres, and runs
# k-means with the sliced distance. The slides show pictures and no score, and do not give every
# setting, so this is our reading of them. The shapes, here and in the figures, are Kimia 99, from
# Kimia's group at Brown University (Sebastian, Klein and Kimia, 2004).

# %%
try:
    shapes = wt.datasets.kimia99()
except wt.datasets.DataNotFound as missing:
    print(missing, "\nUsing synthetic shapes instead. The prose describes Kimia 99.")
    shapes = wt.datasets.synthetic_shapes()

canvas = np.max([mask.shape for mask in shapes.masks], axis=0)
margins = [[(gap // 2, gap - gap // 2) for gap in canvas - mask.shape] for mask in shapes.masks]
images = np.array(list(map(np.pad, shapes.masks, margins)))
as_they_are = {"outline": False, "ignore_position": False, "ignore_size": False}
filled = [wt.shape_measure(image, n_points=256, **as_they_are) for image in images]


# %%
def score(model, data, seeds=range(5)):
    runs = [model.set_params(random_state=seed).fit_predict(data) for seed in seeds]
    return np.mean([adjusted_rand_score(shapes.labels, labels) for labels in runs])


pixels = images[:, ::2, ::2].reshape(len(images), -1).astype(float)
talk = score(wt.WassersteinKMeans(9, init="random", n_init=1), filled)
on_pixels = score(KMeans(9, init="random", n_init=1), pixels)
on_masses = score(KMeans(9, init="random", n_init=1), pixels / pixels.sum(axis=1, keepdims=True))
print(f"{shapes.name}, one random start, mean ARI of five seeds")
print(f"sliced: {talk:.2f}    0/1 pixels: {on_pixels:.2f}    pixels of mass 1: {on_masses:.2f}")
assert shapes.synthetic or max(on_masses, talk) < on_pixels

# %% [markdown]
# Much depends on the rival. Scale each image to mass 1, and a thin spanner becomes a few very bright
# pixels, far from everything. Against that Euclidean k-means, transport holds its own. But nobody
# has to scale the images, and transport loses clearly to plain 0/1 pixels. A method should meet the
# strongest simple rival.
#
# ## Two suspects cleared
#
# **Is it the slicing?** Then exact distances and barycenters would do much better. We give both
# methods the same 64 points a shape.

# %%
coarse = [wt.shape_measure(image, n_points=64, **as_they_are) for image in images]
by_method = {
    method: score(wt.WassersteinKMeans(9, method=method, n_init=1), coarse, seeds=range(3))
    for method in ("sliced", "exact")
}
print(*(f"{method}: ARI {value:.2f}" for method, value in by_method.items()), sep="    ")
assert abs(by_method["exact"] - by_method["sliced"]) < 0.15

# %% [markdown]
# They do about as badly. **Is it the search?** Then the true classes would have a lower objective
# than the valley where k-means stopped. We can compute both, with mean tables as the centres.

# %%
directions = wt.slicing_directions(2, 32)
tables = np.array([wt.quantile_table(measure, directions) for measure in filled])


def objective(labels):
    return sum(np.sum(labels == j) * tables[labels == j].var(axis=0).mean() for j in set(labels))


found = wt.WassersteinKMeans(9, random_state=0).fit(filled).labels_
print(f"J of the clusters found: {objective(found):.0f}")
print(f"J of the true classes:   {objective(shapes.labels):.0f}")
assert objective(found) < objective(shapes.labels)

# %% [markdown]
# K-means did its job. By this distance, its wrong answer is *better* than the right one, and no
# amount of searching will cure that. The fault is in the distance.
#
# ## By hand
#
# Let a "bar" be the two points $(\pm 1, 0)$. To stand it upright, at $(0, \pm 1)$, each point must
# travel $\sqrt 2$, so $W_2^2 = 2$. Now turn it into a square, with four corners on the same circle.
# Each point splits and goes only an eighth of the way round, which costs $2 - \sqrt 2 \approx 0.59$.
# The bar is far nearer to a square than to *itself*, turned.


# %%
def on_circle(*degrees):
    return np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def squared(x, y, **options):
    return wt.distance(wt.Measure(x), wt.Measure(y), **options) ** 2


bar, upright, square = on_circle(0, 180), on_circle(90, 270), on_circle(45, 135, 225, 315)
print(f"to itself, turned: {squared(bar, upright):.2f}    to a square: {squared(bar, square):.2f}")
assert np.allclose([squared(bar, upright), squared(bar, square)], [2, 2 - np.sqrt(2)])

# %% [markdown]
# To us, "the same shape" means the same wherever it lies, however large, and whichever way it is
# turned. $W_2$ charges for all three. Let us stop it.
#
# ## Repair 1: position and size
#
# Write each point as its cloud's centre of mass plus an offset: $x = \bar x + x'$ and
# $y = \bar y + y'$. Expand $|x - y|^2$ and average under any plan. The offsets average to zero, so the
# cross term vanishes, and the first term is the same for every plan. With $\mu'$ and $\nu'$ for the
# centred clouds,
#
# $$W_2^2(\mu, \nu) = |\bar x - \bar y|^2 + W_2^2(\mu', \nu').$$
#
# So centring is not just *a* way to line two shapes up. It is the best of all shifts.


# %%
def by_lp(x, y, power=2):
    masses = np.full(len(x), 1 / len(x))
    return wt.solve_lp(masses, masses, np.linalg.norm(x[:, None] - y, axis=2) ** power).value


pairs = [rng.normal(size=(2, n, 2)) + rng.normal(size=(2, 1, 2)) for n in rng.integers(1, 17, 100)]
for x, y in pairs:
    shift = np.sum((x.mean(axis=0) - y.mean(axis=0)) ** 2)
    formula = shift + by_lp(x - x.mean(axis=0), y - y.mean(axis=0))
    assert np.allclose([formula, squared(x, y)], by_lp(x, y))
print(f"The formula, wtools and the linear program agree on {len(pairs)} pairs.")

# %% [markdown]
# **Where it fails.** The proof expanded a square. Under the linear cost, centring can make things
# worse. Here two clouds differ in one stray point, and centring drags the other three apart.

# %%
x, y = np.zeros((4, 2)), np.array([[0, 0], [0, 0], [0, 0], [8.0, 0]])
before, after = by_lp(x, y, power=1), by_lp(x, y - y.mean(axis=0), power=1)
print(f"linear cost as they lie: {before:.0f}    centred: {after:.0f}")
assert after > before

# %% [markdown]
# For size, we scale each centred shape to a **radius** of 1, where the radius is the root mean square
# distance of its points from the centre.
#
# ## Repair 2: rotation and mirror
#
# No formula gives the best rotation, so we try them all. That would be slow, but for one fact. To
# turn a shape is the same as to turn the lamp the other way. If the $L$ directions are spaced evenly
# round the *whole* circle, then turning by $r$ steps only moves the rows of the table $E$ round by $r$
# places. Nothing has to be sorted again. With another shape's table $F$, and $Q$ columns in each,
#
# $$SW_2^2(r) = \frac{1}{LQ} \Big(|E|^2 + |F|^2 - 2 \sum_l E_{l + r} \cdot F_l\Big).$$
#
# Only the last sum depends on $r$. It is called a circular correlation, and the fast Fourier transform
# (FFT) gives it for every $r$ at once. You may take that on trust, since we are about to check it.


# %%
def at_every_turn(x, y, directions):
    e, f = (wt.quantile_table(wt.Measure(points), directions, 16) for points in (x, y))
    spectrum = np.fft.rfft(e, axis=0) * np.fft.rfft(f, axis=0).conj()
    correlation = np.fft.irfft(spectrum, axis=0).sum(axis=1)
    return (np.sum(e**2) + np.sum(f**2) - 2 * correlation) / e.size


def turned(points, degrees):
    return points @ on_circle(degrees, degrees + 90)


angles = np.arange(64) * 360 / 64
ring = on_circle(*angles)

# %% [markdown]
# **The check.** We really turn the points, and solve a linear program for every shadow. A mirror image
# is one more table to try, and the best of all 128 poses must be what `wt.shape_distances` reports.

# %%
for _ in range(20):
    x, y = rng.normal(size=(2, 16, 2))
    r = rng.integers(64)
    shadows = zip(ring @ x.T, ring @ turned(y, angles[r]).T, strict=True)
    slow = np.mean([by_lp(a[:, None], b[:, None]) for a, b in shadows])
    assert np.isclose(at_every_turn(x, y, ring)[r], slow)

    two = [shapes.masks[i] for i in rng.choice(len(shapes), 2, replace=False)]
    x, y = (wt.shape_measure(mask, n_points=16).points for mask in two)
    best = min(at_every_turn(x, side, ring).min() for side in (y, y * [1, -1]))
    assert np.isclose(best, wt.shape_distances(two, normals=0, n_points=16)[0, 1] ** 2)
print("The FFT agrees with the linear program, and with wtools, on 20 pairs each.")

# %% [markdown]
# **Where it fails.** The talk's directions are random. They have no "next" direction a fixed step
# away, so moving the rows round is no rotation, even if we put them in order.

# %% alt="Squared distance against the angle of turn. With even directions it drops to zero at 90 degrees, the true turn; with random directions it never reaches zero."
horse = wt.shape_measure(wt.datasets.synthetic_shapes(2, 1, occlusion=0).masks[1]).points
lamps = {"evenly spaced": ring, "random": on_circle(*np.sort(rng.uniform(0, 360, 64)))}
curves = {name: at_every_turn(turned(horse, 90), horse, lamp) for name, lamp in lamps.items()}
fig, ax = plt.subplots(figsize=(7, 2.8))
for (name, curve), style in zip(curves.items(), ["-", "--"], strict=True):
    ax.plot(angles, curve, style, label=name)
ax.set(xlabel="turn, in degrees", ylabel="$SW_2^2$", xticks=range(0, 361, 90), ylim=0)
ax.set_title("A synthetic horse against its copy, turned by 90 degrees")
fig.legend(title="directions", loc="outside right center")
assert abs(curves["evenly spaced"][16]) < 1e-12 and curves["random"].min() > 1e-4
plt.show()

# %% [markdown]
# ## Repair 3: put the sand where the shape is
#
# Legs, fingers and fins tell shapes apart, but they hold little of the area. They hold much of the
# *outline*, so we spread the mass along that. Each point of an outline also faces some way. We append
# this outward direction, the **normal**, as two more coordinates. The two sides of a thin leg are
# close together but face opposite ways, so now a leg can no longer pass for a bump.

# %% alt="One synthetic horse three times: points over its area, points along its outline, and those with arrows that face outwards."
mask = wt.datasets.synthetic_shapes(2, 1, occlusion=0, rotate=False).masks[1]
fig, axes = plt.subplots(1, 3, figsize=(8, 2.4), sharex=True, sharey=True)
for ax, name in zip(axes, ["filled", "outline", "outline with normals"], strict=True):
    sand = wt.shape_measure(mask, outline=name != "filled", n_points=128)
    wt.plots.cloud(ax, sand, image=True, ink=1200)
    ax.set(title=name, xlim=(-1.8, 1.8), ylim=(-1.4, 1.5))
    ax.set_axis_off()
row, column, down, right = wt.shape_measure(mask, normals=1, n_points=128).points.T
axes[2].quiver(column, -row, right, -down, color="C1", scale=22, width=0.004)
fig.suptitle("Three ways to place 128 grains on a synthetic horse")
plt.show()

# %% [markdown]
# ## Repair 4: charge for stretching
#
# When a limb swings, its mass moves a long way, but moves together. When a limb is missing, mass has to
# be torn apart or squeezed. $W_2$ charges for the move alone, so a bent horse can be further from a
# straight one than a dog is. On a line we can charge for the tearing too. The cheapest plan keeps the
# points in order, so it takes the gap between two neighbours, $\Delta x_i$, to the gap of the same
# rank, $\Delta y_i$, and stretches it by $s_i = \Delta y_i / \Delta x_i$. Charge each gap by its length:
#
# $$S^2 = \sum_i \Delta x_i \, (1 - \sqrt{s_i})^2 = \sum_i \big(\sqrt{\Delta x_i} - \sqrt{\Delta y_i}\big)^2.$$
#
# The square root, which is that of elastic shape analysis (Srivastava et al., 2011), makes this one
# more Euclidean distance between tables. So the FFT and the means work as before, and
# `wt.cluster_shapes` adds it for every shadow, with the weight `stretch`.


# %%
def stretch_cost(x, y):
    return np.sum((np.sqrt(np.diff(np.sort(x))) - np.sqrt(np.diff(np.sort(y)))) ** 2)


masses = np.full(8, 1 / 8)
for _ in range(100):
    x, y = np.sort(rng.normal(size=8)), rng.normal(size=8)
    goes_to = y[wt.solve_lp(masses, masses, np.subtract.outer(x, y) ** 2).plan.argmax(axis=1)]
    s = np.diff(goes_to) / np.diff(x)
    assert np.isclose(stretch_cost(x, y), np.diff(x) @ (1 - np.sqrt(s)) ** 2)
print("The roots of the gaps agree with the stretches of the linear program's plan, on 100 pairs.")

# %% [markdown]
# **Where it fails.** Alone, it is no distance: a shift stretches nothing, and costs nothing. That is
# why it stands beside $SW_2$ and not in its place. The sum is no longer a Wasserstein distance, though
# it is read off the same plans.

# %%
x, y = np.array([0.0, 1, 3]), np.array([10.0, 11, 13])
print(f"stretch: {stretch_cost(x, y):.0f}    squared distance: {squared(x, y):.0f}")
assert stretch_cost(x, y) == 0 < squared(x, y)

# %% [markdown]
# ## Predict, then move the slider
#
# The strip shows one shape and its ten nearest neighbours. A perfect distance would show its ten
# classmates. The first shape is a spanner. **Predict:** which repair will bring the other spanners
# home? Then find a hand, and ask the same.

# %%
order = np.argsort(shapes.labels != 4, kind="stable")  # The spanners first.
wt.explore.shape_neighbours(images[order], shapes.labels[order], name=shapes.name)

# %% [markdown]
# As they lie, this spanner's neighbours are mostly rabbits, whose bulk slopes the same way. The best
# rotation brings the spanners home. The average over all shapes goes on falling with outlines, and
# with the last choice, which has both normals and stretch.
#
# ## Each repair, priced
#
# A repair is no credit to transport if it helps pixels as much. So each one goes to both. The pixels
# are those of a blurred image of the shape, or of its outline, on a grid that turns with it. With
# normals, the image has a channel for each way that the outline can face. Both get the same search,
# whose last step adds a start from Ward's hierarchical clustering, and moves of single shapes. Only
# stretch has no counterpart, since pixels have no plan.
#
# Kimia 99 flatters both, because we chose most repairs with it in view. The other five collections are
# fairer: synthetic shapes in random poses; 30 kinds of pictogram and 30 of jointed creature, all
# generated, bent and partly hidden; and the 26 capitals in 16 typefaces. Each point is the mean ARI of
# three seeds, stored by `python data/shapes/make_repairs.py`.

# %% alt="Six panels, one for each collection, of the ARI after each repair. Transport and pixels rise together, pixels mostly a little ahead, until stretch brings transport level."
runs = wt.datasets.results("shapes/repairs").query("not step.str.startswith('Euclidean')")
table = runs.pivot_table(["ari", "pixels"], "step", "collection", sort=False)
steps = ["as in the talk", *table.index[1:]]
fig, axes = plt.subplots(2, 3, figsize=(9.5, 5.6), sharex=True, sharey=True)
for ax, name in zip(axes.flat, table["ari"], strict=True):
    ax.plot(table["ari", name], steps, "o-", ms=4, label="transport", clip_on=False)
    ax.plot(table["pixels", name], steps, "s--", ms=4, label="pixels", clip_on=False)
    ax.set(title=name + " (generated)" * (name in ("symbols", "creatures")), xlim=(0, 1))
axes[0, 0].invert_yaxis()
axes[0, 0].legend(loc="lower left")
fig.supxlabel("ARI, with each repair and all those above it")
plt.show()

# %%
before = table.iloc[-2]
assert (before["ari"] <= before["pixels"]).all()
assert (table.diff().loc["+ outlines", (slice(None), "letters")] < -0.1).all()
table.xs("Kimia 99", axis=1, level="collection").set_axis(["transport", "pixels"], axis=1).round(2)

# %% [markdown]
# The two curves climb together. Rotation, outlines and normals do most of the work, for pixels as for
# transport, and up to the last step sliced $W_2$ ends ahead on no collection. The letters are a
# warning: a serif is a thin part too, so outlines alone do harm there. And never ignore what carries
# the meaning: turn a 6, and it is a 9.
#
# ### Transport's own share
#
# What is left for transport is the gap in the last row. Here it is over ten seeds, with a 95% confidence
# interval. Each seed draws a new generated collection. For Kimia 99 and the letters it changes only
# the search, so their intervals say nothing about other shapes.

# %%
share = wt.datasets.results("shapes/share").pivot(index=["collection", "seed"], columns="method")[
    "ari"
]
gaps = (share["sliced"] - share["euclidean"]).groupby("collection")
margin = stats.t.ppf(0.975, gaps.size() - 1) * gaps.sem()
own = share.groupby("collection").mean().set_axis(["pixels", "transport"], axis=1)
own = own.assign(share=gaps.mean(), low=gaps.mean() - margin, high=gaps.mean() + margin)
assert own.index[own.low > 0].tolist() == ["symbols"] and own.share["Kimia 99"] == 0
assert own.index[own.high < 0].tolist() == ["letters", "synthetic, bent"]
own.rename_axis(columns=None).round(3)

# %% [markdown]
# Transport wins on the pictograms, and loses a little on the letters and the bent synthetic shapes.
# On Kimia 99, none of the rise from the talk's score is its own. This is the usual fate of a headline
# gain once the baseline gets the same care. What transport keeps is its averages: a mean table can
# be drawn as one outline, where a mean image is a blur.
#
# ## How many clusters?
#
# So far we have told k-means that there are nine. The objective cannot choose $k$, since more centres
# can always lower it. One looks for an **elbow**, where it stops falling fast. Or one asks of each
# shape how far it is, on average, from its own cluster ($a$) and from the nearest other one ($b$).
# The mean of $(b - a) / \max(a, b)$ is the **silhouette score**; its name has nothing to do with our
# silhouettes. Or one leaves out a fifth of the shapes, fits again, and scores the new clusters against
# the old by the ARI. That is their **stability**. None of the three needs the true classes.

# %% alt="Three curves against k. The objective bends at nine, the silhouette score is nearly flat from eight on, and the stability peaks at nine."
search = wt.ShapeKMeans(n_init=2, progress=False)
choice = wt.choose_k(shapes.masks, range(6, 14), estimator=search, n_resamples=4, random_state=0)
fig, axes = plt.subplots(1, 3, figsize=(9, 2.8))
wt.plots.choice_of_k(axes, choice)
fig.suptitle(f"{shapes.name}: the true number of classes is 9")
if not shapes.synthetic:
    assert choice.stability.idxmax() == choice.inertia.diff().diff().idxmax() - 1 == 9
    assert np.ptp(choice.silhouette.loc[8:]) < 0.02 and choice.silhouette.idxmax() != 9
plt.show()

# %% [markdown]
# The elbow is at nine, but so gentle that you would hardly bet on it. The silhouette score is all but
# flat from eight on, so its highest point, which the dotted line marks, means little. Stability peaks
# at nine, with ten close behind: with too few clusters or too many, which classes get merged or split
# depends on the shapes that are there. Such scores narrow the choice, and then you must look.
#
# ## A map of all 99
#
# A method called t-SNE places things on a page so that near neighbours stay near. Its pictures would
# overlap, so we then move them to the cells of a grid, as cheaply as possible: one last transport
# problem. Trust who is next to whom on such a map, and not the long distances.

# %% alt="All the shapes on one map, coloured and numbered by cluster. Each kind forms its own patch."
distances = wt.shape_distances(shapes.masks)
spots = TSNE(metric="precomputed", init="random", perplexity=15, random_state=0).fit_transform(
    distances
)
spots = (spots - spots.min(axis=0)) / np.ptp(spots, axis=0) * [17, 11]
cells = np.argwhere(np.ones((18, 12)))
_, chosen = linear_sum_assignment(np.square(spots[:, None] - cells).sum(axis=2))
labels = wt.cluster_shapes(shapes.masks, 9, random_state=0).labels_
fig, ax = plt.subplots(figsize=(9, 6.2))
wt.plots.shape_map(ax, shapes.masks, cells[chosen], labels, size=1 / 17)
ax.set_title(f"{shapes.name}, by cluster: ARI {adjusted_rand_score(shapes.labels, labels):.2f}")
assert adjusted_rand_score(shapes.labels, labels) > 0.88
plt.show()

# %% [markdown]
# ## Exercises
#
# **19.1 By hand.** Two clouds are at a distance $W_2 = 13$. Their centres of mass are $(1, 1)$ and
# $(4, 5)$. How far apart are they once both are centred?

# %% tags=["exercise"]
centred_by_hand = None

check_hand = wt.check.value(
    np.sqrt(by_lp(np.zeros((2, 2)), 12 * bar)), hint="It is the squares that add."
)
check_hand(centred_by_hand)

# %% tags=["solution"]
# Solution 19.1
# The shift has length 5.
assert check_hand(np.sqrt(13**2 - 5**2))
# Distances do not subtract.
assert not check_hand(13 - 5)

# %% [markdown]
# **19.2 A mirror without points.** Row $l$ of `table` belongs to the direction at $l / L$ of a whole
# turn. Return the table of the mirror image, in which each point $(x_1, x_2)$ becomes $(x_1, -x_2)$.


# %% tags=["exercise"]
def mirrored(table):
    return None


def table_of(points):
    return wt.quantile_table(wt.Measure(points), on_circle(*range(0, 360, 45)), len(points))


sources = {n: rng.integers(0, 9, (n, 2)) for n in range(1, 11)}
check_mirror = wt.check.function(
    lambda table: table_of(sources[table.shape[1]] * [1, -1]),
    [(table_of(points),) for points in sources.values()],
    hint="Mirror the lamp and not the shape. Which directions stay where they are?",
)
check_mirror(mirrored)


# %% tags=["solution"]
# Solution 19.2
# Each angle becomes its negative, so row l becomes row -l.
def mirrored(table):
    return table[-np.arange(len(table))]


assert check_mirror(mirrored)
# Plain reversal moves row 0 too, and so adds a turn of one step.
assert not check_mirror(lambda table: table[::-1])

# %% [markdown]
# **19.3 A small investigation.** Here are four blocky letters, b, d, p and q, each at three sizes. The
# defaults take them all for one shape. Find options for `wt.cluster_shapes`, as a dictionary, that
# sort them into the four letters. Is one option enough?

# %% tags=["exercise"]
b = np.array([[1, 0, 0], [1, 0, 0], [1, 0, 0], [1, 1, 1], [1, 0, 1], [1, 1, 1]])
bdpq = [b, b[:, ::-1], b[::-1], b[::-1, ::-1]]
letters = [np.kron(letter, np.ones((size, size))) for letter in bdpq for size in (8, 12, 16)]
options = None


def sorts_the_letters(options):
    found = wt.cluster_shapes(letters, 4, random_state=0, **options).labels_
    return adjusted_rand_score(np.arange(4).repeat(3), found) == 1


check_options = wt.check.claim(sorts_the_letters, hint="What takes b to d? And b to q?")
check_options(options)

# %% tags=["solution"]
# Solution 19.3
# A mirror takes b to d, and a half turn takes b to q. Both must count.
assert check_options({"ignore_rotation": False, "ignore_mirror": False})
# With the mirror alone, b is still q.
assert not check_options({"ignore_mirror": False})

# %% [markdown]
# ## Summary
#
# - The talk's method loses to pixels because of what its distance sees: pose and bulk. Exact
#   transport and a longer search do not help. Comparing objectives tells a bad search from a bad
#   distance.
# - Centring is the best shift. With evenly spaced directions, a rotation only moves a table's rows.
#   Outlines and normals let thin parts count.
# - Each repair is a claim about what matters. They suit silhouettes of objects, and not all of them
#   suit letters.
# - Give the baseline every repair too. Pixels gain as much as transport does, and what is left between
#   them is small, and of either sign.
#
# | Symbol | Meaning |
# |---|---|
# | $\bar x$, $\mu'$ | a cloud's centre of mass; the cloud, centred |
# | $E$, $F$; $L$, $Q$ | two tables of quantiles; their numbers of rows and columns |
# | $r$ | a turn, in steps of $1/L$ of the circle |
# | $\Delta x_i$, $s_i$; $S^2$ | a gap between neighbours, and its stretch; the cost of stretching |
# | $J$, $k$ | the k-means objective; the number of clusters |
#
# **References.** C. Long, "Wasserstein Barycenter Applied to K-Means Clustering", talk, New York
# University, advised by Y. Yang. The shapes are from T. Sebastian, P. Klein and B. Kimia, 2004.
# A. Srivastava, E. Klassen, S. Joshi and I. Jermyn, "Shape analysis of elastic curves in Euclidean
# spaces", *IEEE Transactions on Pattern Analysis and Machine Intelligence* 33, 2011.
#
# **Next:** [20. Testing sites](20_testing_sites.ipynb).
