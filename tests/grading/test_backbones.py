"""Pretrained backbones, whose models outlive a version of transformers."""

from pathlib import Path

import numpy as np
import pytest
import torch

import wtools as wt

OPTIONS = {"size": 8, "members": 1, "epochs": 5, "device": "cpu", "progress": False}


pytestmark = pytest.mark.usefixtures("backbones")


def change_weights(name):
    from safetensors.numpy import load, save

    path = Path(name, "model.safetensors")
    weights = load(path.read_bytes())
    weights["embeddings.cls_token"] = weights["embeddings.cls_token"] + np.float32(range(8))
    path.write_bytes(save(weights, {"format": "pt"}))


@pytest.mark.slow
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
        assert model.networks[0].backbone.digest() != model.settings["backbone_digest"]
        with np.load("model.npz") as stored:
            assert "network/0/backbone.model.encoder.layer.0.attention.attention.key.bias" in stored


@pytest.mark.slow
def test_a_backbone_that_gives_other_features_is_refused(shades, monkeypatch):
    from transformers import Dinov2Model

    frozen = wt.train(shades, "ce", backbone="dinov2", **OPTIONS)
    wt.train(shades, "ce", backbone="dinov2", frozen=False, **OPTIONS).save("tuned.npz")
    with monkeypatch.context() as patch:  # As if another version of the library computed otherwise.
        forward = Dinov2Model.forward
        patch.setattr(Dinov2Model, "forward", lambda self, x, **k: forward(self, x.flip(3), **k))
        with pytest.raises(ValueError, match="have changed"):
            wt.load_model("tuned.npz")
    change_weights("dinov2")
    with pytest.raises(ValueError, match="have changed"):
        frozen.predict(shades)


@pytest.mark.slow
def test_other_weights_under_one_name_reuse_neither_runs_nor_features(shades):
    def predictions():
        found = wt.compare(shades, ["ce"], backbone="dinov2", seeds=1, folds=2, **OPTIONS)
        return found.predictions()["p0"]

    before = predictions()
    change_weights("dinov2")
    assert not np.allclose(predictions(), before)


def test_weights_of_unknown_names_are_paired_in_order_only_if_they_fit(shades, rewrite):
    model = wt.train(shades, "ce", backbone="dinov2", frozen=False, **OPTIONS)
    weights = [each.numpy() for each in model.networks[0].backbone.model.state_dict().values()]

    def renamed(settings, arrays):
        prefix = "network/0/backbone.model."
        for name in [name for name in arrays if name.startswith(prefix)]:
            del arrays[name]
        arrays |= {f"{prefix}w{number}": weight for number, weight in enumerate(weights)}

    model.save("model.npz")
    rewrite("model.npz", renamed)
    again = wt.load_model("model.npz").predict_proba(shades)
    assert again == pytest.approx(model.predict_proba(shades), abs=1e-6)
    first, second = [k for k, weight in enumerate(weights) if weight.shape == (8, 8)][:2]
    weights[first], weights[second] = weights[second], weights[first]
    rewrite("model.npz", renamed)
    with pytest.raises(ValueError, match="do not fit"):
        wt.load_model("model.npz")


@pytest.fixture(
    params=["vit", "deit", "vit_msn", "ijepa", "yolos", "dinov3_vit", "siglip_vision_model"]
)
def once_normalised(request):
    """A backbone whose last layer passed its final norm, before transformers 4.57.2."""
    from transformers import AutoConfig, AutoModel

    torch.manual_seed(0)
    kind, sizes = request.param, {"hidden_size": 8, "intermediate_size": 8, "patch_size": 4}
    sizes["image_size"] = [8, 8] if kind == "yolos" else 8
    config = AutoConfig.for_model(kind, num_hidden_layers=2, num_attention_heads=2, **sizes)
    AutoModel.from_config(config).save_pretrained("tiny")
    return "tiny"


@pytest.mark.slow
@pytest.mark.parametrize("final_norm", [False, True])
def test_fine_tuned_weights_tell_whether_the_features_passed_the_final_norm(
    shades, once_normalised, rewrite, final_norm
):
    model = wt.train(
        shades, "ce", backbone=once_normalised, frozen=False, **OPTIONS | {"epochs": 1}
    )
    tuned = model.networks[0].backbone
    tuned.final_norm = final_norm
    tuned(torch.randn(2, 3, 8, 8))[:, 0].sum().backward()
    torch.optim.AdamW(tuned.parameters(), lr=0.1).step()
    model.save("model.npz")
    rewrite("model.npz", lambda settings, arrays: arrays.pop("probe/0"))  # As in format 1.
    again = wt.load_model("model.npz").networks[0].backbone
    np.testing.assert_allclose(again.probe(8), tuned.probe(8), atol=1e-6)


@pytest.mark.slow
def test_a_frozen_model_with_no_probe_warns_of_the_final_norm(shades, once_normalised, rewrite):
    wt.train(shades, "ce", backbone=once_normalised, **OPTIONS).save("model.npz")
    rewrite("model.npz", lambda settings, arrays: arrays.pop("probe/frozen"))
    with pytest.warns(UserWarning, match="cannot check.*4.57.1 or earlier"):
        wt.load_model("model.npz").predict(shades.pixels(8)[0])


def test_a_folder_without_a_backbone_is_named(shades, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(OSError, match="Cannot load the backbone"):
        wt.train(shades, backbone=tmp_path / "empty")


@pytest.mark.parametrize("native", [True, False])
def test_only_training_steps_take_bfloat16(shades, set_bfloat16, native):
    set_bfloat16(native)
    model = wt.train(shades, "ce", preset="laptop", backbone="dinov2", **OPTIONS)
    assert model.settings["recipe"]["bfloat16"] is native
    network, seen = model.networks[0], []
    network.backbone.register_forward_hook(lambda *_: seen.append(torch.is_autocast_enabled("cpu")))
    for training in (True, False):
        network.train(training)(torch.rand(2, 3, 8, 8))
    assert seen == [native, False]


@pytest.mark.slow
def test_transformers_is_told_to_fetch_no_code(shades, monkeypatch):
    """From 5.27 it fetches kernels for a GPU from the hub, unless it is told not to."""
    from transformers import AutoModel

    asked, load = [], AutoModel.from_pretrained
    monkeypatch.setattr(
        AutoModel, "from_pretrained", lambda *a, **k: asked.append(k) or load(*a, **k)
    )
    wt.train(shades, "ce", backbone="dinov2", **OPTIONS)
    assert {(each["use_kernels"], each["trust_remote_code"]) for each in asked} == {(False, False)}
