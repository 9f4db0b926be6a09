"""How a function wants its arguments, read from its signature."""

from dataclasses import dataclass
from inspect import Parameter
from typing import Any

import numba

from iwstats.arrays import Floats
from iwstats.definitions.estimator import (
    EstimatorFunction,
    EstimatorRecord,
    own_parameters,
    parameters,
)

_NAMES_OF_WEIGHTS = ("weights", "sample_weight")


@dataclass(frozen=True)
class Convention:
    """A function's way of being called.

    Attributes
    ----------
    extras
        Which of x, y and x_target it takes, in its own order.
    weights_keyword
        The name under which it takes the weights, if they cannot come second as in `np.average`.
    takes_batches, is_wrapper
        Whether it has an `axis`, and whether that may belong to a function inside it.
    batch_axis, single_axis
        The keyword `axis` for a batch and for one data set, or nothing where it is needless.
    fits_jitted_loop
        Whether it is jitted, and takes all its arrays by position.
    """

    extras: tuple[str, ...]
    weights_keyword: str | None
    takes_batches: bool
    is_wrapper: bool
    batch_axis: dict[str, int]
    single_axis: dict[str, int]
    fits_jitted_loop: bool

    @classmethod
    def of(cls, record: EstimatorRecord) -> "Convention":
        function, extras = record.function, record.needs
        named = parameters(function)
        keyword = _weights_keyword(named)
        by_position = keyword is None and tuple(named)[2 : 2 + len(extras)] == extras
        axis = named["axis"].default if "axis" in named else -1
        return cls(
            extras=extras,
            weights_keyword=keyword,
            takes_batches="axis" in named,
            is_wrapper=hasattr(function, "__wrapped__") or "axis" not in own_parameters(function),
            # Left out where it can be, because jax.jit would turn it into an array.
            batch_axis={} if axis == -1 else {"axis": -1},
            single_axis={"axis": -1} if axis is Parameter.empty else {},
            fits_jitted_loop=numba.extending.is_jitted(function) and by_position,
        )

    def bind(self, function: EstimatorFunction) -> EstimatorFunction:
        """The function with the weights as its second argument."""
        keyword = self.weights_keyword
        if keyword is None:
            return function

        def reordered(loss: Floats, weights: Floats, **rest: Any) -> Any:
            return function(loss, **{keyword: weights}, **rest)

        return reordered


def _weights_keyword(named: dict[str, Parameter]) -> str | None:
    rest = list(named.values())[1:]
    if rest and (rest[0].name == "axis" or rest[0].kind is Parameter.KEYWORD_ONLY):
        return next((each.name for each in rest if each.name in _NAMES_OF_WEIGHTS), None)
    return None
