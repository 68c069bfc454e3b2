"""One set of labels means the same scale at every entry point."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image
from sklearn.metrics import cohen_kappa_score

import wtools as wt
from wtools.cli import main

N = 150
QUICK = {"preset": "quick", "epochs": 3, "progress": False}
# The whole scale; the places that some case has; and whether the user must list the scale.
SCALES = {
    "from 0": ([0, 1, 2, 3], [0, 1, 2, 3], False),
    "from 1": ([1, 2, 3], [0, 1, 2], False),
    "gaps": ([1, 2, 3, 4, 5], [0, 2, 4], False),
    "past 9": ([8, 9, 10, 11], [0, 1, 2, 3], False),
    "about 0": ([-2, -1, 0, 1, 2], [0, 1, 2, 4], False),
    "tens": ([20, 30, 40, 50], [0, 1, 3], False),
    "letters": (["3", "4a", "4b", "5"], [0, 1, 2, 3], False),
    "prefixes": (["KL0", "KL1", "KL2"], [0, 1, 2], False),
    "words": (["none", "mild", "severe"], [0, 1, 2], True),
    "top unused": ([1, 2, 3, 4], [0, 1, 2], True),
    "falling": ([3, 2, 1], [0, 1, 2], True),
}


class Study:
    """Generated cases, whose ranks and scores are known without wtools."""

    def __init__(self, seed, scale, used, is_listed):
        rng = np.random.default_rng(seed)
        self.scale, self.grades = scale, scale if is_listed else None
        self.names = tuple(map(str, scale))
        self.ranks = rng.permutation(np.resize(used, N))
        self.X = pd.DataFrame({"marker": rng.normal(self.ranks), "other": rng.normal(size=N)})
        self.labels = np.array(scale)[self.ranks]
        self.y = self.labels.astype(object)
        if isinstance(scale[0], str):  # The first case of each grade has the usual spelling.
            self.y[N // 2 :] = np.char.swapcase(self.labels[N // 2 :])
        self.y = pd.Series(self.y.tolist(), name="grade")
        odds = np.exp(-((self.X[["marker"]].to_numpy() - np.arange(len(scale))) ** 2))
        self.chances = odds / odds.sum(axis=1, keepdims=True)
        self.headed = pd.DataFrame(self.chances, columns=[f"p({name})" for name in self.names])
        self.headed = self.headed.iloc[:, rng.permutation(len(scale))]
        self.predicted = self.chances.argmax(axis=1)
        self.flags = [f"--grades={','.join(self.names)}"] if is_listed else []

    def qwk(self, predicted):
        """Of labels, by scikit-learn."""
        ranks = [self.scale.index(label) for label in predicted]
        every = range(len(self.scale))
        return pytest.approx(
            cohen_kappa_score(self.ranks, ranks, labels=every, weights="quadratic")
        )

    def table(self, path, columns):
        pd.concat([self.y, columns], axis=1).to_csv(path, index=False)
        return str(path)


@pytest.fixture(scope="module", params=enumerate(SCALES.values()), ids=SCALES)
def study(request):
    return Study(request.param[0], *request.param[1])


@pytest.mark.slow
def test_readers_and_sets(study, tmp_path):
    files = [f"{row}.png" for row in range(N)]
    pixels = np.random.default_rng(0).integers(256, size=(N, 8, 8), dtype=np.uint8)
    for name, image in zip(files, pixels, strict=True):
        Image.fromarray(image).save(tmp_path / name)
    listing = study.table(tmp_path / "images.csv", pd.Series(files, name="image"))
    for data in (
        wt.GradedFeatures(study.X, study.y, grade_names=study.grades),
        wt.GradedImages.from_arrays(pixels, study.y, grade_names=study.grades),
        wt.read_graded_table(study.table(tmp_path / "rows.csv", study.X), grades=study.grades),
        wt.read_graded_images(listing, tmp_path, grades=study.grades),
    ):
        assert data.grade_names == study.names and data.grades.tolist() == study.ranks.tolist()
        assert data.labels.tolist() == study.labels.tolist()
    read = wt.read_predictions(study.table(tmp_path / "p.csv", study.headed), grades=study.grades)
    assert read.grade_names == study.names and read.grades.tolist() == study.ranks.tolist()
    np.testing.assert_allclose(read.predictions, study.chances, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["chances", "headed"])
def test_scores_and_decisions(study, form):
    y, chances, grades = study.y, getattr(study, form), study.grades
    predicted = np.array(study.scale)[study.predicted]
    scores = wt.evaluate(y, chances, grades=grades, resamples=1)["value"]
    assert scores["qwk"] == study.qwk(predicted) == wt.qwk(y, predicted, grades=grades)
    assert scores["mae"] == np.abs(study.ranks - study.predicted).mean()
    assert scores["mae"] == wt.mae(y, predicted, grades=grades)

    rule = wt.Referral.fit(chances, y, study.scale[2], 0.8, grade_names=grades)
    by_rank = wt.Referral.fit(study.chances, study.ranks, 2, 0.8)
    assert (rule.grade_names, rule.grade_name) == (study.names, study.names[2])
    assert rule.refers(chances).tolist() == by_rank.refers(study.chances).tolist()

    ends = wt.conformal_intervals(study.chances, study.ranks, study.chances, 0.9)
    found = wt.conformal_intervals(chances, y, chances, 0.9, grades=grades)
    assert found.tolist() == np.array(study.scale)[ends].tolist()

    left, right = Figure().subplots(1, 2)
    counts = wt.plots.confusion(left, y, predicted, grade_names=grades)
    assert (
        counts.sum(axis=1).tolist() == np.bincount(study.ranks, minlength=len(study.scale)).tolist()
    )
    wt.plots.roc(right, y, chances, grade_names=grades)
    cuts = [text.get_text().split(":")[0] for text in right.get_legend().get_texts()]
    assert cuts == [f"≥ {name}" for name in study.names[1:]]


@pytest.mark.slow
def test_the_classifier(study):
    grader = wt.OrdinalClassifier(grades=study.grades, epochs=10, weight_decay=0.01, random_state=0)
    grader.fit(study.X, study.y)
    assert grader.grades_.tolist() == study.scale == list(grader.model_.scale.labels)
    assert grader.classes_.tolist() == sorted(study.grades or set(study.labels.tolist()))
    chances = pd.DataFrame(grader.predict_proba(study.X), columns=grader.classes_)
    scores = wt.evaluate(study.y, chances, grades=study.grades, resamples=1)["value"]
    assert scores["qwk"] == study.qwk(chances.idxmax(axis=1)) and scores["qwk"] > 0.3
    assert grader.score(study.X, study.y) == np.mean(grader.predict(study.X) == study.labels)
    assert set(grader.predict_interval(study.X).ravel()) <= set(study.scale)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*shares with the training set")
def test_models_and_comparisons(study, tmp_path):
    data = wt.GradedFeatures(study.X, study.y, grade_names=study.grades)
    wt.compare(data, ["ce"], seeds=1, folds=2, folder=tmp_path, **QUICK)
    comparison = wt.load_comparison(tmp_path)
    rows, model = comparison.predictions().sort_values("image"), comparison.model("ce")
    assert rows["grade"].tolist() == study.labels.tolist()
    assert comparison.table(resamples=1).loc["ce", "qwk"] == study.qwk(rows["predicted"])
    again = wt.evaluate(rows["grade"], rows.iloc[:, 7:], grades=study.grades, resamples=1)
    assert again.loc["qwk", "value"] == study.qwk(rows["predicted"])

    rule = model.referral(study.scale[1], 0.5, 0.5)
    graded = model.grade(study.X, referral=rule, coverage=0.8)
    assert model.grade_names == study.names and rule.grade_name == study.names[1]
    assert graded["grade"].tolist() == model.predict(study.X).tolist()
    assert model.evaluate(data).loc["qwk", "value"] == study.qwk(graded["grade"])
    assert {*graded["low"], *graded["high"]} <= set(study.scale)
    assert rule.refers(graded[list(rows)[:6:-1]]).tolist() == graded["refer"].tolist()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*shares with the training set")
def test_commands(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(wt.plots, "save_figure", lambda *_: None)  # They take most of the time.
    study.table("rows.csv", study.X)
    study.table("chances.csv", study.headed)
    training = ["rows.csv", "--preset", "quick", "--epochs", "3", *study.flags]

    def run(*words):
        assert not main(list(words))

    def qwk_of(*source):
        run("evaluate", *source, "-o", "scored")
        return pd.read_csv("scored/scores.csv", index_col=0).loc["qwk", "value"]

    def labels(path, column):
        names = pd.read_csv(path, dtype=str, keep_default_na=False)[column]
        return [study.scale[study.names.index(name)] for name in names]

    assert qwk_of("chances.csv", *study.flags) == study.qwk(np.array(study.scale)[study.predicted])
    run("train", *training, "-o", "grader.npz")
    run("predict", "grader.npz", "rows.csv", "-o", "graded.csv")
    predicted = labels("graded.csv", "grade")
    assert predicted == wt.load_model("grader.npz").predict(study.X).tolist()
    assert qwk_of("grader.npz", "rows.csv") == study.qwk(predicted)

    run("grade", *training, "--methods", "ce", "--seeds", "1", "--folds", "2", "-o", "compared")
    order = pd.read_csv("compared/predictions.csv")["image"].argsort()
    truth, held_out = (
        np.take(labels("compared/predictions.csv", c), order) for c in ("grade", "predicted")
    )
    assert truth.tolist() == study.labels.tolist()
    assert qwk_of("compared/predictions.csv") == study.qwk(held_out)
    assert ("p0" in pd.read_csv("compared/predictions.csv")) == (study.scale == [0, 1, 2, 3])
