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


def distributions():
    rng, ids = np.random.default_rng(0), np.arange(120).repeat(2)
    waits = rng.gamma(4, 5, 120)[ids] * np.where(ids % 2, 0.7, 1) + rng.gamma(2, 2, 240)
    trial = {"id": ids, "arm": np.where(ids % 2, "drug", "placebo"), "wait": waits.round(1)}
    pd.DataFrame(trial).assign(pain=rng.integers(5, size=240)).to_csv("trial.csv", index=False)
    ids = np.arange(45).repeat(48)
    readings = rng.normal(120, (15 + 6 * (np.arange(45) % 3) + rng.normal(0, 3, 45))[ids]).round()
    days = {"patient": ids, "stage": ids % 3, "glucose": readings}
    pd.DataFrame(days).to_csv("glucose.csv", index=False)


def sites():
    rng = np.random.default_rng(0)
    towns = pd.DataFrame(rng.normal([50, 10], 0.5, (20, 2)).round(3), columns=["lat", "lon"])
    names = [f"Town {letter}" for letter in "ABCDEFGHIJKLMNOPQRST"]
    towns.assign(place=names, cases=rng.integers(20, 200, 20)).to_csv("cases.csv", index=False)
    clinics = [f"{name} clinic" for name in names[:10]]
    towns[:10].assign(name=clinics).to_csv("clinics.csv", index=False)
    minutes = pd.DataFrame(rng.integers(5, 90, (20, 10)), pd.Index(names, name="place"), clinics)
    minutes.to_csv("minutes.csv")


def own_data():
    rng, n = np.random.default_rng(0), 30
    ranks, words = np.arange(n) % 3, np.array(["none", "mild", "severe"])
    files, patients = [f"scan{row}.png" for row in range(n)], np.arange(n) // 2
    for file, word in zip(files, words[ranks], strict=True):
        Path("scans", word).mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (8, 8), np.uint8)).save(f"scans/{word}/{file}")
    readers = {f"Reader {k}": (ranks + rng.integers(0, 2, n)).clip(0, 2) for k in (1, 2, 3)}
    scans = pd.DataFrame({"File": files, "MRN": patients})
    scans.assign(**readers).to_csv("grades.csv", index=False)
    scans.assign(grade=ranks).to_excel("grades.xlsx", index=False)
    lesions = pd.DataFrame({"image": files, "patient": patients, "lesion": np.arange(n) % 2})
    lesions = lesions.assign(size=rng.gamma(4, 3, n).round(1), **readers)
    ratings = lesions.melt(list(lesions)[:4], var_name="reader", value_name="grade")
    ratings.to_csv("ratings.csv", index=False)

    numbers = pd.DataFrame(rng.gamma(9, 3, (n, 4)).round(1))
    numbers.columns = ["wait", "price", "temp", "ozone"]
    visits = numbers[["wait"]].assign(MRN=patients, clinic=patients % 2, notes="", stage=ranks)
    visits.to_csv("visits.csv", index=False)
    numbers.assign(pain=words[ranks]).to_excel("pain.xlsx", index=False)
    numbers.assign(shop=ranks, sold=rng.integers(1, 6, n)).to_csv("counts.csv.gz", index=False)
    numbers.assign(lat=ranks, long=10, ozone=4 * numbers["ozone"]).to_csv("air.csv", index=False)
    ages = {
        "country": ["A"] * 3,
        "age": ["0-4", "5-9", "10+"],
        "1950": [9, 8, 1],
        "2020": [7, 9, 1],
    }
    pd.DataFrame(ages).to_csv("ages.csv", index=False)
    shares = pd.DataFrame(rng.dirichlet(np.ones(3), n)).add_prefix("p")
    shares.assign(truth=ranks).to_csv("predictions.csv", index=False)

    Path("silhouettes").mkdir()
    Image.fromarray(np.pad(np.ones((4, 8), bool), 3)).save("silhouettes/bar.png")
    towns = pd.DataFrame({"place": ["Hill", "Port"], "lat": [43.1, 42.6], "lon": [-76.2, -75.5]})
    towns.assign(cases=[10, 4]).to_csv("monday.csv", index=False)
    towns.assign(cases=[25, 7]).to_csv("friday.csv", index=False)


def grading():
    rng = np.random.default_rng(0)
    marker = rng.normal(size=80).round(2)
    stage = np.array(["none", "mild", "severe"])[np.digitize(marker + rng.normal(size=80), [-1, 1])]
    visits = {"patient": [f"P{row // 2}" for row in range(80)], "marker": marker, "stage": stage}
    pd.DataFrame(visits).to_csv("visits.csv", index=False)
    for table, folder in ("grades", "images"), ("other", "other_images"):
        Path(folder).mkdir()
        names, grades = [f"{folder}-{row}.png" for row in range(30)], np.arange(30) % 3
        for name, grade in zip(names, grades, strict=True):
            shades = rng.integers(80, size=(16, 16)) + 60 * grade
            Image.fromarray(shades.astype(np.uint8)).save(Path(folder, name))
        rows = {
            "image": names,
            "grade": grades,
            "patient": [f"{table}-{n // 2}" for n in range(30)],
        }
        pd.DataFrame(rows).to_csv(f"{table}.csv", index=False)
    shutil.copytree("other_images", "new_images")
