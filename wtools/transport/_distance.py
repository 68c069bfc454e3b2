"""The 2-Wasserstein distance between point clouds: exact, entropic and sliced."""

from collections.abc import Iterable
from itertools import combinations, product
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist, squareform

from wtools._messages import check_choice, warn, warn_unused
from wtools.transport._inputs import (
    as_measures,
    bins_of,
    check_same_bins,
    checked_measures,
    heading_positions,
    positive,
)
from wtools.transport._measure import Measure, are_equal, variance, with_mass
from wtools.transport._sliced import sliced_costs, slicing_directions, unit_directions
from wtools.transport._solvers import Gibbs, Scaled, Stop, annealing, exact_plan, rescale

Method = Literal["exact", "sinkhorn", "sliced"]

N_DIRECTIONS = 64
MAX_PAIRS = 64_000_000  # The network simplex holds about 40 bytes for each pair of points.


def distance(
    a: Measure,
    b: Measure,
    *,
    method: Method = "exact",
    reg: float | None = None,
    directions: int | ArrayLike = N_DIRECTIONS,
    random_state: int | None = 0,
) -> float:
    r"""The 2-Wasserstein distance: rooted, and in the points' own units.

    .. math:: W_2(a, b) = \Big( \min_P \sum_{i,j} P_{ij} \, \|x_i - y_j\|^2 \Big)^{1/2}

    The minimum is over couplings of the weights of `a`, on points :math:`x_i`, with those of `b`,
    on points :math:`y_j`.

    Parameters
    ----------
    a, b : Measure
        For an image, pass ``Measure.from_image(image)``; the distance is then in pixels.
    method : {"exact", "sinkhorn", "sliced"}
        "exact" solves the linear program. "sinkhorn" is the root of the debiased divergence
        ``OT(a, b) - OT(a, a) / 2 - OT(b, b) / 2``, each term with its entropy. "sliced" is the
        root mean square of the exact distances between the projections on some directions;
        with the default directions it is at most ``W2 / sqrt(dim)``. The first two take at most
        64 million pairs of points, but "exact" on a line has no limit.
    reg : float, optional
        Sinkhorn's regularisation, in squared units. The default is 2% of the measures' mean
        variance, so that the result scales with the points.
    directions : int or array of shape (n_directions, dim)
        For "sliced": a count for `slicing_directions`, or the directions themselves.
    random_state : int or None
        Seeds the directions in three or more dimensions.

    References
    ----------
    Villani (2003). Topics in Optimal Transportation.

    Feydy et al. (2019). Interpolating between optimal transport and MMD using Sinkhorn divergences.

    Rabin et al. (2011). Wasserstein barycenter and its application to texture mixing.

    Examples
    --------
    >>> import wtools as wt
    >>> a = wt.Measure([[0, 0], [1, 0]])
    >>> b = wt.Measure(a.points + [3, 4])  # A translation by 5.
    >>> round(wt.distance(a, b), 3)
    5.0
    >>> round(wt.distance(a, b, method="sliced") * 2**0.5, 3)
    5.0
    """
    checked_measures([a, b])
    distances = pairwise_distances(
        [a], [b], method=method, reg=reg, directions=directions, random_state=random_state
    )
    return float(distances[0, 0])


def pairwise_distances(
    measures: Iterable,
    others: Iterable | None = None,
    *,
    bins: ArrayLike | None = None,
    method: Method = "exact",
    reg: float | None = None,
    directions: int | ArrayLike = N_DIRECTIONS,
    random_state: int | None = 0,
) -> np.ndarray:
    r"""The matrix of `distance` between all `measures`, or from each of them to each of `others`.

    .. math:: D_{ij} = W_2(\mu_i, \nu_j)

    Parameters
    ----------
    measures, others, bins
        Lists or dictionaries of `Measure`, or rows of histograms, as for `WassersteinKMeans`.
    method, reg, directions, random_state
        As for `distance`. One `reg` and one set of directions serve every pair.

    References
    ----------
    Villani (2003). Topics in Optimal Transportation.

    The manual's page :doc:`/docs/clustering`.

    Examples
    --------
    >>> import wtools as wt
    >>> samples = [wt.Measure([0, 2]), wt.Measure([3, 5]), wt.Measure([1])]
    >>> wt.pairwise_distances(samples).round(2)
    array([[0.  , 3.  , 1.  ],
           [3.  , 0.  , 3.16],
           [1.  , 3.16, 0.  ]])
    """
    if hasattr(measures, "columns") and hasattr(others, "columns"):
        check_same_bins(bins_of(others), bins_of(measures), "the first table")
    shared = heading_positions(measures) or heading_positions(others)
    rows = columns = list(map(with_mass, as_measures(measures, bins, headings=shared)))
    dim = rows[0].dim
    if others is not None:
        columns = list(map(with_mass, as_measures(others, bins, dim, shared)))
    check_choice("method", method, "exact", "sinkhorn", "sliced")
    if reg is not None:
        positive("reg", reg)
    if not isinstance(directions, int | np.integer):
        units = unit_directions(directions, dim)
    elif method == "sliced" or directions != N_DIRECTIONS:  # Or spare a slow QR decomposition.
        units = slicing_directions(dim, int(directions), random_state=random_state)
    warn_unused(
        f"method={method!r}",
        reg=reg is not None and method != "sinkhorn",
        directions=method != "sliced" and not np.array_equal(directions, N_DIRECTIONS),
    )
    if method == "exact" and dim == 1:  # A line is its own projection.
        method, units = "sliced", np.ones((1, 1))
    if method == "sliced":
        return np.sqrt(sliced_costs(rows, [] if others is None else columns, units))
    pairs = combinations(rows, 2) if others is None else product(rows, columns)
    if method == "exact":
        check_size(max(map(len, rows)), max(map(len, columns)))
        costs = [exact_transport(a, b).cost for a, b in pairs]
    else:
        largest = max(map(len, rows + columns))
        check_size(largest, largest)  # Each measure is also sent to itself.
        reg = reg or default_reg(rows + columns)
        own = {m: entropic_transport(m, m, reg).cost for m in {*rows, *columns}}
        costs = [entropic_transport(a, b, reg).cost - (own[a] + own[b]) / 2 for a, b in pairs]
    distances = np.sqrt(np.maximum(costs, 0))
    return squareform(distances) if others is None else distances.reshape(len(rows), -1)


def check_size(n: int, m: int) -> None:
    """Refuse, before anything is allocated, a cost matrix that would exhaust memory."""
    if n * m > MAX_PAIRS:
        raise ValueError(
            f"{n:,} x {m:,} points is too large for the exact and Sinkhorn solvers (the limit is "
            f'{MAX_PAIRS:,} pairs); use method="sliced", or fewer points, such as a smaller image'
        )


def default_reg(measures: list[Measure]) -> float:
    """A regularisation that suits the measures' spread."""
    return 0.02 * float(np.mean([variance(measure) for measure in measures])) or 1.0


class Transport(NamedTuple):
    """A plan that moves one measure onto `target`, and its squared cost."""

    cost: float
    plan: np.ndarray
    potential: np.ndarray  # On the target's points, with both measures centred.
    target: Measure

    @property
    def destinations(self) -> np.ndarray:
        """The barycentric projection: for each point, the mean of where its mass goes."""
        return self.plan @ self.target.points / self.plan.sum(axis=1, keepdims=True)


def exact_transport(a: Measure, b: Measure, guess: np.ndarray | None = None) -> Transport:
    """An optimal plan. Between as many equal masses, a `guess` at the potential speeds it up."""
    costs, shift = _centred_costs(a, b)
    if guess is not None and len(a) == len(b) and are_equal(a.weights) and are_equal(b.weights):
        from wtools.transport._compiled import assignment

        plan, potential = np.zeros(costs.shape), guess.copy()
        plan[assignment(costs, potential), np.arange(len(b))] = b.weights
    else:
        plan, _, potential = exact_plan(a.weights, b.weights, costs)
    return Transport(float(np.vdot(plan, costs)) + shift, plan, potential, b)


def dual_bound(a: Measure, b: Measure, potential: np.ndarray) -> float:
    """By weak duality, any potential on the points of `b` gives a lower bound on W2²."""
    costs, shift = _centred_costs(a, b)
    f = (costs - potential).min(axis=1)
    g = (costs - f[:, None]).min(axis=0)
    return a.weights @ f + b.weights @ g + shift


def entropic_transport(a: Measure, b: Measure, reg: float, tol: float = 1e-4) -> Transport:
    """The plan of least ``<plan, cost> + reg * KL(plan | a x b)``, with that sum as its cost.

    The regularisation falls in stages, each of which starts from the potential of the last.
    """
    costs, shift = _centred_costs(a, b)
    log_s, log_t = (np.log(np.maximum(measure.weights, 1e-30)) for measure in (a, b))

    def stage(blur: float, g: np.ndarray, stop: Stop) -> tuple[Scaled, Gibbs]:
        to_rows = Gibbs(costs.T, blur)
        to_columns = to_rows if a is b else Gibbs(costs, blur)

        def arrive(scalings: np.ndarray) -> np.ndarray:
            if a is b:  # The optimum is symmetric, and averaging reaches it in a few steps.
                return (to_rows(scalings) + log_t - scalings) / 2
            return to_columns(log_s - to_rows(scalings))

        end = rescale(log_t + g / blur, arrive, lambda _: log_t, stop, momentum=a is not b)
        return end, to_rows

    g = np.zeros(len(b))
    for blur in annealing(costs.max(), reg, factor=4):
        end, _ = stage(blur, g, Stop(20_000, 1e-2))
        g = blur * (end.scalings - log_t)
    end, to_rows = stage(reg, g, Stop(20_000, tol))
    if end.error > tol:
        warn(
            f"Sinkhorn did not converge at reg={reg:g} (marginal error {end.error:.1e}); "
            'raise reg or use method="exact"',
            RuntimeWarning,
        )
    f, g = -reg * to_rows(end.scalings), reg * (end.scalings - log_t)
    plan = np.exp((log_s + f / reg)[:, None] - costs / reg + end.scalings)
    return Transport(float(a.weights @ f + b.weights @ g) + shift, plan, g, b)


def _centred_costs(a: Measure, b: Measure) -> tuple[np.ndarray, float]:
    """The costs between the centred measures, and the constant that centring takes off W2²."""
    check_size(len(a), len(b))
    costs = cdist(a.points - a.mean, b.points - b.mean, "sqeuclidean")
    return costs, float(np.sum((a.mean - b.mean) ** 2))
