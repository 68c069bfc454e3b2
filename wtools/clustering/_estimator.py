"""What the two estimators share: the restarts, and scikit-learn's methods."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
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

from wtools._messages import check_choice, check_count, progress_bar, warn, warn_unused
from wtools.clustering._lloyd import (
    Lloyd,
    Run,
    Space,
    plus_plus,
    split_and_merge,
    ward,
)
from wtools.clustering._saving import FITTED, save_fit, stand_ins
from wtools.clustering._spaces import MeasureSpace
from wtools.transport import Measure, names_of


class KMeansBase(ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, BaseEstimator):
    """A subclass turns `X` into measures, in `_read` and `_read_more`, and chooses the `_space`.

    It is a dataclass of its options, since scikit-learn wants `__init__` only to store them.
    """

    _kind: str  # Its name in a saved file.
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

    def _read(self, X: Any) -> list[Measure]:
        """The measures to fit, once the options that bear on them are checked."""
        raise NotImplementedError

    def _read_more(self, X: Any, dim: int) -> list[Measure]:
        """Further measures, to compare with those that `_read` gave."""
        raise NotImplementedError

    def _space(self, measures: list[Measure], visitors: list[Measure]) -> MeasureSpace:
        """The space of `measures`, in which `visitors` will serve as centres."""
        raise NotImplementedError

    def fit(self, X: Any, y: None = None) -> Self:
        """Cluster `X`. The restart with the lowest objective wins; `y` is ignored."""
        self._forget()
        try:
            self._check_options()
            self._fit(self._read(X))
        except BaseException:
            self._forget()  # Or scikit-learn would take half a fit for a whole one.
            raise
        self.names_ = names_of(X)
        return self

    def fit_transform(self, X: Any, y: None = None) -> np.ndarray:
        """Cluster `X`, and return its distances to the centres, as `transform` does."""
        X = list(X) if isinstance(X, Iterator) else X
        return self.fit(X).transform(X)

    def predict(self, X: Any) -> np.ndarray:
        """The index of the nearest centre for each item of `X`."""
        return self._shortlist(self._new_measures(X)).argmin(axis=1)

    def transform(self, X: Any) -> np.ndarray:
        """Distances (rooted) from each item of `X` to each centre, of shape (n, n_clusters)."""
        space = self._space(self._new_measures(X), self.cluster_centers_)
        return np.sqrt(space.costs(self._centres_in(space)))

    def score(self, X: Any, y: None = None) -> float:
        """Minus the sum of squared distances to the nearest centres, so that higher is better."""
        return -float(self._shortlist(self._new_measures(X)).min(axis=1).sum())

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

    def _forget(self) -> None:
        for name in vars(self).keys() & FITTED:
            delattr(self, name)

    def _fit(self, measures: list[Measure]) -> Self:
        if self.n_clusters > len(measures):
            raise ValueError(
                f"cannot make {self.n_clusters} clusters of {len(measures)} measures; "
                f"lower n_clusters= (-k) to at most {len(measures)}"
            )
        given = [] if isinstance(self.init, str) else self._read_more(self.init, measures[0].dim)
        if given and len(given) != self.n_clusters:
            raise ValueError(f"init has {len(given)} centres for {self.n_clusters} clusters")
        if given and self.n_init not in (1, "auto", type(self).n_init):
            warn_unused("A fit from given centres", n_init=True)
        space = self._space(measures, given)
        lloyd = Lloyd(self.max_iter, self.tol, self.algorithm == "hartigan", self.progress)
        if given:
            best = lloyd.run(space, [space.start(measure) for measure in given])
        else:
            best = self._search(space, lloyd)
        final, centres = space.finish(best)
        if measures[0].dim == 1 and not given:  # Assigned again, so that ties go as in `predict`.
            order = np.argsort([centre.mean[0] for centre in centres], kind="stable")
            final, centres = space.finish(space.assign([final.centres[each] for each in order]))
        self._keep_centres(centres, final)
        self.labels_, self.inertia_ = final.labels, final.objective
        self.history_, self.n_iter_ = np.array([*best.earlier, best.objective]), len(best.earlier)
        if (found := len(np.unique(self.labels_))) < self.n_clusters:
            warn(
                f"found only {found} distinct clusters for n_clusters={self.n_clusters}: "
                "some measures are duplicates, so lower n_clusters",
                ConvergenceWarning,
            )
        return self

    def _search(self, space: MeasureSpace, lloyd: Lloyd) -> Run:
        """The best restart. For large data they run on a sketch, and the winner on the whole."""
        n_init = space.n_init if self.n_init == "auto" else self.n_init
        sketch = space.sketch() if self.max_iter else None
        if sketch is None:
            return self._best_restart(space, lloyd, n_init)
        best = self._best_restart(sketch, lloyd, n_init)
        if n_init > 1:
            quiet = replace(lloyd, progress=False)
            best = split_and_merge(sketch, best, quiet)
            best = replace(quiet, tol=self.tol / 100).run(sketch, best.centres)  # Steps are cheap.
        return lloyd.run(space, space.update([space.seed(0)] * self.n_clusters, best.labels))

    def _best_restart(self, space: Space, lloyd: Lloyd, n_init: int) -> Run:
        seeds = check_random_state(self.random_state).randint(2**31 - 1, size=n_init).tolist()
        inits = [self.init] * n_init
        if self.init == "ward":  # It is not random, so once is enough.
            inits[1:] = ["k-means++"] * (n_init - 1)
        if n_init > 1:  # The bar is then over the restarts, and not over their steps.
            lloyd = replace(lloyd, progress=False)
        # The data is bound into the function. If it were an argument, joblib might keep its only
        # copy on one Dask worker, and lose it if that worker died.
        restart = partial(_single_run, space, lloyd, self.n_clusters)
        runs = Parallel(self.n_jobs, return_as="generator")(map(delayed(restart), inits, seeds))
        return min(progress_bar(runs, "k-means restarts", self.progress and n_init > 1, n_init))

    def _keep_centres(self, centres: list[Measure], run: Run) -> None:
        self.cluster_centers_ = centres

    def _centres_in(self, space: MeasureSpace) -> list:
        return [space.centre(centre) for centre in self.cluster_centers_]

    def _new_measures(self, X: Any) -> list[Measure]:
        check_is_fitted(self, "labels_")
        return self._read_more(X, self.cluster_centers_[0].dim)

    def _shortlist(self, measures: list[Measure]) -> np.ndarray:
        space = self._space(measures, self.cluster_centers_)
        return space.shortlist(self._centres_in(space))

    def _distances(self, measures: list[Measure]) -> np.ndarray:
        """The matrix of this estimator's distances between all the measures."""
        costs = self._space(measures, []).seeding_costs(range(len(measures)))
        np.fill_diagonal(costs, 0)
        return np.sqrt((costs + costs.T) / 2)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def save(self, path: str | PathLike) -> None:
        """Write the fit to a file that may be shared, for `load_clustering`.

        The names, and any centres given as `init`, go into a second file, with ``.private`` added
        to the name. A pickle leaves them out.
        """
        check_is_fitted(self, "labels_")
        save_fit(self, path)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | stand_ins(self)  # A pickle may be shared.

    def __deepcopy__(self, memo: dict) -> Self:
        twin = type(self).__new__(type(self))  # A copy stays at home, and so keeps the names.
        twin.__dict__ = deepcopy(dict(vars(self)), memo)
        return twin


def _single_run(space: Space, lloyd: Lloyd, k: int, init: str, seed: int) -> Run:
    if init == "ward":
        return lloyd.run(space, ward(space, k))
    rng = np.random.default_rng(seed)
    chosen = rng.permutation(len(space))[:k] if init == "random" else plus_plus(space, k, rng)
    return lloyd.run(space, [space.seed(index) for index in chosen])
