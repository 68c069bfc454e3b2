"""Fitting a linear model of a table to convergence, which Adam's epochs do not reach."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from wtools.grading._loop import Feed, targets_of
from wtools.grading._networks import Network
from wtools.grading._recipe import Recipe
from wtools.grading._schedule import grade_weights
from wtools.grading._setup import Setup
from wtools.ordinal import Method, by_row

MOST_STEPS = 300


def is_likelihood_fit(recipe: Recipe, method: Method) -> bool:
    """Whether it is a linear model with cross-entropy, or with a baseline's own likelihood."""
    if recipe.backbone != "none" or recipe.hidden or recipe.early_stopping:
        return False
    if by_row(method.loss) is None:
        return False
    return isinstance(method.loss, nn.CrossEntropyLoss) or not isinstance(method.loss, nn.Module)


def converge(
    network: Network, setup: Setup, method: Method, feed: Feed, rows: np.ndarray, decay: float
) -> None:
    """Minimise the penalised loss on all of `rows` by L-BFGS."""
    loss = by_row(method.loss)
    assert loss
    data, row_weights = setup.data, setup.row_weights[rows]
    by_grade = grade_weights(data.grades[rows], row_weights, data.n_grades, method.class_weights)
    row_weights = row_weights * by_grade[data.grades[rows]]
    inputs, weights = feed.read(rows).to(feed.device), torch.tensor(row_weights, device=feed.device)
    targets = targets_of(data.grades, data.votes, feed)[rows].to(feed.device)
    optimiser = torch.optim.LBFGS(
        network.parameters(), max_iter=MOST_STEPS, history_size=20, line_search_fn="strong_wolfe"
    )

    def objective() -> Tensor:
        optimiser.zero_grad()
        values, counts = loss(network(inputs), targets)
        penalty = sum(each.square().sum() for each in network.parameters() if each.ndim > 1)
        value = (values * weights).sum() / (counts * weights).sum() + decay / 2 * penalty
        value.backward()
        return value

    start = copy.deepcopy(network.state_dict())
    optimiser.step(objective)
    if not objective().isfinite():  # There is no maximum, as when no row has some grade.
        network.load_state_dict(start)
    optimiser.zero_grad()
