"""Numbers as users hold them: lists, pandas objects, and tensors of any precision or device."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike


def as_array(values: Any, dtype: DTypeLike | None = None) -> np.ndarray:
    """`np.asarray`, which also takes tensors that need a gradient, and lists of them."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if str(values.dtype) == "torch.bfloat16":  # NumPy has no such type.
            values = values.float()
    elif isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
        values = [as_array(each) for each in values]
    return np.asarray(values, dtype)


def as_vector(values: Any, dtype: DTypeLike | None = None) -> np.ndarray:
    """`as_array`, with a column of shape (n, 1) made flat."""
    array = as_array(values, dtype)
    return array[:, 0] if array.shape[1:] == (1,) else array


def precision_of(values: Any) -> float:
    """The machine epsilon of the type that `values` came in."""
    first = values[0] if isinstance(values, list | tuple) and values else values
    if str(getattr(first, "dtype", "")) == "torch.bfloat16":
        return 2.0**-7
    dtype = as_array(values).dtype
    return float(np.finfo(dtype if dtype.kind == "f" else float).eps)
