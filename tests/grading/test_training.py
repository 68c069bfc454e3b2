import dataclasses
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import torch
from PIL import Image
from wtools.grading._networks import Network, ResidualBlock, layout

import wtools as wt
from wtools.grading import _loop, _schedule, _views

QUICK = {"preset": "quick", "epochs": 2, "progress": False}
FULL = {"preset": "quick", "epochs": 12, "batch_size": 16, "learning_rate": 0.01, "progress": False}
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")),
    pytest.param("mps", marks=pytest.mark.skipif(not torch.mps.is_available(), reason="no MPS")),
]


class Anchored(torch.nn.Module):
    """Cross-entropy with one parameter that wants to reach 1, and one that nothing pulls."""

    def __init__(self):
        super().__init__()
        self.pulled = torch.nn.Parameter(torch.zeros(()))
        self.idle = torch.nn.Parameter(torch.ones(2, 2))

    def forward(self, logits, grades):
        own = (self.pulled - 1) ** 2 + 0 * self.idle.sum()
        return torch.nn.functional.cross_entropy(logits, grades) + own


class Halved(wt.Head):
    def forward(self, features):
        return self.linear(features) / 2


def contradicted(shades):
    """The better a model fits these training images, the worse it does on validation."""
    grades = np.where(np.arange(60) < 48, shades.grades, (shades.grades + 1) % 3)
    split = np.repeat(["train", "val"], [48, 12])
    return dataclasses.replace(shades.with_grades(grades), split=split)


@pytest.fixture(scope="module")
def saved(shades, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.npz"
    wt.train(shades, "ce", **QUICK).save(path)
    return path


@pytest.mark.parametrize("device", DEVICES)
def test_a_saved_model_grades_new_files(shades, tmp_path, device):
    model = wt.train(shades.subset(slice(48)), device=device, **FULL)
    new = shades.subset(slice(48, None))
    for number, image in enumerate(new.pixels(8)):
        Image.fromarray(image).save(tmp_path / f"{number:02}.png")
    model.save(tmp_path / "model.npz")
    loaded = wt.load_model(tmp_path / "model.npz")
    assert wt.mae(new.grades, new.scale.ranks(loaded.predict(tmp_path))) < 0.2
    assert loaded.predict_proba(new.pixels(8)) == pytest.approx(model.predict_proba(new), abs=1e-2)
    assert loaded.grade(tmp_path / "02.png")["grade"].tolist() == ["high"]
    assert loaded.history.equals(model.history)
    with pytest.raises(FileNotFoundError, match=r"absent\.png"):
        loaded.predict([tmp_path / "absent.png"])


def test_training_leaves_the_users_random_numbers_alone(shades):
    before = torch.get_rng_state()
    wt.train(shades, "ce", **QUICK)
    assert torch.equal(before, torch.get_rng_state())


def test_a_loss_trains_its_own_parameters_without_decay(shades, tmp_path):
    method = wt.Method("anchored", Anchored())
    wt.train(shades, method, weight_decay=1, **QUICK).save(tmp_path / "model.npz")
    (loss,) = wt.load_model(tmp_path / "model.npz", method=method).losses
    assert loss.pulled > 0 and (loss.idle == 1).all()
    assert method.loss.pulled == 0


def test_a_users_head_is_stored_by_name_and_version(shades, tmp_path):
    method, path = wt.method("ce", head=Halved, name="mine", version=3), tmp_path / "model.npz"
    model = wt.train(shades, method, **QUICK)
    model.save(path)
    with pytest.raises(ValueError, match="'mine', version 3"):
        wt.load_model(path)
    with pytest.raises(ValueError, match="version 4"):
        wt.load_model(path, method=wt.method(method, name="mine", version=4))
    again = wt.load_model(path, method=method).predict_proba(shades)
    assert again == pytest.approx(model.predict_proba(shades), abs=1e-6)


def test_a_warm_start_is_cross_entropy_at_first(shades):
    plain = wt.train(shades, "ce", **QUICK).history["loss"]
    warmed = wt.train(shades, wt.method("w2", warm_start=0.5), **QUICK).history["loss"]
    assert warmed[0] == plain[0] and warmed[1] != plain[1]


def test_a_mixture_mixes(shades):
    first = [
        wt.train(shades, wt.method("w2", mixture=share), **QUICK).history["loss"][0]
        for share in (0, 0.25, 1)
    ]
    assert first[1] == pytest.approx(0.75 * first[0] + 0.25 * first[2])


def test_class_weights_balance_an_epoch(shades):
    seen = []

    def watching(logits, grades):
        if torch.is_grad_enabled():
            seen.append(grades)
        return torch.nn.functional.cross_entropy(logits, grades)

    skewed = shades.with_grades(np.repeat([0, 1, 2], [40, 10, 10]))
    wt.train(skewed, wt.Method("watching", watching, class_weights=1), **QUICK)
    assert seen[-1].bincount().tolist() == [16, 16, 16]


def test_weight_decay_is_chosen_on_validation_images(shades):
    model = wt.train(shades, "ce", weight_decay=(1e4, 1e-4, 1e3), **FULL)
    assert model.settings["weight_decay"] == 1e-4
    misled = wt.train(contradicted(shades), "ce", weight_decay=(1e-4, 1e4), **FULL)
    assert misled.settings["weight_decay"] == 1e4


def test_early_stopping_goes_back_to_the_best_validation_epoch(shades):
    data = contradicted(shades)
    model = wt.train(data, "ce", **FULL | {"early_stopping": True, "augment": "none"})
    losses = model.history["val_loss"]
    kept = -np.log(model.predict_proba(data)[range(48, 60), data.grades[48:]]).mean()
    assert kept == pytest.approx(losses.min(), abs=1e-5) and losses.iloc[-1] > kept + 0.1


def test_early_stopping_keeps_the_best_epoch_though_qwk_is_undefined(shades):
    grades = np.where(np.arange(60) < 54, shades.grades == 2, 0)
    split = np.repeat(["train", "val"], [54, 6])
    images = np.concatenate([shades.pixels(8)[:54], shades.pixels(8)[:18:3] // 2])
    data = wt.GradedImages.from_arrays(images, grades, split=split)
    options = FULL | {"early_stopping": True, "schedule": "plateau", "augment": "none"}
    model = wt.train(data, "ce", **options)
    assert model.history["val_qwk"].isna().any()
    kept = -np.log(model.predict_proba(images[54:])[:, 0]).mean()
    assert kept == pytest.approx(model.history["val_loss"].min(), abs=1e-5)


@pytest.mark.parametrize(
    ("loss_step", "qwk", "factor"), [(0, np.nan, 0.1), (-1, 0.5, 0.1), (-1, np.nan, 1)]
)
def test_the_rate_falls_when_either_score_stalls(loss_step, qwk, factor):
    plateau = _schedule.Stopping(wt.Recipe(schedule="plateau"))
    for epoch in range(_schedule.PLATEAU_EPOCHS + 1):
        plateau.keeps(10 + loss_step * epoch, qwk)
    assert plateau.factor == factor


def test_reading_ahead_keeps_the_order():
    feed = _loop.Feed(np.arange(30), wt.Recipe(batch_size=3), torch.device("cpu"))
    for count in (2, 30):
        batches = feed._read_ahead(feed.divide(np.arange(count)))
        assert torch.cat(list(batches)).tolist() == list(range(count))


def test_one_grade_and_nan_are_named(shades):
    with pytest.raises(ValueError, match="only one grade, 'middle'"):
        wt.train(shades.with_grades(np.ones(60, int)), **QUICK)
    with pytest.raises(FloatingPointError, match=r"'broken' turned NaN .* epoch 1"):
        wt.train(shades, wt.Method("broken", lambda z, y: z.sum() * np.nan), **QUICK)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "fast"}, "'fast'"),
        ({"epochs": 0}, "epochs"),
        ({"epoch": 3}, "Unknown setting 'epoch'"),
        ({"augment": "all"}, "augment"),
        ({"weight_decay": ()}, "weight_decay"),
        ({"backbone": "small", "frozen": True}, "pretrained"),
    ],
)
def test_bad_settings_are_named(shades, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        wt.train(shades, **settings)


@pytest.mark.parametrize("kind", ["fundus", "ultrasound"])
def test_the_papers_recipe_and_networks(shades, kind):
    data = wt.GradedImages.from_arrays(shades.pixels(8), shades.grades, kind=kind)
    recipe = wt.Recipe.preset("paper", data)
    assert (recipe.size, recipe.batch_size, recipe.schedule) == (256, 128, "plateau")
    assert (recipe.learning_rate, recipe.weight_decay) == (1e-3, 1e-4)
    network = Network(recipe, wt.Head, 5, 0)
    assert network(torch.rand(2, 3, 256, 256)).shape == (2, 5)
    layers = [type(layer) for layer in network.modules()]
    if kind == "fundus":
        assert layers.count(ResidualBlock) == 11
    else:
        assert (layers.count(torch.nn.Conv2d), layers.count(torch.nn.Linear)) == (6, 2)
    model = wt.train(data, "w2-smooth", preset="paper", size=32, epochs=1, progress=False)
    assert np.isfinite(model.history["val_loss"]).all()


@pytest.mark.parametrize(("side", "backbone"), [(32, "small"), (100, "facebook/dinov2-small")])
def test_the_default_backbone_suits_the_size_of_files(tmp_path, side, backbone):
    pytest.importorskip("transformers")
    for grade in (0, 1):
        (tmp_path / str(grade)).mkdir()
        Image.new("L", (side, side), 50 * grade).save(tmp_path / str(grade) / "a.png")
    assert wt.Recipe.preset("auto", wt.read_graded_images(None, tmp_path)).backbone == backbone


def test_local_contrast_removes_the_tint_and_keeps_a_spot():
    pixels = torch.tensor([[200, 90, 40], [90, 120, 30]], dtype=torch.uint8)[:, None, None]
    pixels = pixels.repeat(1, 60, 60, 1)
    pixels[:, :10], pixels[:, 40, 30] = 0, pixels[:, 40, 30] + 20
    first, second = _views.prepare(pixels, "local")
    assert torch.allclose(first, second, atol=1e-4)
    assert torch.allclose(first[:, :25], torch.tensor(0.5), atol=1e-4)
    assert (first[:, 40, 30] > 0.75).all()


def test_the_eight_views_differ():
    image = torch.arange(4.0).view(1, 1, 2, 2)
    assert len({tuple(_views.view(image, k).flatten().tolist()) for k in range(8)}) == 8


def test_sampling_within_the_image_is_border_padding():
    torch.manual_seed(0)
    images, grid = torch.rand(2, 3, 9, 9), 3 * torch.rand(2, 9, 9, 2) - 1.5
    border = torch.nn.functional.grid_sample(images, grid, "bilinear", "border", False)
    assert torch.allclose(_views.sample_within(images, grid), border, atol=1e-5)


def test_mps_is_spared_what_it_lacks():
    assert layout(torch.device("mps")) == torch.contiguous_format != layout(torch.device("cpu"))
    assert wt.WassersteinLoss(weight=np.ones(3)).weight.dtype == torch.float32


def test_training_alone_uses_neither_the_test_split_nor_its_patients(shades):
    split, images = np.repeat(["train", "test"], [47, 13]), shades.pixels(8).copy()
    images[46:] = 255 - images[46:]  # Image 46 is a test patient's.
    first, second = (
        wt.GradedImages.from_arrays(each, shades.grades, patients=shades.patients, split=split)
        for each in (shades.pixels(8), images)
    )
    with pytest.warns(UserWarning):
        first, second = (wt.train(data, **QUICK).predict_proba(shades) for data in (first, second))
    np.testing.assert_array_equal(first, second)


def test_loading_refuses_pickles(saved, tmp_path):
    marker, path = tmp_path / "ran", tmp_path / "model.npz"

    class Touches:
        def __reduce__(self):
            return open, (str(marker), "w")

    path.write_bytes(saved.read_bytes())
    with zipfile.ZipFile(path, "a") as archive, archive.open("extra.npy", "w") as entry:
        np.save(entry, np.array([Touches()]), allow_pickle=True)
    with pytest.raises(ValueError, match="not a wtools model"):
        wt.load_model(path)
    assert not marker.exists()


def test_damaged_and_newer_files_are_refused(saved, tmp_path):
    path = tmp_path / "model.npz"
    path.write_bytes(saved.read_bytes()[:2000])
    with pytest.raises(ValueError, match="damaged"):
        wt.load_model(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(
            "settings.json", json.dumps({"format": "wtools-model", "format_version": 99})
        )
    with pytest.raises(ValueError, match="format version 99"):
        wt.load_model(path)
    with pytest.raises(ValueError, match="not a wtools-comparison"):
        wt.load_comparison(saved)


def test_training_needs_no_teaching_or_solver_library():
    script = """
import sys
sys.modules.update(dict.fromkeys(["ot", "matplotlib", "IPython", "ipywidgets", "transformers"]))
sys.modules.update(dict.fromkeys(["jupyterlab", "jupytext", "ipykernel", "nbformat"]))
import wtools as wt
data = wt.datasets.synthetic_retinas(60, size=8)
wt.compare(data, ["w2-smooth", "w1-sinkhorn"], preset="quick", epochs=1, seeds=1).table()
rows = data.grades[:, None] + 0.5 * (data.grades[::-1, None] % 2)
wt.OrdinalClassifier().fit(rows, data.grades).predict_interval(rows, 0.5)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
