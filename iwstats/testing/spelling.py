"""Arguments as Python source, for a line that replays a check."""

import functools
import inspect
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import special, stats

from iwstats import estimators, theory

_MODULES = {"estimators": estimators, "special": special}


def spell(value: Any) -> str:
    """Source for the value, given `estimators`, `theory`, `stats`, `special` and `partial`.

    What has no such source is named between < and >, for the reader to fill in. The text never
    holds an address, so it is the same in every process.
    """
    if isinstance(value, np.ndarray | np.generic):
        # A long array's repr leaves out its middle.
        return repr(value.tolist())
    if isinstance(value, Fraction | Decimal):
        return repr(float(value))
    if isinstance(value, functools.partial):
        return call("partial", value.func, *value.args, **value.keywords)
    if isinstance(value, theory.SamplingDistribution):
        return call("theory.sampling_distribution", value.problem, value.n)
    if inspect.ismethod(value):
        return f"{spell(value.__self__)}.{value.__name__}"
    if hasattr(value, "cdf"):
        return _distribution(value)
    if callable(value) and hasattr(value, "__name__"):
        return _function(value)
    text = repr(value)
    return f"<your {type(value).__name__}>" if " at 0x" in text else text


def call(function: str, /, *arguments: Any, **options: Any) -> str:
    """Source that calls the function of this name."""
    named = (f"{name}={spell(value)}" for name, value in options.items())
    return f"{function}({', '.join([*map(spell, arguments), *named])})"


def _distribution(distribution: Any) -> str:
    family = getattr(distribution, "dist", distribution)
    name = str(getattr(family, "name", ""))
    if type(getattr(stats, name, None)) is not type(family):
        return f"<your {type(family).__name__}>"
    if family is distribution:
        return f"stats.{name}"
    return call(f"stats.{name}", *distribution.args, **distribution.kwds)


def _function(function: Any) -> str:
    name = str(function.__name__)
    for prefix, module in _MODULES.items():
        if getattr(module, name, None) is function:
            return f"{prefix}.{name}"
    return name
