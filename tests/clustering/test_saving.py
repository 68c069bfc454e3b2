import datetime
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import wtools as wt


@pytest.fixture
def fits(samples):
    day = datetime.date(2020, 4, 1)
    names = [("a", 1), np.int64(7), 2.5, day, pd.Timestamp(day), "007", *range(20, 32)]
    plane = dict(zip(names, samples(dim=2).values(), strict=True))
    counts = pd.DataFrame(np.eye(4) + 1, columns=list("wxyz"))
    masks = wt.datasets.synthetic_shapes(2, 3).masks
    return {
        "line": (wt.WassersteinKMeans(3, random_state=np.random.RandomState(0)), samples()),
        "sliced": (wt.WassersteinKMeans(3, random_state=0), plane),
        "sinkhorn": (
            wt.WassersteinKMeans(2, method="sinkhorn", init=[plane[7], plane[2.5]], max_iter=1),
            plane,
        ),
        "bins": (wt.WassersteinKMeans(2, bins=pd.Index([0, 1, 5, 9]), random_state=0), counts),
        "shapes": (wt.ShapeKMeans(2, n_init=2, random_state=0), masks),
    }


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["line", "sliced", "sinkhorn", "bins", "shapes"])
def test_a_saved_fit_opens_whole(kind, fits, tmp_path):
    model, X = fits[kind]
    model.fit(X).save(tmp_path / "fit.npz")
    again = wt.load_clustering(tmp_path / "fit.npz")
    assert type(again) is type(model) and vars(again).keys() == vars(model).keys()
    assert (again.names_, again.inertia_) == (model.names_, model.inertia_)
    np.testing.assert_allclose(again.transform(X), model.transform(X), rtol=1e-9)
    np.testing.assert_array_equal(clone(again).fit(X).labels_, clone(model).fit(X).labels_)
    with zipfile.ZipFile(tmp_path / "fit.npz") as archive:
        assert json.loads(archive.read("settings.json"))["format_version"] == 3


def test_the_stored_names_of_types_stay(fits, tmp_path):
    """A round trip would not notice a change, and users' files would no longer open."""
    text = ""
    for model, X in fits["line"], fits["sliced"]:
        model.fit(X).save(tmp_path / "fit.npz")
        for name in "fit.npz", "fit.npz.private":
            with zipfile.ZipFile(tmp_path / name) as archive:
                text += archive.read("settings.json").decode()
    for kind in "generator", "measure", "array", "tuple", "date", "time":
        assert f'"{kind}":' in text


def test_a_name_of_another_type_comes_back_as_its_text(tmp_path):
    named = {Path("a.png"): wt.Measure([0]), "b": wt.Measure([1])}
    wt.WassersteinKMeans(1).fit(named).save(tmp_path / "fit.npz")
    assert wt.load_clustering(tmp_path / "fit.npz").names_ == ["a.png", "b"]


def test_another_file_is_refused(tmp_path):
    (tmp_path / "fit.npz").write_bytes(b"PK")
    with pytest.raises(ValueError, match="damaged, or is not a wtools clustering"):
        wt.load_clustering(tmp_path / "fit.npz")
