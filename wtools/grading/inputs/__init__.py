"""The kinds of input: all that training and grading know of pixels, features and columns.

- ``_base``: the interface, `Inputs`.
- ``_images``: what the two kinds for images share; then ``_pixels`` and ``_frozen``.
- ``_encoding``: what is learned of a table's columns; then ``_columns``.

A new kind is a subclass of `Inputs` in a file of its own, and its name in `KINDS`.
"""

from typing import Any

from wtools.grading._network import Architecture
from wtools.grading._network import Network as Network
from wtools.grading.inputs._base import Inputs as Inputs
from wtools.grading.inputs._base import Part as Part
from wtools.grading.inputs._columns import Columns
from wtools.grading.inputs._columns import as_rows as as_rows
from wtools.grading.inputs._frozen import FrozenFeatures
from wtools.grading.inputs._pixels import Pixels
from wtools.ordinal import Method, method
from wtools.readers import Labels

# The first that suits is taken.
KINDS: list[type[Inputs]] = [Columns, FrozenFeatures, Pixels]


def kind_of(backbone: object, frozen: bool) -> type[Inputs]:
    return next(kind for kind in KINDS if kind.suits(backbone, frozen))


def inputs_for(architecture: Architecture, **fields: Any) -> Inputs:
    return kind_of(architecture.backbone, architecture.frozen)(architecture, **fields)


def kind_for(data: object, role: str = "data") -> type[Inputs]:
    """The kind that holds the presets for such a set."""
    for kind in KINDS:
        if isinstance(data, kind.takes):
            return kind
    raise TypeError(
        f"{role} must be a wt.GradedImages or a wt.GradedFeatures, not a "
        f"{type(data).__name__}. Read files with wt.read_graded_images or wt.read_graded_table."
    )


def method_for(data: Labels, given: str | Method) -> Method:
    return method(kind_for(data).own_methods.get(str(given).lower(), given))


def check_graded(data: Labels, role: str) -> None:
    kind_for(data, role)
    if not len(data):
        raise ValueError(f"{data.name} has no {data.unit}s.")
