"""Synthetic stand-ins for the user's files that the manual names: a function for each page."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import wtools as wt


def problem_sets():
    shutil.copytree(Path(__file__).parents[1] / "problem_sets", "problem_sets")
    Path("class.csv").write_text("name,id\nAda,007\nBen,008\n", "utf-8")


def clustering():
    clinics = np.arange(12).repeat(30)
    waits = np.random.default_rng(0).gamma(4, 3 + 4 * (clinics % 3)).round(1)
    visits = pd.DataFrame({"clinic": [f"clinic {n}" for n in clinics], "wait": waits})
    visits.to_csv("visits.csv", index=False)
    Path("silhouettes").mkdir()
    for number, mask in enumerate(wt.datasets.synthetic_shapes(3, 3, size=64).masks):
        Image.fromarray(mask).save(f"silhouettes/{number}.png")


def sites():
    rng = np.random.default_rng(0)
    towns = pd.DataFrame(rng.normal([50, 10], 0.5, (20, 2)).round(3), columns=["lat", "lon"])
    names = [f"Town {letter}" for letter in "ABCDEFGHIJKLMNOPQRST"]
    towns.assign(place=names, cases=rng.integers(20, 200, 20)).to_csv("cases.csv", index=False)
    clinics = [f"{name} clinic" for name in names[:10]]
    towns[:10].assign(name=clinics).to_csv("clinics.csv", index=False)
    minutes = pd.DataFrame(rng.integers(5, 90, (20, 10)), pd.Index(names, name="place"), clinics)
    minutes.to_csv("minutes.csv")
