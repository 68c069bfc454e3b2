# %% [markdown]
# # Template: grade your own images
#
# You have images, each with a grade on an ordered scale. This notebook checks them, trains
# cross-entropy and our recommended method on equal terms, and writes the tables and figures.
# [Lesson 8](../08_grading_retinas.ipynb) explains the scores. None of this is for clinical use.
#
# Save a copy, fill in your paths below, and choose Run All. As it stands, it runs on a
# synthetic example. In a terminal, `wtools grade TABLE FOLDER` does the same job.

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
TABLE = None  # Such as "grades.xlsx": a row for each image. None if each grade has its own folder.
FOLDER = None  # Such as "scans/": the images, at any depth.
OUT = "wtools-grade"  # Results go here. Paths start from this notebook's folder.

READING = {}  # Such as {"grade": "Reader 1", "patient": "MRN", "grades": ["none", "mild", "severe"]}
METHODS = ["ce", "recommended"]  # wt.method_names() lists them all.
TRAINING = {}  # Such as {"preset": "quick", "seeds": 1} for a first look.

# %% [markdown]
# With no paths given, we draw some retinas, and save them as you might have saved yours.

# %%
if TABLE is None and FOLDER is None:
    scratch, drawn = tempfile.TemporaryDirectory(), wt.datasets.synthetic_retinas(400, size=20)
    FOLDER = Path(scratch.name)
    TABLE, OUT = FOLDER / "synthetic retinas.csv", FOLDER / "results"
    for name, pixels in zip(drawn.names, drawn.pixels(20), strict=True):
        Image.fromarray(pixels).save(FOLDER / f"{name}.png")
    columns = {"image": drawn.names, "grade": drawn.grades, "split": drawn.split}
    columns["patient"] = range(len(drawn))
    pd.DataFrame(columns).to_csv(TABLE, index=False)
    TRAINING = {"preset": "quick", "seeds": 2} | TRAINING
    print("This is a SYNTHETIC example, in a temporary folder. It says nothing about real eyes.")

# %% [markdown]
# ## Check the data
#
# Every image is opened before any training. If some are missing or unreadable, one error lists
# them all. Mend them, or add `"skip_bad": True` to `READING`.
#
# Look at the counts: is the scale in the right order? And if one patient can have several images,
# make sure that the patients were found. Otherwise a network may be trained on one of a patient's
# images and scored on another, which flatters it. The report says if it cannot tell, and lists what
# it has guessed, each with the option for `READING` that overrules it.

# %%
data = wt.read_graded_images(TABLE, FOLDER, **READING)
print(data)
print("No patient ids." if data.patients is None else f"{len(set(data.patients))} patients.")
print(data.audit())

# %% [markdown]
# ## Train and compare
#
# Each method gets the same folds, seeds and network. Finished runs are kept in `OUT`, so if this
# cell is interrupted, run it again and it carries on.

# %%
comparison = wt.compare(data, METHODS, folder=OUT, **TRAINING)
table, summary = comparison.table(), comparison.summary()
summary

# %% [markdown]
# Higher is better for accuracy, QWK and AUC, and lower for MAE and log-loss (`nll`). To compare two
# methods, read the middle panel below. It scores both on the same images, so the luck of an easy
# or a hard sample largely cancels. If its interval crosses zero, these data cannot tell them apart.

# %% alt="Three panels with a dot and an interval for each method: QWK, its difference from the baseline's, and MAE."
scores, axes = plt.subplots(1, 3, figsize=(9, 1.4 + 0.3 * len(table)), sharey=True)
for ax, score in zip(axes, ["qwk", "qwk_diff", "mae"], strict=True):
    wt.plots.intervals(ax, table, score)
scores.suptitle(f"{data.name}: means and 95% intervals")
plt.show()

# %% [markdown]
# A score can hide a grade that is never predicted. Look below for an empty column.

# %% alt="A confusion matrix for each method, with true grades down the side and predicted grades along the bottom."
confusion, axes = plt.subplots(1, len(table), figsize=(3.6 * len(table), 3.7), squeeze=False)
for ax, method in zip(axes[0], table.index, strict=True):
    rows = comparison.predictions(method)
    wt.plots.confusion(ax, rows["grade"], rows["predicted"], data.n_grades)
    ax.set_xticks(range(data.n_grades), data.grade_names)
    ax.set_yticks(range(data.n_grades), data.grade_names)
    ax.set_title(method)
confusion.suptitle(f"{data.name}: counts, summed over seeds")
plt.show()

# %% [markdown]
# ## Save
#
# A name with no extension gives a table as CSV, HTML and LaTeX, and a figure as PNG and PDF. In
# `predictions.csv` grades count from 0, in the order of `data.grade_names`.

# %%
wt.plots.save_table(data.audit().table(), Path(OUT, "audit"))
wt.plots.save_table(summary, Path(OUT, "summary.html"))
wt.plots.save_table(summary, Path(OUT, "summary.tex"))
wt.plots.save_table(table, Path(OUT, "table.csv"))
wt.plots.save_table(comparison.predictions(), Path(OUT, "predictions.csv"))
wt.plots.save_figure(scores, Path(OUT, "scores"))
wt.plots.save_figure(confusion, Path(OUT, "confusion"))
print(*sorted(path.name for path in Path(OUT).iterdir()))

# %% [markdown]
# ## Grade new images
#
# Every run's model is in `OUT`, for use on another day. `grade` takes a folder, a file or a list
# of files. Here it gets three images from the set itself, only to show the call.

# %%
model = wt.load_comparison(OUT).model(table.index[-1])
model.grade(data.subset(slice(3))).round(2)
