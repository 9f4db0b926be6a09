"""The arguments that the checks and the audit share, and the line that replays a call."""

import inspect
import numbers
from collections.abc import Callable, Mapping
from typing import Any

from iwstats import validation
from iwstats._engine.sampler import N_TARGET
from iwstats._engine.streams import as_generator
from iwstats.testing.precision import as_precision
from iwstats.testing.spelling import call

MAX_N = 10**6
_NOT_REPLAYED = ("workers", "executor", "progress")  # which never change a verdict


class Settings:
    """The shared arguments of one call, validated. `check_unbiased` describes them.

    A check spells out its whole signature for its users, and passes its ``locals()`` here.
    `precision` is None unless a `dtype` was given.
    """

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self.false_alarm = as_rate("false_alarm", arguments["false_alarm"])
        self.miss = as_rate("miss", arguments["miss"])
        self.n_target = as_n_target(arguments["n_target"])
        self.seed = _typable_seed(arguments["rng"])
        dtype = arguments.get("dtype")
        self.precision = None if dtype is None else as_precision(dtype)
        typable = {"rng": self.seed, "dtype": self.precision and self.precision.name}
        self._arguments = {**arguments, **typable}

    def replay(self, check: Callable[..., Any], **changes: Any) -> str:
        """Source that calls the check with these arguments again."""
        values = self._arguments | changes
        signature = inspect.getfullargspec(check)
        by_position = [values[name] for name in signature.args]
        keywords = [name for name in signature.kwonlyargs if name not in _NOT_REPLAYED]
        by_name = {name: values[name] for name in keywords if values[name] is not None}
        return call(f"testing.{check.__name__}", *by_position, **by_name)


def as_rate(name: str, value: float) -> float:
    """Validate a probability that can be neither 0 nor 1."""
    return validation.number(name, value, above=0, below=1)


def as_n_target(n_target: int | None) -> int:
    """Validate the argument `n_target`."""
    return N_TARGET if n_target is None else validation.count("n_target", n_target, most=MAX_N)


def _typable_seed(rng: Any) -> int:
    """A seed for the replay line."""
    if isinstance(rng, numbers.Integral) and int(rng) >= 0:
        return int(rng)
    return int(as_generator(rng).integers(2**63))
