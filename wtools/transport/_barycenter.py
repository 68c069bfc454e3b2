"""The barycenter of measures: checking the request and choosing the method."""

from collections.abc import Iterable, Mapping
from math import prod
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from wtools._arrays import as_vector
from wtools._messages import check_choice, check_count, some, warn_unused
from wtools.transport import _barycenter_entropic as entropic
from wtools.transport import _barycenter_exact as exact
from wtools.transport import _barycenter_free as free
from wtools.transport._collections import as_measures, checked_measures, items_of, names_of
from wtools.transport._distance import MAX_PAIRS, check_reg, check_size, default_reg
from wtools.transport._measure import Measure, with_mass

Method = Literal["auto", "line", "lp", "entropic", "debiased", "convolutional", "free", "sliced"]

MAX_PIXELS = 50_000_000  # Over all the images. The iteration holds about eight such arrays.
MAX_POINTS = 1_000_000
_QUICK_PAIRS = 4_000_000  # The exact solver takes about a second over this many pairs of points.

_ENTROPIC_OPTIONS = {"support", "init", "shape", "reg"}
_OPTIONS = {
    "line": set(),
    "lp": {"support", "init", "shape"},
    "entropic": _ENTROPIC_OPTIONS,
    "debiased": _ENTROPIC_OPTIONS,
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
    measures : list or dictionary of Measure, or rows of histograms
        Whatever `WassersteinKMeans` takes. For an image, pass ``Measure.from_image(image)``.
    weights : array of shape (len(measures),), optional
        Non-negative, and divided by their sum. Equal if left out. A dictionary or a Series is
        matched to the measures' names.
    bins : array, optional
        The positions or edges of histograms' bins, as in `WassersteinKMeans`.
    method : str
        - "auto": the method that the other options call for. With none, the result is exact on
          a line, for two measures and for a few tiny ones. Large images go to "convolutional",
          other clouds to "free", and those too large for it to "sliced".
        - "line": the closed form in one dimension, an average of quantile functions.
        - "lp": the exact masses on a fixed support, by a linear program.
        - "entropic": masses on a fixed support, blurred by a variance of ``reg / 2``.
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
        or ``(longest side / 64) ** 2`` and at least 0.5 on pixels. Given to "free", it replaces
        the exact cost by the Sinkhorn divergence.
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
    options = {"support": support, "shape": shape, "init": init}
    options |= {"n_points": n_points, "masses": masses, "reg": reg}
    given = {name for name, value in options.items() if value is not None}
    check_choice("method", method, "auto", *_OPTIONS)
    _check_values(shape, n_points, masses, max_iter)
    check_reg(reg)
    if tol is not None and not 0 <= tol < np.inf:
        raise ValueError(f"tol must be 0 or more, got {tol!r}")
    if support is not None:
        init = Measure(support)
    if init is not None:
        checked_measures([init], dim=listed[0].dim)
    shared = listed[0] if all(np.array_equal(m.points, listed[0].points) for m in listed) else None
    listed = [
        exact.without_dust(m.points, m.weights) for m, s in zip(listed, shares, strict=True) if s
    ]
    shares = shares[shares > 0]
    stopping = {"max_iter": max_iter is not None, "tol": tol is not None}

    if method == "auto":
        if not given and (quick := _quick_barycenter(listed, shares)) is not None:
            warn_unused('For these measures, method="auto"', **stopping)
            return quick
        method = _choose(listed, given)
    _check_options(method, given)
    if method in ("line", "lp"):
        warn_unused(f"method={method!r} is exact, and", **stopping)
    if method == "line":
        if listed[0].dim != 1:
            raise ValueError(f'method="line" needs 1-D measures, got {listed[0].dim}-D; omit it')
        return exact.on_line(listed, shares)
    if method not in ("free", "sliced"):
        fixed = None if shape or method == "convolutional" else init or shared
        return _on_fixed_support(listed, shares, method, fixed, shape, reg, max_iter, tol)

    rng, init = np.random.default_rng(random_state), init and (init if masses else with_mass(init))
    largest = max(map(len, listed))
    n_points = len(init) if init else n_points or min(largest, 1000 if method == "free" else 2000)
    if method == "free":
        check_size(*[max(n_points, largest)] * 2 if reg else (n_points, largest))
    if masses == "free":
        exact.check_lp_size(listed, n_points)
    guess = free.spread_guess if masses == "free" else free.first_guess
    start = init or guess(listed, shares, n_points, rng)
    if masses == "equal":
        start = Measure(start.points)
    max_iter, tol = max_iter or 100, 1e-5 if tol is None else tol
    if method == "sliced":
        return free.fit_projections(listed, shares, start, rng=rng, max_iter=max_iter, tol=tol)
    if reg is None:
        return free.move_points(
            listed, shares, start, free_masses=masses == "free", max_iter=max_iter, tol=tol
        )
    if masses == "free":
        raise ValueError('masses="free" is solved exactly, so it cannot be combined with reg')
    return free.move_points_entropic(listed, shares, start, reg=reg, max_iter=max_iter, tol=tol)


def _quick_barycenter(measures: list[Measure], weights: np.ndarray) -> Measure | None:
    """The exact barycenter where that is cheap, or a close one with unrestricted masses."""
    sizes = [len(m) for m in measures]
    if len(measures) == 1:
        return measures[0]
    if measures[0].dim == 1:
        return exact.on_line(measures, weights)
    if len(measures) == 2:
        affordable = _QUICK_PAIRS if _are_images(measures) else MAX_PAIRS
        return exact.by_interpolation(measures, weights) if prod(sizes) <= affordable else None
    if len(measures) <= 16 and prod(sizes) <= 30_000:
        return exact.by_enumeration(measures, weights)
    if sum(sizes) ** 2 > _QUICK_PAIRS:
        return None
    start = exact.by_interpolation(measures, weights)
    return free.move_points(measures, weights, start, free_masses=False, max_iter=100, tol=1e-5)


def _choose(measures: list[Measure], given: set[str]) -> Method:
    if given & {"init", "n_points", "masses"}:
        return "free"
    if "support" in given:
        return "debiased" if "reg" in given else "lp"
    if "shape" in given or _are_images(measures):
        return "convolutional"
    if "reg" in given:
        return "debiased"
    return "free" if 1000 * max(map(len, measures)) <= _QUICK_PAIRS else "sliced"


def _on_fixed_support(
    measures: list[Measure],
    weights: np.ndarray,
    method: Method,
    support: Measure | None,
    shape: tuple[int, int] | None,
    reg: float | None,
    max_iter: int | None,
    tol: float | None,
) -> Measure:
    settings = method != "entropic", max_iter or 5000, 1e-3 if tol is None else tol
    if support is not None:
        points = support.points
    elif shape or method == "convolutional" or _are_images(measures):
        corner, images = _as_images(measures, shape)
        points = corner + np.indices(images.shape[1:]).reshape(2, -1).T
        if method != "lp":
            reg = reg or max((max(images.shape[1:]) / 64) ** 2, 0.5)
            return Measure(points, entropic.on_pixels(images, weights, reg, *settings).ravel())
    else:
        points = barycenter(measures, weights).points
    if method == "lp":
        exact.check_lp_size(measures, len(points))
        return Measure(points, exact.on_support(measures, weights, points))
    reg = reg or default_reg(measures)
    return Measure(points, entropic.on_points(measures, weights, points, reg, *settings))


def _are_images(measures: list[Measure]) -> bool:
    """Whether the points are whole pixels, and not very sparse in their bounding box."""
    points = np.vstack([m.points for m in measures])
    box = np.prod(np.ptp(points, axis=0) + 1)
    return points.shape[1] == 2 and not (points % 1).any() and box <= max(100 * len(points), 4096)


def _as_images(
    measures: list[Measure], shape: tuple[int, int] | None
) -> tuple[np.ndarray, np.ndarray]:
    """The (row, column) of the first pixel, and the measures as a stack of images."""
    points = np.vstack([m.points for m in measures])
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


def _check_values(
    shape: tuple[int, int] | None, n_points: int | None, masses: str | None, max_iter: int | None
) -> None:
    if masses is not None:
        check_choice("masses", masses, "equal", "free")
    if shape is not None and (np.shape(shape) != (2,) or np.asarray(shape).dtype.kind != "i"):
        raise ValueError(f"shape must be two whole numbers, (rows, columns), got {shape!r}")
    for name, count in {"n_points": n_points, "max_iter": max_iter}.items():
        if count is not None:
            check_count(name, count, 1, MAX_POINTS)


def _check_options(method: str, given: set[str]) -> None:
    for name in sorted(given - _OPTIONS[method]):
        takers = [other for other, options in _OPTIONS.items() if name in options]
        raise ValueError(f"method {method!r} does not use {name}=, which is for {takers}")
    if len(rivals := sorted(given & {"support", "shape", "init", "n_points"})) > 1:
        raise ValueError(f"{rivals[0]}= and {rivals[1]}= both set the points; give only one")
