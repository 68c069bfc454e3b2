"""What the k-means estimators share: restarts, scikit-learn's methods and saving."""

import inspect
import warnings
from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from os import PathLike
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from wtools._messages import check_choice, check_count, warn_unused
from wtools.clustering._flat_spaces import split_and_merge
from wtools.clustering._lloyd import (
    MeasureSpace,
    Run,
    Space,
    lloyd,
    plus_plus,
    progress_bar,
    ward,
)
from wtools.clustering._plan_spaces import ExactSpace
from wtools.transport import Measure, names_of

PRIVATE_FITTED = ("_bins", "_positions", "_tables", "_means")


class KMeansBase(ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, BaseEstimator):
    """Restarts and scikit-learn's methods. A subclass reads `X` and chooses the `Space`."""

    n_clusters: int
    init: Any
    n_init: Any
    max_iter: int
    tol: float
    algorithm: str
    n_jobs: int | None
    progress: bool
    random_state: Any
    names_: list | None

    def fit(self, X: Any, y: None = None) -> Self:
        """Cluster `X`. The restart with the lowest objective wins; `y` is ignored."""
        self._forget()
        try:
            self._check_options()
            self._fit(self._measures(X))
        except BaseException:
            self._forget()  # Or scikit-learn would take half a fit for a whole one.
            raise
        self.names_ = names_of(X)
        return self

    def fit_transform(self, X: Any, y: None = None) -> np.ndarray:
        """Cluster `X`, and return its distances to the centres, as `transform` does."""
        X = list(X) if isinstance(X, Iterator) else X
        return self.fit(X).transform(X)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | self._stand_ins()  # A pickle may be shared.

    def __deepcopy__(self, memo: dict) -> Self:
        twin = type(self).__new__(type(self))  # A copy stays at home, and so keeps the names.
        twin.__dict__ = deepcopy(dict(vars(self)), memo)
        return twin

    def _stand_ins(self) -> dict[str, Any]:
        """What a shared fit has in place of names and given starts, which may be patients'."""
        stand_ins: dict[str, Any] = {}
        if getattr(self, "names_", None) is not None:
            stand_ins["names_"] = None
        if hasattr(self, "labels_") and not isinstance(self.init, str):
            stand_ins["init"] = self._default("init")
        return stand_ins

    def _forget(self) -> None:
        for name in list(vars(self)):
            if name.endswith("_") or name in PRIVATE_FITTED:
                delattr(self, name)

    def _fit(self, measures: list[Measure]) -> Self:
        if self.n_clusters > len(measures):
            raise ValueError(
                f"cannot make {self.n_clusters} clusters of {len(measures)} measures; "
                f"lower n_clusters= (-k) to at most {len(measures)}"
            )
        given = [] if isinstance(self.init, str) else self._measures(self.init, measures[0].dim)
        if given and len(given) != self.n_clusters:
            raise ValueError(f"init has {len(given)} centres for {self.n_clusters} clusters")
        if given and self.n_init not in (1, "auto", self._default("n_init")):
            warn_unused("A fit from given centres", n_init=True)
        space = self._space(measures, given, fitting=True)
        best = self._best_run(space, given)
        final, real = best, [space.measure(centre) for centre in best.centres]
        if space.approximates:
            final = space.assign([space.centre(measure) for measure in real])
            for cluster, index in final.refilled.items():
                real[cluster] = measures[index]
        self._keep_centres(real, final.centres)
        self.labels_, self.inertia_ = final.labels, final.objective
        self.history_, self.n_iter_ = np.array(best.history), len(best.history) - 1
        if (found := len(np.unique(self.labels_))) < self.n_clusters:
            warnings.warn(
                f"found only {found} distinct clusters for n_clusters={self.n_clusters}: "
                "some measures are duplicates, so lower n_clusters",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The index of the nearest centre for each item of `X`."""
        return self._predict(self._new_measures(X))

    def _predict(self, measures: list[Measure]) -> np.ndarray:
        space, centres = self._with_centres(measures)
        return space.shortlist(centres).argmin(axis=1)

    def transform(self, X: Any) -> np.ndarray:
        """Distances (rooted) from each item of `X` to each centre, of shape (n, n_clusters)."""
        space, centres = self._with_centres(self._new_measures(X))
        return np.sqrt(space.costs(centres))

    def score(self, X: Any, y: None = None) -> float:
        """Minus the sum of squared distances to the nearest centres, so that higher is better."""
        space, centres = self._with_centres(self._new_measures(X))
        return -float(space.shortlist(centres).min(axis=1).sum())

    def save(self, path: str | PathLike) -> None:
        """Write the fit to a file that may be shared, for `load_clustering`.

        The names, and any centres given as `init`, go into a second file, with ``.private`` added
        to the name. A pickle leaves them out.
        """
        from wtools.clustering._stored import save_clustering

        check_is_fitted(self, "labels_")
        save_clustering(self, path)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _distances(self, measures: list[Measure]) -> np.ndarray:
        """The matrix of this estimator's distances between all the measures."""
        costs = self._space(measures, [], fitting=False).seeding_costs(range(len(measures)))
        np.fill_diagonal(costs, 0)
        return np.sqrt((costs + costs.T) / 2)

    def _measures(self, X: Any, dim: int | None = None) -> list[Measure]:
        raise NotImplementedError

    def _space(
        self, measures: list[Measure], centres: list[Measure], fitting: bool
    ) -> MeasureSpace:
        raise NotImplementedError

    def _default(self, option: str) -> Any:
        return inspect.signature(type(self)).parameters[option].default

    def _keep_centres(self, centres: list[Measure], own: list) -> None:
        self.cluster_centers_ = centres

    def _centres(self) -> list[Measure]:
        return self.cluster_centers_

    def _new_measures(self, X: Any) -> list[Measure]:
        check_is_fitted(self, "labels_")
        return self._measures(X, self._centres()[0].dim)

    def _with_centres(self, measures: list[Measure]) -> tuple[MeasureSpace, list]:
        centres = self._centres()
        space = self._space(measures, centres, fitting=False)
        return space, [space.centre(centre) for centre in centres]

    def _check_options(self) -> None:
        check_count("n_clusters", self.n_clusters, 1)
        check_count("max_iter", self.max_iter, 0)
        if self.n_init != "auto":
            check_count("n_init", self.n_init, 1)
        if not 0 <= self.tol < 1:
            raise ValueError(f"tol must be at least 0 and below 1, got {self.tol!r}")
        if isinstance(self.init, str):
            check_choice("init", self.init, "k-means++", "random", "ward")
        check_choice("algorithm", self.algorithm, "lloyd", "hartigan")

    def _best_run(self, space: MeasureSpace, given: list[Measure]) -> Run:
        options: dict[str, Any] = {"max_iter": self.max_iter, "tol": self.tol}
        options |= {"hartigan": self.algorithm == "hartigan", "progress": self.progress}
        if given:
            return lloyd(space, [space.start(measure) for measure in given], **options)
        automatic = 3 if isinstance(space, ExactSpace) else 10
        n_init = automatic if self.n_init == "auto" else self.n_init
        seeds = check_random_state(self.random_state).randint(2**31 - 1, size=n_init).tolist()
        sketch = space.sketch() if self.max_iter else None
        quiet = options | {"progress": self.progress and n_init == 1}
        # The data is bound into the function. If it were an argument, joblib might keep its only
        # copy on one Dask worker, and lose it if that worker died.
        restart = partial(_restart, sketch or space, self.init, self.n_clusters, **quiet)
        if self.init == "ward":
            seeds[0] = None
        runs = Parallel(self.n_jobs, return_as="generator")(map(delayed(restart), seeds))
        shown = progress_bar(runs, "k-means restarts", self.progress and n_init > 1, n_init)
        best = min(shown, key=lambda run: run.objective)
        if sketch is None:
            return best
        if n_init > 1:
            best = split_and_merge(sketch, best, **quiet)
            quiet["tol"] /= 100  # Iterations on the sketch are cheap.
            best = lloyd(sketch, best.centres, **quiet)
        return lloyd(space, space.update([space.seed(0)] * self.n_clusters, best.labels), **options)


def _restart(space: Space, init: str, k: int, seed: int | None, **options: Any) -> Run:
    if seed is None:
        return lloyd(space, ward(space, k), **options)
    rng = np.random.default_rng(seed)
    is_greedy = init != "random"
    chosen = plus_plus(space, k, rng) if is_greedy else rng.permutation(len(space))[:k].tolist()
    return lloyd(space, [space.seed(index) for index in chosen], **options)
