"""Checks of arguments at the public boundary. Each error names the argument and the mend."""

import math
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def count(name: str, value: Any, *, least: int = 1, most: float = math.inf) -> int:
    """A whole number in range. Floats such as 1e6 are welcome."""
    if not _is_number(value) or not -math.inf < value < math.inf or value != int(value):
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {int(value)}")
    if value > most:
        raise ValueError(f"{name} is limited to {int(most):,}, not {int(value):,}")
    return int(value)


def number(
    name: str,
    value: Any,
    *,
    least: float = -math.inf,
    above: float = -math.inf,
    below: float = math.inf,
) -> float:
    """A finite number that is at least `least`, and strictly between `above` and `below`."""
    if not _is_number(value) or not _fits(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least:g}, not {value:g}")
    if value <= above:
        raise ValueError(f"{name} must be above {above:g}, not {value:g}")
    if value >= below:
        raise ValueError(f"{name} must be under {below:g}, not {value:g}")
    return float(value)


def choice(name: str, value: Any, choices: Collection[str]) -> str:
    """One of a few words."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def floats(name: str, values: ArrayLike) -> NDArray[np.float64]:
    """Real numbers as a float64 array, copied only where needed."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries: drop those rows first")
    try:
        array = np.asarray(values)
        if array.dtype.kind in "biufO":
            return array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None
    raise ValueError(f"{name} must hold real numbers, not {array.dtype.name} values")


def aligned(**named: Any) -> None:
    """Refuse pandas objects whose indexes differ, for their rows are paired by position."""
    if names := _unequal_labels("index", named):
        first, second = names
        raise ValueError(
            f"{first} and {second} have different indexes, so their rows may not match: "
            f"align them with {second}.loc[{first}.index], or pass {second}.to_numpy() "
            "to pair the rows by position"
        )


def same_columns(**named: Any) -> None:
    """As `aligned`, for data frames whose cells are paired."""
    if names := _unequal_labels("columns", named):
        first, second = names
        raise ValueError(
            f"{first} and {second} have different columns, so their cells may not match: "
            f"pass {second}.to_numpy() to pair them by position"
        )


def _unequal_labels(axis: str, named: dict[str, Any]) -> tuple[str, str] | None:
    """The names of two pandas objects whose labels along that axis differ, if there are any."""
    earlier: tuple[str, Any] | None = None
    for name, value in named.items():
        labels: Any = getattr(value, axis, None)
        # A list's `index` is a method, and the `columns` of a Polars table are a list.
        if not hasattr(labels, "equals"):
            continue
        # Unequal lengths get the plainer error about shapes.
        if earlier and len(labels) == len(earlier[1]) and not labels.equals(earlier[1]):
            return earlier[0], name
        earlier = name, labels
    return None


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _fits(value: float) -> bool:
    try:
        return math.isfinite(value)
    except OverflowError:  # an integer past the largest float
        return False
