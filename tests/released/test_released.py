"""What a release stored opens whole, and answers as it did.

A release's folder was written by ``tools/pin_release.py`` with that release's own code. Never write
one again: a new release gets a new folder.
"""

import json
import pickle
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wtools as wt
from tools import pin_release
from wtools.ordinal import describe

HERE = Path(__file__).parent
RELEASES = [path.parent for path in sorted(HERE.glob("*/objects.json"))]
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    pytest.importorskip("transformers")
    pytest.importorskip("pydicom")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("inputs"))
        pin_release.write_backbones()
        pin_release.write_images()
        pin_release.write_sets()
        yield


def read(path):
    return json.loads(path.read_bytes())


@each_release
def test_pickles_give_the_same_answers(release):
    kept = pickle.loads((release / "objects.pickle").read_bytes())
    for name, expected in read(release / "objects.json").items():
        assert pin_release.answer(name, kept[name]) == pytest.approx(expected, abs=1e-6), name


FRESH_PROGRAM = r"""
import pickle, sys
print(pickle.loads(b"cwtools.datasets._sources\njhu_report\n.").__name__)
for name in [name for name in sys.modules if "wtools" in name]:
    assert not hasattr(sys.modules[name], "expit")  # As pickle searches for a ufunc's module.
print("torch" in sys.modules)
"""


@pytest.mark.slow
def test_a_former_module_opens_before_wtools_is_imported_and_loads_only_what_is_asked():
    printed = subprocess.check_output([sys.executable, "-c", FRESH_PROGRAM], text=True)
    assert printed.split() == ["jhu_report", "False"]


@pytest.mark.slow
@each_release
def test_pickled_graders_open_under_their_old_import_paths(inputs, release):
    kept = pickle.loads((release / "graders.pickle").read_bytes())
    graded = pin_release.grading("frozen", kept["model"])
    np.testing.assert_allclose(graded, kept["grading"], atol=1e-4)
    assert kept["comparison"].scores()["qwk"].tolist() == pytest.approx(kept["qwk"])
    assert kept["train"] is wt.train and kept["recipe"] == wt.Recipe()
    assert isinstance(kept["data"], wt.GradedImages) and len(kept["data"].subset([0, 1])) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "path", sorted(HERE.glob("*/transformers-*/*.npz")), ids=lambda p: "/".join(p.parts[-3:])
)
def test_models_grade_as_they_did_and_again_once_saved_anew(inputs, path, tmp_path):
    stored_major = path.parent.name.removeprefix("transformers-").split(".")[0]
    if path.stem == "finetuned-vit" and stored_major > version("transformers").split(".")[0]:
        pytest.skip("an earlier transformers does not know this one's names for a ViT's weights")
    expected = read(path.with_name("answers.json"))[path.stem]
    model = wt.load_model(path)
    model.save(tmp_path / "again.npz")
    for each in (model, wt.load_model(tmp_path / "again.npz")):
        np.testing.assert_allclose(pin_release.grading(path.stem, each), expected, atol=1e-4)


@pytest.mark.slow
def test_format_1_refuses_other_weights_or_says_that_it_cannot_tell(inputs, tmp_path, monkeypatch):
    from safetensors.numpy import load, save

    shutil.copytree(".", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    models = HERE / "3a6f8ce" / "transformers-4.57.6"
    with pytest.warns(UserWarning, match="cannot check.*4.57.1 or earlier"):
        wt.load_model(models / "frozen-pooler.npz").predict("eyes/0")
    weights = Path("dinov2", "model.safetensors")
    weights.write_bytes(save({k: 2 * v for k, v in load(weights.read_bytes()).items()}))
    with pytest.raises(ValueError, match="weights of dinov2 have changed"):
        wt.load_model(models / "frozen.npz").predict("eyes/0")


@each_release
def test_a_comparisons_folder_gives_its_predictions_and_models(inputs, release):
    comparison = wt.load_comparison(release / "comparison")
    expected = pd.read_csv(release / "comparison" / "predictions.csv")
    pd.testing.assert_frame_equal(comparison.predictions(), expected, check_dtype=False, atol=1e-6)
    assert comparison.table()["qwk"].notna().all()
    for (method, fold), rows in expected.groupby(["method", "fold"]):
        files = [Path("eyes", name) for name in rows["name"]]
        predicted = comparison.model(method, fold=fold).predict(files, device="cpu")
        assert predicted.tolist() == rows["predicted"].tolist()


def test_runs_of_an_earlier_recommended_open_with_todays_in_hand(inputs):
    release, today = HERE / "3a6f8ce", wt.method("recommended")
    stored = wt.load_comparison(release / "comparison")
    given = wt.load_comparison(release / "comparison", methods=[today])
    pd.testing.assert_frame_equal(given.predictions(), stored.predictions())
    chances = [each.model("recommended").predict_proba("eyes/0") for each in (given, stored)]
    np.testing.assert_array_equal(*chances)
    then, kept = stored.settings["methods"]["recommended"], describe(wt.method("cramer-weighted"))
    assert then | {"name": "cramer-weighted"} == kept and then["head"] != today.head


def assert_same(now, then, where, tolerance):
    """Numbers within rounding, and all else exactly. A table may have gained columns."""
    if isinstance(then, dict):
        assert then.keys() <= now.keys(), where
        for key in then:
            assert_same(now[key], then[key], f"{where}, {key}", tolerance)
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for place, pair in enumerate(zip(now, then, strict=True)):
            assert_same(*pair, f"{where}[{place}]", tolerance)
    elif isinstance(then, float):
        assert now == pytest.approx(then, abs=tolerance, rel=tolerance), where
    else:
        assert now == then, where


def saved_anew(kept, path, folder):
    if path.suffix == ".pickle":
        return pickle.loads(pickle.dumps(kept))
    kept.save(folder / f"{path.stem}.npz")
    return pin_release.opened(folder / f"{path.stem}.npz")


@pytest.mark.slow
@pytest.mark.parametrize("again", [False, True], ids=["as stored", "saved anew"])
@pytest.mark.parametrize(
    "path",
    [path for path in sorted(HERE.glob("*/results/*")) if path.suffix != ".json"],
    ids=lambda path: f"{path.parts[-3]}/{path.name}",
)
def test_stored_work_answers_as_it_did(inputs, path, again, tmp_path):
    if path.suffix == ".pickle" and pd.__version__ < "3":
        pytest.skip("pandas 2 cannot open the tables that pandas 3 pickled")
    answers, kept = read(path.with_name("answers.json")), pin_release.opened(path)
    if again:
        kept = saved_anew(kept, path, tmp_path)
    for question, ask in pin_release.questions(path.stem, kept).items():
        key = f"{path.name}: {question}"
        if again and path.suffix == ".pickle" and question == "overlap":
            assert ask() == [[], []], "a new pickle holds no digest of a patient"
            continue
        # bfloat16 has 8 bits of precision, and each processor rounds it in its own way.
        tolerance = 0.02 if "bfloat16" in path.name else 1e-4
        assert_same(pin_release.plain(ask()), answers[key], key, tolerance)
