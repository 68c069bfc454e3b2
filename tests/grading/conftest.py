"""Small pretrained backbones, and ways to see what training does from outside."""

import json
import zipfile

import numpy as np
import pytest
import torch
from torch import nn

from tools.pin_release import write_backbones


@pytest.fixture
def backbones(tmp_path, monkeypatch, cache):
    pytest.importorskip("transformers")
    monkeypatch.chdir(tmp_path)
    write_backbones()


@pytest.fixture
def set_bfloat16(monkeypatch):
    """Sets whether the processor seems to have instructions for bfloat16."""
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    return lambda has: monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has)


@pytest.fixture
def spy():
    """A backbone that notes in ``seen`` whether it was training, and the images of each call."""
    seen = []

    class Spy(nn.Module):
        def forward(self, images):
            self.seen.append((self.training, images.detach().clone()))
            return images.mean(dim=(2, 3))

    Spy.seen = seen  # On the class, so that all copies share it.
    return Spy()


@pytest.fixture
def rewrite():
    """Changes a model's file in place, by a function that edits its settings and arrays."""

    def rewrite(path, change):
        with np.load(path) as stored:
            arrays = dict(stored)
        settings = json.loads(arrays.pop("settings.json"))
        change(settings, arrays)
        settings["arrays"] = {name: array.shape for name, array in arrays.items()}
        np.savez(path, **arrays)
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr("settings.json", json.dumps(settings))

    return rewrite
