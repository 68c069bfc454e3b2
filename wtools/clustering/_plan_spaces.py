"""Spaces in which every distance is a transport problem, so the aim is to solve few of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.distance import cdist

from wtools.clustering._flat_spaces import TableSpace, split_atoms
from wtools.clustering._lloyd import MeasureSpace
from wtools.transport import (
    Measure,
    check_size,
    destinations_of,
    entropic_transport,
    exact_with_potential,
    slicing_directions,
    variance,
    without_dust,
)

MAX_CENTRE_STEPS = 20
CENTRE_TOL = 2e-3  # An update stops once a step gains less than this share of the cluster's cost.


@dataclass
class Centre:
    """A measure, with its cached transport results. Dictionaries are keyed by member."""

    measure: Measure
    bounds: np.ndarray  # Squared distances where `targets` has the member, lower bounds elsewhere.
    targets: dict[int, np.ndarray] = field(default_factory=dict)  # Barycentric projections.
    potentials: dict[int, np.ndarray] = field(default_factory=dict)  # Kept across updates.
    settled_for: frozenset[int] = frozenset()  # Members for which a further update gains nothing.
    own_plan: tuple[float, np.ndarray] | None = None


class ExactSpace(MeasureSpace):
    """Exact W2 with free-support barycenters (Cuturi and Doucet, 2014).

    Lower bounds avoid most of the solves. `visitors` are measures that will serve as centres.
    """

    def __init__(self, measures: list[Measure], visitors: list[Measure]) -> None:
        self.measures = measures
        self.n_points = int(np.median([len(measure) for measure in measures]))
        largest = max(map(len, measures))
        check_size(largest, max(map(len, visitors), default=largest))
        self.tables = TableSpace(measures, [], slicing_directions(measures[0].dim, 32), 32)

    def centre(self, measure: Measure) -> Centre:
        return Centre(without_dust(measure.points, measure.weights), self._first_bounds(measure))

    def start(self, measure: Measure) -> Centre:
        return self.centre(split_atoms(measure, self.n_points))

    def seeding_costs(self, indices: Iterable[int]) -> np.ndarray:
        return self.tables.seeding_costs(indices)

    def costs(self, centres: list[Centre]) -> np.ndarray:
        return np.array([[self._cost(c, i) for c in centres] for i in range(len(self.measures))])

    def shortlist(self, centres: list[Centre]) -> np.ndarray:
        for index in range(len(self.measures)):
            solved = (centre.bounds[index] for centre in centres if index in centre.targets)
            best = min(solved, default=np.inf)
            for centre in sorted(centres, key=lambda centre: centre.bounds[index]):
                if index not in centre.targets and not self._is_beyond(centre, index, best):
                    best = min(best, self._cost(centre, index))
        return np.column_stack([centre.bounds for centre in centres])

    def update(self, centres: list[Centre], labels: np.ndarray) -> list[Centre]:
        return [
            self._improve(centre, np.flatnonzero(labels == cluster).tolist())
            for cluster, centre in enumerate(centres)
        ]

    def measure(self, centre: Centre) -> Measure:
        return centre.measure

    def _improve(self, centre: Centre, members: list[int]) -> Centre:
        """Move each point to the mean of where the plans send it, while the cost falls."""
        if not members or centre.settled_for == set(members):
            return centre
        cost = sum(self._cost(centre, index) for index in members)
        for _ in range(MAX_CENTRE_STEPS):
            points = np.mean([centre.targets[index] for index in members], axis=0)
            moved = self.centre(Measure(points, centre.measure.weights))
            moved.potentials = dict(centre.potentials)
            moved_cost = sum(self._cost(moved, index) for index in members)
            gain = cost - moved_cost
            if gain > 0:
                centre, cost = moved, moved_cost
            if gain <= CENTRE_TOL * cost:
                centre.settled_for = frozenset(members)
                break
        return centre

    def _cost(self, centre: Centre, index: int) -> float:
        if index not in centre.targets:
            cost, centre.targets[index] = self._solve(centre, index)
            # A cost this small is rounding error in the coordinates of identical measures.
            rounding = 1e-13 * variance(self.measures[index]) + 1e-26 * self.tables.norms[index]
            centre.bounds[index] = cost if cost > rounding else 0
        return centre.bounds[index]

    def _solve(self, centre: Centre, index: int) -> tuple[float, np.ndarray]:
        member = self.measures[index]
        guess = centre.potentials.get(index, np.zeros(len(member)))
        cost, plan, centre.potentials[index] = exact_with_potential(centre.measure, member, guess)
        return cost, destinations_of(plan, member)

    def _first_bounds(self, measure: Measure) -> np.ndarray:
        """W2² >= dim * SW2², and tables of bin means only lower the right-hand side."""
        return measure.dim * self.tables.costs([self.tables.centre(measure)])[:, 0]

    def _is_beyond(self, centre: Centre, index: int, best: float) -> bool:
        """Whether a lower bound already exceeds `best`.

        By weak duality, any Kantorovich potential on the member's points gives a bound. The one
        that was optimal before the centre moved gives a close one.
        """
        if centre.bounds[index] <= best * (1 + 1e-9) and index in centre.potentials:
            a, b, g = centre.measure, self.measures[index], centre.potentials[index]
            costs = cdist(a.points - a.mean, b.points - b.mean, "sqeuclidean")
            f = (costs - g).min(axis=1)
            g = (costs - f[:, None]).min(axis=0)
            dual = a.weights @ f + b.weights @ g + np.sum((a.mean - b.mean) ** 2)
            centre.bounds[index] = max(centre.bounds[index], dual)
        return centre.bounds[index] > best * (1 + 1e-9)


class SinkhornSpace(ExactSpace):
    """The Sinkhorn divergence (Feydy et al., 2019), with centres updated by gradient descent."""

    def __init__(self, measures: list[Measure], visitors: list[Measure], reg: float) -> None:
        check_size(*[max(map(len, measures + visitors))] * 2)
        super().__init__(measures, visitors)
        self.reg = reg
        self.means = np.array([measure.mean for measure in measures])
        self.own_costs = [entropic_transport(measure, measure, reg)[0] for measure in measures]

    def _solve(self, centre: Centre, index: int) -> tuple[float, np.ndarray]:
        a, b = centre.measure, self.measures[index]
        if centre.own_plan is None:
            own_cost, plan = entropic_transport(a, a, self.reg)
            centre.own_plan = own_cost, destinations_of(plan, a) - a.points
        own_cost, shrinkage = centre.own_plan
        cost, plan = entropic_transport(a, b, self.reg, tol=1e-3)
        return cost - (own_cost + self.own_costs[index]) / 2, destinations_of(plan, b) - shrinkage

    def _first_bounds(self, measure: Measure) -> np.ndarray:
        return np.square(self.means - measure.mean).sum(axis=1)
