"""Arguments as Python source, for a line that replays a check."""

import functools
import inspect
from typing import Any

import numpy as np
from scipy import special, stats

from iwstats import estimators, theory


def spell(value: Any) -> str:
    """Source for the value, given `estimators`, `theory`, `stats`, `special` and `partial`.

    It never holds a function's address, so it is the same in every process.
    """
    if isinstance(value, np.ndarray | np.generic):
        # A long array's repr leaves out its middle.
        return repr(value.tolist())
    if isinstance(value, functools.partial):
        return call("partial", value.func, *value.args, **value.keywords)
    if isinstance(value, theory.SamplingDistribution):
        return call("theory.sampling_distribution", value.problem, value.n)
    if _is_family(value):
        return f"stats.{value.name}"
    if _is_family(getattr(value, "dist", None)):
        return call(spell(value.dist), *value.args, **value.kwds)
    if inspect.ismethod(value) and hasattr(value.__self__, "cdf"):
        return f"{spell(value.__self__)}.{value.__name__}"
    if not callable(value) or not hasattr(value, "__name__"):
        return repr(value)
    name = str(value.__name__)
    for prefix, module in (("estimators", estimators), ("special", special)):
        if getattr(module, name, None) is value:
            return f"{prefix}.{name}"
    return name


def call(function: str, /, *arguments: Any, **options: Any) -> str:
    parts = [*map(spell, arguments), *(f"{k}={spell(v)}" for k, v in options.items())]
    return f"{function}({', '.join(parts)})"


def _is_family(value: Any) -> bool:
    return isinstance(value, stats.rv_continuous | stats.rv_discrete)
