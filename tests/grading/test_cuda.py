"""Training on CUDA: on a GPU if there is one, and else on the test double."""

import copy
import dataclasses
import io
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import wtools as wt

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::wtools.AuditWarning")]

BRIEF = {"epochs": 2, "members": 1, "calibration": 0, "progress": False}
METHODS = [*wt.method_names(), wt.method("w2-smooth", warm_start=0.5, class_weights=0.5)]
METHODS += [wt.Method("learned", wt.LearnedMetricLoss(3), mixture=0.5)]
METHODS += [wt.Method("weighted", nn.CrossEntropyLoss(torch.tensor([1.0, 2, 3])))]
METHODS += [wt.Method("concave", wt.WassersteinLoss(wt.Power(0.5), smoothing=wt.Smoothing()))]
OWN = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.AdaptiveAvgPool2d(1))
IMAGES = {
    "small": {"preset": "quick", "augment": "turns", "contrast": "both"},
    "resnet": {"preset": "paper", "backbone": "resnet", "size": 40, "augment": "affine"},
    "alexnet": {"preset": "paper", "size": 16, "augment": "jitter", "crop": (8, 12)},
    "frozen": {"backbone": "dinov2", "size": 8},
    "fine-tuned": {"backbone": "dinov2", "size": 8, "frozen": False},
    "own, frozen": {"backbone": OWN},
    "own, trained": {"backbone": OWN, "frozen": False},
}


class Loud(nn.Module):
    """Its features pass 65,504, where float16 ends."""

    def __init__(self):
        super().__init__()
        self.register_buffer("gain", 1e6 * torch.eye(3))

    def forward(self, images):
        return images.mean(dim=(2, 3)) @ self.gain / 1e5 - 5


def devices_in(model):
    modules = [each for each in (*model.networks, *model.losses) if isinstance(each, nn.Module)]
    return {tensor.device.type for module in modules for tensor in module.state_dict().values()}


def outputs(model, data, device):
    return model.grade(data, device=device).select_dtypes(float).to_numpy()


@pytest.mark.parametrize("method", METHODS, ids=lambda each: wt.method(each).name)
def test_a_method_learns_what_it_learns_on_the_cpu(cuda, graded, shades, method):
    """A table is in float64, and most methods train on it as a stack. Pixels train one by one."""
    cases = (graded(60), {"preset": "table"}, 1e-5), (shades, {"preset": "quick"}, 2e-2)
    for data, options, tolerance in cases:
        ours, cpus = (wt.train(data, method, device=d, **BRIEF | options) for d in (cuda, "cpu"))
        assert devices_in(ours) == {"cuda"}
        assert ours.settings["hardware"] == torch.cuda.get_device_name()
        np.testing.assert_allclose(ours.history["loss"], cpus.history["loss"], rtol=tolerance)
        found, expected = outputs(ours, data, cuda), outputs(cpus, data, "cpu")
        assert found.size and found == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("kind", IMAGES)
def test_a_model_is_saved_as_it_is_and_grades_alike_anywhere(cuda, backbones, shades, kind):
    model = wt.train(shades, device=cuda, **BRIEF | {"members": 2} | IMAGES[kind])
    expected = model.predict_proba(shades, device=cuda)
    model.save("model.npz")
    assert devices_in(model) == {"cuda"}
    loaded = wt.load_model("model.npz", backbone=OWN if kind.startswith("own") else None)
    for each, device in (loaded, "cpu"), (loaded, cuda), (model, cuda):
        assert each.predict_proba(shades, device=device) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    "settings", [{}, {"hidden": 0}, {"early_stopping": True, "schedule": "plateau"}], ids=str
)
@pytest.mark.parametrize("has_votes", [False, True])
def test_a_table_is_tuned_as_on_the_cpu(cuda, graded, settings, has_votes):
    data = graded(60)
    if has_votes:
        data = dataclasses.replace(data, votes=1 + 3 * np.eye(3, dtype=int)[data.grades])
    options = BRIEF | {"members": 3, "batch_size": 16} | settings
    for method in "recommended", "cumulative-link":
        ours, cpus = (wt.train(data, method, device=d, **options) for d in (cuda, "cpu"))
        assert outputs(ours, data, cuda) == pytest.approx(outputs(cpus, data, "cpu"), abs=1e-3)


def test_a_comparison_resumes_and_grades_an_outside_set(cuda, shades, tmp_path):
    def compared(methods, device):
        options = {"preset": "quick", "epochs": 2, "seeds": 1, "folds": 2, "progress": False}
        data, test = shades.subset(slice(40)), shades.subset(slice(40, None))
        runs = wt.compare(data, methods, test=test, folder=tmp_path, device=device, **options)
        return runs, {path: path.stat().st_mtime_ns for path in tmp_path.glob("runs/*.npz")}

    first, files = compared(["ce"], cuda)
    resumed, more = compared(["ce", "w2-smooth"], cuda)
    assert len(more) == 4 and files.items() < more.items()
    assert resumed.settings["hardware"] == [torch.cuda.get_device_name()]
    assert resumed.test.table(resamples=9).loc["ce"].equals(first.test.table(resamples=9).loc["ce"])
    assert len(compared(["ce"], "cpu")[1]) == 6  # Another device's runs are not taken for its own.


def test_a_pickle_needs_no_gpu(cuda, shades):
    class Refusing(pickle.Pickler):
        def persistent_id(self, value):
            assert not (isinstance(value, torch.Tensor) and value.is_cuda)

    for method in [*METHODS[-4:], "ce-smooth"]:
        own = {"backbone": copy.deepcopy(OWN).to(cuda), "frozen": False}
        model, file = wt.train(shades, method, device=cuda, **BRIEF | own), io.BytesIO()
        Refusing(file).dump(model)
        assert devices_in(model) == {"cuda"}
        found = pickle.loads(file.getvalue()).predict_proba(shades, device="cpu")
        assert found == pytest.approx(model.predict_proba(shades, device=cuda), abs=1e-3)


@pytest.mark.parametrize("method", ["ce", "ce-smooth", "recommended", "huber-smooth", "sb"])
def test_a_step_never_waits_for_the_host(cuda, shades, monkeypatch, method):
    """From one update to the next, within an epoch of three batches."""
    step, steps = torch.optim.Adam.step, []

    def watched(optimiser):
        step(optimiser)
        steps.append(optimiser)
        torch.cuda.set_sync_debug_mode("error" if len(steps) % 3 else "default")

    monkeypatch.setattr(torch.optim.Adam, "step", watched)
    try:
        wt.train(shades, method, device=cuda, preset="quick", batch_size=16, **BRIEF)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert len(steps) == 6


def test_features_beyond_the_range_of_float16_train_as_on_the_cpu(cuda, shades):
    options = BRIEF | {"backbone": Loud(), "frozen": False, "learning_rate": 0.1, "epochs": 20}
    ours, cpus = (wt.train(shades, "ce", device=d, **options) for d in (cuda, "cpu"))
    assert ours.predict_proba(shades) == pytest.approx(cpus.predict_proba(shades), abs=1e-2)
    assert set(ours.predict(shades)) == set(shades.grade_names)


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize(("asked", "has_it"), [(False, True), (True, True), (True, False)])
def test_the_double_computes_in_the_precision_asked_for(
    double, backbones, shades, frozen, asked, has_it
):
    def note(layer, inputs, output):
        if isinstance(layer, nn.Conv2d) and output.is_cuda:
            seen.add(output.dtype)

    double.has_bfloat16, seen, is_rounded = has_it, set(), asked and has_it
    with nn.modules.module.register_module_forward_hook(note):
        options = BRIEF | {"backbone": "dinov2", "size": 8, "frozen": frozen, "bfloat16": asked}
        model = wt.train(shades, "ce", **options)
        assert seen - {torch.float32} == ({torch.bfloat16} if is_rounded else set())
        assert model.settings["recipe"]["bfloat16"] == is_rounded
        seen.clear()
        model.predict(shades.pixels(8) // 2)
        assert seen == {torch.float32}


def test_features_from_a_gpu_are_cached_apart(cuda, backbones, shades):
    for device in cuda, "cpu":
        wt.train(shades, "ce", device=device, **BRIEF | IMAGES["frozen"])
    assert len(list(Path("cache").glob("features/*"))) == 2


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_seed_decides_the_run_and_the_callers_generators_stay(cuda, shades, device):
    def states():
        gpus = map(torch.cuda.get_rng_state, range(torch.cuda.device_count()))
        return [state.tolist() for state in (torch.get_rng_state(), *gpus)]

    losses = []
    for callers, seed in (1, 0), (2, 0), (2, 1):
        torch.manual_seed(callers)
        before = states()
        model = wt.train(shades, "ce", device=device, seed=seed, **BRIEF | IMAGES["alexnet"])
        losses.append(model.history["loss"][0])  # Of the first weights, with dropout.
        assert states() == before
    assert losses[0] == pytest.approx(losses[1], rel=1e-5) != losses[2]


def test_the_doubles_second_gpu_is_used_alone(double, graded, shades):
    first = torch.cuda.get_rng_state(0)
    for data, options in (shades, IMAGES["alexnet"]), (graded(60), {}):
        model = wt.train(data, "huber-smooth", device="cuda:1", **BRIEF | options)
        assert {each.device.index for each in model.networks[0].parameters()} == {1}
    assert torch.equal(torch.cuda.get_rng_state(0), first)
