"""One view of the SciPy distributions that can be a source or a target."""

import math
import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from iwstats.arrays import Floats
from iwstats.definitions import families
from iwstats.definitions.scipy_adapters import Univariate, from_frozen, from_variable, is_variable
from iwstats.definitions.supports import true_end

MAX_DIMENSION = 1000  # the theory's time grows with its cube
# Processor seconds for one value of a density. Theory and sampling each need about 100,000.
_SLOWEST = 3e-4
# A correlation matrix with an eigenvalue under this is singular, but for rounding.
_SINGULAR = 1e-10
_FROZEN_MULTIVARIATE_NORMAL = type(stats.multivariate_normal())


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A normal domain: a mean of shape (d,), and the lower Cholesky factor of its covariance."""

    mean: Floats
    factor: Floats
    covariance: Floats | None = None  # as given, where squaring the factor would round it

    def covariance_over(self, other: "Gaussian") -> Floats:
        """The difference of the covariances, accurate also where it is tiny."""
        if self.covariance is None or other.covariance is None:
            gap = self.factor - other.factor
            return gap @ self.factor.T + other.factor @ gap.T
        return self.covariance - other.covariance


@dataclass(frozen=True, eq=False)
class Domain:
    """A validated distribution. All but `text`, `gaussian` and `dimension` needs one dimension.

    Attributes
    ----------
    text
        Python source that rebuilds it, given ``from scipy import stats``. What only its user can
        supply stands in <brackets>.
    gaussian
        Its parameters if it is normal, else None.
    """

    text: str
    gaussian: Gaussian | None
    _univariate: Univariate | None

    @property
    def dimension(self) -> int:
        return 1 if self.gaussian is None else len(self.gaussian.mean)

    @property
    def univariate(self) -> Univariate:
        assert self._univariate is not None, "the domain has more than one dimension"
        return self._univariate

    @np.errstate(all="ignore")
    def logpdf(self, x: ArrayLike) -> Floats:
        """The log density, as far into the tails as it can be had, and -inf off the support."""
        x = np.asarray(x, dtype=np.float64)
        logs, (low, high) = np.asarray(self.univariate.logpdf(x)), self.support
        if (low, high) == (-math.inf, math.inf):
            return logs
        return np.where((x < low) | (x > high), -np.inf, logs)

    @np.errstate(all="ignore")
    def cdf(self, x: ArrayLike) -> Floats:
        """The mass at or under x."""
        return np.asarray(np.clip(self.univariate.cdf(np.clip(x, *self.support)), 0, 1))

    @np.errstate(all="ignore")
    def sf(self, x: ArrayLike) -> Floats:
        """The mass over x."""
        return np.asarray(np.clip(self.univariate.sf(np.clip(x, *self.support)), 0, 1))

    @np.errstate(all="ignore")
    def ppf(self, q: ArrayLike) -> Floats:
        """The x with a mass of q under it."""
        return np.asarray(np.clip(self.univariate.ppf(q), *self.support))

    @np.errstate(all="ignore")
    def isf(self, q: ArrayLike) -> Floats:
        """The x with a mass of q over it."""
        return np.asarray(np.clip(self.univariate.isf(q), *self.support))

    @cached_property
    @np.errstate(all="ignore")
    def support(self) -> tuple[float, float]:
        """The ends of the range in which the density is positive."""
        stated = self.univariate.support
        if self.univariate.family or self.univariate.jumps:
            return stated
        if parts := self._components:
            return min(part.support[0] for part in parts), max(part.support[1] for part in parts)
        low, high = (true_end(self.univariate.logpdf, *self.bulk, end) for end in stated)
        return low, high

    @cached_property
    @np.errstate(all="ignore")
    def bulk(self) -> tuple[float, float]:
        """A centre and a spread, which exist however heavy the tails."""
        if self.gaussian:
            return self.gaussian.mean.item(), self.gaussian.factor.item()
        low, centre, high = self.univariate.ppf(np.array([0.25, 0.5, 0.75])).tolist()
        return centre, high - low

    @cached_property
    def poles(self) -> list[float]:
        """The points at which the density may vanish or blow up: its edges, and its origin
        if it does so there, as the double gamma's does."""
        low, high = self.support
        is_singular = low < self._origin < high and not np.isfinite(self.logpdf(self._origin))
        inner = [self._origin] if is_singular else []
        if self._components:
            inner = [pole for part in self._components for pole in part.poles]
        return sorted({float(x) for x in (low, *inner, high) if math.isfinite(x)})

    @cached_property
    def landmarks(self) -> Floats:
        """Sorted points that frame the bulk and mark the known jumps of the density."""
        centre, spread = self.bulk
        steps = spread * 2.0 ** np.arange(-1, 7)
        marks = [centre - steps, centre + steps, np.array([centre, self._origin, *self.poles])]
        marks += [np.array(self.univariate.jumps), *(part.landmarks for part in self._components)]
        return np.unique(np.concatenate(marks))

    @property
    def _origin(self) -> float:
        return self.bulk[0] if self.univariate.origin is None else self.univariate.origin

    @cached_property
    def _components(self) -> list["Domain"]:
        return [Domain(part.text, None, part) for part in self.univariate.components]


def as_domain(name: str, distribution: Any) -> Domain:
    """Validate the distribution that was passed as the argument `name`."""
    if isinstance(distribution, _FROZEN_MULTIVARIATE_NORMAL):
        return _multivariate(name, distribution)
    if isinstance(distribution, stats.Normal):
        distribution = stats.norm(distribution.mean(), distribution.standard_deviation())
    if isinstance(distribution, stats.rv_continuous) and not distribution.shapes:
        distribution = distribution()
    if isinstance(getattr(distribution, "dist", None), stats.rv_continuous):
        return _univariate(name, from_frozen(name, distribution))
    if is_variable(distribution):
        return _univariate(name, from_variable(name, distribution))
    raise ValueError(
        f"{name} must be a frozen continuous SciPy distribution such as stats.norm(0, 1) or "
        f"stats.multivariate_normal(mean, cov), not a {type(distribution).__name__}"
    )


def _univariate(name: str, univariate: Univariate) -> Domain:
    if univariate.family == "norm":
        loc, scale = univariate.parameters
        return Domain(univariate.text, Gaussian(np.array([loc]), np.array([[scale]])), univariate)
    if univariate.family in families.SLOW or _is_slow(univariate):
        raise ValueError(
            f"{name} has a density that is too slow to work out at the 100,000 points needed: "
            "use a stats.rv_histogram of it, or a Population of draws from it"
        )
    domain = Domain(univariate.text, None, univariate)
    centre, spread = domain.bulk
    if not (math.isfinite(centre) and 0 < spread < math.inf):
        raise ValueError(
            f"{name} must have finite quartiles that differ, but {domain.text} has not"
        )
    return domain


@np.errstate(all="ignore")
def _is_slow(univariate: Univariate) -> bool:
    """Time the density. Its quantiles may rest on thousands of its values, so they are not used."""
    low, high = univariate.support
    start = float(np.clip(univariate.origin or 0, low, high))
    x = np.linspace(max(low, start - 1), min(high, start + 1), 18)[1:-1]

    def is_slow_once() -> bool:
        started = time.thread_time()
        univariate.logpdf(x)
        return time.thread_time() - started > _SLOWEST * len(x)

    # The first call may compile, and any may meet a pause or a coarse clock's tick.
    return all(is_slow_once() for _ in range(3))


def _multivariate(name: str, frozen: Any) -> Domain:
    mean, cov = np.array(frozen.mean, dtype=np.float64), np.array(frozen.cov, dtype=np.float64)
    if len(mean) > MAX_DIMENSION:
        raise ValueError(f"{name} is limited to {MAX_DIMENSION} dimensions, not {len(mean)}")
    if not (np.isfinite(mean).all() and np.isfinite(cov).all()):
        raise ValueError(f"{name} must have a finite mean and covariance")
    if len(mean) == 1:
        return as_domain(name, stats.norm(mean[0], math.sqrt(cov[0, 0])))
    if np.abs(cov - cov.T).max() > 1e-10 * np.abs(cov).max():
        raise ValueError(f"{name} must have a symmetric covariance")
    try:
        # Rounding can let a singular matrix through, but not with a little off its diagonal.
        np.linalg.cholesky(cov - _SINGULAR * np.diag(cov.diagonal()))
    except np.linalg.LinAlgError:
        raise ValueError(f"{name} must have a positive definite covariance") from None
    factor = np.asarray(np.linalg.cholesky(cov), dtype=np.float64)
    text = f"stats.multivariate_normal({mean.tolist()}, {cov.tolist()})"
    return Domain(text, Gaussian(mean, factor, cov), None)
