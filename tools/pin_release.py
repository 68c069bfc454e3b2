"""Record what a release stores: ``python -m tools.pin_release FOLDER``.

Run it with the release's own code. ``tests/released/`` then holds every later release to that
folder. All inputs are generated, by NumPy's legacy generator, whose stream never changes.
"""

import argparse
import contextlib
import json
import os
import pickle
import re
import struct
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from PIL import Image

import wtools as wt

GRADES = np.arange(30) % 3
TRAINING = {"epochs": 3, "members": 1, "size": 8, "device": "cpu", "progress": False}
# Each model's training images, the kind of those, and its settings.
MODELS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "small": ("eyes", "fundus", {"preset": "quick"}),
    "frozen": ("deep", "plain", {"backbone": "dinov2"}),
    "frozen-dicom": ("dicom", "plain", {"backbone": "dinov2"}),
    "frozen-vit": ("eyes", "plain", {"backbone": "vit"}),
    "frozen-registers": ("eyes", "plain", {"backbone": "registers"}),
    "frozen-pooler": ("eyes", "plain", {"backbone": "pooler"}),
    "finetuned": ("eyes", "plain", {"backbone": "dinov2", "frozen": False, "learning_rate": 0.003}),
    "finetuned-vit": (
        "eyes",
        "plain",
        {"backbone": "vit", "frozen": False, "learning_rate": 0.003},
    ),
}
WORDS = ["none", "mild", "severe"]  # Not in alphabetical order.
# The labels of the three grades in each table, and how to read it.
TABLES: dict[str, tuple[list[Any], dict[str, Any]]] = {
    "numbers": ([1, 2, 3], {}),
    "words": (WORDS, {"grades": WORDS}),
    "gaps": ([1, 3, 5], {}),
    "ids": ([0, 1, 2], {}),
}


def write_backbones() -> None:
    """Tiny networks. As on the hub, one ViT has no weights for its pooler."""
    import transformers
    from safetensors.numpy import load_file, save_file

    sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"image_size": 8, "patch_size": 4}
    vit = transformers.ViTConfig(intermediate_size=8, **sizes)
    registers = transformers.Dinov2WithRegistersConfig(mlp_ratio=1, **sizes)
    for folder, network in {
        "dinov2": transformers.Dinov2Model(transformers.Dinov2Config(mlp_ratio=1, **sizes)),
        "vit": transformers.ViTModel(vit, add_pooling_layer=False),
        "pooler": transformers.ViTModel(vit),
        "registers": transformers.Dinov2WithRegistersModel(registers),
    }.items():
        network.save_pretrained(folder)
        file = Path(folder, "model.safetensors")
        # Seeded by name, since each version of transformers draws its own first weights.
        weights = {
            name: np.random.RandomState(zlib.crc32(name.encode())).normal(0, 0.3, array.shape)
            + (array.ndim == 1 and name.endswith("weight"))
            for name, array in load_file(file).items()
        }
        file.unlink()
        save_file({k: v.astype("f4") for k, v in weights.items()}, file, {"format": "pt"})


def write_images() -> None:
    """Discs in a dark frame, as 8-bit colour, as 16-bit grey of any depth, and as DICOM."""
    import pydicom

    rng, (y, x) = np.random.RandomState(0), np.ogrid[:80, :120]
    for row, grade in enumerate(GRADES):
        spots = np.kron(rng.randint(0, 60, (4, 6, 3)), np.ones((20, 20, 1), int))
        eye = (70 + 50 * grade + spots) * (np.hypot(x - 60, y - 40) < 30)[..., None]
        deep = (eye[..., 0] * (4, 16, 250, 1)[row % 4]).astype(np.uint16)
        for folder in ("eyes", "deep", "dicom"):
            Path(folder, str(grade)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(eye.astype(np.uint8)).save(f"eyes/{grade}/{row}_left.png")
        Image.fromarray(deep).save(f"deep/{grade}/{row}_left.png")
        scan = pydicom.Dataset()
        scan.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
        scan.set_pixel_data(deep, ("MONOCHROME2", "MONOCHROME1")[row % 5 == 0], 16)
        scan.update({"WindowCenter": 900, "WindowWidth": 3000} if row % 2 else {})
        scan.save_as(f"dicom/{grade}/{row}_left.dcm", enforce_file_format=True)


def write_deep_png(path: str | Path, samples: np.ndarray) -> None:
    """Pillow writes no PNG with several channels of 16 bits."""
    height, width, channels = samples.shape
    header = struct.pack(">2I5B", width, height, 16, {2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples)
    content = b"\x89PNG\r\n\x1a\n"
    for chunk in (b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"):
        content += struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    Path(path).write_bytes(content)


def write_sets() -> None:
    """Graded tables and images with two cases a patient, each as a "known" and a "new" set."""
    for seed, (part, n) in enumerate({"known": 160, "new": 24}.items()):
        rng, rows = np.random.RandomState(seed), np.arange(n)
        ranks = np.array([0, 0, 0, 1, 0, 1, 1, 2])[rows % 8]
        patients = [f"{part}-{row // 2}" for row in rows]
        table = pd.DataFrame({"patient": patients, "marker": (ranks + rng.randn(n) / 2).round(3)})
        table["age"] = np.where(rows % 11 == 5, np.nan, rng.randint(30, 70, n) + 5 * ranks)
        smokers = np.array(["never", "Former", "unknown", "current"])
        table["smoker"] = smokers[(ranks + rng.randint(0, 3, n)).clip(0, 3)]
        for name, (labels, _) in TABLES.items():
            graded = table.assign(stage=np.array(labels)[ranks])
            if name == "ids":
                graded["ticket"] = rng.permutation(160)[:n] + 1  # A feature, up to 0f0b593.
            graded.to_csv(f"{name}-{part}.csv", index=False)
        levels = 300 + 150 * ranks + 60 * rng.randn(n)
        for kind in ("bytes", "colour"):
            Path(f"{kind}-{part}").mkdir()
            files = [f"{kind}-{part}/{row}.png" for row in rows]
            listed = pd.DataFrame({"image": files, "patient": patients, "grade": ranks + 1})
            listed.to_csv(f"{kind}-{part}.csv", index=False)
        for row, level in enumerate(levels):
            ten_bits = (level + rng.randint(0, 200, (8, 8, 3))).clip(0, 1023).astype(np.uint16)
            write_deep_png(f"colour-{part}/{row}.png", ten_bits)
            Image.fromarray((ten_bits // 4).astype(np.uint8)).save(f"bytes-{part}/{row}.png")


def graded_set(name: str, part: str) -> "wt.GradedImages | wt.GradedFeatures":
    if name in TABLES:
        return wt.read_graded_table(f"{name}-{part}.csv", grade="stage", **TABLES[name][1])
    return wt.read_graded_images(f"{name}-{part}.csv", ".", kind="plain")


def rows_of(name: str, part: str) -> tuple[pd.DataFrame, pd.Series]:
    table = pd.read_csv(f"{name}-{part}.csv")
    return table.drop(columns=["patient", "stage"]), table["stage"]


def objects() -> dict[str, Any]:
    """What a user may pickle."""
    given, smoothing = examples(), wt.Smoothing(0.2, 0.1, 0.8)
    fitting = {"n_init": 1, "random_state": 0, "progress": False}
    made: dict[str, Any] = {
        f"kmeans-{method}": wt.WassersteinKMeans(2, method=method, **fitting).fit(given["clouds"])
        for method in ("sliced", "exact", "sinkhorn", "euclidean")
    }
    made["histograms"] = wt.WassersteinKMeans(2, **fitting).fit(given["histograms"])
    made["shapes"] = wt.cluster_shapes(given["masks"], 2, n_points=16, **fitting)
    made["measure"] = given["clouds"][0]
    costs = [wt.Linear(), wt.Power(2), wt.Huber(2.0), wt.Step(), wt.Cost(np.sqrt)]
    for cost in costs:
        made[f"loss-{cost!r}"] = wt.WassersteinLoss(cost, smoothing=smoothing)
    made["loss-weighted"] = wt.WassersteinLoss(1 - np.eye(4), weight=[1, 2, 3, 4], reduction="sum")
    made["loss-sinkhorn"] = wt.SinkhornLoss(wt.Power(2), 0.5, smoothing=smoothing)
    made["loss-cramer"] = wt.CramerLoss(smoothing=smoothing)
    made["loss-learned"] = learned = wt.LearnedMetricLoss(4)
    learned(given["logits"], given["labels"])
    learned.eval()
    made["method"] = wt.method("ce-smooth", reading="median")
    made["images"] = wt.GradedImages.from_arrays(given["thumbnails"], GRADES[:4], patients=[1] * 4)
    return made


def examples() -> dict[str, Any]:
    rng, (y, x) = np.random.RandomState(0), np.ogrid[-12:13, -12:13]
    return {
        "clouds": [wt.Measure(rng.randn(6, 2) + 5 * (n % 2), rng.rand(6)) for n in range(6)],
        "histograms": rng.dirichlet(np.ones(6), 8),
        "masks": [np.hypot(x, y * stretch) < 10 for stretch in (1, 1.1, 3, 3.5)],
        "logits": torch.tensor(rng.randn(8, 4) + 3 * np.eye(4)[np.arange(8) % 4]),
        "labels": torch.arange(8) % 4,
        "thumbnails": rng.randint(0, 256, (4, 8, 8, 3)).astype(np.uint8),
    }


def answer(name: str, kept: Any) -> list[float]:
    """The numbers that one of `objects` gives."""
    given = examples()
    if name == "measure":
        parts = [kept.points, kept.weights, wt.distance(kept, given["clouds"][1])]
    elif name == "images":
        parts = [kept.pixels(4), kept.subset([1, 2]).grades, len(kept.audit().conflicts)]
    elif name == "method" or name.startswith("loss"):
        logits = given["logits"].requires_grad_()
        value = getattr(kept, "loss", kept)(logits, given["labels"])
        parts = [value.item(), torch.autograd.grad(value, logits)[0].numpy()]
    else:
        items = given[{"histograms": "histograms", "shapes": "masks"}.get(name, "clouds")]
        parts = [kept.labels_, kept.inertia_, kept.predict(items), kept.transform(items)]
    return np.concatenate([np.ravel(part) for part in parts]).astype(float).tolist()


def grading(name: str, model: wt.Model) -> list[list[float]]:
    """A model's grade and probabilities for some files, and for some arrays."""
    files = sorted(Path(MODELS[name][0]).glob("*/*"))[::3]
    arrays = np.stack([np.asarray(Image.open(f"eyes/{n}/{n}_left.png")) for n in range(3)])
    return [
        [int(grade), *chances]
        for images in (files, arrays, arrays / 255)
        for grade, *chances in model.grade(images, device="cpu").iloc[:, 1:].to_numpy()
    ]


def store_models(folder: Path) -> None:
    """In a folder for this version of transformers, whose names for the weights they hold."""
    home, answers = folder / f"transformers-{version('transformers')}", {}
    home.mkdir()
    for name, (images, kind, settings) in MODELS.items():
        if "backbone" in settings or not list(folder.glob(f"*/{name}.npz")):
            model = wt.train(wt.read_graded_images(images, kind=kind), **TRAINING | settings)
            model.save(home / f"{name}.npz")
            _deflate(home / f"{name}.npz")
            answers[name] = grading(name, model)
    _write(home / "answers.json", answers)


def store_comparison(folder: Path) -> None:
    options = TRAINING | {"backbone": "dinov2", "seeds": 1, "folds": 2}
    comparison = wt.compare(
        wt.read_graded_images("eyes"), ["rg", "recommended"], folder=folder, **options
    )
    comparison.predictions().to_csv(folder / "predictions.csv", index=False)
    for file in folder.rglob("*.npz"):
        _deflate(file)


def store_pickled_graders(path: Path) -> None:
    """A model, a comparison, a recipe and a set of files, as `pickle` keeps them."""
    data = wt.read_graded_images("deep")
    options = TRAINING | {"backbone": "dinov2"}
    comparison = wt.compare(data, ["ce"], seeds=1, folds=2, **options)
    model = wt.train(data, **options)
    kept = {"model": model, "comparison": comparison, "train": wt.train, "recipe": wt.Recipe()}
    kept |= {"data": data, "grading": grading("frozen", model)}
    kept["qwk"] = comparison.scores()["qwk"].tolist()
    model.history = None  # pandas does not promise that its own pickles last.
    path.write_bytes(pickle.dumps(kept))


def store_results(folder: Path) -> None:
    """A user's results, each in a file named KIND-SET-..., and their answers to `questions`."""
    folder.mkdir()
    for name, made in (_models() | _clusterings()).items():
        made.save(folder / f"{name}.npz")
    for name, made in _pickled().items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(made))
    for name, options in {
        "words": {"preset": "quick", "hidden": 4, "epochs": 20, "progress": False},
        "bytes": TRAINING | {"backbone": "dinov2", "epochs": 20},
    }.items():
        known, new = graded_set(name, "known"), graded_set(name, "new")
        home = folder / f"comparison-{name}"
        wt.compare(known, ["ce", "recommended"], test=new, seeds=1, folds=2, folder=home, **options)
    for file in folder.rglob("*.npz"):
        _deflate(file)
    answers = {}
    for path in sorted(folder.iterdir()):
        with torch.backends.mkldnn.flags(enabled="bfloat16" in path.name):
            for question, ask in questions(path.stem, opened(path)).items():
                answers[f"{path.name}: {question}"] = plain(ask())
    _write(folder / "answers.json", answers)


def _models() -> dict[str, wt.Model]:
    table = {"hidden": 4, "epochs": 20, "progress": False}
    frozen = TRAINING | {"backbone": "dinov2", "epochs": 30}
    tuned = wt.method("ce", reading="thresholds", temperature=True, class_weights=1.0)
    made = {}
    for name, (method, settings) in {
        "numbers": ("recommended", table),
        "numbers-regression": ("rg", table | {"members": 1}),
        "words-ensemble": (tuned, table),
        "gaps": ("recommended", table | {"members": 1}),
        "ids": ("recommended", table | {"members": 1}),
        "bytes-recommended": ("recommended", frozen | {"members": 5}),
        "bytes-bfloat16": ("recommended", frozen | {"bfloat16": True}),
        "colour": ("recommended", frozen),
    }.items():
        data = graded_set(name.split("-")[0], "known")
        with torch.backends.mkldnn.flags(enabled="bfloat16" in name):
            made[f"model-{name}"] = wt.train(data, method, calibration=0.4, **settings)
    assert made["model-bytes-bfloat16"].settings["recipe"]["bfloat16"], "this CPU has no bfloat16"
    return made


def _clusterings() -> dict[str, Any]:
    made = objects()
    named = {"histograms": "histograms", "masks": "shapes", "clouds": "kmeans-sliced"}
    named |= {f"clouds-{method}": f"kmeans-{method}" for method in ("exact", "euclidean")}
    return {f"clustering-{name}": made[key] for name, key in named.items()}


def _pickled() -> dict[str, Any]:
    made: dict[str, Any] = {}
    for name in ("numbers", "words", "gaps", "ids", "words-asked"):
        table = name.split("-")[0]
        grader = wt.OrdinalClassifier(hidden=4, epochs=20, weight_decay=0.01, random_state=0)
        grader.set_params(**TABLES[table][1])
        made[f"classifier-{name}"] = grader.fit(*rows_of(table, "known"), np.arange(160) // 2)
    made["classifier-words-asked"].predict_interval(rows_of("words", "new")[0])
    made["model-numbers-pickled"] = _models()["model-numbers"]
    made["features-ids"] = graded_set("ids", "new")
    made["features-words"] = graded_set("words", "new")
    made["audit-ids"] = graded_set("ids", "known").audit()
    risks = examples()["histograms"]
    made["referral"] = wt.Referral.fit(risks, np.arange(8) % 6, 2, 0.5, 0.5)
    made["energy"] = wt.EnergyLoss(wt.Power(1.5), weight=[1, 2, 3, 4])
    cases = pd.DataFrame({"lat": [50, 50.1, 51, 53], "lon": [8, 8.2, 9, 9], "cases": [9, 5, 3, 1]})
    for capacity in ("equal", "free"):
        made[f"plan-{capacity}"] = wt.place_sites(cases, 2, capacity=capacity, random_state=0)
    return made


def opened(path: Path) -> Any:
    if path.suffix == ".pickle":
        return pickle.loads(path.read_bytes())
    readers = {"model": wt.load_model, "comparison": wt.load_comparison}
    return (readers | {"clustering": wt.load_clustering})[path.name.split("-")[0]](path)


def questions(name: str, kept: Any) -> dict[str, Callable[[], Any]]:
    """What a user may ask of one file of `store_results`."""
    kind, source, *_ = *name.split("-"), ""
    if kind == "model":
        return _model_questions(kept, source)
    if kind == "comparison":
        new = graded_set(source, "new")
        return {
            "predictions": lambda: kept.predictions().iloc[::8],
            "scores": kept.scores,
            "test predictions": lambda: kept.test.predictions().iloc[::4],
            "test scores": kept.test.scores,
            "model": lambda: kept.model("recommended", fold=1).grade(new),
            "reread": lambda: kept.reread(reading="median", temperature=True).scores(),
        }
    if kind == "classifier":
        rows, labels = rows_of(source, "new")
        return {
            "classes_": lambda: kept.classes_,
            "predict": lambda: kept.predict(rows),
            "predict_proba": lambda: kept.predict_proba(rows),
            "predict_interval": lambda: kept.predict_interval(rows, 0.8),
            "score": lambda: kept.score(rows, labels),
        }
    if kind == "clustering":
        items = examples()[source]
        return {
            "fit": lambda: [kept.labels_, kept.inertia_],
            "predict": lambda: kept.predict(items),
            "transform": lambda: kept.transform(items),
        }
    if kind == "features":
        return {
            "features": lambda: kept.features,
            "labels": lambda: [kept.grades, kept.grade_names, kept.patients, kept.names],
            "subset": lambda: kept.subset([1, 2]).features,
            "hashes": lambda: [kept.fingerprint, kept.row_hashes[:2]],
        }
    if kind == "audit":
        return {"findings": lambda: [bool(kept), kept.id_columns, kept.table()["case"]]}
    if kind == "referral":
        return {"refers": lambda: [kept.refers(examples()["histograms"]), *_rule(kept)]}
    if kind == "plan":
        return {
            "tables": lambda: [kept.sites, kept.shares, kept.journeys, kept.assignments],
            "figures": lambda: [kept.mean_km, kept.rms_km, kept.worst_km, kept.value, kept.gap],
        }
    return {"loss": lambda: answer("loss", kept)}


def _model_questions(model: wt.Model, source: str) -> dict[str, Callable[[], Any]]:
    new = f"{source}-new.csv" if source in TABLES else sorted(Path(f"{source}-new").iterdir())

    def rule(**options: Any) -> wt.Referral:
        return model.referral(model.grade_names[1], 0.7, 0.7, **options)

    def overlap(part: str) -> list[str]:
        data = graded_set(source, part)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model.evaluate(data.subset(range(8)))
        return re.findall(r"\d+ of its \d+ \w+", " ".join(str(each.message) for each in caught))

    asked = {
        "grade_names": lambda: model.grade_names,
        "predict": lambda: model.predict(new),
        "grade": lambda: model.grade(new, referral=rule(), coverage=0.8).drop(columns="name"),
        "referral": lambda: _rule(rule()),
        "referral on new cases": lambda: _rule(rule(on=graded_set(source, "new"))),
        "evaluate": lambda: model.evaluate(graded_set(source, "new")).iloc[:, 0].to_dict(),
        "overlap": lambda: [overlap("known"), overlap("new")],
    }
    if model.settings["method"]["head"] != "regression":
        asked["predict_proba"] = lambda: model.predict_proba(new)
    if source == "bytes":
        asked["deep colour"] = lambda: model.predict_proba("colour-new")
    return asked


def _rule(rule: Any) -> list[Any]:
    return [rule.grade_name, rule.threshold, rule.guaranteed_sensitivity, rule.n_positives]


def plain(value: Any) -> Any:
    """As JSON holds it: a table is a dict of its columns, and what is missing is None."""
    if isinstance(value, pd.DataFrame | dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, pd.Series | np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if pd.isna(value):
        return None
    return float(f"{value:.7g}") if isinstance(value, float) else value


def _deflate(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)


def _write(path: Path, table: dict[str, Any]) -> None:
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in table.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="if it exists, only models are added to it")
    folder = parser.parse_args().folder.absolute()
    torch.backends.mkldnn.enabled = False  # No bfloat16, which only some processors have.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ["WTOOLS_CACHE"] = str(Path(scratch, "cache"))
        write_backbones()
        write_images()
        if not folder.exists():
            folder.mkdir(parents=True)
            write_sets()
            store_results(folder / "results")
            made = objects()
            (folder / "objects.pickle").write_bytes(pickle.dumps(made))
            _write(folder / "objects.json", {name: answer(name, made[name]) for name in made})
            store_comparison(folder / "comparison")
            store_pickled_graders(folder / "graders.pickle")
        if not (folder / f"transformers-{version('transformers')}").exists():
            store_models(folder)


if __name__ == "__main__":
    main()
