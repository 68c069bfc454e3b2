# %% [markdown]
# # Template: cluster your own shapes or distributions
#
# You have a folder of silhouettes, one shape to a file, or a long table, such as waiting times with
# the clinic of each. This notebook sorts the shapes or the table's groups into clusters, draws each
# cluster with its centre, and writes the table, the figure and the fit.
# [Lesson 9](../09_clustering_shapes.ipynb) explains the idea,
# [lesson 19](../19_shapes_repaired.ipynb) the options for shapes, and
# [lesson 22](../22_other_problems.ipynb) tables.
#
# Save a copy, fill in your paths below, and choose Run All. As it stands, it runs on a
# synthetic example. In a terminal, `wtools cluster FOLDER -k 5` does the same job, and so does
# `wtools cluster TABLE --by clinic --values wait -k 5`.

# %%
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from PIL import Image

import wtools as wt

wt.plots.use_style()
plt.rcParams["text.parse_math"] = False  # A $ in one of your names is not mathematics.

# %% [markdown]
# ## Your paths: the one cell to edit

# %%
FOLDER = None  # Such as "silhouettes/": PNG, GIF, PGM, BMP, JPEG or TIFF, in any sizes and colours.
TABLE = None  # Or a table, such as "visits.csv", with a row for each measurement.
OUT = "wtools-cluster"  # Each study gets a new folder in here. Paths start from this notebook's.

K = 5  # How many clusters. With None, they are scored from 2 to 8, and the best silhouette wins.
BY, VALUES = "clinic", ["wait"]  # For a table: the heading of the groups, and those of the values.
READING = {}  # For a table, such as {"weights": "patients", "missing": [999], "sheet": "2024"}.
BACKGROUND = None  # "black" or "white", if shapes are cropped so tightly that they fill the border.
OPTIONS = {}  # Such as {"ignore_rotation": False} if a 6 is not a 9, or {"n_init": 50}.

# %% [markdown]
# With no path given, we draw some shapes, and save them as you might have saved yours.

# %%
if FOLDER is not None and TABLE is not None:
    raise ValueError("Give FOLDER or TABLE, and leave the other as None.")
if FOLDER is None and TABLE is None:
    scratch, drawn = tempfile.TemporaryDirectory(), wt.datasets.synthetic_shapes(5, 8)
    FOLDER, OUT = Path(scratch.name, "synthetic shapes"), Path(scratch.name, "results")
    FOLDER.mkdir()
    for name, mask in zip(drawn.names, drawn.masks, strict=True):
        Image.fromarray(mask).save(FOLDER / f"{name}.png")
    print("This is a SYNTHETIC example, in a temporary folder.")

# %% [markdown]
# ## Check what was read
#
# Whatever the colours in your files, each shape should be black here, on white. If you see a black
# box with a hole in it, the shape was taken for the background: set `BACKGROUND`. Of a table, check
# the number of groups, and read any warning of rows that were left out.

# %% alt="The first ten silhouettes in a row, black on white."
title = Path(TABLE or FOLDER).resolve().name
if TABLE:
    items, model = wt.read_distributions(TABLE, BY, VALUES, **READING), wt.WassersteinKMeans()
    n_rows = sum(len(measure.observed) for measure in items.values())
    print(f"{title}: {n_rows:,} rows in {len(items):,} groups")
else:
    items, model = wt.read_shapes(FOLDER, background=BACKGROUND), wt.ShapeKMeans()
    fig, axes = plt.subplots(1, 10, figsize=(9, 1.4))
    for ax, mask in zip(axes, items.values(), strict=False):
        ax.imshow(mask, cmap="binary", vmin=0, vmax=1)
    for ax in axes:
        ax.set_axis_off()
    fig.suptitle(f"{title}: a first look at {len(items)} files")
    plt.show()

# %% [markdown]
# ## Cluster
#
# Unless `OPTIONS` says otherwise, a shape stays the same shape when it is moved, scaled, turned or
# mirrored. Each cluster's centre is blue. Shapes follow it nearest first, up to 20 of them, so look
# for strays on the right.

# %% alt="If K is None, the inertia, the silhouette score and the stability against the number of clusters."
options = "FOLDER TABLE K BY VALUES READING BACKGROUND OPTIONS"
settings = {name: globals()[name] for name in options.split()}
model.set_params(**{"random_state": 0} | OPTIONS)
k = K
if K is None:
    choice = wt.choose_k(items, range(2, min(9, len(items))), estimator=model)
    wt.plots.choice_of_k(plt.subplots(1, 3, figsize=(9, 2.8))[1], choice)
    k = choice["silhouette"].idxmax()
    plt.show()
fit = model.set_params(n_clusters=k).fit(items)
members = pd.DataFrame({"group" if TABLE else "file": fit.names_, "cluster": fit.labels_})
members["distance"] = fit.transform(items).min(axis=1)

# %% alt="A row for each cluster: its centre as a blue outline, and then its members in black."
figure, centres = plt.figure(), fit.cluster_centers_
if TABLE:
    values = [VALUES] if isinstance(VALUES, str) else VALUES
    wt.plots.clustered_distributions(figure, items, fit.labels_, centres, name=title, values=values)
else:
    wt.plots.clustered_shapes(figure, items.values(), members, centres, name=title)
plt.show()

# %% [markdown]
# k-means returns `K` clusters whether or not your data falls into that many. Two that look alike
# call for a smaller `K`, and one with two kinds of member for a larger one. These are the members
# farthest from their centres, and so the first to doubt.

# %%
members.nlargest(5, "distance").round(3)

# %% [markdown]
# ## Save
#
# Each study is saved in a new folder of `OUT`, with its settings: `study-1`, then `study-2`, and
# so on. It appears whole or not at all, and nothing is overwritten.

# %%
with wt.new_study(OUT, settings) as study:
    wt.plots.save_table(members, study / "members")
    wt.plots.save_figure(figure, study / "clusters")
    fit.save(study / "clustering.npz")
print(f"In {study.folder.name}:", *sorted(path.name for path in study.folder.glob("[!.]*")))

# %% [markdown]
# ## On another day: sort new shapes or groups into the same clusters
#
# This cell needs none of the others. Fill in its two settings and run it alone.

# %%
import wtools as wt  # noqa: E402

CLUSTERING = None  # Such as "wtools-cluster/study-1/clustering.npz".
NEW = None  # Such as wt.read_shapes("more/"), or what wt.read_distributions gives.

clusters = "Fill in CLUSTERING and NEW."
if CLUSTERING and NEW:
    clusters = dict(zip(NEW, wt.load_clustering(CLUSTERING).predict(NEW).tolist(), strict=True))
clusters
