"""SciPy's two kinds of distribution of one variable, behind one set of methods."""

import math
import re
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from iwstats.arrays import Floats
from iwstats.definitions import families


class Univariate(ABC):
    """A continuous distribution of one variable."""

    @property
    @abstractmethod
    def text(self) -> str:
        """Python source that rebuilds it. What only its user can supply stands in <brackets>."""

    @abstractmethod
    def logpdf(self, x: Floats) -> Floats:
        """The log density, inside the support."""

    @abstractmethod
    def cdf(self, x: ArrayLike) -> Any: ...

    @abstractmethod
    def sf(self, x: ArrayLike) -> Any: ...

    @abstractmethod
    def ppf(self, q: ArrayLike) -> Any: ...

    @abstractmethod
    def isf(self, q: ArrayLike) -> Any: ...

    @abstractmethod
    def support(self) -> tuple[float, float]:
        """The support as stated, which can be too wide unless `family` is known."""

    @property
    def family(self) -> str | None:
        """Its name in `scipy.stats`, if it is one of the classic families."""
        return None

    @property
    def origin(self) -> float | None:
        """The point at which its formula is most likely to be singular, if that is known."""
        return None

    @property
    def jumps(self) -> Floats:
        """Points at which the density is known to jump."""
        return np.zeros(0)

    @property
    def components(self) -> list["Univariate"]:
        """Those of a mixture."""
        return []


@dataclass(frozen=True, eq=False)
class Classic(Univariate):
    """A frozen ``rv_continuous``."""

    frozen: Any
    shapes: tuple[float, ...]
    loc: float
    scale: float

    @classmethod
    def checked(cls, name: str, frozen: Any) -> "Classic":
        """Validate the argument `name`, however its parameters were passed."""
        names = [*(frozen.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
        given = {"loc": 0, "scale": 1} | dict(zip(names, frozen.args, strict=False)) | frozen.kwds
        values = [given[parameter] for parameter in names]
        if any(np.ndim(value) for value in values):
            raise _has_arrays(name)
        if np.asarray(values).dtype.kind not in "biuf":
            raise ValueError(f"{name} must have real parameters, not {values}")
        *shapes, loc, scale = map(float, values)
        if not math.isfinite(loc):
            raise ValueError(f"{name} must have a finite mean or location, not {loc}")
        if not 0 < scale < math.inf:
            raise ValueError(f"{name} must have a positive, finite spread, not {scale}")
        if np.isnan(frozen.support()).any():
            raise ValueError(
                f"{name} has shape parameters that {frozen.dist.name} forbids: {shapes}"
            )
        found = cls(frozen, tuple(shapes), loc, scale)
        return Histogram(**vars(found)) if type(frozen.dist) is stats.rv_histogram else found

    @property
    def text(self) -> str:
        maker = f"stats.{self.family}" if self.family else self._maker()
        return f"{maker}({', '.join(map(repr, [*self.shapes, self.loc, self.scale]))})"

    @cached_property
    def family(self) -> str | None:
        # A user's own class can bear the name of one of SciPy's.
        name = str(self.frozen.dist.name)
        return name if type(getattr(stats, name, None)) is type(self.frozen.dist) else None

    @property
    def origin(self) -> float:
        return self.loc

    def logpdf(self, x: Floats) -> Floats:
        if exact := families.LOG_DENSITIES.get(self.family or ""):
            return exact((x - self.loc) / self.scale, *self.shapes) - math.log(self.scale)
        return np.asarray(self.frozen.logpdf(x))

    def cdf(self, x: ArrayLike) -> Any:
        return self.frozen.cdf(x)

    def sf(self, x: ArrayLike) -> Any:
        return self.frozen.sf(x)

    def ppf(self, q: ArrayLike) -> Any:
        return self.frozen.ppf(q)

    def isf(self, q: ArrayLike) -> Any:
        return self.frozen.isf(q)

    def support(self) -> tuple[float, float]:
        if true := families.SUPPORTS.get(self.family or ""):
            low, high = self.loc + self.scale * np.array(true(*self.shapes))
        else:
            low, high = self.frozen.support()
        return float(low), float(high)

    def _maker(self) -> str:
        return f"<fill in: your {type(self.frozen.dist).__name__} distribution>"


class Histogram(Classic):
    """A frozen ``rv_histogram``."""

    @cached_property
    def jumps(self) -> Floats:
        return self.loc + self.scale * self._edges

    def support(self) -> tuple[float, float]:
        filled = np.flatnonzero(self._heights)
        return float(self.jumps[filled[0]]), float(self.jumps[filled[-1] + 1])

    @property
    def _edges(self) -> Floats:
        return np.asarray(self.frozen.dist._hbins, dtype=np.float64)  # SciPy has no public name

    @property
    def _heights(self) -> Floats:
        return np.asarray(self.frozen.dist.pdf((self._edges[:-1] + self._edges[1:]) / 2))

    def _maker(self) -> str:
        bins = self._heights.tolist(), self._edges.tolist()
        return f"stats.rv_histogram({bins}, density=True)"


@dataclass(frozen=True, eq=False)
class Modern(Univariate):
    """One of SciPy's random variables, such as ``stats.Mixture`` or ``2 * stats.Normal() + 1``."""

    variable: Any

    @staticmethod
    def accepts(candidate: Any) -> bool:
        # SciPy does not export the base class.
        kinds = {kind.__name__ for kind in type(candidate).__mro__}
        return bool(kinds & {"ContinuousDistribution", "Mixture"})

    @classmethod
    def checked(cls, name: str, variable: Any) -> "Modern":
        """Validate the argument `name`."""
        if np.ndim(variable.support()[0]):
            raise _has_arrays(name)
        if np.isnan(variable.support()).any():
            raise ValueError(f"{name} has parameters that SciPy forbids: {cls(variable).text}")
        return cls(variable)

    @property
    def text(self) -> str:
        with np.printoptions(floatmode="unique", threshold=sys.maxsize):
            text = " ".join(repr(self.variable).split())
        text = re.sub(r"(?:np\.float64|\barray)\(([^()]*)\)", r"\1", text)
        text = re.sub(r"(?<=[(\[]) |,? (?=[)\]])", "", text)
        text = re.sub(r"\binf\b", "1e999", text)
        return re.sub(r"\b([A-Za-z_]\w*)\((?=(\)?))", _spelled_call, text)

    @property
    def components(self) -> list[Univariate]:
        return [Modern(part) for part in getattr(self.variable, "components", [])]

    def logpdf(self, x: Floats) -> Floats:
        return np.asarray(self.variable.logpdf(x))

    def cdf(self, x: ArrayLike) -> Any:
        return self.variable.cdf(x)

    def sf(self, x: ArrayLike) -> Any:
        return self.variable.ccdf(x)

    def ppf(self, q: ArrayLike) -> Any:
        return self.variable.icdf(q)

    def isf(self, q: ArrayLike) -> Any:
        return self.variable.iccdf(q)

    def support(self) -> tuple[float, float]:
        low, high = self.variable.support()
        return float(low), float(high)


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


def _has_arrays(name: str) -> ValueError:
    return ValueError(f"{name} has array parameters: use stats.multivariate_normal for those")
