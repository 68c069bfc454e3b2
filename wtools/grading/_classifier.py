"""A scikit-learn classifier for ordered labels in tables."""

import dataclasses
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from wtools._arrays import as_array, as_vector
from wtools._cells import Missing, codes_in, heading_key
from wtools._messages import warn
from wtools._scale import Grades, Scale
from wtools.grading._feed import Setup
from wtools.grading._fit import fit_model, stored_labels
from wtools.grading._model import Model, as_probabilities
from wtools.grading._recipe import Recipe
from wtools.grading._splits import INNER_FOLDS, Plan, deal, groups_of, held_for_calibration
from wtools.grading.inputs import as_rows, method_for
from wtools.ordinal import Method, Reading, have_grades, listed_order, method_key
from wtools.readers import GradedFeatures

CALIBRATION_SHARE = 0.25


class OrdinalClassifier(ClassifierMixin, BaseEstimator):
    r"""Ordinal regression on a table, by small networks that are tuned on inner folds.

    The default method is the proportional-odds (cumulative link) model, with a network :math:`g`,
    increasing cut points :math:`\theta_k` and the logistic function :math:`\sigma`:

    .. math:: \Pr(y \le k \mid x) = \sigma(\theta_k - g(x))

    Five networks with one hidden layer each hold out one fold. Those folds choose the weight
    decay, and the networks' probabilities are averaged. `X` may hold text and missing values, and
    needs no scaling. A column of ids is no feature, and if its ids repeat they are the patients.
    A pickle holds no training row.

    Parameters
    ----------
    method : str or Method
        See `method_names`. "recommended" is the cumulative-link head (proportional odds).
    grades : sequence, optional
        The whole scale, lowest first. Words need it, unless `y` is an ordered categorical.
    reading : str, Cost, float or callable
        The decision rule of `predict`: see `Method`. The default, "mode", is the likeliest grade,
        as scikit-learn expects. "median" has the least absolute error.
    hidden, epochs, learning_rate, weight_decay : optional
        As in `Recipe`. By default they suit the number of rows. With ``hidden=0`` the model is
        linear.
    random_state : int, RandomState or None
        Sets the folds, the first weights and the batches.
    keep, missing, replace : optional
        As in `read_graded_table`. A row whose grade is in `missing` is left out.

    Attributes
    ----------
    classes_ : ndarray
        The labels in `y`, or all those of `grades`, sorted as scikit-learn expects. The columns of
        `predict_proba` are in this order.
    grades_ : ndarray
        The whole scale, lowest grade first.
    model_ : Model
        What was trained, with its history and the settings that tuning chose.

    References
    ----------
    McCullagh (1980). Regression models for ordinal data.

    Examples
    --------
    >>> import wtools as wt
    >>> X = [[marker] for marker in range(60)]
    >>> y = ["none"] * 20 + ["mild"] * 20 + ["severe"] * 20
    >>> grader = wt.OrdinalClassifier(grades=["none", "mild", "severe"], random_state=0).fit(X, y)
    >>> grader.predict([[3], [30], [55]]).tolist()
    ['none', 'mild', 'severe']
    >>> grader.classes_.tolist()
    ['mild', 'none', 'severe']
    """

    # For a pickle from before these existed.
    keep: str | Sequence[str] | None = None
    missing: Missing = None
    replace: Mapping[Any, Any] | None = None
    _weights: np.ndarray | None = None

    def __init__(
        self,
        method: str | Method = "recommended",
        *,
        grades: Grades | None = None,
        reading: Reading = "mode",
        hidden: int | None = None,
        epochs: int | None = None,
        learning_rate: float | tuple[float, ...] | None = None,
        weight_decay: float | tuple[float, ...] | None = None,
        random_state: int | np.random.RandomState | None = None,
        keep: str | Sequence[str] | None = None,
        missing: Missing = None,
        replace: Mapping[Any, Any] | None = None,
    ) -> None:
        self.method, self.grades, self.reading = method, grades, reading
        self.hidden, self.epochs, self.random_state = hidden, epochs, random_state
        self.learning_rate, self.weight_decay = learning_rate, weight_decay
        self.keep, self.missing, self.replace = keep, missing, replace

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __getstate__(self) -> dict[str, Any]:
        """The training rows stay behind, so what intervals need of them is learned first."""
        if not hasattr(self, "model_"):
            return super().__getstate__()
        with suppress(ValueError):  # The rows are too few for intervals.
            self._interval_model()
        return super().__getstate__() | {"_training": None, "_weights": None}

    @property
    def grades_(self) -> np.ndarray:
        """The whole scale, lowest grade first."""
        check_is_fitted(self)
        return self._scale

    def fit(
        self,
        X: Any,
        y: Any,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Train and tune. `groups` holds each row's patient, whose rows then share a fold.

        With False, no column of ids is taken for the patients. A row with a `sample_weight` of 2
        counts as two copies of it, and one with 0 as none.
        """
        for learned in ("model_", "classes_", "_training", "_weights", "_twin"):
            self.__dict__.pop(learned, None)
        X = self._validated(X, reset=True)
        if y is None:
            raise ValueError("OrdinalClassifier requires y to be passed, but the target y is None.")
        heading, missing = getattr(y, "name", "y"), self.missing
        grades, codes = listed_order(y, self.grades), codes_in(missing, heading)
        if isinstance(missing, Mapping) and heading not in X:  # The grade's codes are not for X.
            missing = {k: v for k, v in missing.items() if heading_key(k) != heading_key(heading)}
        y = column_or_1d(as_array(y), warn=True)
        check_consistent_length(X, y, None if groups is False else groups)
        weights = _checked_weights(sample_weight, len(y))
        kept = (weights > 0) & have_grades(codes, y)
        scale = _scale_of(y[kept], grades, codes)
        ranks = scale.ranks(y[kept])
        if len(present := np.unique(ranks)) < 2:
            raise ValueError(f"y has only one class, {y[kept][0]}. It needs two or more.")
        if groups is not None and groups is not False:
            groups = as_vector(groups, object)[kept]
        labels = pd.Categorical.from_codes(ranks, scale.names, ordered=True)
        data = GradedFeatures(
            X[kept], labels, groups, name="X", keep=self.keep, missing=missing, replace=self.replace
        )
        data, merged = _without_copies(data, weights[kept])
        seed = int(check_random_state(self.random_state).randint(2**31))
        model = self._trained(data, merged, 0, seed)
        model.settings["labels"] = stored_labels(scale)
        self._scale = scale.at(np.arange(len(scale)))
        classes = present if grades is None else np.arange(len(scale))
        self._columns = classes[pd.factorize(self._scale[classes], sort=True)[0].argsort()]
        self.classes_, self.model_ = self._scale[self._columns], model
        self._training, self._weights = (data, seed), merged
        # Filled in place when intervals are first wanted, as predicting may set no attribute.
        self._twin: list[Model] = []
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each row's grade, as one of `classes_`."""
        ranks = self._ranks(self._new_rows(X))
        return self._scale[ranks]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, of shape (rows, classes)."""
        X = self._new_rows(X)
        shares = as_probabilities(self.model_._predictions(X))[:, self._columns]
        is_whole = len(self._columns) == len(self._scale)
        return shares if is_whole else shares / shares.sum(axis=1, keepdims=True)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """The lowest and highest grade, (rows, 2), that hold the true one with this chance.

        Split conformal prediction needs rows that neither training nor tuning saw. So the first
        call, or pickling, trains a second model, and holds out a quarter of the rows to calibrate
        it. That model's interval is widened, where need be, to hold the grade that `predict` gives.
        """
        X, twin = self._new_rows(X), self._interval_model()
        low, high = twin._intervals(twin._predictions(X), coverage).T
        read = self._ranks(X)
        return self._scale[np.column_stack([np.minimum(low, read), np.maximum(high, read)])]

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy, with the labels read as `fit` reads them."""
        predicted = self._ranks(self._new_rows(X))
        check_consistent_length(predicted, y)
        codes, y = codes_in(self.missing, getattr(y, "name", "y")), as_vector(y)
        ranks = Scale.named(self.model_.grade_names, self._scale).find(y)
        kept = have_grades(codes, y)
        if (ranks[kept] < 0).any() and {y.dtype.kind, self._scale.dtype.kind} <= set("iuf"):
            # A grade that training lacked is a mistake, but a code for unknown is refused.
            Scale.of(np.r_[self._scale, y[kept]], missing=codes)
        weights = _checked_weights(sample_weight, len(y)) * kept
        return float(np.average(ranks == predicted, weights=weights))

    def _ranks(self, X: pd.DataFrame) -> np.ndarray:
        """A grade between the classes, such as 2 among 1, 3 and 5, gives way to the nearest."""
        classes = np.sort(self._columns)
        read = self.model_._reader.grades(self.model_._predictions(X))
        return classes[np.abs(read[:, None] - classes).argmin(axis=1)]

    def _interval_model(self) -> Model:
        if not self._twin:
            if self._training is None:
                raise ValueError("The training rows were too few to spare any for intervals.")
            data, seed = self._training
            twin = self._trained(data, self._weights, CALIBRATION_SHARE, seed)
            twin.settings["labels"] = self.model_.settings["labels"]  # It has the same format.
            twin._adopt(twin._reader)
            self._twin.append(twin)
        return self._twin[0]

    def _new_rows(self, X: Any) -> pd.DataFrame:
        """In any form that a `Model` takes. Named columns are found by name, in any order."""
        check_is_fitted(self)
        if isinstance(X, Mapping | pd.Series) and not issparse(X):
            X = pd.DataFrame(as_rows(X, self._headings))
        is_named = hasattr(self, "feature_names_in_") and isinstance(X, pd.DataFrame)
        if is_named and set(self.model_.columns) <= set(X.columns):
            X = X.reindex(columns=self._headings)
        return self._validated(X, reset=False)

    def _validated(self, X: Any, *, reset: bool) -> pd.DataFrame:
        """A dense table that has passed scikit-learn's checks, under the headings of `fit`."""
        if hasattr(X, "columns"):
            X = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X.to_dict(as_series=False))
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            options = {"accept_sparse": True, "dtype": None, "ensure_all_finite": False}
            X = validate_data(self, X, reset=reset, **options)
            X = pd.DataFrame(X.toarray() if issparse(X) else X)
        return X.set_axis(self._headings, axis=1)

    @property
    def _headings(self) -> Any:
        return getattr(self, "feature_names_in_", range(self.n_features_in_))

    def _trained(
        self, data: GradedFeatures, weights: np.ndarray | None, calibration: float, seed: int
    ) -> Model:
        method = dataclasses.replace(method_for(data, self.method), reading=self.reading)
        method_key(method, data.n_grades)  # It refuses a faulty loss.
        names = ("hidden", "epochs", "learning_rate", "weight_decay")
        changes = {name: value for name in names if (value := getattr(self, name)) is not None}
        groups = groups_of(data)
        rows, held = held_for_calibration(data, groups, np.arange(len(data)), calibration, seed)
        if calibration and not len(held):
            raise ValueError(f"{len(data)} rows are too few to spare any for intervals.")
        if len(set(groups[rows])) < 2:  # One patient cannot be split, so rows are split.
            groups = np.arange(len(data))
        n_folds = min(INNER_FOLDS, len(set(groups[rows])))
        recipe = Recipe.preset("table", data.subset(rows), members=n_folds, **changes)
        plan = Plan(deal(rows, data.grades, groups, n_folds, seed), seed, held)
        return fit_model(Setup.prepare(data, recipe, weights=weights), method, plan)


def _checked_weights(sample_weight: ArrayLike | None, n: int) -> np.ndarray:
    weights = np.ones(n) if sample_weight is None else as_array(sample_weight, float)
    if weights.shape != (n,):
        raise ValueError(f"sample_weight must have the shape ({n},), not {weights.shape}.")
    if not (np.isfinite(weights) & (weights >= 0)).all() or (n and not weights.any()):
        raise ValueError("sample_weight must be finite, not negative, and not all zero.")
    return weights


def _scale_of(y: np.ndarray, grades: Grades | None, codes: list[str] | None) -> Scale:
    """The scale, with the labels that `y` holds, since scikit-learn compares predictions to it."""
    if grades is None and y.dtype.kind == "f":
        check_classification_targets(y)
    scale = Scale.of(y, grades, missing=codes)
    distinct = pd.unique(y)
    ranks = scale.find(distinct)
    if y.dtype.kind == "i" and (ranks < 0).any() and set(distinct) == set(range(len(scale))):
        # cross_val_predict and the ensembles hand on each label's place in sorted order.
        places = pd.factorize(scale.at(slice(None)), sort=True)[0]
        if (np.diff(places) < 0).any():
            warn(
                "y holds numbers, not the grades. They are read as scikit-learn encodes labels, "
                f"with 0 for {scale.names[places.argmin()]!r}. For ranks, leave out grades=."
            )
        return Scale.of(y, places)
    if len(scale.merges) == len(scale) and set(ranks) == set(range(len(scale))):
        return Scale.of(y, distinct[np.unique(ranks, return_index=True)[1]].tolist())
    return scale


def _without_copies(
    data: GradedFeatures, weights: np.ndarray
) -> tuple[GradedFeatures, np.ndarray | None]:
    """Copies of a case become its weight, and rows take an order that depends on them alone.

    So the folds and the batches are the same for a weight as for copies.
    """
    keys = {"inputs": data.row_hashes, "grade": data.grades, "patient": data.patients}
    rows = pd.DataFrame(keys | {"case": data.twins, "weight": weights, "row": range(len(data))})
    cases = rows.groupby([*keys, "case"], dropna=False).agg({"row": "first", "weight": "sum"})
    merged = cases["weight"].to_numpy()
    return data.subset(cases["row"].to_numpy()), merged if np.ptp(merged) else None
