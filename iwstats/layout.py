"""Arrays of data sets, as the kernels take them and as the user gets them back."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from iwstats.arrays import Floats


class Layout:
    """The layout of an argument: data sets along `axis`, in an array of any `shape`."""

    __slots__ = ("axis", "n", "shape")

    def __init__(self, name: str, values: Floats, axis: int) -> None:
        shape = values.shape
        if not shape:
            raise ValueError(f"{name} must be an array with a value for each row, not one number")
        if not isinstance(axis, int | numbers.Integral) or not -len(shape) <= axis < len(shape):
            raise ValueError(
                f"axis must be a whole number from {-len(shape)} to {len(shape) - 1}, not {axis!r}"
            )
        self.axis = axis % len(shape)
        self.n = shape[axis]
        self.shape = shape[: self.axis] + shape[self.axis + 1 :]
        if not self.n:
            raise ValueError(f"{name} is empty: a data set needs at least one row")

    def pack(self, values: Floats) -> Floats:
        """One data set a line, contiguous, and copied only where it was not."""
        if self.axis != len(self.shape):
            values = np.moveaxis(values, self.axis, -1)
        if not values.flags.aligned:
            values = values.copy()
        return np.ascontiguousarray(values).reshape(-1, self.n)

    def unpack(self, packed: Floats) -> Floats:
        """The inverse of `pack`."""
        return np.moveaxis(packed.reshape(*self.shape, self.n), -1, self.axis)

    def result(self, values: NDArray[Any]) -> Any:
        """A value for each data set: an array for a batch, else a Python scalar."""
        return values.reshape(self.shape) if self.shape else values.item()

    def place(self, line: int) -> str:
        """Words that name the data set on a packed line; none if it is alone."""
        index = ", ".join(map(str, np.unravel_index(line, self.shape)))
        return index and f" of data set {index}"

    def refuse(self, name: str, rule: str, packed: Floats, allowed: NDArray[np.bool_]) -> None:
        """Raise on the first value that is not allowed, if there is one."""
        if not allowed.all():
            line, row = divmod(int(allowed.argmin()), self.n)
            raise ValueError(
                f"{name} must be {rule}, but row {row}{self.place(line)} is "
                f"{packed[line, row]:g}: mend or drop that row"
            )
