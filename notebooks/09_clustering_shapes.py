# %% [markdown]
# # 9. Clustering shapes: from histograms to point clouds
#
# **Can transport sort real silhouettes?**
#
# Here are 99 black shapes in a heap: fish, hands, spanners, rabbits. Nobody tells us which is
# which, and we want nine groups. A talk by Long proposes to treat each shape as a probability
# distribution, and to group those that are cheap to transport onto each other. We shall try it, and
# score it.
#
# In about 55 minutes you will
#
# - carry transport from a line of grades into the plane;
# - make it fast, by comparing projections;
# - cluster the shapes five ways, and find out how much of the gain is due to transport.
#
# You need couplings from [lesson 1](01_linear_program.ipynb), one-hot targets and cross-entropy from
# [lesson 2](02_one_hot_targets.ipynb), and the monotone coupling from
# [lesson 5](05_convex_costs.ipynb). Lessons 16 to 19 go deeper into each step.

# %%
from itertools import combinations, permutations

import matplotlib.pyplot as plt
import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import wtools as wt

wt.plots.use_style()
rng = np.random.default_rng(0)

# %% [markdown]
# ## By hand
#
# A histogram puts its mass on grades. A discrete probability **measure**, or weighted point cloud,
# may put it anywhere: it is a list of points, each with a mass, and the masses sum to 1. A silhouette
# is a measure with an equal mass on each of its pixels.
#
# Let $\mu$ have half its mass at $(0, 0)$ and half at $(4, 0)$, and let $\nu$ be the same, 3 higher.
# The ground cost of a move is its squared length. If both halves go straight up, we pay $3^2 = 9$. If
# they cross over, each travels 5, and we pay 25.

# %% alt="Two pairs of points. Moving them straight up costs 9, and crossing them over costs 25."
x, y = np.array([[0, 0], [4, 0]]), np.array([[0, 3], [4, 3]])

fig, axes = plt.subplots(1, 2, figsize=(6.5, 2.6), sharey=True)
for ax, name, ends in zip(axes, ["Straight", "Crossed"], [y, y[::-1]], strict=True):
    arrow = {"arrowstyle": "->", "color": wt.plots.COLOURS["plan"], "lw": 2, "shrinkB": 7}
    for start, end in zip(x, ends, strict=True):
        ax.annotate("", end, start, arrowprops=arrow)
    for points, marker, symbol in (x, "o", r"$\mu$"), (y, "s", r"$\nu$"):
        ax.plot(*points.T, marker, ms=10)
        ax.text(*points.mean(axis=0), symbol, ha="center", va="center", fontsize=13)
    cost = np.square(x - ends).sum(axis=1).mean()
    ax.set(title=f"{name}: cost {cost:.0f}", aspect="equal", xlim=(-0.5, 4.5), ylim=(-0.5, 3.5))
plt.show()

# %% [markdown]
# ## The distance
#
# Lesson 1 needed only a ground cost, and not a line. Write $|x - y|$ for the length of a move. Take
# the cheapest coupling $P$ of the masses at the points $x_i$ and $y_j$, and then a square root, to
# get back to the points' own units. That is the **Wasserstein distance**:
#
# $$W_2(\mu, \nu) = \Big(\min_P \sum_{i,j} P_{ij} \, |x_i - y_j|^2\Big)^{1/2}.$$
#
# In our example the cost is 9 and the distance is 3. A *pairing* sends each point whole to a
# partner of its own. When both clouds have $n$ points of equal mass, every coupling is a weighted
# average of pairings (Birkhoff, 1946), and costs the same average of their costs. So some pairing
# is optimal. Finding it is the **assignment problem**, and for small $n$ we can try them all.


# %%
def w2(x, y):
    costs = [np.square(x - y[list(order)]).sum(axis=1) for order in permutations(range(len(y)))]
    return np.sqrt(np.mean(costs, axis=1).min())


print(f"distance: {w2(x, y):.0f}")

# %% [markdown]
# **The check.** The linear program may split mass, so it also tests that claim.


# %%
def by_lp(x, y):
    masses = np.full(len(x), 1 / len(x))
    return np.sqrt(wt.solve_lp(masses, masses, np.square(x[:, None] - y).sum(axis=2)).value)


pairs = [rng.normal(size=(2, n, 2)) for n in range(1, 6) for _ in range(20)]
for a, b in pairs:
    assert np.allclose([w2(a, b), wt.distance(wt.Measure(a), wt.Measure(b))], by_lp(a, b))
print(f"Brute force, wtools and the linear program agree on {len(pairs)} pairs.")

# %% [markdown]
# ## Predict, then move the slider
#
# The usual way to compare two images is pixel by pixel: subtract them, square, add up and take the
# root. This is the **Euclidean distance**. **Predict:** a copy of a shape slides away from the
# original. What does each distance do once the two no longer touch?

# %%
wt.explore.moving_shape()

# %% [markdown]
# The pixel distance climbs fast and then stops: it sees overlap and nothing else. Like cross-entropy
# in lesson 2, it cannot tell a near miss from a wild one. $W_2$ is exactly the length of the shift,
# as lesson 19 proves.
#
# ## Where sorting fails, and the sliced distance
#
# On a line we needed no search, because the monotone coupling pairs the points in order. But the
# plane has no such order. Pairing from left to right ignores up and down, and can be badly wrong.

# %%
x, y = np.array([[0, 0], [1, 5]]), np.array([[0, 5], [1, 0]])  # Each from left to right.
in_order = np.sqrt(np.square(x - y).sum(axis=1).mean())
print(f"paired from left to right: {in_order:.0f}    cheapest: {by_lp(x, y):.0f}")
assert np.allclose([in_order, by_lp(x, y)], [5, 1])

# %% [markdown]
# So each pair of shapes is a linear program, with an unknown for every pair of their pixels. Long
# reports that an earlier experiment took half a day. Her way out is to get back to a line. Choose a
# direction, a unit vector $\theta$, and replace each point $x$ by the number $\theta \cdot x$. The
# result is the **projection** of the measure, $\mu_\theta$. One projection hides a lot, so we average
# over $L$ of them. This is the **sliced Wasserstein distance** (Rabin et al., 2011):
#
# $$SW_2^2(\mu, \nu) = \frac{1}{L} \sum_{l=1}^{L} W_2^2(\mu_{\theta_l}, \nu_{\theta_l}).$$
#
# Projections lie on a line, so for $n$ equal masses each term is two sorts and a subtraction.


# %%
def sliced(x, y, directions):
    return np.sqrt(np.mean((np.sort(directions @ x.T) - np.sort(directions @ y.T)) ** 2))


directions = wt.slicing_directions(2, 8)  # Eight, spread evenly.
for a, b in pairs:
    projected = [by_lp((a @ theta)[:, None], (b @ theta)[:, None]) ** 2 for theta in directions]
    ours = wt.distance(wt.Measure(a), wt.Measure(b), method="sliced", directions=directions)
    assert np.allclose([sliced(a, b, directions), ours], np.sqrt(np.mean(projected)))
print(f"Sorting, wtools and a linear program for each projection agree on {len(pairs)} pairs.")

# %% [markdown]
# `wtools` sorts each shape just once. [Lesson 17](17_sliced_distances.ipynb) tells how close $SW_2$
# is to $W_2$.
#
# ## K-means, and how to score it
#
# **K-means** sorts items into $k$ **clusters**. The usual algorithm (Lloyd, 1982) picks $k$ items as
# the first **centres**, and then repeats two steps until they no longer help.
#
# 1. Assign each item to its nearest centre.
# 2. Move each centre to where the sum of squared distances to its members is least.
#
# With the Euclidean distance, step 2 is the plain mean of the images. With a Wasserstein distance
# it is the **barycenter** (Agueh and Carlier, 2011), the subject of
# [lesson 16](16_barycenters.ipynb). The result depends on the start, so we try ten (`n_init`),
# drawn from a random seed (`random_state`), and keep the run with the least sum. Then `.fit` leaves
# each item's cluster in `labels_`.
#
# K-means never sees the true classes. We use them afterwards, to score it. Its cluster 3 need not
# be our class 3, so we ask about *pairs* of items. Of all $m$ pairs, let $a$ share a class, $b$
# share a cluster, and $c$ share both. If we shuffle the clusters, each of the $a$ pairs shares one
# with probability $b/m$, so $c$ averages $ab/m$. At best, $c = a = b = (a + b)/2$. The **adjusted
# Rand index** (Hubert and Arabie, 1985) puts chance at 0 and perfect agreement at 1:
#
# $$\mathrm{ARI} = \frac{c - ab/m}{(a + b)/2 - ab/m}.$$


# %%
def ari(classes, clusters):
    i, j = np.transpose(list(combinations(range(len(classes)), 2)))
    same_class, same_cluster = classes[i] == classes[j], clusters[i] == clusters[j]
    a, b, c = same_class.sum(), same_cluster.sum(), (same_class & same_cluster).sum()
    return (c - a * b / len(i)) / ((a + b) / 2 - a * b / len(i))


trials = rng.integers(0, 4, size=(100, 2, 30))
assert all(np.isclose(ari(*trial), adjusted_rand_score(*trial)) for trial in trials)
by_chance = np.mean([ari(*trial) for trial in trials])
print(f"Our ARI agrees with scikit-learn's. Random clusters average {by_chance:.3f}.")

# %% [markdown]
# ## The shapes
#
# The shapes in the figures below are Kimia 99, from Kimia's group at Brown University (Sebastian et
# al., 2004): nine classes of eleven. The tools are spanners, the rays are flat fish, and the
# greebles are invented heads. We lay each in the middle of one canvas, and keep every second pixel
# to save time.

# %%
try:
    shapes = wt.datasets.kimia99()
except wt.datasets.DataNotFound as missing:
    print(missing, "\nUsing synthetic shapes instead. The prose describes Kimia 99.")
    shapes = wt.datasets.synthetic_shapes(rotate=False)

canvas = np.max([mask.shape for mask in shapes.masks], axis=0)
margins = [[(gap // 2, gap - gap // 2) for gap in canvas - mask.shape] for mask in shapes.masks]
images = np.array(list(map(np.pad, shapes.masks, margins)))[:, ::2, ::2]
print(f"{shapes.name}: {len(images)} images of {images.shape[1]} by {images.shape[2]} pixels")
print(*shapes.class_names, sep=", ")


# %%
def show(method, labels, centres):
    _, ax = plt.subplots(figsize=(9, 5), layout="compressed")
    wt.plots.shape_clusters(ax, shapes.masks, labels, centres, max_members=16)
    ax.set_title(f"{shapes.name}, {method}: ARI {ari(shapes.labels, labels):.2f}")


# %% [markdown]
# ### First, pixel by pixel
#
# Each row is a cluster: its centre in blue, and then its members, up to 16 of them.

# %% alt="Nine clusters by Euclidean k-means. Most rows hold one kind of shape, and the centres are blurred overlays of their members."
pixels = images.reshape(len(images), -1).astype(float)
euclidean = KMeans(9, n_init=10, random_state=0).fit(pixels)
means = euclidean.cluster_centers_.round(6).reshape(9, *images.shape[1:])
show("Euclidean k-means", euclidean.labels_, [wt.Measure.from_image(mean) for mean in means])
plt.show()

# %% [markdown]
# Not bad at all. Most of these shapes are drawn in the same place and pose as their classmates, so
# overlap is a good clue. The centres are overlays of their members: where those disagree, as the
# limbs and the spanners do, the mean is a blur.
#
# ### Then, by transport

# %% alt="Nine clusters by sliced Wasserstein k-means. The centres are blobs of points, and several rows mix kinds of shape that have a similar bulk."
measures = [wt.Measure.from_image(image) for image in images]
transport = wt.WassersteinKMeans(9, method="sliced", random_state=0).fit(measures)
show("sliced Wasserstein k-means", transport.labels_, transport.cluster_centers_)
plt.show()

# %% [markdown]
# These centres do not fade, because a barycenter moves mass where a mean blends it. But the
# clusters are worse. The distance groups shapes by where the *bulk* of their mass lies. The
# spanners are split by the way they lean (rows 0, 3 and 4). Thin limbs count for little, so people
# are mixed with greebles and aeroplanes (rows 1 and 8).
#
# ### Then, by aligned outlines
#
# We asked how far the bulk must move, but a class is told by its **outline**, in any pose.
# `wt.cluster_shapes` puts the mass along the outline, and gives each point two more coordinates:
# its **normal**, the unit vector that points out of the shape. It also **aligns** the shapes: it
# compares two at the same position and size, and in the rotation and reflection that suit them
# best. Last, it adds an *elastic term* to $SW_2^2$, which charges for stretching a projection
# (lesson 19). The sum is no Wasserstein distance.

# %% alt="Nine clusters by cluster_shapes. Each row holds one kind of shape, and its centre is a recognisable outline of that kind."
repaired = wt.cluster_shapes(shapes.masks, 9, random_state=0)
show("aligned outlines, with the elastic term", repaired.labels_, repaired.cluster_centers_)
plt.show()

# %% [markdown]
# ### And a fair baseline
#
# We gave transport the outlines, the normals and the alignment, and the pixels none of them. So
# `method="euclidean"` draws each outline as a stack of images, one for each way that a normal can
# point, tries the same rotations and reflections, and compares pixel by pixel. And `stretch=0`
# leaves out the elastic term, to show what transport does alone. One run could be luck, so here are
# three seeds of all five methods.

# %%
fair = wt.cluster_shapes(shapes.masks, 9, method="euclidean", random_state=0)
alone = wt.cluster_shapes(shapes.masks, 9, stretch=0, random_state=0)
methods = {
    "Euclidean, on pixels": (euclidean, pixels),
    "sliced, on filled shapes (Long)": (transport, measures),
    "sliced, on aligned outlines": (alone, shapes.masks),
    "the same, with the elastic term": (repaired, shapes.masks),
    "Euclidean, on aligned outlines": (fair, shapes.masks),
}

# %%
scores = []
for name, (model, data) in methods.items():
    runs = [model.labels_] + [model.set_params(random_state=s).fit_predict(data) for s in (1, 2)]
    scores.append([ari(shapes.labels, labels) for labels in runs])
    print(f"{name:>31}: ARI", *(f"{score:.2f}" for score in scores[-1]))
on_pixels, on_filled, on_outlines, elastic, on_fair_pixels = np.mean(scores, axis=1)
assert shapes.synthetic or on_filled + 0.1 < on_pixels < on_outlines - 0.1
assert shapes.synthetic or max(scores[1]) < min(scores[0])
assert shapes.synthetic or round(on_outlines, 2) == 0.93 < elastic == on_fair_pixels == 1

# %% [markdown]
# Long's slides give no score. Her method, as we read it, scores below plain pixels in every run.
# Aligned outlines lift it to 0.93, and the pixels to a perfect 1.00. Transport draws level only
# with the elastic term. **Here the repairs earn the gain, and transport does not.** We chose them
# with these 99 shapes in view, so a perfect score promises nothing about others.
# [Lesson 19](19_shapes_repaired.ipynb) adds them one at a time, to both methods, and tries harder
# collections.
#
# ## Exercises
#
# **9.1 By hand.** $\mu$ has half its mass at $(0, 0)$ and half at $(0, 2)$. $\nu$ has half at
# $(7, 2)$ and half at $(1, 0)$. Find the distance $W_2$.

# %% tags=["exercise"]
distance_by_hand = None

check_hand = wt.check.value(
    by_lp(np.array([[0, 0], [0, 2]]), np.array([[7, 2], [1, 0]])),
    hint="Try both pairings. Average the squared lengths, and take the root last.",
)
check_hand(distance_by_hand)

# %% tags=["solution"]
# Solution 9.1
# The level moves have lengths 1 and 7, and crossing over only adds to them.
assert check_hand(np.sqrt((1**2 + 7**2) / 2))
# The mean length of the moves is the linear cost, and not this distance.
assert not check_hand((1 + 7) / 2)

# %% [markdown]
# **9.2 A cloud and a point.** Lesson 2 showed that a one-hot target leaves only one coupling. Use
# that to write $W_2$ between a cloud `x` of equal masses and a measure with all its mass at
# `point`.


# %% tags=["exercise"]
def to_point(x, point):
    return None


check_point = wt.check.function(
    lambda x, point: by_lp(x, np.tile(point, (len(x), 1))),
    [
        (c[1:n], c[0])
        for n in range(2, 7)
        for c in np.random.default_rng(n).integers(0, 9, (9, 6, 2))
    ],
    hint="Every point of the cloud has to move to the same place.",
)
check_point(to_point)


# %% tags=["solution"]
# Solution 9.2
# It is the root mean square of the distances to the point.
def solution_to_point(x, point):
    return np.sqrt(np.square(x - point).sum(axis=1).mean())


assert check_point(solution_to_point)
# A cloud is not at distance 0 from its own centre of mass.
assert not check_point(lambda x, point: np.linalg.norm(x.mean(axis=0) - point))

# %% [markdown]
# **9.3 A small investigation.** `bar` is a thin, level bar. Make a 15 by 15 array of zeros and ones
# that has at least 5 times as many ones, and yet is nearer to `bar` in $W_2$ than `bar.T`, the same
# bar stood upright. What does that say about the spanners?

# %% tags=["exercise"]
bar = np.zeros((15, 15))
bar[7, 1:14] = 1
impostor = None


def from_bar(image):
    return wt.distance(wt.Measure.from_image(bar), wt.Measure.from_image(image))


check_impostor = wt.check.claim(
    lambda image: np.count_nonzero(image) >= 5 * bar.sum() and from_bar(image) < from_bar(bar.T),
    hint="Keep the new mass as near to the bar as you can.",
)
check_impostor(impostor)

# %% tags=["solution"]
# Solution 9.3
# Even a solid square is nearer. Turning a long thin shape moves its mass further than
# changing it into something else, so spanners in different poses land in different clusters.
assert check_impostor(np.pad(np.ones((9, 9)), 3))
# A slab along one edge is too far away: position counts as well.
assert not check_impostor(np.pad(np.ones((15, 5)), ((0, 0), (0, 10))))

# %% [markdown]
# ## Summary
#
# - A shape is a measure, and $W_2$ is the root of the cheapest squared cost between two measures. It
#   is in the points' own units, and it keeps growing when shapes no longer overlap.
# - The plane has no monotone coupling. The sliced distance compares projections, each by a sort.
# - On filled shapes, transport sees bulk and pose, and loses to pixels on Kimia 99. Aligned outlines
#   help both, and pixels stay ahead until we add a term that is not transport. On these shapes, what
#   we compare matters more than how we compare it.
#
# | Symbol | Meaning |
# |---|---|
# | $\mu$, $\nu$; $x_i$, $y_j$ | measures; their points |
# | $W_2$, $SW_2$ | Wasserstein and sliced distances, rooted, in the points' units |
# | $\theta$, $L$; $\mu_\theta$ | a direction, and their number; the projection of $\mu$ on $\theta$ |
# | $k$; ARI | number of clusters; adjusted Rand index, 0 for chance and 1 for the true classes |
#
# **References.** Birkhoff (1946); Rabin et al. (2011); Lloyd (1982); Agueh and Carlier (2011); Hubert
# and Arabie (1985); Sebastian et al. (2004); Long, the slides on the shape experiment. See the
# [bibliography](bibliography.ipynb) and the [glossary](glossary.ipynb).
#
# **Next:** go on with grading in
# [10. Ordinal baselines](10_ordinal_baselines.ipynb), or with clustering in
# [16. Barycenters](16_barycenters.ipynb).
