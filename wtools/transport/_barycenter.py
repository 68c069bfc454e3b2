"""The barycenter of measures: checking the request and choosing the method."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import prod
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from wtools._arrays import as_vector
from wtools._messages import check_choice, check_count, some, warn_unused
from wtools.transport import _barycenter_exact as exact
from wtools.transport import _barycenter_iterative as iterative
from wtools.transport._barycenter_exact import Mixture
from wtools.transport._distance import MAX_PAIRS, check_size, default_reg
from wtools.transport._inputs import as_measures, checked_measures, items_of, names_of, positive
from wtools.transport._measure import Measure, with_mass, without_dust
from wtools.transport._solvers import Stop

Method = Literal["auto", "line", "lp", "entropic", "debiased", "convolutional", "free", "sliced"]

MAX_PIXELS = 50_000_000  # Over all the images. The iteration holds about eight such arrays.
MAX_POINTS = MAX_STEPS = 1_000_000
_QUICK_PAIRS = 4_000_000  # The exact solver takes about a second over this many pairs of points.

_DESCENT, _PROJECTIONS = Stop(100, 1e-5), Stop(5000, 1e-3)  # For moving points, and fixed ones.

_OPTIONS = {
    "line": set(),
    "lp": {"support", "init", "shape"},
    "entropic": {"support", "init", "shape", "reg"},
    "debiased": {"support", "init", "shape", "reg"},
    "convolutional": {"shape", "reg"},
    "free": {"init", "n_points", "masses", "reg"},
    "sliced": {"init", "n_points"},
}


def barycenter(
    measures: Iterable,
    weights: ArrayLike | Mapping | None = None,
    *,
    bins: ArrayLike | None = None,
    method: Method = "auto",
    support: ArrayLike | None = None,
    shape: tuple[int, int] | None = None,
    init: Measure | None = None,
    n_points: int | None = None,
    masses: Literal["equal", "free"] | None = None,
    reg: float | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    random_state: int | np.random.Generator | None = 0,
) -> Measure:
    r"""The Wasserstein barycenter: the weighted Fréchet mean of measures under `distance`.

    .. math:: \arg\min_\nu \sum_i \lambda_i \, W_2^2(\nu, \mu_i)

    Parameters
    ----------
    measures, bins
        A list or dictionary of `Measure`, or rows of histograms, as for `WassersteinKMeans`. For an
        image, pass ``Measure.from_image(image)``.
    weights : array of shape (len(measures),), optional
        Non-negative, and divided by their sum. Equal if left out. A dictionary or a Series is
        matched to the measures' names.
    method : str
        An option that it does not use is an error, or for `max_iter` and `tol` a warning.

        - "auto": the method that the other options call for. With none, the result is exact on
          a line, for two measures and for a few tiny ones. Large images go to "convolutional",
          other clouds to "free", and those too large for it to "sliced".
        - "line": the closed form in one dimension, an average of quantile functions.
        - "lp": the exact masses on a fixed support, by a linear program.
        - "entropic": masses on a fixed support, blurred by a variance of about ``reg / 2`` an axis.
        - "debiased": the same without the blur (Sinkhorn divergence).
        - "convolutional": "debiased" for images, by separable Gaussian convolutions.
        - "free": the points move, by a descent that never ends worse than `init`. It stops
          near a fixed point of its step, which need not be a minimum, even a local one.
        - "sliced": the same for the sliced distance, for clouds of any size.
    support : array of shape (n, dim), optional
        The fixed support. The result has these points, in this order. By default it is the
        points that all the measures share, or else the pixels of the box round them, or else
        the points of the "auto" barycenter.
    shape : (rows, columns), optional
        Makes the support an image's pixels, so ``result.weights.reshape(shape)`` is an image.
    init : Measure, optional
        Where "free" and "sliced" start. A fixed-support method takes its points as the support.
    n_points : int, optional
        For "free" and "sliced". By default as many as the largest measure has, up to 1,000 for
        "free" and 2,000 for "sliced".
    masses : {"equal", "free"}, optional
        For "free". Masses are equal by default, or those of `init`. With "free" they are
        optimised too, and a point that is left with none is dropped.
    reg : float, optional
        The entropy's weight, in squared units of the points. The default is that of `distance`,
        or ``(longest side / 64) ** 2`` and at least 0.5 on pixels. Debiasing restores sharp edges
        slowly, so lower it if they matter. Given to "free", it replaces the exact cost by the
        Sinkhorn divergence.
    max_iter, tol : optional
        On a fixed support: 5,000 iterations, and the plans may disagree on 1e-3 of the mass; a
        ``RuntimeWarning`` says if they do not get there. For moving points: 100 iterations, and
        a relative fall of 1e-5 in the objective.
    random_state : int, Generator or None
        Seeds the start of "free" and "sliced".

    References
    ----------
    Agueh and Carlier (2011). Barycenters in the Wasserstein space.

    Cuturi and Doucet (2014). Fast computation of Wasserstein barycenters.

    Benamou et al. (2015). Iterative Bregman projections for regularized transportation problems.

    Solomon et al. (2015). Convolutional Wasserstein distances: efficient optimal transportation on
    geometric domains.

    Janati et al. (2020). Debiased Sinkhorn barycenters.

    Rabin et al. (2011). Wasserstein barycenter and its application to texture mixing.

    Examples
    --------
    >>> import wtools as wt
    >>> narrow, wide = wt.Measure([-1, 1]), wt.Measure([7, 13])
    >>> wt.barycenter([narrow, wide]).points.ravel()  # The means and the widths are averaged.
    array([3., 7.])
    >>> wt.barycenter([wt.Measure([[0, 0]]), wt.Measure([[10, 0]])], weights=[0.3, 0.7]).points
    array([[7., 0.]])
    """
    listed = as_measures(measures, bins)
    shares = _checked_shares(weights, names_of(measures), len(listed))
    check_choice("method", method, "auto", *_OPTIONS)
    fixed = None if support is None else Measure(support)
    options = _Options(fixed, shape, init, n_points, masses, reg, max_iter, tol)
    options.check_values(listed[0].dim)
    held = [without_dust(listed[i].points, listed[i].weights) for i in np.flatnonzero(shares)]
    mixture = Mixture(held, shares[shares > 0])

    if method == "auto":
        if not options.given and (quick := _quick_barycenter(mixture)) is not None:
            options.warn_of_stop('For these measures, method="auto"')
            return quick
        method = _choose(mixture, options.given)
    options.check_use(method)
    if method == "line":
        if listed[0].dim != 1:
            raise ValueError(f'method="line" needs 1-D measures, got {listed[0].dim}-D; omit it')
        return exact.on_line(mixture)
    if method in ("free", "sliced"):
        return _on_free_support(mixture, method, options, np.random.default_rng(random_state))
    shared = listed[0] if all(np.array_equal(m.points, listed[0].points) for m in listed) else None
    return _on_fixed_support(mixture, method, options, fixed or init or shared)


@dataclass(frozen=True)
class _Options:
    """The options of `barycenter` that depend on the method. None is not given."""

    support: Measure | None
    shape: tuple[int, int] | None
    init: Measure | None
    n_points: int | None
    masses: str | None
    reg: float | None
    max_iter: int | None
    tol: float | None

    @property
    def given(self) -> set[str]:
        """The names of those that call for a method."""
        names = {name for name, value in vars(self).items() if value is not None}
        return names - {"max_iter", "tol"}

    def stop(self, default: Stop) -> Stop:
        tol = default.tol if self.tol is None else self.tol
        return Stop(self.max_iter or default.max_iter, tol)

    def check_values(self, dim: int) -> None:
        if self.masses is not None:
            check_choice("masses", self.masses, "equal", "free")
        shape = self.shape
        if shape is not None and (np.shape(shape) != (2,) or np.asarray(shape).dtype.kind != "i"):
            raise ValueError(f"shape must be two whole numbers, (rows, columns), got {shape!r}")
        if self.n_points is not None:
            check_count("n_points", self.n_points, 1, MAX_POINTS)
        if self.max_iter is not None:
            check_count("max_iter", self.max_iter, 1, MAX_STEPS)
        if self.reg is not None:
            positive("reg", self.reg)
        if self.tol is not None and not 0 <= self.tol < np.inf:
            raise ValueError(f"tol must be 0 or more, got {self.tol!r}")
        if (points := self.support or self.init) is not None:
            checked_measures([points], dim)

    def check_use(self, method: str) -> None:
        if unused := sorted(self.given - _OPTIONS[method]):
            takers = [other for other, options in _OPTIONS.items() if unused[0] in options]
            raise ValueError(f"method {method!r} does not use {unused[0]}=, which is for {takers}")
        if len(rivals := sorted(self.given & {"support", "shape", "init", "n_points"})) > 1:
            raise ValueError(f"{rivals[0]}= and {rivals[1]}= both set the points; give only one")
        if method in ("line", "lp"):
            self.warn_of_stop(f"method={method!r} is exact, and")

    def warn_of_stop(self, user: str) -> None:
        warn_unused(user, max_iter=self.max_iter is not None, tol=self.tol is not None)


def _quick_barycenter(mixture: Mixture) -> Measure | None:
    """The exact barycenter where that is cheap, or a close one with unrestricted masses."""
    sizes = mixture.sizes
    if len(sizes) == 1:
        return mixture.measures[0]
    if mixture.measures[0].dim == 1:
        return exact.on_line(mixture)
    if len(sizes) == 2:
        affordable = _QUICK_PAIRS if _are_pixels(mixture.points) else MAX_PAIRS
        return exact.by_interpolation(mixture) if prod(sizes) <= affordable else None
    if len(sizes) <= 16 and prod(sizes) <= 30_000:
        return exact.by_enumeration(mixture)
    if sum(sizes) ** 2 > _QUICK_PAIRS:
        return None
    return iterative.descend(mixture, exact.by_interpolation(mixture), _DESCENT)


def _choose(mixture: Mixture, given: set[str]) -> Method:
    if given & {"init", "n_points", "masses"}:
        return "free"
    if "support" in given:
        return "debiased" if "reg" in given else "lp"
    if "shape" in given or _are_pixels(mixture.points):
        return "convolutional"
    if "reg" in given:
        return "debiased"
    return "free" if 1000 * max(mixture.sizes) <= _QUICK_PAIRS else "sliced"


def _on_free_support(
    mixture: Mixture, method: Method, options: _Options, rng: np.random.Generator
) -> Measure:
    start, largest, has_free_masses = options.init, max(mixture.sizes), options.masses == "free"
    if start and not options.masses:
        start = with_mass(start)
    most = 1000 if method == "free" else 2000
    n_points = len(start) if start else options.n_points or min(largest, most)
    if options.reg:  # Each measure, and the centre, is also sent to itself.
        check_size(max(n_points, largest), max(n_points, largest))
    elif method == "free":
        check_size(n_points, largest)
    if has_free_masses:
        exact.check_lp_size(mixture, n_points)
        if options.reg:
            raise ValueError('masses="free" is solved exactly, so it cannot be combined with reg')
    guess = iterative.spread_guess if has_free_masses else iterative.first_guess
    start = start or guess(mixture, n_points, rng)
    if options.masses == "equal":
        start = Measure(start.points)
    stop = options.stop(_DESCENT)
    if method == "sliced":
        return iterative.descend_sliced(mixture, start, stop, rng)
    if options.reg:
        return iterative.descend_entropic(mixture, start, stop, options.reg)
    return iterative.descend(mixture, start, stop, has_free_masses)


def _on_fixed_support(
    mixture: Mixture, method: Method, options: _Options, support: Measure | None
) -> Measure:
    debias, stop = method != "entropic", options.stop(_PROJECTIONS)
    if options.shape or method == "convolutional" or (not support and _are_pixels(mixture.points)):
        corner, images = _as_images(mixture, options.shape)
        points = corner + np.indices(images.shape[1:]).reshape(2, -1).T
        if method != "lp":
            reg = options.reg or max((max(images.shape[1:]) / 64) ** 2, 0.5)
            image = iterative.Bregman(mixture, reg, debias, stop).on_pixels(images)
            return Measure(points, image.ravel())
    else:
        points = (support or barycenter(mixture.measures, mixture.weights)).points
    if method == "lp":
        exact.check_lp_size(mixture, len(points))
        return Measure(points, exact.on_support(mixture, points))
    reg = options.reg or default_reg(mixture.measures)
    return Measure(points, iterative.Bregman(mixture, reg, debias, stop).on_points(points))


def _are_pixels(points: np.ndarray) -> bool:
    """Whether the points are whole pixels, and not very sparse in their bounding box."""
    box = np.prod(np.ptp(points, axis=0) + 1)
    return points.shape[1] == 2 and not (points % 1).any() and box <= max(100 * len(points), 4096)


def _as_images(mixture: Mixture, shape: tuple[int, int] | None) -> tuple[np.ndarray, np.ndarray]:
    """The (row, column) of the first pixel, and the measures as a stack of images."""
    measures, points = mixture.measures, mixture.points
    if points.shape[1] != 2 or (points % 1).any():
        raise ValueError(
            'shape= and method="convolutional" need whole pixels, as Measure.from_image gives; '
            'for other points use method="debiased" with support='
        )
    corner = np.zeros(2) if shape else points.min(axis=0)
    rows, columns = shape or map(int, np.ptp(points, axis=0) + 1)
    if ((points < corner) | (points >= np.add(corner, (rows, columns)))).any():
        raise ValueError(f"some pixels lie outside shape={shape}; give the largest image's shape")
    if max(len(measures) * rows * columns, rows**2, columns**2) > MAX_PIXELS:
        raise ValueError(
            f"{len(measures)} images of {rows:,} x {columns:,} pixels are too large (the limit is "
            f'{MAX_PIXELS:,} in all, and 7,000 a side); shrink them or use method="sliced"'
        )
    images = np.zeros((len(measures), rows, columns))
    for image, measure in zip(images, measures, strict=True):
        np.add.at(image, tuple((measure.points - corner).astype(int).T), measure.weights)
    return corner, images


def _checked_shares(weights: Any, names: list | None, n_measures: int) -> np.ndarray:
    if (labels := names_of(weights)) is not None:
        weights = items_of(weights)
        is_numbered = labels == list(range(len(labels))) and set(labels) != set(names or ())
        if names is not None and labels != names and not is_numbered:
            by_name = dict(zip(labels, weights, strict=True))
            if lacking := [name for name in names if name not in by_name]:
                raise ValueError(f"weights has no entry for the measures {some(lacking)}")
            weights = [by_name[name] for name in names]
    if weights is not None and as_vector(weights).shape != (n_measures,):
        raise ValueError(
            f"got {as_vector(weights).size} weights for {n_measures} measures; give one each"
        )
    return Measure(np.arange(n_measures), weights).weights
