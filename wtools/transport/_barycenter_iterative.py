"""Barycenters by iteration: of the masses on a fixed support, or of the points of a free one.

The descents on a free support need not reach the global optimum.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from wtools._messages import warn
from wtools.transport._barycenter_exact import Mixture, on_support
from wtools.transport._costs import distances
from wtools.transport._distance import check_size, entropic_transport, exact_transport
from wtools.transport._measure import Measure, variance, without_dust
from wtools.transport._sliced import fit_measure, quantile_table, slicing_directions
from wtools.transport._solvers import Gibbs, LogMap, Scaled, Stop, annealing, log_of, rescale

# For a regularisation, the Gibbs kernels to the support, from it, and within it.
Blurs = Callable[[float], tuple[LogMap, LogMap, LogMap]]


@dataclass(frozen=True)
class Bregman:
    """Entropic barycenters, by iterative Bregman projections (Benamou et al., 2015).

    Images use the convolutions of Solomon et al. (2015), and `debias` is Janati et al. (2020).
    """

    mixture: Mixture
    reg: float
    debias: bool
    stop: Stop

    def on_pixels(self, images: np.ndarray) -> np.ndarray:
        """The barycenter as one image, given the measures as `images` (n, rows, columns)."""
        shape = images.shape[1:]

        def blurs(reg: float) -> tuple[LogMap, LogMap, LogMap]:
            # A Gaussian blur is one along the rows and then one along the columns.
            down, across = (Gibbs(distances(side) ** 2.0, reg) for side in shape)

            def blur(logs: np.ndarray) -> np.ndarray:
                return down(across(logs).swapaxes(-1, -2)).swapaxes(-1, -2)

            return blur, blur, blur

        return self._project(images, shape, blurs, span=float(np.square(shape).sum()))

    def on_points(self, support: np.ndarray) -> np.ndarray:
        """The masses that the barycenter puts on `support`."""
        mixture, measures = self.mixture, self.mixture.measures
        # Measures that are near each other stay put, since they may share their points.
        if variance(Measure([m.mean for m in measures])) > 100 * max(map(variance, measures)):
            mixture = mixture.gathered()
        points, where = np.unique(mixture.points, axis=0, return_inverse=True)
        check_size(max(len(points), len(support), len(measures)), max(len(support), len(measures)))
        owners = np.repeat(np.arange(len(measures)), mixture.sizes)
        masses = np.zeros((len(measures), len(points)))
        np.add.at(masses, (owners, where.ravel()), mixture.masses)
        cost = cdist(points, support, "sqeuclidean")
        own_cost = cdist(support, support, "sqeuclidean")

        def blurs(reg: float) -> tuple[LogMap, LogMap, LogMap]:
            return Gibbs(cost, reg), Gibbs(cost.T, reg), Gibbs(own_cost, reg)

        return self._project(masses, (len(support),), blurs, span=cost.max())

    def _project(self, masses: np.ndarray, shape: tuple, blurs: Blurs, span: float) -> np.ndarray:
        """Alternately match each plan's first marginal to its measure, and equalise the second.

        The regularisation falls in stages from `span`, the largest cost. Each stage starts from
        the potentials of the last.
        """
        log_masses, weights = log_of(masses), self.mixture.weights
        scalings, own_scaling = np.zeros((len(masses), *shape)), np.zeros(shape)

        def stage(blur: float, scalings: np.ndarray, stop: Stop) -> Scaled:
            to_support, from_support, within_support = blurs(blur)

            def arrive(scalings: np.ndarray) -> np.ndarray:
                return to_support(log_masses - from_support(scalings))

            def centre(arrived: np.ndarray) -> np.ndarray:
                log_centre = np.tensordot(weights, arrived, axes=1) + own_scaling
                if self.debias:
                    own_scaling[:] = (own_scaling + log_centre - within_support(own_scaling)) / 2
                return log_centre

            return rescale(scalings, arrive, centre, stop, momentum=True, weights=weights)

        max_iter, tol = self.stop
        for blur in annealing(span, self.reg):
            end = stage(blur, scalings, Stop(min(max_iter, 50), max(tol, 1e-2)))
            # Potentials are reg times the scalings. The debiasing term is nearly log(centre).
            scalings = 2 * (end.wanted - end.arrived) - own_scaling
        end = stage(self.reg, scalings, self.stop)
        if not end.error <= tol:
            warn(
                f"the entropic barycenter did not converge in {max_iter} iterations: its plans "
                f"disagree on {end.error:.1e} of the mass (tol={tol:g}); raise max_iter or reg",
                RuntimeWarning,
            )
        return np.exp(end.wanted - end.wanted.max())


def first_guess(mixture: Mixture, n_points: int, rng: np.random.Generator) -> Measure:
    """Equal masses, drawn evenly from the heaviest measure and moved to the barycenter's mean."""
    model = mixture.measures[mixture.weights.argmax()]
    order = rng.permutation(len(model))
    levels = (np.arange(n_points) + 0.5) / n_points
    points = model.points[order[model.weights[order].cumsum()[:-1].searchsorted(levels)]]
    # Under an entropic plan, coincident points never separate, so noise is added.
    noise = rng.normal(0, 1e-3 * np.sqrt(max(map(variance, mixture.measures))), points.shape)
    return Measure(points - points.mean(axis=0) + mixture.mean + noise)


def spread_guess(mixture: Mixture, n_points: int, rng: np.random.Generator) -> Measure:
    """For free masses: distinct points by k-means++, since a duplicate would get no mass."""
    from sklearn.cluster import kmeans_plusplus

    model = mixture.measures[mixture.weights.argmax()]
    if n_points > len(model):
        return first_guess(mixture, n_points, rng)
    centred, seed = model.points - model.mean, rng.integers(2**31)
    points = kmeans_plusplus(centred, n_points, sample_weight=model.weights, random_state=seed)[0]
    masses = on_support(Mixture([model], np.ones(1)), points + model.mean)
    return Measure(points + mixture.mean, masses)


def descend(mixture: Mixture, centre: Measure, stop: Stop, free_masses: bool = False) -> Measure:
    """Move each point to its barycentric projection (Cuturi and Doucet, 2014), until convergence.

    With `free_masses`, the masses are solved for whenever the points have settled. No step can
    raise the objective. Unlike POT's loop, this one stops on a relative change, whatever the units.
    """
    mixture, centre = mixture.gathered(), without_dust(centre.points, centre.weights)
    previous = at_last_solve = np.inf
    settled = False
    for _ in range(stop.max_iter):
        # For one measure the masses need no linear program, and this is Lloyd's algorithm.
        if free_masses and (settled or len(mixture.measures) == 1):
            centre = without_dust(centre.points, on_support(mixture, centre.points))
        objective, targets = 0.0, np.zeros_like(centre.points)
        for measure, weight in mixture:
            transport = exact_transport(centre, measure)
            objective += weight * transport.cost
            targets += weight * transport.destinations
        centre = Measure(targets, centre.weights)
        settled, previous = objective >= previous * (1 - stop.tol), objective
        if settled:
            if not free_masses or objective >= at_last_solve * (1 - stop.tol):
                break
            at_last_solve = objective
    return centre


def descend_entropic(mixture: Mixture, centre: Measure, stop: Stop, reg: float) -> Measure:
    """Descend the mean Sinkhorn divergence, and return the best centre met.

    An entropic plan pulls points towards each other, even the plan from the centre to itself.
    Subtracting that pull is what keeps the centre from shrinking.
    """
    mixture = mixture.gathered()
    best = centre = without_dust(centre.points, centre.weights)
    # With the measures' own terms, the objective is a divergence and `tol` can be relative to it.
    offset = mixture.weights @ [entropic_transport(m, m, reg).cost for m in mixture.measures] / 2
    lowest = np.inf
    for _ in range(stop.max_iter + 1):
        own = entropic_transport(centre, centre, reg)
        objective, step = -own.cost / 2 - offset, -own.destinations
        for measure, weight in mixture:
            transport = entropic_transport(centre, measure, reg)
            objective += weight * transport.cost
            step += weight * transport.destinations
        if objective < lowest:
            best = centre
        if objective >= lowest * (1 - stop.tol) or objective <= 0:
            break
        lowest, centre = float(objective), Measure(centre.points + step, centre.weights)
    return best


def descend_sliced(
    mixture: Mixture, centre: Measure, stop: Stop, rng: np.random.Generator
) -> Measure:
    """Fit the centre to the mean table of quantiles, which minimises the mean sliced cost."""
    directions = slicing_directions(centre.dim, random_state=rng)
    table = np.zeros((len(directions), len(centre)))
    for measure, weight in mixture:
        table += weight * quantile_table(measure, directions, len(centre))
    return fit_measure(table, directions, centre, max_iter=stop.max_iter, tol=stop.tol)
