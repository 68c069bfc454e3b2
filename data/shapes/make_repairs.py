"""Write the three tables of this folder: ``python data/shapes/make_repairs.py``."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from string import ascii_uppercase

import numpy as np
import pandas as pd
from _sets import Collection, creatures, letters, symbols
from scipy import ndimage
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import wtools as wt

NAMES = ("Kimia 99", "synthetic", "synthetic, bent", "symbols", "creatures", "letters")
# Each step keeps all those before it, and the last arrives at the defaults.
STEPS: dict[str, dict] = {
    "the talk: sliced, filled, one random start": {
        "outline": False,
        "normals": 0,
        "stretch": 0,
        "ignore_position": False,
        "ignore_size": False,
        "ignore_rotation": False,
        "ignore_mirror": False,
        "init": "random",
        "n_init": 1,
        "algorithm": "lloyd",
    },
    "+ k-means++, 10 restarts": {"init": "k-means++", "n_init": 10},
    "+ ignore position": {"ignore_position": True},
    "+ ignore size": {"ignore_size": True},
    "+ best rotation": {"ignore_rotation": True},
    "+ best mirror": {"ignore_mirror": True},
    "+ outlines": {"outline": True},
    "+ normals": {"normals": 0.7},
    "+ single moves, Ward's start": {"algorithm": "hartigan", "init": "ward"},
    "+ stretch": {"stretch": 1.5},
}


def collection(name: str, seed: int) -> Collection:
    """Generated sets are drawn anew for each seed, and none had a part in choosing the defaults."""
    if name in ("symbols", "creatures"):
        return (symbols if name == "symbols" else creatures)(100 + seed)
    if name == "letters":
        return letters(ascii_uppercase)
    if name == "Kimia 99":
        shapes = wt.datasets.kimia99()
    else:
        shapes = wt.datasets.synthetic_shapes(
            deformation=1 + ("bent" in name), random_state=100 + seed
        )
    return shapes.masks, shapes.labels


def on_one_canvas(masks: list[np.ndarray]) -> list[np.ndarray]:
    canvas = np.max([mask.shape for mask in masks], axis=0)
    return [np.pad(m, [(gap // 2, gap - gap // 2) for gap in canvas - m.shape]) for m in masks]


def raw_pixels(masks: list[np.ndarray], centred: bool = False) -> np.ndarray:
    """Every second pixel of each row and column."""
    if centred:
        shifts = [np.divide(m.shape, 2) - ndimage.center_of_mass(m) for m in masks]
        masks = [
            np.roll(m, by.round().astype(int), (0, 1)) for m, by in zip(masks, shifts, strict=True)
        ]
    return np.array(masks)[:, ::2, ::2].reshape(len(masks), -1).astype(np.float32)


def by_pixels(model: wt.ShapeKMeans, masks: list[np.ndarray]) -> np.ndarray:
    """The labels of Euclidean k-means, with all of `model`'s repairs that apply to pixels."""
    options = model.get_params()
    if model.ignore_size:
        return wt.ShapeKMeans(**options | {"method": "euclidean", "stretch": 0}).fit_predict(masks)
    search = {name: options[name] for name in ("n_clusters", "init", "n_init", "random_state")}
    return KMeans(**search).fit_predict(raw_pixels(masks, centred=model.ignore_position))


def repairs(masks: list[np.ndarray], k: int, seed: int) -> Iterator[tuple]:
    """Each step, with the labels by transport and by pixels."""
    pixels, baseline = raw_pixels(masks), KMeans(k, n_init=10, random_state=seed)
    for step, scale in {"0/1 pixels": 1, "mass 1": pixels.sum(axis=1, keepdims=True)}.items():
        labels = baseline.fit_predict(pixels / scale)
        yield f"Euclidean, {step}", labels, labels
    model = wt.ShapeKMeans(k, random_state=seed, progress=False)
    defaults = model.get_params()
    for step, change in STEPS.items():
        model.set_params(**change)
        if step != "+ stretch":  # Pixels have no map that could stretch.
            rival = by_pixels(model, masks)
        yield step, model.fit_predict(masks), rival
    if model.get_params() != defaults:
        raise RuntimeError("the last step must arrive at ShapeKMeans's defaults; update STEPS")


def main() -> None:
    columns = {"repairs": "step", "normals": "normals", "share": "method"}
    rows: dict[str, list] = {stem: [] for stem in columns}
    for seed, name in product(range(10), NAMES):
        masks, classes = collection(name, seed)
        masks, k = on_one_canvas(masks), classes.max() + 1
        variants = [("share", method, {"method": method}) for method in ("sliced", "euclidean")]
        if seed < 3:
            variants += [("normals", weight, {"normals": weight}) for weight in (0.5, 0.7, 1, 1.25)]
            for step, *both in repairs(masks, k, seed):
                scores = [adjusted_rand_score(classes, labels) for labels in both]
                rows["repairs"].append((name, step, seed, *scores))
        for stem, value, options in variants:
            fit = wt.cluster_shapes(masks, k, random_state=seed, progress=False, **options)
            rows[stem].append((name, value, seed, adjusted_rand_score(classes, fit.labels_)))
        print(name, seed, flush=True)
    for stem, column in columns.items():
        headings = ["collection", column, "seed", "ari", *["pixels"] * (stem == "repairs")]
        table = pd.DataFrame(rows[stem], columns=headings)
        table.round(4).to_csv(Path(__file__).with_name(f"{stem}.csv"), index=False)


if __name__ == "__main__":
    main()
