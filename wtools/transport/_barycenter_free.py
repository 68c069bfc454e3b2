"""Free-support barycenters, by descent from a given start. None need reach the global optimum."""

from collections.abc import Sequence

import numpy as np

from wtools.transport._barycenter_exact import gathered, on_support, without_dust
from wtools.transport._distance import entropic_transport, exact_transport, variance
from wtools.transport._measure import Measure
from wtools.transport._sliced import fit_measure, quantile_table, slicing_directions


def first_guess(
    measures: Sequence[Measure], weights: np.ndarray, n_points: int, rng: np.random.Generator
) -> Measure:
    """Equal masses, drawn evenly from the heaviest measure and moved to the barycenter's mean."""
    model = measures[int(weights.argmax())]
    order = rng.permutation(len(model))
    levels = (np.arange(n_points) + 0.5) / n_points
    points = model.points[order[model.weights[order].cumsum()[:-1].searchsorted(levels)]]
    mean = weights @ np.array([m.mean for m in measures])
    # Under an entropic plan, coincident points never separate, so noise is added.
    spread = np.sqrt(max(variance(m) for m in measures))
    return Measure(points - points.mean(axis=0) + mean + rng.normal(0, 1e-3 * spread, points.shape))


def spread_guess(
    measures: Sequence[Measure], weights: np.ndarray, n_points: int, rng: np.random.Generator
) -> Measure:
    """For free masses: distinct points by k-means++, since a duplicate would get no mass."""
    from sklearn.cluster import kmeans_plusplus

    model = measures[int(weights.argmax())]
    if n_points > len(model):
        return first_guess(measures, weights, n_points, rng)
    centred, seed = model.points - model.mean, rng.integers(2**31)
    points = kmeans_plusplus(centred, n_points, sample_weight=model.weights, random_state=seed)[0]
    masses = on_support([model], np.ones(1), points + model.mean)
    return Measure(points + weights @ np.array([m.mean for m in measures]), masses)


def move_points(
    measures: Sequence[Measure],
    weights: np.ndarray,
    centre: Measure,
    *,
    free_masses: bool,
    max_iter: int,
    tol: float,
) -> Measure:
    """Move each point to its barycentric projection (Cuturi and Doucet, 2014), until convergence.

    With `free_masses`, the masses are solved for whenever the points have settled. No step can
    raise the objective. Unlike POT's loop, this one stops on a relative change, whatever the units.
    """
    measures, centre = gathered(measures, weights), without_dust(centre.points, centre.weights)
    previous = at_last_solve = np.inf
    settled = False
    for _ in range(max_iter):
        # For one measure the masses need no linear program, and this is Lloyd's algorithm.
        if free_masses and (settled or len(measures) == 1):
            centre = without_dust(centre.points, on_support(measures, weights, centre.points))
        objective, targets = 0.0, np.zeros_like(centre.points)
        for measure, weight in zip(measures, weights, strict=True):
            cost, plan = exact_transport(centre, measure)
            objective += weight * cost
            targets += weight * destinations_of(plan, measure)
        centre = Measure(targets, centre.weights)
        settled, previous = objective >= previous * (1 - tol), objective
        if settled:
            if not free_masses or objective >= at_last_solve * (1 - tol):
                break
            at_last_solve = objective
    return centre


def move_points_entropic(
    measures: Sequence[Measure],
    weights: np.ndarray,
    centre: Measure,
    *,
    reg: float,
    max_iter: int,
    tol: float,
) -> Measure:
    """Descend the mean Sinkhorn divergence, and return the best centre met.

    An entropic plan pulls points towards each other, even the plan from the centre to itself.
    Subtracting that pull is what keeps the centre from shrinking.
    """
    measures = gathered(measures, weights)
    best = centre = without_dust(centre.points, centre.weights)
    # With the measures' own terms, the objective is a divergence and `tol` can be relative to it.
    offset = weights @ [entropic_transport(m, m, reg)[0] for m in measures] / 2
    lowest = np.inf
    for _ in range(max_iter + 1):
        own_cost, own_plan = entropic_transport(centre, centre, reg)
        objective, step = -own_cost / 2 - offset, -destinations_of(own_plan, centre)
        for measure, weight in zip(measures, weights, strict=True):
            cost, plan = entropic_transport(centre, measure, reg)
            objective += weight * cost
            step += weight * destinations_of(plan, measure)
        if objective < lowest:
            best = centre
        if objective >= lowest * (1 - tol) or objective <= 0:
            break
        lowest, centre = float(objective), Measure(centre.points + step, centre.weights)
    return best


def fit_projections(
    measures: Sequence[Measure],
    weights: np.ndarray,
    centre: Measure,
    *,
    rng: np.random.Generator,
    max_iter: int,
    tol: float,
) -> Measure:
    """Fit the centre to the mean table of quantiles, which minimises the mean sliced cost."""
    directions = slicing_directions(centre.dim, random_state=rng)
    table = np.zeros((len(directions), len(centre)))
    for measure, weight in zip(measures, weights, strict=True):
        table += weight * quantile_table(measure, directions, len(centre))
    return fit_measure(table, directions, centre, max_iter=max_iter, tol=tol)


def destinations_of(plan: np.ndarray, measure: Measure) -> np.ndarray:
    return plan @ measure.points / plan.sum(axis=1, keepdims=True)
