"""A method is a head, a loss and a decision rule."""

import copy
import dataclasses
import hashlib
import re
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wtools._archive import key_of
from wtools._messages import warn_unused
from wtools.ordinal._heads import (
    HEADS,
    Head,
    Loss,
    SmoothedCrossEntropy,
    corn_loss,
    multi_task_loss,
    squared_error,
)
from wtools.ordinal._loss_base import HistogramLoss
from wtools.ordinal._losses import CramerLoss, EnergyLoss, SinkhornLoss, WassersteinLoss
from wtools.ordinal._reading import Reading, as_reading
from wtools.ordinal._smoothing import Smoothing
from wtools.transport import Huber, Linear, Power, Step


@dataclasses.dataclass(frozen=True)
class Method:
    """A head, a loss, and a decision rule that turns a prediction into one grade.

    Parameters
    ----------
    name : str
        The method's row in a table. It is stored under this name and `version`.
    loss : callable
        ``loss(outputs, grades)`` gives the mean over a batch. If it is an ``nn.Module``, each
        network trains a copy of it, with no weight decay on its parameters, and stores them. On
        data with several raters, `grades` holds a histogram of their votes in each row.
    head : str or subclass of Head
        "softmax", "poisson", "stick-breaking", "cumulative-link" and "relaxed-link" give one logit
        a grade, so any loss on logits fits them. The others are "regression", "multi-task" and
        "corn".
    reading : str, Cost, float or callable
        The decision rule: "mode", "median", "mean" (rounded), "thresholds" (cuts in the mean that
        give each grade its share of the validation images), "tuned" (the median or thresholds,
        whichever has the higher ``QWK - MAE / (N - 1)`` on those images), a cost such as
        `Asymmetric` (its Bayes decision), a quantile, or a function from probabilities to grades.
        A regression gives its nearest grade under any cost. A saved model keeps an `Asymmetric`
        rule; with any other cost or a function, give the method to `load_model`.
    version : int
        Raise it when you change the method's code.
    warm_start : float
        The share of the epochs, at the start, that train by cross-entropy alone.
    mixture : float
        Train by ``(1 - mixture) * loss + mixture * cross_entropy``.
    class_weights : float
        Weigh each grade by its count to the power ``-class_weights``, by drawing training images
        with those weights. 1 (or True) balances the grades. The weights are divided out of the
        probabilities, which are risks in the population. Of the decision rules, the mode alone
        keeps them, and so gives rare grades more often. So too for a loss's ``weight``. With
        votes, they act on the mode alone.
    temperature : bool
        Calibrate by temperature scaling, which minimises the log loss on the validation images,
        as far as it can without making their grades worse.

    References
    ----------
    The manual's page :doc:`/docs/grading`.

    Examples
    --------
    >>> import wtools as wt
    >>> root = wt.Method("root", wt.WassersteinLoss(wt.Power(0.5)), reading="median")
    >>> root.head, root.loss.cost, root.reading
    ('softmax', Power(0.5), 'median')
    """

    name: str
    loss: Loss
    _: dataclasses.KW_ONLY
    head: str | type[Head] = "softmax"
    reading: Reading = "mode"
    version: int = 1
    warm_start: float = 0.0
    mixture: float = 0.0
    class_weights: float = 0.0
    temperature: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise ValueError(f"A method's name must be text, got {self.name!r}.")
        if not callable(self.loss) or isinstance(self.loss, type):
            raise ValueError(f"loss must be callable as loss(outputs, grades), got {self.loss!r}.")
        if self.head not in HEADS and not (
            isinstance(self.head, type) and issubclass(self.head, Head)
        ):
            raise ValueError(f"head must be one of {list(HEADS)} or a subclass of wt.Head.")
        object.__setattr__(self, "reading", as_reading(self.reading))
        if not 0 <= self.warm_start < 1:
            raise ValueError(f"warm_start must be at least 0 and below 1, got {self.warm_start}.")
        for option in ("mixture", "class_weights"):
            if not 0 <= getattr(self, option) <= 1:
                raise ValueError(f"{option} must be from 0 to 1, got {getattr(self, option)}.")
        if (self.warm_start or self.mixture) and self.head in ("regression", "multi-task", "corn"):
            raise ValueError(
                f"warm_start and mixture need one logit a grade, which the {self.head} head lacks."
            )
        if self.head == "regression":
            unused = {"temperature": self.temperature, "reading": isinstance(self.reading, float)}
            warn_unused("A regression, with no probabilities,", **unused)


def _built_in() -> dict[str, Method]:
    cross_entropy = nn.CrossEntropyLoss()
    costs = {"w1": Linear(), "w2": Power(2), "huber": Huber(delta=1.0)}
    mixed_and_tuned: dict[str, Any] = {"mixture": 0.5, "reading": "tuned", "temperature": True}
    methods = [
        Method("ce", cross_entropy),
        Method("rg", squared_error, head="regression", reading="mean"),
        Method("poisson", cross_entropy, head="poisson"),
        Method("mt", multi_task_loss, head="multi-task"),
        Method("sb", cross_entropy, head="stick-breaking"),
        *(Method(name, WassersteinLoss(cost)) for name, cost in costs.items()),
        Method("ce-smooth", SmoothedCrossEntropy(Smoothing())),
        *(
            Method(f"{name}-sinkhorn", SinkhornLoss(cost, reg=0.1, smoothing=Smoothing()))
            for name, cost in costs.items()
        ),
        *(
            Method(f"{name}-smooth", WassersteinLoss(cost, smoothing=Smoothing()))
            for name, cost in costs.items()
        ),
        Method("step", WassersteinLoss(Step(), smoothing=Smoothing())),
        Method("cramer", CramerLoss()),
        Method("corn", corn_loss, head="corn"),
        Method("energy", EnergyLoss()),
        Method("cumulative-link", cross_entropy, head="cumulative-link"),
        *(
            Method(f"cumulative-link-{name}", loss, head="cumulative-link")
            for name, loss in {
                "energy": EnergyLoss(),
                "w1": WassersteinLoss(),
                "huber-smooth": WassersteinLoss(costs["huber"], smoothing=Smoothing()),
            }.items()
        ),
        Method(
            "w2-repaired",
            WassersteinLoss(costs["w2"], smoothing=Smoothing()),
            mixture=0.5,
            class_weights=0.5,
            reading="tuned",
        ),
        Method("cramer-weighted", CramerLoss(), class_weights=0.5, **mixed_and_tuned),
        Method(
            "recommended", EnergyLoss(), head="relaxed-link", class_weights=0.25, **mixed_and_tuned
        ),
    ]
    return {each.name: each for each in methods}


def method_names() -> list[str]:
    """The built-in methods: one for each of the 15 rows of Liu et al.'s Table 1, then others.

    References
    ----------
    Liu et al. (2019). Unimodal-uniform constrained Wasserstein training for medical diagnosis.
    Table 1.

    The manual's page :doc:`/docs/grading`.

    Examples
    --------
    >>> import wtools as wt
    >>> wt.method_names()[:8]
    ['ce', 'rg', 'poisson', 'mt', 'sb', 'w1', 'w2', 'huber']
    """
    return list(_built_in())


def method(base: str | Method, /, **changes: Any) -> Method:
    """A built-in method by its short name, or a variation of a method.

    Parameters
    ----------
    base : str or Method
        One of `method_names`, in any letter case. "mc", Liu et al.'s name, is "ce".
    **changes
        Any parameter of `Method`. Without a new ``name``, the name lists the changes.

    References
    ----------
    The manual's page :doc:`/docs/grading`.

    Examples
    --------
    >>> import wtools as wt
    >>> wt.method("w2-smooth").loss.cost
    Power(2.0)
    >>> wt.method("w2-smooth", warm_start=0.5, reading="median").name
    'w2-smooth (warm_start=0.5, reading=median)'
    """
    if not isinstance(base, Method):
        known = _built_in()
        known["mc"] = dataclasses.replace(known["ce"], name="mc")
        if str(base).lower() not in known:
            raise ValueError(f"Unknown method {base!r}. Give a wt.Method or one of {list(known)}.")
        base = known[base.lower()]
    if changes and "name" not in changes:
        listed = ", ".join(f"{option}={_label(value)}" for option, value in changes.items())
        changes["name"] = f"{base.name} ({listed})"
    return dataclasses.replace(base, **changes)


def head_class(method: Method) -> type[Head]:
    return HEADS[method.head] if isinstance(method.head, str) else method.head


def describe(method: Method) -> dict[str, Any]:
    """The method as JSON. Code is only named, never stored."""
    values = {field.name: getattr(method, field.name) for field in dataclasses.fields(method)}
    if isinstance(loss := method.loss, nn.CrossEntropyLoss | HistogramLoss):
        values |= {} if loss.weight is None else {"loss_weights": loss.weight.tolist()}
    return {name: _label(value) if callable(value) else value for name, value in values.items()}


def weights_in(described: dict[str, Any], counts: np.ndarray) -> np.ndarray | None:
    """Each grade's weight in training, if any: by its count, and by the loss's own ``weight``."""
    power, own = described["class_weights"], described.get("loss_weights")
    if not power and own is None:
        return None
    weights = np.where(counts, counts, counts.max()) ** -float(power)
    if own is not None:  # A mixture's cross-entropy has no weights, and each part is a mean.
        scaled = np.divide(own, np.average(own, weights=counts * weights))
        weights *= (1 - described["mixture"]) * scaled + described["mixture"]
    return np.where(weights, weights, weights.max())  # A grade that was never learned stays so.


def method_key(method: Method, n_grades: int, *, votes: bool = False) -> str:
    """It covers what the head and loss compute, so an edited one reuses no run, and a faulty one
    fails here."""
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(0)
        head, loss = head_class(method)(4, n_grades), copy.deepcopy(method.loss)
        features = torch.randn(8 * n_grades, 4).mul(3).requires_grad_()
        outputs = head(features)
        loss = loss.cpu() if isinstance(loss, nn.Module) else loss
        value = loss(outputs, torch.arange(len(features)) % n_grades)
        if votes:
            try:
                value = loss(outputs, torch.randn(len(features), n_grades).softmax(dim=1))
            except (RuntimeError, IndexError, TypeError, ValueError) as error:
                raise ValueError(
                    f"The loss of {method.name!r} fails on histograms of votes ({error}). Let it "
                    "take them, or drop the votes with data.with_grades(data.grades)."
                ) from error
        if not isinstance(value, Tensor) or value.ndim or not value.requires_grad:
            raise ValueError(
                f"The loss of {method.name!r} must return one differentiable number for a batch."
            )
        seen = [value, *torch.autograd.grad(value, features), head.predict(outputs)]
    computed = hashlib.sha256(b"".join(each.detach().numpy().tobytes() for each in seen))
    return key_of(describe(method), computed.hexdigest())


def _label(value: object) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]+", "", getattr(value, "__name__", None) or str(value))
