"""A scikit-learn classifier for ordered labels in tables."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from wtools.grading._fit import Plan, fit_model
from wtools.grading._model import Model, as_probabilities
from wtools.grading._recipe import Recipe
from wtools.grading._scale import is_spelt_out, ordered_labels
from wtools.grading._setup import Setup
from wtools.grading._splits import INNER_FOLDS, deal, groups_of
from wtools.grading._train import held_for_calibration, method_for
from wtools.ordinal import Method, Reading, as_method, behaviour
from wtools.readers import GradedFeatures

CALIBRATION_SHARE = 0.25


class OrdinalClassifier(ClassifierMixin, BaseEstimator):
    r"""Ordinal regression on a table, by small networks that are tuned on inner folds.

    The default method is the proportional-odds (cumulative link) model, with a network :math:`g`,
    increasing cut points :math:`\theta_k` and the logistic function :math:`\sigma`:

    .. math:: \Pr(y \le k \mid x) = \sigma(\theta_k - g(x))

    Five networks with one hidden layer each hold out one fold. Those folds choose the weight
    decay, and the networks' probabilities are averaged. `X` may hold text and missing values, and
    needs no scaling.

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

    Attributes
    ----------
    classes_ : ndarray
        The scale, lowest grade first, as the columns of `predict_proba` are. Only "zero" to
        "ten", given with no order, are listed alphabetically, as scikit-learn's checks require.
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
    """

    def __init__(
        self,
        method: str | Method = "recommended",
        *,
        grades: Sequence[Any] | None = None,
        reading: Reading = "mode",
        hidden: int | None = None,
        epochs: int | None = None,
        learning_rate: float | tuple[float, ...] | None = None,
        weight_decay: float | tuple[float, ...] | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.method, self.grades, self.reading = method, grades, reading
        self.hidden, self.epochs, self.random_state = hidden, epochs, random_state
        self.learning_rate, self.weight_decay = learning_rate, weight_decay

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any, groups: ArrayLike | None = None) -> Self:
        """Train and tune. `groups` holds each row's patient, whose rows then share a fold."""
        X = self._checked(X, reset=True)
        if y is None:
            raise ValueError("OrdinalClassifier requires y to be passed, but the target y is None.")
        if isinstance(y, pd.DataFrame) and y.shape[1] == 1 and y.dtypes.iloc[0] == "category":
            y = y.iloc[:, 0]
        if not getattr(getattr(y, "dtype", None), "ordered", False):
            y = column_or_1d(y, warn=True)
            if self.grades is None and y.dtype.kind == "f":
                check_classification_targets(y)
        ranks, classes = ordered_labels(y, self.grades, "y")
        if len(set(ranks)) < 2:
            raise ValueError(f"y has only one class, {classes[ranks[0]]}. It needs two or more.")
        data = GradedFeatures(X, ranks, groups, grade_names=list(map(str, classes)), name="X")
        seed = int(check_random_state(self.random_state).randint(2**31))
        self.model_, self._scale = self._trained(data, 0, seed), classes
        # scikit-learn's checks fit "one", "two" and "three", and want them in alphabetical order.
        is_sorted = self.grades is None and not isinstance(y, pd.Series | pd.Categorical)
        is_sorted &= is_spelt_out(classes)
        self._columns = np.argsort(classes) if is_sorted else np.arange(len(classes))
        self.classes_ = classes[self._columns]
        self._training = data, seed
        self._twin: list[Model] = []
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each row's grade, as one of `classes_`."""
        X = self._checked(X)
        return self._scale[self.model_._ranks(X)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, of shape (rows, grades)."""
        X = self._checked(X)
        return as_probabilities(self.model_._predictions(X, None))[:, self._columns]

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """The lowest and highest grade, (rows, 2), that hold the true one with this chance.

        Split conformal prediction needs rows that neither training nor tuning saw. So the first
        call trains a second model, and holds out a quarter of the rows to calibrate it. That
        model's interval is widened, where need be, to hold the grade that `predict` gives.
        """
        X = self._checked(X)
        if not self._twin:
            data, seed = self._training
            self._twin.append(self._trained(data, CALIBRATION_SHARE, seed))
        low, high = self._twin[0]._interval_ranks(X, coverage).T
        read = self.model_._ranks(X)
        return self._scale[np.column_stack([np.minimum(low, read), np.maximum(high, read)])]

    def _checked(self, X: Any, *, reset: bool = False) -> Any:
        """Dense. Named columns are later found by name, and all others by their place."""
        if not reset:
            check_is_fitted(self)
            known = list(getattr(self, "feature_names_in_", ()))
            if isinstance(X, pd.DataFrame) and known and set(known) == set(X.columns):
                X = X[known]
        if hasattr(X, "columns"):
            X = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X.to_dict(as_series=False))
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            options = {"accept_sparse": True, "dtype": None, "ensure_all_finite": False}
            X = validate_data(self, X, reset=reset, **options)
            X = pd.DataFrame(X.toarray() if issparse(X) else X)
        return X.set_axis(getattr(self, "feature_names_in_", range(X.shape[1])), axis=1)

    def _trained(self, data: GradedFeatures, calibration: float, seed: int) -> Model:
        method = method_for(data, self.method)
        method = as_method(method, name=method.name, reading=self.reading)
        behaviour(method, data.n_grades)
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
        plan = Plan(
            deal(rows, data.grades, groups, n_folds, seed), seed, held if len(held) else None
        )
        return fit_model(Setup(data, recipe), method, plan)
