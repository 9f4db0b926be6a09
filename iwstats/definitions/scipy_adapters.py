"""SciPy's two kinds of distribution of one variable, read into one record."""

import math
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from iwstats.definitions import families

Function = Callable[[Any], Any]


@dataclass(frozen=True, eq=False)
class Univariate:
    """A continuous distribution of one variable.

    Attributes
    ----------
    text
        Python source that rebuilds it. What only its user can supply stands in <brackets>.
    logpdf, cdf, sf, ppf, isf
        As those of a frozen distribution, inside the support.
    support
        As it is stated, which can be too wide unless `family` or `jumps` is known.
    family, parameters
        If it is one of the classic families, its name in `scipy.stats`, and then its shapes,
        location and scale.
    origin
        The point at which its formula is most likely to be singular, if that is known.
    jumps
        Where the density or its slope jumps, such as the edges of a histogram's bins.
    components
        Those of a mixture.
    """

    text: str
    logpdf: Function
    cdf: Function
    sf: Function
    ppf: Function
    isf: Function
    support: tuple[float, float]
    family: str | None = None
    parameters: Sequence[float] = ()
    origin: float | None = None
    jumps: Sequence[float] = ()
    components: Sequence["Univariate"] = ()


def from_frozen(name: str, frozen: Any) -> Univariate:
    """Validate the argument `name`, which is a frozen ``rv_continuous``."""
    *shapes, loc, scale = parameters = _parameters(name, frozen)
    kind, arguments = type(frozen.dist), ", ".join(map(repr, parameters))
    found = Univariate(
        text=f"<fill in: your {kind.__name__} distribution>({arguments})",
        logpdf=frozen.logpdf,
        cdf=frozen.cdf,
        sf=frozen.sf,
        ppf=frozen.ppf,
        isf=frozen.isf,
        support=_ends(frozen.support()),
        origin=loc,
    )
    if kind is stats.rv_histogram:
        edges = np.asarray(frozen.dist._hbins, dtype=np.float64)  # SciPy has no public name
        heights = frozen.dist.pdf((edges[:-1] + edges[1:]) / 2)
        jumps, filled = (loc + scale * edges).tolist(), np.flatnonzero(heights)
        return replace(
            found,
            text=f"stats.rv_histogram({heights.tolist(), edges.tolist()}, density=True)"
            f"({arguments})",
            support=(jumps[filled[0]], jumps[filled[-1] + 1]),
            jumps=jumps,
        )
    family = str(frozen.dist.name)
    if type(getattr(stats, family, None)) is not kind:  # a user's class can bear SciPy's name
        return found
    if family in families.LOG_DENSITIES:
        found = replace(found, logpdf=partial(families.logpdf, family, parameters))
    if corners := families.CORNERS.get(family):
        found = replace(found, jumps=[loc + scale * corner for corner in corners(*shapes)])
    if true_support := families.SUPPORTS.get(family):
        found = replace(found, support=_ends(loc + scale * np.array(true_support(*shapes))))
    return replace(found, text=f"stats.{family}({arguments})", family=family, parameters=parameters)


def is_variable(candidate: Any) -> bool:
    """Whether it is one of SciPy's random variables, such as ``2 * stats.Normal() + 1``."""
    # SciPy does not export the base class.
    kinds = {kind.__name__ for kind in type(candidate).__mro__}
    return bool(kinds & {"ContinuousDistribution", "Mixture"})


def from_variable(name: str, variable: Any) -> Univariate:
    """Validate the argument `name`, which is one of SciPy's random variables."""
    _refuse_arrays(name, variable.support())
    if np.isnan(variable.support()).any():
        raise ValueError(f"{name} has parameters that SciPy forbids: {_source_of(variable)}")
    return Univariate(
        text=_source_of(variable),
        logpdf=variable.logpdf,
        cdf=variable.cdf,
        sf=variable.ccdf,
        ppf=variable.icdf,
        isf=variable.iccdf,
        support=_ends(variable.support()),
        components=[from_variable(name, part) for part in getattr(variable, "components", [])],
    )


def _parameters(name: str, frozen: Any) -> list[float]:
    """The shapes, the location and the scale, however they were passed."""
    names = [*(frozen.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given = {"loc": 0, "scale": 1} | dict(zip(names, frozen.args, strict=False)) | frozen.kwds
    values = [given[parameter] for parameter in names]
    _refuse_arrays(name, values)
    if np.asarray(values).dtype.kind not in "biuf":
        raise ValueError(f"{name} must have real parameters, not {values}")
    *shapes, loc, scale = map(float, values)
    if not math.isfinite(loc):
        raise ValueError(f"{name} must have a finite mean or location, not {loc}")
    if not 0 < scale < math.inf:
        raise ValueError(f"{name} must have a positive, finite spread, not {scale}")
    if np.isnan(frozen.support()).any():
        raise ValueError(f"{name} has shape parameters that {frozen.dist.name} forbids: {shapes}")
    return [*shapes, loc, scale]


def _refuse_arrays(name: str, values: Sequence[Any]) -> None:
    if any(np.ndim(value) for value in values):
        raise ValueError(f"{name} has array parameters: use stats.multivariate_normal for those")


def _ends(support: Any) -> tuple[float, float]:
    return float(support[0]), float(support[1])


def _source_of(variable: Any) -> str:
    """SciPy's repr on one line, with plain numbers and with names that ``stats`` has."""
    with np.printoptions(floatmode="unique", threshold=sys.maxsize):
        text = " ".join(repr(variable).split())
    text = re.sub(r"(?:np\.float64|\barray)\(([^()]*)\)", r"\1", text)
    text = re.sub(r"(?<=[(\[]) |,? (?=[)\]])", "", text)
    text = re.sub(r"\binf\b", "1e999", text)
    return re.sub(r"\b([A-Za-z_]\w*)\((?=(\)?))", _spelled_call, text)


def _spelled_call(call: re.Match[str]) -> str:
    """The source of a function or class that SciPy's repr calls by its bare name."""
    name, has_no_arguments = call[1], call[2]
    name = {"StandardNormal": "Normal"}.get(name, name)
    # Made from the classic family, the uniform takes no arguments, unlike `stats.Uniform`.
    if hasattr(stats, name) and not (name == "Uniform" and has_no_arguments):
        return f"stats.{name}("
    family = {"StudentT": "t"}.get(name, name.lower())
    if isinstance(getattr(stats, family, None), stats.rv_continuous):
        return f"stats.make_distribution(stats.{family})("
    return f"<fill in: your {name} distribution>("
