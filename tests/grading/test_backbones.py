"""Pretrained backbones: their cache, and models that outlive a version of transformers."""

import dataclasses
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from wtools.grading._module import UserBackbone
from wtools.grading._pretrained import Pretrained

import wtools as wt
from tools.pin_release import write_backbones
from wtools._archive import read_archive
from wtools._migrations import FORMAT_VERSIONS
from wtools.grading import _features

OPTIONS = {"size": 8, "members": 1, "epochs": 5, "device": "cpu", "progress": False}


@pytest.fixture(autouse=True)
def backbones(tmp_path, monkeypatch):
    pytest.importorskip("transformers")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WTOOLS_CACHE", str(tmp_path / "cache"))
    write_backbones()


def change_weights(name):
    changed = Pretrained(name).model
    torch.nn.init.normal_(changed.embeddings.cls_token)
    changed.save_pretrained("changed")
    shutil.copytree("changed", name, dirs_exist_ok=True)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("frozen", [True, False])
@pytest.mark.parametrize("backbone", ["dinov2", "vit"])
def test_a_stored_model_grades_alike(shades, backbone, frozen):
    """The ViT's checkpoint has no pooler, so each loading draws another."""
    model = wt.train(shades, "ce", backbone=backbone, frozen=frozen, **OPTIONS)
    model.save("model.npz")
    again = wt.load_model("model.npz").predict_proba(shades)
    assert again == pytest.approx(model.predict_proba(shades), abs=1e-6)
    if not frozen:
        assert model.networks[0].backbone.digest() != Pretrained(backbone).digest()
        stored = read_archive("model.npz", "model")[1]
        assert "network/0/backbone.model.encoder.layer.0.attention.attention.key.bias" in stored


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("frozen", [True, False])
def test_a_model_from_a_gpu_grades_alike_on_a_cpu(shades, frozen):
    model = wt.train(shades, "ce", backbone="dinov2", frozen=frozen, **OPTIONS | {"device": "cuda"})
    model.save("model.npz")
    on_cpu = wt.load_model("model.npz").predict_proba(shades, device="cpu")
    assert on_cpu == pytest.approx(model.predict_proba(shades, device="cuda"), abs=1e-2)


def test_a_backbone_that_gives_other_features_is_refused(shades, monkeypatch):
    frozen = wt.train(shades, "ce", backbone="dinov2", **OPTIONS)
    wt.train(shades, "ce", backbone="dinov2", frozen=False, **OPTIONS).save("tuned.npz")
    with monkeypatch.context() as patch:  # As if another version of the library computed otherwise.
        layers = Pretrained.layers
        patch.setattr(Pretrained, "layers", lambda self, x: layers(self, x.flip(3)))
        with pytest.raises(ValueError, match="have changed"):
            wt.load_model("tuned.npz")
    change_weights("dinov2")
    with pytest.raises(ValueError, match="have changed"):
        frozen.predict(shades)


def test_weights_of_unknown_names_are_paired_in_order_only_if_they_fit(shades):
    model = wt.train(shades, "ce", backbone="dinov2", frozen=False, **OPTIONS)
    tuned = model.networks[0].backbone
    renamed = {f"w{k}": v.numpy() for k, v in enumerate(tuned.model.state_dict().values())}
    (fresh := Pretrained("dinov2")).restore(renamed)
    assert fresh.digest() == tuned.digest()
    first, second = [name for name, array in renamed.items() if array.shape == (8, 8)][:2]
    renamed[first], renamed[second] = renamed[second], renamed[first]
    with pytest.raises(ValueError, match="do not fit"):
        Pretrained("dinov2").restore(renamed)


@pytest.mark.parametrize("final_norm", [False, True])
@pytest.mark.parametrize(
    "kind", ["vit", "deit", "vit_msn", "ijepa", "yolos", "dinov3_vit", "siglip_vision_model"]
)
def test_fine_tuned_weights_tell_whether_the_features_passed_the_final_norm(kind, final_norm):
    from transformers import AutoConfig, AutoModel

    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "patch_size": 4}
    sizes["image_size"] = [8, 8] if kind == "yolos" else 8
    config = AutoConfig.for_model(kind, num_hidden_layers=2, num_attention_heads=2, **sizes)
    AutoModel.from_config(config).save_pretrained("tiny")
    tuned, fresh = Pretrained("tiny"), Pretrained("tiny")
    tuned.final_norm = final_norm
    tuned(torch.randn(2, 3, 8, 8))[:, 0].sum().backward()
    torch.optim.AdamW(tuned.parameters(), lr=0.1).step()
    fresh.restore(tuned.checkpoint())
    np.testing.assert_allclose(fresh.probe(8), tuned.probe(8), atol=1e-6)
    assert fresh.once_had_final_norm()


def test_features_are_computed_once_and_again_if_damaged(shades, tmp_path, monkeypatch):
    def probabilities():
        return wt.train(shades, "ce", backbone="dinov2", **OPTIONS).predict_proba(shades)

    expected, entries = probabilities(), files_in(tmp_path / "cache")
    assert len(entries) == len(shades) + 1
    for path, whole in entries.items():
        path.write_bytes(whole[:130] + bytes(len(whole) - 130))
    np.testing.assert_array_equal(probabilities(), expected)
    assert files_in(tmp_path / "cache") == entries
    monkeypatch.delattr("wtools.grading._features.prepare")
    np.testing.assert_array_equal(probabilities(), expected)


@pytest.mark.parametrize("settings", [{"backbone": "dinov2"}, {"preset": "quick"}])
def test_predicting_leaves_nothing_behind(shades, tmp_path, settings):
    model = wt.train(shades, "ce", **OPTIONS | settings)
    new = np.random.default_rng(1).integers(0, 256, (2, 20, 20, 3), np.uint8)
    Image.fromarray(new[0]).save("new.png")
    before = files_in(tmp_path)
    for images in (new, "new.png", wt.GradedImages.from_arrays(new, [0, 1])):
        model.predict(images)
    assert files_in(tmp_path) == before


def test_other_weights_under_one_name_reuse_neither_runs_nor_features(shades):
    def predictions():
        found = wt.compare(shades, ["ce"], backbone="dinov2", seeds=1, folds=2, **OPTIONS)
        return found.predictions()["p0"]

    before = predictions()
    change_weights("dinov2")
    assert not np.allclose(predictions(), before)


def test_features_are_shared_only_if_all_that_makes_them_is_the_same(shades, monkeypatch):
    def features(name="vit", contrast="none", device="cpu", final_norm=False):
        backbone = Pretrained(name)
        backbone.final_norm = final_norm
        return _features.Features(backbone, contrast, torch.device(device))

    first = features()
    assert features().folder == first.folder  # Though its pooler was drawn anew.
    pixels = shades.pixels(8)
    forwards, backwards = (np.load(first.table(p, False)) for p in (pixels, pixels[::-1]))
    np.testing.assert_array_equal(forwards[::-1], backwards)
    others = [features("dinov2"), features(contrast="local"), features(device="meta")]
    others.append(features(final_norm=True))
    for name, value in (("FEATURES_VERSION", -1), ("library_version", lambda: "99")):
        monkeypatch.setattr(_features, name, value)
        others.append(features())
    assert len({each.folder for each in [first, *others]}) == 7


def features_of(pixels, backbone=None, **options):
    backbone = Pretrained("dinov2") if backbone is None else backbone
    features = _features.Features(backbone, "local", torch.device("cpu"), **options)
    return np.load(features.table(pixels, False))


def test_bfloat16_is_used_only_if_native_and_allowed_and_has_its_own_cache(shades, monkeypatch):
    pixels, cache = shades.pixels(8), Path("cache")
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    exact = features_of(pixels, bfloat16=True)
    entries = files_in(cache)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    np.testing.assert_array_equal(features_of(pixels), exact)
    with monkeypatch.context() as patch:
        patch.setattr(torch.backends.mkldnn, "enabled", False)
        np.testing.assert_array_equal(features_of(pixels, bfloat16=True), exact)
    assert files_in(cache) == entries
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    rounded = features_of(pixels, bfloat16=True)
    assert 1e-4 < np.abs(rounded - exact).mean() < 2**-6
    shutil.rmtree(cache)
    np.testing.assert_array_equal(features_of(pixels, bfloat16=True), rounded)
    np.testing.assert_array_equal(features_of(pixels), exact)


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("changes", [{}, {"bfloat16": True}, {"bfloat16": True, "frozen": False}])
def test_a_model_grades_alike_with_and_without_bfloat16(shades, monkeypatch, native, changes):
    monkeypatch.setattr(_features, "has_native_bfloat16", lambda device: native)
    wt.train(shades, "ce", backbone="dinov2", **OPTIONS | changes).save("model.npz")
    model = wt.load_model("model.npz")
    assert model.settings["recipe"]["bfloat16"] == (native and bool(changes))
    as_trained = model.predict_proba(shades, device="cpu")
    shutil.rmtree("cache", ignore_errors=True)  # Fine-tuning makes none.
    monkeypatch.setattr(_features, "has_native_bfloat16", lambda device: not native)
    np.testing.assert_array_equal(model.predict_proba(shades, device="cpu"), as_trained)


@pytest.mark.parametrize("stored", [{}, {"bfloat16": False}, {"bfloat16": True}])
def test_a_model_of_format_3_keeps_its_precision(shades, monkeypatch, stored):
    model = wt.train(shades, "ce", backbone="dinov2", **OPTIONS)
    exact = model.predict_proba(shades, device="cpu")
    del model.settings["recipe"]["bfloat16"]
    model.settings["recipe"] |= stored
    with monkeypatch.context() as patch:
        patch.setitem(FORMAT_VERSIONS, "model", 3)
        model.save("model.npz")
    monkeypatch.setattr(_features, "has_native_bfloat16", lambda device: True)
    found = wt.load_model("model.npz").predict_proba(shades, device="cpu")
    assert np.array_equal(found, exact) != any(stored.values())


def test_bfloat16_without_a_pretrained_backbone_is_refused(shades):
    with pytest.raises(ValueError, match="bfloat16 is for a pretrained"):
        wt.Recipe.preset("small", shades, bfloat16=True)


def test_a_users_module_keeps_float32(shades, monkeypatch):
    own = UserBackbone(torch.nn.Conv2d(3, 4, 8), (8, 8))
    exact = features_of(shades.pixels(8), own)
    monkeypatch.setattr(_features, "has_native_bfloat16", lambda device: True)
    np.testing.assert_array_equal(features_of(shades.pixels(8), own, bfloat16=True), exact)


@pytest.mark.parametrize("bfloat16", [False, True])
def test_on_a_cpu_an_images_features_depend_on_no_other_image(shades, monkeypatch, bfloat16):
    monkeypatch.setattr(_features, "has_native_bfloat16", lambda device: True)
    backbone, pixels = Pretrained("dinov2"), shades.pixels(8)
    features = _features.Features(backbone, "local", torch.device("cpu"), bfloat16=bfloat16)
    alone = np.concatenate([features.of(image[None]) for image in pixels])
    np.testing.assert_array_equal(features.of(pixels), alone)


def test_validation_images_set_neither_the_features_scale_nor_the_class_weights(shades):
    def probabilities(images, grades):
        split = np.repeat(["train", "val"], [48, 12])
        data = wt.GradedImages.from_arrays(images, grades, patients=shades.patients, split=split)
        options = OPTIONS | {"backbone": "dinov2", "early_stopping": False, "weight_decay": 0}
        return wt.train(data, wt.method("ce", class_weights=1), **options).predict_proba(shades)

    images, grades = shades.pixels(8).copy(), shades.grades.copy()
    expected = probabilities(images, grades)
    images[48:], grades[48:] = 255 - images[48:], 0
    np.testing.assert_array_equal(probabilities(images, grades), expected)


def test_frozen_false_trains_the_backbone_that_the_default_has(shades):
    large = wt.GradedImages.from_arrays(np.zeros((2, 99, 99)), [0, 1])
    for data in (shades, large):
        default, trained = (wt.Recipe.preset("auto", data, **c) for c in ({}, {"frozen": False}))
        assert trained.backbone == default.backbone and not trained.frozen
    assert wt.Recipe.preset("frozen", large, frozen=False) == wt.Recipe.preset("finetune", large)
    with pytest.warns(UserWarning, match="ignores augment="):
        wt.Recipe.preset("frozen", large, augment="turns")


def test_a_folder_without_a_backbone_is_named(shades, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(OSError, match="Cannot load the backbone"):
        wt.train(shades, backbone=tmp_path / "empty")


def test_the_frozen_presets_recipe_can_be_unfrozen(shades):
    recipe = wt.Recipe.preset("frozen", shades)
    unfrozen = wt.Recipe.preset(recipe, shades, frozen=False)
    assert unfrozen == dataclasses.replace(recipe, frozen=False) and not unfrozen.frozen


def test_a_comparison_records_the_precision_used_and_reuses_no_run_of_another(shades, monkeypatch):
    predictions = []
    for native in (False, True):
        monkeypatch.setattr(_features, "has_native_bfloat16", lambda device, n=native: n)
        options = OPTIONS | {"backbone": "dinov2", "bfloat16": True}
        found = wt.compare(shades, ["ce"], seeds=1, folds=2, **options)
        assert found.settings["recipe"]["bfloat16"] is native
        predictions.append(found.predictions()["p0"])
    assert not predictions[0].equals(predictions[1])
